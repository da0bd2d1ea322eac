"""The one matcher of new data: how a column is read as a known one, and what is said if not.

Tables, DataFrames and files each have an adapter, which describes their columns as fields.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Bools, Floats, Matrix, dense, random_sample, slices
from orangecontrib.cliff.core.fields import Field, value_text
from orangecontrib.cliff.schema.spelling import as_numbers, match_numbers, match_values
from orangecontrib.cliff.schema.values import as_times
from orangecontrib.cliff.schema.wording import MAX_LISTED, listed, quoted

_SAMPLE_CELLS = 1 << 19
_SAMPLE_ROWS = 2000
# A blank column is ordinary if the training rows' gaps make it at least this likely.
_CHANCE = 0.001
# Fewer values than this may lie a little beyond a range by chance.
_FEW_VALUES = 5
# A value is unusual if it lies beyond the training range by this share of that range.
_UNUSUAL = 0.25


class Reading(NamedTuple):
    """A column's values as a known field's, and its categories or texts that have no reading."""

    values: Floats
    unknown: Sequence[str] = ()
    #: The same, with the categories that the column declares but these rows do not have.
    declared_unknown: Sequence[str] = ()


def is_readable(new: Field, known: Field) -> bool:
    """Tell whether a type can be read as another. A plain number could count days or seconds."""
    if new.values or (known.values and not new.is_time):
        return True
    return new.is_time == known.is_time and known.is_duration in (None, new.is_duration)


def read(new: Field, numbers: Floats, known: Field) -> Reading:
    """Read a column as a known field. `numbers` are its values, or the codes of its texts."""
    if new.values:
        return _from_texts(new.values, numbers, known)
    if not known.values:
        return Reading(numbers)
    codes = match_numbers(known.values, numbers)
    lost = np.unique(numbers[(codes < 0) & ~np.isnan(numbers)])
    unknown = [f"{number:.15g}" for number in lost[:100]]
    return Reading(np.where(codes < 0, np.nan, codes), unknown, unknown)


def _from_texts(texts: Sequence[str], numbers: Floats, known: Field) -> Reading:
    if known.values:
        places = match_values(known.values, texts)
        meanings = np.where(places < 0, np.nan, places)
    else:
        meanings = as_times(texts) if known.is_time else as_numbers(texts)
    codes = np.where((numbers >= 0) & (numbers < len(texts)), numbers, -1).astype(np.intp)
    failed = [at for at in np.flatnonzero(np.isnan(meanings)) if texts[at].strip() not in ("", "?")]
    counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
    # The code -1 picks the NaN at the end.
    values = np.append(meanings, np.nan)[codes]
    return Reading(values, [texts[at] for at in failed if counts[at]], [texts[at] for at in failed])


class Tally(NamedTuple):
    """What some rows have in each of some known fields. The tallies of a table's parts add up."""

    n_rows: int
    n_known: Floats
    n_beyond: Floats
    lows: Floats
    highs: Floats

    @classmethod
    def of(cls, fields: Sequence[Field], x: Floats) -> "Tally":
        """Count the values, and those beyond the training range."""
        x = np.where(np.isfinite(x), x, np.nan)
        lows, highs = _ranges(fields)
        return cls(
            len(x),
            (~np.isnan(x)).sum(axis=0),
            ((x < lows) | (x > highs)).sum(axis=0),
            np.fmin.reduce(x, initial=np.inf),
            np.fmax.reduce(x, initial=-np.inf),
        )

    def __add__(self, other: "Tally") -> "Tally":  # type: ignore[override]
        return Tally(
            self.n_rows + other.n_rows,
            self.n_known + other.n_known,
            self.n_beyond + other.n_beyond,
            np.minimum(self.lows, other.lows),
            np.maximum(self.highs, other.highs),
        )


def unusual_cells(fields: Sequence[Field], x: Floats) -> Bools:
    """Tell which numbers lie well beyond their training range."""
    lows, highs = _ranges(fields)
    with np.errstate(over="ignore"):
        margins = _UNUSUAL * (highs - lows)
        return np.asarray(np.isfinite(x) & ((x < lows - margins) | (x > highs + margins)))


def _ranges(fields: Sequence[Field]) -> tuple[Floats, Floats]:
    return np.array([each.low for each in fields]), np.array([each.high for each in fields])


@dataclass
class Mismatches:
    """How new data differs from the training data. Columns go by their names in training."""

    #: The end of a cure, such as " with Edit Domain".
    how: str = ""
    #: Columns that the new data lacks, and its own columns that found no use.
    absent: list[str] = field(default_factory=list)
    spare: list[str] = field(default_factory=list)
    #: Columns that the new data has only as the result of another transformation.
    transformed: list[str] = field(default_factory=list)
    #: Columns that are times or durations in only one of the two tables.
    retyped: list[str] = field(default_factory=list)
    #: Columns that Orange handed over without any values.
    emptied: list[str] = field(default_factory=list)
    #: Columns that are there, but have no values.
    blank: list[str] = field(default_factory=list)
    #: Columns with values that have no reading.
    unknown: list[tuple[Field, Sequence[str]]] = field(default_factory=list)
    #: Columns that lie mostly beyond their training range, with their lowest and highest values.
    beyond: list[tuple[Field, float, float]] = field(default_factory=list)
    #: The target, with the classes that the new data's target cannot express.
    lost_classes: list[tuple[Field, Sequence[str]]] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """The columns about which there is something to say."""
        names = self.absent + self.transformed + self.retyped + self.emptied + self.blank
        names += [known.name for known, _ in self.unknown + self.lost_classes]
        names += [known.name for known, *_ in self.beyond]
        return list(dict.fromkeys(names))

    def look_at(self, fields: Sequence[Field], x: Matrix) -> None:
        """Note the columns of a matrix that are blank or lie beyond their range."""
        # A sample rules out nearly every column, so a table's size hardly matters.
        size = int(np.clip(_SAMPLE_CELLS // max(len(fields), 1), 20, _SAMPLE_ROWS))
        tally = Tally.of(fields, dense(x[random_sample(x.shape[0], size)]))
        doubtful = np.flatnonzero(3 * tally.n_beyond >= tally.n_known)
        for part in slices(len(doubtful), _SAMPLE_CELLS // max(x.shape[0], 1)):
            if some := [fields[at] for at in doubtful[part]]:
                self.add(some, Tally.of(some, dense(x[:, doubtful[part]])))

    def add(self, fields: Sequence[Field], tally: Tally) -> None:
        """Note the same from a tally of all rows."""
        said = set(self.names)
        for known, n_known, n_beyond, low, high in zip(fields, *tally[1:], strict=True):
            if not n_known:
                is_likely = tally.n_rows < 2 or known.gaps**tally.n_rows >= _CHANCE
                if not is_likely and known.name not in said:
                    self.blank.append(known.name)
            elif 2 * n_beyond > n_known and (
                n_beyond >= _FEW_VALUES or unusual_cells([known], np.array([low, high])).any()
            ):
                self.beyond.append((known, float(low), float(high)))

    def keep_only(self, names: Collection[str]) -> None:
        """Forget the features that are not named, since the model does not use them."""
        for found in self.absent, self.transformed, self.retyped, self.blank:
            found[:] = [name for name in found if name in names]
        self.unknown = [each for each in self.unknown if each[0].name in names]
        self.beyond = [each for each in self.beyond if each[0].name in names]

    def warning(self) -> str:
        """Return a summary and then a line for each cause; "" if everything matched."""
        if not self.names:
            return ""
        summary = f"The new data does not match the training data in {listed(self.names)}."
        return "\n".join([summary, *self._causes()])

    def refusal(self) -> str:
        """Return the message for data that shares no column with the training data."""
        summary = "The data has none of the features that the model was fitted on."
        if self.transformed:
            return f"{summary}\n{self._transformed()}"
        lacks = f"It lacks {self._absent()}. " if self.absent else ""
        return f"{summary}\n{lacks}Give its columns the same names and types{self.how}."

    def _causes(self) -> Iterator[str]:
        if self.absent:
            yield f"Absent, and counted as missing: {self._absent()}."
            yield f"Add what is absent, or give it its old name{self.how}."
        if self.transformed:
            yield f"Counted as missing. {self._transformed()}"
        if self.retyped:
            names = listed(self.retyped)
            yield f"A time in only one of the tables, and counted as missing: {names}."
            yield f"Give both the same type{self.how}."
        if self.emptied:
            yield (
                f"No values arrived for {listed(self.emptied)}.\n"
                "If the file has them, Orange dropped them because their name, type or spelling "
                "differs.\nCorrect that with Edit Domain, or with match_data in a script."
            )
        if self.blank:
            yield f"Blank in every row: {listed(self.blank)}."
            yield "If there should be values, check the file and the steps that follow it."
        for known, values in self.unknown[:MAX_LISTED]:
            kind = "Not times" if known.is_time else "Not numbers"
            kind = "Unknown values" if known.values else kind
            found = listed(values, candidates=known.values)
            yield f"{kind} in {quoted(known.name)}, counted as missing: {found}."
        if self.unknown:
            yield f"If they are misspelt, correct them{self.how}."
        for known, low, high in self.beyond[:MAX_LISTED]:
            yield (
                f"Most of {quoted(known.name)} lies beyond what the model knows: it runs "
                f"{range_text(known, low, high)}, and in training it ran "
                f"{range_text(known, known.low, known.high)}."
            )
        if self.beyond:
            yield "Check the units. If they are right, fit the model to rows like these."
        for known, values in self.lost_classes:
            yield (
                f"The target {quoted(known.name)} lacks the classes {listed(values)}, so Orange "
                "cannot return them.\nTo get the model's own classes, remove the target with "
                "Select Columns."
            )

    def _absent(self) -> str:
        return listed(self.absent, candidates=self.spare)

    def _transformed(self) -> str:
        return (
            f"{listed(self.transformed)} went through another Normalize, FastMap or similar step "
            "than the training data did.\nGive the model the new data as it was before that step: "
            "it repeats the training data's steps by itself."
        )


def range_text(known: Field, low: float, high: float) -> str:
    """Write a range of a field's values, such as "from 0 to 72"."""
    return f"from {value_text(known, low, 6)} to {value_text(known, high, 6)}"
