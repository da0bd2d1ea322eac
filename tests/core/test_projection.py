import numpy as np

from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.projection import pivot_differences


def test_of_tied_categories_the_one_that_follows_the_axis_goes_first():
    # The pivots differ in the first two, agree in the third, and one lacks the fourth.
    x = np.array([[0, 0, 1, np.nan], [1, 0, 0, 0], [0, 1, 0, 0], [1, 1, 1, 1]])
    along = np.arange(4.0)[:, None]
    [found] = pivot_differences(Features(x, np.full(4, 2)), np.array([[0, 3]]), along, True)
    assert list(found) == [1, 0]
