"""One pass over the partitions of a table, run by Dask."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import dask
from distributed import as_completed, default_client

from orangecontrib.cliff.core.arrays import slices
from orangecontrib.cliff.core.work import Progress, limit_threads

_Result = TypeVar("_Result")

# A partition is worked on in pieces of this many cells, which bounds the copies made of it.
_PIECE_CELLS = 1 << 20
# Without a cluster, this many partitions are computed at a time.
_GROUP = 32


@dataclass(frozen=True)
class Source:
    """A table in partitions, which give the same rows each time.

    Attributes
    ----------
    partitions : list
        Each is a delayed DataFrame, or a function that takes `notes` and yields Arrow tables.
    names : list of str
        The names of their columns.
    raw : frozenset of int
        The columns of text from a CSV file or from folders' names, whose types must be worked out.
    files : list of Path
        The files, if there are any.
    notes : dict
        What the user should know about the files, a sentence for each topic. A pass adds to it.
    texts : frozenset of str
        The names of the columns that a Parquet file declares as text.
    """

    partitions: list[Any]
    names: list[str]
    raw: frozenset[int] = frozenset()
    files: Sequence[Path] = ()
    notes: dict[str, str] = field(default_factory=dict)
    texts: frozenset[str] = frozenset()


def piece_rows(width: int) -> int:
    """Return the number of rows in a piece."""
    return max(_PIECE_CELLS // max(width, 1), 1)


def add_each(one: tuple[Any, ...], other: tuple[Any, ...]) -> tuple[Any, ...]:
    """Combine two results that are tuples, item by item."""
    return tuple(a + b for a, b in zip(one, other, strict=True))


def fold_partitions(
    source: Source,
    work: Callable[[Any, int, int], _Result | None],
    combine: Callable[[_Result, _Result], _Result],
    progress: Progress,
) -> _Result | None:
    """Apply `work` to all rows, a piece at a time, and combine the results as they come.

    Parameters
    ----------
    source : Source
        The table.
    work : callable
        Takes a DataFrame or an Arrow table, its partition's number and its first row's place in
        that partition. It may return None.
    combine : callable
        Joins two results. Their order must not matter.
    progress : callable
        Progress callback.

    Returns
    -------
    object or None
        None if no piece had a result.
    """
    # As one node of the graph, the work and its data travel to each worker only once.
    shared = dask.delayed([partial(_fold_pieces, work, combine)], traverse=False)
    run = dask.delayed(_run, name="cliff-pass")
    tasks = [run(shared, frame, number) for number, frame in enumerate(source.partitions)]
    total = None
    with closing(_results(tasks)) as results:
        for done, (result, notes) in enumerate(results, 1):
            source.notes.update(notes)
            total = _joined(combine, total, result)
            progress(done / len(tasks))
    return total


def _results(tasks: Sequence[Any]) -> Any:
    """Yield the tasks' results in any order, without holding them all."""
    try:
        client = default_client()
    except ValueError:
        client = None
    yield from _from_threads(tasks) if client is None else _from_cluster(client, tasks)


def _from_threads(tasks: Sequence[Any]) -> Iterator[Any]:
    for group in slices(len(tasks), _GROUP):
        yield from dask.compute(*tasks[group])


def _from_cluster(client: Any, tasks: Sequence[Any]) -> Iterator[Any]:
    pending = set(client.compute(list(tasks)))
    try:
        for future in as_completed(pending):
            yield future.result()
            pending.remove(future)
    finally:
        # After an error, someone else's cluster must not go on working for us.
        for future in pending:
            future.release()


def _run(shared: list[Callable[[Any, int], Any]], frame: Any, number: int) -> Any:
    # Dask has already given each processor a thread.
    with limit_threads(1):
        return shared[0](frame, number)


def _fold_pieces(work: Any, combine: Any, partition: Any, number: int) -> Any:
    total, offset = None, 0
    notes: dict[str, str] = {}
    for table in partition(notes) if callable(partition) else [partition]:
        for rows in slices(len(table), piece_rows(table.shape[1])) if len(table) else ():
            piece = getattr(table, "iloc", table)[rows]
            total = _joined(combine, total, work(piece, number, offset))
            offset += len(piece)
    return total, notes


def _joined(combine: Any, one: Any, other: Any) -> Any:
    if one is None or other is None:
        return other if one is None else one
    return combine(one, other)
