"""The Reduction Sweep widget."""

import re
from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any, NamedTuple

import numpy as np
from Orange.data import Table
from Orange.preprocess import Preprocess
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.utils.widgetpreview import WidgetPreview
from Orange.widgets.widget import Msg, Output

from orangecontrib.cliff import CLIFF, FSS, ProjectFastMap, sweep
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.steps import chain, run_steps
from orangecontrib.cliff.tables.inputs import target_problem
from orangecontrib.cliff.widgets import icon_path
from orangecontrib.cliff.widgets.shared.base import Job
from orangecontrib.cliff.widgets.shared.controls import (
    SCORES,
    Form,
    Option,
    SelectingWidget,
    add_to,
    as_share,
    describe_selection,
    note,
)
from orangecontrib.cliff.widgets.views.settings import HEADER, SettingsView, rows_of

_REDUCERS = {
    "fss": Option("SBBR (FSS)", "Keeps the best of the original features."),
    "fastmap": Option("FastMap", "Use it when many features each tell a little."),
    "none": Option("Nothing", "Keeps all features, to sweep the rows alone."),
}
_AVERAGES = {
    "median": Option("Median", "Over classes and folds, as the thesis seems to do."),
    "mean": Option("Mean", "Over classes, with the folds pooled."),
}
_X_AXES = {
    "features": Option("Features", "The curves join the settings that keep the chosen share."),
    "kept": Option("Rows kept", "The curves join the settings with the chosen features."),
}
_Y_AXES = {
    "rates": Option("pd and pf", "High pd and low pf are good."),
    "accuracy": Option("Accuracy", "The share of test rows classified correctly."),
}
_CAUTION = "The best of many settings is a slightly optimistic estimate: confirm it on other data."
_MANY_ROWS = 50_000


class _Found(NamedTuple):
    options: dict[str, Any]
    results: Table
    row: int
    preprocessor: Preprocess
    reduced: Table


def _row_of(results: Table, choice: list[float]) -> int:
    """Return the row of the setting [features, keep], or else that of the best."""
    for row, setting in enumerate(results.X[:, :2].tolist()):
        if setting == list(choice):
            return row
    return int(np.argmax(results.get_column("best")))


def _sweep(
    data: Table,
    options: dict[str, Any],
    choice: list[float],
    last: _Found | None,
    progress: Progress,
) -> _Found:
    if last is not None and last.options == options:
        results = last.results
    else:
        results = sweep(data, **options, progress_callback=stage(progress, 0, 0.95))
        progress = stage(progress, 0.95, 1)
    row = _row_of(results, choice)
    count, keep = int(results.X[row, 0]), float(results.X[row, 1])
    reducers = {
        "fss": FSS(count, options["bins"], options["score"]),
        "fastmap": ProjectFastMap(count),
    }
    cliff = CLIFF(
        options["method"], keep, options["bins"], options["min_per_class"], options["balance"]
    )
    steps = chain(reducers.get(options["reducer"]), cliff)
    return _Found(options, results, row, steps, run_steps([steps], data, progress))


def _numbers(text: str, convert: Callable[[str], float], high: float) -> list[Any]:
    """Read a list of numbers above 0 and up to `high`; it is empty if any is amiss."""
    try:
        numbers = [convert(word) for word in re.split(r"[\s,;%]+", text) if word]
    except ValueError:
        return []
    return numbers if all(0 < number <= high for number in numbers) else []


class OWReductionSweep(SelectingWidget):
    """Cross-validates many reductions and sends the chosen one."""

    name = "Reduction Sweep"
    description = "See what fewer features and fewer rows cost, and pick a setting."
    icon = icon_path("ReductionSweep")
    priority = 50
    keywords = "reduction sweep, pd, pf, grid search, tune, cross validation, cliff"

    class Outputs:
        preprocessor = Output("Preprocessor", Preprocess, default=True, dynamic=False)
        reduced_data = Output("Data", Table)
        results = Output("Results", Table)

    class Error(SelectingWidget.Error):
        bad_counts = Msg("Give feature counts as whole numbers above 0, such as 2, 4, 8.")
        bad_shares = Msg("Give the rows to keep as percents up to 100, such as 2.5, 15, 30.")

    class Information(SelectingWidget.Information):
        fewer = Msg("Feature counts beyond the data's {:,} are merged into one.")
        stopped = Msg("The sweep was stopped. Press Start to run it again.")
        slow = Msg("Scoring this many rows takes long. Consider a sample from Data Sampler.")

    reducer = Setting("fss")
    score = Setting("max")
    feature_counts = Setting("2, 4, 8, 16")
    keep_percents = Setting("15")
    folds = Setting(5)
    repeats = Setting(3)
    average = Setting("median")
    x_axis = Setting("features")
    y_axis = Setting("rates")
    #: The class's name, or None for all classes.
    target_name = Setting(None, schema_only=True)
    #: The [features, keep] that the user clicked; empty for the best.
    choice = Setting([], schema_only=True)

    fitted_outputs = ("reduced_data",)
    graph_name = "view.plot.plotItem"

    def setup_gui(self) -> None:
        """Create the controls and the view."""
        form = Form(self, "Features")
        form.choice("reducer", "Reduce by:", _REDUCERS)
        form.choice("score", "Score:", SCORES)
        form.line("feature_counts", "Counts:", "The numbers of features to try.")
        tip = "The percents of rows to try, such as 5, 15, 30."
        self.add_selection_form(lambda form: form.line("keep_percents", "Keep (%):", tip))
        form = Form(self, "Cross-Validation")
        form.spin("folds", "Folds:", 2, 100, "Everything is refitted inside each fold.")
        form.spin("repeats", "Repeats:", 1, 100, "How often the folds are drawn anew.")
        form.choice("average", "Average:", _AVERAGES)
        self.target_combo = gui.comboBox(None, self, None, contentsLength=10)
        self.target_combo.setToolTip("The class whose pd and pf count.")
        self.target_combo.activated.connect(self._target_changed)
        form.layout.addRow("Target class:", self.target_combo)
        self._list_targets()

        self.run_button = gui.button(
            self.buttonsArea, self, "Start", self._toggle, autoDefault=False
        )
        self.run_button.setEnabled(False)
        self.view = SettingsView()
        self.view.picked.connect(self._picked)
        axes = gui.hBox(self.mainArea)
        for setting, label, options in (
            ("y_axis", "Plot:", _Y_AXES),
            ("x_axis", "against:", _X_AXES),
        ):
            Form(self, None, self.show_found, axes).choice(setting, label, options)
        gui.rubber(axes)
        add_to(self.mainArea, self.view)
        self.mainArea.layout().addWidget(note(_CAUTION))

    def set_data(self, data: Table | None) -> None:
        """Take the data. A choice made for other data is dropped, one from a saved file is not."""
        if self.data is not None:
            self.choice = []
        super().set_data(data)
        self._list_targets()

    def _classes(self) -> tuple[str, ...]:
        if self.data is None or target_problem(self.data.domain):
            return ()
        return tuple(self.data.domain.class_var.values)

    def _target(self) -> str | None:
        return self.target_name if self.target_name in self._classes() else None

    def _list_targets(self) -> None:
        choices = [None, *self._classes()]
        self.target_combo.clear()
        self.target_combo.addItems(["(All classes)", *self._classes()])
        self.target_combo.setCurrentIndex(choices.index(self._target()))

    def _target_changed(self, place: int) -> None:
        self.target_name = [None, *self._classes()][place]
        self.settings_changed()

    def enable_controls(self) -> None:
        """Grey out what the reducer does not use."""
        self.controls.score.setEnabled(self.reducer == "fss")
        self.controls.feature_counts.setEnabled(self.reducer != "none")

    def _picked(self, row: int) -> None:
        self.choice = self.found.results.X[row, :2].tolist()
        self.show_found()
        self.commit.deferred()

    def _toggle(self) -> None:
        if self.task is None:
            self.commit.now()
        else:
            self.cancel()
            self.on_done(None)
            self.Information.stopped()

    def _options(self) -> dict[str, Any]:
        is_reduced = self.reducer != "none"
        return {
            "reducer": self.reducer,
            "score": self.score,
            "features": _numbers(self.feature_counts, int, 10**9) if is_reduced else [1],
            "keep": [as_share(each) for each in _numbers(self.keep_percents, float, 100)],
            "average": self.average,
            "folds": self.folds,
            "repeats": self.repeats,
            "target": self._target(),
            **self.selection_options(),
        }

    def job(self) -> Job | None:
        """Reduce the data, after a new sweep if the options changed; that picks the best again."""
        options = self._options()
        self.Information.stopped.clear()
        self.Error.bad_counts(shown=not options["features"])
        self.Error.bad_shares(shown=not options["keep"])
        if self.found and self.found.options != options:
            self.choice = []
        if self.data is None or not options["features"] or not options["keep"]:
            return None
        self.Information.slow(shown=len(self.data) > _MANY_ROWS)
        return partial(_sweep, self.data, options, list(self.choice), self.found)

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
        row = 0 if results is None else _row_of(results, self.choice)
        self.view.show_results(results, row, self.x_axis, self.y_axis)
        widest = 0 if results is None else int(results.get_column("features").max())
        self.Information.fewer(
            widest, shown=widest and widest < max(self.found.options["features"])
        )

    def send_found(self) -> None:
        """Send the chosen setting and the results."""
        found = self.found
        self.Outputs.preprocessor.send(found and found.preprocessor)
        self.Outputs.reduced_data.send(found and found.reduced)
        self.Outputs.results.send(found and found.results)

    def send_report(self) -> None:
        """Report the settings, the plot and the table."""
        options = self.found.options if self.found else self._options()
        items = [
            ("Features reduced by", _REDUCERS[options["reducer"]].label),
            ("Score", options["reducer"] == "fss" and SCORES[options["score"]].label),
            *describe_selection(options),
            ("Cross-validation", f"{options['repeats']} × {options['folds']} folds"),
            ("Average", options["average"]),
            ("Target class", escape(options["target"] or "all classes")),
        ]
        self.report_items("Settings", items)
        if self.found:
            self.report_plot()
            self.report_rows("Results, in percent", HEADER, rows_of(self.found.results))
            self.report_paragraph("Chosen", escape(repr(self.found.preprocessor)))
            self.report_caption(_CAUTION)


if __name__ == "__main__":
    WidgetPreview(OWReductionSweep).run(Table("heart_disease"))
