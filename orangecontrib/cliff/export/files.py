"""Write a case model in the format that a file's name asks for."""

from pathlib import Path
from typing import Any


def write_export(path: str | Path, *parts: Any) -> None:
    """Write the file whole or not at all."""
    raise ValueError(f"Cannot write {Path(path).name!r}: no format has that ending.")
