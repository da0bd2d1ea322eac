"""Cut features into ranges: categories, or equal-frequency bins."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .arrays import CHUNK_CELLS, Bools, Features, Floats, Ints, occurrence, slices
from .work import Progress, map_threads, silent

#: The low end of a feature's first bin. It is finite so that -inf, a missing value, is left out.
LOWEST = float(np.finfo(float).min)


@dataclass(frozen=True)
class Ranges:
    """The ranges of all features, numbered one feature after another.

    Attributes
    ----------
    offsets : ndarray of shape (features + 1,)
        Feature f has the ranges from ``offsets[f]`` up to ``offsets[f + 1]``.
    categorical : ndarray of shape (features,)
        Whether a feature's ranges are its values.
    low, high : ndarray of shape (ranges,)
        A range holds the values with ``low <= value < high``.
    below : ndarray of shape (ranges,)
        The largest training value under a bin's `low`; NaN for first bins and categories.
    """

    offsets: Ints
    categorical: Bools
    low: Floats
    high: Floats
    below: Floats

    def __len__(self) -> int:
        return len(self.low)

    @property
    def width(self) -> int:
        """The number of features."""
        return len(self.categorical)

    @cached_property
    def feature(self) -> Ints:
        """The feature of each range."""
        return np.repeat(np.arange(self.width), np.diff(self.offsets))

    @cached_property
    def _cuts(self) -> Floats:
        """Row i has each feature's i-th boundary, or NaN, which no value reaches."""
        opened = np.flatnonzero(~np.isnan(self.below))
        feature = self.feature[opened]
        place = opened - self.offsets[feature] - 1
        cuts = np.full((place.max(initial=-1) + 1, self.width), np.nan)
        cuts[place, feature] = self.low[opened]
        return cuts

    def locate(self, values: Floats, features: Ints) -> tuple[Ints, Bools]:
        """Find the ranges of values.

        Parameters
        ----------
        values : ndarray
            Values of any shape.
        features : ndarray
            The feature of each value; it must broadcast against `values`.

        Returns
        -------
        ranges : ndarray
            Range numbers. A missing value gets its feature's first range.
        known : ndarray
            False for missing values.
        """
        # With so few boundaries, summed comparisons beat a binary search.
        codes = np.zeros(values.shape, dtype=np.uint8)
        for cut in self._cuts:
            codes += (values >= cut[features]).view(np.uint8)
        first = self.offsets[features]
        ranges = first + codes
        known = np.isfinite(values)
        categorical = self.categorical[features]
        if categorical.any():
            declared = categorical & (values >= 0) & (values < self.offsets[features + 1] - first)
            known &= declared | ~categorical
            ranges += np.where(declared, values, 0).astype(np.intp)
        return ranges, known

    def contain(self, ranges: Ints, values: Floats) -> Bools:
        """Tell whether each column of `values` lies in the corresponding range."""
        return (values >= self.low[ranges]) & (values < self.high[ranges])


class _Cuts(NamedTuple):
    """Boundaries, sorted by feature, each given by the training values on its two sides."""

    feature: Ints
    below: Floats
    above: Floats


def fit_ranges(features: Features, bins: int, progress: Progress = silent) -> Ranges:
    """Cut numeric features into at most `bins` equal-frequency bins.

    Equal values are never split and no bin is empty.

    Parameters
    ----------
    features : Features
        Training rows.
    bins : int
        The most bins a feature may get, up to 256.
    progress : callable
        Progress callback.

    Returns
    -------
    Ranges
    """
    categorical = features.n_values > 0
    numeric = np.flatnonzero(~categorical)
    x = features.x.tocsc() if features.is_sparse else features.x
    stored = x.nnz // features.width + 1 if features.is_sparse else len(features)
    find = _sparse_cuts if features.is_sparse else _dense_cuts
    parts = map_threads(
        lambda part: find(Features(x, features.n_values), numeric[part], bins),
        slices(len(numeric), CHUNK_CELLS // stored),
        progress,
    )
    cuts = _Cuts(*map(np.concatenate, zip(*parts, strict=True)))

    n_bins = np.bincount(cuts.feature, minlength=features.width) + 1
    sizes = np.where(categorical, features.n_values, n_bins)
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    value = np.arange(offsets[-1]) - np.repeat(offsets[:-1], sizes)
    is_category = np.repeat(categorical, sizes)
    low = np.where(is_category, value, LOWEST)
    high = np.where(is_category, value + 1, np.inf)
    below = np.full(len(low), np.nan)
    opened = offsets[cuts.feature] + 1 + occurrence(cuts.feature)
    low[opened] = high[opened - 1] = cuts.above
    below[opened] = cuts.below
    return Ranges(offsets, categorical, low, high, below)


def _dense_cuts(features: Features, columns: Ints, bins: int) -> _Cuts:
    n_rows = len(features)
    values = np.ascontiguousarray(features.x.T[columns])
    finite = np.isfinite(values)
    n_known = np.full(len(columns), n_rows)
    if not finite.all():
        values[~finite] = np.nan
        n_known = finite.sum(axis=1)
    values.sort(axis=1)
    is_start = np.zeros(values.shape, dtype=bool)
    np.greater(values[:, 1:], values[:, :-1], out=is_start[:, 1:])
    starts = np.flatnonzero(is_start)
    chosen = starts[_choose_starts(starts, n_known, n_rows, bins)]
    return _Cuts(columns[chosen // n_rows], values.flat[chosen - 1], values.flat[chosen])


def _sparse_cuts(features: Features, columns: Ints, bins: int) -> _Cuts:
    n_rows, width = len(features), len(columns)
    stored = features.x[:, columns].tocoo()
    finite = np.isfinite(stored.data)
    n_known = n_rows - np.bincount(stored.col[~finite], minlength=width)
    n_zeros = n_rows - np.bincount(stored.col, minlength=width)
    # A column's implicit zeros take part as one entry that fills many positions.
    zeros = np.flatnonzero(n_zeros)
    column = np.concatenate([stored.col[finite], zeros])
    value = np.concatenate([stored.data[finite], np.zeros(len(zeros))])
    count = np.concatenate([np.ones(finite.sum(), dtype=np.intp), n_zeros[zeros]])
    order = np.lexsort((value, column))
    column, value, count = column[order], value[order], count[order]

    position = np.cumsum(count) - count - (np.cumsum(n_known) - n_known)[column]
    entries = 1 + np.flatnonzero((column[1:] == column[:-1]) & (value[1:] > value[:-1]))
    starts = column[entries] * n_rows + position[entries]
    chosen = entries[_choose_starts(starts, n_known, n_rows, bins)]
    return _Cuts(columns[column[chosen]], value[chosen - 1], value[chosen])


def _choose_starts(starts: Ints, n_known: Ints, n_rows: int, bins: int) -> Ints:
    """Return the indices of the starts that open a bin, for many columns at once.

    A start at position p of sorted column j is given as ``j * n_rows + p``.
    """
    if not len(starts):
        return starts
    base = np.arange(len(n_known))[:, None] * n_rows
    first, end = np.searchsorted(starts, base), np.searchsorted(starts, base + n_rows)
    step = np.arange(1, bins)
    target = base + step * n_known[:, None] // bins
    right = np.minimum(np.searchsorted(starts, target), end - 1)
    left = np.minimum(np.maximum(right - 1, first), end - 1)
    nearest = np.where(abs(starts[right] - target) < abs(target - starts[left]), right, left)
    chosen = np.where(end - first < bins, first + step - 1, nearest)
    result: Ints = chosen[(chosen < end) & (np.diff(chosen, axis=1, prepend=-1) > 0)]
    return result
