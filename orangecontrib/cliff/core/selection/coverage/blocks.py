"""Split points into blocks of nearby ones, and work on each block alone."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, random_sample, slices
from orangecontrib.cliff.core.distances.pairwise import DistancesTo
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

#: The rows in a block. Time grows in proportion, and larger blocks choose hardly better.
BLOCK_ROWS = 512
#: A table of up to this many rows is not split at all.
WHOLE_ROWS = 1024

_SAMPLE_ROWS = 256
_ITERATIONS = 3
# From this many values in a row, measuring a block takes long enough to need cancelling.
_WIDE = 1000

_Result = TypeVar("_Result")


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


def blocks_of(points: Points, rows: Ints, progress: Progress) -> list[Ints]:
    """Split the given rows into blocks of the usual size, and return positions in `rows`."""
    size = BLOCK_ROWS if len(rows) > WHOLE_ROWS else WHOLE_ROWS
    return [np.searchsorted(rows, block) for block in split_blocks(points, rows, size, progress)]


def map_blocks(
    work: Callable[[int, Progress], _Result], n_blocks: int, points: Points, progress: Progress
) -> list[_Result]:
    """Call ``work(index, progress)`` for each block, in a way that is quick to cancel.

    Ordinary blocks take milliseconds, so they run in threads and report when they end. A single
    block or a wide one can take longer, so it runs in the caller's thread and reports as it goes.
    """
    if n_blocks > 1 and points.stored_per_row < _WIDE:
        return map_threads(lambda index: work(index, silent), range(n_blocks), progress)
    return [
        work(index, stage(progress, index / n_blocks, (index + 1) / n_blocks))
        for index in range(n_blocks)
    ]


def squared_within(points: Points, rows: Ints, progress: Progress) -> Floats:
    """Return the squared distances between the given rows, in single precision."""
    block = points[rows]
    distances = DistancesTo(block)
    if points.stored_per_row < _WIDE:
        return distances.squared(block).astype(np.float32)
    squared = np.empty((len(rows), len(rows)), dtype=np.float32)
    for chunk in slices(len(rows), 8 * CHUNK_CELLS // points.stored_per_row):
        progress(chunk.start / len(rows))
        squared[chunk] = distances.squared(block[chunk])
    return squared
