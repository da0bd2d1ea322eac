"""Read the columns of new data as the variables that a model knows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.data import Table, Variable

from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix
from orangecontrib.cliff.schema.dates import as_times
from orangecontrib.cliff.schema.spelling import as_numbers, match_numbers, match_values


class Reading(NamedTuple):
    """A column's values, and those of its categories or texts that had no reading."""

    values: Floats
    unknown: Sequence[str] = ()
    #: The same, with the categories that the column declares but these rows do not have.
    declared_unknown: Sequence[str] = ()


class Columns:
    """Takes single columns out of a table, quickly even if it is sparse."""

    def __init__(self, data: Table) -> None:
        self._data = data
        self._by_column: Any = None

    def read(self, new: Variable, known: Variable) -> Reading:
        """Return the column `new` with its values coded as those of `known`."""
        column = self._column(new)
        if new.is_string:
            codes, texts = pd.factorize(column)
            return _from_texts(codes, list(map(str, texts)), known)
        if new.is_discrete:
            is_known = (column >= 0) & (column < len(new.values))
            return _from_texts(np.where(is_known, column, -1).astype(np.intp), new.values, known)
        if not known.is_discrete:
            return Reading(column)
        codes = match_numbers(known.values, column)
        numbers = np.unique(column[(codes < 0) & ~np.isnan(column)])
        unknown = [f"{number:.15g}" for number in numbers[:100]]
        return Reading(np.where(codes < 0, np.nan, codes), unknown, unknown)

    def _column(self, var: Variable) -> Any:
        data = self._data
        place = data.domain.index(var.name)
        if not (sp.issparse(data.X) and 0 <= place < data.X.shape[1]):
            return data.get_column(place)
        if self._by_column is None:
            self._by_column = data.X.tocsc()
        # SciPy's own indexing is slow for tens of thousands of single columns.
        x = self._by_column
        cells = slice(x.indptr[place], x.indptr[place + 1])
        return np.bincount(x.indices[cells], x.data[cells], len(data)).astype(float)


def count_missing(x: Matrix) -> Ints:
    """Return the number of missing values in each column."""
    if not sp.issparse(x):
        return np.asarray(np.isnan(x).sum(axis=0))
    x = x.tocsr()
    return np.bincount(x.indices[np.isnan(x.data)], minlength=x.shape[1])


def is_same(new: Variable, known: Variable) -> bool:
    """Tell whether Orange can use one variable's column for the other, as it is."""
    # Orange's equality ignores the categories and their order.
    return new is known or (new == known and is_coded_alike(new, known))


def is_coded_alike(new: Variable, known: Variable) -> bool:
    """Tell whether two variables have the same type, and the same categories in the same order."""
    if new.is_discrete and known.is_discrete:
        return bool(new.values == known.values)
    return bool(new.is_continuous and known.is_continuous and new.is_time == known.is_time)


def can_copy(new: Variable, known: Variable) -> bool:
    """Tell whether a column's numbers are already those of a known variable."""
    if new.is_discrete and known.is_continuous and not known.is_time:
        # Orange's reader makes categories of every column of zeros and ones.
        return new.values in (("0",), ("0", "1"))
    return is_coded_alike(new, known)


def is_readable(new: Variable, known: Variable) -> bool:
    """Tell whether a type can be read as another. A number could count days or seconds."""
    if new.is_time or known.is_time:
        return bool(new.is_time == known.is_time or not new.is_continuous)
    return True


def _from_texts(codes: Ints, texts: Sequence[str], known: Variable) -> Reading:
    if known.is_discrete:
        places = match_values(known.values, texts)
        meanings = np.where(places < 0, np.nan, places)
    else:
        meanings = as_times(texts) if known.is_time else as_numbers(texts)
    failed = [at for at in np.flatnonzero(np.isnan(meanings)) if texts[at].strip() not in ("", "?")]
    counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
    # The code -1 picks the NaN at the end.
    values = np.append(meanings, np.nan)[codes]
    return Reading(values, [texts[at] for at in failed if counts[at]], [texts[at] for at in failed])
