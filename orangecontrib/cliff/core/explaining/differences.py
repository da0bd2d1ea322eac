"""Why a case model's predictions differ: between two rows, and between new and training data."""

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, random_sample
from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.model import with_cells

# So many traits are named as having moved, and they are picked on a sample of so many rows.
_MOST_MOVED = 10
_SAMPLE = 1000


def adjust(
    mixture: CaseMixture, rows: Features, others: Features, prices: Floats
) -> tuple[Floats, Floats]:
    """Adjust the price of each of the `others` to the row in its place, as an appraiser does.

    Each feature in use takes the row's value in turn, and its adjustment is the step that the
    prediction makes, or the factor. Return those, of shape (features in use, rows), and the
    adjusted prices. The adjustments are rounded first, so that they add up as printed.
    """
    predictions = [mixture.predict(others).values]
    every = np.arange(len(rows))
    for feature, values in zip(
        mixture.used, rows.storage.dense_columns(mixture.used).T, strict=True
    ):
        others = with_cells(others, every, np.full(len(rows), feature), values)
        predictions.append(mixture.predict(others).values)
    if mixture.link == "log":
        factors = np.exp(np.diff(np.log(predictions), axis=0)).round(3)
        return factors, prices * factors.prod(axis=0)
    spans = [np.ptp(trait.every_amount) for trait in mixture.traits if trait.is_adjustment]
    unit = 10 ** np.floor(np.log10(max([np.ptp(mixture.outcomes), *spans]) or 1) - 3)
    steps = unit * (np.diff(predictions, axis=0) / unit).round()
    return steps, prices + steps.sum(axis=0)


def moved_traits(
    mixture: CaseMixture, then: Floats, features: Features, weights: Floats
) -> tuple[Ints, Floats, Floats]:
    """Find the traits whose mean amounts have moved the mean prediction most since `then`.

    Return their indices, their mean amounts now, and their effects, of shape (traits, outputs):
    how far the mean output would fall if that trait's change were taken off every row.
    """
    shares = weights / weights.sum()
    now = mixture.summed_amounts(features, shares)
    sums = mixture.sums(features)

    def effects(traits: Ints, rows: Ints | slice) -> Floats:
        outputs = mixture.outputs(sums[:, rows])
        found = np.zeros((len(traits), outputs.shape[1]))
        for place, at in enumerate(traits.tolist()):
            undone = sums[:, rows].copy()
            undone[mixture.sums_of(mixture.traits[at])] -= now[at] - then[at]
            found[place] = shares[rows] @ (outputs - mixture.outputs(undone))
        return found

    moved = np.flatnonzero(~np.isclose(now, then, rtol=1e-9, atol=0))
    sizes = abs(effects(moved, random_sample(len(features), _SAMPLE))).sum(axis=1)
    largest = moved[np.argsort(-sizes, kind="stable")[:_MOST_MOVED]]
    return largest, now[largest], effects(largest, slice(None))
