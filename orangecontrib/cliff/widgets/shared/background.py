"""The base of all widgets: settings and inputs in, background work, outputs out."""

import io
import pickle
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from html import escape
from inspect import isgenerator
from itertools import islice
from typing import IO, Any

from AnyQt.QtCore import QSize
from AnyQt.QtWidgets import QCheckBox, QComboBox, QWidget
from Orange.data import Table
from Orange.preprocess import Preprocess
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.utils.concurrent import ConcurrentMixin, ConcurrentWidgetMixin, TaskState
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.widget import Input, Msg, Output, OWWidget
from orangewidget.settings import VERSION_KEY, SettingsHandler

from orangecontrib.cliff.compat.gui import keep_messages_plain
from orangecontrib.cliff.core.fields import counted
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.orange.inputs import count_unknown, notices_of
from orangecontrib.cliff.schema.notices import Notices
from orangecontrib.cliff.schema.wording import quietly
from orangecontrib.cliff.widgets.views.column_table import Column
from orangecontrib.cliff.widgets.wiring.watcher import WiringWarnings, WiringWatcher

#: Work for the background. It must not touch the widget, so it gets its arguments by `partial`.
#: If it yields results, each is shown, and the last is sent.
Job = Callable[[Progress], Any]

_REPORT_ROWS = 100


class CurrentDefaults(SettingsHandler):
    """Forgets the settings that Orange remembered from an older version of a widget.

    Orange gives a new widget the settings of the last one. After an update, those would go through
    `migrate_settings`, which restores the old defaults, so nobody would ever see the new ones.
    """

    def read_defaults_file(self, settings_file: IO[bytes]) -> None:
        """Read the remembered settings, unless an older version wrote them."""
        stored = settings_file.read()
        if pickle.loads(stored).get(VERSION_KEY, 0) >= self.widget_class.settings_version:
            super().read_defaults_file(io.BytesIO(stored))


def _run(job: Job, state: TaskState) -> Any:
    def progress(share: float) -> None:
        if state.is_interruption_requested():
            raise CancelledError
        # Each new value redraws the widget and its node.
        state.set_progress_value(int(100 * share))

    progress(0)
    # Widgets show as messages what a script gets as warnings.
    with quietly():
        result = job(progress)
        for found in result if isgenerator(result) else ():
            state.set_partial_result(found)
            result = found
        return result


def start_job(owner: ConcurrentMixin, job: Job) -> None:
    """Run a job in the owner's thread."""
    owner.start(_run, job)
    # A job can outlive its owner, and Qt would crash if its state had gone with it.
    owner.task.setParent(None)


def _text_of(control: QWidget) -> str:
    if isinstance(control, QCheckBox):
        return "yes" if control.isChecked() else "no"
    return escape(control.currentText() if isinstance(control, QComboBox) else control.text())


class BackgroundMixin(ConcurrentWidgetMixin):
    """Makes a widget send its recipe, and compute the rest in the background.

    A recipe is an output that needs no data, such as a Preprocessor. While a job runs, the recipe
    waits with the other outputs: Orange updates no other widget while one shows a progress bar.

    It goes before Orange's class among the bases, and is initialized after it. The widget has
    `data`, `enable_controls`, a label `headline`, and `reported`: its controls by their labels.
    """

    settings_version = 1
    auto_apply = Setting(True)

    #: The outputs that were fitted to the data's classes, so that scoring on them is wrong.
    fitted_outputs: tuple[str, ...] = ()
    #: The headline while there is no data.
    hint = ""

    class Error(OWWidget.Error):
        refused = Msg("{}")
        out_of_memory = Msg("Not enough memory. Use fewer rows, as from Data Sampler.")

    class Warning(WiringWarnings):
        alike_classes = Msg("{}")
        identifiers = Msg("{}")
        wild_values = Msg("{}")
        wild_target = Msg("{}")
        leaks = Msg("{}")
        codes = Msg("{}")

    class Information(OWWidget.Information):
        unknown_classes = Msg("{} with an unknown class took no part.")
        # Split classes spoil every result, while a split category only costs a little.
        alike_categories = Msg("{}")
        misread = Msg("{}")

    def __init__(self) -> None:
        ConcurrentWidgetMixin.__init__(self)
        #: What the last job returned; None if there is no data or it was refused.
        self.found: Any = None
        self._sent: dict[str, Any] = {}
        self._noticed: tuple[Table | None, bool] = None, False
        keep_messages_plain(self)
        self.wiring = WiringWatcher(self)
        self.wiring.changed.connect(self.wiring_changed)

    def finish_setup(self) -> None:
        """Show the empty widget and send its recipe. Call it once the controls exist."""
        self.enable_controls()
        self._show(None)
        self._apply_settings()
        # Left to itself, Qt would open it at two thirds of a small screen.
        self.resize(self.sizeHint())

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

    def report_found(self) -> None:
        """Add the view to the report."""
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
        self._apply_settings()
        job = self.job()
        if job is None:
            self.on_done(None)
        else:
            start_job(self, job)

    def _apply_settings(self) -> None:
        self.send_recipe()
        # The report describes the outputs, so it must not read controls that wait for Apply.
        self.applied = [
            (label, " ".join(_text_of(each) for each in controls if not each.isHidden()) or None)
            for label, controls in self.reported.items()
            if controls[0].isEnabled() and self.controlArea.isAncestorOf(controls[0])
        ]

    def on_partial_result(self, result: Any) -> None:
        """Show what a job has found so far."""
        self._show(result)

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

    def _show(self, found: Any) -> None:
        self.found = found
        if found is None:
            self.headline.setText(self.hint if self.data is None else "")
        self.show_found()
        count = self.count_left_out() if found else 0
        self.Information.unknown_classes(counted(count, "row"), shown=count > 0)
        self._show_notices(self.data, self.uses_plain_distance())

    def _show_notices(self, data: Table | None, is_plain: bool) -> None:
        if data is self._noticed[0] and is_plain == self._noticed[1]:
            return
        self._noticed = data, is_plain
        found = Notices() if data is None else notices_of(data, is_plain)
        self.Warning.alike_classes(found.classes, shown=bool(found.classes))
        self.Warning.identifiers(found.identifiers, shown=bool(found.identifiers))
        self.Warning.wild_values(found.wild, shown=bool(found.wild))
        self.Warning.wild_target(found.wild_target, shown=bool(found.wild_target))
        self.Warning.leaks(found.leaks, shown=bool(found.leaks))
        self.Warning.codes(found.codes, shown=bool(found.codes))
        self.Information.alike_categories(found.categories, shown=bool(found.categories))
        self.Information.misread(found.misread, shown=bool(found.misread))

    def send_report(self) -> None:
        """Report the settings that were last applied, the headline and the view."""
        self.report_items("Settings", self.applied)
        if self.found:
            self.report_paragraph("Outcome", escape(self.headline.text()).replace("\n", "<br>"))
            self.report_found()

    def report_columns(self, title: str, columns: Sequence[Column], rows: Iterable[int]) -> None:
        """Add the top of a table to the report. Orange would take its text for HTML."""
        cells = [[each.text(row) for each in columns] for row in islice(rows, _REPORT_ROWS - 1)]
        lines = [[each.title for each in columns], *cells]
        self.report_table(title, [list(map(escape, line)) for line in lines], header_rows=1)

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

    settingsHandler = CurrentDefaults()
    #: The width and height of a new window.
    window_size = 940, 640

    def __init__(self) -> None:
        OWWidget.__init__(self)
        BackgroundMixin.__init__(self)
        self.data: Table | None = None
        self.reported: dict[str, Sequence[QWidget]] = {}
        self.setup_gui()
        gui.rubber(self.controlArea)
        gui.auto_apply(self.buttonsArea, self)
        self.finish_setup()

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
        return QSize(*self.window_size)


class ChainedWidget(BackgroundWidget, openclass=True):  # type: ignore[call-arg]
    """A widget whose recipe starts with the steps on its Preprocessor input."""

    class Inputs(BackgroundWidget.Inputs):
        preprocessor = Input("Preprocessor", Preprocess)

    preprocessor: Preprocess | None = None

    @Inputs.preprocessor
    def set_preprocessor(self, preprocessor: Preprocess | None) -> None:
        """Take the steps that precede ours."""
        self.preprocessor = preprocessor
