"""What the values of one feature cost in each case."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints


@dataclass(frozen=True)
class CostTable:
    """The costs of one feature.

    Attributes
    ----------
    feature : int
        The feature's index.
    is_categorical : bool
        Whether `points` are categories. Any other category counts as missing.
    points : ndarray of shape (points,)
        Values in rising order. A number's cost runs straight from one to the next, and stays
        level beyond the first and the last.
    costs : ndarray of shape (points, cases)
        Their costs.
    missing : ndarray of shape (cases,)
        The costs of a missing value.
    importance : float
        The share of its known values in all that the features and their gaps tell.
    """

    feature: int
    is_categorical: bool
    points: Floats
    costs: Floats
    missing: Floats
    importance: float

    @cached_property
    def rows(self) -> Floats:
        """The costs of the points, then those of a missing value."""
        return np.vstack([self.costs, self.missing])

    def locate(self, values: Floats) -> tuple[Ints, Ints, Floats]:
        """Return the two of the `rows` that each value lies between, and the second one's share."""
        n_points = len(self.points)
        places = places_among(self.points, values, self.is_categorical)
        places[np.isnan(places)] = n_points
        lower = places.astype(np.int32)
        shares = places - lower
        return lower, lower + (shares > 0), shares

    def at(self, values: Floats) -> Floats:
        """Return the costs of some values, of shape (values, cases)."""
        lower, upper, shares = self.locate(values)
        below = self.rows[lower]
        return np.asarray(below + shares[:, None] * (self.rows[upper] - below))


def places_among(points: Floats, values: Floats, is_categorical: bool) -> Floats:
    """Return each value's index among the points, with a fraction between two; NaN if missing."""
    if not len(points):
        return np.full(len(values), np.nan)
    if is_categorical:
        places = np.searchsorted(points[:-1], values)
        return np.where(points[places] == values, places, np.nan)
    is_known, exponent = np.isfinite(values), int(np.frexp(abs(points).max())[1])
    if abs(exponent) > 500:
        # The slopes between such tiny or huge numbers would overflow.
        values = np.ldexp(values.clip(points[0], points[-1]), -exponent)
        points = np.ldexp(points, -exponent)
    found = np.minimum(np.interp(values, points, np.arange(len(points))), len(points) - 1)
    return np.where(is_known, found, np.nan)
