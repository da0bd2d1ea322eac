"""Turn arrays, sparse matrices and DataFrames into the core's features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils import check_array

from orangecontrib.cliff.columns.notices import Column, Notices, find_notices
from orangecontrib.cliff.columns.spelling import match_names
from orangecontrib.cliff.columns.values import (
    CATEGORICAL,
    NUMERIC,
    TIME,
    as_codes,
    as_floats,
    categories_of,
    kind_of,
)
from orangecontrib.cliff.columns.wording import NewDataWarning, listed, warn
from orangecontrib.cliff.core.arrays import Ints, Matrix
from orangecontrib.cliff.core.dataset import Features, as_csr
from orangecontrib.cliff.estimators.targets import CURES


def as_table(X: Any) -> Any:
    """Return X as a DataFrame, a CSR matrix or an array, with rows and columns."""
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, list | tuple):
        # NumPy would turn the numbers into text if there is any text beside them.
        X = np.array(X) if np.array(X).dtype.kind not in "US" else np.array(X, dtype=object)
    if not (isinstance(X, pd.DataFrame) or sp.issparse(X)):
        X = np.asarray(X)
    if X.ndim != 2:
        raise ValueError(
            f"X must have rows and columns, but its shape is {X.shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is one feature, or X.reshape(1, -1) if it is one row."
        )
    if 0 in X.shape:
        # Callers expect scikit-learn's own wording for empty input.
        check_array(np.empty(X.shape))
    if not isinstance(X, pd.DataFrame) and X.dtype.kind == "c":
        raise ValueError("Complex data not supported. Pass the real and imaginary parts apart.")
    return X.tocsr() if sp.issparse(X) else X


def names_of(table: Any) -> list[str] | None:
    """Return a table's column names if they are all text, as scikit-learn asks."""
    if not isinstance(table, pd.DataFrame):
        return None
    if not all(isinstance(name, str) for name in table.columns):
        return None
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()].unique()
        raise ValueError(f"X has several columns named {listed(repeated)}. Rename them.")
    return [str(name) for name in table.columns]


def index_of(table: Any) -> Any:
    """Return the labels of a table's rows."""
    return table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(table.shape[0])


def holds_only_numbers(table: Any) -> bool:
    """Tell whether a table converts to a matrix of numbers with nothing lost."""
    if not isinstance(table, pd.DataFrame):
        return bool(table.dtype.kind in "iufb")
    return all(isinstance(each, np.dtype) and each.kind in "iuf" for each in set(table.dtypes))


@dataclass(frozen=True)
class Columns:
    """What the training table's columns were, so that later tables are read alike.

    Attributes
    ----------
    width : int
        The number of columns.
    names : list of str or None
        Their names.
    categories : dict
        The categories of each categorical column, by the column's position.
    times : list of int
        The positions of the columns of dates and times.
    """

    width: int
    names: list[str] | None
    categories: dict[int, list[str]]
    times: list[int]

    @classmethod
    def of(cls, table: Any) -> Columns:
        """Describe a table from `as_table`."""
        categories, times = {}, []
        if not (holds_only_numbers(table) or _is_sparse_frame(table)):
            for place, (_, column) in enumerate(_as_frame(table).items()):
                kind = kind_of(column)
                if kind == TIME:
                    times.append(place)
                elif kind == CATEGORICAL:
                    # A column of nothing but gaps must still count as categorical.
                    categories[place] = categories_of(column) or [""]
        return cls(table.shape[1], names_of(table), categories, times)

    @property
    def labels(self) -> list[str]:
        """The columns' names, or the x0, x1, ... that scikit-learn gives to nameless ones."""
        return self.names or [f"x{place}" for place in range(self.width)]

    def locate(self, table: Any, owner: str, used: Ints | None = None) -> Ints:
        """Return where the columns in use are in a new table, or -1 for those that it lacks.

        Columns are found by name if both tables have names, and otherwise by position.
        """
        used = np.arange(self.width) if used is None else used
        names = names_of(table)
        if names is None or self.names is None:
            if table.shape[1] != self.width:
                raise ValueError(
                    f"X has {table.shape[1]} features, but {owner} is expecting {self.width} "
                    "features as input. Pass the columns that fit had, in the same order."
                )
            return used
        places = match_names(self.names, names)[used]
        if absent := [self.names[column] for column in used[places < 0]]:
            if len(absent) == len(used):
                raise ValueError(
                    f"X has none of the columns that {owner} uses: {listed(absent)}. "
                    "Give its columns the names that they had in fit."
                )
            warn(f"X lacks {listed(absent)}, which therefore counts as missing.", NewDataWarning)
        return places

    def features(self, table: Any, owner: str) -> Features:
        """Read a table from `as_table`, with a warning about whatever cannot be matched."""
        places = self.locate(table, owner)
        n_values = np.zeros(self.width, dtype=np.intp)
        n_values[list(self.categories)] = [len(each) for each in self.categories.values()]
        is_plain = holds_only_numbers(table) or _is_sparse_frame(table)
        if self.categories or (places < 0).any() or not is_plain:
            return Features(self._by_column(_as_frame(table), places), n_values)
        if table.shape[1] > self.width or (np.diff(places) < 0).any():
            table = table.iloc[:, places]
        return Features(_as_matrix(table), n_values)

    def notices(self, features: Features, classes: Any, plain_distance: bool = False) -> Notices:
        """Return what the user should know about the training rows and their classes, if any."""
        columns = [
            Column(name, tuple(self.categories.get(at, ())), is_time=at in self.times)
            for at, name in enumerate(self.labels)
        ]
        target = Column("y", () if classes is None else tuple(map(str, classes)))
        return find_notices(columns, [target], [], CURES, features.x, plain_distance)

    def _by_column(self, frame: Any, places: Ints) -> Matrix:
        x, problems, labels = np.full((len(frame), self.width), np.nan), [], self.labels
        for column in np.flatnonzero(places >= 0).tolist():
            cells = frame.iloc[:, places[column]]
            if column in self.categories:
                x[:, column], unknown = as_codes(cells, self.categories[column])
            else:
                x[:, column], unknown = as_floats(cells, TIME if column in self.times else NUMERIC)
            if unknown:
                problems.append(f"{listed(unknown)} in {labels[column]!r}")
        if problems:
            shown = "; ".join(problems[:10]) + "; and more" * (len(problems) > 10)
            warn(
                f"X has values unlike those in fit, which count as missing: {shown}.",
                NewDataWarning,
            )
        return x


def _is_sparse_frame(table: Any) -> bool:
    """Tell whether all columns are pandas's sparse ones, and leave out zeros."""
    return isinstance(table, pd.DataFrame) and all(
        isinstance(each, pd.SparseDtype) and each.fill_value == 0 for each in set(table.dtypes)
    )


def _as_frame(table: Any) -> Any:
    if isinstance(table, pd.DataFrame):
        return table
    return pd.DataFrame(table.toarray() if sp.issparse(table) else table, copy=False)


def _as_matrix(table: Any) -> Matrix:
    if _is_sparse_frame(table):
        table = table.sparse.to_coo()
    if not sp.issparse(table):
        return np.ascontiguousarray(table, dtype=float)
    return as_csr(table)
