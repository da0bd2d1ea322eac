"""The CLIFF kNN widget."""

from functools import partial

import numpy as np
from Orange.base import Learner, Model
from Orange.data import Table
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Msg, Output

from orangecontrib.cliff import CLIFFLearner, CLIFFModel
from orangecontrib.cliff.core.fields import counted
from orangecontrib.cliff.widgets import icon_path
from orangecontrib.cliff.widgets.shared.background import Job
from orangecontrib.cliff.widgets.shared.controls import Form, describe_kept, note, stack
from orangecontrib.cliff.widgets.shared.display import BLUE, Bar
from orangecontrib.cliff.widgets.shared.learning import LearnerWidget
from orangecontrib.cliff.widgets.shared.selecting import SelectingWidget
from orangecontrib.cliff.widgets.views.column_table import Column, ColumnTable


def _weight_columns(model: CLIFFModel) -> list[Column]:
    variables, weights = model.domain.attributes, model.feature_weights
    return [
        Column("Feature", lambda at: variables[at].name, lambda: [v.name for v in variables]),
        Column(
            "Weight",
            lambda at: f"{weights[at]:.2f}",
            lambda: weights,
            lambda at: Bar(weights[at], BLUE),
            "How much the feature counts in the distance, beside the one that counts most.",
        ),
    ]


class OWCLIFFkNN(SelectingWidget, LearnerWidget):
    """A learner that selects prototypes and lets the nearest vote."""

    name = "CLIFF kNN"
    description = "Classify by the nearest of a few prototypes."
    icon = icon_path("CLIFFkNN")
    priority = 40
    keywords = "cliff knn, nearest neighbours, nearest neighbors, prototype, learner, classifier"

    class Outputs:
        learner = Output("Learner", Learner, default=True, dynamic=False)
        model = Output("Model", Model, dynamic=False)
        # Unless it is explicit, a first drag to Test and Score links this and not the Learner.
        prototypes = Output("Prototypes", Table, explicit=True)

    class Information(SelectingWidget.Information):
        fewer = Msg("There are more neighbours than prototypes, so {} will vote.")

    #: How many prototypes vote; 0 lets them vote by distance.
    n_neighbors = Setting(0)
    weigh_features = Setting(True)
    old_defaults = {"method": "coverage", "n_neighbors": 1}

    fitted_outputs = ("prototypes",)
    window_size = 680, 640

    def setup_gui(self) -> None:
        """Create the controls and the view."""
        self.add_name_control()
        self.add_selection_controls({"n_neighbors": 1, "weigh_features": False})
        self.headline, self.table = note(), ColumnTable(selectionMode=ColumnTable.NoSelection)
        stack(self.mainArea, self.headline, self.table)

    def add_own_form(self) -> None:
        """Add the controls of the vote and the distance."""
        form = Form(self, "Prediction")
        tip = "How many prototypes vote. With Auto, nearer prototypes get larger votes."
        form.spin("n_neighbors", "Neighbours:", 0, 100, tip).setSpecialValueText("Auto")
        tip = (
            "Learns from the classes how much each feature counts, alone and with others.\n"
            "Without it, all features count the same."
        )
        form.check("weigh_features", "Learn the distance", tip)

    def learns_distance(self) -> bool:
        """Tell whether the distance is learned."""
        return bool(self.weigh_features)

    def uses_plain_distance(self) -> bool:
        """Tell whether the distance is not learned."""
        return not self.weigh_features

    def create_learner(self) -> CLIFFLearner:
        """Return the learner."""
        return CLIFFLearner(
            n_neighbors=self.n_neighbors or "auto",
            weigh_features=self.weigh_features,
            preprocessors=self.preprocessor,
            **self.selection_options(),
        )

    def job(self) -> Job | None:
        """Fit the model."""
        return None if self.data is None else partial(self.learner, self.data)

    def show_found(self) -> None:
        """Say how many rows the model kept, and show how much each feature counts."""
        model, asked = self.found, self.learner.n_neighbors if self.found else None
        is_short = isinstance(asked, int) and model.n_neighbors < asked
        self.Information.fewer(is_short and counted(model.n_neighbors, "prototype"), shown=is_short)
        if model is None:
            self.table.show_columns()
            return
        kept = describe_kept(len(model.prototypes), len(model.original_data))
        self.headline.setText(f"{kept} as prototypes.")
        order = np.argsort(-model.feature_weights, kind="stable")
        self.table.show_columns(_weight_columns(model), order)

    def send_found(self) -> None:
        """Send the Model and its Prototypes."""
        self.Outputs.model.send(self.found)
        self.Outputs.prototypes.send(self.found and self.found.prototypes)

    def report_found(self) -> None:
        """Report how much each feature counts."""
        self.report_columns("Features", self.table.model().columns, self.table.model().rows)
