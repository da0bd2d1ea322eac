"""Fit a case model together with its cards."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.cases.fitting import fit_mixture
from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.dataset import Features, Labels, NumericTarget
from orangecontrib.cliff.core.explaining.cards import Card, make_cards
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
    with one_blas_thread():
        cards = make_cards(mixture, rows, features, target, times, stage(progress, 0.85, 1))
    return FittedCases(rows, mixture, cards).largest_first()
