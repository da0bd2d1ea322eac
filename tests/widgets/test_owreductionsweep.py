from unittest.mock import patch

import pyqtgraph as pg
from Orange.data import Table
from Orange.widgets.tests import base

from orangecontrib.cliff.widgets import owreductionsweep
from tests import tables
from tests.widgets.contract import WidgetContract


class TestSweep(WidgetContract, base.WidgetTest):
    kind, main = owreductionsweep.OWReductionSweep, "Data"
    quick = {"folds": 2, "repeats": 1}
    other_settings = {
        "auto_apply": False,
        "method": "power",
        "bins": 4,
        "min_per_class": 2,
        "balance": True,
        "reducer": "fastmap",
        "score": "gain",
        "feature_counts": "1 3",
        "keep_percents": "10 %, 30 %",
        "folds": 3,
        "repeats": 2,
        "average": "mean",
        "x_axis": "kept",
        "y_axis": "accuracy",
        "target_name": "Iris-virginica",
        "choice": [1.0, 0.3],
    }

    def steps(self):
        return list(map(repr, self.output("Preprocessor").preprocessors))

    def test_the_best_is_preselected_and_clicks_pick_others(self):
        self.widget.feature_counts = "1, 2, 3"
        self.widget.method = "power"
        reduced, view = self.feed(data := Table("heart_disease")), self.widget.view
        best = self.output("Results").get_column("best").argmax()
        assert view.table.currentRow() == best > 0
        assert reduced.X.shape[1] == best + 1
        with patch.object(owreductionsweep, "sweep") as sweep:
            view.table.selectRow(0)
            assert self.steps() == ["FSS(k=1)", "CLIFF(method='power')"]
            points = next(i for i in view.plot.plotItem.items if isinstance(i, pg.ScatterPlotItem))
            points.sigClicked.emit(points, points.points()[1:2], None)
            assert self.output(self.main).X.shape[1] == 2
            assert view.table.currentRow() == 1
        sweep.assert_not_called()
        self.feed(data)
        assert view.table.currentRow() == best

    def test_plots_each_measure_with_its_baselines(self):
        self.feed(Table("iris"))
        results, plot = self.output("Results"), self.widget.view.plot.plotItem
        for label, measures in ("pd and pf", ["pd", "pf"]), ("Accuracy", ["accuracy"]):
            self.choose("y_axis", label)
            names = [prefix + name for name in measures for prefix in ("", "all ", "random ")]
            curves = [item.yData for item in plot.items if isinstance(item, pg.PlotDataItem)]
            assert list(map(list, curves)) == [list(100 * results.get_column(n)) for n in names]
        assert "data's 4" in str(self.widget.Information.fewer)
        assert "optimistic" in self.report()

    def test_the_view_and_controls_are_current_before_apply(self):
        widget, table = self.widget, self.widget.view.table
        widget.auto_apply = False
        self.feed(Table("iris"))
        table.selectRow(other := 1 - table.currentRow())
        self.choose("reducer", "Nothing")
        assert not widget.controls.feature_counts.isEnabled()
        self.choose("reducer", "SBBR (FSS)")
        assert widget.controls.feature_counts.isEnabled()
        self.choose("y_axis", "Accuracy")
        self.commit_and_wait()
        assert table.currentRow() == other
        assert self.output(self.main).X.shape[1] == [2, 4][other]

    def test_without_a_reducer(self):
        self.choose("reducer", "Nothing")
        assert self.feed(Table("iris")).X.shape == (9, 4)
        assert repr(self.output("Preprocessor")) == "CLIFF()"

    def test_stop_and_start(self):
        stopped, button = self.start_endless_job(), self.widget.run_button
        assert button.text() == "Stop"
        button.click()
        assert stopped.wait(30)
        assert self.output("Results") is None
        assert self.widget.Information.stopped.is_shown()
        button.click()
        assert self.output("Results")
        assert not self.widget.Information.stopped.is_shown()

    def test_bad_lists_are_refused(self):
        widget = self.widget
        for counts, shares in ("", "0"), ("two", "101"), ("2.5", "nan"), ("0", "-5"):
            widget.feature_counts, widget.keep_percents = counts, shares
            assert self.feed(tables.mixed()) is None
            assert widget.Error.bad_counts.is_shown()
            assert widget.Error.bad_shares.is_shown()
        widget.feature_counts, widget.keep_percents = "2", "2.5"
        assert self.feed(tables.mixed())
        assert not list(widget.Error.active)
