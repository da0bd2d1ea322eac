"""FastMap's scatter plot of the first two components."""

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import Qt
from AnyQt.QtGui import QColor

from orangecontrib.cliff.core.arrays import Floats, Ints, dense
from orangecontrib.cliff.projection import Embedding
from orangecontrib.cliff.widgets.shared.display import GREY, Plot, class_colors, swatch

#: The most rows drawn.
MAX_POINTS = 5000
_MAX_LEGEND = 20


class ComponentView(Plot):
    """Rows coloured by class, with a line between each component's pivots."""

    def set_embedding(self, found: Embedding | None) -> None:
        """Show another embedding, or none."""
        if found is None:
            self.reset()
            return
        data, pivots = found.transformed, found.pivot_indices[:2]
        rows = np.random.default_rng(0).choice(len(data), min(len(data), MAX_POINTS), replace=False)
        xy = np.zeros((len(rows) + pivots.size, 2))
        xy[:, : len(pivots)] = data.X[np.concatenate([rows, pivots.ravel()]), :2]
        names = [var.name for var in data.domain.attributes[:2]]
        # Qt cannot draw at extreme scales.
        xy = np.nan_to_num(xy)
        if not 1e-6 < (size := abs(xy).max()) < 1e9:
            xy, names = xy / size, [f"{name} / {size:.3g}" for name in names]
        self.reset(*names)
        self.setAspectLocked(True)

        labels, colors, legend = np.zeros(len(rows), dtype=np.intp), [QColor(70, 150, 210)], []
        if data.domain.has_discrete_class:
            target = data.domain.class_var
            colors = [*class_colors(target), GREY]
            labels = np.nan_to_num(dense(data.Y[rows]).ravel(), nan=-1, posinf=-1, neginf=-1)
            labels = labels.astype(np.intp)
            present = np.unique(labels).tolist()
            if len(present) <= _MAX_LEGEND:
                values = [*target.values, "?"]
                legend = [(values[label], swatch(colors[label])) for label in present]
        self._draw_rows(xy[: len(rows)], labels, colors)
        self.set_legend([*legend, ("pivot", self._draw_pivots(xy[len(rows) :]))])

    def _draw_rows(self, xy: Floats, labels: Ints, colors: list[QColor]) -> None:
        brushes = {
            label: pg.mkBrush(*colors[label].getRgb()[:3], 170) for label in set(labels.tolist())
        }
        size = 8 if len(xy) < 1000 else 5
        brush = [brushes[label] for label in labels.tolist()]
        self.addItem(pg.ScatterPlotItem(pos=xy, brush=brush, pen=None, size=size, antialias=True))

    def _draw_pivots(self, xy: Floats) -> pg.ScatterPlotItem:
        dashes = pg.mkPen(self.ink, style=Qt.DashLine)
        self.addItem(pg.PlotCurveItem(*xy.T, connect="pairs", pen=dashes, antialias=True))
        rings = pg.ScatterPlotItem(pos=xy, brush=None, pen=pg.mkPen(self.ink, width=2), size=15)
        self.addItem(rings)
        for place, point in enumerate(xy):
            # The pairs are labelled on different sides, as a row can be a pivot of both.
            anchor = (0.5, 1.2) if place < 2 else (-0.3, 0.5)
            label = pg.TextItem(f"{place // 2 + 1}{'ab'[place % 2]}", self.ink, anchor=anchor)
            label.setPos(*point)
            self.addItem(label)
        return rings
