"""Checks of arguments. Each returns the value as a plain Python one, or raises ValueError."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from orangecontrib.cliff.core.projection import METRICS
from orangecontrib.cliff.core.ranking import SCORES
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.core.selection.quota import SHARES

MIN_BINS, MAX_BINS = 2, 100

_T = TypeVar("_T")


def whole(name: str, value: Any, low: int = 1, high: int | None = None) -> int:
    """Check a whole number within bounds."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if low <= number and (high is None or number <= high):
            return number
    bounds = f"of at least {low}" if high is None else f"from {low} to {high}"
    raise ValueError(f"{name} must be a whole number {bounds}, not {value!r}.")


def whole_or_auto(name: str, value: Any) -> int | str:
    """Check a whole number of at least 1, or the word "auto"."""
    if isinstance(value, str) and value == "auto":
        return "auto"
    try:
        return whole(name, value)
    except ValueError:
        raise ValueError(
            f"{name} must be a whole number of at least 1, or 'auto', not {value!r}."
        ) from None


def keep(value: Any) -> float:
    """Check a share of rows."""
    if isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) <= 1:
        return float(value)
    raise ValueError(
        f"keep must be a share above 0 and at most 1, such as 0.15 for 15 %, not {value!r}."
    )


def count(value: Any) -> int | dict[Any, int] | None:
    """Check a number of rows, or a mapping from class names to numbers of rows."""
    if value is None:
        return None
    try:
        if isinstance(value, Mapping) and value:
            return {name: whole("count", number) for name, number in value.items()}
        return whole("count", value)
    except ValueError:
        raise ValueError(
            "count must be a whole number of at least 1, or a dict that gives such a number "
            f"for each class name, not {value!r}. For a share of the rows, use keep."
        ) from None


def flag(name: str, value: Any) -> bool:
    """Check a truth value; the text "False" must not pass for true."""
    if isinstance(value, Integral | np.bool_) and value in (0, 1):
        return bool(value)
    raise ValueError(f"{name} must be True or False, not {value!r}.")


def choice(name: str, value: Any, options: Iterable[str]) -> str:
    """Check one of several words."""
    if isinstance(value, str) and value in options:
        return str(value)
    raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")


def several(name: str, values: Any, check: Callable[[Any], _T]) -> tuple[_T, ...]:
    """Check one value or a sequence of them, and drop repeats."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [values]
    checked = tuple(dict.fromkeys(map(check, values)))
    if not checked:
        raise ValueError(f"{name} is empty. Give at least one value.")
    return checked


def steps(value: Any) -> tuple[Any, ...] | None:
    """Check one preprocessor or a sequence of them."""
    if value is None:
        return None
    listed = tuple(value) if isinstance(value, Iterable) else (value,)
    if all(callable(step) and not isinstance(step, type) for step in listed):
        return listed
    raise ValueError(f"preprocessors must be like FSS() or a list of such, not {value!r}.")


def checked(**given: Any) -> dict[str, Any]:
    """Check options by their names, which mean the same at every front door."""
    return {name: _CHECKS[name](name, value) for name, value in given.items()}


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "method": partial(choice, options=METHODS),
    "shares": partial(choice, options=SHARES),
    "metric": partial(choice, options=METRICS),
    **dict.fromkeys(["score", "scoring"], partial(choice, options=SCORES)),
    "keep": lambda _, value: keep(value),
    "count": lambda _, value: count(value),
    "bins": partial(whole, low=MIN_BINS, high=MAX_BINS),
    "random_state": lambda name, value: None if value is None else whole(name, value, 0),
    **dict.fromkeys(["min_per_class", "n_components"], whole),
    **dict.fromkeys(["k", "n_neighbors"], whole_or_auto),
    **dict.fromkeys(["normalize", "rescale", "weigh_features", "weighted"], flag),
}
