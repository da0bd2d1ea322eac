"""Work out from its first lines how a CSV file is written."""

import codecs
import csv
import io
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import fsspec
import numpy as np

from orangecontrib.cliff.columns.spelling import as_numbers
from orangecontrib.cliff.large.errors import InputError

HEAD_BYTES = 1 << 20

_SEPARATORS = "\t;,|"
_HEAD_ROWS = 50
_ORANGE_TYPES = {"c", "continuous", "d", "discrete"}


class Dialect(NamedTuple):
    """A file's separator, its columns' names, and the number of rows before its data.

    `line_end` is None for the usual ones, which end in a line feed.
    """

    separator: str
    names: list[str]
    skipped: int
    line_end: str | None


def dialect_of(path: Path, encoding: str) -> Dialect:
    """Read the head of a file. Titles and empty lines above the names are passed over."""
    with path.open("rb") as raw:
        opener = fsspec.compression.compr[fsspec.utils.infer_compression(path.name)]
        head = opener(raw, mode="rb").read(HEAD_BYTES)
    text = codecs.getincrementaldecoder(encoding)().decode(head).removeprefix("\ufeff")
    if "\0" in text:
        raise UnicodeError("The text has null characters.")
    _, separator, rows = max((_split(text, each) for each in _SEPARATORS), key=lambda it: it[0])
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(f"The file {str(path)!r} is empty.", "Remove it, or name another.")
    # A title fills a cell or two, while the names fill nearly as many as any row does.
    enough = max(filled) // 2 + (max(filled) != 2)
    fits = [
        n_filled >= enough and len(row) >= min(max(filled), 2) and row[0] != "sep="
        for row, n_filled in zip(rows, filled, strict=True)
    ]
    first = int(np.argmax(fits))
    names = [name.strip() for name in rows[first]]
    _check_names(path, names, rows[first + 1 : first + 3])
    return Dialect(separator, names, first + 1, None if "\n" in text else "\r")


def _split(text: str, separator: str) -> tuple[tuple[bool, int], str, list[list[str]]]:
    """Split the first lines, and say how well the separator fits: rows should be equally long."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    try:
        rows.extend(islice(reader, _HEAD_ROWS))
    except csv.Error:
        # A cell is too long for this reader. The rows before it will do.
        rows.append([])
    width, n_rows = max(
        Counter(len(row) for row in rows if row).items(), key=lambda it: it[::-1], default=(0, 0)
    )
    return (width > 1, n_rows), separator, rows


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
    if repeated := [name for name, n in Counter(names).items() if name and n > 1]:
        cause = f"The file {str(path)!r} has several columns named {repeated[0]!r}."
        raise InputError(cause, "Give each a name of its own.")
