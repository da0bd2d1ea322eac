"""Find the prototype that is nearest to each row."""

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
from orangecontrib.cliff.core.distances.pairwise import DistancesTo
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

#: Up to this many prototypes, each row is compared with all of them.
EXACT = 2048
#: Beyond that, it is compared with the candidates of its region.
CANDIDATES = 1024
# Squared distances that differ by less than this share are equal, and the first prototype wins.
_TIE = 1e-9


class NeighborSearch:
    """Searches among fixed prototypes, in a time that grows far more slowly than their number.

    Many prototypes are searched by region. A row belongs to the nearest of some random centres,
    and its candidates are the prototypes nearest to that centre. So a row's result depends on no
    other row.
    """

    def __init__(self, prototypes: Points) -> None:
        self.prototypes = prototypes

    @cached_property
    def _regions(self) -> tuple[Points, Ints]:
        """The centres, and the candidates of each in rising order."""
        total = len(self.prototypes)
        centres = self.prototypes[random_sample(total, min(8 * total // CANDIDATES, EXACT))]
        distances = DistancesTo(self.prototypes)

        def candidates(chunk: slice) -> Ints:
            squared = distances.squared(centres[chunk])
            return np.sort(np.argpartition(squared, CANDIDATES)[:, :CANDIDATES])

        chunks = slices(len(centres), max(4 * CHUNK_CELLS // total, 8))
        return centres, np.concatenate(map_threads(candidates, chunks))

    def groups(self, points: Points, rows: Ints, progress: Progress) -> list[tuple[Ints, Ints]]:
        """Split rows into groups that share their candidates, as (positions in `rows`, those)."""
        if len(self.prototypes) <= EXACT:
            return [(np.arange(len(rows)), np.arange(len(self.prototypes)))]
        centres, candidates = self._regions
        regions = members(_nearest(points, rows, centres, progress)[0], len(centres))
        return [group for group in zip(regions, candidates, strict=True) if len(group[0])]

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

        groups = self.groups(points, rows, stage(progress, 0, 0.2))
        map_threads(search, groups, stage(progress, 0.2, 1))
        return nearest, squared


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
