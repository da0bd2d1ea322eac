"""Find what a model cannot match in the data of Predictions, which shows no warnings itself."""

from collections.abc import Iterator
from typing import Any

from Orange.data import Domain, Table
from Orange.data.table import DomainTransformationError

from orangecontrib.cliff.orange.matching import mismatch

from .graph import Graph, Node, is_predictions


def mismatches_after(graph: Graph, node: Node) -> Iterator[str]:
    """Yield a text for each Predictions whose data does not match the Model from a node."""
    for link in graph.outputs(node):
        if is_predictions(link.sink_node) and link.sink_channel.id == "predictors":
            data = graph.widget(link.sink_node).data
            for model in graph.workflow.signal_manager.link_contents(link).values():
                if data and model and (text := _mismatch(data, model)):
                    yield f"{link.sink_node.title}: {text}"


def _mismatch(data: Table, model: Any) -> str:
    try:
        # Predictions hides the target from the model.
        return mismatch(
            data.transform(Domain(data.domain.attributes, None, data.domain.metas)), model
        )
    except (ValueError, DomainTransformationError):
        # A preprocessor has failed, and Predictions shows that itself.
        return ""
