"""The figures beside the traits, which anyone can check by counting training rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.cases.ranges import Ranges
from orangecontrib.cliff.core.dataset import Features, Labels, NumericTarget
from orangecontrib.cliff.core.work import map_threads

#: A scorecard's rows are counted in bands of so many points.
BAND = 5


@dataclass(frozen=True)
class Card:
    """The figures of one case. Rows count as 1 each, and rates heed the rows' weights.

    Attributes
    ----------
    value : float
        The index of its class, or its row's number.
    stands_for, total : int
        For how many training rows of its class it scores highest among that class's cases, and how
        many training rows there are.
    matches : int
        For how many training rows it scores highest of all cases.
    rate, overall : float
        The share of its class, or the mean number, in those rows and in all.
    """

    value: float
    stands_for: int
    total: int
    matches: int
    rate: float
    overall: float


@dataclass(frozen=True)
class Figures:
    """All that is known of a model's rows. Models of release 0.3.0 have only the cards.

    Attributes
    ----------
    cards : list of Card
        One for each case.
    bands : ndarray of shape (3, bands)
        For a scorecard: each band's rows, their weight, and the weight of the scored class.
    mean_outputs, mean_amounts : ndarray
        The training rows' mean probabilities or prediction, and their mean amount in each trait.
    ranges : Ranges
        For a number: how far predictions miss.
    quality : dict
        The scores on unseen rows, if the model was validated.
    """

    cards: list[Card]
    bands: Floats | None = None
    mean_outputs: Floats | None = None
    mean_amounts: Floats | None = None
    ranges: Ranges | None = None
    quality: dict[str, Any] | None = None


class Counts(NamedTuple):
    """Sums over rows. Those of a table's parts add up to the table's."""

    #: For each case: its group's size, then its matches' number, weight and sum of outcomes.
    cases: Floats
    #: The same sum of outcomes over all rows.
    outcomes: Floats
    bands: Floats
    outputs: Floats
    amounts: Floats

    def __add__(self, other: Any) -> Counts:
        if not other:
            return self
        return Counts(*(own + more for own, more in zip(self, other, strict=True)))

    def __radd__(self, other: Any) -> Counts:
        return self.__add__(other)

    def figures(self, values: Sequence[float]) -> Figures:
        """Turn the sums into figures, for cases that have the given classes or numbers."""
        sizes, matches, weights, sums = self.cases
        weight = weights.sum()
        rates = sums / np.where(weights > 0, weights, 1)
        overall = self.outcomes / weight
        each = zip(values, sizes, matches, rates.tolist(), overall.tolist(), strict=True)
        cards = [
            Card(value, int(size), int(matches.sum()), int(count), rate, usual)
            for value, size, count, rate, usual in each
        ]
        return Figures(cards, self.bands, self.outputs / weight, self.amounts / weight)


def scored_case(mixture: CaseMixture) -> int | None:
    """Return the case that has all the points of a scorecard; None if the model is no scorecard."""
    if mixture.has_classes and len(mixture.starts) == 2 and mixture.blend is None:
        return mixture.traits[0].case if mixture.traits else None
    return None


def groups_of(mixture: CaseMixture, sums: Floats, y: Floats | Ints) -> Ints:
    """Return the case that stands for each row: the one of its class that scores highest."""
    scores = sums[: len(mixture.starts)]
    if mixture.has_classes:
        scores = np.where(mixture.outcomes.argmax(axis=1)[:, None] == y, scores, -np.inf)
    return np.asarray(scores.argmax(axis=0))


def count_rows(mixture: CaseMixture, features: Features, target: Labels | NumericTarget) -> Counts:
    """Count some rows, whose weights must be small enough to add up."""
    weights = np.ones(len(features)) if target.weights is None else target.weights

    def count(rows: slice) -> Counts:
        return _counted(mixture, features.rows(rows), target.y[rows], weights[rows])

    parts = map_threads(count, mixture.chunks(features))
    return sum(parts[1:], parts[0])


def _counted(mixture: CaseMixture, features: Features, y: Floats | Ints, weights: Floats) -> Counts:
    n_cases = len(mixture.starts)
    sums = mixture.sums(features)
    best = sums[:n_cases].argmax(axis=0)
    outcomes = np.broadcast_to(y, (n_cases, len(y)))
    if mixture.has_classes:
        outcomes = mixture.outcomes.argmax(axis=1)[:, None] == y
    cases = [np.bincount(groups_of(mixture, sums, y), minlength=n_cases)]
    for each in None, weights, weights * outcomes[best, np.arange(len(y))]:
        cases.append(np.bincount(best, each, n_cases))
    bands = []
    if (case := scored_case(mixture)) is not None:
        n_bands = int(sum(trait.every_amount.max() for trait in mixture.traits)) // BAND + 1
        # The margin keeps a whole total in its band, whatever the rounding.
        band = ((sums[case] + 1e-9) // BAND).astype(np.intp)
        bands = [
            np.bincount(band, each, n_bands) for each in (None, weights, weights * outcomes[case])
        ]
    outputs = weights @ mixture.outputs(sums)
    amounts = mixture.summed_amounts(features, weights)
    return Counts(
        np.array(cases), np.asarray(outcomes @ weights, float), np.array(bands), outputs, amounts
    )
