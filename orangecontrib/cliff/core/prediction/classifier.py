"""The fitted CLIFF kNN, which the Orange model and the scikit-learn estimator both wrap."""

from dataclasses import dataclass, replace

import numpy as np

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.dataset import Features, Labels, relative_weights
from orangecontrib.cliff.core.distances.interface import Distance
from orangecontrib.cliff.core.prediction.ballots import Ballots, fit_ballots
from orangecontrib.cliff.core.prediction.old_votes import old_vote
from orangecontrib.cliff.core.prediction.reach import usual_reach
from orangecontrib.cliff.core.prediction.votes import Verdict, vote
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.core.work import Progress, silent, stage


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
        Their classes and weights.
    n_neighbors : int or "auto"
        How many of them vote. With "auto" all do, and nearer ones have more say.
    reach : float
        Nearly all training rows are within this distance of a prototype.
    ballots : Ballots or None
        What gives the probabilities. Models that release 0.1.0 saved have none.
    """

    distance: Distance
    prototypes: Features
    labels: Labels
    n_neighbors: int | str
    reach: float
    ballots: Ballots | None = None

    def classify(self, features: Features, progress: Progress = silent) -> Verdict:
        """Return each row's class, probabilities and deciding prototype."""
        points = self.distance.embed(self.prototypes)
        question = self.distance, points, self.labels, features
        if self.ballots is None:
            return old_vote(*question, int(self.n_neighbors), progress)
        return vote(*question, self.n_neighbors, progress, self.ballots)


def fit_classifier(
    training: TrainingSet,
    rows: Ints,
    n_neighbors: int | str,
    progress: Progress = silent,
    balance: bool = False,
) -> Classifier:
    """Make a classifier whose prototypes are the given rows of a training set.

    Parameters
    ----------
    training : TrainingSet
        All training rows, with their distance.
    rows : ndarray
        The prototypes' rows.
    n_neighbors : int or "auto"
        How many prototypes vote; all of them, if there are fewer.
    progress : callable
        Progress callback.
    balance : bool
        Whether the probabilities take all classes to be equally common.

    Returns
    -------
    Classifier
    """
    points, labels = training.points(stage(progress, 0, 0.1)), training.labels
    counted = _balanced(labels) if balance else labels
    ballots = fit_ballots(points, counted, rows, stage(progress, 0.1, 1))
    weights = None if labels.weights is None else labels.weights[rows] / labels.weights.max()
    return Classifier(
        training.distance(),
        training.features.rows(rows),
        Labels(np.asarray(labels.y[rows]), labels.n_classes, weights),
        n_neighbors if isinstance(n_neighbors, str) else min(n_neighbors, len(rows)),
        usual_reach(points[rows], points),
        ballots,
    )


def _balanced(labels: Labels) -> Labels:
    """Weigh the rows so that all classes have the same total."""
    weights = relative_weights(labels)
    totals = np.bincount(labels.y, weights)
    return replace(labels, weights=weights / np.where(totals > 0, totals, 1)[labels.y])
