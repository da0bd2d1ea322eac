import pickle

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from Orange.data import Instance, Table
from Orange.distance import Cosine, Euclidean, Manhattan
from Orange.misc import DistMatrix
from scipy.spatial.distance import cdist, pdist

from orangecontrib.cliff import FSS, FastMap, ProjectFastMap
from tests import naive, tables

METRICS = ["euclidean", "manhattan", "cosine"]


@given(tables.generated(), st.booleans(), st.integers(0, 9))
def test_enough_components_keep_distances_exactly(data, normalize, seed):
    distances = pdist(naive.embed(data, data, normalize))
    assume(distances.max(initial=0) > 1e-9)
    found = FastMap(100, normalize, seed).embed(data)
    np.testing.assert_allclose(pdist(found.transformed.X), distances, atol=1e-6)
    assert found.distance_kept[-1] == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("name", ["iris", "heart_disease", "zoo"])
def test_matches_the_formula(name, metric):
    data = Table(name)
    columns = naive.embed(data, data, indicator=0.5 if metric == "manhattan" else 0.5**0.5)
    distances = cdist(columns, columns, metric.replace("manhattan", "cityblock"))
    found = FastMap(3, metric=metric).embed(data)
    expected = naive.fastmap(distances, found.pivot_indices)
    np.testing.assert_allclose(found.transformed.X, expected, atol=1e-7)


def test_pivots_are_the_farthest_rows_across_chunks():
    data = tables.random_labels(30_000, 30)
    left = data.X.copy()
    pivots = FastMap(4, normalize=False, random_state=3).embed(data).pivot_indices
    for start, (a, b) in zip(
        np.random.default_rng(3).integers(30_000, size=4), pivots, strict=True
    ):
        assert a == cdist(left[[start]], left).argmax()
        assert b == cdist(left[[a]], left).argmax()
        line = left[b] - left[a]
        left -= np.outer(left @ line, line) / (line @ line)


@pytest.mark.parametrize("metric", METRICS)
def test_row_by_row_equals_batch(metric):
    data = Table("heart_disease")
    model, new = FastMap(4, metric=metric)(data[:200]), data[260:]
    batch = model(new).X
    for rows in (
        [model(new[row : row + 1]).X[0] for row in range(len(new))],
        [Instance(model.domain, row).x for row in new],
        new.transform(model.domain).X,
        model.transform(new.X),
    ):
        np.testing.assert_allclose(rows, batch, atol=1e-9)


def test_transform_in_oranges_chunks():
    data = tables.mixed(12_000)
    model = FastMap()(data)
    np.testing.assert_allclose(data.transform(model.domain).X, model(data).X, atol=1e-12)


def test_stops_when_no_distance_is_left():
    assert FastMap(10)(Table("iris")).n_components == 4


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_extreme_magnitudes_keep_their_units(scale):
    x = np.array([[0, 0], [3, 4], [6, 8]])
    coordinates = ProjectFastMap(normalize=False)(tables.table(x * scale, [0] * 3)).X
    assert sorted(coordinates[:, 0] / scale) == pytest.approx([0, 5, 10])


def test_distance_kept_by_hand():
    # The first axis joins (-2, 0) and (2, 0), and so loses the other two rows' heights.
    x = np.array([[-2, 0], [2, 0], [0, 1], [0, -1]])
    kept = FastMap(normalize=False).embed(tables.table(x, [0] * 4)).distance_kept
    assert kept == pytest.approx([(4 + 4 * 2) / (4 + 2 + 4 * 5**0.5), 1])


def test_models_compare_by_value():
    data = Table("heart_disease")
    model = FastMap()(data)
    for twin in FastMap()(data), pickle.loads(pickle.dumps(model)):
        assert (twin, twin.domain, hash(twin.domain)) == (model, model.domain, hash(model.domain))
    assert FastMap()(data[:100]).domain != model.domain


def test_a_model_holds_only_its_pivots():
    small, large = (len(pickle.dumps(FastMap()(tables.mixed(n)))) for n in (50, 20_000))
    assert large < 1.1 * small


def test_names_do_not_clash():
    again = FastMap().embed(FastMap().embed(Table("iris")).annotated).annotated
    assert [var.name for var in again.domain.metas] == ["FM1", "FM2", "FM1 (1)", "FM2 (1)"]


def test_preprocessors_come_first():
    data = Table("iris")
    expected = ProjectFastMap()(FSS(2)(data)).X
    np.testing.assert_allclose(FastMap(preprocessors=[FSS(2)])(data)(data).X, expected)


@pytest.mark.parametrize(
    ("metric", "distance"), [("euclidean", Euclidean), ("manhattan", Manhattan), ("cosine", Cosine)]
)
def test_a_matrix_from_orange_gives_what_the_metric_gives(metric, distance):
    data = Table("iris")
    found = FastMap(3).embed(distance(data))
    np.testing.assert_allclose(
        found.transformed.X, ProjectFastMap(3, False, 0, metric)(data).X, atol=1e-5
    )
    assert list(found.transformed.ids) == list(data.ids)
    assert found.transformed.domain.class_var == data.domain.class_var


def test_a_matrix_of_columns_or_of_nothing_gets_names():
    of_columns = FastMap().embed(Euclidean(Table("iris"), axis=0)).transformed
    assert of_columns.get_column("name")[0] == "sepal length"
    bare = FastMap().embed(DistMatrix([[0, 2], [2, 0]])).annotated
    assert list(bare.get_column("name")) == ["1", "2"]
    assert sorted(bare.get_column("FM1")) == [0, 2]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([[0, 1, 2], [1, 0, 1]], "not square"),
        (np.zeros((0, 0)), "empty"),
        ([[0, np.nan], [np.nan, 0]], "missing"),
        ([[0, -1], [-1, 0]], "negative"),
        ([[0, 1], [2, 0]], "not symmetric"),
        ([[1, 0.5], [0.5, 1]], "from themselves"),
        (np.zeros((3, 3)), "identical"),
    ],
)
def test_bad_matrices_are_refused(values, cause):
    with pytest.raises(ValueError, match=cause):
        FastMap().embed(DistMatrix(values))


@pytest.mark.parametrize("source", ["table", "matrix"])
def test_distance_kept_is_right_when_rows_alternate(source):
    x = np.random.default_rng(0).normal(size=(4000 if source == "table" else 640, 10))
    x[1::2, 0] += 30
    data = tables.table(x, np.arange(len(x)) % 2) if source == "table" else DistMatrix(cdist(x, x))
    found = FastMap(n_components=1, normalize=False).embed(data)
    true = pdist(found.transformed.X[:640]).sum() / pdist(x[:640]).sum()
    assert found.distance_kept[0] == pytest.approx(true, abs=0.02)


def test_cosine_tells_parallel_rows_from_identical_ones():
    line = tables.table(np.arange(1.0, 21)[:, None] * [1, 2], np.arange(20) % 2)
    with pytest.raises(ValueError, match=r"point the same way.*Euclidean"):
        FastMap(metric="cosine")(line)
    with pytest.raises(ValueError, match="identical"):
        FastMap(metric="cosine")(line[[3] * 5])
