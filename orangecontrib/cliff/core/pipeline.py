"""The options, and the one way from rows to a selection or to a fitted model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.dataset import Features, Labels, Target, relative_weights
from orangecontrib.cliff.core.distances.missing import telling_blanks
from orangecontrib.cliff.core.knn import (
    Classifier,
    KernelClassifier,
    MajorityClassifier,
    fit_soft_labels,
    novelty_threshold,
)
from orangecontrib.cliff.core.neighbors import candidates_needed
from orangecontrib.cliff.core.selection.methods import METHODS, Method
from orangecontrib.cliff.core.selection.quota import Quota
from orangecontrib.cliff.core.selection.representation import represent
from orangecontrib.cliff.core.selection.training import Kept, TrainingSet
from orangecontrib.cliff.core.work import Progress, silent, stage

#: How prototypes can vote: by the majority of the nearest, or weighted by distance.
VOTES = ("nearest", "distance")


@dataclass(frozen=True)
class Pipeline:
    """Checked options for selecting prototypes and for fitting CLIFF kNN to them.

    Attributes
    ----------
    method : Method
        How to choose the prototypes.
    quota : Quota
        How many to keep.
    bins : int
        The most bins that a numeric feature may get.
    weigh_features : bool
        Whether the distance is learned from the classes.
    n_neighbors : int or "auto"
        How many prototypes vote.
    vote : str
        One of `VOTES`.
    """

    method: Method
    quota: Quota
    bins: int = 10
    weigh_features: bool = False
    n_neighbors: int | str = "auto"
    vote: str = "distance"

    @classmethod
    def of(cls, owner: Any, **more: Any) -> Pipeline:
        """Check the options that a learner, an estimator or a request has as its attributes."""
        quota = ("keep", "min_per_class", "count", "shares")
        names = ("method", *quota, "bins", "weigh_features", "n_neighbors")
        given = {name: getattr(owner, name) for name in names if hasattr(owner, name)}
        options = arguments.checked(**given | more)
        limits = Quota(**{name: options.pop(name) for name in quota if name in options})
        return cls(METHODS[options.pop("method")], limits, **options)

    def for_classes(self, names: Sequence[Any] | None) -> Pipeline:
        """Return the pipeline for data with the given class names, or for data without classes."""
        return replace(self, quota=self.quota.for_classes(names))

    def prepare(self, features: Features, target: Target) -> TrainingSet:
        """Return the rows as the steps below take them."""
        return TrainingSet(features, target, self.bins, self.weigh_features)

    def select(self, training: TrainingSet, progress: Progress = silent) -> Kept:
        """Choose the prototypes."""
        return self.method.select(training, self.quota, progress)

    def weigh(self, training: TrainingSet, kept: Ints, progress: Progress = silent) -> Floats:
        """Return the summed weight of the rows that each prototype stands for."""
        points, target = training.points(stage(progress, 0, 0.3)), training.target
        owners = represent(points, target, kept, stage(progress, 0.3, 1))
        return np.bincount(owners, target.weights, len(kept)).astype(float)

    def fit(
        self, features: Features, target: Target, progress: Progress = silent
    ) -> tuple[Ints, Classifier]:
        """Choose the prototypes, and return their rows and the classifier."""
        training = self.prepare(features, target)
        training.points(stage(progress, 0, 0.3))
        kept = self.select(training, stage(progress, 0.3, 0.8)).rows
        return kept, self.classifier(training, kept, stage(progress, 0.8, 1))

    def classifier(self, training: TrainingSet, kept: Ints, progress: Progress) -> Classifier:
        """Fit the vote of the given prototypes."""
        points, labels, k = training.points(), training.labels, self.n_neighbors
        weights = None if labels.weights is None else relative_weights(labels)[kept]
        voters = (
            training.features.rows(kept),
            training.distance(),
            Labels(labels.y[kept], labels.n_classes, weights),
            k if isinstance(k, str) else min(k, len(kept)),
            novelty_threshold(points[kept], points),
        )
        if self.vote == "nearest":
            return MajorityClassifier(*voters)
        once, rows, places = training.without_copies()
        counted = _balanced(once.labels) if self.quota.is_equal else once.labels
        distinct, copies = np.unique(places[kept], return_inverse=True)
        soft_labels = fit_soft_labels(points[rows], counted, distinct, progress).rows(copies)
        telling = telling_blanks(once.features, once.labels)
        n_candidates = candidates_needed(points[kept])
        return KernelClassifier(*voters, soft_labels, n_candidates, telling=telling)


def _balanced(labels: Labels) -> Labels:
    """Weigh the rows so that all classes have the same total."""
    weights = relative_weights(labels)
    totals = np.bincount(labels.y, weights)
    return replace(labels, weights=weights / np.where(totals > 0, totals, 1)[labels.y])
