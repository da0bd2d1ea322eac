"""The sweep over methods, feature counts and shares of rows kept."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Table

from orangecontrib.cliff.classification import CLIFFLearner
from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.arrays import Floats
from orangecontrib.cliff.core.pipeline import VOTES, Pipeline
from orangecontrib.cliff.core.projection import fit_fastmap
from orangecontrib.cliff.core.ranking import SCORES
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.core.sweep import (
    AVERAGES,
    CONTESTANTS,
    REDUCERS,
    Outcome,
    Plan,
    average_rates,
    run_sweep,
)
from orangecontrib.cliff.core.work import Progress, silent
from orangecontrib.cliff.orange.inputs import (
    check_folds,
    check_spread,
    class_index,
    notices_of,
    training_of,
)
from orangecontrib.cliff.orange.outputs import count_variable, report_table
from orangecontrib.cliff.preprocess import CLIFF
from orangecontrib.cliff.schema.wording import TrainingDataWarning, listed, warn


def sweep(
    data: Table,
    reducer: str | None = "fss",
    features: Iterable[int] = (2, 4, 8, 16),
    keep: Iterable[float] = (0.15,),
    method: str | Iterable[str] = "criteria",
    average: str = "median",
    folds: int = 5,
    repeats: int = 3,
    *,
    target: int | str | None = None,
    score: str = "max",
    bins: int = 10,
    min_per_class: int = 1,
    shares: str = "needed",
    random_state: int = 0,
    progress_callback: Progress | None = None,
    rescale: bool = False,
    vote: str = "nearest",
    details: bool = False,
) -> Table:
    """Cross-validate every combination of a method, a feature count and a share of rows kept.

    The reducer and CLIFF are fitted inside each training fold, and the prototypes classify the
    test fold. The best of many settings is a slightly optimistic estimate of how that setting
    will do on new data. There is a warning if a class has fewer rows than there are folds.

    Parameters
    ----------
    data : Table
        Data with a categorical target. Rows of unknown class are left out, and the others
        count for their weights.
    reducer : {"fss", "fastmap", "none"} or None
        How to reduce the features.
    features : sequence of int
        Feature counts. Those beyond what the data has collapse into one.
    keep : sequence of float
        Shares of rows to keep.
    method : {"criteria", "power", "coverage"}, or a sequence of them
        See `CLIFF`. All methods are scored on the same folds.
    average : {"median", "mean"}
        See `pd_pf`.
    folds, repeats : int
        The number of stratified folds, and how often they are drawn anew.
    target : int or str, optional
        The one class whose pd and pf count.
    score, bins, min_per_class, shares
        See `FSS` and `CLIFF`.
    random_state : int
        Seeds the folds, the random baseline and FastMap.
    progress_callback : callable, optional
        Takes the share done. An exception from it cancels the call.
    rescale : bool
        Select and classify in CLIFF kNN's learned distance, not in the plain mixed-type one.
    vote : {"nearest", "distance"}
        With "nearest" the nearest prototype decides, and the first of several that are equally
        near. With "distance" all vote, as in ``CLIFFLearner(n_neighbors="auto")``.
    details : bool
        Add the columns `AUC`, `all AUC` and `random AUC`, each a mean over folds and classes, and
        `lead error`, the standard error of the lead in pd - pf over the random sample.

    Returns
    -------
    Table
        One row for each setting, with these columns.

        - `features`, `keep` and the meta `method` give the setting.
        - `pd`, `pf` and `accuracy` are its scores.
        - `pd spread` and `pf spread` are the interquartile range around a median, or the
          standard deviation over folds around a mean.
        - `kept` and `kept rows` are the share and the number of rows that it really kept.
        - `all pd`, `all pf` and `all accuracy` are for all rows with the same features.
        - `random pd` and so on are for a stratified sample as large as the prototypes.
        - The meta `best` marks the largest pd - pf. A tie goes to fewer features, then fewer rows.

    Examples
    --------
    >>> sweep(Table("iris"), features=(2, 4, 8)).get_column("features")
    array([2., 4.])
    """
    reducer = arguments.choice("reducer", reducer or "none", REDUCERS)
    counts = arguments.several("features", features, lambda f: arguments.whole("features", f))
    keeps = sorted(arguments.several("keep", keep, arguments.keep))
    methods = arguments.several("method", method, lambda m: arguments.choice("method", m, METHODS))
    cliff = CLIFF(bins=bins, min_per_class=min_per_class, shares=shares, rescale=rescale)
    n_neighbors = 1 if arguments.choice("vote", vote, VOTES) == "nearest" else "auto"
    shared = {"weigh_features": rescale, "n_neighbors": n_neighbors}
    average = arguments.choice("average", average, AVERAGES)
    rows, labels, *_ = training_of(data)
    index = class_index(data.domain.class_var.values, target)
    plan = Plan(
        reducer=reducer,
        counts=(rows.width,) if reducer == "none" else tuple(sorted(counts)),
        pipelines=tuple(
            replace(Pipeline.of(cliff, method=name, keep=share, **shared), vote=vote)
            for name, share in product(methods, keeps)
        ),
        score=arguments.choice("score", score, SCORES),
        folds=arguments.whole("folds", folds, 2),
        repeats=arguments.whole("repeats", repeats),
        seed=arguments.whole("random_state", random_state, 0),
    )
    check_folds(len(rows), plan.folds)
    if reducer == "fastmap":
        check_spread(len(fit_fastmap(rows, 1).pivots))
    is_plain = reducer == "fastmap" or not rescale
    notices = [*notices_of(data, is_plain), small_classes_notice(data, plan.folds)]
    warn("\n".join(filter(None, notices)), TrainingDataWarning)
    outcome = run_sweep(rows, labels, plan, progress_callback or silent)
    return _tabulate(outcome, plan, index, average, details)


def small_classes_notice(data: Table, folds: int) -> str:
    """Say which classes have too few rows to be tested in every fold; "" if none has."""
    sizes, names = training_of(data)[1].sizes, data.domain.class_var.values
    small = np.flatnonzero((sizes > 0) & (sizes < folds))
    if not len(small):
        return ""
    return (
        f"Some classes have fewer rows than the {folds} folds: "
        f"{listed([names[index] for index in small])}.\n"
        f"The smallest has {sizes[small].min()}. Some folds cannot test such a class, so its pd "
        "is a rough figure. Use fewer folds, or merge small classes with Edit Domain."
    )


class NearestPrototypeLearner(CLIFFLearner):
    """The classifier that `sweep` scores with ``vote="nearest"``.

    It differs from CLIFF kNN with one neighbour only where prototypes are equally near: the first
    of them decides, and not their majority.
    """

    def _pipeline(self) -> Pipeline:
        return replace(super()._pipeline(), vote="nearest")


def margins(pd: Floats, pf: Floats) -> Floats:
    """Return pd - pf, in which an undefined rate counts as 0."""
    # Rounding lets margins tie that differ only in the order of their sums.
    return np.asarray(np.nan_to_num(pd) - np.nan_to_num(pf)).round(12)


def _lead_error(confusion: Floats, target: int | None, average: str, folds: int) -> float:
    ours, _, chance = (
        np.array([margins(*average_rates(fold[None], target, average)[0]) for fold in contestant])
        for contestant in confusion
    )
    # Repeats test the same rows again, so they do not count as more evidence.
    return float((ours - chance).std(ddof=1) / np.sqrt(folds))


def _tabulate(
    outcome: Outcome, plan: Plan, target: int | None, average: str, details: bool
) -> Table:
    confusion = outcome.confusion.reshape(-1, *outcome.confusion.shape[2:])
    kept = outcome.kept.reshape(len(confusion), -1)
    settings = product(plan.pipelines, outcome.counts)
    names = list(dict.fromkeys(each.method.name for each in plan.pipelines))
    grid = [(names.index(each.method.name), count, each.quota.keep) for each, count in settings]
    order = np.lexsort(np.transpose(grid)[::-1])
    methods, counts, keeps = np.array(grid)[order].T
    confusion, kept = confusion[order], kept[order]
    # The axes are: centre or spread, pd or pf, contestant, setting.
    rates = np.transpose(
        [[average_rates(each, target, average) for each in row] for row in confusion], (2, 3, 1, 0)
    )
    hits, tested, _ = confusion.sum(axis=(2, 4)).T
    measures = {"pd": rates[0, 0], "pf": rates[0, 1], "accuracy": hits / tested}

    shown = {name: values[0] for name, values in measures.items()}
    shown |= {"pd spread": rates[1, 0, 0], "pf spread": rates[1, 1, 0]}
    shown["kept"] = (kept / outcome.trained).mean(axis=1)
    shown["kept rows"] = kept.mean(axis=1)
    for place, baseline in enumerate(CONTESTANTS[1:], start=1):
        shown |= {f"{baseline} {name}": values[place] for name, values in measures.items()}
    if details:
        aucs = outcome.aucs.reshape(-1, *outcome.aucs.shape[2:])[order]
        aucs = (aucs if target is None else aucs[..., [target]]).reshape(*aucs.shape[:2], -1)
        n_defined = np.isfinite(aucs).sum(axis=2)
        means = (np.nansum(aucs, axis=2) / np.where(n_defined, n_defined, np.nan)).T
        shown |= dict(zip(("AUC", "all AUC", "random AUC"), means, strict=True))
        shown["lead error"] = [_lead_error(each, target, average, plan.folds) for each in confusion]

    best = np.lexsort((shown["kept"], counts, -margins(shown["pd"], shown["pf"])))[0]
    return report_table(
        "Reduction sweep",
        {
            DiscreteVariable("best", ("No", "Yes")): np.arange(len(counts)) == best,
            DiscreteVariable("method", names): methods,
        },
        {
            count_variable("features"): counts,
            ContinuousVariable("keep"): keeps,
            **{
                ContinuousVariable(name, 1 if name == "kept rows" else 3): values
                for name, values in shown.items()
            },
        },
    )
