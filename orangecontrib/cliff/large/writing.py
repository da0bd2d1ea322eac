"""Write rows with Orange's three lines of header: names, types and roles."""

import csv
import io
import os
import re
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from orangecontrib.cliff.columns.values import (
    CATEGORICAL,
    NUMERIC,
    TIME,
    as_floats,
    coded,
)
from orangecontrib.cliff.large.cells import MISSING
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.large.fields import TEXT, Field

_SEPARATORS = {".tab": "\t", ".tsv": "\t", ".csv": ","}
_TYPES = {NUMERIC: "continuous", TIME: "time", CATEGORICAL: "discrete", TEXT: "string"}
# Orange's header can list only such categories, and only a list keeps their order.
_LISTABLE = re.compile(r"[^\s\\]+( [^\s\\]+)*")
_MOST_LISTED = 200


def check_output(path: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of the inputs."""
    if path.exists() and any(path.samefile(each) for each in inputs):
        raise InputError(f"The output {str(path)!r} is one of the inputs.", "Choose another name.")
    if path.suffix not in _SEPARATORS or path.is_dir():
        raise InputError(f"The output {str(path)!r} must be a file that ends in .tab or .csv.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        cause = f"The folder {str(path.parent)!r} does not exist, or cannot be written to."
        raise InputError(cause, "Create it, or choose another.")


def write_table(path: Path, rows: Any, fields: Sequence[Field], roles: Mapping[str, str]) -> None:
    """Write a DataFrame whose columns are `fields`. A failure leaves an older file as it was."""
    check_output(path)
    columns = [
        [field.name, _type_of(field), roles.get(field.name, ""), *_texts(field, rows[field.name])]
        for field in fields
    ]
    text = io.StringIO()
    # Orange guesses the quotation mark from the first lines, so every cell shows it the right one.
    writer = csv.writer(
        text, delimiter=_SEPARATORS[path.suffix], quoting=csv.QUOTE_ALL, lineterminator="\n"
    )
    writer.writerows(zip(*columns, strict=True))
    # On Windows, Orange needs a byte order mark to be sure of UTF-8. Elsewhere it does not, and
    # Orange 3.38 would take the mark for a part of the first name.
    is_marked = os.name == "nt" and not text.getvalue().isascii()
    content = text.getvalue().encode("utf-8-sig" if is_marked else "utf-8")
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _type_of(field: Field) -> str:
    values = [_category(value) for value in field.values]
    if 2 <= len(values) <= _MOST_LISTED and all(map(_LISTABLE.fullmatch, values)):
        return " ".join(value.replace(" ", "\\ ") for value in values)
    return _TYPES[field.kind]


def _category(name: str) -> str:
    """Add an invisible character to a category, such as "NA", that Orange would take for a gap."""
    return f"{name.strip()}\N{ZERO WIDTH SPACE}" if name.strip() in MISSING else name


def _texts(field: Field, column: Any) -> list[str]:
    if field.kind in (CATEGORICAL, TEXT):
        codes, names = coded(column)
        names = list(map(_category, names)) if field.kind == CATEGORICAL else names
        return list(np.array([*names, ""], dtype=object)[codes])
    numbers = as_floats(column, field.kind)[0]
    if field.kind == TIME:
        return _times(numbers)
    return [repr(each).removesuffix(".0") if np.isfinite(each) else "" for each in numbers.tolist()]


def _times(seconds: Any) -> list[str]:
    """Write times as ISO dates, as briefly as loses nothing."""
    known = seconds[~pd.isna(seconds)]
    unit: Any = "us" if (known % 1).any() else "s" if (known % 86400).any() else "D"
    times = np.rint(np.nan_to_num(seconds) * 1e6).astype(np.int64).astype("datetime64[us]")
    return list(np.where(np.isnan(seconds), "", np.datetime_as_string(times, unit)))
