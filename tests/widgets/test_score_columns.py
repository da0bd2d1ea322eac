import pytest
from Orange.classification import MajorityLearner
from Orange.data import Table
from Orange.widgets.evaluate.owtestandscore import OWTestAndScore
from Orange.widgets.tests import base
from Orange.widgets.tests.utils import simulate

from orangecontrib.cliff import DetectionRate, FalseAlarmRate


class TestScoreColumns(base.WidgetTest):
    def setUp(self):
        self.widget = self.create_widget(OWTestAndScore)

    def test_pd_and_pf_are_optional_and_follow_the_target_class(self):
        widget = self.widget
        self.send_signal(widget.Inputs.train_data, Table("titanic"), widget=widget)
        self.send_signal(widget.Inputs.learner, MajorityLearner(), 0, widget=widget, wait=60_000)
        assert widget.scorers[-2:] == [DetectionRate, FalseAlarmRate]
        model, view = widget.score_table.model, widget.score_table.view
        columns = range(model.columnCount())[-2:]
        assert all(map(view.isColumnHidden, columns))
        # The majority is "no", so it is always detected and always a false alarm.
        for target, rate in (widget.TARGET_AVERAGE, 0.5), ("no", 1), ("yes", 0):
            simulate.combobox_activate_item(widget.controls.class_selection, target)
            assert [model.index(0, c).data() for c in columns] == pytest.approx([rate, rate])
