"""Find what users should be told about their training data."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from Orange.data import Table, Variable

from orangecontrib.cliff.core.arrays import dense, random_sample
from orangecontrib.cliff.core.spelling import TrainingDataWarning, lookalikes
from orangecontrib.cliff.tables.mismatches import listed, quoted, warn

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WORD = r"[^\W\d_]{3,}\.?"
_DATES = (
    r"\d{1,2}[./-] ?\d{1,2}[./-] ?\d{4}|\d{1,2}/\d{1,2}/\d\d|\d{4}[./-]\d{1,2}[./-]\d{1,2}",
    # Between a day and a year, any word is taken for a month, so that all languages count.
    rf"\d{{1,2}}(st|nd|rd|th|\.)?[ -](de |of )?{_WORD},?[ -](de )?(\d\d|\d{{4}})",
    rf"{_WORD} \d{{1,2}}(st|nd|rd|th)?,? \d{{4}}",
    rf"{_MONTH}[ -](\d\d|\d{{4}})",
)
_DATE = rf"({_WORD},? )?({'|'.join(_DATES)})(,?[ T](at )?\d{{1,2}}:\d\d.{{0,15}})?"
_SIGNS = r"[+\-−($€£\s]*"
# "1 200", "1,200.50" or "1,5", but no range, such as the category "10-19".
_GROUPED = rf"{_SIGNS}(\d{{1,3}}([\s,.'\u2019]\d{{3}})+([.,]\d+)?|\d+,\d+)[\s$€£%)]*"
_PLAIN = re.compile(rf"{_SIGNS}\d+(\.\d*)?[\s$€£%)]*")
_FORMATTED = re.compile(f"{_GROUPED}|{_DATE}", re.IGNORECASE)
# In a text column "12 kg" and "12:30" count too, as the column is lost altogether.
_NUMBER_LIKE = re.compile(rf"{_SIGNS}\d[\d\s.,:/'\u2019\-]*\D{{0,3}}|{_DATE}", re.IGNORECASE)

_SAMPLE = 50
_MAX_TEXT_COLUMNS = 1000
#: A column counts as numbers or dates if more than this share of its texts do.
_MOSTLY = 0.7
#: Fewer numbers than this beside a word are a scale, such as "1", "2", "more".
_MANY_NUMBERS = 10


class Notices(NamedTuple):
    """What looks wrong in training data. Each is "", or a summary line and then the cure."""

    #: Classes that are spelled almost alike.
    classes: str = ""
    #: The same among the features' categories.
    categories: str = ""
    #: Numbers and dates that were read as text or as categories.
    misread: str = ""


def count_unknown(data: Table) -> int:
    """Return the number of rows whose target is unknown."""
    return int((~np.isfinite(dense(data.Y))).sum())


def notices_of(data: Table) -> Notices:
    """Look at the categories and at a sample of the text, so the rows' number hardly matters."""
    domain = data.domain
    return Notices(
        _alike_notice(domain.class_vars, "classes"),
        _alike_notice(domain.attributes, "categories"),
        _misread_notice(data),
    )


def warn_about(data: Table) -> None:
    """Give a script the notices that widgets show, as one warning."""
    warn("\n".join(filter(None, notices_of(data))), TrainingDataWarning)


def _alike_notice(variables: Sequence[Variable], noun: str) -> str:
    # Wide tables have the same few categories in thousands of columns.
    groups_of = cache(lookalikes)
    found = [var for var in variables if var.is_discrete and groups_of(var.values)]
    if not found:
        return ""
    first = found[0]
    example = " and ".join(quoted(first.values[at]) for at in groups_of(first.values)[0][:3])
    return (
        f"Some {noun} of {listed([var.name for var in found])} look alike, such as {example}.\n"
        f"They count as different {noun}. If they mean the same, merge them with Edit Domain."
    )


def _misread_notice(data: Table) -> str:
    is_misread = cache(_are_misread_categories)
    names = _misread_texts(data) + [
        var.name
        for var in data.domain.attributes
        if var.is_discrete and var.compute_value is None and is_misread(var.values)
    ]
    if not names:
        return ""
    count = "1 column" if len(names) == 1 else f"{len(names):,} columns"
    return (
        f"Numbers or dates in {count} were read as text or categories: {listed(names)}.\n"
        "Text is not used, and categories have no order.\n"
        "For dates, set the type with Edit Domain.\n"
        "For numbers, set their format in CSV File Import, or mend the cells."
    )


def _misread_texts(data: Table) -> list[str]:
    """Name the text metas that hold mostly numbers or dates.

    Orange's reader makes text of a column with decimal commas, units or one bad cell, and so
    drops it from the features without a word.
    """
    metas = data.domain.metas
    places = [place for place, var in enumerate(metas) if var.is_string][:_MAX_TEXT_COLUMNS]
    if not places:
        return []
    sample = data.metas[random_sample(len(data), _SAMPLE)][:, places]
    names = []
    for place, column in zip(places, sample.T, strict=True):
        texts = [_start(text) for text in column if isinstance(text, str) and text]
        if sum(bool(_NUMBER_LIKE.fullmatch(text)) for text in texts) > _MOSTLY * len(texts):
            names.append(metas[place].name)
    return names


def _are_misread_categories(values: Sequence[str]) -> bool:
    texts = [_start(values[at]) for at in random_sample(len(values), _SAMPLE)]
    others = [text for text in texts if not _PLAIN.fullmatch(text)]
    n_plain = len(texts) - len(others)
    n_formatted = sum(bool(_FORMATTED.fullmatch(text)) for text in others)
    # Plain numbers alone are codes, which somebody made categorical on purpose.
    is_spoilt = n_formatted > 0 or (n_plain >= _MANY_NUMBERS and bool(others))
    return is_spoilt and n_plain + n_formatted > _MOSTLY * len(texts)


def _start(text: str) -> str:
    return text[:60].strip()
