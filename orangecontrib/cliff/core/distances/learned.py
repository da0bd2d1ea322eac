"""The distance that CLIFF kNN and `rescale` learn from the classes.

Numbers are put on a robust scale, and each feature gets a weight. A few linear components,
which are weighted sums of the features, are added as further coordinates.

The fit is neighbourhood components analysis, or NCA (Goldberger, Roweis, Hinton and Salakhutdinov,
2004). Each row picks one of some *anchor* rows at random, with odds of exp(-distance²), and
should pick one of its own class. The squared distance is::

    Σ (weight · difference)²  +  ‖differences @ projection‖²  +  factor² · rest

The sum runs over the columns that are fitted one by one, and `rest` is the squared distance in
all other columns. A penalty pulls the weights to where they started, and the projection to zero.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, Matrix, Sparse, dense, slices
from orangecontrib.cliff.core.dataset import Features, Labels, relative_weights
from orangecontrib.cliff.core.distances.plain import Axes, PlainDistance
from orangecontrib.cliff.core.distances.points import DistancesTo, Points
from orangecontrib.cliff.core.distances.scaling import fit_robust_distance
from orangecontrib.cliff.core.ranking import Ranking
from orangecontrib.cliff.core.work import Progress, map_threads, one_blas_thread, silent, stage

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

# These belong to the fit by NCA.
_MAX_COMPONENTS = 16
_STEPS = 35
# The loss takes this share of the labels to be random, so a wrong one cannot cost much.
_LABEL_SMOOTHING = 0.1
# What it costs, in the log loss of one row, to move a parameter by the size of a typical weight.
_PENALTY = 0.6
# Below this share of the loss of a blind guess, a further gain counts for little.
_GOOD_ENOUGH = 0.01
# Keeps float32 products out of the slow subnormal range.
_LOG_FLOOR = -30.0


@dataclass(frozen=True)
class LearnedDistance:
    """The learned distance. It offers what `PlainDistance` does.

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

    def _components(self, points: Points) -> Floats:
        return _times(points, dense(self.projection))

    @cached_property
    def mixed(self) -> tuple[Ints, Ints, Floats]:
        """The values that enter the components, their features, and their rows of `projection`."""
        used = np.flatnonzero(np.diff(self.projection.indptr))
        return used, self.separate.value_features[used], dense(self.projection[used])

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


#: A Euclidean distance between rows, fitted to training rows.
Distance: TypeAlias = PlainDistance | LearnedDistance


def as_learned(distance: Distance) -> LearnedDistance:
    """Return a plain distance as a learned one that has no components."""
    if isinstance(distance, LearnedDistance):
        return distance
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
    sample = FittingRows(columns, owner, y, row_weights, n_anchors, rest)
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


class FittingRows(NamedTuple):
    """The rows to learn from. The first `n_anchors` of them are the anchors.

    Attributes
    ----------
    columns : ndarray of shape (rows, columns)
        Centred coordinates.
    owner : ndarray of shape (columns,)
        Which weight each column takes. The columns of a categorical feature share one.
    y : ndarray of shape (rows,)
        Classes, numbered from 0 without gaps.
    weights : ndarray of shape (rows,)
        Positive row weights with a mean of 1.
    n_anchors : int
        The number of anchors.
    rest : ndarray of shape (rows, anchors), or None
        The squared distances in all other columns.
    """

    columns: Floats
    owner: Ints
    y: Ints
    weights: Floats
    n_anchors: int
    rest: Floats | None


class FittedWeights(NamedTuple):
    """Each owner's weight, the projection of shape (columns, components), and the rest's factor."""

    weights: Floats
    projection: Floats
    factor: float


def fit_components(
    sample: FittingRows, start: Floats, progress: Progress = silent
) -> FittedWeights:
    """Minimise the loss from the given weights. The components come strongest first."""
    loss, calls = ComponentLoss(sample, start), iter(range(1, 1000))

    def reporting(parameters: Floats) -> tuple[float, Floats]:
        progress(min(next(calls) / (_STEPS + 5), 1))
        return loss(parameters)

    options = {"maxiter": _STEPS, "maxfun": 2 * _STEPS, "ftol": 1e-5}
    best = minimize(reporting, loss.first_guess(), jac=True, method="L-BFGS-B", options=options)
    weights, projection, factor = loss.unpack(best.x)

    # A rotation changes no distance, and reveals the components that the penalty has emptied.
    directions, sizes, _ = np.linalg.svd(projection, full_matrices=False)
    projection = (directions * sizes)[:, sizes > 0.03 * max(sizes[0], abs(weights).max())]
    projection *= np.sign(
        projection[abs(projection).argmax(axis=0), np.arange(projection.shape[1])]
    )
    return FittedWeights(abs(weights), projection, abs(factor))


class ComponentLoss:
    """The penalised log loss, as a function of one vector of parameters.

    Parameters
    ----------
    sample : FittingRows
        The rows.
    start : ndarray
        The weights that parameters of 0 stand for.
    """

    def __init__(self, sample: FittingRows, start: Floats) -> None:
        self._sample, self._start = sample, start
        self._columns = sample.columns.astype(np.float32)
        self._typical = float(np.sqrt(np.mean(start[sample.owner] ** 2)))
        sizes = np.bincount(sample.y, sample.weights)
        by_chance = (1 - _LABEL_SMOOTHING) * sizes / sizes.sum() + _LABEL_SMOOTHING / len(sizes)
        self._blind_loss = -float(sizes @ np.log(by_chance))
        # Features that start with more weight also enter the components more cheaply.
        self._projection_unit = start[sample.owner, None]

    def first_guess(self) -> Floats:
        """Point the components at the differences between classes; at zero they would not move."""
        y, weights = self._sample.y, self._sample.weights
        columns = self._sample.columns * self._projection_unit.T
        sums = np.zeros((y.max() + 1, columns.shape[1]))
        np.add.at(sums, y, columns * weights[:, None])
        between = sums.T @ (sums / np.bincount(y, weights)[:, None])
        directions = np.linalg.eigh(between + 0.05 * columns.T @ columns)[1][:, ::-1]
        projection = 0.5 * directions[:, :_MAX_COMPONENTS]
        return np.concatenate([np.zeros(1 + len(self._start)), projection.ravel()])

    def unpack(self, parameters: Floats) -> FittedWeights:
        """Return what a vector of parameters stands for."""
        factor, moves, projection = np.split(parameters, [1, 1 + len(self._start)])
        projection = projection.reshape(len(self._projection_unit), -1) * self._projection_unit
        return FittedWeights(self._start + self._typical * moves, projection, 1 + float(factor[0]))

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """Return the loss for each row, on average, and its gradient."""
        sample, columns = self._sample, self._columns
        weights, projection, factor = self.unpack(parameters)
        scale, width = weights[sample.owner].astype(np.float32), columns.shape[1]
        points = np.hstack([columns * scale, columns @ projection.astype(np.float32)])
        anchors = points[: sample.n_anchors]
        # A row's own squared length is the same for all anchors, so it drops out of the odds.
        offsets = np.log(sample.weights[: len(anchors)]) - np.square(anchors).sum(axis=1)

        def measure(rows: slice) -> tuple[float, float, Floats, Floats]:
            """Return some rows' loss, and its derivatives by the factor, them and the anchors."""
            log_odds = points[rows] @ (2 * anchors.T)
            log_odds += offsets.astype(np.float32)
            if sample.rest is not None:
                log_odds -= factor**2 * sample.rest[rows]
            cost, pull = self._pick(log_odds, rows)
            by_rest = 0.0 if sample.rest is None else float(np.vdot(pull, sample.rest[rows]))
            # Each row's pulls add up to 0, so only the anchors' need their sum.
            by_anchor = pull.sum(axis=0)[:, None] * anchors - pull.T @ points[rows]
            return cost, 2 * factor * by_rest, -2 * (pull @ anchors), 2 * by_anchor

        chunks = slices(len(points), CHUNK_CELLS // len(anchors))
        costs, by_factors, by_rows, by_anchors = zip(*map_threads(measure, chunks), strict=True)
        loss, by_factor, by_point = sum(costs), sum(by_factors), np.concatenate(by_rows)
        by_point[: len(anchors)] += sum(by_anchors)

        by_weight = np.bincount(sample.owner, np.einsum("ij,ij->j", by_point[:, :width], columns))
        by_projection = columns.T @ by_point[:, width:] * self._projection_unit
        gradient = np.concatenate([[by_factor], by_weight * self._typical, by_projection.ravel()])
        # Taking the logarithm makes the penalty count more where the classes stay mixed, and
        # less where they can be told apart. So noisy data gets the simpler distance.
        left = loss / self._blind_loss + _GOOD_ENOUGH
        total = self._blind_loss * float(np.log(left)) + _PENALTY * float(parameters @ parameters)
        return total / len(points), (gradient / left + 2 * _PENALTY * parameters) / len(points)

    def _pick(self, log_odds: Floats, rows: slice) -> tuple[float, Floats]:
        """Return the loss of some rows, and its derivative by each of their squared distances."""
        y, weights, n_anchors = self._sample.y, self._sample.weights[rows], self._sample.n_anchors
        themselves = np.arange(rows.start, min(rows.stop, n_anchors))
        log_odds[themselves - rows.start, themselves] = -np.inf
        log_odds -= log_odds.max(axis=1, keepdims=True)
        odds = np.exp(np.maximum(log_odds, _LOG_FLOOR, out=log_odds), out=log_odds)
        pull = (y[rows, None] == y[:n_anchors]).astype(np.float32)
        total = odds.sum(axis=1)
        right = np.einsum("ij,ij->i", odds, pull) / total
        likelihood = (1 - _LABEL_SMOOTHING) * right + _LABEL_SMOOTHING / (int(y.max()) + 1)
        pull -= right[:, None]
        pull *= odds
        pull *= ((1 - _LABEL_SMOOTHING) * weights / likelihood / total).astype(np.float32)[:, None]
        return -float(weights @ np.log(likelihood)), pull
