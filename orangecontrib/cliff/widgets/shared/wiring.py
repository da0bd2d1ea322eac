"""Find the wirings in which a widget's Tables make Test and Score mislead."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import Any

from Orange.base import Learner
from Orange.data import Table
from Orange.misc import DistMatrix
from Orange.preprocess import Preprocess
from Orange.widgets.widget import AttributeList

_TEST_AND_SCORE = "Orange.widgets.evaluate.owtestandscore.OWTestAndScore"
_TABLE_TYPES = {"Orange.data.table.Table", "builtins.object"}


class Fault(Enum):
    """What is wrong with a wiring."""

    #: Test and Score tests on rows whose classes the widget has seen.
    LEAK = auto()
    #: The Tables reach Test and Score only through a learner or preprocessor that ignores them.
    NO_EFFECT = auto()


class _Cargo(Enum):
    """What of the widget's work travels along a link."""

    ROWS = auto()  # the rows that it saw
    COLUMNS = auto()  # only its choice of columns, applied to other rows
    NOTHING = auto()  # a learner or preprocessor from a widget that was given its Tables
    RECIPE = auto()  # its own learner or preprocessor


_DATA = _Cargo.ROWS, _Cargo.COLUMNS
_Arrival = tuple[Any, _Cargo | None]


def find_faults(workflow: Any, node: Any, fitted_outputs: Iterable[str]) -> set[Fault]:
    """Follow a node's outputs to every Test and Score.

    Parameters
    ----------
    workflow : Scheme
        The workflow.
    node : SchemeNode
        The widget's node.
    fitted_outputs : iterable of str
        The ids of its outputs that were fitted to the data's classes.

    Returns
    -------
    set of Fault
    """
    links = [link for link in workflow.links if link.enabled]
    faults = set()
    for scorer, arrived in _follow(links, node, fitted_outputs).items():
        tested = _into(links, scorer, "test_data") or _into(links, scorer, "train_data")
        is_used = any(cargo in _DATA for _, cargo in arrived)
        if any((link, _Cargo.ROWS) in arrived for link in tested) or (
            is_used and _share_rows(links, _into(links, node, "data"), tested)
        ):
            faults.add(Fault.LEAK)
        elif not is_used and _is_bypassed(arrived):
            faults.add(Fault.NO_EFFECT)
    return faults


def _follow(links: list[Any], node: Any, outputs: Iterable[str]) -> dict[Any, set[_Arrival]]:
    """Return the links by which the node's work reaches each Test and Score."""
    pending: list[_Arrival] = []
    # Channels go by id, because their names are translated.
    for link in links:
        if link.source_node is node and _is_recipe(link):
            pending.append((link, _Cargo.RECIPE))
        elif link.source_node is node and link.source_channel.id in outputs:
            # Annotated data is the input over again, until some widget filters it.
            is_plain = link.source_channel.id == "annotated_data" and _is_scorer(link.sink_node)
            pending.append((link, _Cargo.NOTHING if is_plain else _entering(link, _Cargo.ROWS)))
    seen: set[_Arrival] = set()
    arrivals: dict[Any, set[_Arrival]] = {}
    while pending:
        link, cargo = step = pending.pop()
        if cargo is None or step in seen:
            continue
        seen.add(step)
        if _is_scorer(link.sink_node):
            arrivals.setdefault(link.sink_node, set()).add(step)
            continue
        for out in (each for each in links if each.source_node is link.sink_node):
            if _is_recipe(out):
                pending.append((out, _Cargo.NOTHING if cargo in _DATA else cargo))
            elif cargo in _DATA and _carries(out, Table, DistMatrix, AttributeList):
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


def _share_rows(links: list[Any], ours: list[Any], theirs: list[Any]) -> bool:
    """Tell whether two inputs surely overlap: one has all rows of a source of the other."""
    return any(
        _upstream(links, one, whole=True) & _upstream(links, other, whole=False)
        for one, other in ((ours, theirs), (theirs, ours))
    )


def _upstream(links: list[Any], inputs: list[Any], whole: bool) -> set[tuple[Any, str]]:
    """Return the outputs that feed the given links with rows; with all of theirs, if `whole`."""
    found, pending = set(), list(inputs)
    while pending:
        link = pending.pop()
        source = link.source_node, link.source_channel.id
        if source not in found and not (whole and _may_filter(link)):
            pending += [
                each
                for each in links
                if each.sink_node is link.source_node
                and _carries(each, Table)
                and _entering(each, _Cargo.ROWS) is _Cargo.ROWS
            ]
        found.add(source)
    return found


def _may_filter(link: Any) -> bool:
    """Guess whether an output lacks rows: widgets that split data have several Table outputs."""
    if link.source_channel.id in ("annotated_data", "transformed_data"):
        return False
    outputs = link.source_node.output_channels()
    return sum(not _TABLE_TYPES.isdisjoint(output.types) for output in outputs) > 1


def _carries(link: Any, *types: type) -> bool:
    return any(issubclass(each, types) for each in link.source_types())


def _is_recipe(link: Any) -> bool:
    return _carries(link, Learner, Preprocess)


def _is_scorer(node: Any) -> bool:
    return bool(node.description.qualified_name == _TEST_AND_SCORE)


def _entering(link: Any, cargo: _Cargo) -> _Cargo | None:
    """Return what a data link brings into its sink; a subset only highlights rows."""
    sink = link.sink_channel.id or ""
    if "subset" in sink:
        return None
    return _Cargo.COLUMNS if sink == "template_data" or _carries(link, AttributeList) else cargo


def _into(links: list[Any], node: Any, channel: str) -> list[Any]:
    return [link for link in links if link.sink_node is node and link.sink_channel.id == channel]
