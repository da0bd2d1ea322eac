"""Column statistics that the distance needs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import (
    Bools,
    Floats,
    Ints,
    Sparse,
    random_sample,
    slices,
)
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.work import Progress, map_threads

_SAMPLE_ROWS = 2048
_THIN_SHARE = 0.1
_FOLD_CELLS = 1024


class Summary(NamedTuple):
    """Each column's smallest, largest and mean known value; all 0 if it has none."""

    low: Floats
    high: Floats
    mean: Floats


def mostly_zero(features: Features) -> Bools:
    """Tell which columns are zero in nine rows of ten.

    It goes by the values and not by their storage, so that a sparse table and its dense twin
    take the same path and give the same bits.
    """
    sample = features.x[random_sample(len(features), _SAMPLE_ROWS)]
    filled = np.asarray((sample != 0).sum(axis=0)).ravel()
    return np.asarray(filled < _THIN_SHARE * sample.shape[0])


def summarize_dense(features: Features, columns: Ints, progress: Progress) -> Summary:
    """Summarise columns in one pass over chunks of rows."""
    n_rows = len(features)
    if not len(columns):
        return Summary(*np.zeros((3, 0)))

    def summarize(rows: slice) -> Floats:
        values = features.rows(rows).storage.dense_columns(columns)
        low, high = _reduce(np.minimum, values), _reduce(np.maximum, values)
        n_known = np.full(len(columns), len(values))
        if not (np.isfinite(low).all() and np.isfinite(high).all()):
            known = np.isfinite(values)
            gaps = np.where(known, values, np.nan)
            low, high = _reduce(np.fmin, gaps), _reduce(np.fmax, gaps)
            values, n_known = np.where(known, values, 0), np.ones(len(values)) @ known
        # Dividing first keeps huge values from overflowing the sum.
        return np.array([low, high, np.full(len(values), 0.5 / n_rows) @ values, n_known])

    height = max((1 << 17) // len(columns), 32)
    parts = np.array(map_threads(summarize, slices(n_rows, height), progress))
    low, high = np.fmin.reduce(parts[:, 0]), np.fmax.reduce(parts[:, 1])
    return _summary(low, high, parts[:, 2].sum(axis=0), parts[:, 3].sum(axis=0) / n_rows)


def summarize_sparse(x: Sparse) -> Summary:
    """Summarise the columns of a CSR matrix, each of which holds at least one zero."""
    n_rows, width = x.shape
    known = np.isfinite(x.data)
    column, values = x.indices[known], x.data[known]
    low, high = np.zeros((2, width))
    np.minimum.at(low, column, values)
    np.maximum.at(high, column, values)
    half_mean = np.bincount(column, values * (0.5 / n_rows), width).astype(float)
    return _summary(low, high, half_mean, 1 - np.bincount(x.indices[~known], None, width) / n_rows)


def _summary(low: Floats, high: Floats, half_mean: Floats, known_share: Floats) -> Summary:
    low, high = np.nan_to_num(low), np.nan_to_num(high)
    half_mean = half_mean / np.where(known_share > 0, known_share, 1)
    return Summary(low, high, np.clip(2 * np.clip(half_mean, low / 2, high / 2), low, high))


def _reduce(ufunc: np.ufunc, values: Floats) -> Floats:
    """Reduce over rows. Narrow rows are laid side by side, as short inner loops are slow."""
    n_rows, width = values.shape
    fold = _FOLD_CELLS // width
    if 1 < fold <= n_rows:
        end = n_rows - n_rows % fold
        folded = ufunc.reduce(values[:end].reshape(-1, fold * width)).reshape(fold, width)
        values = np.concatenate([folded, values[end:]])
    return np.asarray(ufunc.reduce(values))
