import pickle
import re
from ast import literal_eval
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from AnyQt.QtCore import Qt
from AnyQt.QtTest import QTest
from Orange.classification import CalibratedLearner, ThresholdClassifier, TreeLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.preprocess import Continuize, Discretize, Impute, Normalize
from Orange.widgets.tests import base
from Orange.widgets.tests.utils import simulate

from orangecontrib.cliff import CaseLearner, CaseModel, CLIFFLearner, LabelCheck, ProjectFastMap
from orangecontrib.cliff.tutorials import example_paths
from orangecontrib.cliff.tutorials.headless import running, settle
from orangecontrib.cliff.widgets.owcliffinspector import OWCLIFFInspector
from tests import tables
from tests.api.test_reasons import loans
from tests.widgets.contract import WAIT, WidgetContract

TRUE_CLASSES = {"lion": "mammal", "crow": "bird", "wasp": "insect"}


def cells(view):
    """Return a table's text by column, under the first word of each heading."""
    model = view.model()
    return {
        model.headerData(column, Qt.Horizontal).split()[0].rstrip(":"): [
            model.index(row, column).data() for row in range(model.rowCount())
        ]
        for column in range(model.columnCount())
    }


def number(text):
    return float(text.replace(",", "").lstrip("×"))


def houses(price):
    """Return rows of a size and an age, with a price that is a function of both."""
    random = np.random.default_rng(0)
    x = random.uniform(1, 10, size=(200, 2)).round(1)
    columns = [ContinuousVariable("size"), ContinuousVariable("age")]
    y = price(*x.T) * random.uniform(0.95, 1.05, 200)
    return Table.from_numpy(Domain(columns, ContinuousVariable("price")), x, y.round())


def mislabelled_zoo(*names):
    zoo = Table("zoo").copy()
    rows = [list(zoo.get_column("name")).index(name) for name in names or ["lion"]]
    with zoo.unlocked():
        zoo.Y[rows] = zoo.domain.class_var.to_val("fish")
    return zoo, rows[0]


class TestInspector(WidgetContract, base.WidgetTest):
    kind, main = OWCLIFFInspector, "Data"

    def explain(self, model, data):
        inputs = self.widget.Inputs
        self.send_signals([(inputs.model, model), (inputs.data, data)], widget=self.widget)
        return self.output("Data")

    def story(self, row=None):
        """Select a row, and wait for its explanation."""
        if row is not None:
            self.widget.table.select_rows([row])
        self.process_events(lambda: self.widget.view.task is None, WAIT)
        return self.widget.view.story

    def compared(self, row):
        """Select a row, and return each feature's values in it and in its prototype."""
        story = self.story(row)
        name, _, *values = story.columns
        return {name.text(at): [each.text(at) for each in values] for at in story.order}

    def tick(self, feature, title):
        model = self.widget.view.table.model()
        column = [each.title for each in model.columns].index(title.replace(" ", "\n"))
        index = model.index(cells(self.widget.view.table)["Feature"].index(feature), column)
        model.setData(index, Qt.Checked, Qt.CheckStateRole)
        return index.data(Qt.CheckStateRole)

    def table_outputs(self):
        return [self.output(name) for name in ("Data", "Suspects", "Clean Data", "Corrected Data")]

    def reopen(self):
        packed = self.widget.settingsHandler.pack_data(self.widget)
        del packed["savedWidgetGeometry"]
        self.widget = self.create_widget(self.kind, stored_settings=literal_eval(repr(packed)))

    def corrections(self):
        """Return the new class of each animal whose label is changed."""
        data = self.output("Corrected Data")
        changed = data[data.get_column("old label") != data.Y]
        return {str(row["name"]): str(row.get_class()) for row in changed}

    def test_settings_are_literals_and_come_back(self):
        iris = Table("iris")
        self.feed(iris)
        self.widget.table.select_rows([3, 70])
        self.reopen()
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
        said = "Lion is labelled “fish” but looks like “mammal”."
        assert self.widget.view.sentence.text().startswith(said)
        assert said in self.report()
        assert "It is more like" in self.report()
        assert "Confidence" not in listed
        assert list(self.output("Selected Data").ids) == [zoo.ids[lion]]
        suspects, clean = self.output("Suspects"), self.output("Clean Data")
        assert suspects.ids[0] == zoo.ids[lion]
        assert sorted([*suspects.ids, *clean.ids]) == sorted(zoo.ids)
        assert clean.domain == zoo.domain

    def test_a_restored_selection_follows_its_rows(self):
        zoo = Table("zoo")
        self.feed(zoo)
        self.widget.table.selectRow(5)
        chosen = list(self.output("Selected Data").ids)
        saved = self.widget.settingsHandler.pack_data(self.widget)
        restored = self.create_widget(self.kind, stored_settings=saved)
        self.feed(zoo[::-1], restored)
        assert list(self.output("Selected Data", restored).ids) == chosen

    def test_a_row_far_beyond_the_training_range_is_unusual_for_a_case_model(self):
        iris = Table("iris")
        x = iris.X.copy()
        x[7, :3] *= 1000
        self.send_signal(self.widget.Inputs.model, CaseLearner()(iris))
        self.feed(tables.replaced(iris, x))
        assert np.flatnonzero(self.output("Data").get_column("unusual")).tolist() == [7]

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

    def test_says_why_and_what_would_turn_it(self):
        titanic = Table("titanic")[::4]
        model = CaseLearner()(titanic)
        row = [str(each) for each in titanic].index("[first, adult, female | yes]")
        self.explain(model, titanic)
        story, chance = self.story(row), model.predict_proba(titanic[row])[1]
        assert f"“survived = yes”, with a probability of {100 * chance:.0f}" in story.verdict
        assert f"Of all training rows, {100 * titanic.Y.mean():.0f} % are" in story.verdict
        assert story.parts["For “survived = yes”"].startswith("sex = female")
        assert "sex = male (now female)" in story.parts["To turn it"]
        assert self.output("Data").get_column("to turn it")[row] + "." == story.parts["To turn it"]
        assert "sex = male" in self.report()
        assert self.output("Suspects") is self.output("Corrected Data") is None

        assert self.tick("sex", "Cannot change") == Qt.Checked
        assert "sex" not in self.story().parts["To turn it"]
        assert "sex" not in "".join(self.output("Data").get_column("to turn it"))
        self.reopen()
        self.explain(pickle.loads(pickle.dumps(model)), titanic)
        assert "sex" not in self.story().parts["To turn it"]

    def test_tells_how_the_rows_like_a_prototype_turned_out(self):
        data = loans()
        model = CLIFFLearner()(data)
        self.explain(model, data)
        own = model.deciders(data)
        rate = (data.Y[own == own[0]] == model.prototypes.Y[own[0]]).mean()
        said = f"Of the {(own == own[0]).sum()} training rows most like it, {100 * rate:.0f} %"
        assert said in self.story(0).parts["Most like"]
        assert not self.story().pages
        assert f"right for {100 * (model(data) == data.Y).mean():.0f}&" in self.report()

    def test_reasons_are_for_the_chosen_class_and_advice_keeps_its_direction(self):
        data = loans()
        model = CaseLearner()(data)
        self.explain(model, data)
        safest = int(data.X.sum(axis=1).argmin())
        assert self.output("Data").get_column("reason 1")[safest] == ""
        simulate.combobox_activate_item(self.widget.classes, "good")
        assert self.output("Data").get_column("reason 1")[safest].endswith(" = 0")
        assert "debt = 0" in self.story(safest).parts["For “good”"]
        assert "debt" in self.story().parts["To turn it"]
        assert self.tick("debt", "Only down") == Qt.Checked
        assert "debt" not in self.story().parts["To turn it"]
        advice = "".join(self.output("Data").get_column("to turn it"))
        moves = re.findall(r"debt = (\d+) \(now (\d+)\)", advice)
        assert {int(new) < int(old) for new, old in moves} == {True}
        assert self.tick("debt", "Only down") == Qt.Unchecked

    def test_follows_a_cutoff_and_oranges_wrappers(self):
        data = loans()
        plain = CaseLearner(preprocessors=Normalize())(data)
        calibrated = CalibratedLearner(CLIFFLearner("coverage", n_neighbors="auto"))(data)
        wrapped = ThresholdClassifier(plain, 0.2), ThresholdClassifier(calibrated, 0.2), calibrated
        for model in CaseLearner(cutoff={"bad": 0.2})(data), *wrapped:
            self.explain(model, data)
            self.widget.table.select_rows(range(40))
            result = self.output("Data")
            np.testing.assert_array_equal(result.get_column("prediction"), model(data))
            np.testing.assert_allclose(result.get_column("P(bad)"), model(data, model.Probs)[:, 1])
            x = data.X[:40].copy()
            for row, advice in zip(x, result.get_column("to turn it"), strict=False):
                for name, value in re.findall(r"(\w+) = (\d+)", advice.split(";")[0]):
                    row[data.domain.index(name)] = value
            assert (model(tables.replaced(data[:40], x)) != model(data[:40])).all()
            assert ("cut-off for “bad” is 20 %" in self.story().verdict) == (
                model is not calibrated
            )
            assert ("pass mark" in self.report()) == isinstance(model, CaseModel)

    def test_works_the_row_through_the_card(self):
        data = loans()
        model = CaseLearner(2, Normalize())(data)
        self.explain(model, data)
        card = self.story(7).pages["Card"]
        [sheet] = card.sheets
        points = sum(number(line.worked[0][1]) for line in sheet.lines)
        even = number(re.search(r"even at a total of (\d+)", card.rule)[1])
        chance = model.predict_proba(data[7])[int("bad" in sheet.title)]
        assert sheet.examples == ["row 8"]
        assert 1 / (1 + 2 ** ((even - points) / 10)) == pytest.approx(chance, abs=0.005)
        assert sheet.title in self.widget.view.pages["Card"].toPlainText()

    def test_a_grid_adds_up_as_printed(self):
        links = set()
        for price in (
            (lambda s, a: 9000 + 700 * s - 300 * a),
            (lambda s, a: 50 * 2**s / a),
        ):
            data = houses(price)
            model = CaseLearner()(data[10:])
            links.add(model.link)
            self.send_signal(self.widget.Inputs.reference, data[10:])
            result = self.explain(model, data[:10])
            ends = [result.get_column(name) for name in ("low", "high")]
            np.testing.assert_allclose(np.transpose(ends), model.interval(data[:10]))
            table = self.story(3).pages["Comparables"].table
            found = self.output("Comparables")
            assert list(found.ids) == list(
                data.ids[10 + model.comparables(data[3:4], data[10:])[0]]
            )
            assert list(found.get_column("comparable to row")) == [4] * 5
            is_factor = model.link == "log"
            columns = np.array(table).T[2:]
            for column, actual, own in zip(columns, found.Y, model(found), strict=True):
                steps = [number(c) for c in column if c.startswith(("+", "-", "×"))]
                total = actual * np.prod(steps) if is_factor else actual + sum(steps)
                assert number(column[1]) == actual
                assert number(column[-1]) == pytest.approx(total, rel=5e-4 * is_factor, abs=1e-9)
                step = np.prod(steps) * own if is_factor else sum(steps) + own
                assert step == pytest.approx(model(data[3]), rel=2e-3)
            assert table[-1][-1] in self.report()
        assert links == {"identity", "log"}

    def test_compares_within_the_data_and_warns_of_a_useless_reference(self):
        data = loans()
        self.explain(CaseLearner()(data), data)
        grid, found = self.story(0).pages["Comparables"], self.output("Comparables")
        assert data.ids[0] not in found.ids
        assert grid.table[1][2:] == [str(row.get_class()) for row in found]
        for reference in data.transform(Domain(data.domain.attributes)), Table("iris"):
            self.send_signal(self.widget.Inputs.reference, reference)
            assert self.output("Comparables") is None
            assert "no known status" in str(self.widget.Warning.mismatch)
            assert "Card" in self.story().pages
        self.send_signal(self.widget.Inputs.reference, data[1:4])
        assert len(self.output("Comparables")) == 3

    def test_the_overview_tells_how_the_data_differs_from_training(self):
        data = loans()
        model, new = CaseLearner(2, validate=True)(data), data[data.X[:, 1] > 6]
        view = self.widget.view
        self.send_signal(self.widget.Inputs.model, pickle.loads(pickle.dumps(model)))
        assert "Add up the points" in view.currentWidget().toPlainText()
        self.feed(new)
        assert view.currentIndex() == 0
        self.widget.table.clearSelection()
        text = view.currentWidget().toPlainText()
        now, then = (100 * model.predict_proba(each)[:, 1].mean() for each in (new, data))
        assert f"“bad” is {now:.0f} % in this data, and was {then:.0f} % in training" in text
        assert f"this data, it was right for {100 * (model(new) == new.Y).mean():.0f} %" in text
        assert f"its fit, it was right for {100 * model.quality['accuracy']:.0f} %" in text
        name, before, after, way = self.widget.found.overview[0].table[1]
        costs = [model.costs(each)[:, :, 1].sum(axis=1).mean() for each in (new, data)]
        points = abs(costs[0] - costs[1]) * 10 / np.log(2)
        assert (name, way) == ("term, points", "raised it")
        assert abs(number(after) - number(before)) == pytest.approx(points, abs=0.1)
        assert "raised it" in self.report()
        self.widget.table.select_rows([0])
        assert view.currentIndex() == 0

    def test_explains_the_case_models_of_release_030(self):
        folder = Path(tables.__file__).parent / "saved" / "0.3.0" / "objects"
        heart = Table("heart_disease")[:30]
        for name in "cases", "cases-of-a-number":
            model = pickle.loads((folder / f"{name}.pkl").read_bytes())
            assert "low" not in self.explain(model, heart.transform(model.original_domain)).domain
            assert list(self.story().pages) == ["Card", "Comparables"]
            assert "actual mean was" in self.report()

    def test_explains_a_number(self):
        x = np.random.default_rng(0).integers(10, size=(300, 2)).astype(float)
        domain = Domain(
            [ContinuousVariable("size"), ContinuousVariable("noise")], ContinuousVariable("price")
        )
        data = Table.from_numpy(domain, x, 100 * x[:, 0])
        model = CaseLearner()(data)
        result, row = self.explain(model, data), int(x[:, 0].argmax())
        np.testing.assert_allclose(result.get_column("prediction"), model(data))
        assert f"The mean of the training rows is {data.Y.mean():.0f}." in self.story(row).verdict
        assert self.story().parts["Raised by"].startswith("size = 9 (+4")
        assert result.get_column("reason 1")[x[:, 0].argmin()].startswith("size = 0 (-4")
        assert "To turn it" not in self.story().parts

    def test_outputs_have_the_chosen_probability_and_the_reasons(self):
        iris = Table("iris")
        for learner, n_reasoned in (CaseLearner(), 150), (CLIFFLearner(), 2):
            model = learner(iris)
            self.explain(model, iris)
            self.widget.table.select_rows([0, 149])
            simulate.combobox_activate_item(self.widget.classes, "Iris-virginica")
            result, chances = self.output("Data"), model.predict_proba(iris)[:, 2]
            np.testing.assert_allclose(result.get_column("P(Iris-virginica)"), chances)
            top = model.reasons(iris[149:], target="Iris-virginica").argmax()
            texts = result.get_column("reason 1")
            assert texts[149] == f"{iris.domain[top].name} = {iris.X[149, top]:g}"
            advice = result.get_column("to turn it")
            assert (advice != "").sum() == n_reasoned
            assert "gives “Iris-v" in advice[0]
            self.widget.table.sortByColumn(3, Qt.DescendingOrder)
            assert list(chances[self.widget.table.shown_rows()]) == sorted(chances, reverse=True)
            assert list(self.widget.table.selected_rows()) == [0, 149]
        with patch("orangecontrib.cliff.widgets.views.inspection.MAX_REASONED", 3):
            self.widget.table.selectAll()
            assert (self.output("Data").get_column("to turn it") != "").sum() == 3
        assert self.widget.Information.few_reasons.is_shown()

    def test_gives_each_class_its_share_of_suspects(self):
        iris = Table("iris")[:100].copy()
        with iris.unlocked():
            iris.Y[[3, 13]] = 1
        self.feed(iris)
        assert (
            "2 suspects. Suspects make up 4 % of “Iris-versicolor” and none"
            in self.widget.headline.text()
        )
        assert "noisy" not in self.widget.headline.text()
        with patch.object(LabelCheck, "is_noisy", True):
            self.feed(iris)
        assert "noisy by nature" in self.widget.headline.text()

    def test_keys_decide_move_on_and_undo(self):
        zoo, _ = mislabelled_zoo("lion", "crow", "wasp")
        before = zoo.Y.copy()
        self.feed(zoo)
        widget, names = self.widget, zoo.get_column("name")
        first, second, third, *_ = names[widget.table.shown_rows()]
        widget.show()
        widget.activateWindow()
        assert QTest.qWaitForWindowActive(widget)
        QTest.keyClick(widget.table, Qt.Key_A)
        assert self.corrections() == {first: TRUE_CLASSES[first]}
        assert names[widget.table.current_row()] == second
        QTest.keyClick(widget.table, Qt.Key_K)
        simulate.combobox_activate_item(widget.review.classes, "reptile")
        assert self.corrections() == {first: TRUE_CLASSES[first], third: "reptile"}
        assert cells(widget.table)["Your"][1:3] == ["kept", "→ reptile"]
        assert widget.review.count.text().startswith("Reviewed 3 rows and changed 2;")
        QTest.keyClick(widget.table, Qt.Key_U)
        assert self.corrections() == {first: TRUE_CLASSES[first]}
        assert names[widget.table.current_row()] == third
        np.testing.assert_array_equal(zoo.Y, before)
        np.testing.assert_array_equal(self.output("Corrected Data").ids, zoo.ids)

    def test_saved_decisions_follow_their_rows_or_are_reported(self):
        zoo, lion = mislabelled_zoo()
        self.feed(zoo[:80])
        self.widget.review.accept.click()
        self.output("Data")
        self.reopen()
        self.feed(zoo[::-1])
        assert self.corrections() == {"lion": "mammal"}
        # The leopard differs from the lion in name alone.
        self.feed(zoo[np.arange(len(zoo)) != lion])
        assert self.corrections() == {}
        assert "1 saved decision" in str(self.widget.Warning.lost_decisions)
        self.widget.review.forget.click()
        assert not self.widget.decisions
        assert not self.widget.Warning.lost_decisions.is_shown()
        self.widget.review.undo.click()
        self.feed(zoo)
        assert self.corrections() == {"lion": "mammal"}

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
                learner = CaseLearner() if len(name) % 2 else CLIFFLearner()
                assert len(self.explain(learner(data), data)) == len(data)
                assert "To turn it" in self.story().parts
                assert all(cells(self.widget.view.table).values())
                assert not self.widget.Information.unknown_classes.is_shown()
                assert tables.MARKUP not in self.report()
        assert self.explain(CLIFFLearner()(data), data[:0]) is None
        assert "no rows" in str(self.widget.Error.refused)

    def test_shows_own_values_behind_preprocessors(self):
        heart = Table("heart_disease")[:80]
        for steps in [Impute(), Continuize(), Normalize()], [Discretize()], [ProjectFastMap()]:
            model = CLIFFLearner(preprocessors=steps)(heart)
            self.explain(pickle.loads(pickle.dumps(model)), heart)
            decider = heart[list(heart.ids).index(model.prototypes.ids[model.deciders(heart)[1]])]
            shown = self.compared(1)
            assert set(shown) <= {var.name for var in heart.domain.attributes}
            assert shown["age"][:2] == ["67", str(decider["age"])]
            assert shown["chest pain"][:2] == ["asymptomatic", str(decider["chest pain"])]

    def test_a_column_of_0_and_1_reads_as_no_and_yes(self):
        x = np.column_stack([np.arange(60) % 2, np.arange(60) // 30, np.arange(60) % 3])
        columns = [DiscreteVariable("pool", ("0", "1")), *map(ContinuousVariable, ["shed", "cars"])]
        data = Table.from_numpy(Domain(columns, ContinuousVariable("price")), x, x @ [5, 3, 1])
        self.explain(CaseLearner()(data), data)
        assert self.compared(1) == {"pool": ["yes"], "shed": ["no"], "cars": ["1"]}

    def test_shows_the_datas_values_for_a_model_of_normalized_ones(self):
        heart = Table("heart_disease")
        self.explain(CLIFFLearner()(Normalize()(heart)), heart)
        assert self.compared(1)["age"][0] == "67"

    def test_says_when_features_are_not_the_datas_own(self):
        path = Path(tables.__file__).parent / "saved" / "0.1.0" / "behind-fastmap.pkcls"
        self.explain(pickle.loads(path.read_bytes()), Table("heart_disease"))
        assert "FM1" in self.compared(0)
        assert "preprocessors" in self.story().parts["Note"]
        assert "in this data" in self.story().verdict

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


def test_the_example_ends_in_a_corrected_file(tmp_path):
    [path] = [each for each in example_paths() if "wrong-labels" in each.name]
    with running(path) as workflow:
        widgets = {node.title: workflow.widget_for_node(node) for node in workflow.nodes}
        inspector, saver = widgets["CLIFF Inspector"], widgets["Save Data"]
        for _ in inspector.found.findings.check.indices:
            inspector.review.accept.click()
        settle(workflow)
        saver.filename = str(tmp_path / "zoo.tab")
        saver.do_save()
    saved, truth = Table(saver.filename), Table("zoo").Y
    assert (truth != saved.Y).sum() < (saved.get_column("old label") != truth).sum() / 2
