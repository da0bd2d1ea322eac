"""The Inspector's list of rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.orange.inputs import field_of
from orangecontrib.cliff.schema.fields import percent_text, value_text
from orangecontrib.cliff.schema.wording import counted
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


def prediction_columns(found: Predicted, chosen: str) -> list[Column]:
    """Return the list's columns for a model, with the probability of the chosen class."""
    target, probabilities = found.target, found.prediction.probabilities
    columns = _first_columns(found, "Prediction", "The model's prediction.")
    if target.is_discrete:
        if len(target.values) > 2:
            tip = "The probability of the predicted class."
            columns.append(_share_column("Confidence", probabilities.max(axis=1), tip))
        at = found.class_index(chosen)
        title, tip = f"P({shorten(target.values[at], 16)})", "The probability of the chosen class."
        columns.append(_share_column(title, probabilities[:, at], tip))
    named = found.prototype_name, found.prediction.deciders, found.model.prototypes
    columns.append(_name_column("Most like", *named, f"The {found.noun} that it is most like."))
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
