import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from AnyQt.QtCore import QUrl
from AnyQt.QtWidgets import QMessageBox
from Orange.data import Table
from Orange.preprocess import Normalize
from Orange.widgets.tests import base
from Orange.widgets.tests.utils import simulate

from orangecontrib.cliff import CaseLearner
from orangecontrib.cliff.widgets.owcliffcases import _FORMATS, OWCLIFFCases
from tests import tables
from tests.widgets.contract import WidgetContract

SQL = list(_FORMATS)[2]


class TestCLIFFCases(WidgetContract, base.WidgetTest):
    kind, main = OWCLIFFCases, "Cases"
    other_settings = {
        "auto_apply": False,
        "learner_name": tables.MARKUP,
        "count": 36,
        "traits": 1,
        "cutoff_class": "",
        "cutoff_percent": 20.0,
        "directions": {},
        "selected_parts": [],
        "selection": [],
    }

    def refuses(self, name):
        return name in tables.refused() and name != "numeric target"

    def setUp(self):
        if self.is_contract_test:
            # Five more fits for each table would test nothing more here.
            skipping = patch.object(CaseLearner, "_validated", lambda _, model, *rest: model)
            skipping.start()
            self.addCleanup(skipping.stop)
        super().setUp()

    def select(self, address):
        self.widget.cards.anchorClicked.emit(QUrl(address))
        return self.output("Selected Data")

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
        assert "training row" in self.widget.cards.toPlainText()
        assert self.select("case:0")

    def test_sends_a_learner_without_data(self):
        assert repr(self.output("Learner")) == "CaseLearner()"
        assert self.output("Learner").name == "CLIFF Cases"
        assert not self.widget.export_button.isEnabled()

    def test_the_limits_of_one_table_are_not_the_next_widgets_defaults(self):
        self.widget.count = self.widget.traits = 1
        self.widget.settingsHandler.update_defaults(self.widget)
        fresh = self.create_widget(type(self.widget), reset_default_settings=False)
        assert (fresh.count, fresh.traits) == (0, 0)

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
        np.testing.assert_array_equal(self.select("case:1").ids, iris.ids[owners == 1])
        saved = self.widget.settingsHandler.pack_data(self.widget)
        for settings in saved, {"selection": [int(np.argmax(owners == 1)) + 1]}:
            restored = self.create_widget(self.kind, stored_settings=settings)
            self.feed(iris, restored)
            assert len(self.output("Selected Data", restored)) == (owners == 1).sum()
        assert self.select("case:1") is None

    def test_a_selected_trait_or_value_sends_its_rows(self):
        data = Table("heart_disease")
        self.feed(data)
        lines = {line.name: line for line in self.widget.cards.printout.sheets[0].lines}
        is_male = data.get_column("gender") == data.domain["gender"].values.index("male")
        assert set(self.select(f"trait:{lines['gender'].trait}").ids) == set(data.ids[is_male])
        assert set(self.select(f"trait:{lines['gender'].trait}:1").ids) == set(data.ids[~is_male])
        line = lines["major vessels colored"]
        vessels = data.get_column(line.name)
        assert line.entries[0].label == "up to 0"
        assert len(self.select(f"trait:{line.trait}:0")) == (vessels == 0).sum()
        blanks = self.select(f"trait:{line.trait}:{len(line.entries) - 1}")
        assert len(blanks) == np.isnan(vessels).sum()

    def test_the_cards_come_before_the_score_which_only_the_model_carries(self):
        shown = []
        self.widget.cards.textChanged.connect(lambda: shown.append(self.widget.cards.toPlainText()))
        self.feed(Table("heart_disease"))
        assert "held out" not in next(filter(None, shown))
        assert "On 303 rows held out" in shown[-1]
        assert self.output("Model").quality["AUC"] > 0.8
        assert self.output("Learner")(Table("iris")).quality is None
        assert self.output("Model")._repr_html_() in self.report()

    def test_a_cost_sets_the_cutoff_and_a_direction_reaches_the_learner(self):
        data = Table("heart_disease")
        self.feed(data)
        decisions = self.widget.decisions
        assert not decisions.area.isVisibleTo(self.widget)
        simulate.combobox_activate_item(decisions.classes, "1")
        decisions.cost.setValue(5)
        simulate.combobox_activate_item(decisions.table.cellWidget(0, 1), "Favours 1")
        assert self.output("Learner").cutoff == {"1": pytest.approx(1 / 6)}
        assert self.output("Learner").monotonic_cst == {"age": 1}
        model = self.output("Model")
        np.testing.assert_array_equal(model(data), model.predict_proba(data)[:, 1] >= 1 / 6)
        assert "Of the flagged" in self.widget.cards.toPlainText()
        assert self.feed(Table("iris")) is None
        assert "'age'" in str(self.widget.Error.refused)
        assert decisions.table.item(0, 0).text() == "age"

    def test_export_asks_before_the_added_ending_replaces_a_file(self):
        self.feed(Table("iris"))
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "iris.sql")).write_text("mine")
            for answer in QMessageBox.No, QMessageBox.Yes:
                with patch.object(QMessageBox, "question", return_value=answer):
                    self.export(Path(folder, "iris"), SQL)
                assert (path.read_text() == "mine") == (answer == QMessageBox.No)

    def test_export_writes_the_chosen_kind_of_file_or_says_why_not(self):
        data = Table("iris")
        data.name = "sales.2024"
        self.feed(data)
        with tempfile.TemporaryDirectory() as folder:
            self.export(Path(folder, "model"), SQL)
            assert 'FROM "sales_2024"' in Path(folder, "model.sql").read_text(encoding="utf-8")
            self.export(Path(folder, "absent", "model.html"))
            assert self.widget.Error.not_exported.is_shown()
            self.send_signal(self.widget.Inputs.preprocessor, Normalize())
            assert self.output("Model")
            self.export(Path(folder, "scaled.html"))
            assert self.widget.Error.not_exported.is_shown()
            assert [each.name for each in Path(folder).iterdir()] == ["model.sql"]
