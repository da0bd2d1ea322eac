import numpy as np
from Orange.data import Table
from Orange.widgets.evaluate.owpredictions import OWPredictions
from Orange.widgets.tests import base

from orangecontrib.cliff import FSS
from orangecontrib.cliff.widgets.owcliffknn import OWCLIFFkNN
from tests import tables
from tests.widgets.contract import WidgetContract


class TestCLIFFkNN(WidgetContract, base.WidgetTest):
    kind, main = OWCLIFFkNN, "Prototypes"
    other_settings = {
        "auto_apply": False,
        "learner_name": tables.MARKUP,
        "method": "power",
        "keep_percent": 30.0,
        "bins": 4,
        "min_per_class": 2,
        "balance": True,
        "n_neighbors": 3,
        "weigh_features": False,
    }

    def test_sends_a_learner_without_data(self):
        assert repr(self.output("Learner")) == "CLIFFLearner()"
        assert self.output("Learner").name == "CLIFF kNN"
        assert self.output("Model") is None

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
