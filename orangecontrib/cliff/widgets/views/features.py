"""The ranker's table of features, above its chart of one feature's ranges."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from AnyQt.QtCore import QModelIndex, Qt, pyqtSignal
from AnyQt.QtWidgets import QLineEdit, QSplitter, QVBoxLayout, QWidget
from Orange.data import Variable
from Orange.widgets import gui

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.widgets.shared.display import GREY
from orangecontrib.cliff.widgets.views.fitted_table import FittedTable
from orangecontrib.cliff.widgets.views.ranges import FeatureList, RangeChart
from orangecontrib.cliff.widgets.views.table import ColumnModel


class FeatureModel(ColumnModel):
    """A row for each feature. The kept ones are ticked, and the others are grey."""

    #: A feature's index, and whether the user ticked or unticked it.
    ticked = pyqtSignal(int, bool)

    def __init__(self) -> None:
        super().__init__()
        self.variables: Sequence[Variable] = ()
        self._chosen: set[int] = set()

    def set_chosen(self, features: Ints | list[int]) -> None:
        """Tick these features."""
        self._chosen = set(np.asarray(features).tolist())
        last = self.index(self.rowCount() - 1, self.columnCount() - 1)
        self.dataChanged.emit(self.index(0, 0), last)

    def flags(self, index: QModelIndex) -> Any:
        """Make the names tickable."""
        flags = Qt.ItemIsEnabled | Qt.ItemIsSelectable
        return flags | Qt.ItemIsUserCheckable if index.column() == 0 else flags

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        """Add the ticks, the icons and the grey."""
        feature, is_name = self.row_at(index.row()), index.column() == 0
        if role == Qt.CheckStateRole and is_name:
            return Qt.Checked if feature in self._chosen else Qt.Unchecked
        if role == Qt.DecorationRole and is_name:
            return gui.attributeIconDict[self.variables[feature]]
        if role == Qt.ForegroundRole and feature not in self._chosen:
            return GREY
        return super().data(index, role)

    def setData(self, index: QModelIndex, value: Any, role: int = Qt.EditRole) -> bool:
        """Pass a tick on to the widget."""
        if role != Qt.CheckStateRole:
            return False
        self.ticked.emit(self.row_at(index.row()), Qt.CheckState(value) == Qt.Checked)
        return True


class FeatureView(QSplitter):
    """A filter box and the table of features, above a chart of the current feature."""

    def __init__(self) -> None:
        super().__init__(Qt.Vertical, childrenCollapsible=False)
        self._listing: FeatureList | None = None
        self.model = FeatureModel()
        self.filter = QLineEdit(placeholderText="Filter features...", clearButtonEnabled=True)
        self.filter.setToolTip("Lists only the features with this in their name. All stay ticked.")
        self.table = FittedTable(
            model=self.model,
            selectionMode=FittedTable.SingleSelection,
            toolTip="Click a feature to chart its ranges. Tick it to select it by hand.",
        )
        self.chart = RangeChart()
        top = QWidget()
        layout = QVBoxLayout(top)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.filter)
        layout.addWidget(self.table)
        self.addWidget(top)
        self.addWidget(self.chart)
        self.setSizes([330, 270])
        self.filter.textChanged.connect(self._list)
        self.table.selectionModel().currentRowChanged.connect(self._draw)

    def set_listing(self, listing: FeatureList | None) -> None:
        """Show other features, best first, unless they are on show already."""
        if listing is not self._listing or listing is None:
            self._listing = listing
            self.model.variables = listing.ranked.data.domain.attributes if listing else ()
            self._list()

    def _list(self) -> None:
        text, listing = self.filter.text().strip().casefold(), self._listing
        order = listing.ranked.order if listing else np.zeros(0, dtype=np.intp)
        matches = np.array([text in var.name.casefold() for var in self.model.variables], bool)
        self.table.show_columns(listing.columns() if listing else [], order[matches[order]])
        self.chart.reset()
        self.table.setCurrentIndex(self.model.index(0, 0))

    def _draw(self, current: QModelIndex) -> None:
        if current.isValid() and self._listing:
            self.chart.show_feature(self._listing, self.model.row_at(current.row()))
