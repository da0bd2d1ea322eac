"""A trait, which is one line of a card, and the quick way to look up many of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orangecontrib.cliff.core.arrays import Bools, Floats

#: What one point adds to the logarithm of a case's weight. Ten points double the weight.
POINT = float(np.log(2) / 10)
#: Stands in the place of a case for an adjustment that every row gets.
COMMON = -1
#: The most values in a number's table, and the most groups of categories.
MOST_VALUES = 7


@dataclass(frozen=True)
class Trait:
    """What the values of one feature add in one case.

    Attributes
    ----------
    feature, case : int
        Their indices. An adjustment's case may be `COMMON`.
    is_adjustment : bool
        Whether the amounts adjust a predicted number. Otherwise they are points.
    kind : {"number", "flag", "categories"}
        A flag is a number that was always 0 or 1.
    values : ndarray
        Numbers or categories, in rising order. A number's amount runs straight from one to the
        next, and stays level beyond the first and the last.
    amounts : ndarray
        The points or adjustments of the values. Of a factor, it holds the logarithm.
    blank : float
        The amount of a missing value, and of any other category.
    """

    feature: int
    case: int
    is_adjustment: bool
    kind: str
    values: Floats
    amounts: Floats
    blank: float

    @property
    def every_amount(self) -> Floats:
        """The amounts of the values, then that of a blank."""
        return np.append(self.amounts, self.blank)

    def at(self, values: Floats) -> Floats:
        """Return the amounts of some of the feature's values."""
        if self.kind == "categories" or not len(self.values):
            return Lookup(True, self.values, self.every_amount[None]).at(values).ravel()
        places = places_among(self.values, values)
        amounts = np.interp(places, np.arange(len(self.values)), self.amounts)
        return np.where(np.isfinite(values), amounts, self.blank)


@dataclass(frozen=True)
class Lookup:
    """All traits of one feature, as what its values add to each of several sums.

    Attributes
    ----------
    is_categorical, values
        As in a trait.
    amounts : ndarray of shape (sums, values + 1)
        The last column is for a blank.
    """

    is_categorical: bool
    values: Floats
    amounts: Floats

    @classmethod
    def of(cls, traits: Sequence[Trait], sums: Sequence[int | slice], n_sums: int) -> Lookup:
        """Merge the traits of a feature, each of which adds to the given sums."""
        is_categorical = traits[0].kind == "categories"
        values = np.unique(np.concatenate([trait.values for trait in traits]))
        amounts = np.zeros((n_sums, len(values) + 1))
        for trait, own in zip(traits, sums, strict=True):
            if len(trait.values) == len(values):
                amounts[own] += trait.every_amount
            else:
                amounts[own] += trait.at(np.append(values, np.nan))
        return cls(is_categorical, values, amounts)

    def is_blank(self, values: Floats) -> Bools:
        """Tell which values are missing, or are categories that the traits do not know."""
        if self.is_categorical or not len(self.values):
            return ~np.isin(values, self.values)
        return ~np.isfinite(values)

    def shares(self, values: Floats, weights: Floats) -> Floats:
        """Spread the weights of some values over the entries that they lie at or between."""
        is_blank = self.is_blank(values)
        size = len(self.values) + 1
        places = np.full(len(values), size - 1.0)
        if len(self.values):
            places[~is_blank] = places_among(self.values, values[~is_blank])
        lower = places.astype(np.intp)
        upper = np.bincount(lower, weights * (places - lower), size)
        return np.asarray(np.bincount(lower, weights, size) - upper + np.roll(upper, 1), float)

    def at(self, values: Floats) -> Floats:
        """Return what some values add, of shape (sums, values)."""
        is_blank = self.is_blank(values)
        if self.is_categorical or not len(self.values):
            return self.amounts[:, np.where(is_blank, -1, np.searchsorted(self.values, values))]
        # A product with ramps from 0 to 1 is several times as fast as searching and indexing.
        lows = self.values[:-1, None]
        highs = self.values[1:, None]
        ramps = np.ones((len(self.values), len(values)))
        np.clip(values, lows, highs, out=ramps[1:])
        ramps[1:] -= lows
        ramps[1:] /= highs - lows
        found = np.diff(self.amounts[:, :-1], prepend=0) @ ramps
        if is_blank.any():
            found[:, is_blank] = self.amounts[:, -1:]
        return np.asarray(found)


def places_among(knots: Floats, values: Floats) -> Floats:
    """Return each value's index among some knots, with a fraction if it lies between two."""
    # The slopes between tiny or huge knots would overflow.
    exponent = np.frexp(abs(knots).max())[1]
    scaled = np.ldexp(values.clip(knots[0], knots[-1]), -exponent)
    return np.asarray(np.interp(scaled, np.ldexp(knots, -exponent), np.arange(len(knots))))
