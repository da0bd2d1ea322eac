"""Find the files that the user named, and open them as one table of Arrow partitions."""

import glob
import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from orangecontrib.cliff.large.cluster import Source, piece_rows
from orangecontrib.cliff.large.csv_files import open_csv
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.schema.spelling import match_names
from orangecontrib.cliff.schema.values import Shape, in_order, shape_of
from orangecontrib.cliff.schema.wording import listed

_DATA = re.compile(r"(?i).*\.(parquet|parq|pq|(csv|tsv)(\.(gz|bz2|xz|zip))?)")
# What Spark, Dask and file managers put beside the data.
_BOOKKEEPING = re.compile(
    r"_SUCCESS|_(common_)?metadata|_(started|committed)_.*|\.DS_Store|.*\.crc"
)
# Such a table's log tells which of its files still count.
_LOGS = {
    "_delta_log": "a Delta Lake",
    ".hoodie": "a Hudi",
    "metadata/*.metadata.json": "an Iceberg",
}
_PIECE_BYTES = 1 << 24
_HEAD_ROWS = 100
# pandas and Dask store an index without a name in such a column.
_INDEX = re.compile(r"__(index_level_\d+|null_dask_index)__")
_PLAIN = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}

# Only after this does Arrow know pandas's periods, which it would read as numbers.
pa.array(pd.PeriodIndex([], freq="D").array)


def open_files(inputs: Sequence[str], encoding: str, block_size: int) -> Source:
    """Open files that have the same columns as one table, without reading their rows."""
    notes: dict[str, str] = {}
    files = _find_files(inputs, notes)
    is_parquet, *others = set(map(_is_parquet, files))
    if others:
        raise InputError("The input has both CSV and Parquet files.", "Name one kind by a pattern.")
    names: list[str] = []
    partitions: list[Any] = []
    raw = set()
    texts = set()
    for path, cells in files.items():
        with _reading(path):
            if is_parquet:
                schema, blocks = _parquet_blocks(path, block_size)
                own = schema.names
                unparsed = set() if partitions else _dated_texts(path, schema)
                texts |= {field.name for field in schema if "string" in str(field.type)}
            else:
                own, blocks = open_csv(path, encoding, block_size, notes)
                unparsed = set(own)
        cells = {name: cell for name, cell in cells.items() if name not in own}
        own = [*own, *cells]
        unparsed.update(cells)
        names = names or [name for name in own if not _INDEX.fullmatch(name)]
        places = _places(path, names, own)
        raw |= {at for at, place in enumerate(places) if own[place] in unparsed}
        partitions += [partial(_read, path, block, cells, places, names) for block in blocks]
    return Source(partitions, names, frozenset(raw), frozenset(texts), list(files), notes)


def _find_files(inputs: Sequence[str], notes: dict[str, str]) -> dict[Path, dict[str, str]]:
    """Return the files in order, each with the cells in its folders' names, such as year=2024.

    Only folders below the one that the user named count. What is skipped goes into `notes`.
    """
    named: list[str] = []
    skipped: list[str] = []
    roots = []
    for name in map(os.path.expanduser, inputs):
        matches = [name] if os.path.exists(name) else glob.glob(name, recursive=True)
        fixed = name if matches == [name] else os.path.dirname(re.split(r"[*?[]", name)[0])
        roots.append(root := os.path.abspath(fixed))
        found = [each for each in matches if not os.path.isdir(each)]
        for folder in filter(os.path.isdir, map(os.path.abspath, matches)):
            for parent, folders, files in os.walk(folder, onerror=_refuse_folder):
                skipped += filter(os.path.islink, (os.path.join(parent, each) for each in folders))
                for path in (os.path.join(parent, file) for file in files):
                    is_hidden = re.search(r"[/\\][._]", path.removeprefix(root))
                    (found if _DATA.fullmatch(path) and not is_hidden else skipped).append(path)
        if not found:
            cure = "Check the name. In a folder, only names that end like .csv or .parquet count."
            raise InputError(f"There is no CSV or Parquet file at '{name}'.", cure)
        named += map(os.path.abspath, found)
    once = {os.path.realpath(path): path for path in named if not _is_bookkeeping(path)}
    paths = list(map(Path, in_order(once.values() or named)))
    if roots != [str(paths[0])]:
        _refuse_logs(paths)
    if skipped := [os.path.basename(path) for path in skipped if not _is_bookkeeping(path)]:
        notes["skipped"] = (
            "Skipped, as hidden, linked or not named like CSV or Parquet: "
            f"{listed(in_order(skipped))}. To read one, name it as an input."
        )
    # Unlike commonpath, this takes paths on several drives.
    n_shared = len(os.path.commonprefix([Path(root).parts for root in roots]))  # noqa: RUF071
    return {path: _cells_in(path.parts[n_shared:-1]) for path in paths}


def _is_bookkeeping(path: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(os.path.basename(path)))


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"Cannot read '{error.filename}': {error.strerror}.")


def _refuse_logs(paths: Sequence[Path]) -> None:
    for folder in {parent for path in paths for parent in path.parents}:
        for pattern, kind in _LOGS.items():
            if glob.glob(os.path.join(glob.escape(str(folder)), pattern)):
                raise InputError(
                    f"The folder '{folder}' is {kind} table, whose files may hold deleted rows.",
                    "Export the table to plain Parquet.",
                )


def _cells_in(folders: Sequence[str]) -> dict[str, str]:
    # Arrow's and Dask's readers would turn zip=01234 into a number, and do none of this for CSV.
    pairs = [map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder]
    return {name: cell.replace("__HIVE_DEFAULT_PARTITION__", "") for name, cell in pairs}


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
    return start == b"PAR1" or path.suffix.lower() in (".parquet", ".parq", ".pq")


def _parquet_blocks(path: Path, block_size: int) -> tuple[Any, list[Any]]:
    """Return a file's schema, and a reader for each run of its row groups."""
    with pq.ParquetFile(path) as file:
        schema = file.schema_arrow
        footer = file.metadata
    sizes = [0, *(footer.row_group(at).total_byte_size for at in range(footer.num_row_groups))]
    runs = np.cumsum(sizes)[:-1] // block_size
    groups = [np.flatnonzero(runs == run).tolist() for run in np.unique(runs)]
    n_rows = min(piece_rows(len(schema)), footer.num_rows * _PIECE_BYTES // (sum(sizes) + 1) + 1)
    return schema, [partial(_row_groups, path, each, n_rows) for each in groups]


def _dated_texts(path: Path, schema: Any) -> set[str]:
    """Return the text columns that begin with dates, as after converting a CSV file."""
    names = [field.name for field in schema if str(field.type).endswith(("string", "string_view"))]
    with pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
        head = next(file.iter_batches(_HEAD_ROWS, columns=names), None)
    columns = {} if head is None else head.to_pydict()
    shapes = {name: set(map(shape_of, filter(None, cells))) for name, cells in columns.items()}
    return {name for name in shapes if shapes[name] - {Shape.GAP} == {Shape.DATE}}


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
    path: Path, block: Any, cells: dict[str, str], places: list[int], names: list[str], notes: Any
) -> Iterator[Any]:
    """Yield a partition's tables, with the first file's columns and the cells of its folders."""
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
