"""What every fitted model offers, for classes or for a number."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, entry_rows, slices
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.work import Progress, silent


class Prediction(NamedTuple):
    """What a model says about some rows.

    Attributes
    ----------
    values : ndarray of shape (rows,)
        The index of the likeliest class, or the predicted number.
    probabilities : ndarray of shape (rows, classes)
        For a numeric target it has no columns.
    deciders : ndarray of shape (rows,)
        The prototype that each row is most like.
    """

    values: Ints | Floats
    probabilities: Floats
    deciders: Ints

    @property
    def outputs(self) -> Floats:
        """The probabilities, or else the predicted numbers as a single column."""
        has_classes = self.probabilities.shape[1] > 0
        return self.probabilities if has_classes else np.asarray(self.values, float)[:, None]


@dataclass(frozen=True)
class FittedModel(ABC):
    """A model that predicts from a few real rows, its `prototypes`."""

    prototypes: Features

    @abstractmethod
    def predict(self, features: Features, progress: Progress = silent) -> Prediction:
        """Predict rows that have the training data's features."""

    @property
    def used(self) -> Ints:
        """The features that may change a prediction. The model ignores all others."""
        return np.arange(self.prototypes.width)

    def vary(self, features: Features) -> Callable[[int, Floats], Floats]:
        """Return a function that predicts these rows with one feature changed.

        It takes the feature's index and some values, and returns the outputs with the feature set
        to each value in turn, of shape (values, rows, classes or 1). A model may have a faster way.
        """
        n_rows = len(features)

        def predict_with(feature: int, values: Floats) -> Floats:
            copies = features.rows(np.tile(np.arange(n_rows), len(values)))
            rows = np.arange(len(copies))
            changed = with_cells(copies, rows, np.full_like(rows, feature), values.repeat(n_rows))
            outputs = self.predict(changed).outputs
            return outputs.reshape(len(values), n_rows, outputs.shape[1])

        def outputs(feature: int, values: Floats) -> Floats:
            parts = slices(len(values), 8 * CHUNK_CELLS // max(features.x.size, n_rows, 1))
            return np.concatenate([predict_with(feature, values[part]) for part in parts])

        return outputs


def with_cells(features: Features, rows: Ints, columns: Ints, values: Floats) -> Features:
    """Return a copy of the features in which some cells, each named once, have other values."""
    x = features.x
    if not sp.issparse(x):
        x = x.astype(float)
        x[rows, columns] = values
        return Features(x, features.n_values)
    stored, width = entry_rows(x).astype(np.int64), np.int64(features.width)
    kept = ~np.isin(stored * width + x.indices, rows * width + columns)
    places = np.append(stored[kept], rows), np.append(x.indices[kept], columns)
    x = sp.csr_matrix((np.append(x.data[kept], values), places), shape=x.shape)
    x.eliminate_zeros()
    return Features(x, features.n_values)
