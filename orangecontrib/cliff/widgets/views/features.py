"""The ranker's table of features, above its chart of one feature's ranges."""

from collections.abc import Callable, Collection
from html import escape

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import QModelIndex, Qt
from AnyQt.QtWidgets import QLineEdit, QSplitter
from Orange.widgets import gui
from Orange.widgets.visualize.utils.plotutils import AxisItem

from orangecontrib.cliff.core.arrays import Floats, Ints, dense, row_sums
from orangecontrib.cliff.core.fields import counted, percent_text
from orangecontrib.cliff.orange.inputs import features_of
from orangecontrib.cliff.orange.range_names import RangeWords
from orangecontrib.cliff.score import RankedFeatures
from orangecontrib.cliff.widgets.shared.controls import stack
from orangecontrib.cliff.widgets.shared.display import (
    GREY,
    Bar,
    Plot,
    class_colors,
    shorten,
    swatch,
)
from orangecontrib.cliff.widgets.views.column_table import Column, ColumnTable, tick

_MAX_RANGES = 16
_MAX_CLASSES = 7


class FeatureList:
    """What the table shows of a ranking. It is made in the background, and worded on demand."""

    def __init__(self, ranked: RankedFeatures) -> None:
        ranking, domain = ranked.ranking, ranked.data.domain
        self.ranked, self.telling = ranked, ranking.telling
        self.words = RangeWords(ranking.ranges, domain.attributes, features_of(ranked.data))

    def sizes(self, feature: int) -> Floats:
        """Return the number of rows in each range of a feature."""
        return row_sums(self.ranked.ranking.row_counts.table(slice(feature, feature + 1)))

    def columns(self) -> list[Column]:
        """Return the table's columns."""
        ranked, ranking = self.ranked, self.ranked.ranking
        ranges, classes, evidence, counts = self.telling
        variables, target = ranked.data.domain.attributes, ranked.data.domain.class_var
        colors, top = class_colors(target), ranked.scores.max() or 1
        support = np.append(ranking.support, 1)[ranges]
        rates, overall = counts / support, ranking.counts.totals[classes] / ranking.total
        places = ranges - ranking.ranges.offsets[:-1]

        def if_telling(text: Callable[[int], str]) -> Callable[[int], str]:
            return lambda at: text(at) if evidence[at] > 0 else ""

        return [
            Column(
                "Feature",
                lambda at: variables[at].name,
                lambda: [var.name.casefold() for var in variables],
            ),
            Column(
                "Score",
                lambda at: f"{ranked.scores[at]:.4f}",
                lambda: -np.argsort(ranked.order),
                lambda at: Bar(ranked.scores[at] / top, GREY),
            ),
            *(self._published_columns() if ranked.score == "max" else []),
            Column(
                "Most telling range",
                if_telling(lambda at: self.words.range(int(ranges[at]))),
                lambda: evidence,
                tip="The range in which a class is most clearly more common than in all rows.",
            ),
            Column(
                "Rows",
                if_telling(lambda at: f"{self.sizes(at)[places[at]]:,.0f}"),
                lambda: support,
                tip="The number of rows in that range.",
            ),
            Column("Class", if_telling(lambda at: target.values[classes[at]]), lambda: classes),
            Column(
                "In range",
                if_telling(lambda at: percent_text(rates[at])),
                lambda: rates,
                lambda at: Bar(rates[at] * (evidence[at] > 0), colors[classes[at]]),
                "The class's share of the range's rows. Rows count for their weights.",
            ),
            Column(
                "Overall",
                if_telling(lambda at: percent_text(overall[at])),
                lambda: overall,
                tip="The same class's share of all rows.",
            ),
        ]

    def _published_columns(self) -> list[Column]:
        ranges, classes, ranks, _ = self.ranked.ranking.best
        names = [*self.ranked.data.domain.class_var.values, ""]
        tip = "The range and the class that have the published rank, which is the score."
        return [
            Column(
                "Best range",
                lambda at: self.words.range(int(ranges[at])) if ranges[at] >= 0 else "",
                lambda: ranks,
                tip=tip,
            ),
            Column("For class", lambda at: names[classes[at]], lambda: classes, tip=tip),
        ]


class RangeChart(Plot):
    """A bar for all rows and for each range, split by class, and thicker for a larger range."""

    def __init__(self) -> None:
        super().__init__()
        # Orange's axis follows the theme.
        self.getPlotItem().setAxisItems({"right": AxisItem("right")})

    def reset(self, bottom: str = "", left: str = "") -> None:
        """Remove everything, the rates on the right too."""
        super().reset(bottom, left)
        self.showAxis("right", bool(bottom))

    def show_feature(self, listing: FeatureList, feature: int) -> None:
        """Chart a feature's largest ranges, and its missing values."""
        ranking, domain = listing.ranked.ranking, listing.ranked.data.domain
        first, sizes = ranking.ranges.offsets[feature], listing.sizes(feature)
        occupied = np.flatnonzero(sizes)
        is_other = occupied != listing.telling.ranges[feature] - first
        shown = np.sort(occupied[np.lexsort((-sizes[occupied], is_other))[:_MAX_RANGES]])
        cut = f" ({len(shown)} of {len(occupied):,} ranges)" * (len(shown) < len(occupied))
        self.reset(f"{shorten(domain.attributes[feature].name, 30)}: class shares{cut}")

        table, totals = ranking.counts.table(slice(feature, feature + 1)), ranking.counts.totals
        counts = np.vstack([totals, dense(table[shown]), totals - row_sums(table.T)])
        n_rows = ranking.row_counts.totals.sum()
        rows = np.array([n_rows, *sizes[shown], n_rows - sizes.sum()])
        names = ["overall", *(listing.words.range(int(first + at)) for at in shown), "missing"]
        lines = np.flatnonzero(counts.any(axis=1))
        shares = counts[lines] / counts[lines].sum(axis=1, keepdims=True)

        # The telling class comes first, so that its shares start at one edge.
        is_other = np.arange(len(totals)) != listing.telling.classes[feature]
        classes = np.lexsort((-totals, is_other))[: np.count_nonzero(totals)]
        thickness = np.clip(0.8 * rows[lines] / max(rows[1:].max(), 1), 0.12, 0.8)
        self._draw_bars(listing, shares, classes, thickness)
        telling = shorten(domain.class_var.values[classes[0]], 24)
        self.setLabel("right", escape(f"Share of “{telling}”"))
        left = [f"{shorten(names[at], 36)}  ({counted(int(rows[at]), 'row')})" for at in lines]
        right = list(map(percent_text, shares[:, classes[0]]))
        for side, texts in ("left", left), ("right", right):
            self.getAxis(side).setTicks([[(-at, text) for at, text in enumerate(texts)]])
        self.getAxis("bottom").setTicks([[(at / 4, f"{25 * at} %") for at in range(5)]])
        # The names must not overlap, and the bottom axis takes four more lines.
        self.setMinimumHeight((len(lines) + 4) * self.fontMetrics().height())
        self.setRange(xRange=(0, 1), yRange=(0.4 - len(lines), 0.6), padding=0)

    def _draw_bars(
        self, listing: FeatureList, shares: Floats, classes: Ints, thickness: Floats
    ) -> None:
        target = listing.ranked.data.domain.class_var
        colors, others = class_colors(target), classes[_MAX_CLASSES:]
        layers = [(target.values[at], colors[at], shares[:, at]) for at in classes[:_MAX_CLASSES]]
        if len(others):
            layers.append((f"{len(others):,} more", GREY, shares[:, others].sum(axis=1)))
        y, left = -np.arange(len(shares)), np.zeros(len(shares))
        for _, color, widths in layers:
            bars = {"x0": left, "width": widths, "y": y, "height": thickness}
            self.addItem(pg.BarGraphItem(**bars, brush=color, pen=(0,) * 4))
            left = left + widths
        overall = shares[0, classes[0]]
        self.addItem(pg.InfiniteLine(overall, pen=pg.mkPen(self.ink, style=Qt.DashLine)))
        self.set_legend((name, swatch(color, "s")) for name, color, _ in layers)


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
