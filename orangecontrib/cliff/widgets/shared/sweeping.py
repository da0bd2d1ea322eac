"""The Reduction Sweep's background work: score the settings, and build the chosen one."""

from typing import Any, NamedTuple

import numpy as np
from Orange.data import Table
from Orange.preprocess import Preprocess

from orangecontrib.cliff import CLIFF, FSS, CLIFFLearner, ProjectFastMap, sweep
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.orange.steps import chain
from orangecontrib.cliff.tuning import NearestPrototypeLearner, small_classes_notice
from orangecontrib.cliff.widgets.views.sweep import reductions_of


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
