"""The Inspector's tabs: the selected row's explanation, and the overview of all rows."""

from collections.abc import Sequence
from functools import partial
from html import escape
from typing import Any

from AnyQt.QtCore import QModelIndex, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QTextOption
from AnyQt.QtWidgets import QTabWidget
from Orange.widgets.utils.concurrent import ConcurrentMixin

from orangecontrib.cliff.core.cases.description import Printout
from orangecontrib.cliff.core.cases.printing import as_html
from orangecontrib.cliff.widgets.shared.background import start_job
from orangecontrib.cliff.widgets.shared.controls import note, stack
from orangecontrib.cliff.widgets.views.cards import CardView
from orangecontrib.cliff.widgets.views.column_table import Column, ColumnTable, tick
from orangecontrib.cliff.widgets.views.findings import Checked, Predicted
from orangecontrib.cliff.widgets.views.stories import (
    Story,
    label_story,
    prediction_story,
    prediction_verdict,
)
from orangecontrib.cliff.widgets.views.wording import Choices

_PART = "<tr><td style='white-space: nowrap'><b>{}</b></td><td>{}</td></tr>"
#: The columns of ticks, by the one way in which they let a feature move.
_LIMITS = {0: "Cannot\nchange", 1: "Only\nup", -1: "Only\ndown"}


class ComparisonView(QTabWidget, ConcurrentMixin):
    """Shows a `Story`. A model is asked in the background, whether or not outputs are applied."""

    #: Emitted with the feature's name and the key in `_LIMITS` of a box that the user clicked.
    toggled = Signal(str, int)

    def __init__(self) -> None:
        QTabWidget.__init__(self)
        ConcurrentMixin.__init__(self)
        self.story = Story("", {})
        self._choices = Choices("", (), {})
        self.overview = ""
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
        self.table.model().dataChanged.connect(self._ticked)
        self.addTab(stack(None, self.sentence, self.parts, self.table), "Why")
        self.widget(0).setContentsMargins(6, 6, 6, 6)
        self.pages = {title: CardView() for title in ("Card", "Comparables", "Overview")}
        for title, page in self.pages.items():
            page.setWordWrapMode(QTextOption.WordWrap)
            self.addTab(page, title)

    def _name(self, feature: int) -> str:
        return str(self.table.model().columns[0].text(feature))

    def _ticked(self, index: QModelIndex) -> None:
        way = list(_LIMITS)[index.column() - len(self.story.columns)]
        self.toggled.emit(self._name(self.table.model().row_at(index.row())), way)

    def _tick(self, way: int, feature: int) -> Any:
        name = self._name(feature)
        if way and self._shown[0].explainer.fields[feature].values:
            return None
        _, fixed, directions = self._choices
        return tick(directions.get(name) == way if way else name in fixed)

    def show_overview(self, printouts: Sequence[Printout]) -> None:
        """Show what holds for all rows."""
        self.overview = "<hr>".join(map(as_html, printouts))
        self.pages["Overview"].setHtml(self.overview)
        self.tabBar().setVisible(bool(printouts))

    def show_row(self, found: Any, row: int | None, choices: Choices) -> None:
        """Explain a row of the findings. With none, turn to the overview."""
        self.cancel()
        is_same = self._shown == (found, row)
        self._shown, self._choices = (found, row), choices
        if isinstance(found, Predicted) or (found is None and self.overview):
            self.setTabVisible(1, found is not None and found.has_cards)
            self.setTabVisible(2, found is not None and found.reference is not None)
        if row is None and self.overview:
            self.setCurrentWidget(self.pages["Overview"])
        elif isinstance(found, Checked):
            self.setCurrentIndex(0)
        if found is None or row is None:
            self._show(Story("" if found is None else "Select a row to see why.", {}))
        elif isinstance(found, Checked):
            self._show(label_story(found, row))
        else:
            if not is_same:
                self._show(Story(prediction_verdict(found, row), {"Working": "…"}))
            start_job(self, partial(prediction_story, found, row, choices))

    def on_done(self, result: Story) -> None:
        """Show the model's answers. After a tick the rows are the same, and stay where they are."""
        place = self.table.verticalScrollBar().value()
        self._show(result)
        self.table.verticalScrollBar().setValue(place)

    def on_exception(self, ex: Exception) -> None:
        """Say why the model gave no answers."""
        self._show(Story(self.story.verdict, {"Failed": f"{type(ex).__name__}: {ex}"}))

    def _show(self, story: Story) -> None:
        self.story, found = story, self._shown[0]
        self.sentence.setText(story.verdict)
        rows = (_PART.format(escape(key), escape(text)) for key, text in story.parts.items())
        self.parts.setText(f"<table cellpadding=3>{''.join(rows)}</table>")
        # The table below must not jump while the model is asked.
        self.parts.setMinimumHeight(0 if story.columns else self.parts.height())
        columns = list(story.columns)
        if columns and isinstance(found, Predicted) and found.target.is_discrete:
            for way, title in _LIMITS.items():
                roles = {Qt.CheckStateRole: partial(self._tick, way)}
                tip = "Tick to limit what “To turn it” may suggest."
                columns.append(Column(title, lambda _: "", tip=tip, roles=roles))
        self.table.show_columns(columns, story.order)
        # A card stays scrolled to the same place while the next row's is worked out.
        for title in () if "Working" in story.parts else ("Card", "Comparables"):
            self.pages[title].show_printout(story.pages.get(title))
