"""Fit a distance under which rows are near rows of their own class.

This is neighbourhood components analysis, or NCA (Goldberger, Roweis, Hinton and Salakhutdinov,
2004). Each row picks one of some *anchor* rows at random, with odds of exp(-distance²), and
should pick one of its own class. The squared distance is::

    Σ (weight · difference)²  +  ‖differences @ projection‖²  +  factor² · rest

The sum runs over the columns that are fitted one by one, and `rest` is the squared distance in
all other columns. A penalty pulls the weights to where they started, and the projection to zero.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, slices
from orangecontrib.cliff.core.work import Progress, map_threads, silent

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


class Sample(NamedTuple):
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


def fit_components(sample: Sample, start: Floats, progress: Progress = silent) -> FittedWeights:
    """Minimise the loss from the given weights. The components come strongest first."""
    loss, calls = Loss(sample, start), iter(range(1, 1000))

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


class Loss:
    """The penalised log loss, as a function of one vector of parameters.

    Parameters
    ----------
    sample : Sample
        The rows.
    start : ndarray
        The weights that parameters of 0 stand for.
    """

    def __init__(self, sample: Sample, start: Floats) -> None:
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
