"""Controls that several widgets have. Each is bound to the setting of the same name."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QComboBox, QFormLayout, QLabel, QSizePolicy, QWidget
from Orange.widgets import gui

from orangecontrib.cliff.columns.wording import counted
from orangecontrib.cliff.core.arguments import MAX_BINS, MIN_BINS
from orangecontrib.cliff.core.selection.methods import METHODS

from .base import BackgroundWidget


class Option(NamedTuple):
    """An item of a combo box, with a line on when to use it."""

    label: str
    advice: str


METHOD_OPTIONS = {name: Option(each.label, each.advice) for name, each in METHODS.items()}
SCORES = {
    "gain": Option(
        "Gain", "Scores all of a feature's ranges. Use it to pick features for a model."
    ),
    "max": Option("Best range", "Scores a feature by its most telling range, as published."),
}


class Form:
    """A titled box of labelled controls.

    Parameters
    ----------
    widget : BackgroundWidget
        The widget whose settings are edited.
    title : str or None
        The title of the box; None for no frame.
    changed : callable, optional
        Called after each edit; by default, the widget's `settings_changed`.
    area : QWidget, optional
        Where the box goes; by default, the control area.
    """

    def __init__(
        self,
        widget: BackgroundWidget,
        title: str | None,
        changed: Callable[[], None] | None = None,
        area: QWidget | None = None,
    ) -> None:
        self._widget, self._changed = widget, changed or widget.settings_changed
        self.layout = QFormLayout(fieldGrowthPolicy=QFormLayout.AllNonFixedFieldsGrow)
        self.box = gui.widgetBox(area or widget.controlArea, title, orientation=self.layout)

    def _add(self, label: str | None, control: QWidget) -> None:
        """Add a row, unless there is no label, in which case the caller places the control."""
        if label is not None:
            self.layout.addRow(label, control)

    def spin(
        self, setting: str, label: str | None, low: float, high: float, tip: str, **more: Any
    ) -> Any:
        """Add a spin box, of floats if `low` is one."""
        spin = gui.spin(
            None,
            self._widget,
            setting,
            low,
            high,
            spinType=type(low),
            callback=self._changed,
            alignment=Qt.AlignRight,
            keyboardTracking=False,
            tooltip=tip,
            **more,
        )
        self._add(label, spin)
        return spin

    def check(self, setting: str, label: str, tip: str) -> None:
        """Add a check box."""
        self.layout.addRow(
            gui.checkBox(None, self._widget, setting, label, callback=self._changed, tooltip=tip)
        )

    def line(self, setting: str, label: str, tip: str) -> None:
        """Add a line of text."""
        line = gui.lineEdit(None, self._widget, setting, callback=self._changed, tooltip=tip)
        self.layout.addRow(label, line)

    def choice(
        self, setting: str, label: str | None, options: Mapping[str, Option], advise: bool = False
    ) -> None:
        """Add a combo box, with the current item's advice below it if `advise` is set.

        The setting holds the option's key, so labels and their order are free to change.
        """
        widget, keys, changed = self._widget, list(options), self._changed
        combo, advice = QComboBox(), note()
        for place, option in enumerate(options.values()):
            combo.addItem(option.label)
            combo.setItemData(place, option.advice, Qt.ToolTipRole)

        def show(key: str) -> None:
            if key in options:
                combo.setCurrentIndex(keys.index(key))
                combo.setToolTip(options[key].advice)
                advice.setText(options[key].advice)

        def choose(place: int) -> None:
            setattr(widget, setting, keys[place])
            changed()

        show(getattr(widget, setting))
        combo.activated.connect(choose)
        widget.connect_control(setting, show)
        setattr(widget.controls, setting, combo)
        self._add(label, combo)
        if advise:
            advice.setMinimumHeight(2 * advice.fontMetrics().lineSpacing() + 2)
            self.layout.addRow(advice)

    def bins(self) -> None:
        """Add the number of bins."""
        tip = "The most equal-frequency ranges that a numeric feature is cut into."
        self.spin("bins", "Bins:", MIN_BINS, MAX_BINS, tip)


def note(text: str = "") -> QLabel:
    """Return a label that wraps, and that shows markup as typed."""
    label = QLabel(text, wordWrap=True, textFormat=Qt.PlainText, alignment=Qt.AlignTop)
    label.setSizePolicy(QSizePolicy.Preferred, QSizePolicy.Minimum)
    return label


def add_to(area: QWidget, *widgets: QWidget) -> None:
    """Stack widgets in an area; the last takes the spare room."""
    for widget in widgets:
        area.layout().addWidget(widget, int(widget is widgets[-1]))


def describe_kept(kept: int, total: int) -> str:
    """Return "Kept 9 of 150 rows (6.0 %)"."""
    return f"Kept {kept:,} of {counted(total, 'row')} ({100 * kept / total:.1f} %)"


def as_share(percent: float) -> float:
    """Turn a typed percent into the share that a script would type."""
    return float(f"{percent / 100:.12g}")
