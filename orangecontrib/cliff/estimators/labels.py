"""Find the rows whose labels are probably wrong."""

from typing import Any

import numpy as np
import pandas as pd

from orangecontrib.cliff.core.explaining.label_issues import find_label_issues
from orangecontrib.cliff.estimators.base import threads
from orangecontrib.cliff.estimators.frames import FrameReader, as_table, index_of, labels_at
from orangecontrib.cliff.estimators.targets import classified


def check_labels(X: Any, y: Any, sample_weight: Any = None, *, n_jobs: int | None = None) -> Any:
    """Score how doubtful each row's label is, and decide which rows are suspects.

    Each row is judged by the other rows, and is a suspect if a wrong label is clearly likelier
    than bad luck. Where the classes overlap heavily, few rows or none are, but the doubts still
    rank them.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame
        The rows.
    y : array-like
        Their classes. A row of unknown class takes no part, and its doubt is 0.
    sample_weight : array-like, optional
        Their weights. A row of weight 0 takes no part either.
    n_jobs : int, optional
        The most threads to use.

    Returns
    -------
    DataFrame
        A row for each row of X, with its index: the `doubt` from 0 to 1, whether the row is a
        `suspect`, and the class that is `suggested` for a suspect.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> found = check_labels(X, y)
    >>> print(found.doubt.idxmax(), found.suggested[7])
    7 0
    """
    table = as_table(X)
    reader = FrameReader.of(table)
    features = reader.features(table, "check_labels")[0]
    data = classified(features, y, sample_weight, "check_labels")
    reader.warn_of(features, data, plain_distance=False)
    with threads(n_jobs):
        issues = find_label_issues(data.features, data.target)
    scores, suggested = np.zeros(len(features)), np.full(len(features), -1)
    scores[data.rows] = issues.scores
    suggested[data.rows[issues.suspects]] = issues.why.predictions[issues.suspects]
    columns = {
        "doubt": scores,
        "suspect": suggested >= 0,
        "suggested": labels_at(data.classes, suggested),
    }
    return pd.DataFrame(columns, index=index_of(table))
