"""One row's explanation, in sentences and as a table of its values."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from Orange.data import Table, Variable

from orangecontrib.cliff.core.arrays import Floats, Ints, dense
from orangecontrib.cliff.core.explaining.counterfactuals import MAX_CHANGES
from orangecontrib.cliff.core.fields import counted, percent_text, value_text
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.orange.explainer import Explainer, trace
from orangecontrib.cliff.orange.inputs import field_of
from orangecontrib.cliff.widgets.shared.display import BLUE, GREY, Bar, class_colors, shorten
from orangecontrib.cliff.widgets.views.column_table import Column
from orangecontrib.cliff.widgets.views.findings import Checked, Predicted
from orangecontrib.cliff.widgets.views.wording import (
    MAX_NAMED,
    capitalized,
    class_name,
    effect_text,
    joined,
    reason_texts,
    value_texts,
)

# A feature is named in a sentence if it has this share of the strongest one's effect, or more.
_WORTH_NAMING = 0.1
_NOTES = {
    "suspect": ("Suspect", "The label is probably wrong."),
    "unusual": ("Unusual", "Few rows are as far from the known ones, so trust this less."),
}


class Story(NamedTuple):
    """A row's verdict, further sentences by their headings, and a table with a row a feature."""

    verdict: str
    parts: dict[str, str]
    columns: Sequence[Column] = ()
    order: Ints = np.zeros(0, dtype=np.intp)


def _strongest(strengths: Floats, largest: float) -> list[int]:
    top = np.argsort(-strengths, kind="stable")[:MAX_NAMED]
    return [int(at) for at in top if strengths[at] > _WORTH_NAMING * largest]


def _values(
    title: str, below: str, variables: Sequence[Variable], x: Floats, data: Table
) -> Column:
    heading = "\n".join(filter(None, [capitalized(shorten(title, 22)), shorten(below, 28)]))
    return Column(heading, lambda at: value_texts(variables[at], x[at : at + 1], data)[0])


def label_story(found: Checked, row: int) -> Story:
    """Put a row beside the nearest row of the class that it looks like, and of another class."""
    why, target, variables = found.check.explanation, found.target, found.data.domain.attributes
    assert found.labels is not None
    label, looks_like = (class_name(target, y[row]) for y in (found.labels, found.predictions))
    verdict = f"is labelled {label} but looks like {looks_like}"
    verdict = f"fits its label {label}" if found.labels[row] == found.predictions[row] else verdict
    rows = [row, *(int(each) for each in (why.deciders[row], why.rivals[row]) if each >= 0)]
    x = dense(found.data.X[found.rows[rows]]).astype(float)
    columns = [Column("Feature", lambda at: variables[at].name)] + [
        _values(found.name(each), f"labelled {found.label_text(each)}", variables, own, found.data)
        for each, own in zip(rows, x, strict=True)
    ]
    parts, pulls = {}, np.nan_to_num(dense(why.contributions[row : row + 1]).ravel())
    if len(rows) == 3:
        with np.errstate(invalid="ignore"):
            gaps = abs(x[1:] / 2 - x[0] / 2)
        gaps = np.where([var.is_discrete for var in variables], np.sign(gaps), gaps)
        # Features also count in combination, so only those whose values bear it out are named.
        pulls = np.where(gaps[0] < gaps[1], abs(pulls), 0)
        if named := [variables[at].name for at in _strongest(pulls, pulls.max())]:
            one, other = (
                f"{found.name(r)} ({class_name(target, found.labels[r])})" for r in rows[1:]
            )
            parts["Why"] = f"It is more like {one} than {other} in {joined(named)}."
    parts |= dict(_NOTES[flag] for flag in found.flags_of(row))
    order = np.argsort(-pulls, kind="stable")
    return Story(f"{capitalized(found.name(row))} {verdict}.", parts, columns, order)


def prediction_verdict(found: Predicted, row: int) -> str:
    """Give a row's prediction beside the overall rate or mean."""
    target, value, name = found.target, found.predictions[row], capitalized(found.name(row))
    label = np.nan if found.labels is None else found.labels[row]
    is_old = found.explainer.overall is None
    if not target.is_discrete:
        own, mean = (value_text(field_of(target), each, 3) for each in (value, found.overall[0]))
        actual = f", and is really {value_text(field_of(target), label, 7)}"
        said = f"{name}: {target.name} is predicted at {own}{'' if np.isnan(label) else actual}."
        rows = "these predictions" if is_old else "the training rows"
        return f"{said}\nThe mean of {rows} is {mean}."
    is_wrong, predicted = not np.isnan(label) and label != value, class_name(target, value)
    labelled = f"labelled {class_name(target, label)} but " if is_wrong else ""
    chance = percent_text(found.prediction.probabilities[row, value])
    rate = percent_text(found.overall[value])
    overall = f"Of all training rows, {rate} are {predicted}"
    overall = f"The mean probability in this data is {rate}" if is_old else overall
    return f"{name} is {labelled}predicted {predicted}, with a probability of {chance}.\n{overall}."


def prediction_story(
    found: Predicted, row: int, fixed: Collection[str], progress: Progress
) -> Story:
    """Ask the model for a row's reasons, and for what would turn its prediction."""
    asked, target = found.explainer.rows(slice(row, row + 1)), found.target
    reasons, x = asked.reasons(progress)[0], dense(asked.features.x)[0]
    variables, largest = asked.variables, abs(reasons).max() or 1

    def named(strengths: Floats) -> str:
        top = _strongest(strengths, largest)
        return joined([reason_texts(found, at, x[[at]], reasons[[at]])[0] for at in top])

    if target.is_discrete:
        parts = {
            "Main reasons": named(reasons) or "None of its values stands out in favour",
            "Against it": named(-reasons),
            "To turn it": _turning(asked, found, fixed, progress),
        }
        color = class_colors(target)[found.predictions[row]]
        title = f"Odds of\n{class_name(target, found.predictions[row])}"
    else:
        parts = {"Raised by": named(reasons), "Lowered by": named(-reasons)}
        color, title = BLUE, "Effect"
    prototype = int(found.prediction.deciders[row])
    name = found.prototype_name(prototype)
    outcome = dense(found.model.prototypes.Y).ravel()[prototype]
    own = value_text(field_of(target), outcome, 7)
    described = class_name(target, outcome) if target.is_discrete else f"{target.name} = {own}"
    parts["Most like"] = f"{capitalized(name)} ({described}). {_turnout(found, prototype, outcome)}"
    outcomes = getattr(found.model, "outcomes", None) if target.is_discrete else None
    if outcomes is not None and outcomes[prototype].argmax() != found.predictions[row]:
        parts["Most like"] += ". For this row, the other cases together outweigh it"
    parts = {heading: text + "." for heading, text in parts.items() if text}
    parts |= dict(_NOTES[flag] for flag in found.flags_of(row) if flag in _NOTES)
    sources = (trace(var, found.data.domain)[0] for var in variables)
    if any(var.compute_value and var not in found.data.domain for var in sources):
        parts["Note"] = "Some features were made by preprocessors."

    like = dense(asked.model.prototypes.x[prototype : prototype + 1])[0]
    columns = [
        Column("Feature", lambda at: variables[at].name),
        Column(
            shorten(title, 40),
            lambda at: effect_text(reasons[at], target),
            bar=lambda at: Bar(reasons[at] / largest, color if reasons[at] > 0 else GREY, True),
            tip="What the row's value does to the prediction, against the training rows' values.",
        ),
        _values(found.name(row), "", variables, x, found.data),
        _values(name, "", variables, like, found.data),
    ]
    order = np.argsort(-abs(reasons), kind="stable")
    return Story(prediction_verdict(found, row), parts, columns, order)


def _turning(asked: Explainer, found: Predicted, fixed: Collection[str], progress: Progress) -> str:
    changes, x, said = asked.changes(fixed, progress), dense(asked.features.x)[0], []
    for at, value in zip(changes.columns[0], changes.values[0], strict=True):
        if at >= 0:
            new, old = value_texts(asked.variables[at], np.array([value, x[at]]), found.data)
            old = old if np.isfinite(x[at]) else "unknown"
            said.append(f"{asked.variables[at].name} = {new} (now {old})")
    if not said:
        has_fixed = any(var.name in fixed for var in asked.variables)
        free = " to the features that are not ticked" if has_fixed else ""
        return f"No way was found with up to {MAX_CHANGES} changes{free}"
    after = asked.model.predict(changes.applied(asked.features))
    return f"With {joined(said)}, it would be {class_name(found.target, after.values[0])}"


def _turnout(found: Predicted, prototype: int, outcome: float) -> str:
    """Say how the training rows that are like a prototype turned out."""
    target = found.target
    if found.training is not None:
        owners, y, weights = found.training
        own = owners == prototype
        if not own.any():
            return "No training row is most like it"
        values = y[own] == outcome if target.is_discrete else y[own]
        rate = np.clip(weights[own] / weights[own].sum() @ values, values.min(), values.max())
        rows = f"Of the {counted(int(own.sum()), 'training row')} most like it"
    elif (cards := getattr(found.model, "cards", None)) and not found.model._fitted.blend:
        rate = cards[prototype].rate
        rows = f"Of the {counted(cards[prototype].matches, 'training row')} most like it"
    else:
        return "A saved model does not hold the training rows that were like it"
    if target.is_discrete:
        return f"{rows}, {percent_text(rate)} were {class_name(target, outcome)}"
    return f"{rows}, the mean was {value_text(field_of(target), rate, 3)}"
