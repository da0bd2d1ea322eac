"""The thesis's CLIFF: narrow each class down by its highest-ranked ranges."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, run_argmax
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.ranking.bins import Ranges
from orangecontrib.cliff.core.ranking.sbbr import Ranking
from orangecontrib.cliff.core.selection.interface import (
    AppliedCriteria,
    Kept,
    Method,
    Reasons,
)
from orangecontrib.cliff.core.selection.quota import Quota
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.core.work import Progress, silent, stage


class Stop(Enum):
    """Why a class stopped shrinking."""

    QUOTA = "within the quota"
    MINIMUM = "the next criterion would leave too few rows"
    EXHAUSTED = "no criteria left"


@dataclass(frozen=True)
class Narrowing:
    """What the criteria did to one class.

    Attributes
    ----------
    rows : ndarray
        The rows kept.
    ranges, ranks, left : ndarray
        Each applied criterion's range and rank, and the number of rows left after it.
    stop : Stop
        Why no further criterion was applied.
    """

    rows: Ints
    ranges: Ints
    ranks: Floats
    left: Ints
    stop: Stop


def select_by_criteria(
    features: Features, labels: Labels, ranking: Ranking, quota: Quota, progress: Progress = silent
) -> list[Narrowing]:
    """Apply each class's criteria, best first, until it is within its quota.

    Returns
    -------
    list of Narrowing
        One for each declared class.
    """
    quotas = quota.per_class(labels.sizes, labels.first_rows)
    result = []
    classes = zip(labels.members(), criteria_by_class(ranking), strict=True)
    for label, (rows, (criteria, ranks)) in enumerate(classes):
        report = stage(progress, label / labels.n_classes, (label + 1) / labels.n_classes)
        report(0)
        kept, left, stop = _narrow(
            features, rows, ranking.ranges, criteria, quotas[label], quota.min_per_class, report
        )
        applied = np.arange(len(left))
        result.append(Narrowing(kept, criteria[applied], ranks[applied], left, stop))
    return result


def criteria_by_class(ranking: Ranking) -> Iterator[tuple[Ints, Floats]]:
    """Yield, for each class, every feature's best range and its rank, the highest first."""
    informative = ranking.informative
    for group in ranking.class_groups():
        by_class = ranking.ranks(classes=group).tocsc()
        for start, end in pairwise(by_class.indptr):
            ranges, ranks = by_class.indices[start:end], by_class.data[start:end]
            owner = ranking.ranges.feature[ranges]
            top = run_argmax(owner, ranks)
            top = top[informative[owner[top]]]
            top = top[np.argsort(-ranks[top], kind="stable")]
            yield ranges[top], ranks[top]


def _narrow(
    features: Features,
    rows: Ints,
    ranges: Ranges,
    criteria: Ints,
    quota: float,
    minimum: int,
    progress: Progress,
) -> tuple[Ints, Ints, Stop]:
    """Return the rows kept, the rows left after each applied criterion, and why it stopped."""
    history: list[int] = []
    # Wide data needs thousands of criteria, so they are applied in batches.
    storage = features.storage
    stop = Stop.QUOTA
    while len(rows) > quota:
        batch = criteria[len(history) :][: max(1, storage.gather_cells // len(rows))]
        if not len(batch):
            stop = Stop.EXHAUSTED
            break
        progress(len(history) / len(criteria))
        remain = ranges.contain(batch, storage.gather(ranges.feature[batch], rows))
        # On tall data this loop is far faster than logical_and.accumulate.
        for before, after in pairwise(remain):
            after &= before
        left = np.count_nonzero(remain, axis=1)
        allowed = int((left >= minimum).sum())
        needed = int((left > quota).sum()) + 1
        applied = min(allowed, needed)
        if applied:
            rows = rows.compress(remain[applied - 1])
        history += left[:applied].tolist()
        if allowed < min(needed, len(batch)):
            stop = Stop.MINIMUM
            break
    return rows, np.array(history, dtype=np.intp), stop


def _select(training: TrainingSet, quota: Quota, progress: Progress) -> Kept:
    ranking, progress = training.ranking(stage(progress, 0, 0.7)), stage(progress, 0.7, 1)
    classes = select_by_criteria(training.features, training.labels, ranking, quota, progress)

    def explain(_progress: Progress) -> Reasons:
        applied = AppliedCriteria(
            np.repeat(np.arange(len(classes)), [len(each.ranges) for each in classes]),
            np.concatenate([each.ranges for each in classes]),
            np.concatenate([each.ranks for each in classes]),
            np.concatenate([each.left for each in classes]),
        )
        return Reasons([each.stop.value for each in classes], applied)

    return Kept(np.sort(np.concatenate([each.rows for each in classes])), explain)


CRITERIA = Method(
    name="criteria",
    label="Criteria",
    advice="Keeps the rows that meet a few rules. Use it for the published results.",
    select=_select,
    needs_bins=True,
    needs_distance=False,
    needs_classes=True,
)
