"""Explain each prediction by the prototype that decided it and by that prototype's rival."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import (
    CHUNK_CELLS,
    Bools,
    Floats,
    Ints,
    Matrix,
    row_sums,
    slices,
    stack_rows,
)
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.distances.learned import Distance
from orangecontrib.cliff.core.distances.missing import DistancesToPrototypes, filled
from orangecontrib.cliff.core.knn import Classifier
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

#: A prediction with a smaller margin than this is brittle.
BRITTLE_MARGIN = 0.15


class Explanations(NamedTuple):
    """Why each row got its class. Every field has one entry for each row.

    Attributes
    ----------
    predictions, confidences : ndarray
        The predicted class, and its probability.
    deciders, rivals : ndarray
        The nearest prototype of that class, and the nearest of any other, or -1 if there is none.
    distances, rival_distances : ndarray
        The distances to those two. Without a rival, the second is NaN.
    contributions : ndarray or CSR matrix of shape (rows, features)
        Each feature's part in ``rival_distances² - distances²``.
    margins : ndarray
        That difference over the squared distance between the two prototypes. It is 0 for a row
        on the border between them, and 1 for a row that is as far from it as the decider.
    brittle, unusual : ndarray
        Whether the margin is small, and whether the row is farther from all prototypes than
        nearly every training row is.
    """

    predictions: Ints
    confidences: Floats
    deciders: Ints
    rivals: Ints
    distances: Floats
    rival_distances: Floats
    contributions: Matrix
    margins: Floats
    brittle: Bools
    unusual: Bools

    @classmethod
    def joined(cls, groups: Sequence[Explanations]) -> Explanations:
        """Put the explanations of several groups of rows one after another."""
        return cls(*map(stack_rows, zip(*groups, strict=True)))

    def rows(self, index: Ints) -> Explanations:
        """Return the explanations of the given rows."""
        fields: tuple[Matrix, ...] = self
        return Explanations(*(field[index] for field in fields))


class Judgement(NamedTuple):
    """The first four fields of `Explanations`, from which `compare` works out the others."""

    predictions: Ints
    confidences: Floats
    deciders: Ints
    rivals: Ints


def nearest_where(squared: Floats, allowed: Bools) -> Ints:
    """Return each row's nearest column among those allowed, or -1 if none is."""
    return np.where(allowed.any(axis=1), np.where(allowed, squared, np.inf).argmin(axis=1), -1)


def compare(
    distance: Distance,
    rows: Features,
    prototypes: Features,
    judgement: Judgement,
    threshold: float,
    blank: Bools | None = None,
) -> Explanations:
    """Compare rows with their deciders and rivals, feature by feature.

    A row is unusual if both are farther away than `threshold`. Its `blank` cells are left out.
    """
    has_rival = judgement.rivals >= 0
    deciders, rivals = judgement.deciders, np.where(has_rival, judgement.rivals, judgement.deciders)

    def parts(one: Features, others: Ints) -> Matrix:
        one = one if blank is None else filled(one, blank, prototypes, others)
        return distance.parts(one, prototypes.rows(others))

    own, other = parts(rows, deciders), parts(rows, rivals)
    # The distances are summed from the parts, so that the contributions add up to them.
    near, far = np.maximum(row_sums(own), 0), np.maximum(row_sums(other), 0)
    between = row_sums(parts(prototypes.rows(deciders), rivals))
    margins = np.where(has_rival, (far - near) / np.where(between > 0, between, np.inf), np.nan)
    return Explanations(
        *judgement,
        distances=np.sqrt(near),
        rival_distances=np.where(has_rival, np.sqrt(far), np.nan),
        contributions=other - own,
        margins=margins,
        brittle=margins < BRITTLE_MARGIN,
        unusual=np.sqrt(np.minimum(near, far)) > threshold,
    )


def explain(
    classifier: Classifier, features: Features, progress: Progress = silent
) -> Explanations:
    """Classify rows, and compare each with its decider and its rival."""
    verdict = classifier.predict(features, stage(progress, 0, 0.4))
    distance, prototypes, classes = classifier.distance, classifier.prototypes, classifier.labels.y
    to_prototypes = DistancesToPrototypes(distance, prototypes)

    def explain_chunk(chunk: slice) -> Explanations:
        rows, predicted = features.rows(chunk), verdict.values[chunk].astype(np.intp)
        blank = to_prototypes.blank_cells(rows, classifier.telling)
        squared = to_prototypes.measure(rows, blank)[1](np.arange(len(rows)), slice(None))
        rivals = nearest_where(squared, predicted[:, None] != classes)
        confidences = verdict.probabilities[chunk].max(axis=1)
        judgement = Judgement(predicted, confidences, verdict.deciders[chunk], rivals)
        return compare(distance, rows, prototypes, judgement, classifier.novelty_threshold, blank)

    chunks = slices(len(features), max(4 * CHUNK_CELLS // max(len(classes), features.width), 16))
    return Explanations.joined(map_threads(explain_chunk, chunks, stage(progress, 0.4, 1)))
