"""SBBR as an Orange scorer."""

import numpy as np
from Orange.data import DiscreteVariable, Table, Variable
from Orange.preprocess.score import Scorer

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.arrays import Floats
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.ranking import rank_features
from orangecontrib.cliff.tables.outputs import keep_columns


class SBBR(Scorer):
    """Score features by support-based Bayesian ranking of their value ranges.

    A range that holds b of the N rows in one class and r in the others has the rank
    b² / (N·(b + r)) for that class.

    Parameters
    ----------
    bins : int
        The most equal-frequency bins that a numeric feature is cut into, from 2 to 100.
    score : {"max", "gain"}
        A feature's highest rank, as published, or all its ranks summed, less what chance gives.

    Examples
    --------
    >>> from Orange.data import Table
    >>> SBBR()(Table("iris")).round(2)
    array([0.11, 0.09, 0.14, 0.19])
    """

    feature_type = Variable
    class_type = DiscreteVariable
    supports_sparse_data = True
    preprocessors = ()
    friendly_name = "SBBR"

    def __init__(self, bins: int = 10, score: str = "max") -> None:
        self.__dict__.update(arguments.checked(bins=bins, score=score))
        self.name = "SBBR" if score == "max" else "SBBR gain"

    def __call__(
        self,
        data: Table,
        feature: Variable | str | int | None = None,
        progress_callback: Progress | None = None,
    ) -> Floats | float:
        """Score the features.

        Parameters
        ----------
        data : Table
            Data with a categorical target.
        feature : Variable, str or int, optional
            The only feature to score.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.

        Returns
        -------
        ndarray or float
            One score a feature, or the score of `feature`.
        """
        if feature is None:
            return rank_features(data, self.bins, self.score, progress_callback).scores
        if feature not in data.domain or data.domain[feature] not in data.domain.attributes:
            raise ValueError(f"{feature!r} is not a feature. Give one of data.domain.attributes.")
        data = keep_columns(data, [data.domain.index(feature)])
        return float(rank_features(data, self.bins, self.score, progress_callback).scores[0])

    def score_data(
        self, data: Table, feature: Variable | str | int | None = None
    ) -> Floats | float:
        """Score the features in the shape that the Rank widget expects, (1, features).

        Rank shows no scorer's errors. It leaves the column empty if the target is unsuitable.
        """
        return np.atleast_2d(self(data)) if feature is None else self(data, feature)

    def ranks(self, data: Table, progress_callback: Progress | None = None) -> Table:
        """List the rank of each occupied range for each class.

        Parameters
        ----------
        data : Table
            Data with a categorical target.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.

        Returns
        -------
        Table
            The columns are `feature`, `range`, `class`, the counts `best` and `rest`, and
            `rank`. Ranks of 0 are left out if the table would exceed five million rows.
        """
        return rank_features(data, self.bins, self.score, progress_callback).ranks_table()
