"""The CLIFF Inspector widget."""

from functools import partial
from html import escape
from typing import NamedTuple

import numpy as np
from AnyQt.QtCore import QSize, Qt
from AnyQt.QtWidgets import QSplitter, QVBoxLayout, QWidget
from Orange.base import Model
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.utils.widgetpreview import WidgetPreview
from Orange.widgets.widget import Input, Msg, Output

from orangecontrib.cliff import CLIFFModel
from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.widgets import icon_path
from orangecontrib.cliff.widgets.shared.base import BackgroundWidget, Job
from orangecontrib.cliff.widgets.shared.controls import note
from orangecontrib.cliff.widgets.views.comparison import ComparisonView
from orangecontrib.cliff.widgets.views.findings import Findings, check, explain_predictions
from orangecontrib.cliff.widgets.views.fitted_table import FittedTable
from orangecontrib.cliff.widgets.views.selection import Marked, mark, pack, unpack
from orangecontrib.cliff.widgets.views.verdicts import headline, verdict_columns

_NO_DATA = "Connect Data to check its labels. Add a CLIFF kNN Model to explain its predictions."
_REPORT_ROWS = 10


class _Found(NamedTuple):
    findings: Findings
    #: Which rows of the data are selected.
    chosen: Ints
    marked: Marked


def _run(inspect: Job, selection: bytes | None, progress: Progress) -> _Found:
    findings = inspect(progress)
    chosen = unpack(selection, len(findings.data))
    if chosen is None:
        # Until the user chooses, the most doubtful row is explained.
        chosen = np.zeros(len(findings.data), dtype=np.uint8)
        chosen[findings.rows[findings.order[0]]] = 1
    return _Found(findings, chosen, mark(findings.annotated, chosen))


class OWCLIFFInspector(BackgroundWidget):
    """Explains a CLIFF kNN model's predictions, or checks the labels of data."""

    name = "CLIFF Inspector"
    description = "Explain each prediction by a similar row, or find the labels that are wrong."
    icon = icon_path("CLIFFInspector")
    priority = 45
    keywords = "explain, why, prediction, wrong labels, mislabelled, noise, clean, suspects, cliff"

    class Inputs(BackgroundWidget.Inputs):
        model = Input("Model", Model)

    class Outputs:
        selected_data = Output("Selected Data", Table, default=True)
        annotated_data = Output("Data", Table)
        suspects = Output("Suspects", Table)
        clean_data = Output("Clean Data", Table)

    class Error(BackgroundWidget.Error):
        other_model = Msg(
            "Only a model from CLIFF kNN can be explained, and {} is of another kind.\n"
            "Connect the Model output of CLIFF kNN, or remove the link to check the labels."
        )

    class Warning(BackgroundWidget.Warning):
        mismatch = Msg("{}")

    #: The selected rows, packed by `selection.pack`; None until the user selects some.
    selection: bytes | None = Setting(None, schema_only=True)

    fitted_outputs = ("clean_data", "suspects", "selected_data", "annotated_data")
    want_main_area = False
    model: Model | None = None
    _shown: Findings | None = None
    _is_filling = False

    def setup_gui(self) -> None:
        """Create the list of rows, and the explanation beside it."""
        self.headline, self.table, self.view = note(), FittedTable(), ComparisonView()
        self.table.selectionModel().selectionChanged.connect(self._selection_changed)
        left = QWidget()
        layout = QVBoxLayout(left)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.headline)
        layout.addWidget(self.table, 1)
        self.splitter = QSplitter(Qt.Horizontal, childrenCollapsible=False, handleWidth=12)
        self.splitter.addWidget(left)
        self.splitter.addWidget(self.view)
        self._divide_room()
        # The stretch has to outweigh that of the spacer below the controls.
        self.controlArea.layout().addWidget(self.splitter, 100_000)
        gui.rubber(self.buttonsArea)
        self.resize(self.sizeHint())

    def _divide_room(self) -> None:
        """Give the list more room while labels are checked, as it then has one more column."""
        self.splitter.setSizes([5000, 5000] if self.model is None else [4100, 5900])

    @BackgroundWidget.Inputs.data
    @check_sql_input
    def set_data(self, data: Table | None) -> None:
        """Take the data. The selection stays if they are the same rows."""
        if self.data is not None and (data is None or not np.array_equal(self.data.ids, data.ids)):
            self.selection = None
        super().set_data(data)

    @Inputs.model
    def set_model(self, model: Model | None) -> None:
        """Take the model to explain."""
        is_other_task, self.model = (model is None) != (self.model is None), model
        if is_other_task:
            self._divide_room()
        self.forget()

    def job(self) -> Job | None:
        """Explain the model, or else check the labels, unless that is done; then mark the rows."""
        is_other = self.model is not None and not isinstance(self.model, CLIFFModel)
        name = getattr(self.model, "name", "") or "this one"
        self.Error.other_model(name, shown=is_other)
        if self.data is None or is_other:
            return None
        shown, inspect = self._shown, partial(check, self.data)
        if self.model is not None:
            inspect = partial(explain_predictions, self.model, self.data)
        return partial(_run, inspect if shown is None else lambda _: shown, self.selection)

    def count_left_out(self) -> int:
        """Count the rows of unknown class, which only a check of labels leaves out."""
        return super().count_left_out() if self.model is None else 0

    def show_found(self) -> None:
        """List the rows, unless only the selection has changed."""
        findings = self.found.findings if self.found else None
        if findings is not None and findings is self._shown:
            return
        self._shown, self._is_filling = findings, True
        if findings is None:
            self.headline.setText(_NO_DATA if self.data is None else "")
            self.table.show_columns([], np.zeros(0, dtype=np.intp))
        else:
            self.headline.setText(headline(findings))
            self.table.show_columns(verdict_columns(findings), findings.order)
            self.table.select_rows(np.flatnonzero(self.found.chosen[findings.rows]))
        self._is_filling = False
        problem = findings.mismatch if findings else ""
        self.Warning.mismatch(problem, shown=bool(problem))
        self._explain()

    def _selection_changed(self) -> None:
        if self._is_filling or self._shown is None:
            return
        chosen = np.zeros(len(self._shown.data), dtype=np.uint8)
        chosen[self._shown.rows[self.table.selected_rows()]] = 1
        self.selection = pack(chosen)
        self._explain()
        self.commit.deferred()

    def _explain(self) -> None:
        """Explain the selected row: of several, the one clicked last, or else the topmost."""
        selection, place = self.table.selectionModel().selection(), self.table.currentIndex()
        row = None
        if not selection.isEmpty():
            top = min(span.top() for span in selection)
            row = self.table.columns_model.row_at(place.row() if selection.contains(place) else top)
        self.view.show_row(self._shown, row)

    def send_found(self) -> None:
        """Send the Tables that have changed."""
        found, outputs = self.found, self.Outputs
        self.send_changed(outputs.selected_data, found and found.marked.selected)
        self.send_changed(outputs.annotated_data, found and found.marked.annotated)
        self.send_changed(outputs.suspects, found and found.findings.suspects)
        self.send_changed(outputs.clean_data, found and found.findings.clean)

    def send_report(self) -> None:
        """Report the most doubtful rows and the selected row's explanation."""
        task = "Check labels" if self.model is None else "Explain predictions"
        self.report_items("Settings", [("Task", task)])
        if (findings := self._shown) is None:
            return
        self.report_paragraph(escape(headline(findings)))
        columns = verdict_columns(findings)
        rows = ([each.text(row) for each in columns] for row in findings.order[:_REPORT_ROWS])
        self.report_rows("The most doubtful rows", [each.title for each in columns], rows)
        if (comparison := self.view.comparison) is not None:
            said = [comparison.sentence(), *comparison.notes(), comparison.footnote()]
            self.report_paragraph("The selected row", escape(" ".join(said)))
            self.report_rows("", *comparison.as_text())

    def sizeHint(self) -> QSize:
        """Leave room for both tables."""
        return QSize(1240, 600)


if __name__ == "__main__":
    WidgetPreview(OWCLIFFInspector).run(Table("zoo"))
