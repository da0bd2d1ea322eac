"""The warnings about misleading wirings, in real workflows."""

import pytest

from orangecontrib.cliff.tutorials.headless import running
from tests.widgets.wiring.canvas import warnings, widget, wire

BY_FEATURES = "file.Data > columns.Data, fss.Features > columns.Features"
SCORED = "file.Data > score.Data"
SPLIT = "file.Data > split.Data, split.Remaining Data > score.Test Data"


CASES = {
    "cliff.Prototypes > score.Data": ["cliff leak"],
    "cliff.Remaining Data > score.Data": ["cliff leak"],
    f"{SCORED}, cliff.Prototypes > score.Test Data": ["cliff leak"],
    "cliff.Prototypes > score.Data, cliff.Remaining Data > score.Test Data": ["cliff leak"],
    "file.Data > cliff.Data, cliff.Prototypes > score.Data, file.Data > score.Test Data": [
        "cliff leak"
    ],
    "fss.Reduced Data > cliff.Data, cliff.Prototypes > score.Data": ["cliff leak", "fss leak"],
    f"{BY_FEATURES}, file.Data > fss.Data, columns.Data > score.Data": ["fss leak"],
    (
        f"{BY_FEATURES}, file.Data > fss.Data, columns.Data > split.Data, "
        "split.Data Sample > score.Data, split.Remaining Data > score.Test Data"
    ): ["fss leak"],
    f"{SPLIT}, file.Data > cliff.Data, cliff.Prototypes > score.Data": ["cliff leak"],
    (
        "file.Data > map.Data, map.Transformed Data > cliff.Data, cliff.Prototypes > score.Data, "
        "file.Data > columns.Data, columns.Data > score.Test Data"
    ): ["cliff leak"],
    "cliff.Data > rows.Data, rows.Matching Data > score.Data": ["cliff leak"],
    "cliff.Data > score.Data": ["cliff no_effect"],
    "cleaner.Corrected Data > score.Data": ["cleaner leak"],
    "cleaner.Selected Data > score.Data": ["cleaner leak"],
    "cleaner.Data > rows.Data, rows.Matching Data > score.Data": ["cleaner leak"],
    (
        "cliff.Prototypes > knn.Data, knn.Learner > score.Learner, "
        "cliff.Preprocessor > tree.Preprocessor, tree.Learner > score.Learner"
    ): ["cliff no_effect"],
    "cliff.Data > score.Data, cliff.Preprocessor > score.Preprocessor": [],
    (
        "file.Data > split.Data, split.Data Sample > fss.Data, fss.Features > columns.Features, "
        "split.Remaining Data > columns.Data, columns.Data > score.Data"
    ): [],
    (
        "file.Data > rows.Data, rows.Matching Data > cliff.Data, cliff.Prototypes > score.Data, "
        "file.Data > other rows.Data, other rows.Matching Data > score.Test Data"
    ): [],
    (
        "fss.Reduced Data > split.Data, split.Data Sample > score.Data, "
        "split.Remaining Data > score.Test Data"
    ): ["fss leak"],
    "sweep.Data > score.Data": ["sweep leak"],
    "learner.Prototypes > score.Data": ["learner leak"],
    f"{SCORED}, cliff.Prototypes > knn.Data, knn.Learner > score.Learner": ["cliff no_effect"],
    f"{SCORED}, fss.Reduced Data > cliff.Data, cliff.Preprocessor > score.Preprocessor": [
        "fss no_effect"
    ],
    f"{SCORED}, fss.Reduced Data > learner.Data, learner.Learner > score.Learner": [
        "fss no_effect"
    ],
    (
        f"{SCORED}, fss.Reduced Data > cliff.Data, fss.Preprocessor > cliff.Preprocessor, "
        "cliff.Prototypes > knn.Data, cliff.Preprocessor > knn.Preprocessor, "
        "knn.Learner > score.Learner"
    ): [],
    (
        f"{SPLIT}, split.Data Sample > cliff.Data, cliff.Prototypes > score.Data, "
        "cliff.Prototypes > knn.Data, knn.Learner > score.Learner"
    ): [],
    (
        f"{SPLIT}, split.Data Sample > fss.Data, fss.Reduced Data > cliff.Data, "
        "cliff.Prototypes > score.Data"
    ): [],
    (
        "split.Data Sample > fss.Data, fss.Reduced Data > score.Data, "
        "fss.Reduced Data > apply.Template Data, split.Remaining Data > apply.Data, "
        "apply.Transformed Data > score.Test Data"
    ): [],
    "cliff.Prototypes > plot.Data Subset, plot.Selected Data > score.Data": [],
    "map.Transformed Data > score.Data": [],
    "map.Transformed Data > knn.Data, knn.Learner > score.Learner": ["map no_effect"],
    "cliff.Prototypes > tree.Data, tree.Model > predict.Predictors": [],
    (
        "cliff.Prototypes > tree.Data, cliff.Preprocessor > tree.Preprocessor, "
        "tree.Model > predict.Predictors"
    ): ["cliff wrong_model"],
    "cliff.Preprocessor > logistic.Preprocessor, logistic.Learner > score.Learner": [],
}


@pytest.mark.parametrize("links", CASES, ids=range(len(CASES)))
def test_wirings(links):
    with running() as workflow:
        wire(workflow, links)
        assert warnings(workflow) == CASES[links]


def test_follows_the_links_as_they_change():
    with running() as workflow:
        wire(workflow, "cliff.Prototypes > columns.Data")
        assert warnings(workflow) == []
        wire(workflow, "columns.Data > score.Data")
        assert warnings(workflow) == ["cliff leak"]
        workflow.links[1].enabled = False
        assert warnings(workflow) == []
        workflow.links[1].enabled = True
        assert warnings(workflow) == ["cliff leak"]
        workflow.remove_node(workflow.nodes[-1])
        assert warnings(workflow) == []


@pytest.mark.parametrize(
    ("links", "name", "cure"),
    [
        ("cliff.Prototypes > score.Data", "cliff", "use the Preprocessor output"),
        ("learner.Prototypes > score.Data", "learner", "use the Learner output"),
        ("cleaner.Clean Data > score.Data", "cleaner", "test on rows that this widget has not"),
    ],
)
def test_the_warning_names_a_cure_that_the_widget_has(links, name, cure):
    with running() as workflow:
        wire(workflow, links)
        assert warnings(workflow) == [f"{name} leak"]
        assert cure in str(widget(workflow, name).Warning.leak)
        assert cure in widget(workflow, name).wiring.bar.label.text()


def test_prototypes_lose_their_distance_in_a_knn_only_if_rescaled():
    with running() as workflow:
        wire(workflow, "cliff.Prototypes > knn.Data, knn.Model > predict.Predictors")
        for rescale, expected in (True, ["cliff wrong_model"]), (False, []):
            widget(workflow, "cliff").rescale = rescale
            widget(workflow, "cliff").settings_changed()
            assert warnings(workflow) == expected
