"""The plain distance between rows of numbers, categories and missing values.

Its square is a sum over the features::

    a number      ((a - b) / its range in the training rows)²
    a category    0 if the values are the same, and 1 if they differ

A missing number stands at the training mean, and a missing category at the training
frequencies. This is a Euclidean distance, so rows become points and dot products do the work.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix, Sparse
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.distances.encoding import (
    Categories,
    Numbers,
    mostly_zero,
    summarize_dense,
    summarize_sparse,
)
from orangecontrib.cliff.core.distances.points import Basis, DensePart, Points, SparsePart
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

# Categories with more values than this, all told, are written out as sparse columns.
_MAX_DENSE_TOKENS = 1000


class Axes(NamedTuple):
    """What each column of a distance's `coordinates` stands for.

    Attributes
    ----------
    feature : ndarray
        The original feature, or -1 for a combination of several.
    value : ndarray
        The category that the column marks, or -1 if it holds a number. The category after
        a feature's last one marks a missing value.
    """

    feature: Ints
    value: Ints


@dataclass(frozen=True)
class PlainDistance:
    """The plain distance, fitted to training rows.

    Attributes
    ----------
    full, thin : Numbers
        The numeric columns that are held dense, and the mostly zero ones that are held sparse.
    categories : Categories
        The categorical columns.
    feature_weights : ndarray
        The factor that each feature's scale already includes.
    unit : float
        The true length of a distance of 1 between points, whose coordinates are kept small.
    """

    full: Numbers
    thin: Numbers
    categories: Categories
    feature_weights: Floats
    unit: float = 1.0

    def _moved_to_first_values(self, vectors: Sparse) -> Sparse:
        """Join the thin columns' vectors with the tokens'.

        A category's first value is not stored, so the origin moves to where that value stands.
        """
        vectors = vectors - vectors[self.categories.offsets[self.categories.owner]]
        axis = np.arange(len(self.thin.columns) + 1)
        thin = sp.csr_matrix((self.thin.scale, axis[:-1], axis), shape=(axis[-1], axis[-1]))
        return sp.block_diag([thin, vectors], format="csr")

    @cached_property
    def _basis(self) -> Basis:
        vectors, signs = self.categories.vectors()
        signs = np.concatenate([np.ones(len(self.thin.columns)), signs])
        return Basis(self._moved_to_first_values(vectors), signs)

    @cached_property
    def origin(self) -> Floats:
        """The vector that must be added to a point to measure it from true zero."""
        first = self.categories.offsets[:-1]
        categories = np.ones(len(first)) @ self.categories.vectors()[0][first]
        thin = np.zeros(len(self.thin.columns))
        return np.concatenate([self.full.shift * self.full.scale, thin, categories])

    def weighted(self, weights: Floats) -> PlainDistance:
        """Return a distance in which each feature's differences are multiplied by its weight."""
        full, thin, categories = self.full, self.thin, self.categories
        return PlainDistance(
            replace(full, scale=full.scale * weights[full.columns]),
            replace(thin, scale=thin.scale * weights[thin.columns]),
            replace(categories, scale=categories.scale * weights[categories.columns]),
            self.feature_weights * weights,
            self.unit,
        )

    def embed(self, features: Features) -> Points:
        """Return rows as points. The result may share memory with `features`."""
        storage, blocks = features.storage, []
        if len(self.thin.columns):
            blocks.append(self.thin.sparse(storage))
        if len(self.categories.columns):
            blocks.append(self.categories.tokens(storage))
        blocks = [sp.hstack(blocks, format="csr")] if len(blocks) > 1 else blocks
        return self.points_of(self.full.dense(storage), *blocks)

    def points_of(self, full: Floats, *others: Sparse) -> Points:
        """Return the points whose parts have the given values."""
        sparse = (SparsePart(values, self._basis) for values in others)
        return Points((DensePart(full, self.full.scale), *sparse))

    @property
    def value_features(self) -> Ints:
        """The feature behind each column of the parts' values, side by side."""
        by_token = self.categories.columns[self.categories.owner]
        return np.concatenate([self.full.columns, self.thin.columns, by_token])

    @cached_property
    def written_out(self) -> tuple[Sparse, Axes]:
        """The map from the parts' values to coordinates, and what those stand for."""
        full, categories = self.full, self.categories
        others = self._moved_to_first_values(categories.written_out())
        vectors = sp.block_diag([sp.diags(full.scale, shape=full.scale.shape * 2), others], "csc")
        owner, feature = categories.owner, self.value_features
        value = np.full(len(feature), -1)
        value[len(feature) - len(owner) :] = np.arange(len(owner)) - categories.offsets[owner]
        vectors.eliminate_zeros()
        used = np.flatnonzero(np.diff(vectors.indptr)) if vectors.nnz else np.arange(1)
        used = used[np.argsort(feature[used], kind="stable")]
        return vectors[:, used].tocsr(), Axes(feature[used], value[used])

    @property
    def axes(self) -> Axes:
        """What the columns of `coordinates` stand for."""
        return self.written_out[1]

    def coordinates(self, features: Features) -> Matrix:
        """Return columns whose ordinary Euclidean distance is this one.

        They are sparse if the rows are, or if dense ones would take too much memory.
        """
        blocks = [sp.csr_matrix(part.values) for part in self.embed(features).parts]
        columns = sp.hstack(blocks, format="csr") @ self.written_out[0]
        if len(self.categories.frequency) > _MAX_DENSE_TOKENS:
            return columns
        return features.storage.stored_alike(columns)

    def parts(self, a: Features, b: Features) -> Matrix:
        """Split the squared distance between each row of `a` and the same row of `b`.

        The result has a column for each feature, and is sparse if `a` is.
        """
        full, categories = self.full, self.categories
        pairs = zip(self.embed(a).parts, self.embed(b).parts, strict=True)
        numbers, *others = (one.values - other.values for one, other in pairs)
        gaps = [sp.csr_matrix(numbers * full.scale), *(gap @ self._basis.vectors for gap in others)]
        feature = np.concatenate([self.value_features, categories.columns])
        signs = np.concatenate([np.ones(len(full.columns)), self._basis.signs])
        to_feature = sp.csr_matrix(
            (signs, feature, np.arange(len(feature) + 1)), shape=(len(feature), a.width)
        )
        return a.storage.stored_alike(sp.hstack(gaps, format="csr").power(2) @ to_feature)


def fit_plain_distance(
    features: Features, normalize: bool = True, progress: Progress = silent
) -> PlainDistance:
    """Fit the plain distance. With `normalize`, differences are divided by the training range."""
    numeric, is_thin = features.n_values == 0, mostly_zero(features)
    columns = np.flatnonzero(numeric & ~is_thin)
    full = Numbers.fit(columns, summarize_dense(features, columns, stage(progress, 0, 0.5)))
    columns = np.flatnonzero(numeric & is_thin)
    rows = features if len(columns) else features.rows(slice(0, 1))
    thin = Numbers.fit(columns, summarize_sparse(rows.storage.sparse_columns(columns)))
    categories = count_categories(features, stage(progress, 0.5, 1))
    distance = PlainDistance(full, thin, categories, np.ones(features.width))
    return distance if normalize else _in_own_units(distance)


def count_categories(features: Features, progress: Progress = silent) -> Categories:
    """Fit the categorical columns."""
    columns = np.flatnonzero(features.n_values)
    layout = Categories.unfitted(columns, features.n_values[columns])

    def count(rows: slice) -> Ints:
        tokens = layout.tokens(features.rows(rows).storage)
        return np.bincount(tokens.indices, None, len(layout.frequency))

    chunks = features.chunks() if len(columns) else [slice(0, 1)]
    return layout.fitted(np.sum(map_threads(count, chunks, progress), axis=0), len(features))


def _in_own_units(distance: PlainDistance) -> PlainDistance:
    """Undo the division by range. One factor, the same for all, remains to keep squares finite."""
    full, thin, categories = distance.full, distance.thin, distance.categories
    extents = [full.span / 4 * full.unit, thin.span / 4 * thin.unit, categories.scale / 4]
    unit = float(np.ldexp(1.0, np.frexp(np.concatenate(extents).max(initial=0))[1]))

    def rescale(numbers: Numbers) -> Numbers:
        # Only a constant column can dwarf the common unit.
        with np.errstate(over="ignore"):
            return replace(numbers, scale=np.minimum(numbers.unit / unit, 1e50))

    categories = replace(categories, scale=categories.scale / unit)
    return PlainDistance(rescale(full), rescale(thin), categories, distance.feature_weights, unit)
