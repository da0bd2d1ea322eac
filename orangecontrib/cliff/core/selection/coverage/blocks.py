"""Work on each block of nearby points alone."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, slices
from orangecontrib.cliff.core.distances.pairwise import DistancesTo
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.neighbors.blocks import split_blocks
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

#: The rows in a block. Time grows in proportion, and larger blocks choose hardly better.
BLOCK_ROWS = 512
#: A table of up to this many rows is not split at all.
WHOLE_ROWS = 1024

# From this many values in a row, measuring a block takes long enough to need cancelling.
_WIDE = 1000

_Result = TypeVar("_Result")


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
