"""One entrance to the three CLIFF methods."""

from dataclasses import dataclass

import numpy as np

from .arrays import Features, Floats, Ints, Labels
from .coverage import select_by_coverage
from .criteria import Narrowing, select_by_criteria
from .distance import Points, fit_space
from .power import log_power, select_by_power
from .quota import Quota
from .sbbr import Ranking, rank_ranges
from .work import Progress, silent, stage

METHODS = ("criteria", "power", "coverage")


@dataclass(frozen=True)
class Choice:
    """The rows that a method kept, and its reasons.

    Attributes
    ----------
    rows : ndarray
        The prototypes, in rising order.
    narrowings : list of Narrowing, optional
        From the criteria method: what happened to each class.
    power : ndarray of shape (rows,), optional
        From the power method: every row's log power.
    """

    rows: Ints
    narrowings: list[Narrowing] | None = None
    power: Floats | None = None


class Selector:
    """Selects prototypes from fixed rows, ranking and measuring them at most once.

    Parameters
    ----------
    features : Features
        Training rows.
    labels : Labels
        Their classes and weights.
    bins : int
        The most bins a numeric feature may get.
    weigh_features : bool
        Whether the distance multiplies each feature's differences by the root of its gain.
    """

    def __init__(
        self, features: Features, labels: Labels, bins: int, weigh_features: bool = False
    ) -> None:
        self.features, self.labels = features, labels
        self._bins, self._weigh_features = bins, weigh_features
        self._ranking: Ranking | None = None
        self._points: Points | None = None

    def ranking(self, progress: Progress = silent) -> Ranking:
        """Return the ranks of the rows' ranges."""
        if self._ranking is None:
            self._ranking = rank_ranges(self.features, self.labels, self._bins, progress)
        return self._ranking

    def feature_weights(self, progress: Progress = silent) -> Floats:
        """Return the factor on each feature's differences, at most 1."""
        if self._weigh_features:
            gains = self.ranking(progress).gains()
            if gains.any():
                return np.asarray(np.sqrt(gains / gains.max()))
        return np.ones(self.features.width)

    def points(self, progress: Progress = silent) -> Points:
        """Return the rows as points."""
        if self._points is None:
            weights = self.feature_weights(stage(progress, 0, 0.6))
            space = fit_space(self.features, progress=stage(progress, 0.6, 1))
            self._points = space.weighted(weights).embed(self.features)
        return self._points

    def select(self, method: str, quota: Quota, progress: Progress = silent) -> Choice:
        """Choose prototypes by one of `METHODS`."""
        features, labels = self.features, self.labels
        if method == "coverage":
            points = self.points(stage(progress, 0, 0.05))
            return Choice(select_by_coverage(points, labels, quota, stage(progress, 0.05, 1)))
        ranking, progress = self.ranking(stage(progress, 0, 0.7)), stage(progress, 0.7, 1)
        if method == "power":
            power = log_power(features, labels, ranking, progress)
            return Choice(select_by_power(power, labels, quota), power=power)
        narrowings = select_by_criteria(features, labels, ranking, quota, progress)
        return Choice(np.sort(np.concatenate([each.rows for each in narrowings])), narrowings)
