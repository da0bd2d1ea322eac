"""What users should be told about their training data, whichever front door they use.

That is misread columns, and the features that mislead a method: IDs, wild values, leaks and codes.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from orangecontrib.cliff.core.arrays import Floats, Ints, dense, random_sample
from orangecontrib.cliff.core.copies import NAMEABLE, row_keys
from orangecontrib.cliff.core.dataset import Features, Labels, NumericTarget, Target
from orangecontrib.cliff.core.distances.encoding import mostly_zero, summarize_dense
from orangecontrib.cliff.core.fields import Field, counted
from orangecontrib.cliff.core.work import silent
from orangecontrib.cliff.schema.spelling import lookalikes
from orangecontrib.cliff.schema.values import DOTS, Shape, shape_of
from orangecontrib.cliff.schema.wording import TrainingDataWarning, listed, quoted, warn

# Among fewer rows, anything can happen by chance.
_MIN_ROWS = 10
# A few rows may have been entered twice.
_REPEATED_SHARE = 0.05
_ID_WORDS = "id|idx|index|key|no|nr|num|number|row|serial"
_ID_NAME = re.compile(
    rf"(?i:^(id\b|unnamed\b)|(\b|row|case|customer|user)({_ID_WORDS})\W*$)|[a-z](ID|Id|No|Key)$|^#$"
)
# A column is wild if a gap in it, or its range, is this many times the range of most values.
_WILD_GAP = 15
_WILD_RANGE = 50
# A feature with at least this many categories is an ID if this share of its rows are in rare ones.
_MANY_CATEGORIES = 20
_MOSTLY_RARE = 0.8
# Leaks and codes are looked for in a sample of at most so many rows and cells, if it has enough.
_SAMPLE_ROWS = 3000
_SAMPLE_CELLS = 1 << 18
_ENOUGH_ROWS = 60
# A feature gives the target away if it leaves this share of its variance. Real predictors leave
# several times as much, and where many features are so good, the task is merely easy.
_LEFT_OF_CLASSES = 0.03
_LEFT_OF_NUMBER = 0.002
_MOST_LEAKS = 3
_CODE_NAME = re.compile(r"(?i)\b(zip|plz|fips|(zip|post|postal|area|region|product|store)? ?code)$")
_FEWEST_CODES = 10
_ROWS_PER_CODE = 4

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
    # This loads scikit-learn, without which the command's workers start a second sooner.
    from orangecontrib.cliff.core.cases.codes import is_code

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


def identifiers(features: Features, names: Sequence[str]) -> list[int]:
    """Return the columns that look like row numbers or IDs.

    Examples
    --------
    >>> rows = np.arange(20.0)
    >>> identifiers(Features(np.c_[rows % 7, rows], np.zeros(2, int)), ["age", "x"])
    [1]
    """
    # Few rows rule out nearly every column, so a table's size hardly matters.
    some = features.x[random_sample(len(features), 100)]
    filled = np.flatnonzero(np.ravel((some != 0).sum(axis=0)) > some.shape[0] / 2)
    values = np.sort(dense(some[:, filled]), axis=0)
    is_whole = ~(values > np.floor(values)).any(axis=0)
    is_varied = (values[1:] > values[:-1]).mean(axis=0) > 0.7 if len(values) > 1 else False
    found = {
        at
        for at in filled[is_whole & is_varied].tolist()
        if _is_identifier(dense(features.x[:, [at]])[:, 0], names[at], features.n_values[at] > 0)
    }
    many = np.flatnonzero(features.n_values >= _MANY_CATEGORIES).tolist()
    found |= {at for at in many if _is_mostly_rare(dense(features.x[:, [at]])[:, 0])}
    return sorted(found)


def _is_mostly_rare(codes: Floats) -> bool:
    """Tell a feature such as an e-mail address, which recurs only in one person's rows."""
    counts = np.bincount(codes[np.isfinite(codes) & (codes >= 0)].astype(np.intp))
    rare = counts[(counts > 0) & (counts < NAMEABLE)]
    return len(rare) >= _MANY_CATEGORIES and bool(rare.sum() > _MOSTLY_RARE * counts.sum())


def _is_identifier(values: Floats, name: str, is_categorical: bool) -> bool:
    values = values[np.isfinite(values)]
    distinct, n = np.unique(values), len(values)
    n_repeats = n - len(distinct)
    if n < _MIN_ROWS or n_repeats > _REPEATED_SHARE * n or (distinct % 1).any():
        return False
    is_monotone = n_repeats == 0 and len(np.unique(values[1:] > values[:-1])) == 1
    # Measurements in the same range would repeat at least this often, in any order or sample.
    by_chance = n * (n - 1) / 2 / (float(distinct[-1]) - float(distinct[0]) + 1)
    is_dense = by_chance > 8 + 4 * n_repeats
    is_named = _ID_NAME.search(name.replace("_", " ").strip()) is not None
    return bool(is_categorical or is_monotone or is_dense or is_named)


def wild_values(features: Features) -> tuple[Ints, Floats]:
    """Return the numeric columns with values far beyond most others, and the farthest of each.

    Examples
    --------
    >>> x = np.c_[np.arange(20.0), [*range(19), -999]]
    >>> wild_values(Features(x, np.zeros(2, int)))
    (array([1]), array([-999.]))
    """
    # Counts of words and of rare events are lopsided by nature.
    columns = np.flatnonzero((features.n_values == 0) & ~mostly_zero(features))
    if len(features) < _MIN_ROWS or not len(columns):
        return columns[:0], np.zeros(0)
    low, high, _ = summarize_dense(features, columns, silent)
    rows = random_sample(len(features), min(max((1 << 18) // len(columns), 100), 5000))
    # Halves can be subtracted without overflow.
    values = np.vstack([low, high, features.rows(rows).storage.dense_columns(columns)]) / 2
    values = np.sort(np.where(np.isfinite(values), values, np.nan), axis=0)
    gap = np.fmax.reduce(np.diff(values, axis=0))
    # Each value counts once, so that neither many zeros nor many 999999s hide the others.
    values[1:][values[1:] == values[:-1]] = np.nan
    values.sort(axis=0)
    n, each = np.isfinite(values).sum(axis=0), np.arange(len(columns))
    n_out = (n + 4) // 5
    # Most values are the lowest, the middle or the highest four fifths, whichever lie closest.
    starts = np.array([0 * n, n_out // 2, n_out])
    usual = (values[starts + n - 1 - n_out, each] - values[starts, each]).min(axis=0)
    excess = np.maximum(gap / _WILD_GAP, (high / 2 - low / 2) / _WILD_RANGE)
    # Of three or four levels, two may well lie close together.
    is_wild = (n > 2) & (np.where(n > 4, excess, excess / 30) > usual)
    is_high = values[n // 2, each] < low / 4 + high / 4
    return columns[is_wild], np.where(is_high, high, low)[is_wild]


class Telling:
    """What each feature tells about the target on its own, in a sample of the rows.

    Rows that are neighbours in a feature's order have alike targets if the feature tells much.
    """

    def __init__(self, features: Features, target: Labels | NumericTarget) -> None:
        rows = random_sample(len(features), min(_SAMPLE_ROWS, _SAMPLE_CELLS // features.width))
        # Copies would tell each other's target. This also shuffles the rows.
        rows = rows[np.unique(row_keys(features.rows(rows)), return_index=True)[1]]
        x = dense(features.x[rows]).T
        self._x = np.where(np.isfinite(x), x, np.nan)
        self._is_number = features.n_values == 0
        self._has_classes = isinstance(target, Labels)
        y = target.y[rows]
        self._y = y if self._has_classes else pd.Series(y).rank().to_numpy()
        self._variance = self._differences(self._y, np.roll(self._y, 1)).mean() if len(y) else 0
        # A rare class needs enough rows too.
        self._can_tell = len(y) >= _ENOUGH_ROWS and self._variance * len(y) >= _ENOUGH_ROWS / 4

    def leaks(self) -> list[int]:
        """Return the features that give the target away."""
        if not self._can_tell or len(self._x) < 2:
            return []
        y = self._y[np.argsort(self._x, axis=1, kind="stable")]
        changes = self._differences(y[:, 1:], y[:, :-1]).sum(axis=1)
        # Even in a perfect order, the class changes from each to the next.
        changes -= (len(np.unique(self._y)) - 1) * self._has_classes
        most = _LEFT_OF_CLASSES if self._has_classes else _LEFT_OF_NUMBER
        is_leak = changes <= most * self._variance * len(self._y)
        if self._has_classes:
            is_leak |= [self._marks_class(column) for column in self._x]
        found = np.flatnonzero(is_leak).tolist()
        return found if len(found) <= _MOST_LEAKS else []

    def codes(self, names: Sequence[str]) -> list[int]:
        """Return the numeric features whose order means nothing, such as postcodes."""
        found = []
        is_whole = self._is_number & ~(self._x > np.floor(self._x)).any(axis=1)
        for at in np.flatnonzero(is_whole).tolist():
            is_known = ~np.isnan(self._x[at])
            values, groups = np.unique(self._x[at, is_known], return_inverse=True)
            if len(values) < _FEWEST_CODES:
                continue
            is_named = _CODE_NAME.search(names[at].replace("_", " ").strip())
            # Codes are numbered without holes, or have several digits each.
            is_numbered = (
                len(values) > 0.9 * (float(values[-1]) - float(values[0])) or values[0] >= 100
            )
            may_jump = self._can_tell and is_numbered
            if is_named or (may_jump and self._jumps(groups, self._y[is_known])):
                found.append(at)
        return found

    def _differences(self, one: Floats | Ints, other: Floats | Ints) -> Floats:
        return (one != other).astype(float) if self._has_classes else (one - other) ** 2.0

    def _marks_class(self, column: Floats) -> bool:
        """Tell whether only one class has a value, as with the date on which a customer left."""
        has_value = ~np.isnan(column)
        if has_value.all() and len(np.unique(column)) > _ENOUGH_ROWS / 2:
            has_value = column != 0
        classes = np.unique(self._y[has_value])
        if len(classes) != 1 or has_value.sum() < _ENOUGH_ROWS / 3:
            return False
        is_own = self._y == classes[0]
        return bool(is_own.mean() < 0.6 and has_value[is_own].mean() > 0.5)

    def _jumps(self, groups: Ints, y: Floats | Ints) -> bool:
        """Tell whether the target's mean jumps from each value to the next, far beyond chance."""
        is_common = np.bincount(groups)[groups] >= _ROWS_PER_CODE
        _, groups, sizes = np.unique(groups[is_common], return_inverse=True, return_counts=True)
        if len(sizes) < _FEWEST_CODES or is_common.mean() < 0.5:
            return False
        y = y[is_common]
        y = (y == np.bincount(y.astype(np.intp)).argmax() if self._has_classes else y) * 1.0
        means = np.bincount(groups, y) / sizes
        noise = ((y - means[groups]) ** 2).sum() / (len(y) - len(sizes)) + 1e-12
        weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
        surprises = weights * np.diff(means) ** 2 / noise
        # The variance of the means between neighbouring values, and among all of them.
        rough = noise * (surprises.mean() - 1) / (2 * weights.mean())
        between = y.var() - noise
        # By chance, half of the surprises are below 0.455. A few real steps leave it at that.
        is_sure = np.median(surprises) > 0.455 * (1 + 14 / np.sqrt(len(surprises)))
        return bool(is_sure and rough > 0.6 * between > 0.02 * y.var())
