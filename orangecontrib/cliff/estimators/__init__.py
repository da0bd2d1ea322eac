"""The add-on's methods as scikit-learn estimators. Importing them loads neither Orange nor Qt."""

from orangecontrib.cliff.estimators.cases import CaseClassifier, CaseRegressor
from orangecontrib.cliff.estimators.classifier import CLIFFClassifier
from orangecontrib.cliff.estimators.labels import check_labels
from orangecontrib.cliff.estimators.projection import FastMapTransformer
from orangecontrib.cliff.estimators.sampler import CLIFFSampler
from orangecontrib.cliff.estimators.selector import SBBRSelector
from orangecontrib.cliff.schema.wording import NewDataWarning, TrainingDataWarning

__all__ = [
    "CLIFFClassifier",
    "CLIFFSampler",
    "CaseClassifier",
    "CaseRegressor",
    "FastMapTransformer",
    "NewDataWarning",
    "SBBRSelector",
    "TrainingDataWarning",
    "check_labels",
]
