"""Coverage with a target: the rows from which a nearest neighbour predicts the others best."""

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, random_sample
from orangecontrib.cliff.core.distances.pairwise import DistancesTo
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.selection.coverage.blocks import blocks_of, map_blocks, squared_within
from orangecontrib.cliff.core.selection.coverage.rewards import (
    ClassRewards,
    NumericRewards,
    Rewards,
)
from orangecontrib.cliff.core.selection.coverage.search import (
    Search,
    best_subset,
    closeness_of,
    is_enumerable,
)
from orangecontrib.cliff.core.selection.coverage.unique_rows import UniqueRows
from orangecontrib.cliff.core.selection.quota import apportion
from orangecontrib.cliff.core.work import Progress, stage

# Below one prototype for this many rows, a block would get too few to serve all its clusters.
_FEW = 32
# A shortlist is then made first, with one of this many rows.
_SHORTLIST = 8
# This share of the prototypes goes to the blocks by their size, and the rest by their need.
_BY_SIZE = 0.5
# A prototype's vote on its own row.
_CLASS_OWN_VOTE, _NUMERIC_OWN_VOTE = 0.05, 0.3
# How often half the prototypes are dropped and refilled. With classes that gains next to nothing.
_NUMERIC_REFILLS = 4
# From this many repeats on average, new rows will be like the known ones, and need no smoothing.
_OFTEN = 4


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
    claims = _claims(points, unique, blocks, size / len(unique), stage(progress, 0, 0.1))
    block_floors, block_sizes = _allot(unique, blocks, claims, floors, size)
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
        sums = unique.sums_of(block, present)
        rewards: Rewards
        if unique.values is None:
            rewards = ClassRewards(classes, sums, closeness, repeats[block])
            own_vote, refills = _CLASS_OWN_VOTE, 0
        else:
            weights = unique.weights[block]
            rewards = NumericRewards(unique.values[block], sums[0] / weights, weights)
            own_vote, refills = _NUMERIC_OWN_VOTE, _NUMERIC_REFILLS
        if is_exact:
            return block[best_subset(squared, rewards, classes, block_floors[0, present], seats)]
        # A row that is repeated will be met again, so being its own prototype counts for more.
        own_votes = own_vote * np.minimum(repeats[block], 30) ** 3
        search = Search(closeness, own_votes, rewards, classes, block_floors[index, present])
        chosen = search.run(seats, refills, stage(report, 0.5, 1))
        owners[block] = block[chosen[search.owners(chosen)]]
        return block[chosen]

    kept = map_blocks(cover, len(blocks), points, stage(progress, 0.1, 1))
    return np.sort(np.concatenate(kept)), owners


def _claims(
    points: Points, unique: UniqueRows, blocks: list[Ints], share: float, progress: Progress
) -> Floats:
    """Return each block's claim to prototypes.

    A block's need is the error that a random sample of its rows makes on the others.
    """

    def need(index: int, report: Progress) -> float:
        report(0)
        block = blocks[index]
        sample = block[random_sample(len(block), int(np.clip(share * len(block), 1, 128)), index)]
        squared = DistancesTo(points[unique.rows[sample]]).squared(points[unique.rows[block]])
        # Single precision keeps rounding errors from deciding between equal distances.
        nearest = sample[squared.astype(np.float32).argmin(axis=1)]
        if unique.values is None:
            return float(unique.weights[block] @ (unique.classes[nearest] != unique.classes[block]))
        return float(unique.weights[block] @ (unique.values[nearest] - unique.values[block]) ** 2)

    by_size = np.array([len(block) for block in blocks]) / len(unique)
    if len(blocks) == 1:
        return np.ones(1)
    needs = np.array(map_blocks(need, len(blocks), points, progress))
    return np.asarray(_BY_SIZE * by_size + (1 - _BY_SIZE) * needs / (needs.sum() or 1))


def _allot(
    unique: UniqueRows, blocks: list[Ints], claims: Floats, floors: Ints, size: int
) -> tuple[Ints, Ints]:
    """Return each block's fewest prototypes of each class, and its number of prototypes."""
    if len(blocks) == 1:
        return floors[None], np.array([size])
    counts = np.array([np.bincount(unique.classes[each], None, len(floors)) for each in blocks])
    lengths = counts.sum(axis=1)
    block_floors = np.zeros_like(counts)
    for label in np.flatnonzero(floors):
        own = counts[:, label]
        block_floors[:, label] = apportion(int(floors[label]), claims * own / lengths, own)
    return block_floors, apportion(size, claims, lengths, block_floors.sum(axis=1))
