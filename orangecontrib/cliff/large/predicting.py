"""Predict every row. Workers write parts, which are then joined into one file."""

import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.export.names import result_names
from orangecontrib.cliff.export.saving import draft_beside
from orangecontrib.cliff.large import cells
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.large.fields import Field, Unread, date_reader, decimal_mark, read_numbers
from orangecontrib.cliff.large.passes import Source, add_each, fold_partitions
from orangecontrib.cliff.large.profile import Profile, no_rows, profile
from orangecontrib.cliff.schema import fields as phrases
from orangecontrib.cliff.schema.shapes import NUMBERS, Shape
from orangecontrib.cliff.schema.values import CATEGORICAL, NUMERIC, TIME, kind_of
from orangecontrib.cliff.schema.wording import listed

# The shares of a column's filled cells that may be unreadable, and unknown as categories.
_STRAY_CELLS = 0.1
_NEW_CATEGORIES = 0.5
_MISSPELT = {Shape.FORMATTED, Shape.WITH_UNIT, Shape.OTHER_DATE}
_WANTED = {
    NUMERIC: (
        "plain numbers",
        "Save them without thousands separators or units. Or pass {as_numeric} to take such cells "
        "as missing",
    ),
    TIME: ("dates", "Write them like 2024-01-31, and leave other cells empty"),
    CATEGORICAL: (
        "the categories that it learned",
        "Correct them. Or pass {as_categorical} to take such cells as missing",
    ),
}


class Scored(NamedTuple):
    """What the workers wrote, and for each field what they could not read."""

    n_rows: int
    #: Each part's partition, its first row's place in that, and its file.
    parts: list[tuple[int, int, Path]]
    #: The columns' places and types, and whether they have any value in a part of that type.
    types: Counter[tuple[int, Any, bool]]
    unread: Any
    n_known: Any


@dataclass(frozen=True)
class Scorer:
    """A model, with the input's column for each feature that has one, by the feature's index."""

    mixture: CaseMixture
    target: phrases.Field
    fields: dict[int, Field]
    folder: Path
    as_csv: bool

    def run(self, source: Source, declared: Mapping[int, str], progress: Progress) -> Scored:
        """Write all parts. `declared` has the types that the user gave, by the columns' places."""
        fields = dict(self.fields)
        if parsed := {at: f for at, f in fields.items() if f.parse and f.kind != CATEGORICAL}:
            # Only a whole column tells what its decimal mark or the format of its dates is.
            raw = source.raw | {field.place for field in parsed.values()}
            found = profile(replace(source, raw=raw), None, set(), stage(progress, 0, 0.4))
            progress = stage(progress, 0.4, 1)
            for at, field in parsed.items():
                known = self.mixture.prototypes.storage.dense_columns(np.array([at]))
                is_whole = not np.any(known[np.isfinite(known)] % 1)
                fields[at] = _with_parser(field, found, declared, is_whole)
        total = fold_partitions(source, replace(self, fields=fields)._score, add_each, progress)
        if total is None:
            raise no_rows()
        scored = Scored(*total)
        for field, lost, n_known in zip(
            fields.values(), scored.unread, scored.n_known, strict=True
        ):
            if declared.get(field.place) != field.kind:
                _check_unread(field, lost, n_known)
        return scored

    def names(self, taken: Sequence[str]) -> list[str]:
        """Return the names of the output's columns."""
        return [*taken, *result_names(self.target, taken)]

    def _score(self, piece: Any, number: int, offset: int) -> Scored:
        fields, prototypes = list(self.fields.values()), self.mixture.prototypes
        values, unread = read_numbers(fields, piece)
        n_known = np.isfinite(values).sum(axis=0)
        for field in fields:
            column = cells.column_of(piece, field.place)
            # A number could count days or seconds, so it is no time.
            if {kind_of(column), field.kind} == {NUMERIC, TIME} and column.notna().any():
                raise _unreadable(field, [str(column.dropna().iloc[0])])
        x = np.full((prototypes.width, len(piece)), np.nan)
        x[list(self.fields)] = values.T
        found = self.mixture.predict(Features(x.T, prototypes.n_values))
        predictions = pa.array(found.values)
        if self.target.values:
            predictions = pa.array(self.target.values).take(predictions)
        elif self.target.is_time:
            predictions = pa.array(np.rint(found.values).astype("datetime64[s]"))
        columns = [*piece.columns, predictions, found.deciders + 1, *found.probabilities.T]
        table = pa.table(columns, self.names(piece.column_names), metadata=piece.schema.metadata)
        path = self.folder / f"{number}-{offset}"
        with pa.OSFile(str(path), "wb") as file:
            if self.as_csv:
                table = pa.table(list(map(cells.as_csv_cells, table.columns)), table.column_names)
                csv.write_csv(table, file, csv.WriteOptions(include_header=False))
            else:
                with pa.ipc.new_stream(file, table.schema) as writer:
                    writer.write_table(table)
        types = Counter((at, c.type, c.null_count < len(c)) for at, c in enumerate(table.columns))
        parts = [(number, offset, path)]
        return Scored(len(piece), parts, types, unread, n_known)

    def join(self, scored: Scored, source: Source, file: Any, progress: Progress) -> None:
        """Write the parts to one file, in their order."""
        names, parts = self.names(source.names), _each_once(scored.parts, progress)
        if self.as_csv:
            csv.write_csv(pa.table([pa.array([], pa.string())] * len(names), names), file)
            for part in parts:
                shutil.copyfileobj(part, file)
            return
        tables = (pa.ipc.open_stream(part).read_all() for part in parts)
        first = next(tables)
        schema = _common_schema(names, scored.types)
        if about := first.schema.pandas_metadata:
            # This lets pandas read whole numbers with gaps exactly. An index is now a column.
            same = {a.name for a, b in zip(schema, first.schema, strict=True) if a.type == b.type}
            same -= {names[place] for place in source.raw}
            kept = [column for column in about["columns"] if column["field_name"] in same]
            about |= {"columns": kept, "index_columns": [], "column_indexes": []}
            schema = schema.with_metadata({"pandas": json.dumps(about)})
        # Measurements seldom repeat, and finding that out takes most of the time.
        repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
        with pq.ParquetWriter(file, schema, use_dictionary=repeating) as writer:
            for table in chain([first], tables):
                columns = [c if c.null_count < len(c) else pa.nulls(len(c)) for c in table.columns]
                writer.write_table(pa.table(columns, schema.names).cast(schema))


def field_for(known: phrases.Field, place: int, source: Source) -> Field:
    """Return how to read a column as a model's feature."""
    kind = CATEGORICAL if known.values else TIME if known.is_time else NUMERIC
    name = source.names[place]
    is_raw = place in source.raw or (name in source.texts and kind != CATEGORICAL)
    return Field(name, place, kind, cells.as_words if is_raw else None, known.values)


def _with_parser(
    field: Field, found: Profile, declared: Mapping[int, str], is_whole: bool
) -> Field:
    """Decide how to read the text of a feature of numbers or times, or refuse it."""
    column = found.columns[field.place]
    kind = declared.get(field.place)
    # Such cells hold values, and often the largest ones. Even a few would distort the result.
    lost = [column.shapes[each][1] for each in Shape if each in column.shapes.keys() & _MISSPELT]
    if lost and kind != field.kind:
        raise _unreadable(field, lost)
    if field.kind == TIME:
        return replace(field, parse=date_reader(field.name, column))
    if not column.shapes.keys() & NUMBERS:
        return field
    commas = found.has_commas(declared)
    return replace(field, parse=decimal_mark(field.name, column, commas, kind, is_whole))


def _check_unread(field: Field, unread: Unread, n_known: int) -> None:
    """Refuse a column in which more than a few stray cells had no reading."""
    share = _NEW_CATEGORIES if field.kind == CATEGORICAL else _STRAY_CELLS
    allowed = max(share * (unread.count + n_known), 1) if n_known else 0
    if unread.count > allowed:
        raise _unreadable(field, unread.texts)


def _unreadable(field: Field, texts: Sequence[str]) -> InputError:
    wanted, cure = _WANTED[field.kind]
    found = listed(texts[:3], candidates=field.values)
    cause = f"The model uses {field.name!r} and needs {wanted} there, but it holds {found}."
    return InputError(cause, cure + ". To predict without it, pass {as_text}.", field.name)


@contextmanager
def private_folder(output: Path) -> Iterator[Path]:
    """Make a folder beside the output that only its owner can enter, and remove it after use."""
    folder = draft_beside(output)
    try:
        folder.mkdir(0o700)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _each_once(parts: list[tuple[int, int, Path]], progress: Progress) -> Iterator[Any]:
    """Open the parts in their order, and free each one's room on the disk after it."""
    for done, (_, _, path) in enumerate(sorted(parts), 1):
        with pa.OSFile(str(path)) as part:
            yield part
        path.unlink()
        progress(done / len(parts))


def _common_schema(names: list[str], types: Iterable[tuple[int, Any, bool]]) -> Any:
    """Give each column a type that holds its cells from all files."""
    fields, found = [], defaultdict(set)
    for place, kind, is_filled in types:
        found[place, is_filled].add(kind)
    for place, name in enumerate(names):
        kinds = found[place, True] or {min(found[place, False], key=str)}
        if len(kinds) > 1:
            kinds = {kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds}
        schemas = [pa.schema({name or f"column {place + 1}": kind}) for kind in kinds]
        try:
            fields += pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException:
            cause = f"The files give {name!r} the types {listed(sorted(map(str, kinds)))}."
            raise InputError(cause, "Give it one type in all, or write a .csv file.") from None
    return pa.schema(fields)
