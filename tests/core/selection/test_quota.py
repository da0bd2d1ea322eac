import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.cliff.core.selection.quota import Quota, apportion

SIZES = np.array([60, 30, 0, 8, 2])


@pytest.mark.parametrize(
    ("quota", "expected"),
    [
        # 25 % is 15, 7.5, 2 and 0.5. The last is raised to 1, and the others share 24.
        (Quota(0.25, shares="data"), [15, 7, 0, 2, 1]),
        (Quota(0.9, count=50), [30, 15, 0, 4, 1]),
        (Quota(0.9, 3, count=20), [10, 5, 0, 3, 2]),
        (Quota(0.9, count=2), [1, 1, 0, 1, 1]),
        (Quota(0.9, count=10**30), [60, 30, 0, 8, 2]),
        (Quota(0.4, shares="equal"), [2, 2, 0, 2, 2]),
        (Quota(0.4, count=40, shares="equal"), [15, 15, 0, 8, 2]),
        (Quota(0.1, count=(5, None, 3, 10**30, None)), [5, 3, 0, 8, 1]),
    ],
)
def test_the_classes_divide_the_total(quota, expected):
    assert list(quota.divided(SIZES)) == expected
    assert quota.total(SIZES) == sum(expected)


def test_precedence_settles_equal_remainders():
    assert list(apportion(4, np.array([5, 5, 5]), precedence=np.array([7, 2, 9]))) == [1, 2, 1]


parties = st.tuples(st.integers(1, 1000), st.integers(0, 9), st.integers(0, 9))


@given(st.lists(parties, min_size=1, max_size=8), st.floats(0, 1))
def test_seats_follow_the_claims_within_their_bounds(listed, fullness):
    claims, least, room = np.array(listed).T
    most, seats = least + room, int(least.sum() + fullness * room.sum())
    given_seats = apportion(seats, claims, most, least)
    assert given_seats.sum() == seats
    low, high = 0.0, 20.0
    for _ in range(60):
        rate = (low + high) / 2
        exact = np.clip(rate * claims, least, most)
        low, high = (rate, high) if exact.sum() < seats else (low, rate)
    assert (abs(given_seats - exact) < 1 - 1e-6).all()
