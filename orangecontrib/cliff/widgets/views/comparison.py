"""The Inspector's explanation of the selected row."""

from functools import partial
from html import escape
from typing import Any

from AnyQt.QtCore import Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtWidgets import QWidget
from Orange.widgets.utils.concurrent import ConcurrentMixin

from orangecontrib.cliff.widgets.shared.background import start_job
from orangecontrib.cliff.widgets.shared.controls import note, stack
from orangecontrib.cliff.widgets.views.column_table import Column, ColumnTable, tick
from orangecontrib.cliff.widgets.views.findings import Checked, Predicted
from orangecontrib.cliff.widgets.views.stories import (
    Story,
    label_story,
    prediction_story,
    prediction_verdict,
)

_PART = "<tr><td style='white-space: nowrap'><b>{}</b></td><td>{}</td></tr>"


class ComparisonView(QWidget, ConcurrentMixin):
    """Shows a `Story`. A model is asked in the background, whether or not outputs are applied."""

    #: Emitted with the name of the feature that the user ticked or unticked.
    toggled = Signal(str)

    def __init__(self) -> None:
        QWidget.__init__(self)
        ConcurrentMixin.__init__(self)
        self.story = Story("", {})
        self._fixed: list[str] = []
        self._shown: tuple[Any, int | None] = None, None
        self.sentence, self.parts = note(), note()
        font = self.sentence.font()
        font.setBold(True)
        self.sentence.setFont(font)
        self.parts.setTextFormat(Qt.RichText)
        for label in self.sentence, self.parts:
            label.setTextInteractionFlags(Qt.TextSelectableByMouse)
        self.table = ColumnTable(selectionMode=ColumnTable.NoSelection)
        self.table.setSortingEnabled(False)
        self.table.model().toggled.connect(lambda at: self.toggled.emit(self._name(at)))
        stack(self, self.sentence, self.parts, self.table)

    def _name(self, feature: int) -> str:
        return str(self.table.model().columns[0].text(feature))

    def show_row(self, found: Any, row: int | None, fixed: list[str]) -> None:
        """Explain a row of the findings, or none, with the named features fixed."""
        self.cancel()
        is_same = self._shown == (found, row)
        self._shown, self._fixed = (found, row), fixed
        if found is None or row is None:
            self._show(Story("" if found is None else "Select a row to see why.", {}))
        elif isinstance(found, Checked):
            self._show(label_story(found, row))
        else:
            if not is_same:
                self._show(Story(prediction_verdict(found, row), {"Working": "…"}))
            start_job(self, partial(prediction_story, found, row, tuple(fixed)))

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
        columns = list(story.columns)
        if columns and isinstance(found, Predicted) and found.target.is_discrete:
            roles = {Qt.CheckStateRole: lambda at: tick(self._name(at) in self._fixed)}
            tip = "Tick what “To turn it” must leave as it is."
            columns.append(Column("Cannot\nchange", lambda _: "", tip=tip, roles=roles))
        if not keeps_table:
            self.table.show_columns(columns, story.order)
