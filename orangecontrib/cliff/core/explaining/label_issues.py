"""Find the rows whose labels are probably wrong.

Each row's neighbours vote on its class twice. They vote once in a distance that was learned
without that row, and once in a distance that knows no labels, which wrong ones cannot mislead.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import (
    CHUNK_CELLS,
    Bools,
    Floats,
    Ints,
    Sparse,
    dense,
    slices,
    stack_rows,
)
from orangecontrib.cliff.core.dataset import Features, Labels, relative_weights
from orangecontrib.cliff.core.distances.pairwise import DistancesTo
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.distances.scaling import fit_robust_distance
from orangecontrib.cliff.core.explaining.comparisons import (
    Explanations,
    Judgement,
    compare,
    nearest_where,
)
from orangecontrib.cliff.core.models.knn.novelty import novelty_threshold
from orangecontrib.cliff.core.neighbors.blocks import split_blocks
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

_FOLDS = 3
_BINS = 10
_VOTERS = 64
# A row of a small class hears only this many voters for each other row of its class.
_VOTERS_PER_CLASSMATE = 3
# Voters come from a block of nearby rows, which keeps the time linear.
_BLOCK_ROWS = 4096
# A suspect's class is outvoted three to one.
_SUSPECT_SCORE = 0.75
# Its share of the votes is also clearly below what is usual in its class: under this part of
# that, less the slack. So the rows of a class that is rare and scattered are not all suspects.
_USUAL_PART, _USUAL_SLACK = 0.8, 0.05


class LabelIssues(NamedTuple):
    """What a check of the labels found.

    Attributes
    ----------
    scores : ndarray of shape (rows,)
        How doubtful each label is: the strongest other class's share of the votes that went to
        it or to the labelled class.
    suspects : ndarray
        The rows whose labels are probably wrong, the most doubtful first.
    why : Explanations
        Each row's likeliest class. Deciders and rivals are other rows, and if the label is not
        that class, the rival has the label.
    """

    scores: Floats
    suspects: Ints
    why: Explanations


class _Group(NamedTuple):
    """Rows to judge, and the nearby rows that may vote on them."""

    rows: Ints
    voters: Ints


def find_label_issues(
    features: Features, labels: Labels, progress: Progress = silent
) -> LabelIssues:
    """Judge each row's label by the labels of the other rows."""
    everyone = np.arange(len(features))
    points = fit_robust_distance(features, stage(progress, 0, 0.02)).embed(features)
    groups = list(_groups(points, labels, everyone, stage(progress, 0.02, 0.04)))
    votes = map_threads(
        lambda group: sp.csr_matrix(_votes(_squared(points, group), labels, group)),
        groups,
        stage(progress, 0.04, 0.25),
    )
    plain_votes = stack_rows(votes)[np.argsort(np.concatenate([each.rows for each in groups]))]

    # The folds ignore the labels, so a row's label has no way to threshold its own votes.
    fold = np.random.default_rng(0).permutation(len(features)) % _FOLDS
    judged = []
    for index in range(fold.max() + 1):
        report = stage(progress, 0.25 + 0.75 * index / _FOLDS, 0.25 + 0.75 * (index + 1) / _FOLDS)
        judged += _judge_fold(features, labels, fold == index, plain_votes, report)
    rows, own, other, why = zip(*judged, strict=True)
    back = np.argsort(np.concatenate(rows))
    scores, suspects = _decide(labels, np.concatenate(own)[back], np.concatenate(other)[back])
    return LabelIssues(scores, suspects, Explanations.joined(why).rows(back))


def _decide(labels: Labels, own: Floats, other: Floats) -> tuple[Floats, Ints]:
    """Turn the votes for each row's class and for the strongest other into scores and suspects."""
    # The only row of a class has nobody who could vouch for it, which proves nothing.
    is_alone = labels.sizes[labels.y] == 1
    scores = np.where(is_alone, 0.5, other / np.maximum(own + other, 1e-300))
    usual = (np.bincount(labels.y, own, labels.n_classes) / np.maximum(labels.sizes, 1))[labels.y]
    is_suspect = (scores > _SUSPECT_SCORE) & (own < _USUAL_PART * usual - _USUAL_SLACK)
    order = np.argsort(-scores, kind="stable")
    return scores, order[is_suspect[order]]


def _judge_fold(
    features: Features, labels: Labels, held_out: Bools, plain_votes: Sparse, progress: Progress
) -> list[tuple[Ints, Floats, Floats, Explanations]]:
    """Return groups of held-out rows, with the votes for and against their labels, and why."""
    train = np.flatnonzero(~held_out | held_out.all())
    training = TrainingSet(features.rows(train), labels.rows(train), _BINS, learns_distance=True)
    distance = training.distance(stage(progress, 0, 0.5))
    points = distance.embed(features)
    threshold = novelty_threshold(points, points)

    def judge(group: _Group) -> tuple[Ints, Floats, Floats, Explanations]:
        rows, voters = group
        squared, y, each = _squared(points, group), labels.y[rows], np.arange(len(rows))
        shares = (_votes(squared, labels, group) + dense(plain_votes[rows])) / 2
        own = shares[each, y]
        shares[each, y] = 0
        other = shares.max(axis=1)
        predicted = np.where(other > own, shares.argmax(axis=1), y)

        is_other_row = np.isfinite(squared)
        is_predicted = predicted[:, None] == labels.y[voters]
        is_labelled = is_other_row & (y[:, None] == labels.y[voters])
        deciders = nearest_where(squared, is_predicted)
        is_disputed = (predicted != y) & is_labelled.any(axis=1)
        may_rival = np.where(is_disputed[:, None], is_labelled, is_other_row & ~is_predicted)
        rivals = np.append(voters, -1)[nearest_where(squared, may_rival)]
        judgement = Judgement(predicted, np.maximum(own, other), voters[deciders], rivals)
        return (
            rows,
            own,
            other,
            compare(distance, features.rows(rows), features, judgement, threshold),
        )

    groups = _groups(points, labels, np.flatnonzero(held_out), stage(progress, 0.5, 0.55))
    return map_threads(judge, list(groups), stage(progress, 0.55, 1))


def _groups(points: Points, labels: Labels, rows: Ints, progress: Progress) -> Iterator[_Group]:
    """Split the rows to judge into groups whose distances to their voters take little memory."""
    # Every block gets a row of every class, so that a decider and a rival can always be named.
    one_of_each = np.unique(labels.y, return_index=True)[1]
    is_judged = np.zeros(len(points), dtype=bool)
    is_judged[rows] = True
    for block in split_blocks(points, np.arange(len(points)), _BLOCK_ROWS, progress):
        inside, voters = block[is_judged[block]], np.union1d(block, one_of_each)
        height = 4 * CHUNK_CELLS // max(len(voters), labels.n_classes)
        if len(inside):
            yield from (_Group(inside[part], voters) for part in slices(len(inside), height))


def _squared(points: Points, group: _Group) -> Floats:
    """Return the squared distances from rows to voters. A row is infinitely far from itself."""
    squared = DistancesTo(points[group.voters]).squared(points[group.rows])
    squared[np.arange(len(group.rows)), np.searchsorted(group.voters, group.rows)] = np.inf
    return squared


def _votes(squared: Floats, labels: Labels, group: _Group) -> Floats:
    """Return each class's share of the votes on each row. A vote weighs about 1 / distance²."""
    (n_rows, n_voters), n_classes = squared.shape, labels.n_classes
    if n_voters == 1:
        return np.zeros((n_rows, n_classes))
    most = min(_VOTERS, n_voters - 1)
    nearest = np.sort(np.partition(squared, most - 1, axis=1)[:, :most], axis=1).clip(0)
    classmates = labels.sizes[labels.y[group.rows]] - 1
    last = nearest[np.arange(n_rows), np.clip(_VOTERS_PER_CLASSMATE * classmates, 1, most) - 1]
    # All rows that tie for the last place vote, so the order of the rows does not matter.
    row, voter = np.nonzero(squared <= (last * (1 + 1e-6) + 1e-12)[:, None])
    # The epsilon keeps a single duplicate from outvoting everyone.
    epsilon = 0.1 * nearest[:, :8].mean(axis=1) + 1e-9
    voters = labels.rows(group.voters)
    weights = relative_weights(voters)[voter] / (squared[row, voter].clip(0) + epsilon[row])
    votes = np.bincount(row * n_classes + voters.y[voter], weights, n_rows * n_classes)
    votes = votes.reshape(n_rows, n_classes)
    return np.asarray(votes / votes.sum(axis=1, keepdims=True))
