"""What users saved with an earlier release opens with the same results.

Each folder in tests/saved was written by the release that it is named after. Never regenerate
one: migrate instead, and add a folder when a format changes.
"""

import json
import pickle
from ast import literal_eval
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from Orange.data import Table

from orangecontrib.cliff.tutorials.headless import running

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("saved/*/results.json"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def recorded(release):
    return json.loads((release / "results.json").read_text(encoding="utf-8"))


def test_the_workflow_keeps_its_settings_links_and_results(release):
    path = release / "five-widgets.ows"
    saved = ElementTree.parse(path)
    with running(path) as workflow:
        assert len(workflow.links) == len(saved.findall(".//link"))
        widgets = [workflow.widget_for_node(node) for node in workflow.nodes]
        for properties in saved.findall(".//properties[@format='literal']"):
            widget = widgets[int(properties.get("node_id"))]
            if type(widget).__module__.startswith("orangecontrib.cliff"):
                settings = literal_eval(properties.text)
                del settings["__version__"]
                assert {name: getattr(widget, name) for name in settings} == settings
        results = {
            link.source_node.title: next(iter(workflow.signal_manager.link_contents(link).values()))
            for link in workflow.links
            if link.sink_node.description.name == "Data Info"
        }
    for title, expected in recorded(release)["workflow"].items():
        np.testing.assert_allclose(results[title].X, np.array(expected, dtype=float), atol=1e-8)


@pytest.mark.parametrize("name", ["behind-fss", "behind-fastmap", "behind-manhattan"])
def test_a_model_predicts_the_same(release, name):
    model = pickle.loads((release / f"{name}.pkcls").read_bytes())
    new, expected = Table("heart_disease")[263:], recorded(release)[name]
    np.testing.assert_allclose(model(new, model.Probs)[:, 1], expected["probabilities"], atol=1e-8)
    assert list(model.deciders(new)) == expected["deciders"]
