"""The training data as every algorithm takes it: features, and labels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix
from orangecontrib.cliff.core.storage import Storage


@dataclass(frozen=True)
class Features:
    """A table's features.

    Attributes
    ----------
    x : ndarray or CSR matrix of shape (rows, features)
        Values. Categories are numbered from 0; NaN and infinities are missing.
    n_values : ndarray of shape (features,)
        The number of values of a categorical feature, and 0 for a numeric one.
    """

    x: Matrix
    n_values: Ints

    def __len__(self) -> int:
        return int(self.x.shape[0])

    @property
    def width(self) -> int:
        """The number of features."""
        return len(self.n_values)

    @property
    def storage(self) -> Storage:
        """The values, behind the interface that dense and sparse matrices share."""
        return Storage.of(self.x)

    def rows(self, index: Ints | slice) -> Features:
        """Return the given rows."""
        return Features(self.x[index], self.n_values)

    def columns(self, index: Ints) -> Features:
        """Return the given features."""
        return Features(self.x[:, index], self.n_values[index])

    def chunks(self) -> list[slice]:
        """Split the rows into slices that fit in the processor's cache."""
        return self.storage.chunks()


@dataclass(frozen=True)
class Labels:
    """The rows' classes, all of them known.

    Attributes
    ----------
    y : ndarray of shape (rows,)
        Class indices.
    n_classes : int
        The number of declared classes, some of which may have no rows.
    weights : ndarray of shape (rows,), optional
        Finite, non-negative row weights.
    """

    y: Ints
    n_classes: int
    weights: Floats | None = None

    @cached_property
    def sizes(self) -> Ints:
        """The number of rows in each class."""
        return np.bincount(self.y, minlength=self.n_classes)

    def members(self) -> list[Ints]:
        """Return the rows of each class, in their order."""
        # NumPy sorts narrow integers in linear time.
        order = np.argsort(self.y.astype(np.min_scalar_type(self.n_classes)), kind="stable")
        return list(np.split(order, np.cumsum(self.sizes)[:-1]))

    def rows(self, index: Ints | slice) -> Labels:
        """Return the labels of the given rows."""
        weights = None if self.weights is None else self.weights[index]
        return Labels(self.y[index], self.n_classes, weights)
