"""Recognise and parse the cells of a CSV file."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from orangecontrib.cliff.columns.dates import as_times
from orangecontrib.cliff.columns.shapes import NUMBER, Shape

#: What Orange reads as a missing value, in any column.
MISSING = ("", "?", ".", "~", "NA", "nan")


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
        cells = _without(cells, pc.invert(_matching(cells, NUMBER)))
        numbers = pc.utf8_ltrim(cells, "+").cast(pa.float64())
    return np.asarray(numbers.fill_null(np.nan))


def as_commaed(cells: Any) -> Any:
    """Read numbers with a decimal comma."""
    return as_dotted(pc.replace_substring(cells, ",", "."))


def as_dates(cells: Any) -> Any:
    """Read ISO dates as times in UTC."""
    microseconds = np.rint(as_times(as_words(cells)) * 1e6)
    return pd.array(microseconds.astype("datetime64[us]"))


def _matching(cells: Any, pattern: str) -> Any:
    return pc.match_substring_regex(cells, f"^({pattern})$")


def _without(cells: Any, unwanted: Any) -> Any:
    return pc.if_else(unwanted, pa.scalar(None, cells.type), cells)
