"""The controls of CLIFF Cases for a cut-off and for directions."""

from typing import Any

import numpy as np
from AnyQt.QtCore import QSignalBlocker
from AnyQt.QtWidgets import QComboBox, QDoubleSpinBox, QHeaderView, QTableWidget, QTableWidgetItem
from Orange.data import Domain
from Orange.widgets import gui

from orangecontrib.cliff.core.arrays import dense
from orangecontrib.cliff.widgets.shared.controls import Form, MoreOptions, offer
from orangecontrib.cliff.widgets.shared.display import shorten

# A longer table would take seconds to build.
_MOST_FEATURES = 400
_WAYS = (0, 1, -1)


class Decisions(MoreOptions):
    """Edits the widget's `cutoff_class`, `cutoff_percent` and `directions`."""

    def __init__(self, widget: Any) -> None:
        super().__init__()
        self.setText("Cut-off and directions")
        self._widget = widget
        form = Form(widget, "Cut-off", area=self.area)
        self.classes = QComboBox(toolTip="Of two classes, the one that must not be missed.")
        self.classes.setSizeAdjustPolicy(QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self.classes.activated.connect(self._class_chosen)
        form.add("Class to catch:", self.classes)
        tip = "The class is predicted from this probability on. Probabilities do not change."
        self.percent = form.spin("cutoff_percent", "From probability:", 0.1, 99.9, tip)
        self.percent.setSuffix(" %")
        self.cost = QDoubleSpinBox(minimum=0.01, maximum=999, keyboardTracking=False)
        self.cost.setToolTip("How many false alarms one miss is worth. This sets the probability.")
        self.cost.setSuffix(" false alarms")
        self.cost.valueChanged.connect(self._cost_changed)
        form.add("A miss is worth:", self.cost)
        self.table = QTableWidget(0, 2, selectionMode=QTableWidget.NoSelection)
        self.table.setEditTriggers(QTableWidget.NoEditTriggers)
        self.table.setHorizontalHeaderLabels(["More of", "Always"])
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.Stretch)
        self.table.verticalHeader().hide()
        self.table.setMinimumHeight(200)
        gui.vBox(self.area, "Directions").layout().addWidget(self.table)
        self.place(widget.controlArea)
        self.setMinimumWidth(form.layout.sizeHint().width() + 60)
        self.setChecked(bool(widget.cutoff_class or widget.directions))

    def show_domain(self) -> None:
        """Offer the data's classes and numbers, and whatever is set, so that it can be undone."""
        widget = self._widget
        domain = Domain([]) if widget.data is None else widget.data.domain
        target = domain.class_var
        codes = np.unique(dense(widget.data.Y)) if domain.has_discrete_class else np.zeros(0)
        classes = [target.values[int(code)] for code in codes[np.isfinite(codes)]]
        has_two = len(classes) == 2
        self.classes.clear()
        self.classes.addItem("None", "")
        for name in dict.fromkeys(filter(None, [*classes * has_two, widget.cutoff_class])):
            self.classes.addItem(shorten(name, 30), name)
        self.classes.setCurrentIndex(self.classes.findData(widget.cutoff_class))
        self.classes.parent().setVisible(self.classes.count() > 1)
        labels = ["Either way", "Raises it", "Lowers it"]
        if has_two:
            labels[1:] = (f"Favours {shorten(name, 20)}" for name in classes[::-1])
        is_possible = target and (has_two or not classes)
        numbers = (
            [var.name for var in domain.attributes if var.is_continuous] if is_possible else []
        )
        names = list(dict.fromkeys([*numbers[:_MOST_FEATURES], *widget.directions]))
        self.table.setRowCount(len(names))
        for row, name in enumerate(names):
            combo = QComboBox(toolTip="The model obeys this for every possible row.")
            combo.addItems(labels)
            combo.setCurrentIndex(_WAYS.index(widget.directions.get(name, 0)))
            combo.activated.connect(lambda at, name=name: self._direction_chosen(name, _WAYS[at]))
            self.table.setItem(row, 0, QTableWidgetItem(name))
            self.table.setCellWidget(row, 1, combo)
        self.table.parent().setVisible(bool(names))
        self.setEnabled(bool(names) or self.classes.count() > 1)

    def show_cutoff(self) -> None:
        """Show the probability and the cost while there is a class to catch."""
        with QSignalBlocker(self.cost):
            self.cost.setValue(100 / self._widget.cutoff_percent - 1)
        for control in self.percent, self.cost:
            offer(control, bool(self._widget.cutoff_class))

    def _class_chosen(self) -> None:
        self._widget.cutoff_class = self.classes.currentData()
        self._widget.settings_changed()

    def _cost_changed(self, cost: float) -> None:
        # The spin box would round the probability, and so change the cost that was typed.
        with QSignalBlocker(self.percent):
            self._widget.cutoff_percent = 100 / (1 + cost)
        self._widget.settings_changed()

    def _direction_chosen(self, name: str, way: int) -> None:
        ways = {**self._widget.directions, name: way}
        self._widget.directions = {name: way for name, way in ways.items() if way}
        self._widget.settings_changed()
