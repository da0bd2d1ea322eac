import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtGui import QColor, QPalette
from AnyQt.QtWidgets import QWidget
from orangewidget.tests.base import GuiTest

from orangecontrib.cliff.widgets.shared.display import GREY, Plot, swatch
from orangecontrib.cliff.widgets.views.column_table import Column, ColumnTable
from orangecontrib.cliff.widgets.wiring.watcher import RewireBar


class TestPlot(GuiTest):
    def test_the_legend_follows_the_theme(self):
        plot, told = Plot(), []
        plot.set_legend([("setosa", swatch(GREY))])
        plot.theme_changed.connect(lambda: told.append(plot.ink.name()))
        palette = QPalette()
        palette.setColor(QPalette.Text, QColor("#fafbfc"))
        plot.setPalette(palette)
        (label,) = [each for each in plot.scene().items() if getattr(each, "text", "") == "setosa"]
        assert "#fafbfc" in label.item.toHtml()
        assert told == ["#fafbfc"]


class TestRewireBar(GuiTest):
    def test_the_text_follows_the_theme(self):
        window, bar, palette = QWidget(), RewireBar(), QPalette()
        bar.setParent(window)
        bar.tell(["A warning"], offer=True)
        window.grab()
        palette.setColor(QPalette.WindowText, QColor("#fafbfc"))
        window.setPalette(palette)
        assert bar.label.palette().color(QPalette.WindowText).name() == "#fafbfc"


class TestColumnTable(GuiTest):
    def test_opens_on_a_selection_that_was_made_while_it_was_hidden(self):
        table = ColumnTable()
        self.addCleanup(table.close)
        table.show_columns([Column("Row", str)], np.arange(1000))
        table.select_rows([700])
        table.show()
        assert table.viewport().rect().contains(table.visualRect(table.model().index(700, 0)))

    def test_new_columns_keep_the_selection_and_the_way_of_sorting(self):
        table = ColumnTable()
        table.show_columns([Column("Row", str, lambda: [2, 0, 1])], range(3))
        table.select_rows([0, 1])
        table.sortByColumn(0, Qt.DescendingOrder)
        assert list(table.shown_rows()) == [0, 2, 1]
        table.replace_columns([Column("Row", str, lambda: [0, 2, 1])])
        assert list(table.shown_rows()) == [1, 2, 0]
        assert list(table.selected_rows()) == [0, 1]
