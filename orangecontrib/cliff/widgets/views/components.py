"""FastMap's plots: the rows on two components, and the distance that the components keep."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import QEvent, QObject, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QColor, QPalette
from Orange.data import Table, Variable
from Orange.widgets.visualize.owscatterplotgraph import OWScatterPlotBase

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, dense, random_sample
from orangecontrib.cliff.projection import Embedding
from orangecontrib.cliff.widgets.shared.display import BLUE, Plot, row_name, shorten

#: The most rows drawn. As many again are drawn of a subset.
MAX_POINTS = 5000
# Qt cannot draw, and Orange cannot colour, values that are far beyond this or its inverse.
_LARGEST = 1e100
_MAX_FIGURES = 12


class ComponentGraph(OWScatterPlotBase):
    """Orange's scatter plot, with a line between the pivots of each of the two components.

    Of many rows it draws a sample, but a rectangle selects among all of them.
    """

    def __init__(self, widget: Any, parent: Any = None) -> None:
        super().__init__(widget, parent)
        self.sample_indices: Ints | None = None
        self.pivot_items: list[Any] = []
        self.view_box.setAspectLocked(True)
        for side in ("left", "bottom"):
            self.plot_widget.getAxis(side).enableAutoSIPrefix(False)
        self.plot_widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Follow a change of theme."""
        if event.type() == QEvent.PaletteChange:
            self._draw_pivots()
            self.update_labels()
        return False

    def get_coordinates(self) -> tuple[Any, Any]:
        """Return the coordinates of the rows that are drawn."""
        if self.sample_indices is None and self.master.data is not None:
            rows = rows_to_draw(len(self.master.data), self.master.get_subset_mask())
            self.sample_indices, self.sample_size = rows, len(rows)
        x, y = super().get_coordinates()
        return x, y

    def update_density(self) -> None:
        """Draw the colour regions, also of rows that lie on a line, as with one component."""
        if (points := self.scatterplot_item) is None or not self.class_density:
            super().update_density()
            return
        # Orange divides by the rows' spread along each axis, so it gets them minutely spread.
        xy = np.array(points.getData())
        points.getData = lambda: xy + np.linspace(0, 1e-9 * (abs(xy).max() or 1), xy.shape[1])
        try:
            super().update_density()
        finally:
            del points.getData

    def get_labels(self) -> Any:
        """Word the labels of the rows that are drawn; Orange would word those of all rows."""
        variable = self.master.attr_label
        if variable is None:
            return None
        values = self.master.data.get_column(variable)[self.sample_indices]
        return np.array([variable.str_val(value) for value in values])

    def update_coordinates(self) -> None:
        """Draw the rows, the axes and the pivots."""
        super().update_coordinates()
        titles = self.master.axis_titles()
        for place, side in enumerate(("bottom", "left")):
            self.plot_widget.setLabel(side, titles[place] if place < len(titles) else "")
            self.plot_widget.showAxis(side, place < len(titles))
        self._draw_pivots()
        if self.pivot_items:
            # Orange's range would cut off the pivots' rings, and miss pivots outside a sample.
            xy = np.hstack([self.scatterplot_item.getData(), self.pivot_items[0].getData()])
            x_range, y_range = np.column_stack([xy.min(axis=1), xy.max(axis=1)])
            margin = 0.08 * np.ptp(xy, axis=1).max() * np.array([-1, 1])
            self.view_box.setRange(xRange=x_range + margin, yRange=y_range + margin, padding=0)

    def _draw_pivots(self) -> None:
        for item in self.pivot_items:
            self.plot_widget.removeItem(item)
        self.pivot_items = []
        if self.scatterplot_item is None:
            return
        names, xy = self.master.pivot_points()
        ink = self.plot_widget.palette().color(QPalette.Text)
        dashes = pg.mkPen(ink, style=Qt.DashLine)
        rings = pg.ScatterPlotItem(pos=xy, brush=None, pen=pg.mkPen(ink, width=2), size=21)
        self.pivot_items = [rings, pg.PlotCurveItem(*xy.T, connect="pairs", pen=dashes)]
        for place, (name, point) in enumerate(zip(names, xy, strict=True)):
            # The pairs are labelled on different sides, as a row can be a pivot of both.
            label = pg.TextItem(name, ink, anchor=(0.5, 1.35) if place < 2 else (1.4, 0.5))
            label.setPos(*point)
            self.pivot_items.append(label)
        for item in self.pivot_items:
            # A click on a ring has to reach the row inside it.
            item.setEnabled(False)
            item.setZValue(-1)
            self.plot_widget.addItem(item)


def rows_to_draw(n_rows: int, subset: Bools | None, most: int = MAX_POINTS) -> Ints:
    """Return a sample of the rows, and one of the subset."""
    rows = random_sample(n_rows, most)
    if subset is None:
        return rows
    marked = np.flatnonzero(subset)
    return np.union1d(rows, marked[random_sample(len(marked), most)])


def describe_axis(embedding: Embedding, component: int, features: Ints | tuple[()]) -> str:
    """Say which two rows a component runs between, and their values of the given features."""
    data, pair = embedding.data, embedding.pivot_indices[component].tolist()
    names = (row_name(data, row) for row in pair)
    a, b = (
        f"row {row + 1:,}" + (f" ({shorten(name, 30)})" if name else "")
        for row, name in zip(pair, names, strict=True)
    )
    variables, values = data.domain.attributes, dense(data.X[pair])
    changes = ", ".join(
        f"{shorten(variables[at].name, 30)} "
        f"({' → '.join(shorten(variables[at].str_val(each), 30) for each in values[:, at])})"
        for at in features
    )
    text = f"{embedding.transformed.domain.attributes[component].name} runs from {a} to {b}"
    return f"{text}, which differ most in {changes}." if changes else f"{text}."


def drawable(coordinates: Floats) -> tuple[Floats, float]:
    """Return coordinates at a scale that Qt can draw, and what they were divided by."""
    xy = np.nan_to_num(coordinates)
    size = float(abs(xy).max())
    return (xy, 1.0) if size == 0 or 1e-6 < size < 1e9 else (xy / size, size)


def look_column(
    data: Table, variable: Variable, most: int | None
) -> tuple[Floats, tuple[str, ...]]:
    """Return a column that sets the points' colour, shape or size, and its categories.

    Values that cannot be drawn become missing. The rarest categories become "Other" if there are
    more than `most`.
    """
    column = np.asarray(data.get_column(variable), dtype=float)
    column = np.where(abs(column) < _LARGEST, column, np.nan)
    column[abs(column) < 1 / _LARGEST] = 0
    values = variable.values if variable.is_discrete else ()
    if most is None or len(values) <= most:
        return column, values
    known = ~np.isnan(column)
    codes = column[known].astype(np.intp)
    common = np.sort(
        np.argsort(-np.bincount(codes, minlength=len(values)), kind="stable")[: most - 1]
    )
    merged = np.full(len(values), most - 1)
    merged[common] = np.arange(most - 1)
    column[known] = merged[codes]
    return column, (*(values[code] for code in common), "Other")


class DistanceKeptChart(Plot):
    """A bar for each number of components, as high as the share of distance that they keep."""

    #: Emitted with the number of components whose bar was clicked.
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.shares: Floats = np.zeros(0)
        self._n_used = 0
        self.setFixedHeight(8 * self.fontMetrics().height())
        self.setToolTip("The share of distance kept. Click a bar to use that many components.")
        self.scene().sigMouseClicked.connect(self._clicked)
        self.theme_changed.connect(lambda: self.show_shares(self.shares, self._n_used))

    def show_shares(self, shares: Floats, n_used: int) -> None:
        """Show the shares that 1, 2, ... components keep; those beyond `n_used` are pale."""
        self.shares, self._n_used = shares, n_used
        self.reset("Number of components", "Kept")
        counts = np.arange(1, len(shares) + 1)
        has_figures = len(shares) <= _MAX_FIGURES
        for part, alpha in ((slice(n_used), 255), (slice(n_used, None), 70)):
            if len(counts[part]):
                color = QColor(*BLUE.getRgb()[:3], alpha)
                bars = {"x": counts[part], "height": shares[part], "width": 0.7}
                self.addItem(pg.BarGraphItem(**bars, brush=color, pen=pg.mkPen(None)))
        for count, share in zip(counts, shares, strict=True) if has_figures else ():
            label = pg.TextItem(f"{100 * share:.0f} %", self.ink, anchor=(0.5, 0.85))
            label.setPos(count, share)
            self.addItem(label)
        step = 1 if has_figures else len(shares) // _MAX_FIGURES + 1
        ticks = [(count, str(count)) for count in counts[step - 1 :: step].tolist()]
        self.getAxis("bottom").setTicks([ticks])
        self.getAxis("left").setTicks([[(0, "0"), (0.5, "50 %"), (1, "100 %")]])
        self.setRange(xRange=(0.4, max(len(shares), 5) + 0.6), yRange=(0, 1.3), padding=0)

    def _clicked(self, event: Any) -> None:
        count = round(self.getViewBox().mapSceneToView(event.scenePos()).x())
        if 1 <= count <= len(self.shares):
            self.chosen.emit(count)
