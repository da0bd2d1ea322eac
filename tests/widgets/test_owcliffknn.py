import numpy as np
from Orange.data import Table
from Orange.widgets.evaluate.owpredictions import OWPredictions
from Orange.widgets.tests import base

from orangecontrib.cliff import FSS
from orangecontrib.cliff.tutorials.headless import running
from orangecontrib.cliff.widgets.owcliffknn import OWCLIFFkNN
from tests import tables
from tests.widgets.contract import WidgetContract
from tests.widgets.wiring.canvas import widget, wire


class TestCLIFFkNN(WidgetContract, base.WidgetTest):
    kind, main = OWCLIFFkNN, "Prototypes"
    other_settings = {
        "auto_apply": False,
        "learner_name": tables.MARKUP,
        "method": "power",
        "keep_percent": 30.0,
        "bins": 4,
        "min_per_class": 2,
        "shares": "equal",
        "keep_unit": "rows",
        "keep_count": 30,
        "n_neighbors": 3,
        "weigh_features": False,
    }

    def test_sends_a_learner_without_data(self):
        assert repr(self.output("Learner")) == "CLIFFLearner(n_neighbors='auto')"
        assert self.output("Learner").name == "CLIFF kNN"
        assert self.output("Model") is None

    def test_the_published_setting_is_one_choice(self):
        assert not {"bins", "min_per_class"} & self.first_screen()
        self.choose_preset("As published")
        assert (
            repr(self.output("Learner")) == "CLIFFLearner(method='criteria', weigh_features=False)"
        )

    def test_the_model_works_in_predictions(self):
        data, predictions = tables.mixed(), self.create_widget(OWPredictions)
        self.widget.learner_name = "mine"
        self.send_signal(self.widget.Inputs.preprocessor, FSS(1, score="gain"))
        assert self.feed(data).X.shape == (9, 1)
        self.send_signal(predictions.Inputs.predictors, self.output("Model"), 1, widget=predictions)
        self.send_signal(predictions.Inputs.data, data, widget=predictions)
        results = self.output("Evaluation Results", predictions)
        np.testing.assert_array_equal(results.predicted, [data.Y])
        assert results.learner_names == ["mine"]

    def test_says_when_prototypes_are_fewer_than_neighbours(self):
        self.widget.controls.n_neighbors.setValue(30)
        self.feed(Table("iris"))
        assert "22 prototypes" in str(self.widget.Information.fewer)

    def test_a_name_with_markup_stays_text(self):
        self.widget.learner_name = tables.MARKUP
        self.feed(tables.mixed())
        assert tables.MARKUP not in self.report()

    def test_a_saved_widget_keeps_one_neighbour_and_its_balance(self):
        saved = {"__version__": 1, "balance": True}
        self.widget = self.create_widget(self.kind, stored_settings=saved)
        assert repr(self.output("Learner")) == "CLIFFLearner(shares='equal')"

    def test_renaming_the_node_renames_the_learner_unless_it_has_a_name(self):
        self.feed(tables.mixed())
        self.widget.setCaption("Few rows")
        assert self.output("Learner").name == self.output("Model").name == "Few rows"
        self.widget.learner_name = "mine"
        self.widget.settings_changed()
        self.widget.setCaption("Other")
        assert self.output("Learner").name == "mine"

    def test_shows_the_prototypes_number_and_the_heaviest_feature_first(self):
        x, y = tables.arrays(200)
        self.feed(tables.table(x[:, ::-1][:, :3], y))
        model = self.widget.table.model()
        assert "30 of 200" in self.widget.headline.text()
        assert [model.index(0, column).data() for column in range(2)] == ["x2", "1.00"]
        assert model.rowCount() == 3


def test_adaboost_refuses_the_learner_before_it_fails():
    with running() as workflow:
        wire(workflow, "learner > boost")
        assert widget(workflow, "boost").Error.no_weight_support.is_shown()
