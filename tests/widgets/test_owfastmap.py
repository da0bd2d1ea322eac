from ast import literal_eval
from unittest.mock import patch

import numpy as np
import pytest
from AnyQt.QtCore import QPointF, QRectF, Qt
from AnyQt.QtGui import QColor, QPalette
from AnyQt.QtTest import QTest
from Orange.data import Domain, Table
from Orange.distance import Euclidean
from Orange.widgets.data.owtransform import OWTransform
from Orange.widgets.tests import base
from Orange.widgets.tests.utils import simulate
from scipy.spatial.distance import pdist

from orangecontrib.cliff import FastMap
from orangecontrib.cliff.widgets.owfastmap import OWFastMap
from tests import tables
from tests.widgets.contract import WidgetContract


class TestAsOrangesProjections(
    base.WidgetTest, base.ProjectionWidgetTestMixin, base.WidgetOutputsTestMixin
):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        base.WidgetOutputsTestMixin.init(cls)
        cls.same_input_output_domain = False
        cls.signal_name, cls.signal_data = OWFastMap.Inputs.data, cls.data

    def setUp(self):
        super().setUp()
        self.widget = self.create_widget(OWFastMap)


class TestFastMap(WidgetContract, base.WidgetTest):
    kind, main = OWFastMap, "Transformed Data"
    other_settings = {
        "auto_apply": False,
        "n_components": 3,
        "metric_name": "cosine",
        "normalize": False,
        "seed": 7,
    }

    def refuses(self, name):
        return name in (*tables.REFUSED_BY_FASTMAP, "identical")

    def table_outputs(self):
        return [self.output(name) for name in ("Transformed Data", "Data", "Pivots")]

    def drawn(self):
        return np.transpose(self.widget.graph.scatterplot_item.getData())

    def test_settings_are_literals_and_come_back(self):
        settings = {**self.other_settings, "shown_components": (2, 0)}
        widget = self.create_widget(self.kind, stored_settings=dict(settings))
        expected = self.feed(Table("iris"), widget)
        widget.graph.select_by_indices([3, 70])
        packed = widget.settingsHandler.pack_data(widget)
        # Orange pickles the colour, shape, size and label of every projection. They are optional.
        del packed["savedWidgetGeometry"], packed["context_settings"]
        assert settings.items() <= packed.items()
        self.widget = self.create_widget(self.kind, stored_settings=literal_eval(repr(packed)))
        np.testing.assert_array_equal(self.feed(Table("iris")).X, expected.X)
        np.testing.assert_array_equal(self.drawn(), expected.X[:, [2, 0]])
        np.testing.assert_array_equal(self.output("Selected Data").X, Table("iris").X[[3, 70]])

    def test_an_old_workflow_gets_no_new_column_until_rows_are_selected(self):
        self.widget = self.create_widget(self.kind, stored_settings={"__version__": 1})
        result = self.feed(Table("iris"))
        np.testing.assert_array_equal(self.output("Data").metas, result.X)
        self.widget.graph.select_by_indices([5])
        assert list(np.flatnonzero(self.output("Data").get_column("Selected"))) == [5]

    def test_plots_the_chosen_components_with_their_pivots(self):
        widget = self.widget
        widget.controls.n_components.setValue(3)
        result = self.feed(Table("iris"))
        at = np.searchsorted(result.ids, self.output("Pivots").ids).reshape(3, 2)
        for axis, name, shown in (1, "FM3", [0, 2]), (0, "FM3", [2, 0]):
            simulate.combobox_activate_item(widget.axis_combos[axis], name)
            np.testing.assert_array_equal(self.drawn(), result.X[:, shown])
            rings = np.transpose(widget.graph.pivot_items[0].getData())
            np.testing.assert_array_equal(rings, result.X[at[shown].ravel()][:, shown])
        assert [each.toPlainText() for each in widget.graph.pivot_items[2:]] == [
            "3a",
            "3b",
            "1a",
            "1b",
        ]
        widget.controls.n_components.setValue(1)
        self.output(self.main)
        np.testing.assert_allclose(self.drawn(), result.X[:, :2] * [1, 0], atol=1e-12)

    def test_selecting_sends_no_other_output_again(self):
        self.feed(Table("iris"))
        with (
            patch.object(self.widget.Outputs.preprocessor, "send") as recipe,
            patch.object(self.widget.Outputs.transformed_data, "send") as table,
            patch.object(FastMap, "embed") as embed,
        ):
            self.widget.graph.select_by_indices([1, 2])
            assert len(self.output("Selected Data")) == 2
        assert not (recipe.called or table.called or embed.called)

    def test_the_selection_outlives_settings_but_not_other_rows(self):
        data = self.feed(tables.mixed())
        self.widget.graph.select_by_indices([1, 2])
        self.widget.controls.seed.setValue(5)
        assert list(self.output("Selected Data").ids) == list(data.ids[1:3])
        self.feed(tables.mixed(seed=1))
        assert self.output("Selected Data") is None

    def test_groups_are_metas_even_without_a_target(self):
        iris = Table("iris")
        self.feed(iris.transform(Domain(iris.domain.attributes)))
        self.widget.graph.select_by_indices([4])
        self.widget.graph.selection_new_group([2])
        assert [str(row["Group"]) for row in self.output("Selected Data")] == ["G2", "G1"]
        data = self.output("Data")
        assert [str(row["Selected"]) for row in data[2:5]] == ["G2", "Unselected", "G1"]
        assert not data.domain.class_vars

    def test_of_many_rows_it_draws_a_sample_and_the_subset_but_selects_all(self):
        data, graph = tables.mixed(6000), self.widget.graph
        x = self.feed(data).X
        assert len(self.drawn()) == 5000
        assert "5,000 of 6,000" in self.widget.headline.text()
        self.send_signal(self.widget.Inputs.data_subset, data[::100])
        filled = [brush.color().alpha() > 0 for brush in graph.scatterplot_item.data["brush"]]
        np.testing.assert_array_equal(self.drawn()[filled], x[::100])
        graph.select_by_rectangle(QRectF(QPointF(0.5, -99), QPointF(99, 99)))
        assert list(self.output("Selected Data").ids) == list(data.ids[x[:, 0] >= 0.5])

    def test_any_column_can_style_the_points(self):
        for name in "gaps", "huge", "tiny", "20,000 values", "sparse", "time, metas, weights":
            data = tables.accepted()[name][:30]
            self.feed(data)
            for setting in "attr_color", "attr_shape", "attr_size", "attr_label":
                combo = getattr(self.widget.controls, setting)
                for var in [each for each in data.domain.attributes if each in combo.model()][:4]:
                    simulate.combobox_activate_item(combo, var.name)
            assert len(self.drawn()) == len(data)
            assert "Features" in self.widget.get_tooltip([0])

    def test_the_chart_looks_ahead_and_a_click_sets_the_number(self):
        iris, chart = Table("iris"), self.widget.chart
        self.widget.controls.normalize.setChecked(False)
        self.feed(iris)
        x = FastMap(4, normalize=False)(iris)(iris).X
        true = [pdist(x[:, :count]).sum() / pdist(iris.X).sum() for count in (1, 2, 3, 4)]
        assert chart.shares == pytest.approx(true, abs=0.02)
        self.widget.grab()
        place = chart.mapFromScene(chart.getViewBox().mapViewToScene(QPointF(3, 0.5)))
        QTest.mouseClick(chart.viewport(), Qt.LeftButton, pos=place)
        assert self.output(self.main).X.shape == (150, 3)

    def test_says_what_each_axis_runs_between(self):
        x = [[5, 0, 0, 7], [0, 5, 2, 7], [10, 3, 2, 7], [6, 4, 4, 7]]
        self.widget.controls.n_components.setValue(3)
        data = tables.table(np.array(x), np.zeros(4))
        self.feed(data)
        pivots = np.searchsorted(data.ids, self.output("Pivots").ids).reshape(3, 2)
        simulate.combobox_activate_item(self.widget.axis_combos[1], "FM3")
        for line, component in zip(self.widget.headline.text().split("\n"), (0, 2), strict=False):
            a, b = pivots[component]
            gaps = abs(data.X[a] - data.X[b])[:3] / [10, 5, 4]
            changes = ", ".join(
                f"x{at} ({data[a][at]} → {data[b][at]})" for at in np.argsort(-gaps) if gaps[at]
            )
            start = f"FM{component + 1} runs from row {a + 1} to row {b + 1}"
            assert line == f"{start}, which differ most in {changes}."

    def test_draws_colour_regions_of_many_rows_on_a_line(self):
        self.feed(Table("iris"))
        self.widget.controls.n_components.setValue(1)
        self.widget.graph.controls.class_density.setChecked(True)
        self.widget.graph.resolution = 8
        assert len(self.feed(tables.mixed(1100))) == 1100
        assert self.widget.graph.density_img is not None
        assert not self.drawn()[:, 1].any()

    def test_pivots_follow_the_theme(self):
        self.feed(Table("iris"))
        palette = QPalette()
        palette.setColor(QPalette.Text, QColor("#fafbfc"))
        self.widget.graph.plot_widget.setPalette(palette)
        rings, line, label, *_ = self.widget.graph.pivot_items
        inks = rings.opts["pen"].color(), line.opts["pen"].color(), label.color
        assert {each.name() for each in inks} == {"#fafbfc"}

    def test_says_when_the_distance_runs_out(self):
        self.widget.controls.n_components.setValue(9)
        self.feed(Table("iris"))
        assert "4 components" in str(self.widget.Information.fewer)
        assert "100.0 %" in self.widget.headline.text()

    def test_apply_domain_places_new_rows(self):
        data, apply = Table("zoo"), self.create_widget(OWTransform)
        template = self.feed(data)
        self.send_signals(
            [(apply.Inputs.template_data, template), (apply.Inputs.data, data[:9])], widget=apply
        )
        np.testing.assert_allclose(
            self.output("Transformed Data", apply).X, template.X[:9], atol=1e-12
        )

    def test_a_matrix_gives_no_preprocessor(self):
        widget, iris = self.widget, Table("iris")
        widget.controls.n_components.setValue(4)
        self.send_signal(widget.Inputs.distances, Euclidean(iris))
        np.testing.assert_allclose(pdist(self.output(self.main).X), pdist(iris.X), atol=1e-5)
        assert self.output("Preprocessor") is None
        assert widget.Information.matrix.is_shown()
        assert "input matrix" in self.report()
        assert len(self.feed(tables.mixed())) == 150
        assert widget.Warning.data_ignored.is_shown()
        self.send_signal(widget.Inputs.distances, None)
        assert len(self.output(self.main)) == 60
        assert repr(self.output("Preprocessor")) == "ProjectFastMap(n_components=4)"
