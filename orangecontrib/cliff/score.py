"""SBBR as an Orange scorer, and the ranks that it finds as Tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, StringVariable, Table, Variable
from Orange.preprocess.score import Scorer

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.arrays import Floats, Ints, dense
from orangecontrib.cliff.core.ranking import Ranking, best_first, rank_ranges
from orangecontrib.cliff.core.work import Progress, silent
from orangecontrib.cliff.orange.inputs import training_of
from orangecontrib.cliff.orange.outputs import class_variable, keep_columns, report_table
from orangecontrib.cliff.orange.range_names import RangeNames

# Above this many pairs of a range and a class, the empty ones are not listed.
_MAX_PAIRS = 5_000_000


@dataclass(frozen=True, eq=False)
class RankedFeatures:
    """A table, the ranks of its ranges, and the scores of its features."""

    data: Table
    ranking: Ranking
    score: str

    @cached_property
    def scores(self) -> Floats:
        """The score of each feature."""
        return self.ranking.scores(self.score)

    @cached_property
    def order(self) -> Ints:
        """The features, best first."""
        return best_first(self.scores)

    @cached_property
    def names(self) -> RangeNames:
        """The ranges as the output tables name them."""
        return RangeNames(self.ranking.ranges, self.data.domain.attributes)

    @cached_property
    def scores_table(self) -> Table:
        """A row a feature: its score, and its highest-ranked range with that range's class."""
        ranges, classes, *_ = self.ranking.best
        labels = {
            StringVariable("feature"): [var.name for var in self.data.domain.attributes],
            StringVariable("range"): [
                self.names.range(index) if index >= 0 else "" for index in ranges.tolist()
            ],
            class_variable(self.data): np.where(classes >= 0, classes, np.nan),
        }
        return report_table("SBBR scores", labels, {ContinuousVariable("score", 4): self.scores})

    def ranks_table(self) -> Table:
        """Return what `SBBR.ranks` describes."""
        ranking = self.ranking
        occupied, present = np.flatnonzero(ranking.support), np.flatnonzero(ranking.counts.totals)
        counts, ranks = ranking.counts.table()[occupied], ranking.ranks()[occupied]
        if len(occupied) * len(present) <= _MAX_PAIRS:
            place = np.repeat(np.arange(len(occupied)), len(present))
            label = np.tile(present, len(occupied))
            best, rank = dense(counts[:, present]).ravel(), dense(ranks[:, present]).ravel()
        else:
            (place, label), best, rank = counts.nonzero(), counts.data, ranks.data
        features = np.array([var.name for var in self.data.domain.attributes], dtype=object)
        ranges = np.array([self.names.range(index) for index in occupied.tolist()], dtype=object)
        labels = {
            StringVariable("feature"): features[ranking.ranges.feature[occupied[place]]],
            StringVariable("range"): ranges[place],
            class_variable(self.data): label,
        }
        numbers = {
            ContinuousVariable("best"): best * ranking.unit,
            ContinuousVariable("rest"): (ranking.support[occupied[place]] - best) * ranking.unit,
            ContinuousVariable("rank", 4): rank,
        }
        return report_table("SBBR ranks", labels, numbers)


def rank_features(
    data: Table, bins: int, score: str, progress: Progress | None = None
) -> RankedFeatures:
    """Rank a table's ranges and score its features."""
    features, labels, *_ = training_of(data)
    ranking = rank_ranges(features, labels, bins, progress or silent)
    return RankedFeatures(data, ranking, score)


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
