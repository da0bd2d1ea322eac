"""The one description of a column, and its values in the data's own words and units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone, tzinfo

import numpy as np

from orangecontrib.cliff.core.arrays import random_sample
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.distances.encoding import summarize_dense, summarize_sparse
from orangecontrib.cliff.core.work import silent

_DAY = 86_400
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
# Beyond the years 1 to 9999, a time stays a number.
FIRST_TIME = -62_135_596_800 + _DAY
LAST_TIME = 253_402_300_799 - _DAY
_GAP_ROWS = 1000


@dataclass(frozen=True)
class Field:
    """A feature or a target. Without categories, it holds numbers.

    Attributes
    ----------
    name : str
        The column's name.
    values : tuple of str
        Its categories or texts, in the order of their codes.
    is_time : bool
        Whether the numbers are seconds since 1970.
    is_duration : bool or None
        Whether they are lengths of time, in seconds. None means that either is accepted.
    zone : tzinfo or None
        The time zone of the data, if it has one.
    is_derived : bool
        Whether a preprocessor made the column, so that no reader can have misread it.
    gaps, low, high : float
        The training rows' share of gaps, which is never quite 0, and the range of their numbers.
    """

    name: str
    values: tuple[str, ...] = ()
    is_time: bool = False
    is_duration: bool | None = None
    zone: tzinfo | None = None
    is_derived: bool = False
    gaps: float = 0.5
    low: float = -np.inf
    high: float = np.inf


def with_statistics(fields: Sequence[Field], rows: Features, ranges: bool = True) -> list[Field]:
    """Add the gaps of some training rows to their fields, and their ranges unless told not to."""
    some = rows.x[random_sample(len(rows), _GAP_ROWS)]
    # These comparisons work for sparse matrices too.
    n_gaps = np.ravel(((some != some) + (abs(some) == np.inf)).sum(axis=0))
    gaps = (n_gaps + 1) / (some.shape[0] + 1)
    if rows.storage.omits_zeros:
        lows, highs, _ = summarize_sparse(rows.x)
    else:
        lows, highs, _ = summarize_dense(rows, np.arange(rows.width), silent)
    has_range = ranges & (rows.n_values == 0) & (n_gaps < some.shape[0])
    lows = np.where(has_range, lows, -np.inf)
    highs = np.where(has_range, highs, np.inf)
    figures = zip(fields, gaps.tolist(), lows.tolist(), highs.tolist(), strict=True)
    return [replace(each, gaps=share, low=low, high=high) for each, share, low, high in figures]


def number_text(number: float, digits: int = 12) -> str:
    """Write a number with at most so many significant digits, but with all of its whole part.

    Examples
    --------
    >>> number_text(1234567.8, 3), number_text(2024), number_text(0.1 + 0.2), number_text(2 / 3, 3)
    ('1,234,568', '2024', '0.3', '0.667')
    """
    if 10 ** min(digits, 4) <= abs(number) < 1e15:
        whole = len(f"{abs(number):.0f}")
        text = f"{number:{',' * (whole > 4)}.{max(digits - whole, 0)}f}"
        return text.rstrip("0").rstrip(".") if "." in text else text
    return f"{number + 0.0:.{digits}g}"


def value_text(field: Field, value: float, digits: int = 12) -> str:
    """Write a category, a time or a number; "?" if it is missing."""
    if not np.isfinite(value):
        return "?"
    if field.values:
        return field.values[int(value)]
    if not (field.is_time and FIRST_TIME <= value < LAST_TIME):
        return number_text(value, digits)
    time = (_EPOCH + timedelta(seconds=round(value))).astimezone(field.zone or timezone.utc)
    if time.time() == _EPOCH.time():
        return time.date().isoformat()
    # Orange keeps a time of day as a time on the first day.
    return time.time().isoformat() if 0 < value < _DAY else time.replace(tzinfo=None).isoformat(" ")


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def percent_text(share: float) -> str:
    """Write a share as a percentage that is 0 or 100 only if it is exactly that.

    Examples
    --------
    >>> percent_text(0.284), percent_text(0.0123), percent_text(0.9999), percent_text(1)
    ('28 %', '1.2 %', '99.99 %', '100 %')
    """
    margin = 100 * min(share, 1 - share)
    decimals = 0 if margin >= 2 or margin < 1e-9 else max(1, int(np.ceil(-np.log10(margin) - 1e-9)))
    return f"{100 * share:.{decimals}f} %"
