"""What users should be told about their training data, whichever front door they use."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from orangecontrib.cliff.core.arrays import Floats, Matrix, random_sample
from orangecontrib.cliff.core.cases.fitting import is_tame
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.schema.misleading import identifiers, wild_values
from orangecontrib.cliff.schema.shapes import DOTS, Shape, shape_of
from orangecontrib.cliff.schema.spelling import lookalikes
from orangecontrib.cliff.schema.wording import TrainingDataWarning, counted, listed, quoted, warn

#: This many of a column's texts are judged.
SAMPLE = 50
# A column counts as numbers or dates if more than this share of its texts do.
_MOSTLY = 0.7
# Fewer numbers than this beside a word are a scale, such as "1", "2", "more".
_MANY_NUMBERS = 10
_WILD_CURE = (
    "If they are mistakes or mean 'unknown', make them blank. If they are real, use the logarithm."
)


class Cures(NamedTuple):
    """How the users of one front door mend their data."""

    #: Each of these two ends a sentence that begins "If ..., ".
    merge: str
    remove: str
    #: Whole sentences.
    retype: str
    no_target: str = ""
    bad_weights: str = ""


class Column(NamedTuple):
    """A column's name, and its categories or a sample of its texts."""

    name: str
    values: tuple[str, ...] = ()
    #: Whether a preprocessor made it, so that no reader can have misread it.
    is_derived: bool = False
    #: Dates may all differ and rise without being IDs.
    is_time: bool = False
    #: The known values of a numeric target.
    numbers: Floats | None = None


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
    #: The same in a numeric target.
    wild_target: str = ""

    def warn(self) -> None:
        """Give them to a script as one warning."""
        warn("\n".join(filter(None, self)), TrainingDataWarning)


def find_notices(
    features: Sequence[Column],
    targets: Sequence[Column],
    texts: Sequence[Column],
    cures: Cures,
    x: Matrix | None = None,
    plain_distance: bool = False,
) -> Notices:
    """Look at the training data.

    `texts` are the text columns, which no method uses. `x` has the features' values, with
    categories as codes: all rows, or a sample in their order. Without it, IDs and wild values go
    unnoticed. Wild values harm only a method with the `plain_distance`.
    """
    # Wide tables have the same few categories in thousands of columns.
    is_misread = cache(_are_misread_categories)
    misread = [each.name for each in texts if _are_misread_texts(each.values)]
    misread += [each.name for each in features if not each.is_derived and is_misread(each.values)]
    ids, wild = [], ""
    if x is not None and features:
        rows = Features(x, np.array([len(each.values) for each in features]))
        names = [each.name for each in features]
        ids = [names[at] for at in identifiers(rows, names) if not features[at].is_time]
        ids = [name for name in ids if name not in misread]
        wild = _wild_notice(rows, features) if plain_distance else ""
    return Notices(
        _alike_notice(targets, "classes", cures),
        _alike_notice(features, "categories", cures),
        f"Numbers or dates in {counted(len(misread), 'column')} were read as text or categories: "
        f"{listed(misread)}.\nText is not used, and categories have no order.\n{cures.retype}"
        * bool(misread),
        f"A row number or ID seems to be among the features: {listed(ids)}.\n"
        "It says nothing about new rows, and in a sorted table it gives the target away.\n"
        f"If it only names the rows, {cures.remove}." * bool(ids),
        wild,
        "\n".join(filter(None, map(_wild_target_notice, targets))),
    )


def _wild_target_notice(target: Column) -> str:
    if target.numbers is None or not len(wild := target.numbers[~is_tame(target.numbers)]):
        return ""
    example = "" if target.is_time else f", such as {wild[abs(wild).argmax()]:.10g}"
    return (
        f"In {counted(len(wild), 'row')}, the target {quoted(target.name)} lies far beyond its "
        f"other values{example}.\n"
        f"A case model does not learn from such rows, but they count in every mean.\n{_WILD_CURE}"
    )


def _wild_notice(rows: Features, features: Sequence[Column]) -> str:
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


def _alike_notice(columns: Sequence[Column], noun: str, cures: Cures) -> str:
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
