"""Turn Orange's data into core's arrays, and refuse what is unsuitable."""

from collections.abc import Callable, Sequence
from datetime import timezone
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.data import DiscreteVariable, Domain, StringVariable, Table, Variable
from Orange.misc import DistMatrix

from orangecontrib.cliff.core.arrays import Floats, Matrix, dense, random_sample
from orangecontrib.cliff.core.dataset import Features, as_csr
from orangecontrib.cliff.core.fields import Field, with_statistics
from orangecontrib.cliff.core.selection.methods import METHODS, Method
from orangecontrib.cliff.schema.notices import SAMPLE, Cures, Notices, find_notices
from orangecontrib.cliff.schema.training import MAX_CLASSES, Training, usable_rows
from orangecontrib.cliff.schema.wording import listed

_MAX_TEXT_COLUMNS = 1000

CURES = Cures(
    merge="merge them with Edit Domain",
    remove="move it to the metas with Select Columns",
    categorize="make them categorical with Edit Domain",
    retype="For dates, set the type with Edit Domain.\n"
    "For numbers, set their format in CSV File Import, or mend the cells.",
    no_target="No row has a known {}. Fill in the target, or choose another with Select Columns.",
    bad_weights="Row weights must be known, not negative, and not all zero. "
    "Correct or remove the weight column.",
)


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


def classifier_problem(domain: Domain) -> str | None:
    """Say the same for a learner of classes, whose user may have meant to predict the number."""
    problem = target_problem(domain)
    if domain.has_continuous_class:
        return f"{problem} To predict the number itself, use CLIFF Cases (CaseLearner in a script)."
    return problem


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


def training_of(data: Table, problem: Callable[[Domain], str | None] = target_problem) -> Training:
    """Return the rows that have a known target and a weight above 0, unless `problem` objects."""
    features, target = features_of(data), data.domain.class_var
    if cause := problem(data.domain):
        raise ValueError(cause)
    y = None if target is None else np.asarray(dense(data.Y), dtype=float).ravel()
    classes = target.values if data.domain.has_discrete_class else None
    weights = np.asarray(data.W, dtype=float).ravel() if data.has_weights() else None
    return usable_rows(features, y, classes, weights, CURES)


def selection_problem(domain: Domain, method: Method) -> str | None:
    """Say why a method cannot select rows of this domain, and the cure; None if it can."""
    if len(domain.class_vars) > 1 or domain.has_discrete_class:
        return target_problem(domain)
    if not method.needs_classes:
        return None
    others = " or ".join(each.label for each in METHODS.values() if not each.needs_classes)
    return f"{target_problem(domain)} Or use the method {others}, which needs no classes."


def as_features(x: Matrix, variables: Sequence[Variable]) -> Features:
    """Wrap a matrix whose columns are the given variables."""
    if x.ndim != 2 or x.shape[1] != len(variables):
        raise ValueError(
            f"Expected rows of {len(variables)} features, not an array of shape {x.shape}. "
            "Pass a Table to have the columns matched by name."
        )
    x = as_csr(x) if sp.issparse(x) else np.asarray(x, dtype=float)
    sizes = [len(var.values) if isinstance(var, DiscreteVariable) else 0 for var in variables]
    return Features(x, np.array(sizes, dtype=np.intp))


def field_of(var: Variable) -> Field:
    """Describe a variable."""
    zone = getattr(var, "timezone", None)
    return Field(
        var.name,
        tuple(var.values) if var.is_discrete else (),
        var.is_time,
        zone=None if zone == timezone.utc else zone,
        is_derived=var.compute_value is not None,
    )


def fields_of(data: Table, ranges: bool = True) -> list[Field]:
    """Describe a table's features, with the gaps and perhaps the ranges that its rows have."""
    variables = data.domain.attributes
    if not (variables and len(data)):
        return list(map(field_of, variables))
    features = as_features(data.X, variables)
    if data.has_weights() and data.W.any():
        features = features.rows(np.flatnonzero(data.W))
    return with_statistics(list(map(field_of, variables)), features, ranges)


def count_unknown(data: Table) -> int:
    """Return the number of rows whose target is unknown."""
    return int((~np.isfinite(dense(data.Y))).sum())


def notices_of(data: Table, plain_distance: bool = False) -> Notices:
    """Look at training data. A method that uses the plain distance is told of wild values too."""
    domain = data.domain
    places = [at for at, var in enumerate(domain.metas) if var.is_string][:_MAX_TEXT_COLUMNS]
    sample = data.metas[random_sample(len(data), SAMPLE)][:, places].T if places else ()
    texts = [
        Field(domain.metas[at].name, tuple(t for t in cells if isinstance(t, str) and t))
        for at, cells in zip(places, sample, strict=True)
    ]
    try:
        features, target, *_ = training_of(data, lambda _: None)
    except ValueError:
        # The data will be refused, and a misread column may be why.
        features, target = as_features(data.X, domain.attributes), None
    fields = list(map(field_of, domain.attributes))
    target_field = domain.class_var and field_of(domain.class_var)
    return find_notices(fields, features, target_field, target, CURES, texts, plain_distance)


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
    names = listed(classes, 10)
    raise ValueError(f"target must be a class's index or its name ({names}), not {target!r}.")


def check_folds(n_rows: int, folds: int) -> None:
    """Refuse too few rows for cross-validation."""
    if n_rows < folds:
        raise ValueError(
            f"{folds} folds need at least {folds} rows with a known class, and the data has "
            f"{n_rows}. Use fewer folds or more rows."
        )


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
    some = random_sample(len(values), 64)
    if abs(values[some] - values[:, some].T).max() > rounding:
        raise ValueError(f"The distance matrix is not symmetric. {cure}.")
    if values.diagonal().max() > rounding:
        raise ValueError(f"Some rows are not at distance 0 from themselves. {cure}.")
    return values


def items_of(matrix: DistMatrix) -> Table:
    """Return what a matrix's rows stand for: a table's rows, or else a table of names."""
    items = matrix.col_items if matrix.row_items is None else matrix.row_items
    size = len(matrix)
    if isinstance(items, Table):
        # Distances between columns come with their table, but a file's labels are always rows.
        are_columns = matrix.axis == 0 and len(items.domain.attributes) == size
        if len(items) == size and not are_columns:
            return items
        items = items.domain.attributes
    if not isinstance(items, Sequence | np.ndarray) or len(items) != size:
        items = range(1, size + 1)
    names = [[item.name if isinstance(item, Variable) else str(item)] for item in items]
    domain = Domain([], None, [StringVariable("name")])
    return Table.from_numpy(domain, np.empty((size, 0)), metas=np.array(names, dtype=object))
