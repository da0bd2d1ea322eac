"""Let Test and Score and Predictions know of scores that were defined after they were created."""

import sys
from functools import cache


@cache
def tell_open_score_tables(name: str) -> None:
    """Add a hidden score to the open widgets, which list the scores once and fail on any other."""
    qt = sys.modules.get("AnyQt.QtWidgets")
    for window in qt.QApplication.topLevelWidgets() if qt else ():
        if (table := vars(window).get("score_table")) is not None:
            table.show_score_hints.setdefault(name, False)
