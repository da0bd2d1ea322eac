"""The result of a reduction, and its summary."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.streaming.reduction import Chosen
from orangecontrib.cliff.large.fields import Field
from orangecontrib.cliff.large.notes import training_notes
from orangecontrib.cliff.large.table import LargeTable
from orangecontrib.cliff.large.writing import free_name, write_table
from orangecontrib.cliff.schema.values import NUMERIC

_LISTED_CLASSES = 20


class Reduction:
    """The rows that `reduce` chose. Printing it gives a short summary.

    Attributes
    ----------
    prototypes : pandas.DataFrame
        The rows, in their original order. After the features, the target and any text come
        `source row`, the row's place in the input counted from 1, and `stands for`, the number
        of rows that it represents. If the input has such a name already, ours gets a number.
    features : list of str
        The features. If only some were kept, the best is first.
    summary : pandas.DataFrame
        The `rows` of each class, and how many were `kept`. Without classes it has one row.
    n_rows, n_sampled : int
        The number of rows in the input, and in the sample.
    seconds : float
        The time that it took.
    """

    def __init__(
        self,
        table: LargeTable,
        chosen: Chosen,
        rows: Any,
        counts: Ints,
        unread: Any,
        seconds: float,
    ) -> None:
        layout, kept = table.layout, chosen.assignment.prototypes
        self._layout, self._added = layout, []
        for name, values in ("source row", kept.positions + 1), ("stands for", counts):
            free = free_name(name, rows.columns)
            self._added.append(Field(free, -1, NUMERIC))
            rows[free] = values
        self.prototypes = rows
        self.features = [field.name for field in layout.features]
        self.summary = pd.DataFrame(
            {"rows": table.sizes, "kept": kept.labels.sizes},
            index=pd.Index(layout.classes or ["all"], name="class"),
        )
        self.n_rows, self.n_sampled = int(layout.starts[-1]), len(chosen.sample)
        self._notes = training_notes(table, chosen.sample, unread, plain_distance=True)
        self.seconds = seconds

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .tab or .csv file that Orange opens with the types and the target set.

        The file is written whole or not at all.
        """
        layout = self._layout
        roles = {field.name: "meta" for field in layout.texts + self._added}
        roles |= {layout.target.name: "class"} if layout.target else {}
        write_table(Path(path), self.prototypes, layout.fields + self._added, roles)

    def __repr__(self) -> str:
        return f"<Reduction: {len(self.prototypes):,} of {self.n_rows:,} rows>"

    def __str__(self) -> str:
        kept = f"Kept {len(self.prototypes):,} of {self.n_rows:,} rows in {self.seconds:.1f} s."
        return "\n".join([*self._class_lines(), *self._notes, kept])

    def _class_lines(self) -> list[str]:
        if self._layout.classes is None:
            return []
        shown = self.summary.iloc[:_LISTED_CLASSES]
        cells = [("class", "rows", "kept")] + [
            (name if name.isprintable() else repr(name), f"{rows:,}", f"{kept:,}")
            for name, rows, kept in shown.itertuples()
        ]
        a, b, c = (max(map(len, column)) for column in zip(*cells, strict=True))
        lines = [f"{name:<{a}}  {rows:>{b}}  {kept:>{c}}" for name, rows, kept in cells]
        rest = self.summary.iloc[_LISTED_CLASSES:]
        if len(rest):
            rows, kept = np.sum(rest.to_numpy(), axis=0)
            lines.append(f"{len(rest):,} more classes have {rows:,} rows, and {kept:,} are kept.")
        return lines
