"""The sweep's plot and table of settings."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import Qt, pyqtSignal
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QHeaderView, QSplitter, QTableWidget, QTableWidgetItem
from Orange.data import Table

from orangecontrib.cliff.widgets.shared.display import GREY, Plot

HEADER = ("Features", "Keep", "Kept", "pd", "pf", "Accuracy", "All rows", "Random")
_TIPS = (
    "The number of features or components. The best setting is in bold, with a star.",
    "The percent of rows asked for.",
    "The percent of rows really kept.",
    "Probability of detection in percent, and its spread.",
    "Probability of false alarm in percent, and its spread.",
    "Classification accuracy in percent.",
    "pd / pf / accuracy with all rows and the same features.",
    "pd / pf / accuracy with a random sample of the same size.",
)
_COLORS = {"pd": QColor(30, 130, 200), "pf": QColor(220, 80, 50), "accuracy": QColor(30, 150, 100)}
_BASELINES = (("all", "all rows", Qt.DashLine), ("random", "random", Qt.DotLine))


def rows_of(results: Table) -> Iterator[tuple[str, ...]]:
    """Yield the cells of each setting."""
    for row in results:
        cell = partial(_percent, row)
        yield (
            "★ " * int(row["best"]) + f"{int(row['features']):,}",
            f"{100 * float(row['keep']):g} %",
            f"{cell('kept', 1)} %",
            f"{cell('pd', 1)} ({cell('pd spread', 0)})",
            f"{cell('pf', 1)} ({cell('pf spread', 0)})",
            cell("accuracy", 1),
            *(
                " / ".join(cell(f"{baseline} {measure}", 0) for measure in _COLORS)
                for baseline, _, _ in _BASELINES
            ),
        )


def _percent(row: Any, column: str, decimals: int) -> str:
    value = float(row[column])
    return "–" if np.isnan(value) else f"{100 * value:.{decimals}f}"


class SettingsView(QSplitter):
    """The plot above the table. A click in either picks a setting."""

    #: The row of the setting that the user clicked.
    picked = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__(Qt.Vertical, childrenCollapsible=False)
        self._results: Table | None = None
        self.plot = Plot()
        self.table = QTableWidget(
            0,
            len(HEADER),
            selectionBehavior=QTableWidget.SelectRows,
            selectionMode=QTableWidget.SingleSelection,
            editTriggers=QTableWidget.NoEditTriggers,
            showGrid=False,
            wordWrap=False,
        )
        self.table.setHorizontalHeaderLabels(HEADER)
        for column, tip in enumerate(_TIPS):
            self.table.horizontalHeaderItem(column).setToolTip(tip)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.table.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeToContents)
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        self.table.itemSelectionChanged.connect(self._row_clicked)
        self.addWidget(self.plot)
        self.addWidget(self.table)
        self.setSizes([340, 220])

    def show_results(self, results: Table | None, chosen: int, x_axis: str, y_axis: str) -> None:
        """Show the settings, with curves through the chosen one.

        Parameters
        ----------
        results : Table or None
            From `sweep`.
        chosen : int
            The row of the chosen setting.
        x_axis : {"features", "kept"}
            What to plot against.
        y_axis : {"rates", "accuracy"}
            What to plot.
        """
        self.table.blockSignals(True)
        if results is not self._results:
            self._results = results
            self._fill()
        if results is not None:
            self.table.setCurrentCell(chosen, 0)
        self.table.blockSignals(False)
        if results is None:
            self.plot.reset()
        else:
            self._draw(results, chosen, x_axis == "features", y_axis == "rates")

    def _fill(self) -> None:
        rows = [] if self._results is None else list(rows_of(self._results))
        self.table.setRowCount(len(rows))
        for row, cells in enumerate(rows):
            font = self.font()
            font.setBold(cells[0].startswith("★"))
            for column, text in enumerate(cells):
                item = QTableWidgetItem(text)
                item.setData(Qt.TextAlignmentRole, int(Qt.AlignCenter))
                item.setFont(font)
                self.table.setItem(row, column, item)

    def _draw(self, results: Table, chosen: int, by_features: bool, as_rates: bool) -> None:
        column, plot = results.get_column, self.plot
        if by_features:
            x, fixed = np.log2(column("features")), column("keep")
            title = f"Features, keeping {100 * fixed[chosen]:g} % of rows"
        else:
            x, fixed = 100 * column("kept"), column("features")
            title = f"Rows kept (%), with {int(fixed[chosen]):,} of the features"
        plot.reset(title, "pd and pf (%)" if as_rates else "Accuracy (%)")
        if by_features:
            ticks = [(np.log2(count), f"{count:,.0f}") for count in np.unique(column("features"))]
            plot.getAxis("bottom").setTicks([ticks])
        on_curve = fixed == fixed[chosen]
        curve = np.flatnonzero(on_curve)[np.argsort(x[on_curve])]
        plot.addItem(pg.InfiniteLine(x[chosen], pen=pg.mkPen(*GREY.getRgb()[:3], 50, width=22)))

        legend = []
        for measure in ("pd", "pf") if as_rates else ("accuracy",):
            color, y = _COLORS[measure], 100 * column(measure)
            known = np.flatnonzero(~np.isnan(y))
            if not len(known):
                continue
            line = plot.plot(x[curve], y[curve], pen=pg.mkPen(color, width=2), antialias=True)
            legend.append((measure, line))
            for baseline, name, style in _BASELINES:
                pen, values = pg.mkPen(color, style=style), 100 * column(f"{baseline} {measure}")
                # A lone setting still needs a stroke to show its baselines.
                across = x[curve] if len(curve) > 1 else x[chosen] + np.array([-0.3, 0.3])
                line = plot.plot(across, np.resize(values[curve], len(across)), pen=pen)
                legend.append((f"{measure}, {name}", line))
            faint = QColor(*color.getRgb()[:3], 70)
            points = pg.ScatterPlotItem(
                x[known],
                y[known],
                data=known.tolist(),
                brush=[color if on_curve[row] else faint for row in known],
                size=[14 if row == chosen else 9 for row in known],
                pen=None,
            )
            points.sigClicked.connect(self._point_clicked)
            plot.addItem(points)
        plot.set_legend(legend)
        plot.setXRange(x.min() - 0.4, x.max() + 0.4)

    def _row_clicked(self) -> None:
        for index in self.table.selectionModel().selectedRows():
            self.picked.emit(index.row())

    def _point_clicked(self, _item: Any, points: Any, *_: Any) -> None:
        self.picked.emit(points[0].data())
