"""Choose the features and the prototypes of a stream."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.distances.plain import fit_plain_distance
from orangecontrib.cliff.core.pipeline import Pipeline
from orangecontrib.cliff.core.ranking import best_features
from orangecontrib.cliff.core.selection.methods import CRITERIA, POWER
from orangecontrib.cliff.core.streaming.assignment import Assignment
from orangecontrib.cliff.core.streaming.published import (
    TooManyRowsError,
    rank_stream,
    stream_criteria,
    stream_power,
)
from orangecontrib.cliff.core.streaming.stream import Batch, Sample, Stream, draw_sample
from orangecontrib.cliff.core.work import Progress, stage

#: The sample has at least this many candidates for each prototype that is chosen from it.
CANDIDATES_EACH = 3
# These methods can count every row in a few passes. Any other chooses within the sample.
_ON_ALL_ROWS = {CRITERIA: stream_criteria, POWER: stream_power}


class Plan(NamedTuple):
    """What to choose from a stream, and how.

    Attributes
    ----------
    pipeline : Pipeline
        As for a table in memory.
    k : int, "auto" or None
        How many features to keep; None keeps them all.
    score : str
        The score that chooses them.
    sample_size, seed : int
        The size and the seed of the sample.
    most : int
        More prototypes than this are refused.
    """

    pipeline: Pipeline
    k: int | str | None
    score: str
    sample_size: int
    seed: int
    most: int


class Chosen(NamedTuple):
    """The kept features, the prototypes with a way to count their rows, and the sample."""

    columns: Ints
    assignment: Assignment
    sample: Batch


def choose(stream: Stream, plan: Plan, progress: Progress) -> Chosen:
    """Choose features and prototypes. The stream must have classes if the plan needs them."""
    method, quota, bins = plan.pipeline.method, plan.pipeline.quota, plan.pipeline.bins
    if (wanted := quota.total(stream.sizes)) > plan.most:
        raise TooManyRowsError(wanted)
    least = quota.divided(stream.sizes) * CANDIDATES_EACH * (method not in _ON_ALL_ROWS)
    sample = draw_sample(stream, plan.sample_size, least, plan.seed, stage(progress, 0, 0.25))
    columns: Ints = np.arange(sample.batch.features.width)
    progress = stage(progress, 0.25, 1)
    if plan.k is not None:
        ranking = rank_stream(stream, sample, bins, stage(progress, 0, 0.3))
        columns, progress = best_features(ranking, plan.score, plan.k), stage(progress, 0.3, 1)
        stream = stream.columns(columns)
        sample = replace(sample, batch=sample.batch.columns(columns))
    if on_all_rows := _ON_ALL_ROWS.get(method):
        prototypes = on_all_rows(stream, sample, quota, bins, plan.most, progress)
    else:
        prototypes = _select_in_sample(stream, sample, plan, progress)
    assignment = Assignment(fit_plain_distance(sample.batch.features), prototypes)
    return Chosen(columns, assignment, sample.batch)


def _select_in_sample(stream: Stream, sample: Sample, plan: Plan, progress: Progress) -> Batch:
    """Select among the sample's rows, with the quota of the whole table."""
    batch, quota = sample.batch, plan.pipeline.quota
    if quota.is_shared or quota.is_equal:
        quota = replace(quota, count=quota.total(stream.sizes))
    else:
        quota = replace(quota, count=tuple(quota.divided(stream.sizes, batch.labels.first_rows)))
    pipeline = replace(plan.pipeline, quota=quota)
    training = pipeline.prepare(batch.features, sample.target(stream))
    return batch.rows(pipeline.select(training, progress).rows)
