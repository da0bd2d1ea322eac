"""Open files as one table, whose partitions are read as Arrow tables of a bounded size."""

import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from orangecontrib.cliff.large.csv_blocks import csv_blocks
from orangecontrib.cliff.large.dialects import dialect_of
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.large.files import PARQUET, find_files
from orangecontrib.cliff.large.passes import Source, piece_rows
from orangecontrib.cliff.schema.spelling import match_names
from orangecontrib.cliff.schema.wording import listed

_PIECE_BYTES = 1 << 24
# pandas and Dask store an index without a name in such a column.
_INDEX = re.compile(r"__(index_level_\d+|null_dask_index)__")
_PLAIN = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}

# Only after this does Arrow know pandas's periods, which it would read as numbers.
pa.array(pd.PeriodIndex([], freq="D").array)


def open_files(inputs: Sequence[str], encoding: str, block_size: int) -> Source:
    """Open files that have the same columns as one table, without reading their rows."""
    notes: dict[str, str] = {}
    files = find_files(inputs, notes)
    is_parquet, *others = set(map(_is_parquet, files))
    if others:
        raise InputError("The input has both CSV and Parquet files.", "Name one kind by a pattern.")
    names: list[str] = []
    partitions, raw, texts = [], set(), set()
    for path, cells in files.items():
        with _reading(path):
            if is_parquet:
                schema, blocks = _parquet_blocks(path, block_size)
                own = schema.names
                texts |= {field.name for field in schema if "string" in str(field.type)}
            else:
                dialect = dialect_of(path, encoding, notes)
                own, blocks = dialect.names, csv_blocks(path, dialect, block_size)
        cells = {name: cell for name, cell in cells.items() if name not in own}
        own = [*own, *cells]
        names = names or [name for name in own if not _INDEX.fullmatch(name)]
        places = _places(path, names, own)
        raw |= {at for at, place in enumerate(places) if own[place] in cells or not is_parquet}
        partitions += [partial(_read, path, block, cells, places, names) for block in blocks]
    return Source(partitions, names, frozenset(raw), list(files), notes, frozenset(texts))


def _is_parquet(path: Path) -> bool:
    if path.suffix.lower() in (".xls", ".xlsx", ".xlsm", ".xlsb", ".ods", ".numbers"):
        raise InputError(f"The file '{path}' is a spreadsheet.", "Save it as CSV.")
    if path.name.lower().endswith((".tar", ".tar.gz", ".tgz", ".7z", ".rar")):
        raise InputError(f"The file '{path}' is an archive.", "Unpack it, and name the folder.")
    with _reading(path), path.open("rb") as file:
        start = file.read(4)
        if start == b"PK\3\4":
            _, *others = zipfile.ZipFile(file).namelist()
            # A Mac adds a file of its own, which holds no data.
            if any(not name.startswith("__MACOSX/") for name in others):
                cause = f"The archive '{path}' holds a folder or several files."
                raise InputError(cause, "Unpack it, and name the folder.")
    return start == b"PAR1" or path.suffix.lower() in PARQUET


def _parquet_blocks(path: Path, block_size: int) -> tuple[Any, list[Any]]:
    """Return a file's schema, and a reader for each run of its row groups."""
    with pq.ParquetFile(path) as file:
        schema, footer = file.schema_arrow, file.metadata
    sizes = [0, *(footer.row_group(at).total_byte_size for at in range(footer.num_row_groups))]
    runs = np.cumsum(sizes)[:-1] // block_size
    groups = [np.flatnonzero(runs == run).tolist() for run in np.unique(runs)]
    n_rows = min(piece_rows(len(schema)), footer.num_rows * _PIECE_BYTES // (sum(sizes) + 1) + 1)
    return schema, [partial(_row_groups, path, each, n_rows) for each in groups]


def _row_groups(path: Path, groups: list[int], n_rows: int, _notes: Any) -> Iterator[Any]:
    # With a buffer, a row group is never held whole. In nanoseconds, Spark's 9999 would overflow.
    options = {"buffer_size": 1 << 16, "pre_buffer": False, "coerce_int96_timestamp_unit": "us"}
    with pq.ParquetFile(path, **options) as file:
        for batch in file.iter_batches(n_rows, groups, use_threads=False):
            # Arrow cannot pick rows from a view of text.
            fields = [f.with_type(_PLAIN.get(str(f.type), f.type)) for f in batch.schema]
            yield pa.Table.from_batches([batch]).cast(pa.schema(fields, batch.schema.metadata))


def _places(path: Path, names: list[str], own: list[str]) -> list[int]:
    """Return where a file has the columns of the first file."""
    if repeated := [name for name, n in Counter(own).items() if name and n > 1]:
        cause = f"The file '{path}' has several columns named {repeated[0]!r}."
        raise InputError(cause, "Give each a name of its own.")
    places = np.arange(len(own)) if own == names else match_names(names, own)
    unmatched = [name for name, place in zip(names, places, strict=True) if place < 0]
    unmatched += [own[place] for place in np.setdiff1d(range(len(own)), places)]
    if unmatched := [name for name in unmatched if not _INDEX.fullmatch(name)]:
        raise InputError(
            f"The file '{path}' and the first file do not share {listed(unmatched)}.",
            "All files must have the same columns.",
        )
    return list(map(int, places))


def _read(
    path: Path,
    block: Callable[[dict[str, str]], Iterator[Any]],
    cells: dict[str, str],
    places: list[int],
    names: list[str],
    notes: dict[str, str],
) -> Iterator[Any]:
    with _reading(path):
        for table in block(notes):
            constants = [pa.scalar(cell or None, pa.string()) for cell in cells.values()]
            columns = [*table.columns, *(pa.repeat(each, len(table)) for each in constants)]
            yield pa.table([columns[at] for at in places], names, metadata=table.schema.metadata)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Word whatever the file system, a decompressor or a reader raises."""
    try:
        yield
    except InputError:
        raise
    except UnicodeError:
        cause = f"The text of '{path}' is in another encoding, or has null bytes."
        cure = "Save it as UTF-8, or name its {encoding}, such as cp1252 or utf-16. "
        cure += "If it is no text at all, unpack it, or save it as CSV or Parquet."
        raise InputError(cause, cure) from None
    except Exception as error:
        detail = " ".join(str(error).split())[:300].rstrip(".")
        raise InputError(f"Cannot read '{path}': {detail}.") from None
