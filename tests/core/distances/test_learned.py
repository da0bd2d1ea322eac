import numpy as np
import pytest
from hypothesis import given, settings
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist

from orangecontrib.cliff.core.arrays import dense
from orangecontrib.cliff.core.distances import learned as learning
from orangecontrib.cliff.core.distances.learned import ComponentLoss, FittingRows
from orangecontrib.cliff.core.distances.points import DistancesTo
from orangecontrib.cliff.core.distances.scaling import fit_robust_distance
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.orange.inputs import features_of, training_of
from tests import tables


def learned(data):
    features, labels, *_ = training_of(data)
    return TrainingSet(features, labels, 10, learns_distance=True).distance()


@pytest.mark.parametrize("has_rest", [False, True])
def test_the_gradient_is_the_slope_of_the_loss(has_rest):
    random = np.random.default_rng(0)
    y = np.arange(60) % 3
    columns = random.normal(size=(60, 4)) + y[:, None] * [1, 0, 0, 0.5]
    rest = random.random((60, 20)).astype(np.float32) if has_rest else None
    sample = FittingRows(columns, np.array([0, 1, 1, 2]), y, random.uniform(0.5, 1.5, 60), 20, rest)
    loss = ComponentLoss(sample, np.array([0.6, 0.3, 0.4]))
    place = loss.first_guess() + random.normal(0, 0.1, len(loss.first_guess()))
    ahead, behind = (approx_fprime(place, lambda at: loss(at)[0], step) for step in (0.01, -0.01))
    np.testing.assert_allclose(loss(place)[1], (ahead + behind) / 2, atol=3e-4)


@settings(max_examples=25)
@given(tables.generated())
def test_points_coordinates_and_parts_give_the_same_distance(data):
    distance, features = learned(data), features_of(data)
    points, written = distance.embed(features), dense(distance.coordinates(features))
    expected = cdist(written, written, "sqeuclidean")
    np.testing.assert_allclose(DistancesTo(points).squared(points), expected, atol=1e-8)
    parts = distance.parts(features, features.rows(slice(None, None, -1)))
    np.testing.assert_allclose(dense(parts).sum(axis=1), expected[::-1].diagonal(), atol=1e-8)


def test_a_feature_that_does_not_differ_has_no_part():
    data = tables.mixed(200)
    moved = data.X.copy()
    moved[:, 1] += 3
    parts = learned(data).parts(features_of(data), features_of(tables.replaced(data, moved)))
    assert not parts[:, [0, 2, 3]].any()
    assert (parts[:, 1] > 0).all()


def test_a_slanted_border_is_found():
    """The class is the sign of x0 - x1, so a step along the border should count for little."""
    x = np.random.default_rng(0).normal(size=(500, 2))
    distance = learned(tables.table(x, x[:, 0] > x[:, 1]))
    steps = features_of(tables.table([[0, 0], [0.5, 0.5], [0.5, -0.5]], [0, 0, 1]))
    origin, along, across = distance.coordinates(steps)
    assert np.linalg.norm(across - origin) > 3 * np.linalg.norm(along - origin)


def test_all_kinds_of_feature_start_with_about_the_same_variance():
    random = np.random.default_rng(0)
    normal = random.normal(size=(4, 2000))
    columns = [random.integers(5, size=2000), normal[0] > 1, 1e9 * normal[1], np.exp(3 * normal[2])]
    features = features_of(tables.table(np.column_stack(columns), normal[3] > 0, [5, 2]))
    distance = fit_robust_distance(features)
    variances = np.bincount(distance.axes.feature, distance.coordinates(features).var(axis=0))
    np.testing.assert_allclose(variances[:3], 1, atol=0.1)
    # The long tail is left out of the fit, and then cut off not far beyond the other values.
    assert 1 < variances[3] < 2


def test_a_feature_counts_through_the_components_too():
    """The weights follow how far a typical change in each feature moves a row."""
    x = np.random.default_rng(0).normal(size=(500, 3))
    data = tables.table(x, x[:, 0] + 0.4 * x[:, 1] > 0)
    distance, moves = learned(data), []
    for column in range(3):
        shuffled = x.copy()
        shuffled[:, column] = x[::-1, column]
        ends = (distance.coordinates(features_of(tables.table(v, data.Y))) for v in (x, shuffled))
        moves.append(np.sqrt(np.square(np.subtract(*ends)).mean()))
    np.testing.assert_allclose(distance.feature_weights, np.divide(moves, max(moves)), atol=0.04)


def test_the_features_that_are_not_fitted_one_by_one_share_the_fitted_factor(monkeypatch):
    monkeypatch.setattr(learning, "_FITTED_COLUMNS", 3)
    x = np.random.default_rng(0).normal(size=(200, 6))
    data, fit, scales = tables.table(x, x[:, :3].sum(axis=1) > 0), learning.fit_components, []
    for factor in 1.0, 0.25:
        monkeypatch.setattr(
            learning, "fit_components", lambda *a, f=factor: fit(*a)._replace(factor=f)
        )
        scales.append(learned(data).separate.feature_weights)
    np.testing.assert_allclose(scales[1] / scales[0], [1, 1, 1, 0.25, 0.25, 0.25])


def test_random_labels_are_not_learned_by_heart():
    data = tables.random_labels(120, 30)
    written = learned(data).coordinates(features_of(data))
    distances = cdist(written, written) + np.diag(np.full(120, np.inf))
    # Without the penalty, the training rows end up sorted by their random labels.
    assert (data.Y[distances.argmin(axis=1)] == data.Y).mean() < 0.65
