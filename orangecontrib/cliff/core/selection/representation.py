"""Which prototype stands for each row, and how faithfully the prototypes stand for them all."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Ints, random_sample
from orangecontrib.cliff.core.dataset import (
    Goal,
    Labels,
    NoTarget,
    NumericTarget,
    Target,
    as_classes,
    relative_weights,
)
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.neighbors import NeighborSearch
from orangecontrib.cliff.core.selection.unique_rows import merge_identical
from orangecontrib.cliff.core.work import Progress, silent, stage

# About this many distances are spent on the subset, and as many on the random samples.
_DISTANCES = 30_000_000
_FEWEST_ROWS, _MOST_ROWS = 1000, 20_000
_MOST_SAMPLES = 10

_MEASURES = {
    Goal.CLASSES: "Rows whose nearest kept row has their class",
    Goal.NUMERIC: "R² of the nearest kept row's target",
    Goal.NONE: "Mean distance to the nearest kept row",
}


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


class Faithfulness(NamedTuple):
    """How well a subset stands for the rows that it was chosen from.

    It describes those rows, and is no estimate of how well new rows are predicted.

    Attributes
    ----------
    measure : str
        What was measured, in words.
    subset, random : float
        Its value for the subset, and its mean over random samples of the same size.
    higher_is_better : bool
        False for a distance.
    """

    measure: str
    subset: float
    random: float
    higher_is_better: bool

    def __str__(self) -> str:
        style = ".1%" if self.measure == _MEASURES[Goal.CLASSES] else "#.3g"
        subset, random = (f"{each:{style}}".replace("%", " %") for each in self[1:3])
        return f"{self.measure}: {subset}, against {random} for a random sample."


def measure_faithfulness(
    points: Points, target: Target, kept: Ints, progress: Progress = silent
) -> Faithfulness:
    """Let each row's nearest kept row take its place, and measure what that loses.

    On large data, a random sample of at least 1,000 rows is measured.
    """
    n_rows = int(np.clip(_DISTANCES // len(kept), _FEWEST_ROWS, _MOST_ROWS))
    rows = random_sample(len(points), n_rows)
    n_samples = int(np.clip(_DISTANCES // (len(rows) * len(kept)), 1, _MOST_SAMPLES))
    subsets = [kept, *(random_sample(len(points), len(kept), 1 + n) for n in range(n_samples))]
    if isinstance(target, NumericTarget):
        target = replace(target, y=target.y / (abs(target.y).max() or 1))
    scores = [
        _score(
            points, target, rows, subset, stage(progress, n / len(subsets), (n + 1) / len(subsets))
        )
        for n, subset in enumerate(subsets)
    ]
    is_distance = target.goal is Goal.NONE
    return Faithfulness(
        _MEASURES[target.goal], scores[0], float(np.mean(scores[1:])), not is_distance
    )


def _score(points: Points, target: Target, rows: Ints, kept: Ints, progress: Progress) -> float:
    # Identical kept rows vote, so that their order does not decide.
    kept = kept[merge_identical(points[kept], target.rows(kept))[0].rows]
    nearest, squared = NeighborSearch(points[kept]).nearest(points, rows, progress)
    weights = relative_weights(target.rows(rows))
    if isinstance(target, NoTarget):
        return float(np.average(np.sqrt(squared) * (kept[nearest] != rows), weights=weights))
    true, given = target.y[rows], target.y[kept[nearest]]
    if not isinstance(target, NumericTarget):
        return float(np.average(true == given, weights=weights))
    error = np.average((true - given) ** 2, weights=weights)
    variance = np.average((true - np.average(true, weights=weights)) ** 2, weights=weights)
    return float(1 - error / variance) if variance > 0 else float(error == 0)
