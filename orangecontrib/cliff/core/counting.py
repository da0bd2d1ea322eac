"""Count the rows of each class in each range. Counts of chunks of rows add up."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from .arrays import CHUNK_CELLS, Bools, Features, Floats, Ints, Labels, Sparse, entry_rows, slices
from .binning import Ranges
from .work import Progress, map_threads, silent

_TILE_ROWS = 8192


@dataclass(frozen=True)
class Tile:
    """A piece of a table with each stored value located in its range.

    Attributes
    ----------
    row, feature : ndarray
        Where each value stands. Both broadcast against `ranges`.
    ranges, known : ndarray
        As given by `Ranges.locate`.
    """

    row: Ints
    feature: Ints
    ranges: Ints
    known: Bools


def tiles(features: Features) -> list[tuple[slice, slice]]:
    """Split a table into pieces that fit in cache, as (rows, columns)."""
    if features.is_sparse:
        return [(rows, slice(0, features.width)) for rows in features.chunks()]
    height = min(len(features), _TILE_ROWS)
    return [
        (rows, columns)
        for rows in slices(len(features), height)
        for columns in slices(features.width, CHUNK_CELLS // height)
    ]


def locate_tile(ranges: Ranges, features: Features, rows: slice, columns: slice) -> Tile:
    """Locate the stored values of one of the pieces given by `tiles`."""
    if features.is_sparse:
        part = features.x[rows]
        row, feature, values = rows.start + entry_rows(part), part.indices, part.data
    else:
        # Transposed, so that NumPy's inner loops run along the rows.
        values = np.ascontiguousarray(features.x[rows, columns].T)
        row = np.arange(rows.start, rows.stop)
        feature = np.arange(columns.start, columns.stop)[:, None]
    return Tile(row, feature, *ranges.locate(values, feature))


def zero_ranges(ranges: Ranges) -> Ints:
    """Return each feature's range for a sparse table's implicit zeros."""
    return ranges.locate(np.zeros(ranges.width), np.arange(ranges.width))[0]


def count(
    ranges: Ranges, features: Features, labels: Labels, progress: Progress = silent
) -> Sparse:
    """Count rows, or sum their weights, by range and class.

    Parameters
    ----------
    ranges : Ranges
        Fitted ranges.
    features : Features
        The rows to count.
    labels : Labels
        Their classes and weights.
    progress : callable
        Progress callback.

    Returns
    -------
    CSR matrix of shape (ranges, classes)
        Sparse, because an ID column has as many ranges as there are rows.
    """
    n_classes = labels.n_classes

    def count_tile(piece: tuple[slice, slice]) -> tuple[Ints, Floats]:
        tile = locate_tile(ranges, features, *piece)
        first, end = ranges.offsets[[piece[1].start, piece[1].stop]] * n_classes
        cells = tile.ranges
        cells *= n_classes
        cells += labels.y[tile.row] - first
        weights = None if labels.weights is None else labels.weights[tile.row] * tile.known
        if weights is None and not tile.known.all():
            cells = cells[tile.known]
        cells, totals = _tally(cells.ravel(), weights, end - first)
        return cells + first, totals

    parts = map_threads(count_tile, tiles(features), progress)
    if features.is_sparse:
        parts.append(_count_zeros(ranges, features, labels))
    cells, totals = map(np.concatenate, zip(*parts, strict=True))
    counts = sp.csr_matrix((totals, np.divmod(cells, n_classes)), shape=(len(ranges), n_classes))
    counts.eliminate_zeros()
    return counts


def _tally(cells: Ints, weights: Floats | None, size: int) -> tuple[Ints, Floats]:
    """Sum up repeated cells, unless there are too many possible ones for that to pay."""
    flat = None if weights is None else weights.ravel()
    if size > 4 * CHUNK_CELLS:
        return cells, np.ones(len(cells)) if flat is None else flat
    totals = np.bincount(cells, flat)
    occupied = np.flatnonzero(totals)
    return occupied, totals[occupied].astype(float)


def _count_zeros(ranges: Ranges, features: Features, labels: Labels) -> tuple[Ints, Floats]:
    """Count the implicit zeros: each class's total, less its stored values."""
    x, n_classes = features.x, labels.n_classes
    row = entry_rows(x)
    weights = np.ones(len(features)) if labels.weights is None else labels.weights
    cells = x.indices.astype(np.intp) * n_classes + labels.y[row]
    stored = np.bincount(cells, weights[row], features.width * n_classes)
    zeros = np.bincount(labels.y, weights, n_classes) - stored.reshape(-1, n_classes)
    feature, label = np.nonzero(zeros)
    return zero_ranges(ranges)[feature] * n_classes + label, zeros[feature, label].astype(float)
