"""The names of the columns that an export adds, and the spellings of categories that it reads."""

from collections.abc import Iterable

import numpy as np

from orangecontrib.cliff.core.arrays import Floats
from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.schema.spelling import as_numbers, match_numbers, match_values

# Databases read all of these pairs as booleans.
_BOOLEANS = [("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t")]


def free_names(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Add a number to each name that is taken. Databases ignore the case of names.

    Examples
    --------
    >>> free_names(["prediction", "case"], ["Case", "case (1)"])
    ['prediction', 'case (2)']
    """
    known = {name.casefold() for name in taken}

    def free(name: str) -> str:
        tries = (f"{name} ({number})" if number else name for number in range(len(known) + 1))
        return next(each for each in tries if each.casefold() not in known)

    return list(map(free, names))


def result_names(model: Description, taken: Iterable[str]) -> list[str]:
    """Return the names of the prediction, the case, and each class's probability or the range."""
    ends = [] if model.figures.ranges is None else ["low", "high"]
    chances = [f"P({name})" for name in model.target.values]
    return free_names(["prediction", "case", *chances, *ends], taken)


def spellings(field: Field, codes: Floats) -> tuple[dict[str, int], dict[float, int]]:
    """Return the texts, trimmed and in lower case, and the numbers that mean one of some codes.

    Examples
    --------
    >>> spellings(Field("code", ("Red", "007", "a", "A", "rare")), np.arange(4))
    ({'red': 0}, {7.0: 1})
    """
    numbers = as_numbers(field.values)
    texts = [value.lower().strip(" ") for value in np.array(field.values)[np.isnan(numbers)]]
    # The tab rules out an exact match, which would hide that a spelling is ambiguous.
    words = list(zip(texts, match_values(field.values, [f"\t{t}" for t in texts]), strict=True))
    for pair in _BOOLEANS:
        if (places := match_values(field.values, pair)).min() >= 0:
            words += zip(_BOOLEANS[0], places, strict=True)
    # Longer codes that differ in their last digits are the same float.
    numbers = numbers[abs(numbers) < 1e15]
    found = zip(numbers.tolist(), match_numbers(field.values, numbers).tolist(), strict=True)
    words = [(word, int(at)) for word, at in words if at in codes]
    return dict(words), {number: at for number, at in found if at in codes}
