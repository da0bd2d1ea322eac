"""Cards: a few traits for each prototype, with figures that anyone can check by counting rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, dense
from orangecontrib.cliff.core.dataset import Features, Labels, NumericTarget, relative_weights
from orangecontrib.cliff.core.explaining.traits import MOST_TRAITS, Trait, find_traits
from orangecontrib.cliff.core.work import Progress, silent

_SAMPLE, _GROUP_SAMPLE = 3000, 100


@dataclass(frozen=True)
class Card:
    """What is said about a prototype. Rows count as 1 each, and rates heed the rows' weights.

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
        departs from the second in the direction opposite to the prototype's own.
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
    features: Features,
    target: Labels | NumericTarget,
    prototypes: Ints,
    owners: Ints,
    strengths: Floats,
    times: Bools,
    order: Ints,
    progress: Progress = silent,
) -> list[Card]:
    """Describe some prototypes.

    Parameters
    ----------
    features, target
        The training rows.
    prototypes : ndarray
        The prototypes' rows.
    owners : ndarray of shape (rows,)
        The position of the prototype that each row is most like. Other numbers are ignored.
    strengths : ndarray of shape (prototypes, features, 2)
        See `find_traits`, also for `times`.
    order : ndarray of shape (rows,)
        The rows in a random order, of which the first serve to choose the traits.
    progress : callable
        Takes the share done.
    """
    weights, cards = relative_weights(target), []
    for at, row in enumerate(prototypes):
        outcome = _outcome(target, target.y[row])
        leaning = outcome - np.average(outcome, weights=weights)
        group = owners == at
        if not group.any():
            # A rare class may be no row's nearest, and is then described by its own rows.
            group = target.y == target.y[row]
        sample = np.union1d(order[:_SAMPLE], order[group[order]][:_GROUP_SAMPLE])
        leaning = (leaning * weights * np.sign(leaning[row]))[sample]
        own = dense(features.x[[row]]).ravel()
        traits = find_traits(
            features.rows(sample), own, group[sample], leaning, strengths[at], times
        )
        n_features = int(strengths[at].any(axis=1).sum())
        cards.append(Card(float(target.y[row]), traits, n_features, 0, 0, 0, 0, 0))
        progress((at + 1) / len(prototypes))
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
        for depth, trait in enumerate([None, *card.traits]):
            if trait is not None:
                values = features.storage.gather(np.array([trait.feature]), rows)[0]
                rows = rows[trait.holds(values)]
            own = (owners[rows] == at).sum()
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
