"""SBBR, Criteria and Power on a stream. Only the bins come from the sample; all rows count."""

from functools import partial
from operator import add
from typing import TypeAlias

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, Sparse, occurrence
from orangecontrib.cliff.core.ranking import Counts, Ranges, Ranking, count, fit_ranges
from orangecontrib.cliff.core.selection.published import criteria_by_class, log_power
from orangecontrib.cliff.core.selection.quota import Quota
from orangecontrib.cliff.core.streaming.stream import Batch, Sample, Stream, gather
from orangecontrib.cliff.core.work import Progress, stage

#: The most powerful rows so far, and their power.
_Strongest: TypeAlias = tuple[Batch, Floats]


class TooManyRowsError(ValueError):
    """A selection would be too large to hold. Its argument is the number of rows."""


def rank_stream(stream: Stream, sample: Sample, bins: int, progress: Progress) -> Ranking:
    """Cut the sample's features into ranges, and rank those by one pass over all rows."""
    ranges = fit_ranges(sample.batch.features.rows(sample.even), bins)
    stored = stream.fold(partial(_count, ranges), add, progress)
    counts = Counts(ranges, stored, None, stream.sizes.astype(float))
    return Ranking(ranges, counts, counts, float(stream.sizes.sum()))


def _count(ranges: Ranges, batch: Batch) -> Sparse:
    return count(ranges, batch.features, batch.labels).stored


def stream_criteria(
    stream: Stream, sample: Sample, quota: Quota, bins: int, most: int, progress: Progress
) -> Batch:
    """Select by criteria in three passes: rank, see what each criterion leaves, and collect."""
    ranking = rank_stream(stream, sample, bins, stage(progress, 0, 1 / 3))
    criteria = [ranges for ranges, _ in criteria_by_class(ranking)]
    work = partial(_count_depths, ranking.ranges, criteria)
    depths = stream.fold(work, add, stage(progress, 1 / 3, 2 / 3))
    # left[c, j] is the number of rows of class c that meet its first j criteria.
    left = np.cumsum(depths[:, ::-1], axis=1)[:, ::-1]
    quotas = quota.per_class(stream.sizes, sample.batch.labels.first_rows)
    needed = (left > quotas[:, None]).sum(axis=1)
    allowed = (left[:, 1:] >= quota.min_per_class).sum(axis=1)
    applied = np.minimum(needed, allowed)
    if (n_kept := int(left[np.arange(len(left)), applied].sum())) > most:
        raise TooManyRowsError(n_kept)
    choose = partial(_deep_enough, ranking.ranges, criteria, applied)
    return gather(stream, choose, stage(progress, 2 / 3, 1))


def _depths(ranges: Ranges, criteria: list[Ints], batch: Batch) -> Ints:
    """Return how many of its class's criteria each row meets before it fails one."""
    depths = np.zeros(len(batch), dtype=np.intp)
    for rows, own in zip(batch.labels.members(), criteria, strict=True):
        if len(rows) and len(own):
            meets = ranges.contain(own, batch.features.storage.gather(ranges.feature[own], rows))
            depths[rows] = np.where(meets.all(axis=0), len(own), meets.argmin(axis=0))
    return depths


def _count_depths(ranges: Ranges, criteria: list[Ints], batch: Batch) -> Ints:
    counts = np.zeros((len(criteria), ranges.width + 1), dtype=np.int64)
    np.add.at(counts, (batch.labels.y, _depths(ranges, criteria, batch)), 1)
    return counts


def _deep_enough(ranges: Ranges, criteria: list[Ints], applied: Ints, batch: Batch) -> Ints:
    return np.flatnonzero(_depths(ranges, criteria, batch) >= applied[batch.labels.y])


def stream_power(
    stream: Stream, sample: Sample, quota: Quota, bins: int, most: int, progress: Progress
) -> Batch:
    """Select by power in two passes: rank, and keep each class's most powerful rows."""
    ranking = rank_stream(stream, sample, bins, stage(progress, 0, 0.5))
    seats = quota.whole(stream.sizes, sample.batch.labels.first_rows)
    work, combine = partial(_strongest_of, ranking, seats), partial(_strongest_of_both, seats)
    strongest: _Strongest = stream.fold(work, combine, stage(progress, 0.5, 1))
    return strongest[0]


def _strongest(seats: Ints, batch: Batch, power: Floats) -> _Strongest:
    """Keep each class's most powerful rows, the earlier on a tie."""
    order = np.argsort(-power, kind="stable")
    classes = batch.labels.y[order]
    kept = np.sort(order[occurrence(classes) < seats[classes]])
    return batch.rows(kept), power[kept]


def _strongest_of(ranking: Ranking, seats: Ints, batch: Batch) -> _Strongest:
    return _strongest(seats, batch, log_power(batch.features, batch.labels, ranking))


def _strongest_of_both(seats: Ints, one: _Strongest, other: _Strongest) -> _Strongest:
    order = np.argsort(np.concatenate([one[0].positions, other[0].positions]))
    power = np.concatenate([one[1], other[1]])[order]
    return _strongest(seats, Batch.joined([one[0], other[0]]), power)
