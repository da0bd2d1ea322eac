"""The FastMap widget."""

from functools import partial
from html import escape
from typing import Any, NamedTuple

import numpy as np
from AnyQt.QtWidgets import QComboBox
from Orange.data import Table, Variable
from Orange.misc import DistMatrix
from Orange.preprocess import Preprocess
from Orange.widgets import gui
from Orange.widgets.settings import DomainContextHandler, Setting, SettingProvider
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.visualize.utils.widget import OWDataProjectionWidget
from Orange.widgets.widget import Input, Msg, Output

from orangecontrib.cliff import Embedding, FastMap, ProjectFastMap
from orangecontrib.cliff.compat.gui import OrangeProjection
from orangecontrib.cliff.core.arrays import Bools, Floats
from orangecontrib.cliff.core.fields import counted
from orangecontrib.cliff.core.projection import pivot_differences
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.orange.inputs import features_of, items_of
from orangecontrib.cliff.orange.steps import chain
from orangecontrib.cliff.widgets import icon_path
from orangecontrib.cliff.widgets.shared.background import BackgroundMixin, CurrentDefaults, Job
from orangecontrib.cliff.widgets.shared.controls import Form, Option, note, stack
from orangecontrib.cliff.widgets.views.components import (
    ComponentGraph,
    DistanceKeptChart,
    describe_axis,
    drawable,
    look_column,
)
from orangecontrib.cliff.widgets.views.marked_rows import Marked, mark, pack, unpack

_TIPS = {
    "attr_color": "The column that colours the points.",
    "attr_shape": "The column that shapes the points.",
    "attr_size": "The column that sizes the points.",
    "attr_label": "The column that labels the points.",
}

_METRICS = {
    "euclidean": Option("Euclidean", "Enough components keep it exactly."),
    "manhattan": Option("Manhattan", "Sums differences, so one large one counts for less."),
    "cosine": Option("Cosine", "Compares directions, not lengths. Use it for word counts."),
}
# The chart looks ahead to this many components, if the data is small enough for that to be quick.
_AHEAD, _AHEAD_CELLS = 10, 2_000_000


class _Handler(CurrentDefaults, DomainContextHandler):
    """Remembers the points' looks for each domain, and forgets an older version's defaults."""


class _Map(NamedTuple):
    """A projection, FastMap's arguments for it, the chart's shares, and each axis in words."""

    arguments: tuple[Any, ...]
    embedding: Embedding
    shares: Floats
    axes: list[str]


class _Found(NamedTuple):
    map: _Map
    marked: Marked
    pivots: Table


def _project(arguments: tuple[Any, ...], source: Table | DistMatrix, progress: Progress) -> _Map:
    n_components, *others = arguments
    is_quick = isinstance(source, DistMatrix) or source.X.size <= _AHEAD_CELLS
    split = 0.3 if is_quick and n_components < _AHEAD else 1
    ahead = embedding = FastMap(*arguments).embed(source, stage(progress, 0, split))
    if split < 1:
        ahead = FastMap(_AHEAD, *others).embed(source, stage(progress, split, 1))
    pivots, x = embedding.pivot_indices, embedding.transformed.X
    # A matrix need not have come from the features of its rows.
    differences: list[Any] = [()] * len(pivots)
    if isinstance(source, Table):
        differences = pivot_differences(features_of(source), pivots, x, normalize=others[0])
    axes = [describe_axis(embedding, *each) for each in enumerate(differences)]
    return _Map(arguments, embedding, ahead.distance_kept, axes)


def _run(project: Job, selection: bytes | None, always_marks: bool, progress: Progress) -> _Found:
    found = project(progress)
    rows = found.embedding.annotated
    groups = unpack(selection, len(rows))
    if groups is None and not always_marks:
        return _Found(found, Marked(None, rows), found.embedding.pivots)
    marked = mark(rows, np.zeros(len(rows), dtype=np.uint8) if groups is None else groups)
    return _Found(found, marked, found.embedding.pivots)


class OWFastMap(BackgroundMixin, OrangeProjection):
    """Projects rows with FastMap and plots them."""

    name = "FastMap"
    description = "Project wide or mixed data onto a few axes that keep its distances."
    icon = icon_path("FastMap")
    priority = 30
    keywords = "fastmap, projection, embedding, dimensionality reduction, mds, pca, cliff"

    class Inputs(OWDataProjectionWidget.Inputs):
        preprocessor = Input("Preprocessor", Preprocess)
        distances = Input("Distances", DistMatrix)

    class Outputs:
        transformed_data = Output("Transformed Data", Table, default=True)
        selected_data = Output("Selected Data", Table)
        annotated_data = Output("Data", Table)
        pivots = Output("Pivots", Table)
        preprocessor = Output("Preprocessor", Preprocess, dynamic=False)

    class Error(BackgroundMixin.Error, OWDataProjectionWidget.Error):
        pass

    class Warning(BackgroundMixin.Warning, OWDataProjectionWidget.Warning):
        data_ignored = Msg("Data is ignored while Distances is connected. Remove one of the two.")

    class Information(BackgroundMixin.Information, OWDataProjectionWidget.Information):
        fewer = Msg("No distance is left after {}.")
        matrix = Msg(
            "A distance matrix cannot place new rows, so no Preprocessor is sent.\n"
            "To get one, connect Data instead and choose the distance here."
        )

    settingsHandler = _Handler()
    GRAPH_CLASS = ComponentGraph
    graph = SettingProvider(ComponentGraph)
    # Apply Automatically covers the selection too, so Orange's second switch is no setting here.
    auto_commit = True
    settings_version = 2
    n_components = Setting(2)
    metric_name = Setting("euclidean")  # "metric" would hide a method of QWidget
    normalize = Setting(True)
    seed = Setting(0)
    #: The components on the two axes, counted from 0.
    shown_components = Setting((0, 1), schema_only=True)
    #: Whether the Data output has the meta "Selected" even while nothing is selected.
    always_marks = Setting(True, schema_only=True)

    input_data: Table | None = None
    preprocessor: Preprocess | None = None
    distances: DistMatrix | None = None
    # What the plot shows, and what the Preprocessor output was made of.
    _drawn: _Map | None = None
    _recipe: tuple[Any, ...] | None = None
    _axes: tuple[int, ...] = ()
    _xy: Floats | None = None
    _unit = 1.0

    @classmethod
    def migrate_settings(cls, settings: dict[str, Any], version: int | None) -> None:
        """Keep the Data output of a workflow from 0.1.0 as it was, until rows are selected."""
        if version == 1:
            settings["always_marks"] = False

    def __init__(self) -> None:
        #: The selected rows, packed by `pack`.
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

    def add_controls(self) -> None:
        """Create the controls that precede Orange's own, and the chart below the plot."""
        form = Form(self, "Projection")
        form.spin("n_components", "Components:", 1, 1000, "The most axes to find.")
        form.spin("seed", "Seed:", 0, 10**6, "Another seed may find other pivots.")
        form.choice("metric_name", "Metric:", _METRICS)
        tip = "Divide numeric differences by the feature's range, so that units do not matter."
        form.check("normalize", "Normalize features", tip)
        form = Form(self, "Axes")
        self.axis_combos = []
        for label, way in ("Axis x:", "horizontal"), ("Axis y:", "vertical"):
            combo = QComboBox(toolTip=f"The component on the {way} axis.")
            combo.activated.connect(self._axes_chosen)
            form.layout.addRow(label, combo)
            self.axis_combos.append(combo)

        self.headline, self.chart = note(), DistanceKeptChart()
        self.chart.chosen.connect(self.controls.n_components.setValue)
        self.mainArea.layout().addWidget(stack(None, self.headline, self.chart))
        self.mainArea.layout().setStretch(0, 1)

    @OWDataProjectionWidget.Inputs.data
    @check_sql_input
    def set_data(self, data: Table | None) -> None:
        """Take the data."""
        is_new, self.input_data = data is not self.input_data, data
        if is_new and self.distances is None:
            self.set_rows(data)

    @Inputs.distances
    def set_distances(self, distances: DistMatrix | None) -> None:
        """Take a matrix to project instead of the data."""
        self.distances = distances
        self.set_rows(self.input_data if distances is None else items_of(distances))

    @Inputs.preprocessor
    def set_preprocessor(self, preprocessor: Preprocess | None) -> None:
        """Take the steps that precede ours in the Preprocessor output."""
        self.preprocessor, self._recipe = preprocessor, None

    def uses_plain_distance(self) -> bool:
        """Tell whether the rows are measured here, and not given as a matrix."""
        return self.distances is None

    def _arguments(self) -> tuple[Any, ...]:
        return self.n_components, self.normalize, self.seed, self.metric_name

    def send_recipe(self) -> None:
        """Send the Preprocessor if it has changed, or None while a matrix is projected."""
        by_matrix = self.distances is not None
        self.controls.metric_name.setDisabled(by_matrix)
        self.controls.normalize.setDisabled(by_matrix)
        self.Information.matrix(shown=by_matrix)
        self.Warning.data_ignored(shown=by_matrix and self.input_data is not None)
        if self._recipe != (recipe := (by_matrix, self._arguments())):
            self._recipe, step = recipe, ProjectFastMap(*self._arguments())
            self.Outputs.preprocessor.send(None if by_matrix else chain(self.preprocessor, step))

    def job(self) -> Job | None:
        """Project the matrix, or else the data, unless that is done; then mark the selection."""
        source = self.input_data if self.distances is None else self.distances
        if source is None:
            return None
        drawn = self._drawn
        is_done = drawn is not None and drawn.arguments == self._arguments()
        project = (lambda _: drawn) if is_done else partial(_project, self._arguments(), source)
        return partial(_run, project, self.selection, self.always_marks)

    def show_found(self) -> None:
        """Plot the rows, unless only the selection has changed."""
        found = self.found.map if self.found else None
        if found is not None and found is self._drawn:
            return
        self._drawn = found
        names = [var.name for var in found.embedding.transformed.domain.attributes] if found else []
        for combo in self.axis_combos:
            combo.clear()
            combo.addItems(names)
            combo.setEnabled(len(names) > 1)
        self.chart.show_shares(found.shares if found else np.zeros(0), len(names))
        is_short = found is not None and len(names) < found.arguments[0]
        self.Information.fewer(counted(len(names), "component"), shown=is_short)
        self._show_axes()

    def _axes_chosen(self) -> None:
        x, y = (combo.currentIndex() for combo in self.axis_combos)
        # Choosing the other axis's component swaps the two.
        self.shown_components = self._axes[::-1] if x == y else (x, y)
        self._show_axes()

    def _show_axes(self) -> None:
        self._axes, self._xy = (), None
        if self._drawn is not None:
            x = self._drawn.embedding.transformed.X
            # Components that no longer exist give way to the first ones.
            wanted = dict.fromkeys([*self.shown_components, 0, 1])
            self._axes = tuple(each for each in wanted if each < x.shape[1])[:2]
            xy = np.zeros((len(x), 2))
            xy[:, : len(self._axes)] = x[:, self._axes]
            self._xy, self._unit = drawable(xy)
        for combo, component in zip(self.axis_combos, (*self._axes, -1, -1), strict=False):
            combo.setCurrentIndex(component)
        self.redraw()

    def setup_plot(self) -> None:
        """Draw new inputs; Orange calls it before the job has placed them."""
        self.redraw()

    def redraw(self) -> None:
        """Draw everything anew, and say what the axes run between and how much is shown."""
        self.graph.reset_graph()
        self.graph.selection = unpack(self.selection, self.graph.n_valid)
        self.graph.update_selection_colors()
        if self.graph.label_only_selected:
            self.graph.update_labels()
        text = ""
        if self._drawn is not None:
            kept, graph = self._drawn.embedding.distance_kept, self.graph
            text = "".join(f"{self._drawn.axes[each]}\n" for each in self._axes)
            text += "The distances are those of the input matrix.\n" * (self.distances is not None)
            text += f"Distance kept by {counted(len(kept), 'component')}: {100 * kept[-1]:.1f} %"
            if graph.n_shown < graph.n_valid:
                text += f". The plot shows {graph.n_shown:,} of {graph.n_valid:,} rows."
        self.headline.setText(text)

    def get_embedding(self) -> Floats | None:
        """Return each row's place in the plot."""
        return self._xy

    def axis_titles(self) -> list[str]:
        """Return the titles of the axes in use, as HTML."""
        unit = "" if self._unit == 1 else f" / {self._unit:.3g}"
        return [escape(self.axis_combos[0].itemText(each)) + unit for each in self._axes]

    def pivot_points(self) -> tuple[list[str], Floats]:
        """Return the names and places of the pivots of the components shown."""
        assert self._drawn is not None
        assert self._xy is not None
        rows = self._drawn.embedding.pivot_indices[list(self._axes)].ravel()
        return [f"{each + 1}{end}" for each in self._axes for end in "ab"], self._xy[rows]

    def send_found(self) -> None:
        """Send the Tables that have changed."""
        found, outputs = self.found, self.Outputs
        self.send_changed(outputs.transformed_data, found and found.map.embedding.transformed)
        self.send_changed(outputs.selected_data, found and found.marked.selected)
        self.send_changed(outputs.annotated_data, found and found.marked.annotated)
        self.send_changed(outputs.pivots, found and found.pivots)

    def report_found(self) -> None:
        """Report the plot, as Orange does."""
        OWDataProjectionWidget.send_report(self)

    def selection_changed(self) -> None:
        """Remember the selection, and send it now or when Apply is pressed."""
        groups = self.graph.selection
        self.selection = None if groups is None or not groups.any() else pack(groups)
        self.commit.deferred()
