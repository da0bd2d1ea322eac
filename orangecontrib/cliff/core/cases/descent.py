"""Learn the costs of given cases by projected gradient descent."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.cases.basis import Basis
from orangecontrib.cliff.core.cases.losses import Loss, NumberLoss
from orangecontrib.cliff.core.cases.mixture import softmax
from orangecontrib.cliff.core.work import Progress

_BATCH, _RATE = 256, 0.1
# The penalties, against the loss summed over the rows.
_L1, _L2, _L2_SHARED, _L2_BIAS = 1.7, 0.1, 10.0, 0.1
# A table counts as small to the degree that it has fewer rows than this.
_SMALL = 500
# It needs more of its columns, so L1 gives way to L2 and dropout.
_DROPOUT, _L1_SMALL, _L2_SMALL = 0.25, -1.2, 0.8


@dataclass(frozen=True)
class Weights:
    """A case model while it is being fitted.

    Attributes
    ----------
    rows, values, biases : ndarray of shape (cases,)
        Each case's row in the basis, its class or number, and its bias.
    signs : ndarray of shape (columns, cases)
        See `Basis.signs`.
    shared : ndarray of shape (features,)
        The part of a feature's weight that all cases share.
    own : ndarray of shape (columns, cases)
        Each case's own part, with its sign.
    """

    rows: Ints
    values: Floats | Ints
    biases: Floats
    signs: Floats
    shared: Floats
    own: Floats

    def slopes(self, basis: Basis) -> Floats:
        """Return what each column costs in each case."""
        sizes = np.maximum(_shared_part(basis, self.shared) + self.signs * self.own, 0)
        return np.asarray(sizes * self.signs * basis.unit)

    def scores(self, basis: Basis, centred: Floats) -> Floats:
        """Return the cases' scores for centred columns, of shape (cases, rows)."""
        return self.biases[:, None] - self.slopes(basis).T @ centred

    def of_cases(self, kept: Ints) -> Weights:
        """Return the weights of some of the cases."""
        by_case = self.rows[kept], self.values[kept], self.biases[kept], self.signs[:, kept]
        return Weights(*by_case, self.shared, self.own[:, kept])


class _Adam:
    """Adam's running moments for one array."""

    def __init__(self, like: Floats | Ints) -> None:
        self._mean, self._square = np.zeros((2, *like.shape), dtype=np.float32)
        self._steps = 0

    def step(self, gradient: Floats, rate: float) -> tuple[Floats, Floats]:
        """Return the move, and the rate of each of its entries."""
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient * gradient - self._square)
        rates = rate / (np.sqrt(self._square / (1 - 0.99**self._steps)) + 1e-3)
        return rates * self._mean / -(1 - 0.9**self._steps), rates


def descend(
    start: Weights,
    basis: Basis,
    loss: Loss,
    evidence: Floats,
    steps: int,
    free_values: bool,
    progress: Progress,
) -> Weights:
    """Take steps of Adam on minibatches.

    Parameters
    ----------
    start : Weights
        Where to begin.
    basis, loss
        The rows and their target.
    evidence : ndarray of shape (rows,)
        The rows' weights.
    steps : int
        How many steps to take.
    free_values : bool
        Whether the cases' numbers are fitted too.
    progress : callable
        Takes the share done.
    """
    rng, now = np.random.default_rng(steps + len(start.rows)), start
    n_rows, signs = len(evidence), start.signs
    size = min(n_rows, _BATCH)
    weights = (evidence * n_rows / size).astype(np.float32)
    smallness = _SMALL / (_SMALL + float(evidence.sum()))
    dropout = _DROPOUT * smallness * (not isinstance(loss, NumberLoss))
    of_shared, of_own, of_biases, of_values = map(
        _Adam, (now.shared, now.own, now.biases, now.values)
    )
    shares = np.full(len(now.rows), 1 / len(now.rows), dtype=np.float32)
    first = int(rng.integers(n_rows))
    for step in range(steps):
        slopes = now.slopes(basis)
        if step % 10 == 0:
            progress(step / steps)
            # Features of little effect are penalised more: automatic relevance determination.
            strictness = (0.6 / (0.3 + effects(basis, slopes, shares))) ** (1 - smallness)
            penalty = strictness[basis.feature, None] * basis.unit
        rows = np.arange(first, first + size) % n_rows
        first += size
        centred = basis.centred(rows)
        if dropout > 0.01:
            # Hiding values at random keeps a small table's model from leaning on few features.
            centred *= (rng.random((len(now.shared), size)) >= dropout)[basis.feature]
        memberships = softmax(now.biases[:, None] - slopes.T @ centred, axis=0)
        shares += 0.1 * (memberships.mean(axis=1) - shares)
        by_score = loss.gradient(memberships, now.values, rows) * weights[rows]
        by_own = centred @ by_score.T * -basis.unit
        by_column = np.einsum("ij,ij->i", by_own, signs)
        by_column[basis.gaps] = 0
        by_shared = np.bincount(basis.feature, by_column, len(now.shared)).astype(np.float32)
        rate = _RATE * (1.02 - step / steps)
        move = of_shared.step(by_shared + _L2_SHARED * strictness * now.shared, rate / 2)[0]
        shared = np.maximum(now.shared + move, 0)
        move, rates = of_own.step(by_own + (_L2 + _L2_SMALL * smallness) * penalty * now.own, rate)
        own, shrink = now.own + move, rates * ((_L1 + _L1_SMALL * smallness) * penalty)
        own -= np.clip(own, -shrink, shrink)
        own = signs * np.maximum(signs * own, -_shared_part(basis, shared))
        biases = now.biases + of_biases.step(by_score.sum(axis=1) + _L2_BIAS * now.biases, rate)[0]
        values = now.values
        if free_values and isinstance(loss, NumberLoss):
            by_value = loss.value_gradient(memberships, values, rows) @ weights[rows]
            values = np.clip(values + of_values.step(by_value, rate / 5)[0], *loss.limits)
        now = replace(now, values=values, biases=biases, shared=shared, own=own)
    return now


def effects(basis: Basis, slopes: Floats, shares: Floats) -> Floats:
    """Return how much each feature's costs differ among the cases, which have the given shares."""
    variances = (slopes - (slopes @ shares)[:, None]) ** 2 @ shares
    spread = 4 * basis.means * (1 - basis.means) / basis.unit
    return np.sqrt(basis.by_feature(variances * spread[:, 0]))


def _shared_part(basis: Basis, shared: Floats) -> Floats:
    """Return each column's shared weight. Gaps have none, since they are seldom telling."""
    part = shared[basis.feature, None]
    part[basis.gaps] = 0
    return part
