"""The coverage method: prototypes that are chosen to serve the rows around them."""

from dataclasses import replace

import numpy as np

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, occurrence
from orangecontrib.cliff.core.dataset import (
    Labels,
    NoTarget,
    NumericTarget,
    Target,
    as_classes,
    relative_weights,
)
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.selection.medoids import choose_medoids
from orangecontrib.cliff.core.selection.predictors import choose_predictors
from orangecontrib.cliff.core.selection.quota import Quota
from orangecontrib.cliff.core.selection.training import Kept, TrainingSet
from orangecontrib.cliff.core.selection.unique_rows import UniqueRows, merge_identical
from orangecontrib.cliff.core.work import Progress, one_blas_thread, silent, stage

# A row counts as its class's weight to this power, which keeps small classes from vanishing.
_SIZE_EXPONENT = -0.15
# A numeric target is clipped at this many times the range of its middle 90 %.
_WILD = 10


@one_blas_thread()
def select_by_coverage(
    points: Points, target: Target, quota: Quota, progress: Progress = silent
) -> Ints:
    """Choose the rows that predict the others' target best, or that lie nearest to the others.

    They are returned in rising order. No row may have the weight 0.
    """
    labels = as_classes(target)
    if not isinstance(target, Labels):
        quota = quota.for_classes(None)
    size = quota.total(labels.sizes)
    if quota.is_shared:
        floors = quota.minimum(labels.sizes)
    else:
        floors = quota.divided(labels.sizes, labels.first_rows)

    if isinstance(target, Labels):
        # Classes are renumbered as they appear, so that their given order decides nothing.
        order = np.argsort(labels.first_rows, kind="stable")
        target = Labels(np.argsort(order)[labels.y], labels.n_classes, _worth(labels, quota))
        labels, floors = target, floors[order]
    elif isinstance(target, NumericTarget):
        target = replace(target, y=_tamed(target.y))

    unique, owners = merge_identical(points, target, stage(progress, 0, 0.02))
    unique_floors = np.minimum(floors, np.bincount(unique.classes, minlength=len(floors)))
    n_unique = min(size - int((floors - unique_floors).sum()), len(unique))
    progress = stage(progress, 0.02, 1)
    chosen: Ints
    if n_unique == len(unique):
        chosen = unique.rows
    elif isinstance(target, NoTarget):
        chosen = choose_medoids(points, unique, n_unique, progress)
    else:
        chosen = choose_predictors(points, unique, unique_floors, n_unique, progress)

    kept = np.zeros(len(points), dtype=bool)
    kept[chosen] = True
    if len(chosen) < size:
        _add_copies(kept, _copy_order(target, unique, owners, quota), labels, floors, size)
    return np.flatnonzero(kept)


def _worth(labels: Labels, quota: Quota) -> Floats:
    """Return how much it counts to get each row right."""
    weights = relative_weights(labels)
    class_weights = np.maximum(np.bincount(labels.y, weights)[labels.y], 1e-300)
    return np.asarray(weights * class_weights ** (-1.0 if quota.is_equal else _SIZE_EXPONENT))


def _tamed(y: Floats) -> Floats:
    """Scale a numeric target so that no square overflows, and keep wild values from ruling."""
    y = y / (abs(y).max() or 1)
    low, high = np.quantile(y, [0.05, 0.95], method="nearest")
    if high > low:
        y = np.clip(y, low - _WILD * (high - low), high + _WILD * (high - low))
    return np.asarray(y / (abs(y).max() or 1))


def _copy_order(target: Target, unique: UniqueRows, owners: Ints, quota: Quota) -> Ints:
    """Return the order in which rows fill a quota that the distinct rows leave room in.

    Each group gives copies in proportion to its rows. If the classes share the quota, rows that
    their own group outvotes come last, since they could only mislead a nearest neighbour.
    """
    labels = as_classes(target)
    order = np.arange(len(owners))
    if unique.values is not None and isinstance(target, NumericTarget):
        order = np.argsort(abs(target.y - unique.values[owners]), kind="stable")
    cells = (owners.astype(np.int64) * labels.n_classes + labels.y)[order]
    _, cells, counts = np.unique(cells, return_inverse=True, return_counts=True)
    turn = (occurrence(cells) + 0.5) / counts[cells]
    outvoted = (labels.y != unique.classes[owners])[order] & quota.is_shared
    return np.asarray(order[np.lexsort((turn, outvoted))])


def _add_copies(kept: Bools, order: Ints, labels: Labels, floors: Ints, size: int) -> None:
    """Keep more rows in the given order, until each class has its floor and all have `size`."""
    order = order[~kept[order]]
    owed = floors - np.bincount(labels.y[kept], minlength=len(floors))
    kept[order[occurrence(labels.y[order]) < owed[labels.y[order]]]] = True
    kept[order[~kept[order]][: size - kept.sum()]] = True


def select(training: TrainingSet, quota: Quota, progress: Progress) -> Kept:
    """Cover the training rows, in the training set's distance."""
    target, points = training.target, training.points(stage(progress, 0, 0.05))
    rows = select_by_coverage(points, target, quota, stage(progress, 0.05, 1))
    is_shared = quota.is_shared and isinstance(target, Labels)
    stopped = "the shared quota is filled" if is_shared else "the quota is filled"
    return Kept(rows, [stopped] * as_classes(target).n_classes, None)
