"""A user's decisions about labels, kept by the rows' contents so that they follow their rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from Orange.data import DiscreteVariable, Table, Variable
from pandas.util import hash_array

from orangecontrib.cliff.core.arrays import Ints, dense, entry_rows, occurrence
from orangecontrib.cliff.orange.outputs import with_metas
from orangecontrib.cliff.schema.spelling import as_numbers

Keys = NDArray[np.uint64]


def row_keys(data: Table) -> Keys:
    """Return a number for each row that depends only on its cells and their columns' names.

    Identical rows are numbered in their order. Saved workflows hold these keys, so they must
    never change.
    """
    keys, domain = np.zeros(len(data), dtype=np.uint64), data.domain
    y = dense(data.Y).reshape(len(data), -1)
    for variables, x in (
        (domain.attributes, data.X),
        (domain.class_vars, y),
        (domain.metas, data.metas),
    ):
        if sp.issparse(x):
            # Sparse categories go by their codes, which mean the same only in the same list.
            names = _hashed([repr((var.name, getattr(var, "values", ()))) for var in variables])
            x = sp.csr_matrix(x, dtype=float)
            cells = hash_array(names[x.indices] ^ _numbers(x.data)) * (x.data != 0)
            np.add.at(keys, entry_rows(x), cells)
            continue
        for var, name, column in zip(
            variables, _hashed([v.name for v in variables]), x.T, strict=True
        ):
            keys += hash_array(name ^ _cells(var, column))
    return np.asarray(hash_array(keys) + occurrence(keys).astype(np.uint64))


def _cells(var: Variable, column: Any) -> Keys:
    if not var.is_primitive():
        return _hashed(column)
    column = column.astype(float)
    if not var.is_discrete:
        return _numbers(column)
    # As a file grows, its categories may be listed in another order, or be read as numbers.
    numbers = np.append(as_numbers(var.values), np.nan)
    meanings = _numbers(numbers)
    words = np.flatnonzero(np.isnan(numbers[:-1]))
    meanings[words] = _hashed([var.values[at] for at in words])
    is_known = (column >= 0) & (column < len(var.values))
    return np.asarray(meanings[np.where(is_known, column, -1).astype(np.intp)])


def _numbers(values: Any) -> Keys:
    # Zero and NaN each have several bit patterns.
    return np.asarray(hash_array(np.where(np.isnan(values), np.nan, values + 0.0)))


def _hashed(texts: Any) -> Keys:
    return np.asarray(hash_array(np.array([str(text) for text in texts], dtype=object)))


def decided_classes(keys: Keys, decisions: Mapping[int, str], target: Variable) -> Ints:
    """Return the class that was chosen for each row, or -1. `decisions` has names by row key."""
    codes = {name: code for code, name in enumerate(target.values)}
    rows = np.flatnonzero(np.isin(keys, np.fromiter(decisions, np.uint64, len(decisions))))
    classes = np.full(len(keys), -1, dtype=np.intp)
    classes[rows] = [codes.get(decisions[key], -1) for key in keys[rows].tolist()]
    return classes


def corrected(data: Table, classes: Ints) -> Table:
    """Return a copy of the data with the chosen classes, and its own as the meta "old label"."""
    old = dense(data.Y).ravel()
    table = with_metas(data, {DiscreteVariable("old label", data.domain.class_var.values): old})
    with table.unlocked_reference():
        table.Y = np.where(classes >= 0, classes, old).astype(float)
    return table
