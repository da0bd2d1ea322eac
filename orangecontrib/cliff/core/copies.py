"""Identical rows. Each of them counts, but none may vouch for itself through its copies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orangecontrib.cliff.core.arrays import Floats, Ints, entry_rows, occurrence
from orangecontrib.cliff.core.dataset import (
    Features,
    Labels,
    NumericTarget,
    Target,
    relative_weights,
)

Keys = NDArray[np.uint64]

#: No card or export names a category of fewer rows than this, as it could be one person's.
NAMEABLE = 5
# A balanced experiment repeats a few rows often, which is not a tiny table loaded many times.
_FEW_ROWS = 50
_MOST_LOADED = 3


class Merged(NamedTuple):
    """A table's rows, of which identical ones have become one.

    Attributes
    ----------
    rows : ndarray
        The first row of each. Their order looks random, and depends neither on the order of the
        rows, nor on that of the classes, nor on whether the table is sparse.
    weights : ndarray
        How many rows each is worth. They are in proportion to the summed weights of its rows.
    owners : ndarray of shape (all rows,)
        Each row's position in `rows`.
    counts : ndarray
        How many rows each has, whatever their weights.
    """

    rows: Ints
    weights: Floats
    owners: Ints
    counts: Ints


def distinct_rows(features: Features, target: Target) -> Merged:
    """Merge the rows that agree in all features and in the target.

    A table that is repeated as a whole gives the same result as the table itself.
    """
    keys = row_keys(features)
    _, rows, owners = np.unique(_with_target(keys, target), True, True)
    weights = np.bincount(owners, relative_weights(target)).astype(float)
    counts = _once(np.bincount(owners, _frequencies(features, target, keys)).astype(np.int64))
    return Merged(rows, weights * (counts.sum() / weights.sum()), owners, counts)


def independent_rows(features: Features, target: Target) -> Merged:
    """Merge only the rows that could be copies, so that any of the rest can judge another.

    Where rows with the same features differ in the target, it was recorded for each on its own,
    and they stay apart. Merged rows keep their summed weight, so no rate or total changes.
    """
    keys = row_keys(features)
    _, firsts, owners = np.unique(_with_target(keys, target), True, True)
    twins = np.unique(keys[firsts], return_inverse=True)[1]
    is_mixed = np.bincount(twins)[twins] > 1
    counts = _once(np.bincount(owners))
    if counts[is_mixed].sum() > counts.sum() / 2:
        # That holds for most of the table, as for titanic, and so for the rest too.
        is_mixed[:] = True
    sizes = np.where(is_mixed, counts, 1)
    turns = occurrence(owners) % sizes[owners] if is_mixed.any() else np.zeros_like(owners)
    # The rows that stay apart must not lie side by side in the result.
    keys = _scrambled(_scrambled(owners.astype(np.uint64) + np.uint64(1)) + turns.astype(np.uint64))
    _, rows, owners = np.unique(keys, return_index=True, return_inverse=True)
    weights = np.bincount(owners, relative_weights(target))
    return Merged(rows, weights / weights.mean(), owners, np.bincount(owners))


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


def _with_target(keys: Keys, target: Target) -> Keys:
    if isinstance(target, NumericTarget):
        return _scrambled(keys + _scrambled(_bits(target.y)))
    if not isinstance(target, Labels):
        return keys
    # A class is known by its rows, so that its number changes nothing.
    classes = np.zeros(target.n_classes, dtype=np.uint64)
    first = np.unique(keys + target.y.astype(np.uint64), return_index=True)[1]
    np.add.at(classes, target.y[first], keys[first])
    ranks = np.argsort(np.lexsort([target.sizes, classes]))
    return _scrambled(keys + ranks.astype(np.uint64)[target.y])


def _frequencies(features: Features, target: Target, keys: Keys) -> Floats | None:
    """Return the weights if they are the counts of a table of frequencies."""
    weights = target.weights
    if weights is None or not features.n_values.all():
        return None
    # Such a table is small, or lists most combinations once for each class. A survey does neither.
    if len(keys) >= _FEW_ROWS and len(np.unique(keys)) > 0.75 * len(keys):
        return None
    return weights if weights.max() < 2**31 and not (weights % 1).any() else None


def _once(counts: Ints) -> Ints:
    """Return how often each distinct row occurs in one copy of a table that may be repeated."""
    times = np.gcd.reduce(counts)
    is_experiment = times > _MOST_LOADED and counts.sum() < _FEW_ROWS * times
    return counts if is_experiment else counts // times


def _bits(values: Floats) -> Keys:
    """Return the numbers' bits, with one pattern for zero and one for all missing values."""
    return np.where(np.isfinite(values), values + 0.0, np.inf).astype(float).view(np.uint64)


def _scrambled(keys: Keys) -> Keys:
    """Mix the bits as SplitMix64 does. Zero stays zero."""
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> np.uint64(31)
