"""How each feature's values are spread over the training rows, without the rows themselves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import (
    CHUNK_CELLS,
    Bools,
    Floats,
    Ints,
    entry_rows,
    random_sample,
    run_starts,
    slices,
)
from orangecontrib.cliff.core.dataset import Features

_MAX_QUANTILES = 40
# Columns exclude each other if chance alone would have set two of them in this many rows of a
# sample, and in more if there are many columns to try.
_CHANCE_OVERLAPS = 5
_SAMPLE = 10_000


@dataclass(frozen=True)
class Marginal:
    """The known values of one feature, all of which training rows have."""

    #: Every category, the commonest first, or some quantiles of a number, in rising order.
    values: Floats
    #: The share of the rows that each stands for. What they lack of 1 is the share of gaps.
    shares: Floats
    #: For an indicator column, the first of those that spell the same category; otherwise -1.
    group: int = -1

    @property
    def is_flag(self) -> bool:
        """Whether the values are 0 and 1, as numbers or as two categories."""
        return len(self.values) == 2 and set(self.values.tolist()) == {0, 1}

    def condensed(self, most: int) -> Marginal:
        """Merge neighbouring values into at most so many groups, each given by its median."""
        if len(self.values) <= most:
            return self
        columns = np.zeros(len(self.values), dtype=np.intp)
        medians, shares = _merge(columns, self.shares, most, columns == 0)
        return Marginal(self.values[medians], shares)


def fit_marginals(features: Features, weights: Floats | None = None) -> list[Marginal]:
    """Summarise each feature of some rows, whose weights must be above 0."""
    weights = None if weights is None else weights / weights.max()
    total, marginals = len(features) if weights is None else weights.sum(), []
    for n_values, columns, values, counts in _sorted_cells(features, weights):
        is_new = np.append(True, (values[1:] != values[:-1]) | (columns[1:] != columns[:-1]))
        starts = np.flatnonzero(is_new)
        columns, values, counts = columns[starts], values[starts], np.add.reduceat(counts, starts)
        limits = n_values[columns]
        known = np.where(limits > 0, (values >= 0) & (values < limits), np.isfinite(values))
        columns, values, counts = columns[known], values[known], counts[known]
        medians, counts = _merge(columns, counts, _MAX_QUANTILES, n_values[columns] == 0)
        columns, values = columns[medians], values[medians].astype(float)
        order = np.lexsort([-counts * (n_values[columns] > 0), columns])
        values, shares = values[order], counts[order] / total
        edges = np.searchsorted(columns, np.arange(len(n_values) + 1)).tolist()
        marginals += [Marginal(values[a:b], shares[a:b]) for a, b in pairwise(edges)]
    some = features.rows(random_sample(len(features), _SAMPLE))
    for first, end in _indicators(some, marginals):
        marginals[first:end] = [replace(each, group=first) for each in marginals[first:end]]
    return marginals


def _indicators(features: Features, marginals: list[Marginal]) -> Iterator[tuple[int, int]]:
    """Yield the runs of neighbouring 0/1 columns of which no row has more than one set."""
    flags = np.flatnonzero([each.is_flag for each in marginals] & (features.n_values <= 2))
    ones = sp.csr_matrix(features.x[:, flags] == 1).sorted_indices()
    is_pair = np.diff(entry_rows(ones)) == 0
    # A run ends before a column that is set together with one of its own, or is no flag.
    ends = np.append(np.where(np.diff(flags) > 1, np.arange(1, len(flags)), len(flags)), len(flags))
    np.minimum.at(ends, ones.indices[:-1][is_pair], ones.indices[1:][is_pair])
    ends = np.minimum.accumulate(ends[::-1])[::-1]
    counts = np.bincount(ones.indices, minlength=len(flags)).astype(float)
    done = 0
    for first, end in enumerate(ends[: len(flags)].tolist()):
        own = counts[first:end]
        overlaps = (own.sum() ** 2 - own @ own) / (2 * len(features))
        is_clear = overlaps >= _CHANCE_OVERLAPS + np.log(len(flags))
        if first >= done and (is_clear or own.sum() == len(features)):
            done = end
            yield int(flags[first]), int(flags[end - 1]) + 1


def _merge(columns: Ints, counts: Floats, most: int, may_merge: Bools) -> tuple[Ints, Floats]:
    """Group each column's sorted values. Return each group's median, as a position, and count."""
    if not len(columns):
        return columns, counts
    starts, ends = run_starts(columns), np.cumsum(counts)
    sizes, begins = np.diff(starts, append=len(columns)), ends - counts
    middles = begins + counts / 2 - begins[starts].repeat(sizes)
    middles /= np.maximum(np.add.reduceat(counts, starts), 1e-300).repeat(sizes)
    # Groups are smaller toward both ends, where values lie far apart.
    groups = np.floor(np.arccos(np.clip(1 - 2 * middles, -1, 1)) / np.pi * most).clip(max=most - 1)
    is_first = (np.diff(groups, prepend=-1) != 0) | ~may_merge | (sizes <= most).repeat(sizes)
    is_first[starts] = True
    firsts = np.flatnonzero(is_first)
    merged = np.add.reduceat(counts, firsts)
    # The factor settles a tie between two medians the same way, whatever the rounding.
    medians = np.searchsorted(ends, begins[firsts] + merged * (0.5 - 1e-9))
    return medians.clip(firsts, np.append(firsts[1:], len(columns)) - 1), merged


def _sorted_cells(
    features: Features, weights: Floats | None
) -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
    """Yield blocks of features: their `n_values`, and each cell's column, value and weight.

    Cells are sorted by column and then by value. A sparse column's zeros are a single cell.
    """
    n_rows = len(features)
    if sp.issparse(features.x):
        x, every = features.x.tocoo(), np.arange(features.width)
        weights = np.ones(n_rows) if weights is None else weights
        has_zeros = np.bincount(x.col, minlength=len(every)) < n_rows
        zeros = (weights.sum() - np.bincount(x.col, weights[x.row], len(every))).clip(0)[has_zeros]
        columns, values = np.append(x.col, every[has_zeros]), np.append(x.data, 0 * zeros)
        order, counts = np.lexsort([values, columns]), np.append(weights[x.row], zeros)
        yield features.n_values, columns[order], values[order], counts[order]
        return
    for block in slices(features.width, CHUNK_CELLS // n_rows):
        x = np.ascontiguousarray(features.x[:, block].T)
        counts = np.ones(x.size) if weights is None else weights[x.argsort(axis=1)].ravel()
        yield features.n_values[block], np.arange(len(x)).repeat(n_rows), np.sort(x).ravel(), counts
