"""What a widget learns about the widgets before and after it."""

from unittest.mock import Mock

import pytest

from orangecontrib.cliff.tutorials.headless import running, settle
from tests.widgets.wiring.canvas import widget, wire


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        ("cliff.Preprocessor > knn.Preprocessor", (5,)),
        ("cliff > rows, rows.Matching Data > knn.Data", (5,)),
        ("cliff.Preprocessor > score.Preprocessor, knn > score, tree > score", (5,)),
        ("file > cliff, file > knn, cliff > tree", ()),
    ],
)
def test_finds_the_knns_downstream(links, expected):
    with running() as workflow:
        wire(workflow, links)
        assert widget(workflow, "cliff").wiring.knn_neighbors == expected


def test_tells_of_a_change_of_neighbours_and_of_links():
    with running() as workflow:
        wire(workflow, "cliff > knn")
        wiring, told = widget(workflow, "cliff").wiring, Mock()
        wiring.changed.connect(told)
        widget(workflow, "knn").controls.n_neighbors.setValue(3)
        settle(workflow)
        assert (wiring.knn_neighbors, told.call_count) == ((3,), 1)
        workflow.remove_link(workflow.links[0])
        settle(workflow)
        assert (wiring.knn_neighbors, told.call_count) == ((), 2)


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        ("other cliff > fss, fss > cliff", True),
        ("learner.Prototypes > cliff.Data", True),
        ("sweep.Data > cliff.Data", True),
        ("file > fss, fss > cliff", False),
        ("other cliff.Data > cliff.Data", False),
        ("other cliff.Prototypes > plot.Data Subset, plot.Selected Data > cliff.Data", False),
    ],
)
def test_knows_whether_the_input_was_selected(links, expected):
    with running() as workflow:
        wire(workflow, links)
        assert widget(workflow, "cliff").wiring.is_input_selected is expected
