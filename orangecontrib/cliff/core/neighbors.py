"""Find the prototype that is nearest to each row, and split points into blocks of nearby ones."""

from functools import cached_property

import numpy as np

from orangecontrib.cliff.core.arrays import (
    CHUNK_CELLS,
    Floats,
    Ints,
    members,
    random_sample,
    slices,
)
from orangecontrib.cliff.core.distances.points import DistancesTo, Points
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

#: Up to this many prototypes, each row is compared with all of them.
EXACT = 2048
#: Beyond that, it is compared with the candidates of its region.
CANDIDATES = 1024
# Squared distances that differ by less than this share are equal, and the first prototype wins.
_TIE = 1e-9
# A prototype is forgiven this share of its squared distance from its own centre. Otherwise those
# at the edge of the data would be no region's candidates.
_OUTLYING = 0.8
_TRIALS, _RECALL = 500, 0.97

# A block's longest direction is found from this many rows, in this many steps.
_SAMPLE_ROWS = 256
_ITERATIONS = 3


class NeighborSearch:
    """Searches among fixed prototypes, in a time that grows far more slowly than their number.

    Many prototypes are searched by region. Some are drawn as centres, a row belongs to the nearest
    of those, and its `n_candidates` are the prototypes in and around that region. So a row's
    result depends on no other row.
    """

    def __init__(self, prototypes: Points, n_candidates: int | None = None) -> None:
        self.prototypes, self._size = prototypes, n_candidates or CANDIDATES

    @cached_property
    def regions(self) -> tuple[Ints, Ints]:
        """The prototypes that are centres, and the candidates of each in rising order."""
        prototypes, total = self.prototypes, len(self.prototypes)
        centres = random_sample(total, min(8 * total // CANDIDATES, EXACT))
        distances = DistancesTo(prototypes)
        own = _OUTLYING * _nearest(prototypes, np.arange(total), prototypes[centres])[1]

        def candidates(chunk: slice) -> Ints:
            squared = distances.squared(prototypes[centres[chunk]]) - own
            return np.sort(np.argpartition(squared, self._size)[:, : self._size])

        chunks = slices(len(centres), max(4 * CHUNK_CELLS // total, 8))
        return centres, np.concatenate(map_threads(candidates, chunks))

    def nearest(
        self, points: Points, rows: Ints, progress: Progress = silent
    ) -> tuple[Ints, Floats]:
        """Return the nearest prototype of the given rows, and their squared distances to it."""
        if len(self.prototypes) <= EXACT:
            return _nearest(points, rows, self.prototypes, progress)
        nearest, squared = np.zeros(len(rows), dtype=np.intp), np.zeros(len(rows))

        def search(group: tuple[Ints, Ints]) -> None:
            places, candidates = group
            found, squared[places] = _nearest(points, rows[places], self.prototypes[candidates])
            nearest[places] = candidates[found]

        centres, candidates = self.regions
        region = _nearest(points, rows, self.prototypes[centres], stage(progress, 0, 0.2))[0]
        pairs = zip(members(region, len(centres)), candidates, strict=True)
        groups = [group for group in pairs if len(group[0])]
        map_threads(search, groups, stage(progress, 0.2, 1))
        return nearest, squared


def candidates_needed(prototypes: Points) -> int | None:
    """Return how many candidates nearly always include a row's nearest prototype.

    Some prototypes are held out to try this. It is None if comparing with all is about as quick.
    """
    total, size = len(prototypes), CANDIDATES
    if total <= EXACT:
        return None
    trials = random_sample(total, min(_TRIALS, total // 4), seed=1)
    others = prototypes[np.delete(np.arange(total), trials)]
    least = _nearest(prototypes, trials, others)[1]
    while 2 * size < len(others):
        found = NeighborSearch(others, size).nearest(prototypes, trials)[1]
        if np.isclose(found, least).mean() >= _RECALL:
            return size
        size *= 2
    return None


def _nearest(
    points: Points, rows: Ints, prototypes: Points, progress: Progress = silent
) -> tuple[Ints, Floats]:
    distances = DistancesTo(prototypes)

    def search(chunk: slice) -> tuple[Ints, Floats]:
        squared = distances.squared(points[rows[chunk]])
        least = squared.min(axis=1).clip(0)
        return (squared <= least[:, None] * (1 + _TIE)).argmax(axis=1), least

    chunks = slices(len(rows), CHUNK_CELLS // max(len(prototypes), points.stored_per_row // 4))
    nearest, squared = zip(*map_threads(search, chunks, progress), strict=True)
    return np.concatenate(nearest), np.concatenate(squared)


def split_blocks(
    points: Points, rows: Ints, size: int, progress: Progress = silent, seed: int | None = None
) -> list[Ints]:
    """Cut rows across their longest direction until the blocks are small enough.

    Parameters
    ----------
    points : Points
        All points.
    rows : ndarray
        The rows to split, in rising order.
    size : int
        The most rows in a block. The blocks come out about equal.
    progress : callable
        Progress callback.
    seed : int, optional
        If given, the directions are partly random, so that each seed gives other borders.

    Returns
    -------
    list of ndarray
        The rows of each block, in rising order.
    """

    def cut(block: Ints) -> list[Ints]:
        parts = -(-len(block) // size)
        if parts < 2:
            return [block]
        sample = points[block[random_sample(len(block), _SAMPLE_ROWS)]]
        direction = _long_direction(sample, seed)
        chunks = slices(len(block), CHUNK_CELLS // points.stored_per_row)
        places = np.concatenate([points[block[chunk]].dot(direction) for chunk in chunks])
        n_lower = len(block) * (parts // 2) // parts
        border = np.partition(places, n_lower)[n_lower]
        lower = places < border
        lower[np.flatnonzero(places == border)[: n_lower - lower.sum()]] = True
        return [block[lower], block[~lower]]

    blocks = [rows]
    levels = (max(len(rows) - 1, 0) // size).bit_length()
    for level in range(levels):
        report = stage(progress, level / levels, (level + 1) / levels)
        blocks = [half for halves in map_threads(cut, blocks, report) for half in halves]
    return blocks


def _long_direction(sample: Points, seed: int | None) -> Floats:
    """Approach the first principal axis by power iteration; with a seed, stop after one step."""
    if seed is None:
        places = np.zeros(len(sample))
        places[np.argmax(sample.norms())] = 1
    else:
        places = np.random.default_rng(seed).normal(size=len(sample))
    for _ in range(_ITERATIONS if seed is None else 1):
        direction = sample.combine(places - places.mean())
        direction /= abs(direction).max(initial=0) or 1
        places = sample.dot(direction).astype(float)
    return direction
