"""Reduce a table to a few of its rows, and write those with Orange's three lines of header."""

from __future__ import annotations

import csv
import io
import os
import re
import time
from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.pipeline import Pipeline
from orangecontrib.cliff.core.streaming.choosing import Chosen, Plan, TooManyRowsError, choose
from orangecontrib.cliff.core.streaming.stream import Batch
from orangecontrib.cliff.core.work import Progress, silent, stage
from orangecontrib.cliff.export.names import free_names
from orangecontrib.cliff.export.saving import whole_file
from orangecontrib.cliff.large.cluster import Source
from orangecontrib.cliff.large.column_types import MISSING, TEXT, InputColumn
from orangecontrib.cliff.large.errors import TABLES, TYPES, InputError, check_output
from orangecontrib.cliff.large.table import LargeTable, open_table, training_notes
from orangecontrib.cliff.schema.values import CATEGORICAL, NUMBER, NUMERIC, TIME, coded, text_of
from orangecontrib.cliff.schema.wording import listed

#: Unless told otherwise, this share of the rows is kept, but no more than this many.
DEFAULT_KEEP = 0.15
DEFAULT_MOST = 10_000
#: A result of more cells than this is refused, unless it has no more rows than the sample.
RESULT_CELLS = 10_000_000

# The summary lists at most this many.
_CLASSES = 20
_TYPES = {NUMERIC: "continuous", TIME: "time", CATEGORICAL: "discrete", TEXT: "string"}
# Orange's header can list only such categories, and only a list keeps their order.
_LISTABLE = re.compile(r"""[^\s\\"']+( [^\s\\"']+)*""")
_MOST_LISTED = 200
# The numbers and times that Orange reads as they are.
_READABLE = {
    NUMERIC: re.compile(NUMBER),
    TIME: re.compile(
        r"\d{4}-\d\d(-\d\d( \d\d:\d\d|[T ]\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[+-]\d\d:\d\d)?)?)?"
        r"|\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
    ),
}


def run(source: Source, options: Namespace, workers: Any, progress: Progress) -> list[str]:
    """Write a few rows that stand for all, and return the lines of the summary."""
    names = "target", "count", "keep", "features", "method", "shares", "types", "sample_size"
    given = {name: getattr(options, name) for name in names}
    with workers:
        result = reduce(source, **given, progress_callback=progress)
    result.save(options.output)
    return result._lines


def reduce(
    data: Any,
    target: Any = None,
    *,
    count: int | Mapping[Any, int] | None = None,
    keep: float | None = None,
    features: int | str | None = None,
    method: str = "coverage",
    shares: str = "needed",
    min_per_class: int = 3,
    bins: int = 10,
    score: str = "gain",
    types: Mapping[Any, str] | None = None,
    sample_size: int | None = None,
    random_state: int = 0,
    progress_callback: Progress | None = None,
) -> Reduction:
    """Choose a few rows that stand for all rows of a Dask DataFrame.

    It runs on the current Dask client or, if there is none, in threads.

    Parameters
    ----------
    data : dask.dataframe.DataFrame
        The table. It is computed several times, and must give the same rows in the same order.
    target : str, optional
        The column of classes, or of a numeric target. Rows in which it is missing take no part.
    count, keep : optional
        The number of rows to keep, or their share. By default it is 15 %, but at most 10,000.
    features : int or "auto", optional
        Keep only this many features, those with the best SBBR `score`.
    method, shares, min_per_class, bins
        See `CLIFFSampler`.
    score : {"gain", "max"}
        See `scoring` in `SBBRSelector`.
    types : dict, optional
        Declares columns to be "numeric", "categorical" or "text". Text chooses no rows.
    sample_size : int, optional
        About how many rows the sample has. By default it is 300,000, and fewer beyond 20 features.
    random_state : int
        Seeds the sample.
    progress_callback : callable, optional
        Takes the share done. An exception from it cancels the call.

    Returns
    -------
    Reduction
    """
    started = time.perf_counter()
    progress = progress_callback or silent
    source = data if isinstance(data, Source) else _source_of(data)
    target = None if target is None else str(target)
    types = {
        str(name): arguments.choice("A column's type", kind, TYPES)
        for name, kind in (types or {}).items()
    }
    if isinstance(count, Mapping):
        count = {text_of(name): number for name, number in count.items()}
    share = DEFAULT_KEEP if keep is None else keep
    limits = {"count": count, "keep": share, "shares": shares, "min_per_class": min_per_class}
    pipeline = Pipeline.of(None, method=method, bins=bins, **limits)
    arguments.checked(score=score)
    arguments.whole("random_state", random_state, 0)
    if features is not None:
        features = arguments.whole_or_auto("features", features)
    if sample_size is not None:
        arguments.whole("sample_size", sample_size)

    needs_classes = pipeline.method.needs_classes or features is not None
    if needs_classes and target is None:
        raise _no_classes(method, features, target)
    table = open_table(source, target, types, needs_classes, stage(progress, 0, 0.2))
    if needs_classes and table.classes is None:
        raise _no_classes(method, features, target)
    pipeline = pipeline.for_classes(table.classes)
    if count is None and keep is None and pipeline.quota.total(table.sizes) > DEFAULT_MOST:
        pipeline = replace(pipeline, quota=replace(pipeline.quota, count=DEFAULT_MOST))
    size = sample_size or table.sample_size
    most = max(RESULT_CELLS // len(table.features), size)
    plan = Plan(pipeline, features, score, size, random_state, most)
    try:
        chosen, sample = choose(table, plan, stage(progress, 0.2, 0.65))
    except TooManyRowsError as error:
        raise InputError(
            f"The result would have {error.args[0]:,} rows, which is too many to hold.",
            "Ask for fewer with {count}, try another {method}, or raise {sample_size} to that "
            "number.",
        ) from None
    table = table.columns(chosen.columns)
    pick = partial(_pick, table, chosen.prototypes.positions)
    found = table.last_pass(chosen.count, stage(progress, 0.65, 1), pick)
    return Reduction(table, chosen, sample, found, time.perf_counter() - started)


def _source_of(data: Any) -> Source:
    # The command does without this, and starts a second sooner.
    import dask.dataframe as dd

    if not isinstance(data, dd.DataFrame):
        raise ValueError(
            f"data must be a Dask DataFrame, not {type(data).__name__}. Make one with "
            "dask.dataframe.read_parquet, or use CLIFFSampler for a table that fits in memory."
        )
    names = [str(name) for name in data.columns]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"data has several columns named {listed(repeated)}. Rename them.")
    return Source(data.to_delayed(), names)


def _no_classes(method: str, features: int | str | None, target: str | None) -> InputError:
    what = "Choosing features" if features else f"The method {method!r}"
    reason = f"the target {target!r} is numeric" if target else "there is no target"
    cure = "If its values are classes, pass {as_categorical}" if target else "Name the {target}"
    cure += ", or leave out {features}." if features else ", or leave out {method}."
    return InputError(f"{what} needs classes, but {reason}.", cure, target or "")


def _pick(table: LargeTable, positions: Any, piece: Any, start: int) -> list[tuple[int, Any]]:
    """Return the piece's start and the prototypes in it, if there are any."""
    first, end = np.searchsorted(positions, [start, start + len(piece)])
    if first == end:
        return []
    rows = piece.take(positions[first:end] - start)
    columns = table.variables + table.texts
    if isinstance(rows, pd.DataFrame):
        rows = rows.iloc[:, [column.place for column in columns]]
    else:
        # Files may differ in their types, and only text joins without rounding anything.
        rows = pd.DataFrame([_texts(column, rows) for column in columns], dtype=object).T
    return [(start, rows.set_axis([column.name for column in columns], axis=1))]


class Reduction:
    """The rows that `reduce` chose. Printing it gives a short summary.

    Attributes
    ----------
    prototypes : pandas.DataFrame
        The rows, in their original order. After the features, the target and any text come
        `source row`, the row's place in the input counted from 1, and `stands for`, the number
        of rows that it represents. If the input has such a name already, ours gets a number.
    features : list of str
        The features. If only some were kept, the best is first.
    summary : pandas.DataFrame
        The `rows` of each class, and how many were `kept`. Without classes it has one row.
    n_rows, n_sampled : int
        The number of rows in the input, and in the sample.
    seconds : float
        The time that it took.
    """

    def __init__(
        self, table: LargeTable, chosen: Chosen, sample: Batch, found: Any, seconds: float
    ) -> None:
        counts, unread, pieces = found
        rows = pd.concat([frame for _, frame in sorted(pieces, key=lambda piece: piece[0])])
        added = free_names(["source row", "stands for"], rows.columns)
        rows[added] = np.column_stack([chosen.prototypes.positions + 1, counts])
        self.prototypes = rows
        self.features = [column.name for column in table.features]
        self.summary = pd.DataFrame(
            {"rows": table.sizes, "kept": chosen.prototypes.labels.sizes},
            index=pd.Index(table.classes or ["all"], name="class"),
        )
        self.n_rows = int(table.starts[-1])
        self.n_sampled = len(sample)
        self.seconds = seconds
        self._roles = [(column, "") for column in table.features]
        self._roles += [(table.target, "class")] if table.target else []
        metas = table.texts + [InputColumn(name, -1, NUMERIC) for name in added]
        self._roles += [(column, "meta") for column in metas]
        self._lines = [
            *([_class_table(self.summary)] if table.classes else []),
            *training_notes(table, sample, unread, plain_distance=True),
            f"Kept {len(rows):,} of {self.n_rows:,} rows",
        ]

    def __repr__(self) -> str:
        return f"<Reduction: {len(self.prototypes):,} of {self.n_rows:,} rows>"

    def __str__(self) -> str:
        return "\n".join(self._lines) + f" in {self.seconds:.1f} s."

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .tab or .csv file that Orange opens with the types and the target set.

        The file is written whole or not at all.
        """
        path = Path(path)
        check_output(path, TABLES)
        columns = []
        for column, role in self._roles:
            texts = _texts(replace(column, place=0, parse=None), self.prototypes[[column.name]])
            texts = list(map(_category, texts)) if column.kind == CATEGORICAL else texts
            columns.append([column.name, _type_of(column), role, *texts])
        _write(path, list(zip(*columns, strict=True)))


def _class_table(summary: Any) -> str:
    shown = summary.rename(lambda name: name if name.isprintable() else repr(name))
    formats = dict.fromkeys(summary, "{:,}".format)
    return str(shown.reset_index().to_string(index=False, formatters=formats, max_rows=_CLASSES))


def _write(path: Path, lines: list[tuple[str, ...]]) -> None:
    separator = "," if path.suffix == ".csv" else "\t"
    head = "".join(io.StringIO(_joined(lines[:10], separator), newline="").readlines()[:10])
    guess = csv.Sniffer().sniff(head, ",;:\t$ " if separator == "," else separator)
    if (guess.delimiter, guess.quotechar) != (separator, '"'):
        # Orange guesses these from ten lines, and passes over empty ones.
        lines[3:3] = [()] * 7
    text = _joined(lines, separator)
    # On Windows, Orange needs a byte order mark to be sure of UTF-8. Elsewhere it does not, and
    # Orange 3.38 would take the mark for a part of the first name.
    is_marked = os.name == "nt" and not text.isascii()
    with whole_file(path) as file:
        file.write(text.encode("utf-8-sig" if is_marked else "utf-8", "replace"))


def _joined(lines: Sequence[Sequence[str]], separator: str) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL, lineterminator="\n")
    # Python 3.10 can neither write a null character to such a file nor read one.
    writer.writerows(
        [cell.replace("\0", "\N{REPLACEMENT CHARACTER}") for cell in line] for line in lines
    )
    return text.getvalue()


def _type_of(column: InputColumn) -> str:
    values = list(dict.fromkeys(map(_category, column.values)))
    if 2 <= len(values) <= _MOST_LISTED and all(map(_LISTABLE.fullmatch, values)):
        return " ".join(value.replace(" ", "\\ ") for value in values)
    return _TYPES[column.kind]


def _category(name: str) -> str:
    """Add an invisible character to a category, such as "NA", that Orange would take for a gap."""
    return f"{name.strip()}\N{ZERO WIDTH SPACE}" if name and name.strip() in MISSING else name


def _texts(column: InputColumn, piece: Any) -> list[str]:
    """Return a column's cells for Orange: the source's own, wherever Orange reads those."""
    if column.kind == CATEGORICAL:
        codes = np.nan_to_num(column.numbers(piece), nan=-1).astype(np.intp)
        return list(np.array([*column.values, ""], dtype=object)[codes])
    cells = column.source_cells(piece)
    if column.kind == TEXT:
        places, names = coded(cells)
        return list(np.array([*names, ""], dtype=object)[places])
    # Arrow's whole numbers would become text by way of floats.
    texts = cells.astype(str if cells.dtype.kind == "f" else object).map(str).str.replace(",", ".")
    texts = texts.str.removesuffix(" 00:00:00") if cells.dtype.kind == "M" else texts
    return list(map(partial(_readable, column.kind), texts, column.numbers(piece).tolist()))


def _readable(kind: str, text: str, number: float) -> str:
    if not np.isfinite(number):
        return ""
    if _READABLE[kind].fullmatch(text):
        return text
    if kind == TIME:
        # Orange opens only the years from 1 to 9999.
        number = min(max(number, -62_135_596_800), 253_402_300_799)
        unit: Any = "us" if number % 1 else "s" if number % 86400 else "D"
        return str(np.datetime_as_string(np.datetime64(round(number * 1e6), "us"), unit))
    return repr(number).removesuffix(".0")
