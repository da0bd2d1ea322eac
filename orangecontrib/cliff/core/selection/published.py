"""The published ways to choose prototypes by the ranks of ranges.

Criteria, the thesis's method, narrows each class down by its highest-ranked ranges. Power, the
later one, keeps the rows whose ranges rank highest for their class.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, dense, run_argmax
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.ranking import Ranges, Ranking
from orangecontrib.cliff.core.selection.quota import Quota
from orangecontrib.cliff.core.selection.training import AppliedCriteria, Kept, Measure, TrainingSet
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

# This stands for log 0. The logarithm of any positive rank is above it.
_LOG_ZERO = -100.0
# Logarithms are rounded to this grid, on which they sum exactly in any order. Equal rows then
# have equal power, whether the table is sparse or dense.
_GRID = 2.0**-30


def select_by_criteria(training: TrainingSet, quota: Quota, progress: Progress) -> Kept:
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


def log_power(
    features: Features, labels: Labels, ranking: Ranking, progress: Progress = silent
) -> Floats:
    """Return each row's summed log ranks for its own class.

    A missing value counts as its feature's mean log rank over the rows of the class.

    Returns
    -------
    ndarray of shape (rows,)
    """
    groups = ranking.class_groups()
    if len(groups) == 1:
        return _log_power(features, labels.y, ranking, groups[0], progress)
    power = np.empty(len(features))
    for done, group in enumerate(groups):
        rows = np.flatnonzero((labels.y >= group.start) & (labels.y < group.stop))
        report = stage(progress, done / len(groups), (done + 1) / len(groups))
        if len(rows):
            y = labels.y[rows] - group.start
            power[rows] = _log_power(features.rows(rows), y, ranking, group, report)
    return power


def _log_power(
    features: Features, y: Ints, ranking: Ranking, classes: slice, progress: Progress
) -> Floats:
    """Do `log_power` for the rows of some classes, which `y` numbers from 0."""
    storage, by_feature = features.storage, ranking.ranges.sum_by_feature
    logs, counts = ranking.ranks(classes=classes), ranking.row_counts.table(classes=classes)
    # The logarithms are measured from _LOG_ZERO, so a cell that the matrix lacks means rank 0.
    logs.data = _snap(np.log(logs.data) - _LOG_ZERO)
    n_known = dense(by_feature(counts))
    summed = dense(by_feature(logs.multiply(counts)))
    missing = np.where(n_known > 0, _snap(summed / np.maximum(n_known, 1)), -_LOG_ZERO)
    # A sparse row starts as all zeros, and each stored value replaces one of them.
    implicit = dense(logs[ranking.ranges.of_zero]) * storage.omits_zeros
    # The dense table is several times faster to look up, where there is room for it.
    lookup = dense(logs) if np.prod(logs.shape) <= 1 << 24 else logs

    def tile_sums(piece: tuple[slice, slice]) -> Floats:
        cells = storage.cells(*piece)
        ranges, known = ranking.ranges.locate(cells.values, cells.column)
        if not ranges.size:
            return np.zeros(piece[0].stop - piece[0].start)
        label = y[cells.row]
        terms = np.asarray(lookup[ranges.ravel(), np.resize(label, ranges.size)])
        terms = terms.reshape(ranges.shape)
        if not known.all():
            terms = np.where(known, terms, missing[cells.column, label])
        if storage.omits_zeros:
            terms -= implicit[cells.column, label]
        return storage.sum_by_row(piece[0], cells, terms)

    pieces = storage.tiles()
    power: Floats = (implicit.sum(axis=0) + features.width * _LOG_ZERO)[y]
    for (rows, _), sums in zip(pieces, map_threads(tile_sums, pieces, progress), strict=True):
        power[rows] += sums
    return power


def _snap(values: Floats) -> Floats:
    return np.asarray(np.rint(values / _GRID) * _GRID)


def select_by_power(training: TrainingSet, quota: Quota, progress: Progress) -> Kept:
    """Keep each class's most powerful rows, the earlier on a tie."""
    labels, ranking = training.labels, training.ranking(stage(progress, 0, 0.7))
    power = log_power(training.features, labels, ranking, stage(progress, 0.7, 1))
    sizes = quota.whole(labels.sizes, labels.first_rows)
    kept = np.zeros(len(power), dtype=bool)
    for rows, size in zip(labels.members(), sizes, strict=True):
        if size:
            own = power[rows]
            weakest = np.partition(own, -size)[-size]
            stronger = rows[own > weakest]
            kept[stronger] = kept[rows[own == weakest][: size - len(stronger)]] = True
    stopped = ["the quota is filled"] * labels.n_classes
    return Kept(np.flatnonzero(kept), stopped, Measure("log power", power, 3))
