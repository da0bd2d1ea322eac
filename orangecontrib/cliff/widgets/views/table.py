"""A sortable table whose cells are worded only when they are shown, so its size costs nothing."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from AnyQt.QtCore import QItemSelection, QItemSelectionModel, QModelIndex, Qt
from AnyQt.QtGui import QShowEvent
from AnyQt.QtWidgets import QTableView
from Orange.widgets.utils.headerview import HeaderView
from Orange.widgets.utils.itemmodels import AbstractSortTableModel

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.widgets.shared.display import BAR_ROLE, Bar, BarDelegate, tooltip

# In characters, the most that a column opens at, and the least that one with bars does.
_MAX_WIDTH, _BAR_WIDTH = 80, 14


class Column(NamedTuple):
    """A column of a `ColumnTable`.

    Attributes
    ----------
    title : str
        The heading.
    text : callable
        Gives the text of a row.
    keys : callable, optional
        Gives an array to sort the rows by. Without it, the column does not sort.
    bar : callable, optional
        Gives the bar behind a row's text.
    tip : str
        The heading's tooltip.
    """

    title: str
    text: Callable[[int], str]
    keys: Callable[[], Any] | None = None
    bar: Callable[[int], Bar | None] | None = None
    tip: str = ""


class ColumnModel(AbstractSortTableModel):
    """Shows some rows of some columns.

    Attributes
    ----------
    columns : list of Column
        The columns.
    rows : ndarray
        The rows that are passed to the columns' functions, in the order shown until one is sorted.
    """

    def __init__(self) -> None:
        super().__init__()
        self.columns: list[Column] = []
        self.rows: Ints = np.zeros(0, dtype=np.intp)

    def set_columns(self, columns: Sequence[Column], rows: Ints) -> None:
        """Show other columns and rows, unsorted."""
        self.resetSorting()
        self.beginResetModel()
        self.columns, self.rows = list(columns), rows
        self.endResetModel()

    def row_at(self, place: int) -> int:
        """Return the row that is shown at a place in the table."""
        return int(self.rows[self.mapToSourceRows(place)])

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        """Return the number of rows."""
        return 0 if parent is not None and parent.isValid() else len(self.rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        """Return the number of columns."""
        return 0 if parent is not None and parent.isValid() else len(self.columns)

    def headerData(self, section: int, orientation: Any, role: int = Qt.DisplayRole) -> Any:
        """Return a column's title or tooltip."""
        if orientation != Qt.Horizontal or section >= len(self.columns):
            return None
        column = self.columns[section]
        if role == Qt.ToolTipRole:
            return tooltip(column.tip or column.title)
        return column.title if role == Qt.DisplayRole else None

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        """Return a cell's text, tooltip or bar."""
        column, row = self.columns[index.column()], self.row_at(index.row())
        if role == Qt.DisplayRole:
            return column.text(row)
        if role == Qt.ToolTipRole:
            return tooltip(column.text(row))
        return column.bar(row) if role == BAR_ROLE and column.bar else None

    def sortColumnData(self, column: int) -> Any:
        """Return the keys to sort by."""
        keys = self.columns[column].keys if column < len(self.columns) else None
        return np.arange(len(self.rows)) if keys is None else np.asarray(keys())[self.rows]


class ColumnTable(QTableView):
    """A view of a `ColumnModel`, in which whole rows are selected."""

    def __init__(self, model: ColumnModel | None = None, **properties: Any) -> None:
        super().__init__(
            selectionBehavior=QTableView.SelectRows,
            horizontalScrollMode=QTableView.ScrollPerPixel,
            showGrid=False,
            wordWrap=False,
            **properties,
        )
        self.columns_model = model or ColumnModel()
        self.setModel(self.columns_model)
        self.setItemDelegate(BarDelegate(self))
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        # Qt's own header asks about every selected row whenever it is painted.
        header = HeaderView(Qt.Horizontal, self)
        header.setSectionsClickable(True)
        self.setHorizontalHeader(header)
        header.setDefaultAlignment(Qt.AlignLeft | Qt.AlignVCenter)
        header.setHighlightSections(False)
        # Columns are sized by the rows on screen, since measuring all would word them all.
        header.setResizeContentsPrecision(30)
        header.setSortIndicator(-1, Qt.AscendingOrder)
        self.setSortingEnabled(True)

    def show_columns(self, columns: Sequence[Column], rows: Ints) -> None:
        """Show other columns and rows, in the given order."""
        self.horizontalHeader().setSortIndicator(-1, Qt.AscendingOrder)
        self.columns_model.set_columns(columns, rows)
        self.size_columns()

    def size_columns(self) -> None:
        """Give each column the width that it wants, and the last one the spare room."""
        self.horizontalHeader().setStretchLastSection(False)
        for_bars = _BAR_WIDTH * self.fontMetrics().averageCharWidth()
        for place, width in enumerate(self.wanted_widths()):
            has_bars = self.columns_model.columns[place].bar is not None
            self.setColumnWidth(place, max(width, for_bars * has_bars))
        self.horizontalHeader().setStretchLastSection(True)

    def wanted_widths(self) -> list[int]:
        """Return the width that each column needs for its title and its first cells."""
        metrics, widths = self.fontMetrics(), []
        character = metrics.averageCharWidth()
        for place, column in enumerate(self.columns_model.columns):
            # Qt would leave a gap for the sort arrow that grows with the height of the header.
            title = metrics.size(0, column.title).width() + 3 * character
            cells = self.sizeHintForColumn(place) + 2 * character
            widths.append(min(max(title, cells), _MAX_WIDTH * character))
        return widths

    def showEvent(self, event: QShowEvent) -> None:
        """Bring the selection into view, which cannot be done before the table has its size."""
        super().showEvent(event)
        for span in list(self.selectionModel().selection())[:1]:
            self.scrollTo(self.columns_model.index(span.top(), 0), QTableView.PositionAtCenter)

    def selected_rows(self) -> Ints:
        """Return the selected rows, in rising order."""
        model, is_selected = self.columns_model, np.zeros(self.columns_model.rowCount(), dtype=bool)
        for span in self.selectionModel().selection():
            is_selected[span.top() : span.bottom() + 1] = True
        places = np.flatnonzero(is_selected)
        return np.sort(model.rows[model.mapToSourceRows(places)]) if len(places) else places

    def select_rows(self, rows: Sequence[int] | Ints) -> None:
        """Select these rows and no others."""
        model, selection = self.columns_model, QItemSelection()
        shown = model.rows[model.mapToSourceRows(np.arange(len(model.rows)))]
        edges = np.flatnonzero(np.diff(np.isin(shown, rows), prepend=False, append=False))
        for first, end in edges.reshape(-1, 2).tolist():
            selection.select(model.index(first, 0), model.index(end - 1, len(model.columns) - 1))
        self.selectionModel().select(selection, QItemSelectionModel.ClearAndSelect)
