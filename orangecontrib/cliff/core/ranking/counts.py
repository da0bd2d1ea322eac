"""Count the rows of each class in each range. Counts of chunks of rows add up."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import (
    CHUNK_CELLS,
    Floats,
    Ints,
    Sparse,
    entry_rows,
)
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.ranking.bins import Ranges
from orangecontrib.cliff.core.work import Progress, map_threads, silent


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
    n_classes, storage = labels.n_classes, features.storage

    def count_tile(piece: tuple[slice, slice]) -> tuple[Ints, Floats]:
        stored = storage.cells(*piece)
        cells, known = ranges.locate(stored.values, stored.column)
        first, end = ranges.offsets[[piece[1].start, piece[1].stop]] * n_classes
        cells *= n_classes
        cells += labels.y[stored.row] - first
        weights = None if labels.weights is None else labels.weights[stored.row] * known
        if weights is None and not known.all():
            cells = cells[known]
        cells, totals = _tally(cells.ravel(), weights, end - first)
        return cells + first, totals

    parts = map_threads(count_tile, storage.tiles(), progress)
    if storage.omits_zeros:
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
