"""The options of the `orange-cliff` command."""

import argparse
import codecs
from collections.abc import Callable
from typing import Any, NoReturn

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.core.selection.quota import SHARES
from orangecontrib.cliff.large.errors import TYPES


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


_WHOLE = _option("a whole number of at least 1", _whole)
_WHOLE_OR_AUTO = _option("a whole number or auto", lambda it: it if it == "auto" else _whole(it))
#: Each command's purpose, the kind of its output, and an example.
_COMMANDS = {
    "reduce": (
        "Choose a few rows that stand for all rows of a large table, for Orange to open.",
        ".tab or .csv",
        "sales.csv --target churn --count 3000 --output sales.tab",
    ),
    "learn": (
        "Fit a case model to a large table, print its cards, and save it for Load Model.",
        ".pkcls",
        "sales.csv --target churn --output churn.pkcls",
    ),
    "predict": (
        "Write all rows of a large table with the predictions of a saved case model.",
        ".parquet or .csv",
        "churn.pkcls customers.csv --output scored.csv",
    ),
}


def parse(argv: list[str] | None) -> argparse.Namespace:
    """Read the command line. A mistake in it ends the program with status 2."""
    parser = _Parser(prog="orange-cliff", description="Orange3-CLIFF beyond the canvas.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (purpose, kind, example) in _COMMANDS.items():
        epilog = f"Example: orange-cliff {name} {example}"
        command = commands.add_parser(name, help=purpose, description=purpose, epilog=epilog)
        add = command.add_argument
        if name == "predict":
            add("model", metavar="MODEL", help="a .pkcls file that you trust, as it can run code")
        add(
            "input", nargs="+", metavar="INPUT", help="a CSV or Parquet file, a folder or a pattern"
        )
        add("--output", "-o", required=True, metavar="FILE", help=f"the {kind} file to write")
        if name != "predict":
            _add_training(command.add_argument_group("what to keep"), name == "learn")
        _add_shared(command)
    options = parser.parse_args(argv)
    if options.scheduler is not None and (options.workers or options.memory_limit):
        command = commands.choices[options.command]
        command.error("--workers and --memory-limit are for local workers, not for --scheduler")
    return options


def _add_training(group: Any, is_model: bool) -> None:
    add = group.add_argument
    add("--target", required=is_model, metavar="COLUMN", help="the classes, or a number to predict")
    about = "rows in the sample (default: 300,000, and fewer beyond 20 features)"
    add("--sample-size", type=_WHOLE, metavar="N", help=about)
    if is_model:
        about = "the most cases to keep (default: auto)"
        add("--count", type=_WHOLE_OR_AUTO, default="auto", metavar="N", help=about)
        return
    add = group.add_mutually_exclusive_group().add_argument
    add("--count", type=_WHOLE, metavar="N", help="rows to keep (default: 15%%, up to 10,000)")
    add(
        "--keep",
        type=_option("a share above 0 and at most 1, such as 0.01 or 1%", _share),
        metavar="SHARE",
        help="the share of rows to keep, such as 0.01 or 1%%",
    )
    add = group.add_argument
    add(
        "--features",
        type=_WHOLE_OR_AUTO,
        metavar="K",
        help="keep only the K best features; 'auto' finds K (default: keep all)",
    )
    add(
        "--method",
        choices=METHODS,
        default="coverage",
        help="coverage, the default, is the most accurate; the other two need classes",
    )
    add(
        "--shares",
        choices=SHARES,
        default="needed",
        help="whether classes get rows as needed (the default), as in the data, or equally",
    )


def _add_shared(command: Any) -> None:
    add = command.add_argument_group("how to read").add_argument
    add(
        "--type",
        type=_option("COLUMN=numeric, COLUMN=categorical or COLUMN=text", _type),
        action="append",
        default=[],
        metavar="COLUMN=TYPE",
        help="declare a column numeric, categorical or text; text, such as an ID, chooses no rows",
    )
    add(
        "--encoding",
        type=_option("an encoding, such as cp1252", lambda name: codecs.lookup(name).name),
        default="utf-8",
        help="of CSV files (default: utf-8)",
    )
    add("--block-size", type=_size("1kB"), metavar="SIZE", help="read at a time (default: 16MB)")

    add = command.add_argument_group("where to run").add_argument
    add("--workers", type=_WHOLE, metavar="N", help="local workers (default: one a core, up to 8)")
    # A worker takes about 200 MB before it has read a row.
    add("--memory-limit", type=_size("300MB"), metavar="SIZE", help="for each worker, such as 2GB")
    add("--scheduler", metavar="ADDRESS", help="use this Dask cluster instead of local workers")
