"""Find a few small changes that get a row another class, by a greedy search."""

from __future__ import annotations

from collections.abc import Collection, Sequence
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


class Changes(NamedTuple):
    """Each row's `MAX_CHANGES` features to change, or -1 if it needs fewer, and their values."""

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
) -> Changes:
    """Find changes that turn each row's prediction. A row for which none are found gets none.

    Every new value is one of the `marginals`, and the `fixed` features are left alone.
    """
    if not model.predict(model.prototypes.rows(slice(1))).probabilities.shape[1]:
        raise ValueError(
            "Counterfactuals turn a class, and this model predicts a number. "
            "Use reasons to see what raises or lowers it."
        )
    trials = {}
    for at in sorted(set(model.used.tolist()) - set(fixed)):
        own = marginals[at]
        commonest = Marginal(own.values[:_MAX_CATEGORIES], own.shares[:_MAX_CATEGORIES])
        if len(own.values):
            trials[at] = commonest if features.n_values[at] else own.condensed(QUANTILES)
    shape = len(features), MAX_CHANGES
    found = Changes(np.full(shape, -1, dtype=np.intp), np.zeros(shape))
    most = max((len(each.values) for each in trials.values()), default=1)
    for rows in row_chunks(model, features, most):
        report = stage(progress, rows.start / len(features), rows.stop / len(features))
        search = _Search(
            model, features.rows(rows), Changes(found.columns[rows], found.values[rows])
        )
        for step in range(_STEPS):
            search.choose(step, trials, stage(report, step / _STEPS, (step + 1) / _STEPS))
        search.changes.columns[~search.turns(search.changes)] = -1
        search.shrink(marginals)
    return found


class _Search:
    """Fills in the changes of some rows."""

    def __init__(self, model: FittedModel, features: Features, changes: Changes) -> None:
        self.model, self.features, self.changes = model, features, changes
        self.classes = model.predict(features).values.astype(np.intp)
        #: The values that the changes replace.
        self.before = np.zeros(changes.values.shape)

    def turns(self, changes: Changes) -> Bools:
        """Tell which rows the changes give another class."""
        return np.asarray(self.model.predict(changes.applied(self.features)).values != self.classes)

    def choose(self, step: int, trials: dict[int, Marginal], progress: Progress) -> None:
        """Give the rows that have not turned the change that takes them farthest.

        If a first change is enough, take the smallest that is.
        """
        rows, place = np.flatnonzero(~self.turns(self.changes)), step % MAX_CHANGES
        if not len(rows):
            return
        self.changes.columns[rows, place] = -1
        part, taken = self.changes.applied(self.features).rows(rows), self.changes.columns[rows]
        each, best = np.arange(len(rows)), np.full(len(rows), np.inf)
        values = {feature: trial.values for feature, trial in trials.items()}
        for done, (feature, outputs) in enumerate(self.model.vary_each(part, values)):
            trial, now = trials[feature], dense(part.x[:, feature]).ravel()
            costs = _leads(outputs, self.classes[rows])
            if not step:
                sizes = _sizes(trial, now, part.n_values[feature] > 0)
                costs = np.where(costs < 0, -1 / (1 + sizes), costs)
            costs[trial.values[:, None] == now] = np.inf
            costs[:, (taken == feature).any(axis=1)] = np.inf
            choice = costs.argmin(axis=0)
            is_better = costs[choice, each] < best
            best = np.minimum(best, costs[choice, each])
            cells = rows[is_better], place
            self.changes.columns[cells], self.before[cells] = feature, now[is_better]
            self.changes.values[cells] = trial.values[choice[is_better]]
            progress((done + 1) / len(trials))

    def shrink(self, marginals: Sequence[Marginal]) -> None:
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
                own, known = rows[columns[rows, place] == feature], marginals[feature].values
                nearest = np.searchsorted(known[:-1] / 2 + known[1:] / 2, middle[own])
                tried[own, place] = known[nearest]
            turns = self.turns(Changes(columns, tried))
            values[turns] = tried[turns]
            far[turns, place], near[~turns, place] = middle[turns], middle[~turns]
        columns[values == self.before] = -1


def _leads(outputs: Floats, classes: Ints) -> Floats:
    """Return by how much each row's class leads the next, in log-odds; below 0 if it has lost."""
    is_own = np.arange(outputs.shape[2]) == classes[:, None]
    own = outputs[:, np.arange(len(classes)), classes].astype(float)
    other = outputs.max(axis=2, where=~is_own, initial=0).astype(float)
    return np.asarray(np.log(own + 1e-300) - np.log(other + 1e-300))


def _sizes(trial: Marginal, now: Floats, is_categorical: bool) -> Floats:
    """Return how large a change to each value is, with one standard deviation as the unit."""
    # A common category is an easier goal than a rare one.
    sizes = 1 - trial.shares[:, None] / 2
    if is_categorical:
        return sizes
    unit = abs(trial.values).max() or 1
    values = trial.values / unit
    centre = np.average(values, weights=trial.shares)
    spread = np.sqrt(np.average((values - centre) ** 2, weights=trial.shares)) or 1
    with np.errstate(over="ignore"):
        steps = abs(values[:, None] - np.where(np.isfinite(now), now / unit, centre)) / spread
    return np.asarray(np.minimum(steps, 1e9) + ~np.isfinite(now))
