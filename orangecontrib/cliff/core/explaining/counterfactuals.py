"""Find a few small changes that get a row another class, by a greedy search."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, dense
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.explaining.marginals import Marginal
from orangecontrib.cliff.core.explaining.reasons import row_chunks
from orangecontrib.cliff.core.model import FittedModel, with_cells
from orangecontrib.cliff.core.work import Progress, silent, stage

MAX_CHANGES = 3
_MAX_CATEGORIES = 1000
# The first round takes short steps. Later ones choose each again in the light of the others.
_STEPS = 3 * MAX_CHANGES
# No lead in log-odds is as low as this.
_TURNED = -10_000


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
    # Indicators of one category share a group. The last entry serves -1, which is no change.
    groups = np.array([at if m.group < 0 else m.group for at, m in enumerate(marginals)] + [-1])
    ways = np.append(np.zeros(features.width) if directions is None else directions, 0)
    is_free = np.isin(groups, groups[model.used]) & ~np.isin(groups, groups[list(fixed)])
    trials = {at: marginals[at] for at in np.flatnonzero(is_free) if len(marginals[at].values)}
    barred = np.full((len(features), 1), -1) if barred is None else barred
    # The second half holds the indicators that the changes clear.
    shape = len(features), 2 * MAX_CHANGES
    found = Changes(np.full(shape, -1, dtype=np.intp), np.zeros(shape))
    most = max((len(each.values[:_MAX_CATEGORIES]) for each in trials.values()), default=1)
    for rows in row_chunks(model, features, most):
        report = stage(progress, rows.start / len(features), rows.stop / len(features))
        part, columns, values = features.rows(rows), found.columns[rows], found.values[rows]
        classes = model.predict(part).values.astype(np.intp)
        is_turned = np.zeros(len(part), dtype=bool)
        for step in range(_STEPS):
            place = step % MAX_CHANGES
            # A single change that is enough is already the smallest.
            is_settled = is_turned & ((columns[:, :MAX_CHANGES] >= 0).sum(axis=1) == 1)
            if is_settled.all():
                break
            columns[~is_settled, place::MAX_CHANGES] = -1
            changed = Changes(columns, values).applied(part)
            todo = np.flatnonzero(model.predict(changed).values == classes)
            taken = groups[np.hstack([columns, barred[rows]])[todo]]
            least = np.full(len(todo), np.inf)
            is_short = step < MAX_CHANGES
            tried = _tried(model, trials, ways, changed.rows(todo), classes[todo], is_short)
            for done, (feature, new, cleared, costs) in enumerate(tried if len(todo) else ()):
                wins = (costs < least) & (taken != groups[feature]).all(axis=1)
                least[wins] = costs[wins]
                columns[todo[wins], place] = feature
                values[todo[wins], place] = new[wins]
                columns[todo[wins], place + MAX_CHANGES] = cleared[wins]
                report((step + done / len(trials)) / _STEPS)
            is_turned = model.predict(Changes(columns, values).applied(part)).values != classes
        columns[~is_turned] = -1
    return found


def _tried(
    model: FittedModel,
    trials: dict[int, Marginal],
    ways: Floats,
    rows: Features,
    classes: Ints,
    is_short: bool,
) -> Iterator[tuple[int, Floats, Ints, Floats]]:
    """Yield each feature with each row's best value, the indicator that it clears, and its cost.

    The best is the smallest change that turns the row. If none does, it is the one that takes the
    row farthest, or if `is_short`, farthest for its size.
    """
    before = _leads(model.predict(rows).outputs[None], classes)
    for group in sorted({each.group for each in trials.values()}):
        own = {at: each for at, each in trials.items() if each.group == group}
        values = {at: each.values[:_MAX_CATEGORIES] for at, each in own.items()}
        cleared = np.full(len(rows), -1)
        if group >= 0:
            is_set = dense(rows.x[:, list(own)]) == 1
            cleared = np.where(is_set.any(axis=1), np.take(list(own), is_set.argmax(axis=1)), -1)
            # If every training row has an indicator set, so must a changed row.
            covered = sum(np.average(each.values, weights=each.shares) for each in own.values())
            values = dict.fromkeys(own, np.ones(1)) if covered > 1 - 1e-9 else values
        without = Changes(cleared[:, None], np.zeros((len(rows), 1))).applied(rows)
        for at, outputs in model.vary_each(without, values):
            new = values[at][:, None]
            now = dense(rows.x[:, at]).ravel()
            now = np.where(np.isfinite(now), now, np.nan)
            sizes = _sizes(own[at], new, now, rows.n_values[at] > 0)
            leads = _leads(outputs, classes)
            costs = (leads - before) / (1 + sizes**2) if is_short else leads
            # Each model settles a tie in its own way.
            turns = (model.decide(outputs) != classes) & (leads != 0)
            costs = np.where(turns, _TURNED - 1 / (1 + sizes), costs)
            costs[(new == now) | (ways[at] * new < ways[at] * now)] = np.inf
            costs[:, ways[cleared] > 0] = np.inf
            best = values[at][costs.argmin(axis=0)]
            yield at, best, np.where(cleared == at, -1, cleared), costs.min(axis=0)


def _leads(outputs: Floats, classes: Ints) -> Floats:
    """Return by how much each row's class leads the next, in log-odds; below 0 if it has lost."""
    is_own = np.arange(outputs.shape[2]) == classes[:, None]
    own = outputs[:, np.arange(len(classes)), classes].astype(float)
    other = outputs.max(axis=2, where=~is_own, initial=0).astype(float)
    return np.asarray(np.log(own + 1e-300) - np.log(other + 1e-300))


def _sizes(trial: Marginal, new: Floats, now: Floats, is_categorical: bool) -> Floats:
    """Return how large a change to each value is, with one standard deviation as the unit."""
    if is_categorical or trial.is_flag:
        # A common category is an easier goal than a rare one.
        order = trial.values.argsort()
        return np.asarray(1 - np.interp(new, trial.values[order], trial.shares[order]) / 2)
    unit = abs(trial.values).max() or 1
    values = trial.values / unit
    centre = np.average(values, weights=trial.shares)
    spread = np.sqrt(np.average((values - centre) ** 2, weights=trial.shares)) or 1
    with np.errstate(over="ignore"):
        steps = abs(new / unit - np.where(np.isfinite(now), now / unit, centre)) / spread
    return np.asarray(np.minimum(steps, 1e6) + ~np.isfinite(now))
