"""A partitioned table with known columns, as the stream that the core reads, and notes on it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any, TypeVar

import numpy as np

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.dataset import Features, Goal, Labels, NumericTarget
from orangecontrib.cliff.core.fields import counted
from orangecontrib.cliff.core.streaming.stream import Batch
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.large import column_types
from orangecontrib.cliff.large.cluster import Source, add_each, fold_partitions
from orangecontrib.cliff.large.column_types import TEXT, InputColumn
from orangecontrib.cliff.large.errors import InputError, find_column
from orangecontrib.cliff.schema.notices import Cures, find_notices
from orangecontrib.cliff.schema.values import CATEGORICAL
from orangecontrib.cliff.schema.wording import listed

_Result = TypeVar("_Result")

# The sample has this many rows, or as many as hold this many cells, but at least the last.
_SAMPLE_ROWS = 300_000
_SAMPLE_CELLS = 6_000_000
_LEAST_SAMPLE = 5_000
_CURES = Cures(
    merge="correct them in the file",
    remove="declare its type as text",
    categorize="declare their type as categorical",
    retype="Write plain numbers, and dates like 2024-01-31.",
)


@dataclass(frozen=True)
class LargeTable:
    """A source whose columns are known. `Stream` describes most of its methods."""

    source: Source
    #: The columns that choose rows, and those that only come along.
    features: list[InputColumn]
    texts: list[InputColumn]
    target: InputColumn | None
    #: The position of each partition's first row, and then the number of rows.
    starts: Ints
    sizes: Ints

    def __getstate__(self) -> dict[str, Any]:
        # A worker is handed its partitions one by one, and must not be sent them all.
        return vars(self) | {"source": None}

    @property
    def variables(self) -> list[InputColumn]:
        """The features and the target."""
        return [*self.features, *filter(None, [self.target])]

    @property
    def classes(self) -> tuple[str, ...] | None:
        """The names of the classes, if there are any."""
        return self.target.values if self.target and self.target.kind == CATEGORICAL else None

    @property
    def goal(self) -> Goal:
        """The kind of target."""
        if self.target is None:
            return Goal.NONE
        return Goal.NUMERIC if self.classes is None else Goal.CLASSES

    @property
    def sample_size(self) -> int:
        """The rows in a sample, unless the user says otherwise."""
        return int(np.clip(_SAMPLE_CELLS // len(self.features), _LEAST_SAMPLE, _SAMPLE_ROWS))

    def columns(self, index: Ints) -> LargeTable:
        """Return the same table with only the given features."""
        return replace(self, features=[self.features[place] for place in index])

    def fold(
        self,
        work: Callable[[Batch], _Result],
        combine: Callable[[_Result, _Result], _Result],
        progress: Progress,
    ) -> _Result:
        """Make one pass over the rows whose target is known."""

        def apply(piece: Any, number: int, offset: int) -> _Result | None:
            batch, _ = self._batch(piece, self.starts[number] + offset)
            return work(batch) if len(batch) else None

        return fold_partitions(self.source, apply, combine, progress)

    def last_pass(
        self,
        count: Callable[[Batch], Any],
        progress: Progress,
        pick: Callable[[Any, int], list[Any]] = lambda piece, start: [],
    ) -> tuple[Any, Any, list[Any]]:
        """Return the sum of what `count` gives, each variable's `Unread`, and all that is picked.

        `pick` takes a piece as the source has it, and the position of its first row.
        """

        def apply(piece: Any, number: int, offset: int) -> tuple[Any, ...]:
            start = self.starts[number] + offset
            batch, unread = self._batch(piece, start)
            sizes = Counter({number: len(piece), "used": len(batch)})
            return sizes, count(batch) if len(batch) else 0, unread, pick(piece, start)

        sizes, counts, unread, picked = fold_partitions(self.source, apply, add_each, progress)
        if sizes != Counter(dict(enumerate(np.diff(self.starts))) | {"used": self.sizes.sum()}):
            cure = "It is read several times, so it must give the same rows each time."
            raise InputError("The input changed while it was being read.", cure)
        return counts, unread, picked

    def _batch(self, piece: Any, start: int) -> tuple[Batch, Any]:
        """Return the rows whose target is known, and what is unread of each of `variables`."""
        x, unread = column_types.read_numbers(self.variables, piece)
        y = np.zeros(len(x)) if self.target is None else x[:, -1]
        rows = np.flatnonzero(np.isfinite(y))
        n_values = np.array([len(column.values) for column in self.features], dtype=np.intp)
        features = Features(x[rows, : len(n_values)], n_values)
        codes = y[rows] if self.classes else np.zeros(len(rows))
        labels = Labels(codes.astype(np.intp), len(self.classes or [None]))
        return Batch(rows.astype(np.int64) + start, features, labels, y[rows]), unread


def open_table(
    source: Source,
    target: str | None,
    types: Mapping[str, str],
    needs_classes: bool,
    progress: Progress,
) -> LargeTable:
    """Profile a source in one pass, and decide what its columns are."""
    declared = {find_column(source.names, name): kind for name, kind in types.items()}
    target_place = None if target is None else find_column(source.names, target)
    found = column_types.profile(source, declared, target_place, progress)
    columns = []
    goal = counts = None
    for place, name in enumerate(source.names):
        kind = declared.get(place, None if name else TEXT)
        if place == target_place:
            goal, counts = column_types.decide_target(name, place, found, kind, needs_classes)
        # A column with no name is either empty, or the row numbers that pandas and R write.
        elif name or found.contents[place].kinds:
            columns.append(column_types.decide(name or f"column {place + 1}", place, found, kind))
    features = [column for column in columns if column.kind != TEXT]
    texts = [column for column in columns if column.kind == TEXT]
    if not features:
        raise InputError(
            "The input has no numeric or categorical column to choose rows by.",
            "If a column of text holds categories, pass {as_categorical}." * bool(texts),
            texts[0].name if texts else "",
        )
    if goal is None:
        sizes = [found.starts[-1]]
    elif counts is None:
        sizes = [fold_partitions(source, partial(_n_known, goal), add, lambda _: progress(1))]
    else:
        sizes = [counts[value] for value in goal.values]
    if not sum(sizes):
        raise InputError(f"No row has a known {target!r}.", "Choose another {target}.")
    return LargeTable(source, features, texts, goal, found.starts, np.array(sizes, dtype=np.int64))


def _n_known(target: InputColumn, piece: Any, _number: int, _offset: int) -> int:
    return int(np.isfinite(target.numbers(piece)).sum())


def training_notes(
    table: LargeTable, sample: Batch, unread: Any, plain_distance: bool
) -> list[str]:
    """Say how the table was read, a line for each note. `unread` is from the last pass."""
    n_used = int(table.sizes.sum())
    notes = list(table.source.notes.values())
    for column, lost in zip(table.variables, unread, strict=True):
        if column.doubt:
            kind = "classes" if column is table.target else "categories"
            notes.append(f"{column.doubt} It was read as {kind}. To change that, declare its type.")
        if lost.count:
            cells = f"{counted(lost.count, 'cell')} of {column.name!r}"
            cells += f", such as {listed(lost.texts[:3])}"
            notes.append(f"Unreadable as {column.kind}, and counted as missing: {cells}.")
    if table.target is None:
        notes.append("There is no target, so the rows were chosen to lie near all others.")
    elif table.classes is None:
        notes.append(f"The target {table.target.name!r} was taken as numeric.")
    # A column that has a note of its own needs no second one.
    fields = [replace(each.field, is_derived=bool(each.doubt)) for each in table.variables]
    target_field = fields.pop() if table.target else None
    target = NumericTarget(sample.y) if table.classes is None else sample.labels
    notices = find_notices(
        fields, sample.features, target_field, target, _CURES, plain_distance=plain_distance
    )
    if notices.wild_target and len(sample) < n_used:
        notices = notices._replace(wild_target=f"Counted in the sample only: {notices.wild_target}")
    notes += [notice.replace("\n", " ") for notice in notices if notice]
    if n_unused := int(table.starts[-1]) - n_used:
        notes.append(f"Rows with no target took no part: {n_unused:,}.")
    notes.append(f"Features: {listed([column.name for column in table.features], 8)}.")
    if table.texts:
        notes.append(f"Text, and so no features: {listed([each.name for each in table.texts])}.")
    if len(sample) < n_used:
        notes.append(f"The sample had {len(sample):,} rows; all rows were counted.")
    return notes
