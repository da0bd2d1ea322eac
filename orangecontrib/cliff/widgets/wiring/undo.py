"""Make a drafted change on the canvas, as one step of its undo history."""

from typing import Any

from orangecanvas.document.commands import UndoCommand

from .draft import CannotRewireError, Draft
from .graph import Node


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
