"""With the same options, the estimators give what the Orange classes give."""

import numpy as np
import pandas as pd
import pytest
from Orange.data import Domain, Table

import orangecontrib.cliff as cliff
from orangecontrib.cliff.estimators import (
    CLIFFClassifier,
    CLIFFSampler,
    FastMapTransformer,
    SBBRSelector,
    check_labels,
)


def column_of(var, values):
    if not var.is_discrete:
        return values
    return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), var.values)


def frames_of(data):
    columns = {var.name: column_of(var, data.get_column(var)) for var in data.domain.variables}
    frame = pd.DataFrame(columns)
    return frame.iloc[:, : data.X.shape[1]], frame.iloc[:, -1]


@pytest.fixture(params=[False, True], ids=["unweighted", "weighted"])
def heart(request):
    """Numbers, categories and gaps, with a few unknown classes."""
    data = Table("heart_disease").copy()
    weights = np.arange(len(data)) % 4 / 2 if request.param else None
    with data.unlocked():
        data.Y[5::50] = np.nan
    data = Table.from_numpy(data.domain, data.X, data.Y, W=weights)
    return data, *frames_of(data), weights


@pytest.mark.parametrize(("k", "score"), [("auto", "gain"), (4, "max")])
def test_selector(heart, k, score):
    data, x, y, weights = heart
    selector = SBBRSelector(k, bins=7, scoring=score).fit(x, y, weights)
    np.testing.assert_array_equal(selector.scores_, cliff.SBBR(bins=7, score=score)(data))
    kept = cliff.FSS(k, 7, score)(data).domain.attributes
    assert list(x.columns[selector.selected_]) == [var.name for var in kept]


@pytest.mark.parametrize(
    "options",
    [
        {"method": "criteria"},
        {"method": "power", "count": {"0": 4, "1": 9}},
        {"method": "coverage"},
        {"method": "coverage", "count": 20, "shares": "equal", "rescale": True},
    ],
)
def test_sampler(heart, options):
    data, x, y, weights = heart
    expected = cliff.CLIFF(min_per_class=3, weighted=True, **options).select(data)
    options = {name.replace("rescale", "weigh_features"): each for name, each in options.items()}
    sampler = CLIFFSampler(weighted=True, **options).fit(x, y, weights)
    np.testing.assert_array_equal(sampler.sample_indices_, expected.indices)
    np.testing.assert_allclose(sampler.weights_, expected.prototypes.W)


def test_sampler_without_classes():
    data, method = Table("housing"), cliff.CLIFF("coverage", count=25)
    x, y = frames_of(data)
    bare = data.transform(Domain(data.domain.attributes))
    for table, target in (data, y), (bare, None):
        found = CLIFFSampler(count=25).fit(x, target).sample_indices_
        np.testing.assert_array_equal(found, method.select(table).indices)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_fastmap(metric):
    data = Table("heart_disease")
    x, _ = frames_of(data)
    expected = cliff.FastMap(3, metric=metric)(data[:200])(data[200:]).X
    found = FastMapTransformer(3, metric=metric).fit(x[:200]).transform(x[200:])
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    "options",
    [{"n_neighbors": "auto"}, {"method": "power", "n_neighbors": 3, "shares": "equal"}],
)
def test_classifier_and_its_explanations(heart, options):
    data, x, y, weights = heart
    model, ours = cliff.CLIFFLearner(**options)(data), CLIFFClassifier(**options).fit(x, y, weights)
    np.testing.assert_allclose(ours.predict_proba(x), model(data, model.Probs))
    np.testing.assert_array_equal(ours.predict(x), ours.classes_[model(data).astype(int)])
    expected, found = model.explain(data), ours.explain(x)
    np.testing.assert_array_equal(found["prototype"], ours.prototype_indices_[expected.deciders])
    np.testing.assert_array_equal(found["rival"], ours.prototype_indices_[expected.rivals])
    np.testing.assert_allclose(found["rival distance"], expected.rival_distances)
    np.testing.assert_allclose(found.filter(like="pull of"), expected.contributions)


def test_check_labels(heart):
    data, x, _, weights = heart
    # The classes follow from a feature, so that the few turned ones are plainly wrong.
    y = (data.X[:, 1] + (np.arange(len(data)) % 50 == 1)) % 2
    data = Table.from_numpy(data.domain, data.X, y, W=data.W)
    y = frames_of(data)[1]
    expected, found = cliff.check_labels(data), check_labels(x, y, weights)
    np.testing.assert_allclose(found["doubt"], expected.scores)
    assert list(np.flatnonzero(found["suspect"])) == sorted(expected.indices) != []
    assert list(found["suggested"][expected.indices]) == list(y.cat.categories[expected.suggested])
    assert found["suggested"].count() == len(expected.indices)
