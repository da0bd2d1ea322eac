"""Turn Orange's data into core's arrays, and refuse what is unsuitable."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from Orange.data import DiscreteVariable, Domain, Table, Variable

from orangecontrib.cliff.core.arrays import Ints, Matrix, dense
from orangecontrib.cliff.core.dataset import Features, Labels

MAX_CLASSES = 10_000


class Training(NamedTuple):
    """The rows whose class is known, and their places in the table."""

    features: Features
    labels: Labels
    rows: Ints


def target_problem(domain: Domain) -> str | None:
    """Say why a domain's target is unsuitable and what cures that; None if it is fine."""
    if not domain.class_vars:
        return "The data has no target. Choose a categorical one with Select Columns."
    if len(domain.class_vars) > 1:
        return "The data has several targets. Keep a single one with Select Columns."
    if not domain.class_var.is_discrete:
        return "The target is numeric. Make it categorical with Edit Domain or Discretize."
    if len(domain.class_var.values) > MAX_CLASSES:
        return (
            f"The target has more than {MAX_CLASSES:,} classes. "
            "Choose another with Select Columns, or merge values with Edit Domain."
        )
    return None


def check_table(data: Any) -> None:
    """Refuse anything but a Table."""
    if not isinstance(data, Table):
        raise ValueError(
            f"Expected an Orange Table, not {type(data).__name__}. "
            "Make one with Table(path), Table.from_numpy or table_from_frame."
        )


def features_of(data: Table) -> Features:
    """Return the features of a table that has both rows and features."""
    check_table(data)
    if not len(data):
        raise ValueError("The data has no rows. Check the file and any filter, like Select Rows.")
    if not data.domain.attributes:
        raise ValueError(
            "The data has no features. Move some columns to Features with Select Columns; "
            "text columns first need a numeric or categorical type, set in File or Edit Domain."
        )
    return as_features(data.X, data.domain.attributes)


def training_of(data: Table) -> Training:
    """Return the rows of a table that have a known class."""
    features = features_of(data)
    if problem := target_problem(data.domain):
        raise ValueError(problem)
    n_classes = len(data.domain.class_var.values)
    y = dense(data.Y).ravel()
    rows = np.flatnonzero((y >= 0) & (y < n_classes))
    if not len(rows):
        raise ValueError(
            "No row has a known class. Fill in the target, or choose another with Select Columns."
        )
    weights = np.asarray(data.W, dtype=float).ravel() if data.has_weights() else None
    if len(rows) < len(data):
        features, y = features.rows(rows), y[rows]
        weights = None if weights is None else weights[rows]
    if weights is not None and not (
        np.isfinite(weights).all() and weights.min() >= 0 and weights.any()
    ):
        raise ValueError(
            "Row weights must be known, not negative, and not all zero. "
            "Correct or remove the weight column."
        )
    return Training(features, Labels(y.astype(np.intp), n_classes, weights), rows)


def as_features(x: Matrix, variables: Sequence[Variable]) -> Features:
    """Wrap a matrix whose columns are the given variables."""
    if x.ndim != 2 or x.shape[1] != len(variables):
        raise ValueError(
            f"Expected rows of {len(variables)} features, not an array of shape {x.shape}. "
            "Pass a Table to have the columns matched by name."
        )
    if sp.issparse(x):
        x = sp.csr_matrix(x, dtype=float)
        if not x.has_canonical_format:
            x = x.copy()
            x.sum_duplicates()
    else:
        x = np.asarray(x, dtype=float)
    sizes = [len(var.values) if isinstance(var, DiscreteVariable) else 0 for var in variables]
    return Features(x, np.array(sizes, dtype=np.intp))


def check_spread(n_components: int) -> None:
    """Refuse rows among which FastMap found no component."""
    if not n_components:
        raise ValueError(
            "All rows are identical, so there is no distance to keep. "
            "Use more rows, or features that vary."
        )


def classes_of(results: Any) -> tuple[str, ...]:
    """Return the class names of evaluation results."""
    domain = getattr(results, "domain", None)
    if domain is None or getattr(results, "predicted", None) is None:
        raise ValueError(
            "Expected evaluation results with predictions and a domain. "
            "Get them from a validation, such as CrossValidation()(data, learners)."
        )
    if problem := target_problem(domain):
        raise ValueError(problem)
    return tuple(domain.class_var.values)


def class_index(classes: Sequence[str], target: Any) -> int | None:
    """Return the index of a class given by its name or index; None stays None."""
    if target is None:
        return None
    if isinstance(target, str) and target in classes:
        return classes.index(target)
    if isinstance(target, Real) and target in range(len(classes)):
        return int(float(target))
    names = ", ".join(map(repr, classes[:10])) + ", ..." * (len(classes) > 10)
    raise ValueError(f"target must be a class's index or its name ({names}), not {target!r}.")


def check_folds(n_rows: int, folds: int) -> None:
    """Refuse too few rows for cross-validation."""
    if n_rows < folds:
        raise ValueError(
            f"{folds} folds need at least {folds} rows with a known class, and the data has "
            f"{n_rows}. Use fewer folds or more rows."
        )
