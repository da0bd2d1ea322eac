"""What fitting needs to know about a target: one loss for classes, and one for a number.

Arrays of memberships have the shape (cases, rows) here, which is the faster one.
"""

from abc import ABC, abstractmethod

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, members
from orangecontrib.cliff.core.cases.basis import Basis

Rows = Ints | slice

# The share of a case's outcome that goes to the classes' overall rates, for wrong labels.
_SMOOTHING = 0.04
# For a number: the weights of the squared error and of the mixture's log loss.
_SQUARED, _MIXTURE = 0.3, 0.02
_SEEDS, _NUMBER_SEEDS, _MOST_SEEDS = 20, 28, 120


class Loss(ABC):
    """The loss of some rows, whose cases have `values`: their classes or their numbers."""

    y: Floats | Ints

    @abstractmethod
    def relevance(self, basis: Basis, centred: Floats, rows: Ints) -> Floats:
        """Return how much each feature tells about the target, on any scale."""

    @abstractmethod
    def seeds(self, points: Floats, rows: Ints, evidence: float, at_least: int) -> Ints:
        """Return the positions of the first cases among some rows, which are the given points."""

    @abstractmethod
    def likelihoods(self, values: Floats | Ints, rows: Rows) -> Floats:
        """Return how likely each row's target is under each case."""

    @abstractmethod
    def gradient(self, memberships: Floats, values: Floats | Ints, rows: Rows) -> Floats:
        """Return the loss's gradient by the cases' scores."""

    @abstractmethod
    def increases(self, memberships: Floats, values: Floats | Ints, rows: Ints) -> Floats:
        """Return how much each row's loss would grow without each case."""

    @abstractmethod
    def needed(self, values: Floats | Ints, too_many: bool) -> Bools:
        """Tell which cases must stay, however few rows they have."""

    @abstractmethod
    def mismatch(self, values: Floats | Ints, rows: Ints) -> Floats:
        """Return how badly each row's target suits each case."""

    def claims(self, memberships: Floats, values: Floats | Ints, rows: Rows) -> Floats:
        """Return the memberships once the rows' targets are known."""
        joint = memberships * self.likelihoods(values, rows)
        return np.asarray(joint / joint.sum(axis=0))


class ClassLoss(Loss):
    """The log loss. Every class from 0 to the highest has rows."""

    y: Ints

    def __init__(self, y: Ints, weights: Floats) -> None:
        self.y, self.rates = y, np.bincount(y, weights) / weights.sum()
        self._floor = (_SMOOTHING * np.maximum(self.rates, 1e-9)).astype(np.float32)

    def outcomes(self, values: Ints) -> Floats:
        """Return each case's class probabilities."""
        outcomes = np.tile(_SMOOTHING * self.rates, (len(values), 1))
        outcomes[np.arange(len(values)), values] += 1 - _SMOOTHING
        return outcomes

    def relevance(self, basis: Basis, centred: Floats, rows: Ints) -> Floats:
        """Return the largest share of a column's variance that the classes explain."""
        y = self.y[rows]
        sums = sp.csr_matrix((np.ones(len(y), np.float32), (y, np.arange(len(y))))) @ centred.T
        between = (sums**2 / np.bincount(y)[:, None]).sum(axis=0)
        explained = between / (np.einsum("ij,ij->i", centred, centred) + 1e-6)
        relevance = np.zeros(len(basis.scales))
        np.maximum.at(relevance, basis.feature, explained)
        return relevance

    def seeds(self, points: Floats, rows: Ints, evidence: float, at_least: int) -> Ints:
        """Cluster each class. Small classes get more than their share."""
        wanted = min(max(_SEEDS, 4 * len(self.rates)), _MOST_SEEDS)
        count, roots = min(max(wanted, at_least), evidence / 4), np.sqrt(self.rates)
        quotas = np.maximum(np.round(count * roots / roots.sum()), 1).astype(int)
        classes = zip(members(self.y[rows], len(quotas)), quotas, strict=True)
        return np.concatenate([own[_medoids(points[own], quota)] for own, quota in classes])

    def likelihoods(self, values: Floats | Ints, rows: Rows) -> Floats:
        """Return each case's probability of each row's class."""
        y = self.y[rows]
        return np.asarray((values[:, None] == y) * np.float32(1 - _SMOOTHING) + self._floor[y])

    def gradient(self, memberships: Floats, values: Floats | Ints, rows: Rows) -> Floats:
        """Return the memberships less the claims."""
        return memberships - self.claims(memberships, values, rows)

    def increases(self, memberships: Floats, values: Floats | Ints, rows: Ints) -> Floats:
        """Compare the probability of the row's class with and without the case."""
        whole, without = _mixtures(memberships, self.likelihoods(values, rows))
        return np.asarray(np.log(whole / np.maximum(without, self._floor[self.y[rows]])))

    def needed(self, values: Floats | Ints, too_many: bool) -> Bools:
        """Keep the last case of each class."""
        return np.asarray(np.bincount(values.astype(np.intp))[values.astype(np.intp)] == 1)

    def mismatch(self, values: Floats | Ints, rows: Ints) -> Floats:
        """Allow only the case's own class."""
        return np.where(values[:, None] == self.y[rows], 0, np.inf)


class NumberLoss(Loss):
    """The squared error, plus a little of a mixture's log loss to keep a case among its like."""

    y: Floats

    def __init__(self, y: Floats) -> None:
        scaled = y / (abs(y).max() or 1)
        self.y = ((scaled - scaled.mean()) / (scaled.std() or 1)).astype(np.float32)
        self.noise, self.limits = 1.0, (self.y.min(), self.y.max())

    def set_noise(self, errors: Floats) -> None:
        """Take the scale of the loss from a model's errors."""
        self.noise = max(1.2 * float(errors.std()), 0.1)

    def relevance(self, basis: Basis, centred: Floats, rows: Ints) -> Floats:
        """Return the spread of each feature's effect in an additive model, and set the noise."""
        y = self.y[rows] - self.y[rows].mean()
        gram = (centred @ centred.T).astype(float) + 10 * np.eye(len(centred))
        effects = centred * np.linalg.solve(gram, centred @ y).astype(np.float32)[:, None]
        self.set_noise(y - effects.sum(axis=0))
        return np.asarray(basis.by_feature(effects).std(axis=1))

    def seeds(self, points: Floats, rows: Ints, evidence: float, at_least: int) -> Ints:
        """Cluster the rows together with their targets."""
        count = min(max(_NUMBER_SEEDS, at_least), max(int(evidence / 8), 4))
        return _medoids(np.column_stack([points, 2 * self.y[rows]]), count)

    def likelihoods(self, values: Floats | Ints, rows: Rows) -> Floats:
        """Return the density of Student's t with four degrees of freedom, up to a factor."""
        spread = 1 + ((self.y[rows] - values[:, None]) / self.noise) ** 2 / 2
        return np.asarray(1 / (spread * spread * np.sqrt(spread)) + 1e-12)

    def errors(self, memberships: Floats, values: Floats | Ints, rows: Rows) -> Floats:
        """Return the predictions less the targets."""
        return np.asarray(values @ memberships - self.y[rows])

    def value_gradient(self, memberships: Floats, values: Floats | Ints, rows: Rows) -> Floats:
        """Return the loss's gradient by the cases' values, for each row."""
        offsets = (values[:, None] - self.y[rows]) / self.noise
        own = self.claims(memberships, values, rows) * 2.5 * offsets / (1 + offsets**2 / 2)
        shared = memberships * self.errors(memberships, values, rows) / self.noise
        return np.asarray((2 * _SQUARED * shared + _MIXTURE * own) / self.noise)

    def gradient(self, memberships: Floats, values: Floats | Ints, rows: Rows) -> Floats:
        """Add the gradients of the two parts."""
        predicted = values @ memberships
        pull = 2 * _SQUARED / self.noise**2 * (predicted - self.y[rows])
        mixture = memberships - self.claims(memberships, values, rows)
        return np.asarray(memberships * (values[:, None] - predicted) * pull + _MIXTURE * mixture)

    def increases(self, memberships: Floats, values: Floats | Ints, rows: Ints) -> Floats:
        """Compare the squared errors with and without the case."""
        whole, without = _mixtures(memberships, values[:, None])
        squares = (without - self.y[rows]) ** 2 - (whole - self.y[rows]) ** 2
        return np.asarray(_SQUARED * squares / self.noise**2)

    def needed(self, values: Floats | Ints, too_many: bool) -> Bools:
        """Keep the lowest and the highest, since predictions lie between them."""
        is_extreme = np.isin(np.arange(len(values)), [values.argmin(), values.argmax()])
        return is_extreme & (not too_many)

    def mismatch(self, values: Floats | Ints, rows: Ints) -> Floats:
        """Prefer rows whose target is near the case's value."""
        return np.asarray(4 * abs(self.y[rows] - values[:, None]) / self.noise)


def _mixtures(memberships: Floats, values: Floats | Ints) -> tuple[Floats, Floats]:
    """Return the mixture of the cases' values, and the same without each case."""
    # The floor keeps the other cases' part above the rounding error of the subtraction.
    weights = memberships.astype(float) + 1e-10
    parts = weights * values
    whole, total = parts.sum(axis=0), weights.sum(axis=0)
    return whole / total, (whole - parts) / (total - weights)


def _medoids(points: Floats, count: int) -> Ints:
    """Return the points nearest to the centres of k-means.

    scikit-learn's would take longer to start than this takes to run, and its threads make its
    result vary.
    """
    points, rng = points[:1000], np.random.default_rng(0)
    norms = np.einsum("ij,ij->i", points, points)

    def squares(centres: Floats) -> Floats:
        return np.asarray(norms - 2 * centres @ points.T + (centres**2).sum(axis=1)[:, None])

    chosen, nearest = [0], squares(points[:1])[0]
    for _ in range(min(count, len(points)) - 1):
        odds = np.cumsum(nearest.clip(0), dtype=float)
        drawn = np.searchsorted(odds, rng.random(4) * odds[-1])
        trials = np.minimum(nearest, squares(points[drawn]))
        best = trials.sum(axis=1).argmin()
        chosen, nearest = [*chosen, int(drawn[best])], trials[best]
    centres = points[chosen]
    for _ in range(8):
        owned = (squares(centres).argmin(axis=0) == np.arange(len(centres))[:, None]).astype("f4")
        owned = owned[owned.any(axis=1)]
        centres = owned @ points / owned.sum(axis=1, keepdims=True)
    return np.unique(squares(centres).argmin(axis=1))
