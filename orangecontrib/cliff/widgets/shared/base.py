"""The base of all widgets: settings and inputs in, background work, outputs out."""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

from AnyQt.QtCore import QSize
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.utils.concurrent import ConcurrentWidgetMixin, TaskState
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.widget import Input, Msg, Output, OWWidget

from orangecontrib.cliff.columns.wording import counted, quietly
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.tables.notices import count_unknown
from orangecontrib.cliff.widgets.shared.notices import DataNotices
from orangecontrib.cliff.widgets.wiring import WiringWarnings, WiringWatcher

#: Work for the background. It must not touch the widget, so it gets its arguments by `partial`.
Job = Callable[[Progress], Any]

_REPORT_ROWS = 100


class _CancelledError(Exception):
    """Unwinds a job whose result is no longer wanted."""


def _run(job: Job, state: TaskState) -> Any:
    def progress(share: float) -> None:
        if state.is_interruption_requested():
            raise _CancelledError
        state.set_progress_value(100 * share)

    progress(0)
    # Widgets show as messages what a script gets as warnings.
    with quietly():
        return job(progress)


class BackgroundMixin(ConcurrentWidgetMixin):
    """Makes a widget send its recipe, and compute the rest in the background.

    A recipe is an output that needs no data, such as a Preprocessor. While a job runs, the recipe
    waits with the other outputs: Orange updates no other widget while one shows a progress bar.

    It goes before Orange's class among the bases, and is initialized after it. The widget has
    `data` and `enable_controls`.

    Attributes
    ----------
    found : object or None
        What the last job returned; None if there is no data or it was refused.
    wiring : WiringWatcher
        Warns of misleading links, and knows what is linked before and after the widget.
    """

    settings_version = 1
    auto_apply = Setting(True)

    #: The outputs that were fitted to the data's classes, so that scoring on them is wrong.
    fitted_outputs: tuple[str, ...] = ()

    class Error(OWWidget.Error):
        refused = Msg("{}")
        out_of_memory = Msg("Not enough memory. Use fewer rows, as from Data Sampler.")

    class Warning(WiringWarnings):
        pass

    class Information(OWWidget.Information):
        unknown_classes = Msg("{} with an unknown class took no part.")

    def __init__(self) -> None:
        ConcurrentWidgetMixin.__init__(self)
        self.found: Any = None
        self._sent: dict[str, Any] = {}
        self._notices = DataNotices(self)
        self.wiring = WiringWatcher(self)
        self.wiring.changed.connect(self.wiring_changed)

    def wiring_changed(self) -> None:
        """Update what depends on `wiring.knn_neighbors` or `wiring.is_input_selected`."""

    def send_recipe(self) -> None:
        """Send the outputs that need no data."""

    def job(self) -> Job | None:
        """Return the work for the current inputs and settings; None if there is none."""
        raise NotImplementedError

    def show_found(self) -> None:
        """Update the view and the messages from `found`."""
        raise NotImplementedError

    def send_found(self) -> None:
        """Send the outputs that come from `found`, or clear them."""
        raise NotImplementedError

    def send_changed(self, output: Output, value: Any) -> None:
        """Send a value unless it is the one sent last, so that a click recomputes no workflow."""
        if output.name not in self._sent or self._sent[output.name] is not value:
            self._sent[output.name] = value
            output.send(value)

    def count_left_out(self) -> int:
        """Count the rows that took no part because their class is unknown."""
        # Only what is fitted to the classes leaves rows out.
        return count_unknown(self.data) if self.fitted_outputs else 0

    def uses_plain_distance(self) -> bool:
        """Tell whether rows are measured in a distance that one wild value would ruin."""
        return False

    def forget(self) -> None:
        """Stop working on the old input, and stop showing it."""
        self.cancel()
        self._show(None)

    def settings_changed(self) -> None:
        """Apply the settings, now or when Apply is pressed."""
        self.enable_controls()
        self.commit.deferred()

    @gui.deferred
    def commit(self) -> None:
        """Send the recipe and start the job."""
        self.cancel()
        self.Error.refused.clear()
        self.Error.out_of_memory.clear()
        self.wiring.recheck()
        self.send_recipe()
        job = self.job()
        if job is None:
            self.on_done(None)
        else:
            self.start(_run, job)
            # A job can outlive the widget, and Qt would crash if its state had gone with it.
            self.task.setParent(None)

    def on_done(self, result: Any) -> None:
        """Show and send a job's result."""
        try:
            self._show(result)
        finally:
            # A view that fails must not leave the previous data on the outputs.
            self.send_found()

    def on_exception(self, ex: Exception) -> None:
        """Clear the outputs and say why."""
        self.on_done(None)
        if isinstance(ex, MemoryError):
            self.Error.out_of_memory()
        elif isinstance(ex, ValueError):
            self.Error.refused(str(ex))
        else:
            # Other people's preprocessors run here too, and may raise anything.
            self.Error.refused(f"{type(ex).__name__}: {ex}", exc_info=ex)

    def on_partial_result(self, result: Any) -> None:
        """Do nothing; jobs give no partial results."""

    def _show(self, found: Any) -> None:
        self.found = found
        self.show_found()
        count = self.count_left_out() if found else 0
        self.Information.unknown_classes(counted(count, "row"), shown=count > 0)
        self._notices.show(self.data, self.uses_plain_distance())

    def report_rows(self, title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        """Add the top of a table to the report. Orange would take its text for HTML."""
        shown = [row for _, row in zip(range(_REPORT_ROWS - 1), rows, strict=False)]
        cells = [[escape(cell) for cell in row] for row in [header, *shown]]
        self.report_table(title, cells, header_rows=1)

    def onDeleteWidget(self) -> None:
        """Stop the job and the wiring check."""
        self.wiring.stop()
        # Orange's `shutdown` would wait for the job to notice, and freeze the canvas meanwhile.
        self.cancel()
        super().onDeleteWidget()


class BackgroundWidget(BackgroundMixin, OWWidget, openclass=True):  # type: ignore[call-arg]
    """A widget with a Data input, controls and a view, which works in the background."""

    class Inputs:
        data = Input("Data", Table)

    def __init__(self) -> None:
        OWWidget.__init__(self)
        BackgroundMixin.__init__(self)
        self.data: Table | None = None
        self.setup_gui()
        gui.rubber(self.controlArea)
        gui.auto_apply(self.buttonsArea, self)
        self.enable_controls()
        self.show_found()
        self.send_recipe()
        if self.want_main_area:
            # Left to itself, Qt would open it at two thirds of a small screen.
            self.resize(self.sizeHint())

    def setup_gui(self) -> None:
        """Create the controls and the view."""
        raise NotImplementedError

    def enable_controls(self) -> None:
        """Hide or grey out the controls that the other settings make idle."""

    @Inputs.data
    @check_sql_input
    def set_data(self, data: Table | None) -> None:
        """Take the data."""
        self.data = data
        self.forget()

    def handleNewSignals(self) -> None:
        """Apply new inputs, even if Apply Automatically is off."""
        self.commit.now()

    def sizeHint(self) -> QSize:
        """Leave room for the view."""
        hint = super().sizeHint()
        return hint.expandedTo(QSize(940, 640)) if self.want_main_area else hint
