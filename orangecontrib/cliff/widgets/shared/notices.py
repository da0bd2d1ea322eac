"""Messages about the user's data."""

from Orange.data import Table
from Orange.widgets.widget import OWWidget

from orangecontrib.cliff.columns.notices import Notices
from orangecontrib.cliff.compat.messages import keep_messages_plain
from orangecontrib.cliff.tables.notices import notices_of


class DataNotices:
    """Adds messages about misread data to a widget, and keeps all its messages plain text."""

    def __init__(self, widget: OWWidget) -> None:
        # Split classes spoil every result, while a split category only costs a little.
        widget.Warning.add_message("alike_classes")
        widget.Warning.add_message("identifiers")
        widget.Warning.add_message("wild_values")
        widget.Information.add_message("alike_categories")
        widget.Information.add_message("misread")
        keep_messages_plain(widget)
        self._messages = (
            widget.Warning.alike_classes,
            widget.Information.alike_categories,
            widget.Information.misread,
            widget.Warning.identifiers,
            widget.Warning.wild_values,
        )
        self._data: Table | None = None
        self._notices, self._is_plain = Notices(), False

    def show(self, data: Table | None, plain_distance: bool = False) -> None:
        """Show the notices for a table, or clear them. The arguments are those of `notices_of`."""
        if data is not self._data or plain_distance != self._is_plain:
            self._data, self._is_plain = data, plain_distance
            self._notices = Notices() if data is None else notices_of(data, plain_distance)
        for message, text in zip(self._messages, self._notices, strict=True):
            message(text, shown=bool(text))
