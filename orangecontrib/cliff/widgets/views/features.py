"""The ranker's table of features, above its chart of one feature's ranges."""

from collections.abc import Collection

import numpy as np
from AnyQt.QtCore import QModelIndex, Qt
from AnyQt.QtWidgets import QLineEdit, QSplitter
from Orange.widgets import gui

from orangecontrib.cliff.widgets.shared.controls import stack
from orangecontrib.cliff.widgets.shared.display import GREY
from orangecontrib.cliff.widgets.views.ranges import FeatureList, RangeChart
from orangecontrib.cliff.widgets.views.table import ColumnTable, tick


class FeatureView(QSplitter):
    """A filter box and the table of features, above a chart of the current feature."""

    def __init__(self) -> None:
        super().__init__(Qt.Vertical, childrenCollapsible=False)
        self._listing: FeatureList | None = None
        self._chosen: set[int] = set()
        self.filter = QLineEdit(placeholderText="Filter features...", clearButtonEnabled=True)
        self.filter.setToolTip("Lists only the features with this in their name. All stay ticked.")
        self.table = ColumnTable(
            selectionMode=ColumnTable.SingleSelection,
            toolTip="Click a feature to chart its ranges. Tick it to select it by hand.",
        )
        self.model, self.chart = self.table.model(), RangeChart()
        self.addWidget(stack(None, self.filter, self.table))
        self.addWidget(self.chart)
        self.setSizes([330, 270])
        self.filter.textChanged.connect(self._list)
        self.table.selectionModel().currentRowChanged.connect(self._draw)

    def show_features(self, listing: FeatureList | None, chosen: Collection[int]) -> None:
        """Show the features, best first. The chosen ones are ticked, and the others are grey."""
        self._chosen = set(chosen)
        self.table.viewport().update()
        if listing is not self._listing or listing is None:
            self._listing = listing
            self._list()

    def _list(self) -> None:
        self.chart.reset()
        if self._listing is None:
            self.table.show_columns()
            return
        ranked, text = self._listing.ranked, self.filter.text().strip().casefold()
        variables = ranked.data.domain.attributes
        grey = {Qt.ForegroundRole: lambda at: None if at in self._chosen else GREY}
        named = {
            Qt.CheckStateRole: lambda at: tick(at in self._chosen),
            Qt.DecorationRole: lambda at: gui.attributeIconDict[variables[at]],
        }
        columns = [each._replace(roles=grey) for each in self._listing.columns()]
        columns[0] = columns[0]._replace(roles=grey | named)
        matches = np.array([text in var.name.casefold() for var in variables])
        self.table.show_columns(columns, ranked.order[matches[ranked.order]])
        self.table.setCurrentIndex(self.model.index(0, 0))

    def _draw(self, current: QModelIndex) -> None:
        if current.isValid() and self._listing:
            self.chart.show_feature(self._listing, self.model.row_at(current.row()))
