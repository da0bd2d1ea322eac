"""The Inspector's list of rows, and what it says of them all."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.cases.description import Description, Printout, score_text
from orangecontrib.cliff.core.cases.validation import scores
from orangecontrib.cliff.core.dataset import Features, relative_weights
from orangecontrib.cliff.core.explaining.differences import moved_traits
from orangecontrib.cliff.core.fields import counted, percent_text, value_text
from orangecontrib.cliff.orange.explainer import unwrapped
from orangecontrib.cliff.orange.inputs import CURES, field_of
from orangecontrib.cliff.schema.training import usable_rows
from orangecontrib.cliff.widgets.shared.display import GREY, Bar, class_colors, row_name, shorten
from orangecontrib.cliff.widgets.views.column_table import Column
from orangecontrib.cliff.widgets.views.findings import Checked, Findings, Predicted
from orangecontrib.cliff.widgets.views.wording import class_name, joined

_MAX_CLASSES = 7
_NOISY = (
    "\nThis data looks noisy by nature: similar rows often turn out differently. "
    "The check can seldom tell a wrong label from bad luck here, so it names few or none. "
    "The list is still sorted by doubt. Change only the labels that you can verify."
)
_WRAPPED = "These are the model's own figures, before Orange's calibration or threshold."
_MAX_MOVED = 10
_FLAG_TIPS = {
    "suspect": "the label is probably wrong",
    "wrong": "the prediction differs from the label",
    "unusual": "the row is far from every known row",
}


def headline(found: Findings) -> str:
    """Say what was done, and how many rows have each flag."""
    counts, n_rows = {flag: int(has.sum()) for flag, has in found.flags.items()}, len(found.rows)
    if not isinstance(found, Checked):
        flags = ", ".join(f"{count:,} {flag}" for flag, count in counts.items())
        return f"Explained {counted(n_rows, 'prediction')}{': ' if flags else ''}{flags}."
    text = f"Checked {counted(n_rows, 'label')} against the other rows: "
    if not counts["suspect"]:
        return text + "no suspects." + _NOISY * found.check.is_noisy
    shares = found.check.suspect_shares
    worst = [at for at in np.argsort(-shares, kind="stable") if shares[at] > 0]
    parts = [f"{percent_text(shares[at])} of {class_name(found.target, at)}" for at in worst]
    if len(parts) > _MAX_CLASSES:
        parts[_MAX_CLASSES:] = ["no more of any other class"]
    elif len(parts) < len(np.unique(np.asarray(found.labels))):
        parts.append("none of the rest")
    text += f"{counted(counts['suspect'], 'suspect')}. Suspects make up {joined(parts)}."
    return text + _NOISY * found.check.is_noisy


def card(given: Any, names: Sequence[str] = (), row: Features | None = None) -> Printout:
    """Return a case model's cards, with one row worked through them if one is given."""
    about: Description = unwrapped(given).description
    printout = about.printout(names, row)
    headlines = printout.headlines[len(about.headlines) * (row is not None) :]
    if given is unwrapped(given):
        return printout._replace(headlines=headlines)
    notes = [note for note in printout.notes if not note.startswith(("The pass", "The cut-off"))]
    return printout._replace(headlines=[_WRAPPED, *headlines], notes=notes)


def overview(found: Predicted, chosen: str) -> list[Printout]:
    """Say how the data differs from training, and how well it is predicted. The cards follow."""
    target, field = found.target, field_of(found.target)
    at = found.class_index(chosen) if target.is_discrete else 0
    text = percent_text if target.is_discrete else partial(value_text, field, digits=3)
    weights = found.data.W if found.data.has_weights() else None
    features, everyone, rows, _ = usable_rows(found.explainer.converted, None, None, weights, CURES)
    shares = relative_weights(everyone) / relative_weights(everyone).sum()
    name = f"probability of {class_name(target, at)}" if target.is_discrete else "prediction"
    said = f"The mean {name} is {text(shares @ found.prediction.outputs[rows, at])} in this data"
    about: Any = found.model.description if found.has_cards else None
    then = about and about.figures.mean_outputs
    if then is not None and found.given is found.model:
        said += f", and was {text(then[at])} in training"
    elif found.explainer.overall is not None:
        said += f". The training rows' actual mean was {text(found.overall[at])}"
    table = [] if then is None else _moved(about, features, shares, at)
    printout = Printout([f"{said}."], _scored(found, weights), [], table, [])
    return [printout, card(found.given)] if about else [printout]


def _moved(about: Description, features: Features, shares: Floats, output: int) -> list[list[str]]:
    """List the traits that have moved the mean of an output most."""
    then: Any = about.figures.mean_amounts
    now, effects = moved_traits(about.mixture, then, features, shares)
    table = []
    for at in np.argsort(-abs(effects[:, output]), kind="stable")[:_MAX_MOVED].tolist():
        trait = about.mixture.traits[at]
        title = about.fields[trait.feature].name + ("" if trait.is_adjustment else ", points")
        title += f" in case {trait.case + 1}" * (about.pass_mark is None and trait.case >= 0)
        means = [about.amount_text(each[at], trait.is_adjustment, False) for each in (then, now)]
        if means[0] != means[1] and not np.isclose(then[at], now[at]):
            table.append([title, *means, "raised it" if effects[at, output] > 0 else "lowered it"])
    header = ["What moved it, largest first", "Mean in training", "Mean now", ""]
    return [header, *table] if table else [["No trait has moved since training."]]


def _scored(found: Predicted, weights: Floats | None) -> str:
    """Give the score on the rows that have a target, beside the validated one."""
    field = field_of(found.target)
    if found.labels is None or np.isnan(found.labels).all():
        return ""
    labelled = found.explainer.converted, found.labels, field.values or None, weights
    _, target, rows, _ = usable_rows(*labelled, CURES)
    now = scores(found.prediction.outputs[rows], target, found.cutoff)
    if field.values:
        # Each model settles a tie in its own way. And no share may be rounded to just above 1.
        is_right = found.predictions[rows] == target.y
        now["accuracy"] = np.average(is_right, weights=relative_weights(target))
        now = {name: round(each, 12) for name, each in now.items()}
    said = f"On {counted(len(rows), 'row')} of this data, {score_text(now, field)}"
    if quality := getattr(found.given, "quality", None):
        said += f" On rows held out from its fit, {score_text(quality, field)}"
    return said


def prediction_columns(found: Predicted, chosen: str) -> list[Column]:
    """Return the list's columns for a model, with the probability of the chosen class."""
    target, probabilities = found.target, found.prediction.probabilities
    columns = _first_columns(found, "Prediction", "The model's prediction.")
    if target.is_discrete:
        at = found.explained_class(chosen)
        shares = probabilities[found.rows, found.predictions.astype(np.intp) if at is None else at]
        title = "Confidence" if at is None else f"P({shorten(target.values[at], 16)})"
        columns.append(_share_column(title, shares, "The probability of the chosen class."))
    if found.ranges is not None:
        for title, ends in zip(("Low", "High"), found.ranges.T, strict=True):
            text = partial(lambda ends, row: value_text(field_of(target), ends[row], 3), ends)
            columns.append(Column(title, text, ends.copy, tip="An end of the prediction's range."))
    # The two cases of a scorecard would only repeat the prediction.
    if not found.has_cards or len(found.model.cases) > 2:
        named = found.prototype_name, found.prediction.deciders, found.model.prototypes
        columns.append(_name_column("Most like", *named, "The model's row that it is most like."))
    return columns + _flag_columns(found)


def label_columns(found: Checked, decided: Callable[[], Ints]) -> list[Column]:
    """Return the list's columns for a check. `decided` gives each row of the data its class."""

    def decision(row: int) -> str:
        label = decided()[found.rows[row]]
        assert found.labels is not None
        if label < 0 or label == found.labels[row]:
            return "" if label < 0 else "kept"
        return f"→ {shorten(found.target.values[label], 24)}"

    return [
        *_first_columns(found, "Looks like", "The class that the other rows suggest."),
        _share_column("Doubt", found.check.scores[found.rows], "How doubtful the label is."),
        *_flag_columns(found),
        Column(
            "Your decision", decision, lambda: decided()[found.rows], tip="What Corrected Data has."
        ),
    ]


def _first_columns(found: Findings, title: str, tip: str) -> list[Column]:
    target, field = found.target, field_of(found.target)
    colors = class_colors(target) if target.is_discrete else []

    def column(title: str, values: Any, text: Callable[[int], str], tip: str) -> Column:
        def bar(row: int) -> Bar:
            return Bar(1, colors[int(values[row])]) if values[row] >= 0 else Bar(0, GREY)

        return Column(
            title, lambda row: shorten(text(row), 24), lambda: values, bar if colors else None, tip
        )

    everyone, labels = np.arange(len(found.rows)), found.labels
    columns = [_name_column("Row", found.name, everyone, found.data, "The row's name or number.")]
    if labels is not None:
        heading = "Label" if colors else "Actual"
        own = found.label_text if colors else lambda row: value_text(field, float(labels[row]), 7)
        columns.append(column(heading, labels, own, "What the data says."))
    values: Any = found.predictions
    return [*columns, column(title, values, lambda row: value_text(field, values[row], 3), tip)]


def _flag_columns(found: Findings) -> list[Column]:
    tip = "; ".join(f"{flag}: {_FLAG_TIPS[flag]}" for flag in found.flags)
    # Sorting by flags restores the first order.
    keys = partial(np.argsort, found.order)
    column = Column("Flags", lambda row: ", ".join(found.flags_of(row)), keys, tip=tip)
    return [column] if found.flags else []


def _name_column(
    title: str, name: Callable[[int], str], rows: Ints, table: Any, tip: str
) -> Column:
    def keys() -> Any:
        if row_name(table, 0) is None:
            return rows
        distinct, places = np.unique(rows, return_inverse=True)
        return np.array([name(row).casefold() for row in distinct.tolist()])[places]

    return Column(title, lambda row: shorten(name(int(rows[row])), 24), keys, tip=tip)


def _share_column(title: str, shares: Floats, tip: str) -> Column:
    return Column(title, lambda row: f"{100 * shares[row]:.0f} %", lambda: shares, tip=tip)
