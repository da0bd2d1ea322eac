"""The plain majority vote, in which the first of equally near prototypes wins.

The sweep uses it for the thesis's results, and so do the models of release 0.1.0. Both must keep
their predictions.
"""

import numpy as np

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, run_starts, slices
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.distances.interface import Distance
from orangecontrib.cliff.core.distances.pairwise import DistancesTo
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.model import Prediction
from orangecontrib.cliff.core.work import Progress, map_threads, silent

# Squared distances within this share of the squared lengths involved are equal.
_TIE = 1e-13
# A class's closeness is its nearest prototype's squared distance to this power.
_FALL = -2


def majority_vote(
    distance: Distance,
    prototypes: Points,
    labels: Labels,
    features: Features,
    n_neighbors: int = 1,
    progress: Progress = silent,
) -> Prediction:
    """Classify rows by the majority of their nearest prototypes.

    A tie in votes goes to the nearer class, and a tie in distance to the earlier prototype.
    For probabilities, all classes share one vote by how close their nearest prototypes are, and
    every further neighbour of a class adds a whole vote. So they are graded even with one
    neighbour, and the likeliest class is always the predicted one.
    """
    k = min(n_neighbors, len(prototypes))
    order = np.concatenate(labels.members())
    starts = run_starts(labels.y[order])
    present = labels.y[order[starts]]
    targets = DistancesTo(prototypes[order])
    epsilon = _epsilon(prototypes)

    def classify(rows: slice) -> Prediction:
        points = distance.embed(features.rows(rows))
        squared = targets.squared(points)
        by_class = np.minimum.reduceat(squared, starts, axis=1)
        least = by_class.min(axis=1, keepdims=True)
        slack = _TIE * (points.norms()[:, None] + abs(least))
        neighbors = _nearest(squared, order, k, least, slack)
        voted, each = labels.y[neighbors], np.arange(len(points))

        scores = np.zeros((len(points), labels.n_classes))
        np.add.at(scores, (each[:, None], voted), 1)
        place = scores[each[:, None], voted].argmax(axis=1)
        classes, deciders = voted[each, place], neighbors[each, place]

        scores = np.maximum(scores - 1, 0)
        excess = np.where(by_class > least + slack, by_class - least, 0)
        closeness = (1 + excess / (np.maximum(least, 0) + epsilon)) ** _FALL
        scores[:, present] += closeness / closeness.sum(axis=1, keepdims=True)
        scores[each, classes] += 1e-9  # stays the likeliest after a tie
        return Prediction(classes, scores / scores.sum(axis=1, keepdims=True), deciders)

    chunks = slices(len(features), max(4 * CHUNK_CELLS // max(len(order), features.width), 16))
    parts = map_threads(classify, chunks, progress)
    return Prediction(*map(np.concatenate, zip(*parts, strict=True)))


def _epsilon(prototypes: Points) -> float:
    """Return a small squared distance, so that a row on a prototype is not infinitely sure."""
    centre = prototypes.combine(np.full(len(prototypes), 1 / len(prototypes)))
    variance = prototypes.norms().mean() - centre**2 @ prototypes.signs
    return max(0.05 * float(variance), 1e-12)


def _nearest(squared: Floats, names: Ints, k: int, least: Floats, slack: Floats) -> Ints:
    """Return the names of each row's k nearest columns, nearest first, the lower on a tie."""
    # Among the columns tied for the last place, a lower name has the greater claim.
    claims = (len(names) - names).astype(np.int32)
    if k == 1:
        return np.asarray(names[((squared <= least + slack) * claims).argmax(axis=1)][:, None])
    last = np.partition(squared, k - 1, axis=1)[:, k - 1 : k]
    slack = slack + _TIE * abs(last)
    claims = np.where(squared < last - slack, len(names) + 1, (squared <= last + slack) * claims)
    columns = np.argpartition(claims, -k, axis=1)[:, -k:]
    columns = np.take_along_axis(columns, np.take_along_axis(squared, columns, 1).argsort(), 1)
    steps = np.diff(np.take_along_axis(squared, columns, 1), prepend=least) > slack
    return np.take_along_axis(names[columns], np.lexsort((names[columns], steps.cumsum(1))), 1)
