"""The terms of which traits are built, and the price of what they add to the page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import Floats, slices
from orangecontrib.cliff.core.cases.basis import Basis
from orangecontrib.cliff.core.cases.traits import MOST_VALUES

# Categories are put in the order of their rates, and cut at this many places.
_CUTS = 8
# A category's rate moves towards the overall one as if it had so many average rows more.
_PRIOR_ROWS = 10
# Each category of a longer list than this costs less.
_LONG_LIST = 30
# Numbers whose ranks correlate so much say the same thing. Of copies, the first is preferred.
_TWINS = 0.95
_COPIES = 0.998


class Shape(NamedTuple):
    """A ramp between two of a number's knots, a set of a feature's levels, or a feature's gap.

    `listed` counts the categories that must be printed for a set.
    """

    feature: int
    knots: tuple[int, ...] = ()
    levels: frozenset[int] = frozenset()
    listed: int = 0


class Term(NamedTuple):
    """A shape that adds to one sum, its `role`. The weight of a ramp keeps its `sign`."""

    role: int
    shape: int
    sign: int = 0


@dataclass(frozen=True)
class Prices:
    """By how much the loss must fall to pay for each thing that is printed.

    Attributes
    ----------
    entry, trait, listed : float
        For each entry of a table after the first, each trait, and each category that is listed.
    turn : float
        For each turn of a number's curve.
    contrary : float
        For a curve that runs against the feature's own trend.
    twin : float
        For a number that says the same as another one.
    case : float
        For each case, as a share of the loss.
    """

    entry: float
    trait: float
    listed: float
    turn: float
    contrary: float
    twin: float
    case: float

    def times(self, factor: float) -> Prices:
        """Multiply all prices but that of a case, which is a share."""
        return replace(Prices(*(factor * price for price in astuple(self))), case=self.case)

    def of_trait(
        self, ramps: Sequence[tuple[int, ...]], others: Sequence[Shape], trend: int
    ) -> float:
        """Return the price of one trait; infinity if it cannot be printed.

        Each of the `ramps` is its first knot, its last, and its sign. They are in rising order.
        """
        knots = {knot for ramp in ramps for knot in ramp[:2]}
        levels = frozenset[int]().union(*(shape.levels for shape in others))
        groups = {tuple(level in shape.levels for shape in others) for level in levels}
        if max(len(knots), len(groups) + 1) > MOST_VALUES:
            return np.inf
        price = self.trait + self.entry * (len(others) + max(len(knots) - 1, 0))
        reached = 0
        for before, after in pairwise(ramps):
            reached = max(reached, before[1])
            if before[2] != after[2]:
                price += self.turn if reached <= after[0] else np.inf
        if ramps and all(ramp[2] == -trend for ramp in ramps):
            price += self.contrary
        listed = sum(shape.listed for shape in others)
        return float(price + self.listed * min(listed, np.sqrt(_LONG_LIST * listed)))


class Shapes:
    """Every shape that a term may have, as a sum of the basis's centred columns.

    The first shape is the constant 1, which gives a case its start.

    Parameters
    ----------
    basis : Basis
        The features.
    places : ndarray of shape (features, rows)
        The rows that the search looks at.
    targets : ndarray of shape (outputs, rows)
        Their targets.
    weights : ndarray of shape (rows,)
        Their weights.

    Attributes
    ----------
    shapes, places, scales
        The shapes, each one's index, and the basis's scales.
    matrix : CSR matrix of shape (shapes, 1 + columns)
        What each takes of the constant and of each column.
    means, variances : ndarray of shape (shapes,)
        Of each shape, which runs from 0 to 1, before it is centred.
    correlations, trends : ndarray of shape (features, outputs)
        Of a number's ranks with each target. The trend is their sign, or 0 if that is unclear.
    twins : ndarray of shape (features, features)
        Which numbers say the same thing. A copy of an earlier one is also its own twin.
    """

    def __init__(self, basis: Basis, places: Floats, targets: Floats, weights: Floats) -> None:
        self._columns = np.ones((1 + len(basis.feature), len(weights)), dtype=np.float32)
        for rows in slices(len(weights), 1024):
            self._columns[1:, rows] = basis.centred(places[:, rows])
        excess = (targets - np.average(targets, axis=1, weights=weights)[:, None]) * weights
        sums = self._columns[1:] @ excess.T.astype(np.float32)
        rates = sums / (basis.means * weights.sum() + _PRIOR_ROWS)
        found = [(Shape(-1), {-1: 1.0})]
        for feature in range(len(basis.scales)):
            found += _shapes_of(basis, feature, rates)
        self.shapes = [shape for shape, _ in found]
        self.scales = basis.scales
        self.places = {shape: at for at, shape in enumerate(self.shapes)}
        self.features = np.array([shape.feature for shape in self.shapes])
        self.is_ramp = np.array([bool(shape.knots) for shape in self.shapes])
        columns = [column + 1 for _, parts in found for column in parts]
        entries = [share for _, parts in found for share in parts.values()]
        starts = np.cumsum([0, *(len(parts) for _, parts in found)])
        size = len(found), len(self._columns)
        self.matrix = sp.csr_matrix((entries, columns, starts), size, dtype=np.float32)
        self.means = self.matrix @ np.append(0, basis.means)
        self.variances = np.zeros(len(found))
        shares = (weights / weights.sum()).astype(np.float32)
        for rows in slices(len(weights), 256):
            self.variances += (self.matrix @ self._columns[:, rows]) ** 2 @ shares[rows]
        ranks = _standardised(places, weights)
        ranks[[scale.levels is not None for scale in basis.scales]] = 0
        self.correlations = ranks * weights @ _standardised(targets, weights).T / weights.sum()
        is_clear = abs(self.correlations) > 3 / np.sqrt(weights.sum())
        self.trends = (np.sign(self.correlations) * is_clear).astype(int)
        likeness = abs(ranks * weights @ ranks.T) / weights.sum()
        self.twins = likeness > _TWINS
        np.fill_diagonal(self.twins, np.tril(likeness > _COPIES, -1).any(axis=1))

    def columns(self, shapes: Sequence[int]) -> Floats:
        """Return some shapes' centred values, of shape (shapes, rows)."""
        return np.asarray(self.matrix[list(shapes)] @ self._columns)

    def products(self, values: Floats) -> Floats:
        """Return every centred shape's product with each of some vectors over the rows."""
        return np.asarray(self.matrix @ (self._columns @ values.T.astype(np.float32)), dtype=float)

    def spreads(self, curvatures: Floats) -> Floats:
        """Estimate every shape's sum of squares about its mean, under each of some weightings."""
        products = self.products(curvatures)
        means = (self.means[:, None] + products / (products[0] + 1e-9)).clip(0, 1)
        # A shape that is only ever 0 or 1 has the most variance for its mean.
        sharpness = self.variances / np.maximum(self.means * (1 - self.means), 1e-9)
        return np.asarray(sharpness.clip(0.1, 1)[:, None] * means * (1 - means) * products[0])


def _shapes_of(
    basis: Basis, feature: int, rates: Floats
) -> Iterator[tuple[Shape, dict[int, float]]]:
    """Yield a feature's shapes, each with its shares of the basis's columns."""
    scale = basis.scales[feature]
    own = np.flatnonzero(basis.feature == feature).tolist()
    if len(own) > scale.width:
        yield Shape(feature), {own.pop(): 1.0}
    if scale.levels is None:
        for first, last in combinations(range(scale.width + 1), 2):
            lengths = np.diff(scale.values[first : last + 1])
            shares = zip(own[first:last], lengths / lengths.sum(), strict=True)
            yield Shape(feature, knots=(first, last)), dict(shares)
        return
    sets = {(level,) for level in range(scale.width if scale.width > 2 else scale.width - 1)}
    for order in np.argsort(rates[own].T, kind="stable").tolist() if scale.width > 3 else ():
        cuts = np.linspace(2, scale.width - 2, _CUTS).astype(int)
        sets |= {tuple(sorted(min(order[:cut], order[cut:], key=len))) for cut in cuts}
    sizes = np.bincount(scale.levels, minlength=scale.width)
    for levels in sorted(sets):
        size = int(sizes[list(levels)].sum())
        shape = Shape(feature, (), frozenset(levels), min(size, len(scale.values) - size))
        yield shape, {own[level]: 1.0 for level in levels}


def _standardised(values: Floats, weights: Floats) -> Floats:
    """Give each row of an array a mean of 0 and a variance of 1. A blank gets the mean."""
    known = np.isfinite(values) * weights
    values = np.nan_to_num(values)
    means = (values * known).sum(axis=1) / (known.sum(axis=1) + 1e-300)
    centred = (values - means[:, None]) * (known > 0)
    return np.asarray(centred / np.sqrt(centred**2 @ weights / weights.sum() + 1e-12)[:, None])
