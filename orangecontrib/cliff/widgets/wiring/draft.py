"""A change to a workflow that is worked out before any of it is made."""

from typing import Any

from .graph import Graph, Link, Node, input_of, output_of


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
            *(f"Set {knn.title} to one neighbour, as suits prototypes." for knn in self.knns),
        ]


def is_same_source(one: Link, other: Link) -> bool:
    """Tell whether two links start at the same output."""
    return one.source_node is other.source_node and one.source_channel == other.source_channel


def describe(link: Link) -> str:
    """Return a link as "File → Test and Score (Data)"."""
    channels = " → ".join(dict.fromkeys([link.source_channel.name, link.sink_channel.name]))
    return f"{link.source_node.title} → {link.sink_node.title} ({channels})"
