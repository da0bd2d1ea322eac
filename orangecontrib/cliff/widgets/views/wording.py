"""The Inspector's words for classes, values and reasons."""

from collections.abc import Sequence

import numpy as np
from Orange.data import Table, Variable

from orangecontrib.cliff.core.arrays import Floats
from orangecontrib.cliff.core.fields import number_text, value_text
from orangecontrib.cliff.orange.explainer import trace, undo
from orangecontrib.cliff.orange.inputs import field_of
from orangecontrib.cliff.orange.lineage import is_literal
from orangecontrib.cliff.widgets.shared.display import shorten
from orangecontrib.cliff.widgets.views.findings import Predicted

MAX_NAMED = 3


def class_name(target: Variable, label: float) -> str:
    """Return a class's name, with the target's if it would say little alone, as "1" does."""
    value = shorten(target.values[int(label)], 60)
    is_word = any(map(str.isalpha, value)) and len(value) > 1
    is_word = is_word and value.casefold() not in ("yes", "no", "true", "false")
    return f"“{value}”" if is_word else f"“{shorten(target.name, 60)} = {value}”"


def joined(parts: Sequence[str]) -> str:
    """Return "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def capitalized(text: str) -> str:
    """Raise the first letter alone."""
    return text[:1].upper() + text[1:]


def value_texts(variable: Variable, values: Floats, data: Table) -> list[str]:
    """Write values as the data has them, even if the model was trained on normalized ones."""
    source, steps = trace(variable, data.domain)
    is_number = variable.is_continuous and all(step.variable.is_continuous for step in steps)
    if is_number and source in data.domain:
        variable, values = source, undo(values, steps)
    # Computed numbers have endless decimals.
    field, digits = field_of(variable), 7 if is_literal(variable) else 4
    return [value_text(field, value, digits) for value in values.tolist()]


def effect_text(reason: float, target: Variable) -> str:
    """Write a reason as a factor of the odds, or as a difference in the predicted number."""
    if not target.is_discrete:
        return f"{'+' if reason > 0 else '-'}{number_text(abs(reason), 3)}" if reason else ""
    factor = number_text(np.exp(abs(reason)), 2)
    return "" if factor == "1" else f"{'×' if reason > 0 else '÷'} {factor}"


def reason_texts(found: Predicted, feature: int, values: Floats, reasons: Floats) -> list[str]:
    """Write some rows' values of a feature, such as "age = 67". For a number, add their effects."""
    variable = found.explainer.variables[feature]
    distinct, places = np.unique(values, return_inverse=True)
    texts = [
        f"{variable.name} = {text}" if np.isfinite(value) else f"{variable.name} unknown"
        for value, text in zip(distinct, value_texts(variable, distinct, found.data), strict=True)
    ]
    if found.target.is_discrete:
        return [texts[place] for place in places]
    effects = (effect_text(reason, found.target) for reason in reasons.tolist())
    return [f"{texts[place]} ({effect})" for place, effect in zip(places, effects, strict=True)]
