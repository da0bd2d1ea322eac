"""Turn arrays, sparse matrices and DataFrames into the core's features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils import check_array

from orangecontrib.cliff.core.arrays import Ints, Matrix, run_starts
from orangecontrib.cliff.core.dataset import Features, as_csr
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.estimators.targets import CURES
from orangecontrib.cliff.schema.matching import Mismatches, Reading, is_readable, read
from orangecontrib.cliff.schema.notices import find_notices
from orangecontrib.cliff.schema.spelling import match_names
from orangecontrib.cliff.schema.training import Training
from orangecontrib.cliff.schema.values import (
    CATEGORICAL,
    TIME,
    as_floats,
    categories_of,
    coded,
    is_duration,
    kind_of,
    text_of,
)
from orangecontrib.cliff.schema.wording import listed, warn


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


def labels_at(labels: Any, places: Ints) -> Any:
    """Return the labels at the given places, with a gap for -1."""
    values = pd.Index(labels).to_flat_index()
    if places.min(initial=0) >= 0:
        return values[places].array
    # A nullable type keeps whole numbers whole beside a gap.
    return pd.Series(values).convert_dtypes().array.take(places, allow_fill=True)


def field_of(name: str, column: Any) -> Field:
    """Describe a Series."""
    kind = kind_of(column)
    if kind == CATEGORICAL:
        # A column of nothing but gaps must still count as categorical.
        return Field(name, tuple(categories_of(column)) or ("",))
    zone = getattr(column.dtype, "tz", None)
    return Field(name, is_time=kind == TIME, is_duration=is_duration(column), zone=zone)


def read_column(column: Any, known: Field) -> Reading | None:
    """Read a Series as a known field; None if it has a type that cannot be."""
    if known.values or kind_of(column) == CATEGORICAL:
        codes, names = coded(column)
        return read(Field("", tuple(names) or ("",)), codes * 1.0, known)
    if column.notna().any() and not is_readable(field_of("", column), known):
        return None
    return Reading(as_floats(column, kind_of(column))[0])


@dataclass(frozen=True)
class FrameReader:
    """Reads later tables as the training table was read."""

    #: The columns. Nameless ones are called x0, x1, ... as in scikit-learn.
    fields: list[Field]
    #: The columns' names, if all are text.
    names: list[str] | None
    #: A DataFrame's column names of any type, as text.
    keys: list[str] | None

    @classmethod
    def of(cls, table: Any) -> FrameReader:
        """Describe a table from `as_table`."""
        keys = _keys_of(table)
        labels = [f"x{place}" for place in range(table.shape[1])]
        if keys and (names_of(table) or not _is_numbered(keys)):
            labels = keys
        if holds_only_numbers(table) or _is_sparse_frame(table):
            fields = [Field(label, is_duration=False) for label in labels]
        else:
            columns = (column for _, column in as_frame(table).items())
            fields = list(map(field_of, labels, columns))
        return cls(fields, names_of(table), keys)

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.fields)

    @property
    def labels(self) -> list[str]:
        """The names of the fields."""
        return [field.name for field in self.fields]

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

    def locate(self, table: Any, owner: str) -> tuple[Ints, Mismatches]:
        """Return where each column is in a new table, or -1, and what is absent.

        Columns are found by name if both tables have names, and otherwise by position.
        """
        places = self._by_name(table)
        if places is None:
            if table.shape[1] != self.width:
                raise ValueError(
                    f"X has {table.shape[1]} features, but {owner} is expecting {self.width} "
                    "features as input. Pass the columns that fit had, in the same order."
                )
            warn(self._by_position_warning(table, owner), UserWarning)
            return np.arange(self.width), Mismatches()
        spare = np.delete(np.array(_keys_of(table), dtype=object), places[places >= 0])
        absent = [self.fields[at].name for at in np.flatnonzero(places < 0)]
        found = Mismatches(absent=absent, spare=spare.tolist())
        if len(absent) == self.width:
            raise ValueError(found.refusal())
        return places, found

    def features(self, table: Any, owner: str) -> tuple[Features, Mismatches]:
        """Read a table from `as_table`, and tell what could not be matched."""
        places, found = self.locate(table, owner)
        n_values = np.array([len(field.values) for field in self.fields], dtype=np.intp)
        is_plain = holds_only_numbers(table) or _is_sparse_frame(table)
        is_plain &= not any(each.values or each.is_time or each.is_duration for each in self.fields)
        if is_plain and not found.absent:
            is_moved = table.shape[1] > self.width or (np.diff(places) < 0).any()
            return Features(
                _as_matrix(table.iloc[:, places] if is_moved else table), n_values
            ), found
        frame = as_frame(table)
        x = np.full((len(frame), self.width), np.nan)
        for at in np.flatnonzero(places >= 0).tolist():
            known = self.fields[at]
            reading = read_column(frame.iloc[:, places[at]], known)
            if reading is None:
                found.retyped.append(known.name)
                continue
            x[:, at] = reading.values
            if reading.unknown:
                found.unknown.append((known, reading.unknown))
        return Features(x, n_values), found

    def warn_of(self, features: Features, data: Training | None, plain_distance: bool) -> None:
        """Give the notices about the training rows, or about those in `data` that take part."""
        target = field = None
        if data is not None:
            # Rows that were repeated for their weights would hide an ID.
            first = run_starts(data.rows)
            rows = first if len(first) < len(data.rows) else slice(None)
            features = data.features.rows(rows)
            target = data.target.rows(rows)
            field = Field("y", () if data.classes is None else tuple(map(str, data.classes)))
        find_notices(self.fields, features, field, target, CURES, (), plain_distance).warn()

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
