"""The Inspector's controls for deciding about labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QKeySequence
from AnyQt.QtWidgets import QAction, QComboBox, QToolButton, QWidget

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.fields import counted
from orangecontrib.cliff.orange.corrections import decided_classes
from orangecontrib.cliff.widgets.shared.controls import note, stack
from orangecontrib.cliff.widgets.views.column_table import ColumnTable
from orangecontrib.cliff.widgets.views.findings import Checked


class Review(QWidget):
    """Buttons with keys that decide about a list's selected rows, and a count of the decisions.

    `decisions` is the widget's setting. It is replaced and never changed, as jobs read it.
    `decided` has the chosen class of each row of the data, or -1, and `n_lost` counts the
    decisions that have no row.
    """

    changed = Signal()

    def __init__(self, table: ColumnTable) -> None:
        super().__init__()
        self._table, self.count = table, note()
        self._history: list[tuple[dict[int, str], Ints]] = []
        self.classes = QComboBox(focusPolicy=Qt.NoFocus, minimumContentsLength=12)
        self.classes.setSizeAdjustPolicy(QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self.classes.setToolTip("Give the selected rows a class of your choice.")
        self.classes.activated[int].connect(self._choose)
        self._action(self.classes.showPopup, "C")
        tip = "Give the selected rows the class that they look like."
        self.accept = self._button("Accept Suggestion (A)", tip, self._accept, "A")
        tip = "Mark the selected rows' labels as right."
        self.keep = self._button("Keep Label (K)", tip, self._keep, "K")
        tip = "Take back the last decision."
        self.undo = self._button("Undo (U)", tip, self._undo, "U", QKeySequence.Undo)
        tip = "Drop the saved decisions whose rows are not in this data."
        self.forget = self._button("Forget Lost", tip, self._forget)
        line = stack(
            None, self.accept, self.keep, self.classes, self.undo, self.forget, across=True
        )
        line.layout().addStretch()
        stack(self, line, self.count)
        self.set_rows(None, {})

    def _action(self, run: Callable[[], None], *keys: Any) -> None:
        action = QAction(self, autoRepeat=False)
        action.setShortcuts([QKeySequence(key) for key in keys])
        action.triggered.connect(lambda: run())
        self.addAction(action)

    def _button(self, text: str, tip: str, run: Callable[[], None], *keys: Any) -> QToolButton:
        button = QToolButton(text=text, toolTip=tip, focusPolicy=Qt.NoFocus)
        button.clicked.connect(lambda: run())
        # A button's own shortcut waits for an animation, and so loses keys that are typed quickly.
        self._action(button.click, *keys)
        return button

    def set_rows(self, found: Checked | None, decisions: dict[int, str]) -> None:
        """Review the rows of a check, starting from some decisions. Without a check, hide."""
        self._found: Any = found
        self._history.clear()
        self.classes.clear()
        self.classes.addItems(["Other Class (C)", *(found.target.values if found else ())])
        self.setVisible(found is not None)
        self._show(decisions)

    def enable(self) -> None:
        """Offer only what can be done."""
        for each in self.accept, self.keep, self.classes:
            each.setEnabled(self._found is not None and self._table.selectionModel().hasSelection())
        self.undo.setEnabled(bool(self._history))
        self.forget.setVisible(self.n_lost > 0)

    def _show(self, decisions: dict[int, str]) -> None:
        found, self.decisions, self.n_lost = self._found, decisions, 0
        self.count.clear()
        if found is not None:
            self.decided = decided_classes(found.keys, decisions, found.target)
            self.n_lost = len(decisions) - int((self.decided >= 0).sum())
            listed = self.decided[found.rows]
            changed = int(((listed >= 0) & (listed != found.labels)).sum())
            left = int((found.flags["suspect"] & (listed < 0)).sum())
            done = f"Reviewed {counted(int((listed >= 0).sum()), 'row')} and changed {changed:,}"
            where = " The output Corrected Data has the changes." if changed else ""
            self.count.setText(f"{done}; {counted(left, 'suspect')} to go.{where}")
        self._table.viewport().update()
        self.enable()

    def _accept(self) -> None:
        self._decide(self._found.predictions)

    def _keep(self) -> None:
        self._decide(self._found.labels)

    def _choose(self, place: int) -> None:
        self.classes.setCurrentIndex(0)
        if place:
            self._decide(np.full(len(self._found.rows), place - 1))

    def _decide(self, classes: Ints) -> None:
        """Give the selected rows their entries in `classes`, and go on to the next suspect."""
        found, rows = self._found, self._table.selected_rows()
        if not len(rows):
            return
        names = [found.target.values[int(each)] for each in classes[rows]]
        keys = found.keys[found.rows[rows]].tolist()
        self._change(self.decisions | dict(zip(keys, names, strict=True)))
        shown = self._table.shown_rows()
        ahead = np.roll(shown, -int(np.isin(shown, rows).argmax()))
        waiting = ahead[(found.flags["suspect"] & (self.decided[found.rows] < 0))[ahead]]
        if len(waiting):
            self._table.go_to(waiting[:1])

    def _forget(self) -> None:
        keys = self._found.keys[self.decided >= 0].tolist()
        self._change({key: self.decisions[key] for key in keys})

    def _change(self, decisions: dict[int, str]) -> None:
        self._history.append((self.decisions, self._table.selected_rows()))
        self._show(decisions)
        self.changed.emit()

    def _undo(self) -> None:
        decisions, rows = self._history.pop()
        self._show(decisions)
        self.changed.emit()
        if len(rows):
            self._table.go_to(rows)
