"""The search within one block for the sites that predict the others best.

Each prototype votes for its own target, with a weight that falls steeply with distance. That is
a smooth stand-in for a nearest neighbour. A site's *merit* is the mean reward of the votes that
it hears. The search adds the prototypes that raise the summed merit most, then drops the weaker
half and refills.
"""

import numpy as np

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, occurrence, random_sample
from orangecontrib.cliff.core.selection.coverage.rewards import Rewards
from orangecontrib.cliff.core.work import Progress, stage

# Prototypes are added in about this many batches.
_BATCHES = 6
# Two sites whose effects have a larger cosine than this do not share a batch.
_OVERLAP = 0.4
# Where all distances are alike, all effects overlap. After this many batches that is ignored.
_PATIENCE = 30
# Weaker votes than this are silence, and a site that hears nothing has no merit.
_SILENCE = 1e-12
# The first prototype competes with this share of the vote of a typical nearest one.
_RIVAL = 0.01
# This floor keeps products in single precision out of the slow, subnormal range.
_LOG_FLOOR = -13.5


def closeness_of(squared: Floats) -> Floats:
    """Turn squared distances into closeness, in place.

    Entry [j, i] becomes about 1/r if j is the r-th nearest site to i, and 0 for i itself.
    """
    n_sites = len(squared)
    np.fill_diagonal(squared, np.inf)
    # The r-th neighbour's distance grows as a power of r, and two ranks give the exponent.
    near, far = min(3, (n_sites - 1) // 4), min(31, (n_sites - 1) // 2)
    sample = np.maximum(np.sort(squared[random_sample(n_sites, 64)], axis=1)[:, :-1], 0)
    # The cushion keeps nearly equal rows from being infinitely close.
    cushion = max(0.1 * float(sample[:, near].mean()), 1e-6 * float(sample.mean()), 1e-30)
    growth = float(np.log((sample[:, far] + cushion) / (sample[:, near] + cushion)).mean())
    exponent = float(np.log((far + 1) / (near + 1))) / growth if growth > 1e-3 else 1.0

    closeness = np.abs(squared, out=squared)
    closeness += cushion
    np.log(closeness, out=closeness)
    closeness -= closeness.min(axis=0)
    closeness *= -exponent
    np.exp(np.clip(closeness, _LOG_FLOOR, 0, out=closeness), out=closeness)
    np.fill_diagonal(closeness, 0)
    return closeness


class Search:
    """Chooses a block's prototypes. Its matrices are indexed [voter, site].

    Parameters
    ----------
    closeness : ndarray of shape (sites, sites)
        From `closeness_of`. It is overwritten.
    own_votes : ndarray of shape (sites,)
        How loudly a prototype votes on its own site, where its nearest neighbour's vote is 1.
    rewards : Rewards
        What the votes are worth.
    classes : ndarray of shape (sites,)
        The sites' classes, numbered from 0.
    floors : ndarray of shape (classes,)
        The fewest prototypes of each class.
    """

    def __init__(
        self, closeness: Floats, own_votes: Floats, rewards: Rewards, classes: Ints, floors: Ints
    ) -> None:
        self._rewards, self._classes, self._floors = rewards, classes, floors
        self._chosen = np.zeros(len(classes), dtype=bool)
        # The r-th nearest site's vote weighs about 1/r³, in any number of dimensions.
        self._votes = np.square(closeness)
        self._votes *= closeness
        np.fill_diagonal(self._votes, own_votes)
        self._scratch = closeness

    def run(self, size: int, refills: int, progress: Progress) -> Ints:
        """Return `size` sites, after dropping and refilling half of them `refills` times."""
        batch = -(-size // _BATCHES)
        for done in range(refills + 1):
            if done:
                self._drop(size // 2, batch)
            self._fill(
                size, batch, stage(progress, done / (refills + 1), (done + 1) / (refills + 1))
            )
        return np.flatnonzero(self._chosen)

    def loudest(self, prototypes: Ints) -> Ints:
        """Return the position in `prototypes` of each site's nearest one."""
        owners = self._votes[prototypes].argmax(axis=0)
        owners[prototypes] = np.arange(len(prototypes))
        return np.asarray(owners)

    def _poll(self) -> tuple[Ints, Floats, Floats, Floats, Floats]:
        """Return the prototypes, their votes and rewards, and each site's total vote and merit."""
        prototypes = self._chosen.nonzero()[0]
        votes, rewards = self._votes[prototypes], self._rewards.of(prototypes)
        total = votes.sum(axis=0) + _SILENCE
        return prototypes, votes, rewards, total, np.einsum("ij,ij->j", votes, rewards) / total

    def _fill(self, size: int, batch: int, progress: Progress) -> None:
        """Add the best sites until there are `size` prototypes."""
        classes, n_batches = self._classes, 0
        while room := size - int(self._chosen.sum()):
            progress(1 - room / size)
            prototypes, _, _, total, merit = self._poll()
            if not len(prototypes):
                # Unopposed, any site would win all votes. A faint rival makes its place matter.
                total += _RIVAL * (size / len(classes)) ** 3
            # A newcomer takes this share of each site's vote, and moves its merit by as much.
            shares = np.add(self._votes, total, out=self._scratch)
            np.divide(self._votes, shares, out=shares)
            gains = self._rewards.gains(shares, merit)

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
            prototypes, votes, rewards, total, merit = self._poll()
            shares = votes / total
            # A site's loudest voter may hold all but a rounding error, so poll again without it.
            quiet = shares <= 0.5
            votes *= quiet
            without = np.einsum("ij,ij->j", votes, rewards) / (votes.sum(axis=0) + _SILENCE)
            losses = np.einsum("ij,ij->i", votes / (total - votes), rewards - merit)
            losses += ~quiet @ (merit - without)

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
