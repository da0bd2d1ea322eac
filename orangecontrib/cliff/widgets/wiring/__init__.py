"""Warn of wirings that mislead, and mend them.

`graph` reads a workflow, `faults` judges it, `plan` works out the honest links, and `undo` makes
them on the canvas. `new_data` speaks for Predictions. A widget needs only the two names below.
"""

from .messages import WiringWarnings
from .watcher import WiringWatcher

__all__ = ["WiringWarnings", "WiringWatcher"]
