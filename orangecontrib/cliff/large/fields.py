"""Decide what each column is, from what the column profile found in all of its rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from orangecontrib.cliff.columns.shapes import COMMAS, DATES, DOTS, NUMBERS, Shape
from orangecontrib.cliff.columns.spelling import as_numbers
from orangecontrib.cliff.columns.training import MAX_CLASSES
from orangecontrib.cliff.columns.values import (
    CATEGORICAL,
    NUMERIC,
    TIME,
    are_measurements,
    as_codes,
    as_floats,
    in_order,
    text_of,
)
from orangecontrib.cliff.core.arrays import Floats
from orangecontrib.cliff.large import cells
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.large.profile import ColumnProfile

TEXT = "text"

# Up to this many different values are categories, whatever they look like.
_FEW = 20


@dataclass(frozen=True)
class Field:
    """A column, and how to read it.

    Attributes
    ----------
    name : str
        Its name.
    place : int
        Its position in the source.
    kind : str
        `NUMERIC`, `TIME`, `CATEGORICAL`, or `TEXT` if it only comes along.
    parse : callable or None
        Reads its cells, if they are raw text.
    values : tuple of str
        Its categories.
    note : str
        What the user should know about how it was read.
    """

    name: str
    place: int
    kind: str
    parse: Callable[[Any], Any] | None = None
    values: tuple[str, ...] = ()
    note: str = ""

    def read(self, frame: Any) -> Any:
        """Return this column of a partition, with the right type."""
        column = frame.iloc[:, self.place]
        if self.parse is None:
            return column
        return pd.Series(self.parse(cells.cleaned(column)), column.index)

    def numbers(self, frame: Any) -> Floats:
        """Return this column of a partition as the core takes it."""
        if self.kind == CATEGORICAL:
            return as_codes(self.read(frame), self.values)[0]
        return as_floats(self.read(frame), self.kind)[0]


def field_of(
    name: str, place: int, found: ColumnProfile, declared: str | None, n_rows: int, commas: bool
) -> Field:
    """Decide what a column is.

    Parameters
    ----------
    name, place
        The column's name and position.
    found : ColumnProfile
        What it holds.
    declared : str or None
        The type that the user gave it.
    n_rows : int
        The number of rows in the table.
    commas : bool
        Whether any column is sure to have decimal commas.

    Returns
    -------
    Field
    """
    if len(found.kinds) > 1 and declared not in (TEXT, NUMERIC):
        raise InputError(
            f"The column {name!r} is {' in some partitions and '.join(sorted(found.kinds))} in "
            "others.",
            "Give it one type in all files, or pass {as_numeric} or {as_text}.",
            name,
        )
    field = Field(name, place, min(found.kinds, default=NUMERIC))
    if found.shapes:
        field = _parsed(replace(field, parse=cells.as_words), found, declared, commas)
    field = replace(field, kind=declared or field.kind)
    if field.kind != CATEGORICAL:
        return field
    is_chosen = declared is not None or found.declared is not None
    if found.counts is None and declared:
        raise InputError(
            f"The column {name!r} has more than {found.most:,} different values, too many for "
            "categories.",
            "Pass {as_text} instead.",
            name,
        )
    if found.counts is None or not (is_chosen or len(found.counts) <= max(n_rows**0.7, _FEW)):
        return replace(field, kind=TEXT)
    return replace(field, values=tuple(found.declared or in_order(found.counts)) or ("",))


def _parsed(field: Field, found: ColumnProfile, declared: str | None, commas: bool) -> Field:
    """Tell whether raw text is numbers, dates or words, and refuse what could be misread."""
    name, shapes = field.name, found.shapes.keys() - {Shape.GAP}
    if declared in (TEXT, CATEGORICAL) or not shapes:
        return field
    if declared == NUMERIC or shapes <= NUMBERS:
        parse = _decimal_mark(name, found, commas, is_sure=declared == NUMERIC)
        return replace(field, kind=NUMERIC, parse=parse)
    if shapes == {Shape.DATE}:
        return replace(field, kind=TIME, parse=cells.as_dates)
    if Shape.CODE in shapes and not shapes & (DOTS | COMMAS):
        return field
    if shapes <= NUMBERS | {Shape.CODE}:
        return replace(field, kind=NUMERIC, parse=_decimal_mark(name, found, commas, False))

    def share(some: set[Shape]) -> float:
        return sum(found.shapes[each][0] for each in shapes & some) / sum(
            found.shapes[each][0] for each in shapes
        )

    def example(unlike: set[Shape]) -> str:
        return repr(min(found.shapes[each][1] for each in shapes - unlike)[:60])

    if share(NUMBERS | {Shape.FORMATTED}) > 0.5:
        cause = f"The column {name!r} looks numeric, but holds {example(NUMBERS | {Shape.CODE})}."
        cure = "Correct that, or pass {as_numeric} to take such cells as missing, or {as_text}."
    elif share(DATES) > 0.5:
        cause = f"The column {name!r} has dates, but holds {example({Shape.DATE})}."
        cure = "Write dates like 2024-01-31, or pass {as_text}."
    else:
        return field
    if found.counts is None or len(found.counts) > _FEW:
        raise InputError(cause, cure, name)
    return replace(field, note=f"{cause} It was read as categories.")


def _decimal_mark(name: str, found: ColumnProfile, commas: bool, is_sure: bool) -> Any:
    """Return the parser for a column's numbers."""
    shapes = found.shapes
    dots, marks = shapes.keys() & DOTS, shapes.keys() & COMMAS
    examples = " and ".join(sorted(repr(shapes[each][1]) for each in dots | marks))
    is_unclear = marks == {Shape.COMMA_OR_GROUP} and not commas
    is_unclear |= dots == {Shape.DOT_OR_GROUP} and commas and not is_sure
    if is_unclear or (dots and marks):
        raise InputError(
            f"The column {name!r} holds {examples}, so its decimal mark is unclear.",
            "Save the numbers with one decimal mark and no thousands separators, or pass "
            "{as_text}.",
            name,
        )
    return cells.as_commaed if marks else cells.as_dotted


def as_target(
    field: Field, found: ColumnProfile, declared: str | None, needs_classes: bool
) -> tuple[Field, Counter[str] | None]:
    """Return a column as the target, and the rows in each class if it has classes."""
    counts = found.counts
    if field.kind == TIME or declared == NUMERIC:
        return field, None
    if field.kind == NUMERIC:
        if counts is None:
            return field, None
        names = list(counts)
        numbers = as_numbers(names)
        if field.parse is not None:
            numbers = field.parse(cells.cleaned(pd.Series(names)))
        n_rows, distinct = counts.total(), np.unique(numbers[np.isfinite(numbers)])
        if (distinct % 1).any() or (are_measurements(distinct, n_rows) and not needs_classes):
            return field, None
        # "1" and "1.0" are the same class.
        spelled, counts = counts, Counter()
        for name, number in zip(names, numbers.tolist(), strict=True):
            if np.isfinite(number):
                counts[text_of(number) if field.parse else name] += spelled[name]
    if counts is None or len(counts) > MAX_CLASSES:
        raise InputError(
            f"The target {field.name!r} has more than {MAX_CLASSES:,} classes.",
            "Choose another {target}, or leave it out.",
        )
    values = tuple(found.declared or in_order(counts))
    return replace(field, kind=CATEGORICAL, values=values), counts
