"""The Reduction Sweep widget."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from AnyQt.QtWidgets import QCheckBox
from Orange.base import Learner
from Orange.data import Table
from Orange.preprocess import Preprocess
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Msg, Output

from orangecontrib.cliff import CLIFF, FSS, CLIFFLearner, ProjectFastMap, sweep
from orangecontrib.cliff.compat.formats import translate_balance
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.orange.inputs import target_problem
from orangecontrib.cliff.orange.outputs import keep_columns
from orangecontrib.cliff.orange.steps import chain
from orangecontrib.cliff.tuning import NearestPrototypeLearner, small_classes_notice
from orangecontrib.cliff.widgets import icon_path
from orangecontrib.cliff.widgets.shared.background import BackgroundWidget, Job
from orangecontrib.cliff.widgets.shared.controls import (
    SCORES,
    Form,
    MoreOptions,
    Option,
    as_share,
    note,
    offer,
    stack,
)
from orangecontrib.cliff.widgets.views.reductions import (
    PLOTS,
    SweepView,
    columns_of,
    lead,
    measures_of,
    reductions_of,
    verdict,
)

_REDUCERS = {
    "fss": Option("SBBR (FSS)", "Keeps the best of the original features."),
    "fastmap": Option("FastMap", "Use it when many features each tell a little."),
    "none": Option("Nothing", "Keeps all features, to sweep the rows alone."),
}
_VOTES = {
    "distance": Option("By distance", "As in CLIFF kNN: nearer prototypes have more say."),
    "nearest": Option("Nearest only", "As in the thesis: the nearest prototype decides."),
}
_AVERAGES = {
    "mean": Option("Mean", "All classes count alike, so a rare one cannot be overlooked."),
    "median": Option("Median", "As the thesis seems to do. It can hide a class that fails."),
}
_THESIS = {"score": "max", "average": "median", "rescale": False, "vote": "nearest"}
_PUBLISHED = dict(
    _THESIS, reducer="fss", methods=["criteria"], min_per_class=1, bins=10, shares="needed"
)
_VERSION_1_DEFAULTS = {
    **_THESIS,
    "method": "criteria",
    "feature_counts": "2, 4, 8, 16",
    "keep_percents": "15",
    "repeats": 3,
    "y_axis": "rates",
}

_X_AXES = {
    "features": Option("Features", "The curves join the settings that keep the chosen share."),
    "kept": Option("Rows kept", "The curves join the settings with the chosen features."),
}
_CAUTION = "The best of many settings is a slightly optimistic estimate: confirm it on other data."
_MANY_ROWS = 50_000
# The columns that `sweep` adds as details. Saved workflows expect the Results without them.
_N_DETAILS = 4


class Swept(NamedTuple):
    """The arguments and results of `sweep`, its warning, and the outputs for the chosen setting."""

    options: dict[str, Any]
    results: Table
    small_classes: str
    learner: CLIFFLearner
    preprocessor: Preprocess | None
    reduced: Table


def chosen_row(results: Table, choice: list[Any]) -> int:
    """Return the row of the setting [features, keep, method], or else that of the best."""
    for row, setting in enumerate(reductions_of(results)):
        if list(setting) == list(choice):
            return row
    return int(np.argmax(results.get_column("best")))


def sweep_and_choose(
    data: Table, options: dict[str, Any], choice: list[Any], last: Swept | None, progress: Progress
) -> Swept:
    """Sweep, unless the last results were for the same options, and apply the chosen setting."""
    if last is not None and last.options == options:
        results = last.results
    else:
        results = sweep(data, **options, progress_callback=stage(progress, 0, 0.95), details=True)
        progress = stage(progress, 0.95, 1)
    setting = reductions_of(results)[chosen_row(results, choice)]
    reducer = {
        "fss": FSS(setting.features, options["bins"], options["score"]),
        "fastmap": ProjectFastMap(setting.features),
    }.get(options["reducer"])
    shared = {name: options[name] for name in ("bins", "min_per_class", "shares")}
    cliff = CLIFF(setting.method, setting.keep, rescale=options["rescale"], **shared)

    by_distance = options["vote"] == "distance"
    learner = (CLIFFLearner if by_distance else NearestPrototypeLearner)(
        setting.method,
        setting.keep,
        n_neighbors="auto" if by_distance else 1,
        weigh_features=options["rescale"],
        preprocessors=reducer,
        **shared,
    )
    learner.name = str(setting)

    narrowed = reducer(data, stage(progress, 0, 0.2)) if reducer else data
    reduced = cliff.select(narrowed, stage(progress, 0.2, 1)).prototypes
    notice = small_classes_notice(data, options["folds"])
    return Swept(options, results, notice, learner, chain(reducer, cliff), reduced)


def _numbers(text: str, convert: Callable[[str], float], high: float) -> list[Any]:
    """Read a list of numbers above 0 and up to `high`; it is empty if any is amiss."""
    try:
        numbers = [convert(word) for word in re.split(r"[\s,;%]+", text) if word]
    except ValueError:
        return []
    return numbers if all(0 < number <= high for number in numbers) else []


class OWReductionSweep(BackgroundWidget):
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

    class Error(BackgroundWidget.Error):
        bad_counts = Msg("Give feature counts as whole numbers above 0, such as 2, 4, 8, all.")
        no_method = Msg("Tick at least one method under More options.")
        bad_shares = Msg("Give the rows to keep as percents up to 100, such as 2.5, 15, 30.")

    class Warning(BackgroundWidget.Warning):
        loses = Msg(
            "The best setting loses to a random sample of the same size.\n"
            "Try another method or other shares of rows, or use Data Sampler."
        )
        small_classes = Msg("{}")

    class Information(BackgroundWidget.Information):
        fewer = Msg("Feature counts beyond the data's {:,} are merged into one.")
        stopped = Msg("The sweep was stopped. Press Start to run it again.")
        slow = Msg("Scoring this many rows takes long. Consider a sample from Data Sampler.")

    settings_version = 3
    reducer = Setting("fss")
    score = Setting("gain")
    feature_counts = Setting("2, 4, 8, 16, all")
    methods = Setting(["coverage"])
    keep_percents = Setting("5, 15")
    min_per_class = Setting(1)
    bins = Setting(10)
    shares = Setting("needed")
    rescale = Setting(True)
    vote = Setting("distance")
    folds = Setting(5)
    repeats = Setting(1)
    average = Setting("mean")
    x_axis = Setting("features")
    y_axis = Setting("pd")
    #: The class's name, or None for all classes.
    target_name = Setting(None, schema_only=True)
    #: The [features, keep] that the user clicked; empty for the best.
    choice = Setting([], schema_only=True)
    #: The method of the setting that the user clicked.
    method = Setting("coverage", schema_only=True)

    fitted_outputs = ("reduced_data",)
    graph_name = "view.plot.plotItem"
    window_size = 1120, 640
    _had_data = False

    @classmethod
    def migrate_settings(cls, settings: dict[str, Any], version: int) -> None:
        """Give an older workflow the defaults that it was saved under, and list its one method."""
        if version < 2:
            settings.update(_VERSION_1_DEFAULTS | settings)
            settings["methods"] = [settings["method"]]
        if version < 3:
            translate_balance(settings)

    def setup_gui(self) -> None:
        """Create the controls and the view."""
        self._add_sweep_controls()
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

    def _add_sweep_controls(self) -> None:
        """Create the controls."""
        more, first = MoreOptions(), Form(self, "What to Try")
        first.line("feature_counts", "Features:", "The numbers of features, such as 4, 8, all.")
        first.line("keep_percents", "Rows kept (%):", "The percents of rows, such as 5, 15, 30.")
        self.target_combo = gui.comboBox(None, self, None, contentsLength=10)
        self.target_combo.setToolTip("The class whose detection and false alarms count.")
        self.target_combo.activated.connect(self._target_changed)
        first.add("Target class:", self.target_combo)
        self._list_targets()

        form = Form(self, None, area=more.area)
        form.choice("reducer", "Reduce by:", _REDUCERS)
        form.choice("score", "Score:", SCORES)
        self.method_boxes: dict[str, QCheckBox] = {}
        for name, method in METHODS.items():
            box = QCheckBox(method.label, toolTip=method.advice)
            box.clicked.connect(self._methods_changed)
            form.layout.addRow("" if self.method_boxes else "Methods:", box)
            self.method_boxes[name], self.reported[method.label] = box, (box,)
        form.shares()
        form.min_per_class()
        form.bins()
        form.choice("vote", "Vote:", _VOTES)
        tip = "Select and classify in CLIFF kNN's distance. The Preprocessor hands it on to kNN."
        form.check("rescale", "Rescale features", tip)
        form.spin("folds", "Folds:", 2, 100, "Everything is refitted inside each fold.")
        form.spin("repeats", "Repeats:", 1, 100, "How often the folds are drawn anew.")
        form.choice("average", "Average:", _AVERAGES)
        more.place(self.controlArea)
        first.presets(_PUBLISHED, more)

    def _methods_changed(self) -> None:
        self.methods = [name for name, box in self.method_boxes.items() if box.isChecked()]
        self.settings_changed()

    def _classes(self) -> tuple[str, ...]:
        if self.data is None or target_problem(self.data.domain):
            return ()
        return tuple(self.data.domain.class_var.values)

    def _target(self) -> str | None:
        return self.target_name if self.target_name in self._classes() else None

    def _list_targets(self) -> None:
        """Offer the data's classes as targets."""
        choices = [None, *self._classes()]
        self.target_combo.clear()
        self.target_combo.addItems(["(All classes)", *self._classes()])
        self.target_combo.setCurrentIndex(choices.index(self._target()))

    def _target_changed(self, place: int) -> None:
        self.target_name = [None, *self._classes()][place]
        self.settings_changed()

    def enable_controls(self) -> None:
        """Tick the methods, and hide what the reducer does not use."""
        for name, box in self.method_boxes.items():
            box.setChecked(name in self.methods)
        offer(self.controls.score, self.reducer == "fss")
        offer(self.controls.feature_counts, self.reducer != "none")

    def uses_plain_distance(self) -> bool:
        """Tell whether FastMap or the selection measures without learning."""
        return bool(self.reducer == "fastmap" or not self.rescale)

    def _options(self) -> dict[str, Any]:
        """Return the arguments of `sweep`. A list that cannot be read is empty."""
        width = max(len(self.data.domain.attributes), 1) if self.data else 1
        counts = _numbers(self.feature_counts.lower().replace("all", f" {width} "), int, 10**9)
        names = "reducer", "score", "min_per_class", "bins", "shares", "rescale", "vote"
        return {
            **{name: getattr(self, name) for name in (*names, "average", "folds", "repeats")},
            "method": list(self.methods),
            "features": [1] if self.reducer == "none" else counts,
            "keep": [as_share(each) for each in _numbers(self.keep_percents, float, 100)],
            "target": self._target(),
        }

    def forget(self) -> None:
        """Drop a choice that was made for other data, but not one from a saved workflow."""
        if self._had_data:
            self.choice = []
        self._had_data = self.data is not None
        super().forget()
        self._list_targets()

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
        options = self._options()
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
