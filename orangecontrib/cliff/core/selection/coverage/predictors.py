"""Coverage with a target: the sites from which a nearest neighbour predicts the others best."""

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
from orangecontrib.cliff.core.selection.coverage.search import Search, closeness_of
from orangecontrib.cliff.core.selection.coverage.sites import Sites
from orangecontrib.cliff.core.selection.quota import apportion
from orangecontrib.cliff.core.work import Progress, stage

# Below one prototype for this many sites, a block would get too few to serve all its clusters.
_FEW = 32
# A shortlist is then made first, with one of this many sites.
_SHORTLIST = 8
# This share of the prototypes goes to the blocks by their size, and the rest by their need.
_BY_SIZE = 0.5
# A prototype's vote on its own row, and how often half the prototypes are dropped and refilled.
_CLASS_OWN_VOTE, _CLASS_REFILLS = 0.05, 1
_NUMERIC_OWN_VOTE, _NUMERIC_REFILLS = 0.3, 4


def choose_predictors(
    points: Points, sites: Sites, floors: Ints, size: int, progress: Progress
) -> Ints:
    """Choose the sites that predict the target of the others best.

    Parameters
    ----------
    points : Points
        All training rows.
    sites : Sites
        The sites to choose from.
    floors : ndarray of shape (classes,)
        The fewest prototypes of each class, at most its number of sites.
    size : int
        How many to choose, from the sum of `floors` to the number of sites.
    progress : callable
        Progress callback.

    Returns
    -------
    ndarray
        The rows of the chosen sites.
    """
    blocks = blocks_of(points, sites.rows, stage(progress, 0, 0.05))
    if len(blocks) == 1 or size * _FEW >= len(sites):
        kept, _ = _cover(points, sites, blocks, floors, size, stage(progress, 0.05, 1))
        return sites.rows[kept]
    available = np.bincount(sites.classes, minlength=len(floors))
    reserved = np.minimum(floors * (_FEW // _SHORTLIST), available)
    length = len(sites) // _SHORTLIST
    kept, owners = _cover(points, sites, blocks, reserved, length, stage(progress, 0.05, 0.85))
    shortlist = sites.pooled(kept, np.searchsorted(kept, owners))
    return choose_predictors(points, shortlist, floors, size, stage(progress, 0.85, 1))


def _cover(
    points: Points, sites: Sites, blocks: list[Ints], floors: Ints, size: int, progress: Progress
) -> tuple[Ints, Ints]:
    """Search each block alone. Return the chosen sites, and each site's nearest one."""
    claims = _claims(points, sites, blocks, size / len(sites), stage(progress, 0, 0.1))
    block_floors, block_sizes = _allot(sites, blocks, claims, floors, size)
    repeats = sites.counts / sites.counts.min()
    owners = np.arange(len(sites))

    def cover(index: int, report: Progress) -> Ints:
        block, seats = blocks[index], int(block_sizes[index])
        if seats in (0, len(block)):
            return block[:seats]
        block = block[np.argsort(sites.classes[block], kind="stable")]
        present, classes = np.unique(sites.classes[block], return_inverse=True)
        closeness = closeness_of(squared_within(points, sites.rows[block], stage(report, 0, 0.5)))
        sums = sites.sums_of(block, present)
        rewards: Rewards
        if sites.values is None:
            rewards = ClassRewards(classes, sums, closeness, repeats[block])
            own_vote, refills = _CLASS_OWN_VOTE, _CLASS_REFILLS
        else:
            weights = sites.weights[block]
            rewards = NumericRewards(sites.values[block], sums[0] / weights, weights)
            own_vote, refills = _NUMERIC_OWN_VOTE, _NUMERIC_REFILLS
        # A row that is repeated will be met again, so being its own prototype counts for more.
        own_votes = own_vote * np.minimum(repeats[block], 30) ** 3
        search = Search(closeness, own_votes, rewards, classes, block_floors[index, present])
        chosen = search.run(seats, refills, stage(report, 0.5, 1))
        owners[block] = block[chosen[search.loudest(chosen)]]
        return block[chosen]

    kept = map_blocks(cover, len(blocks), points, stage(progress, 0.1, 1))
    return np.sort(np.concatenate(kept)), owners


def _claims(
    points: Points, sites: Sites, blocks: list[Ints], share: float, progress: Progress
) -> Floats:
    """Return each block's claim to prototypes.

    A block's need is the error that a random sample of its sites makes on the others.
    """

    def need(index: int, report: Progress) -> float:
        report(0)
        block = blocks[index]
        sample = block[random_sample(len(block), int(np.clip(share * len(block), 1, 128)), index)]
        squared = DistancesTo(points[sites.rows[sample]]).squared(points[sites.rows[block]])
        # Single precision keeps rounding errors from deciding between equal distances.
        nearest = sample[squared.astype(np.float32).argmin(axis=1)]
        if sites.values is None:
            return float(sites.weights[block] @ (sites.classes[nearest] != sites.classes[block]))
        return float(sites.weights[block] @ (sites.values[nearest] - sites.values[block]) ** 2)

    by_size = np.array([len(block) for block in blocks]) / len(sites)
    if len(blocks) == 1:
        return np.ones(1)
    needs = np.array(map_blocks(need, len(blocks), points, progress))
    return np.asarray(_BY_SIZE * by_size + (1 - _BY_SIZE) * needs / (needs.sum() or 1))


def _allot(
    sites: Sites, blocks: list[Ints], claims: Floats, floors: Ints, size: int
) -> tuple[Ints, Ints]:
    """Return each block's fewest prototypes of each class, and its number of prototypes."""
    if len(blocks) == 1:
        return floors[None], np.array([size])
    counts = np.array([np.bincount(sites.classes[each], None, len(floors)) for each in blocks])
    lengths = counts.sum(axis=1)
    block_floors = np.zeros_like(counts)
    for label in np.flatnonzero(floors):
        own = counts[:, label]
        block_floors[:, label] = apportion(int(floors[label]), claims * own / lengths, own)
    return block_floors, apportion(size, claims, lengths, block_floors.sum(axis=1))
