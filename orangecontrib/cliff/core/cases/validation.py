"""Score a model on rows that it has not seen, beside always guessing the same."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.cases.codes import is_code
from orangecontrib.cliff.core.copies import independent_rows
from orangecontrib.cliff.core.dataset import Features, Labels, NumericTarget, relative_weights
from orangecontrib.cliff.core.model import Cutoff
from orangecontrib.cliff.core.work import Progress, stage

Target: TypeAlias = Labels | NumericTarget

_FOLDS = 5
# With more rows than this, one fold is enough. With fewer than this, no score would mean anything.
_MANY_ROWS = 20_000
_FEWEST_ROWS = 10
# A model beats guessing if its AUC is so many standard errors above a half, or its R² above this.
_CLEAR_AUC = 2
_CLEAR_R2 = 0.01
# Heavy tails swamp R², so a rank correlation of so many standard errors will also do.
_CLEAR_RANKS = 3


def cross_validate(
    predict: Callable[[Ints, Ints, Progress], Floats],
    features: Features,
    target: Target,
    cutoff: Cutoff | None,
    progress: Progress,
) -> dict[str, Any] | None:
    """Return the `scores` of predictions by models that saw neither the row nor a copy of it.

    `predict` fits a model to the first rows that it is given, and returns its outputs for the
    second. The result is None if there are too few rows.
    """
    rows, _, owners, _ = independent_rows(features, target)
    if len(rows) < _FEWEST_ROWS:
        return None
    strata: Ints = np.zeros(len(rows), dtype=np.intp)
    if isinstance(target, Labels):
        # A class is known by its first row, so that its number changes nothing.
        strata = target.rows(rows).first_rows[target.y[rows]]
    folds = np.argsort(np.argsort(strata, kind="stable"))[owners] % _FOLDS
    if isinstance(target, NumericTarget):
        folds[is_code(features, target.y)] = -1
    n_folds = _FOLDS if len(rows) <= _MANY_ROWS else 1
    held = [np.flatnonzero(folds == fold) for fold in range(n_folds)]
    outputs = []
    for fold in range(n_folds):
        report = stage(progress, fold / n_folds, (fold + 1) / n_folds)
        outputs.append(predict(np.flatnonzero(folds != fold), held[fold], report))
    found = scores(np.vstack(outputs), target.rows(np.concatenate(held)), cutoff)
    return {**found, "folds": n_folds}


def scores(outputs: Floats, target: Target, cutoff: Cutoff | None = None) -> dict[str, Any]:
    """Score probabilities, or predicted numbers as one column. `CaseModel.quality` has the keys."""
    shares = relative_weights(target) / relative_weights(target).sum()
    if isinstance(target, Labels):
        found = _class_scores(outputs, target.y, shares, cutoff)
    else:
        found = _number_scores(outputs[:, 0], target.y, shares)
    return {
        **{name: np.asarray(value).item() for name, value in found.items()},
        "rows": len(shares),
    }


def _class_scores(
    outputs: Floats, y: Ints, shares: Floats, cutoff: Cutoff | None
) -> dict[str, Any]:
    predicted = cutoff.decide(outputs) if cutoff else outputs.argmax(axis=1)
    rates = np.bincount(y, shares, outputs.shape[1])
    classes = np.unique(y)
    auc = np.nan
    error = np.inf
    if len(classes) > 1:
        auc = np.mean([roc_auc_score(y == c, outputs[:, c], sample_weight=shares) for c in classes])
        # This is the standard error of an AUC by chance. Two classes have the same AUC.
        squares = np.bincount(y, shares**2)[classes]
        own = rates[classes]
        variances = (squares / own**2 + (squares.sum() - squares) / (1 - own) ** 2) / 12
        error = np.sqrt(variances.mean() / (len(classes) - 1))
    errors = (outputs**2).sum(axis=1) - 2 * outputs[np.arange(len(y)), y] + 1
    found = {
        "AUC": auc,
        "accuracy": shares @ (predicted == y),
        "Brier": shares @ errors,
        "baseline AUC": 0.5,
        "baseline accuracy": rates.max(),
        "baseline Brier": 1 - rates @ rates,
        "beats guessing": auc > 0.5 + _CLEAR_AUC * error,
    }
    if cutoff:
        flagged = shares @ (predicted == cutoff.target)
        hits = shares @ ((predicted == cutoff.target) & (y == cutoff.target))
        found["flagged class"] = cutoff.target
        found["flagged"] = flagged
        found["recall"] = hits / rates[cutoff.target] if rates[cutoff.target] else np.nan
        found["precision"] = hits / flagged if flagged else np.nan
        found["baseline precision"] = rates[cutoff.target]
    return found


def _number_scores(predicted: Floats, y: Floats, shares: Floats) -> dict[str, Any]:
    unit = abs(y).max() or 1
    errors = y / unit - predicted / unit
    deviations = y / unit - shares @ (y / unit)
    variance = shares @ deviations**2
    r2 = 1 - shares @ errors**2 / variance if np.ptp(y) else np.nan
    ranks = spearmanr(predicted, y)[0] if np.ptp(predicted) and np.ptp(y) else 0
    return {
        "R2": r2,
        "MAE": unit * (shares @ abs(errors)),
        "baseline R2": 0.0,
        "baseline MAE": unit * (shares @ abs(deviations)),
        "beats guessing": r2 > _CLEAR_R2 or ranks * np.sqrt(1 / (shares @ shares)) > _CLEAR_RANKS,
    }
