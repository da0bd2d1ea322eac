"""The rows that a user has selected in a view: as outputs, and as a setting."""

import zlib
from typing import NamedTuple

import numpy as np
from Orange.data import DiscreteVariable, Table
from Orange.widgets.utils.annotated_data import ANNOTATED_DATA_FEATURE_NAME

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.orange.outputs import with_metas


class Marked(NamedTuple):
    """The selected rows, or None if there are none, and all rows with the meta "Selected"."""

    selected: Table | None
    annotated: Table


def mark(data: Table, groups: Ints) -> Marked:
    """Split off and mark the selected rows; `groups` has each row's group from 1, or else 0.

    The columns are those of Orange's own widgets, but never a target. Orange would make one of
    "Selected" in data that has none, and would turn sparse data dense.
    """
    rows, n_groups = np.flatnonzero(groups), int(groups.max())
    selected = data[rows] if len(rows) else None
    values, column = ["No", "Yes"], groups
    if n_groups > 1:
        names = [f"G{group + 1}" for group in range(n_groups)]
        selected = with_metas(selected, {DiscreteVariable("Group", names): groups[rows] - 1})
        values, column = [*names, "Unselected"], np.where(groups, groups - 1, n_groups)
    variable = DiscreteVariable(ANNOTATED_DATA_FEATURE_NAME, values)
    return Marked(selected, with_metas(data, {variable: column}))


def pack(groups: Ints) -> bytes:
    """Return each row's group as a setting that stays small with a million rows."""
    return zlib.compress(groups.astype(np.uint8).tobytes(), 1)


def unpack(setting: bytes | None, n_rows: int) -> Ints | None:
    """Return each row's group; None if the setting is empty, or is for another number of rows."""
    if not setting:
        return None
    groups = np.frombuffer(zlib.decompress(setting), dtype=np.uint8)
    return groups.copy() if len(groups) == n_rows else None
