"""Values, traits and rates in the data's own words and units."""

from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.explaining.traits import Trait

_DAY = 86_400


class Field(NamedTuple):
    """A feature or a target: its name, its categories if it has any, and whether it holds times."""

    name: str
    values: tuple[str, ...] = ()
    is_time: bool = False


def number_text(number: float, digits: int = 12) -> str:
    """Write a number with at most so many significant digits, but with all of its whole part.

    Examples
    --------
    >>> number_text(1234567.8, 3), number_text(2024), number_text(0.1 + 0.2), number_text(2 / 3, 3)
    ('1,234,568', '2024', '0.3', '0.667')
    """
    if 10 ** min(digits, 4) <= abs(number) < 1e15:
        whole = len(f"{abs(number):.0f}")
        text = f"{number:{',' * (whole > 4)}.{max(digits - whole, 0)}f}"
        return text.rstrip("0").rstrip(".") if "." in text else text
    return f"{number + 0.0:.{digits}g}"


def value_text(field: Field, value: float, digits: int = 12) -> str:
    """Write a category, a time or a number; "?" if it is missing."""
    if not np.isfinite(value):
        return "?"
    if field.values:
        return field.values[int(value)]
    # Beyond the years 1 to 9999, a time stays a number.
    if field.is_time and -62_135_596_800 <= value < 253_402_300_799:
        time = datetime(1970, 1, 1) + timedelta(seconds=round(value))
        if value % _DAY == 0:
            return time.date().isoformat()
        # Orange keeps a time of day as a time on the first day.
        return time.time().isoformat() if 0 < value < _DAY else time.isoformat(" ")
    return number_text(value, digits)


def trait_text(field: Field, trait: Trait) -> str:
    """Write a trait, such as "tenure up to 6" or "contract is Month-to-month"."""
    if trait.is_gap:
        return f"{field.name} is missing"
    if len(trait.categories) == len(field.values) - 1 > 2:
        (other,) = set(range(len(field.values))) - set(trait.categories)
        return f"{field.name} is not {field.values[other]}"
    if trait.categories:
        *first, last = (field.values[each] for each in trait.categories)
        return f"{field.name} is {', '.join(first) + ' or ' if first else ''}{last}"
    low, high = value_text(field, trait.low), value_text(field, trait.high)
    if trait.low == trait.high:
        return f"{field.name} is {low}"
    if trait.low == -np.inf:
        return f"{field.name} up to {high}"
    if trait.high == np.inf:
        return f"{field.name} {'from' if field.is_time else 'at least'} {low}"
    return f"{field.name} from {low} to {high}"


def percent_text(share: float) -> str:
    """Write a share as a percentage that is 0 or 100 only if it is exactly that.

    Examples
    --------
    >>> percent_text(0.284), percent_text(0.0123), percent_text(0.9999), percent_text(1)
    ('28 %', '1.2 %', '99.99 %', '100 %')
    """
    margin = 100 * min(share, 1 - share)
    decimals = 0 if margin >= 2 or margin < 1e-9 else max(1, int(np.ceil(-np.log10(margin) - 1e-9)))
    return f"{100 * share:.{decimals}f} %"
