"""Cut features into ranges: categories, or equal-frequency bins."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, Sparse, occurrence
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.ranking.cuts import find_cuts
from orangecontrib.cliff.core.work import Progress, silent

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
    cuts = find_cuts(features, bins, progress)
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
