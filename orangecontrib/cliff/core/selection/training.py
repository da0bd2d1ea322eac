"""Training rows, with what the selection methods compute from them."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from orangecontrib.cliff.core.arrays import Ints, occurrence
from orangecontrib.cliff.core.copies import distinct_rows
from orangecontrib.cliff.core.dataset import Features, Labels, Target, relative_weights
from orangecontrib.cliff.core.distances.interface import Distance
from orangecontrib.cliff.core.distances.learned import learn_distance
from orangecontrib.cliff.core.distances.plain import fit_plain_distance
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.ranking.sbbr import Ranking, rank_ranges
from orangecontrib.cliff.core.work import Progress, silent, stage

# No row counts for more copies than this share of its class's rows have.
_USUAL_SHARE = 0.9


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
    def _thinned(self) -> tuple["TrainingSet", Ints, Ints] | None:
        labels = self.labels
        _, evidence, owners = distinct_rows(self.features, replace(labels, weights=None))
        n_kept = np.rint(evidence).astype(np.intp)
        if n_kept.sum() == len(owners):
            return None
        turn = occurrence(owners)
        rows = np.flatnonzero(turn < n_kept[owners])
        slots = (np.cumsum(n_kept) - n_kept)[owners] + turn % n_kept[owners]
        places = np.argsort(slots[rows])[slots]
        # Copies still add weight, as oversampling means them to, but a few rows must not rule.
        copies, y = np.bincount(places), labels.y[rows]
        most = pd.Series(copies).groupby(y).transform("quantile", _USUAL_SHARE).to_numpy()
        weights = np.bincount(places, relative_weights(labels)) * np.minimum(most / copies, 1)
        thinned = Labels(y, labels.n_classes, weights / weights.mean())
        return TrainingSet(self.features.rows(rows), thinned, self._bins), rows, places

    def without_copies(self) -> tuple["TrainingSet", Ints | slice, Ints]:
        """Drop the repeats that are no new evidence, so that a row cannot vouch for itself.

        Returns the rows that are left, their index, and each row's place among them.
        """
        return self._thinned or (self, slice(None), np.arange(len(self.features)))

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
