"""Errors whose cure is worded for a script or for the command, and checks of the user's names."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from orangecontrib.cliff.export.saving import draft_beside
from orangecontrib.cliff.schema.spelling import match_names, nearest
from orangecontrib.cliff.schema.wording import listed

#: What a column can be declared to be. Text is carried along, but chooses no rows.
TYPES = ("numeric", "categorical", "text")
#: How the name of a table for Orange can end.
TABLES = (".tab", ".csv", ".tsv")


class InputError(ValueError):
    """The input or an option is unsuitable.

    Parameters
    ----------
    cause : str
        What is wrong.
    cure : str
        What to do. It names an option in braces, like ``{sample_size}``, and the option that
        declares the column's type as ``{as_text}``, ``{as_numeric}`` or ``{as_categorical}``.
    column : str
        The column at fault.
    """

    def __init__(self, cause: str, cure: str = "", column: str = "") -> None:
        super().__init__(cause, cure, column)

    def __str__(self) -> str:
        return self.worded(for_command=False)

    def worded(self, for_command: bool) -> str:
        """Return the cause and the cure."""
        cause, cure, column = self.args
        cure = re.sub(r"\{(\w+)\}", lambda name: _option(name[1], column, for_command), cure)
        return f"{cause} {cure}".strip()


def _option(name: str, column: str, for_command: bool) -> str:
    kind = name.removeprefix("as_")
    if kind not in TYPES:
        return f"--{name.replace('_', '-')}" if for_command else name
    return f"--type {_argument(f'{column}={kind}')}" if for_command else f"types={ {column: kind} }"


def _argument(text: str) -> str:
    """Quote an argument. Windows knows only double quotes, in which other shells expand $."""
    if os.name != "nt" and re.search(r'[$`!"\\]', text):
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w=]+", text) else '"' + text.replace('"', '\\"') + '"'


def find_column(names: list[str], name: str) -> int:
    """Return the position of a column that the user named."""
    place = int(match_names([name], names)[0])
    if place < 0:
        close = nearest(name, names)
        hint = f"Did you mean {close!r}?" if close else f"It has {listed(names, 12)}."
        raise InputError(f"The input has no column {name!r}. {hint}")
    return place


def check_output(path: Path, endings: Sequence[str], inputs: Sequence[Path] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of the inputs."""
    if path.exists() and any(path.samefile(each) for each in inputs):
        raise InputError(f"The output '{path}' is one of the inputs.", "Choose another name.")
    if path.suffix not in endings or (path.exists() and not path.is_file()):
        named = " or ".join(endings[:2])
        raise InputError(f"The output '{path}' must be a file that ends in {named}.")
    folder = draft_beside(path).parent
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        cause = f"The folder '{folder}' does not exist, or cannot be written to."
        raise InputError(cause, "Create it, or choose another.")
