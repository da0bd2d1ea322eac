"""The first pass: count the rows, and see what every column holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.large.cells import as_words, cleaned, column_of, shapes_of
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.large.passes import Source, fold_partitions
from orangecontrib.cliff.schema.dates import Clue, clues_in
from orangecontrib.cliff.schema.shapes import Shape
from orangecontrib.cliff.schema.training import MAX_CLASSES
from orangecontrib.cliff.schema.values import CATEGORICAL, coded, kind_of

#: A column that is declared categorical may have this many values, and any other `MAX_CLASSES`.
MAX_CATEGORIES = 100_000


@dataclass(frozen=True)
class ColumnProfile:
    """What some rows of a column hold.

    Attributes
    ----------
    kinds : frozenset of str
        The kinds that its partitions have. A partition with no value in it has none.
    counts : Counter or None
        The rows with each value. It is None if there are more than `most` values, or if nobody
        needs them.
    most : int
        The most values that are worth counting.
    shapes : dict
        For text from a CSV file, the number of cells of each shape, and an example.
    dates : frozenset of Clue
        What such text tells about the format of its dates.
    declared : tuple of str or None
        The categories of a categorical type. It is empty if the partitions disagree on them.
    """

    kinds: frozenset[str]
    counts: Counter[str] | None
    most: int
    shapes: dict[Shape, tuple[int, str]]
    dates: frozenset[Clue]
    declared: tuple[str, ...] | None

    def __add__(self, other: ColumnProfile) -> ColumnProfile:
        counts, most = None, max(self.most, other.most)
        if self.counts is not None and other.counts is not None:
            counts = self.counts + other.counts
        shapes = {**self.shapes, **other.shapes}
        for shape in self.shapes.keys() & other.shapes.keys():
            (n_own, own), (n_others, others) = self.shapes[shape], other.shapes[shape]
            shapes[shape] = n_own + n_others, min(own, others)
        return ColumnProfile(
            self.kinds | other.kinds,
            counts if counts is None or len(counts) <= most else None,
            most,
            shapes,
            self.dates | other.dates,
            self.declared if self.declared == other.declared else (),
        )


class Profile(NamedTuple):
    """The number of rows in each partition, and the contents of each column."""

    lengths: Counter[int]
    columns: list[ColumnProfile]

    def has_commas(self, declared: Container[int]) -> bool:
        """Tell whether any column, the declared ones aside, is sure to have decimal commas."""
        return any(
            Shape.COMMA in each.shapes and Shape.WORD not in each.shapes and place not in declared
            for place, each in enumerate(self.columns)
        )

    def starts(self, n_partitions: int) -> Ints:
        """Return the position of each partition's first row, and then the number of rows."""
        return np.cumsum([0, *(self.lengths[each] for each in range(n_partitions))], dtype=np.int64)


def profile(
    source: Source, target: int | None, categorical: set[int], progress: Progress
) -> Profile:
    """Look at every cell. `categorical` has the columns that the user declared so."""
    work = partial(_profile_piece, source.raw, target, categorical)
    found = fold_partitions(source, work, _both, progress)
    if found is None:
        raise no_rows()
    return found


def no_rows() -> InputError:
    """Return the error for an input without rows."""
    return InputError("The input has no rows.", "Check the files, and any filter on them.")


def _both(one: Profile, other: Profile) -> Profile:
    columns = [a + b for a, b in zip(one.columns, other.columns, strict=True)]
    return Profile(one.lengths + other.lengths, columns)


def _profile_piece(
    raw: frozenset[int], target: int | None, categorical: set[int], piece: Any, number: int, _: int
) -> Profile:
    columns = []
    for place in range(piece.shape[1]):
        column, shapes = column_of(piece, place), {}
        if place in raw:
            cells = cleaned(column)
            column, shapes = pd.Series(as_words(cells)), shapes_of(cells) or {Shape.GAP: (0, "")}
        is_typed = isinstance(column.dtype, pd.CategoricalDtype)
        most = MAX_CATEGORIES if is_typed or place in categorical else MAX_CLASSES
        kinds = frozenset([kind_of(column)] if column.notna().any() else [])
        is_counted = kinds <= {CATEGORICAL} or place == target or place in categorical
        counts = _counts(column, most) if is_counted else None
        declared = tuple(coded(column.iloc[:0])[1]) if is_typed and counts is not None else None
        dates = clues_in(column) if Shape.DATE in shapes else frozenset()
        columns.append(ColumnProfile(kinds, counts, most, shapes, dates, declared))
    return Profile(Counter({number: len(piece)}), columns)


def _counts(column: Any, most: int) -> Counter[str] | None:
    # Naming the values takes far longer than seeing that there are too many.
    if column.dtype != object and column.nunique() > most + 1:
        return None
    codes, names = coded(column)
    sizes = np.bincount(codes + 1, minlength=len(names) + 1)[1:].tolist()
    counts = +Counter(dict(zip(names, sizes, strict=True)))
    return counts if len(counts) <= most else None
