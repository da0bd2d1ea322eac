"""Coverage within one block: pick the rows that classify the others best.

Each prototype votes for its class with a weight that falls steeply with distance, which makes a
smooth stand-in for 1-NN. A row's *merit* is the share of its votes that are right. The search
adds the prototypes that raise the summed merit most, then drops the weaker half and refills.
"""

from itertools import pairwise

import numpy as np

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, occurrence, run_starts

# How much of a row's label is replaced by its neighbours' labels, against noise.
_DOUBT = 0.4
# Prototypes are added in about this many batches.
_BATCHES = 6
# Two rows whose effects are more alike than this (a cosine) do not share a batch.
_OVERLAP = 0.4
# Weaker votes than this are silence; a row that hears nothing has no merit.
_SILENCE = 1e-12
# Keeps float32 products out of the slow subnormal range.
_LOG_FLOOR = -13.5


def cover_block(squared: Floats, y: Ints, worth: Floats, floors: Ints, size: int) -> Bools:
    """Choose a block's prototypes.

    Parameters
    ----------
    squared : ndarray of shape (rows, rows)
        Squared distances.
    y : ndarray of shape (rows,)
        Classes, numbered from 0 and in rising order.
    worth : ndarray of shape (rows,)
        How much it counts to get each row right.
    floors : ndarray of shape (classes,)
        The fewest prototypes of each class.
    size : int
        How many to choose, from the sum of `floors` to fewer than the number of rows.

    Returns
    -------
    ndarray of shape (rows,)
        True for prototypes.
    """
    search = _Search(_closeness(squared), y, worth, floors, size)
    search.fill()
    search.drop(size // 2)
    search.fill()
    return search.chosen


def _closeness(squared: Floats) -> Floats:
    """Return c[j, i]: about 1/r if j is the r-th nearest row to i, and 0 for i itself."""
    n_rows = len(squared)
    closeness = squared.astype(np.float32)
    np.fill_diagonal(closeness, np.inf)
    # The r-th neighbour's distance grows as a power of r; two ranks give the exponent.
    near, far = min(3, (n_rows - 1) // 4), min(31, (n_rows - 1) // 2)
    sample = np.maximum(np.sort(closeness[:: max(n_rows // 64, 1)], axis=1)[:, :-1], 0)
    # The cushion keeps duplicates, and rounding errors around 0, from being infinitely close.
    cushion = max(0.1 * float(sample[:, near].mean()), 1e-6 * float(sample.mean()), 1e-30)
    growth = float(np.log((sample[:, far] + cushion) / (sample[:, near] + cushion)).mean())
    exponent = float(np.log((far + 1) / (near + 1))) / growth if growth > 1e-3 else 1.0

    closeness += cushion
    np.log(np.maximum(closeness, cushion, out=closeness), out=closeness)
    closeness -= closeness.min(axis=0)
    closeness *= -exponent
    np.exp(np.maximum(closeness, _LOG_FLOOR, out=closeness), out=closeness)
    np.fill_diagonal(closeness, 0)
    return closeness


class _Search:
    """The state of the search. Matrices are indexed [voter, row]."""

    def __init__(self, closeness: Floats, y: Ints, worth: Floats, floors: Ints, size: int) -> None:
        self.y, self.floors, self.size = y, floors, size
        self.batch = -(-size // _BATCHES)
        self.chosen = np.zeros(len(y), dtype=bool)
        own = (np.arange(len(floors))[:, None] == y).astype(np.float32)
        heard = own * worth.astype(np.float32) @ closeness
        heard /= np.maximum(heard.sum(axis=0), 1e-30)
        #: [class, row]: what it is worth to give the row that class.
        self.reward = (((1 - _DOUBT) * own + _DOUBT * heard) * worth).astype(np.float32)
        # The r-th nearest prototype's vote weighs about 1/r³, in any dimension.
        self.votes = np.square(closeness)
        self.votes *= closeness
        self._scratch = closeness
        self._groups = [slice(*ends) for ends in pairwise([*run_starts(y), len(y)])]

    def _poll(self) -> tuple[Ints, Floats, Floats, Floats]:
        """Return the prototypes, their votes, the votes' rewards, and each row's total vote."""
        prototypes = np.flatnonzero(self.chosen)
        votes = self.votes[prototypes]
        return prototypes, votes, self.reward[self.y[prototypes]], votes.sum(axis=0) + _SILENCE

    def fill(self) -> None:
        """Add the best rows until the block has its prototypes."""
        while room := self.size - int(self.chosen.sum()):
            prototypes, votes, rewards, total = self._poll()
            merit = np.einsum("ij,ij->j", votes, rewards) / total
            # A newcomer takes this share of each row's vote, and moves its merit by as much.
            share, gain = self._scratch, np.empty(len(self.y), dtype=np.float32)
            for reward, group in zip(self.reward, self._groups, strict=True):
                np.add(self.votes[group], total, out=share[group])
                np.divide(self.votes[group], share[group], out=share[group])
                gain[group] = share[group] @ (reward - merit)

            owed = np.maximum(
                self.floors - np.bincount(self.y[prototypes], None, len(self.floors)), 0
            )
            free = room - int(owed.sum())
            rows = np.flatnonzero(~self.chosen & ((free > 0) | (owed[self.y] > 0)))
            rows = rows[np.argsort(-gain[rows], kind="stable")[: 4 * self.batch]]
            rows = rows[_distinct(share[rows])]
            is_owed = occurrence(self.y[rows]) < owed[self.y[rows]]
            self.chosen[rows[is_owed | (np.cumsum(~is_owed) <= free)][: self.batch]] = True

    def drop(self, count: int) -> None:
        """Remove the prototypes that would be missed least."""
        while count:
            prototypes, votes, rewards, total = self._poll()
            merit = np.einsum("ij,ij->j", votes, rewards) / total
            share = votes / total
            # A row's loudest voter may hold all but a rounding error, so poll again without it.
            quiet = share <= 0.5
            votes *= quiet
            without = np.einsum("ij,ij->j", votes, rewards) / (votes.sum(axis=0) + _SILENCE)
            loss = np.einsum("ij,ij->i", votes / (total - votes), rewards - merit)
            loss += ~quiet @ (merit - without)

            order = np.argsort(loss, kind="stable")[: 4 * self.batch]
            dropped = order[_distinct(share[order])][: min(count, self.batch)]
            self.chosen[prototypes[dropped]] = False
            count -= len(dropped)


def _distinct(effects: Floats) -> Bools:
    """Mark the rows of `effects` that overlap with no earlier row; the first always counts."""
    effects = np.maximum(effects, 1e-9)  # smaller ones would multiply to subnormals
    products = effects @ effects.T
    lengths = np.sqrt(products.diagonal())
    return np.asarray(~np.triu(products > _OVERLAP * np.outer(lengths, lengths), 1).any(axis=0))
