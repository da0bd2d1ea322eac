"""CLIFF prototypes, SBBR feature ranking and FastMap for Orange."""

from .classification import CLIFFLearner, CLIFFModel
from .evaluation import DetectionRate, FalseAlarmRate, pd_pf
from .preprocess import CLIFF, FSS, KeepFeatures, ProjectFastMap
from .projection import Embedding, FastMap, FastMapModel
from .score import SBBR
from .selection import Selection
from .tuning import sweep

__all__ = [
    "CLIFF",
    "FSS",
    "SBBR",
    "CLIFFLearner",
    "CLIFFModel",
    "DetectionRate",
    "Embedding",
    "FalseAlarmRate",
    "FastMap",
    "FastMapModel",
    "KeepFeatures",
    "ProjectFastMap",
    "Selection",
    "pd_pf",
    "sweep",
]
