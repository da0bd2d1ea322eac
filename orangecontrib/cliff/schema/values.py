"""Tell what a text or a pandas column holds, and read it as numbers, times or categories.

Times are seconds since 1970, as in Orange, and a column of dates has one format. The patterns
mean the same to Python, which judges samples, and to Arrow, which judges whole files.
"""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime, timezone
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from orangecontrib.cliff.core.arrays import Floats, Ints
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

# The formats that a column's days can have. The first includes all of ISO 8601. A month's name
# is written as M and its number, because what %b reads depends on the locale.
_FORMATS = ("%Y_%m_%d", "%d_%m_%Y", "%m_%d_%Y", "%d_M%m_%Y", "M%m_%d_%Y", "%Y_M%m_%d", "M%m_%Y")
_YEAR_FIRST = _FORMATS[0]

# The dates that are read.
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?i:{'|'.join(_MONTHS)})(?i:r?uary|ch|il|e|y|ust|t|t?ember|ober)?\.?"
_WEEKDAY = r"(?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_ORDINAL = r"\d\d?(?:st|nd|rd|th|\.)?"
# A year of two digits has no century, and could be taken for the day.
_DAYS = (
    r"\d{4}[./-] ?\d\d?[./-] ?\d\d?",
    r"\d{4}年\d\d?月\d\d?日",
    r"\d\d?[./-] ?\d\d?[./-] ?\d{4}\.?",
    rf"{_ORDINAL}[ /-]?{_NAME},?[ /-]?\d{{4}}",
    rf"{_NAME}[ /-](?:{_ORDINAL},?[ /-])?\d{{4}}",
    rf"\d{{4}}[ /-]{_NAME}[ /-]\d\d?",
)
_MINUTES = r":\d\d(?::\d\d(?:\.\d+)?)?"
_ZONE = r" ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?"
_DAY_OF_YEAR = r"\d{4}-(?:00[1-9]|0[1-9]\d|[12]\d\d|3[0-5]\d|36[0-6])"
_ISO = (
    rf"\d{{4}}-\d\d-\d\d(?:[T ]\d\d{_MINUTES}{_ZONE})?|\d{{4}}-(?:0[1-9]|1[0-2])|{_DAY_OF_YEAR}"
    rf"|\d\d{_MINUTES}|\d{{8}}T\d{{6}}{_ZONE}"
)
_DAY_AND_CLOCK = (
    rf"{_WEEKDAY}(?P<day>{'|'.join(_DAYS)})"
    rf"(?:[T ,:]+(?:at )?(?P<hour>\d\d?)(?P<minutes>{_MINUTES})"
    rf"(?: ?(?P<half>[AaPp])[Mm]|(?P<zone>{_ZONE})))?"
)

# Before pandas 2, each text was free to have its own form.
_ANY_FORM = {} if pd.__version__.startswith("1.") else {"format": "ISO8601"}
# Such years may lie beyond pandas's range, as 9999 for "still running" does.
_FAR_YEAR = r"(?!1[7-9]|2[01])\d{4}"
_NOON = 12 * 3600

# Numbers, and what only resembles a number or a date.
_EXPONENT = r"([eE][+-]?\d+)?"
NUMBER = rf"[+-]?((\d+\.?\d*|\.\d+){_EXPONENT}|(?i:inf(inity)?))"

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_CURRENCIES = "$¢£¥₠-₿"
_SIGNS = rf"[-+−({_CURRENCIES}{_SPACES}]*"
_GROUPED = rf"\d{{1,3}}([,.'’{_SPACES}]\d{{2,3}})*[,.'’{_SPACES}]\d{{3}}"  # noqa: RUF001
_WORD = r"[A-Za-zÀ-ӿ]{3,}\.?"
_MONTH = rf"(?i:{'|'.join(_MONTHS)})[a-z]*\.?"
_OTHER_DATES = (
    r"\d{1,2}[./-] ?\d{1,2}[./-] ?(\d{4}|\d\d)|\d{4}[./-]\d{1,2}[./-]\d{1,2}",
    # Between a day and a year, any word is taken for a month, so that all languages count.
    rf"\d{{1,2}}(st|nd|rd|th|\.)?[ /-](de |of )?{_WORD},?[ /-](de )?(\d{{4}}|\d\d)",
    rf"{_WORD} \d{{1,2}}(st|nd|rd|th)?,? \d{{4}}",
    rf"{_MONTH}[ -](\d{{4}}|\d\d)",
)


class Shape(Enum):
    """What a cell looks like. It has the first shape whose pattern it matches."""

    # "1.234" and "1,234" may each have a decimal mark, or a mark between the thousands.
    DOT_OR_GROUP = r"[+-]?[1-9]\d{0,2}\.\d{3}"
    DOT = rf"[+-]?(\d+\.\d*|\.\d+){_EXPONENT}"
    # A leading zero or a sixteenth digit would be lost in a number.
    CODE = r"0\d+|\d{16,}"
    WHOLE = NUMBER
    COMMA_OR_GROUP = r"[+-]?[1-9]\d{0,2},\d{3}"
    COMMA = rf"[+-]?\d*,\d+{_EXPONENT}"
    # These mean a missing value among numbers or dates, but are ordinary words among words.
    GAP = r"(?i:n/?a|nan|nat|null|none|-+|#[a-z/0]+[!?]?)"
    DATE = f"{_ISO}|{_DAY_AND_CLOCK}"
    # A date that is not read, such as "31/01/24" or "3. März 2024".
    OTHER_DATE = rf"({_WORD},? )?({'|'.join(_OTHER_DATES)})([T ,]+(at )?\d{{1,2}}:\d\d.*)?"
    # "$5", "1 200,50" or "(7 %)", but no range, such as the category "10-19".
    FORMATTED = rf"{_SIGNS}({_GROUPED}|\d+)([.,]\d+)?[-%){_CURRENCIES}{_SPACES}]*"
    WITH_UNIT = rf"{_SIGNS}\d[\d.,:/{_SPACES}]*\D{{0,3}}"
    WORD = r"(?s:.*)"


DOTS = {Shape.DOT, Shape.DOT_OR_GROUP}
COMMAS = {Shape.COMMA, Shape.COMMA_OR_GROUP}
NUMBERS = {Shape.WHOLE, *DOTS, *COMMAS}
DATES = {Shape.DATE, Shape.OTHER_DATE}


def shape_of(text: str) -> Shape:
    """Return the shape of a text, judged by its start."""
    return next(shape for shape in Shape if re.fullmatch(shape.value, text[:60].strip()))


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

    Times are seconds since 1970, and durations are seconds.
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
    seconds = _seconds_of(pd.to_datetime(column, utc=True, errors="coerce"))
    # pandas leaves out far years, such as 9999 for "still running".
    if (far := np.isnan(seconds) & column.notna().to_numpy()).any():
        seconds[far] = as_times(column[far].map(str))
    return seconds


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
        readings = pd.DataFrame({each: _days(days, each) for each in _FORMATS}, index=days)
        kinds = readings.notna().assign(differ=readings.max(axis=1) > readings.min(axis=1))
        for day, *fits, differ in kinds.drop_duplicates().itertuples():
            formats = tuple(each for each, fit in zip(_FORMATS, fits, strict=True) if fit)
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
    fitting = [each for each in _FORMATS if all(each in clue.formats for clue in clues)]
    if not fitting:
        first = clues[0]
        other = next(clue for clue in clues if first.formats[0] not in clue.formats)
        raise ValueError(f"dates in several formats, such as {first.text!r} and {other.text!r}")
    doubts = [clue.text for clue in clues if clue.is_ambiguous]
    if doubts and len(fitting) > 1:
        raise ValueError(f"dates whose day and month cannot be told apart, such as {doubts[0]!r}")
    return fitting[0]


def _seconds_of(times: Any) -> Floats:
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
    plain = plain.str.replace("|".join(_MONTHS), _month_number, regex=True)
    plain = plain.str.findall(r"M?\d+").str.join("_")
    seconds = _seconds_of(pd.to_datetime(plain, format=date_format, utc=True, errors="coerce"))
    for at in np.flatnonzero(plain.str.contains(_FAR_YEAR)):
        with suppress(ValueError):
            seconds[at] = _timestamp(datetime.strptime(plain[at], date_format))
    return np.asarray(seconds[codes])


def _month_number(name: re.Match[str]) -> str:
    return f"M{_MONTHS.index(name[0]) + 1} "


def _clocks(parts: Any) -> Floats:
    """Return the seconds from midnight in UTC to each date's clock time."""
    clocks = parts["hour"].fillna("0").str.zfill(2) + parts["minutes"].fillna(":00")
    seconds = _iso_times("1970-01-01 " + clocks + parts["zone"].fillna(""))
    half = parts["half"].fillna("").str.lower()
    return np.where(half == "", seconds, seconds % _NOON + _NOON * (half == "p"))


def _iso_times(texts: Any) -> Floats:
    # Orange keeps a time of day as a time on the first day.
    texts = texts.str.replace(r"^(\d\d:)", r"1970-01-01 \1", regex=True)
    has_zone = texts.str.contains(r"[T ]\d.*[-+ZCG]").to_numpy(bool, na_value=False)
    seconds = np.full(len(texts), np.nan)
    # In one call, pandas would give a time without a zone that of the time before it.
    for part in filter(np.any, [has_zone, ~has_zone]):
        times = pd.to_datetime(texts[part], utc=True, errors="coerce", **_ANY_FORM)
        seconds[part] = _seconds_of(times)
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
