from html import escape

from Orange.data import Table
from Orange.preprocess import PreprocessorList
from Orange.widgets.tests import base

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
        "balance": True,
    }

    def lines(self, label):
        heading = self.widget.view.topLevelItem(label)
        return [heading, *map(heading.child, range(heading.childCount()))]

    def test_shows_the_weather_criteria(self):
        self.feed(tables.weather())
        assert [[line.text(column) for column in range(3)] for line in self.lines(1)] == [
            ["play = yes: kept 1 of 9", "", "9"],
            ["humidity = normal", "0.3673", "6"],
            ["windy = FALSE", "0.3214", "4"],
            ["forecast = overcast", "0.2857", "1"],
            ["Quota 1.35. Stopped: within the quota", "", ""],
        ]
        assert [line.data(2, BAR_ROLE).share for line in self.lines(1)[:4]] == [
            1,
            6 / 9,
            4 / 9,
            1 / 9,
        ]
        assert [len(each) for each in self.table_outputs()] == [2, 12, 14, 7]

    def test_warns_of_fewer_rows_than_five(self):
        self.feed(Table("iris"))
        assert "3 classes" in str(self.widget.Information.few_rows)
        self.widget.controls.min_per_class.setValue(5)
        self.output(self.main)
        assert not self.widget.Information.few_rows.is_shown()

    def test_the_other_methods_explain_their_prototypes(self):
        for method, measure in ("Power", "log power"), ("Coverage", "stands for"):
            self.choose("method", method)
            for name, data in tables.accepted().items():
                with self.subTest(name, method=method):
                    assert len(self.feed(data)) == len(self.output("Criteria"))
                    assert measure in self.output("Data").domain
                    assert int(self.lines(0)[1].text(1)) == self.output("Criteria")[0]["row"]

    def test_chains_without_data(self):
        self.send_signal(
            self.widget.Inputs.preprocessor, PreprocessorList([FSS(), ProjectFastMap()])
        )
        self.widget.controls.keep_percent.setValue(2.9)
        steps = self.output("Preprocessor").preprocessors
        assert list(map(repr, steps)) == ["FSS()", "ProjectFastMap()", "CLIFF(keep=0.029)"]

    def test_markup_is_shown_as_typed(self):
        self.feed(tables.accepted()["markup"])
        assert tables.MARKUP in self.lines(0)[1].text(0)
        assert escape(tables.MARKUP) in self.lines(0)[1].toolTip(0)
        assert escape(tables.MARKUP) in self.report()
