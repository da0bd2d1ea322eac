"""The selector's tree of classes, each with its criteria and with why it stopped."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from orangecontrib.cliff.selection import Selection
from orangecontrib.cliff.widgets.shared.display import (
    BAR_ROLE,
    Bar,
    BarDelegate,
    class_colors,
    tooltip,
)

HEADER = ("Class", "Rank", "Rows left")
# The Criteria output has the rest.
_MAX_CLASSES = 100
_MAX_CRITERIA = 25


class Line(NamedTuple):
    """A line of the tree: its cells, its class, and the share of its bar if it has one."""

    cells: tuple[str, str, str]
    label: int
    share: float | None = None
    is_heading: bool = False


def has_criteria(found: Selection) -> bool:
    """Tell whether the method explained its choice by criteria."""
    return "criterion" in found.criteria.domain


def lines_of(found: Selection) -> Iterator[Line]:
    """Yield each class's heading, its criteria if there are any, and why it stopped."""
    summary, target = found.summary, found.data.domain.class_var
    for label in range(min(len(summary), _MAX_CLASSES)):
        row = summary[label]
        size, kept = int(row["rows"]), int(row["kept"])
        heading = f"{target.name} = {target.values[label]}: kept {kept:,} of {size:,}"
        left = size if has_criteria(found) else kept
        yield Line((heading, "", f"{left:,}"), label, left / max(size, 1), is_heading=True)
        if has_criteria(found):
            yield from _criteria(found, label, size)
        if size:
            quota = f"Quota {float(row['quota']):,.10g}. " if has_criteria(found) else ""
            yield Line((f"{quota}Stopped: {row['stopped'].value}", "", ""), label)
    if len(summary) > _MAX_CLASSES:
        more = f"… and {len(summary) - _MAX_CLASSES:,} more classes"
        yield Line((more, "", ""), 0, is_heading=True)


def _criteria(found: Selection, label: int, size: int) -> Iterator[Line]:
    own = range(*np.searchsorted(found.criteria.get_column("class"), [label, label + 1]))
    for index in own[:_MAX_CRITERIA]:
        row = found.criteria[index]
        left = int(row["rows left"])
        cells = found.criteria_words[index], f"{float(row['rank']):.4f}", f"{left:,}"
        yield Line(cells, label, left / size)
    if len(own) > _MAX_CRITERIA:
        yield Line(
            (f"… and {len(own) - _MAX_CRITERIA:,} more in the Criteria output", "", ""), label
        )


class ClassView(QTreeWidget):
    """Shows `lines_of` a selection."""

    def __init__(self) -> None:
        super().__init__(columnCount=3, uniformRowHeights=True)
        self.setHeaderLabels(HEADER)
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
        if found is None:
            return
        self.setColumnHidden(1, not has_criteria(found))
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
