"""Recheck a widget's wiring whenever its workflow changes."""

from collections.abc import Callable
from typing import Any

from AnyQt.QtCore import QObject, QTimer
from Orange.widgets.widget import OWWidget

from .wiring import Fault, find_faults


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
