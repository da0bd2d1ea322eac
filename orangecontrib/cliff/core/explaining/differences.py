"""Why a case model's predictions differ: between two rows, and between new and training data."""

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, random_sample
from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.model import with_cells

# The traits' effects are compared on so many rows.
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
    mixture: CaseMixture, then: Floats, features: Features, shares: Floats
) -> tuple[Floats, Floats]:
    """Return the traits' mean amounts in rows with some shares of the weight, and their effects.

    An effect is how far the mean outputs would fall if the trait's change since `then` were taken
    off every row. The effects have the shape (traits, outputs), and serve only to rank traits.
    """
    now = mixture.summed_amounts(features, shares)
    rows = random_sample(len(features), _SAMPLE)
    sums = mixture.sums(features.rows(rows))
    outputs = mixture.outputs(sums)
    effects = np.zeros((len(now), outputs.shape[1]))
    for at, trait in enumerate(mixture.traits):
        undone = sums.copy()
        undone[mixture.sums_of(trait)] -= now[at] - then[at]
        effects[at] = shares[rows] @ (outputs - mixture.outputs(undone))
    return now, effects
