"""The selector's tables: its prototypes, and its classes with their criteria."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from Orange.data import Table, Variable

from orangecontrib.cliff.core.arrays import Floats, Ints, dense
from orangecontrib.cliff.core.dataset import Goal
from orangecontrib.cliff.selection import Selection
from orangecontrib.cliff.widgets.shared.display import GREY, Bar, class_colors, row_name
from orangecontrib.cliff.widgets.views.column_table import Column

# Wide data shows only its first features. The Prototypes output has them all.
_MAX_FEATURES = 100

# The Criteria output has the rest.
_MAX_CLASSES, _MAX_CRITERIA = 100, 25


def prototype_order(found: Selection) -> Ints:
    """Order the prototypes by class, with those that stand for most rows first."""
    by_class = [found.prototypes.Y] if found.goal is Goal.CLASSES else []
    return np.asarray(np.lexsort((-found.stands_for, *by_class)))


def prototype_columns(found: Selection) -> list[Column]:
    """Return the table's columns."""
    table, counts, most = found.prototypes, found.stands_for, found.stands_for.max()
    colors = class_colors(table.domain.class_var) if found.goal is Goal.CLASSES else []
    columns = [Column("Row", lambda at: f"{found.indices[at] + 1:,}", lambda: found.indices)]
    if row_name(table, 0) is not None:
        names = lambda: [row_name(table, at) or "" for at in range(len(table))]  # noqa: E731
        columns.append(Column("Name", lambda at: row_name(table, at) or "", names))
    whose = "rows of its class" if colors else "rows"
    return [
        *columns,
        *(_values(table, var) for var in table.domain.class_vars),
        Column(
            "Stands for",
            lambda at: f"{counts[at]:,}",
            lambda: counts,
            lambda at: Bar(counts[at] / most, colors[int(table.Y[at])] if colors else GREY),
            f"The number of {whose} that are closest to it, itself included.",
        ),
        *(_values(table, var) for var in table.domain.attributes[:_MAX_FEATURES]),
    ]


def _values(table: Table, var: Variable) -> Column:
    @cache
    def values() -> Floats:
        column = dense(table.get_column(var)).ravel()
        return np.where(np.isfinite(column), column, np.nan)

    return Column(var.name, lambda at: var.str_val(values()[at]), values)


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
