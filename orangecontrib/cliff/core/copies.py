"""Tell copies of a row from rows that are identical by nature."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orangecontrib.cliff.core.arrays import Floats, Ints, dense, entry_rows
from orangecontrib.cliff.core.dataset import (
    Features,
    Labels,
    NumericTarget,
    Target,
    relative_weights,
)

Keys = NDArray[np.uint64]

# Features are not independent, so real rows coincide more often than independence predicts.
_DEPENDENCE = 10
# With more features than this, identical rows are taken for copies.
_MAX_WIDTH = 200
# So few rows that repeat so often are a table of frequencies, perhaps loaded a few times.
_FEW_ROWS, _OFTEN, _MOST_LOADED = 50, 10, 3


class DistinctRows(NamedTuple):
    """The rows that differ in a feature or in the target.

    Attributes
    ----------
    rows : ndarray
        The first of each set of identical rows. Their order looks random, and depends neither on
        the order of the rows, nor on that of the classes, nor on whether the table is sparse.
    evidence : ndarray
        How many independent rows each is worth. It heeds the rows' weights, but not their scale.
    owners : ndarray of shape (all rows,)
        Each row's position in `rows`.
    """

    rows: Ints
    evidence: Floats
    owners: Ints


def distinct_rows(features: Features, target: Target) -> DistinctRows:
    """Merge identical rows, and count them only as often as chance would repeat them.

    A table of a few categories repeats its rows by nature, and they all count. Where rows could
    hardly coincide, or the whole table is repeated, the repeats are copies and count once.
    """
    keys = row_keys(features)
    if isinstance(target, Labels):
        # A class is known by its rows, so that its number changes nothing.
        classes = np.zeros(target.n_classes, dtype=np.uint64)
        first = np.unique(keys + target.y.astype(np.uint64), return_index=True)[1]
        np.add.at(classes, target.y[first], keys[first])
        ranks = np.argsort(np.lexsort([target.sizes, classes]))
        keys = _scrambled(keys + ranks.astype(np.uint64)[target.y])
    elif isinstance(target, NumericTarget):
        keys = _scrambled(keys + _scrambled(_bits(target.y)))
    _, rows, owners, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    evidence = _independent(features, rows, counts)
    if target.weights is None:
        return DistinctRows(rows, evidence, owners)
    weights = np.bincount(owners, relative_weights(target)) * evidence / counts
    if not (target.weights % 1).any() and target.weights.max() < 2**31:
        # Whole weights may be the counts of a table of frequencies.
        whole = target.weights.astype(np.int64)
        counts = np.bincount(owners, whole // np.gcd.reduce(whole)).astype(np.int64)
        evidence = _independent(features, rows, counts)
    return DistinctRows(rows, weights * (evidence.sum() / weights.sum()), owners)


def row_keys(features: Features) -> Keys:
    """Return a 64-bit hash of each row's values."""
    factors = _scrambled(np.arange(1, features.width + 1, dtype=np.uint64)) | np.uint64(1)
    keys = np.zeros(len(features), dtype=np.uint64)
    # A zero adds nothing, so that sparse and dense rows agree.
    for rows in features.chunks():
        x = features.x[rows]
        if features.storage.omits_zeros:
            np.add.at(keys[rows], entry_rows(x), _scrambled(_bits(x.data)) * factors[x.indices])
        else:
            keys[rows] = (_scrambled(_bits(x)) * factors).sum(axis=1)
    return keys


def _independent(features: Features, rows: Ints, counts: Ints) -> Floats:
    """Return how many of each distinct row's repeats can be put down to chance."""
    times = np.gcd.reduce(counts)
    if len(rows) <= _FEW_ROWS and counts.sum() > _OFTEN * len(rows):
        # Their counts may share a large factor by design, as in a balanced experiment.
        return (counts // times if times <= _MOST_LOADED else counts).astype(float)
    counts = counts // times
    expected = np.full(
        len(rows), _DEPENDENCE * float(counts.sum()) * (features.width <= _MAX_WIDTH)
    )
    for column in range(features.width):
        if not (expected[counts > 1] > 1).any():
            break
        values = _bits(dense(features.x[:, [column]]).ravel()[rows])
        _, places, sizes = np.unique(values, return_inverse=True, return_counts=True)
        expected *= sizes[places] / len(rows)
    return np.asarray(np.clip(expected, 1, counts))


def _bits(values: Floats) -> Keys:
    """Return the numbers' bits, with one pattern for zero and one for all missing values."""
    return np.where(np.isfinite(values), values + 0.0, np.inf).astype(float).view(np.uint64)


def _scrambled(keys: Keys) -> Keys:
    """Mix the bits as SplitMix64 does. Zero stays zero."""
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> np.uint64(31)
