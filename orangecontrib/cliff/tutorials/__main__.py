"""Open an example workflow in Orange or, with no display, run it and print its scores."""

import argparse
import os
import subprocess
import sys
import warnings
from importlib.util import find_spec

from . import example_paths


def has_display() -> bool:
    """Tell whether a window would be seen."""
    if os.environ.get("QT_QPA_PLATFORM") in ("offscreen", "minimal"):
        return False
    if sys.platform in ("win32", "darwin"):
        return True
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def main(arguments: list[str] | None = None) -> int:
    """Run the command and return its exit status."""
    paths = example_paths()
    parser = argparse.ArgumentParser(
        prog="python -m orangecontrib.cliff.tutorials",
        description=__doc__,
        epilog="examples: " + ", ".join(path.stem for path in paths),
    )
    parser.add_argument("number", nargs="?", type=int, default=1, choices=range(1, len(paths) + 1))
    parser.add_argument("--headless", action="store_true", help="print scores even with a display")
    args = parser.parse_args(arguments)
    path = paths[args.number - 1]
    if not (find_spec("PyQt6") or find_spec("PyQt5")):
        parser.exit(1, "Orange needs a Qt binding. Install one with: python -m pip install PyQt6\n")
    if has_display() and not args.headless:
        return subprocess.call([sys.executable, "-m", "Orange.canvas", "--no-welcome", str(path)])

    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    # Orange's own learner widgets raise this notice, which is meant for their developers.
    warnings.filterwarnings("ignore", "decorate .* with @gui.deferred")
    try:
        from .headless import describe, running
    except ImportError as error:
        parser.exit(1, f"Qt did not load ({error}).\nInstall the library that it names.\n")
    with running(path) as workflow:
        print(workflow.title, *describe(workflow), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
