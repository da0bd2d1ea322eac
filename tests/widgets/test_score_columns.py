import subprocess
import sys

import pytest
from Orange.classification import MajorityLearner
from Orange.data import Table
from Orange.evaluation.scoring import RegressionScore
from Orange.widgets.evaluate.owtestandscore import OWTestAndScore
from Orange.widgets.evaluate.utils import usable_scorers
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


def test_pf_is_marked_as_better_when_lower_but_is_not_offered_for_regression():
    assert isinstance(FalseAlarmRate(), RegressionScore)
    assert not isinstance(DetectionRate(), RegressionScore)
    assert FalseAlarmRate not in usable_scorers(Table("housing").domain)


def test_a_test_and_score_that_is_older_than_our_import_gets_the_columns():
    script = """
from AnyQt.QtWidgets import QApplication
from Orange.data import Table
from Orange.widgets.evaluate.owtestandscore import OWTestAndScore
application = QApplication([])
widget = OWTestAndScore()
import orangecontrib.cliff.widgets
widget.set_train_data(Table("iris"))
widget.handleNewSignals()
print(*(score.name for score in widget.scorers[-2:]))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout.split() == ["pd", "pf"], run.stderr
