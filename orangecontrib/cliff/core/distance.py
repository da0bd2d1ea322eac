"""The mixed-type distance that FastMap, coverage and CLIFF kNN share.

Numbers differ by their difference over the training range, and categories by 0 or 1. A missing
number stands at the training mean and a missing category at the training frequencies. This is a
Euclidean distance, so rows are points, and everything is done with dot products.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .arrays import Features, Floats, Ints, Sparse, dense
from .encoding import Categories, Numbers
from .statistics import mostly_zero, summarize_dense, summarize_sparse, take_sparse
from .work import Progress, map_threads, silent, stage

# An axis that this share of the rows use is cheaper to multiply as a dense column.
_COMMON_SHARE = 0.05


class _Basis(NamedTuple):
    """What each column of `Points.sparse` adds to a point."""

    vectors: Sparse
    signs: Floats
    norms: Floats
    origin: Floats


@dataclass(frozen=True)
class Space:
    """A distance fitted to training rows.

    Attributes
    ----------
    full, thin : Numbers
        Numeric columns that are held dense, and the mostly zero ones that are held sparse.
    categories : Categories
        Categorical columns.
    unit : float
        The true length of a distance of 1 between points, whose coordinates are kept small.
    """

    full: Numbers
    thin: Numbers
    categories: Categories
    unit: float = 1.0

    def __getstate__(self) -> dict[str, object]:
        # Saved models hold statistics only, not what is derived from them.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def basis(self) -> _Basis:
        """The map from `Points.sparse` to coordinates."""
        vectors, signs = self.categories.vectors()
        first = self.categories.offsets[:-1]
        n_thin = len(self.thin.columns)
        origin = np.concatenate([np.zeros(n_thin), np.ones(len(first)) @ vectors[first]])
        # Implicit first values must add nothing, so the origin moves to them.
        vectors = vectors - vectors[first[self.categories.owner]]
        axis = np.arange(n_thin + 1)
        thin = sp.csr_matrix((self.thin.scale, axis[:-1], axis), shape=(n_thin, n_thin))
        vectors = sp.block_diag([thin, vectors], format="csr")
        signs = np.concatenate([np.ones(n_thin), signs])
        return _Basis(vectors, signs, vectors.power(2) @ signs, origin)

    @cached_property
    def signs(self) -> Floats:
        """The sign of each axis in a dot product; see `Categories.vectors`."""
        return np.concatenate([np.ones(len(self.full.columns)), self.basis.signs])

    @property
    def origin(self) -> Floats:
        """What must be added to a point to measure it from true zero."""
        return np.concatenate([self.full.shift * self.full.scale, self.basis.origin])

    def weighted(self, weights: Floats) -> Space:
        """Return a space in which each feature's differences are multiplied by its weight."""
        full, thin, categories = self.full, self.thin, self.categories
        return Space(
            replace(full, scale=full.scale * weights[full.columns]),
            replace(thin, scale=thin.scale * weights[thin.columns]),
            replace(categories, scale=categories.scale * weights[categories.columns]),
            self.unit,
        )

    def embed(self, features: Features) -> Points:
        """Return rows as points. The result may share memory with `features`."""
        parts = []
        if len(self.thin.columns):
            parts.append(self.thin.sparse(features.x))
        if len(self.categories.columns):
            parts.append(self.categories.tokens(features.x))
        sparse = sp.hstack(parts, format="csr") if len(parts) > 1 else next(iter(parts), None)
        return Points(self, self.full.dense(features.x), sparse)


def fit_space(features: Features, normalize: bool = True, progress: Progress = silent) -> Space:
    """Fit the distance.

    Parameters
    ----------
    features : Features
        Training rows.
    normalize : bool
        Whether numeric differences are divided by the training range.
    progress : callable
        Progress callback.

    Returns
    -------
    Space
    """
    numeric, is_thin = features.n_values == 0, mostly_zero(features)
    columns = np.flatnonzero(numeric & ~is_thin)
    full = Numbers.fit(columns, summarize_dense(features, columns, stage(progress, 0, 0.5)))
    columns = np.flatnonzero(numeric & is_thin)
    rows = features.x if len(columns) else features.x[:1]
    thin = Numbers.fit(columns, summarize_sparse(take_sparse(rows, columns)))

    layout = Categories.unfitted(np.flatnonzero(~numeric), features.n_values[~numeric])

    def count(rows: slice) -> Ints:
        return np.bincount(layout.tokens(features.x[rows]).indices, None, len(layout.frequency))

    chunks = features.chunks() if len(layout.columns) else [slice(0, 1)]
    counts = np.sum(map_threads(count, chunks, stage(progress, 0.5, 1)), axis=0)
    space = Space(full, thin, layout.fitted(counts, len(features)))
    return space if normalize else _in_own_units(space)


def _in_own_units(space: Space) -> Space:
    """Undo the division by range, but for one common factor that keeps squares finite."""
    full, thin, categories = space.full, space.thin, space.categories
    extents = [full.span / 4 * full.unit, thin.span / 4 * thin.unit, categories.scale / 4]
    unit = float(np.ldexp(1.0, np.frexp(np.concatenate(extents).max(initial=0))[1]))

    def rescale(numbers: Numbers) -> Numbers:
        # Only a constant column can dwarf the common unit.
        with np.errstate(over="ignore"):
            return replace(numbers, scale=np.minimum(numbers.unit / unit, 1e50))

    categories = replace(categories, scale=categories.scale / unit)
    return Space(rescale(full), rescale(thin), categories, unit)


@dataclass(frozen=True)
class Points:
    """Rows in a `Space`.

    Attributes
    ----------
    space : Space
        The space.
    dense : ndarray
        The full numeric columns, not yet scaled.
    sparse : CSR matrix or None
        The thin numeric columns, not yet scaled, followed by the categories' tokens.
    """

    space: Space
    dense: Floats
    sparse: Sparse

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: Ints | slice) -> Points:
        values = self.dense[rows] if isinstance(rows, slice) else self.dense.take(rows, axis=0)
        return Points(self.space, values, None if self.sparse is None else self.sparse[rows])

    def norms(self) -> Floats:
        """Return each point's squared length."""
        norms: Floats = np.square(self.dense) @ np.square(self.space.full.scale)
        if self.sparse is not None:
            norms += self.sparse.power(2) @ self.space.basis.norms
        return norms

    def dot(self, vectors: Floats) -> Floats:
        """Multiply the points by a vector, or by each row of a matrix (one column each)."""
        width = self.dense.shape[1]
        products: Floats = self.dense @ (vectors[..., :width] * self.space.full.scale).T
        if self.sparse is not None:
            basis = self.space.basis
            products += self.sparse @ (basis.vectors @ (vectors[..., width:] * basis.signs).T)
        return products

    def combine(self, weights: Floats) -> Floats:
        """Return the weighted sum of the points, as a vector."""
        vector: Floats = weights @ self.dense * self.space.full.scale
        if self.sparse is None:
            return vector
        return np.concatenate([vector, weights @ self.sparse @ self.space.basis.vectors])

    def vector(self, row: int) -> Floats:
        """Return one point as a vector."""
        return self[row : row + 1].combine(np.ones(1))


class Targets:
    """Points made ready for having their distances from other points measured.

    Parameters
    ----------
    points : Points
        The points to measure to.
    """

    def __init__(self, points: Points) -> None:
        self._space = space = points.space
        signs = np.ones(points.dense.shape[1])
        if points.sparse is not None:
            spread = points.sparse @ space.basis.vectors
            users = np.bincount(spread.indices, minlength=spread.shape[1])
            is_common = users > _COMMON_SHARE * len(points)
            common, rare = np.flatnonzero(is_common), np.flatnonzero(~is_common & (users > 0))
            self._common, self._rare = space.basis.vectors[:, common], space.basis.vectors[:, rare]
            self._rare_right = spread[:, rare].multiply(-2 * space.basis.signs[rare]).T.tocsr()
            signs = np.concatenate([signs, space.basis.signs[common]])
        # With the norms as two more columns, one product gives |a|² - 2ab + |b|².
        right = self._left(points)
        right[:, :-2] *= -2 * signs
        right[:, -2:] = right[:, [-1, -2]]
        self._right = np.ascontiguousarray(right.T)

    def _left(self, points: Points) -> Floats:
        columns: list[Floats] = [points.dense * self._space.full.scale]
        if points.sparse is not None:
            columns.append(dense(points.sparse @ self._common))
        return np.column_stack([*columns, points.norms(), np.ones(len(points))])

    def squared(self, points: Points) -> Floats:
        """Return squared distances of shape (points, targets); a 0 may round to just below."""
        squared: Floats = self._left(points) @ self._right
        if points.sparse is not None and self._rare_right.nnz:
            squared += dense(points.sparse @ self._rare @ self._rare_right)
        return squared
