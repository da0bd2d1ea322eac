"""The CLIFF Cases widget."""

from collections.abc import Iterator
from functools import partial
from html import escape
from pathlib import Path
from typing import NamedTuple

import numpy as np
from AnyQt.QtWidgets import QFileDialog, QMessageBox
from Orange.base import Learner, Model
from Orange.data import DiscreteVariable, Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Msg, Output

from orangecontrib.cliff import CaseLearner, CaseModel
from orangecontrib.cliff.core.arrays import Bools, Ints, dense
from orangecontrib.cliff.core.cases.printing import addresses
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.export import DIALECTS, PRIVACY_NOTE
from orangecontrib.cliff.orange.exporting import export_problem
from orangecontrib.cliff.orange.matching import Match, classes_like
from orangecontrib.cliff.orange.outputs import count_variable, with_metas
from orangecontrib.cliff.widgets import icon_path
from orangecontrib.cliff.widgets.shared.background import Job
from orangecontrib.cliff.widgets.shared.controls import Form, note, stack
from orangecontrib.cliff.widgets.shared.display import tooltip
from orangecontrib.cliff.widgets.shared.learning import LearnerWidget
from orangecontrib.cliff.widgets.views.cards import CardView
from orangecontrib.cliff.widgets.views.decisions import Decisions

#: Each of the dialog's kinds of file, with its ending and its options.
_FORMATS = {
    "Web page (*.html)": (".html", {}),
    "Workbook (*.xlsx)": (".xlsx", {}),
    **{f"SQL for {name} (*.sql)": (".sql", {"dialect": key}) for key, name in DIALECTS.items()},
}


class _Found(NamedTuple):
    model: CaseModel
    cases: Table
    data: Table
    features: Features
    owners: Ints

    def rows(self, address: str) -> Bools:
        """Tell which rows belong to a part of the printed model."""
        kind, at, *entry = address.split(":")
        if kind == "trait":
            about = self.model.description
            trait = about.mixture.traits[int(at)]
            values = dense(self.features.x[:, trait.feature]).ravel()
            return about.holds(trait, values, *map(int, entry))
        if (self.owners == int(at)).any():
            return np.asarray(self.owners == int(at))
        # The case of a rare class may be no row's first choice.
        classes = classes_like(self.data, self.model.domain.class_var)
        return np.asarray(classes == self.model.cards[int(at)].value)


def _fit(learner: CaseLearner, data: Table, progress: Progress) -> Iterator[_Found]:
    """Yield the model, and then the same with its validated score."""
    model = learner(data, stage(progress, 0, 0.2))
    owners = model.deciders(data)
    numbers = np.arange(len(model.cases))
    case = DiscreteVariable("Case", [f"Case {at + 1}" for at in numbers])
    sizes = {count_variable("Stands for"): [card.stands_for for card in model.cards]}
    cases = with_metas(model.cases, {case: numbers, **sizes})
    features = Match.of_features(data, model).features
    found = _Found(model, cases, with_metas(data, {case: owners}), features, owners)
    yield found
    yield found._replace(model=learner._validated(model, data, stage(progress, 0.2, 1)))


class OWCLIFFCases(LearnerWidget):
    """A learner whose whole model is printed: a scorecard, a few cards or a price list."""

    name = "CLIFF Cases"
    description = "Predict classes or a number by a few traits that anyone can work by hand."
    icon = icon_path("CLIFFCases")
    priority = 5
    keywords = (
        "cliff cases, scorecard, price list, learner, classifier, regression, explain, export"
    )

    class Outputs:
        learner = Output("Learner", Learner, default=True, dynamic=False)
        model = Output("Model", Model, dynamic=False)
        # Unless they are explicit, a first drag to Test and Score links one and not the Learner.
        cases = Output("Cases", Table, explicit=True)
        data = Output("Data", Table, explicit=True)
        selected_data = Output("Selected Data", Table, explicit=True)

    class Error(LearnerWidget.Error):
        not_exported = Msg("{}")

    #: The most cases and traits; 0 finds the number. A limit that suits one table fails on another,
    #: so it does not become the default of the next widget.
    count = Setting(0, schema_only=True)
    traits = Setting(0, schema_only=True)
    #: The name of the class that has a cut-off, if any, and that cut-off.
    cutoff_class = Setting("", schema_only=True)
    cutoff_percent = Setting(50.0, schema_only=True)
    #: The directions, by feature name.
    directions: dict[str, int] = Setting({}, schema_only=True)
    #: The selected parts of the model, by their words, so that a selection never moves to others.
    selected_parts: list[str] = Setting([], schema_only=True)
    #: Release 0.3.0 saved the selected cases' row numbers. Their rows' cases stand in for them.
    selection: list[int] = Setting([], schema_only=True)

    fitted_outputs = ("cases",)
    window_size = 1160, 740
    _export_path = str(Path.home() / "cases")
    _export_format = next(iter(_FORMATS))

    def setup_gui(self) -> None:
        """Create the controls and the view."""
        self.add_name_control()
        form = Form(self, "Model")
        tips = {
            "count": "Auto keeps the cases that pay well. Each class needs at least one.",
            "traits": "Auto keeps the model short, unless that clearly costs accuracy.",
        }
        for (setting, tip), label in zip(tips.items(), ("Cases:", "Traits:"), strict=True):
            spin = form.spin(setting, label, 0, 10_000, tip)
            spin.setSpecialValueText("Auto")
            spin.setPrefix("at most ")
        self.decisions = Decisions(self)
        self.decisions.show_domain()
        box = gui.vBox(self.controlArea, "Use it without Orange")
        tip = "Saves the model as a web page, a workbook or an SQL query that predicts as it does."
        self.export_button = gui.button(
            box, self, "Export…", self.export, autoDefault=False, tooltip=tip
        )
        box.layout().addWidget(note(PRIVACY_NOTE))
        self.headline = note()
        self.cards = CardView()
        self.cards.setToolTip("Click a case, a trait or a value to send its rows to Selected Data.")
        self.cards.selection_changed.connect(self._selection_changed)
        stack(self.mainArea, self.headline, self.cards)

    def enable_controls(self) -> None:
        """Show the cut-off's controls while there is a class to catch."""
        self.decisions.show_cutoff()

    def handleNewSignals(self) -> None:
        """Offer the new data's classes and numbers."""
        self.decisions.show_domain()
        super().handleNewSignals()

    def create_learner(self) -> CaseLearner:
        """Return the learner. It does not validate, since Test and Score does that itself."""
        return CaseLearner(
            self.count or "auto",
            self.preprocessor,
            traits=self.traits or "auto",
            monotonic_cst=dict(self.directions) or None,
            cutoff={self.cutoff_class: self.cutoff_percent / 100} if self.cutoff_class else None,
        )

    def job(self) -> Job | None:
        """Fit the model, and then validate it."""
        return None if self.data is None else partial(_fit, self.learner, self.data)

    def show_found(self) -> None:
        """Show the model, and select what was selected."""
        self.Error.not_exported.clear()
        self.export_button.setEnabled(self.found is not None)
        self.headline.setVisible(self.found is None)
        if self.found is None:
            self.cards.show_printout(None)
            return
        model = self.found.model
        printout = model.description.printout(model.case_names)
        selected = {at for at, words in addresses(printout).items() if words in self.selected_parts}
        owners = self.found.owners
        selected |= {f"case:{owners[row - 1]}" for row in self.selection if row <= len(owners)}
        self.cards.show_printout(printout, sorted(selected))

    def _selection_changed(self) -> None:
        words = addresses(self.cards.printout).items() if self.cards.printout else ()
        self.selected_parts = [text for at, text in words if at in (self.cards.selected or ())]
        self.selection = []
        self._send_selected()

    def send_found(self) -> None:
        """Send the Model, its Cases, and the rows with their cases."""
        self.Outputs.model.send(self.found and self.found.model)
        self.Outputs.cases.send(self.found and self.found.cases)
        self.Outputs.data.send(self.found and self.found.data)
        self._send_selected()

    def _send_selected(self) -> None:
        parts = [self.found.rows(address) for address in self.cards.selected or ()]
        rows = np.flatnonzero(np.any(parts, axis=0))
        self.Outputs.selected_data.send(self.found.data[rows] if len(rows) else None)

    def export(self) -> None:
        """Ask for a file, and write the model to it."""
        model = self.found.model
        self.Error.not_exported.clear()
        if problem := export_problem(model):
            self.Error.not_exported(problem)
            return
        name, chosen = QFileDialog.getSaveFileName(
            self, "Export the Model", self._export_path, ";;".join(_FORMATS), self._export_format
        )
        if not name:
            return
        ending, options = _FORMATS[chosen]
        if Path(name).suffix.lower() not in dict(_FORMATS.values()):
            name += ending
            # The dialog has only checked the name as it was typed.
            if Path(name).exists() and not self._may_replace(Path(name)):
                return
        self._export_path = str(Path(name).with_suffix(""))
        self._export_format = chosen
        # In a table's name, a dot would end the name of a schema.
        table = (model.original_data.name or "data").replace(".", "_")
        try:
            model.export(name, table, **(options if name.lower().endswith(ending) else {}))
        except (OSError, ValueError) as error:
            self.Error.not_exported(str(error))

    def _may_replace(self, path: Path) -> bool:
        buttons = QMessageBox.Yes | QMessageBox.No
        text = tooltip(f"{path.name} already exists. Replace it?")
        answer = QMessageBox.question(self, "Export the Model", text, buttons, QMessageBox.No)
        return bool(answer == QMessageBox.Yes)

    def send_report(self) -> None:
        """Report the settings and the model."""
        self.report_items("Settings", self.applied)
        if ways := self.learner.monotonic_cst:
            each = [
                (escape(name), "rising" if way > 0 else "falling") for name, way in ways.items()
            ]
            self.report_items("Directions", each)
        if self.found:
            self.report_raw("Model", self.found.model._repr_html_())
