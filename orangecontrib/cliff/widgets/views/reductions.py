"""The sweep's plot and table of settings."""

from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import Qt, pyqtSignal
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QSplitter
from Orange.data import Table

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.fields import counted
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.schema.wording import quoted
from orangecontrib.cliff.tuning import margins
from orangecontrib.cliff.widgets.shared.controls import Option
from orangecontrib.cliff.widgets.shared.display import GREY, Plot, swatch
from orangecontrib.cliff.widgets.views.column_table import Column, ColumnTable

_MEASURES = {
    "pd": Option("Detected (pd)", "The percent of a class's rows that are recognised."),
    "pf": Option("False alarms (pf)", "The percent of other rows that are taken for a class."),
    "AUC": Option("AUC", "How often a class's row gets a higher probability than another row."),
    "accuracy": Option("Accuracy", "The percent of all test rows that are classified correctly."),
}
#: What can be plotted.
PLOTS = {
    "pd": _MEASURES["pd"],
    "rates": Option("Detected (pd) and false alarms (pf)", "High pd and low pf are good."),
    "accuracy": _MEASURES["accuracy"],
    "AUC": _MEASURES["AUC"],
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


def measures_of(results: Table) -> list[str]:
    """Return the measures to show. pf is left out where it is 1 - pd, as with two classes."""
    pd, pf = (
        np.array([results.get_column(prefix + name) for prefix in ("", "all ", "random ")])
        for name in ("pd", "pf")
    )
    return [name for name in _MEASURES if name != "pf" or (abs(pd + pf - 1) > 1e-9).any()]


def lead(results: Table, row: int) -> float:
    """Return by how much a setting's pd - pf exceeds that of its random sample."""
    ours = margins(results.get_column("pd"), results.get_column("pf"))
    chance = margins(results.get_column("random pd"), results.get_column("random pf"))
    return float(ours[row] - chance[row])


def verdict(results: Table, row: int, target: str | None, average: str) -> str:
    """Say what a setting is, and how it compares with its baselines."""
    scores = results[row]

    def compared(name: str, what: str) -> str:
        # The space does not break, so a figure stays on one line with its sign.
        ours, everything, chance = (
            f"{percent(float(scores[prefix + name]))}\N{NO-BREAK SPACE}%"
            for prefix in ("", "all ", "random ")
        )
        return (
            f"{ours} {what}, against {everything} with all rows and {chance} with a random sample."
        )

    whose = (
        f"a class's rows ({average} pd)" if target is None else f"the rows of {quoted(target)} (pd)"
    )
    setting, kept = reductions_of(results)[row], float(scores["kept"])
    really = f" asked for, {percent(kept)} % kept" * (abs(kept - setting.keep) > 0.01)
    lines = [
        f"{'Best' if int(scores['best']) else 'Chosen'}: {setting}{really}.",
        "It detects " + compared("pd", f"of {whose}"),
    ]
    if "pf" in measures_of(results):
        lines.append("It takes " + compared("pf", "of other rows for that class (pf)"))
    if lead(results, row) <= 2 * float(scores["lead error"]):
        doubt = ", as far as these folds can tell" * (lead(results, row) > 0)
        lines.append(f"That is no better than a random sample of the same size{doubt}.")
    return "\n".join(lines)


def columns_of(results: Table, compared: list[str]) -> list[Column]:
    """Return the table's columns: the setting, its scores, and the baselines of some measures."""
    settings, best = reductions_of(results), results.get_column("best")

    def figure(title: str, name: str, tip: str, word: Any = percent) -> Column:
        values = results.get_column(name)
        return Column(title, lambda row: word(values[row]), lambda: values, tip=tip)

    return [
        Column(
            "Method",
            lambda row: "★ " * int(best[row]) + METHODS[settings[row].method].label,
            lambda: results.get_column("method"),
            tip="A star marks the best setting, which has the most detections less false alarms.",
        ),
        figure("Features", "features", "The number of features or components.", "{:,.0f}".format),
        figure("Keep\n(%)", "keep", "The percent of rows asked for.", lambda v: f"{100 * v:g}"),
        figure("Kept\n(%)", "kept", "The percent of rows really kept."),
        *(
            figure(_MEASURES[name].label.replace(" (", "\n("), name, _MEASURES[name].advice)
            for name in measures_of(results)
        ),
        *(
            figure(f"{who}\n{name}", prefix + name, f"The {name} when {what} kept instead.")
            for name in compared
            for who, prefix, what in (
                ("All rows", "all ", "all training rows are"),
                ("Random", "random ", "a random sample of the same size is"),
            )
        ),
    ]


class SweepView(QSplitter):
    """The plot above the table. A click in either picks a setting."""

    #: The row of the setting that the user clicked.
    picked = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__(Qt.Vertical, childrenCollapsible=False)
        self._shown: tuple[Table | None, str] = None, ""
        self._is_filling = False
        self.plot = Plot()
        self.table = ColumnTable(selectionMode=ColumnTable.SingleSelection)
        self.table.selectionModel().selectionChanged.connect(self._row_clicked)
        self.addWidget(self.plot)
        self.addWidget(self.table)
        self.setSizes([300, 260])

    def show_results(self, results: Table | None, chosen: int, x_axis: str, y_axis: str) -> None:
        """Show the settings, with each method's curve beside the chosen one.

        `x_axis` is "features" or "kept", and `y_axis` is a key of `PLOTS`.
        """
        self._is_filling = True
        measure = "pd" if y_axis == "rates" else y_axis
        if results is not self._shown[0] or measure != self._shown[1]:
            self._shown = results, measure
            columns = [] if results is None else columns_of(results, [measure])
            self.table.show_columns(columns, np.arange(0 if results is None else len(results)))
        if results is None:
            self.plot.reset()
        else:
            self.table.go_to([chosen])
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
        symbols = {"pd": "o", "pf": "t"} if y_axis == "rates" else {y_axis: "o"}
        plot.reset(title, "Percent" if y_axis == "rates" else f"{PLOTS[y_axis].label}, %")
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
            legend |= {_MEASURES[name].label: swatch(GREY, mark) for name, mark in symbols.items()}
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
