"""Write changed values back into the user's own table."""

from collections.abc import Sequence

import numpy as np
from Orange.data import DiscreteVariable, Domain, Table, Variable
from Orange.data.util import hstack

from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.explaining.counterfactuals import Changes
from orangecontrib.cliff.orange.inputs import as_features
from orangecontrib.cliff.orange.lineage import ancestry, is_literal
from orangecontrib.cliff.orange.outputs import in_domain, with_features
from orangecontrib.cliff.orange.reading import can_copy
from orangecontrib.cliff.schema.spelling import match_names, match_values


def with_changes(
    data: Table, variables: Sequence[Variable], features: Features, changes: Changes
) -> Table:
    """Return the data with changes to some variables, whose values in it are `features`.

    The table keeps its columns, and gains any category that it lacks. If a changed variable is
    none of its features, or has another type there, the variables replace their columns.
    """
    own = list(data.domain.attributes)
    places = match_names([var.name for var in variables], [var.name for var in own])
    values = changes.values.copy()
    for at in np.unique(changes.columns[changes.columns >= 0]):
        known, cells = variables[at], changes.columns == at
        new = own[places[at]] if places[at] >= 0 else None
        if new is None or not _holds(new, known, values[cells]):
            return _in_variables(data, variables, changes.applied(features).x, places)
        if known.is_discrete:
            own[places[at]], values[cells] = _recoded(new, known, values[cells].astype(np.intp))
    moved = Changes(np.where(changes.columns >= 0, places[changes.columns], -1), values)
    return with_features(data, own, moved.applied(as_features(data.X, own)).x)


def _in_variables(data: Table, variables: Sequence[Variable], x: Matrix, places: Ints) -> Table:
    """Return the data with the variables in place of the columns that they were read from."""
    domain, names = data.domain, {var.name for var in ancestry(variables)}
    unread = np.setdiff1d(np.arange(len(domain.attributes)), places).tolist()
    spare = [at for at in unread if domain[at].name not in names]
    metas = [var for var in domain.metas if var.name not in names]
    attributes = [*variables, *(domain[at] for at in spare)]
    x = as_features(hstack([x, data.X[:, spare]]), attributes).x
    return in_domain(data, Domain(attributes, domain.class_vars, metas), x)


def _holds(new: Variable, known: Variable, values: Floats) -> bool:
    """Tell whether a column can hold some values of a known variable."""
    if new != known and not (is_literal(new) and is_literal(known)):
        return False
    if new.is_discrete and not known.is_discrete:
        return can_copy(new, known) and bool(np.isin(values, range(len(new.values))).all())
    return bool(new.is_discrete or can_copy(new, known))


def _recoded(new: Variable, known: Variable, codes: Ints) -> tuple[Variable, Ints]:
    """Return a column with the categories that it lacks added, and its codes for known ones."""
    readings = match_values(known.values, new.values)
    lacking = np.setdiff1d(codes, readings)
    if len(lacking):
        new = DiscreteVariable(new.name, (*new.values, *(known.values[at] for at in lacking)))
    read, first = np.unique(np.append(readings, lacking), return_index=True)
    return new, first[np.searchsorted(read, codes)]
