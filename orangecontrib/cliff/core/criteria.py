"""The thesis's CLIFF: narrow each class down by its highest-ranked ranges."""

from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import numpy as np

from .arrays import CHUNK_CELLS, Features, Floats, Ints, Labels, run_argmax
from .binning import Ranges
from .quota import Quota
from .sbbr import Ranking
from .work import Progress, silent, stage


class Stop(IntEnum):
    """Why a class stopped shrinking."""

    QUOTA = 0
    MINIMUM = 1
    EXHAUSTED = 2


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

    Parameters
    ----------
    features : Features
        Training rows.
    labels : Labels
        Their classes.
    ranking : Ranking
        The ranks of their ranges.
    quota : Quota
        How many rows to keep.
    progress : callable
        Progress callback.

    Returns
    -------
    list of Narrowing
        One for each declared class.
    """
    quotas = quota.per_class(labels.sizes)
    by_class = ranking.ranks.tocsc()
    informative = ranking.informative
    result = []
    for label, rows in enumerate(labels.members()):
        cells = slice(*by_class.indptr[label : label + 2])
        ranges, ranks = by_class.indices[cells], by_class.data[cells]
        owner = ranking.ranges.feature[ranges]
        top = run_argmax(owner, ranks)
        top = top[informative[owner[top]]]
        top = top[np.argsort(-ranks[top], kind="stable")]
        report = stage(progress, label / labels.n_classes, (label + 1) / labels.n_classes)
        kept, left, stop = _narrow(
            features, rows, ranking.ranges, ranges[top], quotas[label], quota.min_per_class, report
        )
        applied = top[: len(left)]
        result.append(Narrowing(kept, ranges[applied], ranks[applied], left, stop))
    return result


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
    # Wide data applies thousands of criteria, so they go in batches. Cutting columns out of
    # a sparse matrix costs about the same however many they are.
    cells = CHUNK_CELLS * (16 if features.is_sparse else 1)
    stop = Stop.QUOTA
    while len(rows) > quota:
        batch = criteria[len(history) :][: max(1, cells // len(rows))]
        if not len(batch):
            stop = Stop.EXHAUSTED
            break
        progress(len(history) / len(criteria))
        remain = ranges.contain(batch, features.gather(ranges.feature[batch], rows))
        for before, after in pairwise(remain):  # logical_and.accumulate is far slower on tall data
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
