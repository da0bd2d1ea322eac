"""The fitted CLIFF kNN, with its two ways of voting."""

from dataclasses import dataclass, field
from functools import cached_property

from orangecontrib.cliff.core.arrays import Bools
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.distances.interface import Distance
from orangecontrib.cliff.core.knn.majority import majority_vote
from orangecontrib.cliff.core.knn.soft_labels import SoftLabels
from orangecontrib.cliff.core.knn.votes import KernelVote
from orangecontrib.cliff.core.model import FittedModel, Prediction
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
    telling : ndarray of bool or None
        The features in which a blank is a value of its own. Other blanks are left out of the
        distance. With None, as in older saved models, every blank stands at its feature's mean.
    """

    distance: Distance
    labels: Labels
    n_neighbors: int | str
    novelty_threshold: float
    telling: Bools | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class KernelClassifier(Classifier):
    """Takes its probabilities from the prototypes' `soft_labels`, weighted by distance.

    Attributes
    ----------
    n_candidates : int or None
        How many prototypes around a row's region vote on it, or None if all do.
    """

    soft_labels: SoftLabels
    n_candidates: int | None = None

    @cached_property
    def _vote(self) -> KernelVote:
        return KernelVote(self)

    def predict(self, features: Features, progress: Progress = silent) -> Prediction:
        """Return each row's class, probabilities and deciding prototype."""
        return self._vote.predict(features, progress)


@dataclass(frozen=True)
class MajorityClassifier(Classifier):
    """Gives one vote to each of the nearest prototypes, as the thesis and release 0.1.0 do."""

    def predict(self, features: Features, progress: Progress = silent) -> Prediction:
        """Return each row's class, probabilities and deciding prototype."""
        voters = self.distance, self.distance.embed(self.prototypes), self.labels
        return majority_vote(*voters, features, int(self.n_neighbors), progress)
