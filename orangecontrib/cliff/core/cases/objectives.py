"""What the search for a short model minimises: one loss for classes, and one for a number.

Each term adds to one of several sums, its *role*. The sums have the shape (roles, rows), and
`cases` holds each case's class. For classes, role k is the score of case k. For a number, role 0
holds the adjustments that all rows get, and case k has its score in role 1 + 2k and its own outcome
in role 2 + 2k.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints
from orangecontrib.cliff.core.cases.mixture import softmax

# While fitting, this share of each probability goes to the classes' rates, for wrong labels.
_SMOOTHING = 0.01
# Factors are fitted by Tweedie's deviance with this power, which lies between Poisson and gamma.
_POWER = 1.5
# A number's variance counts as at least this share of what it is without a model.
_LEAST_NOISE = 0.002
# A term that was chosen among many fits as much noise as so many given ones would.
_FREEDOM = 4
# A number's L2 penalty and its fewest rows for a term are at most 1 for each so many rows.
_L2 = 10.0
_FEWEST_ROWS = 4.0
_TINY = 30


class Linear(NamedTuple):
    """The loss near some sums. All arrays but `groups` have their shape.

    A row's Fisher matrix of the sums is the outer product of its `roots`, among the roles of the
    same one of the `groups`, less that of its `masses`.
    """

    gradients: Floats
    roots: Floats
    groups: Ints
    masses: Floats | None = None

    def curvatures(self) -> Floats:
        """Return the diagonal of each row's Fisher matrix."""
        masses = 0 if self.masses is None else self.masses
        return np.asarray(np.maximum(self.roots**2 - masses**2, 0))

    def fisher(self, roles: Ints, columns: Floats, count: int | None = None) -> Floats:
        """Return the Fisher matrix of some terms, or only its first `count` rows."""
        scaled = columns * self.roots[roles]
        is_together = self.groups[roles[:count], None] == self.groups[roles]
        fisher = (scaled[:count] @ scaled.T).astype(float) * is_together
        if self.masses is not None:
            scaled = columns * self.masses[roles]
            fisher -= scaled[:count] @ scaled.T
        return np.asarray(fisher)


class Wish(NamedTuple):
    """The class of a case to try, with how much each row wants it and that wish's variance."""

    kind: int
    residuals: Floats
    variances: Floats


class Objective(ABC):
    """A loss over rows that have `targets`, of shape (outputs, rows), and `weights`."""

    targets: Floats
    weights: Floats
    #: The roles of the cases' scores.
    scores: slice
    #: The L2 penalty of a term's weight, and what is added to the variance of a new case's rows.
    l2: float
    support: float
    #: A term must move about so many rows, or a few outliers would get entries of their own.
    fewest_rows: float

    @abstractmethod
    def start(self) -> tuple[Ints, Floats]:
        """Return the cases of a model without traits, and its sums."""

    @abstractmethod
    def loss(self, cases: Ints, sums: Floats) -> float:
        """Return the loss, which is a negative log-likelihood."""

    @abstractmethod
    def linearise(self, cases: Ints, sums: Floats) -> Linear:
        """Return the loss's derivatives."""

    @abstractmethod
    def open_roles(self, cases: Ints) -> Bools:
        """Tell which roles may get traits. The others could only repeat what those can say."""

    @abstractmethod
    def ways(self, cases: Ints) -> Ints:
        """Return 1 for a role that raises the first target, -1 for one that lowers it, or 0."""

    @abstractmethod
    def outputs(self, cases: Ints) -> Ints:
        """Return the target that each role raises; -1 if that differs from row to row."""

    @abstractmethod
    def wishes(self, cases: Ints, sums: Floats, rng: np.random.Generator) -> list[Wish]:
        """Return the new cases to try."""

    @abstractmethod
    def roles_of(self, case: int) -> list[int]:
        """Return a case's roles, the one of its score first."""

    @abstractmethod
    def rescale(self, cases: Ints, sums: Floats, n_terms: int) -> float:
        """Fit the scale of the loss to a model. Return the loss of which a case costs a share."""

    def first_outcomes(self, sums: Floats, wish: Wish, inside: Floats) -> list[float]:
        """Return where a new case's roles other than its score begin, if it has the given rows."""
        return []


class ClassObjective(Objective):
    """The log loss of probabilities, which are the cases' memberships summed by class."""

    scores = slice(None)
    support = 3.0
    fewest_rows = 0.0

    def __init__(self, targets: Floats, weights: Floats, l2: float) -> None:
        self.l2 = l2
        self.targets = targets.astype(np.float32)
        self.weights = weights.astype(np.float32)
        self.rates = np.maximum(targets @ weights / weights.sum(), 1e-9)

    def start(self) -> tuple[Ints, Floats]:
        """Give each class one case."""
        return np.arange(len(self.rates)), np.log(self.rates)

    def probabilities(self, cases: Ints, memberships: Floats) -> Floats:
        """Return the probabilities, of shape (classes, rows)."""
        owners = (cases == np.arange(len(self.rates))[:, None]).astype(np.float32)
        floors = (_SMOOTHING * self.rates[:, None]).astype(np.float32)
        return np.asarray((1 - _SMOOTHING) * owners @ memberships + floors)

    def loss(self, cases: Ints, sums: Floats) -> float:
        """Return the log loss."""
        logs = np.log(self.probabilities(cases, softmax(sums)))
        return -float(((self.targets * logs).sum(axis=0) * self.weights).sum(dtype=float))

    def linearise(self, cases: Ints, sums: Floats) -> Linear:
        """Group the roles by their class."""
        memberships = softmax(sums)
        probabilities = self.probabilities(cases, memberships)
        masses = (1 - _SMOOTHING) * memberships
        claims = masses * (self.targets / probabilities)[cases]
        gradients = (memberships * claims.sum(axis=0) - claims) * self.weights
        masses *= np.sqrt(self.weights)
        return Linear(gradients, masses / np.sqrt(probabilities)[cases], cases, masses)

    def open_roles(self, cases: Ints) -> Bools:
        """Of just two cases, that of the rarer class gets all traits."""
        return np.asarray((cases != self.rates.argmax()) | (len(cases) > 2))

    def ways(self, cases: Ints) -> Ints:
        """Go by the cases' classes."""
        return np.where(cases == 0, 1, -1)

    def outputs(self, cases: Ints) -> Ints:
        """Return the cases' classes."""
        return cases

    def wishes(self, cases: Ints, sums: Floats, rng: np.random.Generator) -> list[Wish]:
        """Try the rarer of two classes twice, or three at random."""
        kinds = np.argsort(self.rates)[[0, 0]]
        if len(self.rates) > 2:
            kinds = rng.choice(len(self.rates), 3, p=self.rates / self.rates.sum())
        found = self.probabilities(cases, softmax(sums))
        residuals = (self.targets - found) * self.weights
        variances = (found * (1 - found) + 0.02) * self.weights
        return [Wish(kind, residuals[kind], variances[kind]) for kind in kinds.tolist()]

    def roles_of(self, case: int) -> list[int]:
        """Return its only role."""
        return [case]

    def rescale(self, cases: Ints, sums: Floats, n_terms: int) -> float:
        """Return the loss, which has no scale to fit."""
        return self.loss(cases, sums)


class NumberObjective(Objective):
    """The squared error, or for factors Tweedie's deviance, in units of the remaining variance.

    The sums are on a scale near 1. In the target's units, or for factors in its logarithm, a sum
    is worth `unit`, and an outcome of 0 is `origin`.
    """

    scores = slice(1, None, 2)
    support = 15.0

    def __init__(self, y: Floats, weights: Floats, is_log: bool) -> None:
        self.is_log = is_log
        self.weights = weights.astype(np.float32)
        self.l2 = min(_L2, weights.sum() / _TINY)
        self.fewest_rows = min(_FEWEST_ROWS, weights.sum() / _TINY)
        largest = abs(y).max() or 1.0
        scaled = _tamed(y / largest, weights).clip(0 if is_log else None, np.inf)
        mean = np.average(scaled, weights=weights)
        if is_log:
            self.origin = float(np.log(mean * largest))
            self.unit = 1.0
            self.targets = (scaled / mean)[None].astype(np.float32)
        else:
            spread = np.sqrt(np.average((scaled - mean) ** 2, weights=weights)) or 1.0
            self.origin = float(mean * largest)
            self.unit = float(spread * largest)
            self.targets = ((scaled - mean) / spread)[None].astype(np.float32)
        self.noise = 1.0

    def start(self) -> tuple[Ints, Floats]:
        """Begin with one case."""
        return np.zeros(1, dtype=np.intp), np.zeros(3)

    def deviance(self, sums: Floats) -> float:
        """Return the mean deviance."""
        total = sums[0] + self._mixed(sums)
        y = self.targets[0]
        if self.is_log:
            mean = np.exp(total.clip(-20, 20))
            gain = (y ** (2 - _POWER) - mean ** (2 - _POWER)) / (2 - _POWER)
            each = 2 * ((y ** (2 - _POWER) - y * mean ** (1 - _POWER)) / (1 - _POWER) - gain)
        else:
            each = (y - total) ** 2
        return float((each * self.weights).sum(dtype=float) / self.weights.sum())

    def loss(self, cases: Ints, sums: Floats) -> float:
        """Return half the deviance."""
        return self.deviance(sums) * float(self.weights.sum()) / (2 * self.noise)

    def linearise(self, cases: Ints, sums: Floats) -> Linear:
        """Follow the chain rule through the mixture."""
        memberships = softmax(sums[self.scores])
        slopes = np.ones_like(sums)
        slopes[1::2] = memberships * (sums[2::2] - self._mixed(sums))
        slopes[2::2] = memberships
        _, residuals, variances = self._wish(sums)
        roots = slopes * np.sqrt(variances / self.noise)
        return Linear(slopes * (-residuals / self.noise), roots, np.zeros(len(sums), dtype=np.intp))

    def open_roles(self, cases: Ints) -> Bools:
        """Give a lone case only common adjustments, and the first of two no points."""
        is_open = np.ones(1 + 2 * len(cases), dtype=bool)
        is_open[1] = len(cases) > 2
        is_open[2] = len(cases) > 1
        return is_open

    def ways(self, cases: Ints) -> Ints:
        """Let adjustments raise the number. What points do to it differs from row to row."""
        return 1 - np.arange(1 + 2 * len(cases)) % 2

    def outputs(self, cases: Ints) -> Ints:
        """Give adjustments the only target."""
        return self.ways(cases) - 1

    def wishes(self, cases: Ints, sums: Floats, rng: np.random.Generator) -> list[Wish]:
        """Try a high case and a low one."""
        wish = self._wish(sums)
        return [wish, wish._replace(residuals=-wish.residuals)]

    def roles_of(self, case: int) -> list[int]:
        """Return the roles of its score and of its outcome."""
        return [1 + 2 * case, 2 + 2 * case]

    def rescale(self, cases: Ints, sums: Floats, n_terms: int) -> float:
        """Estimate the remaining variance, allowing for the terms that were fitted."""
        rows = float(self.weights.sum())
        noise = self.deviance(sums) * rows / max(rows - _FREEDOM * n_terms, rows / 2)
        self.noise = max(noise, _LEAST_NOISE * self.deviance(0 * sums), 1e-9)
        return rows

    def first_outcomes(self, sums: Floats, wish: Wish, inside: Floats) -> list[float]:
        """Go twice as far as the rows need, since the case will have half of their weight."""
        _, residuals, variances = self._wish(sums)
        step = (residuals @ inside) / (variances @ inside)
        return [float(np.average(self._mixed(sums), weights=inside) + 2 * step)]

    def _mixed(self, sums: Floats) -> Floats:
        return np.asarray((softmax(sums[self.scores]) * sums[2::2]).sum(axis=0))

    def _wish(self, sums: Floats) -> Wish:
        total = sums[0] + self._mixed(sums)
        if not self.is_log:
            return Wish(0, (self.targets[0] - total) * self.weights, self.weights)
        mean = np.exp(total.clip(-20, 20))
        scale = mean ** (1 - _POWER) * self.weights
        return Wish(0, (self.targets[0] - mean) * scale, mean * scale)


def _tamed(y: Floats, weights: Floats) -> Floats:
    """Pull in far targets that are too few for any term, or they would drown all others.

    They still count in full when the predictions are made to add up.
    """
    order = np.argsort(y)
    ends = np.cumsum(weights[order])
    if ends[-1] < _TINY * _FEWEST_ROWS:
        return y
    low, high = y[order[np.searchsorted(ends, [_FEWEST_ROWS, ends[-1] - _FEWEST_ROWS + 1])]]
    return y.clip(2 * low - high, 2 * high - low) if low < high else y
