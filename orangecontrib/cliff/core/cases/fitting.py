"""Fit a case model: a short one if that is nearly as accurate, and otherwise a longer one."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.cases.basis import Problem, outcomes_of, prepare
from orangecontrib.cliff.core.cases.codes import is_code
from orangecontrib.cliff.core.cases.figures import Figures, count_rows
from orangecontrib.cliff.core.cases.mixture import CaseMixture, softmax
from orangecontrib.cliff.core.cases.objectives import ClassObjective, NumberObjective
from orangecontrib.cliff.core.cases.options import CaseOptions
from orangecontrib.cliff.core.cases.ranges import fit_ranges
from orangecontrib.cliff.core.cases.rounding import class_model, number_model
from orangecontrib.cliff.core.cases.search import Draft, Search
from orangecontrib.cliff.core.cases.teacher import fit_teacher
from orangecontrib.cliff.core.cases.terms import Prices, Shapes
from orangecontrib.cliff.core.cases.validation import Target, cross_validate
from orangecontrib.cliff.core.dataset import Features, Labels, NumericTarget, relative_weights
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.core.work import Progress, one_blas_thread, silent, stage

# The prices of a short model. They grow by as much again with each so many rows.
_CLASS_PRICES = Prices(term=0.3, trait=0.3, listed=0.1, turn=3, contrary=1, twin=1e3, case=0.02)
_NUMBER_PRICES = Prices(term=2.5, trait=1.5, listed=0.1, turn=10, contrary=5, twin=1e3, case=0.02)
_CLASS_ROWS = 2500
_NUMBER_ROWS = 1e9
# A longer model pays this share of them.
_DISCOUNT = 0.3
_ROUNDS = 6
# The search looks at this many rows, and Auto lets it find this many traits.
_SEARCH_ROWS = 5000
_SHORT = 40
_LONG = 100
# The search learns a mix of the true classes and this share of the teacher's probabilities.
_TAUGHT = 0.6
# A model is too short if it loses this much accuracy or R². No search wins back the larger loss.
_CLEAR_LOSS = 0.02
_HOPELESS_LOSS = 0.06
_CLEAR_GAIN = 0.01
_GAIN_A_TRAIT = 0.0006
# Adjustments are factors if a quarter of the targets are below this share of their mean.
_SKEWED = 0.3
# In a table with fewer rows than this, chance cannot be told from a rule.
_FEW_ROWS = 50
_RANGE_ROWS = 10_000


class FittedCases(NamedTuple):
    """The cases' training rows, the model, and its figures."""

    rows: Ints
    mixture: CaseMixture
    figures: Figures

    def largest_first(self) -> "FittedCases":
        """Order the cases by how many rows they stand for."""
        order = np.argsort([-card.stands_for for card in self.figures.cards], kind="stable")
        figures = replace(self.figures, cards=[self.figures.cards[at] for at in order])
        return FittedCases(self.rows[order], self.mixture.of_cases(order), figures)


def fit_cases(
    features: Features,
    target: Target,
    fields: Sequence[Field],
    options: CaseOptions,
    progress: Progress = silent,
) -> FittedCases:
    """Fit a case model. The order of the rows and of the classes changes nothing.

    Parameters
    ----------
    features, target
        The training rows, all with a known target and a positive weight.
    fields : sequence of Field
        The features' descriptions, and then the target's.
    options : CaseOptions
        The user's wishes.
    progress : callable
        Takes the share done.
    """
    kept = np.arange(len(features))
    if isinstance(target, NumericTarget) and (is_left_out := is_code(features, target.y)).any():
        kept = kept[~is_left_out]
        features = features.rows(kept)
        target = target.rows(kept)
    share = 0.2 if options.validate else 0.95
    with one_blas_thread():
        problem, rows, mixture = _fit(features, target, fields, options, stage(progress, 0, share))
    weights = relative_weights(target)
    counts = count_rows(mixture, features, replace(target, weights=weights / weights.sum()))
    figures = counts.figures(target.y[rows].astype(float).tolist())
    if isinstance(target, NumericTarget):
        positions, weights = problem.sample(_RANGE_ROWS)
        some = problem.rows[positions]
        figures = replace(
            figures, ranges=fit_ranges(mixture, features.rows(some), target.y[some], weights)
        )
    if options.validate:
        quality = _validated(features, target, fields, options, True, stage(progress, share, 1))
        figures = replace(figures, quality=quality)
    return FittedCases(kept[rows], mixture, figures).largest_first()


def _validated(
    features: Features,
    target: Target,
    fields: Sequence[Field],
    options: CaseOptions,
    doubts: bool,
    progress: Progress,
) -> dict[str, float] | None:
    def predict(seen: Ints, held: Ints, progress: Progress) -> Floats:
        with one_blas_thread():
            found = _fit(features.rows(seen), target.rows(seen), fields, options, progress, doubts)
        return found[2].predict(features.rows(held)).outputs

    return cross_validate(predict, features, target, options.cutoff_for(fields[-1]), progress)


def _fit(
    features: Features,
    target: Target,
    fields: Sequence[Field],
    options: CaseOptions,
    progress: Progress,
    doubts: bool = True,
) -> tuple[Problem, Ints, CaseMixture]:
    """Return the prepared rows, the cases' rows and the model.

    If it `doubts` that the features tell anything, they get traits only if unseen rows agree.
    """
    directions = options.directions(fields[:-1], fields[-1])
    cutoff = options.cutoff_for(fields[-1])
    most_cases = options.most_cases(
        np.count_nonzero(target.sizes) if isinstance(target, Labels) else 1
    )
    problem = prepare(features, target, fields, stage(progress, 0, 0.1))
    most_traits = None if isinstance(options.traits, str) else int(options.traits)
    if not len(problem.basis.feature) or not np.ptp(problem.y):
        most_traits = 0
    elif doubts and _may_be_chance(problem, features.width):
        quality = _validated(features, target, fields, options, False, stage(progress, 0.1, 0.1))
        most_traits = 0 if quality and not quality["beats guessing"] else most_traits
    limits = _Limits(directions[problem.basis.features], most_traits, most_cases)
    if isinstance(target, Labels):
        cases, weights = _search_classes(problem, limits, stage(progress, 0.1, 1))
        rows, mixture = class_model(problem, features, target.n_classes, cases, weights)
    else:
        objective, weights = _search_number(problem, limits, stage(progress, 0.1, 1))
        evidence = relative_weights(target)
        rows, mixture = number_model(problem, features, target.y, evidence, objective, weights)
    return problem, rows, replace(mixture, cutoff=cutoff)


class _Limits(NamedTuple):
    directions: Ints
    traits: int | None
    cases: int | None

    def search(self, search: Search, traits: int) -> Search:
        """Apply the limits to a search that by itself would find so many traits."""
        most = traits if self.traits is None else min(self.traits, traits)
        return replace(search, most_traits=most, most_cases=self.cases or most)


def _search_classes(problem: Problem, limits: _Limits, progress: Progress) -> tuple[Ints, Floats]:
    """Return the cases' classes, and their weights for the constant and the basis's columns."""
    assert problem.classes is not None
    positions, weights = problem.sample(_SEARCH_ROWS)
    truth = (problem.y[positions] == np.arange(len(problem.classes))[:, None]).astype(np.float32)
    if limits.traits == 0:
        cases, starts = ClassObjective(truth, weights).start()
        return cases, np.pad(starts[:, None], ((0, 0), (0, len(problem.basis.feature))))
    teacher = fit_teacher(problem, limits.cases, stage(progress, 0, 0.4))
    places = problem.basis.places[:, positions]
    taught = teacher.probabilities(problem.basis.centred(places))
    objective = ClassObjective(_TAUGHT * taught + (1 - _TAUGHT) * truth, weights)
    shapes = Shapes(problem.basis, places, objective.targets, weights)
    # A table with a rare class tells no more than a smaller one.
    telling = weights.sum() * min(3 * (1 - objective.rates @ objective.rates), 1)
    prices = _scaled(_CLASS_PRICES, 1 + telling / _CLASS_ROWS)
    # The search's first class may be the second in the user's order.
    directions = limits.directions * (1 if problem.classes[0] == 1 else -1)
    search = limits.search(
        Search(objective, shapes, prices, directions, 0, 0), max(_SHORT, 4 * len(truth))
    )

    def loss(draft: Draft) -> float:
        """Return how much less accurate than itself the teacher expects a model to be."""
        predicted = objective.probabilities(draft.cases, softmax(draft.sums)).argmax(axis=0)
        shortfalls = taught.max(axis=0) - taught[predicted, np.arange(len(weights))]
        return float(np.average(shortfalls, weights=weights))

    dense = np.column_stack([teacher.biases, -teacher.slopes().T]).astype(float)
    # What all cases charge for a column does not tell them apart.
    dense[:, 1:] -= np.median(dense[:, 1:], axis=0)
    size = np.count_nonzero(problem.basis.by_feature(abs(dense[:, 1:].T)))
    may_be_dense = not directions.any() and size <= (limits.traits or size)
    draft = search.run(search.start(), _ROUNDS, stage(progress, 0.4, 0.7))
    print("LOSS", round(loss(draft), 4), end=" ") if VERBOSE else None
    if _CLEAR_LOSS < loss(draft) < (_HOPELESS_LOSS if may_be_dense else 1):
        search = limits.search(_cheaper(search), max(_LONG, 8 * len(truth)))
        draft = search.run(draft, _ROUNDS, stage(progress, 0.7, 1))
        print("LONG", round(loss(draft), 4), end=" ") if VERBOSE else None
    if may_be_dense and loss(draft) > _CLEAR_LOSS:
        return teacher.classes, dense
    return draft.cases, _weights(draft, shapes)


def _search_number(
    problem: Problem, limits: _Limits, progress: Progress
) -> tuple[NumberObjective, Floats]:
    """Return the objective, and each role's weights for the constant and the basis's columns."""
    positions, weights = problem.sample(2 * _SEARCH_ROWS)
    y = problem.y[positions].astype(float)
    shares = weights / weights.sum()
    is_skewed = problem.y.min() >= 0 and shares @ (y < _SKEWED * (shares @ y)) > 0.25
    objective = NumberObjective(y, weights, bool(is_skewed))
    shapes = Shapes(problem.basis, problem.basis.places[:, positions], objective.targets, weights)
    prices = _scaled(_NUMBER_PRICES, 1 + weights.sum() / _NUMBER_ROWS)
    search = limits.search(Search(objective, shapes, prices, limits.directions, 0, 0), _SHORT)
    draft = search.start()
    if limits.traits == 0:
        objective.rescale(draft.cases, draft.sums, 0)
        return objective, _weights(draft, shapes)
    whole = objective.deviance(draft.sums)
    short = search.run(draft, _ROUNDS, stage(progress, 0, 0.4))
    long = limits.search(_cheaper(search), _LONG).run(short, _ROUNDS, stage(progress, 0.4, 1))
    noises = []
    for draft in long, short:
        objective.rescale(draft.cases, draft.sums, len(draft.terms))
        noises.append(objective.noise / whole)
    print("GAIN", np.round(noises, 4), end=" ") if VERBOSE else None
    more = len(search.traits(long.terms)) - len(search.traits(short.terms))
    is_clear = noises[1] - noises[0] > max(_CLEAR_GAIN, _GAIN_A_TRAIT * more)
    return objective, _weights(long if is_clear else short, shapes)


VERBOSE = False


def _scaled(prices: Prices, factor: float) -> Prices:
    """Multiply all prices but that of a case, which is a share."""
    return replace(Prices(*(factor * price for price in astuple(prices))), case=prices.case)


def _cheaper(search: Search) -> Search:
    prices = search.prices
    term = _DISCOUNT * prices.term
    cheaper = replace(prices, term=term, trait=_DISCOUNT * prices.trait, twin=prices.turn)
    return replace(search, prices=replace(cheaper, case=_DISCOUNT**2 * prices.case))


def _weights(draft: Draft, shapes: Shapes) -> Floats:
    return np.asarray(draft.by_role @ shapes.matrix[[term.shape for term in draft.terms]])


def _may_be_chance(problem: Problem, width: int) -> bool:
    """Tell whether no column by itself goes with the target more than one of so many would."""
    if problem.size < _FEW_ROWS and width < len(problem.y):
        return False
    positions, weights = problem.sample(_SEARCH_ROWS)
    outcomes = outcomes_of(problem.y[positions], problem.classes is not None)
    excess = outcomes - np.average(outcomes, axis=1, weights=weights, keepdims=True)
    centred = problem.basis.centred(problem.basis.places[:, positions])
    shares = weights / weights.sum()
    covariances = centred @ (excess * shares).T.astype(np.float32)
    spreads = np.sqrt(np.outer(centred**2 @ shares.astype(np.float32), excess**2 @ shares))
    correlation = (abs(covariances) / (spreads + 1e-12)).max()
    n_tests = max(len(centred), 4 * width) * len(outcomes)
    return bool(correlation * np.sqrt(problem.size) < ndtri(1 - 0.01 / n_tests))
