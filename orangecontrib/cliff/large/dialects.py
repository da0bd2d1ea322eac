"""Work out from its first lines how a CSV file is written."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from fsspec.compression import compr
from fsspec.utils import infer_compression

from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.schema.spelling import as_numbers
from orangecontrib.cliff.schema.wording import listed

_HEAD_BYTES = 1 << 20
_SEPARATORS = "\t;,|"
_HEAD_ROWS = 50
_ORANGE_TYPES = {"c", "continuous", "d", "discrete"}

# Orange allows cells of this length too.
csv.field_size_limit(100 << 20)


class Dialect(NamedTuple):
    """How a file is written. `start` is the number of characters before its data.

    `can_split` tells whether reading can begin after any line feed. `row_size` is about how many
    characters a row has.
    """

    encoding: str
    separator: str
    names: list[str]
    start: int
    can_split: bool
    row_size: int


@contextmanager
def unpacked(path: Path) -> Iterator[Any]:
    """Open a file for reading bytes, and decompress it if its name says so."""
    with path.open("rb") as file:
        yield compr[infer_compression(path.name)](file, mode="rb")


def dialect_of(path: Path, encoding: str, notes: dict[str, str]) -> Dialect:
    """Read the head of a file. Titles and empty lines above the names are passed over."""
    with unpacked(path) as file:
        head = codecs.getincrementaldecoder(encoding)().decode(file.read(_HEAD_BYTES))
    if "\0" in head:
        raise UnicodeError("The text has null characters.")
    splits = {separator: _split(head, separator) for separator in _SEPARATORS}
    separator = max(splits, key=lambda each: _fit(splits[each][0]))
    rows, ends = splits[separator]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(f"The file '{path}' is empty.", "Remove it, or name another.")
    # A title fills a cell or two, while the names fill nearly as many as any row does.
    enough = max(filled) // 2 + (max(filled) != 2)
    fits = [
        n_filled >= enough and len(row) >= min(max(filled), 2) and row[0] != "sep="
        for row, n_filled in zip(rows, filled, strict=True)
    ]
    first = int(np.argmax(fits))
    names = [name.strip() for name in rows[first]]
    _check_names(path, names, rows[first + 1 : first + 3])
    if title := [cell for row in rows[:first] for cell in row if cell.strip() not in ("", "sep=")]:
        notes["title"] = f"Passed over, as a title above the names in '{path}': {listed(title)}."
    can_split = infer_compression(path.name) is None and "a\n".encode(encoding).endswith(b"a\n")
    can_split &= "\n" in head and not any("\n" in cell for row in rows[first + 1 :] for cell in row)
    return Dialect(encoding, separator, names, ends[first], can_split, ends[-1] // len(rows) + 1)


def _split(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the first rows, and where each ends."""
    lines, rows, ends = io.StringIO(text, newline=""), [], []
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
