"""The prototypes' soft labels and the kernel that weighs them, fitted to the training rows.

A prototype's weight in a row falls as exp(-gamma · distance²). Its *soft label* holds the shares
of the classes among the training rows that it stands for. That is mostly its own class, but a
rare class gets some probability even far from its own prototypes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import (
    Bools,
    Floats,
    Ints,
    Matrix,
    Sparse,
    dense,
    random_sample,
)
from orangecontrib.cliff.core.dataset import Labels, relative_weights
from orangecontrib.cliff.core.distances.points import DistancesTo, Points
from orangecontrib.cliff.core.neighbors import split_blocks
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

    def probabilities(self, squared: Floats, among: Ints | slice = slice(None)) -> Floats:
        """Turn squared distances from rows to the given prototypes into class probabilities."""
        least = squared.min(axis=1, keepdims=True)
        # Exponentials are far quicker in single precision.
        with np.errstate(over="ignore"):
            excess = (squared - least).astype(np.float32)
        kernel = _kernel(excess, self.gamma)
        kernel *= excess <= _CUTOFF / self.gamma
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


def _kernel(excess: Floats, gamma: float) -> Floats:
    kernel: Floats = np.minimum(excess, -_LOG_FLOOR / gamma)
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
