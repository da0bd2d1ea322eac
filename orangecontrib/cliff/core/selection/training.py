"""The training set that a selection method is given, and the rows that it keeps."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.copies import independent_rows
from orangecontrib.cliff.core.dataset import Features, Labels, Target
from orangecontrib.cliff.core.distances.learned import Distance, learn_distance
from orangecontrib.cliff.core.distances.plain import fit_plain_distance
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.ranking import Ranking, rank_ranges
from orangecontrib.cliff.core.work import Progress, silent, stage


class TrainingSet:
    """Rows that are ranked and measured on demand, and at most once.

    Parameters
    ----------
    features : Features
        Training rows.
    target : Labels, NumericTarget or NoTarget
        Their target and weights.
    bins : int
        The most bins a numeric feature may get.
    learns_distance : bool
        Whether the distance is learned from the classes, or is the plain one. Without classes
        it is always the plain one.
    """

    def __init__(
        self, features: Features, target: Target, bins: int, learns_distance: bool = False
    ) -> None:
        self.features, self.target = features, target
        self._bins, self._learns_distance = bins, learns_distance and isinstance(target, Labels)
        self._ranking: Ranking | None = None
        self._distance: Distance | None = None
        self._points: Points | None = None

    @property
    def labels(self) -> Labels:
        """The target, for the methods that need classes."""
        if not isinstance(self.target, Labels):
            raise ValueError("This method needs classes. Use the method 'coverage' instead.")
        return self.target

    @cached_property
    def _merged(self) -> tuple["TrainingSet", Ints, Ints] | None:
        labels = self.labels
        rows, weights, owners, _ = independent_rows(self.features, labels)
        if len(rows) == len(owners):
            return None
        order = np.argsort(rows)
        rows = rows[order]
        merged = Labels(labels.y[rows], labels.n_classes, weights[order])
        training = TrainingSet(self.features.rows(rows), merged, self._bins)
        return training, rows, np.argsort(order)[owners]

    def without_copies(self) -> tuple["TrainingSet", Ints | slice, Ints]:
        """Merge a row's copies into it, with their weight, so that it cannot vouch for itself.

        Returns the rows that are left, their index, and each row's place among them.
        """
        return self._merged or (self, slice(None), np.arange(len(self.features)))

    def ranking(self, progress: Progress = silent) -> Ranking:
        """Return the ranks of the rows' ranges."""
        if self._ranking is None:
            self._ranking = rank_ranges(self.features, self.labels, self._bins, progress)
        return self._ranking

    def distance(self, progress: Progress = silent) -> Distance:
        """Return the distance between rows."""
        if self._distance is None:
            if self._learns_distance:
                once = self.without_copies()[0]
                ranking, progress = once.ranking(stage(progress, 0, 0.2)), stage(progress, 0.2, 1)
                self._distance = learn_distance(once.features, once.labels, ranking, progress)
            else:
                self._distance = fit_plain_distance(self.features, progress=progress)
        return self._distance

    def points(self, progress: Progress = silent) -> Points:
        """Return the rows as points."""
        if self._points is None:
            self._points = self.distance(progress).embed(self.features)
        return self._points


class AppliedCriteria(NamedTuple):
    """The ranges that narrowed the classes down, sorted by class and then by step.

    Each has its class, its number, its rank, and the number of rows that it left.
    """

    classes: Ints
    ranges: Ints
    ranks: Floats
    left: Ints


class Measure(NamedTuple):
    """A number for each training row, or NaN. It is higher for stronger prototypes."""

    name: str
    values: Floats
    decimals: int


class Kept(NamedTuple):
    """The prototypes' rows in rising order, why each class stopped there, and the evidence.

    A method with no evidence of its own is explained by the rows that each prototype stands for.
    """

    rows: Ints
    stopped: list[str]
    evidence: AppliedCriteria | Measure | None
