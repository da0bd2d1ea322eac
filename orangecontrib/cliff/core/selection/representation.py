"""Which prototype stands for each row, and the weight that each prototype carries."""

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.dataset import Target, as_classes
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.selection.nearest import nearest_kept
from orangecontrib.cliff.core.work import Progress, silent, stage


def represent(points: Points, target: Target, kept: Ints, progress: Progress = silent) -> Ints:
    """Find the prototype that stands for each row: the nearest one of the row's class.

    Parameters
    ----------
    points : Points
        Training rows.
    target : Labels, NumericTarget or NoTarget
        Their target. Without classes, any prototype can stand for a row.
    kept : ndarray
        The prototypes' rows, in rising order. Every class that has rows must have one.
    progress : callable
        Progress callback.

    Returns
    -------
    ndarray of shape (rows,)
        Positions in `kept`. A prototype stands for itself.
    """
    labels = as_classes(target)
    owners, done = np.zeros(len(points), dtype=np.intp), 0
    for rows, own in zip(labels.members(), labels.rows(kept).members(), strict=True):
        report = stage(progress, done / len(points), (done + len(rows)) / len(points))
        if len(own) > 1:
            owners[rows] = own[nearest_kept(points, rows, kept[own], report)[0]]
        else:
            owners[rows] = own
        done += len(rows)
    return owners


def carried_weights(owners: Ints, target: Target, n_kept: int) -> Floats:
    """Return the summed weight of the rows that each prototype stands for."""
    return np.bincount(owners, target.weights, n_kept).astype(float)
