"""The vote of models that release 0.1.0 saved. They must predict as they did, so it is frozen."""

import numpy as np

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, run_starts, slices
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.distances.interface import Distance
from orangecontrib.cliff.core.distances.pairwise import DistancesTo
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.prediction.votes import Verdict
from orangecontrib.cliff.core.work import Progress, map_threads, silent

# Squared distances within this share of the squared lengths involved are equal.
_TIE = 1e-13
# A class's closeness is its nearest prototype's squared distance to this power.
_FALL = -2


def old_vote(
    distance: Distance,
    prototypes: Points,
    labels: Labels,
    features: Features,
    n_neighbors: int = 1,
    progress: Progress = silent,
) -> Verdict:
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
    cushion = _cushion(prototypes)

    def classify(rows: slice) -> Verdict:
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
        lag = np.where(by_class > least + slack, by_class - least, 0)
        closeness = (1 + lag / (np.maximum(least, 0) + cushion)) ** _FALL
        scores[:, present] += closeness / closeness.sum(axis=1, keepdims=True)
        scores[each, classes] += 1e-9  # stays the likeliest after a tie
        return Verdict(classes, scores / scores.sum(axis=1, keepdims=True), deciders)

    chunks = slices(len(features), max(4 * CHUNK_CELLS // max(len(order), features.width), 16))
    parts = map_threads(classify, chunks, progress)
    return Verdict(*map(np.concatenate, zip(*parts, strict=True)))


def _cushion(prototypes: Points) -> float:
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
    reach = np.partition(squared, k - 1, axis=1)[:, k - 1 : k]
    slack = slack + _TIE * abs(reach)
    claims = np.where(squared < reach - slack, len(names) + 1, (squared <= reach + slack) * claims)
    columns = np.argpartition(claims, -k, axis=1)[:, -k:]
    columns = np.take_along_axis(columns, np.take_along_axis(squared, columns, 1).argsort(), 1)
    steps = np.diff(np.take_along_axis(squared, columns, 1), prepend=least) > slack
    return np.take_along_axis(names[columns], np.lexsort((names[columns], steps.cumsum(1))), 1)
