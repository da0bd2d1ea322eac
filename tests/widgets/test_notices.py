"""What our widgets say about the data, and how Orange's own widgets take our outputs."""

import numpy as np
import pytest
from Orange.data import Table
from Orange.widgets.data.owconcatenate import OWConcatenate
from Orange.widgets.data.owrank import OWRank
from Orange.widgets.tests.base import WidgetTest

from orangecontrib.cliff import SBBR, ProjectFastMap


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
