"""What our widgets say about the data, and how Orange's own widgets take our outputs."""

import warnings

import numpy as np
import pytest
from AnyQt.QtGui import QTextDocument
from Orange.data import DiscreteVariable, Domain, Table
from Orange.widgets.data.owconcatenate import OWConcatenate
from Orange.widgets.data.owrank import OWRank
from Orange.widgets.tests.base import WidgetTest
from orangewidget.workflow.widgetsscheme import user_message_from_state

from orangecontrib.cliff import SBBR, ProjectFastMap, TrainingDataWarning
from orangecontrib.cliff.widgets.owcliffknn import OWCLIFFkNN


class TestNotices(WidgetTest):
    def setUp(self):
        self.widget = self.create_widget(OWCLIFFkNN)

    def feed(self, classes):
        iris = Table("iris")
        domain = Domain(iris.domain.attributes, DiscreteVariable("<b>&amp;", classes))
        self.send_signal(self.widget.Inputs.data, Table.from_numpy(domain, iris.X, iris.Y))
        self.wait_until_finished()

    def test_lookalike_classes_get_a_message_and_no_python_warning(self):
        with warnings.catch_warnings():
            warnings.simplefilter("error", TrainingDataWarning)
            self.feed(("a", "A", "b"))
        assert not self.widget.Error.active
        assert "'a' and 'A'" in str(self.widget.Warning.alike_classes)
        self.feed(("a", "b", "c"))
        assert not self.widget.Warning.active

    def test_users_text_stays_text_in_the_status_bar_and_on_the_canvas(self):
        self.feed(("<=50K", "<=50K.", ">50K"))
        typed = "Some classes of '<b>&amp;' look alike, such as '<=50K' and '<=50K.'."
        assert [each.text for each in self.widget.message_bar.messages()] == [typed]
        tooltip, shown = user_message_from_state(self.widget.Warning).contents, QTextDocument()
        shown.setHtml(tooltip)
        assert shown.toPlainText().splitlines()[0] == typed
        self.widget.Information.unknown_classes("2 rows")
        shown.setHtml(self.widget.message_bar.message.text)
        assert shown.toPlainText() == f"{typed} (1 message)"


class TestInOrangesWidgets(WidgetTest):
    def test_concatenate_gives_an_unrelated_table_missing_components(self):
        widget = self.create_widget(OWConcatenate)
        widget.ignore_compute_value = False
        for number, data in enumerate([ProjectFastMap()(Table("iris")), Table("zoo")]):
            self.send_signal(widget.Inputs.additional_data, data, number, widget=widget)
        joined = self.get_output(widget.Outputs.data, widget=widget)
        assert np.isnan(joined.get_column("FM1")).tolist() == [False] * 150 + [True] * 101

    @pytest.mark.filterwarnings("ignore:invalid value encountered in clip")
    def test_rank_leaves_the_column_empty_for_a_numeric_target(self):
        widget = self.create_widget(OWRank, stored_settings={"selected_methods": set()})
        self.send_signal(widget.Inputs.scorer, SBBR(), 0, widget=widget)
        with self.assertLogs(level="ERROR"):
            self.send_signal(widget.Inputs.data, Table("housing")[:40], widget=widget)
            self.wait_until_finished(widget)
        assert np.isnan([row[-1] for row in widget.ranksModel]).tolist() == [True] * 13
