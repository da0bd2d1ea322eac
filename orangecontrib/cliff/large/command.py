"""The `orange-cliff` command: its options, its progress bar, and how it starts and stops."""

import argparse
import codecs
import io
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn, TextIO

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.core.selection.quota import SHARES
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.export.saving import drafts_beside
from orangecontrib.cliff.large.errors import TABLES, TYPES, InputError, check_output, find_column

_BAR = 30
#: Each command's purpose, how the name of its output can end, and an example.
_COMMANDS = {
    "reduce": (
        "Choose a few rows that stand for all rows of a large table, for Orange to open.",
        TABLES,
        "sales.csv --target churn --count 3000 --output sales.tab",
    ),
    "learn": (
        "Fit a case model to a large table, print its cards, and save it for Load Model.",
        (".pkcls",),
        "sales.csv --target churn --output churn.pkcls",
    ),
    "predict": (
        "Write all rows of a large table with the predictions of a saved case model.",
        (".parquet", ".csv"),
        "churn.pkcls customers.csv --output scored.csv",
    ),
}


def main(argv: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    for stream in sys.stdout, sys.stderr:
        # A class name must not end the run just because the console cannot show it.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    bar = _ProgressBar(sys.stderr)
    try:
        with _interruptible(bar) as progress, closing(bar):
            summary = _run(_parse(argv), progress)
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


def _run(options: argparse.Namespace, progress: Progress) -> str:
    started = time.perf_counter()
    # These are imported only now, so that --help is quick and works without the extra.
    for name in "dask", "distributed", "pyarrow":
        import_module(name)
    from pyarrow import ArrowException

    from orangecontrib.cliff.large import cluster, input_files, learning, predicting, reducing

    if options.command == "predict":
        # This loads Orange, which the workers must not do.
        options.model = import_module("orangecontrib.cliff.model_files").open_model(options.model)
    source = input_files.open_files(options.input, options.encoding, options.block_size)
    check_output(options.output, _COMMANDS[options.command][1], source.files)
    # A misspelt name should not have to wait for the workers to start.
    for name in filter(None, [getattr(options, "target", None), *options.types]):
        find_column(source.names, name)
    for draft in drafts_beside(options.output):
        cure = "Unless that run is still going, delete it."
        print(f"An unfinished run left '{draft}', which may hold rows. {cure}", file=sys.stderr)
    progress(0)
    run = {"reduce": reducing.run, "learn": learning.run, "predict": predicting.run}
    workers = cluster.connect(options.workers, options.memory_limit, options.scheduler)
    try:
        lines = run[options.command](source, options, workers, progress)
    except (OSError, ArrowException) as error:
        detail = " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")
        raise InputError(f"Cannot write '{options.output}': {detail}.") from None
    summary = "\n".join(filter(None, lines))
    return f"{summary} in {time.perf_counter() - started:.1f} s.\nWrote {options.output}."


class _ProgressBar:
    """Draws a bar in a terminal, and writes a line for each fifth of the work in a log."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._shown = -1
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


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Say what is wrong in one line, without the usage."""
        self.exit(2, f"orange-cliff: {message}. See {self.prog} --help.\n")


def _option(wanted: str, convert: Callable[[str], Any]) -> Callable[[str], Any]:
    """Return a converter that says what it wanted if it fails."""

    def checked(text: str) -> Any:
        try:
            return convert(text)
        except (ValueError, LookupError):
            raise argparse.ArgumentTypeError(f"must be {wanted}, not {text!r}") from None

    return checked


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _whole(text: str) -> int:
    return arguments.whole("", int(text))


def _share(text: str) -> float:
    return arguments.keep(float(text[:-1]) / 100 if text.endswith("%") else float(text))


def _size(least: str) -> Callable[[str], Any]:
    def convert(text: str) -> int:
        from dask.utils import parse_bytes

        return arguments.whole("", parse_bytes(text), parse_bytes(least))

    return _option(f"a size of at least {least}, with its unit", convert)


def _type(text: str) -> tuple[str, str]:
    column, kind = text.rsplit("=", 1)
    return column, arguments.choice("", kind, TYPES)


def _cutoff(text: str) -> dict[str, float]:
    name, share = text.rsplit("=", 1)
    return {name: _share(share)}


_WHOLE = _option("a whole number of at least 1", _whole)
_WHOLE_OR_AUTO = _option("a whole number or auto", lambda it: it if it == "auto" else _whole(it))


def _parse(argv: list[str] | None) -> argparse.Namespace:
    """Read the command line. A mistake in it ends the program with status 2."""
    parser = _Parser(prog="orange-cliff", description="Orange3-CLIFF beyond the canvas.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (purpose, endings, example) in _COMMANDS.items():
        epilog = f"Example: orange-cliff {name} {example}"
        command = commands.add_parser(name, help=purpose, description=purpose, epilog=epilog)
        add = command.add_argument
        if name == "predict":
            about = "a .pkcls file that you trust, as it can run code"
            add("model", type=_path, metavar="MODEL", help=about)
        about = "a CSV or Parquet file, a folder or a pattern"
        add("input", nargs="+", metavar="INPUT", help=about)
        about = f"the {' or '.join(endings[:2])} file to write"
        add("--output", "-o", type=_path, required=True, metavar="FILE", help=about)
        if name != "predict":
            _add_training(command.add_argument_group("what to keep"), name == "learn")
        _add_shared(command)
    options = parser.parse_args(argv)
    if options.scheduler is not None and (options.workers or options.memory_limit):
        command = commands.choices[options.command]
        command.error("--workers and --memory-limit are for local workers, not for --scheduler")
    options.types = dict(options.type)
    if options.command == "learn":
        if both := set(options.rising) & set(options.falling):
            commands.choices["learn"].error(f"{min(both)!r} cannot be both rising and falling")
        options.monotonic_cst = dict.fromkeys(options.rising, 1) | dict.fromkeys(
            options.falling, -1
        )
        options.validate = True
    return options


def _add_training(group: Any, is_model: bool) -> None:
    add = group.add_argument
    add("--target", required=is_model, metavar="COLUMN", help="the classes, or a number to predict")
    about = "rows in the sample (default: 300,000, and fewer beyond 20 features)"
    add("--sample-size", type=_WHOLE, metavar="N", help=about)
    if is_model:
        about = "the most cases to keep (default: auto)"
        add("--count", type=_WHOLE_OR_AUTO, default="auto", metavar="N", help=about)
        about = "the most traits in all (default: auto)"
        add("--traits", type=_WHOLE_OR_AUTO, default="auto", metavar="N", help=about)
        cutoff = _option("CLASS=PROBABILITY, such as bad=0.17", _cutoff)
        about = "of two classes, predict this one from this probability on"
        add("--cutoff", type=cutoff, metavar="CLASS=P", help=about)
        about = "more of this column always {} the number, or favours the class that sorts {}"
        for flag, words in ("--rising", ("raises", "last")), ("--falling", ("lowers", "first")):
            add(flag, action="append", default=[], metavar="COLUMN", help=about.format(*words))
        return
    add = group.add_mutually_exclusive_group().add_argument
    add("--count", type=_WHOLE, metavar="N", help="rows to keep (default: 15%%, up to 10,000)")
    share = _option("a share above 0 and at most 1, such as 0.01 or 1%", _share)
    add("--keep", type=share, metavar="SHARE", help="the share to keep, such as 0.01 or 1%%")
    add = group.add_argument
    about = "keep only the K best features; 'auto' finds K (default: keep all)"
    add("--features", type=_WHOLE_OR_AUTO, metavar="K", help=about)
    about = "coverage, the default, is the most accurate; the other two need classes"
    add("--method", choices=METHODS, default="coverage", help=about)
    about = "whether classes get rows as needed (the default), as in the data, or equally"
    add("--shares", choices=SHARES, default="needed", help=about)


def _add_shared(command: Any) -> None:
    add = command.add_argument_group("how to read").add_argument
    kind = _option("COLUMN=numeric, COLUMN=categorical or COLUMN=text", _type)
    about = "declare a column numeric, categorical or text; text, such as an ID, chooses no rows"
    add("--type", type=kind, action="append", default=[], metavar="COLUMN=TYPE", help=about)
    encoding = _option("an encoding, such as cp1252", lambda name: codecs.lookup(name).name)
    add("--encoding", type=encoding, default="utf-8", help="of CSV files (default: utf-8)")
    about = "read at a time (default: 16MB)"
    add("--block-size", type=_size("1kB"), default=16_000_000, metavar="SIZE", help=about)

    add = command.add_argument_group("where to run").add_argument
    add("--workers", type=_WHOLE, metavar="N", help="local workers (default: one a core, up to 8)")
    # A worker takes about 200 MB before it has read a row.
    add("--memory-limit", type=_size("300MB"), metavar="SIZE", help="for each worker, such as 2GB")
    add("--scheduler", metavar="ADDRESS", help="use this Dask cluster instead of local workers")
