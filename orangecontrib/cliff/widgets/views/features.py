"""The ranker's table of features and its chart of one feature's ranges."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import QModelIndex, Qt, pyqtSignal
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QHeaderView, QSplitter, QTableView
from Orange.widgets import gui
from Orange.widgets.utils.itemmodels import AbstractSortTableModel

from orangecontrib.cliff.core.arrays import Ints, dense
from orangecontrib.cliff.ranking import RankedFeatures
from orangecontrib.cliff.widgets.shared.display import (
    BAR_ROLE,
    GREY,
    Bar,
    BarDelegate,
    Plot,
    class_colors,
    shorten,
    swatch,
    tooltip,
)

HEADER = ("Feature", "Score", "Best range", "For class")
_MAX_RANGES = 16
_MAX_CLASSES = 7


class FeatureModel(AbstractSortTableModel):
    """A row a feature, worded only when it is shown, so that 50,000 cost nothing."""

    #: A feature's index, and whether the user ticked or unticked it.
    ticked = pyqtSignal(int, bool)

    def __init__(self) -> None:
        super().__init__()
        self.ranked: Any = None
        self._chosen: set[int] = set()
        self._colors: list[QColor] = []

    def set_ranked(self, ranked: RankedFeatures | None) -> None:
        """Show other features, best first."""
        self.beginResetModel()
        self.ranked = ranked
        self._colors = class_colors(ranked.data.domain.class_var) if ranked else []
        self.endResetModel()
        self.resetSorting()

    def set_chosen(self, features: Ints | list[int]) -> None:
        """Tick these features."""
        self._chosen = set(np.asarray(features).tolist())
        self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, 0))

    def feature(self, row: int) -> int:
        """Return the index of the feature shown in a row."""
        return int(self.ranked.order[self.mapToSourceRows(row)])

    def texts(self, feature: int) -> tuple[str, str, str, str]:
        """Return a feature's cells."""
        found, domain = self.ranked, self.ranked.data.domain
        best, label = (
            int(found.ranking.best.ranges[feature]),
            int(found.ranking.best.classes[feature]),
        )
        return (
            domain.attributes[feature].name,
            f"{found.scores[feature]:.4f}",
            found.names.range(best) if best >= 0 else "",
            domain.class_var.values[label] if best >= 0 else "",
        )

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        """Return the number of features."""
        is_cell = parent is not None and parent.isValid()
        return 0 if self.ranked is None or is_cell else len(self.ranked.scores)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        """Return the number of columns."""
        return len(HEADER)

    def headerData(self, section: int, orientation: Any, role: int = Qt.DisplayRole) -> Any:
        """Return a column's name, or a feature's place by score."""
        if role != Qt.DisplayRole:
            return None
        if orientation == Qt.Horizontal:
            return HEADER[section]
        return int(self.mapToSourceRows(section)) + 1

    def flags(self, index: QModelIndex) -> Any:
        """Make the names tickable."""
        flags = Qt.ItemIsEnabled | Qt.ItemIsSelectable
        return flags | Qt.ItemIsUserCheckable if index.column() == 0 else flags

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        """Return a cell's text, tick, icon or bar."""
        found, feature, column = self.ranked, self.feature(index.row()), index.column()
        if role == Qt.DisplayRole:
            return self.texts(feature)[column]
        if role == Qt.ToolTipRole:
            return tooltip(self.texts(feature)[column])
        if role == Qt.CheckStateRole and column == 0:
            return Qt.Checked if feature in self._chosen else Qt.Unchecked
        if role == Qt.DecorationRole and column == 0:
            return gui.attributeIconDict[found.data.domain.attributes[feature]]
        if role == BAR_ROLE and column == 1:
            share = found.scores[feature] / (found.scores[found.order[0]] or 1)
            return Bar(share, self._colors[found.ranking.best.classes[feature]])
        return None

    def setData(self, index: QModelIndex, value: Any, role: int = Qt.EditRole) -> bool:
        """Pass a tick on to the widget."""
        if role != Qt.CheckStateRole:
            return False
        self.ticked.emit(self.feature(index.row()), Qt.CheckState(value) == Qt.Checked)
        return True

    def sortColumnData(self, column: int) -> Any:
        """Return the keys to sort by; ranges go by their rank."""
        found = self.ranked
        if found is None:
            return np.zeros(0)
        if column == 0:
            names = [var.name.casefold() for var in found.data.domain.attributes]
            return np.array(names)[found.order]
        if column == 1:
            return -np.arange(len(found.order))
        best = found.ranking.best
        return (best.ranks if column == 2 else best.classes)[found.order]


class FeatureView(QSplitter):
    """The table above the chart of its current feature."""

    def __init__(self) -> None:
        super().__init__(Qt.Vertical, childrenCollapsible=False)
        self.model = FeatureModel()
        self.table = QTableView(
            selectionBehavior=QTableView.SelectRows,
            selectionMode=QTableView.SingleSelection,
            showGrid=False,
            wordWrap=False,
            toolTip="Click a feature to chart its ranges. Tick it to select it by hand.",
        )
        self.table.setModel(self.model)
        self.table.setItemDelegate(BarDelegate(self))
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        header = self.table.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.Stretch)
        header.setSectionResizeMode(1, QHeaderView.Interactive)
        header.setSectionResizeMode(3, QHeaderView.Interactive)
        header.setDefaultSectionSize(17 * self.fontMetrics().averageCharWidth())
        header.setDefaultAlignment(Qt.AlignLeft)
        header.setHighlightSections(False)
        header.setSortIndicator(1, Qt.DescendingOrder)
        self.table.setSortingEnabled(True)
        self.chart = Plot()
        self.addWidget(self.table)
        self.addWidget(self.chart)
        self.setSizes([260, 260])
        self.table.selectionModel().currentRowChanged.connect(self._draw)

    def set_ranked(self, ranked: RankedFeatures | None) -> None:
        """Show an ranked, unless it is on show already."""
        if ranked is self.model.ranked and ranked is not None:
            return
        self.model.set_ranked(ranked)
        self.chart.reset()
        if ranked is not None:
            header = self.table.horizontalHeader()
            self.model.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
            self.table.setCurrentIndex(self.model.index(0, 0))

    def _draw(self, current: QModelIndex) -> None:
        if not current.isValid():
            return
        found, feature = self.model.ranked, self.model.feature(current.row())
        target, name = found.data.domain.class_var, found.data.domain.attributes[feature].name
        ranges, ranks = found.ranks_of(feature)
        cut = f" ({_MAX_RANGES} of {len(ranges):,} ranges)" if len(ranges) > _MAX_RANGES else ""
        self.chart.reset(bottom=f"{shorten(name, 30)}: ranks, stacked by class{cut}")
        if not len(ranges):
            return
        totals = np.asarray(ranks.sum(axis=1)).ravel()
        shown = np.sort(np.argsort(-totals, kind="stable")[:_MAX_RANGES])
        ranks = dense(ranks[shown])

        classes = np.argsort(-ranks.sum(axis=0), kind="stable")[: ranks.any(axis=0).sum()]
        named, others = np.sort(classes[:_MAX_CLASSES]), classes[_MAX_CLASSES:]
        colors = class_colors(target)
        layers = [(target.values[label], colors[label], ranks[:, label]) for label in named]
        if len(others):
            layers.append((f"{len(others):,} more", GREY, ranks[:, others].sum(axis=1)))
        y, left = -np.arange(len(shown)), np.zeros(len(shown))
        for _, color, widths in layers:
            bars = pg.BarGraphItem(
                x0=left, width=widths, y=y, height=0.7, brush=color, pen=(0,) * 4
            )
            self.chart.addItem(bars)
            left = left + widths
        self.chart.set_legend((label, swatch(color, "s")) for label, color, _ in layers)
        names = [shorten(found.names.range(index), 44) for index in ranges[shown].tolist()]
        self.chart.getAxis("left").setTicks([list(zip(y, names, strict=True))])
        self.chart.setRange(xRange=(0, 1.03 * left.max()), yRange=(y[-1] - 0.6, 0.6), padding=0)
