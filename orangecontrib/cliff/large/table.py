"""A partitioned table with known columns, as the stream that the core reads."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from orangecontrib.cliff.columns.shapes import Shape
from orangecontrib.cliff.columns.spelling import match_names, nearest
from orangecontrib.cliff.columns.values import CATEGORICAL
from orangecontrib.cliff.columns.wording import listed
from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.dataset import Features, Goal, Labels
from orangecontrib.cliff.core.streaming.assignment import Assignment
from orangecontrib.cliff.core.streaming.stream import Batch
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.large.fields import TEXT, Field, as_target, field_of
from orangecontrib.cliff.large.passes import Source, fold_partitions
from orangecontrib.cliff.large.profile import profile

_Result = TypeVar("_Result")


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
        return [*self.features, *filter(None, [self.target]), *self.texts]

    @property
    def classes(self) -> tuple[str, ...] | None:
        """The names of the classes, if there are any."""
        return self.target.values if self.target and self.target.kind == CATEGORICAL else None

    def batch(self, frame: Any, start: int) -> Batch:
        """Return the rows whose target is known. `start` is the first row's position."""
        y = np.zeros(len(frame)) if self.target is None else self.target.numbers(frame)
        rows = np.flatnonzero(np.isfinite(y))
        x = np.column_stack([field.numbers(frame) for field in self.features])
        n_values = np.array([len(field.values) for field in self.features], dtype=np.intp)
        features = Features(x if len(rows) == len(x) else x[rows], n_values)
        codes = y[rows] if self.classes else np.zeros(len(rows))
        labels = Labels(codes.astype(np.intp), len(self.classes or [None]))
        return Batch(rows.astype(np.int64) + start, features, labels, y[rows])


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

    def collect(self, assignment: Assignment, progress: Progress) -> tuple[Any, Ints]:
        """Make the last pass. Return the prototypes, and the rows that each stands for."""
        found = fold_partitions(
            self.source, partial(_collect, self.layout, assignment), _both, progress
        )
        if found is None or found[1].sum() != self.sizes.sum() or not found[1].all():
            raise _changed()
        frames = [frame for _, frame in sorted(found[0], key=lambda piece: piece[0])]
        return pd.concat(frames), found[1]


def _changed() -> InputError:
    return InputError(
        "The input changed while it was being read.",
        "It is read several times, so it must give the same rows each time.",
    )


def _apply(layout: Layout, work: Any, frame: Any, number: int, offset: int) -> Any:
    batch = layout.batch(frame, int(layout.starts[number]) + offset)
    return work(batch) if len(batch) else None


def _collect(layout: Layout, assignment: Assignment, frame: Any, number: int, offset: int) -> Any:
    start, positions = int(layout.starts[number]) + offset, assignment.prototypes.positions
    first, end = np.searchsorted(positions, [start, start + len(frame)])
    pieces = []
    if end > first:
        kept = frame.iloc[positions[first:end] - start]
        columns = {field.name: field.read(kept).array for field in layout.fields}
        pieces.append((start, pd.DataFrame(columns, index=kept.index)))
    return pieces, assignment(layout.batch(frame, start))


def _both(one: Any, other: Any) -> Any:
    return one[0] + other[0], one[1] + other[1]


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
    commas = any(
        Shape.COMMA in each.shapes and Shape.WORD not in each.shapes and column not in declared
        for column, each in enumerate(found.columns)
    )
    fields, goal, sizes = [], None, np.array([n_rows])
    for column, (name, contents) in enumerate(zip(source.names, found.columns, strict=True)):
        # A column with no name is either empty, or the row numbers that pandas and R write.
        if not name and not contents.kinds:
            continue
        kind = declared.get(column, None if name else TEXT)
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


def _n_known(target: Field, frame: Any, _number: int, _offset: int) -> int:
    return int(np.isfinite(target.numbers(frame)).sum())


def find_column(names: list[str], name: str) -> int:
    """Return the position of a column that the user named."""
    place = int(match_names([name], names)[0])
    if place < 0:
        close = nearest(name, names)
        hint = f"Did you mean {close!r}?" if close else f"It has {listed(names, 12)}."
        raise InputError(f"The input has no column {name!r}. {hint}")
    return place
