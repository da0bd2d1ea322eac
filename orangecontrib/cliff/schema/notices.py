"""What users should be told about their training data, whichever front door they use."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import pandas as pd

from orangecontrib.cliff.core.arrays import random_sample
from orangecontrib.cliff.core.cases.codes import is_code
from orangecontrib.cliff.core.dataset import Features, Labels, NumericTarget, Target
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.schema.misleading import Telling, identifiers, wild_values
from orangecontrib.cliff.schema.shapes import DOTS, Shape, shape_of
from orangecontrib.cliff.schema.spelling import lookalikes
from orangecontrib.cliff.core.fields import counted
from orangecontrib.cliff.schema.wording import TrainingDataWarning, listed, quoted, warn

#: This many of a column's texts are judged.
SAMPLE = 50
# A column counts as numbers or dates if more than this share of its texts do.
_MOSTLY = 0.7
# Fewer numbers than this beside a word are a scale, such as "1", "2", "more".
_MANY_NUMBERS = 10
_WILD_CURE = (
    "If they are mistakes or mean 'unknown', make them blank. If they are real, use the logarithm."
)
_MISREAD = (
    "Numbers or dates in {columns} were read as text or categories: {names}.\n"
    "Text is not used, and categories have no order.\n{cures.retype}"
)
_IDS = (
    "A row number or ID seems to be among the features: {names}.\n"
    "It says nothing about new rows, and in a sorted table it gives the target away.\n"
    "If it only names the rows, {cures.remove}."
)
_LEAKS = (
    "The target can be read off {names}.\n"
    "A model will look perfect, and fail where that is not known in advance.\n"
    "If it is recorded with the target or after it, {cures.remove}."
)
_CODES = (
    "The numbers in {names} seem to be codes, such as postcodes.\n"
    "They are used as amounts, so that neighbouring codes count as alike.\n"
    "If they are codes, {cures.categorize}."
)


class Cures(NamedTuple):
    """How the users of one front door mend their data."""

    #: Each of these three ends a sentence that begins "If ..., ".
    merge: str
    remove: str
    categorize: str
    #: Whole sentences.
    retype: str
    no_target: str = ""
    bad_weights: str = ""


class Notices(NamedTuple):
    """What looks wrong in training data. Each is "", or a summary line and then the cure."""

    #: Classes that are spelled almost alike.
    classes: str = ""
    #: The same among the features' categories.
    categories: str = ""
    #: Numbers and dates that were read as text or as categories.
    misread: str = ""
    #: Row numbers and IDs among the features.
    identifiers: str = ""
    #: Values far beyond a feature's others.
    wild: str = ""
    #: A code such as 999999 in a numeric target.
    wild_target: str = ""
    #: Features that give the target away.
    leaks: str = ""
    #: Numeric features that should be categories.
    codes: str = ""

    def warn(self) -> None:
        """Give them to a script as one warning."""
        warn("\n".join(filter(None, self)), TrainingDataWarning)


def find_notices(
    fields: Sequence[Field],
    features: Features,
    target_field: Field | None,
    target: Target | None,
    cures: Cures,
    texts: Sequence[Field] = (),
    plain_distance: bool = False,
) -> Notices:
    """Look at the training data.

    Parameters
    ----------
    fields, features
        The features, and all rows that take part or a sample of them in their order.
    target_field, target
        The target of those rows, if they have a single one.
    cures : Cures
        How the user can mend the data.
    texts : sequence of Field
        The text columns, which no method uses, each with a sample of its texts.
    plain_distance : bool
        Whether the method uses the plain distance, which wild values harm.
    """
    # Wide tables have the same few categories in thousands of columns.
    is_misread = cache(_are_misread_categories)
    misread = [each.name for each in texts if _are_misread_texts(each.values)]
    misread += [each.name for each in fields if not each.is_derived and is_misread(each.values)]
    notices = Notices(
        classes=_alike_notice([target_field] if target_field else [], "classes", cures),
        categories=_alike_notice(fields, "categories", cures),
        misread=_notice(_MISREAD, misread, cures),
    )
    if not (fields and len(features)):
        return notices
    names = [each.name for each in fields]
    ids = [names[at] for at in identifiers(features, names) if not fields[at].is_time]
    notices = notices._replace(
        identifiers=_notice(_IDS, [name for name in ids if name not in misread], cures),
        wild=_wild_notice(features, fields) if plain_distance else "",
    )
    if target_field is None or not isinstance(target, Labels | NumericTarget):
        return notices
    telling = Telling(features, target)
    leaks = [names[at] for at in telling.leaks() if not fields[at].is_derived]
    codes = [names[at] for at in telling.codes(names) if not fields[at].is_time]
    return notices._replace(
        leaks=_notice(_LEAKS, [name for name in leaks if name not in ids], cures),
        codes=_notice(_CODES, [name for name in codes if name not in ids], cures),
        wild_target=_wild_target_notice(features, target_field, target),
    )


def _notice(text: str, names: Sequence[str], cures: Cures) -> str:
    if not names:
        return ""
    return text.format(names=listed(names), columns=counted(len(names), "column"), cures=cures)


def _wild_target_notice(features: Features, field: Field, target: Labels | NumericTarget) -> str:
    if isinstance(target, Labels) or not len(wild := target.y[is_code(features, target.y)]):
        return ""
    example = "" if field.is_time else f", such as {wild[abs(wild).argmax()]:.10g}"
    return (
        f"In {counted(len(wild), 'row')}, the target {quoted(field.name)} lies far beyond its "
        f"other values{example}.\n"
        "That looks like a code for 'unknown', so a case model leaves those rows out.\n"
        "If it is one, make those cells blank."
    )


def _wild_notice(rows: Features, features: Sequence[Field]) -> str:
    columns, values = wild_values(rows)
    if not len(columns):
        return ""
    names = [features[at].name for at in columns]
    example = "" if features[columns[0]].is_time else f", such as {values[0]:.10g}"
    example += f" in {quoted(names[0])}" if example and len(names) > 1 else ""
    return (
        f"Some values of {listed(names)} lie far beyond the others{example}.\n"
        f"Beside them, the distance hardly tells the other values apart.\n{_WILD_CURE}"
    )


def _alike_notice(columns: Sequence[Field], noun: str, cures: Cures) -> str:
    groups_of = cache(lookalikes)
    found = [each for each in columns if groups_of(each.values)]
    if not found:
        return ""
    first = found[0].values
    example = " and ".join(quoted(first[at]) for at in groups_of(first)[0][:3])
    return (
        f"Some {noun} of {listed([each.name for each in found])} look alike, such as {example}.\n"
        f"They count as different {noun}. If they mean the same, {cures.merge}."
    )


def _are_misread_texts(texts: Sequence[str]) -> bool:
    # A reader makes text of a column with decimal commas, units or one bad cell.
    n_misread = sum(shape_of(text) not in (Shape.WORD, Shape.GAP) for text in texts)
    return n_misread > _MOSTLY * len(texts)


def _are_misread_categories(values: Sequence[str]) -> bool:
    shapes = Counter(shape_of(values[at]) for at in random_sample(len(values), SAMPLE))
    n_plain = sum(shapes[each] for each in (Shape.WHOLE, Shape.CODE, *DOTS))
    n_words = sum(shapes[each] for each in (Shape.WORD, Shape.GAP, Shape.WITH_UNIT))
    n_formatted = shapes.total() - n_plain - n_words
    if n_plain + n_formatted <= _MOSTLY * shapes.total():
        return False
    if n_formatted or n_plain < _MANY_NUMBERS:
        return n_formatted > 0
    # Whole numbers alone are codes, which somebody made categorical on purpose.
    are_measured = len(values) > SAMPLE and any(shapes[each] for each in DOTS)
    # A single word spoils a column, and a sample would miss it.
    return are_measured or bool(pd.to_numeric(pd.Series(values), errors="coerce").isna().any())
