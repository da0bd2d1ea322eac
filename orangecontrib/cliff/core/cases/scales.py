"""The values at which a feature's table may have an entry: round numbers, or categories."""

from datetime import datetime, timedelta, timezone
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.cases.traits import MOST_VALUES, places_among
from orangecontrib.cliff.core.copies import NAMEABLE
from orangecontrib.cliff.core.fields import FIRST_TIME, LAST_TIME, Field

# The outer knots leave out this share of the rows, so that wild values do no harm.
_TAIL = 0.002
# A value gets its own knot if this share of the rows has it, as with a code for "no record".
_HEAVY = 0.015
_MOST_HEAVY = 6
# A jump in the target gets a knot on each side if it is so many standard errors high.
_SHARP = 5.0
# Knots are rounded within this share of the distance to the next one.
_LEEWAY = 0.45
_EXACT_LEEWAY = 0.01
# No difference between such numbers overflows.
_LARGEST = 4e307
# More categories than this are grouped by their rates, if the target is one rate or a number.
_MANY_CATEGORIES = 30
_START_OF = {"microsecond": 0, "second": 0, "minute": 0, "hour": 0, "day": 1, "month": 1}


class Scale(NamedTuple):
    """How a feature becomes columns.

    Attributes
    ----------
    values : ndarray
        A number's knots, or the categories that may be named.
    levels : ndarray or None
        The column of each of those categories; None for a number.
    is_flag : bool
        Whether the number was always 0 or 1.
    """

    values: Floats
    levels: Ints | None = None
    is_flag: bool = False

    @property
    def width(self) -> int:
        """The number of columns."""
        if not len(self.values):
            return 0
        return len(self.values) - 1 if self.levels is None else int(self.levels.max()) + 1

    def places(self, values: Floats) -> Floats:
        """Return each number's place among the knots, or each category's column; NaN if missing."""
        if not len(self.values):
            return np.full(len(values), np.nan)
        if self.levels is not None:
            found = np.searchsorted(self.values[:-1], values)
            return np.where(self.values[found] == values, self.levels[found], np.nan)
        return np.where(np.isfinite(values), places_among(self.values, values), np.nan)


def number_scale(values: Floats, outcomes: Floats, n_ramps: int, field: Field) -> Scale:
    """Put round knots near quantiles, at frequent values, and around a jump in the `outcomes`."""
    known = np.flatnonzero(np.isfinite(values))
    known = known[np.argsort(values[known], kind="stable")]
    ordered = values[known].astype(float).clip(-_LARGEST, _LARGEST)
    distinct, counts = np.unique(ordered, return_counts=True)
    if len(distinct) < 2:
        return Scale(np.array([_roundest(each, each / 1e3, field) for each in distinct]))
    if len(distinct) <= n_ramps + 1:
        exact = distinct
        centres = distinct
        knots = []
    else:
        commonest = np.argsort(-counts, kind="stable")[:_MOST_HEAVY]
        least = max(_HEAVY * len(known), 2 * np.median(counts), NAMEABLE)
        exact = distinct[commonest[counts[commonest] >= least]]
        centres = np.union1d(exact, _quantiles(distinct, counts, n_ramps))
        knots = _around_jump(ordered, outcomes[:, known], field)
    gaps = np.diff(centres, prepend=-np.inf, append=np.inf)
    leeways = np.where(np.isin(centres, exact), _EXACT_LEEWAY, _LEEWAY)
    leeways *= np.minimum(gaps[:-1], gaps[1:])
    # Other programs keep only 15 digits, so 0.3 and 0.1 + 0.2 must become one knot.
    leeways = np.maximum(leeways, np.minimum(1e-14 * abs(centres), 1e-9 * np.ptp(distinct)))
    knots += [_roundest(*each, field) for each in zip(centres, leeways, strict=True)]
    return Scale(np.unique(knots), is_flag=distinct.tolist() == [0, 1] and not field.is_time)


def _quantiles(distinct: Floats, counts: Ints, n_ramps: int) -> Floats:
    even = np.linspace(0, 1, n_ramps + 1)
    # Knots are closer in the tails, where thresholds often lie.
    shares = 0.3 * even + 0.35 * (1 - np.cos(np.pi * even))
    # A value that fills most rows must leave knots for the others.
    most = (counts.sum() - counts.max()) / 4
    ends = np.cumsum(np.minimum(counts, most))
    return np.asarray(distinct[np.searchsorted(ends, shares.clip(_TAIL, 1 - _TAIL) * ends[-1])])


def _around_jump(ordered: Floats, outcomes: Floats, field: Field) -> list[float]:
    """Return a knot on each side of the sharpest jump, or none if no jump is sharp."""
    span = max(len(ordered) // 25, 10)
    cuts = np.flatnonzero(np.diff(ordered)) + 1
    cuts = cuts[(cuts >= span) & (cuts <= len(ordered) - span)]
    if not len(cuts):
        return []
    sums = np.cumsum(np.pad(outcomes, ((0, 0), (1, 0))), axis=1)
    jumps = sums[:, cuts + span] - 2 * sums[:, cuts] + sums[:, cuts - span]
    errors = outcomes.std(axis=1, keepdims=True) * np.sqrt(2 * span) + 1e-12
    heights = (abs(jumps) / errors).max(axis=0)
    if heights.max() < min(_SHARP, np.sqrt(span)):
        return []
    cut = cuts[heights.argmax()]
    below = ordered[cut - 1]
    above = ordered[cut]
    leeway = max(above - below, (ordered[cut + span - 1] - ordered[cut - span]) / 10) / 2.1
    return [
        _roundest(below - leeway / 2, leeway / 2, field),
        _roundest(above + leeway / 2, leeway / 2, field),
    ]


def _roundest(centre: float, leeway: float, field: Field) -> float:
    """Return the roundest number or time that lies near a given one."""
    leeway = max(abs(leeway) * (1 + 1e-9), 5e-324)
    low = centre - leeway
    high = centre + leeway
    if field.is_time and low > FIRST_TIME and high < LAST_TIME:
        time = datetime.fromtimestamp(0, timezone.utc) + timedelta(seconds=floor(high))
        time = time.astimezone(field.zone or timezone.utc)
        starts = []
        for unit, first in _START_OF.items():
            time = time.replace(**{unit: first})  # type: ignore[arg-type]
            starts.append(time.timestamp())
        if inside := [start for start in starts if start >= low]:
            return inside[-1]
    for exponent in range(ceil(log10(leeway)) + 1, -330, -1):
        for digit in 5, 2, 1:
            step = float(f"{digit}e{exponent}")
            if 0 < step < np.inf and abs((steps := round(centre / step)) * step - centre) <= leeway:
                return float(f"{steps * digit}e{exponent}")
    return centre


def category_scale(
    values: Floats, outcomes: Floats, weights: Floats, counts: Ints, most: int
) -> tuple[Scale, Floats]:
    """Give each category that may be named a column, or a group of them if they are many.

    Parameters
    ----------
    values, weights, counts : ndarray of shape (rows,)
        The rows' categories, their weights, and how many identical rows each stands for.
    outcomes : ndarray of shape (outcomes, rows)
        The target.
    most : int
        The most columns to make.

    Returns
    -------
    scale : Scale
        The scale.
    places : ndarray
        The rows' columns. A row's own target has no say in its group, or noise would seem to tell.
    """
    known = np.flatnonzero(np.isfinite(values))
    categories, codes = np.unique(values[known], return_inverse=True)
    sizes = np.bincount(codes, counts[known], len(categories))
    nameable = np.flatnonzero(sizes >= NAMEABLE)
    if len(nameable) <= _MANY_CATEGORIES or len(outcomes) > 1:
        commonest = nameable[np.argsort(-sizes[nameable], kind="stable")[:most]]
        scale = Scale(categories[np.sort(commonest)], np.arange(len(commonest)))
        return scale, scale.places(values)
    weights = weights[known]
    excess = outcomes[0, known] - np.average(outcomes[0, known], weights=weights)
    totals = np.bincount(codes, weights).astype(float)
    sums = np.bincount(codes, weights * excess).astype(float)
    prior = _prior_weight(totals, sums, weights @ excess**2)
    rates = sums / (totals + prior)
    edges = np.quantile(rates[nameable], np.linspace(0, 1, MOST_VALUES + 1)[1:-1])
    scale = Scale(categories[nameable], np.searchsorted(edges, rates[nameable]))
    own = weights / counts[known]
    others = (sums[codes] - own * excess) / (totals[codes] - own + prior)
    places = scale.places(values)
    levels = np.searchsorted(edges, others).clip(max=scale.width - 1)
    places[known] = np.where(np.isnan(places[known]), np.nan, levels)
    return scale, places


def _prior_weight(totals: Floats, sums: Floats, squares: float) -> float:
    """Return the variance within the categories over that between their true rates."""
    explained = (sums**2 / totals).sum()
    within = (squares - explained) / max(totals.sum() - len(totals), 1)
    between = (explained - len(totals) * within) / totals.sum()
    return float(np.clip(within / max(between, 1e-12), 1, 1000))
