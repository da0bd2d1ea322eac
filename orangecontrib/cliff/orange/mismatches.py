"""Put into words how new data differs from the training data, and warn about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from Orange.data import Variable
from Orange.data.table import DomainTransformationError

from orangecontrib.cliff.schema.wording import MAX_LISTED, listed, quoted


class ForeignDataError(DomainTransformationError, ValueError):
    """New data has nothing to do with a model. Orange's widgets know the first base class."""


@dataclass
class Mismatches:
    """What could not be matched. Columns go by the names that they had in training."""

    #: Columns that the new data lacks, and its own columns that found no use.
    absent: list[str] = field(default_factory=list)
    spare: list[str] = field(default_factory=list)
    #: Columns that the new data has only as the result of another transformation.
    transformed: list[str] = field(default_factory=list)
    #: Columns that are times in only one of the two tables.
    retyped: list[str] = field(default_factory=list)
    #: Columns that Orange handed over without any values.
    emptied: list[str] = field(default_factory=list)
    #: Columns that are there, but have no values.
    blank: list[str] = field(default_factory=list)
    #: Columns with values that have no reading.
    unknown: list[tuple[Variable, Sequence[str]]] = field(default_factory=list)
    #: The target, with the classes that the new data's target cannot express.
    lost_classes: list[tuple[Variable, Sequence[str]]] = field(default_factory=list)

    def warning(self) -> str:
        """Return a summary and then a line for each cause; "" if everything matched."""
        names = self.absent + self.transformed + self.retyped + self.emptied + self.blank
        names += [var.name for var, _ in self.unknown + self.lost_classes]
        if not names:
            return ""
        names = list(dict.fromkeys(names))
        summary = f"The new data does not match the training data in {listed(names)}."
        return "\n".join([summary, *self._causes()])

    def refusal(self) -> str:
        """Return the message for data that shares no column with the training data."""
        summary = "The data has none of the features that the model was fitted on."
        if self.transformed:
            return f"{summary}\n{self._transformed()}"
        lacks = f"It lacks {self._absent()}. " if self.absent else ""
        return f"{summary}\n{lacks}Give its columns the same names and types with Edit Domain."

    def _causes(self) -> Iterator[str]:
        if self.absent:
            yield (
                f"Absent, and counted as missing: {self._absent()}.\n"
                "Add what is absent, or give it its old name with Edit Domain."
            )
        if self.transformed:
            yield f"Counted as missing. {self._transformed()}"
        if self.retyped:
            yield (
                f"A time in only one of the tables, and counted as missing: {listed(self.retyped)}."
                "\nGive both the same type with Edit Domain."
            )
        if self.emptied:
            yield (
                f"No values arrived for {listed(self.emptied)}.\n"
                "If the file has them, Orange dropped them because their name, type or spelling "
                "differs.\nCorrect that with Edit Domain, or with match_data in a script."
            )
        if self.blank:
            yield (
                f"Blank in every row: {listed(self.blank)}.\n"
                "If there should be values, check the file and the steps that follow it."
            )
        for var, values in self.unknown[:MAX_LISTED]:
            kind = "Unknown values" if var.is_discrete else "Not numbers"
            kind = "Not times" if var.is_time else kind
            found = listed(values, candidates=var.values if var.is_discrete else ())
            yield f"{kind} in {quoted(var.name)}, counted as missing: {found}."
        if self.unknown:
            yield "If they are misspelt, correct them in the file or with Edit Domain."
        for var, values in self.lost_classes:
            yield (
                f"The target {quoted(var.name)} lacks the classes {listed(values)}, so Orange "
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
