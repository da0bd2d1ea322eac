"""What a selection method states about itself, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.selection.quota import Quota
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.core.work import Progress


class AppliedCriteria(NamedTuple):
    """The ranges that narrowed the classes down, sorted by class and then by step.

    Each has its class, its number, its rank, and the number of rows that it left.
    """

    classes: Ints
    ranges: Ints
    ranks: Floats
    left: Ints


class Measure(NamedTuple):
    """A number for each training row, or NaN. It is higher for stronger prototypes."""

    name: str
    values: Floats
    decimals: int


class Reasons(NamedTuple):
    """Why each class kept no more or fewer rows, and the evidence for the rows that it kept.

    A method with no evidence of its own is explained by the rows that each prototype stands for.
    """

    stopped: list[str]
    evidence: AppliedCriteria | Measure | None


class Kept(NamedTuple):
    """The prototypes' rows, in rising order, and a function that works out the reasons."""

    rows: Ints
    explain: Callable[[Progress], Reasons]


@dataclass(frozen=True)
class Method:
    """A way to choose prototypes.

    Attributes
    ----------
    name : str
        What scripts and saved workflows call it.
    label, advice : str
        What widgets call it, and a line on when to use it.
    select : callable
        Chooses rows of a training set within a quota.
    needs_bins, needs_distance, needs_classes : bool
        Whether it uses ranked ranges, uses a distance, and needs a categorical target.
    """

    name: str
    label: str
    advice: str
    select: Callable[[TrainingSet, Quota, Progress], Kept]
    needs_bins: bool
    needs_distance: bool
    needs_classes: bool
