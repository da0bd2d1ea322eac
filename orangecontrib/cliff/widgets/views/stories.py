"""One row's explanation, in sentences, as a table, on the card and beside comparable rows."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from Orange.data import Table, Variable

from orangecontrib.cliff.core.arrays import Floats, Ints, dense
from orangecontrib.cliff.core.cases.description import Printout
from orangecontrib.cliff.core.cases.ranges import LEVEL
from orangecontrib.cliff.core.explaining.counterfactuals import MAX_CHANGES
from orangecontrib.cliff.core.explaining.differences import adjust
from orangecontrib.cliff.core.fields import counted, number_text, percent_text, value_text
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.orange.explainer import trace
from orangecontrib.cliff.orange.inputs import field_of
from orangecontrib.cliff.orange.matching import Match, classes_like
from orangecontrib.cliff.widgets.shared.display import (
    BLUE,
    GREY,
    Bar,
    class_colors,
    row_name,
    shorten,
)
from orangecontrib.cliff.widgets.views.column_table import Column
from orangecontrib.cliff.widgets.views.findings import Checked, Predicted
from orangecontrib.cliff.widgets.views.verdicts import card
from orangecontrib.cliff.widgets.views.wording import (
    MAX_NAMED,
    Choices,
    advice_texts,
    capitalized,
    class_name,
    effect_text,
    joined,
    reason_texts,
    value_texts,
)

# A feature is named in a sentence if it has this share of the strongest one's effect, or more.
_WORTH_NAMING = 0.1
# With more features than this, a grid leaves out those that need no adjustment.
_MAX_LINES = 15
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
    #: What the other tabs show, by their titles.
    pages: Mapping[str, Printout] = {}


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
        if found.ranges is not None:
            low, high = (value_text(field_of(target), each, 3) for each in found.ranges[row])
            said += f"\nIts {percent_text(LEVEL)} range is {low} to {high}."
        return f"{said}\nThe mean of {rows} is {mean}."
    is_wrong, predicted = not np.isnan(label) and label != value, class_name(target, value)
    labelled = f"labelled {class_name(target, label)} but " if is_wrong else ""
    chance = percent_text(found.prediction.probabilities[row, value])
    rate = percent_text(found.overall[value])
    overall = f"Of all training rows, {rate} are {predicted}"
    overall = f"The mean probability in this data is {rate}" if is_old else overall
    if cutoff := found.cutoff:
        share = number_text(100 * cutoff.probability, 4)
        overall += f". The cut-off for {class_name(target, cutoff.target)} is {share} %"
    return f"{name} is {labelled}predicted {predicted}, with a probability of {chance}.\n{overall}."


def prediction_story(found: Predicted, row: int, choices: Choices, progress: Progress) -> Story:
    """Ask the model for a row's reasons, and for what would turn its prediction."""
    asked, target = found.explainer.rows(slice(row, row + 1)), found.target
    chosen = found.explained_class(choices.target_class)
    reasons, x = asked.reasons(progress, chosen)[0], dense(asked.features.x)[0]
    variables, largest = asked.variables, abs(reasons).max() or 1

    def named(strengths: Floats) -> str:
        top = _strongest(strengths, largest)
        return joined([reason_texts(found, at, x[[at]], reasons[[at]])[0] for at in top])

    if target.is_discrete:
        label = found.predictions[row] if chosen is None else chosen
        ways = advice_texts(found, np.array([row]), choices, progress)[0]
        parts = {
            f"For {shorten(class_name(target, label), 24)}": named(reasons) or "Nothing stands out",
            "Against it": named(-reasons),
            "To turn it": ways or f"No way was found with up to {MAX_CHANGES} allowed changes",
        }
        color, title = class_colors(target)[label], f"Odds of\n{class_name(target, label)}"
    else:
        parts = {"Raised by": named(reasons), "Lowered by": named(-reasons)}
        color, title = BLUE, "Effect"
    prototype = int(found.prediction.deciders[row])
    if not found.has_cards:
        parts["Most like"] = _turnout(found, prototype)
    parts = {heading: text + "." for heading, text in parts.items() if text}
    parts |= dict(_NOTES[flag] for flag in found.flags_of(row) if flag in _NOTES)
    sources = (trace(var, found.data.domain)[0] for var in variables)
    if any(var.compute_value and var not in found.data.domain for var in sources):
        parts["Note"] = "Some features were made by preprocessors."

    columns = [
        Column("Feature", lambda at: variables[at].name),
        Column(
            shorten(title, 40),
            lambda at: effect_text(reasons[at], target),
            bar=lambda at: Bar(reasons[at] / largest, color if reasons[at] > 0 else GREY, True),
            tip="What the row's value does to the prediction, against the training rows' values.",
        ),
        _values(found.name(row), "", variables, x, found.data),
    ]
    pages = {}
    if found.has_cards:
        pages["Card"] = card(found.given, [found.name(row)], asked.converted)
    else:
        like = dense(asked.model.prototypes.x[prototype : prototype + 1])[0]
        columns.append(_values(found.prototype_name(prototype), "", variables, like, found.data))
    if found.reference is not None and len(closest := found.comparables(np.array([row]))[0]):
        pages["Comparables"] = _grid(found, row, closest)
    order = np.argsort(-abs(reasons), kind="stable")
    return Story(prediction_verdict(found, row), parts, columns, order, pages)


def _grid(found: Predicted, row: int, closest: Ints) -> Printout:
    """Put a row beside its comparables. For a number, adjust their prices to it."""
    assert found.reference is not None
    target, mixture = found.target, found.model.description.mixture
    others = Match.of_features(found.reference[closest], found.model).features
    own = found.explainer.converted.rows(np.full(len(closest), row))
    y = classes_like(found.reference[closest], target)

    def written(numbers: Any, digits: int = 12) -> list[str]:
        return [value_text(field_of(target), each, digits) for each in numbers]

    names = [shorten(row_name(found.reference, at) or f"row {at + 1}", 24) for at in closest]
    actual = np.nan if found.labels is None else found.labels[row]
    table = [["", shorten(found.name(row), 24), *names], [target.name, *written([actual, *y])]]
    x = np.vstack([dense(own.x[:1]), dense(others.x)])
    variables = found.model.domain.attributes
    lines = [
        [variables[at].name, *value_texts(variables[at], x[:, at], found.data)]
        for at in mixture.used
    ]
    # Long names of categories must wrap, or the grid would not fit.
    lines = [[name, *(text.replace("_", "_\u200b") for text in texts)] for name, *texts in lines]
    rule = f"These rows differ least from {found.name(row)} in what matters to the model."
    if target.is_discrete:
        count = int((y == found.predictions[row]).sum())
        name = class_name(target, found.predictions[row])
        known = classes_like(found.reference, target)
        rate = percent_text((known == found.predictions[row]).sum() / np.isfinite(known).sum())
        said = f"{count} of {len(y)} turned out {name}, against {rate} of all reference rows."
        return Printout([said], rule, [], table + lines, [])
    steps, prices = adjust(mixture, own, others, y)
    is_factor = mixture.link == "log"
    for values, amounts in zip(lines, steps, strict=True):
        texts = [f"×{a:.3f}" if is_factor else "+" * int(a > 0) + number_text(a) for a in amounts]
        texts = np.where(amounts == is_factor, "", texts).tolist()
        if any(texts):
            table += [values, ["\xa0\xa0\xa0adjustment", "", *texts]]
        elif len(lines) <= _MAX_LINES:
            table.append(values)
    table.append([f"Adjusted {target.name}", "", *written(prices, 4 if is_factor else 12)])
    mean, predicted = written([prices.mean(), found.predictions[row]], 4)
    said = f"Their mean adjusted {target.name} is {mean}. The model predicts {predicted}."
    rule += " An adjustment is what the model gives for the difference."
    return Printout([said], rule, [], table, [])


def _turnout(found: Predicted, prototype: int) -> str:
    """Name a prototype, and say how the training rows that are like it turned out."""
    outcome = dense(found.model.prototypes.Y).ravel()[prototype]
    label = class_name(found.target, outcome)
    name = f"{capitalized(found.prototype_name(prototype))} ({label})"
    if found.training is None:
        return f"{name}. A saved model does not hold the training rows that were like it"
    owners, y, weights = found.training
    own = owners == prototype
    if not own.any():
        return f"{name}. No training row is most like it"
    rate = percent_text(np.average(y[own] == outcome, weights=weights[own]))
    return f"{name}. Of the {counted(own.sum(), 'training row')} most like it, {rate} were {label}"
