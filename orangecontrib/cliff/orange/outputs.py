"""Build Tables: reports from columns, and variants of the user's data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table, Variable
from Orange.data.util import get_unique_names, hstack

from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix, dense, slices

#: Variables with their values.
Columns = Mapping[Variable, Any]


def count_variable(name: str) -> ContinuousVariable:
    """Return a numeric variable that shows no decimals."""
    return ContinuousVariable(name, number_of_decimals=0)


def class_variable(data: Table) -> DiscreteVariable:
    """Return a variable named "class" with the values of the data's target."""
    return DiscreteVariable("class", data.domain.class_var.values)


def report_table(name: str, labels: Columns, numbers: Columns) -> Table:
    """Return a new table with the labels as metas and the numbers as features."""
    x = np.column_stack([np.asarray(column, dtype=float) for column in numbers.values()])
    metas = np.empty((len(x), len(labels)), dtype=object)
    for place, (var, column) in enumerate(labels.items()):
        metas[:, place] = column if var.is_string else np.asarray(column, dtype=float)
    table = Table.from_numpy(Domain(list(numbers), None, list(labels)), x, metas=metas)
    table.name = name
    return table


def with_features(data: Table, variables: Sequence[Variable], x: Matrix) -> Table:
    """Return the same rows with other features, whose values are given."""
    return in_domain(data, Domain(variables, data.domain.class_vars, data.domain.metas), x)


def with_metas(data: Table, columns: Columns) -> Table:
    """Return the same rows with more metas, renamed where their names are taken."""
    domain = data.domain
    names = unique_names(domain, [var.name for var in columns])
    metas = [
        var if var.name == name else var.copy(name=name)
        for name, var in zip(names, columns, strict=True)
    ]
    added = np.column_stack([np.asarray(column, dtype=float) for column in columns.values()])
    table = in_domain(data, domain, data.X.copy())
    with table.unlocked_reference():
        table.domain = Domain(domain.attributes, domain.class_vars, (*domain.metas, *metas))
        table.metas = _append(table.metas, added, domain)
    return table


def _append(metas: Matrix, added: Floats, domain: Domain) -> Matrix:
    if sp.issparse(metas):
        return hstack([metas, added])
    has_text = any(not var.is_primitive() for var in domain.metas)
    joined = np.empty((len(added), metas.shape[1] + added.shape[1]), object if has_text else float)
    # Boxing numbers holds the interpreter's lock, so all at once it would freeze the canvas.
    for rows in slices(len(added), 10_000):
        joined[rows] = np.hstack([metas[rows], added[rows]])
    return joined


def with_weights(data: Table, weights: Floats) -> Table:
    """Return the same rows with other weights."""
    table = data.copy()
    with table.unlocked_reference():
        table.W = weights.copy()
    return table


def with_own_values(data: Table) -> Table:
    """Return the same rows with metas that tell nothing about any other rows."""
    if not any(var.is_discrete or var.compute_value for var in data.domain.metas):
        return data
    table = data.copy()
    cells = dense(data.metas).copy()
    metas = []
    for at, var in enumerate(data.domain.metas):
        if not var.is_discrete:
            metas.append(var.copy(compute_value=None))
            continue
        codes = cells[:, at].astype(float)
        own = np.unique(codes[np.isfinite(codes)])
        metas.append(DiscreteVariable(var.name, [var.values[int(code)] for code in own]))
        cells[:, at] = np.where(np.isfinite(codes), np.searchsorted(own, codes), np.nan)
    with table.unlocked_reference():
        table.domain = Domain(data.domain.attributes, data.domain.class_vars, metas)
        table.metas = cells
    return table


def keep_columns(data: Table, columns: Ints | Sequence[int]) -> Table:
    """Return the same rows with only the given features."""
    x = data.X[:, columns] if sp.issparse(data.X) else data.X.take(columns, axis=1)
    return with_features(data, [data.domain.attributes[column] for column in columns], x)


def in_domain(data: Table, domain: Domain, x: Matrix) -> Table:
    """Transform data to a domain whose features' values are already known."""
    # Both ways keep ids, weights and the subclass. The features go in afterwards,
    # because transforming would make sparse ones dense.
    old, new = data.domain.class_vars + data.domain.metas, domain.class_vars + domain.metas
    if len(data.domain.metas) == len(domain.metas) and list(map(id, old)) == list(map(id, new)):
        table = data[:]
    else:
        table = data.transform(Domain([], domain.class_vars, domain.metas))
    with table.unlocked_reference():
        table.domain, table.X = domain, x
        # These may be views, through which editing the result would edit the input.
        table.Y, table.W, table.metas = table.Y.copy(), table.W.copy(), table.metas.copy()
        table.ids = table.ids.copy()
    return table


def unique_names(domain: Domain, proposed: Sequence[str]) -> list[str]:
    """Return the names, numbered in Orange's way if the domain already has them."""
    # Orange runs a regular expression for each pair of names, which wide data would feel.
    stems = tuple(proposed)
    taken = [var.name for var in domain.variables + domain.metas if var.name.startswith(stems)]
    return list(get_unique_names(taken, list(proposed)))
