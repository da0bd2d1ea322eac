"""The Reduction Sweep widget."""

from functools import partial
from typing import Any

from Orange.base import Learner
from Orange.data import Table
from Orange.preprocess import Preprocess
from Orange.widgets import gui
from Orange.widgets.utils.widgetpreview import WidgetPreview
from Orange.widgets.widget import Msg, Output

from orangecontrib.cliff.orange.outputs import keep_columns
from orangecontrib.cliff.widgets import icon_path
from orangecontrib.cliff.widgets.shared.base import Job
from orangecontrib.cliff.widgets.shared.controls import Form, Option, note, stack
from orangecontrib.cliff.widgets.shared.sweep_controls import SweepControls
from orangecontrib.cliff.widgets.shared.sweeping import chosen_row, sweep_and_choose
from orangecontrib.cliff.widgets.views.sweep import (
    PLOTS,
    SweepView,
    columns_of,
    lead,
    measures_of,
    reductions_of,
    verdict,
)

_X_AXES = {
    "features": Option("Features", "The curves join the settings that keep the chosen share."),
    "kept": Option("Rows kept", "The curves join the settings with the chosen features."),
}
_CAUTION = "The best of many settings is a slightly optimistic estimate: confirm it on other data."
_MANY_ROWS = 50_000
# The columns that `sweep` adds as details. Saved workflows expect the Results without them.
_N_DETAILS = 4


class OWReductionSweep(SweepControls):
    """Cross-validates many reductions and sends the chosen one."""

    name = "Reduction Sweep"
    description = "See what fewer features and fewer rows cost, and pick a setting."
    icon = icon_path("ReductionSweep")
    priority = 50
    keywords = "reduction sweep, pd, pf, grid search, tune, cross validation, cliff"

    class Outputs:
        learner = Output("Learner", Learner, default=True, dynamic=False)
        preprocessor = Output("Preprocessor", Preprocess, dynamic=False)
        # A drag to Test and Score would pick a Table before the Learner, unless it is explicit.
        reduced_data = Output("Data", Table, explicit=True)
        results = Output("Results", Table, explicit=True)

    class Error(SweepControls.Error):
        bad_counts = Msg("Give feature counts as whole numbers above 0, such as 2, 4, 8, all.")
        no_method = Msg("Tick at least one method under More options.")
        bad_shares = Msg("Give the rows to keep as percents up to 100, such as 2.5, 15, 30.")

    class Warning(SweepControls.Warning):
        loses = Msg(
            "The best setting loses to a random sample of the same size.\n"
            "Try another method or other shares of rows, or use Data Sampler."
        )
        small_classes = Msg("{}")

    class Information(SweepControls.Information):
        fewer = Msg("Feature counts beyond the data's {:,} are merged into one.")
        stopped = Msg("The sweep was stopped. Press Start to run it again.")
        slow = Msg("Scoring this many rows takes long. Consider a sample from Data Sampler.")

    fitted_outputs = ("reduced_data",)
    graph_name = "view.plot.plotItem"
    window_size = 1120, 640
    _had_data = False

    def setup_gui(self) -> None:
        """Create the controls and the view."""
        self.add_sweep_controls()
        self.run_button = gui.button(
            self.buttonsArea, self, "Start", self._toggle, autoDefault=False
        )
        self.run_button.setEnabled(False)
        self.headline, self.view = note(), SweepView()
        self.mainArea.layout().addWidget(self.headline)
        self.view.picked.connect(self._picked)
        axes = gui.hBox(self.mainArea)
        for setting, label, options in (
            ("y_axis", "Plot:", PLOTS),
            ("x_axis", "against:", _X_AXES),
        ):
            Form(self, None, self.show_found, axes).choice(setting, label, options)
            # In a large font, the longest choice would keep the window from fitting a small screen.
            getattr(self.controls, setting).setMinimumWidth(100)
        gui.rubber(axes)
        stack(self.mainArea, self.view)
        self.mainArea.layout().addWidget(note(_CAUTION))

    def forget(self) -> None:
        """Drop a choice that was made for other data, but not one from a saved workflow."""
        if self._had_data:
            self.choice = []
        self._had_data = self.data is not None
        super().forget()
        self.list_targets()

    def _picked(self, row: int) -> None:
        *self.choice, self.method = reductions_of(self.found.results)[row]
        self.show_found()
        self.commit.deferred()

    def _toggle(self) -> None:
        if self.task is None:
            self.commit.now()
        else:
            self.cancel()
            self.on_done(None)
            self.Information.stopped()

    def job(self) -> Job | None:
        """Reduce the data, after a new sweep if the options changed; that picks the best again."""
        options = self.options()
        self.Information.stopped.clear()
        self.Error.bad_counts(shown=not options["features"])
        self.Error.bad_shares(shown=not options["keep"])
        self.Error.no_method(shown=not options["method"])
        if self.found and self.found.options != options:
            self.choice = []
        if self.data is None or not all(options[name] for name in ("features", "keep", "method")):
            return None
        self.Information.slow(shown=len(self.data) > _MANY_ROWS)
        choice = [*self.choice, self.method]
        return partial(sweep_and_choose, self.data, options, choice, self.found)

    def start(self, *args: Any) -> None:
        """Start a job, and offer to stop it."""
        super().start(*args)
        self.run_button.setText("Stop")
        self.run_button.setEnabled(True)

    def on_done(self, result: Any) -> None:
        """Show the result, and offer to start again if there is none."""
        super().on_done(result)
        self.Information.slow.clear()
        self.run_button.setText("Start")
        self.run_button.setEnabled(result is None and self.data is not None)

    def show_found(self) -> None:
        """Show the settings, with the chosen one marked."""
        results = self.found.results if self.found else None
        row = 0 if results is None else chosen_row(results, [*self.choice, self.method])
        has_pf = results is None or "pf" in measures_of(results)
        plotted = "pd" if self.y_axis == "rates" and not has_pf else self.y_axis
        self.controls.y_axis.model().item(list(PLOTS).index("rates")).setEnabled(has_pf)
        self.controls.y_axis.setCurrentIndex(list(PLOTS).index(plotted))
        self.view.show_results(results, row, self.x_axis, plotted)
        self.Warning.loses.clear()
        self.Warning.small_classes.clear()
        self.Information.fewer.clear()
        if results is not None:
            options, notice = self.found.options, self.found.small_classes
            self.headline.setText(verdict(results, row, options["target"], options["average"]))
            self.Warning.loses(shown=lead(results, chosen_row(results, [])) < 0)
            self.Warning.small_classes(notice, shown=bool(notice))
            widest = int(results.get_column("features").max())
            is_merged = widest < max(options["features"])
            asks_all = "all" in self.feature_counts.lower()
            self.Information.fewer(widest, shown=is_merged and not asks_all)

    def send_found(self) -> None:
        """Send the chosen setting and the results."""
        found = self.found
        self.Outputs.learner.send(found and found.learner)
        self.Outputs.preprocessor.send(found and found.preprocessor)
        self.Outputs.reduced_data.send(found and found.reduced)
        shown = found and range(found.results.X.shape[1] - _N_DETAILS)
        self.Outputs.results.send(found and keep_columns(found.results, shown))

    def report_found(self) -> None:
        """Report the plot and the table."""
        self.report_plot()
        results = self.found.results
        columns = columns_of(results, measures_of(results))
        self.report_columns("Results, in percent", columns, range(len(results)))
        self.report_caption(_CAUTION)


if __name__ == "__main__":
    WidgetPreview(OWReductionSweep).run(Table("heart_disease"))
