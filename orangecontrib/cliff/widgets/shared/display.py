"""Pieces that the views are made of."""

from collections.abc import Iterable
from html import escape
from typing import Any, NamedTuple

import pyqtgraph as pg
from AnyQt.QtCore import QEvent, QModelIndex, QRectF, Qt
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QColor, QPainter, QPalette
from AnyQt.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem
from Orange.data import DiscreteVariable, Table
from Orange.widgets import gui
from Orange.widgets.visualize.utils.plotutils import PlotWidget

#: The data role of a cell's `Bar`.
BAR_ROLE = next(gui.OrangeUserRole)
GREY, BLUE = QColor(150, 150, 150), QColor(70, 150, 210)


class Bar(NamedTuple):
    """A bar behind a cell's text: its share of the cell's width, and its colour.

    A two-way bar starts in the middle of the cell, and a negative share takes it to the left.
    """

    share: float
    color: QColor
    two_way: bool = False


class BarDelegate(QStyledItemDelegate):
    """Draws a cell with its `Bar`."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        """Draw the background, the bar and the text, in that order."""
        bar = index.data(BAR_ROLE)
        if bar is None:
            super().paint(painter, option, index)
            return
        option.widget.style().drawPrimitive(
            QStyle.PE_PanelItemViewItem, option, painter, option.widget
        )
        area = QRectF(option.rect).adjusted(3, 2, -3, -2)
        text_area, side = area.adjusted(3, 0, 0, 0), Qt.AlignLeft
        if bar.two_way:
            middle, half = area.center().x(), area.width() / 2
            painter.fillRect(
                QRectF(middle, area.y(), half * bar.share, area.height()).normalized(), bar.color
            )
            painter.fillRect(QRectF(middle, option.rect.y(), 1, option.rect.height()), GREY)
            # The text takes the half that the bar leaves free.
            if bar.share > 0:
                text_area, side = area.adjusted(0, 0, -half - 5, 0), Qt.AlignRight
            else:
                text_area = area.adjusted(half + 6, 0, 0, 0)
        elif bar.share > 0:
            width = max(area.width() * min(bar.share, 1), 2)
            color = QColor(*bar.color.getRgb()[:3], 130)
            painter.fillRect(QRectF(area.x(), area.y(), width, area.height()), color)
        is_selected = option.state & QStyle.State_Selected
        painter.save()
        painter.setPen(
            option.palette.color(QPalette.HighlightedText if is_selected else QPalette.Text)
        )
        text = option.fontMetrics.elidedText(
            index.data(), Qt.ElideRight, int(text_area.width()) + 3
        )
        painter.drawText(text_area, side | Qt.AlignVCenter | Qt.TextDontClip, text)
        painter.restore()


class Plot(PlotWidget):
    """A fixed plot with its legend beside it, where it hides nothing."""

    #: Emitted when `ink` may have changed, so that what was drawn with it can be drawn again.
    theme_changed = Signal()
    # Qt reports a palette before the constructor has finished.
    _legend: Any = None

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        item = self.getPlotItem()
        item.setMouseEnabled(False, False)
        item.hideButtons()
        item.setContentsMargins(4, 10, 8, 4)
        for side in ("left", "bottom"):
            item.getAxis(side).enableAutoSIPrefix(False)

    @property
    def ink(self) -> QColor:
        """The colour of text in the current theme."""
        return self.palette().color(QPalette.Text)

    def changeEvent(self, event: QEvent) -> None:
        """Follow a change of theme."""
        super().changeEvent(event)
        if event.type() == QEvent.PaletteChange:
            for _, label in self._legend.items if self._legend is not None else ():
                label.setText(label.text, color=self.ink)
            self.theme_changed.emit()

    def reset(self, bottom: str = "", left: str = "") -> None:
        """Remove everything, and name the axes."""
        item = self.getPlotItem()
        item.clear()
        self.set_legend([])
        for side, title in (("bottom", bottom), ("left", left)):
            item.getAxis(side).setTicks(None)
            item.setLabel(side, escape(title))
        item.enableAutoRange()

    def set_legend(self, entries: Iterable[tuple[str, Any]]) -> None:
        """Show names beside samples of plot items."""
        item = self.getPlotItem()
        if self._legend is not None:
            item.layout.removeItem(self._legend)
            self.scene().removeItem(self._legend)
            self._legend = None
        if entries := list(entries):
            self._legend = pg.LegendItem(labelTextColor=self.ink, verSpacing=-6, frame=False)
            self._legend.setEnabled(False)  # or a click would hide the entry
            for name, sample in entries:
                self._legend.addItem(sample, escape(shorten(name, 24)))
            self._legend.setMaximumSize(self._legend.layout.preferredSize())
            item.layout.addItem(self._legend, 2, 3)


def swatch(color: QColor, symbol: str = "o") -> pg.ScatterPlotItem:
    """Return a legend sample of one colour."""
    return pg.ScatterPlotItem(pen=None, brush=color, symbol=symbol, size=10)


def class_colors(target: DiscreteVariable) -> list[QColor]:
    """Return the colours that the rest of Orange gives to the classes."""
    return [QColor(*map(int, rgb)) for rgb in target.colors] if target.values else []


def row_name(data: Table, index: int) -> str | None:
    """Return a row's name, which is its first text meta that is filled in; None if it has none."""
    texts = [var for var in data.domain.metas if var.is_string]
    # A column that is called "name" comes first, wherever it stands.
    for var in sorted(texts, key=lambda var: "name" not in var.name.casefold()):
        cell = data.metas[index, data.domain.metas.index(var)]
        if isinstance(cell, str) and cell.strip():
            return " ".join(cell[:80].split())
    return None


def shorten(text: str, length: int) -> str:
    """Cut text that is too long for a plot."""
    return text if len(text) <= length else text[: length - 1] + "…"


def tooltip(text: str) -> str:
    """Return a tooltip that shows text as typed; Qt would guess whether it is HTML."""
    return f"<span>{escape(text)}</span>"
