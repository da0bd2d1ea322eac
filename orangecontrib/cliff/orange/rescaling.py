"""Tables whose ordinary Euclidean distance is one of our distances."""

import scipy.sparse as sp
from Orange.data import Table, Variable
from Orange.data.util import get_unique_names_duplicates

from orangecontrib.cliff.core.distances.interface import Distance
from orangecontrib.cliff.orange.computed import AllColumns, complete_features
from orangecontrib.cliff.orange.inputs import features_of
from orangecontrib.cliff.orange.outputs import with_features


def rescaled(data: Table, distance: Distance) -> Table:
    """Return the same rows, with the distance's coordinates as their features."""
    domain, x = data.domain, distance.coordinates(features_of(data))
    names, n_combinations = [], 0
    for feature, value in zip(*distance.axes, strict=True):
        n_combinations += feature < 0
        is_single = feature >= 0
        names.append(
            _name(domain.attributes[feature], value) if is_single else f"mix {n_combinations}"
        )
    taken = [var.name for var in domain.class_vars + domain.metas]
    if len({*taken, *names}) < len(taken) + len(names):
        names = get_unique_names_duplicates(taken + names)[len(taken) :]
    columns = AllColumns(distance, domain.attributes, complete_features(data))
    variables = columns.as_variables(names, sp.issparse(x))
    return with_features(data, variables, x)


def _name(var: Variable, value: int) -> str:
    if value < 0:
        return str(var.name)
    return f"{var.name}={var.values[value] if value < len(var.values) else '?'}"
