"""CLIFF prototypes, SBBR feature ranking and FastMap for Orange."""

from importlib import import_module
from typing import TYPE_CHECKING

# Importing it lets pickle find the classes of older releases.
from orangecontrib.cliff import saved  # noqa: F401

if TYPE_CHECKING:
    from orangecontrib.cliff.cases import CaseLearner, CaseModel
    from orangecontrib.cliff.classification import CLIFFLearner, CLIFFModel
    from orangecontrib.cliff.detection_rates import DetectionRate, FalseAlarmRate, pd_pf
    from orangecontrib.cliff.explanation import Explanation
    from orangecontrib.cliff.labels import LabelCheck, check_labels
    from orangecontrib.cliff.orange.matching import match_data, mismatch
    from orangecontrib.cliff.preprocess import CLIFF, FSS, KeepFeatures, ProjectFastMap
    from orangecontrib.cliff.projection import Embedding, FastMap, FastMapModel
    from orangecontrib.cliff.schema.wording import NewDataWarning, TrainingDataWarning
    from orangecontrib.cliff.score import SBBR
    from orangecontrib.cliff.selection import Selection
    from orangecontrib.cliff.tuning import sweep

__all__ = [
    "CLIFF",
    "FSS",
    "SBBR",
    "CLIFFLearner",
    "CLIFFModel",
    "CaseLearner",
    "CaseModel",
    "DetectionRate",
    "Embedding",
    "Explanation",
    "FalseAlarmRate",
    "FastMap",
    "FastMapModel",
    "KeepFeatures",
    "LabelCheck",
    "NewDataWarning",
    "ProjectFastMap",
    "Selection",
    "TrainingDataWarning",
    "check_labels",
    "match_data",
    "mismatch",
    "pd_pf",
    "sweep",
]

# These modules import Orange, which is slow and needs Qt, so they wait until a name is used.
_MODULES = (
    "cases",
    "classification",
    "detection_rates",
    "explanation",
    "labels",
    "orange.matching",
    "preprocess",
    "projection",
    "schema.wording",
    "score",
    "selection",
    "tuning",
)

if not TYPE_CHECKING:  # Type checkers would otherwise accept any misspelt name.

    def __getattr__(name: str) -> object:
        """Load all the public names when the first one is asked for."""
        if name not in (*__all__, *_MODULES):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        for module in _MODULES:
            found = vars(import_module(f"{__name__}.{module}"))
            globals().update({each: found[each] for each in __all__ if each in found})
        return globals()[name]


def __dir__() -> list[str]:
    """List the public names too, for completion."""
    return sorted({*globals(), *__all__})
