"""Which prototype stands for each row: the nearest one of the row's class."""

import numpy as np

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.dataset import Labels, Target, as_classes
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.neighbors.nearest import NeighborSearch
from orangecontrib.cliff.core.work import Progress, silent, stage


class Representatives:
    """Prototypes, with a search for each class. Every class that has rows must have one."""

    def __init__(self, prototypes: Points, labels: Labels) -> None:
        self._classes = [(own, NeighborSearch(prototypes[own])) for own in labels.members()]

    def of(self, points: Points, labels: Labels, progress: Progress = silent) -> Ints:
        """Return the prototype that stands for each row."""
        owners, done = np.zeros(len(points), dtype=np.intp), 0
        for rows, (own, search) in zip(labels.members(), self._classes, strict=True):
            if len(rows):
                report = stage(progress, done / len(points), (done + len(rows)) / len(points))
                owners[rows] = own[search.nearest(points, rows, report)[0] if len(own) > 1 else 0]
            done += len(rows)
        return owners


def represent(points: Points, target: Target, kept: Ints, progress: Progress = silent) -> Ints:
    """Return the position in `kept` of each row's prototype. A prototype stands for itself."""
    labels = as_classes(target)
    owners = Representatives(points[kept], labels.rows(kept)).of(points, labels, progress)
    owners[kept] = np.arange(len(kept))
    return owners
