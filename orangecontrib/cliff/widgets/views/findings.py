"""What the Inspector found, in one form for a model's predictions and for a check of labels."""

from dataclasses import dataclass

import numpy as np
from Orange.data import DiscreteVariable, Table

from orangecontrib.cliff import CLIFFModel, Explanation, check_labels
from orangecontrib.cliff.columns.wording import quietly
from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, dense
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.tables.matching import mismatch
from orangecontrib.cliff.tables.targets import classes_like, target_like
from orangecontrib.cliff.widgets.views.origins import Origins
from orangecontrib.cliff.widgets.views.rows import row_name


@dataclass(frozen=True, eq=False)
class Findings:
    """The rows that were explained. Arrays have an entry for each, as those of `why` do.

    Attributes
    ----------
    data, annotated : Table
        All rows, as they came and with the findings as metas.
    rows : ndarray
        The positions in `data` of the rows that were explained.
    why : Explanation
        Their explanations.
    origins : Origins
        The data's own columns behind the features of `why`.
    labels : ndarray or None
        Each row's class among the classes of `why`, or -1; None if the data has no such target.
    flags : dict of str to ndarray
        Which rows have each flag, the gravest flag first.
    order : ndarray
        The rows, the most doubtful first.
    doubts : ndarray or None
        How doubtful each label is; None if a model was explained.
    suspects, clean : Table or None
        The rows whose labels are probably wrong, and the others; None if a model was explained.
    mismatch : str
        How the data differs from the model's, if it does.
    """

    data: Table
    annotated: Table
    rows: Ints
    why: Explanation
    origins: Origins
    labels: Ints | None
    flags: dict[str, Bools]
    order: Ints
    doubts: Floats | None = None
    suspects: Table | None = None
    clean: Table | None = None
    mismatch: str = ""

    @property
    def target(self) -> DiscreteVariable:
        """The variable that is predicted."""
        return self.why.prototypes.domain.class_var

    def name(self, row: int) -> str:
        """Return a row's name, or else its number in the data."""
        return row_name(self.data, int(self.rows[row])) or f"row {self.rows[row] + 1}"

    def prototype_name(self, prototype: int) -> str:
        """Return the name of a decider or rival, or else its number."""
        if self.doubts is not None:
            return self.name(prototype)
        return row_name(self.why.prototypes, prototype) or f"prototype {prototype + 1}"

    def label_text(self, row: int) -> str:
        """Return a row's label as the data has it, which may be no class of the model."""
        y = dense(self.data.Y[self.rows[row : row + 1]]).item()
        return str(self.data.domain.class_var.str_val(y))

    def flags_of(self, row: int) -> list[str]:
        """Return a row's flags."""
        return [flag for flag, has in self.flags.items() if has[row]]


def explain_predictions(model: CLIFFModel, data: Table, progress: Progress) -> Findings:
    """Explain a model's prediction for each row."""
    if not len(data):
        raise ValueError("The data has no rows. Check the file and any filter, like Select Rows.")
    with quietly():
        why = model.explain(data, progress)
    labels, target = None, model.domain.class_var
    flags = {"unusual": why.unusual, "brittle": why.brittle}
    if target_like(data, target) is not None:
        labels = np.nan_to_num(classes_like(data, target), nan=-1).astype(np.intp)
        flags = {"wrong": (labels >= 0) & (labels != why.predictions), **flags}
    gravest_last = [~has for has in reversed(flags.values())]
    order = np.lexsort([why.margins, why.confidences, *gravest_last])
    origins = Origins(data, model.prototypes, getattr(model, "original_data", None))
    rows, problem = np.arange(len(data)), mismatch(data, model)
    return Findings(data, why.annotated, rows, why, origins, labels, flags, order, mismatch=problem)


def check(data: Table, progress: Progress) -> Findings:
    """Check each row's label against the other rows."""
    found = check_labels(data, progress)
    rows, why, doubts = found.judged, found.explanation, found.scores[found.judged]
    is_suspect = np.isin(rows, found.indices)
    return Findings(
        data,
        found.annotated,
        rows,
        why,
        Origins(data, why.prototypes, why.prototypes),
        labels=dense(data.Y).ravel()[rows].astype(np.intp),
        flags={"suspect": is_suspect, "unusual": why.unusual},
        order=np.lexsort([-doubts, ~is_suspect]),
        doubts=doubts,
        suspects=found.suspects,
        clean=found.clean,
    )
