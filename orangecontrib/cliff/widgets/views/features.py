"""The ranker's table of features and its chart of one feature's ranges."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import QModelIndex, Qt, pyqtSignal
from AnyQt.QtWidgets import QLineEdit, QSplitter, QVBoxLayout, QWidget
from Orange.data import Variable
from Orange.widgets import gui

from orangecontrib.cliff.core.arrays import Ints, dense
from orangecontrib.cliff.ranking import RankedFeatures
from orangecontrib.cliff.widgets.shared.display import (
    GREY,
    Bar,
    Plot,
    class_colors,
    shorten,
    swatch,
)
from orangecontrib.cliff.widgets.views.table import Column, ColumnModel, ColumnTable

_MAX_RANGES = 16
_MAX_CLASSES = 7


def feature_columns(ranked: RankedFeatures) -> list[Column]:
    """Return the columns that describe each feature."""
    domain, best, scores = ranked.data.domain, ranked.ranking.best, ranked.scores
    colors, top = class_colors(domain.class_var), scores.max() or 1
    places = np.argsort(ranked.order)
    return [
        Column(
            "Feature",
            lambda feature: domain.attributes[feature].name,
            lambda: [var.name.casefold() for var in domain.attributes],
        ),
        Column(
            "Score",
            lambda feature: f"{scores[feature]:.4f}",
            lambda: -places,
            lambda feature: Bar(scores[feature] / top, colors[best.classes[feature]]),
        ),
        Column(
            "Best range",
            lambda at: ranked.names.range(int(best.ranges[at])) if best.ranges[at] >= 0 else "",
            lambda: best.ranks,
            tip="The range of values that marks one class best.",
        ),
        Column(
            "For class",
            lambda at: domain.class_var.values[best.classes[at]] if best.classes[at] >= 0 else "",
            lambda: best.classes,
        ),
    ]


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
        self._ranked: Any = None
        self._columns: list[Column] = []
        self.model = FeatureModel()
        self.filter = QLineEdit(placeholderText="Filter features...", clearButtonEnabled=True)
        self.filter.setToolTip("Lists only the features with this in their name. All stay ticked.")
        self.table = ColumnTable(
            self.model,
            selectionMode=ColumnTable.SingleSelection,
            toolTip="Click a feature to chart its ranges. Tick it to select it by hand.",
        )
        self.chart = Plot()
        top = QWidget()
        layout = QVBoxLayout(top)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.filter)
        layout.addWidget(self.table)
        self.addWidget(top)
        self.addWidget(self.chart)
        self.setSizes([330, 220])
        self.filter.textChanged.connect(self._list)
        self.table.selectionModel().currentRowChanged.connect(self._draw)

    def set_ranked(self, ranked: RankedFeatures | None) -> None:
        """Show other features, best first, unless they are on show already."""
        if ranked is not self._ranked or ranked is None:
            self._ranked, self._columns = ranked, feature_columns(ranked) if ranked else []
            self.model.variables = ranked.data.domain.attributes if ranked else ()
            self._list()

    def _list(self) -> None:
        text = self.filter.text().strip().casefold()
        order = self._ranked.order if self._ranked else np.zeros(0, dtype=np.intp)
        matches = np.array([text in var.name.casefold() for var in self.model.variables], bool)
        self.table.show_columns(self._columns, order[matches[order]])
        self.chart.reset()
        self.table.setCurrentIndex(self.model.index(0, 0))

    def _draw(self, current: QModelIndex) -> None:
        if not current.isValid():
            return
        found, feature = self._ranked, self.model.row_at(current.row())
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
        # The names must not overlap, and the bottom axis takes four more lines.
        self.chart.setMinimumHeight((len(shown) + 4) * self.fontMetrics().height())
        self.chart.getAxis("left").setTicks([list(zip(y, names, strict=True))])
        self.chart.setRange(xRange=(0, 1.03 * left.max()), yRange=(y[-1] - 0.6, 0.6), padding=0)
