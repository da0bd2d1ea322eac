"""The columns in which costs are linear: ramps between quantiles, categories, and gaps."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import Floats, Ints, dense, slices
from orangecontrib.cliff.core.cases.costs import places_among
from orangecontrib.cliff.core.copies import NAMEABLE
from orangecontrib.cliff.core.dataset import Features

_RAMPS, _FEWEST_RAMPS = 16, 4
# Wide tables get fewer ramps, so that they have about this many columns.
_COLUMNS = 1600
# All categorical features together get about this many columns. Rare categories share one.
_CATEGORIES = 2000
# The outer knots leave out this share of the rows, so that wild values do no harm.
_TAIL = 0.002
_KNOT_ROWS = 20_000


class Scale(NamedTuple):
    """How a feature becomes columns.

    Attributes
    ----------
    points : ndarray
        A number's knots, or the categories that occur.
    levels : ndarray or None
        The column of each of those categories; None for a number.
    """

    points: Floats
    levels: Ints | None

    @property
    def width(self) -> int:
        """The number of columns."""
        if not len(self.points):
            return 0
        return len(self.points) - 1 if self.levels is None else int(self.levels.max()) + 1

    def places(self, values: Floats) -> Floats:
        """Return each number's place among the knots, or each category's column; NaN if missing."""
        places = places_among(self.points, values, self.levels is not None)
        if self.levels is not None:
            known = ~np.isnan(places)
            places[known] = self.levels[places[known].astype(np.intp)]
        return places


class Basis:
    """Some rows as columns from 0 to 1. The ramps come first, then the categories, then the gaps.

    Only each value's place is stored, and the columns are made for a few rows at a time.

    Parameters
    ----------
    features : Features
        The table.
    rows : ndarray
        The rows to use, in random order.
    columns : ndarray
        The features to use.

    Attributes
    ----------
    scales : list of Scale
        One for each of those features.
    places : ndarray of shape (features, rows)
        See `Scale.places`.
    feature : ndarray of shape (columns,)
        Each column's position in `scales`.
    ramps, levels, gaps : slice
        The columns of each kind.
    unit : ndarray of shape (columns, 1)
        What a weight of 1 costs, so that a whole number counts about as much as a category.
    means : ndarray of shape (columns, 1)
        The columns' means, which also stand in for missing values.
    """

    def __init__(self, features: Features, rows: Ints, columns: Ints, counts: Ints) -> None:
        n_ramps = int(np.clip(_COLUMNS // max(len(columns), 1), _FEWEST_RAMPS, _RAMPS))
        most, declared = _CATEGORIES // 2, features.n_values[columns]
        while np.minimum(declared, most).sum() > _CATEGORIES:
            most = most * 4 // 5
        self.scales, self.places = [], np.empty((len(columns), len(rows)), dtype=np.float32)
        x = features.x[:, columns].tocsc() if sp.issparse(features.x) else None
        for at, column in enumerate(columns):
            values = (features.x[:, column] if x is None else dense(x[:, [at]]).ravel())[rows]
            is_number = not features.n_values[column]
            scale = _knots(values, n_ramps) if is_number else _categories(values, counts, most)
            self.scales.append(scale)
            self.places[at] = self.scales[at].places(values)
        widths = np.array([scale.width for scale in self.scales], dtype=np.intp)
        is_ramp = np.array([scale.levels is None for scale in self.scales], dtype=bool)
        has_gaps = np.isnan(self.places).any(axis=1) & np.array(
            [len(s.points) for s in self.scales], bool
        )
        sizes = np.concatenate([widths * is_ramp, widths * ~is_ramp, has_gaps])
        self.feature = np.repeat(np.tile(np.arange(len(columns)), 3), sizes)
        steps = np.arange(len(self.feature)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        self._steps = steps.astype(np.float32)[:, None]
        ends = np.cumsum(sizes.reshape(3, -1).sum(axis=1))
        self.ramps, self.levels, self.gaps = map(slice, [0, *ends[:2]], ends)
        self.unit = np.ones_like(self._steps)
        self.unit[self.ramps, 0] = 2 / widths[self.feature[self.ramps]]
        self._sums = sp.csr_matrix(
            self.feature == np.arange(len(columns))[:, None], dtype=np.float32
        )
        totals, known = np.zeros((2, len(self.feature)))
        for part in slices(min(len(rows), _KNOT_ROWS), 512):
            values = self._columns(part)
            totals, known = totals + np.nansum(values, axis=1), known + (values >= 0).sum(axis=1)
        self.means = (totals / np.maximum(known, 1)).astype(np.float32)[:, None]

    def centred(self, rows: Ints | slice) -> Floats:
        """Return the columns less their means, of shape (columns, rows)."""
        values = self._columns(rows)
        values -= self.means
        if self.gaps.start < self.gaps.stop:
            values[np.isnan(values)] = 0
        return values

    def signs(self, rows: Ints) -> Floats:
        """Tell how each column's cost may run if the rows are cases, as (columns, rows).

        It is 1 if the cost rises with the column, -1 if it falls, and 0 where the case lies.
        """
        at = self._columns(rows)
        signs = (at == 0).astype(np.float32) - (at == 1)
        signs[self.levels] = at[self.levels] == 0
        return np.asarray(signs)

    def by_feature(self, values: Floats) -> Floats:
        """Sum an array over the columns of each feature."""
        return np.asarray(self._sums @ values)

    def _columns(self, rows: Ints | slice) -> Floats:
        values = self.places[:, rows][self.feature]
        values -= self._steps
        np.clip(values[self.ramps], 0, 1, out=values[self.ramps])
        values[self.levels] = 1 - np.minimum(abs(values[self.levels]), 1)
        values[self.gaps] = np.isnan(values[self.gaps])
        return np.asarray(values)


def _knots(values: Floats, n_ramps: int) -> Scale:
    known = values[np.isfinite(values)][:_KNOT_ROWS]
    distinct = np.unique(known)
    # Between 0.6 and 0.1 + 0.5 the cost must not jump: other programs keep only 15 digits.
    steps = np.diff(distinct / 4)
    is_apart = steps > np.minimum(1e-14 * abs(distinct[1:]), 1e-9 * steps.sum())
    if not is_apart.all():
        distinct = distinct[np.append(True, is_apart)]
        known = distinct[np.searchsorted(distinct, known, side="right") - 1]
    if len(distinct) <= n_ramps + 1:
        return Scale(distinct, None)
    even = np.linspace(0, 1, n_ramps + 1)
    # Knots are closer in the tails, where thresholds often lie.
    shares = (0.3 * even + 0.35 * (1 - np.cos(np.pi * even))).clip(_TAIL, 1 - _TAIL)
    knots = np.unique(np.quantile(known, shares, method="nearest"))
    if len(knots) <= n_ramps // 2:
        # One value fills most rows, and the others would get no knots.
        knots = np.union1d(knots, np.quantile(distinct, shares[1::2], method="nearest"))
    return Scale(knots, None)


def _categories(values: Floats, counts: Ints, most: int) -> Scale:
    is_known = np.isfinite(values)
    points, codes = np.unique(values[is_known], return_inverse=True)
    sizes = np.bincount(codes, counts[is_known], len(points))
    common = np.argsort(-sizes, kind="stable")[: min(most, int((sizes >= NAMEABLE).sum()))]
    return Scale(points[np.sort(common)], np.arange(len(common)))
