"""Orange's projection widget, made fit for background work and for a million rows."""

from typing import Any

import numpy as np
from Orange.data import Table, Variable
from Orange.widgets import gui
from Orange.widgets.settings import DomainContextHandler, SettingProvider
from Orange.widgets.visualize.utils.widget import OWDataProjectionWidget

from orangecontrib.cliff.compat.projection import OrangeProjection
from orangecontrib.cliff.core.arrays import Bools
from orangecontrib.cliff.widgets.views import selection
from orangecontrib.cliff.widgets.views.components import ComponentGraph, look_column

from .base import BackgroundMixin
from .defaults import CurrentDefaults

_TIPS = {
    "attr_color": "The column that colours the points.",
    "attr_shape": "The column that shapes the points.",
    "attr_size": "The column that sizes the points.",
    "attr_label": "The column that labels the points.",
}


class _Handler(CurrentDefaults, DomainContextHandler):
    """Remembers the points' looks for each domain, and forgets an older version's defaults."""


class ProjectionWidget(BackgroundMixin, OrangeProjection, openclass=True):  # type: ignore[call-arg]
    """Shows `data` as points that can be styled and selected."""

    settingsHandler = _Handler()
    GRAPH_CLASS = ComponentGraph
    graph = SettingProvider(ComponentGraph)
    # Apply Automatically covers the selection too, so Orange's second switch is no setting here.
    auto_commit = True

    class Error(BackgroundMixin.Error, OWDataProjectionWidget.Error):
        pass

    class Warning(BackgroundMixin.Warning, OWDataProjectionWidget.Warning):
        pass

    class Information(BackgroundMixin.Information, OWDataProjectionWidget.Information):
        pass

    def __init__(self) -> None:
        #: The selected rows, packed by `selection.pack`.
        self.selection: bytes | None
        self.reported: dict[str, Any] = {}
        self._subset_mask: Bools | None = None
        # Each redraw asks for the same columns many times.
        self._columns: dict[tuple[Variable, int | None], Any] = {}
        OWDataProjectionWidget.__init__(self)
        BackgroundMixin.__init__(self)
        for name, tip in _TIPS.items():
            getattr(self.controls, name).setToolTip(tip)
        self.finish_setup()

    def add_buttons(self) -> None:
        """Create the tools for zooming and selecting, and Apply."""
        gui.rubber(self.controlArea)
        self.gui.box_zoom_select(self.buttonsArea)
        gui.auto_apply(self.buttonsArea, self)

    def set_rows(self, data: Table | None) -> None:
        """Plot other rows once they are placed. The selection stays if they are the same rows."""
        old = self.data
        self.closeContext()
        if old is not None and (data is None or not np.array_equal(old.ids, data.ids)):
            self.selection = None
        self.data: Table | None = data if data is not None and len(data) else None
        self.valid_data = None if self.data is None else np.ones(len(self.data), dtype=bool)
        self._columns, self._subset_mask = {}, None
        self.invalidate_plot()
        self.init_attr_values()
        self.openContext(self.data)
        self.forget()
        self.Information.missing_size.clear()
        self.Information.missing_shape.clear()
        self.enable_controls()

    def handleNewSignals(self) -> None:
        """Mark the subset, and apply new inputs."""
        old, self._subset_mask = self._subset_mask, None
        if self.data is not None and self.subset_data:
            self._subset_mask = np.isin(self.data.ids, self.subset_data.ids)
        is_sample = self.graph.n_shown < self.graph.n_valid
        # A sample is drawn anew, so that it holds the rows of the subset.
        if is_sample and not np.array_equal(old, self._subset_mask):  # type: ignore[arg-type]
            self.invalidate_plot()
        super().handleNewSignals()

    def get_subset_mask(self) -> Bools | None:
        """Tell which rows are in the subset; None if there is no subset."""
        return self._subset_mask

    def get_column(
        self,
        attr: Variable | None,
        filter_valid: bool = True,
        max_categories: int | None = None,
        return_labels: bool = False,
    ) -> Any:
        """Return a column for the points' looks, or its categories."""
        if attr is None:
            return None
        key = attr, max_categories
        if key not in self._columns:
            # Colour, shape and size need three at most.
            self._columns = dict(list(self._columns.items())[-2:])
            self._columns[key] = look_column(self.data, attr, max_categories)
        return self._columns[key][return_labels]

    def setup_plot(self) -> None:
        """Draw new inputs; Orange calls it before the job has placed them."""
        self.redraw()

    def redraw(self) -> None:
        """Draw everything anew, with the selection."""
        self.graph.reset_graph()
        self.graph.selection = selection.unpack(self.selection, self.graph.n_valid)
        self.graph.update_selection_colors()
        if self.graph.label_only_selected:
            self.graph.update_labels()

    def report_found(self) -> None:
        """Report the plot, as Orange does."""
        OWDataProjectionWidget.send_report(self)

    def selection_changed(self) -> None:
        """Remember the selection, and send it now or when Apply is pressed."""
        groups = self.graph.selection
        self.selection = None if groups is None or not groups.any() else selection.pack(groups)
        self.commit.deferred()
