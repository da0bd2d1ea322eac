"""Summarise numeric and categorical columns, and turn them into coordinates."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import (
    Bools,
    Floats,
    Ints,
    Sparse,
    random_sample,
    slices,
)
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.storage import Storage
from orangecontrib.cliff.core.work import Progress, map_threads

_SAMPLE_ROWS = 2048
_THIN_SHARE = 0.1
_FOLD_CELLS = 1024

# Training values beyond these magnitudes are rescaled, and new values are clipped,
# so that no square overflows.
_ORDINARY = 1e30
_LIMIT = 1e100
# Values that are rarer than this are not written into the coordinates of a missing value.
_COMMON_FREQUENCY = 0.002


class Summary(NamedTuple):
    """Each column's smallest, largest and mean known value; all 0 if it has none."""

    low: Floats
    high: Floats
    mean: Floats


def mostly_zero(features: Features) -> Bools:
    """Tell which columns are zero in nine rows of ten.

    It goes by the values and not by their storage, so that a sparse table and its dense twin
    take the same path and give the same bits.
    """
    sample = features.x[random_sample(len(features), _SAMPLE_ROWS)]
    filled = np.asarray((sample != 0).sum(axis=0)).ravel()
    return np.asarray(filled < _THIN_SHARE * sample.shape[0])


def summarize_dense(features: Features, columns: Ints, progress: Progress) -> Summary:
    """Summarise columns in one pass over chunks of rows."""
    n_rows = len(features)
    if not len(columns):
        return Summary(*np.zeros((3, 0)))

    def summarize(rows: slice) -> Floats:
        values = features.rows(rows).storage.dense_columns(columns)
        low, high = _reduce(np.minimum, values), _reduce(np.maximum, values)
        n_known = np.full(len(columns), len(values))
        if not (np.isfinite(low).all() and np.isfinite(high).all()):
            known = np.isfinite(values)
            gaps = np.where(known, values, np.nan)
            low, high = _reduce(np.fmin, gaps), _reduce(np.fmax, gaps)
            values, n_known = np.where(known, values, 0), np.ones(len(values)) @ known
        # Dividing first keeps huge values from overflowing the sum.
        return np.array([low, high, np.full(len(values), 0.5 / n_rows) @ values, n_known])

    height = max((1 << 17) // len(columns), 32)
    parts = np.array(map_threads(summarize, slices(n_rows, height), progress))
    low, high = np.fmin.reduce(parts[:, 0]), np.fmax.reduce(parts[:, 1])
    return _summary(low, high, parts[:, 2].sum(axis=0), parts[:, 3].sum(axis=0) / n_rows)


def summarize_sparse(x: Sparse) -> Summary:
    """Summarise the columns of a CSR matrix, each of which holds at least one zero."""
    n_rows, width = x.shape
    known = np.isfinite(x.data)
    column, values = x.indices[known], x.data[known]
    low, high = np.zeros((2, width))
    np.minimum.at(low, column, values)
    np.maximum.at(high, column, values)
    half_mean = np.bincount(column, values * (0.5 / n_rows), width).astype(float)
    return _summary(low, high, half_mean, 1 - np.bincount(x.indices[~known], None, width) / n_rows)


def _summary(low: Floats, high: Floats, half_mean: Floats, known_share: Floats) -> Summary:
    low, high = np.nan_to_num(low), np.nan_to_num(high)
    half_mean = half_mean / np.where(known_share > 0, known_share, 1)
    return Summary(low, high, np.clip(2 * np.clip(half_mean, low / 2, high / 2), low, high))


def _reduce(ufunc: np.ufunc, values: Floats) -> Floats:
    """Reduce over rows. Narrow rows are laid side by side, as short inner loops are slow."""
    n_rows, width = values.shape
    fold = _FOLD_CELLS // width
    if 1 < fold <= n_rows:
        end = n_rows - n_rows % fold
        folded = ufunc.reduce(values[:end].reshape(-1, fold * width)).reshape(fold, width)
        values = np.concatenate([folded, values[end:]])
    return np.asarray(ufunc.reduce(values))


@dataclass(frozen=True)
class Numbers:
    """Numeric columns. A coordinate is ``(value / unit - shift) * scale``.

    Most columns have unit 1 and shift 0, and the scale is applied to the other side of each
    product, so a clean table is used as it is, without a copy.

    Attributes
    ----------
    columns : ndarray
        The columns' places in the table.
    unit, shift, scale : ndarray
        See above.
    span : ndarray
        The training range, in units.
    mean : ndarray
        The training mean, which stands for a missing value.
    """

    columns: Ints
    unit: Floats
    shift: Floats
    scale: Floats
    span: Floats
    mean: Floats

    @classmethod
    def fit(cls, columns: Ints, summary: Summary) -> Numbers:
        """Scale columns by their range; a constant one gets scale 0."""
        size = np.maximum(abs(summary.low), abs(summary.high))
        extreme = (size > _ORDINARY) | ((size > 0) & (size < 1 / _ORDINARY))
        unit = np.where(extreme, np.ldexp(0.5, np.frexp(size)[1]), 1.0)
        low, high = summary.low / unit, summary.high / unit
        span = high - low
        # Far from zero, as dates are, a difference of squares would lose its digits.
        shift = np.where((low > 4 * span) | (high < -4 * span), low, 0.0)
        scale = (span > 0) / np.where(span > 0, span, 1)
        return cls(columns, unit, shift, scale, span, summary.mean)

    def dense(self, x: Storage) -> Floats:
        """Return these columns, ready for `scale`."""
        values = x.dense_columns(self.columns)
        plain = (self.unit == 1).all() and not self.shift.any()
        # One quick pass rules out both missing and huge values.
        if plain and np.vdot(values, values) <= _LIMIT**2:
            return values
        return self._prepare(values, slice(None))

    def sparse(self, x: Storage) -> Sparse:
        """Return these columns, whose shift must be 0, as a CSR matrix ready for `scale`."""
        values = x.sparse_columns(self.columns)
        values.data = self._prepare(values.data, values.indices)
        return values

    def _prepare(self, values: Floats, column: Ints | slice) -> Floats:
        values = np.where(np.isfinite(values), values, self.mean[column])
        with np.errstate(over="ignore"):
            values /= self.unit[column]
        values -= self.shift[column]
        return np.clip(values, -_LIMIT, _LIMIT, out=values)


@dataclass(frozen=True)
class Categories:
    """Categorical columns. A cell is a *token*: one for each value, and one for missing.

    Attributes
    ----------
    columns : ndarray
        The columns' places in the table.
    offsets : ndarray
        Column j has the tokens from ``offsets[j]`` up to ``offsets[j + 1]``, missing last.
    frequency : ndarray of shape (tokens,)
        Each value's share of its column's known training values; 0 for missing.
    scale : ndarray
        The distance between two different values of each column.
    """

    columns: Ints
    offsets: Ints
    frequency: Floats
    scale: Floats

    @classmethod
    def unfitted(cls, columns: Ints, n_values: Ints) -> Categories:
        """Lay out the tokens, so that they can be counted."""
        offsets = np.concatenate([[0], np.cumsum(n_values + 1)])
        return cls(columns, offsets, np.zeros(offsets[-1]), np.zeros(len(columns)))

    def fitted(self, counts: Ints, n_rows: int) -> Categories:
        """Take the frequencies from counts of `tokens`; a constant column gets scale 0."""
        owner, width = self.owner, len(self.columns)
        known = counts.astype(float)
        known[self.offsets[:-1]] = n_rows - np.bincount(owner, counts, width)
        known[self.offsets[1:] - 1] = 0
        frequency = known / np.maximum(np.bincount(owner, known, width), 1)[owner]
        varied = np.bincount(owner[known > 0], minlength=width) > 1
        return Categories(self.columns, self.offsets, frequency, varied.astype(float))

    @property
    def owner(self) -> Ints:
        """The column of each token."""
        return np.repeat(np.arange(len(self.columns)), np.diff(self.offsets))

    def tokens(self, x: Storage) -> Sparse:
        """Mark each cell's token in a CSR matrix. First values stay implicit, as zeros do."""
        cells = x.sparse_columns(self.columns)
        first = self.offsets[cells.indices]
        missing = (np.diff(self.offsets) - 1)[cells.indices]
        code = np.where((cells.data > 0) & (cells.data < missing), cells.data, missing)
        return sp.csr_matrix(
            (np.ones(cells.nnz), first + code.astype(np.intp), cells.indptr),
            shape=(cells.shape[0], len(self.frequency)),
        )

    def vectors(self) -> tuple[Sparse, Floats]:
        """Return each token's coordinates, and the sign of each axis in a dot product.

        A value is one-hot. A missing value stands at the frequencies f, which written out
        could fill 20,000 axes. Instead it lies at length ‖f‖ on an axis of its own, on which
        value v stands at f[v] / ‖f‖; an axis of negative sign takes that back out of products
        between values. All dot products are then those of the one-hot form.
        """
        owner, n_tokens, width = self.owner, len(self.frequency), len(self.columns)
        token, missing = np.arange(n_tokens), self.offsets[1:] - 1
        length = np.sqrt(np.bincount(owner, self.frequency**2, width))
        lean = self.frequency / np.where(length > 0, length, 1)[owner]
        own = np.ones(n_tokens)
        own[missing] = length
        vectors = sp.csr_matrix(
            (
                np.concatenate([own, lean, lean]) * np.tile(self.scale[owner], 3) / np.sqrt(2),
                (np.tile(token, 3), np.concatenate([token, missing[owner], n_tokens + owner])),
            ),
            shape=(n_tokens, n_tokens + width),
        )
        vectors.eliminate_zeros()
        return vectors, np.repeat([1.0, -1.0], [n_tokens, width])

    def written_out(self) -> Sparse:
        """Return each token's coordinates on ordinary axes, with one axis for each token.

        A missing value stands at the frequencies of its column's most common values. What the
        rare values would add goes on the missing token's own axis, so that rows stay sparse.
        """
        owner, n_tokens, width = self.owner, len(self.frequency), len(self.columns)
        token, missing = np.arange(n_tokens), self.offsets[1:] - 1
        common = np.where(self.frequency >= _COMMON_FREQUENCY, self.frequency, 0)
        own = np.ones(n_tokens)
        own[missing] = np.sqrt(np.bincount(owner, (self.frequency - common) ** 2, width))
        vectors = sp.csr_matrix(
            (
                np.concatenate([own, common]) * np.tile(self.scale[owner], 2) / np.sqrt(2),
                (np.concatenate([token, missing[owner]]), np.tile(token, 2)),
            ),
            shape=(n_tokens, n_tokens),
        )
        vectors.eliminate_zeros()
        return vectors
