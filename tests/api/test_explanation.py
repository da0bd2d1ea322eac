import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from Orange.data import Table

from orangecontrib.cliff import CLIFF, FSS, CLIFFLearner, ProjectFastMap
from orangecontrib.cliff.core.arrays import dense
from tests import naive, tables


def test_by_hand():
    # The prototypes are (0, 0) and (4, 2), so the features' ranges are 4 and 2.
    model = CLIFFLearner(keep=1.0, weigh_features=False)(tables.table([[0, 0], [4, 2]], [0, 1]))
    why = model.explain(tables.table([[0, 1.5], [2, 1.1], [40, 2]], [0, 1, 1]))
    assert (list(why.deciders), list(why.rivals)) == ([0, 1, 1], [1, 0, 0])
    assert why.distances[0] == pytest.approx(0.75)
    assert why.rival_distances[0] == pytest.approx(np.hypot(1, 0.25))
    assert why.contributions[0] == pytest.approx([1, 0.25**2 - 0.75**2])
    assert why.margins[:2] == pytest.approx([0.5 / 2, (0.55**2 - 0.45**2) / 2])
    assert (list(why.brittle), list(why.unusual)) == ([False, True, False], [False, False, True])
    row = why.annotated[0]
    assert (row["prediction"], row["prototype"], row["rival"]) == ("c0", 1, 2)
    assert float(row["pull of x1"]) == pytest.approx(-0.5)


@settings(max_examples=25)
@given(tables.generated(), st.sampled_from([1, 3]))
def test_matches_the_plain_distance(data, k):
    model = CLIFFLearner("power", 0.5, k, weigh_features=False)(data)
    train = data[naive.Ranks(data).rows]
    # A row's blanks are left out of its distances, which the plain formula does not do.
    data = tables.replaced(data, np.where(np.isfinite(data.X), data.X, 0))
    why = model.explain(data)
    blank, embed = naive.left_out(train, data), lambda rows: naive.embed(train, rows)
    distances = np.sqrt(naive.squared_without(blank, data, model.prototypes, embed))
    np.testing.assert_allclose(why.distances, distances[range(len(data)), why.deciders], atol=1e-6)
    is_other = model(data)[:, None] != model.prototypes.Y
    expected = np.where(is_other, distances, np.inf).min(axis=1)
    np.testing.assert_allclose(
        why.rival_distances, np.nan_to_num(expected, posinf=np.nan), atol=1e-6
    )


def check_it_adds_up_and_agrees(model, data):
    why, classes = model.explain(data), model.prototypes.Y
    assert list(why.predictions) == list(classes[why.deciders]) == list(model(data))
    np.testing.assert_allclose(why.confidences, model(data, model.Probs).max(axis=1))
    assert why.contributions.shape == (len(data), len(model.domain.attributes))
    assert list(why.annotated.ids) == list(data.ids)
    if len(set(classes)) > 1:
        assert (classes[why.rivals] != why.predictions).all()
        gap = why.rival_distances**2 - why.distances**2
        np.testing.assert_allclose(dense(why.contributions).sum(axis=1), gap, atol=1e-9)
    else:
        assert (why.rivals == -1).all()


@pytest.mark.parametrize("name", tables.accepted())
def test_awkward_tables(name):
    data = tables.accepted()[name]
    check_it_adds_up_and_agrees(CLIFFLearner(n_neighbors=3)(data), data)


@pytest.mark.parametrize("step", [FSS(5), ProjectFastMap(3), CLIFF("power", 0.9, rescale=True)])
def test_behind_preprocessors(step):
    heart = Table("heart_disease")
    check_it_adds_up_and_agrees(CLIFFLearner(preprocessors=step)(heart[::2]), heart[1::2])


def test_rows_like_the_training_rows_are_seldom_unusual():
    model, (x, y) = CLIFFLearner()(tables.mixed(600)), tables.arrays(600, seed=1)
    assert model.explain(tables.table(x, y, [3])).unusual.mean() < 0.05
    x[:, 1] += 60
    assert model.explain(tables.table(x, y, [3])).unusual.mean() > 0.9
    assert model.explain(tables.mixed()[:0]).contributions.shape == (0, 4)


def test_the_margin_does_not_depend_on_how_close_the_prototypes_are():
    data = tables.table([[0], [1], [100]], [0, 1, 1])
    why = CLIFFLearner(keep=1.0, weigh_features=False)(data).explain(tables.table([[0.25]], [1]))
    assert why.margins == pytest.approx([0.75**2 - 0.25**2])
