"""The warnings about misleading wirings, in real workflows."""

import pytest
from orangecanvas.scheme import SchemeLink

from orangecontrib.cliff.tutorials.headless import running, settle, widget_registry

NAMES = {
    "cliff": "CLIFF Selector",
    "fss": "SBBR Feature Ranker",
    "learner": "CLIFF kNN",
    "sweep": "Reduction Sweep",
    "map": "FastMap",
    "file": "Create Instance",  # any source will do, and this one sends nothing
    "score": "Test and Score",
    "knn": "kNN",
    "tree": "Tree",
    "rows": "Select Rows",
    "other rows": "Select Rows",
    "split": "Data Sampler",
    "columns": "Select Columns",
    "apply": "Apply Domain",
    "plot": "Scatter Plot",
}
BY_FEATURES = "file.Data > columns.Data, fss.Features > columns.Features"
SCORED = "file.Data > score.Data"
SPLIT = "file.Data > split.Data, split.Remaining Data > score.Test Data"


def wire(workflow, links):
    """Add links like "a.Output > b.Input, ...", and nodes for them."""
    descriptions = {each.name: each for each in widget_registry().widgets()}
    for link in links.split(", "):
        ends = []
        for end in link.split(" > "):
            name, channel = end.split(".")
            if name not in [node.title for node in workflow.nodes]:
                workflow.new_node(descriptions[NAMES[name]], title=name)
            ends += next(node for node in workflow.nodes if node.title == name), channel
        workflow.add_link(SchemeLink(*ends))
    settle(workflow)


def warnings(workflow):
    settle(workflow)
    found = []
    for node in workflow.nodes:
        group = workflow.widget_for_node(node).Warning
        for fault in ("leak", "no_effect"):
            if hasattr(group, fault) and getattr(group, fault).is_shown():
                cure = "Learner" if node.title == "learner" else "Preprocessor"
                assert f"use the {cure} output" in str(getattr(group, fault))
                found.append(f"{node.title} {fault}")
    return sorted(found)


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
