"""Run a workflow through Orange's own signal manager, without the canvas."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from AnyQt.QtCore import QEvent, QTimer
from AnyQt.QtTest import QTest
from AnyQt.QtWidgets import QApplication
from Orange.canvas.config import Config
from Orange.data import Table
from Orange.evaluation import AUC, CA
from Orange.widgets.evaluate.owtestandscore import OWTestAndScore
from orangecanvas.registry import WidgetRegistry
from orangecanvas.scheme import readwrite
from orangewidget.settings import set_widget_settings_dir_components

# Widgets start some of their work from timers, so one quiet moment proves nothing.
_QUIET_CHECKS = 5
# Accept the pickles that the canvas opens without a prompt. Older versions accept any.
_POLICY = getattr(readwrite, "PickleFallback", None)
_PICKLES = {"pickle_fallback": _POLICY.RESTRICTED} if _POLICY else {}


@cache
def _start() -> tuple[QApplication, Any, WidgetRegistry]:
    application = QApplication.instance() or QApplication(["orangecontrib.cliff"])
    # The user's remembered widget settings are neither read nor overwritten.
    scratch = tempfile.TemporaryDirectory()
    set_widget_settings_dir_components(scratch.name, "")
    registry = WidgetRegistry()
    Config.widget_discovery(registry).run(Config.widgets_entry_points())
    return application, scratch, registry


def widget_registry() -> WidgetRegistry:
    """Return the widgets that Orange discovers."""
    return _start()[2]


@contextmanager
def running(path: Path | None = None) -> Iterator[Any]:
    """Load a trusted workflow, run it to the end, and close it afterwards.

    Parameters
    ----------
    path : Path, optional
        An .ows file. Without one, the workflow is empty.

    Yields
    ------
    Scheme
        The workflow.
    """
    application, _, registry = _start()
    workflow = Config.workflow_constructor()
    # The canvas pauses after each widget, to stay responsive. Here nobody is watching.
    for timer in workflow.signal_manager.findChildren(QTimer):
        timer.setInterval(0)
    try:
        if path is not None:
            workflow.set_runtime_env("basedir", str(path.parent))
            with path.open("rb") as stream:
                workflow.load_from(stream, registry=registry, **_PICKLES)
            settle(workflow)
        yield workflow
    finally:
        workflow.clear()
        application.sendEvent(workflow, QEvent(QEvent.Close))
        application.processEvents()


def settle(workflow: Any, timeout: float = 300) -> None:
    """Process events until no widget has work left, or raise TimeoutError."""
    for node in workflow.nodes:
        workflow.widget_for_node(node)
    signals, deadline, quiet = workflow.signal_manager, time.monotonic() + timeout, 0
    checks = signals.is_active, signals.is_invalidated, signals.has_invalidated_outputs
    while quiet < _QUIET_CHECKS:
        if time.monotonic() > deadline:
            raise TimeoutError(f"The workflow was still running after {timeout:g} seconds.")
        QTest.qWait(3)
        is_busy = signals.has_pending() or any(
            is_(node) for node in workflow.nodes for is_ in checks
        )
        quiet = 0 if is_busy else quiet + 1


def scores(widget: OWTestAndScore) -> dict[str, Any]:
    """Return the Results of each learner that Test and Score evaluated."""
    slots = widget.learners.values()
    return {
        slot.learner.name: slot.results.value
        for slot in slots
        if slot.results and slot.results.success
    }


def describe(workflow: Any) -> Iterator[str]:
    """Yield a line for each score, warning and error, and for each Table that is only viewed."""
    for node in workflow.nodes:
        widget = workflow.widget_for_node(node)
        for message in (*widget.Error.active, *widget.Warning.active):
            yield f"  {node.title}: {message}"
        if isinstance(widget, OWTestAndScore):
            for name, results in scores(widget).items():
                accuracy, auc = CA(results)[0], AUC(results)[0]
                yield f"  {name}: accuracy {accuracy:.3f}, AUC {auc:.3f}"
        elif not workflow.find_links(source_node=node):
            for link in workflow.find_links(sink_node=node):
                for value in workflow.signal_manager.link_contents(link).values():
                    if isinstance(value, Table):
                        source = f"{link.source_node.title}, {link.source_channel.name}"
                        yield f"  {source}: {len(value)} rows"
