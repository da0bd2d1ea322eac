import numpy as np
import pytest
import scipy.sparse as sp

from orangecontrib.cliff.core.dataset import Labels
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.knn import SoftLabels, fit_soft_labels


def test_counting_by_hand():
    # The nearer prototype has three times the kernel of the other.
    soft_labels = SoftLabels(sp.csr_matrix([[0.8, 0.2], [0, 1]]), np.log(3))
    assert soft_labels.probabilities(np.array([[5.0, 6.0]]))[0] == pytest.approx([0.6, 0.4])


def test_a_soft_label_holds_the_classes_of_the_rows_that_the_prototype_stands_for():
    x = np.random.default_rng(0).normal(size=(400, 2)) + np.repeat([0, 50], 200)[:, None]
    y = np.repeat([0, 1, 1, 0], [150, 50, 180, 20])
    soft_labels = fit_soft_labels(Points.at(x), Labels(y, 2, None), np.array([0, 1, 200, 201]))
    by_cluster = soft_labels.shares.toarray().reshape(2, 2, 2).mean(axis=1)
    np.testing.assert_allclose(by_cluster, [[0.75, 0.25], [0.1, 0.9]], atol=0.05)


@pytest.mark.parametrize("gamma", [0.1, 3], ids=["all are near", "few are near"])
def test_counting_follows_the_formula(gamma):
    random = np.random.default_rng(0)
    squared, shares = random.uniform(0, 200, (7, 300)), random.dirichlet([1, 1, 1], 300)
    kernel = np.exp(-gamma * squared)
    found = SoftLabels(sp.csr_matrix(shares), gamma).probabilities(squared)
    np.testing.assert_allclose(
        found, kernel @ shares / kernel.sum(axis=1, keepdims=True), atol=1e-5
    )
