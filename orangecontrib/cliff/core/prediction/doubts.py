"""Find the rows whose labels are probably wrong."""

from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.prediction.classifier import fit_classifier
from orangecontrib.cliff.core.prediction.explanations import Explanations, explain
from orangecontrib.cliff.core.selection.coverage.select import COVERAGE
from orangecontrib.cliff.core.selection.quota import Quota
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.core.work import Progress, silent, stage

_FOLDS = 5


class Doubts(NamedTuple):
    """What a check of the labels found.

    Attributes
    ----------
    scores : ndarray of shape (rows,)
        How doubtful each label is, from 0 to 1.
    suspects : ndarray
        The rows whose labels are probably wrong, the most doubtful first.
    why : Explanations
        Each row's likeliest class, judged without that row. Deciders and rivals are other rows.
    """

    scores: Floats
    suspects: Ints
    why: Explanations


def doubt_labels(features: Features, labels: Labels, progress: Progress = silent) -> Doubts:
    """Judge each row's label by a classifier that has not seen the row."""
    fold = np.empty(len(features), dtype=np.intp)
    fold[np.concatenate(labels.members())] = np.arange(len(features)) % _FOLDS
    scores, groups, judged = np.zeros(len(features)), [], []
    for index in range(min(_FOLDS, len(features))):
        report = stage(progress, index / _FOLDS, (index + 1) / _FOLDS)
        train, test = np.flatnonzero(fold != index), np.flatnonzero(fold == index)
        train = train if len(train) else test
        training = TrainingSet(features.rows(train), labels.rows(train), 10, True)
        kept = COVERAGE.select(training, Quota(0.15), stage(report, 0, 0.8)).rows
        classifier = fit_classifier(training, kept, 1)
        chances = classifier.classify(features.rows(test)).probabilities
        scores[test] = 1 - chances[np.arange(len(test)), labels.y[test]]
        why = explain(classifier, features.rows(test), stage(report, 0.8, 1))
        rows = np.append(train[kept], -1)
        groups.append(why._replace(deciders=rows[why.deciders], rivals=rows[why.rivals]))
        judged.append(test)
    order = np.argsort(-scores, kind="stable")
    why = Explanations.joined(groups).rows(np.argsort(np.concatenate(judged)))
    return Doubts(scores, order[scores[order] > 0.85], why)
