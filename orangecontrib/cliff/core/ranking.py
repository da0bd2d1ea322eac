"""SBBR, support-based Bayesian ranking: cut features into ranges, count the classes, and rank.

Ranges are categories, or equal-frequency bins.
In a sorted column, a *start* is a position whose value differs from the one before. With few
distinct values every start opens a bin; otherwise those nearest to evenly spaced targets do.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import rel_entr

from orangecontrib.cliff.core.arrays import (
    CHUNK_CELLS,
    Bools,
    Floats,
    Ints,
    Sparse,
    dense,
    entry_rows,
    occurrence,
    random_sample,
    row_sums,
    run_argmax,
    slices,
)
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

#: The low end of a feature's first bin. It is finite so that -inf, a missing value, is left out.
LOWEST = float(np.finfo(float).min)

#: Stands for all features, or for all classes.
ALL = slice(None)

SCORES = ("max", "gain")
#: An automatic selection keeps the best features that together hold this share of all gain.
GAIN_KEPT = 0.99
# The most pairs of a feature and a class whose counts are held at once.
_PAIRS = 1 << 18

# Longer columns are handled one at a time, and without a full sort.
_TALL = 1 << 15
_BUCKETS = 1 << 13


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
        find, at_once = _dense_cuts, 1 if len(features) > _TALL else CHUNK_CELLS // len(features)
    groups = slices(len(numeric), at_once)
    parts = map_threads(lambda group: find(features, numeric[group], bins), groups, progress)
    return Cuts(*map(np.concatenate, zip(*parts, strict=True)))


def _dense_cuts(features: Features, columns: Ints, bins: int) -> Cuts:
    n_rows = len(features)
    values = np.ascontiguousarray(features.x.T[columns])
    if n_rows > _TALL and len(columns) == 1 and (found := _cuts_by_buckets(values[0], bins)):
        return Cuts(np.repeat(columns, len(found[0])), *found)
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


def _cuts_by_buckets(values: Floats, bins: int) -> tuple[Floats, Floats] | None:
    """Find a long column's boundaries, sorting only the values near them.

    Values fall into ordered buckets, whose sizes tell which ones hold the target positions. The
    result is that of a full sort; None means that there are too few buckets to tell.
    """
    if not np.isfinite([values.min(), values.max()]).all():
        values = values[np.isfinite(values)]
    if not len(values):
        return None
    sample = np.sort(values[random_sample(len(values), 4096)])
    low, high = sample[[len(sample) // 400, -1 - len(sample) // 400]]
    with np.errstate(over="ignore", divide="ignore"):
        scale = _BUCKETS / (high - low)
    if not 0 < scale < np.inf:
        return None
    buckets = np.empty(len(values), dtype=np.uint16)
    sizes = np.zeros(_BUCKETS + 1, dtype=np.intp)
    chunks = slices(len(values), CHUNK_CELLS // 4)
    for chunk in chunks:
        scaled = np.clip(values[chunk], low, high)
        scaled -= low
        scaled *= scale
        buckets[chunk] = scaled
        sizes += np.bincount(buckets[chunk], minlength=len(sizes))
    filled = np.flatnonzero(sizes)
    if len(filled) <= bins:
        return None

    targets = np.arange(1, bins, dtype=np.intp) * len(values) // bins
    holders = np.searchsorted(np.cumsum(sizes[filled]), targets, side="right")
    # A bucket's ends are starts, so the nearest start needs no more than its neighbours.
    wanted = np.zeros(len(sizes), dtype=bool)
    wanted[filled[np.clip(holders[:, None] + [-1, 0, 1], 0, len(filled) - 1)]] = True
    near = np.sort(np.concatenate([values[each][wanted.take(buckets[each])] for each in chunks]))
    entries = 1 + np.flatnonzero(near[1:] > near[:-1])
    bucket = np.searchsorted(np.cumsum(sizes * wanted), entries, side="right")
    starts = entries + np.cumsum(sizes * ~wanted)[bucket]
    chosen = entries[np.unique(_nearest(starts, targets, 0, len(starts)))]
    return near[chosen - 1], near[chosen]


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
    nearest = _nearest(starts, target, first, end)
    chosen = np.where(end - first < bins, first + step - 1, nearest)
    result: Ints = chosen[(chosen < end) & (np.diff(chosen, axis=1, prepend=-1) > 0)]
    return result


def _nearest(starts: Ints, targets: Ints, first: Ints | int, end: Ints | int) -> Ints:
    """Return the index, from `first` up to `end`, of the nearest start; the lower on a tie."""
    right = np.minimum(np.searchsorted(starts, targets), end - 1)
    left = np.minimum(np.maximum(right - 1, first), end - 1)
    return np.where(abs(starts[right] - targets) < abs(targets - starts[left]), right, left)


@dataclass(frozen=True)
class Counts:
    """The rows, or their summed weights, of each class in each range.

    The zeros that sparse data omits are counted only when `table` is asked for them. Nearly every
    class has some in every feature, so all their counts together could dwarf the data.
    """

    ranges: Ranges
    #: The counts of the stored values, of shape (ranges, classes).
    stored: Sparse
    #: The counts of the rows that store a value, of shape (features, classes); None if all do.
    filled: Sparse | None
    #: The counts of all rows.
    totals: Floats

    def table(self, features: slice = ALL, classes: slice = ALL) -> Sparse:
        """Return the counts for some features' ranges and some classes, as a CSR matrix."""
        ranges = self.ranges.of(features)
        counts = self.stored[ranges, classes]
        if self.filled is None:
            return counts
        zeros = self.totals[classes] - dense(self.filled[features, classes])
        feature, label = np.nonzero(zeros)
        places = self.ranges.of_zero[features][feature] - ranges.start
        return counts + sp.csr_matrix((zeros[feature, label], (places, label)), counts.shape)


def count(
    ranges: Ranges, features: Features, labels: Labels, progress: Progress = silent
) -> Counts:
    """Count rows, or sum their weights, by range and class."""
    n_classes, storage = labels.n_classes, features.storage

    def count_tile(piece: tuple[slice, slice]) -> tuple[Ints, Floats]:
        stored = storage.cells(*piece)
        cells, known = ranges.locate(stored.values, stored.column)
        first, end = ranges.offsets[[piece[1].start, piece[1].stop]] * n_classes
        cells *= n_classes
        cells += labels.y[stored.row] - first
        weights = None if labels.weights is None else labels.weights[stored.row] * known
        if weights is None and not known.all():
            cells = cells[known]
        cells, totals = _histogram(cells.ravel(), weights, end - first)
        return cells + first, totals

    parts = map_threads(count_tile, storage.tiles(), progress)
    cells, totals = map(np.concatenate, zip(*parts, strict=True))
    # The matrix is sparse because an ID column has as many ranges as there are rows.
    counts = sp.csr_matrix((totals, np.divmod(cells, n_classes)), shape=(len(ranges), n_classes))
    counts.eliminate_zeros()
    filled = _count_filled(features, labels) if storage.omits_zeros else None
    return Counts(ranges, counts, filled, np.bincount(labels.y, labels.weights, n_classes) * 1.0)


def _histogram(cells: Ints, weights: Floats | None, size: int) -> tuple[Ints, Floats]:
    """Sum the counts of equal cells. With very many possible cells, SciPy does that later."""
    flat = None if weights is None else weights.ravel()
    if size > 4 * CHUNK_CELLS:
        return cells, np.ones(len(cells)) if flat is None else flat
    totals = np.bincount(cells, flat)
    occupied = np.flatnonzero(totals)
    return occupied, totals[occupied].astype(float)


def _count_filled(features: Features, labels: Labels) -> Sparse:
    """Count, for each feature and class, the rows of a sparse table that store a value."""
    row = entry_rows(features.x)
    weights = np.ones(len(row)) if labels.weights is None else labels.weights[row]
    shape = features.width, labels.n_classes
    return sp.csr_matrix((weights, (features.x.indices, labels.y[row])), shape)


class BestRanges(NamedTuple):
    """Each feature's best range and class by some measure, its value, and the class's count there.

    A useless feature has -1, -1, 0 and 0.
    """

    ranges: Ints
    classes: Ints
    ranks: Floats
    counts: Floats


@dataclass(frozen=True)
class Ranking:
    """The rank of each range for each class."""

    ranges: Ranges
    #: The rows, or their weights in multiples of `unit`.
    counts: Counts
    #: The rows, whatever their weights.
    row_counts: Counts
    #: N, the count of all rows.
    total: float
    unit: float = 1.0

    def _feature_groups(self) -> list[slice]:
        return slices(self.ranges.width, _PAIRS // len(self.counts.totals))

    def class_groups(self) -> list[slice]:
        """Split the classes into groups whose `ranks` take little memory."""
        return slices(len(self.counts.totals), _PAIRS // self.ranges.width)

    @cached_property
    def support(self) -> Floats:
        """The count of each range over all classes, b + r."""
        return np.concatenate([row_sums(self.counts.table(f)) for f in self._feature_groups()])

    def ranks(self, features: slice = ALL, classes: slice = ALL) -> Sparse:
        """Return b² / (N·(b + r)) as a CSR matrix, with a row for each range of the features."""
        ranks = self.counts.table(features, classes)
        support = self.support[self.ranges.of(features)]
        # There is only one division, so that equal fractions give exactly equal ranks.
        ranks.data = ranks.data**2 / (self.total * support[entry_rows(ranks)])
        return ranks

    @cached_property
    def n_occupied(self) -> Ints:
        """The number of occupied ranges of each feature."""
        return np.bincount(self.ranges.feature[self.support > 0], minlength=self.ranges.width)

    @property
    def informative(self) -> Bools:
        """Whether a feature has two or more occupied ranges."""
        return self.n_occupied > 1

    @cached_property
    def best(self) -> BestRanges:
        """Each feature's highest rank over all its ranges and all classes."""
        return self._highest(self.ranks)

    @cached_property
    def telling(self) -> BestRanges:
        """Each feature's range in which a class exceeds its overall rate by the most evidence."""
        return self._highest(self._evidence)

    def _evidence(self, features: slice) -> Sparse:
        """Return the log-likelihood ratio of each class's rate in each range to its overall rate.

        Unlike the rank, it does not favour a large class. It is 0 where the class is rarer.
        """
        table = self.counts.table(features)
        sizes = self.support[self.ranges.of(features)][entry_rows(table)]
        rate, overall = table.data / sizes, self.counts.totals[table.indices] / self.total
        divergence = rel_entr(rate, overall) + rel_entr(1 - rate, 1 - overall)
        table.data = np.where(rate > overall, divergence * sizes / self.total, 0)
        return table

    def _highest(self, measure: Callable[[slice], Sparse]) -> BestRanges:
        width, informative = self.ranges.width, self.informative
        best = BestRanges(np.full(width, -1), np.full(width, -1), *np.zeros((2, width)))
        for group in self._feature_groups():
            values = measure(group)
            ranges = self.ranges.of(group).start + entry_rows(values)
            cells = run_argmax(self.ranges.feature[ranges], values.data)
            cells = cells[informative[self.ranges.feature[ranges[cells]]]]
            features = self.ranges.feature[ranges[cells]]
            best.ranges[features] = ranges[cells]
            best.classes[features] = values.indices[cells]
            best.ranks[features] = values.data[cells]
            best.counts[features] = self.counts.table(group).data[cells]
        return best

    def gains(self) -> Floats:
        """Return each feature's summed ranks, less what chance would give it."""
        return self._gains.copy()

    @cached_property
    def _gains(self) -> Floats:
        gains = np.concatenate([self._gains_of(group) for group in self._feature_groups()])
        return np.where(self.informative & (gains > 1e-12), gains, 0.0)

    def _gains_of(self, features: slice) -> Floats:
        by_feature = partial(self.ranges.sum_by_feature, features=features)
        known = by_feature(self.counts.table(features))
        n_known = row_sums(known)
        # This is what the ranks would sum to if a single range held all known values.
        one_range = row_sums(known.power(2)) / (self.total * np.maximum(n_known, 1))
        # The degrees of freedom count rows, so that scaling the weights changes nothing.
        n_rows = row_sums(by_feature(self.row_counts.table(features)))
        freedom = (self.n_occupied[features] - 1) / np.maximum(n_rows - 1, 1)
        chance = one_range + freedom * (n_known / self.total - one_range)
        return np.asarray(row_sums(by_feature(self.ranks(features))) - chance)

    def scores(self, score: str) -> Floats:
        """Return a score for each feature; `score` is one of `SCORES`."""
        return self.gains() if score == "gain" else self.best.ranks


def rank_ranges(
    features: Features, labels: Labels, bins: int, progress: Progress = silent
) -> Ranking:
    """Bin, count and rank."""
    ranges = fit_ranges(features, bins, stage(progress, 0, 0.6))
    rows = count(ranges, features, replace(labels, weights=None), stage(progress, 0.6, 0.9))
    if labels.weights is None:
        return Ranking(ranges, rows, rows, float(len(features)))
    weights, unit = _whole_weights(labels.weights)
    counts = count(ranges, features, replace(labels, weights=weights), stage(progress, 0.9, 1))
    return Ranking(ranges, counts, rows, float(weights.sum()), unit)


def best_first(scores: Floats) -> Ints:
    """Order features by falling score, the earlier one first on a tie."""
    # Without rounding, the last digit of a sum could break a tie.
    return np.argsort(-scores.round(13), kind="stable")


def best_features(ranking: Ranking, score: str, k: int | str) -> Ints:
    """Return the `k` best features, best first.

    With ``k="auto"`` they are as few as hold `GAIN_KEPT` of the summed gain. If no feature has
    any gain, nothing tells them apart, and all are kept.
    """
    order = best_first(ranking.scores(score))
    if isinstance(k, int):
        return order[:k]
    held = np.cumsum(ranking.gains()[order])
    return order[: np.searchsorted(held, GAIN_KEPT * held[-1]) + 1] if held[-1] else order


def _whole_weights(weights: Floats) -> tuple[Floats, float]:
    """Scale weights by a power of two to whole numbers, which sum exactly in any order."""
    exponent = int(np.frexp(weights.max())[1]) + len(weights).bit_length() - 53
    return np.rint(np.ldexp(weights, -exponent)), float(np.ldexp(1.0, exponent))
