"""What users saved with an earlier release opens with the same results.

Each folder in tests/saved was written by the release that it is named after. Never regenerate
one: migrate instead, and add a folder when a format changes.
"""

import io
import json
import pickle
import warnings
from ast import literal_eval
from base64 import b64decode
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from Orange.data import Table
from sklearn.exceptions import InconsistentVersionWarning

import orangecontrib.cliff
from orangecontrib.cliff import CLIFFLearner, FastMap, estimators, saved
from orangecontrib.cliff.tutorials.headless import running
from tests.saved.make_fixtures import results as results_of

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("saved/*/results.json"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
OBJECTS = sorted(Path(__file__).parent.glob("saved/*/objects/*.pkl"))
each_object = pytest.mark.parametrize("path", OBJECTS, ids=lambda p: f"{p.parts[-3]}-{p.stem}")


def recorded(release):
    return json.loads((release / "results.json").read_text(encoding="utf-8"))


def settings_in(properties):
    """Return a widget's saved settings, without those that Orange's own classes look after."""
    if properties.get("format") == "literal":
        settings = literal_eval(properties.text)
    else:
        settings = pickle.loads(b64decode(properties.text))
    oranges = "__version__", "context_settings", "graph", "savedWidgetGeometry", "selection"
    return {name: value for name, value in settings.items() if name not in oranges}


def migrated(settings):
    """Return saved settings under the names and values that they have today."""
    settings = dict(settings)
    if "balance" in settings:
        settings["shares"] = "equal" if settings.pop("balance") else "needed"
    return settings


@each_release
def test_the_workflow_keeps_its_settings_links_and_results(release):
    [path] = release.glob("*.ows")
    tree = ElementTree.parse(path)
    with running(path) as workflow:
        assert len(workflow.links) == len(tree.findall(".//link"))
        widgets = [workflow.widget_for_node(node) for node in workflow.nodes]
        for properties in tree.findall(".//properties"):
            widget = widgets[int(properties.get("node_id"))]
            if type(widget).__module__.startswith("orangecontrib.cliff"):
                settings = migrated(settings_in(properties))
                assert {name: getattr(widget, name) for name in settings} == settings
        results = {
            link.source_node.title: next(iter(workflow.signal_manager.link_contents(link).values()))
            for link in workflow.links
            if link.sink_node.description.name == "Data Info"
        }
        # Running a workflow takes long, so this check shares the run.
        if release.name == "0.3.0":
            check_that_saved_decisions_still_find_their_rows(workflow)
    for title, expected in recorded(release)["workflow"].items():
        np.testing.assert_allclose(results[title].X, np.array(expected, dtype=float), atol=1e-8)


def check_that_saved_decisions_still_find_their_rows(workflow):
    [link] = (link for link in workflow.links if link.source_channel.name == "Corrected Data")
    [corrected] = workflow.signal_manager.link_contents(link).values()
    assert np.flatnonzero(corrected.Y != Table("heart_disease").Y).tolist() == [0, 1]


@pytest.mark.parametrize("name", ["behind-fss", "behind-fastmap", "behind-manhattan"])
def test_a_model_from_the_save_model_widget_predicts_the_same(name):
    release = RELEASES[0]
    model = pickle.loads((release / f"{name}.pkcls").read_bytes())
    new, expected = Table("heart_disease")[263:], recorded(release)[name]
    np.testing.assert_allclose(model(new, model.Probs)[:, 1], expected["probabilities"], atol=1e-8)
    assert list(model.deciders(new)) == expected["deciders"]


def load(path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", InconsistentVersionWarning)
        try:
            return pickle.loads(path.read_bytes())
        except InconsistentVersionWarning:
            pytest.skip("It holds a model of scikit-learn, which opens only its own version's.")


# Orange's own code warns of gaps in sparse categories.
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@each_object
def test_an_object_gives_the_same_results_and_can_be_saved_again(path):
    expected = np.array(json.loads(path.with_suffix(".json").read_text(encoding="utf-8")))
    opened = load(path)
    for each in opened, pickle.loads(pickle.dumps(opened)):
        np.testing.assert_allclose(np.asarray(results_of(each), dtype=float), expected, atol=1e-7)
        assert repr(each)


@each_release
def test_a_saved_balance_becomes_equal_shares(release):
    cliff, learner, chain = (
        load(release / f"objects/{name}.pkl") for name in ("cliff", "learner", "chain")
    )
    for each, shares in (cliff, "equal"), (learner, "equal"), (chain.preprocessors[-1], "needed"):
        assert each.shares == shares
        assert not hasattr(each, "balance")


@each_object
def test_a_new_pickle_names_no_internal_class(path):
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("orangecontrib"):
                named.add(name)
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(load(path)))).load()
    assert named <= {*orangecontrib.cliff.__all__, *estimators.__all__, "restore"}


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_a_table_and_its_model_saved_apart_still_share_their_variables(metric):
    folder = RELEASES[0] / "objects"
    table, model = (load(folder / f"{kind}-{metric}.pkl") for kind in ("table", "fastmap"))
    assert table.domain == model.domain == pickle.loads(pickle.dumps(table)).domain


@pytest.mark.parametrize("fit", [CLIFFLearner(), FastMap()], ids=repr)
def test_a_newer_format_asks_for_an_update(fit, monkeypatch):
    model = fit(Table("iris"))
    with monkeypatch.context() as patch:
        patch.setattr(saved, "FORMAT", saved.FORMAT + 1)
        newer = pickle.dumps(model)
    with pytest.raises(ValueError, match="Update the add-on"):
        pickle.loads(newer)
