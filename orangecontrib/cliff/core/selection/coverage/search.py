"""The search within one block for the rows that predict the others best.

Each prototype votes for its own target, with a weight that falls steeply with distance. That is
a smooth stand-in for a nearest neighbour. A row's *expected* reward is the mean reward of the
votes on it. The search adds the prototypes that raise the sum of those most. For a numeric target
it then drops the weaker half and refills.
"""

from itertools import combinations
from math import comb

import numpy as np

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, occurrence, random_sample
from orangecontrib.cliff.core.selection.coverage.rewards import Rewards
from orangecontrib.cliff.core.work import Progress, stage

# Prototypes are added in about this many batches.
_BATCHES = 6
# Two rows whose effects have a larger cosine than this do not share a batch.
_OVERLAP = 0.4
# Where all distances are alike, all effects overlap. After this many batches that is ignored.
_PATIENCE = 30
# This is added to the total vote, so a row that no prototype is near expects no reward.
_EPSILON = 1e-12
# The first prototype competes with an imagined vote, this share of a typical nearest one's.
_RIVAL = 0.01
# This floor keeps products in single precision out of the slow, subnormal range.
_LOG_FLOOR = -13.5
# Trying every subset may take this many comparisons.
_EXHAUSTIVE = 2_000_000
# Squared distances that differ by less than this share are equal.
_TIE = 1e-4


def is_enumerable(n_rows: int, size: int) -> bool:
    """Tell whether `best_subset` is quick."""
    return size <= 8 and comb(n_rows, size) * size * n_rows <= _EXHAUSTIVE


def best_subset(squared: Floats, rewards: Rewards, classes: Ints, floors: Ints, size: int) -> Ints:
    """Try every subset with a true nearest neighbour, and return the best.

    A row that is equally near to several prototypes gets the worst of their rewards. So the
    subset that wins does not rely on how a tie is broken.
    """
    subsets = np.array(list(combinations(range(len(classes)), size)))
    counts = (classes[subsets][..., None] == np.arange(len(floors))).sum(axis=1)
    subsets = subsets[(counts >= floors).all(axis=1)]
    distances = squared[subsets].clip(0)
    is_nearest = distances <= distances.min(axis=1, keepdims=True) * (1 + _TIE)
    gained = rewards.of(np.arange(len(classes)))[subsets]
    totals = gained.min(axis=1, where=is_nearest, initial=np.inf).sum(axis=1, dtype=float)
    return np.asarray(subsets[np.argmax(totals >= totals.max() * (1 - _TIE))])


def closeness_of(squared: Floats) -> Floats:
    """Turn squared distances into closeness, in place.

    Entry [j, i] becomes about 1/r if j is the r-th nearest row to i, and 0 for i itself.
    """
    n_unique = len(squared)
    np.fill_diagonal(squared, np.inf)
    # The r-th neighbour's distance grows as a power of r, and two ranks give the exponent.
    near, far = min(3, (n_unique - 1) // 4), min(31, (n_unique - 1) // 2)
    sample = np.maximum(np.sort(squared[random_sample(n_unique, 64)], axis=1)[:, :-1], 0)
    # The epsilon keeps nearly equal rows from being infinitely close.
    epsilon = max(0.1 * float(sample[:, near].mean()), 1e-6 * float(sample.mean()), 1e-30)
    growth = float(np.log((sample[:, far] + epsilon) / (sample[:, near] + epsilon)).mean())
    exponent = float(np.log((far + 1) / (near + 1))) / growth if growth > 1e-3 else 1.0

    closeness = np.abs(squared, out=squared)
    closeness += epsilon
    np.log(closeness, out=closeness)
    closeness -= closeness.min(axis=0)
    closeness *= -exponent
    np.exp(np.clip(closeness, _LOG_FLOOR, 0, out=closeness), out=closeness)
    np.fill_diagonal(closeness, 0)
    return closeness


class Search:
    """Chooses a block's prototypes. Its matrices are indexed [voter, row].

    Parameters
    ----------
    closeness : ndarray of shape (rows, rows)
        From `closeness_of`. It is overwritten.
    own_votes : ndarray of shape (rows,)
        The weight of a prototype's vote on its own row, where its nearest neighbour's vote is 1.
    rewards : Rewards
        What the votes are worth.
    classes : ndarray of shape (rows,)
        The rows' classes, numbered from 0.
    floors : ndarray of shape (classes,)
        The fewest prototypes of each class.
    """

    def __init__(
        self, closeness: Floats, own_votes: Floats, rewards: Rewards, classes: Ints, floors: Ints
    ) -> None:
        self._rewards, self._classes, self._floors = rewards, classes, floors
        self._chosen = np.zeros(len(classes), dtype=bool)
        # The r-th nearest row's vote weighs about 1/r³, in any number of dimensions.
        self._votes = np.square(closeness)
        self._votes *= closeness
        np.fill_diagonal(self._votes, own_votes)
        self._scratch = closeness

    def run(self, size: int, refills: int, progress: Progress) -> Ints:
        """Return `size` rows, after dropping and refilling half of them `refills` times."""
        batch = -(-size // _BATCHES)
        for done in range(refills + 1):
            if done:
                self._drop(size // 2, batch)
            self._fill(
                size, batch, stage(progress, done / (refills + 1), (done + 1) / (refills + 1))
            )
        return np.flatnonzero(self._chosen)

    def owners(self, prototypes: Ints) -> Ints:
        """Return the position in `prototypes` of each row's nearest one."""
        owners = self._votes[prototypes].argmax(axis=0)
        owners[prototypes] = np.arange(len(prototypes))
        return np.asarray(owners)

    def _count_votes(self) -> tuple[Ints, Floats, Floats, Floats, Floats]:
        """Return the prototypes, their votes and rewards, and each row's vote and expectation."""
        prototypes = self._chosen.nonzero()[0]
        votes, rewards = self._votes[prototypes], self._rewards.of(prototypes)
        total = votes.sum(axis=0) + _EPSILON
        return prototypes, votes, rewards, total, np.einsum("ij,ij->j", votes, rewards) / total

    def _fill(self, size: int, batch: int, progress: Progress) -> None:
        """Add the best rows until there are `size` prototypes."""
        classes, n_batches = self._classes, 0
        while room := size - int(self._chosen.sum()):
            progress(1 - room / size)
            prototypes, _, _, total, expected = self._count_votes()
            if not len(prototypes):
                # Alone, every candidate would get the whole vote, wherever it lies.
                total += _RIVAL * (size / len(classes)) ** 3
            # A new prototype would have this share of each row's vote.
            shares = np.add(self._votes, total, out=self._scratch)
            np.divide(self._votes, shares, out=shares)
            gains = self._rewards.gains(shares, expected)

            have = np.bincount(classes[prototypes], minlength=len(self._floors))
            owed = np.maximum(self._floors - have, 0)
            free = room - int(owed.sum())
            best = (~self._chosen if free > 0 else ~self._chosen & (owed[classes] > 0)).nonzero()[0]
            best = best[
                np.argsort(-gains[best], kind="stable")[: 4 * batch if len(prototypes) else 1]
            ]
            if (n_batches := n_batches + 1) <= _PATIENCE:
                best = best[_distinct(shares[best])]
            if free < min(room, batch):
                is_owed = occurrence(classes[best]) < owed[classes[best]]
                best = best[is_owed | (np.cumsum(~is_owed) <= free)]
            self._chosen[best[: min(room, batch)]] = True

    def _drop(self, count: int, batch: int) -> None:
        """Remove the prototypes that would be missed least."""
        n_batches = 0
        while count:
            prototypes, votes, rewards, total, expected = self._count_votes()
            shares = votes / total
            # Subtracting a row's main vote could leave only a rounding error, so sum the others.
            is_minor = shares <= 0.5
            votes *= is_minor
            without = np.einsum("ij,ij->j", votes, rewards) / (votes.sum(axis=0) + _EPSILON)
            losses = np.einsum("ij,ij->i", votes / (total - votes), rewards - expected)
            losses += ~is_minor @ (expected - without)

            worst = np.argsort(losses, kind="stable")[: 4 * batch]
            if (n_batches := n_batches + 1) <= _PATIENCE:
                worst = worst[_distinct(shares[worst])]
            worst = worst[: min(count, batch)]
            self._chosen[prototypes[worst]] = False
            count -= len(worst)


def _distinct(effects: Floats) -> Bools:
    """Mark the rows of `effects` that overlap with no earlier row. The first always counts."""
    # Smaller effects would multiply to subnormal numbers.
    effects = effects.clip(1e-9, 1)
    products = effects @ effects.T
    lengths = np.sqrt(products.diagonal())
    overlaps = products > _OVERLAP * lengths * lengths[:, None]
    return np.asarray(overlaps.argmax(axis=0) == np.arange(len(effects)))
