"""The training data as every algorithm takes it: features, and a target."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import ClassVar, TypeAlias

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix, members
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


class Goal(str, Enum):
    """The kind of target, which decides what prototypes are chosen for."""

    CLASSES = "classes"
    NUMERIC = "numeric"
    NONE = "none"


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

    goal: ClassVar[Goal] = Goal.CLASSES
    y: Ints
    n_classes: int
    weights: Floats | None = None

    @cached_property
    def sizes(self) -> Ints:
        """The number of rows in each class."""
        return np.bincount(self.y, minlength=self.n_classes)

    @cached_property
    def first_rows(self) -> Ints:
        """Each class's first row. It breaks ties, so that the classes' numbers never do."""
        first = np.full(self.n_classes, len(self.y))
        np.minimum.at(first, self.y, np.arange(len(self.y)))
        return first

    def members(self) -> list[Ints]:
        """Return the rows of each class, in their order."""
        return members(self.y, self.n_classes)

    def rows(self, index: Ints | slice) -> Labels:
        """Return the labels of the given rows."""
        weights = None if self.weights is None else self.weights[index]
        return Labels(self.y[index], self.n_classes, weights)


@dataclass(frozen=True)
class NumericTarget:
    """The rows' values of a numeric target.

    Attributes
    ----------
    y : ndarray of shape (rows,)
        Finite values.
    weights : ndarray of shape (rows,), optional
        Finite, non-negative row weights.
    """

    goal: ClassVar[Goal] = Goal.NUMERIC
    y: Floats
    weights: Floats | None = None

    def rows(self, index: Ints | slice) -> NumericTarget:
        """Return the target of the given rows."""
        return NumericTarget(self.y[index], None if self.weights is None else self.weights[index])


@dataclass(frozen=True)
class NoTarget:
    """Takes the place of a target for rows that have none.

    Attributes
    ----------
    n_rows : int
        The number of rows.
    weights : ndarray of shape (rows,), optional
        Finite, non-negative row weights.
    """

    goal: ClassVar[Goal] = Goal.NONE
    n_rows: int
    weights: Floats | None = None

    def rows(self, index: Ints | slice) -> NoTarget:
        """Return the same for the given rows."""
        weights = None if self.weights is None else self.weights[index]
        return NoTarget(len(np.arange(self.n_rows)[index]), weights)


Target: TypeAlias = Labels | NumericTarget | NoTarget


def as_classes(target: Target) -> Labels:
    """Return the target's classes. Rows that have none form a single class."""
    if isinstance(target, Labels):
        return target
    n_rows = target.n_rows if isinstance(target, NoTarget) else len(target.y)
    return Labels(np.zeros(n_rows, dtype=np.intp), 1, target.weights)


def relative_weights(target: Target) -> Floats:
    """Return each row's weight as a share of the largest, so that no sum of them overflows."""
    if target.weights is None:
        return np.ones(len(as_classes(target).y))
    return np.asarray(target.weights / target.weights.max())


def effective_size(target: Target) -> float:
    """Return how many rows of equal weight would tell as much as the weighted ones do."""
    weights = relative_weights(target)
    return float(weights.sum() ** 2 / (weights @ weights))


def as_csr(x: Matrix) -> Matrix:
    """Return any sparse matrix in the form that `Features` holds, without changing the original."""
    x = sp.csr_matrix(x, dtype=float)
    if not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    return x
