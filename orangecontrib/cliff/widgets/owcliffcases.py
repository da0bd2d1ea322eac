"""The CLIFF Cases widget."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from AnyQt.QtCore import QSignalBlocker
from AnyQt.QtWidgets import QFileDialog, QMessageBox
from Orange.base import Learner, Model
from Orange.data import DiscreteVariable, Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.utils.widgetpreview import WidgetPreview
from Orange.widgets.widget import Msg, Output

from orangecontrib.cliff import CaseLearner, CaseModel
from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.export import PRIVACY_NOTE
from orangecontrib.cliff.orange.exporting import export_problem
from orangecontrib.cliff.orange.outputs import count_variable, with_metas
from orangecontrib.cliff.widgets import icon_path
from orangecontrib.cliff.widgets.shared.background import Job
from orangecontrib.cliff.widgets.shared.controls import Form, note, stack
from orangecontrib.cliff.widgets.shared.display import tooltip
from orangecontrib.cliff.widgets.shared.learning import LearnerWidget
from orangecontrib.cliff.widgets.views.cards import CardView

_FORMATS = {"Web page (*.html)": ".html", "Workbook (*.xlsx)": ".xlsx", "SQL query (*.sql)": ".sql"}


class _Found(NamedTuple):
    model: CaseModel
    cases: Table
    data: Table
    owners: Ints


def _fit(learner: CaseLearner, data: Table, progress: Progress) -> _Found:
    model = learner(data, stage(progress, 0, 0.95))
    owners, numbers = model.deciders(data, stage(progress, 0.95, 1)), np.arange(len(model.cases))
    case = DiscreteVariable("Case", [f"Case {at + 1}" for at in numbers])
    sizes = {count_variable("Stands for"): [card.stands_for for card in model.cards]}
    cases = with_metas(model.cases, {case: numbers, **sizes})
    return _Found(model, cases, with_metas(data, {case: owners}), owners)


class OWCLIFFCases(LearnerWidget):
    """A learner whose whole model is a few real rows, shown as cards."""

    name = "CLIFF Cases"
    description = "Predict classes or a number from a few real rows that anyone can read."
    icon = icon_path("CLIFFCases")
    priority = 5
    keywords = "cliff cases, prototype, learner, classifier, regression, segments, explain, export"

    class Outputs:
        learner = Output("Learner", Learner, default=True, dynamic=False)
        model = Output("Model", Model, dynamic=False)
        # Unless they are explicit, a first drag to Test and Score links one and not the Learner.
        cases = Output("Cases", Table, explicit=True)
        data = Output("Data", Table, explicit=True)
        selected_data = Output("Selected Data", Table, explicit=True)

    class Error(LearnerWidget.Error):
        not_exported = Msg("{}")

    #: The most cases to keep; 0 finds the number.
    count = Setting(0)
    #: The selected cases, by their rows' numbers, so that a selection never moves to other cases.
    selection = Setting([], schema_only=True)

    fitted_outputs = ("cases",)
    window_size = 1160, 740
    _export_path = str(Path.home() / "cases.html")

    def setup_gui(self) -> None:
        """Create the controls and the view."""
        self.add_name_control()
        tip = "Auto keeps the cases that improve the predictions. Each class needs at least one."
        spin = Form(self, "Model").spin("count", "Cases:", 0, 1000, tip)
        spin.setSpecialValueText("Auto")
        spin.setPrefix("at most ")
        box = gui.vBox(self.controlArea, "Use it without Orange")
        tip = "Saves the model as a web page, a workbook or an SQL query that predicts as it does."
        self.export_button = gui.button(
            box, self, "Export…", self.export, autoDefault=False, tooltip=tip
        )
        box.layout().addWidget(note(PRIVACY_NOTE))
        self.headline, self.cards, self.costs = note(), CardView(), CostView()
        stack(self.mainArea, self.headline, self.cards)
        self.mainArea.layout().addWidget(self.costs)
        self.cards.itemSelectionChanged.connect(self._selection_changed)

    def create_learner(self) -> CaseLearner:
        """Return the learner."""
        return CaseLearner(self.count or "auto", self.preprocessor)

    def job(self) -> Job | None:
        """Fit the model, and find each row's case."""
        return None if self.data is None else partial(_fit, self.learner, self.data)

    def show_found(self) -> None:
        """Show the cards, and select those that were selected."""
        self.Error.not_exported.clear()
        self.export_button.setEnabled(self.found is not None)
        with QSignalBlocker(self.cards):
            self.cards.clear()
            if self.found:
                model = self.found.model
                self.headline.setText(model.description.summary)
                self.cards.show_model(model)
                for at, number in enumerate(model.row_numbers):
                    self.cards.item(at).setSelected(number in self.selection)
        self._show_costs()

    def _selection_changed(self) -> None:
        self.selection = [self.found.model.row_numbers[at] for at in self.cards.selected()]
        self._show_costs()
        self._send_selected()

    def _show_costs(self) -> None:
        selected, current = self.cards.selected(), self.cards.currentRow()
        if not selected:
            self.costs.clear("Select a card to see what its values cost." * bool(self.found))
            return
        case = current if current in selected else selected[0]
        self.costs.show_case(self.found.model.description, case, self.cards.colors[case])

    def send_found(self) -> None:
        """Send the Model, its Cases, and the rows with their cases."""
        self.Outputs.model.send(self.found and self.found.model)
        self.Outputs.cases.send(self.found and self.found.cases)
        self.Outputs.data.send(self.found and self.found.data)
        self._send_selected()

    def _send_selected(self) -> None:
        owners = self.found.owners if self.found else ()
        rows = np.flatnonzero(np.isin(owners, self.cards.selected()))
        self.Outputs.selected_data.send(self.found.data[rows] if len(rows) else None)

    def export(self) -> None:
        """Ask for a file, and write the model to it."""
        model, show_error = self.found.model, self.Error.not_exported
        show_error.clear()
        if problem := export_problem(model):
            show_error(problem)
            return
        filters = sorted(_FORMATS, key=lambda each: not self._export_path.endswith(_FORMATS[each]))
        name, chosen = QFileDialog.getSaveFileName(
            self, "Export the Model", self._export_path, ";;".join(filters)
        )
        if not name:
            return
        if Path(name).suffix.lower() not in _FORMATS.values():
            name += _FORMATS[chosen]
            # The dialog has only checked the name as it was typed.
            if Path(name).exists() and not self._may_replace(Path(name)):
                return
        self._export_path = name
        try:
            model.export(self._export_path, table=model.original_data.name or "data")
        except (OSError, ValueError) as error:
            show_error(str(error))

    def _may_replace(self, path: Path) -> bool:
        buttons = QMessageBox.Yes | QMessageBox.No
        text = tooltip(f"{path.name} already exists. Replace it?")
        answer = QMessageBox.question(self, "Export the Model", text, buttons, QMessageBox.No)
        return bool(answer == QMessageBox.Yes)

    def send_report(self) -> None:
        """Report the settings and the cards, which have the headline above them."""
        self.report_items("Settings", self.applied)
        if self.found:
            model = self.found.model
            self.report_raw("Model", model.description.as_html(model.case_names))


if __name__ == "__main__":
    WidgetPreview(OWCLIFFCases).run(Table("heart_disease"))
