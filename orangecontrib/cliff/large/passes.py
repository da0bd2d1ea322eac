"""One pass over the partitions of a table, run by Dask."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple, TypeVar

import dask
from distributed import as_completed, default_client

from orangecontrib.cliff.core.arrays import slices
from orangecontrib.cliff.core.work import Progress, limit_threads

_Result = TypeVar("_Result")

# A partition is worked on in pieces of this many cells, which bounds the copies made of it.
_PIECE_CELLS = 1 << 20
# Without a cluster, this many partitions are computed at a time.
_GROUP = 32


class Source(NamedTuple):
    """A table in partitions.

    Attributes
    ----------
    partitions : list of Delayed
        Each gives a pandas DataFrame, the same one each time.
    names : list of str
        The names of their columns.
    is_text : bool
        Whether the cells are raw text from a CSV file, whose types must be worked out.
    """

    partitions: list[Any]
    names: list[str]
    is_text: bool = False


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
        Takes a DataFrame, its partition's number and its first row's place in that partition.
        It may return None.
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
        for done, result in enumerate(results, 1):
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


def _fold_pieces(work: Any, combine: Any, frame: Any, number: int) -> Any:
    total = None
    for rows in slices(len(frame), _PIECE_CELLS // max(frame.shape[1], 1)):
        if rows.stop > rows.start:
            total = _joined(combine, total, work(frame.iloc[rows], number, rows.start))
    return total


def _joined(combine: Any, one: Any, other: Any) -> Any:
    if one is None or other is None:
        return other if one is None else one
    return combine(one, other)
