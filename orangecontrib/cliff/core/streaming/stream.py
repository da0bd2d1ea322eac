"""A table that is read in batches, and a seeded sample of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import add
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.dataset import Features, Goal, Labels, NoTarget, NumericTarget, Target
from orangecontrib.cliff.core.work import Progress

_Result = TypeVar("_Result")

# A small class has this many rows in the sample, unless there are very many classes.
_RARE_ROWS = 1000


@dataclass(frozen=True)
class Batch:
    """Some rows whose target is known."""

    #: Their places in the whole table, in rising order.
    positions: Ints
    #: These are dense.
    features: Features
    #: Rows that have no classes form a single one.
    labels: Labels
    #: Their numeric target, or zeros.
    y: Floats

    def __len__(self) -> int:
        return len(self.positions)

    def rows(self, index: Ints) -> Batch:
        """Return the given rows."""
        features = self.features.rows(index)
        return Batch(self.positions[index], features, self.labels.rows(index), self.y[index])

    def columns(self, index: Ints) -> Batch:
        """Return the given features."""
        return Batch(self.positions, self.features.columns(index), self.labels, self.y)

    @classmethod
    def joined(cls, batches: Sequence[Batch]) -> Batch:
        """Put batches together, with their rows in the table's order."""
        x = np.concatenate([each.features.x for each in batches])
        codes = np.concatenate([each.labels.y for each in batches])
        whole = cls(
            np.concatenate([each.positions for each in batches]),
            Features(x, batches[0].features.n_values),
            Labels(codes, batches[0].labels.n_classes),
            np.concatenate([each.y for each in batches]),
        )
        return whole.rows(np.argsort(whole.positions))


class Stream(Protocol):
    """A table that is too large to hold."""

    @property
    def goal(self) -> Goal:
        """The kind of target."""

    @property
    def sizes(self) -> Ints:
        """The number of rows in each class, or of all rows if there are no classes."""

    def columns(self, index: Ints) -> Stream:
        """Return the same table with only the given features."""

    def fold(
        self,
        work: Callable[[Batch], _Result],
        combine: Callable[[_Result, _Result], _Result],
        progress: Progress,
    ) -> _Result:
        """Make one pass: apply `work` to each batch, and `combine` the results in any order."""


def gather(stream: Stream, is_wanted: Callable[[Batch], Any], progress: Progress) -> Batch:
    """Make one pass, and collect the rows that `is_wanted` marks in each batch."""
    parts = stream.fold(lambda batch: [batch.rows(np.flatnonzero(is_wanted(batch)))], add, progress)
    return Batch.joined(parts)


@dataclass(frozen=True)
class Sample:
    """Random rows, among which small classes have more than their share."""

    batch: Batch
    #: The chance that a row of each class had to be drawn.
    rates: Floats
    #: The rows that form a sample in which all classes had the same chance.
    even: Ints

    def target(self, stream: Stream) -> Target:
        """Return the rows' target, weighted so that each class has its share of the stream."""
        batch = self.batch
        if stream.goal is not Goal.CLASSES:
            return NoTarget(len(batch)) if stream.goal is Goal.NONE else NumericTarget(batch.y)
        is_even = np.ptp(self.rates[stream.sizes > 0]) == 0
        return replace(batch.labels, weights=None if is_even else 1 / self.rates[batch.labels.y])


def draw_sample(stream: Stream, size: int, least: Ints, seed: int, progress: Progress) -> Sample:
    """Draw about `size` rows, and more where a class would get fewer than about `least`.

    A table of up to `size` rows is drawn whole.
    """
    sizes = stream.sizes
    rate = min(size / int(sizes.sum()), 1.0)
    # With 30 rows to spare, no class is left short of its `least` by bad luck in practice.
    floors = np.maximum(least + 30, min(_RARE_ROWS, size // len(sizes)))
    rates = np.clip(floors / np.maximum(sizes, 1), rate, 1)
    batch = gather(stream, lambda it: _lots(it.positions, seed) < rates[it.labels.y], progress)
    even = np.flatnonzero(_lots(batch.positions, seed) < rate)
    return Sample(batch, rates, even if len(even) else np.arange(len(batch)))


def _lots(positions: Ints, seed: int) -> Floats:
    """Return a random number in [0, 1) for each position, which depends on nothing else."""
    # With pandas's hash as its last step, this is the generator SplitMix64.
    start = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    bits = pd.util.hash_array(positions.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + start)
    return np.asarray((bits >> np.uint64(11)) / 2.0**53)
