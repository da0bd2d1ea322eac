"""One contract for every widget."""

import threading
from ast import literal_eval
from operator import attrgetter
from unittest.mock import patch

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QAbstractSpinBox, QComboBox, QLabel, QLineEdit, QWidget
from Orange.data import StringVariable, Table
from Orange.widgets.tests.utils import simulate

from orangecontrib.cliff.core.arrays import dense
from tests import tables

WAIT = 60_000


class WidgetContract:
    """Mixed into each widget's WidgetTest, which gives the attributes below."""

    kind = None
    #: The name of its main Table output.
    main = None
    #: Another value for each setting.
    other_settings = None
    #: Settings that keep the tests quick.
    quick = None

    def setUp(self):
        super().setUp()
        self.widget = self.create_widget(self.kind, stored_settings=dict(self.quick or {}))

    @property
    def is_contract_test(self):
        return self._testMethodName in vars(WidgetContract)

    def feed(self, data, widget=None):
        widget = widget or self.widget
        self.send_signal(widget.Inputs.data, data, widget=widget)
        return self.output(self.main, widget)

    def output(self, name, widget=None):
        return self.get_output(name, widget or self.widget, wait=WAIT)

    def choose(self, setting, label):
        simulate.combobox_activate_item(getattr(self.widget.controls, setting), label)

    def choose_preset(self, label):
        simulate.combobox_activate_item(self.widget.preset_combo, label)

    def first_screen(self):
        """Return the settings whose controls are in sight."""
        controls = {name: getattr(self.widget.controls, name, None) for name in self.other_settings}
        area = self.widget.controlArea
        return {
            name
            for name, each in controls.items()
            if each and area.isAncestorOf(each) and each.isVisibleTo(area)
        }

    def table_outputs(self):
        signals = self.kind.get_signals("outputs")
        names = [each.name for each in signals if each.type is Table]
        return [self.output(name) for name in names if name != "Selected Data"]

    def report(self):
        self.widget.create_report_html()
        return self.widget.report_html

    def reported_settings(self):
        return self.report().split("<h2>Settings</h2>")[1].split("<h2>")[0]

    def refuses(self, name):
        return name in tables.refused()

    def check_accepted(self, data):
        """Check more of a widget that has just been given an awkward table."""

    def test_awkward_tables_work(self):
        for name, data in tables.accepted().items():
            with self.subTest(name):
                self.feed(data)
                assert not list(self.widget.Error.active)
                assert not self.widget.Information.misread.is_shown()
                assert all(each is not None for each in self.table_outputs())
                assert type(self.output(self.main)) is type(data)
                assert set(self.output(self.main).ids) <= set(data.ids)
                assert not self.widget.grab().isNull()
                assert "Settings" in self.report()
                self.check_accepted(data)

    def test_refuses_then_recovers(self):
        cases = {**tables.refused(), "identical": (tables.identical_rows(), "identical")}
        assert self.feed(tables.mixed())
        for name, (data, cure) in cases.items():
            with self.subTest(name):
                result = self.feed(data)
                if self.refuses(name):
                    assert cure in str(self.widget.Error.refused)
                    assert all(each is None for each in self.table_outputs())
                    assert "Settings" in self.report()
                else:
                    assert result
        assert self.feed(tables.mixed()[:0]) is None
        assert self.feed(tables.mixed())
        assert not list(self.widget.Error.active)

    def test_counts_rows_and_unknown_classes_and_clears_everything_without_data(self):
        result = self.feed(tables.accepted()["unknown classes"])
        if self.refuses("no known class"):
            assert str(self.widget.Information.unknown_classes).startswith("12 rows")
        else:
            assert len(result) == 60
        assert self.widget.input_summaries["Data"][None].summary == 60
        self.feed(None)
        assert all(each is None for each in self.table_outputs())
        assert not [each for group in self.widget.message_groups for each in group.active]

    def test_says_when_numbers_were_read_as_text(self):
        data = tables.accepted()["time, metas, weights"]
        for form in "{},5", "{} kg", "{}/01/2024":
            data = data.add_column(StringVariable(form), [form.format(n) for n in range(60)])
        assert self.feed(data)
        assert "3 columns" in str(self.widget.Information.misread)

    def test_sparse_equals_dense(self):
        data = tables.mixed()
        expected = self.feed(data)
        np.testing.assert_array_equal(dense(self.feed(tables.sparse_twin(data)).X), expected.X)

    def test_settings_are_literals_and_come_back(self):
        widget = self.create_widget(self.kind, stored_settings=dict(self.other_settings))
        expected = self.feed(Table("iris"), widget)
        packed = widget.settingsHandler.pack_data(widget)
        packed.pop("savedWidgetGeometry")
        assert literal_eval(repr(packed)) == packed
        version = self.kind.settings_version
        assert packed == {**self.other_settings, "controlAreaVisible": True, "__version__": version}
        restored = self.create_widget(self.kind, stored_settings=packed)
        np.testing.assert_array_equal(self.feed(Table("iris"), restored).X, expected.X)
        assert not np.array_equal(self.feed(Table("iris")).X, expected.X)
        assert not [name for name in packed if hasattr(QWidget, name)]

    def test_waits_for_apply(self):
        self.widget.auto_apply = False
        before, reported = self.feed(Table("iris")), self.reported_settings()
        for name, value in self.other_settings.items():
            setattr(self.widget, name, value)
        self.widget.settings_changed()
        assert self.output(self.main) is before
        assert self.reported_settings() == reported
        self.commit_and_wait(wait=WAIT)
        assert not np.array_equal(self.output(self.main).X, before.X)
        assert self.reported_settings() != reported

    def test_users_text_stays_text(self):
        self.feed(tables.accepted()["markup"])
        assert tables.MARKUP not in self.report()
        labels = [each for each in self.widget.findChildren(QLabel) if tables.MARKUP in each.text()]
        assert all(label.textFormat() == Qt.PlainText for label in labels)
        if self.kind.graph_name:
            scene = attrgetter(self.kind.graph_name)(self.widget).scene()
            texts = [item.toPlainText() for item in scene.items() if hasattr(item, "toPlainText")]
            assert not [text for text in texts if "Ž" in text and tables.MARKUP not in text]

    def test_controls_have_tooltips(self):
        controls = self.widget.controlArea.findChildren((QAbstractSpinBox, QComboBox, QLineEdit))
        own = [
            each for each in controls if not isinstance(each.parent(), QAbstractSpinBox | QComboBox)
        ]
        assert own
        assert all(each.toolTip() for each in own)

    def start_endless_job(self):
        started, stopped = threading.Event(), threading.Event()

        def job(progress):
            started.set()
            try:
                while not stopped.wait(0.005):
                    progress(0.5)
            finally:
                stopped.set()

        self.addCleanup(stopped.set)
        with patch.object(self.widget, "job", lambda: job):
            self.send_signal(self.widget.Inputs.data, tables.mixed())
        assert started.wait(30)
        return stopped

    def test_new_input_stops_the_old_run(self):
        stopped, iris = self.start_endless_job(), Table("iris")
        assert set(self.feed(iris).ids) <= set(iris.ids)
        assert stopped.is_set()
        assert not list(self.widget.Error.active)

    def test_deleting_stops_the_run(self):
        stopped = self.start_endless_job()
        with patch.object(self.widget, "send_found") as send:
            self.widget.onDeleteWidget()
            assert stopped.wait(30)
            self.process_events()
        send.assert_not_called()

    def test_deleting_does_not_wait_for_a_long_step(self):
        started, released, finished = (threading.Event() for _ in range(3))

        def job(_):
            started.set()
            released.wait(30)
            finished.set()

        self.addCleanup(released.set)
        with patch.object(self.widget, "job", lambda: job):
            self.send_signal(self.widget.Inputs.data, tables.mixed())
        assert started.wait(30)
        state = self.widget.task
        self.widget.onDeleteWidget()
        assert not finished.is_set()
        # The job still reports to its state, which Qt would destroy with the widget's children.
        assert state not in self.widget.findChildren(type(state))

    def test_a_failing_view_leaves_no_stale_output(self):
        self.feed(tables.mixed())
        with (
            patch.object(self.widget, "show_found", side_effect=ValueError),
            self.assertRaises(ValueError),
        ):
            self.widget.on_done(None)
        assert self.output(self.main) is None

    def test_running_out_of_memory_is_a_message(self):
        def job(_):
            raise MemoryError

        with patch.object(self.widget, "job", lambda: job):
            assert self.feed(tables.mixed()) is None
        assert self.widget.Error.out_of_memory.is_shown()
