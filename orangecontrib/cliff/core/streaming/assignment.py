"""Count the rows that each prototype stands for, a batch at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.distances.learned import Distance
from orangecontrib.cliff.core.selection.representation import Representatives
from orangecontrib.cliff.core.streaming.stream import Batch


@dataclass(frozen=True)
class Assignment:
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
        owners = self._representatives.of(self.distance.embed(batch.features), batch.labels)
        # A prototype stands for itself, even if another is identical to it.
        _, rows, places = np.intersect1d(
            batch.positions, self.prototypes.positions, assume_unique=True, return_indices=True
        )
        owners[rows] = places
        return np.bincount(owners, minlength=len(self.prototypes)).astype(np.int64)

    @cached_property
    def _representatives(self) -> Representatives:
        points = self.distance.embed(self.prototypes.features)
        return Representatives(points, self.prototypes.labels)
