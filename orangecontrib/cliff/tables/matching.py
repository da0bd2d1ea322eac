"""Find a model's features in new data."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from Orange.data import Domain, Table, Variable
from Orange.data.table import DomainTransformationError

from orangecontrib.cliff.core.arrays import dense, slices
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.tables.inputs import as_features, check_table

_CONVERTED_CELLS = 1 << 24


class ForeignDataError(DomainTransformationError, ValueError):
    """New data has none of a model's features. Orange's widgets know the first base class."""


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
