"""Find the input's files, and open them with Dask's readers."""

import glob
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from orangecontrib.cliff.columns.spelling import match_names
from orangecontrib.cliff.columns.values import in_order
from orangecontrib.cliff.columns.wording import listed
from orangecontrib.cliff.large.dialects import HEAD_BYTES, Dialect, dialect_of
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.large.passes import Source

_PARQUET = (".parquet", ".parq", ".pq")
_TEXT = tuple(
    kind + packing for kind in (".csv", ".tsv") for packing in ("", ".gz", ".bz2", ".xz", ".zip")
)


def find_files(inputs: Sequence[str]) -> list[Path]:
    """Return the files that names, folders and patterns stand for, each once."""
    files = []
    for name in map(os.path.expanduser, inputs):
        if Path(name).is_dir():
            found = [
                str(path)
                for path in Path(name).rglob("*")
                if path.name.lower().endswith(_PARQUET + _TEXT)
                and not any(part.startswith((".", "_")) for part in path.relative_to(name).parts)
            ]
        else:
            found = [name] if Path(name).exists() else glob.glob(name, recursive=True)
        if not (found := [each for each in found if Path(each).is_file()]):
            raise InputError(f"There is no CSV or Parquet file at {name!r}.", "Check the name.")
        files += [os.path.abspath(each) for each in found]
    return list(map(Path, in_order(set(files))))


def open_files(files: Sequence[Path], encoding: str, block_size: int) -> Source:
    """Open files that have the same columns as one table, without reading their rows."""
    is_parquet = [_is_parquet(path) for path in files]
    if all(is_parquet):
        return _open_parquet(files, block_size)
    if any(is_parquet):
        raise InputError("The input has both CSV and Parquet files.", "Name one kind by a pattern.")
    partitions, names = [], None
    for path in files:
        with _reading(path):
            dialect = dialect_of(path, encoding)
            names = dialect.names if names is None else names
            places = _places(path, names, dialect.names)
            blocks = _blocks(path, dialect, encoding, block_size)
        tidy = dask.delayed(_tidied, name="cliff-tidy")
        partitions += [tidy(block, str(path), places) for block in blocks]
    return Source(partitions, names or [], is_text=True)


def _is_parquet(path: Path) -> bool:
    with _reading(path), path.open("rb") as file:
        start = file.read(4)
    if path.suffix.lower() in (".xls", ".xlsx", ".ods"):
        raise InputError(f"The file {str(path)!r} is a spreadsheet.", "Save it as CSV.")
    return start == b"PAR1" or path.suffix.lower() in _PARQUET


def _open_parquet(files: Sequence[Path], block_size: int) -> Source:
    partitions, names = [], None
    for path in files:
        # Each file is opened alone, or Dask would force the first one's types on the others.
        with _reading(path):
            data = dd.read_parquet(
                [_literal(path)],
                index=False,
                split_row_groups="adaptive",
                blocksize=block_size,
                dataset={"partitioning": "hive"},
                arrow_to_pandas={"types_mapper": _uncopied},
            )
        own = [str(name) for name in data.columns]
        names = names or [name for name in own if not name.startswith("__")]
        places = _places(path, names, own, spare=[name for name in own if name.startswith("__")])
        pick = dask.delayed(_picked, name="cliff-pick")
        partitions += [pick(block, places) for block in data.to_delayed()]
    return Source(partitions, names or [])


def _uncopied(kind: Any) -> Any:
    """Leave numbers in Arrow's memory. As NumPy's, Dask would copy them three times."""
    return pd.ArrowDtype(kind) if pa.types.is_floating(kind) or pa.types.is_integer(kind) else None


def _places(path: Path, names: list[str], own: list[str], spare: Sequence[str] = ()) -> Any:
    """Return where a file has the columns of the first file."""
    places = np.arange(len(own)) if own == names else match_names(names, own)
    unmatched = [name for name, place in zip(names, places, strict=True) if place < 0]
    unmatched += [own[place] for place in np.setdiff1d(range(len(own)), places)]
    if unmatched := [name for name in unmatched if name not in spare]:
        raise InputError(
            f"The file {str(path)!r} and the first file do not share {listed(unmatched)}.",
            "All files must have the same columns.",
        )
    return places


def _literal(path: Path) -> str:
    """Return a path that Dask does not take for a pattern."""
    return glob.escape(str(path))


def _blocks(path: Path, dialect: Dialect, encoding: str, block_size: int) -> list[Any]:
    """Read every cell as text, since a column's type is known only once all of it was seen."""
    is_whole = path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip", ".zst", ".lz4")
    is_whole |= not "a\n".encode(encoding).endswith(b"a\n")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Unexpected behavior can result from passing skiprows")
        data = dd.read_csv(
            [_literal(path)],
            blocksize=None if is_whole else block_size,
            sample=HEAD_BYTES,
            sep=dialect.separator,
            lineterminator=dialect.line_end,
            encoding=encoding,
            header=None,
            skiprows=dialect.skipped,
            # The spare column shows if a row has more cells than the header.
            names=[str(place) for place in range(len(dialect.names) + 1)],
            dtype=str,
            na_filter=False,
            skipinitialspace=True,
        )
    return list(data.to_delayed())


def _picked(frame: Any, places: Any) -> Any:
    return frame if np.array_equal(places, range(frame.shape[1])) else frame.iloc[:, places]


def _tidied(frame: Any, path: str, places: Any) -> Any:
    """Drop the rows with nothing in them, and refuse those with too many cells."""
    filled = frame.ne("").to_numpy(dtype=bool, na_value=False)
    if filled[:, -1].any() or (len(frame) and frame.index.dtype.kind != "i"):
        row = frame.iloc[int(filled[:, -1].argmax())]
        raise InputError(
            f"A row of {path!r} has more cells than the header: {listed(row.tolist(), 8)}.",
            "Put quotes around cells that hold the separator. " + _LINE_BREAKS,
        )
    return frame.iloc[filled.any(axis=1), places]


_LINE_BREAKS = (
    "If quoted cells hold line breaks, save the file as Parquet, or read it whole with "
    "a {block_size} above its size."
)


def reading_error(error: BaseException, where: str) -> InputError | None:
    """Word an error of the file system or of a reader; None if it is something else."""
    detail = " ".join(str(error).split())[:300].rstrip(".")
    if isinstance(error, UnicodeError):
        cure = "Save it as UTF-8, or name its {encoding}, such as cp1252 or utf-16."
        return InputError(f"The text of {where} is in another encoding, or has null bytes.", cure)
    if isinstance(error, pd.errors.ParserError) or "EOF encountered" in detail:
        if "EOF" in detail:
            return InputError(f"A quoted cell in {where} seems to have no end.", _LINE_BREAKS)
        cure = "Put quotes around cells that hold the separator. " + _LINE_BREAKS
        return InputError(f"A row of {where} has more cells than the header ({detail}).", cure)
    if isinstance(error, OSError | EOFError | pa.ArrowException):
        return InputError(f"Cannot read {where}: {detail}.")
    return None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        where, detail = repr(str(path)), " ".join(str(error).split())[:300]
        raise reading_error(error, where) or InputError(f"Cannot read {where}: {detail}") from None
