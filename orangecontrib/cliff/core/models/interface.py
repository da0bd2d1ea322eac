"""What every fitted model offers, for classes or for a number."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.work import Progress, silent


class Prediction(NamedTuple):
    """What a model says about some rows.

    Attributes
    ----------
    values : ndarray of shape (rows,)
        The index of the likeliest class, or the predicted number.
    probabilities : ndarray of shape (rows, classes)
        For a numeric target it has no columns.
    deciders : ndarray of shape (rows,)
        The prototype that each row is most like.
    """

    values: Ints | Floats
    probabilities: Floats
    deciders: Ints


@dataclass(frozen=True)
class FittedModel(ABC):
    """A model that predicts from a few real rows, its `prototypes`."""

    prototypes: Features

    @abstractmethod
    def predict(self, features: Features, progress: Progress = silent) -> Prediction:
        """Predict rows that have the training data's features."""
