"""The result of a reduction, and its summary."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from orangecontrib.cliff.columns.notices import Column, Cures, Notices, find_notices
from orangecontrib.cliff.columns.values import NUMERIC, as_floats
from orangecontrib.cliff.columns.wording import listed
from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.streaming.reduction import Chosen
from orangecontrib.cliff.large.fields import Field
from orangecontrib.cliff.large.table import LargeTable
from orangecontrib.cliff.large.writing import write_table

_LISTED_CLASSES = 20
_CURES = Cures(
    merge="correct them in the file",
    remove="declare its type as text",
    retype="Write plain numbers, and dates like 2024-01-31.",
)
# So many steps up in a row do not happen by chance.
_RISING_STEPS = 10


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
        self, table: LargeTable, chosen: Chosen, rows: Any, stands_for: Ints, seconds: float
    ) -> None:
        layout, kept = table.layout, chosen.assignment.prototypes
        self._layout, self._added = layout, []
        for name, values in ("source row", kept.positions + 1), ("stands for", stands_for):
            names = (f"{name} ({n})" if n else name for n in range(rows.shape[1] + 1))
            free = next(each for each in names if each not in rows.columns)
            self._added.append(Field(free, -1, NUMERIC))
            rows[free] = values
        self.prototypes = rows
        self.features = [field.name for field in layout.features]
        self.summary = pd.DataFrame(
            {"rows": table.sizes, "kept": kept.labels.sizes},
            index=pd.Index(layout.classes or ["all"], name="class"),
        )
        self.n_rows, self.n_sampled = int(layout.starts[-1]), chosen.n_sampled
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
        return "\n".join([*self._class_lines(), *self._notes(), kept])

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

    def _rising(self) -> list[str]:
        """Return the features that look like row numbers, which give a sorted file's class away."""
        names = [field.name for field in self._layout.features if field.kind == NUMERIC]
        columns = {name: as_floats(self.prototypes[name], NUMERIC)[0] for name in names}
        return [
            name
            for name, x in columns.items()
            if len(x) > _RISING_STEPS and (x[1:] > x[:-1]).all() and (x == np.rint(x)).all()
        ]

    def _notices(self) -> Notices:
        layout = self._layout
        # A column that has a note of its own needs no second one.
        features = [Column(each.name, each.values, bool(each.note)) for each in layout.features]
        target = [Column(layout.target.name, layout.target.values)] if layout.target else []
        return find_notices(features, target, [], _CURES)

    def _notes(self) -> list[str]:
        layout, n_used = self._layout, int(self.summary["rows"].sum())
        notes = [field.note for field in layout.fields if field.note]
        if layout.target is None:
            notes.append("There is no target, so the rows were chosen to lie near all others.")
        elif layout.classes is None:
            notes.append(f"The target {layout.target.name!r} was taken as numeric.")
        notes += [notice.replace("\n", " ") for notice in self._notices() if notice]
        if n_used < self.n_rows:
            notes.append(f"Rows with no target took no part: {self.n_rows - n_used:,}.")
        notes.append(f"Features: {listed(self.features, 8)}.")
        if rising := self._rising():
            notes.append(
                f"The feature {rising[0]!r} rises with every row. If it only numbers the rows, "
                "declare its type as text, or it will sway the choice."
            )
        if layout.texts:
            notes.append(f"Carried along as text: {listed([each.name for each in layout.texts])}.")
        if self.n_sampled < n_used:
            notes.append(f"The sample had {self.n_sampled:,} rows; all rows were counted.")
        return notes
