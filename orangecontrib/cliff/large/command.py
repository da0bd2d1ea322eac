"""The `orange-cliff` command."""

import io
import signal
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from typing import TextIO

from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.export.saving import drafts_beside
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.large.options import parse

_BAR = 30


class _ProgressBar:
    """Draws a bar in a terminal, and writes a line for each fifth of the work in a log."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._shown = stream, -1
        self._is_live = stream.isatty()

    def __call__(self, share: float) -> None:
        percent = int(100 * share) if self._is_live else int(5 * share) * 20
        if percent > self._shown:
            self._shown = percent
            bar = f"\r[{'#' * (percent * _BAR // 100):<{_BAR}}] {percent:3} %"
            self._stream.write(bar if self._is_live else f"{percent} % done\n" * (percent > 0))
            self._stream.flush()

    def close(self) -> None:
        if self._is_live and self._shown >= 0:
            self._stream.write(f"\r{'':{_BAR + 8}}\r")


@contextmanager
def _interruptible(progress: Progress) -> Iterator[Progress]:
    """Make Ctrl-C, a hang-up or being told to stop, raise KeyboardInterrupt without fail.

    Python drops an exception that strikes in a destructor, and Dask's futures have those. The
    callback that this yields then raises it again.
    """
    received = []

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        # A closed terminal hangs up twice, and the second time must not stop the cleaning up.
        if len(received) == 1 or number == signal.SIGINT:
            raise KeyboardInterrupt

    def checked(share: float) -> None:
        if received:
            raise KeyboardInterrupt
        progress(share)

    numbers = [signal.SIGINT, signal.SIGTERM]
    # Windows has no hang-up, and nohup asks that it be ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    with ExitStack() as stack:
        for number in numbers:
            stack.callback(signal.signal, number, signal.signal(number, interrupt))
        yield checked


def main(argv: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    for stream in sys.stdout, sys.stderr:
        # A class name must not end the run just because the console cannot show it.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    bar = _ProgressBar(sys.stderr)
    try:
        with _interruptible(bar) as progress, closing(bar):
            summary = _run(parse(argv), progress)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    except InputError as error:
        return _fail(error.worded(for_command=True))
    except ImportError as error:
        cure = 'Install the extra with: pip install "Orange3-CLIFF[dask]"'
        return _fail(f"Large files need Dask, and {error.name or 'a part'} is missing. {cure}")
    print(summary)
    return 0


def _fail(message: str, status: int = 1) -> int:
    print("orange-cliff:", *message.splitlines(), file=sys.stderr)
    return status


def _run(options: Namespace, progress: Progress) -> str:
    started = time.perf_counter()
    # These are imported only now, so that --help is quick and works without the extra.
    for name in "dask", "distributed", "pyarrow":
        import_module(name)
    from pyarrow import ArrowException

    from orangecontrib.cliff.large.jobs import Job

    job = Job(options, progress, started)
    for draft in drafts_beside(job.output):
        cure = "Unless that run is still going, delete it."
        print(f"An unfinished run left '{draft}', which may hold rows. {cure}", file=sys.stderr)
    try:
        return f"{getattr(job, options.command)()}\nWrote {job.output}."
    except (OSError, ArrowException) as error:
        detail = " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")
        raise InputError(f"Cannot write '{job.output}': {detail}.") from None
