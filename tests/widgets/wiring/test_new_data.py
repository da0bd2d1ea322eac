"""A learner's widget says what Predictions will not."""

import pytest
from Orange.data import Domain, Table

from orangecontrib.cliff.tutorials.headless import running
from tests.widgets.wiring.canvas import NAMES, links_of, node, settle, widget, wire

NAMES.setdefault("cases", "CLIFF Cases")
IRIS = Table("iris")
SHORT = IRIS.transform(Domain(IRIS.domain.attributes[:3], IRIS.domain.class_var))
each_learner = pytest.mark.parametrize("name", ["learner", "cases"])


@each_learner
def test_a_drag_takes_the_learner_to_scores_and_the_model_to_predictions(name):
    with running() as workflow:
        wire(workflow, f"{name} > score, {name} > predict")
        expected = {f"{name}.Learner > score.Learner", f"{name}.Model > predict.Predictors"}
        assert links_of(workflow) == expected


@each_learner
def test_the_warning_follows_the_data_and_the_links(name):
    with running() as workflow:
        wire(workflow, f"file > {name}, {name} > predict, other file > predict")

        def told(source=None, data=None):
            if source:
                widget(workflow, source).Outputs.data.send(data)
            settle(workflow)
            message = widget(workflow, name).Warning.new_data
            return str(message) if message.is_shown() else ""

        assert told("other file", SHORT) == ""
        assert told("file", IRIS).startswith(
            "predict: The new data does not match the training data in 'petal width'.\nAbsent"
        )
        assert told("other file", IRIS) == ""
        assert "'petal width'" in told("other file", SHORT)
        workflow.remove_link(workflow.links[1])
        assert told() == ""
        wire(workflow, f"{name} > predict")
        assert "'petal width'" in told()
        workflow.remove_node(node(workflow, "predict"))
        assert told() == ""
