"""The training rows as the columns in which every trait is linear: ramps, categories and gaps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, dense, slices
from orangecontrib.cliff.core.cases.scales import Scale, category_scale, number_scale
from orangecontrib.cliff.core.copies import NAMEABLE, distinct_rows, independent_rows
from orangecontrib.cliff.core.dataset import Features, Labels, NumericTarget, effective_size
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.core.ranking import best_first, rank_ranges
from orangecontrib.cliff.core.work import Progress, silent

# A model is learned from this many distinct rows at most, and its knots from this many.
_FITTED_ROWS = 200_000
_KNOT_ROWS = 10_000
# Wider tables keep the features that SBBR ranks best.
_FEATURES = 400
# A number gets up to this many ramps, and fewer if the table would have more columns than this.
_RAMPS = 16
_FEWEST_RAMPS = 4
_COLUMNS = 1600
# All categorical features together get about this many columns.
_CATEGORIES = 2000
# Knots and groups of categories look at this many of the classes.
_OUTCOMES = 8
# Fewer rows than this count for more, or the penalties would leave nothing to learn.
_TINY = 150
_FEW_ROWS = 50


class Basis:
    """Some rows as columns from 0 to 1. The ramps come first, then the categories, then the gaps.

    Only each value's place is stored, and the columns are made for a few rows at a time.

    Parameters
    ----------
    features : ndarray
        The features in use, as indices into the table.
    scales : list of Scale
        One for each of them.
    places : ndarray of shape (features, rows)
        See `Scale.places`.
    weights : ndarray of shape (rows,)
        The rows' weights.
    has_gaps : ndarray of shape (features,)
        Whether a feature gets a column for its blanks.

    Attributes
    ----------
    feature : ndarray of shape (columns,)
        Each column's position in `scales`.
    ramps, levels, gaps : slice
        The columns of each kind.
    means : ndarray of shape (columns, 1)
        The columns' means, which also stand in for missing values.
    """

    def __init__(
        self, features: Ints, scales: list[Scale], places: Floats, weights: Floats, has_gaps: Bools
    ) -> None:
        self.features = features
        self.scales = scales
        self.places = places
        widths = np.array([scale.width for scale in scales], dtype=np.intp)
        is_number = np.array([scale.levels is None for scale in scales], dtype=bool)
        sizes = np.concatenate([widths * is_number, widths * ~is_number, has_gaps])
        self.feature = np.repeat(np.tile(np.arange(len(scales)), 3), sizes)
        firsts = np.repeat(np.cumsum(sizes) - sizes, sizes)
        self._steps = (np.arange(len(self.feature)) - firsts).astype(np.float32)[:, None]
        self.ramps = slice(0, int(widths[is_number].sum()))
        self.levels = slice(self.ramps.stop, int(widths.sum()))
        self.gaps = slice(self.levels.stop, len(self.feature))
        self._sums = sp.csr_matrix(self.feature == np.arange(len(scales))[:, None], dtype="f4")
        totals = np.zeros(len(self.feature))
        known = np.zeros(len(self.feature))
        for rows in slices(min(len(weights), _KNOT_ROWS), 512):
            columns = self.columns(places[:, rows])
            totals += np.nan_to_num(columns) @ weights[rows]
            known += np.isfinite(columns) @ weights[rows]
        self.means = (totals / np.maximum(known, 1e-300)).astype(np.float32)[:, None]

    def places_of(self, features: Features) -> Floats:
        """Return the places of other rows."""
        columns = features.storage.dense_columns(self.features).T
        places = [scale.places(each) for scale, each in zip(self.scales, columns, strict=True)]
        return np.array(places, dtype=np.float32).reshape(len(self.scales), len(features))

    def columns(self, places: Floats) -> Floats:
        """Return the columns of some places, of shape (columns, rows). A blank gives NaN."""
        values = places[self.feature]
        values -= self._steps
        np.clip(values[self.ramps], 0, 1, out=values[self.ramps])
        values[self.levels] = 1 - np.minimum(abs(values[self.levels]), 1)
        values[self.gaps] = np.isnan(values[self.gaps])
        return np.asarray(values)

    def centred(self, places: Floats) -> Floats:
        """Return the columns less their means. A blank gives 0, and so counts as the average."""
        values = self.columns(places)
        values -= self.means
        if np.isnan(places).any():
            values[np.isnan(values)] = 0
        return values

    def by_feature(self, values: Floats) -> Floats:
        """Sum an array over the columns of each feature."""
        return np.asarray(self._sums @ values)

    def table(self, feature: int, weights: Floats) -> Floats:
        """Return what weights of the centred columns add for a feature's values, then a blank."""
        own = np.flatnonzero(self.feature == feature)
        steps = own[own < self.gaps.start]
        levels = self.scales[feature].levels
        amounts = (
            np.append(0, weights[steps].cumsum()) if levels is None else weights[steps][levels]
        )
        amounts = amounts - weights[steps] @ self.means[steps, 0]
        gap = own[own >= self.gaps.start]
        return np.asarray(
            np.append(amounts, weights[gap].sum()) - weights[gap] @ self.means[gap, 0]
        )


class Problem(NamedTuple):
    """What a model is learned from: distinct rows, in an order that depends only on their values.

    Attributes
    ----------
    rows : ndarray
        Their places in the table.
    y : ndarray
        Their numbers, or their classes as positions in `classes`.
    classes : ndarray or None
        The classes that have rows. Their order, too, depends only on the rows' values.
    weights : ndarray
        How many rows each is worth.
    basis : Basis
        Their features.
    size : float
        How many independent rows the table is worth. The weights of a tiny table add up to more.
    """

    rows: Ints
    y: Floats | Ints
    classes: Ints | None
    weights: Floats
    basis: Basis
    size: float

    def sample(self, size: int) -> tuple[Ints, Floats]:
        """Return at most so many positions among the rows, and weights that stand for all."""
        return _sample(self.y, self.classes is not None, self.weights, size)


def prepare(
    features: Features,
    target: Labels | NumericTarget,
    fields: Sequence[Field],
    progress: Progress = silent,
) -> Problem:
    """Merge identical rows, and turn the features into columns."""
    rows, weights, _, counts = distinct_rows(features, target)
    weights *= _evidence(features, target, counts) / weights.sum()
    y = target.y[rows]
    classes = None
    if isinstance(target, Labels):
        classes = target.y[rows[np.sort(np.unique(y, return_index=True)[1])]]
        y = np.argsort(classes)[np.searchsorted(np.sort(classes), y)]
    kept, weights = _sample(y, classes is not None, weights, _FITTED_ROWS)
    rows = rows[kept]
    y = y[kept]
    counts = counts[kept]
    used = _screened(features, rows, y, classes is not None, progress)
    outcomes = outcomes_of(y, classes is not None)
    n_ramps = int(np.clip(_COLUMNS // max(len(used), 1), _FEWEST_RAMPS, _RAMPS))
    most = _CATEGORIES // 2
    while np.minimum(features.n_values[used], most).sum() > _CATEGORIES:
        most = most * 4 // 5
    x = features.x.tocsc() if sp.issparse(features.x) else features.x
    scales = []
    places = np.empty((len(used), len(rows)), dtype=np.float32)
    has_gaps = np.zeros(len(used), dtype=bool)
    for at, feature in enumerate(used):
        progress(at / len(used))
        values = dense(x[:, [feature]]).ravel()[rows]
        if features.n_values[feature]:
            scale, places[at] = category_scale(values, outcomes, weights, counts, most)
        else:
            some = slice(_KNOT_ROWS)
            scale = number_scale(values[some], outcomes[:, some], n_ramps, fields[feature])
            places[at] = scale.places(values)
        scales.append(scale)
        # Rare categories count as blank, but what a blank is worth must be learned from blanks.
        n_gaps = counts[~np.isfinite(values)].sum()
        n_blanks = counts[np.isnan(places[at])].sum()
        has_gaps[at] = max(n_blanks / 2, min(NAMEABLE, len(rows) / 10)) <= n_gaps < counts.sum()
    size = float(weights.sum())
    weights = weights * np.sqrt(max(_TINY / size, 1))
    return Problem(rows, y, classes, weights, Basis(used, scales, places, weights, has_gaps), size)


def _evidence(features: Features, target: Labels | NumericTarget, counts: Ints) -> float:
    """Return how many independent rows of equal weight a table is worth. No rate depends on it."""
    size = float(counts.sum())
    if size > len(features):
        # The weights are frequencies.
        return size
    size *= effective_size(target) / len(features)
    # Among few rows or categories, repeats arise by themselves.
    if counts.max() > 1 and len(counts) >= _FEW_ROWS and not features.n_values.all():
        size *= min(len(independent_rows(features, target).rows) / counts.sum(), 1)
    return size


def outcomes_of(y: Floats | Ints, has_classes: bool) -> Floats:
    """Return a number on a scale near 1, or whether each row has each of the commonest classes."""
    if not has_classes:
        return np.asarray(y[None] / (abs(y).max() or 1), dtype=float)
    sizes = np.bincount(y.astype(np.intp))
    commonest = np.argsort(-sizes, kind="stable")[: _OUTCOMES if len(sizes) > 2 else 1]
    return np.asarray(y == commonest[:, None], dtype=np.float32)


def _sample(y: Floats | Ints, has_classes: bool, weights: Floats, size: int) -> tuple[Ints, Floats]:
    """Draw by priority sampling, which favours heavy rows, rare classes and extreme numbers."""
    if len(y) <= size:
        return np.arange(len(y)), weights
    strata = y.astype(np.intp) if has_classes else np.zeros(len(y), dtype=np.intp)
    totals = np.bincount(strata, weights)
    importance = weights / np.sqrt(totals[strata])
    if not has_classes:
        scaled = outcomes_of(y, False)[0]
        distances = abs(scaled - np.median(scaled))
        importance *= np.sqrt(1 + distances / (distances.mean() or 1))
    # The order of the rows is random, so it serves as the draw.
    priority = importance / np.arange(1, len(y) + 1)
    threshold = np.partition(priority, -size)[-size]
    is_kept = priority > threshold
    is_kept[np.unique(strata, return_index=True)[1]] = True
    kept = np.flatnonzero(is_kept)
    scaled = weights[kept] / np.minimum(importance[kept] / (threshold * len(y)), 1)
    return kept, scaled * (totals / np.bincount(strata[kept], scaled))[strata[kept]]


def _screened(
    features: Features, rows: Ints, y: Floats | Ints, has_classes: bool, progress: Progress
) -> Ints:
    """Return the features that take part."""
    if features.width <= _FEATURES:
        return np.arange(features.width)
    some = slice(2 * _KNOT_ROWS)
    groups = y[some]
    if not has_classes:
        groups = np.searchsorted(np.quantile(groups, [0.25, 0.5, 0.75], method="nearest"), groups)
    labels = Labels(groups.astype(np.intp), int(groups.max()) + 1)
    ranking = rank_ranges(features.rows(rows[some]), labels, 4, lambda _: progress(0))
    return np.sort(best_first(ranking.gains())[:_FEATURES])
