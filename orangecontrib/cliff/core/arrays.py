"""Names for the kinds of array, and small operations on them."""

from __future__ import annotations

from collections.abc import Sequence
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

#: How many cells are handled at a time. It hides Python's overhead and still fits in the cache.
CHUNK_CELLS = 1 << 18


def dense(matrix: Matrix) -> Floats:
    """Return a dense or sparse matrix as a C-ordered array."""
    return np.ascontiguousarray(matrix.toarray(order="C") if sp.issparse(matrix) else matrix)


def row_sums(matrix: Matrix) -> Floats:
    """Return the sum of each row of a dense or sparse matrix."""
    return np.asarray(matrix.sum(axis=1), dtype=float).ravel()


def stack_rows(blocks: Sequence[Matrix]) -> Matrix:
    """Put arrays, or CSR matrices, one below another."""
    return sp.vstack(blocks, format="csr") if sp.issparse(blocks[0]) else np.concatenate(blocks)


def slices(total: int, size: int) -> list[slice]:
    """Split ``range(total)`` into slices of `size`; an empty range gives one empty slice."""
    size = max(size, 1)
    return [slice(start, min(start + size, total)) for start in range(0, max(total, 1), size)]


def random_sample(total: int, size: int, seed: int = 0) -> Ints:
    """Return at most `size` random indices below `total`, in rising order.

    Evenly spaced ones would not do: in a file whose rows alternate, they can all be of one kind.
    """
    if total <= size:
        return np.arange(total)
    return np.sort(np.random.default_rng(seed).choice(total, size, replace=False))


def members(groups: Ints, n_groups: int) -> list[Ints]:
    """Return the positions that have each group's number, in rising order."""
    # NumPy sorts narrow integers in linear time.
    order = np.argsort(groups.astype(np.min_scalar_type(n_groups)), kind="stable")
    return list(np.split(order, np.cumsum(np.bincount(groups, minlength=n_groups))[:-1]))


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
