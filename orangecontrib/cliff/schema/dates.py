"""Read dates and times in seconds since 1970, as Orange counts them, with one format a column."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from orangecontrib.cliff.core.arrays import Floats

#: The formats that a column's days can have. The first includes all of ISO 8601. A month's name
#: is written as M and its number, because what %b reads depends on the locale.
FORMATS = ("%Y_%m_%d", "%d_%m_%Y", "%m_%d_%Y", "%d_M%m_%Y", "M%m_%d_%Y", "%Y_M%m_%d", "M%m_%Y")
_YEAR_FIRST = FORMATS[0]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?i:{'|'.join(_MONTHS)})(?i:r?uary|ch|il|e|y|ust|t|t?ember|ober)?\.?"
_WEEKDAY = r"(?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_ORDINAL = r"\d\d?(?:st|nd|rd|th|\.)?"
# A year of two digits has no century, and could be taken for the day.
_DAYS = (
    r"\d{4}[./-] ?\d\d?[./-] ?\d\d?",
    r"\d\d?[./-] ?\d\d?[./-] ?\d{4}",
    rf"{_ORDINAL}[ /-]?{_NAME},?[ /-]?\d{{4}}",
    rf"{_NAME}[ /-](?:{_ORDINAL},?[ /-])?\d{{4}}",
    rf"\d{{4}}[ /-]{_NAME}[ /-]\d\d?",
)
_MINUTES = r":\d\d(?::\d\d(?:\.\d+)?)?"
_ZONE = r" ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)?"
_DAY_OF_YEAR = r"\d{4}-(?:00[1-9]|0[1-9]\d|[12]\d\d|3[0-5]\d|36[0-6])"
_ISO = (
    rf"\d{{4}}-\d\d-\d\d(?:[T ]\d\d{_MINUTES}{_ZONE})?|\d{{4}}-(?:0[1-9]|1[0-2])|{_DAY_OF_YEAR}"
    rf"|\d\d{_MINUTES}|\d{{8}}T\d{{6}}{_ZONE}"
)
_DAY_AND_CLOCK = (
    rf"{_WEEKDAY}(?P<day>{'|'.join(_DAYS)})"
    rf"(?:[T ,]+(?P<hour>\d\d?)(?P<minutes>{_MINUTES})"
    rf"(?: ?(?P<half>[AaPp])[Mm]|(?P<zone>{_ZONE})))?"
)
#: What is read as a date. No plain number is.
DATE = f"{_ISO}|{_DAY_AND_CLOCK}"

# Before pandas 2, each text was free to have its own form.
_ANY_FORM = {} if pd.__version__.startswith("1.") else {"format": "ISO8601"}
# Such years may lie beyond pandas's range, as 9999 for "still running" does.
_FAR_YEAR = r"(?!1[7-9]|2[01])\d{4}"
_NOON = 12 * 3600


class Clue(NamedTuple):
    """A date, the formats that read it, and whether they read different days."""

    text: str
    formats: tuple[str, ...]
    is_ambiguous: bool = False


def as_times(texts: Any, date_format: str | None = None) -> Floats:
    """Return the time that each text spells, or NaN.

    Parameters
    ----------
    texts : sequence of str
        A whole column, or a part of one.
    date_format : str, optional
        For a part, what `format_of` found for the whole. Otherwise the texts decide. If they
        have no single reading, only those that begin with the year are read.

    Examples
    --------
    >>> as_times(["1970-02", "1970-01-01T02:00+01:00", "00:01", "01/02/1970", "1970"]).tolist()
    [2678400.0, 3600.0, 60.0, nan, nan]
    >>> as_times(["02/01/1970", "13/01/1970"]) / 86_400
    array([ 1., 12.])
    """
    texts = _stripped(texts)
    if date_format is None:
        try:
            date_format = format_of(clues_in(texts))
        except ValueError:
            date_format = _YEAR_FIRST
    seconds = np.full(len(texts), np.nan)
    is_iso = _matches(texts, _ISO)
    if date_format == _YEAR_FIRST:
        seconds[is_iso] = _iso_times(texts[is_iso])
    if (is_other := _is_other(texts, is_iso)).any():
        codes, parts = _parts(texts[is_other])
        seconds[is_other] = (_days(parts["day"], date_format) + _clocks(parts))[codes]
    return seconds


def clues_in(texts: Any) -> frozenset[Clue]:
    """Return a few dates that tell as much about the format as all the texts do.

    The clues of a column are the union of those of its parts.
    """
    texts = _stripped(texts)
    is_iso = _matches(texts, _ISO)
    clues = {Clue(texts[is_iso].min(), (_YEAR_FIRST,))} if is_iso.any() else set()
    if (is_other := _is_other(texts, is_iso)).any():
        days = _parts(texts[is_other])[1]["day"].drop_duplicates().sort_values()
        readings = pd.DataFrame({each: _days(days, each) for each in FORMATS}, index=days)
        kinds = readings.notna().assign(differ=readings.max(axis=1) > readings.min(axis=1))
        for day, *fits, differ in kinds.drop_duplicates().itertuples():
            formats = tuple(each for each, fit in zip(FORMATS, fits, strict=True) if fit)
            clues.add(Clue(day, formats, differ))
    # A day that no calendar has, such as 31 February, tells nothing.
    return frozenset(clue for clue in clues if clue.formats)


def format_of(clues: Collection[Clue]) -> str:
    """Return the format that reads all of a column's dates.

    Raises
    ------
    ValueError
        If there is no single reading. Its text says what the column has.
    """
    clues = sorted(clues, key=lambda clue: (len(clue.formats), clue.text))
    fitting = [each for each in FORMATS if all(each in clue.formats for clue in clues)]
    if not fitting:
        first = clues[0]
        other = next(clue for clue in clues if first.formats[0] not in clue.formats)
        raise ValueError(f"dates in several formats, such as {first.text!r} and {other.text!r}")
    doubts = [clue.text for clue in clues if clue.is_ambiguous]
    if doubts and len(fitting) > 1:
        raise ValueError(f"dates whose day and month cannot be told apart, such as {doubts[0]!r}")
    return fitting[0]


def seconds_of(times: Any) -> Floats:
    """Return a Series of pandas's times in UTC as seconds."""
    since = times.dt.tz_convert(None).to_numpy() - np.datetime64(0, "s")
    return np.asarray(since / np.timedelta64(1, "s"))


def _stripped(texts: Any) -> Any:
    return pd.Series(texts, dtype=getattr(texts, "dtype", object)).str.strip()


def _matches(texts: Any, pattern: str) -> Any:
    return texts.str.fullmatch(f"(?:{pattern})").to_numpy(bool, na_value=False)


def _is_other(texts: Any, is_iso: Any) -> Any:
    """Tell which texts are dates, but not in the form of ISO 8601."""
    is_other = ~is_iso
    if is_other.any():
        is_other[~is_iso] = _matches(texts[~is_iso], _DAY_AND_CLOCK)
    return is_other


def _parts(texts: Any) -> tuple[Any, Any]:
    """Return each date's position among the distinct ones, and their days and clock times."""
    codes, distinct = pd.factorize(texts)
    return codes, pd.Series(distinct, dtype=object).str.extract(f"^{_DAY_AND_CLOCK}$")


def _days(days: Any, date_format: str) -> Floats:
    """Read days in one format, whatever stands between their numbers."""
    codes, distinct = pd.factorize(days)
    plain = pd.Series(distinct).str.lower()
    for number, name in enumerate(_MONTHS, 1):
        plain = plain.str.replace(name, f"M{number} ", regex=False)
    plain = plain.str.findall(r"M?\d+").str.join("_")
    seconds = seconds_of(pd.to_datetime(plain, format=date_format, utc=True, errors="coerce"))
    for at in np.flatnonzero(plain.str.contains(_FAR_YEAR)):
        with suppress(ValueError):
            seconds[at] = _timestamp(datetime.strptime(plain[at], date_format))
    return np.asarray(seconds[codes])


def _clocks(parts: Any) -> Floats:
    """Return the seconds from midnight in UTC to each date's clock time."""
    clocks = parts["hour"].fillna("0").str.zfill(2) + parts["minutes"].fillna(":00")
    seconds = _iso_times("1970-01-01 " + clocks + parts["zone"].fillna(""))
    half = parts["half"].fillna("").str.lower()
    return np.where(half == "", seconds, seconds % _NOON + _NOON * (half == "p"))


def _iso_times(texts: Any) -> Floats:
    # Orange keeps a time of day as a time on the first day.
    texts = texts.str.replace(r"^(\d\d:)", r"1970-01-01 \1", regex=True)
    has_zone = texts.str.contains(r"[T ]\d.*[-+ZC]").to_numpy(bool, na_value=False)
    seconds = np.full(len(texts), np.nan)
    # In one call, pandas would give a time without a zone that of the time before it.
    for part in filter(np.any, [has_zone, ~has_zone]):
        times = pd.to_datetime(texts[part], utc=True, errors="coerce", **_ANY_FORM)
        seconds[part] = seconds_of(times)
    # pandas leaves out days of the year and far years, both of which repeat a lot.
    if (left := np.isnan(seconds)).any():
        codes, distinct = pd.factorize(texts[left])
        seconds[left] = np.array([_one_time(text) for text in distinct])[codes]
    return seconds


def _one_time(text: str) -> float:
    try:
        is_day_of_year = len(text) == 8
        time = datetime.strptime(text, "%Y-%j") if is_day_of_year else pd.Timestamp(text)
        return _timestamp(time)
    except ValueError:
        return np.nan


def _timestamp(time: Any) -> float:
    return float((time if time.tzinfo else time.replace(tzinfo=timezone.utc)).timestamp())
