"""Find the files that the user's names, folders and patterns stand for."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.schema.values import in_order
from orangecontrib.cliff.schema.wording import listed

PARQUET = (".parquet", ".parq", ".pq")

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


def find_files(inputs: Sequence[str], notes: dict[str, str]) -> dict[Path, dict[str, str]]:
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
