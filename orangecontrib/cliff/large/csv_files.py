"""Work out how a CSV file is written, and read it in blocks.

Cells stay text, since a column's type is known only once all of them were seen.
"""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial, reduce
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from fsspec.core import OpenFile
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import read_block
from pyarrow import csv as arrow_csv

from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.schema.spelling import as_numbers
from orangecontrib.cliff.schema.wording import listed, quoted

_HEAD_BYTES = 1 << 20
_SEPARATORS = "\t;,|"
_HEAD_ROWS = 50
_ORANGE_TYPES = {"c", "continuous", "d", "discrete"}
_PIECE_CHARACTERS = 1 << 23
# Unicode promises that this is no character.
_END = "\uffff"
# A piece grows by at most this many lines, to reach the end of a quoted cell.
_CELL_LINES = 10_000
_LINE_BREAKS = (
    "If quoted cells hold line breaks, save the file as Parquet, or read it as one partition with "
    "a {block_size} above its size."
)

# Orange allows cells of this length too.
csv.field_size_limit(100 << 20)


class _Dialect(NamedTuple):
    """A file, and how it is written. `start` is the number of characters before its data."""

    path: Path
    encoding: str
    separator: str
    names: list[str]
    start: int


def open_csv(
    path: Path, encoding: str, block_size: int, notes: dict[str, str]
) -> tuple[list[str], list[Any]]:
    """Return a file's names, and a reader for each of its partitions."""
    packed = _unpacked(path)
    with packed as file:
        head = codecs.getincrementaldecoder(encoding)().decode(file.read(_HEAD_BYTES))
    if "\0" in head:
        raise UnicodeError("The text has null characters.")
    splits = {separator: _split(head, separator) for separator in _SEPARATORS}
    separator = max(splits, key=lambda each: _fit(splits[each][0]))
    rows, ends = splits[separator]
    first = _header_row(path, rows)
    names = [name.strip() for name in rows[first]]
    below = rows[first + 1 :]
    _check_names(path, names, below[:2])
    if title := [cell for row in rows[:first] for cell in row if cell.strip() not in ("", "sep=")]:
        notes["title"] = f"Passed over, as a title above the names in '{path}': {listed(title)}."
    read = partial(_read, _Dialect(path, encoding, separator, names, ends[first]))
    has_line_feeds = "\n" in head and "a\n".encode(encoding).endswith(b"a\n")
    if packed.compression or not has_line_feeds or any("\n" in "".join(row) for row in below):
        # Reading cannot begin in the middle of such a file.
        return names, [partial(read, None)]
    size = path.stat().st_size
    # The first block must hold the header, whose characters take up to four bytes.
    borders = [0, *range(block_size + 4 * ends[first], size, block_size), size]
    return names, [partial(read, span) for span in pairwise(borders)]


def _unpacked(path: Path) -> Any:
    # Unlike fsspec.open, this takes no file's name for a pattern.
    return OpenFile(LocalFileSystem(), str(path), compression="infer")


def _split(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the first rows, and where each ends."""
    rows = []
    ends = []
    lines = io.StringIO(text, newline="")
    lines.seek(text.startswith("\ufeff"))
    for row in islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), _HEAD_ROWS):
        rows.append(row)
        ends.append(lines.tell())
    return rows, ends


def _fit(rows: list[list[str]]) -> tuple[bool, int]:
    """Say how well a separator fits: it should make many rows equally long."""
    widths = Counter(len(row) for row in rows if row)
    width, n_rows = max(widths.items(), key=lambda it: it[::-1], default=(0, 0))
    return width > 1, n_rows


def _header_row(path: Path, rows: list[list[str]]) -> int:
    """Find the names below any titles and empty lines."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(f"The file '{path}' is empty.", "Remove it, or name another.")
    # A title fills a cell or two, while the names fill nearly as many as any row does.
    enough = max(filled) // 2 + (max(filled) != 2)
    fits = [
        n_filled >= enough and len(row) >= min(max(filled), 2) and row[0] != "sep="
        for row, n_filled in zip(rows, filled, strict=True)
    ]
    return int(np.argmax(fits))


def _check_names(path: Path, names: list[str], below: list[list[str]]) -> None:
    numbers = as_numbers([name.replace(",", ".") for name in names])
    numbers = numbers[~np.isnan(numbers)]
    # Years and wavelengths are fine names, and they come in order.
    is_ordered = len(numbers) > 2 and abs(np.sign(np.diff(numbers)).sum()) == len(numbers) - 1
    is_ordered &= len(numbers) > 10 or not (numbers % 1).any()
    is_counted = np.array_equal(numbers, np.arange(len(numbers)))
    if 2 * len(numbers) >= len(names) and not (is_ordered or is_counted):
        raise InputError(
            f"The first line of {str(path)!r} holds numbers, where the names should be.",
            "Add a header line with the names of the columns.",
        )
    if (
        len(below) == 2
        and {*below[1]} <= {"", "class", "meta", "ignore", "weight"}
        and (_ORANGE_TYPES & {*below[0]})
    ):
        raise InputError(
            f"The file {str(path)!r} has Orange's three lines of header.",
            "Open it in Orange, or remove the second and third line.",
        )


def _read(dialect: _Dialect, span: tuple[int, int] | None, notes: Any) -> Iterator[Any]:
    with _unpacked(dialect.path) as file:
        if span:
            file = io.BytesIO(read_block(file, span[0], span[1] - span[0], b"\n"))
        lines = io.TextIOWrapper(file, dialect.encoding, newline="")
        lines.read(0 if span and span[0] else dialect.start)
        while text := lines.read(_PIECE_CHARACTERS) + lines.readline():
            if text.count('"') % 2:
                text += _rest_of_cell(lines)
            table = _table(text, dialect, notes)
            if '"' in text and text.count("\n") > len(table):
                _note_swallowed_rows(table, dialect, notes)
            yield _without_headers(_without_blank_rows(table), dialect, notes)
            # Arrow's reader leaves holes in the heap, with which a worker would grow and grow.
            pa.default_memory_pool().release_unused()


def _rest_of_cell(lines: Iterator[str]) -> str:
    taken = []
    n_quotes = 1
    for line in islice(lines, _CELL_LINES):
        taken.append(line)
        if (n_quotes := n_quotes + line.count('"')) % 2 == 0:
            break
    return "".join(taken)


def _table(text: str, dialect: _Dialect, notes: dict[str, str]) -> Any:
    width = len(dialect.names)
    if "\0" in text:
        raise UnicodeError("The text has null characters.")
    # A quoted cell that has no end would swallow this last row.
    text += "\n" + _END + dialect.separator * (width - 1)
    names = [str(place) for place in range(width)]
    # Arrow is several times as fast, but takes no ragged rows and no space before a quote.
    if ' "' not in text or not re.search(rf'(?m)(^|[{dialect.separator}]) +"', text):
        content = text.encode()
        types = dict.fromkeys(names, pa.string())
        with suppress(pa.ArrowInvalid):
            table = arrow_csv.read_csv(
                pa.py_buffer(content),
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=len(content), column_names=names
                ),
                arrow_csv.ParseOptions(delimiter=dialect.separator, newlines_in_values=True),
                arrow_csv.ConvertOptions(
                    column_types=types, null_values=[""], strings_can_be_null=True
                ),
            )
            if table[0][-1].as_py() == _END:
                return table[:-1]
    return pa.table(_ragged_columns(text, dialect, notes), names)[:-1]


def _ragged_columns(text: str, dialect: _Dialect, notes: dict[str, str]) -> list[Any]:
    width = len(dialect.names)
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=dialect.separator, skipinitialspace=True)
    rows = [row for row in reader if row not in ([], [""])]
    if rows[-1][0] != _END:
        raise InputError(f"A quoted cell in '{dialect.path}' seems to have no end.", _LINE_BREAKS)
    if long := next((row for row in rows if any(row[width:])), None):
        raise InputError(
            f"A row of '{dialect.path}' has more cells than the header: {listed(long, 8)}.",
            "Put quotes around cells that hold the separator. " + _LINE_BREAKS,
        )
    n_named = max(place for place, name in enumerate(dialect.names) if name) + 1
    if short := next((row for row in rows if len(row) < n_named and any(row)), None):
        notes["short"] = (
            f"Some rows of '{dialect.path}' have fewer cells than the header, such as "
            f"{listed(short)}. The rest count as missing. Check for a line break in a cell, or a "
            "file cut short."
        )
    columns = islice(zip_longest(*rows), width)
    return [pa.array([cell or None for cell in column], pa.string()) for column in columns]


def _note_swallowed_rows(table: Any, dialect: _Dialect, notes: dict[str, str]) -> None:
    """Point out a cell that has line breaks, and as many separators as a row."""
    for column in table.columns:
        cells = column.filter(pc.match_substring(column, "\n"))
        n_separators = pc.count_substring(cells, dialect.separator)
        if len(cells := cells.filter(pc.greater_equal(n_separators, table.num_columns - 1))):
            cell = cells[0].as_py()
            notes["swallowed"] = (
                f"A quoted cell in '{dialect.path}' spans {len(cell.splitlines()):,} lines: "
                f"{quoted(cell)}. If they are rows, remove the stray quotation mark before them."
            )


def _without_blank_rows(table: Any) -> Any:
    filled = (pc.not_equal(pc.utf8_ltrim_whitespace(column), "") for column in table.columns)
    if pc.all(first := next(filled), skip_nulls=False).as_py():
        return table
    return table.filter(reduce(pc.or_kleene, filled, first))


def _without_headers(table: Any, dialect: _Dialect, notes: dict[str, str]) -> Any:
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
        cause = f"The header of '{dialect.path}' is repeated, with the names in another order."
        raise InputError(cause, "Name the files that were joined as separate inputs.")
    if is_header.any():
        notes["header"] = f"Passed over in '{dialect.path}': rows that repeat the header."
    return table.take(np.delete(np.arange(len(table)), rows[is_header]))


def _plain(cells: Any) -> Any:
    # After a byte order mark, even the quotes are a part of the cell.
    return pc.utf8_lower(pc.utf8_trim(cells.fill_null(""), ' "\ufeff'))
