"""The coverage method: prototypes chosen, block by block, to classify the rows around them."""

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, spread_sample
from orangecontrib.cliff.core.dataset import Labels
from orangecontrib.cliff.core.distances.pairwise import DistancesTo
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.selection.coverage.blocks import split_blocks
from orangecontrib.cliff.core.selection.coverage.search import cover_block
from orangecontrib.cliff.core.selection.interface import (
    Kept,
    Measure,
    Method,
    Reasons,
)
from orangecontrib.cliff.core.selection.quota import Quota, apportion
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

#: The most rows whose distances to each other are ever held at once.
BLOCK_ROWS = 768
# A row counts as its class's size to this power, which keeps small classes from vanishing.
_SIZE_EXPONENT = -0.15


def select_by_coverage(
    points: Points, labels: Labels, quota: Quota, progress: Progress = silent
) -> Ints:
    """Choose ⌊keep·N⌋ prototypes, or each class's quota if classes are balanced.

    Parameters
    ----------
    points : Points
        Training rows.
    labels : Labels
        Their classes and weights.
    quota : Quota
        How many rows to keep.
    progress : callable
        Progress callback.

    Returns
    -------
    ndarray
        The prototypes' rows, in rising order.
    """
    blocks = split_blocks(points, np.arange(len(points)), BLOCK_ROWS, stage(progress, 0, 0.05))
    floors, sizes = _allot(blocks, labels, quota)
    worth = _worth(labels, quota.balance)

    def cover(index: int) -> Ints:
        rows, size = blocks[index], int(sizes[index])
        if size in (0, len(rows)):
            return rows[:size]
        rows = rows[np.argsort(labels.y[rows], kind="stable")]
        classes, y = np.unique(labels.y[rows], return_inverse=True)
        near = points[rows]
        squared = DistancesTo(near).squared(near)
        return rows[cover_block(squared, y, worth[rows], floors[index, classes], size)]

    return np.sort(np.concatenate(map_threads(cover, range(len(blocks)), stage(progress, 0.05, 1))))


def _allot(blocks: list[Ints], labels: Labels, quota: Quota) -> tuple[Ints, Ints]:
    """Return each block's fewest prototypes of each class, and its number of prototypes."""
    counts = np.array([np.bincount(labels.y[rows], None, labels.n_classes) for rows in blocks])
    owed = quota.whole(labels.sizes) if quota.balance else quota.minimum(labels.sizes)
    floors = np.column_stack([apportion(*pair) for pair in zip(owed, counts.T, strict=True)])
    free = 0 if quota.balance else max(quota.total(labels.sizes) - int(owed.sum()), 0)
    return floors, floors.sum(axis=1) + apportion(free, (counts - floors).sum(axis=1))


def _worth(labels: Labels, balance: bool) -> Floats:
    """Return how much each row counts, at most 1."""
    exponent = -1.0 if balance else _SIZE_EXPONENT
    worth = (np.maximum(labels.sizes, 1) ** exponent)[labels.y]
    if labels.weights is not None:
        worth *= labels.weights / labels.weights.max()
    return np.asarray(worth / worth.max())


def stands_for(points: Points, labels: Labels, kept: Ints, progress: Progress = silent) -> Ints:
    """Count the rows of its class that each prototype is nearest to, itself included.

    A class of over `BLOCK_ROWS` rows is searched block by block, to stay linear.

    Parameters
    ----------
    points : Points
        Training rows.
    labels : Labels
        Their classes.
    kept : ndarray
        The prototypes' rows; every class that has rows has one.
    progress : callable
        Progress callback.

    Returns
    -------
    ndarray of shape (prototypes,)
        A class's counts add up to its size.
    """
    is_kept = np.zeros(len(points), dtype=bool)
    is_kept[kept] = True
    jobs = []
    for done, rows in enumerate(labels.members()):
        report = stage(progress, done / labels.n_classes / 2, (done + 1) / labels.n_classes / 2)
        own = rows[is_kept[rows]]
        fallback = own[spread_sample(len(own), BLOCK_ROWS)]
        for block in split_blocks(points, rows, BLOCK_ROWS, report):
            inside = is_kept[block]
            if not inside.all():
                jobs.append((block[~inside], block[inside] if inside.any() else fallback))

    def nearest(job: tuple[Ints, Ints]) -> Ints:
        rows, prototypes = job
        squared = DistancesTo(points[prototypes]).squared(points[rows])
        return np.asarray(prototypes[squared.argmin(axis=1)])

    owners = np.concatenate([kept, *map_threads(nearest, jobs, stage(progress, 0.5, 1))])
    return np.bincount(owners, minlength=len(points))[kept]


def _select(training: TrainingSet, quota: Quota, progress: Progress) -> Kept:
    labels, points = training.labels, training.points(stage(progress, 0, 0.05))
    rows = select_by_coverage(points, labels, quota, stage(progress, 0.05, 1))

    def explain(progress: Progress) -> Reasons:
        counts = np.full(len(points), np.nan)
        counts[rows] = stands_for(points, labels, rows, progress)
        stopped = "the quota is filled" if quota.balance else "the shared quota is filled"
        return Reasons([stopped] * labels.n_classes, Measure("stands for", counts, 0))

    return Kept(rows, explain)


COVERAGE = Method(
    name="coverage",
    label="Coverage",
    advice="Keeps the rows that best stand for the others. Use it for the best accuracy.",
    select=_select,
    needs_bins=False,
    needs_distance=True,
    needs_classes=True,
)
