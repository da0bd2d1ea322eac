"""Find the kept row that is nearest to each row."""

import numpy as np

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, random_sample, slices
from orangecontrib.cliff.core.distances.pairwise import DistancesTo
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.selection.coverage.blocks import split_blocks
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

#: A row is compared with about this many kept rows at most, which keeps the time linear.
CANDIDATES = 1024


def nearest_among(
    points: Points, rows: Ints, candidates: Ints, progress: Progress = silent
) -> tuple[Ints, Floats]:
    """Return each row's nearest candidate, as a position in them, and its squared distance."""
    distances = DistancesTo(points[candidates])

    def search(chunk: slice) -> tuple[Ints, Floats]:
        squared = distances.squared(points[rows[chunk]])
        nearest = squared.argmin(axis=1)
        return nearest, squared[np.arange(len(nearest)), nearest]

    height = 4 * CHUNK_CELLS // max(len(candidates), points.stored_per_row)
    nearest, squared = zip(*map_threads(search, slices(len(rows), height), progress), strict=True)
    return np.concatenate(nearest), np.maximum(np.concatenate(squared), 0)


def nearest_kept(
    points: Points, rows: Ints, kept: Ints, progress: Progress = silent
) -> tuple[Ints, Floats]:
    """Find each row's nearest kept row, in about linear time.

    Up to `CANDIDATES` kept rows the answer is exact. Beyond that the rows are split into
    regions, and a row looks only within its own.

    Parameters
    ----------
    points : Points
        All points.
    rows, kept : ndarray
        The rows to search for, and those among them that are kept, both in rising order.
    progress : callable
        Progress callback.

    Returns
    -------
    owners : ndarray of shape (rows,)
        Positions in `kept`. A kept row is its own owner, even if another is identical.
    squared : ndarray of shape (rows,)
        The squared distances to them.
    """
    owners, squared = np.zeros(len(rows), dtype=np.intp), np.zeros(len(rows))
    places = np.searchsorted(rows, kept)
    owners[places] = np.arange(len(kept))
    is_kept = np.zeros(len(rows), dtype=bool)
    is_kept[places] = True

    size = -(-len(rows) * CANDIDATES // len(kept))
    regions = split_blocks(points, rows, size, stage(progress, 0, 0.1))
    progress = stage(progress, 0.1, 1)
    for done, region in enumerate(regions):
        inside = np.searchsorted(rows, region)
        others, candidates = inside[~is_kept[inside]], owners[inside[is_kept[inside]]]
        if not len(candidates):
            candidates = random_sample(len(kept), CANDIDATES)
        if len(others):
            report = stage(progress, done / len(regions), (done + 1) / len(regions))
            nearest, squared[others] = nearest_among(points, rows[others], kept[candidates], report)
            owners[others] = candidates[nearest]
    return owners, squared
