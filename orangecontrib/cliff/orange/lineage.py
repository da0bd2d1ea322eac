"""Tell how Orange computed a variable, and from which others."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from Orange.data import Variable
from Orange.preprocess.impute import ReplaceUnknowns, ReplaceUnknownsModel, ReplaceUnknownsRandom
from Orange.preprocess.transformation import Identity, Indicator, Lookup

from orangecontrib.cliff.compat.internals import is_from_edit_domain
from orangecontrib.cliff.schema.spelling import as_numbers

_COPIES = (Identity, ReplaceUnknowns, ReplaceUnknownsModel, ReplaceUnknownsRandom)


def inputs_of(var: Variable) -> Sequence[Variable]:
    """Return what a variable is computed from; nothing if it is read, or does not tell."""
    how = var.compute_value
    if how is None:
        return ()
    shared: Any = getattr(how, "compute_shared", None)
    if hasattr(shared, "projection"):  # PCA and its kin
        inputs = getattr(getattr(shared.projection, "pre_domain", None), "attributes", ())
    elif hasattr(shared, "variables"):  # FastMap and rescale
        inputs = shared.variables
    elif hasattr(how, "expression"):  # Formula
        inputs = [each[-1] for each in getattr(how, "args", ()) if isinstance(each, tuple)]
    else:
        inputs = [getattr(how, "variable", None)]
    is_known = isinstance(inputs, tuple | list) and inputs and isinstance(inputs[0], Variable)
    return inputs if is_known else ()


def ancestry(
    variables: Iterable[Variable], stop_at: Callable[[Variable], bool] = lambda var: False
) -> Iterator[Variable]:
    """Yield the variables and all that they are computed from, each once and in order."""
    pending = list(variables)[::-1]
    # The objects are kept so that their ids stay unique.
    seen: dict[int, object] = {}
    while pending:
        var = pending.pop()
        if id(var) in seen:
            continue
        seen[id(var)] = var
        yield var
        inputs = inputs_of(var)
        # Thousands of columns may share one tuple of thousands of inputs.
        if inputs and id(inputs) not in seen and not stop_at(var):
            seen[id(inputs)] = inputs
            pending += inputs[::-1]


def is_literal(var: Variable) -> bool:
    """Tell whether a column's values mean what they would in a file.

    They still do after Edit Domain, Impute or one-hot encoding. After Normalize, Discretize or a
    projection they depend on the rows that those were fitted to.
    """
    while (how := var.compute_value) is not None:
        source = getattr(how, "variable", None)
        if not isinstance(source, Variable) or not (
            (isinstance(how, _COPIES) and source.is_discrete == var.is_discrete)
            or (isinstance(how, Lookup) and (not var.is_continuous or _spells_numbers(how)))
            or isinstance(how, Indicator)
            or is_from_edit_domain(how)
        ):
            return False
        var = source
    return True


def _spells_numbers(lookup: Lookup) -> bool:
    """Tell whether categories became the numbers that they spell, and not ranks or weights."""
    numbers = as_numbers(getattr(lookup.variable, "values", ()))
    return np.array_equal(lookup.lookup_table, numbers, equal_nan=True)
