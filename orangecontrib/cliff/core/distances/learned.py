"""The distance that CLIFF kNN and `rescale` learn from the classes.

Numbers are put on a robust scale, and each feature gets a weight. A few linear components,
which are weighted sums of the features, are added as further coordinates.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, Matrix, Sparse, dense, slices
from orangecontrib.cliff.core.dataset import Features, Labels, relative_weights
from orangecontrib.cliff.core.distances.components import Sample, fit_components
from orangecontrib.cliff.core.distances.interface import Axes, Distance
from orangecontrib.cliff.core.distances.pairwise import DistancesTo
from orangecontrib.cliff.core.distances.plain import PlainDistance
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.distances.scaling import fit_robust_distance
from orangecontrib.cliff.core.ranking.sbbr import Ranking
from orangecontrib.cliff.core.work import Progress, one_blas_thread, silent, stage

# These bound the work, however large the table is.
_SAMPLE_ROWS = 4000
_ANCHORS = 800
_FITTED_COLUMNS = 300
# With more columns than this, the sample shrinks to keep the time the same.
_CHEAP_COLUMNS = 75
# A feature without gain starts with this share of the best one's squared weight.
_FLOOR = 0.05
# The total variance of the coordinates at the start. A small one keeps the fit smooth.
_START_VARIANCE = 0.4


@dataclass(frozen=True)
class LearnedDistance:
    """The learned distance. `Distance` describes its methods.

    Attributes
    ----------
    separate : PlainDistance
        The weighted features, each measured on its own.
    projection : CSR matrix of shape (values, components)
        Turns the values of the points of `separate`, side by side, into the components.
    feature_weights : ndarray
        How far a typical change in each feature moves a row, relative to the farthest.
    """

    separate: PlainDistance
    projection: Sparse
    feature_weights: Floats

    @cached_property
    def _dense_projection(self) -> Floats:
        return dense(self.projection)

    def _components(self, points: Points) -> Floats:
        return _times(points, self._dense_projection)

    @cached_property
    def mixed(self) -> tuple[Ints, Ints, Floats]:
        """The values that enter the components, their features, and their rows of `projection`."""
        used = np.flatnonzero(np.diff(self.projection.indptr))
        return used, self.separate.value_features[used], self._dense_projection[used]

    def mixed_values(self, points: Points) -> Floats:
        """Return the points' values that enter the components."""
        (full, *others), used = (part.values for part in points.parts), self.mixed[0]
        later = used[used >= full.shape[1]] - full.shape[1]
        sparse = [dense(others[0][:, later])] if len(later) else []
        return np.hstack([full[:, used[used < full.shape[1]]], *sparse])

    def embed(self, features: Features) -> Points:
        """Return rows as points."""
        points = self.separate.embed(features)
        return Points(points.parts + Points.at(self._components(points)).parts)

    @property
    def axes(self) -> Axes:
        """What the columns of `coordinates` stand for."""
        components = np.full(self.projection.shape[1], -1)
        return Axes(*(np.concatenate([each, components]) for each in self.separate.axes))

    def coordinates(self, features: Features) -> Matrix:
        """Return the weighted features, followed by the components."""
        separate = self.separate.coordinates(features)
        components = self._components(self.separate.embed(features))
        if sp.issparse(separate):
            return sp.hstack([separate, sp.csr_matrix(components)], format="csr")
        return np.hstack([separate, components])

    def parts(self, a: Features, b: Features) -> Matrix:
        """Return each feature's part in the squared distances between paired rows.

        A feature's part in a component is what it adds to the component's difference, times that
        difference. It is negative if the feature makes up for differences in others.
        """
        _, owner, projection = self.mixed
        steps = self.mixed_values(self.separate.embed(a)) - self.mixed_values(
            self.separate.embed(b)
        )
        to_feature = sp.identity(a.width, format="csr")[owner]
        mixed = sp.csr_matrix(steps * (steps @ projection @ projection.T)) @ to_feature
        return self.separate.parts(a, b) + a.storage.stored_alike(mixed)


def as_learned(distance: Distance) -> LearnedDistance:
    """Return a plain distance as a learned one that has no components."""
    if not isinstance(distance, PlainDistance):
        return cast(LearnedDistance, distance)
    no_components = sp.csr_matrix((len(distance.value_features), 0))
    return LearnedDistance(distance, no_components, _relative(distance.feature_weights))


@one_blas_thread()
def learn_distance(
    features: Features, labels: Labels, ranking: Ranking, progress: Progress = silent
) -> LearnedDistance:
    """Learn a distance under which rows are near rows of their own class.

    The gains in `ranking` give the weights to start from.
    """
    robust = fit_robust_distance(features, stage(progress, 0, 0.15))
    gains = ranking.gains()
    # Rounding removes the last digits, which depend on the order of the classes.
    weights = np.sqrt((gains / (gains.max() or 1)).round(6) + _FLOOR)
    vectors, axes = robust.written_out
    n_columns = np.bincount(axes.feature, minlength=features.width) * (vectors.nnz > 0)
    weights[n_columns == 0] = 0
    fitted = _best_that_fit(weights, n_columns)
    is_fitted = np.isin(axes.feature, fitted)
    to_columns, owner = vectors[:, is_fitted], np.searchsorted(fitted, axes.feature[is_fitted])

    shrink = min(np.sqrt(_CHEAP_COLUMNS / max(len(owner), 1)), 1)
    rows, y, row_weights = _draw(labels, int(shrink * _SAMPLE_ROWS))
    drawn, n_anchors = features.rows(rows), min(int(shrink * _ANCHORS), len(rows))
    columns = _times(robust.embed(drawn), to_columns)
    columns -= columns.mean(axis=0)
    variance = columns.var(axis=0) @ weights[fitted][owner] ** 2
    if not y.any() or variance < 1e-12:
        return as_learned(robust.weighted(weights))

    weights *= np.sqrt(_START_VARIANCE / variance)
    start, rest = weights[fitted], None
    weights[fitted] = 0
    if weights.any():
        rest = _squared_to_anchors(robust.weighted(weights).embed(drawn), n_anchors)
        # Thousands of weak features must not drown the fitted ones from the start.
        excess = max(float(rest.mean()) / (2 * _START_VARIANCE), 1)
        rest /= excess
        weights /= np.sqrt(excess)
    sample = Sample(columns, owner, y, row_weights, n_anchors, rest)
    found = fit_components(sample, start, stage(progress, 0.2, 1))

    weights *= found.factor
    weights[fitted] = found.weights
    counts = weights**2
    counts[fitted] += _component_variance(columns, owner, found.projection)
    projection = to_columns @ sp.csr_matrix(found.projection)
    return LearnedDistance(robust.weighted(weights), projection, _relative(np.sqrt(counts)))


def _best_that_fit(weights: Floats, n_columns: Ints) -> Ints:
    """Return the heaviest features whose columns can be fitted one by one, in rising order."""
    order = np.argsort(-weights, kind="stable")
    order = order[(n_columns[order] > 0) & (n_columns[order] <= _FITTED_COLUMNS // 3)]
    return np.sort(order[np.cumsum(n_columns[order]) <= _FITTED_COLUMNS])


def _draw(labels: Labels, size: int) -> tuple[Ints, Ints, Floats]:
    """Return some rows in random order, their classes, and their weights with a mean of 1."""
    weights = relative_weights(labels)
    rows = np.flatnonzero(weights > 1e-12)
    rows = np.random.default_rng(0).choice(rows, min(size, len(rows)), replace=False)
    # The classes are numbered as they appear, so the order of their names cannot matter.
    _, firsts, y = np.unique(labels.y[rows], return_index=True, return_inverse=True)
    return rows, firsts.argsort().argsort()[y], weights[rows] / weights[rows].mean()


def _times(points: Points, matrix: Matrix) -> Floats:
    """Multiply the values of all parts, side by side, by a matrix."""
    product, start = np.zeros((len(points), matrix.shape[1])), 0
    for part in points.parts:
        end = start + part.values.shape[1]
        if end > start:
            product += dense(part.values @ matrix[start:end])
        start = end
    return product


def _squared_to_anchors(points: Points, n_anchors: int) -> Floats:
    anchors = DistancesTo(points[:n_anchors])
    chunks = slices(len(points), 8 * CHUNK_CELLS // points.stored_per_row)
    return np.concatenate([anchors.squared(points[rows]).astype(np.float32) for rows in chunks])


def _component_variance(columns: Floats, owner: Ints, projection: Floats) -> Floats:
    """Return the variance that each feature alone gives the components, relative to its own."""
    covariance = (columns.T @ columns) * (owner[:, None] == owner)
    mixed = np.bincount(owner, (covariance @ projection * projection).sum(axis=1))
    return np.asarray(mixed.clip(0) / np.maximum(np.bincount(owner, covariance.diagonal()), 1e-12))


def _relative(weights: Floats) -> Floats:
    return np.asarray(weights / (weights.max() or 1))
