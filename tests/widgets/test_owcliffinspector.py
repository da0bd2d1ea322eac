import pickle
from ast import literal_eval
from unittest.mock import patch

import numpy as np
import pytest
from AnyQt.QtCore import Qt
from Orange.classification import TreeLearner
from Orange.data import DiscreteVariable, Domain, Table
from Orange.preprocess import Continuize, Discretize, Impute, Normalize
from Orange.widgets.tests import base

from orangecontrib.cliff import CLIFFLearner, ProjectFastMap
from orangecontrib.cliff.widgets.owcliffinspector import OWCLIFFInspector
from tests import tables
from tests.widgets.contract import WidgetContract


def cells(view):
    """Return a table's text by column, under the first word of each heading."""
    model = view.model()
    return {
        model.headerData(column, Qt.Horizontal).split()[0].rstrip(":"): [
            model.index(row, column).data() for row in range(model.rowCount())
        ]
        for column in range(model.columnCount())
    }


def mislabelled_zoo():
    zoo = Table("zoo").copy()
    lion = list(zoo.get_column("name")).index("lion")
    with zoo.unlocked():
        zoo.Y[lion] = zoo.domain.class_var.to_val("fish")
    return zoo, lion


class TestInspector(WidgetContract, base.WidgetTest):
    kind, main = OWCLIFFInspector, "Data"
    # It has no control but the selection.
    test_controls_have_tooltips = None

    def explain(self, model, data):
        inputs = self.widget.Inputs
        self.send_signals([(inputs.model, model), (inputs.data, data)], widget=self.widget)
        return self.output("Data")

    def compared(self, row):
        """Select a row, and return each feature's cells."""
        self.widget.table.select_rows([row])
        model = self.widget.view.table.columns_model
        rows = ([column.text(place) for column in model.columns] for place in model.rows)
        return {name: values for name, *values in rows}

    def test_settings_are_literals_and_come_back(self):
        iris = Table("iris")
        self.feed(iris)
        self.widget.table.select_rows([3, 70])
        packed = self.widget.settingsHandler.pack_data(self.widget)
        del packed["savedWidgetGeometry"]
        self.widget = self.create_widget(self.kind, stored_settings=literal_eval(repr(packed)))
        # As a workflow opens, the model arrives after the data.
        self.feed(iris)
        self.send_signal(self.widget.Inputs.model, CLIFFLearner()(iris), widget=self.widget)
        assert list(self.output("Selected Data").ids) == list(iris.ids[[3, 70]])
        assert list(self.widget.table.selected_rows()) == [3, 70]

    def test_waits_for_apply(self):
        self.widget.auto_apply = False
        self.feed(Table("iris"))
        self.widget.table.select_rows([3, 4])
        assert self.widget.view.sentence.text().startswith(("Row 4 ", "Row 5 "))
        assert len(self.output("Selected Data")) == 1
        self.commit_and_wait()
        assert len(self.output("Selected Data")) == 2

    def test_opens_on_the_wrong_label(self):
        zoo, lion = mislabelled_zoo()
        self.feed(zoo)
        listed = {title: column[0] for title, column in cells(self.widget.table).items()}
        assert {"Row": "lion", "Label": "fish", "Looks": "mammal"}.items() <= listed.items()
        assert "suspect" in listed["Flags"]
        said = "Lion is labelled “fish” but looks like “mammal”: it is more like"
        assert self.widget.view.sentence.text().startswith(said)
        assert said in self.report()
        assert "toward" in self.report()
        assert list(self.output("Selected Data").ids) == [zoo.ids[lion]]
        suspects, clean = self.output("Suspects"), self.output("Clean Data")
        assert suspects.ids[0] == zoo.ids[lion]
        assert sorted([*suspects.ids, *clean.ids]) == sorted(zoo.ids)
        assert clean.domain == zoo.domain

    def test_selection_skips_rows_of_unknown_class_and_follows_sorting(self):
        data = tables.accepted()["unknown classes"]
        self.feed(data)
        self.widget.table.sortByColumn(0, Qt.AscendingOrder)
        assert cells(self.widget.table)["Row"][3:5] == ["row 5", "row 7"]
        with patch.object(self.widget.Outputs.clean_data, "send") as send:
            self.widget.table.selectRow(4)
            assert list(self.output("Selected Data").ids) == [data.ids[6]]
        send.assert_not_called()
        assert list(np.flatnonzero(self.output("Data").get_column("Selected"))) == [6]
        assert self.widget.view.sentence.text().startswith("Row 7 ")
        self.widget.table.clearSelection()
        assert self.output("Selected Data") is None

    def test_the_pulls_are_those_of_arithmetic(self):
        training = tables.table([[0, 0], [10, 10]], [0, 1])
        model = CLIFFLearner(keep=1.0, weigh_features=False)(training)
        self.explain(model, tables.table([[1, 6]], [1]))
        # x0 pulls 9² - 1² = 80 toward the first row, and x1 pulls 6² - 4² = 20 toward the second.
        assert self.compared(0) == {"x0": ["1", "0", "80 %", "10"], "x1": ["6", "0", "20 %", "10"]}
        bar = self.widget.view.table.columns_model.columns[3].bar
        assert [bar(0).share, bar(1).share] == pytest.approx([-1, 0.25])
        assert self.widget.view.sentence.text() == (
            "Row 1 is labelled “c1” but predicted “c0”: "
            "it is more like prototype 1 than prototype 2, mainly in x0."
        )
        assert self.output("Suspects") is self.output("Clean Data") is None
        assert "in combination" not in self.widget.view.footer.text()

    def test_says_why_a_feature_pulls_against_its_own_values(self):
        training = tables.table([[0, 0], [10, 10]], [0, 1])
        model = CLIFFLearner(keep=1.0, weigh_features=False)(training)
        why = model.explain(row := tables.table([[1, 0]], [0]))
        # The row has the prototype's x1, which a learned mix of features can turn into a push.
        why.contributions[0, 1] *= -0.1
        with patch.object(model, "explain", return_value=why):
            self.explain(model, row)
        assert "in combination" in self.widget.view.footer.text()

    def test_wrong_predictions_come_first_whatever_the_order_of_classes(self):
        iris = Table("iris")
        model = CLIFFLearner(keep=0.05)(iris[::2])
        wrong = {f"row {row + 1}" for row in np.flatnonzero(model(iris) != iris.Y)}
        target = DiscreteVariable("iris", iris.domain.class_var.values[::-1])
        self.explain(
            model, Table.from_numpy(Domain(iris.domain.attributes, target), iris.X, 2 - iris.Y)
        )
        listed = cells(self.widget.table)
        assert wrong
        assert set(listed["Row"][: len(wrong)]) == wrong
        assert sum("wrong" in flags for flags in listed["Flags"]) == len(wrong)

    def test_explains_rows_without_labels(self):
        iris = Table("iris")
        model = CLIFFLearner()(iris)
        result = self.explain(model, iris.transform(Domain(iris.domain.attributes)))
        np.testing.assert_array_equal(result.get_column("prediction"), model(iris))
        assert "Label" not in cells(self.widget.table)
        assert not [each for group in self.widget.message_groups for each in group.active]

    def test_awkward_tables_are_explained(self):
        for name, data in tables.accepted().items():
            with self.subTest(name):
                assert len(self.explain(CLIFFLearner()(data), data)) == len(data)
                assert all(cells(self.widget.view.table).values())
                assert not self.widget.Information.unknown_classes.is_shown()
                assert tables.MARKUP not in self.report()
        assert self.explain(CLIFFLearner()(data), data[:0]) is None
        assert "no rows" in str(self.widget.Error.refused)

    def test_shows_own_values_behind_preprocessors(self):
        heart = Table("heart_disease")
        for steps in [Impute(), Continuize(), Normalize()], [Discretize()]:
            model = CLIFFLearner(preprocessors=steps)(heart)
            self.explain(model, heart)
            decider = heart[list(heart.ids).index(model.prototypes.ids[model.deciders(heart)[1]])]
            shown = self.compared(1)
            assert set(shown) <= {var.name for var in heart.domain.attributes}
            assert shown["age"][:2] == ["67", str(decider["age"])]
            assert shown["chest pain"][:2] == ["asymptomatic", str(decider["chest pain"])]

    def test_a_saved_model_is_traced_as_far_as_it_can_be_undone(self):
        heart = Table("heart_disease")
        model = CLIFFLearner(preprocessors=[Impute(), Continuize(), Normalize()])(heart)
        decider = heart[list(heart.ids).index(model.prototypes.ids[model.deciders(heart)[1]])]
        self.explain(pickle.loads(pickle.dumps(model)), heart)
        shown = self.compared(1)
        assert shown["age"][:2] == ["67", str(decider["age"])]
        assert shown["chest pain=asymptomatic"][0] == "1"

    def test_says_when_features_are_not_the_datas_own(self):
        iris = Table("iris")
        self.explain(CLIFFLearner(preprocessors=ProjectFastMap())(iris), iris)
        assert set(self.compared(0)) == {"FM1", "FM2"}
        assert "preprocessors" in self.widget.view.footer.text()

    def test_warns_of_data_that_does_not_match(self):
        iris = Table("iris")
        model = CLIFFLearner()(iris)
        self.explain(model, iris[:, 1:])
        assert "sepal length" in str(self.widget.Warning.mismatch)
        assert self.compared(0)["sepal length"][0] == "?"
        assert self.explain(model, Table("zoo")) is None
        assert "Edit Domain" in str(self.widget.Error.refused)
        assert self.explain(model, iris)
        assert not [*self.widget.Warning.active, *self.widget.Error.active]

    def test_another_kind_of_model_gets_a_message(self):
        iris = Table("iris")
        assert self.explain(TreeLearner()(iris), iris) is None
        assert "CLIFF kNN" in str(self.widget.Error.other_model)
        assert self.explain(None, iris)
        assert not list(self.widget.Error.active)
