"""The CLIFF Selector widget."""

from functools import partial
from typing import NamedTuple

from Orange.data import Table
from Orange.preprocess import Preprocess
from Orange.widgets.settings import Setting
from Orange.widgets.utils.widgetpreview import WidgetPreview
from Orange.widgets.widget import Input, Msg, Output

from orangecontrib.cliff import CLIFF, Selection
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.steps import chain
from orangecontrib.cliff.widgets import icon_path
from orangecontrib.cliff.widgets.shared.base import Job, counted
from orangecontrib.cliff.widgets.shared.controls import (
    SelectingWidget,
    add_to,
    as_share,
    describe_kept,
    describe_selection,
    note,
)
from orangecontrib.cliff.widgets.views.prototypes import HEADERS, PrototypeView, lines_of

_KNN_DEFAULT = 5


class _Found(NamedTuple):
    cliff: CLIFF
    selection: Selection
    prototypes: Table
    remaining: Table
    annotated: Table


def _select(cliff: CLIFF, data: Table, progress: Progress) -> _Found:
    found = cliff.select(data, progress)
    return _Found(cliff, found, found.prototypes, found.remaining, found.annotated)


class OWCLIFFSelector(SelectingWidget):
    """Selects prototypes and shows why."""

    name = "CLIFF Selector"
    description = "Keep a few prototypes of each class."
    icon = icon_path("CLIFFSelector")
    priority = 20
    keywords = "cliff, prototype, instance selection, undersample, balance, reduce, condense"

    class Inputs(SelectingWidget.Inputs):
        preprocessor = Input("Preprocessor", Preprocess)

    class Outputs:
        prototypes = Output("Prototypes", Table, default=True)
        remaining_data = Output("Remaining Data", Table)
        annotated_data = Output("Data", Table)
        criteria = Output("Criteria", Table)
        preprocessor = Output("Preprocessor", Preprocess, dynamic=False)

    class Information(SelectingWidget.Information):
        few_rows = Msg(
            "Fewer rows than kNN's default of five neighbours are kept for {}.\n"
            "Set kNN to one neighbour, or raise 'Fewest per class'."
        )

    keep_percent = Setting(15.0)

    fitted_outputs = ("prototypes", "remaining_data", "annotated_data")
    preprocessor: Preprocess | None = None

    def setup_gui(self) -> None:
        """Create the controls and the view."""
        self.add_selection_form()
        self.headline, self.view = note(), PrototypeView()
        add_to(self.mainArea, self.headline, self.view)

    @Inputs.preprocessor
    def set_preprocessor(self, preprocessor: Preprocess | None) -> None:
        """Take the steps that precede ours in the Preprocessor output."""
        self.preprocessor = preprocessor

    def _cliff(self) -> CLIFF:
        return CLIFF(keep=as_share(self.keep_percent), **self.selection_options())

    def enable_controls(self) -> None:
        """Coverage uses no bins."""
        self.controls.bins.setEnabled(self.method != "coverage")

    def send_recipe(self) -> None:
        """Send the Preprocessor."""
        self.Outputs.preprocessor.send(chain(self.preprocessor, self._cliff()))

    def job(self) -> Job | None:
        """Select."""
        return None if self.data is None else partial(_select, self._cliff(), self.data)

    def show_found(self) -> None:
        """Show each class's criteria or prototypes."""
        found = self.found.selection if self.found else None
        self.view.set_selection(found)
        if found is None:
            self.headline.setText(
                "The Preprocessor output needs no data." if self.data is None else ""
            )
            self.Information.few_rows.clear()
            return
        self.headline.setText(describe_kept(len(found.indices), len(found.data)))
        kept = found.summary.get_column("kept")
        n_few = int(((kept > 0) & (kept < _KNN_DEFAULT)).sum())
        self.Information.few_rows(counted(n_few, "class"), shown=n_few > 0)

    def send_found(self) -> None:
        """Send the Tables."""
        found = self.found
        self.Outputs.prototypes.send(found and found.prototypes)
        self.Outputs.remaining_data.send(found.remaining if found and found.remaining else None)
        self.Outputs.annotated_data.send(found and found.annotated)
        self.Outputs.criteria.send(found and found.selection.criteria)

    def send_report(self) -> None:
        """Report the settings and what the view shows."""
        cliff = self.found.cliff if self.found else self._cliff()
        self.report_items("Settings", describe_selection(vars(cliff)))
        if self.found:
            lines = (line.cells for line in lines_of(self.found.selection))
            self.report_rows(self.headline.text(), HEADERS[cliff.method], lines)


if __name__ == "__main__":
    WidgetPreview(OWCLIFFSelector).run(Table("heart_disease"))
