"""How each feature's values are spread over the training rows, without the rows themselves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import Floats, run_starts
from orangecontrib.cliff.core.dataset import Features

_MAX_QUANTILES = 40


@dataclass(frozen=True)
class Marginal:
    """The known values of one feature.

    Attributes
    ----------
    values : ndarray
        Values that training rows have: every category, the commonest first, or some quantiles of
        a number, in rising order.
    shares : ndarray
        The share of the rows that each stands for. What they lack of 1 is the share of gaps.
    """

    values: Floats
    shares: Floats

    def condensed(self, most: int) -> Marginal:
        """Merge neighbouring values into at most so many groups, each given by its median."""
        if len(self.values) <= most:
            return self
        ends = np.cumsum(self.shares)
        middles = (ends - self.shares / 2) / ends[-1]
        # Groups are smaller toward both ends, where values lie far apart.
        groups = np.arccos(np.clip(1 - 2 * middles, -1, 1)) / np.pi * most
        starts = run_starts(np.minimum(groups.astype(np.intp), most - 1))
        shares = np.add.reduceat(self.shares, starts)
        # The factor settles a tie between two medians the same way, whatever the rounding.
        medians = np.searchsorted(ends, (ends - self.shares)[starts] + shares * (0.5 - 1e-9))
        return Marginal(self.values[medians], shares)


def fit_marginals(features: Features, weights: Floats | None = None) -> list[Marginal]:
    """Summarise each feature of some rows, whose weights must be above 0."""
    weights = None if weights is None else weights / weights.max()
    total = len(features) if weights is None else weights.sum()
    marginals = []
    for n_values, (cells, counted) in zip(
        features.n_values, _columns(features, weights), strict=True
    ):
        if counted is None:
            values, counts = np.unique(cells, return_counts=True)
        else:
            values, places = np.unique(cells, return_inverse=True)
            counts = np.bincount(places, counted, len(values))
        known = np.flatnonzero(
            (values >= 0) & (values < n_values) if n_values else np.isfinite(values)
        )
        if n_values:
            known = known[np.argsort(-counts[known], kind="stable")]
        marginal = Marginal(values[known].astype(float), counts[known] / total)
        marginals.append(marginal if n_values else marginal.condensed(_MAX_QUANTILES))
    return marginals


def _columns(features: Features, weights: Floats | None) -> Iterator[tuple[Floats, Floats | None]]:
    """Yield each column's cells and their weights. A sparse column's zeros are a single cell."""
    if not sp.issparse(features.x):
        yield from ((column, weights) for column in features.x.T)
        return
    x = features.x.tocsc()
    weights = np.ones(len(features)) if weights is None else weights
    total = weights.sum()
    for start, end in zip(x.indptr[:-1], x.indptr[1:], strict=True):
        cells, counted = x.data[start:end], weights[x.indices[start:end]]
        if len(cells) < len(features):
            cells, counted = np.append(cells, 0), np.append(counted, max(total - counted.sum(), 0))
        yield cells, counted
