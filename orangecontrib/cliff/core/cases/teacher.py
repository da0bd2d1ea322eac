"""The teacher: a dense case model for classes, in which every feature may count in every case.

Each case is a training row. A column of the basis costs nothing on the case's own side, and more
away from it. The size of that cost is a part that all cases share for the feature, plus the case's
own part. A row's scores are the cases' biases less its costs. Adam minimises

    the sum over the rows of  -weight * log P(the row's class)
    + strictness * (L1 * |own| + L2 * own² / 2 + L2_SHARED * shared² / 2)  +  L2_BIAS * bias² / 2

where P is the softmax of the scores, summed by class and mixed with a little of the classes' rates.
The strictness is higher for a feature of little effect. Between rounds of that, cases that are
hardly missed go, and the others move to the row that is most typical of theirs.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import Floats, Ints, members, slices
from orangecontrib.cliff.core.cases.basis import Basis, Problem, prepare
from orangecontrib.cliff.core.cases.mixture import softmax
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.core.work import Progress, one_blas_thread, silent, stage

# The share of each probability that goes to the classes' rates, which allows for wrong labels.
_SMOOTHING = 0.04
# The penalties, for a large table and for a tiny one. A small table needs more of its columns,
# so L1 gives way to L2, and values are hidden at random.
_L1 = (1.7, 0.5)
_L2 = (0.1, 0.9)
_DROPOUT = (0.0, 0.25)
_L2_SHARED = 10.0
_L2_BIAS = 0.1
# A table of this many rows lies halfway between the two.
_SMALL = 500
# A feature with this effect has a strictness of 1.
_USUAL_EFFECT = 0.3
_ROUNDS = 4
_BATCH = 256
_RATE = 0.1
# A round takes this many steps for this many rows.
_STEPS = 150
_STEPS_ROWS = 2500
# The cases are chosen among this many rows, and start from about this many seeds.
_CANDIDATES = 4000
_SEEDS = 20
_SEEDS_A_CLASS = 4
_MOST_SEEDS = 120
# A case goes if the loss grows by less than this without it, in all or for each row.
_WORTH = 3.0
_WORTH_A_ROW = 0.0005
# So does one that is first for under this share of the rows, unless it is worth so many times as
# much and has so many rows.
_LEAST_SHARE = 0.01
_SMALL_WORTH = 8
_FEWEST_ROWS = 10
# A case can have no costs for a feature that it lacks, so such a row is so much less typical.
_BLANK_ODDNESS = 3


@dataclass(frozen=True)
class Teacher:
    """The dense model, fitted or on its way.

    Attributes
    ----------
    problem : Problem
        What it learns from.
    rows, biases : ndarray of shape (cases,)
        Each case's position among the problem's rows, and its bias.
    signs : ndarray of shape (columns, cases)
        1 if the cost rises with the column, -1 if it falls, and 0 where the case lies.
    unit : ndarray of shape (columns, 1)
        What a size of 1 costs, so that a whole number counts about as much as a category.
    shared : ndarray of shape (features,)
        The shared parts.
    own : ndarray of shape (columns, cases)
        The own parts, with their signs.
    """

    problem: Problem
    rows: Ints
    biases: Floats
    signs: Floats
    unit: Floats
    shared: Floats
    own: Floats

    @property
    def classes(self) -> Ints:
        """Each case's class."""
        return self.problem.y[self.rows].astype(np.intp)

    def shared_part(self) -> Floats:
        """Return each column's shared part. Gaps have none, since they seldom tell."""
        part = self.shared[self.problem.basis.feature, None]
        part[self.problem.basis.gaps] = 0
        return part

    def slopes(self) -> Floats:
        """Return what each column costs in each case."""
        sizes = np.maximum(self.shared_part() + self.signs * self.own, 0)
        return np.asarray(sizes * self.signs * self.unit)

    def scores(self, centred: Floats) -> Floats:
        """Return the scores for centred columns, of shape (cases, rows)."""
        return self.biases[:, None] - self.slopes().T @ centred

    def shares(self, centred: Floats) -> Floats:
        """Return the classes' shares of the softmax, of shape (classes, rows)."""
        owners = self.classes == np.arange(self.classes.max() + 1)[:, None]
        return np.asarray(owners @ softmax(self.scores(centred)))

    def of_cases(self, kept: Ints) -> Teacher:
        """Return the model with some of its cases."""
        return replace(
            self,
            rows=self.rows[kept],
            biases=self.biases[kept],
            signs=self.signs[:, kept],
            own=self.own[:, kept],
        )


class Rows(NamedTuple):
    """Some rows' positions, classes, weights and centred columns, and their `_floors`."""

    positions: Ints
    y: Ints
    weights: Floats
    centred: Floats
    floors: Floats

    @classmethod
    def of(cls, problem: Problem, positions: Ints, weights: Floats, floors: Floats) -> Rows:
        """Gather the given rows of a problem."""
        y = problem.y[positions].astype(np.intp)
        centred = problem.basis.centred(problem.basis.places[:, positions])
        return cls(positions, y, weights, centred, floors[y])

    def likelihoods(self, classes: Ints) -> Floats:
        """Return the probability that cases of the given classes give to each row's class."""
        return np.asarray((classes[:, None] == self.y) * np.float32(1 - _SMOOTHING) + self.floors)

    def claims(self, memberships: Floats, classes: Ints) -> Floats:
        """Return the memberships once the rows' classes are known."""
        joint = memberships * self.likelihoods(classes)
        return np.asarray(joint / joint.sum(axis=0))


def fit_teacher(problem: Problem, most: int | None = None, progress: Progress = silent) -> Teacher:
    """Fit the dense model, with at most so many cases."""
    size = min(problem.weights.sum() / _STEPS_ROWS, 80)
    steps = max(int(_STEPS * size ** (0.2 if size > 1 else 0.35)), 40)
    candidates = candidates_of(problem)
    teacher = seeded(problem, candidates, most or 0)
    share = 1 / (_ROUNDS + 1)
    for done in range(1, _ROUNDS):
        teacher = descended(teacher, steps, stage(progress, (done - 1) * share, done * share))
        limit = most
        if most is not None:
            # The limit is reached in steps, so that the other cases can take over.
            limit = most + (len(teacher.rows) - most) * (_ROUNDS - 1 - done) // _ROUNDS
        teacher = moved(pruned(teacher, candidates, limit), candidates)
    teacher = descended(teacher, 2 * steps, stage(progress, 1 - 2 * share, 1))
    while len((fewer := pruned(teacher, candidates, most, False)).rows) < len(teacher.rows):
        teacher = descended(fewer, steps, stage(progress, 1, 1))
    return teacher


def taught(features: Features, labels: Labels, progress: Progress) -> Callable[[Features], Floats]:
    """Fit a teacher, and return what gives its probabilities, of shape (rows, classes)."""
    with one_blas_thread():
        problem = prepare(features, labels, [Field("")] * features.width, stage(progress, 0, 0.1))
        teacher = fit_teacher(problem, None, stage(progress, 0.1, 1))
    floors = _floors(problem)

    def probabilities(rows: Features) -> Floats:
        found = np.zeros((len(rows), labels.n_classes))
        for part in slices(len(rows), 4 * _BATCH):
            centred = problem.basis.centred(problem.basis.places_of(rows.rows(part)))
            found[part, problem.classes] = (1 - _SMOOTHING) * teacher.shares(centred).T + floors
        return found

    return probabilities


def candidates_of(problem: Problem) -> Rows:
    """Return the rows among which the cases are chosen."""
    return Rows.of(problem, *problem.sample(_CANDIDATES), _floors(problem))


def seeded(problem: Problem, rows: Rows, at_least: int) -> Teacher:
    """Start from clusters within each class, with more weight on the features that tell more."""
    basis = problem.basis
    unit = np.ones((len(basis.feature), 1), dtype=np.float32)
    widths = np.array([scale.width for scale in basis.scales])
    unit[basis.ramps, 0] = 2 / widths[basis.feature[basis.ramps]]
    relevance = _relevance(basis, rows)
    scale = relevance[basis.feature, None] * np.sqrt(unit / 2)
    totals = np.bincount(rows.y, rows.weights)
    count = min(max(_SEEDS, _SEEDS_A_CLASS * len(totals)), _MOST_SEEDS)
    # Many rows can support more cases, and small classes get more than their share.
    count = min(max(count, at_least, min(int(totals.sum() ** 0.3), 28)), totals.sum() / 4)
    quotas = np.maximum(np.round(count * np.sqrt(totals) / np.sqrt(totals).sum()), 1).astype(int)
    seeds = [
        own[_medoids((rows.centred[:, own[:1000]] * scale).T, quota)]
        for own, quota in zip(members(rows.y, len(quotas)), quotas, strict=True)
    ]
    positions = rows.positions[np.concatenate(seeds)]
    shared = 0.7 * relevance * min(1, 3 / float(np.linalg.norm(relevance)))
    signs = _signs(basis, positions)
    biases = np.zeros(len(positions), dtype=np.float32)
    return Teacher(problem, positions, biases, signs, unit, shared, np.zeros_like(signs))


def gradients(teacher: Teacher, rows: Rows) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the log loss's gradients by the shared parts, the own parts and the biases.

    The fourth array holds the cases' mean memberships.
    """
    basis = teacher.problem.basis
    memberships = softmax(teacher.scores(rows.centred))
    by_score = (memberships - rows.claims(memberships, teacher.classes)) * rows.weights
    by_own = rows.centred @ by_score.T * -teacher.unit
    by_column = np.einsum("ij,ij->i", by_own, teacher.signs)
    by_column[basis.gaps] = 0
    by_shared = np.bincount(basis.feature, by_column, len(teacher.shared)).astype(np.float32)
    return by_shared, by_own, by_score.sum(axis=1), memberships.mean(axis=1)


def descended(teacher: Teacher, steps: int, progress: Progress = silent) -> Teacher:
    """Take steps of Adam on minibatches. No cost may fall below 0."""
    problem = teacher.problem
    n_rows = len(problem.y)
    size = min(n_rows, _BATCH)
    weights = (problem.weights * n_rows / size).astype(np.float32)
    floors = _floors(problem)
    smallness = _SMALL / (_SMALL + float(problem.weights.sum()))
    l1, l2, dropout = (large + smallness * (tiny - large) for large, tiny in (_L1, _L2, _DROPOUT))
    of_shared, of_own, of_biases = map(_Adam, (teacher.shared, teacher.own, teacher.biases))
    shares = np.full(len(teacher.rows), 1 / len(teacher.rows), dtype=np.float32)
    rng = np.random.default_rng(steps + len(teacher.rows))
    first = int(rng.integers(n_rows))
    for step in range(steps):
        if step % 10 == 0:
            progress(step / steps)
            effects = _effects(teacher, shares)
            strictness = (2 * _USUAL_EFFECT / (_USUAL_EFFECT + effects)) ** (1 - smallness)
            penalty = strictness[problem.basis.feature, None] * teacher.unit
        positions = (first + step * size + np.arange(size)) % n_rows
        batch = Rows.of(problem, positions, weights[positions], floors)
        if dropout > 0.01:
            is_shown = rng.random((len(teacher.shared), size)) >= dropout
            batch.centred[:] *= is_shown[problem.basis.feature]
        by_shared, by_own, by_bias, found = gradients(teacher, batch)
        shares += 0.1 * (found - shares)
        rate = _RATE * (1.02 - step / steps)
        move, _ = of_shared.step(by_shared + _L2_SHARED * strictness * teacher.shared, rate / 2)
        teacher = replace(teacher, shared=np.maximum(teacher.shared + move, 0))
        move, rates = of_own.step(by_own + l2 * penalty * teacher.own, rate)
        own = teacher.own + move
        # L1 acts as a step towards 0 that stops there.
        shrink = rates * (l1 * penalty)
        own -= np.clip(own, -shrink, shrink)
        own = teacher.signs * np.maximum(teacher.signs * own, -teacher.shared_part())
        move, _ = of_biases.step(by_bias + _L2_BIAS * teacher.biases, rate)
        teacher = replace(teacher, own=own, biases=teacher.biases + move)
    return teacher


def pruned(teacher: Teacher, rows: Rows, most: int | None, by_worth: bool = True) -> Teacher:
    """Drop cases one at a time, always the one that is missed least. Each class keeps one."""
    scores = teacher.scores(rows.centred)
    total = rows.weights.sum()
    kept = np.arange(len(scores))
    while True:
        classes = teacher.classes[kept]
        is_spare = np.bincount(classes)[classes] > 1
        memberships = softmax(scores[kept])
        missed = _increases(memberships, classes, rows) @ rows.weights
        if most is None or len(kept) <= most:
            worth = missed / max(_WORTH, _WORTH_A_ROW * total)
            held = np.bincount(memberships.argmax(axis=0), rows.weights, len(kept))
            is_small = held < _LEAST_SHARE * total * min(1, 25 / len(kept))
            is_small &= (worth < _SMALL_WORTH) | (held < _FEWEST_ROWS)
            is_spare &= is_small | (by_worth & (worth < 1))
        if not is_spare.any():
            return teacher.of_cases(kept)
        kept = np.delete(kept, np.where(is_spare, missed, np.inf).argmin())


def moved(teacher: Teacher, rows: Rows) -> Teacher:
    """Move each case to the row of its class that is most typical of the rows that it claims."""
    basis = teacher.problem.basis
    memberships = softmax(teacher.scores(rows.centred))
    claims = rows.claims(memberships, teacher.classes) * rows.weights
    claims = (claims / claims.sum(axis=1, keepdims=True)).astype(np.float32)
    means = rows.centred @ claims.T + basis.means
    sizes = abs(teacher.slopes())
    # This is a row's mean weighted distance to the claimed rows, up to a constant.
    oddness = ((1 - 2 * means) * sizes).T @ rows.centred
    oddness -= 0.5 * np.log(memberships + 1e-9)
    is_blank = np.isnan(basis.places[:, rows.positions])
    oddness += _BLANK_ODDNESS * basis.by_feature(sizes).T @ is_blank
    oddness[teacher.classes[:, None] != rows.y] = np.inf
    positions = rows.positions[oddness.argmin(axis=1)]
    teacher = replace(teacher, rows=positions, signs=_signs(basis, positions))
    return teacher.of_cases(np.sort(np.unique(positions, return_index=True)[1]))


class _Adam:
    """Adam's running moments for one array."""

    def __init__(self, like: Floats) -> None:
        self._mean = np.zeros(like.shape, dtype=np.float32)
        self._square = np.zeros(like.shape, dtype=np.float32)
        self._steps = 0

    def step(self, gradient: Floats, rate: float) -> tuple[Floats, Floats]:
        """Return the move, and the rate of each of its entries."""
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient * gradient - self._square)
        rates = rate / (np.sqrt(self._square / (1 - 0.99**self._steps)) + 1e-3)
        return rates * self._mean / -(1 - 0.9**self._steps), rates


def _floors(problem: Problem) -> Floats:
    """Return the lowest probability of each class."""
    rates = np.bincount(problem.y.astype(np.intp), problem.weights) / problem.weights.sum()
    return np.asarray(_SMOOTHING * np.maximum(rates, 1e-9), dtype=np.float32)


def _signs(basis: Basis, positions: Ints) -> Floats:
    columns = basis.columns(basis.places[:, positions])
    signs = (columns == 0).astype(np.float32) - (columns == 1)
    signs[basis.levels] = columns[basis.levels] == 0
    return np.asarray(signs)


def _relevance(basis: Basis, rows: Rows) -> Floats:
    """Rate each feature by the largest share of a column's variance that the classes explain."""
    each = np.arange(len(rows.y))
    sums = sp.csr_matrix((np.ones(len(each), np.float32), (rows.y, each))) @ rows.centred.T
    between = (sums**2 / np.bincount(rows.y)[:, None]).sum(axis=0)
    explained = np.zeros(len(basis.scales))
    squares = np.einsum("ij,ij->i", rows.centred, rows.centred)
    np.maximum.at(explained, basis.feature, between / (squares + 1e-6))
    return np.asarray(np.sqrt(explained / max(explained.max(), 1e-12) + 0.02), dtype=np.float32)


def _effects(teacher: Teacher, shares: Floats) -> Floats:
    """Return how much each feature's costs differ among the cases, which have the given shares."""
    basis = teacher.problem.basis
    slopes = teacher.slopes()
    variances = (slopes - (slopes @ shares)[:, None]) ** 2 @ shares
    spread = 4 * basis.means * (1 - basis.means) / teacher.unit
    return np.sqrt(basis.by_feature(variances * spread[:, 0]))


def _increases(memberships: Floats, classes: Ints, rows: Rows) -> Floats:
    """Return how much each row's loss would grow without each case."""
    # The addition keeps the other cases' part above the rounding error of the subtraction.
    weights = memberships.astype(float) + 1e-10
    parts = weights * rows.likelihoods(classes)
    whole = parts.sum(axis=0)
    total = weights.sum(axis=0)
    without = (whole - parts) / np.maximum(total - weights, 1e-300)
    return np.asarray(np.log(whole / total / np.maximum(without, rows.floors)))


def _medoids(points: Floats, count: int) -> Ints:
    """Return the points nearest to the centres of k-means.

    scikit-learn's would take longer to start than this takes to run, and its threads make its
    result vary.
    """
    rng = np.random.default_rng(0)
    norms = np.einsum("ij,ij->i", points, points)

    def squares(centres: Floats) -> Floats:
        return np.asarray(norms - 2 * centres @ points.T + (centres**2).sum(axis=1)[:, None])

    chosen = [0]
    nearest = squares(points[:1])[0]
    for _ in range(min(count, len(points)) - 1):
        odds = np.cumsum(nearest.clip(0), dtype=float)
        drawn = np.searchsorted(odds, rng.random(4) * odds[-1])
        trials = np.minimum(nearest, squares(points[drawn]))
        best = trials.sum(axis=1).argmin()
        chosen.append(int(drawn[best]))
        nearest = trials[best]
    centres = points[chosen]
    for _ in range(8):
        owned = (squares(centres).argmin(axis=0) == np.arange(len(centres))[:, None]).astype("f4")
        owned = owned[owned.any(axis=1)]
        centres = owned @ points / owned.sum(axis=1, keepdims=True)
    return np.unique(squares(centres).argmin(axis=1))
