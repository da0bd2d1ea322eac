"""The fitted CLIFF kNN, with its two ways of voting."""

from dataclasses import dataclass

from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.distances.interface import Distance
from orangecontrib.cliff.core.models.interface import FittedModel, Prediction
from orangecontrib.cliff.core.models.knn.majority import majority_vote
from orangecontrib.cliff.core.models.knn.soft_labels import SoftLabels
from orangecontrib.cliff.core.models.knn.votes import kernel_vote
from orangecontrib.cliff.core.work import Progress, silent


@dataclass(frozen=True)
class Classifier(FittedModel):
    """Prototypes in one distance. Its subclasses say how they vote.

    Attributes
    ----------
    distance : Distance
        The distance between rows.
    labels : Labels
        The prototypes' classes and weights.
    n_neighbors : int or "auto"
        How many of them vote. With "auto" all do, and nearer ones count for more.
    novelty_threshold : float
        Nearly all training rows are within this distance of a prototype.
    """

    distance: Distance
    labels: Labels
    n_neighbors: int | str
    novelty_threshold: float


@dataclass(frozen=True)
class KernelClassifier(Classifier):
    """Takes its probabilities from the prototypes' `soft_labels`, weighted by distance."""

    soft_labels: SoftLabels

    def predict(self, features: Features, progress: Progress = silent) -> Prediction:
        """Return each row's class, probabilities and deciding prototype."""
        voters = self.distance, self.distance.embed(self.prototypes), self.labels
        return kernel_vote(*voters, self.soft_labels, features, self.n_neighbors, progress)


@dataclass(frozen=True)
class MajorityClassifier(Classifier):
    """Gives one vote to each of the nearest prototypes, as the thesis and release 0.1.0 do."""

    def predict(self, features: Features, progress: Progress = silent) -> Prediction:
        """Return each row's class, probabilities and deciding prototype."""
        voters = self.distance, self.distance.embed(self.prototypes), self.labels
        return majority_vote(*voters, features, int(self.n_neighbors), progress)
