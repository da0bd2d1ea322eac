"""Work on tables that are too large for memory, on Dask. It needs the extra ``[dask]``."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orangecontrib.cliff.large.reducing import Reduction, reduce

__all__ = ["Reduction", "reduce"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import Dask only on first use, so that the command can say when it is missing."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.reducing"), name)
