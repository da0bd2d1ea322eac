"""Put ranges into words."""

from collections.abc import Sequence

import numpy as np
from Orange.data import TimeVariable, Variable

from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.distances.encoding import summarize_dense, summarize_sparse
from orangecontrib.cliff.core.fields import Field, value_text
from orangecontrib.cliff.core.ranking import Ranges
from orangecontrib.cliff.core.work import silent


class RangeNames:
    """Names ranges on demand, since wide data has too many to name them all."""

    def __init__(self, ranges: Ranges, variables: Sequence[Variable]) -> None:
        self._ranges, self._variables = ranges, variables
        self._boundaries: dict[int, str] = {}

    def variable(self, index: int) -> Variable:
        """Return the feature that a range belongs to."""
        return self._variables[self._ranges.feature.item(index)]

    def range(self, index: int) -> str:
        """Return a range alone: "normal", "< 1.55" or "1.55 - 3.95"."""
        if self.variable(index).is_discrete:
            return self._value(index)
        low, high = self._ends(index)
        if low and high:
            return f"{low} - {high}"
        return f"≥ {low}" if low else f"< {high}" if high else "any value"

    def criterion(self, index: int) -> str:
        """Return a range with its feature: "humidity = normal" or "1.55 ≤ length < 3.95"."""
        var = self.variable(index)
        if var.is_discrete:
            return f"{var.name} = {self._value(index)}"
        low, high = self._ends(index)
        return f"{low} ≤ {var.name} < {high}" if low and high else f"{var.name} {self.range(index)}"

    def _value(self, index: int) -> str:
        values = self.variable(index).values
        return str(values[int(self._ranges.low[index])]) if values else "?"

    def _ends(self, index: int) -> tuple[str, str]:
        feature = self._ranges.feature.item(index)
        first, end = self._ranges.offsets.item(feature), self._ranges.offsets.item(feature + 1)
        return (
            self._boundary(index) if index > first else "",
            self._boundary(index + 1) if index + 1 < end else "",
        )

    def _boundary(self, index: int) -> str:
        if index not in self._boundaries:
            below, above = self._ranges.below.item(index), self._ranges.low.item(index)
            self._boundaries[index] = _between(self.variable(index), below, above)
        return self._boundaries[index]


class RangeWords(RangeNames):
    """Names the ranges of `features` for the screen, by the values that they hold."""

    def __init__(self, ranges: Ranges, variables: Sequence[Variable], features: Features) -> None:
        super().__init__(ranges, variables)
        if features.storage.omits_zeros:
            self._extremes = summarize_sparse(features.x)
        else:
            self._extremes = summarize_dense(features, np.arange(features.width), silent)

    def range(self, index: int) -> str:
        """Return a range alone, with both ends included: "0", "up to 6", "from 2 to 5" or "yes"."""
        var, ranges, feature = self.variable(index), self._ranges, self._ranges.feature[index]
        if var.is_discrete or not any(ends := self._ends(index)):
            return super().range(index)
        if self._is_flag(index):
            return "yes" if ends[0] else "no"
        low = ranges.low[index] if ends[0] else self._extremes.low[feature]
        high = ranges.below[index + 1] if ends[1] else self._extremes.high[feature]
        field = Field("", is_time=_is_date(var))
        is_short = [field.is_time or float(f"{at:.7g}") == at or at % 1 == 0 for at in (low, high)]
        if low == high and is_short[0]:
            return value_text(field, low)
        # A value with many digits gives way to the rounder boundary beside it.
        first = ends[0] and value_text(field, low if is_short[0] else float(ends[0]))
        last = ends[1] and value_text(field, high if is_short[1] else float(ends[1]))
        if not first:
            return f"up to {last}"
        if not last:
            return f"from {first}" if field.is_time else f"at least {first}"
        return f"from {first} to {last}"

    def criterion(self, index: int) -> str:
        """Return a range with its feature: "fireplaces = 0" or "age up to 25"."""
        var, text = self.variable(index), self.range(index)
        is_one_value = var.is_discrete or self._is_flag(index) or not text[0].isalpha()
        return f"{var.name} = {text}" if is_one_value else f"{var.name} {text}"

    def _is_flag(self, index: int) -> bool:
        """Tell whether a range's feature has just the values 0 and 1."""
        ranges, feature = self._ranges, self._ranges.feature[index]
        last = ranges.offsets[feature + 1] - 1
        extremes = self._extremes.low[feature], self._extremes.high[feature]
        return extremes == (ranges.below[last], ranges.low[last]) == (0, 1)


def _is_date(var: Variable) -> bool:
    return isinstance(var, TimeVariable) and bool(var.have_date or var.have_time)


def _between(var: Variable, below: float, above: float) -> str:
    """Write a boundary in the variable's format, with enough digits to tell the values apart."""
    if _is_date(var):
        # Halfway between two days would print as the earlier one, which is on the wrong side.
        text = str(var.repr_val(above))
        if text != "?":
            return text
    middle = below / 2 + above / 2
    if var.format_str != "%g" and abs(middle) < 1e12:
        for decimals in range(var.number_of_decimals, var.number_of_decimals + 3):
            text = f"{middle:.{decimals}f}"
            if below < float(text) < above:
                return text
    for digits in range(6, 18):
        text = f"{middle:.{digits}g}"
        if below < float(text) < above:
            return text
    return repr(above)
