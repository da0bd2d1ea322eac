"""Write rows with Orange's three lines of header: names, types and roles."""

import csv
import io
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from orangecontrib.cliff.export.saving import draft_beside, whole_file
from orangecontrib.cliff.large.cells import MISSING
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.large.fields import TEXT, Field
from orangecontrib.cliff.schema.shapes import NUMBER
from orangecontrib.cliff.schema.values import CATEGORICAL, NUMERIC, TIME, coded

#: How the name of a table for Orange can end.
TABLES = (".tab", ".csv", ".tsv")

_TYPES = {NUMERIC: "continuous", TIME: "time", CATEGORICAL: "discrete", TEXT: "string"}
# Orange's header can list only such categories, and only a list keeps their order.
_LISTABLE = re.compile(r"""[^\s\\"']+( [^\s\\"']+)*""")
_MOST_LISTED = 200
# The numbers and times that Orange reads as they are.
_READABLE = {
    NUMERIC: re.compile(NUMBER),
    TIME: re.compile(
        r"\d{4}-\d\d(-\d\d( \d\d:\d\d|[T ]\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[+-]\d\d:\d\d)?)?)?"
        r"|\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
    ),
}


def check_output(path: Path, endings: Sequence[str], inputs: Sequence[Path] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of the inputs."""
    if path.exists() and any(path.samefile(each) for each in inputs):
        raise InputError(f"The output '{path}' is one of the inputs.", "Choose another name.")
    if path.suffix not in endings or (path.exists() and not path.is_file()):
        named = " or ".join(endings[:2])
        raise InputError(f"The output '{path}' must be a file that ends in {named}.")
    folder = draft_beside(path).parent
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        cause = f"The folder '{folder}' does not exist, or cannot be written to."
        raise InputError(cause, "Create it, or choose another.")


def free_name(name: str, taken: Collection[str]) -> str:
    """Return the name of a column of ours, with a number if the input has that name already."""
    names = (f"{name} ({n})" if n else name for n in range(len(taken) + 1))
    return next(each for each in names if each not in taken)


def write_table(path: Path, rows: Any, fields: Sequence[Field], roles: Mapping[str, str]) -> None:
    """Write a DataFrame that has the columns `fields`."""
    check_output(path, TABLES)
    columns = []
    for field in fields:
        texts = texts_of(replace(field, place=0, parse=None), rows[[field.name]])
        texts = list(map(_category, texts)) if field.kind == CATEGORICAL else texts
        columns.append([field.name, _type_of(field), roles.get(field.name, ""), *texts])
    lines, separator = list(zip(*columns, strict=True)), "," if path.suffix == ".csv" else "\t"
    head = "".join(io.StringIO(_joined(lines[:10], separator), newline="").readlines()[:10])
    guess = csv.Sniffer().sniff(head, ",;:\t$ " if separator == "," else separator)
    if (guess.delimiter, guess.quotechar) != (separator, '"'):
        # Orange guesses these from ten lines, and passes over empty ones.
        lines[3:3] = [()] * 7
    text = _joined(lines, separator)
    # On Windows, Orange needs a byte order mark to be sure of UTF-8. Elsewhere it does not, and
    # Orange 3.38 would take the mark for a part of the first name.
    is_marked = os.name == "nt" and not text.isascii()
    with whole_file(path) as file:
        file.write(text.encode("utf-8-sig" if is_marked else "utf-8", "replace"))


def _joined(lines: Sequence[Sequence[str]], separator: str) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL, lineterminator="\n")
    # Python 3.10 can neither write a null character to such a file nor read one.
    writer.writerows(
        [cell.replace("\0", "\N{REPLACEMENT CHARACTER}") for cell in line] for line in lines
    )
    return text.getvalue()


def _type_of(field: Field) -> str:
    values = list(dict.fromkeys(map(_category, field.values)))
    if 2 <= len(values) <= _MOST_LISTED and all(map(_LISTABLE.fullmatch, values)):
        return " ".join(value.replace(" ", "\\ ") for value in values)
    return _TYPES[field.kind]


def _category(name: str) -> str:
    """Add an invisible character to a category, such as "NA", that Orange would take for a gap."""
    return f"{name.strip()}\N{ZERO WIDTH SPACE}" if name and name.strip() in MISSING else name


def texts_of(field: Field, piece: Any) -> list[str]:
    """Return a column's cells for Orange: the source's own, wherever Orange reads those."""
    if field.kind == CATEGORICAL:
        codes = np.nan_to_num(field.numbers(piece), nan=-1).astype(np.intp)
        return list(np.array([*field.values, ""], dtype=object)[codes])
    column = field.source_cells(piece)
    if field.kind == TEXT:
        places, names = coded(column)
        return list(np.array([*names, ""], dtype=object)[places])
    # Arrow's whole numbers would become text by way of floats.
    texts = (
        column.astype(str if column.dtype.kind == "f" else object).map(str).str.replace(",", ".")
    )
    texts = texts.str.removesuffix(" 00:00:00") if column.dtype.kind == "M" else texts
    return list(map(partial(_readable, field.kind), texts, field.numbers(piece).tolist()))


def _readable(kind: str, text: str, number: float) -> str:
    if not np.isfinite(number):
        return ""
    if _READABLE[kind].fullmatch(text):
        return text
    if kind == TIME:
        # Orange opens only the years from 1 to 9999.
        number = min(max(number, -62_135_596_800), 253_402_300_799)
        unit: Any = "us" if number % 1 else "s" if number % 86400 else "D"
        return str(np.datetime_as_string(np.datetime64(round(number * 1e6), "us"), unit))
    return repr(number).removesuffix(".0")
