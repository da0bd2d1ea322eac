"""A table that squeezes its columns into view, for where scrolling would hide the point."""

from typing import Any

import numpy as np
from AnyQt.QtCore import QEvent

from orangecontrib.cliff.widgets.views.table import ColumnTable

# No column is squeezed below this many characters. Then the table scrolls after all.
_MIN_WIDTH = 8


class FittedTable(ColumnTable):
    """A table whose columns fill its width. If just one has bars, it gets the spare room."""

    def __init__(self, **properties: Any) -> None:
        self._wanted: list[int] = []
        super().__init__(**properties)

    def size_columns(self) -> None:
        """Measure the columns, and fit them."""
        self._wanted = self.wanted_widths()
        self._fit()

    def viewportEvent(self, event: QEvent) -> bool:
        """Fit the columns to a new width."""
        if event.type() == QEvent.Resize:
            self._fit()
        return bool(super().viewportEvent(event))

    def _fit(self) -> None:
        # New columns can bring a scroll bar, and so a resize, before they are measured.
        if not self._wanted or len(self._wanted) != self.columns_model.columnCount():
            return
        widths, room = np.array(self._wanted), self.viewport().width()
        # The widest columns give way first.
        caps = np.arange(_MIN_WIDTH * self.fontMetrics().averageCharWidth(), max(room, 500))
        fitting = np.minimum(widths, caps[:, None]).sum(axis=1) <= room
        widths = np.minimum(widths, caps[max(fitting.sum() - 1, 0)])
        grows = np.array([column.bar is not None for column in self.columns_model.columns])
        grows = grows if grows.sum() == 1 else np.ones_like(grows)
        widths[grows] += max(room - widths.sum(), 0) // grows.sum()
        for place, width in enumerate(widths.tolist()):
            self.setColumnWidth(place, width)
