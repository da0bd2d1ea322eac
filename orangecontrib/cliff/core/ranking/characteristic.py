"""Find the ranges that best mark a prototype's rows, so that it can be described in words."""

import numpy as np

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Ints, dense, random_sample, row_sums
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.ranking.bins import fit_ranges
from orangecontrib.cliff.core.ranking.counts import count
from orangecontrib.cliff.core.work import Progress, silent, stage

# Quarters are wide enough to hold most of a prototype's rows. Tenths would split them.
_BINS = 4
_MAX_RANGES = 3
_MIN_SAMPLE = 16


class CharacteristicRanges:
    """Ranks ranges by SBBR, with one group of rows as the best and all others as the rest.

    Parameters
    ----------
    features : Features
        All rows.
    progress : callable
        Progress callback.

    Attributes
    ----------
    ranges : Ranges
        The ranges that `of` returns the numbers of.
    """

    def __init__(self, features: Features, progress: Progress = silent) -> None:
        self._features = features
        self.ranges = fit_ranges(features, _BINS, stage(progress, 0, 0.6))
        one_class = Labels(np.zeros(len(features), dtype=np.intp), 1)
        counts = count(self.ranges, features, one_class, stage(progress, 0.6, 1))
        self._shares = row_sums(counts.table()) / len(features)

    def of(self, prototype: int, group: Ints) -> Ints:
        """Return up to three ranges that mark a group of rows, the highest-ranked first.

        A range counts only if it holds the prototype and at least half of the group, and is
        more common in the group than among all rows. So the description is true of them.
        """
        width = self._features.width
        group = group[random_sample(len(group), max(CHUNK_CELLS // width, _MIN_SAMPLE))]
        values = dense(self._features.x[np.append(prototype, group)])
        ranges, known = self.ranges.locate(values, np.arange(width))
        inside = ((ranges[1:] == ranges[0]) & known[1:]).sum(axis=0) / max(len(group), 1)
        overall = self._shares[ranges[0]]
        telling = np.flatnonzero(known[0] & (inside >= 0.5) & (inside > overall))
        # SBBR's b² / (b + r), apart from a factor that is the same for all of a group's ranges.
        ranks = inside[telling] ** 2 / overall[telling]
        return np.asarray(ranges[0, telling[np.argsort(-ranks, kind="stable")[:_MAX_RANGES]]])
