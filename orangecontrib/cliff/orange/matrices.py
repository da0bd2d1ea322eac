"""Read Orange's distance matrices."""

from collections.abc import Sequence

import numpy as np
from Orange.data import Domain, StringVariable, Table, Variable
from Orange.misc import DistMatrix

from orangecontrib.cliff.core.arrays import Floats, random_sample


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
