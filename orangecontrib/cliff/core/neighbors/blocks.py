"""Split points into blocks of nearby ones."""

import numpy as np

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, random_sample, slices
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

_SAMPLE_ROWS = 256
_ITERATIONS = 3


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
