"""Progress, cancelling and threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

#: Takes the share of the work done. An exception from it cancels the work.
Progress: TypeAlias = Callable[[float], object]

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Each thread holds scratch arrays, so more threads would break the bounds on memory.
_MAX_THREADS = 4
_allowed = ContextVar("allowed", default=_MAX_THREADS)


def silent(_share: float) -> None:
    """Ignore progress."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """Return a callback for the part of the work between two shares."""
    return lambda share: progress(start + share * (end - start))


@contextmanager
def limit_threads(limit: int | None) -> Iterator[None]:
    """Let the work that this thread starts use at most `limit` threads, BLAS's included.

    None sets no limit.
    """
    if limit is None:
        yield
        return
    token = _allowed.set(min(limit, _allowed.get()))
    try:
        with one_blas_thread():
            yield
    finally:
        _allowed.reset(token)


def map_threads(
    function: Callable[[_Item], _Result], items: Sequence[_Item], progress: Progress = silent
) -> list[_Result]:
    """Apply a function to each item in threads.

    Parameters
    ----------
    function : callable
        The work for one item; it should spend its time in NumPy.
    items : sequence
        The items.
    progress : callable
        Called after each item, always in the caller's thread.

    Returns
    -------
    list
        The results, in the order of the items.
    """

    def collect(results: Iterator[_Result]) -> list[_Result]:
        done = []
        for result in results:
            done.append(result)
            progress(len(done) / len(items))
        return done

    threads = min(_allowed.get(), len(items))
    # Unlike Python's own count, joblib's heeds the process's affinity and a container's quota.
    if threads < 2 or (threads := min(threads, cpu_count())) < 2:
        return collect(map(function, items))
    with one_blas_thread():
        # The pool's threads start none of their own, or the limit would multiply.
        pool = ThreadPoolExecutor(threads, initializer=_allowed.set, initargs=(1,))
        try:
            return collect(pool.map(function, items))
        finally:
            pool.shutdown(cancel_futures=True)


class _Blas:
    """Keeps BLAS's own threads from competing with ours.

    The limit is process-wide and widgets run side by side, so the first one in sets it and
    lifts it. threadpoolctl ignores all other threads until that one has left its ``with`` block.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._controller: Any = None

    @contextmanager
    def single_threaded(self) -> Iterator[None]:
        if not self._lock.acquire(blocking=False):
            yield
            return
        try:
            self._controller = self._controller or ThreadpoolController()
            with self._controller.limit(limits=1, user_api="blas"):
                yield
        finally:
            self._lock.release()


#: Holds BLAS to one thread, as a context or a decorator. Loops of small products need it: for
#: those, BLAS's threads mostly wait for each other, and on a busy machine take ten times as long.
one_blas_thread = _Blas().single_threaded
