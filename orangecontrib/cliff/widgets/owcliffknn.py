"""The CLIFF kNN widget."""

from functools import partial
from html import escape

from Orange.base import Learner, Model
from Orange.data import Table
from Orange.preprocess import Preprocess
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.utils.widgetpreview import WidgetPreview
from Orange.widgets.widget import Input, Msg, Output

from orangecontrib.cliff import CLIFFLearner
from orangecontrib.cliff.widgets import icon_path
from orangecontrib.cliff.widgets.shared.base import Job, counted
from orangecontrib.cliff.widgets.shared.controls import (
    Form,
    SelectingWidget,
    as_share,
    describe_kept,
    describe_selection,
    note,
)


class OWCLIFFkNN(SelectingWidget):
    """A learner that selects prototypes and lets the nearest vote."""

    name = "CLIFF kNN"
    description = "Classify by the nearest of a few prototypes."
    icon = icon_path("CLIFFkNN")
    priority = 40
    keywords = "cliff knn, nearest neighbours, nearest neighbors, prototype, learner, classifier"

    class Inputs(SelectingWidget.Inputs):
        preprocessor = Input("Preprocessor", Preprocess)

    class Outputs:
        learner = Output("Learner", Learner, default=True, dynamic=False)
        model = Output("Model", Model, dynamic=False)
        prototypes = Output("Prototypes", Table)

    class Information(SelectingWidget.Information):
        fewer = Msg("There are more neighbours than prototypes, so {} will vote.")

    learner_name = Setting("", schema_only=True)
    method = Setting("coverage")
    keep_percent = Setting(15.0)
    n_neighbors = Setting(1)
    weigh_features = Setting(True)

    fitted_outputs = ("prototypes",)
    want_main_area = False
    resizing_enabled = False
    preprocessor: Preprocess | None = None

    def setup_gui(self) -> None:
        """Create the controls."""
        gui.lineEdit(
            self.controlArea,
            self,
            "learner_name",
            box="Name",
            placeholderText=self.name,
            tooltip="How other widgets will call this learner and its model.",
            callback=self.settings_changed,
        )
        self.add_selection_form()
        form = Form(self, "Vote")
        tip = "How many prototypes vote. They are chosen for one, so more rarely helps."
        form.spin("n_neighbors", "Neighbours:", 1, 100, tip)
        tip = (
            "Features with a higher SBBR gain count for more in the distance.\n"
            "Turn it off if features matter only in combination."
        )
        form.check("weigh_features", "Weigh features by gain", tip)
        self.headline = note()
        Form(self, "Model").layout.addRow(self.headline)

    @Inputs.preprocessor
    def set_preprocessor(self, preprocessor: Preprocess | None) -> None:
        """Take the steps that precede selection."""
        self.preprocessor = preprocessor

    def send_recipe(self) -> None:
        """Send the Learner."""
        self.learner = CLIFFLearner(
            keep=as_share(self.keep_percent),
            n_neighbors=self.n_neighbors,
            weigh_features=self.weigh_features,
            preprocessors=self.preprocessor,
            **self.selection_options(),
        )
        self.learner.name = self.learner_name or self.name
        self.Outputs.learner.send(self.learner)

    def job(self) -> Job | None:
        """Fit the model."""
        return None if self.data is None else partial(self.learner, self.data)

    def show_found(self) -> None:
        """Say how many rows the model kept."""
        model = self.found
        if model is None:
            self.headline.setText("None; the Learner needs no data." if self.data is None else "")
            self.Information.fewer.clear()
            return
        self.headline.setText(describe_kept(len(model.prototypes), len(model.original_data)))
        is_short = model.n_neighbors < self.learner.n_neighbors
        self.Information.fewer(counted(model.n_neighbors, "prototype"), shown=is_short)

    def send_found(self) -> None:
        """Send the Model and its Prototypes."""
        self.Outputs.model.send(self.found)
        self.Outputs.prototypes.send(self.found and self.found.prototypes)

    def send_report(self) -> None:
        """Report the settings and the model's size."""
        learner = self.learner
        items = [
            ("Name", escape(learner.name)),
            *describe_selection(vars(learner)),
            ("Neighbours", learner.n_neighbors),
            ("Weigh features by gain", "yes" if learner.weigh_features else "no"),
        ]
        self.report_items("Settings", items)
        if self.found:
            self.report_paragraph("Model", self.headline.text())


if __name__ == "__main__":
    WidgetPreview(OWCLIFFkNN).run(Table("iris"))
