"""One case's costs: a curve for each number, and bars for each categorical feature."""

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import Qt
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QLabel, QScrollArea, QWidget

from orangecontrib.cliff.core.arrays import Floats, dense
from orangecontrib.cliff.core.cases.costs import CostTable
from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.core.fields import Field, value_text
from orangecontrib.cliff.widgets.shared.controls import note, stack
from orangecontrib.cliff.widgets.shared.display import Plot, shorten

_MOST_PLOTS, _MOST_BARS = 20, 7
# A plot's size in lines of text, so that its labels fit in any font.
_WIDTH, _HEIGHT = 15.4, 11.8


class CostView(QWidget):
    """A strip of small `plots` on one scale, the card's traits first."""

    def __init__(self) -> None:
        super().__init__()
        self.caption, self._strip = note(), stack(None, across=True)
        self._strip.layout().setAlignment(Qt.AlignLeft)
        self.plots: list[Plot] = []
        self._area = QScrollArea(widgetResizable=True, frameShape=QScrollArea.NoFrame)
        self._area.setVerticalScrollBarPolicy(Qt.ScrollBarAlwaysOff)
        self._area.setWidget(self._strip)
        height = round(_HEIGHT * self.fontMetrics().height())
        self._area.setFixedHeight(height + self._area.horizontalScrollBar().sizeHint().height())
        stack(self, self.caption, self._area)

    def clear(self, caption: str = "") -> None:
        """Show a line of text alone."""
        self.caption.setText(caption)
        for each in self._area, *(plot.parent() for plot in self.plots):
            each.hide()

    def show_case(self, model: Description, case: int, color: QColor) -> None:
        """Draw the costs of one case."""
        named = [trait.feature for trait in model.cards[case].traits]
        tables = [table for table in model.mixture.tables if table.costs[:, case].any()]
        tables.sort(key=lambda t: ([*named, t.feature].index(t.feature), -t.costs[:, case].mean()))
        if not tables:
            self.clear(f"Case {case + 1} has no costs. It takes the rows that suit no other case.")
            return
        cut = f" The first {_MOST_PLOTS} of {len(tables)} are drawn." * (len(tables) > _MOST_PLOTS)
        self.clear(
            f"What each value costs in case {case + 1}. The less a row's costs add up to, the more "
            f"it belongs to this case. The dot marks the case's own value.{cut}"
        )
        own = dense(model.mixture.prototypes.x[[case]]).ravel()
        highest = max(table.costs[:, case].max() for table in tables)
        for at, table in enumerate(tables[:_MOST_PLOTS]):
            field, value = model.fields[table.feature], float(own[table.feature])
            title = f"{shorten(field.name, 30)}: {shorten(value_text(field, value, 6), 19)}"
            plot = self._plot(at, title)
            draw = _draw_bars if table.is_categorical else _draw_curve
            place = draw(plot, table, field, case, value, highest, color)
            # White with a black edge shows in any theme.
            plot.addItem(pg.ScatterPlotItem(place, 0 * place, brush="w", pen="k", size=9))
        self._area.show()

    def _plot(self, at: int, title: str) -> Plot:
        if at == len(self.plots):
            self.plots.append(Plot())
            self._strip.layout().addWidget(
                stack(None, QLabel(textFormat=Qt.PlainText), self.plots[at])
            )
        plot, panel = self.plots[at], self.plots[at].parent()
        plot.reset()
        panel.findChild(QLabel).setText(title)
        font = self.fontMetrics()
        panel.setFixedWidth(max(round(_WIDTH * font.height()), font.horizontalAdvance(title) + 16))
        panel.show()
        return plot


def _draw_curve(
    plot: Plot, table: CostTable, field: Field, case: int, own: float, highest: float, color: QColor
) -> Floats:
    values, costs = table.points, table.costs[:, case]
    # The last stretch of a skewed feature is long, and would squeeze the part that matters.
    if len(values) > 8 and abs(costs[-1] - costs[-2]) < 0.05 * costs.max():
        values = values[:-1]
    values = np.union1d(values, [own] if np.isfinite(own) else [])
    # Dividing first keeps the largest numbers from overflowing.
    ends = values[[0, -1]] / abs(values).max()
    places = (values / abs(values).max() - ends[0]) / (np.diff(ends)[0] or 1)
    pen = pg.mkPen(color, width=2.5)
    plot.addItem(pg.PlotCurveItem(places, table.at(values)[:, case], pen=pen, antialias=True))
    middle = int(abs(places - 0.5).argmin())
    shown = [0, -1] + [middle] * bool(abs(places[middle] - 0.5) < 0.2 and not field.is_time)
    labels = [(places[at], value_text(field, values[at], 3)[:10]) for at in shown]
    plot.getAxis("bottom").setTicks([labels])
    # A label that would reach beyond the plot is not drawn.
    margin = 0.1 + 0.04 * max(len(text) for _, text in labels)
    plot.setRange(xRange=(-margin, 1 + margin), yRange=(-0.06 * highest, highest), padding=0)
    return np.asarray(places[values == own])


def _draw_bars(
    plot: Plot, table: CostTable, field: Field, case: int, own: float, highest: float, color: QColor
) -> Floats:
    costs = table.costs[:, case]
    order = np.lexsort([table.points != own, costs])
    rows = [(shorten(value_text(field, table.points[at]), 14), costs[at]) for at in order]
    if len(rows) > _MOST_BARS:
        # The cheapest and the dearest are the ones that tell something.
        rows[3:-3] = [(f"({len(rows) - 6:,} more)", 0)]
    names, widths = zip(*rows, strict=True)
    places = -np.arange(len(rows))
    plot.addItem(pg.BarGraphItem(x0=0, y=places, height=0.6, width=widths, brush=color, pen=None))
    plot.getAxis("left").setTicks([list(zip(places, names, strict=True))])
    plot.setRange(xRange=(0, highest), yRange=(0.4 - len(rows), 0.6), padding=0.06)
    return np.zeros(int(np.isfinite(own)))
