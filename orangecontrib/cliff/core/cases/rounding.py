"""Turn fitted weights into the model that is printed: whole points, round amounts, real rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints
from orangecontrib.cliff.core.cases.basis import Basis, Problem
from orangecontrib.cliff.core.cases.figures import groups_of
from orangecontrib.cliff.core.cases.mixture import CaseMixture, softmax
from orangecontrib.cliff.core.cases.objectives import NumberObjective
from orangecontrib.cliff.core.cases.scales import Scale
from orangecontrib.cliff.core.cases.traits import COMMON, MOST_VALUES, POINT, Trait
from orangecontrib.cliff.core.dataset import Features

# The largest group of categories goes unlisted, with the blanks, if it has more than this many
# and lies within this share of the trait's range from the average.
_LISTED = 8
_NEAR_AVERAGE = 0.25
# Adjustments are rounded to a power of ten that is at most this share of the typical error.
_UNIT_SHARE = 1 / 20
# The starts and the cases are found on this many rows, and a case's typical row among this many.
_ROWS = 20_000
_GROUP_ROWS = 1000


def class_model(
    problem: Problem, features: Features, n_classes: int, cases: Ints, weights: Floats
) -> tuple[Ints, CaseMixture]:
    """Return the cases' rows and the model.

    `cases` holds their classes. `weights`, of shape (cases, 1 + columns), holds their scores'
    constants, and the weights of the basis's centred columns.
    """
    assert problem.classes is not None
    positions, evidence = problem.sample(_ROWS)
    rows = problem.rows[positions]
    sample = features.rows(rows)
    y = problem.classes[problem.y[positions].astype(np.intp)]
    while True:
        starts, traits = _points(
            problem.basis, weights, np.bincount(y, evidence)[problem.classes[cases]]
        )
        outcomes = np.eye(n_classes)[problem.classes[cases]]
        mixture = CaseMixture(sample.rows(0 * cases), traits, starts, outcomes)
        mixture, scores = _calibrated(mixture, sample, y, evidence)
        groups = groups_of(mixture, scores, y)
        has_rows = np.isin(np.arange(len(cases)), groups)
        if has_rows.all():
            break
        cases = cases[has_rows]
        weights = weights[has_rows]
    misfits = 100.0 * (scores.argmax(axis=0) != groups)
    chosen = _typical(problem, positions, mixture, sample, groups, misfits)
    return rows[chosen], replace(mixture, prototypes=sample.rows(chosen))


def number_model(
    problem: Problem,
    features: Features,
    y: Floats,
    evidence: Floats,
    objective: NumberObjective,
    weights: Floats,
) -> tuple[Ints, CaseMixture]:
    """Return the cases' rows and the model, whose predictions add up to the total of `y`.

    `weights` has a row for each of the objective's roles, and is otherwise as for classes.
    """
    error = np.sqrt(objective.noise) * objective.unit
    unit = 0.01 if objective.is_log else 10 ** np.floor(np.log10(max(error * _UNIT_SHARE, 1e-300)))
    positions, _ = problem.sample(_ROWS)
    rows = problem.rows[positions]
    sample = features.rows(rows)
    common = weights[:1]
    scores = weights[1::2]
    values = weights[2::2]
    while True:
        starts, traits = _points(problem.basis, scores, np.zeros(len(scores)))
        parts = (
            np.vstack([common, values])
            if len(values) > 1
            else np.vstack([common + values, 0 * common])
        )
        outcomes = np.full(len(parts), objective.origin / 2) + objective.unit * parts[:, 0]
        for at, feature, table in _tables(problem.basis, objective.unit * parts):
            if objective.is_log and feature not in problem.basis.feature[problem.basis.gaps]:
                table[-1] = _mean_factor(problem, feature, table)
            # The value that is nearest to the average gets no adjustment.
            base = table[abs(table[:-1]).argmin()]
            outcomes[at] += base
            trait = _trait(problem.basis, feature, table - base, unit, objective.is_log)
            traits += [replace(trait, case=at + COMMON, is_adjustment=True)] if trait else []
        mixture = CaseMixture(
            sample.rows(np.zeros(len(scores), dtype=np.intp)),
            traits,
            np.round(starts - starts.min()),
            outcomes[0] + outcomes[1:],
            "log" if objective.is_log else "identity",
        )
        groups = mixture.deciders(sample)
        has_rows = np.isin(np.arange(len(scores)), groups)
        if has_rows.all():
            break
        scores = scores[has_rows]
        values = values[has_rows]
    mixture = _with_total(mixture, features, y, evidence / evidence.sum(), unit)
    errors = abs(mixture.predict(sample).values / 2 - y[rows] / 2)
    misfits = errors / (np.median(errors) or errors.max() or 1)
    chosen = _typical(problem, positions, mixture, sample, groups, misfits)
    return rows[chosen], replace(mixture, prototypes=sample.rows(chosen))


def rounded(amounts: Floats, unit: float, is_log: bool = False) -> Floats:
    """Round to a unit. A factor, given by its logarithm, keeps as many digits as 1.23 or 0.12."""
    if not is_log:
        return np.array([float(f"{steps * unit:.15g}") + 0.0 for steps in np.round(amounts / unit)])
    digits = round(-np.log10(unit)) + (amounts >= 0)
    return np.log([float(f"{f:.{n}g}") for f, n in zip(np.exp(amounts), digits, strict=True)])


def _points(basis: Basis, weights: Floats, sizes: Floats | Ints) -> tuple[Floats, list[Trait]]:
    """Return the starts and the traits. Of two cases, the smaller by `sizes` gets all points."""
    if len(weights) <= 2:
        weights = weights - weights[sizes.argmax()]
    starts = weights[:, 0] / POINT
    traits = []
    for case, feature, table in _tables(basis, weights / POINT):
        starts[case] += table.min()
        if trait := _trait(basis, feature, table - table.min(), 1):
            # Thinning may have taken the lowest entry.
            lowest = trait.every_amount.min()
            starts[case] += lowest
            traits.append(
                replace(
                    trait, case=case, amounts=trait.amounts - lowest, blank=trait.blank - lowest
                )
            )
    return starts, traits


def _tables(basis: Basis, weights: Floats) -> Iterator[tuple[int, int, Floats]]:
    """Yield each role and feature that has weights, with its table. The widest comes first."""
    for role, own in enumerate(weights[:, 1:]):
        features = np.unique(basis.feature[own != 0]).tolist()
        tables = {feature: basis.table(feature, own) for feature in features}
        for feature in sorted(features, key=lambda at: -np.ptp(tables[at])):
            yield role, feature, tables[feature]


def _mean_factor(problem: Problem, feature: int, table: Floats) -> float:
    """Return the logarithm of the mean factor. The mean logarithm would make totals too low."""
    places = problem.basis.places[feature]
    levels = problem.basis.scales[feature].levels
    amounts = table[:-1] if levels is None else table[np.unique(levels, return_index=True)[1]]
    entries = np.arange(len(amounts)) if levels is None else np.unique(levels)
    is_known = np.isfinite(places)
    factors = np.exp(np.interp(places[is_known], entries, amounts))
    return float(np.log(np.average(factors, weights=problem.weights[is_known])))


def _trait(
    basis: Basis, feature: int, table: Floats, unit: float, is_log: bool = False
) -> Trait | None:
    """Round and shorten a table. Return None if its entries are then all the same."""
    scale = basis.scales[feature]
    values = scale.values
    amounts = table[:-1]
    blank = table[-1]
    if scale.levels is None:
        is_kept = _corners(scale, amounts, unit / 2)
        values = values[is_kept]
        amounts = amounts[is_kept]
    else:
        amounts = _grouped(amounts)
        found, sizes = np.unique(amounts, return_counts=True)
        if sizes.max(initial=0) > _LISTED and feature not in basis.feature[basis.gaps]:
            bulk = found[sizes.argmax()]
            blank = bulk if abs(bulk - blank) < _NEAR_AVERAGE * np.ptp(found) else blank
    every = rounded(np.append(amounts, blank), unit, is_log)
    if not np.ptp(every):
        return None
    kind = "categories" if scale.levels is not None else "flag" if scale.is_flag else "number"
    return Trait(int(basis.features[feature]), 0, False, kind, values, every[:-1], float(every[-1]))


def _corners(scale: Scale, amounts: Floats, tolerance: float) -> Bools:
    """Drop the knots that a straight line nearly passes, and further ones if there are too many."""
    kept = np.arange(len(amounts))
    while len(kept) > 2:
        x = scale.values[kept]
        y = amounts[kept]
        line = y[:-2] + (y[2:] - y[:-2]) * ((x[1:-1] - x[:-2]) / (x[2:] - x[:-2]))
        errors = abs(y - np.concatenate([y[1:2], line, y[-2:-1]]))
        if errors.min() >= tolerance and len(kept) <= MOST_VALUES:
            break
        kept = np.delete(kept, errors.argmin())
    return np.isin(np.arange(len(amounts)), kept if np.ptp(amounts) else kept[:1])


def _grouped(amounts: Floats) -> Floats:
    """Merge the nearest groups of categories until few enough are left."""
    while len(found := np.unique(amounts)) > MOST_VALUES:
        nearest = np.diff(found).argmin()
        is_merged = np.isin(amounts, found[nearest : nearest + 2])
        amounts = np.where(is_merged, amounts[is_merged].mean(), amounts)
    return amounts


def _calibrated(
    mixture: CaseMixture, sample: Features, y: Ints, evidence: Floats
) -> tuple[CaseMixture, Floats]:
    """Give each class its share of the probability, round the starts, and return the scores too."""
    classes = mixture.outcomes.argmax(axis=1)
    totals = np.bincount(y, evidence)[classes]
    scores = np.hstack([mixture.sums(sample.rows(rows)) for rows in mixture.chunks(sample)])
    memberships = softmax(POINT * scores)
    factors = np.ones(len(classes))
    for _ in range(10):
        found = factors * (memberships @ (evidence / (factors @ memberships)))
        factors *= totals / np.bincount(classes, found)[classes].clip(1e-12)
    starts = mixture.starts + np.log(factors) / POINT
    # On a scorecard, the total is the points alone.
    has_points = [trait.case for trait in mixture.traits[:1] if len(classes) == 2]
    starts = np.round(starts - starts[has_points[0] if has_points else starts.argmin()]) + 0.0
    return replace(mixture, starts=starts), scores + (starts - mixture.starts)[:, None]


def _with_total(
    mixture: CaseMixture, features: Features, y: Floats, shares: Floats, unit: float
) -> CaseMixture:
    """Move all outcomes until the mean prediction is the mean target, and round them."""
    predicted = mixture.predict(features).values
    floor = 0.0 if y.min() >= 0 or mixture.link == "log" else -np.inf
    if mixture.link == "log":
        shift = float(np.log((shares @ y) / (shares @ predicted)))
    else:
        shift = 0.0
        for _ in range(30):
            shift += float(shares @ y - shares @ np.maximum(predicted + shift, floor))
    outcomes = rounded(mixture.outcomes + shift, unit / 10, mixture.link == "log")
    return replace(mixture, outcomes=outcomes, floor=floor)


def _typical(
    problem: Problem,
    positions: Ints,
    mixture: CaseMixture,
    sample: Features,
    groups: Ints,
    misfits: Floats,
) -> Ints:
    """Return the row of each case's group that is nearest to the group's mean.

    The `sample` holds the problem's rows at the `positions`. Its traits count most. A row is also
    less typical by its one of the `misfits`, and for each blank.
    """
    chosen = []
    for case in range(len(mixture.starts)):
        own = np.flatnonzero(groups == case)[:_GROUP_ROWS]
        traits = [trait for trait in mixture.traits if trait.case in (case, COMMON)]
        shown = replace(mixture, traits=traits or mixture.traits)
        rows = sample.rows(own)
        weights = problem.weights[positions[own]]
        columns = problem.basis.centred(problem.basis.places[:, positions[own]])
        oddness = 4 * _distances(shown.amounts(rows), weights) + _distances(columns, weights)
        oddness += misfits[own] + 2 * shown.blanks(rows).sum(axis=0)
        chosen.append(own[oddness.round(5).argmin()])
    return np.array(chosen)


def _distances(values: Floats, weights: Floats) -> Floats:
    """Return each column's distance from the mean column, with the mean distance as the unit."""
    distances = abs(values - (values @ (weights / weights.sum()))[:, None]).sum(axis=0)
    return np.asarray(distances / distances.mean() if np.ptp(distances) else 0 * distances)
