"""A case model as it is printed, with parts that can be selected."""

from AnyQt.QtCore import Qt, QUrl
from AnyQt.QtCore import pyqtSignal as Signal
from AnyQt.QtGui import QPalette
from AnyQt.QtWidgets import QApplication, QTextBrowser

from orangecontrib.cliff.core.cases.description import Printout
from orangecontrib.cliff.core.cases.printing import as_html


class CardView(QTextBrowser):
    """Shows a printout. `selected` holds the addresses that `as_html` describes."""

    #: Emitted when the user has changed `selected`.
    selection_changed = Signal()

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.printout: Printout | None = None
        self.selected: list[str] | None = None
        self.anchorClicked.connect(self._clicked)

    def show_printout(self, printout: Printout | None, selected: list[str] | None = None) -> None:
        """Show a model, or none. Its parts can be selected unless `selected` is None."""
        self.printout = printout
        self.selected = selected
        ink = self.palette().color(QPalette.Text).name()
        self.document().setDefaultStyleSheet(f"a {{ color: {ink}; text-decoration: none }}")
        place = self.verticalScrollBar().value()
        self.setHtml("" if printout is None else as_html(printout, selected))
        self.verticalScrollBar().setValue(place)

    def _clicked(self, url: QUrl) -> None:
        address = url.toString()
        before = set(self.selected or ())
        if not QApplication.keyboardModifiers() & (Qt.ControlModifier | Qt.ShiftModifier):
            before &= {address} if len(before) == 1 else set()
        self.show_printout(self.printout, sorted(before ^ {address}))
        self.selection_changed.emit()
