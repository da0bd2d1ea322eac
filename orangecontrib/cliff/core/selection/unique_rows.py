"""The rows as coverage searches them: in weighted groups, and in blocks of nearby groups.

Identical rows form a group, which counts as one row. When few prototypes are wanted, so do the
rows around each entry of a shortlist.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import (
    CHUNK_CELLS,
    Floats,
    Ints,
    Sparse,
    run_argmax,
    slices,
)
from orangecontrib.cliff.core.dataset import NumericTarget, Target, as_classes, relative_weights
from orangecontrib.cliff.core.distances.points import DistancesTo, Points
from orangecontrib.cliff.core.neighbors import split_blocks
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

# Points that differ by less than this share of their size differ only by rounding.
_ROUNDING = 1e-12
# A weight this far below the largest would vanish in single precision.
_LEAST_WEIGHT = 1e-12

#: The rows in a block. Time grows in proportion, and larger blocks choose hardly better.
BLOCK_ROWS = 512
#: A table of up to this many rows is not split at all.
WHOLE_ROWS = 1024

# From this many values in a row, measuring a block takes long enough to need cancelling.
_WIDE = 1000

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class UniqueRows:
    """Groups of rows, each with one row that can become its prototype.

    Attributes
    ----------
    rows : ndarray
        That row of each group, in rising order.
    classes : ndarray
        Its class, or 0 if there are none.
    values : ndarray or None
        Its numeric target, if there is one.
    counts, weights : ndarray
        The number and the summed weight of the group's rows.
    sums : CSR matrix
        Each group's weight in each class, or one column with its weighted sum of the target.
    """

    rows: Ints
    classes: Ints
    values: Floats | None
    counts: Floats
    weights: Floats
    sums: Sparse

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of_rows(cls, target: Target) -> UniqueRows:
        """Make a group of each row."""
        labels, weights = as_classes(target), np.maximum(relative_weights(target), _LEAST_WEIGHT)
        values = target.y if isinstance(target, NumericTarget) else None
        n_rows = len(weights)
        sums = sp.csr_matrix(
            (weights if values is None else weights * values, labels.y, np.arange(n_rows + 1)),
            shape=(n_rows, labels.n_classes),
        )
        return cls(np.arange(n_rows), labels.y, values, np.ones(n_rows), weights, sums)

    def pooled(self, kept: Ints, owners: Ints) -> UniqueRows:
        """Merge all groups into the kept ones. `owners` gives each group's position in `kept`."""
        members = sp.csr_matrix(
            (np.ones(len(self)), (owners, np.arange(len(self)))), shape=(len(kept), len(self))
        )
        return UniqueRows(
            self.rows[kept],
            self.classes[kept],
            None if self.values is None else self.values[kept],
            members @ self.counts,
            members @ self.weights,
            members @ self.sums,
        )


def merge_identical(
    points: Points, target: Target, progress: Progress = silent
) -> tuple[UniqueRows, Ints]:
    """Merge the rows that are the same point.

    Returns
    -------
    unique : UniqueRows
        A group's row is its first of the class with the most weight, or the one whose numeric
        target is nearest to the group's mean.
    owners : ndarray of shape (rows,)
        Each row's group.
    """
    single, groups = UniqueRows.of_rows(target), _equal_points(points, progress)
    if groups.max() + 1 == len(groups):
        return single, single.rows
    fit: Floats
    if single.values is None:
        cells = groups.astype(np.int64) * single.sums.shape[1] + single.classes
        cells = np.unique(cells, return_inverse=True)[1]
        fit = np.bincount(cells, single.weights).astype(float)[cells]
    else:
        sums = np.bincount(groups, single.weights * single.values)
        fit = -abs(single.values - (sums / np.bincount(groups, single.weights))[groups])
    order = np.argsort(groups, kind="stable")
    best = order[run_argmax(groups[order], fit[order])]
    kept = np.sort(best)
    owners = np.searchsorted(kept, best)[groups]
    return single.pooled(kept, owners), owners


def _equal_points(points: Points, progress: Progress) -> Ints:
    """Return a number from 0 for each point, which is the same for equal points.

    Points are equal if they are at the same place along two arbitrary directions. That takes
    two numbers a row, however wide or sparse the rows are.
    """
    directions = np.random.default_rng(0).normal(size=(2, len(points.signs)))
    chunks = slices(len(points), CHUNK_CELLS // points.stored_per_row)
    places = np.concatenate(
        map_threads(lambda rows: points[rows].dot(directions), chunks, progress)
    )
    slack = _ROUNDING * abs(places).sum(axis=1)
    groups = np.zeros(len(points), dtype=np.intp)
    for along in places.T:
        order = np.argsort(along)
        order = order[np.argsort(groups[order], kind="stable")]
        is_new = (np.diff(along[order]) > slack[order[1:]]) | (np.diff(groups[order]) > 0)
        groups[order] = np.concatenate([[0], np.cumsum(is_new)])
        if is_new.all():
            break
    return groups


def blocks_of(points: Points, rows: Ints, progress: Progress) -> list[Ints]:
    """Split the given rows into blocks of the usual size, and return positions in `rows`."""
    size = BLOCK_ROWS if len(rows) > WHOLE_ROWS else WHOLE_ROWS
    return [np.searchsorted(rows, block) for block in split_blocks(points, rows, size, progress)]


def map_blocks(
    work: Callable[[int, Progress], _Result], n_blocks: int, points: Points, progress: Progress
) -> list[_Result]:
    """Call ``work(index, progress)`` for each block, in a way that is quick to cancel.

    Ordinary blocks take milliseconds, so they run in threads and report when they end. A single
    block or a wide one can take longer, so it runs in the caller's thread and reports as it goes.
    """
    if n_blocks > 1 and points.stored_per_row < _WIDE:
        return map_threads(lambda index: work(index, silent), range(n_blocks), progress)
    return [
        work(index, stage(progress, index / n_blocks, (index + 1) / n_blocks))
        for index in range(n_blocks)
    ]


def squared_within(points: Points, rows: Ints, progress: Progress) -> Floats:
    """Return the squared distances between the given rows, in single precision."""
    block = points[rows]
    distances = DistancesTo(block)
    if points.stored_per_row < _WIDE:
        return distances.squared(block).astype(np.float32)
    squared = np.empty((len(rows), len(rows)), dtype=np.float32)
    for chunk in slices(len(rows), 8 * CHUNK_CELLS // points.stored_per_row):
        progress(chunk.start / len(rows))
        squared[chunk] = distances.squared(block[chunk])
    return squared
