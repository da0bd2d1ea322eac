"""Controls that several widgets have. Each is bound to the setting of the same name."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from typing import Any, NamedTuple

from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)
from Orange.widgets import gui

from orangecontrib.cliff.core.arguments import MAX_BINS, MIN_BINS
from orangecontrib.cliff.core.fields import counted
from orangecontrib.cliff.core.selection.quota import SHARES
from orangecontrib.cliff.widgets.shared.background import BackgroundWidget

_SHARE_ADVICE = {
    "needed": "Hard classes get more rows. Use it for a nearest-neighbour classifier.",
    "data": "Classes keep their proportions. Use it for plots, trees and other learners.",
    "equal": "All classes get as many rows, at most the size of the smallest class.",
}


class Option(NamedTuple):
    """An item of a combo box, with a line on when to use it."""

    label: str
    advice: str


SCORES = {
    "gain": Option(
        "Gain", "Scores all of a feature's ranges. Use it to pick features for a model."
    ),
    "max": Option("Best range", "Scores a feature by its highest-ranked range, as published."),
}

_PRESETS = (
    Option("Recommended", "The settings that work best on most data."),
    Option("As published", "The settings of Peters's thesis, to repeat its results."),
    Option("Custom", "Your own settings. Some are under More options."),
)


class Form:
    """A box of labelled controls, in the control area unless another `area` is given.

    Without a title it has no frame. Each edit calls `changed`, or else `settings_changed`.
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
        gui.widgetBox(area or widget.controlArea, title, orientation=self.layout)

    def add(self, label: str | None, *controls: QWidget) -> None:
        """Add a row, which the report lists too. Without a label, the caller places the control."""
        if label is not None:
            row = stack(None, *controls, across=True) if controls[1:] else controls[0]
            self.layout.addRow(label, row)
            self._widget.reported[label.rstrip(":")] = controls

    def spin(self, setting: str, label: str | None, low: float, high: float, tip: str) -> Any:
        """Add a spin box. If `low` is a float, it has one decimal."""
        spin = gui.spin(
            None,
            self._widget,
            setting,
            low,
            high,
            spinType=type(low),
            decimals=1 if isinstance(low, float) else None,
            callback=self._changed,
            alignment=Qt.AlignRight,
            keyboardTracking=False,
            tooltip=tip,
        )
        self.add(label, spin)
        return spin

    def check(self, setting: str, label: str, tip: str) -> None:
        """Add a check box."""
        box = gui.checkBox(None, self._widget, setting, label, callback=self._changed, tooltip=tip)
        self.layout.addRow(box)
        self._widget.reported[label] = (box,)

    def line(self, setting: str, label: str, tip: str) -> None:
        """Add a line of text."""
        line = gui.lineEdit(None, self._widget, setting, callback=self._changed, tooltip=tip)
        self.add(label, line)

    def choice(
        self, setting: str, label: str | None, options: Mapping[str, Option], advise: bool = False
    ) -> None:
        """Add a combo box, with the current item's advice below it if `advise` is set.

        The setting holds the option's key, so labels and their order are free to change.
        """
        widget, keys, changed = self._widget, list(options), self._changed
        combo, advice = _combo(options.values()), note()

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
        self.add(label, combo)
        if advise:
            advice.setMinimumHeight(2 * advice.fontMetrics().lineSpacing() + 2)
            self.layout.addRow(advice)

    def presets(self, published: Mapping[str, Any], more: "MoreOptions") -> None:
        """Add one choice between the defaults of some settings and their `published` values.

        The choice is not saved: it shows which of the two the settings equal, if either.
        Add it after the settings' own controls. It goes to the top of the box.
        """
        widget, combo = self._widget, _combo(_PRESETS)
        presets = [{name: getattr(type(widget), name).default for name in published}, published]

        def show(*_: Any) -> None:
            current = {name: getattr(widget, name) for name in published}
            combo.setCurrentIndex([*presets, current].index(current))
            combo.setToolTip(_PRESETS[combo.currentIndex()].advice)

        def choose(place: int) -> None:
            if place == len(presets):
                more.setChecked(True)
                return
            for name, value in presets[place].items():
                setattr(widget, name, copy(value))
            widget.settings_changed()

        for name in published:
            widget.connect_control(name, show)
        show()
        combo.activated.connect(choose)
        widget.preset_combo = combo
        self.layout.insertRow(0, "Settings:", combo)

    def shares(self) -> None:
        """Add the way in which the classes share the prototypes."""
        options = {name: Option(label, _SHARE_ADVICE[name]) for name, label in SHARES.items()}
        self.choice("shares", "Class shares:", options)

    def min_per_class(self) -> None:
        """Add the fewest prototypes of a class."""
        self.spin("min_per_class", "Fewest per class:", 1, 10**6, "No class goes below this.")

    def bins(self) -> None:
        """Add the number of bins."""
        tip = "The most equal-frequency ranges that a numeric feature is cut into."
        self.spin("bins", "Bins:", MIN_BINS, MAX_BINS, tip)


class MoreOptions(QToolButton):
    """Shows and hides its `area`, which holds the controls that a first run does not need."""

    def __init__(self) -> None:
        super().__init__(text="More options", checkable=True, autoRaise=True)
        self.setToolButtonStyle(Qt.ToolButtonTextBesideIcon)
        self.area = gui.vBox(None, margin=0)
        self.toggled.connect(self._show)

    def place(self, parent: QWidget) -> None:
        """Put the button and its closed area below the controls that `parent` has so far."""
        parent.layout().addWidget(self)
        parent.layout().addWidget(self.area)
        # A closed area claims no width, so the controls would be cut off once it opens.
        self.setMinimumWidth(self.area.sizeHint().width())
        self.setSizePolicy(QSizePolicy.Preferred, QSizePolicy.Fixed)
        self._show(False)

    def _show(self, is_open: bool) -> None:
        self.setArrowType(Qt.DownArrow if is_open else Qt.RightArrow)
        self.area.setVisible(is_open)


def offer(control: QWidget, is_used: bool) -> None:
    """Hide a control of a `Form`, and its label, while the other settings make it idle."""
    control.setEnabled(is_used)
    for part in filter(None, (control, control.parent().layout().labelForField(control))):
        part.setVisible(is_used)


def _combo(options: Iterable[Option]) -> QComboBox:
    combo = QComboBox()
    for place, option in enumerate(options):
        combo.addItem(option.label)
        combo.setItemData(place, option.advice, Qt.ToolTipRole)
    return combo


def note(text: str = "") -> QLabel:
    """Return a label that wraps, and that shows markup as typed."""
    label = QLabel(text, wordWrap=True, textFormat=Qt.PlainText, alignment=Qt.AlignTop)
    label.setSizePolicy(QSizePolicy.Preferred, QSizePolicy.Minimum)
    return label


def stack(area: QWidget | None, *widgets: QWidget, across: bool = False) -> QWidget:
    """Add widgets to an area, or to a new one. In a column, the last takes the spare room."""
    area = QWidget() if area is None else area
    if area.layout() is None:
        (QHBoxLayout if across else QVBoxLayout)(area).setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        area.layout().addWidget(widget, int(widget is widgets[-1] and not across))
    return area


def describe_kept(kept: int, total: int) -> str:
    """Return "Kept 9 of 150 rows (6.0 %)"."""
    return f"Kept {kept:,} of {counted(total, 'row')} ({100 * kept / total:.1f} %)"


def as_share(percent: float) -> float:
    """Turn a typed percent into the share that a script would type."""
    return float(f"{percent / 100:.12g}")
