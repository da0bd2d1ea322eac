"""What every fitted model offers, for classes or for a number."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, entry_rows, slices
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.work import Progress, silent

#: The values to try in each of some features.
Trials: TypeAlias = Mapping[int, Floats]


class Prediction(NamedTuple):
    """What a model says about some rows."""

    #: The index of the likeliest class, or the predicted number.
    values: Ints | Floats
    #: Of shape (rows, classes). For a numeric target it has no columns.
    probabilities: Floats
    #: The prototype that each row is most like.
    deciders: Ints

    @property
    def outputs(self) -> Floats:
        """The probabilities, or else the predicted numbers as a single column."""
        has_classes = self.probabilities.shape[1] > 0
        return self.probabilities if has_classes else np.asarray(self.values, float)[:, None]


@dataclass(frozen=True)
class Cutoff:
    """Of two classes, the one with the index `target` is predicted from this probability on."""

    target: int
    probability: float
    #: The class that is predicted otherwise. A target may declare classes that have no rows.
    other: int

    def decide(self, probabilities: Floats) -> Ints:
        """Return the classes for some probabilities, along the last axis."""
        # The margin settles a tie the same way, whatever the rounding.
        is_caught = probabilities[..., self.target] >= self.probability * (1 - 1e-12)
        return np.where(is_caught, self.target, self.other)


@dataclass(frozen=True)
class FittedModel(ABC):
    """A model that predicts from a few real rows, its `prototypes`."""

    prototypes: Features

    @abstractmethod
    def predict(self, features: Features, progress: Progress = silent) -> Prediction:
        """Predict rows that have the training data's features."""

    def decide(self, probabilities: Floats) -> Ints:
        """Return the classes that are predicted with some probabilities, along the last axis."""
        return np.asarray(probabilities.argmax(axis=-1))

    def deciders(self, features: Features, progress: Progress = silent) -> Ints:
        """Return the prototype that each row is most like. A model may have a faster way."""
        return self.predict(features, progress).deciders

    @property
    def used(self) -> Ints:
        """The features that may change a prediction. The model ignores all others."""
        return np.arange(self.prototypes.width)

    def vary_each(self, features: Features, trials: Trials) -> Iterator[tuple[int, Floats]]:
        """Yield each of some features, with the outputs if it is set to each of its values.

        Those have the shape (values, rows, classes or 1). A model may have a faster way, `vary`.
        """
        if hasattr(self, "vary"):
            vary = self.vary(features)
            yield from ((feature, vary(feature, values)) for feature, values in trials.items())
            return
        # For a few wide rows, a call of `predict` for each feature would be all overhead.
        named, sizes = list(trials), np.array([len(values) for values in trials.values()])
        for group in slices(len(named), _copies(features) // sizes.max()) if named else ():
            values = np.concatenate([trials[feature] for feature in named[group]])
            outputs = self._set(features, np.repeat(named[group], sizes[group]), values)
            yield from zip(named[group], np.split(outputs, sizes[group].cumsum()[:-1]), strict=True)

    def _set(self, features: Features, columns: Ints, values: Floats) -> Floats:
        """Predict a copy of the rows for each pair of a column and its new value."""
        n_rows, parts = len(features), []
        for part in slices(len(values), _copies(features)):
            copies = features.rows(np.tile(np.arange(n_rows), len(values[part])))
            cells = np.arange(len(copies)), columns[part].repeat(n_rows)
            parts.append(self.predict(with_cells(copies, *cells, values[part].repeat(n_rows))))
        outputs = np.concatenate([each.outputs for each in parts])
        return outputs.reshape(len(values), n_rows, outputs.shape[1])


def _copies(features: Features) -> int:
    """Return how many copies of some rows are predicted at a time."""
    return int(min(4 * CHUNK_CELLS // max(features.x.size, 1), 8192 // max(len(features), 1)))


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
