"""Read one pandas column as numbers, as times or as categories."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.schema.dates import as_times, seconds_of
from orangecontrib.cliff.schema.spelling import as_numbers

NUMERIC, TIME, CATEGORICAL = "numeric", "time", "categorical"

#: The kind of a column of Python objects, by what pandas finds in it.
_KINDS = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal", "empty"], NUMERIC),
    **dict.fromkeys(["timedelta", "timedelta64"], NUMERIC),
    **dict.fromkeys(["datetime", "datetime64", "date", "period"], TIME),
}
_SECOND = np.timedelta64(1, "s")
# Whole numbers are taken for a numeric target if they have more distinct values than this.
_MANY_CODES = 100


def kind_of(column: Any) -> str:
    """Tell whether a column is `NUMERIC`, `TIME` or `CATEGORICAL`. A duration is numeric."""
    if column.dtype.kind == "c":
        raise ValueError("Complex data not supported. Pass the real and imaginary parts apart.")
    if column.dtype.kind in "iufmM":
        return TIME if column.dtype.kind == "M" else NUMERIC
    if column.dtype.kind == "b" or isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype):
        return CATEGORICAL
    return _KINDS.get(contents_of(column), CATEGORICAL)


def is_duration(column: Any) -> bool:
    """Tell whether a column holds lengths of time."""
    kind = column.dtype.kind
    return bool(kind == "m" or (kind == "O" and contents_of(column).startswith("timedelta")))


def contents_of(column: Any) -> str:
    """Return pandas's name for what a column holds, such as "integer" or "date"."""
    return str(pd.api.types.infer_dtype(column.dropna().astype(object)))


def are_measurements(numbers: Floats, n_rows: int) -> bool:
    """Tell whether the distinct values of a target are measurements, not codes of classes."""
    numbers = numbers[np.isfinite(numbers)]
    return bool((numbers % 1).any()) or len(numbers) > min(_MANY_CODES, max(n_rows // 2, 20))


def text_of(value: Any) -> str:
    """Return a category's name. A gap turns whole numbers into floats, so 1.0 is named "1"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def coded(column: Any) -> tuple[Ints, list[str]]:
    """Return each cell's position in a list of names, or -1 if it is missing, and that list."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
    else:
        try:
            codes, values = pd.factorize(column)
        except (TypeError, NotImplementedError):
            # Lists and dicts cannot be hashed, but their texts can.
            codes, values = pd.factorize(column.astype(object).map(str, na_action="ignore"))
    # Arrow tells NaN from a gap, so it can turn up as a value.
    texts = [text_of(value) or None if value == value else None for value in values.tolist()]
    merged, names = pd.factorize(np.array(texts, dtype=object))
    return np.append(merged, -1)[codes], list(names)


def in_order(names: Iterable[str]) -> list[str]:
    """Sort names as Orange sorts the values in a file, with "a2" before "a10"."""

    def key(name: str) -> tuple[list[Any], str]:
        parts = re.split(r"(\d{1,100})", name)
        return [int(part) if place % 2 else part for place, part in enumerate(parts)], name

    return sorted(names, key=key)


def categories_of(column: Any) -> list[str]:
    """Return the names of a column's categories, in their declared order if they have one."""
    names = coded(column)[1]
    return names if isinstance(column.dtype, pd.CategoricalDtype) else in_order(names)


def as_floats(column: Any, kind: str) -> tuple[Floats, list[str]]:
    """Return the numbers of a column whose `kind_of` is given, and its texts that are none.

    Times are seconds since 1970, as in Orange, and durations are seconds.
    """
    if kind == CATEGORICAL:
        codes, names = coded(column)
        numbers = np.append(as_numbers(names), np.nan)[codes]
        return numbers, [names[at] for at in np.unique(codes[np.isnan(numbers) & (codes >= 0)])]
    if kind == TIME:
        return _seconds(column), []
    if is_duration(column):
        return np.asarray(pd.to_timedelta(column).astype("timedelta64[ns]")) / _SECOND, []
    if column.dtype.kind == "O":
        column = column.astype(object).where(column.notna(), np.nan)
    if isinstance(column.dtype, np.dtype | pd.SparseDtype):
        return np.asarray(column, dtype=float), []
    return column.to_numpy(float, na_value=np.nan), []


def _seconds(column: Any) -> Floats:
    if column.dtype.kind == "O" and contents_of(column) == "period":
        column = pd.Series(pd.PeriodIndex(column).to_timestamp())
    elif not isinstance(column.dtype, np.dtype | pd.DatetimeTZDtype):
        column = column.astype(object)
    seconds = seconds_of(pd.to_datetime(column, utc=True, errors="coerce"))
    # pandas leaves out far years, such as 9999 for "still running".
    if (far := np.isnan(seconds) & column.notna().to_numpy()).any():
        seconds[far] = as_times(column[far].map(str))
    return seconds
