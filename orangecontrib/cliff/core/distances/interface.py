"""What the plain and the learned distance both offer."""

from typing import NamedTuple, Protocol

from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.distances.points import Points


class Axes(NamedTuple):
    """What each column of `Distance.coordinates` stands for.

    Attributes
    ----------
    feature : ndarray
        The original feature, or -1 for a combination of several.
    value : ndarray
        The category that the column marks, or -1 if it holds a number. The category after
        a feature's last one marks a missing value.
    """

    feature: Ints
    value: Ints


class Distance(Protocol):
    """A Euclidean distance between rows, fitted to training rows."""

    @property
    def feature_weights(self) -> Floats:
        """How much each feature counts, at most 1."""

    @property
    def axes(self) -> Axes:
        """What the columns of `coordinates` stand for."""

    def embed(self, features: Features) -> Points:
        """Return rows as points. The result may share memory with `features`."""

    def coordinates(self, features: Features) -> Matrix:
        """Return columns whose ordinary Euclidean distance is this one.

        They are sparse if the rows are, or if dense ones would take too much memory.
        """

    def parts(self, a: Features, b: Features) -> Matrix:
        """Split the squared distance between each row of `a` and the same row of `b`.

        The result has a column for each feature, and is sparse if `a` is.
        """
