"""Probability of detection (pd) and of false alarm (pf), and AUC."""

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints

AVERAGES = ("mean", "median")


def confusion_counts(
    actual: Ints, predicted: Ints, n_classes: int, weights: Floats | None = None
) -> Floats:
    """Return each class's hits, rows and predictions, of shape (3, classes).

    A row counts for its weight, if there are weights. The counts of several folds add up.
    """
    weights = np.ones(len(actual)) if weights is None else weights
    counted = (actual, weights * (actual == predicted)), (actual, weights), (predicted, weights)
    return np.array(
        [np.bincount(classes, each, n_classes) for classes, each in counted], np.float64
    )


def class_aucs(actual: Ints, probabilities: Floats, weights: Floats) -> Floats:
    """Return each class's AUC against the rest; NaN if either side has no rows.

    scikit-learn's checks would take longer than the sweep itself when there are many classes.
    """
    aucs = np.full(probabilities.shape[1], np.nan)
    for label in np.unique(actual).tolist():
        levels = np.unique(probabilities[:, label], return_inverse=True)[1]
        own, rest = (np.bincount(levels, weights * on) for on in (actual == label, actual != label))
        if own.any() and rest.any():
            aucs[label] = (own / own.sum()) @ (np.cumsum(rest) - rest / 2) / rest.sum()
    return aucs


def class_rates(confusion: Floats) -> Floats:
    """Turn confusion counts of shape (..., 3, classes) into pd and pf, of shape (2, ..., classes).

    A class with no rows has neither; a class with all the rows has no pf. These are NaN.
    """
    hits, rows, predictions = np.moveaxis(confusion, -2, 0)
    others = rows.sum(axis=-1, keepdims=True) - rows
    pd = hits / np.where(rows > 0, rows, np.nan)
    pf = (predictions - hits) / np.where((rows > 0) & (others > 0), others, np.nan)
    return np.array([pd, pf])


def average_rates(confusion: Floats, target: int | None, average: str) -> tuple[Floats, Floats]:
    """Return one learner's pd and pf, and then their spreads, from each fold's `confusion_counts`.

    They are for the class `target`, or for all. The "mean" is over the classes of the pooled folds,
    and its spread is the standard deviation of the folds' means. The "median" is over classes and
    folds, and its spread is their interquartile range. What is undefined is NaN.
    """
    classes = slice(None) if target is None else slice(target, target + 1)
    by_fold = class_rates(confusion)[..., classes]
    centre, spread = np.full((2, 2), np.nan)
    for which, rates in enumerate(by_fold):
        defined = ~np.isnan(rates)
        if average == "median" and defined.any():
            lower, centre[which], upper = np.percentile(rates[defined], [25, 50, 75])
            spread[which] = upper - lower
        elif defined.any():
            spread[which] = np.nanmean(rates[defined.any(axis=1)], axis=1).std()
    if average == "mean":
        # Pooled folds define a pf even where no single fold does, as in leave-one-out.
        for which, rates in enumerate(class_rates(confusion.sum(axis=0))[:, classes]):
            if not np.isnan(rates).all():
                centre[which] = np.nanmean(rates)
    return centre, spread
