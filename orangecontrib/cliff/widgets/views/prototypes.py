"""The selector's table of prototypes."""

from functools import cache

import numpy as np
from Orange.data import Table, Variable

from orangecontrib.cliff.core.arrays import Floats, Ints, dense
from orangecontrib.cliff.core.dataset import Goal
from orangecontrib.cliff.selection import Selection
from orangecontrib.cliff.widgets.shared.display import GREY, Bar, class_colors, row_name
from orangecontrib.cliff.widgets.views.table import Column

# Wide data shows only its first features. The Prototypes output has them all.
_MAX_FEATURES = 100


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
