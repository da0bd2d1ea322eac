"""The Rewire button, pressed in a canvas document."""

import pickle

import pytest
from Orange.data import Table
from Orange.evaluation import CA
from orangecanvas.document.commands import UndoCommand

from orangecontrib.cliff.tutorials.headless import running, scores, settle
from tests import tables
from tests.widgets.wiring.canvas import (
    canvas,
    history,
    links_of,
    press_rewire,
    warnings,
    widget,
    wire,
)

CHAIN = "file > fss, fss > cliff, cliff > knn, knn > score"
SCORED = "file.Data > score.Data"
JOINED = "fss.Preprocessor > cliff.Preprocessor"
INTO_KNN = "cliff.Preprocessor > knn.Preprocessor"
INTO_SCORE = "cliff.Preprocessor > score.Preprocessor"
KNN_DATA = "cliff.Prototypes > knn.Data"

#: The wiring, the widget whose button is pressed, the links it adds, and those it removes.
MENDED = {
    "bare chain": (CHAIN, "cliff", [JOINED, INTO_KNN, SCORED], [KNN_DATA]),
    "from the ranker, with a viewer": (
        f"{CHAIN}, cliff > table",
        "fss",
        [JOINED, INTO_KNN, SCORED],
        [KNN_DATA],
    ),
    "prototypes scored": (
        f"{CHAIN}, cliff > score",
        "cliff",
        [JOINED, INTO_KNN, SCORED],
        [KNN_DATA, "cliff.Prototypes > score.Data"],
    ),
    "file scored": (f"{CHAIN}, file > score", "cliff", [JOINED, INTO_KNN], [KNN_DATA]),
    "file dragged second": (
        "file > cliff, cliff > score, file > score, knn > score",
        "cliff",
        [INTO_KNN, SCORED],
        ["cliff.Prototypes > score.Data", "file.Data > score.Test Data"],
    ),
    "prototypes dragged second": (
        "file > cliff, file > score, cliff > score, knn > score",
        "cliff",
        [INTO_KNN],
        ["cliff.Prototypes > score.Test Data"],
    ),
    "half done": (
        f"file > fss, fss > cliff, {INTO_KNN}, knn > score, file > score",
        "fss",
        [JOINED],
        [],
    ),
    "FastMap": (
        CHAIN.replace("fss", "map"),
        "map",
        ["map.Preprocessor > cliff.Preprocessor", INTO_KNN, SCORED],
        [KNN_DATA],
    ),
    "several learners": (
        "file > cliff, cliff > score, knn > score, tree > score",
        "cliff",
        [INTO_KNN, "cliff.Preprocessor > tree.Preprocessor", SCORED],
        ["cliff.Prototypes > score.Data"],
    ),
    "a baseline stays one": (
        "file > cliff, cliff > knn, knn > score, tree > score",
        "cliff",
        [INTO_KNN, SCORED],
        [KNN_DATA],
    ),
    "each learner keeps its branch": (
        f"{CHAIN}, fss > tree, tree > score",
        "cliff",
        [JOINED, INTO_KNN, "fss.Preprocessor > tree.Preprocessor", SCORED],
        [KNN_DATA, "fss.Reduced Data > tree.Data"],
    ),
    "a learner that needs its own preprocessing": (
        "file > cliff, cliff > score, knn > score, logistic > score",
        "cliff",
        [INTO_SCORE, SCORED],
        ["cliff.Prototypes > score.Data"],
    ),
    "no learner yet": (
        "file > cliff, cliff > score",
        "cliff",
        [INTO_SCORE, SCORED],
        ["cliff.Prototypes > score.Data"],
    ),
    "stacked": (
        "file > cliff, cliff > knn, knn.Learner > stack.Learners, stack > score",
        "cliff",
        [INTO_KNN, SCORED],
        [KNN_DATA],
    ),
    "CLIFF kNN": (
        "file > fss, fss > learner, learner.Prototypes > score.Data",
        "learner",
        [
            "fss.Preprocessor > learner.Preprocessor",
            "learner.Learner > score.Learner",
            "file.Data > learner.Data",
            SCORED,
        ],
        ["learner.Prototypes > score.Data", "fss.Reduced Data > learner.Data"],
    ),
    "Predictions": (
        "file > fss, fss > cliff, cliff > knn, knn > predict, other file > predict",
        "cliff",
        [JOINED, INTO_KNN, "file.Data > knn.Data"],
        [KNN_DATA],
    ),
}

#: The wiring, the widget whose button is pressed, and part of the advice.
REFUSED = {
    "kNN's input is taken": (
        f"{CHAIN}, normalize.Preprocessor > knn.Preprocessor",
        "cliff",
        "Link normalize to fss's Preprocessor input",
    ),
    "the selector's input is taken": (
        f"{CHAIN}, normalize.Preprocessor > cliff.Preprocessor",
        "cliff",
        "fss → cliff (Preprocessor), but that input is taken by normalize",
    ),
    "no data": ("cliff > knn, knn > score", "cliff", "link the original data to score's Data"),
    "two files": (
        "file > cliff, cliff > knn, other file > fss, fss > tree, knn > score, tree > score",
        "cliff",
        "link the original data to score's Data",
    ),
    "a filter in between": (
        "file > fss, fss > rows, rows > cliff, cliff > knn, knn > score",
        "cliff",
        "link fss's Preprocessor to score",
    ),
    "tested on the remaining rows": (
        "file > cliff, cliff > score, cliff.Remaining Data > score.Test Data",
        "cliff",
        "Split the data with Data Sampler",
    ),
    "two chains into one learner": (
        "file > cliff, file > fss, fss > score, cliff > knn, knn > score",
        "fss",
        "of the one that you mean",
    ),
    "nothing to refit": (
        "file > cleaner, cleaner.Clean Data > score.Data",
        "cleaner",
        "Data Sample to cleaner",
    ),
}


@pytest.mark.parametrize(("links", "name", "added", "removed"), MENDED.values(), ids=MENDED)
def test_mends_in_one_undo_step(links, name, added, removed):
    with canvas() as workflow:
        widget(workflow, "cliff").rescale = True
        wire(workflow, links)
        before, faults = links_of(workflow), warnings(workflow)
        said = press_rewire(workflow, name)
        after = links_of(workflow)
        assert (after - before, before - after) == (set(added), set(removed))
        assert (said.count("Linked"), said.count("Removed")) == (len(added), len(removed))
        assert warnings(workflow) == []
        assert history(workflow).count() == 1
        history(workflow).undo()
        assert (links_of(workflow), warnings(workflow)) == (before, faults)
        assert "Rewired" not in widget(workflow, name).wiring.bar.label.text()


@pytest.mark.parametrize(("links", "name", "advice"), REFUSED.values(), ids=REFUSED)
def test_changes_nothing_and_says_which_link_to_make(links, name, advice):
    with canvas() as workflow:
        wire(workflow, links)
        before = links_of(workflow)
        assert advice in press_rewire(workflow, name)
        assert links_of(workflow) == before
        assert history(workflow).count() == 0
        assert widget(workflow, "knn").n_neighbors == 5


def test_the_dragged_chain_becomes_honest_and_good():
    with canvas() as workflow:
        wire(workflow, CHAIN.replace("file", "File"))
        assert warnings(workflow) == ["cliff no_effect", "fss no_effect"]
        press_rewire(workflow, "cliff")
        accuracy, widget(workflow, "score").n_folds = [], 1
        for data in Table("iris"), tables.random_labels(600, 30):
            widget(workflow, "File").Outputs.data.send(data)
            settle(workflow)
            [results] = scores(widget(workflow, "score")).values()
            assert sorted(results.row_indices) == list(range(len(data)))
            accuracy.append(CA(results)[0])
        assert accuracy[0] > 0.9
        assert accuracy[1] == pytest.approx(0.5, abs=0.06)


def test_the_neighbours_are_part_of_the_undo_step():
    def neighbours():
        settle(workflow)
        return widget(workflow, "knn").learner.kwargs["n_neighbors"]

    with canvas() as workflow:
        wire(workflow, CHAIN)
        before = widget(workflow, "cliff").wiring.bar.label.text()
        for text in before, press_rewire(workflow, "cliff"):
            assert "knn to one neighbour" in text
            assert "AUC will look worse" in text
        assert neighbours() == 1
        history(workflow).undo()
        assert neighbours() == 5
        history(workflow).redo()
        assert neighbours() == 1
        # The canvas's crash recovery refuses a history that names a class of ours.
        step = history(workflow).command(0)
        [ours] = [
            step.child(at) for at in range(step.childCount()) if "neigh" in step.child(at).text()
        ]
        assert type(pickle.loads(pickle.dumps(ours))) is UndoCommand


@pytest.mark.parametrize(
    ("links", "count"), [(CHAIN, 3), ("file > fss, fss > knn, knn > score", 5)]
)
def test_neighbours_stay_if_chosen_or_if_all_rows_are_kept(links, count):
    with canvas() as workflow:
        wire(workflow, links)
        widget(workflow, "knn").n_neighbors = count
        assert "Rewired" in press_rewire(workflow, "fss")
        assert widget(workflow, "knn").n_neighbors == count


def test_test_data_that_the_user_chose_is_left_alone():
    with canvas() as workflow:
        wire(workflow, "file > cliff, cliff > score, file > score")
        score = widget(workflow, "score")
        score.resampling = score.TestOnTest
        assert "Nothing was changed" in press_rewire(workflow, "cliff")


def test_a_disabled_link_is_not_replaced():
    with canvas() as workflow:
        wire(workflow, f"{CHAIN}, {INTO_KNN}")
        workflow.links[-1].enabled = False
        settle(workflow)
        assert "Enable the link cliff → knn" in press_rewire(workflow, "cliff")


def test_outside_a_canvas_nothing_changes():
    with running() as workflow:
        wire(workflow, CHAIN)
        assert "Nothing was changed" in press_rewire(workflow, "cliff")


def send_gaps_and_categories(workflow):
    widget(workflow, "file").Outputs.data.send(Table("heart_disease")[:120])
    settle(workflow)


@pytest.mark.parametrize("name", ["logistic", "bayes", "sheet"])
def test_a_learner_that_fails_behind_our_preprocessor_is_mended(name):
    with canvas() as workflow:
        wire(workflow, f"file > score, fss.Preprocessor > {name}.Preprocessor, {name} > score")
        widget(workflow, "score").n_folds = 0
        if name == "sheet":
            # Its search for the best few rules would take most of the test's time.
            widget(workflow, name).num_decision_params = 1
            widget(workflow, name).apply()
        send_gaps_and_categories(workflow)
        assert warnings(workflow) == ["fss learner_fails"]
        press_rewire(workflow, "fss")
        assert "fss.Preprocessor > score.Preprocessor" in links_of(workflow)
        assert warnings(workflow) == []
        assert len(scores(widget(workflow, "score"))) == 1


def test_a_failing_learner_beside_a_baseline_needs_its_own_test():
    with canvas() as workflow:
        wire(workflow, "file > score, fss.Preprocessor > bayes.Preprocessor, bayes > score")
        wire(workflow, "tree > score")
        send_gaps_and_categories(workflow)
        assert "Give bayes a Test and Score of its own" in press_rewire(workflow, "fss")


def test_a_failing_model_is_fitted_to_the_reduced_data():
    with canvas() as workflow:
        wire(workflow, "file > bayes, fss.Preprocessor > bayes.Preprocessor, bayes > predict")
        send_gaps_and_categories(workflow)
        press_rewire(workflow, "fss")
        assert widget(workflow, "bayes").model is not None
        assert len(widget(workflow, "bayes").data.domain.attributes) < 13
        assert warnings(workflow) == []
