"""Decide what each column is, from what the column profile found in all of its rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from orangecontrib.cliff.core.arrays import Floats
from orangecontrib.cliff.large import cells
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.large.profile import ColumnProfile
from orangecontrib.cliff.schema.dates import format_of
from orangecontrib.cliff.schema.shapes import COMMAS, DATES, DOTS, NUMBERS, Shape
from orangecontrib.cliff.schema.spelling import as_numbers
from orangecontrib.cliff.schema.training import MAX_CLASSES
from orangecontrib.cliff.schema.values import (
    CATEGORICAL,
    NUMERIC,
    TIME,
    are_measurements,
    as_codes,
    as_floats,
    coded,
    in_order,
    text_of,
)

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
    doubt : str
        If it was taken for categories on a guess, what speaks against that.
    """

    name: str
    place: int
    kind: str
    parse: Callable[[Any], Any] | None = None
    values: tuple[str, ...] = ()
    doubt: str = ""

    def numbers(self, piece: Any) -> Floats:
        """Return this column of a piece of the table as the core takes it."""
        column = cells.column_of(piece, self.place)
        if self.parse is not None:
            column = pd.Series(self.parse(cells.cleaned(column)))
        if self.kind == CATEGORICAL:
            return as_codes(column, self.values)[0]
        return as_floats(column, self.kind)[0]

    def source_cells(self, piece: Any) -> Any:
        """Return this column as the source has it, but for spaces and marks of a missing value."""
        column = cells.column_of(piece, self.place)
        return column if self.parse is None else pd.Series(cells.as_words(cells.cleaned(column)))

    def unread(self, piece: Any, numbers: Floats) -> Unread:
        """Return the cells that hold something, and are missing among the `numbers`."""
        if not len(rows := np.flatnonzero(np.isnan(numbers))):
            return Unread()
        codes, names = coded(self.source_cells(piece.take(rows)))
        sizes = np.bincount(codes + 1, minlength=len(names) + 1)[1:]
        if self.kind != CATEGORICAL:
            sizes[cells.are_gaps(names)] = 0
        return Unread(int(sizes.sum()), tuple(compress(names, sizes))) + Unread()


@dataclass(frozen=True)
class Unread:
    """How many cells of a column could not be read, and the first of their texts."""

    count: int = 0
    texts: tuple[str, ...] = ()

    def __add__(self, other: Unread) -> Unread:
        return Unread(self.count + other.count, tuple(sorted({*self.texts, *other.texts})[:1000]))


def read_numbers(fields: Sequence[Field], piece: Any) -> tuple[Floats, Any]:
    """Return the fields' values, and an array with the `Unread` of each, which can be summed."""
    columns = [field.numbers(piece) for field in fields]
    unread = [field.unread(piece, each) for field, each in zip(fields, columns, strict=True)]
    return np.reshape(columns, (len(fields), len(piece))).T, np.array(unread, dtype=object)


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
    if declared in (TEXT, CATEGORICAL) or not (shapes or NUMERIC in (declared, field.kind)):
        return field
    if declared == NUMERIC or shapes <= NUMBERS:
        return replace(field, kind=NUMERIC, parse=decimal_mark(name, found, commas, declared))
    if shapes == {Shape.DATE} and found.dates:
        return replace(field, kind=TIME, parse=date_reader(name, found))
    if Shape.CODE in shapes and not shapes & (DOTS | COMMAS):
        return field
    if shapes <= NUMBERS | {Shape.CODE}:
        return replace(field, kind=NUMERIC, parse=decimal_mark(name, found, commas, None))

    def share(some: set[Shape]) -> float:
        return sum(found.shapes[each][0] for each in shapes & some) / sum(
            found.shapes[each][0] for each in shapes
        )

    def example(unlike: set[Shape]) -> str:
        return repr(min(found.shapes[each][1] for each in shapes - unlike)[:60])

    if share(NUMBERS | {Shape.FORMATTED}) > 0.5:
        cause = f"The column {name!r} looks numeric, but holds {example(NUMBERS | {Shape.CODE})}."
        cure = "Correct that, or pass {as_numeric} to take such cells as missing, or {as_text}."
    elif share(DATES) > 0.5 and shapes != {Shape.DATE}:
        cause = f"The column {name!r} has dates, but holds {example({Shape.DATE})}."
        cure = "Write dates like 2024-01-31, or pass {as_text}."
    else:
        return field
    if found.counts is None or len(found.counts) > _FEW:
        raise InputError(cause, cure, name)
    return replace(field, doubt=cause)


def date_reader(name: str, found: ColumnProfile) -> Any:
    """Return the parser for a column's dates, which must have a single reading."""
    try:
        return partial(cells.as_dates, format_of(found.dates))
    except ValueError as error:
        cure = "Write dates like 2024-01-31, or pass {as_text}."
        raise InputError(f"The column {name!r} has {error}.", cure, name) from None


def decimal_mark(
    name: str, found: ColumnProfile, commas: bool, declared: str | None, is_whole: bool = False
) -> Any:
    """Return the parser for a column's numbers. Only a declared type settles a doubt.

    `is_whole` tells that whole numbers are expected, among which 1.234 has no decimal mark.
    """
    shapes = found.shapes
    dots, marks = shapes.keys() & DOTS, shapes.keys() & COMMAS
    are_groups = marks == {Shape.COMMA_OR_GROUP} and not commas
    is_unclear = are_groups or (dots and marks) or (dots == {Shape.DOT_OR_GROUP} and commas)
    may_all_group = (dots | marks) in ({Shape.DOT_OR_GROUP}, {Shape.COMMA_OR_GROUP})
    if (is_unclear or (is_whole and may_all_group)) and not declared:
        examples = " and ".join(sorted(repr(shapes[each][1]) for each in dots | marks))
        raise InputError(
            f"The column {name!r} holds {examples}, so its decimal mark is unclear.",
            "Save the numbers with one decimal mark and no thousands separators, or pass "
            "{as_numeric} or {as_text}.",
            name,
        )
    n_dots, n_marks = (sum(shapes[each][0] for each in some) for some in (dots, marks))
    return cells.as_commaed if n_marks > n_dots and not are_groups else cells.as_dotted


def spells_whole_numbers(found: ColumnProfile) -> bool:
    """Tell whether raw text is whole numbers, which one file may write as 1 and another as 1.0."""
    whole = re.compile(r"-?(0|[1-9]\d{0,14})([.,]0)?")
    return bool(found.shapes and found.counts and all(map(whole.fullmatch, found.counts)))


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
        if len(distinct) > 2 and not needs_classes:
            doubt = f"The target {field.name!r} has {len(distinct)} different whole numbers"
            field = replace(field, doubt=f"{doubt}, which could be classes or counts.")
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
