"""The selector's tree of classes, with their criteria or their prototypes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem
from Orange.data import Table

from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.selection import Selection
from orangecontrib.cliff.widgets.shared.display import (
    BAR_ROLE,
    Bar,
    BarDelegate,
    class_colors,
    tooltip,
)

HEADERS = {
    "criteria": ("Class and its criteria", "Rank", "Rows left"),
    "power": ("Class and its prototypes", "Row", "Log power"),
    "coverage": ("Class and its prototypes", "Row", "Rows it stands for"),
}
# The Criteria output has the rest.
_MAX_CLASSES = 100
_MAX_CRITERIA = 25
_MAX_PROTOTYPES = 5
_MAX_VALUES = 6


class Line(NamedTuple):
    """A line of the tree: its cells, its class, and its bar's share; a remark has no bar."""

    cells: tuple[str, str, str]
    label: int
    share: float | None = None
    is_heading: bool = False


def lines_of(found: Selection) -> Iterator[Line]:
    """Yield each class's heading, its criteria or prototypes, and why it stopped."""
    summary, owner = found.summary, found.criteria.get_column("class")
    target = found.data.domain.class_var
    by_criteria = found.method == "criteria"
    limit = _MAX_CRITERIA if by_criteria else _MAX_PROTOTYPES
    for label in range(min(len(summary), _MAX_CLASSES)):
        row = summary[label]
        size, kept = int(row["rows"]), int(row["kept"])
        heading = f"{target.name} = {target.values[label]}: kept {kept:,} of {size:,}"
        if by_criteria:
            yield Line((heading, "", f"{size:,}"), label, float(size > 0), is_heading=True)
        else:
            yield Line((heading, "", ""), label, is_heading=True)
        own = np.arange(*np.searchsorted(owner, [label, label + 1]))
        if by_criteria:
            yield from _criteria(found, own[:limit], label, size)
        else:
            yield from _prototypes(found, own[:limit], label)
        if len(own) > limit:
            yield Line((f"… and {len(own) - limit:,} more in the Criteria output", "", ""), label)
        if size:
            quota = f"Quota {float(row['quota']):,.10g}. " if by_criteria else ""
            yield Line((f"{quota}Stopped: {row['stopped'].value}", "", ""), label)
    if len(summary) > _MAX_CLASSES:
        more = f"… and {len(summary) - _MAX_CLASSES:,} more classes"
        yield Line((more, "", ""), 0, is_heading=True)


def _criteria(found: Selection, own: Ints, label: int, size: int) -> Iterator[Line]:
    for index in own:
        row = found.criteria[int(index)]
        left = int(row["rows left"])
        cells = row["criterion"].value, f"{float(row['rank']):.4f}", f"{left:,}"
        yield Line(cells, label, left / size)


def _prototypes(found: Selection, own: Ints, label: int) -> Iterator[Line]:
    rows, measures = found.criteria.X[own].T
    for row, measure in zip(rows.astype(int).tolist(), measures, strict=True):
        if found.method == "power":
            # The ratio of geometric mean ranks, since that of powers vanishes on wide data.
            text, share = f"{measure:.2f}", np.exp((measure - measures[0]) / found.data.X.shape[1])
        else:
            text, share = f"{int(measure):,}", measure / measures[0]
        yield Line((_describe_row(found.data, row - 1), f"{row:,}", text), label, share)


def _describe_row(data: Table, index: int) -> str:
    """Name a row by its first text meta, or else by its first values."""
    row = data[index]
    for var in data.domain.metas:
        if var.is_string and row[var].value:
            return " ".join(str(row[var].value)[:200].split())
    columns = np.flatnonzero(row.x) if data.is_sparse() else range(len(row.x))
    variables = [
        (data.domain.attributes[column], row.x[column]) for column in columns[:_MAX_VALUES]
    ]
    return ", ".join(f"{var.name} = {var.str_val(value)}" for var, value in variables)


class PrototypeView(QTreeWidget):
    """Shows `lines_of` a selection."""

    def __init__(self) -> None:
        super().__init__(columnCount=3, uniformRowHeights=True)
        self.setSelectionMode(QTreeWidget.NoSelection)
        self.setItemDelegate(BarDelegate(self))
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.Stretch)
        header.setSectionResizeMode(1, QHeaderView.ResizeToContents)
        header.resizeSection(2, 22 * self.fontMetrics().averageCharWidth())

    def set_selection(self, found: Selection | None) -> None:
        """Show another selection, or none."""
        self.clear()
        self.setHeaderLabels(HEADERS[found.method if found else "criteria"])
        if found is None:
            return
        colors, headings = class_colors(found.data.domain.class_var), []
        for line in lines_of(found):
            item, font = QTreeWidgetItem(list(line.cells)), self.font()
            font.setBold(line.is_heading)
            font.setItalic(line.share is None and not line.is_heading)
            item.setFont(0, font)
            item.setToolTip(0, tooltip(line.cells[0]))
            item.setData(1, Qt.TextAlignmentRole, int(Qt.AlignRight | Qt.AlignVCenter))
            if line.share is not None:
                item.setData(2, BAR_ROLE, Bar(line.share, colors[line.label]))
            if line.is_heading:
                headings.append(item)
            else:
                headings[-1].addChild(item)
        self.addTopLevelItems(headings)
        self.expandAll()
