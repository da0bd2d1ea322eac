"""Unique rows, with weights: groups of rows that coverage treats as one row.

Identical rows form a group. When few prototypes are wanted, so do the rows around each entry of
a shortlist.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import (
    CHUNK_CELLS,
    Floats,
    Ints,
    Sparse,
    dense,
    run_argmax,
    slices,
)
from orangecontrib.cliff.core.dataset import NumericTarget, Target, as_classes, relative_weights
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.work import Progress, map_threads, silent

# Points that differ by less than this share of their size differ only by rounding.
_ROUNDING = 1e-12
# A weight this far below the largest would vanish in single precision.
_LEAST_WEIGHT = 1e-12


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

    def sums_of(self, block: Ints, columns: Ints) -> Floats:
        """Return some groups' `sums` as an array of shape (columns, groups)."""
        sums = self.sums[block]
        if len(columns) < sums.shape[1]:
            sums = sums[:, columns]
        return dense(sums.toarray().T)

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
