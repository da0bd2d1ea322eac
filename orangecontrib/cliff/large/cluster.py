"""Start Dask workers or join a cluster, and have them make passes over a table's partitions."""

import logging
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import dask
from distributed import Client, KilledWorker, LocalCluster, as_completed, default_client
from distributed.comm import CommClosedError
from distributed.system import MEMORY_LIMIT
from joblib import cpu_count

from orangecontrib.cliff.core.arrays import slices
from orangecontrib.cliff.core.work import Progress, limit_threads
from orangecontrib.cliff.large.errors import InputError

_Result = TypeVar("_Result")

# A partition is worked on in pieces of this many cells, which bounds the copies made of it.
_PIECE_CELLS = 1 << 20
# Without a cluster, this many partitions are computed at a time.
_GROUP = 32
_LOOPBACK = "127.0.0.1"
_MOST_WORKERS = 8
_WORKER_BYTES = 1 << 30
_WAIT_SECONDS = 30
_SETTINGS = {
    # Dask's log is for those who run clusters. Whatever stops the work comes back as an error.
    "logging.distributed": "critical",
    "distributed.admin.large-graph-warning-threshold": "1 GB",
    # A worker reads the next partition only when it is done with the last.
    "distributed.scheduler.worker-saturation": 1.0,
    # Rows that were spilled to the disk would outlast a run that is killed.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    # A worker that pauses for lack of memory has nothing to spill, so it would wait for ever.
    "distributed.worker.memory.pause": False,
    # With Dask's own setting, each scratch array is fetched from the system anew, which is slow.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 32_000_000,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 16_000_000,
    # Arrow's own allocator keeps what it has freed, and NumPy cannot use that.
    "distributed.nanny.pre-spawn-environ.ARROW_DEFAULT_MEMORY_POOL": "system",
}


@contextmanager
def connect(workers: int | None, memory_limit: int | None, scheduler: str | None) -> Iterator[Any]:
    """Make a client the current one, and on leaving stop whatever was started for it.

    Parameters
    ----------
    workers : int or None
        The number of local workers. By default there is one for each core that the process may
        use, up to eight, as far as each can have a gigabyte.
    memory_limit : int or None
        The bytes that each may use. By default they share the computer's memory.
    scheduler : str or None
        The address of a cluster to use instead. That cluster is left running.
    """
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            yield _join(scheduler, stack) if scheduler else _start(workers, memory_limit, stack)
        except KilledWorker:
            cause = "The workers were stopped again and again, probably for lack of memory."
            raise InputError(cause, "Raise {memory_limit}, or lower {block_size}.") from None
        except (CancelledError, CommClosedError):
            raise InputError("The connection to the scheduler was lost.", "Run it again.") from None


def _start(workers: int | None, memory_limit: int | None, stack: ExitStack) -> Any:
    affordable = max(MEMORY_LIMIT // (memory_limit or _WORKER_BYTES), 1)
    scratch = tempfile.TemporaryDirectory(prefix="orange-cliff-", ignore_cleanup_errors=True)
    # A terminal sends Ctrl-C to the workers too. Dask would restart them while we stop them,
    # so they ignore it: by inheritance while they start, and by `preload` from then on.
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        cluster = LocalCluster(
            n_workers=workers or min(cpu_count(), _MOST_WORKERS, affordable),
            threads_per_worker=1,
            memory_limit=memory_limit or "auto",
            host=_LOOPBACK,
            dashboard_address=None,
            # Even without a dashboard, the scheduler serves a few pages on a port of its own.
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
            local_directory=stack.enter_context(scratch),
            silence_logs=logging.CRITICAL,
            preload=["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"],
        )
        return stack.enter_context(Client(stack.enter_context(cluster)))
    finally:
        signal.signal(signal.SIGINT, before)


def _join(address: str, stack: ExitStack) -> Any:
    try:
        client = stack.enter_context(Client(address))
    except (OSError, ValueError):
        cause = f"No Dask scheduler answers at {address!r}."
        raise InputError(cause, "Check the address, or leave out {scheduler}.") from None
    try:
        client.wait_for_workers(1, timeout=_WAIT_SECONDS)
    except TimeoutError:
        raise InputError(f"The scheduler at {address!r} has no workers.", "Start some.") from None
    try:
        # A lambda travels by value, so a worker can run it without having this module.
        client.run(lambda name: bool(import_module(name)), f"{__package__}.table")
    except ImportError as error:
        cause = f"A worker of the cluster cannot load the add-on: {error}."
        raise InputError(cause, "Install Orange3-CLIFF[dask] on every worker.") from None
    return client


@dataclass(frozen=True)
class Source:
    """A table in partitions, which give the same rows each time."""

    #: Each is a delayed DataFrame, or a function that takes `notes` and yields Arrow tables.
    partitions: list[Any]
    names: list[str]
    #: The columns of text from a CSV file or from folders' names, whose types must be worked out.
    raw: frozenset[int] = frozenset()
    #: The names of the columns that a Parquet file declares as text.
    texts: frozenset[str] = frozenset()
    files: Sequence[Path] = ()
    #: What the user should know about the files, a sentence for each topic. A pass adds to it.
    notes: dict[str, str] = field(default_factory=dict)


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
) -> _Result:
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
    object
        The combined result. A table in which no piece has one is refused.
    """

    def joined(one: Any, other: Any) -> Any:
        if one is None or other is None:
            return other if one is None else one
        return combine(one, other)

    def fold_pieces(partition: Any, number: int) -> Any:
        total = None
        offset = 0
        notes: dict[str, str] = {}
        for table in partition(notes) if callable(partition) else [partition]:
            for rows in slices(len(table), piece_rows(table.shape[1])) if len(table) else ():
                piece = getattr(table, "iloc", table)[rows]
                total = joined(total, work(piece, number, offset))
                offset += len(piece)
        return total, notes

    # As one node of the graph, the work and its data travel to each worker only once.
    shared = dask.delayed([fold_pieces], traverse=False)
    run = dask.delayed(_run, name="cliff-pass")
    tasks = [run(shared, frame, number) for number, frame in enumerate(source.partitions)]
    total: _Result | None = None
    with closing(_results(tasks)) as results:
        for done, (result, notes) in enumerate(results, 1):
            source.notes.update(notes)
            total = joined(total, result)
            progress(done / len(tasks))
    if total is None:
        raise InputError("The input has no rows.", "Check the files, and any filter on them.")
    return total


def _run(shared: list[Callable[[Any, int], Any]], frame: Any, number: int) -> Any:
    # Dask has already given each processor a thread.
    with limit_threads(1):
        return shared[0](frame, number)


def _results(tasks: list[Any]) -> Any:
    """Yield the tasks' results in any order, without holding them all."""
    try:
        client = default_client()
    except ValueError:
        client = None
    if client is None:
        for group in slices(len(tasks), _GROUP):
            yield from dask.compute(*tasks[group])
        return
    pending = set(client.compute(tasks))
    try:
        for future in as_completed(pending):
            yield future.result()
            pending.remove(future)
    finally:
        # After an error, someone else's cluster must not go on working for us.
        for future in pending:
            future.release()
