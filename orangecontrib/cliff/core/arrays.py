"""The arrays that every algorithm takes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
#: A CSR matrix, or a matrix that is either dense or CSR. SciPy ships no types.
Sparse: TypeAlias = Any
Matrix: TypeAlias = Any

#: Cells handled at a time: enough to hide Python's overhead, few enough to stay in cache.
CHUNK_CELLS = 1 << 18


@dataclass(frozen=True)
class Features:
    """A table's features.

    Attributes
    ----------
    x : ndarray or CSR matrix of shape (rows, features)
        Values. Categories are numbered from 0; NaN and infinities are missing.
    n_values : ndarray of shape (features,)
        The number of values of a categorical feature, and 0 for a numeric one.
    """

    x: Matrix
    n_values: Ints

    def __len__(self) -> int:
        return int(self.x.shape[0])

    @property
    def width(self) -> int:
        """The number of features."""
        return len(self.n_values)

    @property
    def is_sparse(self) -> bool:
        """Whether `x` is a CSR matrix."""
        return bool(sp.issparse(self.x))

    def rows(self, index: Ints | slice) -> Features:
        """Return the given rows."""
        return Features(self.x[index], self.n_values)

    def columns(self, index: Ints) -> Features:
        """Return the given features."""
        return Features(self.x[:, index], self.n_values[index])

    def gather(self, columns: Ints, rows: Ints) -> Floats:
        """Return the given cells as a dense array of shape (columns, rows)."""
        if self.is_sparse:
            return dense(self.x[rows][:, columns].T)
        if len(columns) == 1:  # a single index is twice as fast as a pair
            return dense(self.x[:, columns[0]][rows][None])
        return dense(self.x[rows, columns[:, None]])

    def chunks(self, cells: int = CHUNK_CELLS) -> list[slice]:
        """Split the rows into slices of about `cells` stored values."""
        stored = self.x.nnz / max(len(self), 1) if self.is_sparse else self.width
        return slices(len(self), int(cells / max(stored, 1)))


@dataclass(frozen=True)
class Labels:
    """The rows' classes, all of them known.

    Attributes
    ----------
    y : ndarray of shape (rows,)
        Class indices.
    n_classes : int
        The number of declared classes, some of which may have no rows.
    weights : ndarray of shape (rows,), optional
        Finite, non-negative row weights.
    """

    y: Ints
    n_classes: int
    weights: Floats | None = None

    @cached_property
    def sizes(self) -> Ints:
        """The number of rows in each class."""
        return np.bincount(self.y, minlength=self.n_classes)

    def members(self) -> list[Ints]:
        """Return the rows of each class, in their order."""
        # Narrow integers get a radix sort, which is linear.
        order = np.argsort(self.y.astype(np.min_scalar_type(self.n_classes)), kind="stable")
        return list(np.split(order, np.cumsum(self.sizes)[:-1]))

    def rows(self, index: Ints | slice) -> Labels:
        """Return the labels of the given rows."""
        weights = None if self.weights is None else self.weights[index]
        return Labels(self.y[index], self.n_classes, weights)


def dense(matrix: Matrix) -> Floats:
    """Return a dense or sparse matrix as a C-ordered array."""
    return np.ascontiguousarray(matrix.toarray(order="C") if sp.issparse(matrix) else matrix)


def slices(total: int, size: int) -> list[slice]:
    """Split ``range(total)`` into slices of `size`; an empty range gives one empty slice."""
    size = max(size, 1)
    return [slice(start, min(start + size, total)) for start in range(0, max(total, 1), size)]


def spread_sample(total: int, size: int) -> Ints:
    """Return at most `size` evenly spaced indices below `total`."""
    size = min(size, total)
    return np.arange(size) * total // max(size, 1)


def run_starts(keys: Ints) -> Ints:
    """Return the positions at which a run of equal, non-negative keys begins."""
    return np.flatnonzero(np.diff(keys, prepend=-1))


def run_argmax(keys: Ints, values: Floats) -> Ints:
    """Return the position of the first highest value in each run of equal keys."""
    if not len(keys):
        return np.zeros(0, dtype=np.intp)
    starts = run_starts(keys)
    highest = np.repeat(np.maximum.reduceat(values, starts), np.diff(starts, append=len(keys)))
    winners = np.flatnonzero(values == highest)
    return winners[run_starts(keys[winners])]


def occurrence(keys: Ints) -> Ints:
    """Return, for each key, how many equal keys precede it."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    counts = np.empty(len(keys), dtype=np.intp)
    counts[order] = np.arange(len(keys)) - np.searchsorted(ordered, ordered)
    return counts


def entry_rows(matrix: Sparse) -> Ints:
    """Return the row of each stored value of a CSR matrix."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
