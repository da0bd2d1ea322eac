"""The one interface behind which dense and sparse matrices differ."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import (
    CHUNK_CELLS,
    Floats,
    Ints,
    Matrix,
    Sparse,
    dense,
    entry_rows,
    slices,
)

_TILE_ROWS = 8192


class Cells(NamedTuple):
    """Stored values, with the row and the column of each. The three arrays broadcast together."""

    row: Ints
    column: Ints
    values: Floats


class Storage(ABC):
    """A matrix of shape (rows, columns), however it is stored."""

    #: Whether zeros are left out of `cells`, so that callers must account for them.
    omits_zeros: bool
    #: How many cells it pays to `gather` in one call.
    gather_cells: int

    def __init__(self, x: Matrix) -> None:
        self.x = x

    @staticmethod
    def of(x: Matrix) -> Storage:
        """Wrap an array or a CSR matrix."""
        return SparseStorage(x) if sp.issparse(x) else DenseStorage(x)

    def chunks(self) -> list[slice]:
        """Split the rows into slices that fit in the processor's cache."""
        stored_per_row = self.x.size / max(self.x.shape[0], 1)
        return slices(self.x.shape[0], int(CHUNK_CELLS / max(stored_per_row, 1)))

    @abstractmethod
    def tiles(self) -> list[tuple[slice, slice]]:
        """Split the matrix into pieces that fit in the cache, each given as (rows, columns)."""

    @abstractmethod
    def cells(self, rows: slice, columns: slice) -> Cells:
        """Return the stored values of one of the `tiles`."""

    @abstractmethod
    def sum_by_row(self, rows: slice, cells: Cells, terms: Floats) -> Floats:
        """Add up a term for each of a tile's cells, giving one sum for each of its rows."""

    @abstractmethod
    def gather(self, columns: Ints, rows: Ints) -> Floats:
        """Return the given cells as a dense array of shape (columns, rows)."""

    @abstractmethod
    def dense_columns(self, columns: Ints) -> Floats:
        """Return columns, given in rising order, as an array. It may be the matrix itself."""

    @abstractmethod
    def sparse_columns(self, columns: Ints) -> Sparse:
        """Return a CSR copy of some columns, with no stored zeros."""

    @abstractmethod
    def stored_alike(self, matrix: Matrix) -> Matrix:
        """Return another matrix, made dense or sparse as this one is."""


class DenseStorage(Storage):
    """A NumPy array."""

    omits_zeros = False
    gather_cells = CHUNK_CELLS

    def tiles(self) -> list[tuple[slice, slice]]:
        """Split both the rows and the columns."""
        n_rows, width = self.x.shape
        height = min(n_rows, _TILE_ROWS)
        return [
            (rows, columns)
            for rows in slices(n_rows, height)
            for columns in slices(width, CHUNK_CELLS // height)
        ]

    def cells(self, rows: slice, columns: slice) -> Cells:
        """Return the tile transposed, since NumPy is faster when its inner loops are long."""
        values = np.ascontiguousarray(self.x[rows, columns].T)
        column = np.arange(columns.start, columns.stop)[:, None]
        return Cells(np.arange(rows.start, rows.stop), column, values)

    def sum_by_row(self, rows: slice, cells: Cells, terms: Floats) -> Floats:
        """Sum over the columns."""
        return np.asarray(terms.sum(axis=0))

    def gather(self, columns: Ints, rows: Ints) -> Floats:
        """Index the array. One index is twice as fast as two, so a single column goes apart."""
        if len(columns) == 1:
            return dense(self.x[:, columns[0]][rows][None])
        return dense(self.x[rows, columns[:, None]])

    def dense_columns(self, columns: Ints) -> Floats:
        """Copy the columns, unless all are wanted."""
        return dense(self.x if len(columns) == self.x.shape[1] else self.x.take(columns, axis=1))

    def sparse_columns(self, columns: Ints) -> Sparse:
        """Collect the cells that are not zero, which is faster than SciPy's conversion."""
        values = self.x.take(columns, axis=1)
        cells = np.flatnonzero(values != 0)
        firsts = np.arange(len(values) + 1, dtype=np.intp) * len(columns)
        ends = np.searchsorted(cells, firsts)
        places = cells - firsts[:-1].repeat(np.diff(ends))
        return sp.csr_matrix((values.take(cells), places, ends), shape=values.shape)

    def stored_alike(self, matrix: Matrix) -> Matrix:
        """Return the matrix as an array."""
        return dense(matrix)


class SparseStorage(Storage):
    """A CSR matrix."""

    omits_zeros = True
    # Cutting columns out of a CSR matrix costs about the same however many they are.
    gather_cells = 16 * CHUNK_CELLS

    def tiles(self) -> list[tuple[slice, slice]]:
        """Split the rows alone."""
        return [(rows, slice(0, self.x.shape[1])) for rows in self.chunks()]

    def cells(self, rows: slice, columns: slice) -> Cells:
        """Return the values in one flat array."""
        part = self.x[rows]
        return Cells(rows.start + entry_rows(part), part.indices, part.data)

    def sum_by_row(self, rows: slice, cells: Cells, terms: Floats) -> Floats:
        """Sum the terms that have the same row."""
        return np.bincount(cells.row - rows.start, terms, rows.stop - rows.start).astype(float)

    def gather(self, columns: Ints, rows: Ints) -> Floats:
        """Cut out the rows first, which is cheap."""
        return dense(self.x[rows][:, columns].T)

    def dense_columns(self, columns: Ints) -> Floats:
        """Make the columns dense."""
        return dense(self.x if len(columns) == self.x.shape[1] else self.x[:, columns])

    def sparse_columns(self, columns: Ints) -> Sparse:
        """Copy the columns."""
        part = self.x[:, columns]
        part.eliminate_zeros()
        part.sort_indices()
        return part

    def stored_alike(self, matrix: Matrix) -> Matrix:
        """Return the matrix as CSR."""
        return sp.csr_matrix(matrix)
