"""The settings that CLIFF Selector and CLIFF kNN share: which rows to keep, and how many."""

from typing import Any

from Orange.widgets.settings import Setting

from orangecontrib.cliff.compat.formats import translate_balance
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.widgets.shared.background import ChainedWidget
from orangecontrib.cliff.widgets.shared.controls import Form, MoreOptions, Option, as_share, offer

_PUBLISHED = {"method": "criteria", "shares": "needed", "min_per_class": 1, "bins": 10}
_METHODS = {name: Option(each.label, each.advice) for name, each in METHODS.items()}
_UNITS = {
    "percent": Option("percent", "Keep a share of the rows."),
    "rows": Option("rows", "Keep a number of rows."),
}


class SelectingWidget(ChainedWidget, openclass=True):  # type: ignore[call-arg]
    """A widget that selects prototypes."""

    settings_version = 2
    method = Setting("coverage")
    keep_unit = Setting("percent")
    keep_percent = Setting(15.0)
    keep_count = Setting(200)
    shares = Setting("needed")
    min_per_class = Setting(1)
    bins = Setting(10)

    #: What settings stood for in a workflow of version 1 that lacks them.
    old_defaults: dict[str, Any] = {}

    @classmethod
    def migrate_settings(cls, settings: dict[str, Any], version: int) -> None:
        """Let an older workflow behave as it did, whatever today's defaults are."""
        if version < 2:
            translate_balance(settings)
            for name, value in {"keep_unit": "percent", **cls.old_defaults}.items():
                settings.setdefault(name, value)

    def add_selection_controls(self, published: dict[str, Any]) -> None:
        """Add all controls. `published` has the thesis's values of the subclass's settings."""
        more, form = MoreOptions(), Form(self, "Prototypes")
        form.choice("method", "Method:", _METHODS, advise=True)
        tip = "How many rows to keep. Criteria may end below or above it."
        form.spin("keep_percent", None, 0.1, 100, tip)
        form.spin("keep_count", None, 1, 10**9, tip)
        form.choice("keep_unit", None, _UNITS)
        numbers = self.controls.keep_percent, self.controls.keep_count
        for control in numbers:
            control.setMinimumWidth(9 * self.fontMetrics().averageCharWidth())
        form.add("Keep:", *numbers, self.controls.keep_unit)
        form.shares()
        rest = Form(self, None, area=more.area)
        rest.min_per_class()
        rest.bins()
        self.add_own_form()
        more.place(self.controlArea)
        form.presets(_PUBLISHED | published, more)

    def add_own_form(self) -> None:
        """Add the controls of the subclass's settings."""
        raise NotImplementedError

    def learns_distance(self) -> bool:
        """Tell whether the distance is learned from the classes, which uses the bins."""
        raise NotImplementedError

    def enable_controls(self) -> None:
        """Show the number in the chosen unit, and hide the bins unless they are used."""
        self.controls.keep_percent.setVisible(self.keep_unit == "percent")
        self.controls.keep_count.setVisible(self.keep_unit == "rows")
        offer(self.controls.bins, METHODS[self.method].needs_bins or self.learns_distance())

    def selection_options(self) -> dict[str, Any]:
        """Return these settings as keyword arguments."""
        options = {
            name: getattr(self, name) for name in ("method", "shares", "min_per_class", "bins")
        }
        if self.keep_unit == "rows":
            return {**options, "count": self.keep_count}
        return {**options, "keep": as_share(self.keep_percent)}
