"""One case's costs: a curve for each number, and bars for each categorical feature."""

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import Qt
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from orangecontrib.cliff.columns.phrases import Field, value_text
from orangecontrib.cliff.core.arrays import Floats, dense
from orangecontrib.cliff.core.models.cases.costs import CostTable
from orangecontrib.cliff.export.description import Description
from orangecontrib.cliff.widgets.shared.controls import note
from orangecontrib.cliff.widgets.shared.display import Plot, shorten

_MOST_PLOTS, _MOST_BARS = 20, 7
_WIDTH, _HEIGHT = 215, 150


class CostView(QWidget):
    """A strip of small plots on one scale, the card's traits first."""

    def __init__(self) -> None:
        super().__init__()
        self.caption, strip = note(), QWidget()
        self._plots: list[tuple[QWidget, Plot]] = []
        self._row = QHBoxLayout(strip)
        self._row.setContentsMargins(0, 0, 0, 0)
        self._row.addStretch()
        self._area = QScrollArea(
            widgetResizable=True, verticalScrollBarPolicy=Qt.ScrollBarAlwaysOff
        )
        self._area.setFrameShape(QScrollArea.NoFrame)
        self._area.setWidget(strip)
        self._area.setFixedHeight(_HEIGHT + 3 * self.fontMetrics().lineSpacing())
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.caption)
        layout.addWidget(self._area)

    @property
    def plots(self) -> list[Plot]:
        """The plots on show."""
        return [plot for panel, plot in self._plots if not panel.isHidden()]

    def clear(self, caption: str = "") -> None:
        """Show a line of text alone."""
        self.caption.setText(caption)
        self._area.hide()
        for panel, _ in self._plots:
            panel.hide()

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
            plot = self._plot(
                at, f"{shorten(field.name, 28)}: {shorten(value_text(field, value, 6), 19)}"
            )
            draw = _draw_bars if table.is_categorical else _draw_curve
            draw(plot, table, field, case, value, highest, color)
        self._area.show()

    def _plot(self, at: int, title: str) -> Plot:
        if at == len(self._plots):
            panel, plot = QWidget(), Plot()
            plot.setFixedHeight(_HEIGHT)
            plot.setMinimumWidth(_WIDTH)
            layout = QVBoxLayout(panel)
            layout.setContentsMargins(0, 0, 0, 0)
            layout.addWidget(note(), 1)
            layout.addWidget(plot)
            self._row.insertWidget(at, panel)
            self._plots.append((panel, plot))
        panel, plot = self._plots[at]
        label = panel.layout().itemAt(0).widget()
        label.setText(title)
        panel.setFixedWidth(max(_WIDTH, label.fontMetrics().horizontalAdvance(title) + 16))
        panel.show()
        return plot


def _draw_curve(
    plot: Plot, table: CostTable, field: Field, case: int, own: float, highest: float, color: QColor
) -> None:
    plot.reset()
    values, costs = table.points, table.costs[:, case]
    # The last stretch of a skewed feature is long, and would squeeze the part that matters.
    if len(values) > 8 and abs(costs[-1] - costs[-2]) < 0.05 * costs.max():
        values = values[:-1]
    values = np.union1d(values, [own] if np.isfinite(own) else [])
    # Dividing first keeps the largest numbers from overflowing.
    ends = values[[0, -1]] / abs(values).max()
    places = (values / abs(values).max() - ends[0]) / (np.diff(ends)[0] or 1)
    plot.addItem(
        pg.PlotCurveItem(
            places, table.at(values)[:, case], pen=pg.mkPen(color, width=2.5), antialias=True
        )
    )
    _mark(plot, places[values == own])
    shown = [0, len(values) - 1]
    middle = int(abs(places - 0.5).argmin())
    shown += [middle] * bool(abs(places[middle] - 0.5) < 0.2 and not field.is_time)
    labels = [(places[at], value_text(field, values[at], 3)[:10]) for at in shown]
    plot.getAxis("bottom").setTicks([labels])
    plot.setRange(
        xRange=(-0.2, 1.2) if field.is_time else (-0.1, 1.12), yRange=(0, highest), padding=0.06
    )


def _draw_bars(
    plot: Plot, table: CostTable, field: Field, case: int, own: float, highest: float, color: QColor
) -> None:
    plot.reset()
    costs = table.costs[:, case]
    order = np.lexsort([table.points != own, costs])
    rows = [(shorten(value_text(field, table.points[at]), 14), costs[at]) for at in order]
    if len(rows) > _MOST_BARS:
        # The cheapest and the dearest are the ones that tell something.
        rows[3:-3] = [(f"({len(rows) - 6:,} more)", 0)]
    names, widths = zip(*rows, strict=True)
    places = -np.arange(len(rows))
    plot.addItem(pg.BarGraphItem(x0=0, y=places, height=0.6, width=widths, brush=color, pen=None))
    _mark(plot, np.zeros(int(np.isfinite(own))))
    plot.getAxis("left").setTicks([list(zip(places, names, strict=True))])
    plot.setRange(xRange=(0, highest), yRange=(0.4 - len(rows), 0.6), padding=0.06)


def _mark(plot: Plot, places: Floats) -> None:
    plot.addItem(
        pg.ScatterPlotItem(places, np.zeros(len(places)), brush=plot.ink, pen=None, size=9)
    )
