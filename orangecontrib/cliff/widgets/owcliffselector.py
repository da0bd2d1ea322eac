"""The CLIFF Selector widget."""

from functools import partial
from typing import NamedTuple

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QSplitter, QTabWidget
from Orange.data import Table
from Orange.preprocess import Preprocess
from Orange.widgets.settings import Setting
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.widget import Msg, Output

from orangecontrib.cliff import CLIFF, Selection
from orangecontrib.cliff.core.dataset import Goal, NoTarget
from orangecontrib.cliff.core.distances.plain import fit_plain_distance
from orangecontrib.cliff.core.fields import counted
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.core.selection.unique_rows import merge_identical
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.orange.inputs import features_of
from orangecontrib.cliff.orange.steps import chain
from orangecontrib.cliff.widgets import icon_path
from orangecontrib.cliff.widgets.shared.background import Job
from orangecontrib.cliff.widgets.shared.controls import Form, describe_kept, note, offer, stack
from orangecontrib.cliff.widgets.shared.selecting import SelectingWidget
from orangecontrib.cliff.widgets.views.column_table import ColumnTable
from orangecontrib.cliff.widgets.views.prototypes import (
    PrototypeMap,
    class_table,
    map_caption,
    prototype_columns,
    prototype_order,
)
from orangecontrib.cliff.widgets.wiring.graph import KNN_DEFAULT

# A class needs this many prototypes to win the vote of five neighbours.
_MAJORITY = 3
# Keeping this many times the rows that were asked for deserves a notice.
_FAR_MORE = 1.5
_REPORT_COLUMNS = 8
_FEWEST = "'Fewest per class' under More options"


class _Found(NamedTuple):
    selection: Selection
    remaining: Table
    annotated: Table
    excess: str


def _select(cliff: CLIFF, data: Table, progress: Progress) -> _Found:
    found = cliff.select(data, progress)
    return _Found(found, found.remaining, found.annotated, _excess(cliff, found))


def _excess(cliff: CLIFF, found: Selection) -> str:
    """Say that far more rows were kept than asked for, and why; "" if they were not."""
    sizes, kept = found.summary.get_column("rows"), len(found.indices)
    asked = cliff.count if isinstance(cliff.count, int) else cliff.keep * sizes.sum()
    if kept <= max(_FAR_MORE * asked, asked + KNN_DEFAULT):
        return ""
    features = features_of(found.prototypes)
    points = fit_plain_distance(features).embed(features)
    distinct = len(merge_identical(points, NoTarget(kept))[0].rows)
    text = f"{kept:,} rows were kept, far more than the {asked:,.0f} asked for."
    if distinct < kept:
        text += f" Only {distinct:,} of them are distinct."
    if kept <= np.minimum(sizes, cliff.min_per_class).sum() + asked:
        return f"{text}\nEach class keeps its minimum. To keep fewer, lower {_FEWEST}."
    return f"{text}\nThe criteria cannot tell them apart. Choose Coverage, or use more features."


class OWCLIFFSelector(SelectingWidget):
    """Selects prototypes and shows why."""

    name = "CLIFF Selector"
    description = "Keep a few rows that stand for the rest."
    icon = icon_path("CLIFFSelector")
    priority = 20
    keywords = (
        "cliff, prototype, instance selection, undersample, balance, reduce, condense, "
        "sample, subset, representative"
    )

    class Outputs:
        prototypes = Output("Prototypes", Table, default=True)
        remaining_data = Output("Remaining Data", Table)
        annotated_data = Output("Data", Table)
        criteria = Output("Criteria", Table)
        preprocessor = Output("Preprocessor", Preprocess, dynamic=False)
        selected_data = Output("Selected Data", Table)

    class Information(SelectingWidget.Information):
        few_rows = Msg(
            "Too few rows are kept of {} for a kNN with five neighbours.\n"
            f"Set kNN to one neighbour, or raise {_FEWEST}."
        )
        excess = Msg("{}")
        selected_twice = Msg(
            "The input already holds selected prototypes, so this keeps a share of a share.\n"
            "To select from all rows, link the original data here."
        )

    min_per_class = Setting(_MAJORITY)
    rescale = Setting(True)
    weighted = Setting(False)
    #: The row numbers of the prototypes that the user selected in the table.
    selected_rows = Setting([], schema_only=True)
    old_defaults = {"method": "criteria", "min_per_class": 1, "rescale": False, "weighted": False}

    fitted_outputs = ("prototypes", "remaining_data", "annotated_data", "selected_data")
    hint = "The Preprocessor output needs no data. Link Data to see the prototypes here."
    graph_name = "map.plotItem"
    window_size = 1000, 700

    def setup_gui(self) -> None:
        """Create the controls and the view."""
        self.add_selection_controls({"rescale": False})
        self.headline, self.tabs = note(), QTabWidget()
        self.view = ColumnTable(selectionMode=ColumnTable.NoSelection)
        self.view.setSortingEnabled(False)
        self.table = ColumnTable(
            scrolls=True, toolTip="Select prototypes to send them with their rows."
        )
        self.table.selectionModel().selectionChanged.connect(self._selection_changed)
        self.tabs.addTab(self.table, "Prototypes")
        self.tabs.addTab(self.view, "Classes")
        self.map = PrototypeMap()
        self.map.picked.connect(self._picked)
        self.caption = note()
        panes = QSplitter(Qt.Vertical)
        panes.addWidget(stack(None, self.caption, self.map))
        panes.addWidget(self.tabs)
        panes.setSizes([380, 260])
        stack(self.mainArea, self.headline, panes)

    def add_own_form(self) -> None:
        """Add the controls of the outputs."""
        form = Form(self, "Output")
        tip = (
            "Chooses prototypes in CLIFF kNN's distance, and makes the Preprocessor output\n"
            "hand that distance on to kNN. The tables keep their original values."
        )
        form.check("rescale", "Rescale features for kNN", tip)
        tip = (
            "Gives each prototype the weight of the rows that it stands for,\n"
            "so that means, and learners that heed weights, see the whole table."
        )
        form.check("weighted", "Weigh by the rows they stand for", tip)

    @SelectingWidget.Inputs.data
    @check_sql_input
    def set_data(self, data: Table | None) -> None:
        """Take the data. A selection made in other data is dropped, but a saved one is not."""
        if self.data is not None:
            self.selected_rows = []
        super().set_data(data)
        self.enable_controls()

    def _cliff(self) -> CLIFF:
        return CLIFF(rescale=self.rescale, weighted=self.weighted, **self.selection_options())

    def _has_classes(self) -> bool:
        return self.data is None or bool(self.data.domain.has_discrete_class)

    def learns_distance(self) -> bool:
        """Tell whether the distance is learned, which rescaling does if there are classes."""
        return bool(self.rescale) and self._has_classes()

    def uses_plain_distance(self) -> bool:
        """Tell whether prototypes are chosen in the plain distance."""
        return METHODS[self.method].needs_distance and not self.learns_distance()

    def enable_controls(self) -> None:
        """Switch off what needs classes, if there are none."""
        super().enable_controls()
        offer(self.controls.shares, self._has_classes())
        self.controls.min_per_class.setEnabled(self._has_classes())

    def send_recipe(self) -> None:
        """Send the Preprocessor."""
        self.Outputs.preprocessor.send(chain(self.preprocessor, self._cliff()))

    def job(self) -> Job | None:
        """Select."""
        return None if self.data is None else partial(_select, self._cliff(), self.data)

    def show_found(self) -> None:
        """Draw and list the prototypes, and list the classes."""
        found = self.found.selection if self.found else None
        by_class = found is not None and found.goal is Goal.CLASSES
        self.view.show_columns(*class_table(found) if found and by_class else ())
        self.tabs.setTabVisible(1, by_class)
        has_steps = found is not None and found.method == "criteria"
        self.tabs.setTabText(1, "Steps" if has_steps else "Classes")
        self.tabs.setCurrentIndex(int(has_steps))
        self.map.show_selection(found)
        self.caption.setText(map_caption(found) if found else "")
        self.Information.excess(found and self.found.excess, shown=found and self.found.excess)
        self.wiring_changed()
        wanted = self.selected_rows
        if found is None:
            self.table.show_columns()
            return
        kept = describe_kept(len(found.indices), len(found.data))
        # With a target it would read as a score, and flatter: the rows were chosen to raise it.
        measure = f"\n{found.faithfulness}" * (found.goal is Goal.NONE)
        self.headline.setText(f"{kept}. {found.goal_text}{measure}")
        self.table.show_columns(prototype_columns(found), prototype_order(found))
        self.table.select_rows(np.flatnonzero(np.isin(found.indices, wanted)))

    def wiring_changed(self) -> None:
        """Update the notices that depend on what is linked."""
        self.Information.selected_twice(shown=self.wiring.is_input_selected)
        n_few = 0
        asks_five = max(self.wiring.knn_neighbors, default=KNN_DEFAULT) >= KNN_DEFAULT
        if self.found and self.found.selection.goal is Goal.CLASSES and asks_five:
            sizes, kept = map(self.found.selection.summary.get_column, ("rows", "kept"))
            needed = _MAJORITY if kept.sum() >= KNN_DEFAULT else KNN_DEFAULT
            n_few = int((kept < np.minimum(sizes, needed)).sum())
        self.Information.few_rows(counted(n_few, "class"), shown=n_few > 0)

    def _picked(self, prototypes: list[int]) -> None:
        if prototypes:
            self.table.go_to(prototypes)
        else:
            self.table.clearSelection()

    def _selection_changed(self) -> None:
        if self.found:
            self.map.light_up(self.table.selected_rows())
            self.selected_rows = self.found.selection.indices[self.table.selected_rows()].tolist()
            self._send_selected()

    def _send_selected(self) -> None:
        found, chosen, selected = self.found, self.table.selected_rows(), None
        if found and len(chosen):
            owners, prototypes = found.selection.represented_by, found.selection.indices[chosen]
            selected = found.annotated[np.flatnonzero(np.isin(owners, prototypes))]
        self.Outputs.selected_data.send(selected)

    def send_found(self) -> None:
        """Send the Tables."""
        found = self.found
        self.Outputs.prototypes.send(found and found.selection.prototypes)
        self.Outputs.remaining_data.send(found.remaining if found and found.remaining else None)
        self.Outputs.annotated_data.send(found and found.annotated)
        self.Outputs.criteria.send(found and found.selection.criteria)
        self._send_selected()

    def report_found(self) -> None:
        """Report the picture, the classes and the prototypes."""
        self.report_plot()
        for title, model in ("Classes", self.view.model()), ("Prototypes", self.table.model()):
            if model.columns:
                self.report_columns(title, model.columns[:_REPORT_COLUMNS], model.rows)
