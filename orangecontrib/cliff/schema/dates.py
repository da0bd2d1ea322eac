"""Read dates and times as Orange does, in seconds since 1970."""

from datetime import datetime, timezone
from typing import Any

import numpy as np
import pandas as pd

from orangecontrib.cliff.core.arrays import Floats

_CLOCK = r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
_ZONE = r" ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)?"
_MONTH = r"\d{4}-(?:0[1-9]|1[0-2])"
_DAY_OF_YEAR = r"\d{4}-(?:00[1-9]|0[1-9]\d|[12]\d\d|3[0-5]\d|36[0-6])"
#: The forms of ISO 8601 that are no plain numbers. In any other, day and month could be swapped.
DATE = (
    rf"\d{{4}}-\d\d-\d\d(?:[T ]{_CLOCK}{_ZONE})?|{_MONTH}|{_DAY_OF_YEAR}|{_CLOCK}"
    rf"|\d{{8}}T\d{{6}}{_ZONE}"
)
# Before pandas 2, each text was free to have its own form.
_ANY_FORM = {} if pd.__version__.startswith("1.") else {"format": "ISO8601"}


def as_times(texts: Any) -> Floats:
    """Return the time that each text spells, or NaN.

    Examples
    --------
    >>> as_times(["1970-02", "1970-01-01T02:00+01:00", "00:01", "01/02/1970", "1970"]).tolist()
    [2678400.0, 3600.0, 60.0, nan, nan]
    """
    texts = pd.Series(texts, dtype=getattr(texts, "dtype", object)).str.strip()
    is_date = texts.str.fullmatch(f"(?:{DATE})").to_numpy(bool, na_value=False)
    has_zone = texts.str.contains(r"[T ]\d.*[-+ZC]").to_numpy(bool, na_value=False)
    seconds = np.full(len(texts), np.nan)
    # In one call, pandas would give a time without a zone that of the time before it.
    for part in is_date & has_zone, is_date & ~has_zone:
        times = pd.to_datetime(texts[part], utc=True, errors="coerce", **_ANY_FORM)
        seconds[part] = seconds_of(times)
    # pandas leaves out clock times, days of the year and far years, all of which repeat a lot.
    left = is_date & np.isnan(seconds)
    codes, distinct = pd.factorize(texts[left])
    seconds[left] = np.array([_one_time(text) for text in distinct])[codes]
    return seconds


def seconds_of(times: Any) -> Floats:
    """Return a Series of pandas's times in UTC as seconds."""
    since = times.dt.tz_convert(None).to_numpy() - np.datetime64(0, "s")
    return np.asarray(since / np.timedelta64(1, "s"))


def _one_time(text: str) -> float:
    try:
        if text[2] == ":":
            text = f"1970-01-01 {text}"
        is_day_of_year = len(text) == 8
        time = datetime.strptime(text, "%Y-%j") if is_day_of_year else pd.Timestamp(text)
        return float((time if time.tzinfo else time.replace(tzinfo=timezone.utc)).timestamp())
    except ValueError:
        return np.nan
