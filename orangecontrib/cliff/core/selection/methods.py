"""The table of selection methods. Everything that offers or runs a method reads it."""

from collections.abc import Callable
from dataclasses import dataclass

from orangecontrib.cliff.core.selection import coverage, published
from orangecontrib.cliff.core.selection.quota import Quota
from orangecontrib.cliff.core.selection.training import Kept, TrainingSet
from orangecontrib.cliff.core.work import Progress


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


CRITERIA = Method(
    name="criteria",
    label="Criteria",
    advice="Keeps the rows that meet a few rules. Use it for the published results.",
    select=published.select_by_criteria,
    needs_bins=True,
    needs_distance=False,
    needs_classes=True,
)
POWER = Method(
    name="power",
    label="Power",
    advice="Keeps the most typical rows of each class.",
    select=published.select_by_power,
    needs_bins=True,
    needs_distance=False,
    needs_classes=True,
)
COVERAGE = Method(
    name="coverage",
    label="Coverage",
    advice="Keeps the rows that best stand for the others. Use it for the best accuracy.",
    select=coverage.select,
    needs_bins=False,
    needs_distance=True,
    needs_classes=False,
)
METHODS = {method.name: method for method in (CRITERIA, POWER, COVERAGE)}
