"""Rows as points in a Euclidean space, and the distances between them.

A point's coordinates come in parts. Columns that are mostly filled form a dense part, while
categories and columns that are mostly zero form a sparse one. Both kinds offer the same few
operations, so no algorithm has to tell them apart.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, Sparse, dense

# An axis that this share of the rows use is cheaper to multiply as a dense column.
_COMMON_SHARE = 0.05
# Up to this many axes, finding the common ones costs more than multiplying them all.
_FEW_AXES = 100

#: Gives the squared distances from some of the rows to some of the fixed points.
Between: TypeAlias = Callable[[Ints, Ints | slice], Floats]


class Factors(NamedTuple):
    """A part made ready for its products with the same part of other points.

    Attributes
    ----------
    columns : callable
        Gives the coordinates of any part on the axes that are multiplied as dense columns.
    signs : ndarray
        The sign of each of those axes.
    rest : callable or None
        Gives -2 times the products on all other axes, of shape (other points, these points).
    """

    columns: Callable[[Any], Floats]
    signs: Floats
    rest: Callable[[Any], Sparse] | None = None


@dataclass(frozen=True)
class DensePart:
    """Coordinates that are ``values * scale``. Scaling late spares a copy of the values."""

    values: Floats
    scale: Floats

    @property
    def signs(self) -> Floats:
        """The sign of each axis in a dot product."""
        return np.ones(len(self.scale))

    def take(self, rows: Ints | slice) -> DensePart:
        """Return the given rows."""
        values = self.values[rows] if isinstance(rows, slice) else self.values.take(rows, axis=0)
        return DensePart(values, self.scale)

    def norms(self) -> Floats:
        """Return each row's squared length."""
        return np.asarray(np.square(self.values) @ np.square(self.scale))

    def dot(self, vectors: Floats) -> Floats:
        """Multiply the rows by a vector, or by each row of a matrix."""
        return np.asarray(self.values @ (vectors * self.scale).T)

    def combine(self, weights: Floats) -> Floats:
        """Return the weighted sum of the rows."""
        return np.asarray(weights @ self.values * self.scale)

    def factors(self) -> Factors:
        """Multiply all axes as dense columns."""
        return Factors(lambda part: part.values * self.scale, self.signs)


@dataclass(frozen=True)
class Basis:
    """The vector that each column of a sparse part adds to a point.

    Attributes
    ----------
    vectors : CSR matrix of shape (columns, axes)
        The vectors. Those that can occur in the same row must be orthogonal.
    signs : ndarray of shape (axes,)
        The sign of each axis in a dot product; see `Categories.vectors`.
    """

    vectors: Sparse
    signs: Floats

    @cached_property
    def norms(self) -> Floats:
        """The squared length of each vector."""
        return np.asarray(self.vectors.power(2) @ self.signs)


@dataclass(frozen=True)
class SparsePart:
    """Coordinates that are ``values @ basis.vectors``, where the values are a CSR matrix."""

    values: Sparse
    basis: Basis

    @property
    def signs(self) -> Floats:
        """The sign of each axis in a dot product."""
        return self.basis.signs

    def take(self, rows: Ints | slice) -> SparsePart:
        """Return the given rows."""
        return SparsePart(self.values[rows], self.basis)

    def norms(self) -> Floats:
        """Return each row's squared length."""
        return np.asarray(self.values.power(2) @ self.basis.norms)

    def dot(self, vectors: Floats) -> Floats:
        """Multiply the rows by a vector, or by each row of a matrix."""
        return np.asarray(self.values @ (self.basis.vectors @ (vectors * self.signs).T))

    def combine(self, weights: Floats) -> Floats:
        """Return the weighted sum of the rows."""
        return np.asarray(weights @ self.values @ self.basis.vectors)

    def factors(self) -> Factors:
        """Multiply the axes that many rows use as dense columns, and the others as they are."""
        vectors = self.basis.vectors
        if max(vectors.shape) <= _FEW_AXES:
            filled = dense(vectors)
            return Factors(lambda part: part.values @ filled, self.signs)
        coordinates = self.values @ vectors
        users = np.bincount(coordinates.indices, minlength=coordinates.shape[1])
        is_common = users > _COMMON_SHARE * coordinates.shape[0]
        common, rare = np.flatnonzero(is_common), np.flatnonzero(~is_common & (users > 0))
        to_common, to_rare = vectors[:, common], vectors[:, rare]
        right = coordinates[:, rare].multiply(-2 * self.signs[rare]).T.tocsr()
        return Factors(
            lambda part: dense(part.values @ to_common),
            self.signs[common],
            (lambda part: part.values @ to_rare @ right) if right.nnz else None,
        )


@dataclass(frozen=True)
class Points:
    """Rows as points. A single point, or a direction, is a vector that spans all the parts."""

    parts: tuple[DensePart | SparsePart, ...]

    @classmethod
    def at(cls, coordinates: Floats) -> Points:
        """Return the points that have the given coordinates."""
        return cls((DensePart(coordinates, np.ones(coordinates.shape[1])),))

    def __len__(self) -> int:
        return int(self.parts[0].values.shape[0])

    def __getitem__(self, rows: Ints | slice) -> Points:
        return Points(tuple(part.take(rows) for part in self.parts))

    @property
    def signs(self) -> Floats:
        """The sign of each axis in a dot product."""
        return np.concatenate([part.signs for part in self.parts])

    @property
    def stored_per_row(self) -> int:
        """About how many values a row stores, and at least 1."""
        return max(int(sum(part.values.size for part in self.parts)) // max(len(self), 1), 1)

    def norms(self) -> Floats:
        """Return each point's squared length."""
        return _total([part.norms() for part in self.parts])

    def dot(self, vectors: Floats) -> Floats:
        """Multiply the points by a vector, or by each row of a matrix, which gives a column."""
        if len(self.parts) == 1:
            return self.parts[0].dot(vectors)
        products, start = [], 0
        for part in self.parts:
            end = start + len(part.signs)
            products.append(part.dot(vectors[..., start:end]))
            start = end
        return _total(products)

    def combine(self, weights: Floats) -> Floats:
        """Return the weighted sum of the points, as a vector."""
        return np.concatenate([part.combine(weights) for part in self.parts])

    def vector(self, row: int) -> Floats:
        """Return one point as a vector."""
        return self[row : row + 1].combine(np.ones(1))


def _total(terms: list[Floats]) -> Floats:
    """Add the other arrays to the first, in place."""
    for term in terms[1:]:
        terms[0] += term
    return terms[0]


class DistancesTo:
    """Measures from any points to a fixed set of them.

    Parameters
    ----------
    points : Points
        The points to measure to.
    """

    def __init__(self, points: Points) -> None:
        self._factors = [part.factors() for part in points.parts]
        # With the norms as two more columns, a single product gives |a|² - 2ab + |b|².
        right = self._left(points)
        right[:, :-2] *= -2 * np.concatenate([each.signs for each in self._factors])
        right[:, -2:] = right[:, [-1, -2]]
        self._right = np.ascontiguousarray(right.T)

    def _left(self, points: Points) -> Floats:
        pairs = zip(self._factors, points.parts, strict=True)
        columns = [factors.columns(part) for factors, part in pairs]
        return np.column_stack([*columns, points.norms(), np.ones(len(points))])

    def squared(self, points: Points) -> Floats:
        """Return the squared distances, with a row for each of the given points.

        Rounding can make a distance of 0 come out slightly negative.
        """
        squared: Floats = self._left(points) @ self._right
        for factors, part in zip(self._factors, points.parts, strict=True):
            if factors.rest is not None:
                squared += dense(factors.rest(part))
        return squared

    @cached_property
    def _by_point(self) -> Floats:
        return dense(self._right.T)

    def between(self, points: Points) -> Between:
        """Prepare points, so that any part of `squared` is quick to get."""
        left, pairs = self._left(points), list(zip(self._factors, points.parts, strict=True))

        def squared(rows: Ints, among: Ints | slice) -> Floats:
            found: Floats = left[rows] @ self._by_point[among].T
            for factors, part in pairs:
                if factors.rest is not None:
                    found += dense(factors.rest(part.take(rows))[:, among])
            return found

        return squared
