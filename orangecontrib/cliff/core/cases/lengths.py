"""Decide how long a model is: short, unless that clearly costs accuracy."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.cases.basis import Problem
from orangecontrib.cliff.core.cases.mixture import softmax
from orangecontrib.cliff.core.cases.objectives import ClassObjective, NumberObjective, Objective
from orangecontrib.cliff.core.cases.search import Draft, Search
from orangecontrib.cliff.core.cases.teacher import fit_teacher
from orangecontrib.cliff.core.cases.terms import Prices, Shapes
from orangecontrib.cliff.core.work import Progress, stage

# The prices of a short model. For classes they grow by as much again with each so many rows.
_CLASS_PRICES = Prices(
    entry=0.11, trait=0.11, listed=0.04, turn=1.3, contrary=0.4, twin=1e3, case=0.02
)
_NUMBER_PRICES = Prices(entry=2.5, trait=1.5, listed=0.1, turn=10, contrary=5, twin=1e3, case=0.02)
_DEARER_ROWS = 700
# A long model pays these shares for its entries and traits, and for its cases.
_DISCOUNT = 0.5
_CASE_DISCOUNT = 0.25
# The most traits of a short and of a long model, unless the classes are many.
_SHORT = 34
_LONG = 100
_SHORT_A_CLASS = 4
# The search looks at this many rows.
_CLASS_ROWS = 5000
_NUMBER_ROWS = 10_000
# It learns a mix of the true classes and this share of the teacher's probabilities. The share
# falls if the teacher's errors and the features, for each row, are fewer than this: a teacher
# smooths noise, but it would only blur a crisp rule.
_TAUGHT = 0.6
_CRISP = 0.05
# The L2 penalty of the weights falls in the same way.
_L2 = 0.05
_L2_IF_NOISY = 0.35
# A short model may lose this much of the teacher's accuracy, and a long one this much. Both may
# also add this share to the teacher's errors.
_SHORT_LOSS = 0.008
_LONG_LOSS = 0.018
_MORE_ERRORS = 0.07
# No long model wins back this much. The teacher of a large table judges that more sharply.
_HOPELESS_LOSS = 0.07
_HOPELESS_LOSS_IF_LARGE = 0.04
_LARGE = 20_000
# A long price list must gain this much R², this share of what is left, and this for each trait.
_GAIN = 0.01
_GAIN_SHARE = 0.08
_GAIN_A_TRAIT = 0.0006
# In a short price list, a number that correlates this much with the target keeps that direction.
_STEADY = 0.4
# Adjustments are factors if a quarter of the targets are below this share of their mean.
_SKEWED = 0.3
# Negative targets, such as refunds, must then come to less than this share of the total.
_REFUNDS = 0.01


class Limits(NamedTuple):
    """The direction of each of the basis's features, and the most traits and cases, if given."""

    directions: Ints
    traits: int | None
    cases: int | None

    def search(self, objective: Objective, shapes: Shapes, prices: Prices, traits: int) -> Search:
        """Return a search that by itself would find at most so many traits."""
        most = traits if self.traits is None else min(self.traits, traits)
        return Search(objective, shapes, prices, self.directions, most, self.cases or _LONG)


def search_classes(problem: Problem, limits: Limits, progress: Progress) -> tuple[Ints, Floats]:
    """Return the cases' classes, and their weights for the constant and the basis's columns."""
    assert problem.classes is not None
    positions, weights = problem.sample(_CLASS_ROWS)
    truth = (problem.y[positions] == np.arange(len(problem.classes))[:, None]).astype(np.float32)
    if limits.traits == 0:
        cases, starts = ClassObjective(truth, weights, _L2).start()
        return cases, np.pad(starts[:, None], ((0, 0), (0, len(problem.basis.feature))))
    teacher = fit_teacher(problem, limits.cases, stage(progress, 0, 0.4))
    dense = np.column_stack([teacher.biases, -teacher.slopes().T]).astype(float)
    # What most cases charge alike for a column does not tell them apart.
    dense[:, 1:] -= np.sort(dense[:, 1:], axis=0)[len(dense) // 2]
    n_dense = np.count_nonzero(problem.basis.by_feature(abs(dense[:, 1:].T)))
    may_be_dense = not limits.directions.any() and n_dense <= (limits.traits or n_dense)
    hopeless = _HOPELESS_LOSS if problem.size < _LARGE else _HOPELESS_LOSS_IF_LARGE

    places = problem.basis.places[:, positions]
    taught = teacher.shares(problem.basis.centred(places))
    error = float(np.average((truth * taught).max(axis=0) < taught.max(axis=0), weights=weights))
    noisiness = min((error + len(problem.basis.scales) / problem.size) / _CRISP, 1)
    mix = _TAUGHT * noisiness
    l2 = _L2 + _L2_IF_NOISY * noisiness
    objective = ClassObjective(mix * taught + (1 - mix) * truth, weights, l2)
    shapes = Shapes(problem.basis, places, objective.targets, weights)

    def loss(draft: Draft) -> float:
        """Return how much less accurate than itself the teacher expects a model to be."""
        predicted = objective.probabilities(draft.cases, softmax(draft.sums)).argmax(axis=0)
        shortfalls = taught.max(axis=0) - taught[predicted, np.arange(len(weights))]
        return float(np.average(shortfalls, weights=weights))

    def is_hopeless(draft: Draft) -> bool:
        return bool(may_be_dense and loss(draft) > hopeless)

    # A table with a rare class tells no more than a smaller one.
    telling = weights.sum() * min(3 * (1 - objective.rates @ objective.rates), 1)
    prices = _CLASS_PRICES.times(1 + telling / _DEARER_ROWS)
    # Directions favour the user's second class, and those of the search its first.
    limits = limits._replace(directions=limits.directions * (1 if problem.classes.argmin() else -1))
    short = max(_SHORT, _SHORT_A_CLASS * len(truth))
    search = limits.search(objective, shapes, prices, short)
    draft = search.run(search.start(), stage(progress, 0.4, 0.7), is_hopeless)
    if loss(draft) > _SHORT_LOSS + _MORE_ERRORS * error and not is_hopeless(draft):
        search = limits.search(objective, shapes, _cheaper(prices), max(_LONG, 2 * short))
        draft = min(draft, search.run(draft, stage(progress, 0.7, 1)), key=loss)
    if may_be_dense and loss(draft) > _LONG_LOSS + _MORE_ERRORS * error:
        return teacher.classes, dense
    return draft.cases, _weights(draft, shapes)


def search_number(
    problem: Problem, limits: Limits, progress: Progress
) -> tuple[NumberObjective, Floats]:
    """Return the objective, and each role's weights for the constant and the basis's columns."""
    positions, weights = problem.sample(_NUMBER_ROWS)
    y = problem.y[positions].astype(float)
    shares = weights / weights.sum()
    is_skewed = shares @ (y < _SKEWED * (shares @ y)) > 0.25
    is_skewed &= shares @ -y.clip(max=0) < _REFUNDS * (shares @ y)
    objective = NumberObjective(y, weights, bool(is_skewed))
    shapes = Shapes(problem.basis, problem.basis.places[:, positions], objective.targets, weights)
    # Beyond the rows that are looked at, more rows must not make noise seem clearer.
    prices = _NUMBER_PRICES.times(max(weights.sum() / _NUMBER_ROWS, 1))
    trends = shapes.trends[:, 0] * (abs(shapes.correlations[:, 0]) > _STEADY)
    steady = limits._replace(directions=np.where(limits.directions, limits.directions, trends))
    search = steady.search(objective, shapes, prices, _SHORT)
    best = search.start()
    whole = objective.deviance(best.sums)
    if limits.traits != 0:
        short = search.run(best, stage(progress, 0, 0.4))
        search = limits.search(objective, shapes, _cheaper(prices), _LONG)
        long = search.run(short, stage(progress, 0.4, 1))
        search.rescale(long)
        left = objective.noise / whole
        search.rescale(short)
        gain = objective.noise / whole - left
        more = len(search.traits(long.terms)) - len(search.traits(short.terms))
        is_clear = gain > max(_GAIN, _GAIN_SHARE * (left + gain), _GAIN_A_TRAIT * more)
        best = long if is_clear else short
    search.rescale(best)
    return objective, _weights(best, shapes)


def _cheaper(prices: Prices) -> Prices:
    return replace(
        prices,
        entry=_DISCOUNT * prices.entry,
        trait=_DISCOUNT * prices.trait,
        twin=prices.turn,
        case=_CASE_DISCOUNT * prices.case,
    )


def _weights(draft: Draft, shapes: Shapes) -> Floats:
    return np.asarray(draft.by_role @ shapes.matrix[[term.shape for term in draft.terms]])
