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


def parse(argv: list[str] | None) -> argparse.Namespace:
    """Read the command line. A mistake in it ends the program with status 2."""
    whole = _option("a whole number of at least 1", _whole)
    parser = _Parser(prog="orange-cliff", description="Orange3-CLIFF beyond the canvas.")
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "reduce",
        help="reduce a large table to a small file for Orange",
        description="Choose a few rows that stand for all rows of a large table, and write them "
        "to a file that Orange opens.",
        epilog="Example: orange-cliff reduce sales.csv --target churn --count 3000 --output "
        "sales.tab",
    )
    add = command.add_argument
    add("input", nargs="+", metavar="INPUT", help="a CSV or Parquet file, a folder or a pattern")
    add("--output", "-o", required=True, metavar="FILE", help="the .tab or .csv file to write")

    group = command.add_argument_group("what to keep")
    group.add_argument("--target", metavar="COLUMN", help="the classes, or a number to predict")
    add = group.add_mutually_exclusive_group().add_argument
    add("--count", type=whole, metavar="N", help="rows to keep (default: 15%%, up to 10,000)")
    add(
        "--keep",
        type=_option("a share above 0 and at most 1, such as 0.01 or 1%", _share),
        metavar="SHARE",
        help="the share of rows to keep, such as 0.01 or 1%%",
    )
    add = group.add_argument
    add(
        "--features",
        type=_option("a whole number or auto", lambda it: it if it == "auto" else _whole(it)),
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
    add(
        "--sample-size",
        type=whole,
        metavar="N",
        help="rows that bins are fitted on and that coverage chooses from (default: 300,000, and "
        "fewer beyond 20 features)",
    )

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
    add("--workers", type=whole, metavar="N", help="local workers (default: one a core, up to 8)")
    # A worker takes about 200 MB before it has read a row.
    add("--memory-limit", type=_size("300MB"), metavar="SIZE", help="for each worker, such as 2GB")
    add("--scheduler", metavar="ADDRESS", help="use this Dask cluster instead of local workers")

    options = parser.parse_args(argv)
    if options.scheduler is not None and (options.workers or options.memory_limit):
        command.error("--workers and --memory-limit are for local workers, not for --scheduler")
    return options
