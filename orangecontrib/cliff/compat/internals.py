"""What Orange does not say in public about Tables and scores. It loads no Qt."""

import sys
from functools import cache

import Orange.data.table

#: Orange converts a table this many rows at a time.
PART_ROWS = 5000


def current_conversion() -> object:
    """Return an object that is the same for all parts of one conversion; None outside of one."""
    state = getattr(Orange.data.table, "_thread_local", None)
    return getattr(state, "domain_cache", None)


def is_from_edit_domain(transformation: object) -> bool:
    """Tell whether Edit Domain made a transformation. Importing its classes would load Qt."""
    kind = type(transformation)
    # The mapping has moved between modules from one version of Orange to the next.
    is_mapping = kind.__name__ == "MappingTransform"
    return is_mapping or kind.__module__ == "Orange.widgets.data.oweditdomain"


@cache
def tell_open_score_tables(name: str) -> None:
    """Add a hidden score to the open widgets, which list the scores once and fail on any other."""
    qt = sys.modules.get("AnyQt.QtWidgets")
    for window in qt.QApplication.topLevelWidgets() if qt else ():
        if (table := vars(window).get("score_table")) is not None:
            table.show_score_hints.setdefault(name, False)
