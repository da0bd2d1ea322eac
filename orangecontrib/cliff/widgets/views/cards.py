"""The cases' cards, side by side."""

from collections.abc import Sequence

from AnyQt.QtCore import QModelIndex, QRectF, QSize, Qt
from AnyQt.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QPainter,
    QPen,
    QResizeEvent,
    QStandardItem,
    QStandardItemModel,
    QTextDocument,
)
from AnyQt.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from orangecontrib.cliff.export.description import CardText, card_html
from orangecontrib.cliff.widgets.shared.display import GREY

_HTML, _COLOR = Qt.UserRole, Qt.UserRole + 1
_GAP, _STRIPE, _PADDING = 4, 6, 4
# A card is at least as wide as this many letters.
_LETTERS = 38


class CardList(QListView):
    """Cards in as many columns as fit. Several can be selected."""

    def __init__(self) -> None:
        super().__init__(
            flow=QListView.LeftToRight,
            resizeMode=QListView.Adjust,
            selectionMode=QListView.ExtendedSelection,
            editTriggers=QListView.NoEditTriggers,
            verticalScrollMode=QListView.ScrollPerPixel,
            verticalScrollBarPolicy=Qt.ScrollBarAlwaysOn,
            horizontalScrollBarPolicy=Qt.ScrollBarAlwaysOff,
            toolTip="Select a case to see its costs, and to send its rows to Selected Data.",
        )
        self.setWrapping(True)
        self.setModel(QStandardItemModel(self))
        self.setItemDelegate(_CardDelegate(self))

    @property
    def n_columns(self) -> int:
        """How many cards go side by side."""
        least = _LETTERS * self.fontMetrics().averageCharWidth()
        return int(max(min(self.viewport().width() // least, self.model().rowCount()), 1))

    def show_cards(self, cards: Sequence[CardText], colors: Sequence[QColor]) -> None:
        """Replace the cards."""
        self.model().clear()
        for card, color in zip(cards, colors, strict=True):
            # The plain text is for screen readers.
            item = QStandardItem("\n".join([*card[:3], *card.traits, card.lesser, card.check]))
            item.setData(card_html(card), _HTML)
            item.setData(color, _COLOR)
            self.model().appendRow(item)

    def selected(self) -> list[int]:
        """Return the positions of the selected cards."""
        return sorted(index.row() for index in self.selectedIndexes())

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Share the new width among the cards."""
        super().resizeEvent(event)
        self.scheduleDelayedItemsLayout()


class _CardDelegate(QStyledItemDelegate):
    def _document(self, index: QModelIndex, width: int) -> QTextDocument:
        document = QTextDocument()
        document.setDefaultFont(self.parent().font())
        document.setIndentWidth(16)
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
        painter.fillRect(QRectF(area.x(), area.y(), _STRIPE, area.height()), index.data(_COLOR))
        painter.translate(area.x() + _STRIPE + _PADDING, area.y() + _PADDING)
        context = QAbstractTextDocumentLayout.PaintContext()
        context.palette = option.palette
        document = self._document(index, option.rect.width())
        document.documentLayout().draw(painter, context)
        painter.restore()
