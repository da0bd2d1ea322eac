"""Errors whose cure is worded for a script or for the command."""

import os
import re
import shlex
from typing import Any

#: What a column can be declared to be. Text is carried along, but chooses no rows.
TYPES = ("numeric", "categorical", "text")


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
        return f"{cause} {cure.format_map(_Options(column, for_command))}".strip()


class _Options:
    def __init__(self, column: str, for_command: bool) -> None:
        self._column, self._for_command = column, for_command

    def __getitem__(self, name: str) -> Any:
        if name.startswith("as_") and self._for_command:
            return f"--type {_argument(f'{self._column}={name[3:]}')}"
        if name.startswith("as_"):
            return f"types={ {self._column: name[3:]} }"
        return f"--{name.replace('_', '-')}" if self._for_command else name


def _argument(text: str) -> str:
    """Quote an argument. Windows knows only double quotes, in which other shells expand $."""
    if os.name != "nt" and re.search(r'[$`!"\\]', text):
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w=]+", text) else '"' + text.replace('"', '\\"') + '"'
