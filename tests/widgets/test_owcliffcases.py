import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyqtgraph as pg
from AnyQt.QtGui import QFont, QPainter, QPicture
from AnyQt.QtWidgets import QApplication, QMessageBox
from Orange.data import Table
from Orange.preprocess import Normalize
from Orange.widgets.tests import base

from orangecontrib.cliff.widgets.owcliffcases import OWCLIFFCases
from tests import tables
from tests.widgets.contract import WidgetContract


class TestCLIFFCases(WidgetContract, base.WidgetTest):
    kind, main = OWCLIFFCases, "Cases"
    other_settings = {
        "auto_apply": False,
        "learner_name": tables.MARKUP,
        "count": 36,
        "selection": [],
    }

    def refuses(self, name):
        return name in tables.refused() and name != "numeric target"

    def select(self, case):
        self.widget.cards.setCurrentIndex(self.widget.cards.model().index(case, 0))

    def export(self, name, chosen="Web page (*.html)"):
        with patch("AnyQt.QtWidgets.QFileDialog.getSaveFileName", return_value=(str(name), chosen)):
            self.widget.export_button.click()

    def test_a_wild_target_is_named_while_it_is_there(self):
        data = Table("housing")[:100].copy()
        with data.unlocked():
            data.Y[0] = 999_999
        self.feed(data)
        assert "In 1 row, the target 'MEDV'" in str(self.widget.Warning.wild_target)
        self.feed(data[1:])
        assert not self.widget.Warning.wild_target.is_shown()

    def check_accepted(self, data):
        for case in range(self.widget.cards.count()):
            self.select(case)
            assert f"ase {case + 1}" in self.widget.costs.caption.text()
            assert not self.widget.costs.grab().isNull()

    def test_sends_a_learner_without_data(self):
        assert repr(self.output("Learner")) == "CaseLearner()"
        assert self.output("Learner").name == "CLIFF Cases"
        assert not self.widget.export_button.isEnabled()

    def test_too_few_cases_are_refused(self):
        self.widget.controls.count.setValue(2)
        assert self.feed(Table("iris")) is None
        assert "at least 3" in str(self.widget.Error.refused)

    def test_a_selected_card_sends_its_rows_and_comes_back(self):
        iris = Table("iris")
        self.feed(iris)
        owners = self.output("Model").memberships(iris).argmax(axis=1)
        np.testing.assert_array_equal(self.output("Data").get_column("Case"), owners)
        assert self.output("Selected Data") is None
        self.select(1)
        np.testing.assert_array_equal(self.output("Selected Data").ids, iris.ids[owners == 1])
        saved = self.widget.settingsHandler.pack_data(self.widget)
        restored = self.create_widget(self.kind, stored_settings=saved)
        self.feed(iris, restored)
        assert len(self.output("Selected Data", restored)) == (owners == 1).sum()

    def test_the_plots_show_the_models_costs(self):
        iris = Table("iris")
        self.feed(iris)
        self.select(0)
        model = self.output("Model")
        expected = model.costs(iris)[:, 0, model.cards[0].traits[0].feature]
        items = self.widget.costs.plots[0].getPlotItem().items
        (curve,) = (item for item in items if isinstance(item, pg.PlotCurveItem))
        (dot,) = (item for item in items if isinstance(item, pg.ScatterPlotItem))
        assert 0.95 * expected.max() <= curve.yData.max() <= expected.max()
        assert np.interp(dot.getData()[0], curve.xData, curve.yData) == [0]

    def test_dates_are_named_below_their_curve_in_a_large_font(self):
        self.addCleanup(QApplication.setFont, QApplication.font())
        QApplication.setFont(QFont(QApplication.font().family(), 12))
        self.widget = self.create_widget(OWCLIFFCases)
        self.feed(tables.accepted()["time, metas, weights"])
        self.select(0)
        self.widget.show()
        self.process_events()
        axis = self.widget.costs.plots[0].getAxis("bottom")
        picture = QPicture()
        painter = QPainter(picture)
        *_, labels = axis.generateDrawSpecs(painter)
        painter.end()
        assert [text[:5] for *_, text in labels] == ["2020-", "2020-"]

    def test_the_report_holds_the_cards(self):
        self.feed(Table("zoo"))
        assert "<li>milk is 1</li>" in self.report()

    def test_export_asks_before_the_added_ending_replaces_a_file(self):
        self.feed(Table("iris"))
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "iris.sql")).write_text("mine")
            for answer in QMessageBox.No, QMessageBox.Yes:
                with patch.object(QMessageBox, "question", return_value=answer):
                    self.export(Path(folder, "iris"), "SQL query (*.sql)")
                assert (path.read_text() == "mine") == (answer == QMessageBox.No)

    def test_export_writes_the_chosen_kind_of_file_or_says_why_not(self):
        self.feed(Table("iris"))
        with tempfile.TemporaryDirectory() as folder:
            self.export(Path(folder, "model"), "SQL query (*.sql)")
            assert 'FROM "iris"' in Path(folder, "model.sql").read_text(encoding="utf-8")
            self.export(Path(folder, "absent", "model.html"))
            assert self.widget.Error.not_exported.is_shown()
            self.send_signal(self.widget.Inputs.preprocessor, Normalize())
            assert self.output("Model")
            self.export(Path(folder, "scaled.html"))
            assert self.widget.Error.not_exported.is_shown()
            assert [each.name for each in Path(folder).iterdir()] == ["model.sql"]
