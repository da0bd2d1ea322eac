"""Warn of wirings that mislead, and mend them.

`graph` reads a workflow, `faults` judges it, and `rewiring` works out the honest links and makes
them. A widget needs only `watcher`.
"""
