"""Turn Orange's data into core's arrays, and refuse what is unsuitable."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from Orange.data import DiscreteVariable, Domain, Table, Variable
from Orange.data.table import DomainTransformationError
from Orange.misc import DistMatrix

from .core.arrays import Features, Floats, Ints, Labels, Matrix, dense, slices, spread_sample

MAX_CLASSES = 10_000
_CONVERTED_CELLS = 1 << 24
# "1,5", "$ 1 200", "12 kg" or "31/12/2024".
_NUMBER_LIKE = re.compile(r"[\s+\-−$€£]*\d[\d\s.,:/'\-]*\D{0,3}")


class ForeignDataError(DomainTransformationError, ValueError):
    """New data has none of a model's features. Orange's widgets know the first base class."""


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


def features_like(data: Table, variables: Sequence[Variable]) -> Features:
    """Return new data's values of a model's features.

    `Table.transform` alone will not do: it makes sparse data dense unless the variables are
    flagged, and Orange takes domains to be equal even if their categories are in another order.
    """
    check_table(data)
    source = data.domain.attributes
    if len(source) == len(variables) and all(map(_interchangeable, source, variables)):
        return as_features(data.X, variables)

    places = {var.name: place for place, var in enumerate(source)}
    is_direct = np.array(
        [
            var.name in places and _interchangeable(source[places[var.name]], var)
            for var in variables
        ]
    )
    direct, others = np.flatnonzero(is_direct), np.flatnonzero(~is_direct)
    parts = [data.X[:, [places[variables[column].name] for column in direct]]]
    if not len(others):
        return as_features(parts[0], variables)

    converted = [variables[column] for column in others]
    is_sparse = sp.issparse(data.X)
    at_once = not is_sparse or all(var.sparse for var in converted)
    found = len(direct) > 0 or not len(data) or any(var in data.domain for var in converted)
    for group in slices(
        len(others), len(others) if at_once else _CONVERTED_CELLS // (len(data) + 1)
    ):
        part = Table.from_table(Domain(converted[group]), data).X
        found = found or sp.issparse(part) or not np.isnan(part).all()
        parts.append(sp.csr_matrix(part) if is_sparse else dense(part))
    if not found:
        raise ForeignDataError(
            "The data has none of the features that the model was fitted on. "
            "Give its columns the same names and types with Edit Domain."
        )
    x = sp.hstack(parts, format="csr") if is_sparse else np.hstack(parts)
    return as_features(x[:, np.argsort(np.concatenate([direct, others]))], variables)


def _interchangeable(a: Variable, b: Variable) -> bool:
    return a is b or (a == b and getattr(a, "values", None) == getattr(b, "values", None))


def distances_of(matrix: DistMatrix) -> Floats:
    """Return the values of a square, symmetric matrix of distances."""
    values = np.asarray(matrix, dtype=float)
    cure = "Compute the matrix with the Distances widget"
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise ValueError(f"The distance matrix is not square. {cure}.")
    if not len(values):
        raise ValueError(f"The distance matrix is empty. {cure}, from data that has rows.")
    if not np.isfinite([values.min(), values.max()]).all():
        raise ValueError(f"Some distances are missing or infinite. {cure}, after Impute.")
    rounding = 1e-6 * values.max()
    if values.min() < -rounding:
        raise ValueError(f"Some distances are negative. {cure}.")
    some = spread_sample(len(values), 64)
    if abs(values[some] - values[:, some].T).max() > rounding:
        raise ValueError(f"The distance matrix is not symmetric. {cure}.")
    if values.diagonal().max() > rounding:
        raise ValueError(f"Some rows are not at distance 0 from themselves. {cure}.")
    return values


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


def count_unknown(data: Table) -> int:
    """Return the number of rows whose target is unknown."""
    return int((~np.isfinite(dense(data.Y))).sum())


def count_misread(data: Table) -> int:
    """Return the number of text metas that hold mostly numbers or dates.

    Orange's reader makes text of a column with decimal commas, units or one bad cell, and so
    drops it from the features without a word.
    """
    places = [place for place, var in enumerate(data.domain.metas) if var.is_string]
    count = 0
    for column in data.metas[spread_sample(len(data), 50)][:, places].T if places else ():
        matches = [bool(_NUMBER_LIKE.fullmatch(str(text)[:60])) for text in column if text]
        count += sum(matches) > 0.7 * len(matches)
    return count
