"""Cut features into ranges: categories, or equal-frequency bins.

In a sorted column, a *start* is a position whose value differs from the one before. With few
distinct values every start opens a bin; otherwise those nearest to evenly spaced targets do.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import (
    CHUNK_CELLS,
    Bools,
    Floats,
    Ints,
    Sparse,
    occurrence,
    slices,
)
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.work import Progress, map_threads, silent

#: The low end of a feature's first bin. It is finite so that -inf, a missing value, is left out.
LOWEST = float(np.finfo(float).min)


@dataclass(frozen=True)
class Ranges:
    """The ranges of all features, numbered one feature after another."""

    #: Feature f has the ranges from ``offsets[f]`` up to ``offsets[f + 1]``.
    offsets: Ints
    #: Whether each feature's ranges are its values.
    categorical: Bools
    #: A range holds the values with ``low <= value < high``.
    low: Floats
    high: Floats
    #: The largest training value under a bin's `low`; NaN for first bins and categories.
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
    def of_zero(self) -> Ints:
        """The range in which each feature has the value 0."""
        return self.locate(np.zeros(self.width), np.arange(self.width))[0]

    def of(self, features: slice) -> slice:
        """Return the ranges of consecutive features."""
        first, end, _ = features.indices(self.width)
        return slice(int(self.offsets[first]), int(self.offsets[end]))

    def sum_by_feature(self, matrix: Sparse, features: slice = slice(None)) -> Sparse:
        """Sum the rows of a matrix that has one for each range of the given features."""
        first, end, _ = features.indices(self.width)
        offsets, n_ranges = self.offsets[first : end + 1] - self.offsets[first], matrix.shape[0]
        return sp.csr_matrix((np.ones(n_ranges), np.arange(n_ranges), offsets)) @ matrix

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
        """Return the range of each value, and whether it is known.

        `features` must broadcast against `values`. A missing value gets its feature's first range.
        """
        # There are so few boundaries that comparing with each is faster than a binary search.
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
        """Tell whether the values in each row of `values` lie in the corresponding range."""
        return (values >= self.low[ranges, None]) & (values < self.high[ranges, None])


def fit_ranges(features: Features, bins: int, progress: Progress = silent) -> Ranges:
    """Cut numeric features into at most `bins` equal-frequency bins.

    Equal values are never split and no bin is empty.
    """
    categorical = features.n_values > 0
    cuts = _find_cuts(features, bins, progress)
    n_bins = np.bincount(cuts.feature, minlength=features.width) + 1
    sizes = np.where(categorical, features.n_values, n_bins)
    offsets = np.concatenate([[0], np.cumsum(sizes)], dtype=np.intp)
    value = np.arange(offsets[-1]) - np.repeat(offsets[:-1], sizes)
    is_category = np.repeat(categorical, sizes)
    low = np.where(is_category, value, LOWEST)
    high = np.where(is_category, value + 1, np.inf)
    below = np.full(len(low), np.nan)
    opened = offsets[cuts.feature] + 1 + occurrence(cuts.feature)
    low[opened] = high[opened - 1] = cuts.above
    below[opened] = cuts.below
    return Ranges(offsets, categorical, low, high, below)


class Cuts(NamedTuple):
    """Boundaries, sorted by feature, each given by the training values on its two sides."""

    feature: Ints
    below: Floats
    above: Floats


def _find_cuts(features: Features, bins: int, progress: Progress = silent) -> Cuts:
    """Return the boundaries of all numeric features, at most ``bins - 1`` of each."""
    numeric = np.flatnonzero(features.n_values == 0)
    if features.storage.omits_zeros:
        features = Features(features.x.tocsc(), features.n_values)
        find, at_once = _sparse_cuts, CHUNK_CELLS // (features.x.nnz // features.width + 1)
    else:
        find, at_once = _dense_cuts, CHUNK_CELLS // len(features)
    groups = slices(len(numeric), at_once)
    parts = map_threads(lambda group: find(features, numeric[group], bins), groups, progress)
    return Cuts(*map(np.concatenate, zip(*parts, strict=True)))


def _dense_cuts(features: Features, columns: Ints, bins: int) -> Cuts:
    n_rows = len(features)
    values = np.ascontiguousarray(features.x.T[columns])
    finite = np.isfinite(values)
    n_known = np.full(len(columns), n_rows, dtype=np.intp)
    if not finite.all():
        values[~finite] = np.nan
        n_known = finite.sum(axis=1)
    values.sort(axis=1)
    is_start = np.zeros(values.shape, dtype=bool)
    np.greater(values[:, 1:], values[:, :-1], out=is_start[:, 1:])
    starts = np.flatnonzero(is_start)
    chosen = starts[_choose_starts(starts, n_known, n_rows, bins)]
    return Cuts(columns[chosen // n_rows], values.flat[chosen - 1], values.flat[chosen])


def _sparse_cuts(features: Features, columns: Ints, bins: int) -> Cuts:
    n_rows, width = len(features), len(columns)
    stored = features.x[:, columns].tocoo()
    finite = np.isfinite(stored.data)
    n_known = n_rows - np.bincount(stored.col[~finite], minlength=width)
    n_zeros = n_rows - np.bincount(stored.col, minlength=width)
    # A column's implicit zeros take part as one entry that fills many positions.
    zeros = np.flatnonzero(n_zeros)
    column = np.concatenate([stored.col[finite], zeros], dtype=np.intp)
    value = np.concatenate([stored.data[finite], np.zeros(len(zeros))])
    count = np.concatenate([np.ones(finite.sum(), dtype=np.intp), n_zeros[zeros]])
    order = np.lexsort((value, column))
    column, value, count = column[order], value[order], count[order]

    position = np.cumsum(count) - count - (np.cumsum(n_known) - n_known)[column]
    entries = 1 + np.flatnonzero((column[1:] == column[:-1]) & (value[1:] > value[:-1]))
    starts = column[entries] * n_rows + position[entries]
    chosen = entries[_choose_starts(starts, n_known, n_rows, bins)]
    return Cuts(columns[column[chosen]], value[chosen - 1], value[chosen])


def _choose_starts(starts: Ints, n_known: Ints, n_rows: int, bins: int) -> Ints:
    """Return the indices of the starts that open a bin, for many columns at once.

    A start at position p of sorted column j is given as ``j * n_rows + p``.
    """
    if not len(starts):
        return starts
    base = np.arange(len(n_known), dtype=np.intp)[:, None] * n_rows
    first, end = np.searchsorted(starts, base), np.searchsorted(starts, base + n_rows)
    step = np.arange(1, bins, dtype=np.intp)
    target = base + step * n_known[:, None] // bins
    right = np.minimum(np.searchsorted(starts, target), end - 1)
    left = np.minimum(np.maximum(right - 1, first), end - 1)
    # The lower start wins a tie.
    nearest = np.where(abs(starts[right] - target) < abs(target - starts[left]), right, left)
    chosen = np.where(end - first < bins, first + step - 1, nearest)
    result: Ints = chosen[(chosen < end) & (np.diff(chosen, axis=1, prepend=-1) > 0)]
    return result
