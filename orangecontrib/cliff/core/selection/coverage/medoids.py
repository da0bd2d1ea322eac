"""Coverage without a target: the sites that leave all rows closest to one of them.

This is the k-medoids problem. Each block is solved greedily, the prototypes go to the blocks
where they gain most, and swaps then improve the result across the blocks' borders.
"""

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, occurrence
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.selection.coverage.blocks import (
    BLOCK_ROWS,
    blocks_of,
    map_blocks,
    split_blocks,
    squared_within,
)
from orangecontrib.cliff.core.selection.coverage.sites import Sites
from orangecontrib.cliff.core.selection.nearest import nearest_kept
from orangecontrib.cliff.core.work import Progress, stage

# Below one prototype for this many sites, a block would get too few to serve all its clusters.
_FEW = 128
# A shortlist is then made first, with one of this many sites.
_SHORTLIST = 16
# Swapping ends after this many rounds, or after one that shortens the distances by less than this.
_ROUNDS, _LEAST_GAIN = 5, 0.002


def choose_medoids(points: Points, sites: Sites, size: int, progress: Progress) -> Ints:
    """Choose the sites with the least weighted distance from each site to its nearest one.

    Parameters
    ----------
    points : Points
        All training rows.
    sites : Sites
        The sites to choose from.
    size : int
        How many to choose, from 1 to the number of sites.
    progress : callable
        Progress callback.

    Returns
    -------
    ndarray
        The rows of the chosen sites.
    """
    blocks = blocks_of(points, sites.rows, stage(progress, 0, 0.05))
    if len(blocks) == 1:
        whole = _Medoids(points, sites.rows, sites.weights, stage(progress, 0.05, 0.3))
        whole.grow(size, stage(progress, 0.3, 0.5))
        return sites.rows[whole.swap(_ROUNDS, stage(progress, 0.5, 1))]
    if size * _FEW < len(sites):
        shortlist = _shortlist(points, sites, blocks, stage(progress, 0.05, 0.8))
        return choose_medoids(points, shortlist, size, stage(progress, 0.8, 1))
    kept = _greedy(points, sites, blocks, size, stage(progress, 0.05, 0.4))
    return sites.rows[_improve(points, sites, kept, stage(progress, 0.4, 1))]


class _Medoids:
    """The prototypes of one block, and how much each other site would gain as one more."""

    def __init__(self, points: Points, rows: Ints, weights: Floats, progress: Progress) -> None:
        distances = squared_within(points, rows, progress)
        self._distances = np.sqrt(np.abs(distances, out=distances), out=distances)
        np.fill_diagonal(distances, 0)
        self._weights = weights.astype(np.float32)
        self._chosen = np.zeros(len(rows), dtype=bool)
        # Each site has its nearest prototype and its distance, at first beyond all others.
        self.owners = np.zeros(len(rows), dtype=np.intp)
        self._reach = np.full(len(rows), 1.01 * distances.max(), dtype=np.float32)
        self._gains = self._weights.astype(float) @ self._reach - self._weights @ distances

    def start_from(self, prototypes: Ints) -> None:
        """Take these sites as the first prototypes."""
        self._chosen[prototypes] = True
        self._reassign(np.arange(len(self._chosen)))

    def grow(self, size: int, progress: Progress) -> tuple[Ints, Floats]:
        """Add the best site `size` times. Return those sites and what each gained."""
        added, gains = np.zeros(size, dtype=np.intp), np.zeros(size)
        for done in range(size):
            progress(done / size)
            added[done], gains[done] = self._add_best()
        return added, gains

    def swap(self, rounds: int, progress: Progress) -> Ints:
        """Replace each prototype in turn with the best site, and return the prototypes."""
        for done in range(rounds if self._chosen.sum() > 1 else 0):
            before = np.flatnonzero(self._chosen)
            for place, prototype in enumerate(before):
                progress((done + place / len(before)) / rounds)
                self._chosen[prototype] = False
                self._reassign(np.flatnonzero(self.owners == prototype))
                self._add_best()
            if self._chosen[before].all():
                break
        return np.flatnonzero(self._chosen)

    def _add_best(self) -> tuple[int, float]:
        best = int(np.where(self._chosen, -np.inf, self._gains).argmax())
        gain = float(self._gains[best])
        self._chosen[best] = True
        is_closer = self._distances[best] < self._reach
        is_closer[best] = True
        self._move(is_closer.nonzero()[0], best)
        return best, gain

    def _reassign(self, sites: Ints) -> None:
        prototypes = np.flatnonzero(self._chosen)
        self._move(sites, prototypes[self._distances[sites][:, prototypes].argmin(axis=1)])

    def _move(self, sites: Ints, owners: Ints | int) -> None:
        """Give some sites another prototype, and update their part of every site's gain."""
        distances, weights = self._distances[sites], self._weights[sites]
        old, new = self._reach[sites], self._distances[sites, owners]
        # A site at distance d gains reach - min(d, reach).
        self._gains += weights @ np.minimum(distances, old[:, None])
        self._gains -= weights @ np.minimum(distances, new[:, None], out=distances)
        self._gains += weights @ (new - old)
        self.owners[sites], self._reach[sites] = owners, new


def _shortlist(points: Points, sites: Sites, blocks: list[Ints], progress: Progress) -> Sites:
    """Merge each block's sites into a few of them."""
    owners = np.arange(len(sites))

    def shorten(index: int, report: Progress) -> None:
        block = blocks[index]
        medoids = _Medoids(points, sites.rows[block], sites.weights[block], stage(report, 0, 0.5))
        medoids.grow(len(block) // _SHORTLIST, stage(report, 0.5, 1))
        owners[block] = block[medoids.owners]

    map_blocks(shorten, len(blocks), points, progress)
    return sites.pooled(*np.unique(owners, return_inverse=True))


def _greedy(
    points: Points, sites: Sites, blocks: list[Ints], size: int, progress: Progress
) -> Ints:
    """List each block's best sites, and take those that gain most, whatever their block."""
    lengths = np.array([len(block) for block in blocks])
    listed = np.minimum(int(1.3 * size / len(blocks)) + 4, lengths)
    lists: dict[int, tuple[Ints, Floats]] = {}
    short = np.arange(len(blocks))

    def list_best(place: int, report: Progress) -> None:
        index = int(short[place])
        block = blocks[index]
        medoids = _Medoids(points, sites.rows[block], sites.weights[block], stage(report, 0, 0.5))
        added, gains = medoids.grow(listed[index], stage(report, 0.5, 1))
        # Nothing else is known to be near a block, so it always gets its first site.
        gains[0] = np.inf
        lists[index] = block[added], np.minimum.accumulate(gains)

    while True:
        map_blocks(list_best, len(short), points, stage(progress, 0, 0.7))
        progress = stage(progress, 0.7, 1)
        added, gains = (
            np.concatenate(part) for part in zip(*map(lists.get, range(len(blocks))), strict=True)
        )
        best = np.argsort(-gains, kind="stable")[:size]
        # A block whose whole list was taken may have more to offer.
        taken = np.bincount(np.repeat(np.arange(len(blocks)), listed)[best], minlength=len(blocks))
        short = np.flatnonzero((taken == listed) & (listed < lengths))
        if not len(short):
            return np.sort(added[best])
        listed[short] = np.minimum(3 * listed[short], lengths[short])


def _improve(points: Points, sites: Sites, kept: Ints, progress: Progress) -> Ints:
    """Swap prototypes within groups that change from round to round, while that pays."""
    best, least = kept, np.inf
    for done in range(_ROUNDS + 1):
        report = stage(progress, 1 - 0.6**done, 1 - 0.6 ** (done + 1))
        owners, squared = nearest_kept(points, sites.rows, sites.rows[kept], stage(report, 0, 0.3))
        cost = float(sites.weights @ np.sqrt(squared))
        if cost > least * (1 - _LEAST_GAIN) or done == _ROUNDS:
            return kept if cost < least else best
        best, least = kept, cost
        kept = _swap_in_groups(points, sites, kept, owners, done, stage(report, 0.3, 1))
    return best


def _swap_in_groups(
    points: Points, sites: Sites, kept: Ints, owners: Ints, seed: int, progress: Progress
) -> Ints:
    """Form groups of nearby prototypes, and swap within the sites that each group serves."""
    usual = -(-len(sites) // len(kept))
    groups = split_blocks(points, sites.rows[kept], BLOCK_ROWS // usual, seed=seed)
    group_of = np.zeros(len(kept), dtype=np.intp)
    for index, group in enumerate(groups):
        group_of[np.searchsorted(sites.rows[kept], group)] = index

    # A prototype with very many sites keeps a sample of them, which carries the weight of all.
    is_kept = np.isin(np.arange(len(sites)), kept)
    order = np.random.default_rng(seed).permutation(len(sites))
    members = order[is_kept[order] | (occurrence(owners[order]) < 3 * usual)]
    scale = np.bincount(owners, sites.weights) / np.bincount(
        owners[members], sites.weights[members]
    )
    members = members[np.argsort(group_of[owners[members]], kind="stable")]
    blocks = np.split(members, np.cumsum(np.bincount(group_of[owners[members]]))[:-1])

    def swap(index: int, report: Progress) -> Ints:
        block = blocks[index]
        weights = sites.weights[block] * scale[owners[block]]
        medoids = _Medoids(points, sites.rows[block], weights, stage(report, 0, 0.5))
        medoids.start_from(np.flatnonzero(is_kept[block]))
        return np.asarray(block[medoids.swap(1, stage(report, 0.5, 1))])

    return np.sort(np.concatenate(map_blocks(swap, len(blocks), points, progress)))
