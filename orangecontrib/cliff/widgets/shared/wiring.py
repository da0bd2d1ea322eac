"""Find the wirings in which a widget's Tables make Test and Score mislead."""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import Any

from AnyQt.QtCore import QObject, QTimer
from Orange.base import Learner
from Orange.data import Table
from Orange.misc import DistMatrix
from Orange.preprocess import Preprocess
from Orange.widgets.widget import AttributeList, OWWidget

_TEST_AND_SCORE = "Orange.widgets.evaluate.owtestandscore.OWTestAndScore"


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
    # Channels go by id, because their names are translated.
    pending = [
        (link, _Cargo.RECIPE if _is_recipe(link) else _entering(link, _Cargo.ROWS))
        for link in links
        if link.source_node is node
        and (_is_recipe(link) or link.source_channel.id in fitted_outputs)
    ]
    seen: set[tuple[Any, _Cargo | None]] = set()
    arrivals: dict[Any, set[tuple[str, _Cargo]]] = {}
    while pending:
        link, cargo = step = pending.pop()
        if cargo is None or step in seen:
            continue
        seen.add(step)
        if link.sink_node.description.qualified_name == _TEST_AND_SCORE:
            arrivals.setdefault(link.sink_node, set()).add((link.sink_channel.id, cargo))
        else:
            pending += _onward([out for out in links if out.source_node is link.sink_node], cargo)

    faults = set()
    sources = _sources(links, node, "data")
    for scorer, arrived in arrivals.items():
        test_sources = _sources(links, scorer, "test_data")
        trains = {("train_data", _Cargo.ROWS), ("train_data", _Cargo.COLUMNS)} & arrived
        held_out = test_sources and test_sources != sources
        cargoes = {cargo for _, cargo in arrived}
        if ("test_data", _Cargo.ROWS) in arrived or (trains and not held_out):
            faults.add(Fault.LEAK)
        elif _Cargo.NOTHING in cargoes and _Cargo.RECIPE not in cargoes and not trains:
            faults.add(Fault.NO_EFFECT)
    return faults


def _carries(link: Any, *types: type) -> bool:
    return any(issubclass(each, types) for each in link.source_types())


def _is_recipe(link: Any) -> bool:
    return _carries(link, Learner, Preprocess)


def _entering(link: Any, cargo: _Cargo) -> _Cargo | None:
    """Return what a data link brings into its sink; a subset only highlights rows."""
    sink = link.sink_channel.id or ""
    if "subset" in sink:
        return None
    return _Cargo.COLUMNS if sink == "template_data" or _carries(link, AttributeList) else cargo


def _onward(links: list[Any], cargo: _Cargo) -> Iterator[tuple[Any, _Cargo | None]]:
    is_data = cargo in (_Cargo.ROWS, _Cargo.COLUMNS)
    for link in links:
        if _is_recipe(link):
            yield link, _Cargo.NOTHING if is_data else cargo
        elif is_data and _carries(link, Table, DistMatrix, AttributeList):
            yield link, _entering(link, cargo)


def _sources(links: list[Any], node: Any, channel: str) -> list[tuple[Any, str]]:
    return [
        (link.source_node, link.source_channel.id)
        for link in links
        if link.sink_node is node and link.sink_channel.id == channel
    ]


class WiringWatcher(QObject):
    """Reports a widget's faults whenever a link in its workflow changes.

    Parameters
    ----------
    widget : OWWidget
        The widget, which may be outside any workflow.
    fitted_outputs : tuple of str
        See `find_faults`. With none, there is nothing to watch.
    report : callable
        Takes the set of faults.
    """

    def __init__(
        self,
        widget: OWWidget,
        fitted_outputs: tuple[str, ...],
        report: Callable[[set[Fault]], None],
    ) -> None:
        super().__init__(widget)
        self._outputs, self._report = fitted_outputs, report
        # Checks wait for the event loop: a new widget has no node yet, and edits come in bursts.
        self._timer = QTimer(self, singleShot=True, interval=0, timeout=self._check)
        find_workflow = getattr(widget.signalManager, "workflow", None)
        self._workflow: Any = find_workflow() if find_workflow and fitted_outputs else None
        if self._workflow is not None:
            self._workflow.link_added.connect(self._watch)
            self._workflow.link_removed.connect(self._schedule)
            for link in self._workflow.links:
                self._watch(link)

    def stop(self) -> None:
        """Report nothing from now on."""
        self._workflow = None

    def _watch(self, link: Any) -> None:
        link.enabled_changed.connect(self._schedule)
        self._schedule()

    def _schedule(self, *_: Any) -> None:
        self._timer.start()

    def _check(self) -> None:
        if self._workflow is not None:
            node = self._workflow.widget_manager.node_for_widget(self.parent())
            self._report(find_faults(self._workflow, node, self._outputs))
