"""CLIFF kNN: its two ways of voting, and the fit of the weighted vote.

A prototype's weight in a row falls as exp(-gamma · distance²). Its *soft label* holds the shares
of the classes among the training rows that it stands for. That is mostly its own class, but a
rare class gets some probability even far from its own prototypes.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import (
    CHUNK_CELLS,
    Bools,
    Floats,
    Ints,
    Matrix,
    Sparse,
    dense,
    members,
    random_sample,
    run_starts,
    slices,
)
from orangecontrib.cliff.core.dataset import Features, Labels, relative_weights
from orangecontrib.cliff.core.distances.learned import Distance
from orangecontrib.cliff.core.distances.missing import DistancesToPrototypes
from orangecontrib.cliff.core.distances.points import Between, DistancesTo, Points
from orangecontrib.cliff.core.model import FittedModel, Prediction
from orangecontrib.cliff.core.neighbors import NeighborSearch, split_blocks
from orangecontrib.cliff.core.work import Progress, map_threads, one_blas_thread, silent, stage

# Rows are counted by the prototypes of their own block, which keeps the time linear.
_BLOCK_ROWS = 2048
_ROWS_PER_PROTOTYPE = 20
# The gamma is chosen on this many blocks.
_TRIAL_BLOCKS = 2
# The distance and the prototypes were fitted to the training rows, which therefore look too easy.
# So the best gamma is multiplied by this.
_CAUTION = 0.7
_ROUNDS = 4
# A prototype counts as this many rows of its own class, besides those that it stands for.
_OWN_ROWS = 1.0
# While the gamma is chosen, this share of the labels is taken to be random.
_LABEL_SMOOTHING = 0.02
_SMALLEST_SHARE = 1e-4
_DENSE_CELLS = 1 << 21
# Keeps products out of the slow subnormal range.
_LOG_FLOOR = -40.0
# A prototype with less than exp(-_CUTOFF) of the nearest one's weight takes no part.
_CUTOFF = 14.0
# If less than this share of the prototypes takes part, it pays to pick those out first.
_FEW_NEAR = 0.25

# Squared distances within this share of the squared lengths involved are equal.
_TIE = 1e-13
# A class's closeness is its nearest prototype's squared distance to this power.
_FALL = -2

# Votes or probabilities that differ by less than this are equal.
_EVEN = 1e-9
# No class that has a prototype is ever ruled out.
_LEAST_PROBABILITY = 1e-4
# A row with blanks may be like prototypes anywhere, so this many stand for those of other regions.
_OUTSIDERS = 256
# A row has no region if its blanks hold more than this share of the squared feature weights.
_NO_REGION = 0.3
# With less than this share, leaving them out would change less than the regions do.
_SLIGHT = 0.01

# The novelty threshold holds this share of a sample of the training rows.
_SAMPLE_ROWS = 500
_USUAL_SHARE = 0.99
# A squared distance below this share of the squared length is a rounding error.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class SoftLabels:
    """The fitted vote.

    Attributes
    ----------
    shares : CSR matrix of shape (prototypes, classes)
        Each prototype's soft label, which adds up to 1.
    gamma : float
        How fast a prototype's kernel weight falls with the squared distance.
    sizes : ndarray or None
        The weight of the rows that each prototype stands for. Release 0.2.0 did not keep it.
    """

    shares: Sparse
    gamma: float
    sizes: Floats | None = None

    def rows(self, index: Ints) -> "SoftLabels":
        """Return the soft labels of some prototypes. If one is repeated, it divides its size."""
        sizes = None if self.sizes is None else self.sizes[index] / np.bincount(index)[index]
        return SoftLabels(self.shares[index], self.gamma, sizes)

    @cached_property
    def _shares(self) -> Matrix:
        return dense(self.shares) if np.prod(self.shares.shape) < _DENSE_CELLS else self.shares

    def _kernel(self, squared: Floats, least: Floats) -> Floats:
        # Exponentials are far quicker in single precision.
        excess = np.empty(squared.shape, dtype=np.float32)
        with np.errstate(over="ignore"):
            np.subtract(squared, least, out=excess)
        return _kernel(excess, self.gamma, out=excess)

    def probabilities(self, squared: Floats, among: Ints | slice = slice(None)) -> Floats:
        """Turn squared distances from rows to the given prototypes into class probabilities."""
        least = squared.min(axis=1, keepdims=True)
        is_near = squared <= least + _CUTOFF / self.gamma
        if np.count_nonzero(is_near) < _FEW_NEAR * is_near.size:
            near = np.flatnonzero(is_near)
            firsts = np.arange(len(squared) + 1, dtype=np.intp) * squared.shape[1]
            starts = np.searchsorted(near, firsts)
            values = self._kernel(squared.take(near), least.repeat(np.diff(starts)))
            voters = near - firsts[:-1].repeat(np.diff(starts))
            kernel = sp.csr_matrix((values, voters, starts), shape=squared.shape)
        else:
            kernel = self._kernel(squared, least)
            kernel *= is_near
        votes = dense(kernel @ self._shares[among])
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))


@one_blas_thread()
def fit_soft_labels(
    points: Points, labels: Labels, kept: Ints, progress: Progress = silent
) -> SoftLabels:
    """Fit the soft labels, and the gamma with which they best predict the training rows.

    `kept` has the prototypes' rows. A class that has no prototype gets no share.
    """
    weights = relative_weights(labels)
    weights = weights / weights.mean() * np.isin(labels.y, labels.y[kept])
    place = np.full(len(points), -1)
    place[kept] = np.arange(len(kept))
    sample = random_sample(len(points), max(_BLOCK_ROWS, _ROWS_PER_PROTOTYPE * len(kept)))
    size = _BLOCK_ROWS if len(kept) > _BLOCK_ROWS // 8 else len(points)
    blocks = split_blocks(points, np.union1d(sample, kept), size, stage(progress, 0, 0.1))
    blocks = [rows for rows in blocks if (place[rows] >= 0).any()]

    def measure(rows: Ints) -> _Block:
        return _measure(points[rows], labels.y[rows], weights[rows], place[rows] >= 0)

    trials = [measure(blocks[index]) for index in random_sample(len(blocks), _TRIAL_BLOCKS)]
    gamma = _CAUTION * _best_gamma(trials, stage(progress, 0.1, 0.3))
    # The trials can take as much memory as the blocks that follow.
    del trials

    def fill(rows: Ints) -> tuple[Floats, Ints, Ints]:
        block = measure(rows)
        shares = _expected_counts(block, gamma)[0]
        classes, voters = np.nonzero(shares > _SMALLEST_SHARE * shares.max(axis=0))
        return shares[classes, voters], place[rows[block.voters[voters]]], block.classes[classes]

    filled = map_threads(fill, blocks, stage(progress, 0.3, 1))
    values, voters, classes = map(np.concatenate, zip(*filled, strict=True))
    sizes = np.bincount(voters, values).astype(float)
    shape = len(kept), labels.n_classes
    return SoftLabels(
        sp.csr_matrix((values / sizes[voters], (voters, classes)), shape), gamma, sizes
    )


class _Block(NamedTuple):
    """Nearby rows, with the prototypes among them as `voters`, each worth its `own` rows.

    `excess` holds each row's squared distance to each voter, less that to its nearest. `y` numbers
    the block's `classes`, and `members` holds the rows' weights, with a row for each class.
    """

    excess: Floats
    voters: Ints
    own: Floats
    classes: Ints
    y: Ints
    weights: Floats
    members: Sparse


def _measure(points: Points, y: Ints, weights: Floats, is_voter: Bools) -> _Block:
    voters = np.flatnonzero(is_voter)
    excess = DistancesTo(points[voters]).squared(points)
    if len(voters) > 1:
        # A prototype is judged by the others, as a new row would be.
        excess[voters, np.arange(len(voters))] = np.inf
    excess -= excess.min(axis=1, keepdims=True)
    # The classes are numbered as they appear, so the order of their names cannot matter.
    classes, firsts, y = np.unique(y, return_index=True, return_inverse=True)
    order = firsts.argsort()
    y, weights = order.argsort()[y], weights.astype(np.float32)
    # A prototype's copies are in its weight. They belong to it, and not to its neighbours.
    own = np.maximum(weights[voters], _OWN_ROWS)
    weights[voters] = np.minimum(weights[voters], _OWN_ROWS)
    members = sp.csr_matrix((weights, (y, np.arange(len(y)))))
    return _Block(excess.astype(np.float32), voters, own, classes[order], y, weights, members)


def _kernel(excess: Floats, gamma: float, out: Floats | None = None) -> Floats:
    kernel: Floats = np.minimum(excess, -_LOG_FLOOR / gamma, out=out)
    kernel *= -gamma
    return np.asarray(np.exp(kernel, out=kernel))


def _expected_counts(block: _Block, gamma: float) -> tuple[Floats, Floats, Floats]:
    """Share the rows out among the voters, by expectation-maximisation.

    Returns the counts of shape (classes, voters), the kernel weights, and each voter's part of each
    row. A row goes to the voters that are near and explain its class.
    """
    kernel = _kernel(block.excess, gamma)
    own = (np.arange(len(block.classes))[:, None] == block.y[block.voters]).astype(np.float32)
    counts = own + 0.25 / len(own)
    for _ in range(_ROUNDS):
        parts = (counts / counts.sum(axis=0) + _SMALLEST_SHARE)[block.y]
        parts *= kernel
        parts /= parts.sum(axis=1, keepdims=True)
        counts = block.members @ parts + block.own * own
    return counts, kernel, parts


def _loss(block: _Block, gamma: float) -> float:
    """Return the log loss of the rows, each predicted by soft labels that leave it out."""
    counts, kernel, parts = _expected_counts(block, gamma)
    parts *= block.weights[:, None]
    shares = (counts[block.y] - parts).clip(0) / (counts.sum(axis=0) - parts).clip(_OWN_ROWS)
    right = np.einsum("ij,ij->i", kernel, shares) / kernel.sum(axis=1)
    return -float(
        block.weights @ np.log((1 - _LABEL_SMOOTHING) * right + _LABEL_SMOOTHING / len(counts))
    )


def _best_gamma(blocks: list[_Block], progress: Progress) -> float:
    """Try values of gamma from low to high, until the loss has clearly begun to rise."""
    excess = blocks[0].excess
    usual = float(np.mean(excess, where=np.isfinite(excess), dtype=float))
    if usual < 1e-12:
        return 1.0
    tried, losses = 2.0 ** np.arange(1, 15) / usual, []
    for done, gamma in enumerate(tried.tolist()):
        progress(done / len(tried))
        losses.append(sum(_loss(block, gamma) for block in blocks))
        best = int(np.argmin(losses))
        if done > best + 1:
            break
    if not 0 < best < len(losses) - 1:
        return float(tried[best])
    # The lowest point of the parabola through the best loss and its two neighbours.
    before, lowest, after = losses[best - 1 : best + 2]
    return float(tried[best] * 2 ** ((before - after) / (before - 2 * lowest + after) / 2))


@dataclass(frozen=True)
class Classifier(FittedModel):
    """Prototypes in one distance. Its subclasses say how they vote.

    Attributes
    ----------
    distance : Distance
        The distance between rows.
    labels : Labels
        The prototypes' classes and weights.
    n_neighbors : int or "auto"
        How many of them vote. With "auto" all do, and nearer ones count for more.
    novelty_threshold : float
        Nearly all training rows are within this distance of a prototype.
    telling : ndarray of bool or None
        The features in which a blank is a value of its own. Other blanks are left out of the
        distance. With None, as in older saved models, every blank stands at its feature's mean.
    """

    distance: Distance
    labels: Labels
    n_neighbors: int | str
    novelty_threshold: float
    telling: Bools | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class MajorityClassifier(Classifier):
    """Gives one vote to each of the nearest prototypes, as the thesis and release 0.1.0 do.

    A tie in votes goes to the nearer class, and a tie in distance to the earlier prototype.
    For probabilities, all classes share one vote by how close their nearest prototypes are, and
    every further neighbour of a class adds a whole vote. So they are graded even with one
    neighbour, and the likeliest class is always the predicted one.
    """

    def predict(self, features: Features, progress: Progress = silent) -> Prediction:
        """Return each row's class, probabilities and deciding prototype."""
        prototypes = self.distance.embed(self.prototypes)
        labels = self.labels
        k = min(int(self.n_neighbors), len(prototypes))
        order = np.concatenate(labels.members())
        starts = run_starts(labels.y[order])
        present = labels.y[order[starts]]
        targets = DistancesTo(prototypes[order])
        epsilon = _epsilon(prototypes)

        def classify(rows: slice) -> Prediction:
            points = self.distance.embed(features.rows(rows))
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


@dataclass(frozen=True)
class KernelClassifier(Classifier):
    """Takes its probabilities from the prototypes' `soft_labels`, weighted by distance.

    Attributes
    ----------
    n_candidates : int or None
        How many prototypes around a row's region vote on it, or None if all do.
    """

    soft_labels: SoftLabels
    n_candidates: int | None = None

    @cached_property
    def _vote(self) -> "_KernelVote":
        return _KernelVote(self)

    def predict(self, features: Features, progress: Progress = silent) -> Prediction:
        """Return each row's class, probabilities and deciding prototype."""
        return self._vote.predict(features, progress)


class _KernelVote:
    """Classifies rows by a classifier's prototypes.

    With "auto", the class is the likeliest by the soft labels. With a number, it is the majority
    among that many nearest prototypes, and those that tie for the last place share it. A tie
    between classes goes to the nearer one, then to the likelier, then to the earlier prototype.
    The probabilities come from the soft labels, and the predicted class is always the likeliest.
    """

    def __init__(self, model: KernelClassifier) -> None:
        # Sorted by class, the prototypes of each class are one run of columns.
        order = self._order = np.concatenate(model.labels.members())
        self._labels = model.labels.rows(order)
        self._soft_labels = model.soft_labels.rows(order)
        self._k, self._telling, self._classes = model.n_neighbors, model.telling, model.labels.y
        self._present, self._worth = np.unique(self._classes), model.distance.feature_weights**2
        self._distances = DistancesToPrototypes(model.distance, model.prototypes.rows(order))
        search = NeighborSearch(self._distances.points, model.n_candidates)
        self._regions = search.regions if model.n_candidates else None
        self._outsiders = random_sample(len(order), _OUTSIDERS, seed=1)

    def predict(self, features: Features, progress: Progress) -> Prediction:
        """Return each row's class, probabilities and deciding prototype."""
        # Regions need long batches, so that each gets enough rows to pay for its overhead.
        if self._regions is None:
            height = 2 * CHUNK_CELLS // max(len(self._order), features.width)
        else:
            height = 16 * CHUNK_CELLS // max(len(self._regions[0]), features.width, 256)
        batches = slices(len(features), max(height, 16))
        if self._regions is None:
            parts = map_threads(lambda rows: self._batch(features.rows(rows)), batches, progress)
        else:
            reports = (stage(progress, n / len(batches), (n + 1) / len(batches)) for n in count())
            parts = list(map(self._batch, map(features.rows, batches), reports))
        return Prediction(*map(np.concatenate, zip(*parts, strict=True)))

    def _groups(self, between: Between, unknown: Floats) -> list[tuple[Ints, Ints, Floats]]:
        """Return rows, the prototypes that vote on them, and how many each stands in for."""
        rows, total = np.arange(len(unknown)), len(self._order)
        if self._regions is None or not len(rows):
            return [(rows, np.arange(total), np.ones(total))]
        centres, candidates = self._regions
        chunks = slices(len(rows), CHUNK_CELLS // len(centres))
        # Single precision keeps rounding errors from deciding between equal distances.
        nearest = map_threads(lambda at: between(rows[at], centres).astype("f4").argmin(1), chunks)
        groups: list[tuple[Ints, Ints, Floats]] = []
        last = 2 * len(centres)
        keys = np.where(unknown > _NO_REGION, last, 2 * np.hstack(nearest) + (unknown > 0))
        for key, group in enumerate(members(keys, last + 1)):
            if len(group):
                stands_for = np.zeros(total)
                stands_for[self._outsiders] = key % 2 * total / len(self._outsiders)
                stands_for[slice(None) if key == last else candidates[key // 2]] = 1
                among = np.flatnonzero(stands_for > 0)
                chunks = slices(len(group), 2 * CHUNK_CELLS // len(among))
                groups += [(group[chunk], among, stands_for[among]) for chunk in chunks]
        return groups

    def _batch(self, features: Features, progress: Progress = silent) -> Prediction:
        blank = self._distances.blank_cells(features, self._telling)
        is_hit = blank.any(axis=0)
        unknown = blank[:, is_hit] @ self._worth[is_hit] / (self._worth.sum() or 1)
        if self._regions is not None:
            is_slight = unknown < _SLIGHT
            blank[is_slight], unknown[is_slight] = False, 0
        norms, between = self._distances.measure(features, blank)
        shares = np.zeros((len(features), self._labels.n_classes))
        deciders = np.zeros(len(features), dtype=np.intp)

        def vote(group: tuple[Ints, Ints, Floats]) -> None:
            rows, among, stands_for = group
            columns = among if len(among) < len(self._order) else slice(None)
            squared, sizes, weights = between(rows, columns), self._soft_labels.sizes, None
            if sizes is not None and unknown[rows].any():
                # The less is known of a row, the more a prototype counts by its size.
                weights = np.outer(unknown[rows] ** 0.5, np.log(sizes[among])) + np.log(stands_for)
            shares[rows], deciders[rows] = self._vote(squared, columns, norms[rows], weights)

        map_threads(vote, self._groups(between, unknown), progress)
        classes = self._classes[deciders]
        return Prediction(classes, _led_by(shares, classes, self._present), deciders)

    def _vote(
        self, squared: Floats, among: Ints | slice, norms: Floats, log_weights: Floats | None
    ) -> tuple[Floats, Ints]:
        """Return the rows' probabilities and deciders."""
        voters, order, soft_labels = self._labels.rows(among), self._order[among], self._soft_labels
        starts = run_starts(voters.y)
        present, ends = voters.y[starts], np.append(starts[1:], len(order))
        by_class = np.minimum.reduceat(squared, starts, axis=1)
        least = by_class.min(axis=1, keepdims=True)
        slack = _TIE * (norms[:, None] + abs(least))
        weighted = squared if log_weights is None else squared - log_weights / soft_labels.gamma
        votes = [soft_labels.probabilities(weighted, among)]
        if not isinstance(self._k, str):
            votes.insert(0, _count_nearest(squared, voters, self._k, least, slack, log_weights))

        leads = _highest(votes[0][:, present], np.ones(by_class.shape, dtype=bool), _EVEN)
        leads = _highest(-by_class, leads, slack)
        leads = _highest(votes[-1][:, present], leads, _EVEN)
        deciders = np.full(len(squared), len(self._order))
        for run in np.flatnonzero(leads.any(axis=0)):
            led, columns = np.flatnonzero(leads[:, run]), slice(starts[run], ends[run])
            is_nearest = squared[led, columns] <= by_class[led, run, None] + slack[led]
            deciders[led] = np.minimum(deciders[led], order[columns][is_nearest.argmax(axis=1)])
        return votes[-1], deciders


def _highest(scores: Floats, among: Bools, slack: Floats | float) -> Bools:
    """Narrow each row's candidates down to those with the highest score."""
    best = scores.max(axis=1, keepdims=True, where=among, initial=-np.inf)
    return np.asarray(among & (scores >= best - slack))


def _count_nearest(
    squared: Floats,
    voters: Labels,
    k: int,
    least: Floats,
    slack: Floats,
    log_weights: Floats | None,
) -> Floats:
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
    if log_weights is not None:
        claims = claims * np.exp(log_weights[row, voter])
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


def novelty_threshold(prototypes: Points, rows: Points) -> float:
    """Return the distance within which 99 % of a sample of rows have a prototype.

    A prototype at distance 0 is passed over, since it is usually the row itself.
    """
    sample, to_prototypes = random_sample(len(rows), _SAMPLE_ROWS), DistancesTo(prototypes)

    def nearest(chunk: slice) -> Floats:
        points = rows[sample[chunk]]
        squared = to_prototypes.squared(points)
        is_apart = squared > _ROUNDING * points.norms()[:, None]
        return np.asarray(squared.min(axis=1, where=is_apart, initial=np.inf))

    height = max(4 * CHUNK_CELLS // max(len(prototypes), rows.stored_per_row), 16)
    chunks = slices(len(sample), height)
    squared = np.concatenate(map_threads(nearest, chunks))
    return float(np.sqrt(np.quantile(np.nan_to_num(squared, posinf=0), _USUAL_SHARE)))
