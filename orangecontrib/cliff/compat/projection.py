"""Public names for the private hooks of Orange's projection widget."""

from html import escape

from Orange.data import Variable
from Orange.widgets.visualize.utils.widget import OWDataProjectionWidget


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
