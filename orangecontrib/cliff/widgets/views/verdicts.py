"""The Inspector's list of rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from orangecontrib.cliff.columns.wording import counted
from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.widgets.shared.display import GREY, Bar, class_colors, shorten
from orangecontrib.cliff.widgets.views.findings import Findings
from orangecontrib.cliff.widgets.views.rows import row_name
from orangecontrib.cliff.widgets.views.table import Column

_FLAG_TIPS = {
    "suspect": "the label is probably wrong",
    "wrong": "the prediction differs from the label",
    "unusual": "the row is far from every known row",
    "brittle": "a small change could turn the prediction",
}


def headline(findings: Findings) -> str:
    """Say what was done, and how many rows have each flag."""
    counts = {flag: int(has.sum()) for flag, has in findings.flags.items()}
    n_rows = len(findings.rows)
    if findings.doubts is None:
        flags = ", ".join(f"{count:,} {flag}" for flag, count in counts.items())
        return f"Explained {counted(n_rows, 'prediction')}: {flags}."
    found = counted(counts["suspect"], "suspect") if counts["suspect"] else "no suspects"
    return f"Checked {counted(n_rows, 'label')} against the other rows: {found}."


def verdict_columns(findings: Findings) -> list[Column]:
    """Return the list's columns, whose rows are those of the findings."""
    why, classes, colors = findings.why, findings.target.values, class_colors(findings.target)
    is_check = findings.doubts is not None

    def class_column(title: str, labels: Ints, text: Callable[[int], str], tip: str) -> Column:
        def bar(row: int) -> Bar:
            return Bar(1, colors[labels[row]]) if labels[row] >= 0 else Bar(0, GREY)

        return Column(title, lambda row: shorten(text(row), 24), lambda: labels, bar, tip)

    everyone = np.arange(len(findings.rows))
    columns = [
        _name_column("Row", findings.name, everyone, findings.data, "The row's name or number.")
    ]
    if findings.labels is not None:
        tip = "The class that the data gives."
        columns.append(class_column("Label", findings.labels, findings.label_text, tip))
    title = "Looks like" if is_check else "Prediction"
    tip = "The class that the other rows suggest." if is_check else "The model's prediction."
    columns += [
        class_column(title, why.predictions, lambda row: classes[why.predictions[row]], tip),
        _share_column("Confidence", why.confidences, "The probability of that class."),
    ]
    if findings.doubts is not None:
        columns.append(_share_column("Doubt", findings.doubts, "How doubtful the label is."))
    tip = "The nearest prototype of that class."
    columns.append(
        _name_column("Prototype", findings.prototype_name, why.deciders, why.prototypes, tip)
    )
    tip = "; ".join(f"{flag}: {_FLAG_TIPS[flag]}" for flag in findings.flags)
    # Sorting by flags restores the first order.
    keys = partial(np.argsort, findings.order)
    return [*columns, Column("Flags", lambda row: ", ".join(findings.flags_of(row)), keys, tip=tip)]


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
