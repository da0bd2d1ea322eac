"""Take columns out of a piece of a table, and recognise and parse the cells of a CSV file."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from orangecontrib.cliff.schema.dates import as_times
from orangecontrib.cliff.schema.shapes import NUMBER, Shape

#: What Orange reads as a missing value, in any column.
MISSING = ("", "?", ".", "~", "NA", "nan")


def column_of(piece: Any, place: int) -> Any:
    """Return a column of a DataFrame or of an Arrow table as a Series, with nothing rounded."""
    if isinstance(piece, pd.DataFrame):
        return piece.iloc[:, place]
    column = piece.column(place)
    if _is_from_pandas(column):
        return column.to_pandas()
    return flat(column).to_pandas(types_mapper=_exact_type, date_as_object=False)


def flat(column: Any) -> Any:
    """Return an Arrow column, with any lists, records or bytes in it spelled out as text."""
    if not re.match(r"(large_|fixed_size_)?(list|struct|map|binary|extension)", str(column.type)):
        return column
    cells = column.to_pandas() if _is_from_pandas(column) else column.to_pylist()
    texts = pd.Series(cells, dtype=object).map(str, na_action="ignore")
    return pa.chunked_array([pa.array(texts, pa.string(), from_pandas=True)])


def as_csv_cells(column: Any) -> Any:
    """Return an Arrow column for a CSV file. Durations become seconds, as a model takes them."""
    if not pa.types.is_duration(column.type):
        return flat(column)
    per_second = np.timedelta64(1, "s") / np.timedelta64(1, column.type.unit)
    return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), per_second)


def _is_from_pandas(column: Any) -> bool:
    return str(column.type).startswith("extension<pandas.")


def _exact_type(kind: Any) -> Any:
    if kind in (pa.string(), pa.large_string()):
        return pd.StringDtype("pyarrow")
    # With NumPy's types, one gap would turn whole numbers into floats.
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) or kind == pa.bool_() else None


def cleaned(column: Any) -> Any:
    """Return raw cells as an Arrow array, without the spaces around them and with their gaps."""
    cells = pc.utf8_trim_whitespace(pa.array(column.astype("string[pyarrow]").array))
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


def are_gaps(texts: list[str]) -> Any:
    """Tell which texts mean a missing value among numbers or dates."""
    return np.asarray(_matching(pa.array(texts, pa.string()), Shape.GAP.value))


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
    return as_dotted(pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", "."))


def as_dates(date_format: str, cells: Any) -> Any:
    """Read dates as seconds since 1970."""
    return as_times(as_words(cells), date_format)


def _matching(cells: Any, pattern: str) -> Any:
    return pc.match_substring_regex(cells, f"^({pattern})$")


def _without(cells: Any, unwanted: Any) -> Any:
    return pc.if_else(unwanted, pa.scalar(None, cells.type), cells)
