"""What a widget shows about its wiring: the warnings, and the bar with the Rewire button."""

from AnyQt.QtCore import Qt
from AnyQt.QtGui import QColor, QPainter, QPaintEvent
from AnyQt.QtWidgets import QHBoxLayout, QLabel, QPushButton, QSizePolicy, QWidget
from Orange.widgets.widget import Msg, OWWidget

from .faults import Fault
from .graph import Node, output_of

# Translucent tints read well in both light and dark themes.
_AMBER, _GREEN = QColor(255, 180, 0, 50), QColor(60, 180, 120, 50)


class WiringWarnings(OWWidget.Warning):
    """The base of a watched widget's `Warning` class, with a message for each fault."""

    leak = Msg(
        "The scores in Test and Score will be misleading: {}.\n"
        "This widget has seen the classes of the rows that are tested there.\n{}"
    )
    no_effect = Msg(
        "This widget has no effect on Test and Score: {}.\n"
        "Test and Score trains on its own data, and refits only learners and preprocessors.\n{}"
    )
    wrong_model = Msg(
        "The model is not the one that these prototypes were chosen for: {}.\n"
        "Given the prototypes as its data, a learner measures in other units or selects twice.\n"
        "Give the learner the original data and this widget's Preprocessor."
    )
    learner_fails = Msg(
        "A learner fails behind this Preprocessor: link it to Test and Score instead.\n"
        "Some learners drop their own handling of gaps, categories and numbers when they are "
        "given a Preprocessor."
    )
    new_data = Msg("{}")


def show_warnings(warnings: WiringWarnings, node: Node, faults: set[Fault]) -> list[str]:
    """Show the warnings for a node's faults, clear the others, and return their first lines."""
    if honest := output_of(node, "preprocessor") or output_of(node, "learner"):
        cure = f"use the {honest.name} output instead"
        how = f"Give it the original data and the {honest.name}, which is refitted in each fold."
    else:
        cure = "test on rows that this widget has not seen"
        how = (
            "Split the data first. Give Test and Score this widget's output for one part as Data, "
            "and the untouched other part as Test Data."
        )
    messages = {fault: getattr(warnings, fault.name.lower()) for fault in Fault}
    for fault, message in messages.items():
        message(cure, how, shown=fault in faults)
    return [str(each).splitlines()[0] for each in messages.values() if each.is_shown()]


class RewireBar(QWidget):
    """A strip with a text and the Rewire button. It is hidden while there is nothing to say."""

    def __init__(self) -> None:
        super().__init__(visible=False)
        self._tint = _AMBER
        self.setSizePolicy(QSizePolicy.Preferred, QSizePolicy.Maximum)
        # The text holds the titles that users gave their widgets, so it is never read as markup.
        self.label = QLabel(wordWrap=True, textFormat=Qt.PlainText)
        self.button = QPushButton("Rewire", autoDefault=False)
        self.button.setToolTip("Mend the links on the canvas. Undo takes it all back in one step.")
        self.close_button = QPushButton("OK", autoDefault=False)
        layout = QHBoxLayout(self)
        layout.addWidget(self.label, 1)
        layout.addWidget(self.button)
        layout.addWidget(self.close_button)

    def tell(self, lines: list[str], offer: bool) -> None:
        """Show some lines, beside the Rewire button if `offer` is set."""
        self.label.setText("\n".join(lines))
        self.button.setVisible(offer)
        self.close_button.setVisible(not offer)
        self._tint = _AMBER if offer else _GREEN
        self.setVisible(bool(lines))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Tint the strip. A style sheet would keep its text from following a change of theme."""
        QPainter(self).fillRect(self.rect(), self._tint)
