"""The fitted CLIFF kNN, which the Orange model and the scikit-learn estimator both wrap."""

from dataclasses import dataclass

import numpy as np

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.distances.interface import Distance
from orangecontrib.cliff.core.prediction.reach import usual_reach
from orangecontrib.cliff.core.prediction.votes import Verdict, vote
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.core.work import Progress, silent


@dataclass(frozen=True)
class Classifier:
    """Classifies rows by their nearest prototypes.

    Attributes
    ----------
    distance : Distance
        The distance between rows.
    prototypes : Features
        The prototypes' original values.
    labels : Labels
        Their classes.
    n_neighbors : int
        How many of them vote.
    reach : float
        Nearly all training rows are within this distance of a prototype.
    """

    distance: Distance
    prototypes: Features
    labels: Labels
    n_neighbors: int
    reach: float

    def classify(self, features: Features, progress: Progress = silent) -> Verdict:
        """Return each row's class, probabilities and deciding prototype."""
        points = self.distance.embed(self.prototypes)
        return vote(self.distance, points, self.labels, features, self.n_neighbors, progress)


def fit_classifier(
    training: TrainingSet, rows: Ints, n_neighbors: int, progress: Progress = silent
) -> Classifier:
    """Make a classifier whose prototypes are the given rows of a training set.

    Parameters
    ----------
    training : TrainingSet
        All training rows, with their distance.
    rows : ndarray
        The prototypes' rows.
    n_neighbors : int
        How many prototypes vote; all of them, if there are fewer.
    progress : callable
        Progress callback.

    Returns
    -------
    Classifier
    """
    points, labels = training.points(progress), training.labels
    return Classifier(
        training.distance(),
        training.features.rows(rows),
        Labels(np.asarray(labels.y[rows]), labels.n_classes),
        min(n_neighbors, len(rows)),
        usual_reach(points[rows], points),
    )
