"""Squared distances between all pairs of two sets of points."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, dense
from orangecontrib.cliff.core.distances.points import Points

#: Gives the squared distances from some of the rows to some of the fixed points.
Between: TypeAlias = Callable[[Ints, Ints | slice], Floats]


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
