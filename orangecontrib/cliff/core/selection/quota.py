"""How many rows each class may keep."""

from dataclasses import dataclass

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints

# 0.29 * 100 is 28.999999999999996 in floating point, and the user means 29.
_DECIMALS = 7


@dataclass(frozen=True)
class Quota:
    """The user's wishes for the size of a selection.

    Attributes
    ----------
    keep : float
        The share of rows to keep.
    min_per_class : int
        No class goes below this many rows, or its own size if that is less.
    balance : bool
        Whether all classes get the same quota.
    """

    keep: float
    min_per_class: int = 1
    balance: bool = False

    def per_class(self, sizes: Ints) -> Floats:
        """Return each class's quota, which need not be whole."""
        present = sizes > 0
        quotas = self.keep * sizes
        if self.balance:
            quotas = present * min(quotas.sum() / present.sum(), sizes[present].min())
        return np.round(quotas, _DECIMALS)

    def minimum(self, sizes: Ints) -> Ints:
        """Return the fewest rows that each class may keep."""
        return np.minimum(sizes, min(self.min_per_class, int(sizes.max())))

    def whole(self, sizes: Ints) -> Ints:
        """Return each class's quota rounded down, but not below its minimum."""
        return np.maximum(self.per_class(sizes).astype(np.intp), self.minimum(sizes))

    def total(self, sizes: Ints) -> int:
        """Return ⌊keep · N⌋."""
        return int(round(self.keep * int(sizes.sum()), _DECIMALS))


def apportion(seats: int, shares: Ints) -> Ints:
    """Divide at most ``shares.sum()`` seats in proportion to shares, by largest remainder."""
    given, remainder = np.divmod(shares * seats, max(int(shares.sum()), 1))
    given[np.argsort(-remainder, kind="stable")[: seats - given.sum()]] += 1
    return np.asarray(given)
