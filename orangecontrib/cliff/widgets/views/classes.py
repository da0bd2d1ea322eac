"""The selector's table of classes, each with its criteria and with why it stopped."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.selection import Selection
from orangecontrib.cliff.widgets.shared.display import Bar, class_colors
from orangecontrib.cliff.widgets.views.table import Column

# The Criteria output has the rest.
_MAX_CLASSES, _MAX_CRITERIA = 100, 25


class _Line(NamedTuple):
    name: str
    step: str
    rank: str = ""
    left: str = ""
    bar: Bar | None = None


def _lines(found: Selection, by_criteria: bool) -> Iterator[_Line]:
    summary, target = found.summary, found.data.domain.class_var
    for label, color in enumerate(class_colors(target)[:_MAX_CLASSES]):
        row = summary[label]
        size, kept = int(row["rows"]), int(row["kept"])
        left = size if by_criteria else kept
        bar = Bar(left / max(size, 1), color)
        yield _Line(target.values[label], f"Kept {kept:,} of {size:,}", "", f"{left:,}", bar)
        if by_criteria:
            own = range(*np.searchsorted(found.criteria.get_column("class"), [label, label + 1]))
            for at in own[:_MAX_CRITERIA]:
                rank, rest = (float(found.criteria[at][name]) for name in ("rank", "rows left"))
                bar = Bar(rest / size, color)
                yield _Line("", found.criteria_words[at], f"{rank:.4f}", f"{rest:,.0f}", bar)
            if len(own) > _MAX_CRITERIA:
                yield _Line("", f"… and {len(own) - _MAX_CRITERIA:,} more in the Criteria output")
        if size:
            quota = f"Quota {float(row['quota']):,.10g}. " if by_criteria else ""
            yield _Line("", f"{quota}Stopped: {row['stopped'].value}")
    if len(summary) > _MAX_CLASSES:
        yield _Line("", f"… and {len(summary) - _MAX_CLASSES:,} more classes")


def class_table(found: Selection) -> tuple[list[Column], range]:
    """Return the table's columns and rows."""
    by_criteria = "criterion" in found.criteria.domain
    lines = list(_lines(found, by_criteria))
    columns = [
        Column("Class", lambda at: lines[at].name),
        Column("Selection", lambda at: lines[at].step),
        *([Column("Rank", lambda at: lines[at].rank)] if by_criteria else []),
        Column("Rows left", lambda at: lines[at].left, bar=lambda at: lines[at].bar),
    ]
    return columns, range(len(lines))
