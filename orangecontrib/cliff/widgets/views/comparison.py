"""The Inspector's explanation of the selected row."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial
from html import escape
from typing import Any

from AnyQt.QtCore import QModelIndex, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtWidgets import QVBoxLayout, QWidget
from Orange.widgets.utils.concurrent import ConcurrentMixin, TaskState

from orangecontrib.cliff.columns.wording import quietly
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.widgets.shared.controls import note
from orangecontrib.cliff.widgets.views.findings import Checked, Predicted
from orangecontrib.cliff.widgets.views.fitted_table import FittedTable
from orangecontrib.cliff.widgets.views.stories import (
    Story,
    label_story,
    prediction_story,
    prediction_verdict,
)
from orangecontrib.cliff.widgets.views.table import Column, ColumnModel

_PART = "<tr><td style='white-space: nowrap'><b>{}</b></td><td>{}</td></tr>"
_FIXED = Column("Cannot change", lambda _: "", tip="Tick what “To turn it” must leave as it is.")


class _Features(ColumnModel):
    """A row for each feature, with a check box in the column `_FIXED`."""

    toggled = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.fixed: list[str] = []

    def _name(self, index: QModelIndex) -> str:
        return self.columns[0].text(self.row_at(index.row()))

    def flags(self, index: QModelIndex) -> Any:
        return super().flags(index) | Qt.ItemIsUserCheckable

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        if role == Qt.CheckStateRole and self.columns[index.column()] is _FIXED:
            return Qt.Checked if self._name(index) in self.fixed else Qt.Unchecked
        return super().data(index, role)

    def setData(self, index: QModelIndex, _value: Any, _role: int = Qt.EditRole) -> bool:
        self.toggled.emit(self._name(index))
        self.dataChanged.emit(index, index)
        return True


def _tell(story: Callable[[Progress], Story], state: TaskState) -> Story:
    def progress(_share: float) -> None:
        if state.is_interruption_requested():
            raise CancelledError

    with quietly():
        return story(progress)


class ComparisonView(QWidget, ConcurrentMixin):
    """Shows a `Story`. A model is asked in the background, whether or not outputs are applied."""

    def __init__(self) -> None:
        QWidget.__init__(self)
        ConcurrentMixin.__init__(self)
        self.story, self.features = Story("", {}), _Features()
        self._shown: tuple[Any, int | None] = None, None
        self.sentence, self.parts = note(), note()
        font = self.sentence.font()
        font.setBold(True)
        self.sentence.setFont(font)
        self.parts.setTextFormat(Qt.RichText)
        for label in self.sentence, self.parts:
            label.setTextInteractionFlags(Qt.TextSelectableByMouse)
        self.table = FittedTable(model=self.features, selectionMode=FittedTable.NoSelection)
        self.table.setSortingEnabled(False)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.sentence)
        layout.addWidget(self.parts)
        layout.addWidget(self.table, 1)

    def show_row(self, found: Any, row: int | None, fixed: list[str]) -> None:
        """Explain a row of the findings, or none, with the named features fixed."""
        self.cancel()
        is_same = self._shown == (found, row)
        self._shown, self.features.fixed = (found, row), fixed
        if found is None or row is None:
            self._show(Story("" if found is None else "Select a row to see why.", {}))
        elif isinstance(found, Checked):
            self._show(label_story(found, row))
        else:
            if not is_same:
                self._show(Story(prediction_verdict(found, row), {"Working": "…"}))
            self.start(_tell, partial(prediction_story, found, row, tuple(fixed)))
            # A job can outlive the view, and Qt would crash if its state had gone with it.
            self.task.setParent(None)

    def on_done(self, result: Story) -> None:
        """Show the model's answers. After a tick the table is the same, and stays where it is."""
        self._show(result, keeps_table=bool(self.story.columns))

    def on_exception(self, ex: Exception) -> None:
        """Say why the model gave no answers."""
        self._show(Story(self.story.verdict, {"Failed": f"{type(ex).__name__}: {ex}"}))

    def _show(self, story: Story, keeps_table: bool = False) -> None:
        self.story, found = story, self._shown[0]
        self.sentence.setText(story.verdict)
        rows = (_PART.format(key, escape(text)) for key, text in story.parts.items())
        self.parts.setText(f"<table cellpadding=3>{''.join(rows)}</table>")
        # The table below must not jump while the model is asked.
        self.parts.setMinimumHeight(0 if story.columns else self.parts.height())
        can_fix = story.columns and isinstance(found, Predicted) and found.target.is_discrete
        if not keeps_table:
            self.table.show_columns([*story.columns, *([_FIXED] if can_fix else [])], story.order)
