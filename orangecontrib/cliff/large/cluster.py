"""Start Dask workers on this computer, or join a cluster."""

import logging
import signal
import tempfile
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import dask
from distributed import Client, KilledWorker, LocalCluster
from distributed.comm import CommClosedError
from distributed.system import MEMORY_LIMIT
from joblib import cpu_count

from orangecontrib.cliff.large.errors import InputError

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


def check_shared(client: Any, folder: Path) -> None:
    """Refuse a cluster whose workers cannot hand us files through a folder that is ours alone."""
    try:
        for path in client.run(_leave_file, folder).values():
            path.read_bytes()
    except OSError as error:
        raise InputError(
            f"The workers cannot share a private folder in '{folder.parent}': {error.strerror}.",
            "Run the command as the same user as they do, with the output in a folder that has "
            "the same path for all, or leave out {scheduler}.",
        ) from None


def _leave_file(folder: Path) -> Path:
    path = folder / uuid.uuid4().hex
    path.touch()
    return path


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
