"""Write counterfactuals into a table of the form that the user passed."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.explaining.counterfactuals import find_counterfactuals
from orangecontrib.cliff.core.explaining.marginals import Marginal
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.core.model import FittedModel
from orangecontrib.cliff.core.work import silent
from orangecontrib.cliff.estimators.frames import FrameReader, as_frame, as_table, read_column
from orangecontrib.cliff.schema.spelling import as_numbers
from orangecontrib.cliff.schema.values import contents_of, text_of
from orangecontrib.cliff.schema.wording import quietly

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")


def turned(
    X: Any,
    features: Features,
    reader: FrameReader,
    model: FittedModel,
    marginals: list[Marginal],
    fixed: Iterable[int],
    directions: Ints,
) -> Any:
    """Return a copy of X, whose `features` are given, with changes that turn the predictions."""
    if sp.issparse(X) and sp.issparse(features.x):
        changes = find_counterfactuals(model, marginals, features, set(fixed), silent, directions)
        x = changes.applied(features).x
        fits_type = np.array_equal(x.data.astype(X.dtype), x.data, equal_nan=True)
        return type(X)(x, dtype=X.dtype if fits_type else float)
    table = as_table(X)
    with quietly():
        places = reader.locate(table, "")[0]
    frame, marginals, options = as_frame(table).copy(), list(marginals), {}
    may_change = {*model.used.tolist(), *(at for at, m in enumerate(marginals) if m.group >= 0)}
    for at in may_change - {*np.flatnonzero(places < 0).tolist(), *fixed}:
        marginals[at], options[at] = _options(
            reader.fields[at], marginals[at], frame.iloc[:, places[at]]
        )
    fixed = set(range(reader.width)) - set(options)
    changes = find_counterfactuals(model, marginals, features, fixed, silent, directions)
    for at in np.unique(changes.columns[changes.columns >= 0]).tolist():
        rows, steps = np.nonzero(changes.columns == at)
        chosen = pd.Index(marginals[at].values).get_indexer(changes.values[rows, steps])
        column = _with_cells(frame.iloc[:, places[at]], rows, options[at].iloc[chosen])
        frame.isetitem(int(places[at]), column.set_axis(frame.index))
    return _in_form_of(X, frame)


def _options(field: Field, known: Marginal, column: Any) -> tuple[Marginal, Any]:
    """Return the training values that a column can hold, as the model reads them and as cells.

    A column of integers rounds them, so the model must be asked about what would be written.
    """
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    own = pd.Series(column.cat.categories) if is_categorical else column.dropna()
    cells = _cells_like(own, known.values, field)
    if field.values and len(own):
        # The column's own spelling of a category comes first.
        own = own[~own.astype(str).duplicated()]
        spelled = pd.Series(range(len(own)), _values(own, field)).groupby(level=0).first()
        found = spelled.reindex(known.values).dropna()
        cells = pd.concat([own.iloc[found.to_numpy(int)], cells])
    values = _values(cells, field)
    values, first = np.unique(values, return_index=True)
    if field.values:
        places = pd.Index(values).get_indexer(known.values)
        kept, shares = places[places >= 0], known.shares[places >= 0]
    else:
        # No value is within the range of a feature that had none.
        low, high = known.values.min(initial=np.inf), known.values.max(initial=-np.inf)
        kept = np.flatnonzero((low <= values) & (values <= high))
        shares = known.shares[first[kept]]
    return Marginal(values[kept], shares, known.group), cells.iloc[first[kept]]


def _values(cells: Any, field: Field) -> Floats:
    reading = read_column(cells, field)
    return np.full(len(cells), np.nan) if reading is None else reading.values


def _cells_like(own: Any, values: Floats, field: Field) -> Any:
    """Return a feature's values in the type of a column's `own` cells, which have no gaps."""
    contents, cells = contents_of(own), pd.Series(values)
    if field.values:
        texts = np.array(field.values, dtype=object)
        meanings = as_numbers(field.values) if contents in _NUMBERS else texts
        cells = pd.Series(meanings[values.astype(np.intp)]).dropna()
    elif field.is_time:
        cells = pd.to_datetime(cells, unit="s", errors="coerce").dt.round("us")
        first = own.iloc[0] if len(own) else None
        if zone := getattr(first, "tzinfo", None):
            cells = cells.dt.tz_localize("UTC").dt.tz_convert(zone)
        cells = cells.dt.date if contents == "date" else cells
        cells = cells.dt.to_period(first.freq) if isinstance(first, pd.Period) else cells
    elif contents.startswith("timedelta"):
        cells = pd.to_timedelta(cells, unit="s")
    if contents == "string":
        cells = cells.map(text_of)
    elif contents in ("integer", "boolean") and cells.dtype.kind == "f":
        kind = np.dtype(getattr(own.dtype, "numpy_dtype", own.dtype.type))
        limits = np.iinfo(kind if kind.kind in "iu" else np.int64)
        cells = cells.round().clip(limits.min, np.nextafter(limits.max + 1.0, 0))
        cells = cells.astype(bool if contents == "boolean" else limits.dtype)
    try:
        return cells.astype(own.dtype)
    except (TypeError, ValueError):
        # A column of nothing but gaps has a type by chance.
        return own.iloc[:0] if len(own) else cells.astype(object)


def _with_cells(column: Any, rows: Any, cells: Any) -> Any:
    """Return a column with some cells replaced. Sparse columns cannot be assigned to."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.add_categories(cells[~cells.isin(column.cat.categories)].unique())
        cells = cells.astype(column.dtype)
    order = np.arange(len(column))
    order[rows] = len(column) + np.arange(len(rows))
    column = column.astype(cells.dtype)
    return pd.concat([column, cells]).iloc[order]


def _in_form_of(X: Any, frame: Any) -> Any:
    if isinstance(X, pd.DataFrame):
        return frame
    if hasattr(X, "from_pandas"):
        return X.from_pandas(frame, schema=X.schema)
    if hasattr(X, "to_pandas") or sp.issparse(X):
        return type(X)(frame)
    return frame.to_numpy().tolist() if isinstance(X, list | tuple) else frame.to_numpy()
