"""The Reduction Sweep's settings and controls."""

import re
from collections.abc import Callable
from typing import Any

from AnyQt.QtWidgets import QCheckBox
from Orange.widgets import gui
from Orange.widgets.settings import Setting

from orangecontrib.cliff.compat.formats import translate_balance
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.orange.inputs import target_problem

from .base import BackgroundWidget
from .controls import SCORES, Form, MoreOptions, Option, as_share, offer

_REDUCERS = {
    "fss": Option("SBBR (FSS)", "Keeps the best of the original features."),
    "fastmap": Option("FastMap", "Use it when many features each tell a little."),
    "none": Option("Nothing", "Keeps all features, to sweep the rows alone."),
}
_VOTES = {
    "distance": Option("By distance", "As in CLIFF kNN: nearer prototypes have more say."),
    "nearest": Option("Nearest only", "As in the thesis: the nearest prototype decides."),
}
_AVERAGES = {
    "mean": Option("Mean", "All classes count alike, so a rare one cannot be overlooked."),
    "median": Option("Median", "As the thesis seems to do. It can hide a class that fails."),
}
_THESIS = {"score": "max", "average": "median", "rescale": False, "vote": "nearest"}
_PUBLISHED = dict(
    _THESIS, reducer="fss", methods=["criteria"], min_per_class=1, bins=10, shares="needed"
)
_VERSION_1_DEFAULTS = {
    **_THESIS,
    "method": "criteria",
    "feature_counts": "2, 4, 8, 16",
    "keep_percents": "15",
    "repeats": 3,
    "y_axis": "rates",
}


def _numbers(text: str, convert: Callable[[str], float], high: float) -> list[Any]:
    """Read a list of numbers above 0 and up to `high`; it is empty if any is amiss."""
    try:
        numbers = [convert(word) for word in re.split(r"[\s,;%]+", text) if word]
    except ValueError:
        return []
    return numbers if all(0 < number <= high for number in numbers) else []


class SweepControls(BackgroundWidget, openclass=True):  # type: ignore[call-arg]
    """A widget with the settings that make up the arguments of `sweep`."""

    settings_version = 3
    reducer = Setting("fss")
    score = Setting("gain")
    feature_counts = Setting("2, 4, 8, 16, all")
    methods = Setting(["coverage"])
    keep_percents = Setting("5, 15")
    min_per_class = Setting(1)
    bins = Setting(10)
    shares = Setting("needed")
    rescale = Setting(True)
    vote = Setting("distance")
    folds = Setting(5)
    repeats = Setting(1)
    average = Setting("mean")
    x_axis = Setting("features")
    y_axis = Setting("pd")
    #: The class's name, or None for all classes.
    target_name = Setting(None, schema_only=True)
    #: The [features, keep] that the user clicked; empty for the best.
    choice = Setting([], schema_only=True)
    #: The method of the setting that the user clicked.
    method = Setting("coverage", schema_only=True)

    @classmethod
    def migrate_settings(cls, settings: dict[str, Any], version: int) -> None:
        """Give an older workflow the defaults that it was saved under, and list its one method."""
        if version < 2:
            settings.update(_VERSION_1_DEFAULTS | settings)
            settings["methods"] = [settings["method"]]
        if version < 3:
            translate_balance(settings)

    def add_sweep_controls(self) -> None:
        """Create the controls."""
        more, first = MoreOptions(), Form(self, "What to Try")
        first.line("feature_counts", "Features:", "The numbers of features, such as 4, 8, all.")
        first.line("keep_percents", "Rows kept (%):", "The percents of rows, such as 5, 15, 30.")
        self.target_combo = gui.comboBox(None, self, None, contentsLength=10)
        self.target_combo.setToolTip("The class whose detection and false alarms count.")
        self.target_combo.activated.connect(self._target_changed)
        first.add("Target class:", self.target_combo)
        self.list_targets()

        form = Form(self, None, area=more.area)
        form.choice("reducer", "Reduce by:", _REDUCERS)
        form.choice("score", "Score:", SCORES)
        self.method_boxes: dict[str, QCheckBox] = {}
        for name, method in METHODS.items():
            box = QCheckBox(method.label, toolTip=method.advice)
            box.clicked.connect(self._methods_changed)
            form.layout.addRow("" if self.method_boxes else "Methods:", box)
            self.method_boxes[name], self.reported[method.label] = box, (box,)
        form.shares()
        form.min_per_class()
        form.bins()
        form.choice("vote", "Vote:", _VOTES)
        tip = "Select and classify in CLIFF kNN's distance. The Preprocessor hands it on to kNN."
        form.check("rescale", "Rescale features", tip)
        form.spin("folds", "Folds:", 2, 100, "Everything is refitted inside each fold.")
        form.spin("repeats", "Repeats:", 1, 100, "How often the folds are drawn anew.")
        form.choice("average", "Average:", _AVERAGES)
        more.place(self.controlArea)
        first.presets(_PUBLISHED, more)

    def _methods_changed(self) -> None:
        self.methods = [name for name, box in self.method_boxes.items() if box.isChecked()]
        self.settings_changed()

    def _classes(self) -> tuple[str, ...]:
        if self.data is None or target_problem(self.data.domain):
            return ()
        return tuple(self.data.domain.class_var.values)

    def _target(self) -> str | None:
        return self.target_name if self.target_name in self._classes() else None

    def list_targets(self) -> None:
        """Offer the data's classes as targets."""
        choices = [None, *self._classes()]
        self.target_combo.clear()
        self.target_combo.addItems(["(All classes)", *self._classes()])
        self.target_combo.setCurrentIndex(choices.index(self._target()))

    def _target_changed(self, place: int) -> None:
        self.target_name = [None, *self._classes()][place]
        self.settings_changed()

    def enable_controls(self) -> None:
        """Tick the methods, and hide what the reducer does not use."""
        for name, box in self.method_boxes.items():
            box.setChecked(name in self.methods)
        offer(self.controls.score, self.reducer == "fss")
        offer(self.controls.feature_counts, self.reducer != "none")

    def uses_plain_distance(self) -> bool:
        """Tell whether FastMap or the selection measures without learning."""
        return bool(self.reducer == "fastmap" or not self.rescale)

    def options(self) -> dict[str, Any]:
        """Return the arguments of `sweep`. A list that cannot be read is empty."""
        width = max(len(self.data.domain.attributes), 1) if self.data else 1
        counts = _numbers(self.feature_counts.lower().replace("all", f" {width} "), int, 10**9)
        names = "reducer", "score", "min_per_class", "bins", "shares", "rescale", "vote"
        return {
            **{name: getattr(self, name) for name in (*names, "average", "folds", "repeats")},
            "method": list(self.methods),
            "features": [1] if self.reducer == "none" else counts,
            "keep": [as_share(each) for each in _numbers(self.keep_percents, float, 100)],
            "target": self._target(),
        }
