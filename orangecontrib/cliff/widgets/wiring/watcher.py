"""Recheck a widget's wiring whenever its workflow changes."""

from typing import Any
from weakref import WeakSet

from AnyQt.QtCore import QObject, QTimer
from AnyQt.QtCore import pyqtSignal as Signal
from Orange.widgets.widget import OWWidget

from .draft import CannotRewireError
from .faults import find_faults
from .graph import Graph, Link, Node, is_ours, is_predictions
from .messages import RewireBar, show_warnings
from .new_data import mismatches_after
from .plan import plan_rewiring
from .undo import apply


class WiringWatcher(QObject):
    """Keeps a widget's wiring warnings current, and offers to rewire.

    The widget may be outside any workflow. Its `Warning` derives from `WiringWarnings`. It may
    have `rescale`, which is true while its Preprocessor hands on a distance.
    """

    #: Emitted when `knn_neighbors` or `is_input_selected` has changed.
    changed = Signal()

    def __init__(self, widget: OWWidget) -> None:
        super().__init__(widget)
        #: The number of neighbours of each of Orange's kNNs that is linked downstream.
        self.knn_neighbors: tuple[int, ...] = ()
        #: Whether the Data input holds prototypes that one of our widgets selected.
        self.is_input_selected = False
        self.bar = RewireBar()
        self.bar.button.clicked.connect(self._rewire)
        self.bar.close_button.clicked.connect(self._forget_outcome)
        widget.layout().insertWidget(0, self.bar)
        # What the last click did. It is shown until the links change again.
        self._outcome: list[str] = []
        self._watched: WeakSet[Any] = WeakSet()
        # Checks wait for the event loop: a new widget has no node yet, and edits come in bursts.
        self._timer = QTimer(self, singleShot=True, interval=0, timeout=self._check)
        # Matching data takes longer than reading links, so only Predictions' new inputs start it.
        self._data_timer = QTimer(self, singleShot=True, interval=0, timeout=self._check_data)
        find_workflow = getattr(widget.signalManager, "workflow", None)
        self._workflow: Any = find_workflow() if find_workflow else None
        if self._workflow is not None:
            self._workflow.link_added.connect(self._link_added)
            self._workflow.link_removed.connect(self._forget_outcome)
            self._workflow.node_removed.connect(self._node_updated)
            self._workflow.signal_manager.processingFinished[Node].connect(self._node_updated)
            for link in self._workflow.links:
                self._link_added(link)

    def recheck(self, *_: Any) -> None:
        """Check again soon. Call it when a setting changes that the check reads."""
        self._timer.start()

    def stop(self) -> None:
        """Check nothing from now on."""
        self._workflow = None

    def _link_added(self, link: Link) -> None:
        self._watch(link, link.enabled_changed, self._forget_outcome)
        # A learner's failure shows as a message on its node, or on Test and Score's.
        # Our own nodes are left out, because each check shows messages there.
        if not is_ours(link.sink_node):
            self._watch(link.sink_node, link.sink_node.state_message_changed, self.recheck)
        self._forget_outcome()

    def _node_updated(self, node: Node) -> None:
        if is_predictions(node):
            self._data_timer.start()

    def _watch(self, sender: Any, signal: Any, slot: Any) -> None:
        if sender not in self._watched:
            self._watched.add(sender)
            signal.connect(slot)

    def _forget_outcome(self, *_: Any) -> None:
        self._outcome = []
        self.recheck()

    def _node(self) -> Node | None:
        return self._workflow and self._workflow.widget_manager.node_for_widget(self.parent())

    def _check(self) -> None:
        if (node := self._node()) is None:
            return
        graph = Graph(self._workflow)
        faults = {finding.fault for finding in find_faults(graph, node)}
        headlines = show_warnings(self.parent().Warning, node, faults)
        self.bar.tell(self._outcome or headlines, offer=bool(faults))

        knns = [graph.widget(each) for each in graph.knns_after(node)]
        for knn in knns:
            self._watch(knn, knn.controls.n_neighbors.valueChanged, self.recheck)
        facts = tuple(knn.n_neighbors for knn in knns), graph.is_input_selected(node)
        if facts != (self.knn_neighbors, self.is_input_selected):
            self.knn_neighbors, self.is_input_selected = facts
            self.changed.emit()

    def _check_data(self) -> None:
        if (node := self._node()) is not None:
            text = "\n".join(mismatches_after(Graph(self._workflow), node))
            self.parent().Warning.new_data(text, shown=bool(text))

    def _rewire(self) -> None:
        try:
            draft = plan_rewiring(self._workflow, self._node())
            apply(draft)
        except CannotRewireError as advice:
            self._outcome = [f"Nothing was changed. {advice}"]
        else:
            self._outcome = ["Rewired. Undo on the canvas takes it back.", *draft.changes()]
        self._check()
