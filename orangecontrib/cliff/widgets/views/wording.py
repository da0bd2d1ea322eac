"""The Inspector's words for classes, values, reasons and advice."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from Orange.data import Table, Variable

from orangecontrib.cliff.core.arrays import Floats, Ints, dense
from orangecontrib.cliff.core.fields import number_text, value_text
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.orange.explainer import trace, undo
from orangecontrib.cliff.orange.inputs import field_of
from orangecontrib.cliff.orange.lineage import is_literal
from orangecontrib.cliff.widgets.shared.display import shorten
from orangecontrib.cliff.widgets.views.findings import Predicted

MAX_NAMED = 3
# The smallest change may be one that nobody can make, so advice gives more than one way.
_WAYS = 2
_FLAG_ROWS = 1000


class Choices(NamedTuple):
    """The Inspector's settings that reasons and advice depend on."""

    target_class: str
    fixed: Collection[str]
    directions: Mapping[str, int]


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


def value_texts(variable: Variable, values: Floats, data: Table) -> Any:
    """Write values as the data has them, even if the model was trained on normalized ones."""
    source, steps = trace(variable, data.domain)
    is_number = variable.is_continuous and all(step.variable.is_continuous for step in steps)
    if is_number and source in data.domain:
        variable, values = source, undo(values, steps)
    # Computed numbers have endless decimals.
    digits = 7 if is_literal(variable) else 4
    field = field_of(variable)
    if _is_flag(variable, values, data):
        field = replace(field, values=("no", "yes"))
    distinct, places = np.unique(values, return_inverse=True)
    return np.array([value_text(field, each, digits) for each in distinct.tolist()], object)[places]


def _is_flag(variable: Variable, values: Floats, data: Table) -> bool:
    """Tell whether a feature has just the values 0 and 1, which the cards print as no and yes."""
    if variable.is_discrete:
        return tuple(variable.values) == ("0", "1")
    if variable not in data.domain.attributes:
        return False
    seen = np.append(dense(data.X[:_FLAG_ROWS, data.domain.index(variable)]), values)
    return set(seen[np.isfinite(seen)].tolist()) == {0, 1}


def effect_text(reason: float, target: Variable) -> str:
    """Write a reason as a factor of the odds, or as a difference in the predicted number."""
    if not target.is_discrete:
        return f"{'+' if reason > 0 else '-'}{number_text(abs(reason), 3)}" if reason else ""
    factor = number_text(np.exp(abs(reason)), 2)
    return "" if factor == "1" else f"{'×' if reason > 0 else '÷'} {factor}"


def reason_texts(found: Predicted, feature: int, values: Floats, reasons: Floats) -> Any:
    """Write some rows' values of a feature, such as "age = 67". For a number, add their effects."""
    variable = found.explainer.variables[feature]
    texts = f"{variable.name} = " + value_texts(variable, values, found.data)
    texts[~np.isfinite(values)] = f"{variable.name} unknown"
    if found.target.is_discrete:
        return texts
    effects = (effect_text(reason, found.target) for reason in reasons.tolist())
    return [f"{text} ({effect})" for text, effect in zip(texts, effects, strict=True)]


def advice_texts(found: Predicted, rows: Ints, choices: Choices, progress: Progress) -> Any:
    """Write what would turn some rows, such as "age = 50 (now 67)"; "" if nothing was found."""
    asked = found.explainer.rows(rows)
    directions = [choices.directions.get(f.name, 0) * (not f.values) for f in asked.fields]
    texts = np.full(len(rows), "", dtype=object)
    barred = None
    for way in range(_WAYS):
        report = stage(progress, way / _WAYS, (way + 1) / _WAYS)
        changes = asked.changes(choices.fixed, directions, report, barred)
        barred = changes.columns
        said = np.full(len(rows), "", dtype=object)
        for at in np.unique(barred[barred >= 0]).tolist():
            own, places = np.nonzero(barred == at)
            variable = asked.variables[at]
            both = changes.values[own, places], dense(asked.features.x[:, at]).ravel()[own]
            new, old = (value_texts(variable, each, found.data) for each in both)
            said[own] += f" and {variable.name} = " + new + " (now " + old + ")"
        turns = said != ""
        said[turns] = [text.removeprefix(" and ") for text in said[turns]]
        if len(found.target.values) > 2:
            after = asked.model.predict(changes.applied(asked.features)).values
            said[turns] += [f" gives {class_name(found.target, each)}" for each in after[turns]]
        texts[turns & (texts != "")] += "; or "
        texts += said
    return texts
