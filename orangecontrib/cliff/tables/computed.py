"""Variables that are computed from a table's features, so that new data converts by itself.

FastMap's components and the rescaled features are of this kind.
"""

from collections.abc import Sequence
from typing import Any, Generic, Protocol, TypeVar

import scipy.sparse as sp
from Orange.data import ContinuousVariable, Instance, Table, Variable
from Orange.data.util import SharedComputeValue

from orangecontrib.cliff import saved
from orangecontrib.cliff.core.arrays import Floats, Matrix, dense
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.tables.matching import features_like


class Fitted(Protocol):
    """A fitted FastMap or a fitted distance."""

    def coordinates(self, features: Features) -> Matrix:
        """Return the new columns."""


_Fitted = TypeVar("_Fitted", bound=Fitted)


class AllColumns(Generic[_Fitted]):
    """Computes all the new columns at once. Two are equal if they were fitted alike.

    Parameters
    ----------
    fitted : Fitted
        What computes the columns.
    variables : tuple of Variable
        The features that it was fitted on.
    """

    def __init__(self, fitted: _Fitted, variables: tuple[Variable, ...]) -> None:
        self.fitted, self.variables = fitted, variables
        # Orange hashes variables all the time, so the arrays are digested only once.
        self._digest = saved.digest(fitted)

    def __call__(self, data: Table | Instance) -> Matrix:
        """Return the columns, stored so that taking out a single one is quick."""
        if isinstance(data, Instance):
            data = Table.from_list(data.domain, [data])
        columns = self.fitted.coordinates(features_like(data, self.variables))
        return columns.tocsc() if sp.issparse(columns) else columns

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

    def __init__(self, columns: AllColumns[Any], index: int) -> None:
        super().__init__(columns)
        self.index = index

    @property
    def columns(self) -> AllColumns[Any]:
        """What computes this column, with all the others."""
        columns: AllColumns[Any] = self.compute_shared
        return columns

    def compute(self, data: Table | Instance, shared_data: Matrix) -> Floats:
        """Return the column, or its value for a single instance."""
        column = dense(shared_data[:, self.index]).ravel()
        return column[0] if isinstance(data, Instance) else column

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OneColumn) and super().__eq__(other) and self.index == other.index

    def __hash__(self) -> int:
        return hash((super().__hash__(), self.index))

    def __reduce__(self) -> tuple[Any, ...]:
        return saved.reduce(self)
