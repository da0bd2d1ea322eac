"""The vote in which nearer prototypes count for more."""

import numpy as np

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Bools, Floats, Ints, run_starts, slices
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.distances.interface import Distance
from orangecontrib.cliff.core.distances.pairwise import DistancesTo
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.models.interface import Prediction
from orangecontrib.cliff.core.models.knn.soft_labels import SoftLabels
from orangecontrib.cliff.core.work import Progress, map_threads

# Squared distances within this share of the squared lengths involved are equal.
_TIE = 1e-13
# Votes or probabilities that differ by less than this are equal.
_EVEN = 1e-9
# No class that has a prototype is ever ruled out.
_LEAST_PROBABILITY = 1e-4


def kernel_vote(
    distance: Distance,
    prototypes: Points,
    labels: Labels,
    soft_labels: SoftLabels,
    features: Features,
    n_neighbors: int | str,
    progress: Progress,
) -> Prediction:
    """Classify rows by the prototypes.

    With "auto", the class is the likeliest by the soft labels. With a number, it is the majority
    among that many nearest prototypes, and those that tie for the last place share it. A tie
    between classes goes to the nearer one, then to the likelier, then to the earlier prototype.
    The probabilities come from the soft labels, and the predicted class is always the likeliest.
    """
    # Sorted by class, the prototypes of each class are one run of columns.
    order = np.concatenate(labels.members())
    starts = run_starts(labels.y[order])
    present, ends = labels.y[order[starts]], np.append(starts[1:], len(order))
    targets, voters = DistancesTo(prototypes[order]), labels.rows(order)
    soft_labels = SoftLabels(soft_labels.shares[order], soft_labels.gamma)

    def classify(rows: slice) -> Prediction:
        points = distance.embed(features.rows(rows))
        squared = targets.squared(points)
        by_class = np.minimum.reduceat(squared, starts, axis=1)
        least = by_class.min(axis=1, keepdims=True)
        slack = _TIE * (points.norms()[:, None] + abs(least))
        votes = [soft_labels.probabilities(squared)]
        if not isinstance(n_neighbors, str):
            votes.insert(0, _count_nearest(squared, voters, n_neighbors, least, slack))

        leads = _highest(votes[0][:, present], np.ones(by_class.shape, dtype=bool), _EVEN)
        leads = _highest(-by_class, leads, slack)
        leads = _highest(votes[-1][:, present], leads, _EVEN)
        deciders = np.full(len(points), len(order))
        for run in np.flatnonzero(leads.any(axis=0)):
            led, columns = np.flatnonzero(leads[:, run]), slice(starts[run], ends[run])
            is_nearest = squared[led, columns] <= by_class[led, run, None] + slack[led]
            deciders[led] = np.minimum(deciders[led], order[columns][is_nearest.argmax(axis=1)])

        classes = labels.y[deciders]
        return Prediction(classes, _led_by(votes[-1], classes, present), deciders)

    chunks = slices(len(features), max(2 * CHUNK_CELLS // max(len(order), features.width), 16))
    parts = map_threads(classify, chunks, progress)
    return Prediction(*map(np.concatenate, zip(*parts, strict=True)))


def _highest(scores: Floats, among: Bools, slack: Floats | float) -> Bools:
    """Narrow each row's candidates down to those with the highest score."""
    best = scores.max(axis=1, keepdims=True, where=among, initial=-np.inf)
    return np.asarray(among & (scores >= best - slack))


def _count_nearest(squared: Floats, voters: Labels, k: int, least: Floats, slack: Floats) -> Floats:
    """Return each class's share of the k nearest prototypes."""
    (n_rows, n_voters), n_classes = squared.shape, voters.n_classes
    k = min(k, n_voters)
    last = least if k == 1 else np.partition(squared, k - 1, axis=1)[:, k - 1 : k]
    slack = slack + _TIE * abs(last)
    row, voter = np.divmod(np.flatnonzero(squared <= last + slack), n_voters)
    is_tied = squared[row, voter] >= (last - slack)[row, 0]
    claims = is_tied * (
        1.0 if voters.weights is None else np.maximum(voters.weights[voter], 1e-300)
    )
    places_left = k - np.bincount(row, ~is_tied, n_rows)
    votes = np.where(is_tied, claims / np.bincount(row, claims, n_rows)[row] * places_left[row], 1)
    counts = np.bincount(row * n_classes + voters.y[voter], votes, n_rows * n_classes)
    return counts.reshape(n_rows, n_classes) / k


def _led_by(shares: Floats, classes: Ints, present: Ints) -> Floats:
    """Return probabilities in which the given classes are raised just enough to be likeliest."""
    each = np.arange(len(shares))
    shares[:, present] += _LEAST_PROBABILITY / len(present)
    shares[each, classes] = shares.max(axis=1) + _EVEN
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
