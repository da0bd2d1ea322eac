"""The example workflows, run through Orange's signal manager."""

from inspect import getmembers
from unittest.mock import patch

import pytest
from Orange.evaluation import CA
from Orange.preprocess import Normalize
from Orange.widgets.settings import Setting

from orangecontrib.cliff.tutorials import __main__ as command
from orangecontrib.cliff.tutorials import example_paths
from orangecontrib.cliff.tutorials.headless import running, scores, settle
from tests import tables
from tests.widgets.conftest import quick_garbage_collection  # noqa: F401
from tests.widgets.wiring.conftest import no_remembered_settings  # noqa: F401


def widgets_of(workflow):
    return {node.title: workflow.widget_for_node(node) for node in workflow.nodes}


@pytest.mark.parametrize("path", example_paths(), ids=lambda path: path.stem)
def test_runs_without_complaint(path):
    with running(path) as workflow:
        assert workflow.description
        assert workflow.annotations
        widgets = widgets_of(workflow)
        for widget in widgets.values():
            assert not [*widget.Error.active, *widget.Warning.active]
        for link in workflow.links:
            assert any(
                each is not None for each in workflow.signal_manager.link_contents(link).values()
            )
        if "Test and Score" in widgets:
            results = scores(widgets["Test and Score"])
            n_learners = sum(link.sink_channel.id == "learner" for link in workflow.links)
            assert [len(each.actual) for each in results.values()] == [303] * n_learners
        # Running an example takes long, so the further checks share the run.
        if path == example_paths()[0]:
            check_the_defaults_the_published_chain_and_a_fair_baseline(widgets)
        if path in example_paths()[:2]:
            check_that_chains_score_a_half_on_random_labels(workflow)


def check_the_defaults_the_published_chain_and_a_fair_baseline(widgets):
    for title in "SBBR Feature Ranker", "CLIFF Selector", "CLIFF Cases":
        for name, setting in getmembers(type(widgets[title]), lambda v: isinstance(v, Setting)):
            assert getattr(widgets[title], name) == setting.default
    published = widgets["Published chain"].preprocessors.preprocessors
    assert list(map(repr, published)) == ["FSS()", "CLIFF()"]
    assert isinstance(widgets["kNN on all rows"].preprocessors, Normalize)


def check_that_chains_score_a_half_on_random_labels(workflow):
    widgets = widgets_of(workflow)
    test = widgets["Test and Score"]
    test.n_folds = test.NFolds.index(2)
    widgets["File"].Outputs.data.send(tables.random_labels(600, 30))
    settle(workflow)
    results = scores(test)
    del results["kNN on all rows"]
    assert any(name.endswith("chain") for name in results)
    for ours in results.values():
        assert sorted(ours.row_indices) == list(range(600))
        assert CA(ours)[0] == pytest.approx(0.5, abs=0.06)


def test_with_a_display_the_command_opens_the_canvas(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "")
    monkeypatch.setenv("DISPLAY", ":9")
    with patch("subprocess.call", return_value=0) as call:
        assert command.main(["3"]) == 0
    assert call.call_args.args[0][1:3] == ["-m", "Orange.canvas"]
    assert call.call_args.args[0][-1].endswith("3-see-prototypes.ows")
