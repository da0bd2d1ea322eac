"""Scales for numbers that outliers and long tails cannot distort.

Dividing by the range would let one value of 999999 squeeze all others into a point.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, Sparse, random_sample, slices
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.distances.encoding import Numbers, Summary, mostly_zero
from orangecontrib.cliff.core.distances.plain import PlainDistance, count_categories
from orangecontrib.cliff.core.storage import Storage
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

_SAMPLE_ROWS = 4000
# The quantiles at which a column's curve bends. Values beyond the outer ones count as extreme.
_QUANTILES = np.linspace(0.02, 0.98, 17)
# The share of the rank in a level; the rest is the standard score.
_RANK_SHARE = 0.5
# Extreme values are cut off this many standard deviations beyond the outer quantiles.
_MARGIN = 4.0
# A column that is nearly constant is not stretched to more standard deviations than this.
_MAX_SPREAD = 8.0


@dataclass(frozen=True)
class RankedNumbers(Numbers):
    """Numeric columns that follow a rising curve, halfway between rank and standard score.

    Attributes
    ----------
    knots, levels : ndarray of shape (columns, knots)
        The curve joins these points by straight lines, and is flat beyond them.
    """

    knots: Floats
    levels: Floats

    def dense(self, x: Storage) -> Floats:
        """Return the levels of these columns."""
        values = super().dense(x)
        levels = np.empty(values.shape)
        for rows in slices(len(values), CHUNK_CELLS // 4 // max(values.shape[1], 1)):
            levels[rows] = _interpolate(values[rows], self.knots, self.levels)
        return levels


@dataclass(frozen=True)
class SaturatedNumbers(Numbers):
    """Mostly zero columns, in which a value v becomes ``v / (|v| + typical)``.

    Attributes
    ----------
    typical : ndarray
        The geometric mean of the sizes of each column's values, zeros aside.
    """

    typical: Floats

    def sparse(self, x: Storage) -> Sparse:
        """Return these columns as a CSR matrix of values between -1 and 1."""
        values = super().sparse(x)
        values.data /= abs(values.data) + self.typical[values.indices]
        return values


def fit_robust_distance(features: Features, progress: Progress = silent) -> PlainDistance:
    """Fit a distance in which each feature that varies has a variance of about 1."""
    numeric, is_thin = features.n_values == 0, mostly_zero(features)
    full = _fit_ranked(features, np.flatnonzero(numeric & ~is_thin), stage(progress, 0, 0.7))
    thin = _fit_saturated(features, np.flatnonzero(numeric & is_thin))
    categories = count_categories(features, stage(progress, 0.7, 1))
    agreement = np.bincount(categories.owner, categories.frequency**2, len(categories.columns))
    categories = replace(categories, scale=_standardizing((1 - agreement) / 2, categories.scale))
    return PlainDistance(full, thin, categories, np.ones(features.width))


def _standardizing(variance: Floats, span: Floats) -> Floats:
    """Return the factors that give columns a variance of 1, or 0 for those that are constant."""
    deviation = np.maximum(np.sqrt(variance.clip(0)), span / _MAX_SPREAD)
    return np.asarray((span > 0) / np.where(span > 0, deviation, 1))


def _fit_saturated(features: Features, columns: Ints) -> SaturatedNumbers:
    rows = features if len(columns) else features.rows(slice(0, 1))
    cells = rows.storage.sparse_columns(columns)
    known = np.isfinite(cells.data)
    column, width = cells.indices[known], len(columns)
    counts = np.bincount(column, minlength=width)
    logs = np.bincount(column, np.log(abs(cells.data[known])), width) / np.maximum(counts, 1)
    typical, zeros = np.exp(np.minimum(logs, 709)), np.zeros(width)
    # A missing value stands at 0. A typical one becomes a half, which gives the variance.
    plain = Numbers.fit(columns, Summary(zeros, typical, zeros))
    plain = replace(plain, scale=_standardizing(counts / len(rows) / 4, (counts > 0) / 2))
    return SaturatedNumbers(**vars(plain), typical=typical / plain.unit)


def _fit_ranked(features: Features, columns: Ints, progress: Progress) -> RankedNumbers:
    sample = random_sample(len(features), _SAMPLE_ROWS)
    storage = (features if len(sample) == len(features) else features.rows(sample)).storage

    def fit(group: slice) -> dict[str, Any]:
        return vars(_fit_curves(columns[group], storage.dense_columns(columns[group])))

    groups = map_threads(fit, slices(len(columns), CHUNK_CELLS // len(sample)), progress)
    return RankedNumbers(**{key: np.concatenate([one[key] for one in groups]) for key in groups[0]})


def _fit_curves(columns: Ints, values: Floats) -> RankedNumbers:
    """Fit a curve to each column of a sample."""
    values = np.sort(np.where(np.isfinite(values), values, np.nan), axis=0)
    known = ~np.isnan(values)
    n_known, each = np.maximum(known.sum(axis=0), 1), np.arange(len(columns))
    # The lowest value stands in for missing ones, which `known` leaves out of all sums.
    values = np.where(known, values, np.nan_to_num(values[0]))
    knots = values[np.rint(np.outer(_QUANTILES, n_known - 1)).astype(np.intp), each]
    flat = knots[0] == knots[-1]
    knots[0, flat], knots[-1, flat] = values[0, flat], values[n_known - 1, each][flat]

    plain = Numbers.fit(columns, Summary(knots[0], knots[-1], knots[0]))
    values = np.clip(values, knots[0], knots[-1]) / plain.unit - plain.shift
    knots = knots / plain.unit - plain.shift

    def mean(terms: Floats) -> Floats:
        return np.asarray((terms * known).sum(axis=0) / n_known)

    def variance(terms: Floats) -> Floats:
        return mean(np.square(terms - mean(terms)))

    # Equal knots share the mean of their ranks. Evenly spread ranks have a variance of 1/12.
    ranks = np.sign(knots[:, None] - knots).mean(axis=1) / 2 * np.sqrt(12)
    spread = 1 / np.where(plain.span > 0, _standardizing(variance(values), plain.span), 1)
    knots = np.vstack([knots[0] - _MARGIN * spread, knots, knots[-1] + _MARGIN * spread])
    ranks = np.vstack([ranks[0], ranks, ranks[-1]])
    levels = _RANK_SHARE * ranks + (1 - _RANK_SHARE) * (knots - knots[0]) / spread
    knots, levels = knots.T.copy(), levels.T.copy()
    # Zero stays zero, so that sparse data stays sparse.
    levels -= _interpolate(-plain.shift[None], knots, levels).T

    reached = _interpolate(values, knots, levels)
    scale = _standardizing(variance(reached), levels[:, -2] - levels[:, 1])
    # A missing value stands where the mean level is.
    middle = _interpolate(mean(reached)[None], levels, knots)[0]
    middle = np.clip(middle, knots[:, 1], knots[:, -2])
    plain = replace(plain, scale=scale, mean=(middle + plain.shift) * plain.unit)
    return RankedNumbers(**vars(plain), knots=knots, levels=levels)


def _interpolate(values: Floats, knots: Floats, levels: Floats) -> Floats:
    """Do what `np.interp` does, with another curve for each column."""
    values = np.clip(values, knots[:, 0], knots[:, -1])
    passed = np.zeros(values.shape, dtype=np.uint8)
    for knot in np.ascontiguousarray(knots.T[1:-1]):
        passed += values >= knot
    left = passed + np.arange(len(knots)) * knots.shape[1]
    start, low = knots.take(left), levels.take(left)
    width = np.maximum(knots.take(left + 1) - start, np.finfo(float).tiny)
    return np.asarray(low + (values - start) / width * (levels.take(left + 1) - low))
