"""Coverage without a target: the rows that leave all rows closest to one of them.

This is the k-medoids problem. Each block is solved greedily, the prototypes go to the blocks
where they gain most, and swaps then improve the result across the blocks' borders.
"""

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, occurrence
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.neighbors import NeighborSearch, split_blocks
from orangecontrib.cliff.core.selection.unique_rows import (
    BLOCK_ROWS,
    UniqueRows,
    blocks_of,
    map_blocks,
    squared_within,
)
from orangecontrib.cliff.core.work import Progress, stage

# Below one prototype for this many rows, a block would get too few to serve all its clusters.
_FEW = 128
# A shortlist is then made first, with one of this many rows.
_SHORTLIST = 16
# Swapping ends after this many rounds, or after one that shortens the distances by less than this.
_ROUNDS, _LEAST_GAIN = 5, 0.002


def choose_medoids(points: Points, unique: UniqueRows, size: int, progress: Progress) -> Ints:
    """Choose the rows with the least weighted distance from each row to its nearest one."""
    blocks = blocks_of(points, unique.rows, stage(progress, 0, 0.05))
    if len(blocks) == 1:
        whole = _Medoids(points, unique.rows, unique.weights, stage(progress, 0.05, 0.3))
        whole.grow(size, stage(progress, 0.3, 0.5))
        return unique.rows[whole.swap(_ROUNDS, stage(progress, 0.5, 1))]
    if size * _FEW < len(unique):
        shortlist = _shortlist(points, unique, blocks, stage(progress, 0.05, 0.8))
        return choose_medoids(points, shortlist, size, stage(progress, 0.8, 1))
    kept = _greedy(points, unique, blocks, size, stage(progress, 0.05, 0.4))
    return unique.rows[_improve(points, unique, kept, stage(progress, 0.4, 1))]


class _Medoids:
    """The prototypes of one block, and how much each other row would gain as one more."""

    def __init__(self, points: Points, rows: Ints, weights: Floats, progress: Progress) -> None:
        distances = squared_within(points, rows, progress)
        self._distances = np.sqrt(np.abs(distances, out=distances), out=distances)
        np.fill_diagonal(distances, 0)
        self._weights = weights.astype(np.float32)
        self._chosen = np.zeros(len(rows), dtype=bool)
        # Each row has its nearest prototype and its distance, at first beyond all others.
        self.owners = np.zeros(len(rows), dtype=np.intp)
        self._nearest = np.full(len(rows), 1.01 * distances.max(), dtype=np.float32)
        self._gains = self._weights.astype(float) @ self._nearest - self._weights @ distances

    def start_from(self, prototypes: Ints) -> None:
        """Take these rows as the first prototypes."""
        self._chosen[prototypes] = True
        self._reassign(np.arange(len(self._chosen)))

    def grow(self, size: int, progress: Progress) -> tuple[Ints, Floats]:
        """Add the best row `size` times. Return those rows and what each gained."""
        added, gains = np.zeros(size, dtype=np.intp), np.zeros(size)
        for done in range(size):
            progress(done / size)
            added[done], gains[done] = self._add_best()
        return added, gains

    def swap(self, rounds: int, progress: Progress) -> Ints:
        """Replace each prototype in turn with the best row, and return the prototypes."""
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
        is_closer = self._distances[best] < self._nearest
        is_closer[best] = True
        self._move(is_closer.nonzero()[0], best)
        return best, gain

    def _reassign(self, rows: Ints) -> None:
        prototypes = np.flatnonzero(self._chosen)
        self._move(rows, prototypes[self._distances[rows][:, prototypes].argmin(axis=1)])

    def _move(self, rows: Ints, owners: Ints | int) -> None:
        """Give some rows another prototype, and update their part of every row's gain."""
        distances, weights = self._distances[rows], self._weights[rows]
        old, new = self._nearest[rows], self._distances[rows, owners]
        # A row at distance d gains nearest - min(d, nearest).
        self._gains += weights @ np.minimum(distances, old[:, None])
        self._gains -= weights @ np.minimum(distances, new[:, None], out=distances)
        self._gains += weights @ (new - old)
        self.owners[rows], self._nearest[rows] = owners, new


def _shortlist(
    points: Points, unique: UniqueRows, blocks: list[Ints], progress: Progress
) -> UniqueRows:
    """Merge each block's rows into a few of them."""
    owners = np.arange(len(unique))

    def shorten(index: int, report: Progress) -> None:
        block = blocks[index]
        medoids = _Medoids(points, unique.rows[block], unique.weights[block], stage(report, 0, 0.5))
        medoids.grow(len(block) // _SHORTLIST, stage(report, 0.5, 1))
        owners[block] = block[medoids.owners]

    map_blocks(shorten, len(blocks), points, progress)
    return unique.pooled(*np.unique(owners, return_inverse=True))


def _greedy(
    points: Points, unique: UniqueRows, blocks: list[Ints], size: int, progress: Progress
) -> Ints:
    """List each block's best rows, and take those that gain most, whatever their block."""
    lengths = np.array([len(block) for block in blocks])
    listed = np.minimum(int(1.3 * size / len(blocks)) + 4, lengths)
    lists: dict[int, tuple[Ints, Floats]] = {}
    short = np.arange(len(blocks))

    def list_best(place: int, report: Progress) -> None:
        index = int(short[place])
        block = blocks[index]
        medoids = _Medoids(points, unique.rows[block], unique.weights[block], stage(report, 0, 0.5))
        added, gains = medoids.grow(listed[index], stage(report, 0.5, 1))
        # Nothing else is known to be near a block, so it always gets its first row.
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


def _improve(points: Points, unique: UniqueRows, kept: Ints, progress: Progress) -> Ints:
    """Swap prototypes within groups that change from round to round, while that pays."""
    best, least = kept, np.inf
    for done in range(_ROUNDS + 1):
        report = stage(progress, 1 - 0.6**done, 1 - 0.6 ** (done + 1))
        search = NeighborSearch(points[unique.rows[kept]])
        owners, squared = search.nearest(points, unique.rows, stage(report, 0, 0.3))
        owners[kept], squared[kept] = np.arange(len(kept)), 0
        cost = float(unique.weights @ np.sqrt(squared))
        if cost > least * (1 - _LEAST_GAIN) or done == _ROUNDS:
            return kept if cost < least else best
        best, least = kept, cost
        kept = _swap_in_groups(points, unique, kept, owners, done, stage(report, 0.3, 1))
    return best


def _swap_in_groups(
    points: Points, unique: UniqueRows, kept: Ints, owners: Ints, seed: int, progress: Progress
) -> Ints:
    """Form groups of nearby prototypes, and swap within the rows that each group serves."""
    usual = -(-len(unique) // len(kept))
    groups = split_blocks(points, unique.rows[kept], BLOCK_ROWS // usual, seed=seed)
    group_of = np.zeros(len(kept), dtype=np.intp)
    for index, group in enumerate(groups):
        group_of[np.searchsorted(unique.rows[kept], group)] = index

    # A prototype with very many rows keeps a sample of them, which carries the weight of all.
    is_kept = np.isin(np.arange(len(unique)), kept)
    order = np.random.default_rng(seed).permutation(len(unique))
    members = order[is_kept[order] | (occurrence(owners[order]) < 3 * usual)]
    scale = np.bincount(owners, unique.weights) / np.bincount(
        owners[members], unique.weights[members]
    )
    members = members[np.argsort(group_of[owners[members]], kind="stable")]
    blocks = np.split(members, np.cumsum(np.bincount(group_of[owners[members]]))[:-1])

    def swap(index: int, report: Progress) -> Ints:
        block = blocks[index]
        weights = unique.weights[block] * scale[owners[block]]
        medoids = _Medoids(points, unique.rows[block], weights, stage(report, 0, 0.5))
        medoids.start_from(np.flatnonzero(is_kept[block]))
        return np.asarray(block[medoids.swap(1, stage(report, 0.5, 1))])

    return np.sort(np.concatenate(map_blocks(swap, len(blocks), points, progress)))
