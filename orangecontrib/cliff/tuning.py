"""The sweep over feature counts and shares of rows kept."""

from collections.abc import Iterable

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Table

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.evaluation.rates import AVERAGES, average_rates
from orangecontrib.cliff.core.evaluation.sweep import CONTESTANTS, Outcome, Plan, run_sweep
from orangecontrib.cliff.core.projection.fastmap import fit_fastmap
from orangecontrib.cliff.core.ranking.sbbr import SCORES
from orangecontrib.cliff.core.selection.quota import Quota
from orangecontrib.cliff.core.work import Progress, silent
from orangecontrib.cliff.preprocess import CLIFF
from orangecontrib.cliff.tables.inputs import check_folds, check_spread, class_index, training_of
from orangecontrib.cliff.tables.outputs import count_variable, report_table


def sweep(
    data: Table,
    reducer: str | None = "fss",
    features: Iterable[int] = (2, 4, 8, 16),
    keep: Iterable[float] = (0.15,),
    method: str = "criteria",
    average: str = "median",
    folds: int = 5,
    repeats: int = 3,
    *,
    target: int | str | None = None,
    score: str = "max",
    bins: int = 10,
    min_per_class: int = 1,
    balance: bool = False,
    random_state: int = 0,
    progress_callback: Progress | None = None,
) -> Table:
    """Cross-validate every combination of a feature count and a share of rows kept.

    The reducer and CLIFF are fitted inside each training fold, and a 1-NN with the mixed-type
    distance classifies the test fold. The best of many settings is a slightly optimistic
    estimate of how that setting will do on new data.

    Parameters
    ----------
    data : Table
        Data with a categorical target. Rows of unknown class are left out.
    reducer : {"fss", "fastmap", "none"} or None
        How to reduce the features.
    features : sequence of int
        Feature counts. Those beyond what the data has collapse into one.
    keep : sequence of float
        Shares of rows to keep.
    method : {"criteria", "power", "coverage"}
        See `CLIFF`.
    average : {"median", "mean"}
        See `pd_pf`.
    folds, repeats : int
        The number of stratified folds, and how often they are drawn anew.
    target : int or str, optional
        The one class whose pd and pf count.
    score, bins, min_per_class, balance
        See `FSS` and `CLIFF`.
    random_state : int
        Seeds the folds, the random baseline and FastMap.
    progress_callback : callable, optional
        Takes the share done. An exception from it cancels the call.

    Returns
    -------
    Table
        A row a setting: `features`, `keep`, `pd`, `pf`, `accuracy`, `pd spread`, `pf spread`, and
        what was really kept, as the share `kept` and the number `kept rows`. `all pd`, `all pf`
        and `all accuracy` are for all rows with the same features, and `random pd` and so on for
        a stratified sample of the prototypes' size. The meta `best` marks the largest pd - pf,
        then the fewest features, then the fewest rows. A spread is the interquartile range
        around a median, and the standard deviation over folds around a mean.

    Examples
    --------
    >>> sweep(Table("iris"), features=(2, 4, 8)).get_column("features")
    array([2., 4.])
    """
    reducer = arguments.choice("reducer", reducer or "none", ("fss", "fastmap", "none"))
    counts = arguments.several("features", features, lambda f: arguments.whole("features", f))
    shares = sorted(arguments.several("keep", keep, arguments.keep))
    cliff = CLIFF(method, shares[0], bins, min_per_class, balance)
    average = arguments.choice("average", average, AVERAGES)
    rows, labels, _ = training_of(data)
    index = class_index(data.domain.class_var.values, target)
    plan = Plan(
        reducer=reducer,
        counts=(rows.width,) if reducer == "none" else tuple(sorted(counts)),
        quotas=tuple(Quota(share, cliff.min_per_class, cliff.balance) for share in shares),
        method=cliff.method,
        score=arguments.choice("score", score, SCORES),
        bins=cliff.bins,
        folds=arguments.whole("folds", folds, 2),
        repeats=arguments.whole("repeats", repeats),
        seed=arguments.whole("random_state", random_state, 0),
    )
    check_folds(len(rows), plan.folds)
    if reducer == "fastmap":
        check_spread(len(fit_fastmap(rows, 1).pivots))
    outcome = run_sweep(rows, labels, plan, progress_callback or silent)
    return _tabulate(outcome, shares, index, average)


def _tabulate(outcome: Outcome, shares: list[float], target: int | None, average: str) -> Table:
    tallies = outcome.tallies.reshape(-1, *outcome.tallies.shape[2:])
    kept = outcome.kept.reshape(len(tallies), -1)
    counts = np.repeat(outcome.counts, len(shares))
    # [centre or spread, pd or pf, contestant, setting]
    rates = np.transpose(
        [[average_rates(each, target, average) for each in row] for row in tallies], (2, 3, 1, 0)
    )
    hits, tested, _ = tallies.sum(axis=(2, 4)).T
    measures = {"pd": rates[0, 0], "pf": rates[0, 1], "accuracy": hits / tested}

    shown = {name: values[0] for name, values in measures.items()}
    shown |= {"pd spread": rates[1, 0, 0], "pf spread": rates[1, 1, 0]}
    shown["kept"] = (kept / outcome.trained).mean(axis=1)
    shown["kept rows"] = kept.mean(axis=1)
    for place, baseline in enumerate(CONTESTANTS[1:], start=1):
        shown |= {f"{baseline} {name}": values[place] for name, values in measures.items()}

    margin = (np.nan_to_num(shown["pd"]) - np.nan_to_num(shown["pf"])).round(12)
    best = np.lexsort((shown["kept"], counts, -margin))[0]
    return report_table(
        "Reduction sweep",
        {DiscreteVariable("best", ("No", "Yes")): np.arange(len(counts)) == best},
        {
            count_variable("features"): counts,
            ContinuousVariable("keep"): np.tile(shares, len(outcome.counts)),
            **{
                ContinuousVariable(name, 1 if name == "kept rows" else 3): values
                for name, values in shown.items()
            },
        },
    )
