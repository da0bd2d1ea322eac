"""How many rows to keep, and how the classes share them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints

#: The ways in which classes can share the prototypes, and what widgets call them.
SHARES = {"needed": "As needed", "data": "As in the data", "equal": "Equal"}

# 0.29 * 100 is 28.999999999999996 in floating point, and the user means 29.
_DECIMALS = 7


@dataclass(frozen=True)
class Quota:
    """The user's wishes for the size of a selection. Its methods take the classes' sizes.

    Attributes
    ----------
    keep : float
        The share of rows to keep.
    min_per_class : int
        No class goes below this many rows, or its own size if that is less.
    count : int, tuple or mapping, optional
        A number of rows, which overrides `keep`. A tuple has a number for each class, or None
        to leave that class to `keep`. `for_classes` turns a mapping of names into such a tuple.
    shares : str
        One of `SHARES`.
    """

    keep: float
    min_per_class: int = 1
    count: int | tuple[int | None, ...] | Mapping[Any, int] | None = None
    shares: str = "needed"

    def for_classes(self, names: Sequence[Any] | None) -> Quota:
        """Return the quota for data with the given class names, or for data without classes."""
        if names is None:
            if not isinstance(self.count, int | None):
                raise ValueError("count names classes, but the data has none. Give one number.")
            return Quota(self.keep, count=self.count)
        if not isinstance(self.count, Mapping):
            return self
        known = set(names)
        if unknown := [name for name in self.count if name not in known]:
            listed = ", ".join(map(repr, names[:10])) + ", ..." * (len(names) > 10)
            raise ValueError(f"count names {unknown[0]!r}, which is no class. Use {listed}.")
        return replace(self, count=tuple(self.count.get(name) for name in names))

    @property
    def is_equal(self) -> bool:
        """Whether all classes get the same quota."""
        return self.shares == "equal" and isinstance(self.count, int | None)

    @property
    def is_shared(self) -> bool:
        """Whether a method may divide the total among the classes as it finds best."""
        return self.shares == "needed" and isinstance(self.count, int | None)

    def minimum(self, sizes: Ints) -> Ints:
        """Return the fewest rows that each class may keep."""
        return np.minimum(sizes, min(self.min_per_class, int(sizes.max())))

    def total(self, sizes: Ints) -> int:
        """Return the number of rows to keep in all. The classes' minimums take precedence."""
        n_rows = int(sizes.sum())
        if isinstance(self.count, int):
            wanted = min(self.count, n_rows)
        elif self.count is None and not self.is_equal:
            wanted = int(round(self.keep * n_rows, _DECIMALS))
        else:
            return int(self.whole(sizes).sum())
        return max(wanted, int(self.minimum(sizes).sum()))

    def per_class(self, sizes: Ints, precedence: Ints | None = None) -> Floats:
        """Return each class's quota, which need not be whole. For `precedence`, see `apportion`."""
        if isinstance(self.count, int):
            return self.divided(sizes, precedence).astype(float)
        present = sizes > 0
        quotas = self.keep * sizes
        if self.count is not None:
            for label, (number, size) in enumerate(zip(self.count, sizes.tolist(), strict=True)):
                if number is not None:
                    quotas[label] = min(number, size)
        elif self.is_equal:
            quotas = present * min(quotas.sum() / present.sum(), sizes[present].min())
        return np.round(quotas, _DECIMALS)

    def whole(self, sizes: Ints, precedence: Ints | None = None) -> Ints:
        """Return each class's quota rounded down, but not below its minimum."""
        return np.maximum(self.per_class(sizes, precedence).astype(np.intp), self.minimum(sizes))

    def divided(self, sizes: Ints, precedence: Ints | None = None) -> Ints:
        """Return a whole number for each class, such that they add up to `total`."""
        if not isinstance(self.count, int) and (self.count is not None or self.is_equal):
            return self.whole(sizes)
        claims = np.ones(len(sizes)) if self.is_equal else sizes
        return apportion(self.total(sizes), claims, sizes, self.minimum(sizes), precedence)


def apportion(
    seats: int,
    claims: Floats | Ints,
    most: Ints | None = None,
    least: Ints | int = 0,
    precedence: Ints | None = None,
) -> Ints:
    """Divide seats in proportion to claims, as far as the bounds allow.

    Parameters
    ----------
    seats : int
        How many to give, from the sum of `least` to the sum of `most`.
    claims : ndarray
        Each party's claim, which must be positive if it can get a seat.
    most, least : ndarray
        The bounds on each party's seats. By default, none gets more than it claims.
    precedence : ndarray, optional
        Of parties with the same remainder, the one that is lower here gets the seat.

    Returns
    -------
    ndarray
        Each party's seats.
    """
    most = claims.astype(np.intp) if most is None else most
    exact: Floats = np.zeros(len(claims))
    is_open = most > least
    exact[~is_open] = most[~is_open]
    while is_open.any():
        exact[is_open] = claims[is_open] / claims[is_open].sum() * (seats - exact[~is_open].sum())
        bounded = np.clip(exact, least, most)
        # Only the parties on the side that is overstepped more are sure to stay at their bound.
        settled = exact > most if bounded.sum() < exact.sum() else exact < least
        if not settled.any():
            break
        exact[settled] = bounded[settled]
        is_open &= ~settled
    exact = np.round(np.clip(exact, least, most), _DECIMALS)
    given = exact.astype(np.intp)
    ties = np.arange(len(claims)) if precedence is None else precedence
    given[np.lexsort((ties, np.round(given - exact, _DECIMALS)))[: seats - given.sum()]] += 1
    return np.asarray(given)
