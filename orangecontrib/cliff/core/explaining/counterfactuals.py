"""Find a few small changes that get a row another class, by a greedy search."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, dense
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.explaining.marginals import Marginal
from orangecontrib.cliff.core.explaining.reasons import QUANTILES, row_chunks
from orangecontrib.cliff.core.model import FittedModel, with_cells
from orangecontrib.cliff.core.work import Progress, silent, stage

MAX_CHANGES = 3
_MAX_CATEGORIES = 1000
# Each change is chosen once, and then once more in the light of the others.
_STEPS = 2 * MAX_CHANGES
_ROUNDS = 14
# Any change counts as this many standard deviations beside its size, so that few are preferred.
_PRICE = 0.25
# No lead in log-odds is as low as this.
_TURNED = -1000


class Changes(NamedTuple):
    """Each row's features to change, with -1 in the places that it does not need, and values."""

    columns: Ints
    values: Floats

    def applied(self, features: Features) -> Features:
        """Return a copy of the rows with these changes."""
        cells = np.nonzero(self.columns >= 0)
        return with_cells(features, cells[0], self.columns[cells], self.values[cells])


def find_counterfactuals(
    model: FittedModel,
    marginals: Sequence[Marginal],
    features: Features,
    fixed: Collection[int] = (),
    progress: Progress = silent,
    directions: Ints | None = None,
    barred: Ints | None = None,
) -> Changes:
    """Find changes that turn each row's prediction. A row for which none are found gets none.

    Every new value is one of the `marginals`. The `fixed` features are left alone, as are those
    that `barred` lists for each row. With a direction of 1 a feature may only rise, with -1 fall.
    """
    if not model.predict(model.prototypes.rows(slice(1))).probabilities.shape[1]:
        raise ValueError(
            "Counterfactuals turn a class, and this model predicts a number. "
            "Use reasons to see what raises or lowers it."
        )
    # The last entry serves the index -1, which means no change.
    groups = np.array([at if m.group < 0 else m.group for at, m in enumerate(marginals)] + [-1])
    free = np.isin(groups, groups[model.used]) & ~np.isin(groups, groups[list(fixed)])
    trials = {}
    for at in np.flatnonzero(free).tolist():
        own = marginals[at]
        commonest = Marginal(own.values[:_MAX_CATEGORIES], own.shares[:_MAX_CATEGORIES], own.group)
        if len(own.values):
            trials[at] = commonest if features.n_values[at] else own.condensed(QUANTILES)
    ways = np.append(np.zeros(features.width) if directions is None else directions, 0)
    search = _Search(model, marginals, trials, groups, ways)
    barred = np.full((len(features), 1), -1) if barred is None else barred
    shape = len(features), 2 * MAX_CHANGES
    found = Changes(np.full(shape, -1, dtype=np.intp), np.zeros(shape))
    most = max((len(each.values) for each in trials.values()), default=1)
    for rows in row_chunks(model, features, most):
        middle = (rows.start + rows.stop) / 2 / len(features)
        report = stage(progress, rows.start / len(features), middle)
        changes, sizes = search.run(features.rows(rows), barred[rows], np.inf, report)
        found.columns[rows], found.values[rows] = changes
        # A few short steps may come to less than the long ones that a greedy search takes.
        is_long = sizes > 3 * _PRICE
        again = rows.start + np.flatnonzero(is_long)
        if len(again):
            report = stage(progress, middle, rows.stop / len(features))
            reach = sizes[is_long] / 2
            changes, less = search.run(features.rows(again), barred[again], reach, report)
            wins = (less > 0) & (less < sizes[is_long])
            found.columns[again[wins]], found.values[again[wins]] = (each[wins] for each in changes)
    return found


@dataclass
class _Search:
    """Fills in the changes of some rows. Indicator columns of one category share their group."""

    model: FittedModel
    marginals: Sequence[Marginal]
    trials: dict[int, Marginal]
    groups: Ints
    directions: Floats

    def run(
        self, features: Features, barred: Ints, reach: Floats | float, progress: Progress
    ) -> tuple[Changes, Floats]:
        """Return changes that are each smaller than `reach`, and each row's total size."""
        self.features = features
        self.classes = self.model.predict(features).values.astype(np.intp)
        shape = len(features), MAX_CHANGES
        self.changes = Changes(np.full(shape, -1, dtype=np.intp), np.zeros(shape))
        #: The values that the changes replace, and the indicators that they clear.
        self.before = np.zeros(shape)
        self.cleared = np.full(shape, -1)
        reach = np.broadcast_to(reach, len(features))
        for step in range(_STEPS):
            self.choose(step, barred, reach, stage(progress, step / _STEPS, (step + 1) / _STEPS))
        columns, values = self.changes
        columns[~self.turns(self.changes)] = -1
        self.shrink()
        sizes = np.zeros(shape)
        for at in np.unique(columns[columns >= 0]).tolist():
            own = columns == at
            sizes[own] = self.sizes(at, values[own], self.before[own])
        return self.whole(self.changes), sizes.sum(axis=1)

    def whole(self, changes: Changes) -> Changes:
        """Add the indicators that are cleared when others are set."""
        cleared = np.where((changes.columns >= 0) & (changes.values == 1), self.cleared, -1)
        values = np.hstack([changes.values, np.zeros(cleared.shape)])
        return Changes(np.hstack([changes.columns, cleared]), values)

    def turns(self, changes: Changes) -> Bools:
        """Tell which rows the changes give another class."""
        changed = self.whole(changes).applied(self.features)
        return np.asarray(self.model.predict(changed).values != self.classes)

    def tried(self, rows: Features) -> Iterator[tuple[int, Floats, Floats, Ints]]:
        """Yield each feature, the values tried, their outputs, and the indicators cleared first."""
        for group in sorted({each.group for each in self.trials.values()}):
            values = {at: each.values for at, each in self.trials.items() if each.group == group}
            part = rows
            cleared = np.full(len(rows), -1)
            if group >= 0:
                is_set = dense(rows.x[:, list(values)]) == 1
                cleared = np.where(is_set.any(axis=1), group + is_set.argmax(axis=1), -1)
                part = Changes(cleared[:, None], np.zeros((len(rows), 1))).applied(rows)
                # If every training row has an indicator set, so must a changed row.
                own = [self.trials[at] for at in values]
                ones = sum(np.average(each.values, weights=each.shares) for each in own)
                values = dict.fromkeys(values, np.ones(1)) if ones > 1 - 1e-9 else values
            for feature, outputs in self.model.vary_each(part, values):
                yield feature, values[feature], outputs, cleared

    def choose(self, step: int, barred: Ints, reach: Floats, progress: Progress) -> None:
        """Give the rows that have not turned the change that takes them farthest.

        If a first change is enough, take the smallest that is.
        """
        rows, place = np.flatnonzero(~self.turns(self.changes)), step % MAX_CHANGES
        if not len(rows):
            return
        self.changes.columns[rows, place] = -1
        part = self.whole(self.changes).applied(self.features).rows(rows)
        taken = self.groups[np.hstack([self.changes.columns[rows], barred[rows]])]
        each, best = np.arange(len(rows)), np.full(len(rows), np.inf)
        for done, (feature, values, outputs, cleared) in enumerate(self.tried(part)):
            now = dense(part.x[:, feature]).ravel()
            sizes = self.sizes(feature, values[:, None], now)
            costs = _leads(outputs, self.classes[rows])
            if not step:
                # Each model settles a tie in its own way.
                turns = (self.model.decide(outputs) != self.classes[rows]) & (costs != 0)
                costs = np.where(turns, _TURNED - 1 / sizes, costs)
            costs[(values[:, None] == now) | (sizes > reach[rows])] = np.inf
            if way := self.directions[feature]:
                costs[way * values[:, None] < way * now] = np.inf
            is_taken = (taken == self.groups[feature]).any(axis=1)
            costs[:, is_taken | (self.directions[cleared] > 0)] = np.inf
            choice = costs.argmin(axis=0)
            is_better = costs[choice, each] < best
            best = np.minimum(best, costs[choice, each])
            cells = rows[is_better], place
            self.changes.columns[cells], self.before[cells] = feature, now[is_better]
            self.changes.values[cells] = values[choice[is_better]]
            self.cleared[cells] = cleared[is_better]
            progress((done + 1) / len(self.trials))

    def shrink(self) -> None:
        """Drop the changes that are not needed, and move numbers back as far as they can go."""
        columns, values = self.changes
        for place in range(MAX_CHANGES):
            fewer = np.where(np.arange(MAX_CHANGES) == place, -1, columns)
            columns[self.turns(Changes(fewer, values)), place] = -1
        is_number = (columns >= 0) & (self.features.n_values[columns] == 0)
        is_number &= np.isfinite(self.before)
        # They take turns at short steps, so that no one of them is left to go all the way.
        near, far = self.before.copy(), values.copy()
        for place in np.tile(np.flatnonzero(is_number.any(axis=0)), _ROUNDS):
            rows, tried = np.flatnonzero(is_number[:, place]), values.copy()
            middle = 0.25 * near[:, place] + 0.75 * far[:, place]
            for feature in np.unique(columns[rows, place]):
                own, known = rows[columns[rows, place] == feature], self.marginals[feature].values
                nearest = np.searchsorted(known[:-1] / 2 + known[1:] / 2, middle[own])
                tried[own, place] = known[nearest]
            # The nearest training value may lie on the other side of the row's own.
            turns = ((tried > self.before) == (values > self.before)).all(axis=1)
            turns &= self.turns(Changes(columns, tried))
            values[turns] = tried[turns]
            far[turns, place], near[~turns, place] = middle[turns], middle[~turns]
        columns[values == self.before] = -1

    def sizes(self, feature: int, new: Floats, now: Floats) -> Floats:
        """Return how large some changes are, with one standard deviation as the unit."""
        trial = self.trials[feature]
        if self.features.n_values[feature] or trial.is_flag:
            # A common category is an easier goal than a rare one.
            order = trial.values.argsort()
            return _PRICE + 1 - np.interp(new, trial.values[order], trial.shares[order]) / 2
        unit = abs(trial.values).max() or 1
        values = trial.values / unit
        centre = np.average(values, weights=trial.shares)
        spread = np.sqrt(np.average((values - centre) ** 2, weights=trial.shares)) or 1
        with np.errstate(over="ignore"):
            steps = abs(new / unit - np.where(np.isfinite(now), now / unit, centre)) / spread
        return np.asarray(_PRICE + np.minimum(steps, 1e6) + ~np.isfinite(now))


def _leads(outputs: Floats, classes: Ints) -> Floats:
    """Return by how much each row's class leads the next, in log-odds; below 0 if it has lost."""
    is_own = np.arange(outputs.shape[2]) == classes[:, None]
    own = outputs[:, np.arange(len(classes)), classes].astype(float)
    other = outputs.max(axis=2, where=~is_own, initial=0).astype(float)
    return np.asarray(np.log(own + 1e-300) - np.log(other + 1e-300))
