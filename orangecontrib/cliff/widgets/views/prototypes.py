"""The selector's views: its prototypes as a picture and a table, and its classes' steps."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import Qt
from AnyQt.QtCore import pyqtSignal as Signal
from Orange.data import Table, Variable

from orangecontrib.cliff.core.arrays import Floats, Ints, dense
from orangecontrib.cliff.core.dataset import Goal
from orangecontrib.cliff.selection import Selection
from orangecontrib.cliff.widgets.shared.display import (
    BLUE,
    GREY,
    Bar,
    Plot,
    class_colors,
    row_name,
    swatch,
)
from orangecontrib.cliff.widgets.views.column_table import Column
from orangecontrib.cliff.widgets.views.components import MAX_POINTS, rows_to_draw

# Wide data shows only its first features. The Prototypes output has them all.
_MAX_FEATURES = 100

# The Criteria output has the rest.
_MAX_CLASSES, _MAX_CRITERIA = 100, 25

#: The most prototypes drawn, besides the selected ones.
MAX_DISCS = 500
_MAX_LEGEND = 12
# The diameters of a row and of the largest prototype, in pixels.
_ROW_SIZE, _LARGEST_SIZE = 5, 26
# Among more prototypes than this, the marks shrink, or they would hide the rows.
_UNCROWDED = 60
# The opacity of a mark: of one that is not selected while others are, of a row, and of the rest.
_FAINT, _PALE, _SOLID = 35, 130, 255


class PrototypeMap(Plot):
    """The rows as dots, and the prototypes as discs that grow with the rows that they stand for."""

    #: Emitted with the prototypes that are selected after a click.
    picked = Signal(list)

    def __init__(self) -> None:
        super().__init__()
        self._found: Selection | None = None
        self._chosen: Ints = np.zeros(0, dtype=np.intp)
        self.dots = pg.ScatterPlotItem(pen=None)
        self.discs = pg.ScatterPlotItem()
        self.addItem(self.dots)
        self.addItem(self.discs)
        self.setAspectLocked(True)
        self.setMouseEnabled(True, True)
        self.showAxes(False)
        self.getPlotItem().showButtons()
        self.setToolTip("Click a prototype to light up its rows. Scroll to zoom.")
        self.scene().sigMouseClicked.connect(self._clicked)
        self.theme_changed.connect(lambda: self.light_up(self._chosen))

    def show_selection(self, found: Selection | None) -> None:
        """Draw another selection, or none."""
        self._found = found
        self._colors = [BLUE]
        self.set_legend([])
        if found is not None and found.goal is Goal.CLASSES:
            target = found.data.domain.class_var
            self._colors = class_colors(target)
            if len(target.values) <= _MAX_LEGEND:
                self.set_legend(zip(target.values, map(swatch, self._colors), strict=True))
        self.light_up(np.zeros(0, dtype=np.intp))
        self.autoRange()

    def light_up(self, chosen: Ints) -> None:
        """Bring out some prototypes and their rows, and fade all others."""
        found = self._found
        self._chosen = chosen
        if found is None:
            self.dots.clear()
            self.discs.clear()
            return
        is_lit = np.isin(found.represented_by, found.indices[chosen])
        rows = rows_to_draw(len(is_lit), is_lit)
        rows = rows[found.represented_by[rows] >= 0]
        rows = rows[np.argsort(is_lit[rows], kind="stable")]
        opacities = np.where(is_lit[rows], _SOLID, _FAINT if len(chosen) else _PALE)
        sizes = _ROW_SIZE + 2 * is_lit[rows]
        self.dots.setData(
            pos=found.coordinates[rows], size=sizes, brush=self._brushes(rows, opacities)
        )

        drawn = rows_to_draw(len(found.indices), is_lit[found.indices], MAX_DISCS)
        # Small discs go on top of large ones, and the selected ones on top of all.
        drawn = drawn[np.lexsort((-found.stands_for[drawn], is_lit[found.indices[drawn]]))]
        rows = found.indices[drawn]
        is_solid = is_lit[rows] | (not len(chosen))
        largest = _LARGEST_SIZE * min(_UNCROWDED / len(rows), 1) ** 0.3
        sizes = largest * np.sqrt(found.stands_for[drawn] / found.stands_for.max())
        pens = [pg.mkPen(*self.ink.getRgb()[:3], each) for each in (2 * _FAINT, _SOLID)]
        self.discs.setData(
            pos=found.coordinates[rows],
            size=np.maximum(sizes, _ROW_SIZE + 1).round(),
            brush=self._brushes(rows, np.where(is_solid, _SOLID, _FAINT)),
            pen=[pens[each] for each in is_solid.tolist()],
            data=drawn,
        )

    def _brushes(self, rows: Ints, opacities: Ints) -> list[Any]:
        assert self._found is not None
        y = self._found.data.Y[rows] if self._colors[1:] else np.zeros(len(rows))
        # Points that share a brush share a cached picture.
        brush = cache(lambda label, alpha: pg.mkBrush(*self._colors[label].getRgb()[:3], alpha))
        return list(map(brush, y.astype(int).tolist(), opacities.tolist()))

    def _clicked(self, event: Any) -> None:
        hits = self.discs.pointsAt(self.getViewBox().mapSceneToView(event.scenePos()))
        clicked = {int(each.data()) for each in hits[:1]}
        kept = self._chosen.tolist() if event.modifiers() & Qt.ControlModifier else []
        self.picked.emit(sorted(clicked.symmetric_difference(kept)))


def map_caption(found: Selection) -> str:
    """Say how to read the picture, and whether it is a sample."""
    text = "On FastMap's first two axes, dots are rows. A larger prototype stands for more rows."
    if len(found.data) > MAX_POINTS or len(found.indices) > MAX_DISCS:
        text += f" At most {MAX_POINTS:,} random rows and {MAX_DISCS} prototypes are drawn."
    return text


def prototype_order(found: Selection) -> Ints:
    """Order the prototypes by class, with those that stand for most rows first."""
    by_class = [found.prototypes.Y] if found.goal is Goal.CLASSES else []
    return np.asarray(np.lexsort((-found.stands_for, *by_class)))


def prototype_columns(found: Selection) -> list[Column]:
    """Return the table's columns."""
    table, counts, most = found.prototypes, found.stands_for, found.stands_for.max()
    colors = class_colors(table.domain.class_var) if found.goal is Goal.CLASSES else []
    columns = [Column("Row", lambda at: f"{found.indices[at] + 1:,}", lambda: found.indices)]
    if row_name(table, 0) is not None:
        names = lambda: [row_name(table, at) or "" for at in range(len(table))]  # noqa: E731
        columns.append(Column("Name", lambda at: row_name(table, at) or "", names))
    whose = "rows of its class" if colors else "rows"
    return [
        *columns,
        *(_values(table, var) for var in table.domain.class_vars),
        Column(
            "Stands for",
            lambda at: f"{counts[at]:,}",
            lambda: counts,
            lambda at: Bar(counts[at] / most, colors[int(table.Y[at])] if colors else GREY),
            f"The number of {whose} that are closest to it, itself included.",
        ),
        *(_values(table, var) for var in table.domain.attributes[:_MAX_FEATURES]),
    ]


def _values(table: Table, var: Variable) -> Column:
    @cache
    def values() -> Floats:
        column = dense(table.get_column(var)).ravel()
        return np.where(np.isfinite(column), column, np.nan)

    return Column(var.name, lambda at: var.str_val(values()[at]), values)


class _Line(NamedTuple):
    name: str
    step: str
    rank: str = ""
    left: str = ""
    bar: Bar | None = None


def _lines(found: Selection, by_criteria: bool) -> Iterator[_Line]:
    summary, target = found.summary, found.data.domain.class_var
    for label, color in enumerate(class_colors(target)[:_MAX_CLASSES]):
        row = summary[label]
        size, kept = int(row["rows"]), int(row["kept"])
        left = size if by_criteria else kept
        bar = Bar(left / max(size, 1), color)
        first = "All its rows" if by_criteria else f"Kept {kept:,} of {size:,}"
        yield _Line(target.values[label], first, "", f"{left:,}", bar)
        if by_criteria:
            own = range(*np.searchsorted(found.criteria.get_column("class"), [label, label + 1]))
            for step, at in enumerate(own[:_MAX_CRITERIA], start=1):
                rank, rest = (float(found.criteria[at][name]) for name in ("rank", "rows left"))
                bar = Bar(rest / size, color)
                words = f"{step}. {found.criteria_words[at]}"
                yield _Line("", words, f"{rank:.4f}", f"{rest:,.0f}", bar)
            if len(own) > _MAX_CRITERIA:
                yield _Line("", f"… and {len(own) - _MAX_CRITERIA:,} more in the Criteria output")
        if size and by_criteria:
            quota = float(row["quota"])
            yield _Line("", f"Kept {kept:,} (quota {quota:,.10g}): {row['stopped'].value}")
    if len(summary) > _MAX_CLASSES:
        yield _Line("", f"… and {len(summary) - _MAX_CLASSES:,} more classes")


def class_table(found: Selection) -> tuple[list[Column], range]:
    """Return the table's columns and rows."""
    by_criteria = "criterion" in found.criteria.domain
    lines = list(_lines(found, by_criteria))
    columns = [
        Column("Class", lambda at: lines[at].name),
        Column("Selection", lambda at: lines[at].step),
        *([Column("Rank", lambda at: lines[at].rank)] if by_criteria else []),
        Column("Rows left", lambda at: lines[at].left, bar=lambda at: lines[at].bar),
    ]
    return columns, range(len(lines))
