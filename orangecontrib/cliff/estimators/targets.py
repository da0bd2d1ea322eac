"""Turn y and sample_weight into the core's targets."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from orangecontrib.cliff.core.arrays import Floats
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.schema.notices import Cures
from orangecontrib.cliff.schema.training import MAX_CLASSES, Training, usable_rows
from orangecontrib.cliff.schema.values import CATEGORICAL, are_measurements, as_floats, kind_of

# Whole weights up to this mean are counts of rows. Larger ones, such as a survey's, are not.
_MAX_REPEATS = 10

CURES = Cures(
    merge="replace one with the other",
    remove="drop the column",
    categorize='convert the column with astype("category")',
    retype="Convert them with pandas.to_numeric or pandas.to_datetime.",
    no_target="y has no known value: all are NaN or None. Fill in the target.",
    bad_weights="sample_weight must be finite, not negative, and not all zero. Correct it.",
)


def as_column(y: Any, n_rows: int, owner: str) -> Any:
    """Return y as a Series with one value for each row."""
    if y is None:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
    if hasattr(y, "to_pandas"):
        y = y.to_pandas()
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


def classified(features: Features, y: Any, sample_weight: Any, owner: str) -> Training:
    """Return the rows that have a known class and a weight above 0."""
    column = as_column(y, len(features), owner)
    kind = kind_of(column)
    if kind != CATEGORICAL:
        numbers = as_floats(column, kind)[0]
        if np.isinf(numbers).any() or (np.nan_to_num(numbers) % 1).any():
            raise ValueError(
                f"Unknown label type: y is continuous, and {owner} needs classes. "
                "Cut y into ranges first, for example with pandas.qcut."
                + " To predict the number itself, use CaseRegressor."
                * ("Classifier" in owner)
            )
    codes, found = pd.factorize(column)
    if len(found) > MAX_CLASSES:
        raise ValueError(f"y has more than {MAX_CLASSES:,} classes. Merge some, or pass another y.")
    # Going through a list gives nullable and categorical values a plain NumPy type.
    is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind != "O"
    values = np.asarray(found if is_plain else pd.Series(found.tolist()))
    try:
        classes, order = np.unique(values, return_inverse=True)
    except TypeError:
        raise ValueError("y mixes text with other values. Convert it with astype(str).") from None
    if isinstance(y, np.ndarray) and y.dtype.kind in "US":
        classes = classes.astype(y.dtype)
    weights = _weights(sample_weight, len(features))
    return usable_rows(features, np.append(order, -1)[codes], classes, weights, CURES)


def as_repeats(data: Training) -> Training:
    """Repeat the rows whose weights are small whole numbers, which is what scikit-learn expects.

    Equal weights say nothing about any row, and count as none.
    """
    weights = data.target.weights
    if weights is not None and (weights == weights[0]).all():
        return data._replace(target=replace(data.target, weights=None))
    if weights is None or (weights % 1).any() or (weights / len(weights)).sum() > _MAX_REPEATS:
        return data
    rows = np.repeat(np.arange(len(weights)), weights.astype(np.intp))
    target = replace(data.target.rows(rows), weights=None)
    return Training(data.features.rows(rows), target, data.rows[rows], data.classes)


def unclassified(features: Features, column: Any, sample_weight: Any) -> Training:
    """Return the rows that take part, for a numeric target or for None."""
    y, unreadable = (None, []) if column is None else as_floats(column, kind_of(column))
    if unreadable:
        raise ValueError(
            f"y should be numeric, but holds {unreadable[0]!r}. Make that a number or NaN. "
            "For classes, use a classifier or check target_type."
        )
    return usable_rows(features, y, None, _weights(sample_weight, len(features)), CURES)


def _weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(
            f"sample_weight has the shape {weights.shape}. Pass one weight for each of the "
            f"{n_rows} rows."
        )
    return np.broadcast_to(weights, n_rows)
