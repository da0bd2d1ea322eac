"""The selector's table of prototypes."""

from functools import cache, partial

import numpy as np
from Orange.data import Table, Variable

from orangecontrib.cliff.core.arrays import Floats, Ints, dense
from orangecontrib.cliff.core.dataset import Goal
from orangecontrib.cliff.core.ranking.characteristic import CharacteristicRanges
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.selection import Selection
from orangecontrib.cliff.tables.inputs import features_of
from orangecontrib.cliff.tables.range_names import RangeNames
from orangecontrib.cliff.widgets.shared.display import GREY, Bar, class_colors
from orangecontrib.cliff.widgets.views.rows import row_name
from orangecontrib.cliff.widgets.views.table import Column

# Wide data shows only its first features. The Prototypes output has them all.
_MAX_FEATURES = 100


class PrototypeList:
    """What the table shows of a selection. It is made in the background, and worded on demand.

    Parameters
    ----------
    selection : Selection
        The selection.
    progress : callable
        Progress callback.

    Attributes
    ----------
    order : ndarray
        The prototypes as they are listed: by class, with those that stand for most rows first.
    """

    def __init__(self, selection: Selection, progress: Progress) -> None:
        self._selection, self._table = selection, selection.prototypes
        by_class = selection.goal is Goal.CLASSES
        classes = self._table.Y if by_class else np.zeros(len(self._table))
        self.order: Ints = np.lexsort((-selection.stands_for, classes))
        # A method that chooses by distance has no ranges of its own to describe its rows with.
        is_described = METHODS[selection.method].needs_distance
        self._marks = (
            CharacteristicRanges(features_of(selection.data), progress) if is_described else None
        )
        self._by_prototype = np.argsort(selection.represented_by, kind="stable")
        self._ends = np.cumsum(selection.stands_for) + (selection.represented_by < 0).sum()

    def rows_of(self, prototypes: Ints) -> Ints:
        """Return the positions of all rows that the given prototypes stand for."""
        found = self._selection
        return np.flatnonzero(np.isin(found.represented_by, found.indices[prototypes]))

    def columns(self) -> list[Column]:
        """Return the table's columns."""
        found, table = self._selection, self._table
        columns = [Column("Row", lambda at: f"{found.indices[at] + 1:,}", lambda: found.indices)]
        if row_name(table, 0) is not None:
            names = lambda: [row_name(table, at) or "" for at in range(len(table))]  # noqa: E731
            columns.append(Column("Name", lambda at: row_name(table, at) or "", names))
        columns += [_values(table, var) for var in table.domain.class_vars]
        columns.append(self._counts())
        if self._marks is not None:
            wording = RangeNames(self._marks.ranges, table.domain.attributes)
            describe = cache(partial(self._describe, self._marks, wording))
            tip = "The ranges that best mark the rows that the prototype stands for."
            columns.append(Column("Its rows mostly have", describe, tip=tip))
        return columns + [_values(table, var) for var in table.domain.attributes[:_MAX_FEATURES]]

    def _counts(self) -> Column:
        counts, table = self._selection.stands_for, self._table
        by_class, most = self._selection.goal is Goal.CLASSES, counts.max()
        colors = class_colors(table.domain.class_var) if by_class else []
        return Column(
            "Stands for",
            lambda at: f"{counts[at]:,}",
            lambda: counts,
            lambda at: Bar(counts[at] / most, colors[int(table.Y[at])] if by_class else GREY),
            "The number of rows whose nearest prototype this is, itself included.",
        )

    def _describe(self, marks: CharacteristicRanges, wording: RangeNames, at: int) -> str:
        found, end = self._selection, self._ends[at]
        group = self._by_prototype[end - found.stands_for[at] : end]
        return ", ".join(map(wording.criterion, marks.of(found.indices[at], group).tolist()))


def _values(table: Table, var: Variable) -> Column:
    @cache
    def values() -> Floats:
        return dense(table.get_column(var)).ravel()

    return Column(var.name, lambda at: var.str_val(_known(values()[at])), values)


def _known(value: float) -> float:
    return value if np.isfinite(value) else np.nan
