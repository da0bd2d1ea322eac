"""The cases' cards, side by side."""

import numpy as np
from AnyQt.QtCore import QEvent, QModelIndex, QRectF, QSize, Qt
from AnyQt.QtGui import QAbstractTextDocumentLayout, QColor, QPainter, QPen, QTextDocument
from AnyQt.QtWidgets import QListWidget, QStyle, QStyledItemDelegate, QStyleOptionViewItem
from Orange.widgets.utils.colorpalettes import ContinuousPalettes

from orangecontrib.cliff import CaseModel
from orangecontrib.cliff.core.cases.description import card_html
from orangecontrib.cliff.widgets.shared.display import GREY, class_colors

_HTML = Qt.UserRole
_GAP, _STRIPE, _PADDING = 4, 6, 4
# A card is at least as wide as this many letters.
_LETTERS = 38


def _colors(model: CaseModel) -> list[QColor]:
    target, values = model.domain.class_var, np.array([card.value for card in model.cards])
    if target.is_discrete:
        colors = class_colors(target)
        return [colors[int(value)] for value in values]
    ranks = np.searchsorted(np.sort(values), values) / len(values)
    return list(ContinuousPalettes["linear_viridis"].values_to_qcolors(ranks, 0, 1))


class CardList(QListWidget):
    """Cards in as many columns as fit. Several can be selected."""

    def __init__(self) -> None:
        super().__init__(
            flow=QListWidget.LeftToRight,
            resizeMode=QListWidget.Adjust,
            selectionMode=QListWidget.ExtendedSelection,
            verticalScrollMode=QListWidget.ScrollPerPixel,
            verticalScrollBarPolicy=Qt.ScrollBarAlwaysOn,
            horizontalScrollBarPolicy=Qt.ScrollBarAlwaysOff,
            toolTip="Select a case to see its costs, and to send its rows to Selected Data.",
        )
        self.colors: list[QColor] = []
        self.setWrapping(True)
        self.setItemDelegate(_CardDelegate(self))

    @property
    def n_columns(self) -> int:
        """How many cards go side by side."""
        least = _LETTERS * self.fontMetrics().averageCharWidth()
        return int(max(min(self.viewport().width() // least, self.count()), 1))

    def show_model(self, model: CaseModel) -> None:
        """Fill the empty list with a model's cards."""
        self.colors = _colors(model)
        for at, card in enumerate(model.description.card_texts(model.case_names)):
            # The plain text is for screen readers.
            self.addItem("\n".join([*card[:3], *card.traits, card.lesser, card.check]))
            self.item(at).setData(_HTML, card_html(card))

    def selected(self) -> list[int]:
        """Return the positions of the selected cards."""
        return sorted(index.row() for index in self.selectedIndexes())

    def resizeEvent(self, event: QEvent) -> None:
        """Share the new width among the cards."""
        super().resizeEvent(event)
        self.scheduleDelayedItemsLayout()


class _CardDelegate(QStyledItemDelegate):
    def _document(self, index: QModelIndex, width: int) -> QTextDocument:
        document = QTextDocument()
        document.setDefaultFont(self.parent().font())
        document.setIndentWidth(14)
        document.setHtml(index.data(_HTML))
        document.setTextWidth(width - 2 * (_GAP + _PADDING) - _STRIPE)
        return document

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        view, n_columns = self.parent(), self.parent().n_columns
        width, first = (view.viewport().width() - 4) // n_columns, index.row() // n_columns
        beside = (index.siblingAtRow(first * n_columns + at) for at in range(n_columns))
        height = max(self._document(i, width).size().height() for i in beside if i.isValid())
        return QSize(width, int(height) + 2 * (_GAP + _PADDING))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        area = QRectF(option.rect).adjusted(_GAP, _GAP, -_GAP, -_GAP)
        painter.save()
        painter.setPen(GREY)
        if option.state & QStyle.State_Selected:
            highlight = option.palette.highlight().color()
            painter.setPen(QPen(highlight, 2))
            painter.setBrush(QColor(*highlight.getRgb()[:3], 35))
        painter.drawRect(area)
        stripe = QRectF(area.x(), area.y(), _STRIPE, area.height())
        painter.fillRect(stripe, self.parent().colors[index.row()])
        painter.translate(area.x() + _STRIPE + _PADDING, area.y() + _PADDING)
        context = QAbstractTextDocumentLayout.PaintContext()
        context.palette = option.palette
        document = self._document(index, option.rect.width())
        document.documentLayout().draw(painter, context)
        painter.restore()
