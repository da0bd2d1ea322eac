"""Each test fails if Orange changes a private name that `compat` relies on."""

import numpy as np
from Orange.data import ContinuousVariable, Domain, Table
from Orange.widgets.data import oweditdomain
from Orange.widgets.evaluate.owpredictions import OWPredictions
from Orange.widgets.evaluate.owtestandscore import OWTestAndScore
from Orange.widgets.tests import base
from Orange.widgets.visualize.owscatterplot import OWScatterPlot
from Orange.widgets.visualize.utils.widget import OWDataProjectionWidget

from orangecontrib.cliff.compat import internals
from orangecontrib.cliff.compat.gui import OrangeProjection


def test_a_conversion_comes_in_parts_that_share_one_marker():
    parts = []

    def compute(data):
        parts.append((len(data), internals.current_conversion()))
        return np.zeros(len(data))

    data = Table.from_numpy(None, np.zeros((internals.PART_ROWS + 1, 1)))
    for name in "ab":
        data.transform(Domain([ContinuousVariable(name, compute_value=compute)]))
    sizes, markers = zip(*parts, strict=True)
    assert sizes == (internals.PART_ROWS, 1) * 2
    assert markers[0] is markers[1] is not markers[2]
    assert internals.current_conversion() is None


def test_edit_domains_conversions_are_recognised():
    iris = Table("iris")
    for change in oweditdomain.AsString(), oweditdomain.AsCategorical():
        made = oweditdomain.apply_reinterpret(
            iris.domain[0], change, np.ma.array(iris.get_column(0))
        )
        assert internals.is_from_edit_domain(made.compute_value)


class TestWidgets(base.WidgetTest):
    def test_open_widgets_learn_of_a_new_score(self):
        widgets = [self.create_widget(kind) for kind in (OWTestAndScore, OWPredictions)]
        internals.tell_open_score_tables("Late")
        assert all(each.score_table.show_score_hints["Late"] is False for each in widgets)

    def test_the_projection_widget_has_its_hooks(self):
        hooks = [name for name in vars(OrangeProjection) if name.startswith(("_add", "_get"))]
        assert len(hooks) == 3
        assert all(hasattr(OWDataProjectionWidget, name) for name in hooks)
        assert hasattr(self.create_widget(OWScatterPlot), "_invalidated")
