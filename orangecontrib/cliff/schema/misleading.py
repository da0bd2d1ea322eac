"""Find the features that mislead a method: row numbers, IDs, and wild values."""

import re
from collections.abc import Sequence

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, dense, random_sample
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.distances.statistics import mostly_zero, summarize_dense
from orangecontrib.cliff.core.work import silent

# Among fewer rows, anything can happen by chance.
_MIN_ROWS = 10
# A few rows may have been entered twice.
_REPEATED_SHARE = 0.05
_ID_WORDS = "id|idx|index|key|no|nr|num|number|row|serial"
_ID_NAME = re.compile(
    rf"(?i:^(id\b|unnamed\b)|(\b|row|case|customer|user)({_ID_WORDS})\W*$)|[a-z](ID|Id|No|Key)$|^#$"
)
# A column is wild if a gap in it, or its range, is this many times the range of most values.
_WILD_GAP, _WILD_RANGE = 15, 50


def identifiers(features: Features, names: Sequence[str]) -> list[int]:
    """Return the columns that look like row numbers or IDs.

    Examples
    --------
    >>> rows = np.arange(20.0)
    >>> identifiers(Features(np.c_[rows % 7, rows], np.zeros(2, int)), ["age", "x"])
    [1]
    """
    # Few rows rule out nearly every column, so a table's size hardly matters.
    some = features.x[random_sample(len(features), 100)]
    filled = np.flatnonzero(np.ravel((some != 0).sum(axis=0)) > some.shape[0] / 2)
    values = np.sort(dense(some[:, filled]), axis=0)
    is_whole = ~(values > np.floor(values)).any(axis=0)
    is_varied = (values[1:] > values[:-1]).mean(axis=0) > 0.7 if len(values) > 1 else False
    return [
        at
        for at in filled[is_whole & is_varied].tolist()
        if _is_identifier(dense(features.x[:, [at]])[:, 0], names[at], features.n_values[at] > 0)
    ]


def _is_identifier(values: Floats, name: str, is_categorical: bool) -> bool:
    values = values[np.isfinite(values)]
    distinct, n = np.unique(values), len(values)
    n_repeats = n - len(distinct)
    if n < _MIN_ROWS or n_repeats > _REPEATED_SHARE * n or (distinct % 1).any():
        return False
    is_monotone = n_repeats == 0 and len(np.unique(values[1:] > values[:-1])) == 1
    # Measurements in the same range would repeat at least this often, in any order or sample.
    by_chance = n * (n - 1) / 2 / (float(distinct[-1]) - float(distinct[0]) + 1)
    is_dense = by_chance > 8 + 4 * n_repeats
    is_named = _ID_NAME.search(name.replace("_", " ").strip()) is not None
    return bool(is_categorical or is_monotone or is_dense or is_named)


def wild_values(features: Features) -> tuple[Ints, Floats]:
    """Return the numeric columns with values far beyond most others, and the farthest of each.

    Examples
    --------
    >>> x = np.c_[np.arange(20.0), [*range(19), -999]]
    >>> wild_values(Features(x, np.zeros(2, int)))
    (array([1]), array([-999.]))
    """
    # Counts of words and of rare events are lopsided by nature.
    columns = np.flatnonzero((features.n_values == 0) & ~mostly_zero(features))
    if len(features) < _MIN_ROWS or not len(columns):
        return columns[:0], np.zeros(0)
    low, high, _ = summarize_dense(features, columns, silent)
    rows = random_sample(len(features), min(max((1 << 18) // len(columns), 100), 5000))
    # Halves can be subtracted without overflow.
    values = np.vstack([low, high, features.rows(rows).storage.dense_columns(columns)]) / 2
    values = np.sort(np.where(np.isfinite(values), values, np.nan), axis=0)
    gap = np.fmax.reduce(np.diff(values, axis=0))
    # Each value counts once, so that neither many zeros nor many 999999s hide the others.
    values[1:][values[1:] == values[:-1]] = np.nan
    values.sort(axis=0)
    n, each = np.isfinite(values).sum(axis=0), np.arange(len(columns))
    n_out = (n + 4) // 5
    # Most values are the lowest, the middle or the highest four fifths, whichever lie closest.
    starts = np.array([0 * n, n_out // 2, n_out])
    usual = (values[starts + n - 1 - n_out, each] - values[starts, each]).min(axis=0)
    excess = np.maximum(gap / _WILD_GAP, (high / 2 - low / 2) / _WILD_RANGE)
    # Of three or four levels, two may well lie close together.
    is_wild = (n > 2) & (np.where(n > 4, excess, excess / 30) > usual)
    is_high = values[n // 2, each] < low / 4 + high / 4
    return columns[is_wild], np.where(is_high, high, low)[is_wild]
