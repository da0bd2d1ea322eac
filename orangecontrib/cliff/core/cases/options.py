"""The case model's options, which all three front doors declare by these names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.core.model import Cutoff


@dataclass(frozen=True)
class CaseOptions:
    """How to fit a case model. `CaseLearner` describes each option."""

    count: int | str = "auto"
    traits: int | str = "auto"
    monotonic_cst: Mapping[Any, int] | Sequence[int] | None = None
    cutoff: Mapping[Any, float] | None = None
    validate: bool = False

    def __post_init__(self) -> None:
        arguments.whole_or_auto("count", self.count)
        arguments.whole_or_auto("traits", self.traits)
        arguments.flag("validate", self.validate)
        _check_directions(self.monotonic_cst)
        _check_cutoff(self.cutoff)

    @classmethod
    def of(cls, holder: object) -> CaseOptions:
        """Take the options from the attributes of a learner, an estimator or a command line."""
        return cls(*(getattr(holder, each.name) for each in fields(cls)))

    def most_cases(self, n_classes: int) -> int | None:
        """Return the limit on the cases for rows of so many classes; None if there is none."""
        if isinstance(self.count, str):
            return None
        if self.count < n_classes:
            raise ValueError(
                f"Each of the {n_classes} classes needs a case, but the count is at most "
                f"{self.count}. Allow at least {n_classes} cases, or choose auto."
            )
        return int(self.count)

    def directions(self, features: Sequence[Field], target: Field, classes: list[int]) -> Ints:
        """Return each feature's direction: 1, -1, or 0 if it is free. `classes` have rows."""
        given = () if self.monotonic_cst is None else self.monotonic_cst
        directions = directions_of(given, features)
        if directions.any() and len(classes) > 2:
            raise ValueError(
                f"Directions need two classes or a number, and '{target.name}' has "
                f"{len(classes)} classes. Remove the directions, or merge the classes."
            )
        return directions

    def cutoff_for(self, target: Field, classes: list[int]) -> Cutoff | None:
        """Return the cut-off, for rows that have the given classes."""
        if not self.cutoff:
            return None
        [(name, probability)] = self.cutoff.items()
        caught = class_index(name, target)
        others = sorted(set(classes) - {caught})
        if len(others) > 1:
            raise ValueError(
                f"A cut-off needs two classes, and '{target.name}' has {len(others) + 1}. "
                "Remove the cut-off, or merge the other classes."
            )
        return Cutoff(caught, float(probability), others[0] if others else caught)


def directions_of(given: Mapping[Any, int] | Iterable[int], features: Sequence[Field]) -> Ints:
    """Return each feature's direction, given as in scikit-learn: by name, or for all in order."""
    _check_directions(given)
    names = [field.name for field in features]
    if isinstance(given, Mapping):
        by_name = {str(getattr(name, "name", name)): way for name, way in given.items()}
        if unknown := sorted(set(by_name) - set(names)):
            raise ValueError(
                f"A direction is given for '{unknown[0]}', but no feature has that name. "
                f"Choose among {', '.join(names[:20])}{', …' * (len(names) > 20)}."
            )
        given = [by_name.get(name, 0) for name in names]
    directions = np.array(list(given) or [0] * len(names), dtype=np.intp)
    if len(directions) != len(names):
        raise ValueError(
            f"There are {len(directions)} directions for {len(names)} features. "
            "Give one for each, or a dict by name."
        )
    for field, direction in zip(features, directions, strict=True):
        if direction and field.values:
            raise ValueError(
                f"'{field.name}' has categories, and only a number can have a direction. "
                "Remove its direction."
            )
    return directions


def class_index(name: Any, target: Field) -> int:
    """Find a class by its name. The classes 1, 1.0 and "1" are the same."""
    spellings = [str(name)]
    if isinstance(name, Real | np.bool_) and float(name) % 1 == 0:
        spellings += [f"{float(name):.0f}", f"{float(name):.1f}"]
    for spelling in spellings:
        if spelling in target.values:
            return target.values.index(spelling)
    if not target.values:
        raise ValueError(f"'{target.name}' is a number and has no class '{name}'. Leave that out.")
    raise ValueError(
        f"'{target.name}' has no class '{name}'. Choose among {', '.join(target.values[:20])}."
    )


def _check_directions(given: Any) -> None:
    if given is None:
        return
    ways = given.values() if isinstance(given, Mapping) else given
    if not isinstance(ways, Iterable) or not all(way in (-1, 0, 1) for way in ways):
        raise ValueError(
            f"Directions must be 1, -1 or 0 for each feature, as in {{'Income': 1}}, not {given!r}."
        )


def _check_cutoff(given: Any) -> None:
    if given is None:
        return
    shares = list(given.values()) if isinstance(given, Mapping) else []
    if not (len(shares) == 1 and isinstance(shares[0], Real) and 0 < float(shares[0]) < 1):
        raise ValueError(
            "cutoff must name one class and a probability between 0 and 1, "
            f"as in {{'bad': 0.17}}, not {given!r}."
        )
