"""Cards: a few traits for each case, with figures that anyone can check by counting rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.copies import distinct_rows
from orangecontrib.cliff.core.dataset import Features, Labels, NumericTarget, relative_weights
from orangecontrib.cliff.core.explaining.traits import MOST_TRAITS, Trait, find_traits
from orangecontrib.cliff.core.work import Progress, silent, stage

_SAMPLE, _GROUP_SAMPLE = 3000, 100


@dataclass(frozen=True)
class Card:
    """What is said about a case. Rows count as 1 each, and rates heed the rows' weights.

    Attributes
    ----------
    value : float
        Its class's index, or its number.
    traits : list of Trait
        It has them all, as do at least a third of the rows that it stands for.
    n_features : int
        How many features matter for it, those of the traits included.
    stands_for, total : int
        How many training rows are most like it, and how many there are.
    matches : int
        How many training rows have all the traits.
    rate, overall : float
        The share of its class, or the mean number, in those rows and in all. The first never
        departs from the second in the direction opposite to the case's own.
    """

    value: float
    traits: list[Trait]
    n_features: int
    stands_for: int
    total: int
    matches: int
    rate: float
    overall: float


def make_cards(
    mixture: CaseMixture,
    rows: Ints,
    features: Features,
    target: Labels | NumericTarget,
    times: Sequence[int],
    progress: Progress = silent,
) -> list[Card]:
    """Describe the cases, which are the given training rows. `times` are features of times."""
    owners = mixture.deciders(features, stage(progress, 0, 0.3))
    order, is_time = (
        np.argsort(distinct_rows(features, target).owners),
        np.isin(np.arange(features.width), times),
    )
    weights, cards = relative_weights(target), []
    for at, row in enumerate(rows):
        outcome = _outcome(target, target.y[row])
        leaning = outcome - np.average(outcome, weights=weights)
        group = owners == at
        if not group.any():
            # A rare class may be no row's nearest, and is then described by its own rows.
            group = target.y == target.y[row]
        is_needed = group[order] & (np.cumsum(group[order]) <= _GROUP_SAMPLE)
        sample = order[is_needed | (np.arange(len(order)) < _SAMPLE)]
        leaning = (leaning * weights * np.sign(leaning[row]))[sample]
        traits = find_traits(mixture, at, features.rows(sample), group[sample], leaning, is_time)
        n_features = sum(bool(table.costs[:, at].any()) for table in mixture.tables)
        cards.append(Card(float(target.y[row]), traits, n_features, 0, 0, 0, 0, 0))
        progress(0.3 + 0.7 * (at + 1) / len(rows))
    counts = count_rows(cards, features, replace(target, weights=weights), owners)
    return with_counts(cards, counts, isinstance(target, NumericTarget))


def count_rows(
    cards: Sequence[Card], features: Features, target: Labels | NumericTarget, owners: Ints
) -> Floats:
    """Count what `with_counts` needs. The counts of a table's parts add up to the table's.

    Returns
    -------
    ndarray of shape (cards, MOST_TRAITS + 1, 4)
        For the rows that have a card's first 0, 1, 2, ... traits: their number, how many of them
        it stands for, their weight, and the weighted sum of their outcomes.
    """
    weights = np.ones(len(features)) if target.weights is None else target.weights
    counts = np.zeros((len(cards), MOST_TRAITS + 1, 4))
    for at, card in enumerate(cards):
        rows, outcome = np.arange(len(features)), _outcome(target, card.value) * weights
        is_own = owners == at
        counts[at, 0] = len(rows), np.count_nonzero(is_own), weights.sum(), outcome.sum()
        for depth, trait in enumerate(card.traits, 1):
            values = features.storage.gather(np.array([trait.feature]), rows)[0]
            rows = rows.compress(trait.holds(values))
            own = np.count_nonzero(is_own[rows])
            counts[at, depth] = len(rows), own, weights[rows].sum(), outcome[rows].sum()
    return counts


def with_counts(cards: Sequence[Card], counts: Floats, is_numeric: bool) -> list[Card]:
    """Fill in the figures, and drop a card's last traits until what it says holds."""
    finished = []
    for card, (rows, own, weights, sums) in zip(cards, counts.transpose(0, 2, 1), strict=True):
        rates = sums / np.where(weights > 0, weights, 1)
        direction = np.sign(card.value - rates[0]) if is_numeric else 1
        holds = (3 * own >= own[0]) & (direction * (rates - rates[0]) >= 0) & (rows > 0)
        depth = int(np.flatnonzero(holds).max(initial=0))
        sizes = int(own[0]), int(rows[0]), int(rows[depth])
        figures = float(rates[depth]), float(rates[0])
        finished.append(Card(card.value, card.traits[:depth], card.n_features, *sizes, *figures))
    return finished


def _outcome(target: Labels | NumericTarget, value: float) -> Floats:
    """Return each row's number, or whether it has the given class."""
    return (target.y == value).astype(float) if isinstance(target, Labels) else target.y
