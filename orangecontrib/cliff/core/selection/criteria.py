"""The thesis's CLIFF: narrow each class down by its highest-ranked ranges."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, run_argmax
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.ranking.bins import Ranges
from orangecontrib.cliff.core.ranking.sbbr import Ranking
from orangecontrib.cliff.core.selection.quota import Quota
from orangecontrib.cliff.core.selection.training import AppliedCriteria, Kept, TrainingSet
from orangecontrib.cliff.core.work import Progress, stage


def select(training: TrainingSet, quota: Quota, progress: Progress) -> Kept:
    """Apply each class's criteria, best first, until it is within its quota."""
    ranking = training.ranking(stage(progress, 0, 0.7))
    progress = stage(progress, 0.7, 1)
    labels = training.labels
    quotas = quota.per_class(labels.sizes, labels.first_rows)
    minimum = quota.min_per_class
    kept, stopped, applied = [], [], []
    classes = zip(labels.members(), criteria_by_class(ranking), strict=True)
    for label, (rows, (criteria, ranks)) in enumerate(classes):
        report = stage(progress, label / labels.n_classes, (label + 1) / labels.n_classes)
        report(0)
        rows, left, stop = _narrow(
            training.features, rows, ranking.ranges, criteria, quotas[label], minimum, report
        )
        kept.append(rows)
        stopped.append(stop)
        # A slice would keep all of the class's criteria in memory.
        steps = np.arange(len(left))
        applied.append((np.full(len(steps), label), criteria[steps], ranks[steps], left))
    evidence = AppliedCriteria(*map(np.concatenate, zip(*applied, strict=True)))
    return Kept(np.sort(np.concatenate(kept)), stopped, evidence)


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
) -> tuple[Ints, Ints, str]:
    """Return the rows kept, the rows left after each applied criterion, and why it stopped."""
    history: list[int] = []
    # Wide data needs thousands of criteria, so they are applied in batches.
    storage = features.storage
    stop = "within the quota"
    while len(rows) > quota:
        batch = criteria[len(history) :][: max(1, storage.gather_cells // len(rows))]
        if not len(batch):
            stop = "no criteria left"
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
            stop = "the next criterion would leave too few rows"
            break
    return rows, np.array(history, dtype=np.intp), stop
