"""Count the rows of each class in each range."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, Sparse, dense, entry_rows
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.ranking.bins import Ranges
from orangecontrib.cliff.core.work import Progress, map_threads, silent

#: Stands for all features, or for all classes.
ALL = slice(None)


@dataclass(frozen=True)
class Counts:
    """The rows, or their summed weights, of each class in each range.

    The zeros that sparse data omits are counted only when `table` is asked for them. Nearly every
    class has some in every feature, so all their counts together could dwarf the data.
    """

    ranges: Ranges
    #: The counts of the stored values, of shape (ranges, classes).
    stored: Sparse
    #: The counts of the rows that store a value, of shape (features, classes); None if all do.
    filled: Sparse | None
    #: The counts of all rows.
    totals: Floats

    def table(self, features: slice = ALL, classes: slice = ALL) -> Sparse:
        """Return the counts for some features' ranges and some classes, as a CSR matrix."""
        ranges = self.ranges.of(features)
        counts = self.stored[ranges, classes]
        if self.filled is None:
            return counts
        zeros = self.totals[classes] - dense(self.filled[features, classes])
        feature, label = np.nonzero(zeros)
        places = self.ranges.of_zero[features][feature] - ranges.start
        return counts + sp.csr_matrix((zeros[feature, label], (places, label)), counts.shape)


def count(
    ranges: Ranges, features: Features, labels: Labels, progress: Progress = silent
) -> Counts:
    """Count rows, or sum their weights, by range and class."""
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
        cells, totals = _histogram(cells.ravel(), weights, end - first)
        return cells + first, totals

    parts = map_threads(count_tile, storage.tiles(), progress)
    cells, totals = map(np.concatenate, zip(*parts, strict=True))
    # The matrix is sparse because an ID column has as many ranges as there are rows.
    counts = sp.csr_matrix((totals, np.divmod(cells, n_classes)), shape=(len(ranges), n_classes))
    counts.eliminate_zeros()
    filled = _count_filled(features, labels) if storage.omits_zeros else None
    return Counts(ranges, counts, filled, np.bincount(labels.y, labels.weights, n_classes) * 1.0)


def _histogram(cells: Ints, weights: Floats | None, size: int) -> tuple[Ints, Floats]:
    """Sum the counts of equal cells. With very many possible cells, SciPy does that later."""
    flat = None if weights is None else weights.ravel()
    if size > 4 * CHUNK_CELLS:
        return cells, np.ones(len(cells)) if flat is None else flat
    totals = np.bincount(cells, flat)
    occupied = np.flatnonzero(totals)
    return occupied, totals[occupied].astype(float)


def _count_filled(features: Features, labels: Labels) -> Sparse:
    """Count, for each feature and class, the rows of a sparse table that store a value."""
    row = entry_rows(features.x)
    weights = np.ones(len(row)) if labels.weights is None else labels.weights[row]
    shape = features.width, labels.n_classes
    return sp.csr_matrix((weights, (features.x.indices, labels.y[row])), shape)
