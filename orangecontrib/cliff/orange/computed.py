"""Variables that are computed from a table's features, so that new data converts by itself."""

import threading
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp
from Orange.data import ContinuousVariable, Instance, Table, Variable
from Orange.data.util import SharedComputeValue, get_unique_names_duplicates

from orangecontrib.cliff import saved
from orangecontrib.cliff.compat.internals import PART_ROWS, current_conversion
from orangecontrib.cliff.core.arrays import Bools, Floats, Matrix, dense
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.distances.learned import Distance
from orangecontrib.cliff.orange.inputs import as_features, features_of
from orangecontrib.cliff.orange.matching import has_features
from orangecontrib.cliff.orange.outputs import with_features
from orangecontrib.cliff.orange.pairing import EDIT, ROWS_TO_JUDGE, Pairing, count_missing
from orangecontrib.cliff.schema.matching import Mismatches
from orangecontrib.cliff.schema.wording import NewDataWarning, warn

_warned = threading.local()


class Fitted(Protocol):
    """A fitted FastMap or a fitted distance."""

    def coordinates(self, features: Features) -> Matrix:
        """Return the new columns."""


class AllColumns:
    """Computes all the new columns at once. Two are equal if they were fitted alike.

    Parameters
    ----------
    fitted : Fitted
        What computes the columns.
    variables : tuple of Variable
        The features that it was fitted on.
    complete : ndarray of bool, optional
        Which of them had a value in every training row; see `complete_features`.
    """

    def __init__(
        self, fitted: Fitted, variables: tuple[Variable, ...], complete: Bools | None = None
    ) -> None:
        # A base class such as Generic would keep `saved` from turning old objects into this one.
        self.fitted: Any = fitted
        self.variables, self.complete = variables, complete
        # Orange hashes variables all the time, so the arrays are digested only once.
        self._digest = saved.digest(fitted)

    def __call__(self, data: Table | Instance) -> Matrix:
        """Return the columns, stored so that taking out a single one is quick.

        An unrelated table gets no columns at all, and `OneColumn` then gives missing values.
        Concatenate and other widgets count on that.
        """
        if isinstance(data, Instance):
            data = Table.from_list(data.domain, [data])
        if has_features(data, self.variables):
            x, found = data.X, Mismatches(EDIT)
        else:
            pairing = Pairing(data, self.variables)
            if not pairing.shares_columns:
                _warn_once(Mismatches(transformed=pairing.mismatches.transformed))
                return np.empty((len(data), 0))
            x, found = pairing.values(), pairing.mismatches
            if len(data) == PART_ROWS and found.warning():
                # The one warning must also speak for the parts that follow.
                found.unknown = pairing.declared_unknown
        found.emptied = self._emptied(data, x)
        _warn_once(found)
        columns = self.fitted.coordinates(as_features(x, self.variables))
        return columns.tocsc() if sp.issparse(columns) else columns

    def _emptied(self, data: Table, x: Matrix) -> list[str]:
        """Name the features that one of Orange's models has probably failed to match.

        Such a model first converts new data to the training domain, by exact spelling. All that
        can be seen here is the training data's own variable with no values.
        """
        if self.complete is None or len(data) < ROWS_TO_JUDGE:
            return []
        is_empty = self.complete & (count_missing(x) == len(data))
        empty = [self.variables[column] for column in np.flatnonzero(is_empty)]
        return [var.name for var in empty if var in data.domain and data.domain[var] is var]

    def as_variables(self, names: Sequence[str], sparse: bool = False) -> list[Variable]:
        """Return a variable for each column."""
        return [
            ContinuousVariable(name, compute_value=OneColumn(self, index), sparse=sparse)
            for index, name in enumerate(names)
        ]

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, AllColumns)
            and (self._digest, self.variables) == (other._digest, other.variables)
        )

    def __hash__(self) -> int:
        return hash(self._digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return saved.reduce(self)


class OneColumn(SharedComputeValue):
    """Picks one column out of what `AllColumns` computed."""

    def __init__(self, columns: AllColumns, index: int) -> None:
        super().__init__(columns)
        self.index = index

    @property
    def columns(self) -> AllColumns:
        """What computes this column, with all the others."""
        columns: AllColumns = self.compute_shared
        return columns

    def __call__(self, data: Table | Instance, shared_data: Matrix = None) -> Matrix:
        """Return the column. It stays sparse for Orange's conversion, which gives `shared_data`."""
        if sp.issparse(shared_data) and isinstance(data, Table):
            # SciPy's own indexing is slow for thousands of single columns.
            cells = slice(*shared_data.indptr[self.index : self.index + 2])
            ends = np.array([0, cells.stop - cells.start], shared_data.indices.dtype)
            arrays = shared_data.data[cells], shared_data.indices[cells], ends
            return sp.csc_matrix(arrays, (len(data), 1))
        return super().__call__(data, shared_data)

    def compute(self, data: Table | Instance, shared_data: Matrix) -> Floats:
        """Return the column, or its value for a single instance."""
        if shared_data.shape[1]:
            column = dense(shared_data[:, self.index]).ravel()
        else:
            column = np.full(shared_data.shape[0], np.nan)
        return column[0] if isinstance(data, Instance) else column

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OneColumn) and super().__eq__(other) and self.index == other.index

    def __hash__(self) -> int:
        return hash((super().__hash__(), self.index))

    def __reduce__(self) -> tuple[Any, ...]:
        return saved.reduce(self)


def complete_features(data: Table) -> Bools:
    """Tell which features have a value in every row."""
    # A product is several times quicker than a test of each cell.
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(~np.isnan(np.ones(len(data)) @ data.X))


def _warn_once(found: Mismatches) -> None:
    """Warn once for all the parts of a table that Orange is converting."""
    conversion = current_conversion()
    if conversion is not None and getattr(_warned, "conversion", None) is conversion:
        return
    if warn(found.warning(), NewDataWarning):
        _warned.conversion = conversion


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
