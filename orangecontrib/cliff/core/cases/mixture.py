"""The fitted case model. It holds nothing that its cards do not print."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Bools, Floats, Ints, slices
from orangecontrib.cliff.core.cases.traits import COMMON, POINT, Lookup, Trait
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.model import Cutoff, FittedModel, Prediction
from orangecontrib.cliff.core.work import Progress, map_threads, silent


@dataclass(frozen=True)
class Blend:
    """How a model of release 0.3.0 treats a row with blanks.

    The row's memberships move towards `shares`, by the square of the summed `importances` of the
    blank features. Those are given for the features in use, in their order.
    """

    importances: Floats
    shares: Floats


@dataclass(frozen=True)
class CaseMixture(FittedModel):
    """Predicts a weighted mean of the cases' outcomes.

    A case's score is its start plus its traits' points, and ten points double its weight. A row's
    memberships are the cases' shares of the weight. For a number, adjustments are added to each
    case's outcome first.

    Attributes
    ----------
    prototypes : Features
        The cases.
    traits : list of Trait
        The points and the adjustments.
    starts : ndarray of shape (cases,)
        The points that each case has before its traits.
    outcomes : ndarray of shape (cases, classes) or (cases,)
        Each case's class probabilities, or its number before any adjustment.
    link : {"identity", "log"}
        With "log", outcomes and adjustments are logarithms, so the latter are factors.
    floor : float
        The lowest number that is predicted.
    cutoff : Cutoff or None
        Without one, the likeliest class is predicted.
    blend : Blend or None
        Only a model of release 0.3.0 has one.
    """

    traits: list[Trait]
    starts: Floats
    outcomes: Floats
    link: str = "identity"
    floor: float = -np.inf
    cutoff: Cutoff | None = None
    blend: Blend | None = None

    @property
    def has_classes(self) -> bool:
        """Whether it predicts classes, and not a number."""
        return self.outcomes.ndim == 2

    @property
    def used(self) -> Ints:
        """The features that have a trait."""
        return np.array(list(self.lookups), dtype=np.intp)

    @cached_property
    def lookups(self) -> dict[int, Lookup]:
        """What each feature in use adds to the `sums`."""
        by_feature = defaultdict(list)
        for trait in self.traits:
            by_feature[trait.feature].append(trait)
        return {
            feature: Lookup.of(traits, list(map(self.sums_of, traits)), len(self._first_sums))
            for feature, traits in sorted(by_feature.items())
        }

    @property
    def biases(self) -> Floats:
        """The logarithm of each case's weight with the most points that it can have."""
        best = self.starts.astype(float)
        for trait in self.traits:
            if not trait.is_adjustment:
                best[trait.case] += trait.every_amount.max()
        return np.asarray(POINT * best)

    def sums_of(self, trait: Trait) -> int | slice:
        """Tell to which of the `sums` a trait adds."""
        if trait.case == COMMON:
            return slice(len(self.starts), None)
        return trait.case + len(self.starts) * trait.is_adjustment

    def sums(self, features: Features) -> Floats:
        """Return each case's score, and below them, for a number, each case's adjusted outcome."""
        sums = np.repeat(self._first_sums[:, None], len(features), axis=1)
        for lookup, values in self._columns(features):
            sums += lookup.at(values)
        return sums

    def amounts(self, features: Features) -> Floats:
        """Return what each trait gives each row, of shape (traits, rows)."""
        columns = dict(zip(self.lookups, self._values(features), strict=True))
        amounts = [trait.at(columns[trait.feature]) for trait in self.traits]
        return np.reshape(amounts, (len(self.traits), len(features)))

    def summed_amounts(self, features: Features, weights: Floats) -> Floats:
        """Return the weighted sum of `amounts` over the rows, which is much faster to find."""
        columns = dict(zip(self.lookups, self._values(features), strict=True))
        shares = {at: lookup.shares(columns[at], weights) for at, lookup in self.lookups.items()}
        pairs = zip(self.traits, self._on_shared_values, strict=True)
        return np.array([amounts @ shares[trait.feature] for trait, amounts in pairs])

    def blanks(self, features: Features) -> Bools:
        """Tell which values count as blank, of shape (features in use, rows)."""
        found = [lookup.is_blank(values) for lookup, values in self._columns(features)]
        return np.array(found, dtype=bool).reshape(len(found), len(features))

    def costs(self, features: Features) -> Floats:
        """Return what each value lacks of its trait's best, of shape (rows, cases, features)."""
        costs = np.zeros((len(features), len(self.starts), features.width))
        for trait, points in zip(self.traits, self.amounts(features), strict=True):
            if not trait.is_adjustment:
                costs[:, trait.case, trait.feature] = trait.every_amount.max() - points
        return np.asarray(POINT * costs.clip(0))

    def adjustments(self, features: Features) -> Floats:
        """Return what each value adds to a predicted number, of shape (rows, features)."""
        if self.has_classes:
            raise ValueError("Adjustments belong to a number. For classes, use costs or reasons.")
        memberships = self.memberships(features).T
        adjustments = np.zeros((len(features), features.width))
        for feature, (lookup, values) in zip(self.used, self._columns(features), strict=True):
            by_case = lookup.at(values)[len(self.starts) :]
            adjustments[:, feature] = (memberships * by_case).sum(axis=0)
        return adjustments

    def memberships(self, features: Features) -> Floats:
        """Return how much each row belongs to each case, of shape (rows, cases)."""

        def of_rows(rows: slice) -> Floats:
            part = features.rows(rows)
            return self._memberships(self.sums(part), self._lacking(part)).T

        return np.concatenate(map_threads(of_rows, self.chunks(features)))

    def predict(self, features: Features, progress: Progress = silent) -> Prediction:
        """Predict rows. A row's decider is the case that it belongs to most."""
        outputs = np.empty((len(features), self.outcomes[0].size))
        deciders = np.empty(len(features), dtype=np.intp)

        def predict_rows(rows: slice) -> None:
            part = features.rows(rows)
            sums = self.sums(part)
            memberships = self._memberships(sums, self._lacking(part))
            outputs[rows] = self._outputs(sums, memberships)
            deciders[rows] = memberships.argmax(axis=0)

        map_threads(predict_rows, self.chunks(features), progress)
        if not self.has_classes:
            return Prediction(outputs[:, 0], np.empty((len(features), 0)), deciders)
        return Prediction(self.decide(outputs), outputs, deciders)

    def decide(self, probabilities: Floats) -> Ints:
        """Follow the cut-off, if there is one."""
        return self.cutoff.decide(probabilities) if self.cutoff else super().decide(probabilities)

    def outputs(self, sums: Floats) -> Floats:
        """Return the probabilities, or the numbers as one column, for some `sums`."""
        return self._outputs(sums, self._memberships(sums, 0.0))

    def vary(self, features: Features) -> Callable[[int, Floats], Floats]:
        """Return a function that predicts the rows with one feature set to each of some values.

        Its result has the shape (values, rows, classes), with one column for a numeric target.
        """
        sums = self.sums(features)
        lacking = self._lacking(features)
        columns = dict(zip(self.lookups, self._values(features), strict=True))

        def varied(feature: int, values: Floats) -> Floats:
            if feature not in columns:
                same = self._outputs(sums, self._memberships(sums, lacking))
                return np.repeat(same[None], len(values), axis=0)
            lookup = self.lookups[feature]
            rest = sums - lookup.at(columns[feature])
            others = lacking - self._importance(feature, columns[feature])
            outputs = []
            for added, importance in zip(
                lookup.at(values).T, self._importance(feature, values), strict=True
            ):
                changed = rest + added[:, None]
                outputs.append(
                    self._outputs(changed, self._memberships(changed, others + importance))
                )
            return np.reshape(outputs, (len(values), len(features), self.outcomes[0].size))

        return varied

    def of_cases(self, order: Ints) -> CaseMixture:
        """Return the model with only the given cases, in that order. The traits keep theirs."""
        places = {COMMON: COMMON} | {case: at for at, case in enumerate(order.tolist())}
        return replace(
            self,
            prototypes=self.prototypes.rows(order),
            traits=[replace(t, case=places[t.case]) for t in self.traits if t.case in places],
            starts=self.starts[order],
            outcomes=self.outcomes[order],
        )

    def chunks(self, features: Features) -> list[slice]:
        """Split the rows so that their sums fit in the processor's cache."""
        width = max(len(self.lookups), len(self._first_sums), 16)
        return slices(len(features), max(CHUNK_CELLS // (4 * width), 1024))

    @cached_property
    def _on_shared_values(self) -> list[Floats]:
        return [t.at(np.append(self.lookups[t.feature].values, np.nan)) for t in self.traits]

    @property
    def _first_sums(self) -> Floats:
        return np.append(self.starts, [] if self.has_classes else self.outcomes)

    def _values(self, features: Features) -> Floats:
        return np.ascontiguousarray(features.storage.dense_columns(self.used).T, dtype=float)

    def _columns(self, features: Features) -> Iterator[tuple[Lookup, Floats]]:
        return zip(self.lookups.values(), self._values(features), strict=True)

    def _importance(self, feature: int, values: Floats) -> Floats:
        if self.blend is None:
            return np.zeros(len(values))
        importance = self.blend.importances[list(self.lookups).index(feature)]
        return np.asarray(importance * self.lookups[feature].is_blank(values))

    def _lacking(self, features: Features) -> Floats | float:
        if self.blend is None:
            return 0.0
        return sum(map(self._importance, self.lookups, self._values(features)), 0.0)

    def _memberships(self, sums: Floats, lacking: Floats | float) -> Floats:
        memberships = softmax(POINT * sums[: len(self.starts)])
        if self.blend is not None:
            memberships += np.square(lacking) * (self.blend.shares[:, None] - memberships)
        return memberships

    def _outputs(self, sums: Floats, memberships: Floats) -> Floats:
        if self.has_classes:
            return np.asarray(memberships.T @ self.outcomes)
        mixed = (memberships * sums[len(self.starts) :]).sum(axis=0)
        numbers = np.exp(mixed) if self.link == "log" else mixed
        return np.asarray(np.maximum(numbers, self.floor)[:, None])


def softmax(scores: Floats) -> Floats:
    """Return each column's softmax, without values so small that arithmetic on them is slow."""
    least = -40 if scores.dtype == np.float32 else -300
    powers = np.exp(np.maximum(scores - scores.max(axis=0), least))
    powers /= powers.sum(axis=0)
    return np.asarray(powers)
