"""Decide what each column is from a pass over all of its cells, and read it accordingly."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.large.cluster import Source, add_each, fold_partitions
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.schema import values
from orangecontrib.cliff.schema.matching import read
from orangecontrib.cliff.schema.spelling import as_numbers
from orangecontrib.cliff.schema.training import MAX_CLASSES
from orangecontrib.cliff.schema.values import CATEGORICAL, NUMBERS, NUMERIC, TIME, Clue, Shape

TEXT = "text"
#: What Orange reads as a missing value, in any column.
MISSING = ("", "?", ".", "~", "NA", "nan")
#: A column that is declared categorical may have this many values, and any other `MAX_CLASSES`.
MAX_CATEGORIES = 100_000

# Up to this many different values are categories, whatever they look like.
_FEW = 20
_DATE_CURE = "Write dates like 2024-01-31, or pass {as_text}."


@dataclass(frozen=True)
class InputColumn:
    """A column of the source, and how to read it."""

    name: str
    place: int
    #: `NUMERIC`, `TIME`, `CATEGORICAL`, or `TEXT` if it only comes along.
    kind: str
    #: Reads its cells, if they are raw text.
    parse: Callable[[Any], Any] | None = None
    #: Its categories.
    values: tuple[str, ...] = ()
    #: If it was taken for categories on a guess, what speaks against that.
    doubt: str = ""

    @property
    def field(self) -> Field:
        """The column as a model knows it."""
        return Field(self.name, self.values, self.kind == TIME)

    def numbers(self, piece: Any) -> Floats:
        """Return this column of a piece of the table as the core takes it."""
        cells = column_of(piece, self.place)
        if self.parse is not None:
            cells = pd.Series(self.parse(cleaned(cells)))
        kind = values.kind_of(cells)
        if CATEGORICAL not in (kind, self.kind):
            return values.as_floats(cells, kind)[0]
        codes, names = values.coded(cells)
        return read(Field(self.name, tuple(names) or ("",)), codes * 1.0, self.field).values

    def source_cells(self, piece: Any) -> Any:
        """Return this column as the source has it, but for spaces and marks of a missing value."""
        cells = column_of(piece, self.place)
        return cells if self.parse is None else as_words(cleaned(cells))

    def unread(self, piece: Any, numbers: Floats) -> Unread:
        """Return the cells that hold something, and are missing among the `numbers`."""
        if not len(rows := np.flatnonzero(np.isnan(numbers))):
            return Unread()
        names, sizes = _tally(self.source_cells(piece.take(rows)))
        if self.kind != CATEGORICAL:
            sizes[np.asarray(_matching(pa.array(names, pa.string()), Shape.GAP.value))] = 0
        return Unread(int(sizes.sum()), tuple(compress(names, sizes))) + Unread()


@dataclass(frozen=True)
class Unread:
    """How many cells of a column could not be read, and the first of their texts."""

    count: int = 0
    texts: tuple[str, ...] = ()

    def __add__(self, other: Unread) -> Unread:
        return Unread(self.count + other.count, tuple(sorted({*self.texts, *other.texts})[:1000]))


def read_numbers(columns: Sequence[InputColumn], piece: Any) -> tuple[Floats, Any]:
    """Return the columns' values, and an array with the `Unread` of each, which can be summed."""
    numbers = [column.numbers(piece) for column in columns]
    unread = [column.unread(piece, own) for column, own in zip(columns, numbers, strict=True)]
    return np.reshape(numbers, (len(columns), len(piece))).T, np.array(unread, dtype=object)


def column_of(piece: Any, place: int) -> Any:
    """Return a column of a DataFrame or of an Arrow table as a Series, with nothing rounded."""
    if isinstance(piece, pd.DataFrame):
        return piece.iloc[:, place]
    cells = piece.column(place)
    if _is_from_pandas(cells):
        return cells.to_pandas()
    return flat(cells).to_pandas(types_mapper=_exact_type, date_as_object=False)


def flat(cells: Any) -> Any:
    """Return an Arrow column, with any lists, records or bytes in it spelled out as text."""
    if not re.match(r"(large_|fixed_size_)?(list|struct|map|binary|extension)", str(cells.type)):
        return cells
    objects = cells.to_pandas() if _is_from_pandas(cells) else cells.to_pylist()
    texts = pd.Series(objects, dtype=object).map(str, na_action="ignore")
    return pa.chunked_array([pa.array(texts, pa.string(), from_pandas=True)])


def _is_from_pandas(cells: Any) -> bool:
    return str(cells.type).startswith("extension<pandas.")


def _exact_type(kind: Any) -> Any:
    if kind in (pa.string(), pa.large_string()):
        return pd.StringDtype("pyarrow")
    # With NumPy's types, one gap would turn whole numbers into floats.
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) or kind == pa.bool_() else None


def cleaned(raw: Any) -> Any:
    """Return raw cells as an Arrow array, without the spaces around them and with their gaps."""
    cells = pc.utf8_trim_whitespace(pa.array(raw.astype("string[pyarrow]").array))
    return pc.if_else(pc.is_in(cells, pa.array(MISSING, cells.type)), None, cells)


def as_words(cells: Any) -> Any:
    """Return cells as a Series of text."""
    return pd.Series(pd.array(cells, dtype="string[pyarrow]"))


def _as_numbers(has_commas: bool, cells: Any) -> Any:
    """Read numbers with a decimal comma or point. Whatever else there is becomes NaN."""
    if has_commas:
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    try:
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        cells = pc.if_else(_matching(cells, values.NUMBER), cells, None)
        numbers = pc.utf8_ltrim(cells, "+").cast(pa.float64())
    return np.asarray(numbers.fill_null(np.nan))


def _matching(cells: Any, pattern: str) -> Any:
    return pc.match_substring_regex(cells, f"^({pattern})$")


def _tally(cells: Any) -> tuple[list[str], Ints]:
    codes, names = values.coded(cells)
    return names, np.bincount(codes + 1, minlength=len(names) + 1)[1:]


@dataclass(frozen=True)
class Contents:
    """What some rows of a column hold."""

    #: The kinds that its partitions have. A partition with no value in it has none.
    kinds: frozenset[str]
    #: The rows with each value; None if there are more than `most` values, or nobody needs them.
    counts: Counter[str] | None
    most: int
    #: For raw text, the number of cells of each shape with an example, and the clues to its dates.
    shapes: dict[Shape, tuple[int, str]]
    dates: frozenset[Clue]
    #: The categories of a categorical type. It is empty if the partitions disagree on them.
    categories: tuple[str, ...] | None

    def __add__(self, other: Contents) -> Contents:
        most = max(self.most, other.most)
        counts = None if self.counts is None or other.counts is None else self.counts + other.counts
        shapes = self.shapes | other.shapes
        for shape in self.shapes.keys() & other.shapes.keys():
            size, example = self.shapes[shape]
            other_size, other_example = other.shapes[shape]
            shapes[shape] = size + other_size, min(example, other_example)
        return Contents(
            self.kinds | other.kinds,
            counts if counts is None or len(counts) <= most else None,
            most,
            shapes,
            self.dates | other.dates,
            self.categories if self.categories == other.categories else (),
        )

    def count(self, shapes: Container[Shape]) -> int:
        """Return the number of cells that have one of some shapes."""
        return sum(size for shape, (size, _) in self.shapes.items() if shape in shapes)

    def examples(self, shapes: Container[Shape]) -> list[str]:
        """Return a cell for each of some shapes, in sorted order."""
        return sorted(text[:60] for shape, (_, text) in self.shapes.items() if shape in shapes)


class Profile(NamedTuple):
    """What the first pass found in a table."""

    #: The position of each partition's first row, and then the number of rows.
    starts: Ints
    contents: Sequence[Contents]
    #: Whether any column, the declared ones aside, is sure to have decimal commas.
    has_commas: bool


def profile(
    source: Source, declared: Mapping[int, str], target: int | None, progress: Progress
) -> Profile:
    """Look at every cell. `declared` has the types that the user gave, by the columns' places."""
    raw = source.raw

    def look(piece: Any, number: int, _offset: int) -> tuple[Counter[int], Any]:
        found = [
            _contents(column_of(piece, at), at in raw, declared.get(at), at == target)
            for at in range(piece.shape[1])
        ]
        return Counter({number: len(piece)}), np.array(found)

    lengths, contents = fold_partitions(source, look, add_each, progress)
    starts = np.cumsum([0, *(lengths[at] for at in range(len(source.partitions)))], dtype=np.int64)
    shapes = [each.shapes for at, each in enumerate(contents) if at not in declared]
    return Profile(starts, contents, any(Shape.COMMA in s and Shape.WORD not in s for s in shapes))


def _contents(cells: Any, is_raw: bool, declared: str | None, is_target: bool) -> Contents:
    shapes = {}
    if is_raw:
        texts = cleaned(cells)
        shapes = shapes_of(texts) or {Shape.GAP: (0, "")}
        cells = as_words(texts)
    dates = values.clues_in(cells) if Shape.DATE in shapes else frozenset()
    kinds = frozenset([values.kind_of(cells)] if cells.notna().any() else [])
    is_typed = isinstance(cells.dtype, pd.CategoricalDtype)
    most = MAX_CATEGORIES if is_typed or declared == CATEGORICAL else MAX_CLASSES
    is_counted = kinds <= {CATEGORICAL} or is_target or declared == CATEGORICAL
    counts = _counts(cells, most) if is_counted else None
    categories = tuple(values.categories_of(cells)) if is_typed and counts is not None else None
    return Contents(kinds, counts, most, shapes, dates, categories)


def _counts(cells: Any, most: int) -> Counter[str] | None:
    # Naming the values takes far longer than seeing that there are too many.
    if cells.dtype != object and cells.nunique() > most + 1:
        return None
    names, sizes = _tally(cells)
    counts = +Counter(dict(zip(names, sizes.tolist(), strict=True)))
    return counts if len(counts) <= most else None


def shapes_of(cells: Any) -> dict[Shape, tuple[int, str]]:
    """Return the number of cells of each shape, and the first of them in sorted order."""
    found = {}
    cells = cells.drop_null()
    for shape in Shape:
        if not len(cells):
            break
        matches = _matching(cells, shape.value)
        if n_matches := pc.sum(matches).as_py():
            found[shape] = n_matches, pc.min(cells.filter(matches)).as_py()
            cells = cells.filter(pc.invert(matches))
    return found


def decide(name: str, place: int, table: Profile, declared: str | None) -> InputColumn:
    """Decide what a column is. `declared` is the type that the user gave it."""
    found = table.contents[place]
    if len(found.kinds) > 1 and declared not in (TEXT, NUMERIC):
        kinds = " in some partitions and ".join(sorted(found.kinds))
        cure = "Give it one type in all files, or pass {as_numeric} or {as_text}."
        raise InputError(f"The column {name!r} is {kinds} in others.", cure, name)
    column = InputColumn(name, place, min(found.kinds, default=NUMERIC))
    if found.shapes:
        column = _parsed(replace(column, parse=as_words), table, declared)
    column = replace(column, kind=declared or column.kind)
    if column.kind != CATEGORICAL:
        return column
    if found.counts is None and declared:
        cause = f"The column {name!r} has more than {found.most:,} different values"
        raise InputError(f"{cause}, too many for categories.", "Pass {as_text} instead.", name)
    # R and pandas store even names as categories, and a model must not list those.
    most = table.starts[-1] ** 0.7 if found.categories is None else table.starts[-1] / 2
    if found.counts is None or not (declared or len(found.counts) <= max(most, _FEW)):
        return replace(column, kind=TEXT)
    return replace(column, values=tuple(found.categories or values.in_order(found.counts)) or ("",))


def _parsed(column: InputColumn, table: Profile, declared: str | None) -> InputColumn:
    """Tell whether raw text is numbers, dates or words, and refuse what could be misread."""
    found = table.contents[column.place]
    shapes = found.shapes.keys() - {Shape.GAP}
    if declared in (TEXT, CATEGORICAL) or not (shapes or NUMERIC in (declared, column.kind)):
        return column
    if Shape.CODE in shapes and not shapes & (values.DOTS | values.COMMAS) and not declared:
        return column
    if declared == NUMERIC or shapes <= NUMBERS | {Shape.CODE}:
        return with_numbers(column, table, declared)
    if shapes == {Shape.DATE}:
        return with_dates(column, found) if found.dates else column
    if found.count(NUMBERS | {Shape.FORMATTED}) > found.count(shapes) / 2:
        example = found.examples(shapes - NUMBERS - {Shape.CODE})[0]
        cause = f"The column {column.name!r} looks numeric, but holds {example!r}."
        cure = "Correct that, or pass {as_numeric} to take such cells as missing, or {as_text}."
    elif found.count(values.DATES) > found.count(shapes) / 2:
        example = found.examples(shapes - {Shape.DATE})[0]
        cause = f"The column {column.name!r} has dates, but holds {example!r}."
        cure = _DATE_CURE
    else:
        return column
    if found.counts is None or len(found.counts) > _FEW:
        raise InputError(cause, cure, column.name)
    return replace(column, doubt=cause)


def with_dates(column: InputColumn, found: Contents) -> InputColumn:
    """Return a column of raw text as one of dates, which must have a single reading."""
    try:
        date_format = values.format_of(found.dates)
    except ValueError as error:
        cause = f"The column {column.name!r} has {error}."
        raise InputError(cause, _DATE_CURE, column.name) from None
    return replace(
        column, kind=TIME, parse=lambda cells: values.as_times(as_words(cells), date_format)
    )


def with_numbers(
    column: InputColumn, table: Profile, declared: str | None, is_whole: bool = False
) -> InputColumn:
    """Return a column of raw text as one of numbers. Only a declared type settles a doubt.

    `is_whole` tells that whole numbers are expected, among which 1.234 has no decimal mark.
    """
    found = table.contents[column.place]
    dots = found.shapes.keys() & values.DOTS
    commas = found.shapes.keys() & values.COMMAS
    commas_group = commas == {Shape.COMMA_OR_GROUP} and (is_whole or not table.has_commas)
    dots_group = dots == {Shape.DOT_OR_GROUP} and (is_whole or table.has_commas)
    if (commas_group or dots_group or (dots and commas)) and not declared:
        examples = " and ".join(map(repr, found.examples(dots | commas)))
        raise InputError(
            f"The column {column.name!r} holds {examples}, so its decimal mark is unclear.",
            "Save the numbers with one decimal mark and no thousands separators, or pass "
            "{as_numeric} or {as_text}.",
            column.name,
        )
    has_commas = found.count(commas) > found.count(dots) and not commas_group
    return replace(column, kind=NUMERIC, parse=partial(_as_numbers, has_commas))


def decide_target(
    name: str, place: int, table: Profile, declared: str | None, needs_classes: bool
) -> tuple[InputColumn, Counter[str] | None]:
    """Decide what the target is, and count the rows in each class if it has classes."""
    found = table.contents[place]
    counts = found.counts
    # Even among declared classes, one file may write 1 where another writes 1.0.
    is_whole = re.compile(r"-?(0|[1-9]\d{0,14})([.,]0)?").fullmatch
    if declared == CATEGORICAL and found.shapes and counts and all(map(is_whole, counts)):
        return decide_target(name, place, table, None, needs_classes=True)
    column = decide(name, place, table, declared)
    if column.kind == TIME or declared == NUMERIC or (column.kind == NUMERIC and counts is None):
        return column, None
    if counts is None or len(counts) > MAX_CLASSES:
        cause = f"The target {name!r} has more than {MAX_CLASSES:,} classes."
        raise InputError(cause, "Choose another {target}, or leave it out.")
    if column.kind == NUMERIC:
        names = list(counts)
        numbers = column.parse(cleaned(pd.Series(names))) if column.parse else as_numbers(names)
        distinct = np.unique(numbers[np.isfinite(numbers)])
        is_measured = values.are_measurements(distinct, counts.total()) and not needs_classes
        # Durations are no classes, and their names spell no numbers.
        if is_measured or (distinct % 1).any() or not len(distinct):
            return column, None
        if len(distinct) > 2 and not needs_classes:
            doubt = f"The target {name!r} has {len(distinct)} different whole numbers"
            column = replace(column, doubt=f"{doubt}, which could be classes or counts.")
        merged: Counter[str] = Counter()
        for text, number in zip(names, numbers.tolist(), strict=True):
            if np.isfinite(number):
                merged[values.text_of(number) if column.parse else text] += counts[text]
        counts = merged
    classes = tuple(found.categories or values.in_order(counts))
    return replace(column, kind=CATEGORICAL, values=classes), counts
