"""Choose the features and the prototypes of a stream, and count the rows that each stands for.

For SBBR, Criteria and Power, only the bins come from the sample, and all rows count. Any other
method chooses within the sample.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import add
from typing import NamedTuple, TypeAlias

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, occurrence
from orangecontrib.cliff.core.distances.learned import Distance
from orangecontrib.cliff.core.distances.plain import fit_plain_distance
from orangecontrib.cliff.core.pipeline import Pipeline
from orangecontrib.cliff.core.ranking import Counts, Ranking, best_features, count, fit_ranges
from orangecontrib.cliff.core.selection.methods import CRITERIA, POWER
from orangecontrib.cliff.core.selection.published import criteria_by_class, log_power
from orangecontrib.cliff.core.selection.representation import Representatives
from orangecontrib.cliff.core.streaming.stream import Batch, Sample, Stream, draw_sample, gather
from orangecontrib.cliff.core.work import Progress, stage

#: The sample has at least this many candidates for each prototype that is chosen from it.
CANDIDATES_EACH = 3

#: The most powerful rows so far, and their power.
_Strongest: TypeAlias = tuple[Batch, Floats]


class TooManyRowsError(ValueError):
    """A selection would be too large to hold. Its argument is the number of rows."""


class Plan(NamedTuple):
    """What to choose from a stream, and how."""

    pipeline: Pipeline
    #: How many features to keep, or None for all, and the score that chooses them.
    k: int | str | None
    score: str
    sample_size: int
    seed: int
    #: More prototypes than this are refused.
    most: int


@dataclass(frozen=True)
class Chosen:
    """The kept features, the prototypes, and the distance between rows."""

    columns: Ints
    prototypes: Batch
    distance: Distance

    def count(self, batch: Batch) -> Ints:
        """Return for each prototype to how many rows of its class it is the nearest."""
        owners = self._representatives.of(self.distance.embed(batch.features), batch.labels)
        # A prototype stands for itself, even if another is identical to it.
        _, rows, places = np.intersect1d(
            batch.positions, self.prototypes.positions, assume_unique=True, return_indices=True
        )
        owners[rows] = places
        return np.bincount(owners, minlength=len(self.prototypes)).astype(np.int64)

    @cached_property
    def _representatives(self) -> Representatives:
        points = self.distance.embed(self.prototypes.features)
        return Representatives(points, self.prototypes.labels)


def choose(stream: Stream, plan: Plan, progress: Progress) -> tuple[Chosen, Batch]:
    """Return the choice and the sample. The stream must have classes if the plan needs them."""
    quota = plan.pipeline.quota
    if (wanted := quota.total(stream.sizes)) > plan.most:
        raise TooManyRowsError(wanted)
    select = {CRITERIA: _by_criteria, POWER: _by_power}.get(plan.pipeline.method, _in_sample)
    least = quota.divided(stream.sizes) * (CANDIDATES_EACH if select is _in_sample else 0)
    sample = draw_sample(stream, plan.sample_size, least, plan.seed, stage(progress, 0, 0.25))
    columns: Ints = np.arange(sample.batch.features.width)
    progress = stage(progress, 0.25, 1)
    if plan.k is not None:
        ranking = _rank(stream, sample, plan, stage(progress, 0, 0.3))
        columns = best_features(ranking, plan.score, plan.k)
        progress = stage(progress, 0.3, 1)
        stream = stream.columns(columns)
        sample = replace(sample, batch=sample.batch.columns(columns))
    prototypes = select(stream, sample, plan, progress)
    return Chosen(columns, prototypes, fit_plain_distance(sample.batch.features)), sample.batch


def _in_sample(stream: Stream, sample: Sample, plan: Plan, progress: Progress) -> Batch:
    """Select among the sample's rows, with the quota of the whole table."""
    batch = sample.batch
    quota = plan.pipeline.quota
    if quota.is_shared or quota.is_equal:
        quota = replace(quota, count=quota.total(stream.sizes))
    else:
        quota = replace(quota, count=tuple(quota.divided(stream.sizes, batch.labels.first_rows)))
    pipeline = replace(plan.pipeline, quota=quota)
    training = pipeline.prepare(batch.features, sample.target(stream))
    return batch.rows(pipeline.select(training, progress).rows)


def _rank(stream: Stream, sample: Sample, plan: Plan, progress: Progress) -> Ranking:
    """Cut the sample's features into ranges, and rank those by one pass over all rows."""
    ranges = fit_ranges(sample.batch.features.rows(sample.even), plan.pipeline.bins)
    stored = stream.fold(lambda it: count(ranges, it.features, it.labels).stored, add, progress)
    counts = Counts(ranges, stored, None, stream.sizes.astype(float))
    return Ranking(ranges, counts, counts, float(stream.sizes.sum()))


def _by_criteria(stream: Stream, sample: Sample, plan: Plan, progress: Progress) -> Batch:
    """Select in three passes: rank, see what each criterion leaves, and collect."""
    ranking = _rank(stream, sample, plan, stage(progress, 0, 1 / 3))
    ranges = ranking.ranges
    criteria = [own for own, _ in criteria_by_class(ranking)]

    def depths(batch: Batch) -> Ints:
        """Return how many of its class's criteria each row meets before it fails one."""
        found = np.zeros(len(batch), dtype=np.intp)
        for rows, own in zip(batch.labels.members(), criteria, strict=True):
            if len(rows) and len(own):
                values = batch.features.storage.gather(ranges.feature[own], rows)
                meets = ranges.contain(own, values)
                found[rows] = np.where(meets.all(axis=0), len(own), meets.argmin(axis=0))
        return found

    def count_depths(batch: Batch) -> Ints:
        counts = np.zeros((len(criteria), ranges.width + 1), dtype=np.int64)
        np.add.at(counts, (batch.labels.y, depths(batch)), 1)
        return counts

    counts = stream.fold(count_depths, add, stage(progress, 1 / 3, 2 / 3))
    # left[c, j] is the number of rows of class c that meet its first j criteria.
    left = np.cumsum(counts[:, ::-1], axis=1)[:, ::-1]
    quota = plan.pipeline.quota
    quotas = quota.per_class(stream.sizes, sample.batch.labels.first_rows)
    needed = (left > quotas[:, None]).sum(axis=1)
    allowed = (left[:, 1:] >= quota.min_per_class).sum(axis=1)
    applied = np.minimum(needed, allowed)
    if (n_kept := int(left[np.arange(len(left)), applied].sum())) > plan.most:
        raise TooManyRowsError(n_kept)
    return gather(stream, lambda it: depths(it) >= applied[it.labels.y], stage(progress, 2 / 3, 1))


def _by_power(stream: Stream, sample: Sample, plan: Plan, progress: Progress) -> Batch:
    """Select in two passes: rank, and keep each class's most powerful rows."""
    ranking = _rank(stream, sample, plan, stage(progress, 0, 0.5))
    seats = plan.pipeline.quota.whole(stream.sizes, sample.batch.labels.first_rows)

    def strongest(batch: Batch, power: Floats) -> _Strongest:
        # On a tie, the earlier row wins.
        order = np.argsort(-power, kind="stable")
        classes = batch.labels.y[order]
        kept = np.sort(order[occurrence(classes) < seats[classes]])
        return batch.rows(kept), power[kept]

    def of_batch(batch: Batch) -> _Strongest:
        return strongest(batch, log_power(batch.features, batch.labels, ranking))

    def of_both(one: _Strongest, other: _Strongest) -> _Strongest:
        order = np.argsort(np.concatenate([one[0].positions, other[0].positions]))
        power = np.concatenate([one[1], other[1]])[order]
        return strongest(Batch.joined([one[0], other[0]]), power)

    return stream.fold(of_batch, of_both, stage(progress, 0.5, 1))[0]
