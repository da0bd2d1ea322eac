"""The command `predict`. Workers write parts, which are then joined into one file."""

import json
import shutil
import uuid
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.fields import counted
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.export.names import result_names
from orangecontrib.cliff.export.saving import draft_beside, whole_file
from orangecontrib.cliff.large import column_types
from orangecontrib.cliff.large.cluster import Source, add_each, fold_partitions
from orangecontrib.cliff.large.column_types import TEXT, InputColumn
from orangecontrib.cliff.large.errors import InputError, find_column
from orangecontrib.cliff.schema.matching import Mismatches, Tally
from orangecontrib.cliff.schema.values import CATEGORICAL, NUMBERS, NUMERIC, TIME, Shape, kind_of
from orangecontrib.cliff.schema.wording import listed

# The shares of a column's filled cells that may be unreadable, and unknown as categories.
_STRAY_CELLS = 0.1
_NEW_CATEGORIES = 0.5
# Such cells hold values, and often the largest ones, so even a few would distort the result.
_MISSPELT = {Shape.FORMATTED, Shape.WITH_UNIT, Shape.OTHER_DATE}
_CURES = {
    NUMERIC: "Write plain numbers, without thousands separators, or pass {as_numeric} to take "
    "such cells as missing.",
    TIME: "Write dates like 2024-01-31, and leave other cells empty.",
    CATEGORICAL: "Correct them, or pass {as_categorical} to take them as missing.",
}

#: The input's column for each feature that is read, by the feature's index.
_Columns = dict[int, InputColumn]


class _Scored(NamedTuple):
    """What the workers wrote, and for each column how many cells they could and could not read."""

    #: Each part's partition, its first row's place in that, and its file.
    parts: list[tuple[int, int, Path]]
    #: The columns' places and types, and whether they have any value in a part of that type.
    types: Counter[tuple[int, Any, bool]]
    unread: Any
    tally: Tally


def run(source: Source, options: Namespace, workers: Any, progress: Progress) -> list[str]:
    """Write all rows with a case model's predictions, and return the lines of the summary."""
    model = options.model
    # This loads Orange, which the workers must not do.
    model_files = import_module("orangecontrib.cliff.model_files")
    about = replace(model.description, fields=model_files.trained_fields(model))
    as_csv = options.output.suffix == ".csv"
    declared = {find_column(source.names, name): kind for name, kind in options.types.items()}
    columns = _match(about, model_files.places_of(model, source.names), source, declared)
    folder = draft_beside(options.output)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        folder.mkdir(0o700)
        with workers as client:
            if options.scheduler:
                _check_shared(client, folder)
            columns = _with_parsers(about, columns, source, declared, stage(progress, 0, 0.3))
            work = partial(_score, about, columns, folder, as_csv)
            scored = _Scored(*fold_partitions(source, work, add_each, stage(progress, 0.3, 0.8)))
        _check_unread(columns, scored, declared)
        names = source.names + result_names(about, source.names)
        parts = _each_once(scored.parts, stage(progress, 0.8, 1))
        with whole_file(options.output) as file:
            if as_csv:
                _join_csv(parts, names, file)
            else:
                _join_parquet(parts, _common_schema(names, scored.types), source.raw, file)
    warning = _mismatches(about, columns, scored).warning()
    return [*source.notes.values(), warning, f"Predicted {counted(scored.tally.n_rows, 'row')}"]


def _match(
    about: Description, places: list[int], source: Source, declared: Mapping[int, str]
) -> _Columns:
    """Find the column of each feature in use, unless it is declared to be text."""
    fields = about.fields
    used = about.mixture.used.tolist()
    if absent := [fields[at].name for at in used if places[at] < 0]:
        spare = [name for place, name in enumerate(source.names) if place not in places]
        raise InputError(
            f"The input lacks {listed(absent, candidates=spare)}, which the model uses.",
            "Add or rename it. To predict without it, add it with empty cells.",
        )
    columns = {}
    for at in used:
        kind = CATEGORICAL if fields[at].values else TIME if fields[at].is_time else NUMERIC
        place = places[at]
        name = source.names[place]
        is_raw = place in source.raw or (name in source.texts and kind != CATEGORICAL)
        parse = column_types.as_words if is_raw else None
        if declared.get(place) != TEXT:
            columns[at] = InputColumn(name, place, kind, parse, fields[at].values)
    return columns


def _mismatches(about: Description, columns: _Columns, scored: _Scored) -> Mismatches:
    """Tell how the columns in use differ from the training data's."""
    fields = [about.fields[at] for at in columns]
    unread = zip(fields, scored.unread, strict=True)
    found = Mismatches(
        absent=[about.fields[at].name for at in about.mixture.used if at not in columns],
        unknown=[(field, cells.texts) for field, cells in unread if cells.count],
    )
    found.add(fields, scored.tally)
    return found


def _predictions(about: Description, read: list[int], values: Any) -> list[Any]:
    """Return the columns that `result_names` names, from the values of the features `read`."""
    prototypes = about.mixture.prototypes
    x = np.full((prototypes.width, len(values)), np.nan)
    x[read] = values.T
    features = Features(x.T, prototypes.n_values)
    found = about.mixture.predict(features)
    if about.target.values:
        classes = pa.array(about.target.values).take(found.values)
        return [classes, found.deciders + 1, *found.probabilities.T]
    numbers: list[Any] = [found.values]
    if about.figures.ranges is not None:
        numbers += list(about.figures.ranges.rule().interval(about.mixture, features).T)
    if about.target.is_time:
        numbers = [np.rint(each).astype("datetime64[s]") for each in numbers]
    return [numbers[0], found.deciders + 1, *numbers[1:]]


def _with_parsers(
    about: Description, columns: _Columns, source: Source, declared: Any, progress: Progress
) -> _Columns:
    """Find the decimal marks and the date formats of raw text, which only whole columns tell."""
    parsed = {at: each for at, each in columns.items() if each.parse and each.kind != CATEGORICAL}
    if not parsed:
        return columns
    raw = source.raw | {column.place for column in parsed.values()}
    table = column_types.profile(replace(source, raw=raw), declared, None, progress)
    for at, column in parsed.items():
        found = table.contents[column.place]
        kind = declared.get(column.place)
        if found.count(_MISSPELT) and kind != column.kind:
            raise _unreadable(column, found.examples(_MISSPELT))
        if column.kind == TIME:
            parsed[at] = column_types.with_dates(column, found)
        elif found.count(NUMBERS):
            known = about.mixture.prototypes.storage.dense_columns(np.array([at]))
            is_whole = not np.any(known[np.isfinite(known)] % 1)
            parsed[at] = column_types.with_numbers(column, table, kind, is_whole)
    return columns | parsed


def _check_unread(columns: _Columns, scored: _Scored, declared: Mapping[int, str]) -> None:
    """Refuse a column in which more than a few stray cells had no reading."""
    for column, unread, n_known in zip(
        columns.values(), scored.unread, scored.tally.n_known, strict=True
    ):
        share = _NEW_CATEGORIES if column.kind == CATEGORICAL else _STRAY_CELLS
        allowed = max(share * (unread.count + n_known), 1) if n_known else 0
        if unread.count > allowed and declared.get(column.place) != column.kind:
            raise _unreadable(column, unread.texts)


def _unreadable(column: InputColumn, texts: Sequence[str]) -> InputError:
    found = listed(texts[:3], candidates=column.values)
    cause = f"The model uses {column.name!r} as {column.kind}, but it holds {found}."
    cure = _CURES[column.kind] + " To predict without the column, pass {as_text}."
    return InputError(cause, cure, column.name)


def _check_shared(client: Any, folder: Path) -> None:
    """Refuse a cluster whose workers cannot hand us files through a folder that is ours alone."""
    try:
        client.run(lambda: (folder / uuid.uuid4().hex).touch())
        for path in folder.iterdir():
            path.read_bytes()
    except OSError as error:
        raise InputError(
            f"The workers cannot share a private folder in '{folder.parent}': {error.strerror}.",
            "Run the command as the same user as they do, with the output in a folder that has "
            "the same path for all, or leave out {scheduler}.",
        ) from None


def _score(
    about: Description,
    columns: _Columns,
    folder: Path,
    as_csv: bool,
    piece: Any,
    number: int,
    offset: int,
) -> _Scored:
    """Write a piece with its predictions as a part."""
    for column in columns.values():
        cells = column_types.column_of(piece, column.place)
        # A number could count days or seconds, so it is no time.
        if {kind_of(cells), column.kind} == {NUMERIC, TIME} and cells.notna().any():
            raise _unreadable(column, [str(cells.dropna().iloc[0])])
    values, unread = column_types.read_numbers(list(columns.values()), piece)
    arrays = [*piece.columns, *_predictions(about, list(columns), values)]
    names = piece.column_names + result_names(about, piece.column_names)
    table = pa.table(arrays, names, metadata=piece.schema.metadata)
    path = folder / f"{number}-{offset}"
    with pa.OSFile(str(path), "wb") as file:
        if as_csv:
            table = pa.table(list(map(_csv_cells, table.columns)), names)
            csv.write_csv(table, file, csv.WriteOptions(include_header=False))
        else:
            with pa.ipc.new_stream(file, table.schema) as writer:
                writer.write_table(table)
    types = Counter((at, c.type, c.null_count < len(c)) for at, c in enumerate(table.columns))
    tally = Tally.of([about.fields[at] for at in columns], values)
    return _Scored([(number, offset, path)], types, unread, tally)


def _csv_cells(cells: Any) -> Any:
    """Return an Arrow column for a CSV file. Durations become seconds, as a model takes them."""
    if not pa.types.is_duration(cells.type):
        return column_types.flat(cells)
    per_second = np.timedelta64(1, "s") / np.timedelta64(1, cells.type.unit)
    return pc.divide(cells.cast(pa.int64()).cast(pa.float64(), safe=False), per_second)


def _each_once(parts: list[tuple[int, int, Path]], progress: Progress) -> Iterator[Any]:
    """Open the parts in their order, and free each one's room on the disk after it."""
    for done, (_, _, path) in enumerate(sorted(parts), 1):
        with pa.OSFile(str(path)) as part:
            yield part
        path.unlink()
        progress(done / len(parts))


def _join_csv(parts: Iterator[Any], names: list[str], file: Any) -> None:
    csv.write_csv(pa.table([pa.array([], pa.string())] * len(names), names), file)
    for part in parts:
        shutil.copyfileobj(part, file)


def _join_parquet(parts: Iterator[Any], schema: Any, raw: frozenset[int], file: Any) -> None:
    tables = (pa.ipc.open_stream(part).read_all() for part in parts)
    first = next(tables)
    if about := first.schema.pandas_metadata:
        # This lets pandas read whole numbers with gaps exactly. An index is now a column.
        same = {a.name for a, b in zip(schema, first.schema, strict=True) if a.type == b.type}
        same -= {schema.names[place] for place in raw}
        kept = [column for column in about["columns"] if column["field_name"] in same]
        about |= {"columns": kept, "index_columns": [], "column_indexes": []}
        schema = schema.with_metadata({"pandas": json.dumps(about)})
    # Measurements seldom repeat, and finding that out takes most of the time.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(file, schema, use_dictionary=repeating) as writer:
        for table in chain([first], tables):
            columns = [c if c.null_count < len(c) else pa.nulls(len(c)) for c in table.columns]
            writer.write_table(pa.table(columns, schema.names).cast(schema))


def _common_schema(names: list[str], types: Iterable[tuple[int, Any, bool]]) -> Any:
    """Give each column a type that holds its cells from all files."""
    fields = []
    found = defaultdict(set)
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
