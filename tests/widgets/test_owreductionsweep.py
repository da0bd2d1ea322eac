from unittest.mock import patch

import numpy as np
import pyqtgraph as pg
import pytest
from Orange.data import Table
from Orange.widgets.tests import base

from orangecontrib.cliff import sweep
from orangecontrib.cliff.core.sweep import split_folds
from orangecontrib.cliff.tutorials.headless import running
from orangecontrib.cliff.widgets import owreductionsweep
from orangecontrib.cliff.widgets.views import reductions as view_module
from tests import tables
from tests.widgets.contract import WidgetContract
from tests.widgets.wiring.canvas import links_of, wire


class TestSweep(WidgetContract, base.WidgetTest):
    kind, main = owreductionsweep.OWReductionSweep, "Data"
    quick = {
        "__version__": 3,
        "folds": 2,
        "feature_counts": "2, 4, 8",
        "keep_percents": "15",
        "rescale": False,
    }
    other_settings = {
        "__version__": 3,
        "auto_apply": False,
        "methods": ["criteria", "power"],
        "rescale": False,
        "vote": "nearest",
        "bins": 4,
        "min_per_class": 2,
        "shares": "equal",
        "reducer": "fastmap",
        "score": "max",
        "feature_counts": "1 3",
        "keep_percents": "10 %, 30 %",
        "folds": 3,
        "repeats": 2,
        "average": "median",
        "x_axis": "kept",
        "y_axis": "accuracy",
        "target_name": "Iris-virginica",
        "choice": [1, 0.3],
        "method": "power",
    }

    def setUp(self):
        super().setUp()
        if self.is_contract_test:
            self.widget.feature_counts = "4"

    def steps(self):
        return list(map(repr, self.output("Preprocessor").preprocessors))

    def test_the_best_is_preselected_and_clicks_pick_others(self):
        self.widget.feature_counts = "1, 2, 3"
        self.widget.methods, self.widget.score = ["power"], "max"
        reduced, view = self.feed(data := Table("heart_disease")), self.widget.view
        best = self.output("Results").get_column("best").argmax()
        assert list(view.table.selected_rows()) == [best] != [0]
        assert reduced.X.shape[1] == best + 1
        with patch.object(owreductionsweep, "sweep") as spy:
            view.table.selectRow(0)
            assert self.steps() == ["FSS(k=1)", "CLIFF(method='power')"]
            points = next(i for i in view.plot.plotItem.items if isinstance(i, pg.ScatterPlotItem))
            points.sigClicked.emit(points, points.points()[1:2], None)
            assert self.output(self.main).X.shape[1] == 2
            assert list(view.table.selected_rows()) == [1]
        spy.assert_not_called()
        self.feed(data)
        assert list(view.table.selected_rows()) == [best]

    def test_plots_each_measure_with_its_baselines(self):
        self.feed(Table("iris"))
        results, plot = self.output("Results"), self.widget.view.plot.plotItem
        for key, measures in ("rates", ["pd", "pf"]), ("accuracy", ["accuracy"]):
            self.choose("y_axis", view_module.PLOTS[key].label)
            names = [prefix + name for name in measures for prefix in ("", "random ", "all ")]
            curves = [item.yData for item in plot.items if isinstance(item, pg.PlotDataItem)]
            assert list(map(list, curves)) == [list(100 * results.get_column(n)) for n in names]
        assert "data's 4" in str(self.widget.Information.fewer)
        assert "optimistic" in self.report()

    def test_the_view_and_controls_are_current_before_apply(self):
        widget, table = self.widget, self.widget.view.table
        widget.auto_apply = False
        self.feed(Table("iris"))
        table.selectRow(other := 1 - table.selected_rows()[0])
        self.choose("reducer", "Nothing")
        assert not widget.controls.feature_counts.isEnabled()
        self.choose("reducer", "SBBR (FSS)")
        assert widget.controls.feature_counts.isEnabled()
        self.choose("y_axis", "Accuracy")
        self.commit_and_wait()
        assert list(table.selected_rows()) == [other]
        assert self.output(self.main).X.shape[1] == [2, 4][other]

    def test_without_a_reducer(self):
        self.choose("reducer", "Nothing")
        self.widget.methods = ["criteria"]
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

    def test_the_learner_is_the_classifier_that_was_scored(self):
        widget, data = self.widget, Table("heart_disease")
        widget.feature_counts = "3"
        for widget.reducer, widget.vote, widget.rescale, widget.shares in (
            ("fss", "distance", True, "needed"),
            ("fastmap", "distance", False, "equal"),
            ("fss", "nearest", False, "data"),
        ):
            with self.subTest((widget.reducer, widget.vote)):
                self.feed(data)
                learner, [row] = self.output("Learner"), self.output("Results")
                hits = sum(
                    (learner(data[train])(data[test]) == data.Y[test]).sum()
                    for train, test in split_folds(data.Y, 2, 0)
                )
                assert float(row["accuracy"]) == pytest.approx(hits / len(data))

    def test_rescaling_is_in_the_preprocessor_but_not_in_the_data(self):
        self.widget.rescale, self.widget.feature_counts = True, "all"
        reduced = self.feed(data := Table("iris"))
        assert "rescale=True" in self.steps()[1]
        original = data[np.isin(data.ids, reduced.ids)].transform(reduced.domain)
        np.testing.assert_array_equal(reduced.X, original.X)
        assert reduced.X.shape[1] == 4
        assert set(reduced.domain.attributes) == set(data.domain.attributes)

    def test_methods_are_ticked(self):
        boxes = self.widget.method_boxes
        self.feed(Table("iris"))
        boxes["power"].click()
        assert self.output("Results").domain["method"].values == ("power", "coverage")
        boxes["power"].click()
        boxes["coverage"].click()
        assert self.output("Learner") is None
        assert self.widget.Error.no_method.is_shown()

    def cells(self, row):
        columns = self.widget.view.table.model().columns
        return {column.title.replace("\n", " "): column.text(row) for column in columns}

    def test_the_table_fits_and_has_the_baselines_of_the_plotted_measure(self):
        self.feed(Table("iris"))
        row = self.widget.found.results[1]
        titles = {"Detected (pd)": "pd", "False alarms (pf)": "pf", "Accuracy": "accuracy"}
        for name in "pd", "accuracy", "AUC":
            self.choose("y_axis", view_module.PLOTS[name].label)
            baselines = {f"All rows {name}": f"all {name}", f"Random {name}": f"random {name}"}
            for title, column in {**titles, "AUC": "AUC", **baselines}.items():
                assert self.cells(1)[title] == f"{100 * float(row[column]):.1f}"
            self.widget.grab()
            table = self.widget.view.table
            assert table.horizontalHeader().length() <= table.viewport().width()

    def test_pf_is_left_out_where_it_only_mirrors_pd(self):
        self.widget.y_axis, self.widget.feature_counts = "rates", "4"
        for self.widget.target_name, has_pf in (None, False), ("1", True):
            self.feed(Table("heart_disease"))
            assert ("False alarms (pf)" in self.cells(0)) == has_pf
            assert ("(pf)" in self.widget.headline.text()) == has_pf
            assert ("(pf)" in self.widget.controls.y_axis.currentText()) == has_pf

    def test_the_published_setting_is_one_choice(self):
        assert self.first_screen() == {"feature_counts", "keep_percents"}
        self.choose_preset("As published")
        self.feed(data := Table("iris"))
        expected = sweep(data, features=(2, 4), folds=2, repeats=1)
        assert self.output("Results").domain == expected.domain
        assert self.output("Results").name == expected.name
        np.testing.assert_array_equal(self.output("Results").X, expected.X)
        assert [name for name, box in self.widget.method_boxes.items() if box.isChecked()] == [
            "criteria"
        ]

    def test_a_tie_or_a_lead_within_chance_is_no_better_than_a_random_sample(self):
        y = np.arange(40) % 2
        self.feed(tables.table(y[:, None], y))
        assert self.widget.headline.text().endswith("than a random sample of the same size.")
        results = self.widget.found.results.copy()
        for error, is_doubted in (0.06, True), (0.04, False):
            with results.unlocked():
                results[0, "random pd"], results[0, "lead error"] = 0.9, error
            assert ("no better" in view_module.verdict(results, 0, None, "mean")) == is_doubted

    def test_only_the_cells_in_sight_are_worded(self):
        results = sweep(Table("iris"), folds=2, repeats=1, details=True)[np.zeros(2000, dtype=int)]
        with patch.object(view_module.np, "isnan", wraps=np.isnan) as worded:
            self.widget.view.show_results(results, 0, "features", "pd")
        assert 0 < worded.call_count < len(results)

    def test_says_when_the_best_loses_to_a_random_sample(self):
        # Power keeps the typical rows, and so misses the smaller half of each class.
        x = np.repeat([0.0, 3, 2, 1], [35, 25, 35, 25]) + np.linspace(0, 0.01, 120)
        data = tables.table(x.round(1)[:, None], np.repeat([0, 1], 60))
        for self.widget.methods, loses in (["power"], True), (["power", "coverage"], False):
            self.feed(data)
            assert self.widget.Warning.loses.is_shown() == loses

    def test_says_when_a_class_is_smaller_than_the_folds(self):
        self.widget.folds, self.widget.feature_counts = 5, "2"
        self.feed(Table("zoo"))
        assert "amphibian" in str(self.widget.Warning.small_classes)
        self.feed(Table("iris"))
        assert not self.widget.Warning.small_classes.is_shown()

    def test_a_saved_sweep_keeps_its_behaviour(self):
        saved = {"__version__": 1, "method": "power", "choice": [4.0, 0.15]}
        widget = self.create_widget(self.kind, stored_settings=saved)
        self.feed(data := Table("iris"), widget)
        expected = sweep(data, method="power")
        np.testing.assert_array_equal(self.output("Results", widget).X, expected.X)
        steps = self.output("Preprocessor", widget).preprocessors
        assert list(map(repr, steps)) == ["FSS()", "CLIFF(method='power')"]


def test_a_drag_links_the_learner_or_the_preprocessor():
    with running() as workflow:
        wire(workflow, "sweep > score, sweep > knn")
        assert links_of(workflow) == {
            "sweep.Learner > score.Learner",
            "sweep.Preprocessor > knn.Preprocessor",
        }
