import pickle
from html import escape
from io import BytesIO
from unittest.mock import patch

import numpy as np
import pyqtgraph as pg
import pytest
from AnyQt.QtCore import Qt
from Orange.data import Table
from Orange.preprocess import Impute
from Orange.widgets.data.owrank import OWRank
from Orange.widgets.tests import base

from orangecontrib.cliff.widgets import owsbbrranker
from tests import tables
from tests.widgets.contract import WidgetContract


class TestRanker(WidgetContract, base.WidgetTest):
    #: The defaults of release 0.1.0, for which the weather figures are published.
    quick = {"score": "max", "mode": "top"}
    kind, main = owsbbrranker.OWSBBRRanker, "Reduced Data"
    other_settings = {
        "auto_apply": False,
        "score": "gain",
        "bins": 4,
        "mode": "manual",
        "k": 2,
        "manual_names": ["sepal width"],
    }

    def column(self, column, role=Qt.DisplayRole):
        model = self.widget.view.model
        return [model.index(row, column).data(role) for row in range(model.rowCount())]

    def tick(self, row, state):
        model = self.widget.view.model
        model.setData(model.index(row, 0), state, Qt.CheckStateRole)
        return [var.name for var in self.output("Features") or []]

    def test_shows_and_sorts_the_weather_scores(self):
        self.feed(tables.weather())
        assert self.column(0) == ["humidity", "windy", "forecast", "temp"]
        assert self.column(1) == [f"{rank:.4f}" for rank in (18 / 49, 9 / 28, 2 / 7, 4 / 21)]
        assert self.column(2) == ["normal", "FALSE", "overcast", "mild"]
        assert self.column(3) == ["yes"] * 4
        assert list(self.output("Scores").get_column("range")) == [
            "overcast",
            "mild",
            "normal",
            "FALSE",
        ]
        self.widget.view.table.sortByColumn(0, Qt.AscendingOrder)
        assert self.column(0) == ["forecast", "humidity", "temp", "windy"]

    def ticks(self, side):
        return [text for _, text in self.widget.view.chart.getAxis(side)._tickLevels[0]]

    def test_charts_each_ranges_size_and_class_shares(self):
        self.feed(tables.weather())
        self.widget.view.table.selectRow(1)
        items = self.widget.view.chart.plotItem.items
        no, yes = (item.opts for item in items if isinstance(item, pg.BarGraphItem))
        # windy is FALSE for 2 no and 6 yes, and TRUE for 3 and 3.
        np.testing.assert_allclose(no["width"], [5 / 14, 2 / 8, 3 / 6])
        np.testing.assert_allclose(yes["width"], [9 / 14, 6 / 8, 3 / 6])
        assert no["height"][1] / no["height"][2] == pytest.approx(8 / 6)
        assert self.ticks("left") == ["overall  (14 rows)", "FALSE  (8 rows)", "TRUE  (6 rows)"]
        assert self.ticks("right") == ["36 %", "25 %", "50 %"]

    def test_the_telling_range_does_not_favour_the_larger_class(self):
        # Class 1 has 16 of the 40 rows at 0, 4 of the 50 at 1, and none of the 10 with a gap.
        x, y = np.repeat([[0, 0, 1, 1, np.nan], [1, 0, 1, 0, 0]], [16, 24, 4, 46, 10], axis=1)
        data = tables.table(x[:, None], y)
        self.feed(data)
        larger, smaller = data.domain.class_var.values
        telling = ["no", "40", smaller, "40 %", "20 %"]
        assert [self.column(at)[0] for at in range(2, 9)] == ["yes", larger, *telling]
        assert self.ticks("left")[-1] == "missing  (10 rows)"
        self.choose("score", "Gain")
        self.output(self.main)
        assert [self.column(at)[0] for at in range(2, 7)] == telling
        assert list(self.output("Scores").get_column("range")) == ["≥ 0.5"]

    def test_the_published_setting_is_one_choice(self):
        self.widget = self.create_widget(self.kind)
        assert self.first_screen() == {"score", "mode"}
        self.choose_preset("As published")
        assert repr(self.output("Preprocessor")) == "FSS()"
        self.widget.controls.bins.setValue(5)
        assert self.widget.preset_combo.currentText() == "Custom"
        self.choose_preset("Recommended")
        assert repr(self.output("Preprocessor")) == "FSS(k='auto', score='gain')"
        self.choose_preset("Custom")
        assert "bins" in self.first_screen()

    def test_a_new_ranker_cuts_by_gain_and_says_why(self):
        self.widget = self.create_widget(self.kind)
        assert repr(self.output("Preprocessor")) == "FSS(k='auto', score='gain')"
        y = np.arange(40) % 2
        assert self.feed(tables.table(np.column_stack([y * 0, y]), y)).X.shape == (40, 1)
        assert "1 of 2 features. They hold 100.0 %" in self.widget.headline.text()

    def test_the_chart_has_a_line_for_each_range(self):
        self.widget.bins = 16
        self.feed(tables.table(np.arange(64)[:, None], np.arange(64) // 32))
        chart = self.widget.view.chart
        assert chart.minimumHeight() > 16 * chart.fontMetrics().height()

    def test_a_saved_ranker_keeps_the_old_defaults(self):
        self.widget = self.create_widget(self.kind, stored_settings={"__version__": 1, "bins": 10})
        assert repr(self.output("Preprocessor")) == "FSS()"

    def test_new_rankers_inherit_neither_manual_mode_nor_old_defaults(self):
        self.feed(tables.weather())
        self.tick(0, Qt.Unchecked)
        handler = self.kind.settingsHandler
        handler._prepare_defaults(self.widget)
        assert self.create_widget(self.kind, reset_default_settings=False).mode == "auto"
        for version, expected in (1, None), (2, "max"):
            handler.defaults = {}
            handler.read_defaults_file(
                BytesIO(pickle.dumps({"score": "max", "__version__": version}))
            )
            assert handler.defaults.get("score") == expected

    def test_the_filter_hides_features_but_keeps_them(self):
        self.feed(tables.weather())
        self.widget.view.filter.setText(" M")
        assert self.column(0) == ["humidity", "temp"]
        assert self.tick(1, Qt.Unchecked) == ["humidity", "windy", "forecast"]

    def test_changing_k_does_not_rank_again(self):
        self.feed(tables.weather())
        with patch.object(owsbbrranker, "rank_features") as rank_features:
            self.widget.controls.k.setValue(9)
            assert self.output(self.main).X.shape == (14, 4)
        rank_features.assert_not_called()
        assert "only 4 features" in str(self.widget.Information.fewer)

    def test_manual_selection(self):
        self.widget.controls.k.setValue(1)
        self.feed(tables.weather())
        assert self.tick(2, Qt.Checked) == ["humidity", "forecast"]
        assert self.widget.controls.mode.currentText() == "Manual"
        assert repr(self.output("Preprocessor")) == "KeepFeatures(names=('humidity', 'forecast'))"
        assert self.feed(Table("iris")) is None
        assert self.widget.Warning.absent.is_shown()
        self.feed(tables.weather())
        assert self.tick(0, Qt.Unchecked) == ["forecast"]
        assert self.tick(2, Qt.Unchecked) == []
        assert self.widget.Warning.none_ticked.is_shown()

    def test_chains_without_data(self):
        self.choose("score", "Gain")
        self.send_signal(self.widget.Inputs.preprocessor, Impute())
        steps = self.output("Preprocessor").preprocessors
        assert list(map(repr, steps)) == ["Impute()", "FSS(score='gain')"]

    @pytest.mark.filterwarnings("ignore:invalid value encountered in clip")  # in Rank itself
    def test_the_scorer_works_in_rank(self):
        rank = self.create_widget(OWRank)
        self.send_signal(rank.Inputs.scorer, self.output("Scorer"), 1, widget=rank)
        self.send_signal(rank.Inputs.data, tables.weather(), widget=rank)
        np.testing.assert_allclose(
            self.output("Scores", rank).get_column("SBBR"), [2 / 7, 4 / 21, 18 / 49, 9 / 28]
        )
        self.send_signal(rank.Inputs.data, Table("housing"), widget=rank, wait=60_000)
        assert not (self.output("Scores", rank).get_column("SBBR") >= 0).any()

    def test_markup_is_shown_as_typed(self):
        self.feed(tables.accepted()["markup"])
        assert tables.MARKUP in self.column(0)
        assert all(escape(tables.MARKUP) in tip for tip in self.column(0, Qt.ToolTipRole))
        assert escape(tables.MARKUP) in self.report()
