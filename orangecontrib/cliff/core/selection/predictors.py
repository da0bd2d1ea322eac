"""Coverage with a target: the rows from which a nearest neighbour predicts the others best.

Each block is searched alone. A prototype votes for its own target, with a weight that falls steeply
with distance. That is a smooth stand-in for a nearest neighbour. A row's *expected* reward is the
mean reward of the votes on it. The search adds the prototypes that raise the sum of those most.
It then drops the weaker half and refills.
"""

from itertools import combinations
from math import comb

import numpy as np

from orangecontrib.cliff.core.arrays import (
    Bools,
    Floats,
    Ints,
    occurrence,
    random_sample,
)
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.selection.quota import apportion
from orangecontrib.cliff.core.selection.unique_rows import (
    UniqueRows,
    blocks_of,
    map_blocks,
    squared_within,
)
from orangecontrib.cliff.core.work import Progress, stage

# Below one prototype for this many rows, a block would get too few to serve all its clusters.
_FEW = 32
# A shortlist is then made first, with one of this many rows.
_SHORTLIST = 8
# This share of the prototypes goes to the blocks by their size, and the rest by their need.
_BY_SIZE = 0.75
# A prototype's vote on its own row.
_CLASS_OWN_VOTE, _NUMERIC_OWN_VOTE = 0.05, 0.3
# How often half the prototypes are dropped and refilled. With classes, once gains nearly all.
_CLASS_REFILLS, _NUMERIC_REFILLS = 1, 4
# With classes, a refill adds a sixth to the time, which would be felt beyond this many rows.
_REFILLED_ROWS = 20_000
# From this many repeats on average, new rows will be like the known ones, and need no smoothing.
_OFTEN = 4

# This much of a row's label is replaced by its neighbours' labels, which blunts wrong labels.
_LABEL_SMOOTHING = 0.35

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


def choose_predictors(
    points: Points, unique: UniqueRows, floors: Ints, size: int, progress: Progress
) -> Ints:
    """Return the `size` rows that predict the target of the others best.

    `floors` has the fewest prototypes of each class, at most its number of unique rows.
    """
    blocks = blocks_of(points, unique.rows, stage(progress, 0, 0.05))
    if len(blocks) == 1 or size * _FEW >= len(unique):
        kept, _ = _cover(points, unique, blocks, floors, size, stage(progress, 0.05, 1))
        return unique.rows[kept]
    available = np.bincount(unique.classes, minlength=len(floors))
    reserved = np.minimum(floors * (_FEW // _SHORTLIST), available)
    length = len(unique) // _SHORTLIST
    kept, owners = _cover(points, unique, blocks, reserved, length, stage(progress, 0.05, 0.85))
    shortlist = unique.pooled(kept, np.searchsorted(kept, owners))
    return choose_predictors(points, shortlist, floors, size, stage(progress, 0.85, 1))


def _cover(
    points: Points,
    unique: UniqueRows,
    blocks: list[Ints],
    floors: Ints,
    size: int,
    progress: Progress,
) -> tuple[Ints, Ints]:
    """Search each block alone. Return the chosen rows, and each row's nearest one."""
    block_floors, block_sizes = _allot(unique, blocks, floors, size)
    repeats = unique.counts / unique.counts.min()
    owners = np.arange(len(unique))

    def cover(index: int, report: Progress) -> Ints:
        block, seats = blocks[index], int(block_sizes[index])
        if seats in (0, len(block)):
            return block[:seats]
        block = block[np.argsort(unique.classes[block], kind="stable")]
        present, classes = np.unique(unique.classes[block], return_inverse=True)
        squared = squared_within(points, unique.rows[block], stage(report, 0, 0.5))
        is_exact = (
            len(blocks) == 1 and repeats.mean() >= _OFTEN and is_enumerable(len(block), seats)
        )
        closeness = closeness_of(squared.copy() if is_exact else squared)
        sums = unique.sums[block][:, present].toarray().T
        if unique.values is None:
            rewards = class_rewards(classes, sums, closeness, repeats[block])
            own_vote = _CLASS_OWN_VOTE
            refills = _CLASS_REFILLS if len(unique) <= _REFILLED_ROWS else 0
        else:
            weights = unique.weights[block]
            rewards = numeric_rewards(unique.values[block], sums[0] / weights, weights)
            own_vote, refills = _NUMERIC_OWN_VOTE, _NUMERIC_REFILLS
        if is_exact:
            return block[best_subset(squared, rewards, classes, block_floors[0, present], seats)]
        # A row that is repeated will be met again, so being its own prototype counts for more.
        own_votes = own_vote * np.minimum(repeats[block], 30) ** 3
        search = Search(closeness, own_votes, rewards, classes, block_floors[index, present])
        chosen = search.run(seats, refills, stage(report, 0.5, 1))
        owners[block] = block[chosen[search.owners(chosen)]]
        return block[chosen]

    kept = map_blocks(cover, len(blocks), points, progress)
    return np.sort(np.concatenate(kept)), owners


def _claims(unique: UniqueRows, blocks: list[Ints]) -> Floats:
    """Return each block's claim to prototypes. Its need is the error that one alone would leave."""

    def need(block: Ints) -> float:
        weights = unique.weights[block]
        if unique.values is None:
            return float(weights.sum() - np.bincount(unique.classes[block], weights).max())
        values = unique.values[block]
        return float(weights @ (values - np.average(values, weights=weights)) ** 2)

    by_size = np.array([len(block) for block in blocks]) / len(unique)
    needs = np.array([need(block) for block in blocks])
    return np.asarray(_BY_SIZE * by_size + (1 - _BY_SIZE) * needs / (needs.sum() or 1))


def _allot(unique: UniqueRows, blocks: list[Ints], floors: Ints, size: int) -> tuple[Ints, Ints]:
    """Return each block's fewest prototypes of each class, and its number of prototypes."""
    if len(blocks) == 1:
        return floors[None], np.array([size])
    counts = np.array([np.bincount(unique.classes[each], None, len(floors)) for each in blocks])
    lengths = counts.sum(axis=1)
    claims = _claims(unique, blocks)
    block_floors = np.zeros_like(counts)
    for label in np.flatnonzero(floors):
        own = counts[:, label]
        block_floors[:, label] = apportion(int(floors[label]), claims * own / lengths, own)
    return block_floors, apportion(size, claims, lengths, block_floors.sum(axis=1))


def class_rewards(classes: Ints, sums: Floats, closeness: Floats, repeats: Floats) -> Floats:
    """Return what each row gives for each voter's class: its own weight in that class, smoothed.

    `sums` has the weights, by class and row. A row with more `repeats` is smoothed less.
    """
    nearby = sums.astype(np.float32) @ closeness
    nearby /= np.maximum(nearby.sum(axis=0), 1e-30)
    smoothing = _LABEL_SMOOTHING / repeats
    smoothed = (1 - smoothing) * sums + smoothing * nearby * sums.sum(axis=0)
    return np.asarray(smoothed.astype(np.float32)[classes])


def numeric_rewards(values: Floats, means: Floats, weights: Floats) -> Floats:
    """Return what each row gives for each voter's value: its weight, less the squared error.

    The error is from the row's mean target, in units of the block's range.
    """
    span = np.ptp(np.concatenate([values, means])) or 1.0
    errors = (values[:, None] - means) / span
    return np.asarray((1 - errors**2) * weights, dtype=np.float32)


def is_enumerable(n_rows: int, size: int) -> bool:
    """Tell whether `best_subset` is quick."""
    return size <= 8 and comb(n_rows, size) * size * n_rows <= _EXHAUSTIVE


def best_subset(squared: Floats, rewards: Floats, classes: Ints, floors: Ints, size: int) -> Ints:
    """Try every subset with a true nearest neighbour, and return the best.

    A row that is equally near to several prototypes gets the worst of their rewards. So the
    subset that wins does not rely on how a tie is broken.
    """
    subsets = np.array(list(combinations(range(len(classes)), size)))
    counts = (classes[subsets][..., None] == np.arange(len(floors))).sum(axis=1)
    subsets = subsets[(counts >= floors).all(axis=1)]
    distances = squared[subsets].clip(0)
    is_nearest = distances <= distances.min(axis=1, keepdims=True) * (1 + _TIE)
    gained = rewards[subsets]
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
    epsilon = max(0.02 * float(sample[:, near].mean()), 1e-6 * float(sample.mean()), 1e-30)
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
    rewards : ndarray of shape (rows, rows)
        What the votes are worth. None is negative.
    classes : ndarray of shape (rows,)
        The rows' classes, numbered from 0.
    floors : ndarray of shape (classes,)
        The fewest prototypes of each class.
    """

    def __init__(
        self, closeness: Floats, own_votes: Floats, rewards: Floats, classes: Ints, floors: Ints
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
        votes, rewards = self._votes[prototypes], self._rewards[prototypes]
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
            gains = np.einsum("ij,ij->i", shares, self._rewards) - shares @ expected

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
