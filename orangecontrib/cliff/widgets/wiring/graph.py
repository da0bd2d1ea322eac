"""Read a workflow: which node is what, and what is linked to it.

Channels go by their ids, because Orange translates their names.
"""

from typing import Any

from Orange.base import Learner
from Orange.data import Table
from Orange.modelling import Fitter
from Orange.preprocess import Preprocess
from orangecanvas.scheme import SchemeLink as Link
from orangecanvas.scheme import SchemeNode as Node

__all__ = ["Graph", "Link", "Node"]

_OURS = "orangecontrib.cliff.widgets."
_SWEEP = _OURS + "owreductionsweep.OWReductionSweep"
_TEST_AND_SCORE = "Orange.widgets.evaluate.owtestandscore.OWTestAndScore"
_PREDICTIONS = "Orange.widgets.evaluate.owpredictions.OWPredictions"
_KNN = "Orange.widgets.model.owknn.OWKNNLearner"
#: The number of neighbours that Orange's kNN starts with.
KNN_DEFAULT = 5
#: The outputs on which our widgets send what their Preprocessor makes of their data.
_REDUCED_OUTPUTS = ("reduced_data", "prototypes", "transformed_data")


class Graph:
    """A workflow's enabled links."""

    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        self.links: list[Link] = [link for link in workflow.links if link.enabled]

    def widget(self, node: Node) -> Any:
        """Return a node's widget."""
        return self.workflow.widget_for_node(node)

    def inputs(self, node: Node) -> list[Link]:
        """Return the links into a node."""
        return [link for link in self.links if link.sink_node is node]

    def outputs(self, node: Node) -> list[Link]:
        """Return the links out of a node."""
        return [link for link in self.links if link.source_node is node]

    def into(self, node: Node, channel: str) -> Link | None:
        """Return the link into one of a node's inputs, if there is one."""
        return next((link for link in self.inputs(node) if link.sink_channel.id == channel), None)

    def learners(self, node: Node) -> list[Node]:
        """Return the nodes whose Learners go straight into a node."""
        return [link.source_node for link in self.inputs(node) if carries(link, Learner)]

    def all_learners(self, node: Node) -> list[Node]:
        """Return a node's learners, and the learners that those wrap, as Stacking does."""
        found = self.learners(node)
        for learner in found:
            found += [each for each in self.learners(learner) if each not in found]
        return found

    def is_model_used(self, learner: Node) -> bool:
        """Tell whether a learner's widget sends on anything that it fitted to its own data."""
        return any(not carries(link, Learner) for link in self.outputs(learner))

    def drops_own_preprocessing(self, learner: Node) -> bool:
        """Tell whether a Preprocessor link replaces a learner's own imputing and encoding.

        Orange's widgets keep those only for the learners that both classify and regress.
        """
        kind = getattr(self.widget(learner), "LEARNER", None)
        return kind is not None and not issubclass(kind, Fitter) and bool(kind.preprocessors)

    def is_input_selected(self, node: Node) -> bool:
        """Tell whether a node's Data has come through one of our widgets as prototypes."""
        pending = [link for link in self.inputs(node) if link.sink_channel.id == "data"]
        for link in pending:
            if is_reduced(link) and selects_rows(link.source_node):
                return True
            earlier = self.inputs(link.source_node)
            pending += [each for each in earlier if brings_rows(each) and each not in pending]
        return False

    def knns_after(self, node: Node) -> list[Node]:
        """Return Orange's kNNs that are trained on a node's Tables or behind its Preprocessor."""
        reached = [node]
        for each in reached:
            if is_scorer(each) or is_knn(each):
                continue
            for link in self.outputs(each):
                is_followed = brings_rows(link) or carries(link, Preprocess)
                if is_followed and link.sink_node not in reached:
                    reached.append(link.sink_node)
        scored = [knn for each in reached if is_scorer(each) for knn in self.all_learners(each)]
        return [each for each in dict.fromkeys(reached + scored) if is_knn(each)]


def is_ours(node: Node) -> bool:
    """Tell whether a node is one of this add-on's widgets."""
    return bool(node.description.qualified_name.startswith(_OURS))


def selects_rows(node: Node) -> bool:
    """Tell whether a node is one of ours whose reduced data is prototypes."""
    is_sweep = node.description.qualified_name == _SWEEP
    return is_sweep or (is_ours(node) and output_of(node, "prototypes") is not None)


def is_scorer(node: Node) -> bool:
    """Tell whether a node is Test and Score."""
    return bool(node.description.qualified_name == _TEST_AND_SCORE)


def is_predictions(node: Node) -> bool:
    """Tell whether a node is Predictions."""
    return bool(node.description.qualified_name == _PREDICTIONS)


def is_knn(node: Node) -> bool:
    """Tell whether a node is Orange's kNN."""
    return bool(node.description.qualified_name == _KNN)


def input_of(node: Node, channel: str) -> Any:
    """Return a node's input channel, or None if it has no such input."""
    return next((each for each in node.input_channels() if each.id == channel), None)


def output_of(node: Node, channel: str) -> Any:
    """Return a node's output channel, or None if it has no such output."""
    return next((each for each in node.output_channels() if each.id == channel), None)


def reduced_output(node: Node) -> Any:
    """Return the channel on which one of our widgets sends its reduced data, or None."""
    return next((each for each in node.output_channels() if each.id in _REDUCED_OUTPUTS), None)


def is_reduced(link: Link) -> bool:
    """Tell whether a link carries the reduced data of one of our widgets."""
    return is_ours(link.source_node) and link.source_channel.id in _REDUCED_OUTPUTS


def carries(link: Link, *types: type) -> bool:
    """Tell whether a link carries any of these types."""
    return any(issubclass(each, types) for each in link.source_types())


def is_subset(link: Link) -> bool:
    """Tell whether a link only highlights rows in a plot."""
    return "subset" in (link.sink_channel.id or "")


def brings_rows(link: Link) -> bool:
    """Tell whether a link brings rows that its sink may send on."""
    return carries(link, Table) and not is_subset(link) and link.sink_channel.id != "template_data"
