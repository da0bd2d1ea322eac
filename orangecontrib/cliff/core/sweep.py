"""Cross-validate combinations of a method, a feature count and a share of rows, by pd and pf."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, occurrence
from orangecontrib.cliff.core.dataset import Features, Labels, relative_weights
from orangecontrib.cliff.core.pipeline import Pipeline
from orangecontrib.cliff.core.projection import fit_fastmap
from orangecontrib.cliff.core.ranking import best_first, rank_ranges
from orangecontrib.cliff.core.selection.quota import apportion
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.core.work import Progress, silent, stage

#: Whose rows the classifier gets, in the order of `Outcome.confusion`.
CONTESTANTS = ("cliff", "all", "random")
REDUCERS = ("fss", "fastmap", "none")

AVERAGES = ("mean", "median")


@dataclass(frozen=True)
class Plan:
    """What to try. Repeat r of the cross-validation is seeded with ``seed + r``.

    The feature `counts` rise. The `pipelines` differ only in their method and share of rows.
    """

    reducer: str
    counts: tuple[int, ...]
    pipelines: tuple[Pipeline, ...]
    score: str
    folds: int
    repeats: int
    seed: int


class Outcome(NamedTuple):
    """What the folds gave."""

    #: The feature counts, with those beyond the data's collapsed into one.
    counts: Ints
    #: `confusion_counts` and `class_aucs`, by pipeline, count, contestant and fold.
    confusion: Floats
    aucs: Floats
    #: The number of prototypes, by pipeline, count and fold.
    kept: Ints
    #: The number of training rows in each fold.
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
    """Score every setting, fitting everything inside each training fold."""
    n_folds = plan.folds * plan.repeats
    grid = len(plan.counts), len(plan.pipelines)
    scores = np.zeros((n_folds, *grid, len(CONTESTANTS), 4, labels.n_classes))
    kept = np.zeros((n_folds, *grid), dtype=np.intp)
    trained, widest = np.zeros(n_folds, dtype=np.intp), 0
    answers = Labels(labels.y, labels.n_classes, relative_weights(labels))
    splits = (
        split
        for repeat in range(plan.repeats)
        for split in split_folds(labels.y, plan.folds, plan.seed + repeat)
    )
    for fold, (train, test) in enumerate(splits):
        report = stage(progress, fold / n_folds, (fold + 1) / n_folds)
        learn, known = features.rows(train), labels.rows(train)
        reduce = _fit_reducer(learn, known, plan, stage(report, 0, 0.1))
        learn, exam = reduce(learn), reduce(features.rows(test))
        trained[fold], widest = len(train), max(widest, learn.width)
        counts = np.minimum(plan.counts, learn.width)
        distinct = np.unique(counts)
        for done, count in enumerate(distinct):
            first = np.arange(count)
            share = 0.9 / len(distinct)
            scores[fold, counts == count], kept[fold, counts == count] = _score_fold(
                plan.pipelines[0].prepare(learn.columns(first), known),
                exam.columns(first),
                answers.rows(test),
                plan,
                stage(report, 0.1 + done * share, 0.1 + (done + 1) * share),
            )
    counts, first = np.unique(np.minimum(plan.counts, widest), return_index=True)
    scores, kept = scores[:, first].transpose(2, 1, 3, 0, 4, 5), kept[:, first].transpose(2, 1, 0)
    return Outcome(counts, scores[..., :3, :], scores[..., 3, :], kept, trained)


def stratified_sample(labels: Labels, size: int) -> Ints:
    """Return the first rows of each class, in the classes' proportions and at least one each.

    The rows of a fold are shuffled, so these are a random sample.
    """
    present = np.minimum(labels.sizes, 1)
    sizes = present + apportion(max(size - int(present.sum()), 0), labels.sizes - present)
    return np.flatnonzero(occurrence(labels.y) < sizes[labels.y])


def _fit_reducer(
    features: Features, labels: Labels, plan: Plan, progress: Progress
) -> Callable[[Features], Features]:
    """Fit for the largest count; a smaller count takes the first columns of the result."""
    if plan.reducer == "fss":
        scores = rank_ranges(features, labels, plan.pipelines[0].bins, progress).scores(plan.score)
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


def _score_fold(
    training: TrainingSet, exam: Features, answers: Labels, plan: Plan, progress: Progress
) -> tuple[Floats, Ints]:
    """Return each pipeline's confusion counts and AUCs for the contestants, and its size."""
    # All pipelines share this one fit of the distance.
    training.points(stage(progress, 0, 0.2))
    labels, share = training.labels, 0.6 / len(plan.pipelines)

    def score(rows: Ints, report: Progress) -> Floats:
        classifier = plan.pipelines[0].classifier(training, rows, stage(report, 0, 0.5))
        said = classifier.predict(exam, stage(report, 0.5, 1))
        predicted, weights = said.values.astype(np.intp), relative_weights(answers)
        counts = confusion_counts(answers.y, predicted, labels.n_classes, answers.weights)
        return np.vstack([counts, class_aucs(answers.y, said.probabilities, weights)])

    everything = score(np.arange(len(labels.y)), stage(progress, 0.2, 0.4))
    scores, kept = [], []
    for done, pipeline in enumerate(plan.pipelines):
        report = stage(progress, 0.4 + done * share, 0.4 + (done + 1) * share)
        rows = pipeline.select(training, stage(report, 0, 0.6)).rows
        ours = score(rows, stage(report, 0.6, 0.8))
        chance = score(stratified_sample(labels, len(rows)), stage(report, 0.8, 1))
        scores.append([ours, everything, chance])
        kept.append(len(rows))
    return np.array(scores), np.array(kept)


def confusion_counts(
    actual: Ints, predicted: Ints, n_classes: int, weights: Floats | None = None
) -> Floats:
    """Return each class's hits, rows and predictions, of shape (3, classes).

    A row counts for its weight, if there are weights. The counts of several folds add up.
    """
    weights = np.ones(len(actual)) if weights is None else weights
    counted = (actual, weights * (actual == predicted)), (actual, weights), (predicted, weights)
    return np.array(
        [np.bincount(classes, each, n_classes) for classes, each in counted], np.float64
    )


def class_aucs(actual: Ints, probabilities: Floats, weights: Floats) -> Floats:
    """Return each class's AUC against the rest; NaN if either side has no rows.

    scikit-learn's checks would take longer than the sweep itself when there are many classes.
    """
    aucs = np.full(probabilities.shape[1], np.nan)
    for label in np.unique(actual).tolist():
        levels = np.unique(probabilities[:, label], return_inverse=True)[1]
        own, rest = (np.bincount(levels, weights * on) for on in (actual == label, actual != label))
        if own.any() and rest.any():
            aucs[label] = (own / own.sum()) @ (np.cumsum(rest) - rest / 2) / rest.sum()
    return aucs


def class_rates(confusion: Floats) -> Floats:
    """Turn confusion counts of shape (..., 3, classes) into pd and pf, of shape (2, ..., classes).

    A class with no rows has neither; a class with all the rows has no pf. These are NaN.
    """
    hits, rows, predictions = np.moveaxis(confusion, -2, 0)
    others = rows.sum(axis=-1, keepdims=True) - rows
    pd = hits / np.where(rows > 0, rows, np.nan)
    pf = (predictions - hits) / np.where((rows > 0) & (others > 0), others, np.nan)
    return np.array([pd, pf])


def average_rates(confusion: Floats, target: int | None, average: str) -> tuple[Floats, Floats]:
    """Return one learner's pd and pf, and then their spreads, from each fold's `confusion_counts`.

    They are for the class `target`, or for all. The "mean" is over the classes of the pooled folds,
    and its spread is the standard deviation of the folds' means. The "median" is over classes and
    folds, and its spread is their interquartile range. What is undefined is NaN.
    """
    classes = slice(None) if target is None else slice(target, target + 1)
    by_fold = class_rates(confusion)[..., classes]
    centre, spread = np.full((2, 2), np.nan)
    for which, rates in enumerate(by_fold):
        defined = ~np.isnan(rates)
        if average == "median" and defined.any():
            lower, centre[which], upper = np.percentile(rates[defined], [25, 50, 75])
            spread[which] = upper - lower
        elif defined.any():
            spread[which] = np.nanmean(rates[defined.any(axis=1)], axis=1).std()
    if average == "mean":
        # Pooled folds define a pf even where no single fold does, as in leave-one-out.
        for which, rates in enumerate(class_rates(confusion.sum(axis=0))[:, classes]):
            if not np.isnan(rates).all():
                centre[which] = np.nanmean(rates)
    return centre, spread
