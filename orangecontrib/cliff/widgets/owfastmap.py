"""The FastMap widget."""

from functools import partial
from typing import Any, NamedTuple

from Orange.data import Table
from Orange.misc import DistMatrix
from Orange.preprocess import Preprocess
from Orange.widgets.settings import Setting
from Orange.widgets.utils.widgetpreview import WidgetPreview
from Orange.widgets.widget import Input, Msg, Output

from orangecontrib.cliff import Embedding, FastMap, ProjectFastMap
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.steps import chain
from orangecontrib.cliff.widgets import icon_path
from orangecontrib.cliff.widgets.shared.base import BackgroundWidget, Job, counted
from orangecontrib.cliff.widgets.shared.controls import Form, Option, add_to, note
from orangecontrib.cliff.widgets.views.components import MAX_POINTS, ComponentView

_METRICS = {
    "euclidean": Option("Euclidean", "Enough components keep it exactly."),
    "manhattan": Option("Manhattan", "Sums differences, so one large one counts for less."),
    "cosine": Option("Cosine", "Compares directions, not lengths. Use it for word counts."),
}


class _Found(NamedTuple):
    projector: FastMap
    embedding: Embedding
    annotated: Table
    pivots: Table


def _project(projector: FastMap, data: Table | DistMatrix, progress: Progress) -> _Found:
    found = projector.embed(data, progress)
    return _Found(projector, found, found.annotated, found.pivots)


class OWFastMap(BackgroundWidget):
    """Projects rows with FastMap and plots them."""

    name = "FastMap"
    description = "Project wide or mixed data onto a few axes that keep its distances."
    icon = icon_path("FastMap")
    priority = 30
    keywords = "fastmap, projection, embedding, dimensionality reduction, mds, pca, cliff"

    class Inputs(BackgroundWidget.Inputs):
        preprocessor = Input("Preprocessor", Preprocess)
        distances = Input("Distances", DistMatrix)

    class Outputs:
        transformed_data = Output("Transformed Data", Table, default=True)
        annotated_data = Output("Data", Table)
        pivots = Output("Pivots", Table)
        preprocessor = Output("Preprocessor", Preprocess, dynamic=False)

    class Warning(BackgroundWidget.Warning):
        data_ignored = Msg("Data is ignored while Distances is connected. Remove one of the two.")

    class Information(BackgroundWidget.Information):
        fewer = Msg("No distance is left after {}.")
        matrix = Msg(
            "A distance matrix cannot place new rows, so no Preprocessor is sent.\n"
            "To get one, connect Data instead and choose the distance here."
        )

    n_components = Setting(2)
    metric_name = Setting("euclidean")  # "metric" would hide a method of QWidget
    normalize = Setting(True)
    seed = Setting(0)

    graph_name = "view.plotItem"
    preprocessor: Preprocess | None = None
    distances: DistMatrix | None = None

    def setup_gui(self) -> None:
        """Create the controls and the view."""
        form = Form(self, "Projection")
        form.spin("n_components", "Components:", 1, 1000, "The most axes to find.")
        form.spin("seed", "Seed:", 0, 10**6, "Another seed may find other pivots.")
        form = Form(self, "Distance")
        form.choice("metric_name", "Metric:", _METRICS, advise=True)
        tip = "Divide numeric differences by the feature's range, so that units do not matter."
        form.check("normalize", "Normalize features", tip)
        self._distance_box = form.box
        self.headline, self.view = note(), ComponentView()
        add_to(self.mainArea, self.headline, self.view)

    @Inputs.distances
    def set_distances(self, distances: DistMatrix | None) -> None:
        """Take a matrix to project instead of the data."""
        self.distances = distances
        self.forget()

    @Inputs.preprocessor
    def set_preprocessor(self, preprocessor: Preprocess | None) -> None:
        """Take the steps that precede ours in the Preprocessor output."""
        self.preprocessor = preprocessor

    def _arguments(self) -> tuple[Any, ...]:
        return self.n_components, self.normalize, self.seed, self.metric_name

    def send_recipe(self) -> None:
        """Send the Preprocessor, unless a matrix is projected."""
        by_matrix = self.distances is not None
        self._distance_box.setDisabled(by_matrix)
        self.Information.matrix(shown=by_matrix)
        self.Warning.data_ignored(shown=by_matrix and self.data is not None)
        step = ProjectFastMap(*self._arguments())
        self.Outputs.preprocessor.send(None if by_matrix else chain(self.preprocessor, step))

    def job(self) -> Job | None:
        """Project the matrix, or else the data."""
        source = self.data if self.distances is None else self.distances
        return None if source is None else partial(_project, FastMap(*self._arguments()), source)

    def show_found(self) -> None:
        """Plot the rows and say how much distance is kept."""
        found = self.found.embedding if self.found else None
        self.view.set_embedding(found)
        if found is None:
            self.headline.clear()
            self.Information.fewer.clear()
            return
        kept = 100 * found.distance_kept
        components = counted(len(kept), "component")
        text = f"Distance kept by {components}: {kept[-1]:.1f} %"
        if len(kept) > 2:
            text += f" (by the two shown: {kept[1]:.1f} %)"
        if len(found.data) > MAX_POINTS:
            text += f". The plot shows {MAX_POINTS:,} of {len(found.data):,} rows."
        self.headline.setText(text)
        self.Information.fewer(components, shown=len(kept) < self.found.projector.n_components)

    def send_found(self) -> None:
        """Send the Tables."""
        found = self.found
        self.Outputs.transformed_data.send(found and found.embedding.transformed)
        self.Outputs.annotated_data.send(found and found.annotated)
        self.Outputs.pivots.send(found and found.pivots)

    def send_report(self) -> None:
        """Report the settings, the distance kept and the plot."""
        used = self.found.projector if self.found else FastMap(*self._arguments())
        distance = _METRICS[used.metric].label + ", normalized" * used.normalize
        items = [
            ("Components", used.n_components),
            ("Seed", used.random_state),
            ("Distance", distance if self.distances is None else "from the input matrix"),
        ]
        self.report_items("Settings", items)
        if self.found:
            self.report_plot()
            self.report_caption(self.headline.text())


if __name__ == "__main__":
    WidgetPreview(OWFastMap).run(Table("zoo"))
