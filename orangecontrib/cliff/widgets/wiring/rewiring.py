"""Work out the honest workflow that the user meant, and make it on the canvas as one undo step.

A Table link out of one of our widgets shows what the user wants reduced. In the honest workflow,
Preprocessor links follow the same path, and Test and Score gets the data from before it.
"""

from typing import Any, NamedTuple

from orangecanvas.document.commands import UndoCommand

from orangecontrib.cliff.widgets.wiring.faults import Fault, find_faults
from orangecontrib.cliff.widgets.wiring.graph import (
    KNN_DEFAULT,
    Graph,
    Link,
    Node,
    input_of,
    is_knn,
    is_ours,
    is_reduced,
    is_scorer,
    output_of,
    reduced_output,
    selects_rows,
)

#: What Rewire does to a kNN, told both before and after.
ONE_NEIGHBOR = (
    "to one neighbour, as suits prototypes. Its probabilities are then only 0 or 1, "
    "so its AUC will look worse: compare by CA."
)


class CannotRewireError(Exception):
    """The wiring is left as it is. The message says which link the user should make."""


class Draft(Graph):
    """A workflow as it would be after some changes."""

    def __init__(self, workflow: Any) -> None:
        super().__init__(workflow)
        self._before = list(self.links)
        #: The kNNs that are to get one neighbour.
        self.knns: list[Node] = []

    @property
    def added(self) -> list[Link]:
        """The links to make."""
        return [link for link in self.links if link not in self._before]

    @property
    def removed(self) -> list[Link]:
        """The links to remove."""
        return [link for link in self._before if link not in self.links]

    def remove(self, link: Link | None) -> None:
        """Remove a link, if there is one."""
        if link in self.links:
            self.links.remove(link)

    def add(self, source: Node, output: str, sink: Node, channel: str) -> None:
        """Add a link unless it is there already. Refuse if its input is taken."""
        link = Link(source, output_of(source, output), sink, input_of(sink, channel))
        # A disabled link carries nothing, but it still occupies its input.
        disabled = [each for each in self.workflow.input_links(sink) if not each.enabled]
        for other in self.inputs(sink) + disabled:
            if other.sink_channel.id != channel:
                continue
            if is_same_source(other, link) and other.enabled:
                return
            if is_same_source(other, link):
                raise CannotRewireError(f"Enable the link {describe(other)}.")
            if link.sink_channel.single:
                raise CannotRewireError(
                    f"The link to make is {describe(link)}, "
                    f"but that input is taken by {other.source_node.title}."
                )
        if self.workflow.is_ancestor(sink, source):
            raise CannotRewireError(f"The link to make is {describe(link)}, but it closes a loop.")
        self.links.append(link)

    def feed(self, like: Link, sink: Node, channel: str) -> None:
        """Give an input what another link carries, in place of what it has."""
        old = self.into(sink, channel)
        if old is None or not is_same_source(old, like):
            self.remove(old)
            self.add(like.source_node, like.source_channel.id, sink, channel)

    def changes(self) -> list[str]:
        """Return a sentence for each change."""
        return [
            *(f"Removed {describe(link)}." for link in self.removed),
            *(f"Linked {describe(link)}." for link in self.added),
            *(f"Set {knn.title} {ONE_NEIGHBOR}" for knn in self.knns),
        ]


def is_same_source(one: Link, other: Link) -> bool:
    """Tell whether two links start at the same output."""
    return one.source_node is other.source_node and one.source_channel == other.source_channel


def describe(link: Link) -> str:
    """Return a link as "File → Test and Score (Data)"."""
    channels = " → ".join(dict.fromkeys([link.source_channel.name, link.sink_channel.name]))
    return f"{link.source_node.title} → {link.sink_node.title} ({channels})"


class _Chain(NamedTuple):
    """Our widgets that work one after another, and the link that brings the first its data."""

    steps: list[Node]
    data: Link | None

    @property
    def last(self) -> Node:
        return self.steps[-1]


def plan_rewiring(workflow: Any, node: Node) -> Draft:
    """Return the change that mends a node's faults, or raise CannotRewireError."""
    draft = Draft(workflow)
    findings = find_faults(draft, node)
    targets = list(dict.fromkeys(finding.target for finding in findings))
    failing = {target for fault, target in findings if fault is Fault.LEARNER_FAILS}
    for target in targets:
        if is_scorer(target):
            _mend_scorer(draft, target, target in failing)
        elif target in failing:
            draft.remove(draft.into(target, "preprocessor"))
            _train_on_table(draft, node, target)
        else:
            _put_behind(draft, _join(draft, node), target)
    # What is left passes through other people's widgets, whose purpose we cannot know.
    for each in [node, *filter(is_ours, workflow.nodes)]:
        for _, target in find_faults(draft, each):
            if target in targets:
                raise CannotRewireError(_advice(each, target))
    return draft


def _mend_scorer(draft: Draft, scorer: Node, has_failed: bool) -> None:
    shared = _take_reduced_data(draft, scorer)
    common = _chain_into(draft, scorer, "preprocessor")
    direct = draft.learners(scorer)
    wanted: dict[Node, _Chain] = {}
    for learner in draft.all_learners(scorer):
        own = [_chain_into(draft, learner, channel) for channel in ("data", "preprocessor")]
        chain = _longest([*own, shared if learner in direct else None], learner)
        if chain is not None:
            wanted[learner] = chain
    chains = [chain for chain in (shared, common, *wanted.values()) if chain is not None]
    _give_original_data(draft, scorer, chains)

    if shared and not direct and not output_of(shared.last, "learner"):
        draft.add(shared.last, "preprocessor", scorer, "preprocessor")
    elif shared and not (direct and output_of(shared.last, "preprocessor")):
        _score_own_learner(draft, shared, scorer)
    for learner, chain in list(wanted.items()):
        if not output_of(chain.last, "preprocessor"):
            _score_own_learner(draft, chain, scorer)
            _drop_idle_data(draft, learner)
            del wanted[learner]

    # Test and Score's own input suits every learner, but it applies to all of them.
    lasts = {chain.last for chain in wanted.values()}
    is_for_all = len(lasts) == 1 and all(learner in wanted for learner in draft.learners(scorer))
    is_needed = any(
        draft.drops_own_preprocessing(each) or not input_of(each, "preprocessor") for each in wanted
    )
    for learner, chain in wanted.items():
        if (is_needed and is_for_all) or (common and common.last in chain.steps):
            _put_behind_scorer(draft, chain, learner, scorer)
        elif input_of(learner, "preprocessor") and not has_failed:
            _put_behind(draft, chain, learner)
        elif not input_of(learner, "preprocessor") or draft.drops_own_preprocessing(learner):
            raise CannotRewireError(
                f"Give {learner.title} a Test and Score of its own, and link "
                f"{chain.last.title}'s Preprocessor to that. "
                f"In {scorer.title} it would apply to the other learners too."
            )


def _score_own_learner(draft: Draft, chain: _Chain, scorer: Node) -> None:
    """Link the Learner of the widget that ends a chain, such as CLIFF kNN."""
    draft.add(chain.last, "learner", scorer, "learner")
    if chain.data and draft.into(chain.last, "data"):
        draft.feed(chain.data, chain.last, "data")


def _take_reduced_data(draft: Draft, scorer: Node) -> _Chain | None:
    """Unlink our reduced data from Test and Score, and return the chain that made it."""
    train, test = draft.into(scorer, "train_data"), draft.into(scorer, "test_data")
    reduced, other = (train, test) if train and is_reduced(train) else (test, train)
    if reduced is None or not is_reduced(reduced):
        return None
    chain = _join(draft, reduced.source_node)
    # A second drag lands in Test Data only because Data is taken, unless the user chose to use it.
    widget = draft.widget(scorer)
    is_original = other is None or (chain.data and is_same_source(other, chain.data))
    if test and (widget.resampling == widget.TestOnTest or not is_original):
        raise CannotRewireError(
            f"Test Data must be rows that {chain.last.title} has not seen. Split the data with "
            f"Data Sampler, link Data Sample to {chain.steps[0].title}, and link the sampler's "
            f"Remaining Data to {scorer.title}'s Test Data."
        )
    draft.remove(reduced)
    draft.remove(test)
    return chain


def _give_original_data(draft: Draft, scorer: Node, chains: list[_Chain]) -> None:
    if draft.into(scorer, "train_data") or not chains:
        return
    sources = [chain.data for chain in chains if chain.data]
    if not sources or not all(is_same_source(each, sources[0]) for each in sources):
        raise CannotRewireError(f"First link the original data to {scorer.title}'s Data.")
    draft.feed(sources[0], scorer, "train_data")


def _join(draft: Draft, last: Node) -> _Chain:
    """Lay Preprocessor links beside the Table links that lead through our widgets to a node."""
    steps = [last]
    while (data := draft.into(steps[0], "data")) and is_reduced(data):
        earlier, later = data.source_node, steps[0]
        if not (output_of(earlier, "preprocessor") and input_of(later, "preprocessor")):
            raise CannotRewireError(
                f"{later.title} cannot follow {earlier.title} inside each fold. "
                f"Link the original data to {later.title}'s Data."
            )
        draft.add(earlier, "preprocessor", later, "preprocessor")
        steps.insert(0, earlier)
    for step in steps:
        if draft.into(step, "distances"):
            raise CannotRewireError(
                f"Distances cannot place new rows. Link the data to {step.title}'s Data instead."
            )
    step = draft.into(steps[0], "preprocessor")
    if step and is_ours(step.source_node):
        before = _join(draft, step.source_node)
        return _Chain(before.steps + steps, data or before.data)
    return _Chain(steps, data)


def _chain_into(draft: Draft, node: Node, channel: str) -> _Chain | None:
    """Return the chain whose reduced data or Preprocessor arrives at an input."""
    link = draft.into(node, channel)
    if link and is_ours(link.source_node) and (channel == "preprocessor" or is_reduced(link)):
        return _join(draft, link.source_node)
    return None


def _longest(chains: list[_Chain | None], learner: Node) -> _Chain | None:
    """Return the chain that contains all the others that lead to a learner."""
    given = [chain for chain in chains if chain is not None and learner not in chain.steps]
    longest = max(given, key=lambda chain: len(chain.steps), default=None)
    for chain in given:
        if longest is not None and chain.last not in longest.steps:
            raise CannotRewireError(
                f"Both {longest.last.title} and {chain.last.title} lead to {learner.title}. "
                f"Link the Preprocessor of the one that you mean to {learner.title}."
            )
    return longest


def _put_behind(draft: Draft, chain: _Chain, learner: Node) -> None:
    """Link a chain into a learner, which must then be given the data from before the chain."""
    step, data = draft.into(learner, "preprocessor"), draft.into(learner, "data")
    if step and not is_ours(step.source_node):
        raise CannotRewireError(
            f"{learner.title}'s Preprocessor input is taken. Link {step.source_node.title} to "
            f"{chain.steps[0].title}'s Preprocessor input instead, and {chain.last.title}'s "
            f"Preprocessor to {learner.title}."
        )
    if step and not (data and is_reduced(data)) and step.source_node is chain.last:
        return
    draft.add(chain.last, "preprocessor", learner, "preprocessor")
    if data and is_reduced(data):
        draft.remove(data)
        if chain.data and (is_ours(learner) or draft.is_model_used(learner)):
            draft.feed(chain.data, learner, "data")
    _use_one_neighbor(draft, chain, learner)


def _put_behind_scorer(draft: Draft, chain: _Chain, learner: Node, scorer: Node) -> None:
    """Link a chain into Test and Score, in place of any link from it into the learner."""
    draft.add(chain.last, "preprocessor", scorer, "preprocessor")
    step = draft.into(learner, "preprocessor")
    if step and step.source_node in chain.steps:
        draft.remove(step)
        if draft.into(learner, "data") and draft.is_model_used(learner):
            _train_on_table(draft, chain.last, learner)
    _drop_idle_data(draft, learner)
    _use_one_neighbor(draft, chain, learner)


def _train_on_table(draft: Draft, step: Node, learner: Node) -> None:
    """Fit a learner's Model to a widget's reduced data, which leaves it its own preprocessing."""
    data = draft.into(learner, "data")
    if data and not draft.into(step, "data"):
        draft.feed(data, step, "data")
    if not (data and data.source_node is step):
        draft.remove(data)
        draft.add(step, reduced_output(step).id, learner, "data")


def _drop_idle_data(draft: Draft, learner: Node) -> None:
    data = draft.into(learner, "data")
    if data and is_reduced(data) and not (is_ours(learner) or draft.is_model_used(learner)):
        draft.remove(data)


def _use_one_neighbor(draft: Draft, chain: _Chain, learner: Node) -> None:
    is_untouched = is_knn(learner) and draft.widget(learner).n_neighbors == KNN_DEFAULT
    if is_untouched and learner not in draft.knns and any(map(selects_rows, chain.steps)):
        draft.knns.append(learner)


def _advice(node: Node, target: Node) -> str:
    """Say which links to make by hand."""
    for kind in ("preprocessor", "learner"):
        if output := output_of(node, kind):
            return (
                f"Link the original data to {target.title}'s Data, in place of what comes from "
                f"{node.title}. Then link {node.title}'s {output.name} to {target.title}."
            )
    return (
        f"Split the data with Data Sampler, and link Data Sample to {node.title}. Link what "
        f"{node.title} sends to {target.title}'s Data, and the sampler's Remaining Data to its "
        "Test Data."
    )


class _SetNeighbors(UndoCommand):
    """Sets a kNN to one neighbour.

    It holds the node, because removing a node and undoing that makes a new widget.
    """

    def __init__(self, workflow: Any, knn: Node) -> None:
        super().__init__("Set neighbours")
        self._workflow, self._knn = workflow, knn
        self._before = workflow.widget_for_node(knn).n_neighbors

    def redo(self) -> None:
        self._set(1)

    def undo(self) -> None:
        self._set(self._before)

    def _set(self, count: int) -> None:
        widget = self._workflow.widget_for_node(self._knn)
        widget.n_neighbors = count
        widget.settings_changed()

    def __reduce__(self) -> tuple[Any, ...]:
        # The canvas pickles its history to recover from a crash, and reads back only its own
        # classes. It restores the widgets' settings separately, so an empty command will do.
        return UndoCommand, (self.text(),)


def apply(draft: Draft) -> None:
    """Make the draft's changes, or raise CannotRewireError if its workflow is not on a canvas."""
    window = draft.workflow.parent()
    if not hasattr(window, "current_document"):
        raise CannotRewireError("Open the workflow in Orange's canvas to rewire it.")
    document = window.current_document()
    history = document.undoStack()
    history.beginMacro("Rewire")
    try:
        for link in draft.removed:
            document.removeLink(link)
        for knn in draft.knns:
            history.push(_SetNeighbors(draft.workflow, knn))
        for link in draft.added:
            document.addLink(link)
    finally:
        history.endMacro()
