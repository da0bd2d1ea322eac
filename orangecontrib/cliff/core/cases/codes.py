"""Find the values of a numeric target that are no amounts, such as 999999 for unknown."""

import re

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from orangecontrib.cliff.core.arrays import Bools, Floats, dense
from orangecontrib.cliff.core.copies import row_keys
from orangecontrib.cliff.core.dataset import Features

# A value is far if it lies this many times their range beyond the middle 90 % of the values.
_FAR = 30
# No tail is so heavy that one value lies this many times their range beyond all the others.
_ABSURD = 1000
# If the others lie within so many times the range of their middle, `_FAR` is absurd too.
_LIGHT_TAIL = 1
# Codes are spelt like 999, 88888, 999998 or 9999.99.
_CODE = re.compile(r"-?(\d)\1\1+(\d|\.\1+)?")
_MOST_CODES = 10
# The features predict a value if a small tree finds its rows with this AUC.
_PREDICTED = 0.8
_FOLDS = 3
_TREE_CELLS = 1 << 20


def is_code(features: Features, y: Floats) -> Bools:
    """Tell which rows have a lone, far value in the target that the features do not predict."""
    found = np.zeros(len(y), dtype=bool)
    for value in _lone_values(np.unique(y)):
        if not _is_predicted(features, y == value):
            found |= y == value
    return found


def _lone_values(values: Floats) -> list[float]:
    """Return those of the sorted, distinct values that look like codes."""
    if len(values) < 6:
        return []
    # Scaled like this, no difference or multiple overflows.
    scaled = values / (4 * _ABSURD)
    edge = -(-len(values) // 20)
    low = scaled[edge]
    high = scaled[-1 - edge]
    far = values[abs(scaled - scaled.clip(low, high)) > _FAR * (high - low)]
    far = far[np.argsort(-abs(far))[:_MOST_CODES]]
    lone = [value for value in far.tolist() if _CODE.fullmatch(f"{value:.15g}")]
    for last, before, near, away in (-1, -2, high, low), (0, 1, low, high):
        is_light = abs(scaled[before] - near) < _LIGHT_TAIL * (high - low)
        least = (_FAR if is_light else _ABSURD) * abs(scaled[before] - away)
        if abs(scaled[last] - scaled[before]) > least and values[last] in far:
            lone.append(values[last])
    return lone


def _is_predicted(features: Features, has_value: Bools) -> bool:
    order = np.argsort(row_keys(features), kind="stable")
    most = max(_TREE_CELLS // features.width, 100) // 2
    rows = np.concatenate([order[has_value[order] == each][:most] for each in (True, False)])
    if np.bincount(has_value[rows], minlength=2).min() < _FOLDS:
        return False
    # The tree works in single precision, and gaps go to one side.
    x = np.nan_to_num(dense(features.x[rows]), nan=-1e30).clip(-1e30, 1e30)
    tree = DecisionTreeClassifier(max_depth=4, class_weight="balanced", random_state=0)
    chances = cross_val_predict(tree, x, has_value[rows], cv=_FOLDS, method="predict_proba")
    return bool(roc_auc_score(has_value[rows], chances[:, 1]) > _PREDICTED)
