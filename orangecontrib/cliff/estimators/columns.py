"""Turn arrays, sparse matrices and DataFrames into the core's features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils import check_array

from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix
from orangecontrib.cliff.core.dataset import Features, as_csr
from orangecontrib.cliff.estimators.targets import CURES
from orangecontrib.cliff.schema.blanks import blank_columns, is_beyond_chance
from orangecontrib.cliff.schema.notices import Column, Notices, find_notices
from orangecontrib.cliff.schema.spelling import match_names
from orangecontrib.cliff.schema.values import (
    CATEGORICAL,
    NUMERIC,
    TIME,
    as_codes,
    as_floats,
    categories_of,
    is_duration,
    kind_of,
    text_of,
)
from orangecontrib.cliff.schema.wording import NewDataWarning, listed, warn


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
    if not (isinstance(table, pd.DataFrame) and all(isinstance(name, str) for name in table)):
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
    """What the training table's columns were, so that later tables are read alike."""

    width: int
    #: The columns' names, if all are text.
    names: list[str] | None
    #: The categorical columns and those of dates and times go by their positions.
    categories: dict[int, list[str]]
    times: list[int]
    #: A DataFrame's column names of any type, as text.
    keys: list[str] | None = None
    #: The positions of the columns of durations. Release 0.2.0 saved neither this nor `keys`.
    durations: list[int] | None = None

    @classmethod
    def of(cls, table: Any) -> Columns:
        """Describe a table from `as_table`."""
        categories, times, durations = {}, [], []
        if not (holds_only_numbers(table) or _is_sparse_frame(table)):
            for place, (_, column) in enumerate(as_frame(table).items()):
                kind = kind_of(column)
                if kind == TIME:
                    times.append(place)
                elif kind == CATEGORICAL:
                    # A column of nothing but gaps must still count as categorical.
                    categories[place] = categories_of(column) or [""]
                elif is_duration(column):
                    durations.append(place)
        return cls(table.shape[1], names_of(table), categories, times, _keys_of(table), durations)

    @property
    def labels(self) -> list[str]:
        """The columns' names, or the x0, x1, ... that scikit-learn gives to nameless ones."""
        keys = None if _is_numbered(self.keys) else self.keys
        return self.names or keys or [f"x{place}" for place in range(self.width)]

    def positions(self, wanted: Any) -> list[int]:
        """Return the positions of some columns, each given by its name or else by its position."""
        known = {str(at): at for at in range(self.width)}
        known |= {name: at for at, name in enumerate(self.labels)}
        names = [
            text_of(each) for each in (wanted if pd.api.types.is_list_like(wanted) else [wanted])
        ]
        if unknown := [name for name in names if name not in known]:
            raise ValueError(
                f"There is no feature {listed(unknown, candidates=self.labels)}. "
                "Use the names or the positions that the columns had in fit."
            )
        return [known[name] for name in names]

    def locate(self, table: Any, owner: str, used: Ints | None = None) -> Ints:
        """Return where the columns in use are in a new table, or -1 for those that it lacks.

        Columns are found by name if both tables have names, and otherwise by position.
        """
        used = np.arange(self.width) if used is None else used
        places = self._by_name(table)
        if places is None:
            if table.shape[1] != self.width:
                raise ValueError(
                    f"X has {table.shape[1]} features, but {owner} is expecting {self.width} "
                    "features as input. Pass the columns that fit had, in the same order."
                )
            warn(self._by_position_warning(table, owner), UserWarning)
            return used
        places, labels = places[used], self.labels
        if absent := [labels[column] for column in used[places < 0]]:
            if len(absent) == len(used):
                raise ValueError(
                    f"X has none of the columns that {owner} uses: {listed(absent)}. "
                    "Give its columns the names that they had in fit."
                )
            warn(f"X lacks {listed(absent)}, which therefore counts as missing.", NewDataWarning)
        return places

    def features(self, table: Any, owner: str, gaps: Floats | None = None) -> Features:
        """Read a table from `as_table`, with a warning about whatever cannot be matched.

        Given the training columns' shares of `gaps`, it warns of blank columns too.
        """
        places = self.locate(table, owner)
        n_values = np.zeros(self.width, dtype=np.intp)
        n_values[list(self.categories)] = [len(each) for each in self.categories.values()]
        is_plain = holds_only_numbers(table) or _is_sparse_frame(table)
        unread: dict[int, list[str]] = {}
        if self.categories or self.times or self.durations or (places < 0).any() or not is_plain:
            x, unread = self._by_column(as_frame(table), places)
        else:
            is_moved = table.shape[1] > self.width or (np.diff(places) < 0).any()
            x = _as_matrix(table.iloc[:, places] if is_moved else table)
        if gaps is not None:
            blank = [at for at in blank_columns(x) if places[at] >= 0 and at not in unread]
            if blank := [at for at in blank if is_beyond_chance(x.shape[0], gaps[at])]:
                names = listed(np.array(self.labels, dtype=object)[blank].tolist())
                warn(f"X has no values in {names}. Check how it was read.", NewDataWarning)
        return Features(x, n_values)

    def read(self, at: int, cells: Any) -> tuple[Floats, list[str]]:
        """Read a Series as the column at a position, and list the values that have no reading."""
        if at in self.categories:
            return as_codes(cells, self.categories[at])
        kind, found = TIME if at in self.times else NUMERIC, kind_of(cells)
        # A number could count days or seconds, or spell a date.
        is_other = found != kind or (
            self.durations is not None and is_duration(cells) != (at in self.durations)
        )
        if found != CATEGORICAL and is_other:
            return np.full(len(cells), np.nan), list(map(text_of, cells.dropna().iloc[:1]))
        return as_floats(cells, kind)

    def notices(
        self,
        features: Features,
        classes: Any,
        numbers: Floats | None = None,
        plain_distance: bool = False,
    ) -> Notices:
        """Return what the user should know about training rows and their classes or numbers."""
        columns = [
            Column(name, tuple(self.categories.get(at, ())), is_time=at in self.times)
            for at, name in enumerate(self.labels)
        ]
        target = Column("y", () if classes is None else tuple(map(str, classes)), numbers=numbers)
        return find_notices(columns, [target], [], CURES, features.x, plain_distance)

    def _by_name(self, table: Any) -> Ints | None:
        known, new = self.names or self.keys, _keys_of(table)
        if known is None or new is None:
            return None
        places = match_names(known, new)
        if names_of(table) and self.names:
            return places
        # The numbers that pandas gives to nameless columns are names only if all of them recur.
        is_named = bool((places >= 0).all() if _is_numbered(new) else (places >= 0).any())
        is_named = sorted(known) == sorted(new) if _is_numbered(known) else is_named
        is_unique = len(set(known)) == len(known) and len(set(new)) == len(new)
        return places if is_named and is_unique else None

    def _by_position_warning(self, table: Any, owner: str) -> str:
        # Users filter the first two by scikit-learn's wording.
        if self.names:
            return f"X does not have valid feature names, but {owner} was fitted with feature names"
        if names_of(table):
            return f"X has feature names, but {owner} was fitted without feature names"
        is_same = self.keys is None or _keys_of(table) in (None, self.keys)
        return "" if is_same else "X has other column names than in fit, so their order decides."

    def _by_column(self, frame: Any, places: Ints) -> tuple[Matrix, dict[int, list[str]]]:
        x, unread = np.full((len(frame), self.width), np.nan), {}
        for at in np.flatnonzero(places >= 0).tolist():
            x[:, at], unknown = self.read(at, frame.iloc[:, places[at]])
            if unknown:
                unread[at] = unknown
        if unread:
            labels = self.labels
            problems = [f"{listed(values)} in {labels[at]!r}" for at, values in unread.items()]
            shown = "; ".join(problems[:10]) + "; and more" * (len(problems) > 10)
            text = f"X has values unlike those in fit, which count as missing: {shown}."
            warn(text, NewDataWarning)
        return x, unread


def _keys_of(table: Any) -> list[str] | None:
    return list(map(text_of, table.columns)) if isinstance(table, pd.DataFrame) else None


def _is_numbered(keys: list[str] | None) -> bool:
    return keys is not None and all(key == str(at) for at, key in enumerate(keys))


def _is_sparse_frame(table: Any) -> bool:
    """Tell whether all columns are pandas's sparse ones, and leave out zeros."""
    return isinstance(table, pd.DataFrame) and all(
        isinstance(each, pd.SparseDtype) and each.fill_value == 0 for each in set(table.dtypes)
    )


def as_frame(table: Any) -> Any:
    """Return a table from `as_table` as a DataFrame."""
    if isinstance(table, pd.DataFrame):
        return table
    return pd.DataFrame(table.toarray() if sp.issparse(table) else table, copy=False)


def _as_matrix(table: Any) -> Matrix:
    if _is_sparse_frame(table):
        table = table.sparse.to_coo()
    return as_csr(table) if sp.issparse(table) else np.ascontiguousarray(table, dtype=float)
