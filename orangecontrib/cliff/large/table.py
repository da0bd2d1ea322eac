"""A partitioned table with known columns, as the stream that the core reads."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.dataset import Features, Goal, Labels
from orangecontrib.cliff.core.streaming.stream import Batch
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.large.fields import (
    TEXT,
    Field,
    as_target,
    field_of,
    read_numbers,
    spells_whole_numbers,
)
from orangecontrib.cliff.large.passes import Source, add_each, fold_partitions
from orangecontrib.cliff.large.profile import profile
from orangecontrib.cliff.large.writing import texts_of
from orangecontrib.cliff.schema.spelling import match_names, nearest
from orangecontrib.cliff.schema.values import CATEGORICAL
from orangecontrib.cliff.schema.wording import listed

_Result = TypeVar("_Result")

# The sample has this many rows, or as many as hold this many cells, but at least the last.
_SAMPLE_ROWS, _SAMPLE_CELLS, _LEAST_SAMPLE = 300_000, 6_000_000, 5_000


@dataclass(frozen=True)
class Layout:
    """All that a worker needs to turn rows into a batch.

    Attributes
    ----------
    features, texts : list of Field
        The columns that choose rows, and those that only come along.
    target : Field or None
        The target.
    starts : ndarray
        The position of each partition's first row, and then the number of rows.
    """

    features: list[Field]
    texts: list[Field]
    target: Field | None
    starts: Ints

    @property
    def fields(self) -> list[Field]:
        """All columns, in the order of the result."""
        return [*self.variables, *self.texts]

    @property
    def classes(self) -> tuple[str, ...] | None:
        """The names of the classes, if there are any."""
        return self.target.values if self.target and self.target.kind == CATEGORICAL else None

    @property
    def variables(self) -> list[Field]:
        """The features and the target."""
        return [*self.features, *filter(None, [self.target])]

    def batch(self, piece: Any, start: int) -> tuple[Batch, Any]:
        """Return the rows whose target is known, and what is unread of each of `variables`.

        `start` is the first row's position.
        """
        x, unread = read_numbers(self.variables, piece)
        y = np.zeros(len(x)) if self.target is None else x[:, -1]
        rows = np.flatnonzero(np.isfinite(y))
        n_values = np.array([len(field.values) for field in self.features], dtype=np.intp)
        features = Features(x[rows, : len(n_values)], n_values)
        codes = y[rows] if self.classes else np.zeros(len(rows))
        labels = Labels(codes.astype(np.intp), len(self.classes or [None]))
        return Batch(rows.astype(np.int64) + start, features, labels, y[rows]), unread


@dataclass(frozen=True)
class LargeTable:
    """A source with its layout. `Stream` describes most of its methods."""

    source: Source
    layout: Layout
    sizes: Ints

    @property
    def goal(self) -> Goal:
        """The kind of target."""
        if self.layout.target is None:
            return Goal.NONE
        return Goal.NUMERIC if self.layout.classes is None else Goal.CLASSES

    @property
    def sample_size(self) -> int:
        """The rows in a sample, unless the user says otherwise."""
        return int(np.clip(_SAMPLE_CELLS // len(self.layout.features), _LEAST_SAMPLE, _SAMPLE_ROWS))

    def columns(self, index: Ints) -> LargeTable:
        """Return the same table with only the given features."""
        features = [self.layout.features[place] for place in index]
        return replace(self, layout=replace(self.layout, features=features))

    def fold(
        self,
        work: Callable[[Batch], _Result],
        combine: Callable[[_Result, _Result], _Result],
        progress: Progress,
    ) -> _Result:
        """Make one pass over the rows whose target is known."""
        result = fold_partitions(self.source, partial(_apply, self.layout, work), combine, progress)
        if result is None:
            raise _changed()
        return result

    def collect(
        self, positions: Ints, count: Callable[[Batch], Any], progress: Progress
    ) -> tuple[Any, Any, Any]:
        """Make the last pass. Return some rows, the sum of what `count` gives, and the unread."""
        work = partial(_collect, self.layout, positions, count)
        found = fold_partitions(self.source, work, add_each, progress)
        if found is None or found[0] != self.sizes.sum():
            raise _changed()
        frames = [frame for _, frame in sorted(found[1], key=lambda piece: piece[0])]
        rows = pd.concat(frames or [pd.DataFrame()])
        if len(rows) != len(positions):
            raise _changed()
        return rows, found[2], found[3]


def _changed() -> InputError:
    return InputError(
        "The input changed while it was being read.",
        "It is read several times, so it must give the same rows each time.",
    )


def _apply(layout: Layout, work: Any, piece: Any, number: int, offset: int) -> Any:
    batch, _ = layout.batch(piece, int(layout.starts[number]) + offset)
    return work(batch) if len(batch) else None


def _collect(
    layout: Layout, positions: Ints, count: Any, piece: Any, number: int, offset: int
) -> Any:
    start, frames = int(layout.starts[number]) + offset, []
    first, end = np.searchsorted(positions, [start, start + len(piece)])
    if end > first:
        kept, fields = piece.take(positions[first:end] - start), layout.fields
        if isinstance(kept, pd.DataFrame):
            kept = kept.iloc[:, [field.place for field in fields]]
        else:
            # Files may differ in their types, and only text joins without rounding anything.
            kept = pd.DataFrame([texts_of(field, kept) for field in fields], dtype=object).T
        frames.append((start, kept.set_axis([field.name for field in fields], axis=1)))
    batch, unread = layout.batch(piece, start)
    return len(batch), frames, count(batch) if len(batch) else 0, unread


def open_table(
    source: Source,
    target: str | None,
    types: Mapping[str, str],
    needs_classes: bool,
    progress: Progress,
) -> LargeTable:
    """Profile a source in one pass, and decide what its columns are."""
    declared = {find_column(source.names, name): kind for name, kind in types.items()}
    place = None if target is None else find_column(source.names, target)
    categorical = {column for column, kind in declared.items() if kind == CATEGORICAL}
    found = profile(source, place, categorical, progress)
    starts = found.starts(len(source.partitions))
    n_rows = int(starts[-1])
    commas = found.has_commas(declared)
    fields, goal, sizes = [], None, np.array([n_rows])
    for column, (name, contents) in enumerate(zip(source.names, found.columns, strict=True)):
        # A column with no name is either empty, or the row numbers that pandas and R write.
        if not name and not contents.kinds:
            continue
        kind = declared.get(column, None if name else TEXT)
        if column == place and kind == CATEGORICAL and spells_whole_numbers(contents):
            kind = None
            needs_classes = True
        field = field_of(name or f"column {column + 1}", column, contents, kind, n_rows, commas)
        if column != place:
            fields.append(field)
            continue
        goal, counts = as_target(field, contents, kind, needs_classes)
        if counts is not None:
            sizes = np.array([counts[value] for value in goal.values], dtype=np.int64)
    features = [field for field in fields if field.kind != TEXT]
    if not features:
        raise InputError(
            "The input has no numeric or categorical column to choose rows by.",
            "If a column of text holds categories, pass {as_categorical}." * bool(fields),
            fields[0].name if fields else "",
        )
    layout = Layout(features, [field for field in fields if field.kind == TEXT], goal, starts)
    if goal is not None and layout.classes is None:
        known = fold_partitions(source, partial(_n_known, goal), int.__add__, lambda _: progress(1))
        sizes = np.array([known])
    if not sizes.sum():
        raise InputError(f"No row has a known {target!r}.", "Choose another {target}.")
    return LargeTable(source, layout, sizes)


def _n_known(target: Field, piece: Any, _number: int, _offset: int) -> int:
    return int(np.isfinite(target.numbers(piece)).sum())


def find_column(names: list[str], name: str) -> int:
    """Return the position of a column that the user named."""
    place = int(match_names([name], names)[0])
    if place < 0:
        close = nearest(name, names)
        hint = f"Did you mean {close!r}?" if close else f"It has {listed(names, 12)}."
        raise InputError(f"The input has no column {name!r}. {hint}")
    return place
