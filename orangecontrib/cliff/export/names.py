"""The names of the columns that an export adds, and the spellings of categories that it reads."""

from collections.abc import Iterable

import numpy as np

from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.schema.spelling import as_numbers, fold, match_values
from orangecontrib.cliff.schema.values import text_of

#: The text that stands for NULL or a blank cell, since an empty text may be a category.
NO_VALUE = "(no value)"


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


def padded(field: Field) -> list[str]:
    """Return the categories such as "007" whose number is no category of its own."""
    known = set(field.values)
    codes = (value for value in field.values if value.isdigit() and value.strip("0"))
    return [value for value in codes if value.lstrip("0") not in known]


def spellings(field: Field) -> list[list[str]]:
    """Return each category's other spellings that the model reads, trimmed and in lower case.

    Examples
    --------
    >>> spellings(Field("code", ("Red", "007", "a", "A")))
    [['red'], ['007', '7', '7.0', '7.00'], [], []]
    """
    numbers = as_numbers(field.values)
    numbers = numbers[np.isfinite(numbers)].tolist()
    forms = [[" ".join(value.lower().split()) for value in field.values], ["false", "true"]]
    forms += [list(map(write, numbers)) for write in (text_of, repr, "{:.2f}".format)]
    found: list[dict[str, None]] = [{} for _ in field.values]
    for form in forms:
        texts = list(dict.fromkeys(filter(fold, form)))
        # The tab rules out an exact match, which would hide that a spelling is ambiguous.
        places = match_values(field.values, [f"\t{text}" for text in texts])
        for text, place in zip(texts, places, strict=True):
            if place >= 0:
                found[place][text] = None
    return list(map(list, found))
