"""Find the columns of new data that have no values."""

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix, dense, random_sample

#: The share of gaps to assume if that of the training rows is not known.
UNKNOWN_GAPS = 0.5
_CHANCE = 0.001


def blank_columns(x: Matrix) -> Ints:
    """Return the columns in which all values are missing."""
    columns = np.arange(x.shape[1])
    # The first rows rule out nearly every column, so a table's size hardly matters.
    for n_rows in 1, 100, x.shape[0]:
        if len(columns):
            columns = columns[~np.isfinite(dense(x[:n_rows, columns])).any(axis=0)]
    return columns


def gap_shares(x: Matrix) -> Floats:
    """Estimate the share of gaps in each column of the training rows. It is never quite 0."""
    some = x[random_sample(x.shape[0], 1000)]
    # These comparisons work for sparse matrices too.
    is_gap = (some != some) + (abs(some) == np.inf)
    return np.asarray((np.ravel(is_gap.sum(axis=0)) + 1) / (some.shape[0] + 1))


def is_beyond_chance(n_rows: int, gaps: float) -> bool:
    """Tell whether so many rows would hardly all be blank, at the training rows' share of gaps.

    A single row with a gap is ordinary, and so is a small fold of a mostly blank column.

    Examples
    --------
    >>> [is_beyond_chance(*each) for each in [(1, 0.0), (3, 0.01), (30, 0.9), (300, 0.9)]]
    [False, True, False, True]
    """
    return bool(n_rows > 1 and gaps**n_rows < _CHANCE)
