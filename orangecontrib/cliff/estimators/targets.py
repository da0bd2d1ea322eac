"""Turn y and sample_weight into the core's targets."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, dense
from orangecontrib.cliff.core.dataset import Features, Labels, NoTarget, NumericTarget, usable_rows
from orangecontrib.cliff.estimators.values import (
    CATEGORICAL,
    MAX_CLASSES,
    are_measurements,
    as_floats,
    kind_of,
)

# Whole weights up to this mean are counts of rows. Larger ones, such as a survey's, are not.
_MAX_REPEATS = 10
_TINY = 50


class Classified(NamedTuple):
    """The rows that take part, their places in X, and the classes that the labels number."""

    features: Features
    labels: Labels
    rows: Ints
    classes: Any


def as_column(y: Any, n_rows: int, owner: str) -> Any:
    """Return y as a Series with one value for each row."""
    if y is None:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if isinstance(y, list | tuple) and np.ndim(y) == 1:
        y = pd.Series(y)
    if not isinstance(y, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        y = np.asarray(y)
        if y.ndim != 1 and y.shape[1:] != (1,):
            raise ValueError(f"y should be a 1d array, not of shape {y.shape}. Pass one target.")
        if y.ndim == 2:
            y = y[column_or_1d(np.arange(len(y))[:, None], warn=True), 0]
    if len(y) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} and {len(y)}. "
            "Pass one value of y for each row of X."
        )
    return pd.Series(y)


def looks_numeric(column: Any) -> bool:
    """Tell whether y is better taken as a numeric target than as classes."""
    kind = kind_of(column)
    return kind != CATEGORICAL and are_measurements(
        np.unique(as_floats(column, kind)[0]), len(column)
    )


def classified(features: Features, y: Any, sample_weight: Any, owner: str) -> Classified:
    """Return the rows that have a known class and a weight above 0."""
    column = as_column(y, len(features), owner)
    kind = kind_of(column)
    if kind != CATEGORICAL:
        numbers = as_floats(column, kind)[0]
        if np.isinf(numbers).any() or (np.nan_to_num(numbers) % 1).any():
            raise ValueError(
                f"Unknown label type: y is continuous, and {owner} needs classes. "
                "Cut y into ranges first, for example with pandas.qcut."
            )
    codes, found = pd.factorize(column)
    if len(found) > MAX_CLASSES:
        raise ValueError(f"y has more than {MAX_CLASSES:,} classes. Merge some, or pass another y.")
    rows, weights = _usable(codes >= 0, sample_weight)
    # Going through a list gives nullable and categorical values a plain NumPy type.
    is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind != "O"
    values = np.asarray(found if is_plain else pd.Series(found.tolist()))
    try:
        classes, order = np.unique(values, return_inverse=True)
    except TypeError:
        raise ValueError("y mixes text with other values. Convert it with astype(str).") from None
    if isinstance(y, np.ndarray) and y.dtype.kind in "US":
        classes = classes.astype(y.dtype)
    labels = Labels(order[codes[rows]], len(classes), weights)
    return Classified(_take(features, rows), labels, rows, classes)


def as_repeats(data: Classified) -> Classified:
    """Repeat the rows whose weights are small whole numbers, which is what scikit-learn expects."""
    weights = data.labels.weights
    if weights is None or (weights % 1).any() or (weights / len(weights)).sum() > _MAX_REPEATS:
        return data
    rows = np.repeat(np.arange(len(weights)), weights.astype(np.intp))
    labels = Labels(data.labels.y[rows], data.labels.n_classes)
    return Classified(data.features.rows(rows), labels, data.rows[rows], data.classes)


def in_fixed_order(data: Classified) -> Classified:
    """Sort a tiny table that repeats rows, so that it fits exactly as the weighted rows do.

    scikit-learn compares the two in different orders, and to more digits than a fit in single
    precision keeps when the order changes.
    """
    if len(data.rows) > _TINY:
        return data
    cells = np.column_stack([np.nan_to_num(dense(data.features.x)), data.labels.y])
    keys = np.array([row.tobytes() for row in cells], dtype=object)
    if len(set(keys)) == len(keys):
        return data
    rows = np.argsort(keys, kind="stable")
    return Classified(
        data.features.rows(rows), data.labels.rows(rows), data.rows[rows], data.classes
    )


def unclassified(
    features: Features, column: Any, sample_weight: Any
) -> tuple[Features, NumericTarget | NoTarget, Ints]:
    """Return the features, target and places of the rows, for a numeric target or for None."""
    if column is None:
        rows, weights = _usable(np.ones(len(features), dtype=bool), sample_weight)
        return _take(features, rows), NoTarget(len(rows), weights), rows
    y, unreadable = as_floats(column, kind_of(column))
    if unreadable:
        raise ValueError(f"y should be numeric, but holds {unreadable[0]!r}. Check target_type.")
    rows, weights = _usable(np.isfinite(y), sample_weight)
    return _take(features, rows), NumericTarget(y[rows], weights), rows


def _usable(known: Bools, sample_weight: Any) -> tuple[Ints, Floats | None]:
    if not known.any():
        raise ValueError("y has no known value: all are NaN or None. Fill in the target.")
    if sample_weight is None:
        return usable_rows(known, None), None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape not in ((), known.shape):
        raise ValueError(
            f"sample_weight has the shape {weights.shape}. Pass one weight for each of the "
            f"{len(known)} rows."
        )
    weights = np.broadcast_to(weights, known.shape)
    if not (np.isfinite(weights[known]).all() and weights[known].min() >= 0):
        raise ValueError("sample_weight has a negative, infinite or missing weight. Correct it.")
    rows = usable_rows(known, weights)
    if not len(rows):
        raise ValueError("sample_weight is all zero. Give some row a non-zero weight.")
    return rows, weights[rows]


def _take(features: Features, rows: Ints) -> Features:
    return features.rows(rows) if len(rows) < len(features) else features
