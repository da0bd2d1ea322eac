"""The add-on's methods as scikit-learn estimators. Importing them loads neither Orange nor Qt."""

from importlib import import_module
from typing import TYPE_CHECKING

from orangecontrib.cliff.core.spelling import NewDataWarning

if TYPE_CHECKING:
    from orangecontrib.cliff.estimators.classifier import CLIFFClassifier
    from orangecontrib.cliff.estimators.labels import check_labels
    from orangecontrib.cliff.estimators.projection import FastMapTransformer
    from orangecontrib.cliff.estimators.sampler import CLIFFSampler
    from orangecontrib.cliff.estimators.selector import SBBRSelector

__all__ = [
    "CLIFFClassifier",
    "CLIFFSampler",
    "FastMapTransformer",
    "NewDataWarning",
    "SBBRSelector",
    "check_labels",
]

_MODULES = {
    "CLIFFClassifier": "classifier",
    "CLIFFSampler": "sampler",
    "FastMapTransformer": "projection",
    "SBBRSelector": "selector",
    "check_labels": "labels",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import scikit-learn only on first use, since Dask's workers need just `values`."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    """List the public names too, for completion."""
    return sorted({*globals(), *__all__})
