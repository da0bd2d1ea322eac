import numpy as np
import pyqtgraph as pg
from Orange.data import Table
from Orange.distance import Euclidean
from Orange.widgets.data.owtransform import OWTransform
from Orange.widgets.tests import base
from scipy.spatial.distance import pdist

from orangecontrib.cliff.widgets.owfastmap import OWFastMap
from tests import tables
from tests.widgets.contract import WidgetContract


class TestFastMap(WidgetContract, base.WidgetTest):
    kind, main = OWFastMap, "Transformed Data"
    other_settings = {
        "auto_apply": False,
        "n_components": 3,
        "metric_name": "cosine",
        "normalize": False,
        "seed": 7,
    }

    def refuses(self, name):
        return name in (*tables.REFUSED_BY_FASTMAP, "identical")

    def scatters(self):
        return [
            item for item in self.widget.view.plotItem.items if isinstance(item, pg.ScatterPlotItem)
        ]

    def test_plots_classes_and_pivots(self):
        result = self.feed(Table("iris"))
        rows, pivots = self.scatters()
        assert len(rows.data) == 150
        assert len({brush.color().rgb() for brush in rows.data["brush"]}) == 3
        at = np.searchsorted(result.ids, self.output("Pivots").ids)
        np.testing.assert_allclose(np.transpose(pivots.getData()), result.X[at])
        np.testing.assert_allclose(self.output("Data").metas.astype(float), result.X)

    def test_plots_a_sample_of_many_rows(self):
        assert len(self.feed(tables.mixed(6000))) == 6000
        assert len(self.scatters()[0].data) == 5000
        assert "5,000 of 6,000" in self.widget.headline.text()

    def test_says_when_the_distance_runs_out(self):
        self.widget.controls.n_components.setValue(9)
        self.feed(Table("iris"))
        assert "4 components" in str(self.widget.Information.fewer)
        assert "100.0 %" in self.widget.headline.text()

    def test_apply_domain_places_new_rows(self):
        data, apply = Table("zoo"), self.create_widget(OWTransform)
        template = self.feed(data)
        self.send_signals(
            [(apply.Inputs.template_data, template), (apply.Inputs.data, data[:9])], widget=apply
        )
        np.testing.assert_allclose(
            self.output("Transformed Data", apply).X, template.X[:9], atol=1e-12
        )

    def test_a_matrix_gives_no_preprocessor(self):
        widget, iris = self.widget, Table("iris")
        widget.controls.n_components.setValue(4)
        self.send_signal(widget.Inputs.distances, Euclidean(iris))
        np.testing.assert_allclose(pdist(self.output(self.main).X), pdist(iris.X), atol=1e-5)
        assert self.output("Preprocessor") is None
        assert widget.Information.matrix.is_shown()
        assert "input matrix" in self.report()
        assert len(self.feed(tables.mixed())) == 150
        assert widget.Warning.data_ignored.is_shown()
        self.send_signal(widget.Inputs.distances, None)
        assert len(self.output(self.main)) == 60
        assert repr(self.output("Preprocessor")) == "ProjectFastMap(n_components=4)"
