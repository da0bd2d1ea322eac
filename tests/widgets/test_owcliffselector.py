from html import escape

import numpy as np
from AnyQt.QtCore import QPointF, Qt
from AnyQt.QtTest import QTest
from Orange.data import Domain, Table
from Orange.preprocess import PreprocessorList
from Orange.widgets.tests import base
from scipy.spatial.distance import pdist

from orangecontrib.cliff import FSS, ProjectFastMap
from orangecontrib.cliff.widgets.owcliffselector import OWCLIFFSelector
from orangecontrib.cliff.widgets.shared.display import BAR_ROLE
from tests import tables
from tests.widgets.contract import WidgetContract


class TestSelector(WidgetContract, base.WidgetTest):
    kind, main = OWCLIFFSelector, "Prototypes"
    other_settings = {
        "auto_apply": False,
        "method": "power",
        "keep_percent": 20.5,
        "bins": 4,
        "min_per_class": 2,
        "shares": "equal",
        "keep_unit": "rows",
        "keep_count": 30,
        "rescale": False,
        "weighted": True,
        "selected_rows": [],
    }

    def refuses(self, name):
        return super().refuses(name) and name not in tables.WITHOUT_CLASSES

    def use_saved_defaults(self, **settings):
        self.widget = self.create_widget(self.kind, stored_settings={"__version__": 1, **settings})

    def column(self, title):
        model = self.widget.table.model()
        place = [column.title for column in model.columns].index(title)
        return [model.index(row, place).data() for row in range(model.rowCount())]

    def lines(self, column, role=Qt.DisplayRole):
        model = self.widget.view.model()
        return [model.index(row, column).data(role) for row in range(model.rowCount())]

    def test_shows_the_weather_criteria(self):
        self.use_saved_defaults()
        self.feed(tables.weather())
        assert list(zip(*map(self.lines, range(4)), strict=True))[-5:] == [
            ("yes", "All its rows", "", "9"),
            ("", "1. humidity = normal", "0.3673", "6"),
            ("", "2. windy = FALSE", "0.3214", "4"),
            ("", "3. forecast = overcast", "0.2857", "1"),
            ("", "Kept 1 (quota 1.35): within the quota", "", ""),
        ]
        assert self.widget.tabs.currentWidget() is self.widget.view
        assert [bar.share for bar in self.lines(3, BAR_ROLE)[-5:-1]] == [1, 6 / 9, 4 / 9, 1 / 9]
        assert [len(each) for each in self.table_outputs()] == [2, 12, 14, 7]

    def test_a_new_selector_covers_and_rescales(self):
        expected = "CLIFF(method='coverage', min_per_class=3, rescale=True)"
        assert repr(self.output("Preprocessor")) == expected
        weather = tables.weather()
        kept = self.feed(weather)
        assert len(kept) == 6
        assert kept.domain == weather.domain
        assert not list(self.widget.Information.active)

    def test_warns_of_too_few_rows_unless_the_linked_knn_asks_for_fewer(self):
        self.use_saved_defaults()
        self.feed(Table("iris"))  # Criteria keeps 4, 1 and 4 rows.
        assert "1 class" in str(self.widget.Information.few_rows)
        for neighbors, is_shown in ((1, 5), True), ((3,), False):
            self.widget.wiring.knn_neighbors = neighbors
            self.widget.wiring_changed()
            assert self.widget.Information.few_rows.is_shown() == is_shown

    def test_says_when_it_kept_far_more_than_asked(self):
        self.use_saved_defaults()
        self.feed(Table("titanic"))
        message = str(self.widget.Information.excess)
        assert "810 rows were kept, far more than the 330 asked for. Only 2 " in message
        assert "Choose Coverage" in message
        self.use_saved_defaults(method="power", min_per_class=20)
        self.feed(Table("iris"))
        assert "Fewest per class" in str(self.widget.Information.excess)

    def test_lists_every_prototype_with_its_values_and_its_rows(self):
        for method in ("Criteria", "Power", "Coverage"):
            self.choose("method", method)
            data = Table("zoo")
            kept, rows = self.feed(data), [int(text) - 1 for text in self.column("Row")]
            assert sorted(data.ids[rows]) == list(kept.ids)
            assert self.column("Name") == list(data.get_column("name")[rows])
            assert self.column("legs") == [str(data[row]["legs"]) for row in rows]
            assert sum(map(int, self.column("Stands for"))) == len(data)

    def test_the_published_setting_is_one_choice(self):
        assert not {"bins", "min_per_class"} & self.first_screen()
        self.choose_preset("As published")
        assert repr(self.output("Preprocessor")) == "CLIFF()"

    def test_zero_and_one_read_as_no_and_yes_on_the_screen_alone(self):
        self.choose_preset("As published")
        self.feed(tables.table(np.repeat([0, 1], 10)[:, None], np.repeat([0, 1], 10)))
        assert self.lines(1)[1::3] == ["1. x0 = no", "1. x0 = yes"]
        assert list(self.output("Criteria").get_column("criterion")) == ["x0 < 0.5", "x0 ≥ 0.5"]

    def test_selecting_prototypes_sends_them_with_their_rows(self):
        self.feed(Table("iris"))
        assert self.output("Selected Data") is None
        self.widget.table.sortByColumn(0, Qt.DescendingOrder)
        self.widget.table.selectRow(1)
        chosen, row = self.output("Selected Data"), int(self.column("Row")[1])
        assert len(chosen) == int(self.column("Stands for")[1])
        assert set(chosen.get_column("Prototype")) == {row}
        assert chosen.get_column("Selected").sum() == 1

        saved = self.widget.settingsHandler.pack_data(self.widget)
        self.widget = self.create_widget(self.kind, stored_settings=saved)
        self.feed(Table("iris"))
        np.testing.assert_array_equal(self.output("Selected Data").X, chosen.X)
        self.feed(Table("iris"))
        assert self.output("Selected Data") is None

    def test_the_picture_keeps_the_distances_of_two_features_and_sizes_the_prototypes(self):
        x = np.random.default_rng(0).random((40, 2)) * [1, 100]
        y = np.where(np.arange(40) < 39, x[:, 0] > 0.5, np.nan)
        self.widget.controls.rescale.click()
        self.feed(tables.table(x, y, n_classes=2))
        dots, discs = self.widget.map.dots, self.widget.map.discs
        expected = pdist(x[:39] / np.ptp(x[:39], axis=0))
        np.testing.assert_allclose(pdist(np.transpose(dots.getData())), expected)
        counts = sorted(map(int, self.column("Stands for")), reverse=True)
        areas = discs.data["size"] ** 2
        np.testing.assert_allclose(areas / areas[0], np.divide(counts, counts[0]), atol=0.06)

    def test_a_click_on_a_prototype_lights_up_its_rows_even_beyond_the_sample(self):
        x = np.random.default_rng(0).random((6000, 2))
        self.use_saved_defaults(method="power", keep_unit="rows", keep_count=2)
        self.feed(tables.table(x, x[:, 0] > 0.9))
        self.widget.show()
        picture = self.widget.map
        assert len(picture.dots.data) == 5000

        def click(x, y):
            place = picture.mapFromScene(picture.getViewBox().mapViewToScene(QPointF(x, y)))
            QTest.mouseClick(picture.viewport(), Qt.LeftButton, pos=place)
            return sum(brush.color().alpha() == 255 for brush in picture.dots.data["brush"])

        small, large = np.transpose(picture.discs.getData())[::-1]
        assert click(*small) == len(self.output("Selected Data")) == (x[:, 0] > 0.9).sum()
        assert click(*(small + large) / 2) == 0
        assert self.output("Selected Data") is None

    def test_keeps_a_number_of_rows_and_says_what_for(self):
        self.choose("keep_unit", "rows")
        self.widget.controls.keep_count.setValue(17)
        self.widget.controls.weighted.click()
        housing = Table("housing")
        plain = housing.transform(Domain(housing.domain.attributes))
        for data, words in (
            (Table("iris"), "classes of iris"),
            (housing, "MEDV"),
            (plain, "no target"),
        ):
            kept = self.feed(data)
            assert (len(kept), kept.W.sum()) == (17, len(data))
            assert words in self.widget.headline.text()
            # A figure on the rows at hand would pass for a score of predicting the target.
            assert ("random sample" in self.report()) == (data is plain)
        assert not self.widget.controls.shares.isEnabled()
        self.choose("method", "Power")
        assert self.output(self.main) is None
        assert "Coverage" in str(self.widget.Error.refused)

    def test_chains_without_data(self):
        self.use_saved_defaults()
        self.send_signal(
            self.widget.Inputs.preprocessor, PreprocessorList([FSS(), ProjectFastMap()])
        )
        self.widget.controls.keep_percent.setValue(2.9)
        steps = self.output("Preprocessor").preprocessors
        assert list(map(repr, steps)) == ["FSS()", "ProjectFastMap()", "CLIFF(keep=0.029)"]

    def test_markup_is_shown_as_typed(self):
        self.feed(tables.accepted()["markup"])
        assert tables.MARKUP not in self.report()
        self.use_saved_defaults()
        self.feed(tables.accepted()["markup"])
        assert tables.MARKUP in self.lines(1)[1]
        assert escape(tables.MARKUP) in self.lines(1, Qt.ToolTipRole)[1]
        assert escape(tables.MARKUP) in self.report()
