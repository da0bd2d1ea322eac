"""SBBR, support-based Bayesian ranking, of ranges and of features."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, Sparse, entry_rows, run_argmax
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.ranking.bins import Ranges, fit_ranges
from orangecontrib.cliff.core.ranking.counts import count
from orangecontrib.cliff.core.work import Progress, silent, stage

SCORES = ("max", "gain")
#: An automatic selection keeps the best features that together hold this share of all gain.
GAIN_KEPT = 0.99


@dataclass(frozen=True)
class Ranking:
    """The rank of each range for each class.

    Attributes
    ----------
    ranges : Ranges
        The ranges.
    counts : CSR matrix of shape (ranges, classes)
        Rows, or their weights in multiples of `unit`.
    row_counts : CSR matrix of shape (ranges, classes)
        Rows, whatever their weights.
    total : float
        N, the count of all rows.
    unit : float
        The weight that counts as 1.
    """

    ranges: Ranges
    counts: Sparse
    row_counts: Sparse
    total: float
    unit: float = 1.0

    @cached_property
    def support(self) -> Floats:
        """The count of each range over all classes, b + r."""
        return _row_sums(self.counts)

    @cached_property
    def ranks(self) -> Sparse:
        """The ranks b² / (N·(b + r)), as a CSR matrix of shape (ranges, classes)."""
        ranks = self.counts.copy()
        # A single division, so that equal fractions tie exactly.
        ranks.data = ranks.data**2 / (self.total * self.support[entry_rows(ranks)])
        return ranks

    @cached_property
    def n_occupied(self) -> Ints:
        """The number of occupied ranges of each feature."""
        return np.bincount(self.ranges.feature[self.support > 0], minlength=self.ranges.width)

    @property
    def informative(self) -> Bools:
        """Whether a feature has two or more occupied ranges."""
        return self.n_occupied > 1

    def by_feature(self, matrix: Sparse) -> Sparse:
        """Sum a (ranges, classes) matrix over each feature's ranges."""
        n_ranges = len(self.ranges)
        owner = sp.csr_matrix((np.ones(n_ranges), np.arange(n_ranges), self.ranges.offsets))
        return owner @ matrix

    def best(self) -> tuple[Ints, Ints, Floats]:
        """Return each feature's highest rank as (range, class, rank).

        A feature that is not informative gets (-1, -1, 0).
        """
        ranges = entry_rows(self.ranks)
        cells = run_argmax(self.ranges.feature[ranges], self.ranks.data)
        cells = cells[self.informative[self.ranges.feature[ranges[cells]]]]
        features = self.ranges.feature[ranges[cells]]
        best_range, best_class = np.full((2, self.ranges.width), -1)
        rank = np.zeros(self.ranges.width)
        best_range[features] = ranges[cells]
        best_class[features] = self.ranks.indices[cells]
        rank[features] = self.ranks.data[cells]
        return best_range, best_class, rank

    def gains(self) -> Floats:
        """Return each feature's summed ranks, less what chance would give it."""
        known = self.by_feature(self.counts)
        n_known = _row_sums(known)
        one_range = _row_sums(known.power(2)) / (self.total * np.maximum(n_known, 1))
        # Degrees of freedom go by rows, so that the scale of the weights does not matter.
        n_rows = _row_sums(self.by_feature(self.row_counts))
        freedom = (self.n_occupied - 1) / np.maximum(n_rows - 1, 1)
        chance = one_range + freedom * (n_known / self.total - one_range)
        gains = _row_sums(self.by_feature(self.ranks)) - chance
        return np.where(self.informative & (gains > 1e-12), gains, 0.0)

    def scores(self, score: str) -> Floats:
        """Return one score a feature; `score` is one of `SCORES`."""
        return self.gains() if score == "gain" else self.best()[2]


def rank_ranges(
    features: Features, labels: Labels, bins: int, progress: Progress = silent
) -> Ranking:
    """Bin, count and rank.

    Parameters
    ----------
    features : Features
        Training rows.
    labels : Labels
        Their classes and weights.
    bins : int
        The most bins a numeric feature may get.
    progress : callable
        Progress callback.

    Returns
    -------
    Ranking
    """
    ranges = fit_ranges(features, bins, stage(progress, 0, 0.6))
    rows = count(ranges, features, replace(labels, weights=None), stage(progress, 0.6, 0.9))
    if labels.weights is None:
        return Ranking(ranges, rows, rows, float(len(features)))
    weights, unit = _whole_weights(labels.weights)
    counts = count(ranges, features, replace(labels, weights=weights), stage(progress, 0.9, 1))
    return Ranking(ranges, counts, rows, float(weights.sum()), unit)


def best_first(scores: Floats) -> Ints:
    """Order features by falling score, the earlier one first on a tie."""
    # Rounding keeps the last digit of a sum from breaking a tie.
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


def _row_sums(matrix: Sparse) -> Floats:
    return np.asarray(matrix.sum(axis=1), dtype=float).ravel()
