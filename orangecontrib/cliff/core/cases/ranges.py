"""The range in which a predicted number is likely to lie."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from orangecontrib.cliff.core.arrays import Floats
from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.dataset import Features

#: The share of rows that a printed range holds.
LEVEL = 0.8
# Low, middle and high predictions get their own errors, if each third has this many rows.
_BANDS = 3
_BAND_ROWS = 50
_SHARES = np.linspace(0, 1, 201)


class Rule(NamedTuple):
    """The ranges at one level, as they are printed.

    Attributes
    ----------
    is_relative : bool
        Whether the margins are shares of the prediction.
    edges : ndarray of shape (bands - 1,)
        The prediction at which each further band begins.
    below, above : ndarray of shape (bands,)
        The margins.
    blanks : ndarray of shape (features in use,)
        The margin of each blank. Margins combine as the root of the sum of their squares.
    """

    is_relative: bool
    edges: Floats
    below: Floats
    above: Floats
    blanks: Floats

    def interval(self, mixture: CaseMixture, features: Features) -> Floats:
        """Return the lower and the upper end for each row, of shape (rows, 2)."""
        predicted = mixture.predict(features).values
        widening = np.hypot.reduce(self.blanks[:, None] * mixture.blanks(features), initial=0)
        band = np.searchsorted(self.edges, predicted, side="right")
        scale = predicted if self.is_relative else 1
        low = predicted - scale * np.hypot(self.below[band], widening)
        high = predicted + scale * np.hypot(self.above[band], widening)
        return np.column_stack([np.maximum(low, mixture.floor), high])


@dataclass(frozen=True)
class Ranges:
    """The fields of a `Rule` for all levels.

    `errors` holds each band's quantiles of the target less the prediction, and `blanks` holds
    standard deviations.
    """

    is_relative: bool
    edges: Floats
    errors: Floats
    blanks: Floats

    def rule(self, level: float = LEVEL) -> Rule:
        """Return the rule whose ranges hold a given share of the rows."""
        if not (isinstance(level, Real) and 0 < level < 1):
            raise ValueError(f"level must lie between 0 and 1, such as 0.8, not {level!r}.")
        tail = (1 - level) / 2
        below = [-np.interp(tail, _SHARES, errors) for errors in self.errors]
        above = [np.interp(1 - tail, _SHARES, errors) for errors in self.errors]
        margins = below, above, ndtri(1 - tail) * self.blanks
        return Rule(
            self.is_relative, self.edges, *(_round(np.clip(m, 0, None), 2) for m in margins)
        )


def interval(
    mixture: CaseMixture, ranges: Ranges | None, features: Features, level: float
) -> Floats:
    """Return each row's range, or say why a model has none."""
    if mixture.has_classes:
        raise ValueError("A range belongs to a number. For classes, use the probabilities.")
    if ranges is None:
        raise ValueError("This model was saved by release 0.3.0 and has no ranges. Fit it again.")
    return ranges.rule(level).interval(mixture, features)


def fit_ranges(mixture: CaseMixture, features: Features, y: Floats, weights: Floats) -> Ranges:
    """Learn the ranges from the errors on some training rows."""
    is_relative = mixture.link == "log"
    predicted = mixture.predict(features).outputs[:, 0]
    errors = y / predicted - 1 if is_relative else y - predicted
    # The model has seen these rows, and misses them less for each entry that it fitted to them.
    n_entries = sum(len(np.unique(trait.amounts)) for trait in mixture.traits) + len(mixture.starts)
    errors *= min(1 + 1.5 * n_entries / weights.sum(), 2)
    edges: Floats = np.zeros(0)
    if len(y) >= _BANDS * _BAND_ROWS:
        edges = _quantiles(predicted, weights, np.arange(1, _BANDS) / _BANDS)
        spread = np.ptp(edges)
        digits = 2 + np.log10(abs(edges).max() / spread) if spread else 2
        edges = np.unique(_round(edges, int(digits)))
        sizes = np.bincount(np.searchsorted(edges, predicted, side="right"), None, len(edges) + 1)
        edges = edges if sizes.min() >= _BAND_ROWS / 2 else np.zeros(0)
    band = np.searchsorted(edges, predicted, side="right")
    quantiles = [
        _quantiles(errors[band == at], weights[band == at]) for at in range(len(edges) + 1)
    ]
    return Ranges(is_relative, edges, np.array(quantiles), _blanks(mixture, features, weights))


def _blanks(mixture: CaseMixture, features: Features, weights: Floats) -> Floats:
    """Return how much of the predictions' spread goes with each feature's values."""
    shares = weights / weights.sum()
    scaled: Callable[[Any], Any] = np.log if mixture.link == "log" else np.asarray
    predicted = scaled(mixture.predict(features).values)
    unit = abs(predicted).max() or 1
    deviations = predicted / unit - shares @ (predicted / unit)
    vary = mixture.vary(features)
    variances = np.zeros(len(mixture.used))
    for at, feature in enumerate(mixture.used.tolist()):
        hidden = (predicted - scaled(vary(feature, np.array([np.nan]))[0, :, 0])) / unit
        # Features that go together hide more than each alone, when all of them are blank.
        variances[at] = max(shares @ hidden**2, shares @ (hidden * deviations))
    return np.asarray(unit * np.sqrt(variances))


def _quantiles(values: Floats, weights: Floats, shares: Floats = _SHARES) -> Floats:
    order = np.argsort(values, kind="stable")
    ends = np.cumsum(weights[order])
    return np.asarray(values[order].take(np.searchsorted(ends, shares * ends[-1]), mode="clip"))


def _round(values: Floats, digits: int) -> Floats:
    return np.array([float(f"{value:.{digits}g}") for value in values])
