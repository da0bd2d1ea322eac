"""What it is worth to a row to be predicted by another, for classes and for numbers."""

from itertools import pairwise
from typing import Protocol

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, run_starts

# This much of a row's label is replaced by its neighbours' labels, which blunts wrong labels.
_LABEL_SMOOTHING = 0.35


class Rewards(Protocol):
    """The rewards within one block. None is negative."""

    def of(self, voters: Ints) -> Floats:
        """Return what each row gives for the prediction of each of the voters."""

    def gains(self, shares: Floats, expected: Floats) -> Floats:
        """Return each voter's sum over the rows of ``shares * (reward - expected)``."""


class ClassRewards:
    """A row rewards each class by its weight in that class.

    Parameters
    ----------
    classes : ndarray of shape (rows,)
        The class that each row would predict, numbered from 0 and in rising order.
    sums : ndarray of shape (classes, rows)
        Each row's weight in each class.
    closeness : ndarray of shape (rows, rows)
        How close each row is to each other one.
    repeats : ndarray of shape (rows,)
        How often each row is repeated. A repeated label is smoothed less.
    """

    def __init__(self, classes: Ints, sums: Floats, closeness: Floats, repeats: Floats) -> None:
        nearby = sums.astype(np.float32) @ closeness
        nearby /= np.maximum(nearby.sum(axis=0), 1e-30)
        smoothing = _LABEL_SMOOTHING / repeats
        smoothed = (1 - smoothing) * sums + smoothing * nearby * sums.sum(axis=0)
        self._by_class = smoothed.astype(np.float32)
        self._classes = classes
        self._runs = [slice(*ends) for ends in pairwise([*run_starts(classes), len(classes)])]

    def of(self, voters: Ints) -> Floats:
        """Look up the voters' classes."""
        return np.asarray(self._by_class[self._classes[voters]])

    def gains(self, shares: Floats, expected: Floats) -> Floats:
        """Take one product for each class."""
        pairs = zip(self._runs, self._by_class - expected, strict=True)
        return np.concatenate([shares[run] @ change for run, change in pairs])


class NumericRewards:
    """A row rewards a prediction by 1 less its squared error, in units of the block's range.

    Parameters
    ----------
    values : ndarray of shape (rows,)
        The value that each row would predict.
    means, weights : ndarray of shape (rows,)
        The mean target of each row's rows, and their weight.
    """

    def __init__(self, values: Floats, means: Floats, weights: Floats) -> None:
        centre, span = np.median(values), np.ptp(np.concatenate([values, means])) or 1.0
        given, wanted = (values - centre) / span, (means - centre) / span
        # Multiplied out, 1 - (given - wanted)² is a sum of three products.
        self._given = np.column_stack([given**0, given, given**2]).astype(np.float32)
        wishes = np.array([1 - wanted**2, 2 * wanted, -(wanted**0)])
        self._wanted = (wishes * weights).astype(np.float32)

    def of(self, voters: Ints) -> Floats:
        """Add up the three products."""
        return self._given[voters] @ self._wanted

    def gains(self, shares: Floats, expected: Floats) -> Floats:
        """Sum over the rows first, so that no matrix of all rewards is needed."""
        changes = self._wanted.copy()
        changes[0] -= expected
        return np.asarray(np.einsum("ij,ij->i", shares @ changes.T, self._given))
