"""The CLIFF Inspector widget."""

from functools import partial
from html import escape

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QComboBox, QLabel, QSplitter
from Orange.base import Model
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.utils.widgetpreview import WidgetPreview
from Orange.widgets.widget import Input, Msg, Output

from orangecontrib.cliff.cases import CaseModel
from orangecontrib.cliff.core.cases.printing import as_html
from orangecontrib.cliff.core.fields import counted
from orangecontrib.cliff.model import PrototypeModel
from orangecontrib.cliff.orange.explainer import unwrapped
from orangecontrib.cliff.widgets import icon_path
from orangecontrib.cliff.widgets.shared.background import BackgroundWidget, Job
from orangecontrib.cliff.widgets.shared.controls import note, stack
from orangecontrib.cliff.widgets.views.column_table import Column, ColumnTable
from orangecontrib.cliff.widgets.views.comparison import ComparisonView
from orangecontrib.cliff.widgets.views.findings import (
    Checked,
    Findings,
    Predicted,
    check,
    explain_predictions,
)
from orangecontrib.cliff.widgets.views.inspection import MAX_REASONED, inspect
from orangecontrib.cliff.widgets.views.review import Review
from orangecontrib.cliff.widgets.views.verdicts import (
    card,
    headline,
    label_columns,
    prediction_columns,
)
from orangecontrib.cliff.widgets.views.wording import Choices

_REPORT_ROWS = 10


class OWCLIFFInspector(BackgroundWidget):
    """Explains a model's predictions, or checks and corrects the labels of data."""

    name = "CLIFF Inspector"
    description = (
        "See why a row got its prediction and what would turn it, or correct wrong labels."
    )
    icon = icon_path("CLIFFInspector")
    priority = 45
    keywords = (
        "explain, why, prediction, reasons, counterfactual, what if, wrong labels, mislabelled, "
        "noise, clean, correct, suspects, comparables, drift, cliff"
    )

    class Inputs(BackgroundWidget.Inputs):
        model = Input("Model", Model)
        reference = Input("Reference Data", Table, explicit=True)

    class Outputs:
        selected_data = Output("Selected Data", Table, default=True)
        annotated_data = Output("Data", Table)
        suspects = Output("Suspects", Table)
        clean_data = Output("Clean Data", Table)
        corrected_data = Output("Corrected Data", Table)
        comparables = Output("Comparables", Table)

    class Error(BackgroundWidget.Error):
        other_model = Msg(
            "Only a model from CLIFF Cases or CLIFF kNN can be explained, and {} is of another "
            "kind.\nConnect the Model output of either, or remove the link to check the labels."
        )

    class Warning(BackgroundWidget.Warning):
        mismatch = Msg("{}")
        lost_decisions = Msg(
            "No row was found for {}.\nThose rows were changed or removed, or the columns are not "
            "the same. The decisions wait for their rows until you press Forget Lost."
        )

    class Information(BackgroundWidget.Information):
        few_reasons = Msg(
            f"Some outputs cover only the selected rows, up to {MAX_REASONED:,}.\n"
            "This holds for comparables, for advice in large data, and for CLIFF kNN's reasons."
        )

    #: The selected rows' keys from `row_keys`; None until the user selects some.
    selected_keys: bytes | None = Setting(None, schema_only=True)
    #: Release 0.3.0 saved the selected rows' places, which hold until the user selects others.
    selection: bytes | None = Setting(None, schema_only=True)
    #: The class whose probability is listed, and for which reasons are given.
    target_class: str = Setting("", schema_only=True)
    #: The names of the features that cannot change.
    fixed: list[str] = Setting([], schema_only=True)
    #: By name, the features that can only rise (1) or only fall (-1).
    directions: dict[str, int] = Setting({}, schema_only=True)
    #: The name of the class that the user gave a row, by the row's key from `row_keys`.
    decisions: dict[int, str] = Setting({}, schema_only=True)

    fitted_outputs = ("clean_data", "corrected_data", "suspects", "selected_data", "annotated_data")
    want_main_area = False
    window_size = 1270, 700
    hint = (
        "Connect Data to check its labels. "
        "Add a Model from CLIFF Cases or CLIFF kNN to explain its predictions."
    )
    model: Model | None = None
    reference: Table | None = None
    _shown: Findings | None = None
    _is_filling = False

    def setup_gui(self) -> None:
        """Create the list of rows, and the explanation beside it."""
        self.headline, self.table, self.view = note(), ColumnTable(), ComparisonView()
        self.table.selectionModel().selectionChanged.connect(self._selection_changed)
        self.view.toggled.connect(self._toggle_limit)
        self.review = Review(self.table)
        self.review.changed.connect(self._decided)
        self.classes = QComboBox(toolTip="The probabilities and the reasons are for this class.")
        self.classes.setSizeAdjustPolicy(QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self.classes.activated[int].connect(self._class_chosen)
        self._chooser = stack(None, QLabel("Show the probability of:"), self.classes, across=True)
        self._chooser.layout().setStretch(1, 1)
        left = stack(None, self.headline, self._chooser, self.table)
        left.layout().addWidget(self.review)
        self.splitter = QSplitter(Qt.Horizontal, childrenCollapsible=False, handleWidth=12)
        self.splitter.addWidget(left)
        self.splitter.addWidget(self.view)
        self.splitter.setSizes([4400, 5600])
        # The stretch has to outweigh that of the spacer below the controls.
        self.controlArea.layout().addWidget(self.splitter, 100_000)
        gui.rubber(self.buttonsArea)

    @BackgroundWidget.Inputs.data
    @check_sql_input
    def set_data(self, data: Table | None) -> None:
        """Take the data. The selection stays if they are the same rows."""
        if self.data is not None and (data is None or not np.array_equal(self.data.ids, data.ids)):
            self.selection = self.selected_keys = None
        if self.data is None:
            self.view.setCurrentIndex(0)
        super().set_data(data)

    @Inputs.model
    def set_model(self, model: Model | None) -> None:
        """Take the model to explain."""
        self.model = model
        self.forget()

    @Inputs.reference
    @check_sql_input
    def set_reference(self, reference: Table | None) -> None:
        """Take the rows among which comparables are sought."""
        self.reference = reference
        self.forget()

    @property
    def _choices(self) -> Choices:
        return Choices(self.target_class, self.fixed, self.directions)

    def job(self) -> Job | None:
        """Explain the model, or else check the labels, unless that is done; then mark the rows."""
        is_other = self.model is not None and not isinstance(unwrapped(self.model), PrototypeModel)
        name = getattr(self.model, "name", "") or "this one"
        self.Error.other_model(name, shown=is_other)
        if self.data is None or is_other:
            return None
        find: Job = partial(check, self.data)
        if self.model is not None:
            find = partial(explain_predictions, self.model, self.data, self.reference)
        selected = self.selection, self.selected_keys
        return partial(inspect, find, *selected, self._choices, self.decisions, self.found)

    def count_left_out(self) -> int:
        """Count the rows of unknown class, which only a check of labels leaves out."""
        return super().count_left_out() if self.model is None else 0

    def show_found(self) -> None:
        """List the rows, unless only the user's choices have changed."""
        found = self.found.findings if self.found else None
        self.Information.few_reasons(shown=bool(self.found and self.found.is_partial))
        is_alone = self.data is None and isinstance(unwrapped(self.model), CaseModel)
        pages = self.found.overview if self.found else ()
        self.view.show_overview([card(self.model)] if is_alone else pages)
        if found is not None and found is self._shown:
            return
        self._shown, self._is_filling = found, True
        checked = found if isinstance(found, Checked) else None
        self.review.set_rows(checked, self.decisions)
        self.classes.clear()
        if isinstance(found, Predicted) and found.target.is_discrete:
            self.classes.addItems(found.target.values)
            self.classes.addItems(["each row's prediction"] * (len(found.target.values) != 2))
            at = found.explained_class(self.target_class)
            self.classes.setCurrentIndex(self.classes.count() - 1 if at is None else at)
        self._chooser.setVisible(self.classes.count() > 0)
        if found is None:
            self.table.show_columns()
        else:
            self.headline.setText(headline(found))
            self.table.show_columns(self._columns(), found.order)
            self.table.select_rows(np.flatnonzero(self.found.chosen[found.rows]))
        self._is_filling = False
        problem = found.mismatch if isinstance(found, Predicted) else ""
        self.Warning.mismatch(problem, shown=bool(problem))
        self._warn_of_lost()
        self._explain()

    def _columns(self) -> list[Column]:
        if isinstance(self._shown, Checked):
            return label_columns(self._shown, lambda: self.review.decided)
        assert isinstance(self._shown, Predicted)
        return prediction_columns(self._shown, self.target_class)

    def _selection_changed(self) -> None:
        if self._is_filling or self._shown is None:
            return
        rows = self._shown.rows[self.table.selected_rows()]
        self.selected_keys = self._shown.keys[rows].astype("<u8").tobytes()
        self.selection = None
        if self.view.currentWidget() is self.view.pages["Overview"]:
            self.view.setCurrentIndex(0)
        self._explain()
        self.commit.deferred()

    def _explain(self) -> None:
        self.view.show_row(self._shown, self.table.current_row(), self._choices)
        self.review.enable()

    def _toggle_limit(self, name: str, way: int) -> None:
        if way:
            self.directions = self.directions | {name: way * (self.directions.get(name) != way)}
        else:
            self.fixed = sorted({*self.fixed} ^ {name})
        self._explain()
        self.commit.deferred()

    def _class_chosen(self, place: int) -> None:
        self.target_class = self.classes.itemText(place)
        self.table.replace_columns(self._columns())
        self._explain()
        self.commit.deferred()

    def _decided(self) -> None:
        self.decisions = self.review.decisions
        self._warn_of_lost()
        self.commit.deferred()

    def _warn_of_lost(self) -> None:
        lost = self.review.n_lost
        self.Warning.lost_decisions(counted(lost, "saved decision"), shown=lost > 0)

    def send_found(self) -> None:
        """Send the Tables that have changed."""
        found, outputs = self.found, self.Outputs
        checked = found.findings.check if found and isinstance(found.findings, Checked) else None
        self.send_changed(outputs.selected_data, found and found.marked.selected)
        self.send_changed(outputs.annotated_data, found and found.marked.annotated)
        self.send_changed(outputs.suspects, checked and checked.suspects)
        self.send_changed(outputs.clean_data, checked and checked.clean)
        self.send_changed(outputs.corrected_data, found and found.corrected)
        self.send_changed(outputs.comparables, found and found.comparables)

    def report_found(self) -> None:
        """Report the most doubtful rows, the selected row's explanation, and the overview."""
        model, story = self.table.model(), self.view.story
        self.report_paragraph(self.review.count.text())
        self.report_columns("The most doubtful rows", model.columns, model.rows[:_REPORT_ROWS])
        if story.columns:
            self.report_paragraph("The selected row", escape(story.verdict))
            self.report_items("", [tuple(map(escape, part)) for part in story.parts.items()])
            self.report_columns("", story.columns, story.order)
        for title, page in story.pages.items():
            self.report_raw(title, as_html(page))
        if self.view.overview:
            self.report_raw("Overview", self.view.overview)

    def onDeleteWidget(self) -> None:
        """Stop the explanation too."""
        self.view.cancel()
        super().onDeleteWidget()


if __name__ == "__main__":
    WidgetPreview(OWCLIFFInspector).run(Table("zoo"))
