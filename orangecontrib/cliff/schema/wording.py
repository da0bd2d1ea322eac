"""Quote the user's text in messages, and warn."""

import inspect
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from orangecontrib.cliff.schema.spelling import nearest

MAX_LISTED = 5

_LIBRARIES = ("Orange.", "orangecontrib.", "sklearn.")
_is_quiet = ContextVar("is_quiet", default=False)


class NewDataWarning(UserWarning):
    """New data has columns or values that a model cannot match, and counts as missing."""


class TrainingDataWarning(UserWarning):
    """Training data has columns or values that were probably misread, or that will mislead."""


def quoted(text: str) -> str:
    """Return a name or a value in quotes, on one line and cut if it is long."""
    text = " ".join(text.splitlines())
    return f"'{text if len(text) <= 60 else text[:59] + '…'}'"


def listed(texts: Sequence[Any], most: int = MAX_LISTED, candidates: Sequence[str] = ()) -> str:
    """Return the first few texts in quotes, each with the nearest of the candidates."""
    parts = []
    for text in map(str, texts[:most]):
        close = nearest(text, candidates)
        parts.append(quoted(text) + ("" if close is None else f" (nearest: {quoted(close)})"))
    return ", ".join(parts) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


@contextmanager
def quietly() -> Iterator[None]:
    """Mute `warn` in this thread alone, which Python's warning filters cannot do."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


def warn(text: str, category: type[Warning]) -> bool:
    """Warn at the user's own line, unless there is no text. Tell whether it did."""
    if not text or _is_quiet.get():
        return False
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(_LIBRARIES):
        level, frame = level + 1, frame.f_back
    warnings.warn(text, category, stacklevel=level)
    return True
