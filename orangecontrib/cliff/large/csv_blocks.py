"""Read a CSV file in blocks. Cells stay text, since a type is known only once all were seen."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial, reduce
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from fsspec.utils import read_block
from pyarrow import csv as arrow_csv

from orangecontrib.cliff.large.dialects import Dialect, unpacked
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.large.passes import piece_rows
from orangecontrib.cliff.schema.spelling import as_numbers
from orangecontrib.cliff.schema.wording import listed, quoted

_PIECE_CHARACTERS = 1 << 24
# Unicode promises that this is no character.
_END = "\uffff"
# A piece grows by at most this many lines, to reach the end of a quoted cell.
_CELL_LINES = 10_000
_LINE_BREAKS = (
    "If quoted cells hold line breaks, save the file as Parquet, or read it as one partition with "
    "a {block_size} above its size."
)


def csv_blocks(path: Path, dialect: Dialect, block_size: int) -> list[Any]:
    """Return a reader for each partition of a file."""
    read, size = partial(_read, path, dialect), path.stat().st_size
    # The first block must hold the header, whose characters take up to four bytes.
    ends = [0, *range(block_size + 4 * dialect.start, size, block_size), size]
    return [partial(read, span) for span in (pairwise(ends) if dialect.can_split else [None])]


def _read(path: Path, dialect: Dialect, span: tuple[int, int] | None, notes: Any) -> Iterator[Any]:
    with unpacked(path) as file:
        if span:
            file = io.BytesIO(read_block(file, span[0], span[1] - span[0], b"\n"))
        lines = io.TextIOWrapper(file, dialect.encoding, newline="")
        lines.read(0 if span and span[0] else dialect.start)
        size = min(piece_rows(len(dialect.names)) * dialect.row_size, _PIECE_CHARACTERS)
        while text := lines.read(size) + lines.readline():
            if text.count('"') % 2:
                text += _rest_of_cell(lines)
            table = _table(text, path, dialect, notes)
            if '"' in text and text.count("\n") > len(table):
                _note_swallowed_rows(table, path, dialect, notes)
            yield _without_headers(_without_blank_rows(table), path, dialect, notes)
            # Arrow's reader leaves holes in the heap, with which a worker would grow and grow.
            pa.default_memory_pool().release_unused()


def _rest_of_cell(lines: Iterator[str]) -> str:
    taken, n_quotes = [], 1
    for line in islice(lines, _CELL_LINES):
        taken.append(line)
        if (n_quotes := n_quotes + line.count('"')) % 2 == 0:
            break
    return "".join(taken)


def _table(text: str, path: Path, dialect: Dialect, notes: dict[str, str]) -> Any:
    separator, names = dialect.separator, [str(place) for place in range(len(dialect.names))]
    if "\0" in text:
        raise UnicodeError("The text has null characters.")
    # A quoted cell that has no end would swallow this last row.
    text += "\n" + _END + separator * (len(names) - 1)
    table = None
    # Arrow is several times as fast, but takes no ragged rows and no space before a quote.
    if ' "' not in text or not re.search(rf'(?m)(^|[{separator}]) +"', text):
        with suppress(pa.ArrowInvalid):
            content, types = text.encode(), dict.fromkeys(names, pa.string())
            table = arrow_csv.read_csv(
                pa.py_buffer(content),
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=len(content), column_names=names
                ),
                arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
                arrow_csv.ConvertOptions(
                    column_types=types, null_values=[""], strings_can_be_null=True
                ),
            )
    if table is None:
        table = pa.table(_ragged_columns(text, path, dialect, notes), names)
    if table[0][-1].as_py() != _END:
        raise _no_end(path)
    return table[:-1]


def _ragged_columns(text: str, path: Path, dialect: Dialect, notes: dict[str, str]) -> list[Any]:
    width, lines = len(dialect.names), io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=dialect.separator, skipinitialspace=True)
    rows = [row for row in reader if row not in ([], [""])]
    if rows[-1][0] != _END:
        raise _no_end(path)
    if long := next((row for row in rows if any(row[width:])), None):
        raise InputError(
            f"A row of '{path}' has more cells than the header: {listed(long, 8)}.",
            "Put quotes around cells that hold the separator. " + _LINE_BREAKS,
        )
    n_named = max(place for place, name in enumerate(dialect.names) if name) + 1
    if short := next((row for row in rows if len(row) < n_named and any(row)), None):
        notes["short"] = (
            f"Some rows of '{path}' have fewer cells than the header, such as {listed(short)}. "
            "The rest count as missing. Check for a line break in a cell, or a file cut short."
        )
    columns = islice(zip_longest(*rows), width)
    return [pa.array([cell or None for cell in column], pa.string()) for column in columns]


def _no_end(path: Path) -> InputError:
    return InputError(f"A quoted cell in '{path}' seems to have no end.", _LINE_BREAKS)


def _note_swallowed_rows(table: Any, path: Path, dialect: Dialect, notes: dict[str, str]) -> None:
    """Point out a cell that has line breaks, and as many separators as a row."""
    for column in table.columns:
        cells = column.filter(pc.match_substring(column, "\n"))
        n_separators = pc.count_substring(cells, dialect.separator)
        if len(cells := cells.filter(pc.greater_equal(n_separators, table.num_columns - 1))):
            cell = cells[0].as_py()
            notes["swallowed"] = (
                f"A quoted cell in '{path}' spans {len(cell.splitlines()):,} lines: "
                f"{quoted(cell)}. If they are rows, remove the stray quotation mark before them."
            )


def _without_blank_rows(table: Any) -> Any:
    filled = (pc.not_equal(pc.utf8_ltrim_whitespace(column), "") for column in table.columns)
    if pc.all(first := next(filled), skip_nulls=False).as_py():
        return table
    return table.filter(reduce(pc.or_kleene, filled, first))


def _without_headers(table: Any, path: Path, dialect: Dialect, notes: dict[str, str]) -> Any:
    """Drop the rows that repeat the header, as files do that were joined end to end."""
    # A row that equals a header of numbers may well be data.
    if np.isfinite(as_numbers(list(filter(None, dialect.names)))).all():
        return table
    names = _plain(pa.array(dialect.names))
    rows = np.arange(len(table))
    for column in table.columns:
        rows = rows[np.asarray(pc.is_in(_plain(column.take(rows)), names))]
        if not len(rows):
            return table
    cells = np.column_stack([_plain(column.take(rows)) for column in table.columns])
    is_header = (cells == np.asarray(names)).all(axis=1)
    if (np.sort(cells[~is_header]) == np.sort(names)).all(axis=1).any():
        cause = f"The header of '{path}' is repeated, with the names in another order."
        raise InputError(cause, "Name the files that were joined as separate inputs.")
    if is_header.any():
        notes["header"] = f"Passed over in '{path}': rows that repeat the header."
    return table.take(np.delete(np.arange(len(table)), rows[is_header]))


def _plain(cells: Any) -> Any:
    # After a byte order mark, even the quotes are a part of the cell.
    return pc.utf8_lower(pc.utf8_trim(cells.fill_null(""), ' "\ufeff'))
