"""How much each of a row's values matters to its prediction, found by asking the model."""

from collections.abc import Sequence

import numpy as np

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, slices
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.explaining.marginals import Marginal
from orangecontrib.cliff.core.model import FittedModel
from orangecontrib.cliff.core.work import Progress, silent

#: How many of a number's quantiles are tried.
QUANTILES = 16
_MAX_CATEGORIES = 64
_MAX_ROWS = 2048
# A smaller probability, share or relative difference is a rounding error.
_TINY = 1e-9


def find_reasons(
    model: FittedModel,
    marginals: Sequence[Marginal],
    features: Features,
    progress: Progress = silent,
    target: int | None = None,
) -> Floats:
    """Tell how far each prediction would fall if one value were replaced by the training values.

    It is the mean fall in the log-odds of the `target` or else the predicted class, or in the
    predicted number, for each row and feature. A feature that the model ignores gets 0.
    """
    reasons = np.zeros((len(features), features.width))
    trials = {
        at: trial_values(marginals[at], features.n_values[at] > 0) for at in model.used.tolist()
    }
    values = {at: each.values for at, each in trials.items()}
    for rows in row_chunks(model, features, max(map(len, values.values()), default=1)):
        part = features.rows(rows)
        prediction = model.predict(part)
        has_classes = prediction.probabilities.shape[1] > 0
        own = prediction.values.astype(np.intp) if has_classes else None
        own = own if target is None else np.full(len(part), target)
        before = _scores(prediction.outputs, own)
        noise = _TINY * (1 if has_classes else abs(before))
        for done, (feature, outputs) in enumerate(model.vary_each(part, values)):
            fall = trials[feature].shares @ (before - _scores(outputs, own))
            reasons[rows, feature] = np.where(abs(fall) > noise, fall, 0)
            progress((rows.start + len(part) * (done + 1) / len(trials)) / len(features))
    return reasons


def row_chunks(model: FittedModel, features: Features, n_values: int) -> list[slice]:
    """Split the rows so that their outputs for so many values of a feature take little memory."""
    if not len(features):
        return []
    n_outputs = model.predict(features.rows(slice(1))).outputs.shape[1]
    per_row = max(n_values * n_outputs, features.x.size // len(features), 1)
    return slices(len(features), min(4 * CHUNK_CELLS // per_row, _MAX_ROWS))


def trial_values(marginal: Marginal, is_categorical: bool) -> Marginal:
    """Return the values to try. A gap is one of them if training rows had gaps."""
    few = marginal.condensed(_MAX_CATEGORIES if is_categorical else QUANTILES)
    gaps = 1 - few.shares.sum()
    if gaps < _TINY:
        return few
    return Marginal(np.append(few.values, np.nan), np.append(few.shares, gaps))


def _scores(outputs: Floats, classes: Ints | None) -> Floats:
    """Return the log-odds of each row's class, or else its predicted number."""
    if classes is None:
        return outputs[..., 0]
    clipped = outputs[..., np.arange(len(classes)), classes].astype(float).clip(_TINY, 1 - _TINY)
    return np.asarray(np.log(clipped / (1 - clipped)))
