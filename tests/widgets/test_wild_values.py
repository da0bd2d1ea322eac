"""Widgets warn of wild values where, and only where, the plain distance is used."""

import numpy as np
from Orange.widgets.tests import base

from orangecontrib.cliff.widgets.owcliffknn import OWCLIFFkNN
from orangecontrib.cliff.widgets.owcliffselector import OWCLIFFSelector
from orangecontrib.cliff.widgets.owfastmap import OWFastMap
from orangecontrib.cliff.widgets.owreductionsweep import OWReductionSweep
from orangecontrib.cliff.widgets.owsbbrranker import OWSBBRRanker
from tests import tables

QUICK = {"folds": 2, "feature_counts": "1", "keep_percents": "15"}


class TestMisleadingColumns(base.WidgetTest):
    def test_all_name_a_row_number_and_some_a_wild_value(self):
        x = np.column_stack([np.arange(200), np.random.default_rng(0).normal(size=200)])
        x[7, 1] = 999_999
        data = tables.table(x, np.arange(200) // 100)
        for kind, settings, is_plain in (
            (OWSBBRRanker, {}, False),
            (OWFastMap, {}, True),
            (OWCLIFFSelector, {}, False),
            (OWCLIFFSelector, {"rescale": False}, True),
            (OWCLIFFSelector, {"rescale": False, "method": "criteria"}, False),
            (OWCLIFFkNN, {}, False),
            (OWCLIFFkNN, {"weigh_features": False}, True),
            (OWReductionSweep, QUICK, False),
            (OWReductionSweep, {**QUICK, "reducer": "fastmap"}, True),
            (OWReductionSweep, {**QUICK, "rescale": False}, True),
        ):
            with self.subTest((kind.name, str(settings))):
                widget = self.create_widget(kind, stored_settings={"__version__": 2, **settings})
                self.send_signal(widget.Inputs.data, data, widget=widget)
                self.wait_until_finished(widget, timeout=60_000)
                assert "x0" in str(widget.Warning.identifiers)
                assert widget.Warning.wild_values.is_shown() == is_plain
