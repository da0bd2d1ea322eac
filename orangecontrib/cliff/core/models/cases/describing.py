"""Fit a case model together with its cards."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, dense
from orangecontrib.cliff.core.copies import row_keys
from orangecontrib.cliff.core.dataset import Features, Labels, NumericTarget
from orangecontrib.cliff.core.explaining.cards import Card, make_cards
from orangecontrib.cliff.core.models.cases.fitting import fit_mixture
from orangecontrib.cliff.core.models.cases.mixture import CaseMixture
from orangecontrib.cliff.core.work import Progress, one_blas_thread, silent, stage


class FittedCases(NamedTuple):
    """The cases' training rows, the model, and a card for each case."""

    rows: Ints
    mixture: CaseMixture
    cards: list[Card]

    def largest_first(self) -> "FittedCases":
        """Order the cases by how many rows they stand for."""
        order = np.argsort([-card.stands_for for card in self.cards], kind="stable")
        cards = [self.cards[at] for at in order]
        return FittedCases(self.rows[order], self.mixture.reordered(order), cards)


def fit_cases(
    features: Features,
    target: Labels | NumericTarget,
    count: int | str = "auto",
    times: Sequence[int] = (),
    progress: Progress = silent,
) -> FittedCases:
    """Fit a case model and describe its cases. `times` are the features that hold times."""
    rows, mixture = fit_mixture(features, target, count, stage(progress, 0, 0.85))
    owners = mixture.predict(features, stage(progress, 0.85, 0.9)).deciders
    order = np.argsort(row_keys(features), kind="stable")
    is_time: Bools = np.isin(np.arange(features.width), times)
    strengths = _strengths(mixture, features.rows(order[:2000]))
    with one_blas_thread():
        report = stage(progress, 0.9, 1)
        cards = make_cards(features, target, rows, owners, strengths, is_time, order, report)
    return FittedCases(rows, mixture, cards).largest_first()


def _strengths(mixture: CaseMixture, sample: Features) -> Floats:
    """Return the mean cost of the values below and above each case's own."""
    strengths = np.zeros((len(mixture.biases), sample.width, 2))
    for table in mixture.tables:
        values, own = (dense(rows.x[:, [table.feature]]) for rows in (sample, mixture.prototypes))
        values = np.append(values[np.isfinite(values)], table.points)
        costs, is_above = table.at(values), values[:, None] > own.T
        for side, rows in enumerate([~is_above, is_above]):
            strengths[:, table.feature, side] = (costs * rows).mean(axis=0)
    return strengths
