"""The later CLIFF: keep the rows whose ranges rank highest for their class."""

import numpy as np

from .arrays import Features, Floats, Ints, Labels, dense
from .counting import locate_tile, tiles, zero_ranges
from .quota import Quota
from .sbbr import Ranking
from .work import Progress, map_threads, silent

# Stands for log 0, which rows of weight 0 can meet. Any positive rank is above it.
_LOG_ZERO = -100.0
# Logarithms on this grid sum exactly in any order, so equal rows tie, sparse or dense.
_GRID = 2.0**-30


def log_power(
    features: Features, labels: Labels, ranking: Ranking, progress: Progress = silent
) -> Floats:
    """Return each row's summed log ranks for its own class.

    A missing value counts as its feature's mean log rank over the rows of the class.

    Parameters
    ----------
    features : Features
        Training rows.
    labels : Labels
        Their classes.
    ranking : Ranking
        The ranks of their ranges.
    progress : callable
        Progress callback.

    Returns
    -------
    ndarray of shape (rows,)
    """
    # Measured from _LOG_ZERO, so that a cell absent from the sparse matrix has rank 0.
    logs = ranking.ranks.copy()
    logs.data = _snap(np.log(logs.data) - _LOG_ZERO)
    n_known = dense(ranking.by_feature(ranking.row_counts))
    summed = dense(ranking.by_feature(logs.multiply(ranking.row_counts)))
    missing = np.where(n_known > 0, _snap(summed / np.maximum(n_known, 1)), -_LOG_ZERO)
    # A sparse row starts as all zeros, and each stored value replaces one of them.
    implicit = dense(logs[zero_ranges(ranking.ranges)]) * features.is_sparse
    # The dense table is several times faster to look up, where there is room for it.
    lookup = dense(logs) if np.prod(logs.shape) <= 1 << 24 else logs

    def tile_sums(piece: tuple[slice, slice]) -> Floats:
        rows = piece[0]
        tile = locate_tile(ranking.ranges, features, *piece)
        if not tile.ranges.size:
            return np.zeros(rows.stop - rows.start)
        label = labels.y[tile.row]
        found = np.asarray(lookup[tile.ranges.ravel(), np.resize(label, tile.ranges.size)])
        terms = found.reshape(tile.ranges.shape)
        if not tile.known.all():
            terms = np.where(tile.known, terms, missing[tile.feature, label])
        if not features.is_sparse:
            return np.asarray(terms.sum(axis=0))
        terms -= implicit[tile.feature, label]
        return np.bincount(tile.row - rows.start, terms, rows.stop - rows.start).astype(float)

    pieces = tiles(features)
    power: Floats = (implicit.sum(axis=0) + features.width * _LOG_ZERO)[labels.y]
    for (rows, _), sums in zip(pieces, map_threads(tile_sums, pieces, progress), strict=True):
        power[rows] += sums
    return power


def select_by_power(power: Floats, labels: Labels, quota: Quota) -> Ints:
    """Return each class's most powerful rows, the earlier on a tie, in their order."""
    kept = np.zeros(len(power), dtype=bool)
    for rows, size in zip(labels.members(), quota.whole(labels.sizes), strict=True):
        if size:
            own = power[rows]
            weakest = np.partition(own, -size)[-size]
            stronger = rows[own > weakest]
            kept[stronger] = kept[rows[own == weakest][: size - len(stronger)]] = True
    return np.flatnonzero(kept)


def _snap(values: Floats) -> Floats:
    return np.asarray(np.rint(values / _GRID) * _GRID)
