"""Find the rows whose labels are probably wrong.

Four opinions on each row's class are formed without that row. Its neighbours vote in a distance
that knows no labels, which wrong ones cannot mislead. They vote again in a learned distance. A case
model and a kernel ridge regression give the other two. `label_noise` weighs the label against them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Bools, Floats, Ints, slices
from orangecontrib.cliff.core.cases.teacher import taught
from orangecontrib.cliff.core.copies import distinct_rows, independent_rows
from orangecontrib.cliff.core.dataset import Features, Labels, relative_weights
from orangecontrib.cliff.core.distances.learned import Distance
from orangecontrib.cliff.core.distances.points import DistancesTo, Points
from orangecontrib.cliff.core.distances.scaling import fit_robust_distance
from orangecontrib.cliff.core.explaining.comparisons import (
    Explanations,
    Judgement,
    compare,
    nearest_where,
)
from orangecontrib.cliff.core.explaining.label_noise import Opinions, judge_labels
from orangecontrib.cliff.core.knn import novelty_threshold
from orangecontrib.cliff.core.neighbors import split_blocks
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.core.work import Progress, map_threads, one_blas_thread, silent, stage

_FOLDS = 3
_BINS = 10
_PLAIN_VOTERS, _LEARNED_VOTERS = 12, 64
# Voters come from a block of nearby rows, which keeps the time linear.
_BLOCK_ROWS = 4096
# Each row keeps this many classes. Beyond the second number, the two models would take too long.
_CANDIDATES, _MAX_MODEL_CLASSES = 8, 50
# The regression's kernel is approximated from this many rows, by Nyström's method.
_LANDMARKS = 256
# The Gaussian kernel's factors, over the mean squared distance, and the penalties to choose from.
_GAMMAS, _PENALTIES = (0.5, 2.0), (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)


@one_blas_thread()
class LabelIssues(NamedTuple):
    """What a check of the labels found.

    Attributes
    ----------
    scores : ndarray of shape (rows,)
        How doubtful each label is: the likeliest other class's share of the probability that
        went to it or to the labelled class.
    suspects : ndarray
        The rows whose labels are probably wrong, the most doubtful first.
    why : Explanations
        Each row's likeliest class. Deciders and rivals are other rows that are no suspects. If
        the label is not that class, the rival has the label, where such a row exists.
    """

    scores: Floats
    suspects: Ints
    why: Explanations


class _Group(NamedTuple):
    """Rows to judge, and the nearby rows that may vote on them."""

    rows: Ints
    voters: Ints


class _Verdicts(NamedTuple):
    """Each row's likeliest class, its probability, and whether the row is a suspect."""

    classes: Ints
    confidences: Floats
    is_suspect: Bools


def find_label_issues(
    features: Features, labels: Labels, progress: Progress = silent
) -> LabelIssues:
    """Judge each row's label by the other rows. The order of rows and classes changes nothing."""
    kept, weights, places, firsts = _without_copies(features, labels)
    y = labels.y[kept]
    classes = y[np.sort(np.unique(y, return_index=True)[1])]
    numbers = np.zeros(labels.n_classes, dtype=np.intp)
    numbers[classes] = np.arange(len(classes))
    features, labels = features.rows(kept), Labels(numbers[y], max(len(classes), 2), weights)

    opinions, distance = _opinions(features, labels, stage(progress, 0, 0.85))
    chances, is_suspect = judge_labels(opinions, stage(progress, 0.85, 0.85))
    # Identical rows share the verdict on the first of them.
    chances, is_suspect = chances[firsts], is_suspect[firsts]
    predicted = opinions.classes[firsts, chances.argmax(axis=1)]
    # Some trusted row must bear out the class that is suggested.
    is_suspect &= np.isin(predicted, labels.y[~is_suspect])
    other = chances[:, 1:].max(axis=1)
    scores = other / (other + chances[:, 0])
    # The only row of a class has nobody who could vouch for it, which alone proves nothing.
    scores[(labels.sizes[labels.y] == 1) & ~is_suspect] = 0.5
    verdicts = _Verdicts(predicted, chances.max(axis=1), is_suspect)
    why = _explain(features, labels, distance, verdicts, stage(progress, 0.85, 1))
    why = why._replace(
        predictions=classes[predicted],
        deciders=kept[why.deciders],
        rivals=np.append(kept, -1)[why.rivals],
    )
    order = np.argsort(-scores[places], kind="stable")
    return LabelIssues(scores[places], order[is_suspect[places][order]], why.rows(places))


def _without_copies(features: Features, labels: Labels) -> tuple[Ints, Floats, Ints, Ints]:
    """Return the rows that are independent evidence, shuffled, and their weights.

    Two arrays of places among them follow: each row's own, or that of the row that it copies;
    and for each place, the first place with an identical row.
    """
    rows, weights, places, counts = independent_rows(features, labels)
    twins = distinct_rows(features.rows(rows), labels.rows(rows))
    # A row's copies add nothing to its vote.
    return rows, weights / counts, places, twins.rows[twins.owners]


def _opinions(features: Features, labels: Labels, progress: Progress) -> tuple[Opinions, Distance]:
    """Return the opinions on all rows, and one of the learned distances."""
    everyone = np.arange(len(features))
    points = fit_robust_distance(features, stage(progress, 0, 0.02)).embed(features)
    groups = list(_groups(points, labels, everyone, stage(progress, 0.02, 0.04)))

    def vote(group: _Group) -> tuple[sp.csr_matrix, Floats]:
        votes, isolation = _votes(points, labels, group, _PLAIN_VOTERS)
        return sp.csr_matrix(votes), isolation

    votes, isolation = zip(*map_threads(vote, groups, stage(progress, 0.04, 0.15)), strict=True)
    back = np.argsort(np.concatenate([each.rows for each in groups]))
    plain, judged = sp.vstack(votes, format="csr")[back], []
    ridge = _ridge(points, labels, stage(progress, 0.15, 0.2))
    for fold in range(min(_FOLDS, len(features))):
        report = stage(progress, 0.2 + 0.8 * fold / _FOLDS, 0.2 + 0.8 * (fold + 1) / _FOLDS)
        held_out = everyone[fold::_FOLDS]
        found, distance = _judge_fold(features, labels, held_out, plain, ridge, report)
        judged += found
    rows, classes, shares = map(np.concatenate, zip(*judged, strict=True))
    order = np.argsort(rows)
    return Opinions(classes[order], shares[order], np.concatenate(isolation)[back]), distance


def _ridge(points: Points, labels: Labels, progress: Progress) -> Floats | None:
    """Return the class probabilities by a regression within each block of nearby rows."""
    if labels.n_classes > _MAX_MODEL_CLASSES:
        return None
    shares = np.empty((len(points), labels.n_classes), dtype=np.float32)

    def regress(block: Ints) -> None:
        shares[block] = ridge_shares(points[block], labels.rows(block))

    blocks = split_blocks(points, np.arange(len(points)), _BLOCK_ROWS, stage(progress, 0, 0.1))
    map_threads(regress, blocks, stage(progress, 0.1, 1))
    return shares


def ridge_shares(points: Points, labels: Labels) -> Floats:
    """Return each row's class probabilities by kernel ridge regression on the other rows.

    The rows must be in random order. The kernel and the penalty are those with the least
    leave-one-out error.
    """
    squared = DistancesTo(points[:_LANDMARKS]).squared(points).clip(0).astype(float)
    squared /= squared.mean() or 1
    targets, weights = np.eye(labels.n_classes)[labels.y], relative_weights(labels)
    errors = (
        each
        for gamma in _GAMMAS
        for each in _leave_one_out(np.exp(-gamma * squared), targets, weights / weights.mean())
    )
    shares = (targets - min(errors, key=lambda each: weights @ (each**2).sum(axis=1))).clip(1e-9)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _leave_one_out(kernel: Floats, targets: Floats, weights: Floats) -> Iterator[Floats]:
    """Yield the errors for each penalty. They follow from one fit's residuals and leverages."""
    values, vectors = np.linalg.eigh(kernel[: kernel.shape[1]])
    is_kept = values > 1e-6 * values[-1]
    x = kernel @ (vectors[:, is_kept] / np.sqrt(values[is_kept]))
    x, y = (each - np.average(each, axis=0, weights=weights) for each in (x, targets))
    # Along the principal axes, each coefficient is found on its own.
    variances, axes = np.linalg.eigh(x.T * weights @ x)
    x = x @ axes
    squares, products = x * x, x.T * weights @ y
    for penalty in _PENALTIES:
        inverses = 1 / (variances + penalty)
        leverages = weights * (squares @ inverses + 1 / weights.sum())
        yield (y - x @ (inverses[:, None] * products)) / np.maximum(1 - leverages, 1e-9)[:, None]


def _judge_fold(
    features: Features,
    labels: Labels,
    held_out: Ints,
    plain: sp.csr_matrix,
    ridge: Floats | None,
    progress: Progress,
) -> tuple[list[tuple[Ints, Ints, Floats]], Distance]:
    """Return groups of held-out rows with their candidate classes and shares, and the distance."""
    train = np.delete(np.arange(len(features)), held_out) if len(features) > 1 else held_out
    known, cases = (features.rows(train), labels.rows(train)), None
    distance = TrainingSet(*known, _BINS, learns_distance=True).distance(stage(progress, 0, 0.3))
    if labels.n_classes <= _MAX_MODEL_CLASSES:
        cases = taught(*known, stage(progress, 0.3, 0.7))
    points = distance.embed(features)

    def judge(group: _Group) -> tuple[Ints, Ints, Floats]:
        rows, learned = group.rows, _votes(points, labels, group, _LEARNED_VOTERS)[0]
        third = learned if cases is None else cases(features.rows(rows))
        fourth = learned if ridge is None else ridge[rows]
        shares = np.stack([plain[rows].toarray(), learned, third, fourth], axis=2)
        merits = shares.sum(axis=2)
        merits[np.arange(len(rows)), labels.y[rows]] = np.inf
        classes = np.argsort(-merits, axis=1, kind="stable")[:, :_CANDIDATES].copy()
        return rows, classes, np.take_along_axis(shares, classes[:, :, None], axis=1)

    groups = list(_groups(points, labels, held_out, stage(progress, 0.7, 0.75)))
    return map_threads(judge, groups, stage(progress, 0.75, 1)), distance


def _explain(
    features: Features, labels: Labels, distance: Distance, verdicts: _Verdicts, progress: Progress
) -> Explanations:
    """Compare each row with the nearest trusted row of its predicted class, and with a rival."""
    predicted, confidences, is_suspect = verdicts
    points = distance.embed(features)
    threshold = novelty_threshold(points, points)

    def explain(group: _Group) -> Explanations:
        rows, voters = group
        squared = _squared(points, group)
        squared[:, is_suspect[voters]] = np.inf
        is_other_row = np.isfinite(squared)
        is_predicted = predicted[rows, None] == labels.y[voters]
        is_labelled = is_other_row & (labels.y[rows, None] == labels.y[voters])
        is_disputed = (predicted[rows] != labels.y[rows]) & is_labelled.any(axis=1)
        may_rival = np.where(is_disputed[:, None], is_labelled, is_other_row & ~is_predicted)
        # A row is its own decider only if the class has no other.
        deciders = voters[nearest_where(np.minimum(squared, 1e30), is_predicted)]
        rivals = np.append(voters, -1)[nearest_where(squared, may_rival)]
        judgement = Judgement(predicted[rows], confidences[rows], deciders, rivals)
        return compare(distance, features.rows(rows), features, judgement, threshold)

    # Every block gets a trusted row of every class, so that a decider can always be named.
    trusted = np.argsort(is_suspect, kind="stable")
    one_of_each = trusted[np.unique(labels.y[trusted], return_index=True)[1]]
    everyone = np.arange(len(features))
    groups = list(_groups(points, labels, everyone, stage(progress, 0, 0.1), one_of_each))
    why = Explanations.joined(map_threads(explain, groups, stage(progress, 0.1, 1)))
    return why.rows(np.argsort(np.concatenate([each.rows for each in groups])))


def _groups(
    points: Points, labels: Labels, rows: Ints, progress: Progress, guests: Ints | None = None
) -> Iterator[_Group]:
    """Split the rows to judge into groups whose distances to their voters take little memory.

    The `guests` are among the voters of every group.
    """
    is_judged = np.zeros(len(points), dtype=bool)
    is_judged[rows] = True
    for block in split_blocks(points, np.arange(len(points)), _BLOCK_ROWS, progress):
        inside = block[is_judged[block]]
        voters = block if guests is None else np.union1d(block, guests)
        height = 4 * CHUNK_CELLS // max(len(voters), labels.n_classes)
        if len(inside):
            yield from (_Group(inside[part], voters) for part in slices(len(inside), height))


def _squared(points: Points, group: _Group) -> Floats:
    """Return the squared distances from rows to voters. A row is infinitely far from itself."""
    squared = DistancesTo(points[group.voters]).squared(points[group.rows])
    squared[np.arange(len(group.rows)), np.searchsorted(group.voters, group.rows)] = np.inf
    return squared


def _votes(points: Points, labels: Labels, group: _Group, count: int) -> tuple[Floats, Floats]:
    """Return each class's share of the nearest rows' votes, and each row's isolation."""
    squared, n_rows, n_classes = _squared(points, group), len(group.rows), labels.n_classes
    if not (count := min(count, len(group.voters) - 1)):
        return np.zeros((n_rows, n_classes)), np.zeros(n_rows)
    nearest = np.sort(np.partition(squared, count - 1, axis=1)[:, :count], axis=1).clip(0)
    # All rows that tie for the last place vote.
    row, voter = np.nonzero(squared <= nearest[:, -1:] * (1 + 1e-6) + 1e-12)
    # A vote weighs about 1 / distance², but a single duplicate must not outvote everyone.
    isolation, voters = nearest[:, :8].mean(axis=1), labels.rows(group.voters)
    spans = squared[row, voter].clip(0) + 0.1 * isolation[row] + 1e-9
    weights = relative_weights(voters)[voter] / spans
    votes = np.bincount(row * n_classes + voters.y[voter], weights, n_rows * n_classes)
    votes = votes.reshape(n_rows, n_classes)
    return votes / votes.sum(axis=1, keepdims=True), isolation
