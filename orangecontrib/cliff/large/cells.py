"""Recognise and parse the cells of a CSV file."""

from enum import Enum
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

#: What Orange reads as a missing value, in any column.
MISSING = ("", "?", ".", "~", "NA", "nan")

_EXPONENT = r"([eE][+-]?\d+)?"
_NUMBER = rf"[+-]?((\d+\.?\d*|\.\d+){_EXPONENT}|(?i:inf(inity)?))"

_DAY_AND_MONTH = r"\d{1,4}[./-] ?(\d{1,2}|\pL{3,9})[./-] ?\d{2,4}"
_NAMED_MONTH = r"(\d\d?\.? \pL{3,9}\.?|\pL{3,9}\.? \d\d?,) (19|20)\d\d"


class Shape(Enum):
    """What a cell looks like. It has the first shape whose pattern it matches."""

    # "1.234" and "1,234" may each have a decimal mark, or a mark between the thousands.
    DOT_OR_GROUP = r"[+-]?[1-9]\d{0,2}\.\d{3}"
    DOT = rf"[+-]?(\d+\.\d*|\.\d+){_EXPONENT}"
    # A leading zero or a sixteenth digit would be lost in a number.
    CODE = r"0\d+|\d{16,}"
    WHOLE = _NUMBER
    COMMA_OR_GROUP = r"[+-]?[1-9]\d{0,2},\d{3}"
    COMMA = rf"[+-]?\d*,\d+{_EXPONENT}"
    # These mean a missing value among numbers or dates, but are ordinary words among words.
    GAP = r"(?i:n/?a|nan|nat|null|none|-+|#[a-z/0]+[!?]?)"
    DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[+-]\d\d(:?\d\d)?)?)?"
    OTHER_DATE = rf"({_DAY_AND_MONTH}|{_NAMED_MONTH})([T ,]+\d{{1,2}}:\d\d.*)?"
    FORMATTED = r"[-+(\x{2212}]?\p{Sc}?\pZ?-?\d[\d.,'\x{2019}\pZ]*[%\p{Sc}]?[-)]?"
    WORD = r"(?s:.*)"


def cleaned(column: Any) -> Any:
    """Return raw cells as an Arrow array, without the spaces around them and with their gaps."""
    cells = pc.utf8_trim_whitespace(pa.array(column.array, pa.large_string()))
    return _without(cells, pc.is_in(cells, pa.array(MISSING, cells.type)))


def shapes_of(cells: Any) -> dict[Shape, tuple[int, str]]:
    """Return the number of cells of each shape, and the first of them in sorted order."""
    found, cells = {}, cells.drop_null()
    for shape in Shape:
        if not len(cells):
            break
        matches = _matching(cells, shape.value)
        if n_matches := pc.sum(matches).as_py():
            found[shape] = n_matches, pc.min(cells.filter(matches)).as_py()
            cells = cells.filter(pc.invert(matches))
    return found


def as_words(cells: Any) -> Any:
    """Return cells as a pandas array of text."""
    return pd.array(cells, dtype="string[pyarrow]")


def as_dotted(cells: Any) -> Any:
    """Read numbers with a decimal point. Whatever else there is becomes NaN."""
    try:
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        cells = _without(cells, pc.invert(_matching(cells, _NUMBER)))
        numbers = pc.utf8_ltrim(cells, "+").cast(pa.float64())
    return np.asarray(numbers.fill_null(np.nan))


def as_commaed(cells: Any) -> Any:
    """Read numbers with a decimal comma."""
    return as_dotted(pc.replace_substring(cells, ",", "."))


def as_dates(cells: Any) -> Any:
    """Read ISO dates as times in UTC."""
    times = pd.to_datetime(as_words(cells), format="ISO8601", utc=True, errors="coerce")
    return times.tz_convert(None).array


def _matching(cells: Any, pattern: str) -> Any:
    return pc.match_substring_regex(cells, f"^({pattern})$")


def _without(cells: Any, unwanted: Any) -> Any:
    return pc.if_else(unwanted, pa.scalar(None, cells.type), cells)
