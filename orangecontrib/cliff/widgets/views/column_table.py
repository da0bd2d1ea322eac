"""A sortable table whose cells are worded only when they are shown, so its size costs nothing."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from AnyQt.QtCore import (
    QEvent,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QSignalBlocker,
    Qt,
)
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QShowEvent
from AnyQt.QtWidgets import QTableView
from Orange.widgets.utils.headerview import HeaderView
from Orange.widgets.utils.itemmodels import AbstractSortTableModel

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.widgets.shared.display import BAR_ROLE, Bar, BarDelegate, tooltip

# In characters: the most that a column opens at, and the least that it is squeezed to.
_MAX_WIDTH, _MIN_WIDTH = 80, 8


class Column(NamedTuple):
    """A column of a `ColumnTable`. Its functions take a row, but `keys` gives all rows' sort keys.

    `roles` has a function for each further Qt role. Those with `Qt.CheckStateRole` can be ticked.
    """

    title: str
    text: Callable[[int], str]
    keys: Callable[[], Any] | None = None
    bar: Callable[[int], Bar | None] | None = None
    tip: str = ""
    roles: Mapping[int, Callable[[int], Any]] = {}


def tick(is_on: bool) -> Any:
    """Return the state of a check box."""
    return Qt.Checked if is_on else Qt.Unchecked


class ColumnModel(AbstractSortTableModel):
    """Shows some `rows` of some `columns`, in the order given until a column is sorted."""

    #: Emitted with the row whose check box the user clicked.
    toggled = Signal(int)

    def __init__(self, view: "ColumnTable") -> None:
        super().__init__(view)
        self.columns: list[Column] = []
        self.rows: Ints = np.zeros(0, dtype=np.intp)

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
        """Return what a cell shows."""
        column, row = self.columns[index.column()], self.row_at(index.row())
        if role == Qt.DisplayRole:
            return column.text(row)
        if role == Qt.ToolTipRole:
            return tooltip(column.text(row))
        tell = column.bar if role == BAR_ROLE else column.roles.get(role)
        return tell(row) if tell else None

    def flags(self, index: QModelIndex) -> Any:
        """Let the user click the check boxes."""
        return Qt.ItemIsEnabled | Qt.ItemIsSelectable | Qt.ItemIsUserCheckable

    def setData(self, index: QModelIndex, value: Any, role: int = Qt.EditRole) -> bool:
        """Pass on a click on a check box."""
        self.toggled.emit(self.row_at(index.row()))
        self.dataChanged.emit(index, index)
        return True

    def sort(self, column: int, order: Any = Qt.AscendingOrder) -> None:
        """Sort, and select the same rows again. Qt would take seconds to move each cell."""
        # Qt asks twice.
        if (column, order) == (self.sortColumn(), self.sortOrder()):
            return
        view = self.parent()
        rows = view.selected_rows()
        with QSignalBlocker(view.selectionModel()):
            view.clearSelection()
            super().sort(column, order)
            view.select_rows(rows)

    def sortColumnData(self, column: int) -> Any:
        """Return the keys to sort by."""
        keys = self.columns[column].keys if column < len(self.columns) else None
        return np.arange(len(self.rows)) if keys is None else np.asarray(keys())[self.rows]


class ColumnTable(QTableView):
    """A view of a `ColumnModel`, in which whole rows are selected.

    The columns fill its width, unless it `scrolls`. If just one has bars, it gets the spare room.
    """

    def __init__(self, scrolls: bool = False, **properties: Any) -> None:
        self._scrolls, self._wanted = scrolls, np.zeros(0, dtype=int)
        super().__init__(
            selectionBehavior=QTableView.SelectRows,
            horizontalScrollMode=QTableView.ScrollPerPixel,
            showGrid=False,
            wordWrap=False,
            **properties,
        )
        self.setModel(ColumnModel(self))
        self.setItemDelegate(BarDelegate(self))
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        # Qt's own header asks about every selected row whenever it is painted.
        header = HeaderView(Qt.Horizontal, self)
        header.setSectionsClickable(True)
        self.setHorizontalHeader(header)
        header.setDefaultAlignment(Qt.AlignLeft | Qt.AlignVCenter)
        header.setHighlightSections(False)
        header.setStretchLastSection(scrolls)
        # Columns are sized by the rows on screen, since measuring all would word them all.
        header.setResizeContentsPrecision(30)
        header.setSortIndicator(-1, Qt.AscendingOrder)
        self.setSortingEnabled(True)

    def show_columns(self, columns: Sequence[Column] = (), rows: Sequence[int] | Ints = ()) -> None:
        """Show other columns and rows, in the given order."""
        self.horizontalHeader().setSortIndicator(-1, Qt.AscendingOrder)
        model = self.model()
        model.resetSorting()
        model.beginResetModel()
        model.columns, model.rows = list(columns), np.asarray(rows, dtype=np.intp)
        model.endResetModel()
        self._measure()

    def replace_columns(self, columns: list[Column]) -> None:
        """Swap in as many other columns, and keep the selection and the way of sorting."""
        model = self.model()
        model.columns, sorting = columns, (model.sortColumn(), model.sortOrder())
        model.resetSorting()
        model.sort(*sorting)
        model.headerDataChanged.emit(Qt.Horizontal, 0, len(columns) - 1)
        self._measure()

    def _measure(self) -> None:
        metrics, widths = self.fontMetrics(), []
        character = metrics.averageCharWidth()
        for place, column in enumerate(self.model().columns):
            # Qt would leave a gap for the sort arrow that grows with the height of the header.
            title = metrics.size(0, column.title).width() + 3 * character
            cells = self.sizeHintForColumn(place) + 2 * character
            widths.append(min(max(title, cells), _MAX_WIDTH * character))
        self._wanted = np.array(widths)
        self._fit()

    def _fit(self) -> None:
        widths, room = self._wanted.copy(), self.viewport().width()
        # New columns can bring a scroll bar, and so a resize, before they are measured.
        if not len(widths) or len(widths) != self.model().columnCount():
            return
        if not self._scrolls:
            # The widest columns give way first.
            caps = np.arange(_MIN_WIDTH * self.fontMetrics().averageCharWidth(), max(room, 500))
            fitting = np.minimum(widths, caps[:, None]).sum(axis=1) <= room
            widths = np.minimum(widths, caps[max(fitting.sum() - 1, 0)])
            grows = np.array([column.bar is not None for column in self.model().columns])
            grows = grows if grows.sum() == 1 else np.ones_like(grows)
            widths[grows] += max(room - widths.sum(), 0) // grows.sum()
        for place, width in enumerate(widths.tolist()):
            self.setColumnWidth(place, width)

    def viewportEvent(self, event: QEvent) -> bool:
        """Fit the columns to a new width."""
        if event.type() == QEvent.Resize and not self._scrolls:
            self._fit()
        return bool(super().viewportEvent(event))

    def showEvent(self, event: QShowEvent) -> None:
        """Bring the selection into view, which cannot be done before the table has its size."""
        super().showEvent(event)
        for span in list(self.selectionModel().selection())[:1]:
            self.scrollTo(self.model().index(span.top(), 0), QTableView.PositionAtCenter)

    def shown_rows(self) -> Ints:
        """Return all rows, from the top down."""
        return np.asarray(self.model().rows[self.model().mapToSourceRows(...)])

    def selected_rows(self) -> Ints:
        """Return the selected rows, in rising order."""
        is_selected = np.zeros(self.model().rowCount(), dtype=bool)
        for span in self.selectionModel().selection():
            is_selected[span.top() : span.bottom() + 1] = True
        return np.sort(self.shown_rows()[is_selected])

    def current_row(self) -> int | None:
        """Return the selected row: of several, the one clicked last, or else the topmost."""
        selection, place = self.selectionModel().selection(), self.currentIndex()
        if selection.isEmpty():
            return None
        top = place.row() if selection.contains(place) else min(span.top() for span in selection)
        return int(self.model().row_at(top))

    def select_rows(self, rows: Sequence[int] | Ints) -> None:
        """Select these rows and no others."""
        is_selected, selection = np.isin(self.shown_rows(), rows), QItemSelection()
        edges = np.flatnonzero(np.diff(is_selected, prepend=False, append=False))
        # `index` would call back into Python to check each row and column.
        index, last = self.model().createIndex, len(self.model().columns) - 1
        for first, end in edges.reshape(-1, 2).tolist():
            selection.select(index(first, 0), index(end - 1, last))
        self.selectionModel().select(selection, QItemSelectionModel.ClearAndSelect)

    def go_to(self, rows: Sequence[int] | Ints) -> None:
        """Select some rows, and bring the first into view."""
        index = self.model().index(int(np.argmax(self.shown_rows() == rows[0])), 0)
        self.selectionModel().setCurrentIndex(index, QItemSelectionModel.NoUpdate)
        self.select_rows(rows)
        self.scrollTo(index)
