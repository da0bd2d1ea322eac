"""Find the rows that take part in training."""

from typing import Any, NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.dataset import Features, Labels, NoTarget, NumericTarget, Target
from orangecontrib.cliff.schema.notices import Cures

MAX_CLASSES = 10_000


class Training(NamedTuple):
    """The rows that take part, their target, their places in the table, and any class names."""

    features: Features
    target: Any
    rows: Ints
    classes: Any


def usable_rows(
    features: Features,
    y: Floats | Ints | None,
    classes: Any,
    weights: Floats | None,
    cures: Cures,
) -> Training:
    """Return the rows of known target and positive weight, or refuse the data.

    `y` holds indices into `classes`, or numbers if there are no classes. It is None if there is
    no target.
    """
    known = np.ones(len(features), dtype=bool) if y is None else np.isfinite(y)
    if y is not None and classes is not None:
        known &= (y >= 0) & (y < len(classes))
    if not known.any():
        raise ValueError(cures.no_target.format("target" if classes is None else "class"))
    if weights is not None:
        used = weights[known]
        if not (np.isfinite(used).all() and used.min() >= 0 and used.any()):
            raise ValueError(cures.bad_weights)
        known &= weights > 0
    rows = np.flatnonzero(known)
    weights = None if weights is None else weights[rows]
    target: Target = NoTarget(len(rows), weights)
    if y is not None and classes is not None:
        target = Labels(y[rows].astype(np.intp), len(classes), weights)
    elif y is not None:
        target = NumericTarget(y[rows].astype(float), weights)
    return Training(features if known.all() else features.rows(rows), target, rows, classes)
