"""Describe a case's rows by a few traits that matter to the case."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, dense
from orangecontrib.cliff.core.cases.costs import CostTable, places_among
from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.dataset import Features

FEWEST_TRAITS, MOST_TRAITS = 3, 5
# A third of the group must have all traits. The rest is a margin, since this works on a sample.
_LEAST_COVERED = 0.4
_CANDIDATE_FEATURES = 12
# A limit may leave out these shares of the group.
_LEFT_OUT = np.array([0, 0.01, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5])
# A trait beyond the fewest must improve the description by this much.
_WORTH = 0.02
# Numbers that correlate more than this count as one.
_ALIKE = 0.97
_DAY = 86_400


@dataclass(frozen=True)
class Trait:
    """A range of a number, with both limits included, some categories, or a gap.

    Attributes
    ----------
    feature : int
        The feature's index.
    low, high : float
        The limits of a number, either of which may be infinite.
    categories : tuple of int
        The categories; none for a number.
    is_gap : bool
        Whether the trait is that the value is missing. A missing value has no other trait.
    """

    feature: int
    low: float = -np.inf
    high: float = np.inf
    categories: tuple[int, ...] = ()
    is_gap: bool = False

    def holds(self, values: Floats) -> Bools:
        """Tell which of the feature's values have the trait."""
        if self.is_gap:
            return ~np.isfinite(values)
        if self.categories:
            return np.isin(values, self.categories)
        return np.asarray(np.isfinite(values) & (values >= self.low) & (values <= self.high))


def find_traits(
    mixture: CaseMixture, case: int, features: Features, group: Bools, leaning: Floats, times: Bools
) -> list[Trait]:
    """Find traits that matter to a case, and that it shares with its rows and few others.

    Parameters
    ----------
    mixture, case
        The model and one of its cases, which has all the traits.
    features : Features
        Some thousands of rows at most.
    group : ndarray of shape (rows,)
        The rows that the case stands for.
    leaning : ndarray of shape (rows,)
        How far each row's target departs from the mean, in the direction of the case's own. Over
        the rows that have the traits, the sum of this is never negative.
    times : ndarray of shape (features,)
        Which features are times, whose limits are whole days or seconds.

    Returns
    -------
    list of Trait
        The most telling first.
    """
    own = dense(mixture.prototypes.x[[case]]).ravel()
    columns = dict(zip(mixture.used, features.storage.dense_columns(mixture.used).T, strict=True))
    sides = {t.feature: _mean_costs(t, case, columns[t.feature], own) for t in mixture.tables}
    tables = [table for table in mixture.tables if sides[table.feature].any()]
    options: list[Trait] = []
    numbers: list[Floats] = []
    for table in sorted(tables, key=lambda t: -sides[t.feature].sum())[:_CANDIDATE_FEATURES]:
        at, values = table.feature, columns[table.feature]
        if not np.isfinite(own[at]):
            options.append(Trait(at, is_gap=True))
        elif table.is_categorical:
            options += _category_options(table, case, int(own[at]))
        else:
            # Minutes and the charge for them would say the same thing twice.
            places = np.nan_to_num(places_among(table.points, values, False) + 1)
            places = (places - places.mean()) / (places.std() or 1)
            if all((places * other).mean() < _ALIKE for other in numbers):
                matters = sides[at] > 0.1 * sides[at].sum()
                options += _limit_options(at, values, float(own[at]), group, matters, times[at])
                numbers.append(places)
    if not options or not group.any():
        return []
    has = np.array([option.holds(columns[option.feature]) for option in options])
    of_feature = np.array([option.feature for option in options], dtype=np.intp)
    strength = np.array([sides[option.feature].sum() for option in options])
    found = _choose(has, of_feature, group, leaning, strength / strength.max())
    traits: dict[int, Trait] = {}
    for option in (options[at] for at in found):
        old = traits.get(option.feature, option)
        low, high = max(old.low, option.low), min(old.high, option.high)
        both = tuple(each for each in old.categories if each in option.categories)
        traits[option.feature] = replace(old, low=low, high=high, categories=both)
    return list(traits.values())


def _choose(
    has: Bools, feature: Ints, group: Bools, leaning: Floats, strength: Floats
) -> list[int]:
    """Add the options that best tell the group from the rest, by their F1 score."""
    figures = np.column_stack([np.ones(len(group)), group, leaning]).astype(float)
    matrix, size = has.astype(float), group.sum()
    alone = (matrix @ figures).T
    # Among options that add little, those that mark the group by themselves come first.
    marking = alone[1] / size - (alone[0] - alone[1]) / max(len(group) - size, 1)
    chosen: list[int] = []
    score, left = 0.0, len(group)
    while True:
        rows, covered, lean = (matrix @ figures).T
        scores, named = 2 * covered / (rows + size), np.unique(feature[chosen])
        is_new = ~np.isin(feature, named)
        is_useful = (scores > score + np.where(is_new, _WORTH, _WORTH / 2)) & (rows < left)
        if len(named) < FEWEST_TRAITS:
            is_useful |= is_new & (marking > 0.05) & (scores > score - 0.1)
        elif len(named) == MOST_TRAITS:
            is_useful &= ~is_new
        is_useful &= (covered >= _LEAST_COVERED * size) & (lean >= -1e-9 * abs(leaning).sum())
        if not is_useful.any():
            return chosen
        merits = (scores + 0.03 * marking + 0.04 * strength).round(12)
        best = int(np.where(is_useful, merits, -np.inf).argmax())
        chosen.append(best)
        score, left, kept = scores[best], rows[best], matrix[best] > 0
        matrix, figures = matrix[:, kept], figures[kept]


def _mean_costs(table: CostTable, case: int, values: Floats, own: Floats) -> Floats:
    """Return what the values below the case's own, and those above it, cost on average."""
    values = np.append(values[:500], table.points)
    values = values[np.isfinite(values)]
    places = places_among(table.points, values, False)
    costs = np.interp(places, np.arange(len(table.points)), table.costs[:, case])
    return np.bincount(values > own[table.feature], costs, 2) / len(values)


def _category_options(table: CostTable, case: int, own: int) -> Iterator[Trait]:
    """Offer the cheapest few categories, if all the others cost clearly more."""
    order = np.lexsort([table.points != own, table.costs[:, case]])
    rises = np.diff(table.costs[order[:4], case]) > 0.1 * table.costs[:, case].mean()
    for count in np.flatnonzero(rises) + 1:
        cheapest = np.sort(table.points[order[:count]]).astype(int)
        yield Trait(table.feature, categories=tuple(cheapest.tolist()))


def _limit_options(
    feature: int, values: Floats, own: float, group: Bools, sides: Bools, is_time: bool
) -> Iterator[Trait]:
    """Offer round limits that keep the row and most of the group."""
    distinct = np.unique(np.append(values[np.isfinite(values)], own))
    if len(distinct) < 2:
        return
    inside = np.sort(np.append(values[group & np.isfinite(values)], own))
    low, high = distinct[len(distinct) // 4], distinct[3 * len(distinct) // 4]
    digits = -int(np.floor(np.log10(max(high / 8 - low / 8, 1e-300))))
    if (distinct == np.floor(distinct)).all():
        digits = min(digits, 0)
    step = 10.0**-digits if not is_time else _DAY if high - low > 5 * _DAY else 1
    for side, sign in enumerate((1, -1)):
        # An upper limit is a lower limit of the negated values.
        edges = np.minimum(sign * inside[::sign][(_LEFT_OUT * len(inside)).astype(int)], sign * own)
        for steps in np.unique(np.floor(edges / step + 1e-9)).tolist() if sides[side] else ():
            limit = steps * step if is_time else round(steps * step, digits)
            if limit <= sign * own and sign * distinct[::sign][0] < limit:
                yield Trait(feature, low=limit) if sign > 0 else Trait(feature, high=-limit + 0.0)
