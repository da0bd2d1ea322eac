"""The private hooks of Orange's widgets: plain text in messages, and the projection widget."""

from functools import cache, partial
from html import escape
from typing import Any

from Orange.data import Variable
from Orange.widgets.visualize.utils.widget import OWDataProjectionWidget
from Orange.widgets.widget import Msg, OWWidget
from orangewidget.utils.messagewidget import MessagesWidget


def keep_messages_plain(widget: OWWidget) -> None:
    """Make all of a widget's messages show their text as typed, wherever they appear.

    The widget's status bar shows ``str(message)`` as plain text, but the tooltip of its node on
    the canvas takes ``message.formatted`` for HTML. Orange keeps one string for both, so escaping
    it would spoil the status bar, and not escaping it loses a class such as "<=50K" in the tooltip.
    When there are several messages, the status bar takes the leading one for HTML as well.
    """
    for group in widget.message_groups:
        for message in vars(group).values():
            if isinstance(message, Msg) and not isinstance(message, _TwoForms):
                message.__class__ = _with_two_forms(message.__class__)
    if widget.message_bar is not None:
        widget.message_bar.summarize = partial(_escaped_summary, widget.message_bar)


def _escaped_summary(bar: Any) -> Any:
    summary = MessagesWidget.summarize(bar)
    texts = tuple(message.text for message in bar.messages())
    # The second test fails if a later Orange escapes the text itself.
    if len(texts) > 1 and summary.text.startswith(texts):
        return summary._replace(text=escape(summary.text, quote=False))
    return summary


class _TwoForms:
    """Gives a message's text as it is to `str`, and as HTML to readers of `formatted`."""

    def __str__(self) -> str:
        # A message without fields is its own text, so `str` would call this again.
        return str.__str__(vars(self)["formatted"])

    @property
    def formatted(self) -> str:
        # Qt guesses whether a tooltip is HTML, and the tag leaves it no doubt.
        return "<span>{}</span>".format(escape(str(self), quote=False).replace("\n", "<br/>"))

    @formatted.setter
    def formatted(self, text: str) -> None:
        vars(self)["formatted"] = text


@cache
def _with_two_forms(bound: Any) -> type:
    # Orange binds only messages of its own exact class, so the subclass has to come afterwards.
    return type(bound.__name__, (_TwoForms, bound), {})


class OrangeProjection(OWDataProjectionWidget, openclass=True):  # type: ignore[call-arg]
    """Orange's projection widget. A subclass has `add_controls` and `add_buttons`."""

    def _add_controls(self) -> None:
        self.add_controls()
        super()._add_controls()

    def _add_buttons(self) -> None:
        self.add_buttons()

    def invalidate_plot(self) -> None:
        """Have the plot drawn anew when the inputs have been handled."""
        self._invalidated = True

    @staticmethod
    def _get_caption_var_name(var: Variable | None) -> str | None:
        # Orange would take the name for HTML.
        return None if var is None else escape(var.name)
