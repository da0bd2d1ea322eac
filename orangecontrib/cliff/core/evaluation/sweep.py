"""Cross-validate combinations of a feature count and a share of rows kept."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Ints, occurrence
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.evaluation.rates import tally
from orangecontrib.cliff.core.prediction.votes import vote
from orangecontrib.cliff.core.projection.fastmap import fit_fastmap
from orangecontrib.cliff.core.ranking.sbbr import best_first, rank_ranges
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.core.selection.quota import Quota, apportion
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.core.work import Progress, silent, stage

#: Whose rows the judge gets, in the order of `Outcome.tallies`.
CONTESTANTS = ("cliff", "all", "random")


@dataclass(frozen=True)
class Plan:
    """What to try.

    Attributes
    ----------
    reducer : {"fss", "fastmap", "none"}
        How to reduce the features.
    counts : tuple of int
        Feature counts, in rising order.
    quotas : tuple of Quota
        How many rows to keep.
    method, score, bins
        As for CLIFF and FSS.
    folds, repeats, seed : int
        The cross-validation; repeat r is seeded with ``seed + r``.
    """

    reducer: str
    counts: tuple[int, ...]
    quotas: tuple[Quota, ...]
    method: str
    score: str
    bins: int
    folds: int
    repeats: int
    seed: int


class Outcome(NamedTuple):
    """What the folds gave.

    Attributes
    ----------
    counts : ndarray
        The feature counts, with those beyond the data's collapsed into one.
    tallies : ndarray of shape (counts, quotas, contestants, folds, 3, classes)
        See `rates.tally`.
    kept : ndarray of shape (counts, quotas, folds)
        The number of prototypes.
    trained : ndarray of shape (folds,)
        The number of training rows.
    """

    counts: Ints
    tallies: Ints
    kept: Ints
    trained: Ints


def split_folds(y: Ints, folds: int, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """Yield shuffled training rows and test rows of stratified folds.

    Rows are dealt out class by class, which, unlike scikit-learn's splitter, suits classes
    of any size.
    """
    shuffled = np.random.default_rng(seed).permutation(len(y))
    fold = np.empty(len(y), dtype=np.intp)
    fold[np.argsort(y[shuffled], kind="stable")] = np.arange(len(y)) % folds
    for index in range(folds):
        yield shuffled[fold != index], shuffled[fold == index]


def run_sweep(
    features: Features, labels: Labels, plan: Plan, progress: Progress = silent
) -> Outcome:
    """Score every setting with a 1-NN, fitting everything inside each training fold.

    Parameters
    ----------
    features : Features
        All rows.
    labels : Labels
        Their classes and weights.
    plan : Plan
        What to try.
    progress : callable
        Progress callback.

    Returns
    -------
    Outcome
    """
    n_folds = plan.folds * plan.repeats
    grid = len(plan.counts), len(plan.quotas)
    tallies = np.zeros((*grid, len(CONTESTANTS), n_folds, 3, labels.n_classes), dtype=np.intp)
    kept = np.zeros((*grid, n_folds), dtype=np.intp)
    trained, widest = np.zeros(n_folds, dtype=np.intp), 0
    splits = (
        split
        for repeat in range(plan.repeats)
        for split in split_folds(labels.y, plan.folds, plan.seed + repeat)
    )
    for fold, (train, test) in enumerate(splits):
        report = stage(progress, fold / n_folds, (fold + 1) / n_folds)
        learn, known = features.rows(train), labels.rows(train)
        if known.weights is not None and not known.weights.any():
            known = replace(known, weights=None)
        reduce = _fit_reducer(learn, known, plan, stage(report, 0, 0.1))
        learn, exam = reduce(learn), reduce(features.rows(test))
        trained[fold], widest = len(train), max(widest, learn.width)
        counts = np.minimum(plan.counts, learn.width)
        distinct = np.unique(counts)
        for done, count in enumerate(distinct):
            first = np.arange(count)
            share = 0.9 / len(distinct)
            tallies[counts == count, :, :, fold], kept[counts == count, :, fold] = _judge(
                TrainingSet(learn.columns(first), known, plan.bins),
                exam.columns(first),
                labels.y[test],
                plan,
                stage(report, 0.1 + done * share, 0.1 + (done + 1) * share),
            )
    counts, first = np.unique(np.minimum(plan.counts, widest), return_index=True)
    return Outcome(counts, tallies[first], kept[first], trained)


def _fit_reducer(
    features: Features, labels: Labels, plan: Plan, progress: Progress
) -> Callable[[Features], Features]:
    """Fit for the largest count; a smaller count takes the first columns of the result."""
    if plan.reducer == "fss":
        scores = rank_ranges(features, labels, plan.bins, progress).scores(plan.score)
        best = best_first(scores)[: plan.counts[-1]]
        return lambda rows: rows.columns(best)
    if plan.reducer == "fastmap":
        mapping = fit_fastmap(features, plan.counts[-1], seed=plan.seed, progress=progress)
        # A fold of identical rows has no components, and is judged as it is.
        if len(mapping.pivots):
            numeric = np.zeros(len(mapping.pivots), dtype=np.intp)
            return lambda rows: Features(mapping.coordinates(rows), numeric)
        return lambda rows: rows.columns(np.arange(1))
    return lambda rows: rows


def _judge(
    training: TrainingSet, exam: Features, answers: Ints, plan: Plan, progress: Progress
) -> tuple[Ints, Ints]:
    """Return tallies of shape (quotas, contestants, 3, classes), and the numbers kept."""
    points, labels = training.points(stage(progress, 0, 0.02)), training.labels

    def score(rows: Ints | slice, report: Progress) -> Ints:
        predicted = vote(
            training.distance(), points[rows], labels.rows(rows), exam, 1, report
        ).classes
        return tally(answers, predicted, labels.n_classes)

    everything = score(slice(None), stage(progress, 0.02, 0.4))
    # The fold is shuffled, so each class's first rows are a random sample of it.
    place = occurrence(labels.y)
    tallies, kept = [], []
    for done, quota in enumerate(plan.quotas):
        share = 0.6 / len(plan.quotas)
        report = stage(progress, 0.4 + done * share, 0.4 + (done + 1) * share)
        rows = METHODS[plan.method].select(training, quota, stage(report, 0, 0.6)).rows
        # Like the prototypes, the sample has a row of every class.
        present = np.minimum(labels.sizes, 1)
        sizes = present + apportion(len(rows) - int(present.sum()), labels.sizes - present)
        sample = np.flatnonzero(place < sizes[labels.y])
        ours, chance = score(rows, stage(report, 0.6, 0.8)), score(sample, stage(report, 0.8, 1))
        tallies.append([ours, everything, chance])
        kept.append(len(rows))
    return np.array(tallies), np.array(kept)
