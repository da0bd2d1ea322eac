"""Find the wirings in which one of our widgets misleads."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from Orange.base import Learner
from Orange.data import Table
from Orange.misc import DistMatrix
from Orange.preprocess import Preprocess
from Orange.widgets.widget import AttributeList

from orangecontrib.cliff.widgets.wiring.graph import (
    Graph,
    Link,
    Node,
    brings_rows,
    carries,
    is_knn,
    is_reduced,
    is_scorer,
    is_subset,
    output_of,
    reduced_output,
    selects_rows,
)

_TABLE_TYPES = {"Orange.data.table.Table", "builtins.object"}


class Fault(Enum):
    """What is wrong with a wiring."""

    #: Test and Score tests on rows whose classes the widget has seen.
    LEAK = auto()
    #: The Tables reach Test and Score only through a learner or preprocessor that ignores them.
    NO_EFFECT = auto()
    #: A Model is fitted to the prototypes in another distance, or selects from them again.
    WRONG_MODEL = auto()
    #: A learner failed after the widget's Preprocessor replaced its own.
    LEARNER_FAILS = auto()


class Finding(NamedTuple):
    """A fault, and the Test and Score or the learner at which it shows."""

    fault: Fault
    target: Node


class _Cargo(Enum):
    """What of the widget's work travels along a link."""

    ROWS = auto()  # the rows that it saw
    COLUMNS = auto()  # only its choice of columns, applied to other rows
    NOTHING = auto()  # a learner or preprocessor from a widget that was given its Tables
    RECIPE = auto()  # its own learner or preprocessor


_DATA = _Cargo.ROWS, _Cargo.COLUMNS
_Arrival = tuple[Link, _Cargo | None]


def find_faults(graph: Graph, node: Node) -> list[Finding]:
    """Follow the outputs of one of our widgets to the learners and to every Test and Score."""
    return [
        *_misleading_scores(graph, node),
        *_wrong_models(graph, node),
        *_failing_learners(graph, node),
    ]


def _misleading_scores(graph: Graph, node: Node) -> Iterator[Finding]:
    fitted = getattr(graph.widget(node), "fitted_outputs", ())
    # A widget that never sees the classes cannot leak them, but it can still be bypassed.
    reduced = reduced_output(node)
    followed = fitted or ((reduced.id,) if reduced else ())
    for scorer, arrived in _follow(graph, node, followed).items():
        tested = graph.into(scorer, "test_data") or graph.into(scorer, "train_data")
        if not any(cargo in _DATA for _, cargo in arrived):
            if _is_bypassed(arrived):
                yield Finding(Fault.NO_EFFECT, scorer)
        elif fitted and (
            (tested, _Cargo.ROWS) in arrived or _share_rows(graph, graph.into(node, "data"), tested)
        ):
            yield Finding(Fault.LEAK, scorer)


def _wrong_models(graph: Graph, node: Node) -> Iterator[Finding]:
    if not selects_rows(node):
        return
    for link in graph.outputs(node):
        learner = link.sink_node
        if is_reduced(link) and link.sink_channel.id == "data" and graph.is_model_used(learner):
            step = graph.into(learner, "preprocessor")
            selects_twice = step and step.source_node is node and output_of(learner, "learner")
            loses_distance = is_knn(learner) and getattr(graph.widget(node), "rescale", False)
            if selects_twice or loses_distance:
                yield Finding(Fault.WRONG_MODEL, learner)


def _failing_learners(graph: Graph, node: Node) -> Iterator[Finding]:
    """Wait for an error, since these learners do work on data that needs no preprocessing."""
    for link in graph.outputs(node):
        learner = link.sink_node
        if carries(link, Preprocess) and graph.drops_own_preprocessing(learner):
            widget = graph.widget(learner)
            scorers = [
                each.sink_node
                for each in graph.outputs(learner)
                if is_scorer(each.sink_node) and _has_failed(graph.widget(each.sink_node), widget)
            ]
            yield from (Finding(Fault.LEARNER_FAILS, scorer) for scorer in scorers)
            if not scorers and widget.Error.fitting_failed.is_shown():
                yield Finding(Fault.LEARNER_FAILS, learner)


def _has_failed(test_and_score: Any, widget: Any) -> bool:
    """Tell whether Test and Score could not fit the learner of a widget."""
    return any(
        slot.learner is widget.learner and slot.results is not None and not slot.results.success
        for slot in test_and_score.learners.values()
    )


def _follow(graph: Graph, node: Node, outputs: tuple[str, ...]) -> dict[Node, set[_Arrival]]:
    """Return the links by which the node's work reaches each Test and Score."""
    pending: list[_Arrival] = []
    for link in graph.outputs(node):
        if _is_recipe(link):
            pending.append((link, _Cargo.RECIPE))
        elif link.source_channel.id in outputs:
            # Annotated data is the input over again, until some widget filters it.
            is_plain = link.source_channel.id == "annotated_data" and is_scorer(link.sink_node)
            pending.append((link, _Cargo.NOTHING if is_plain else _entering(link, _Cargo.ROWS)))
    seen: set[_Arrival] = set()
    arrivals: dict[Node, set[_Arrival]] = {}
    while pending:
        link, cargo = step = pending.pop()
        if cargo is None or step in seen:
            continue
        seen.add(step)
        if is_scorer(link.sink_node):
            arrivals.setdefault(link.sink_node, set()).add(step)
            continue
        for out in graph.outputs(link.sink_node):
            if _is_recipe(out):
                pending.append((out, _Cargo.NOTHING if cargo in _DATA else cargo))
            elif cargo in _DATA and carries(out, Table, DistMatrix, AttributeList):
                pending.append((out, _entering(out, cargo)))
    return arrivals


def _is_bypassed(arrived: set[_Arrival]) -> bool:
    """Tell whether some learner seems to get the widget's work, but is scored without it."""
    served = {link for link, cargo in arrived if cargo is _Cargo.RECIPE}
    if any(link.sink_channel.id == "preprocessor" for link in served):
        return False
    return any(
        link not in served if link.sink_channel.id == "learner" else not served
        for link, cargo in arrived
        if cargo is _Cargo.NOTHING
    )


def _share_rows(graph: Graph, ours: Link | None, theirs: Link | None) -> bool:
    """Tell whether two inputs surely overlap: one has all rows of a source of the other."""
    return any(
        _upstream(graph, one, whole=True) & _upstream(graph, other, whole=False)
        for one, other in ((ours, theirs), (theirs, ours))
    )


def _upstream(graph: Graph, start: Link | None, whole: bool) -> set[tuple[Node, str]]:
    """Return the outputs that feed a link with rows; with all of their rows, if `whole`."""
    found, pending = set(), [start] if start else []
    while pending:
        link = pending.pop()
        source = link.source_node, link.source_channel.id
        if source not in found and not (whole and _may_filter(link)):
            pending += filter(brings_rows, graph.inputs(link.source_node))
        found.add(source)
    return found


def _may_filter(link: Link) -> bool:
    """Guess whether an output lacks rows: widgets that split data have several Table outputs."""
    if link.source_channel.id in ("annotated_data", "transformed_data"):
        return False
    outputs = link.source_node.output_channels()
    return sum(not _TABLE_TYPES.isdisjoint(output.types) for output in outputs) > 1


def _is_recipe(link: Link) -> bool:
    return carries(link, Learner, Preprocess)


def _entering(link: Link, cargo: _Cargo) -> _Cargo | None:
    """Return what a data link brings into its sink; a subset only highlights rows."""
    if is_subset(link):
        return None
    is_columns = link.sink_channel.id == "template_data" or carries(link, AttributeList)
    return _Cargo.COLUMNS if is_columns else cargo
