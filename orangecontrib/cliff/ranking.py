"""What SBBR finds in a table, for the scorer, FSS and the ranker widget to share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from Orange.data import ContinuousVariable, StringVariable, Table

from orangecontrib.cliff.core.arrays import Floats, Ints, dense
from orangecontrib.cliff.core.ranking.sbbr import Ranking, best_first, rank_ranges
from orangecontrib.cliff.core.work import Progress, silent
from orangecontrib.cliff.tables.inputs import training_of
from orangecontrib.cliff.tables.outputs import class_variable, report_table
from orangecontrib.cliff.tables.range_names import RangeNames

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
