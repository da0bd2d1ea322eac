"""Recheck a widget's wiring whenever its workflow changes, and show what is wrong."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from AnyQt.QtCore import QObject, Qt, QTimer
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QColor, QPainter, QPaintEvent
from AnyQt.QtWidgets import QHBoxLayout, QLabel, QPushButton, QSizePolicy, QWidget
from Orange.data import Domain, Table
from Orange.data.table import DomainTransformationError
from Orange.widgets.widget import Msg, OWWidget

from orangecontrib.cliff.orange.matching import mismatch
from orangecontrib.cliff.widgets.wiring.faults import Fault, find_faults
from orangecontrib.cliff.widgets.wiring.graph import (
    Graph,
    Link,
    Node,
    is_ours,
    is_predictions,
    output_of,
)
from orangecontrib.cliff.widgets.wiring.rewiring import (
    ONE_NEIGHBOR,
    CannotRewireError,
    apply,
    plan_rewiring,
)

# Translucent tints read well in both light and dark themes.
_AMBER, _GREEN = QColor(255, 180, 0, 50), QColor(60, 180, 120, 50)


class WiringWarnings(OWWidget.Warning):
    """The base of a watched widget's `Warning` class, with a message for each fault."""

    leak = Msg(
        "The scores in Test and Score will be misleading: {}.\n"
        "This widget has seen the classes of the rows that are tested there.\n{}"
    )
    no_effect = Msg(
        "This widget has no effect on Test and Score: {}.\n"
        "Test and Score trains on its own data, and refits only learners and preprocessors.\n{}"
    )
    wrong_model = Msg(
        "The model is not the one that these prototypes were chosen for: {}.\n"
        "Given the prototypes as its data, a learner measures in other units or selects twice.\n"
        "Give the learner the original data and this widget's Preprocessor."
    )
    learner_fails = Msg(
        "A learner fails behind this Preprocessor: link it to Test and Score instead.\n"
        "Some learners drop their own handling of gaps, categories and numbers when they are "
        "given a Preprocessor."
    )
    new_data = Msg("{}")


def show_warnings(warnings: WiringWarnings, node: Node, faults: set[Fault]) -> list[str]:
    """Show the warnings for a node's faults, clear the others, and return their first lines."""
    if honest := output_of(node, "preprocessor") or output_of(node, "learner"):
        cure = f"use the {honest.name} output instead"
        how = f"Give it the original data and the {honest.name}, which is refitted in each fold."
    else:
        cure = "test on rows that this widget has not seen"
        how = (
            "Split the data first. Give Test and Score this widget's output for one part as Data, "
            "and the untouched other part as Test Data."
        )
    messages = {fault: getattr(warnings, fault.name.lower()) for fault in Fault}
    for fault, message in messages.items():
        message(cure, how, shown=fault in faults)
    return [str(each).splitlines()[0] for each in messages.values() if each.is_shown()]


class RewireBar(QWidget):
    """A strip with a text and the Rewire button. It is hidden while there is nothing to say."""

    def __init__(self) -> None:
        super().__init__(visible=False)
        self._tint = _AMBER
        self.setSizePolicy(QSizePolicy.Preferred, QSizePolicy.Maximum)
        # The text holds the titles that users gave their widgets, so it is never read as markup.
        self.label = QLabel(wordWrap=True, textFormat=Qt.PlainText)
        self.button = QPushButton("Rewire", autoDefault=False)
        self.button.setToolTip("Mend the links on the canvas. Undo takes it all back in one step.")
        self.close_button = QPushButton("OK", autoDefault=False)
        layout = QHBoxLayout(self)
        layout.addWidget(self.label, 1)
        layout.addWidget(self.button)
        layout.addWidget(self.close_button)

    def tell(self, lines: list[str], offer: bool) -> None:
        """Show some lines, beside the Rewire button if `offer` is set."""
        self.label.setText("\n".join(lines))
        self.button.setVisible(offer)
        self.close_button.setVisible(not offer)
        self._tint = _AMBER if offer else _GREEN
        self.setVisible(bool(lines))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Tint the strip. A style sheet would keep its text from following a change of theme."""
        QPainter(self).fillRect(self.rect(), self._tint)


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
        if faults:
            with suppress(CannotRewireError):
                changed = plan_rewiring(self._workflow, node).knns
                headlines += [f"Rewire also sets {knn.title} {ONE_NEIGHBOR}" for knn in changed]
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
