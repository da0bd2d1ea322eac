"""Count the rows that each prototype stands for, a batch at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Ints, random_sample, slices
from orangecontrib.cliff.core.dataset import Labels
from orangecontrib.cliff.core.distances.interface import Distance
from orangecontrib.cliff.core.distances.pairwise import DistancesTo
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.streaming.stream import Batch

#: Up to this many prototypes of a class, each row goes to the very nearest.
EXACT_PROTOTYPES = 10_000
# Beyond that, the prototypes form regions of about this many.
_REGION = 1000


@dataclass(frozen=True)
class Tally:
    """Gives each row to the nearest prototype of its class.

    Attributes
    ----------
    distance : Distance
        The distance between rows.
    prototypes : Batch
        The prototypes. Every class that has rows must have one.
    """

    distance: Distance
    prototypes: Batch

    def __call__(self, batch: Batch) -> Ints:
        """Return the number of the batch's rows that each prototype stands for."""
        points, owners = self.distance.embed(batch.features), np.zeros(len(batch), dtype=np.intp)
        for rows, own in zip(batch.labels.members(), self._by_class, strict=True):
            if len(rows):
                owners[rows] = own[_owners(points[rows], self._points[own])]
        # A prototype stands for itself, even if another is identical to it.
        _, rows, places = np.intersect1d(
            batch.positions, self.prototypes.positions, assume_unique=True, return_indices=True
        )
        owners[rows] = places
        return np.bincount(owners, minlength=len(self.prototypes)).astype(np.int64)

    @cached_property
    def _points(self) -> Points:
        return self.distance.embed(self.prototypes.features)

    @cached_property
    def _by_class(self) -> list[Ints]:
        return self.prototypes.labels.members()


def _owners(points: Points, prototypes: Points) -> Ints:
    """Find each point's nearest prototype or, among very many, the nearest in its region."""
    if len(prototypes) <= EXACT_PROTOTYPES:
        return _nearest(points, prototypes)
    centres = random_sample(len(prototypes), len(prototypes) // _REGION)
    regions = _nearest(prototypes, prototypes[centres])
    regions[centres] = np.arange(len(centres))
    visitors = Labels(_nearest(points, prototypes[centres]), len(centres)).members()
    owners = np.zeros(len(points), dtype=np.intp)
    for rows, own in zip(visitors, Labels(regions, len(centres)).members(), strict=True):
        if len(rows):
            owners[rows] = own[_nearest(points[rows], prototypes[own])]
    return owners


def _nearest(points: Points, prototypes: Points) -> Ints:
    distances = DistancesTo(prototypes)
    chunks = slices(len(points), CHUNK_CELLS // max(len(prototypes), points.stored_per_row))
    return np.concatenate([distances.squared(points[rows]).argmin(axis=1) for rows in chunks])
