"""The sweep's plot and table of settings."""

from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import Qt, pyqtSignal
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QSplitter
from Orange.data import Table

from orangecontrib.cliff.columns.wording import counted
from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.widgets.shared.display import GREY, Plot, swatch
from orangecontrib.cliff.widgets.views.table import Column, ColumnTable

_MEASURES = {
    "pd": "Probability of detection: the percent of a class's rows that are recognised",
    "pf": "Probability of false alarm: the percent of other rows that are taken for the class",
    "accuracy": "The percent of all test rows that are classified correctly",
}
#: For each prefix of the results' columns, the column's title and the end of its tooltip.
_CONTESTANTS = {
    "": ("{}", ""),
    "all ": ("All rows\n{}", ", when all training rows are kept"),
    "random ": ("Random\n{}", ", when a random sample of the same size is kept"),
}
_SPREAD = "The standard deviation over folds around a mean; the interquartile range of a median."
#: For each choice of plot, the axis's title and the measures with their symbols.
_PLOTS = {
    "pd": ("pd (%)", {"pd": "o"}),
    "rates": ("pd and pf (%)", {"pd": "o", "pf": "t"}),
    "accuracy": ("Accuracy (%)", {"accuracy": "o"}),
}
_BASELINES = {"Random sample": ("random ", Qt.DotLine), "All rows": ("all ", Qt.DashLine)}
_COLORS = QColor(220, 110, 40), QColor(150, 100, 210), QColor(30, 140, 200), QColor(30, 150, 100)


class Reduction(NamedTuple):
    """One setting of a sweep."""

    features: int
    keep: float
    method: str

    def __str__(self) -> str:
        label, features = METHODS[self.method].label, counted(self.features, "feature")
        return f"{label}, {features}, {100 * self.keep:g} % of the rows"


def reductions_of(results: Table) -> list[Reduction]:
    """Return the setting of each row of a sweep's results."""
    names = results.domain["method"].values
    columns = (results.get_column(name).tolist() for name in ("features", "keep", "method"))
    return [
        Reduction(int(count), keep, names[int(method)])
        for count, keep, method in zip(*columns, strict=True)
    ]


def percent(share: float) -> str:
    """Return a share as a percent without its sign, or a dash if it is undefined."""
    return "–" if np.isnan(share) else f"{100 * share:.1f}"


def verdict(results: Table, row: int) -> str:
    """Say what a setting is, and how it compares with its baselines."""
    scores = results[row]
    # The space does not break, so a figure stays on one line with its sign.
    ours, everything, chance = (
        f"{percent(float(scores[f'{prefix}pd']))}\N{NO-BREAK SPACE}%"
        for prefix in ("", "all ", "random ")
    )
    return (
        f"{'Best' if int(scores['best']) else 'Chosen'}: {reductions_of(results)[row]}.\n"
        f"It recognises {ours} of a class's rows (pd), against {everything} with all rows "
        f"and {chance} with a random sample."
    )


def columns_of(results: Table) -> list[Column]:
    """Return the table's columns: the setting, each score with its baselines, and the spreads."""
    settings, best = reductions_of(results), results.get_column("best")

    def figure(title: str, name: str, tip: str, word: Any = percent) -> Column:
        values = results.get_column(name)
        return Column(title, lambda row: word(values[row]), lambda: values, tip=tip)

    return [
        Column(
            "Method",
            lambda row: METHODS[settings[row].method].label + " ★" * int(best[row]),
            lambda: results.get_column("method"),
            tip="A star marks the best setting, which has the largest pd − pf.",
        ),
        figure("Features", "features", "The number of features or components.", "{:,.0f}".format),
        figure("Keep\n(%)", "keep", "The percent of rows asked for.", lambda v: f"{100 * v:g}"),
        figure("Kept\n(%)", "kept", "The percent of rows really kept."),
        *(
            figure(title.format(name), prefix + name, f"{tip}{when}.")
            for name, tip in _MEASURES.items()
            for prefix, (title, when) in _CONTESTANTS.items()
        ),
        *(figure(f"Spread\nof {name}", f"{name} spread", _SPREAD) for name in ("pd", "pf")),
    ]


class SweepView(QSplitter):
    """The plot above the table. A click in either picks a setting."""

    #: The row of the setting that the user clicked.
    picked = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__(Qt.Vertical, childrenCollapsible=False)
        self._results: Table | None = None
        self._is_filling = False
        self.plot = Plot()
        self.table = ColumnTable(selectionMode=ColumnTable.SingleSelection)
        self.table.selectionModel().selectionChanged.connect(self._row_clicked)
        self.addWidget(self.plot)
        self.addWidget(self.table)
        self.setSizes([300, 260])

    def show_results(self, results: Table | None, chosen: int, x_axis: str, y_axis: str) -> None:
        """Show the settings, with each method's curve beside the chosen one.

        Parameters
        ----------
        results : Table or None
            From `sweep`.
        chosen : int
            The row of the chosen setting.
        x_axis : {"features", "kept"}
            What to plot against.
        y_axis : {"pd", "rates", "accuracy"}
            What to plot.
        """
        self._is_filling = True
        if results is not self._results:
            self._results = results
            columns = [] if results is None else columns_of(results)
            self.table.show_columns(columns, np.arange(0 if results is None else len(results)))
        if results is None:
            self.plot.reset()
        else:
            self.table.select_rows([chosen])
            self.table.scrollTo(self.table.selectionModel().selectedRows()[0])
            self._draw(results, chosen, x_axis == "features", y_axis)
        self._is_filling = False

    def _draw(self, results: Table, chosen: int, by_features: bool, y_axis: str) -> None:
        column, plot = results.get_column, self.plot
        if by_features:
            x, fixed = np.log2(column("features")), column("keep")
            title = f"Features, keeping {100 * fixed[chosen]:g} % of rows"
        else:
            x, fixed = 100 * column("kept"), column("features")
            title = f"Rows kept (%), with {int(fixed[chosen]):,} of the features"
        y_title, symbols = _PLOTS[y_axis]
        plot.reset(title, y_title)
        if by_features:
            ticks = [(np.log2(count), f"{count:,.0f}") for count in np.unique(column("features"))]
            plot.getAxis("bottom").setTicks([ticks])
        plot.addItem(pg.InfiniteLine(x[chosen], pen=pg.mkPen(*GREY.getRgb()[:3], 50, width=22)))

        legend, on_curve = {}, fixed == fixed[chosen]
        # Methods keep different numbers of rows, so the random sample is the chosen method's.
        own_curve = np.flatnonzero(on_curve & (column("method") == column("method")[chosen]))
        for measure, symbol in symbols.items():
            y = 100 * column(measure)
            for index, name in enumerate(results.domain["method"].values):
                color = _COLORS[list(METHODS).index(name) % len(_COLORS)]
                label, rows = METHODS[name].label, np.flatnonzero(column("method") == index)
                legend[label] = self._line(x, y, rows[on_curve[rows]], pg.mkPen(color, width=2))
                rows = rows[~np.isnan(y[rows])]
                faint = QColor(*color.getRgb()[:3], 70)
                points = pg.ScatterPlotItem(
                    x[rows],
                    y[rows],
                    data=rows.tolist(),
                    brush=[color if on_curve[row] else faint for row in rows],
                    size=[14 if row == chosen else 9 for row in rows],
                    symbol=symbol,
                    pen=None,
                )
                points.sigClicked.connect(self._point_clicked)
                plot.addItem(points)
            for label, (prefix, style) in _BASELINES.items():
                pen = pg.mkPen(GREY, width=2, style=style)
                legend[label] = self._line(x, 100 * column(prefix + measure), own_curve, pen)
        if len(symbols) > 1:
            legend |= {measure: swatch(GREY, symbol) for measure, symbol in symbols.items()}
        plot.set_legend(legend.items())
        plot.setXRange(x.min() - 0.4, x.max() + 0.4)

    def _line(self, x: Floats, y: Floats, rows: Ints, pen: Any) -> Any:
        rows = rows[~np.isnan(y[rows])]
        across, first = np.unique(x[rows], return_index=True)
        heights = y[rows[first]]
        if len(across) == 1:
            # A lone setting still needs a stroke, or its baselines would not show.
            across, heights = across + np.array([-0.3, 0.3]), np.repeat(heights, 2)
        return self.plot.plot(across, heights, pen=pen, antialias=True)

    def _row_clicked(self) -> None:
        if not self._is_filling:
            for row in self.table.selected_rows().tolist():
                self.picked.emit(row)

    def _point_clicked(self, _item: Any, points: Any, *_: Any) -> None:
        self.picked.emit(points[0].data())
