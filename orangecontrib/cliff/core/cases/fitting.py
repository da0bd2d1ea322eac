"""Fit a case model: prepare the rows, search, round, count and validate."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.cases.basis import Problem, outcomes_of, prepare
from orangecontrib.cliff.core.cases.codes import is_code
from orangecontrib.cliff.core.cases.figures import Figures, count_rows
from orangecontrib.cliff.core.cases.lengths import Limits, search_classes, search_number
from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.cases.options import CaseOptions
from orangecontrib.cliff.core.cases.ranges import fit_ranges
from orangecontrib.cliff.core.cases.rounding import class_model, number_model
from orangecontrib.cliff.core.cases.teacher import taught
from orangecontrib.cliff.core.cases.validation import Target, cross_validate
from orangecontrib.cliff.core.dataset import Features, Labels, NumericTarget, relative_weights
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.core.work import Progress, one_blas_thread, silent, stage

# A column tells something if chance would do as well in under this share of tables.
_CHANCE = 0.01
_TESTED_ROWS = 5000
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

        def predict(seen: Ints, held: Ints, progress: Progress) -> Floats:
            fold = _fit(features.rows(seen), target.rows(seen), fields, options, progress)[2]
            return fold.predict(features.rows(held)).outputs

        report = stage(progress, share, 1)
        quality = cross_validate(predict, features, target, mixture.cutoff, report)
        figures = replace(figures, quality=quality)
    progress(1)
    return FittedCases(kept[rows], mixture, figures).largest_first()


@one_blas_thread()
def _fit(
    features: Features,
    target: Target,
    fields: Sequence[Field],
    options: CaseOptions,
    progress: Progress,
) -> tuple[Problem, Ints, CaseMixture]:
    """Return the prepared rows, the cases' rows and the model."""
    classes = np.flatnonzero(target.sizes).tolist() if isinstance(target, Labels) else []
    directions = options.directions(fields[:-1], fields[-1], classes)
    cutoff = options.cutoff_for(fields[-1], classes)
    most_cases = options.most_cases(len(classes))
    problem = prepare(features, target, fields, stage(progress, 0, 0.1))
    most_traits = None if isinstance(options.traits, str) else int(options.traits)
    if not len(problem.basis.feature) or not np.ptp(problem.y):
        most_traits = 0
    elif _may_be_chance(problem, features.width):
        is_learned = _can_be_taught(features, target, stage(progress, 0.1, 0.1))
        most_traits = most_traits if is_learned else 0
    limits = Limits(directions[problem.basis.features], most_traits, most_cases)
    if isinstance(target, Labels):
        cases, weights = search_classes(problem, limits, stage(progress, 0.1, 1))
        rows, mixture = class_model(problem, features, target.n_classes, cases, weights)
    else:
        objective, weights = search_number(problem, limits, stage(progress, 0.1, 1))
        evidence = relative_weights(target)
        rows, mixture = number_model(problem, features, target.y, evidence, objective, weights)
    return problem, rows, replace(mixture, cutoff=cutoff)


def _may_be_chance(problem: Problem, width: int) -> bool:
    """Tell whether no column by itself goes with the target more than one of so many would."""
    if problem.size < _FEW_ROWS and width < len(problem.y):
        return False
    positions, weights = problem.sample(_TESTED_ROWS)
    shares = (weights / weights.sum()).astype(np.float32)
    outcomes = outcomes_of(problem.y[positions], problem.classes is not None)
    excess = (outcomes - (outcomes @ shares)[:, None]).astype(np.float32)
    centred = problem.basis.centred(problem.basis.places[:, positions])
    spreads = np.sqrt(np.outer(centred**2 @ shares, excess**2 @ shares))
    correlation = (abs(centred @ (excess * shares).T) / (spreads + 1e-12)).max()
    n_tests = max(len(centred), width) * len(outcomes)
    return bool(correlation * np.sqrt(problem.size) < ndtri(1 - _CHANCE / n_tests))


def _can_be_taught(features: Features, target: Target, progress: Progress) -> bool:
    """Tell whether a teacher, which also sees features in combination, beats guessing."""
    if isinstance(target, NumericTarget):
        is_high = target.y > min(np.median(target.y), np.unique(target.y)[-2])
        target = Labels(is_high.astype(np.intp), 2, target.weights)
    labels = target

    def predict(seen: Ints, held: Ints, progress: Progress) -> Floats:
        return taught(features.rows(seen), labels.rows(seen), progress)(features.rows(held))

    quality = cross_validate(predict, features, labels, None, progress)
    return quality is None or bool(quality["beats guessing"])
