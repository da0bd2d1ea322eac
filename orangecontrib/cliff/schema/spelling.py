"""Match the names and values of new data to known ones, where only one reading is possible."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from difflib import get_close_matches
from itertools import islice

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints

# Python's float() would also take "1_000", "nan" and "infinity".
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?")
# A byte order mark, a zero-width space and a soft hyphen.
_INVISIBLE = dict.fromkeys([0xFEFF, 0x200B, 0xAD])
_BOOLEANS = {"false": "0", "true": "1", "": "", "?": ""}
# A suggestion is only a courtesy, so it must not take long.
_MAX_CANDIDATES = 2000


def fold(text: str) -> str:
    """Return what is left of a text without its case, spare spaces and Unicode form."""
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text.translate(_INVISIBLE))
        text = unicodedata.normalize("NFKD", text.casefold())
    return " ".join(text.lower().split())


def match_names(known: Sequence[str], new: Sequence[str]) -> Ints:
    """Return the position in `new` of each known name, or -1.

    An exact match wins. The other names pair up if they fold alike and neither has a rival.

    Examples
    --------
    >>> match_names(["age", "sex", "id"], ["Sex ", "age", "AGE", "ID", "Id"]).tolist()
    [1, 0, -1]
    """
    exact = {name: place for place, name in enumerate(new)}
    found = np.array([exact.get(name, -1) for name in known], dtype=np.intp)
    if (found < 0).any():
        spare = _grouped(new, np.setdiff1d(np.arange(len(new)), found).tolist(), fold)
        for key, wanting in _grouped(known, np.flatnonzero(found < 0).tolist(), fold).items():
            if len(wanting) == 1 and len(spare.get(key, ())) == 1:
                found[wanting[0]] = spare[key][0]
    return found


def match_values(known: Sequence[str], new: Sequence[str]) -> Ints:
    """Return the position in `known` of each new category, or -1.

    An exact match wins. Otherwise a category is the only known one that folds alike, or that is
    the same number.

    Examples
    --------
    >>> match_values(["red", "1", "a", "A"], ["RED ", "Red", "1.0", "A", "a "]).tolist()
    [0, 0, 1, 3, -1]
    """
    exact = {value: place for place, value in enumerate(known)}
    found = np.array([exact.get(value, -1) for value in new], dtype=np.intp)
    if (found >= 0).all():
        return found
    by_text = _grouped(known, range(len(known)), fold)
    by_number = _grouped(_as_digits(known), range(len(known)), _number)
    digits = _as_digits(new)
    new_by_number = _grouped(digits, range(len(new)), _number)
    for place in np.flatnonzero(found < 0):
        readings = by_text.get(fold(new[place]), [])
        number = _number(digits[place])
        # Data that has both "1.1" and "1.10" does not mean them as numbers.
        if not readings and number is not None and len(new_by_number[number]) == 1:
            readings = by_number.get(number, [])
        if len(readings) == 1:
            found[place] = readings[0]
    return found


def as_numbers(texts: Sequence[str]) -> Floats:
    """Return the number that each text spells, or NaN. Booleans are 0 and 1."""
    numbers = map(_number, _as_digits(texts))
    return np.array([np.nan if each is None else float(each) for each in numbers], dtype=float)


def match_numbers(known: Sequence[str], numbers: Floats) -> Ints:
    """Return the position of the only known category that spells each number, or -1.

    Examples
    --------
    >>> match_numbers(["10", "2", "3", "03"], np.array([2, 10, 3, np.nan])).tolist()
    [1, 0, -1, -1]
    """
    spelled, places, counts = np.unique(as_numbers(known), return_index=True, return_counts=True)
    if not len(spelled):
        return np.full(len(numbers), -1, dtype=np.intp)
    at = np.searchsorted(spelled, numbers).clip(max=len(spelled) - 1)
    return np.where((spelled[at] == numbers) & (counts[at] == 1), places[at], -1)


def nearest(text: str, candidates: Iterable[str]) -> str | None:
    """Return the candidate that is most like a text; None if none is much like it."""
    folded = {fold(each)[:100]: each for each in islice(candidates, _MAX_CANDIDATES)}
    close = get_close_matches(fold(text)[:100], folded, n=1)
    return folded[close[0]] if close else None


def lookalikes(values: Sequence[str]) -> list[list[int]]:
    """Return the groups of values that fold alike, a trailing full stop aside, as positions.

    Examples
    --------
    >>> lookalikes(["yes", "no", "Yes."])
    [[0, 2]]
    """
    keys = [fold(text).removesuffix(".").rstrip() for text in values]
    if len(set(keys)) == len(keys):
        return []
    return [group for group in _grouped(keys, range(len(keys)), str).values() if len(group) > 1]


def _as_digits(texts: Sequence[str]) -> Sequence[str]:
    """Spell booleans as 0 and 1, unless they stand among other values."""
    if all(fold(text) in _BOOLEANS for text in texts):
        return [_BOOLEANS[fold(text)] for text in texts]
    return texts


def _number(text: str) -> Decimal | None:
    # As floats, long codes that differ in their last digits would be equal.
    text = fold(text).replace("\N{MINUS SIGN}", "-")
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def _grouped(
    texts: Sequence[str], places: Iterable[int], key: Callable[[str], Hashable]
) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for place in places:
        groups[key(texts[place])].append(place)
    return groups
