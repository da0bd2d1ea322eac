"""A name or a value is matched where only one reading is possible."""

import numpy as np
import pytest

from orangecontrib.cliff.schema import spelling


@pytest.mark.parametrize(
    "new",
    ["GRÖSSE M", " größe m\t", "gro\u0308ße m", "größe\u00a0m", "größe  m", "\ufeffgröße m"],
)
def test_case_spaces_and_unicode_form_do_not_matter(new):
    assert spelling.match_names(["größe m", "other"], ["x", new]).tolist() == [1, -1]
    assert spelling.match_values(["x", "größe m"], [new, "other"]).tolist() == [1, -1]


@pytest.mark.parametrize("new", ["grosse m", "größem", "größe_m", "größe m."])
def test_anything_else_does(new):
    assert spelling.match_names(["größe m"], [new]).tolist() == [-1]
    assert spelling.match_values(["größe m"], [new]).tolist() == [-1]


def test_an_exact_match_wins_and_two_readings_give_none():
    assert spelling.match_names(["a", "A"], ["A", "a"]).tolist() == [1, 0]
    assert spelling.match_names(["ab", "Ab"], ["Ab"]).tolist() == [-1, 0]
    assert spelling.match_names(["ab", "Ab"], ["AB"]).tolist() == [-1, -1]
    assert spelling.match_names(["ab"], ["AB", "Ab"]).tolist() == [-1]
    assert spelling.match_values(["ab", "Ab"], ["Ab", "AB"]).tolist() == [1, -1]


def test_codes_match_as_numbers_unless_the_data_tells_them_apart():
    assert spelling.match_values(["007", "2"], ["2.0", "7"]).tolist() == [1, 0]
    assert spelling.match_values(["1.1"], ["1.1", "1.10"]).tolist() == [0, -1]
    assert spelling.match_values(["9" * 20], ["9" * 19 + "8"]).tolist() == [-1]
    assert spelling.match_numbers([], np.array([1.0])).tolist() == [-1]
    assert spelling.match_numbers(["x", "1"], np.array([np.nan, 5, 1])).tolist() == [-1, -1, 1]


def test_only_plain_numbers_are_numbers():
    found = spelling.as_numbers([" -1.5", "2e3", "1,5", "1_000", "inf", ""])
    np.testing.assert_array_equal(found, [-1.5, 2000, *[np.nan] * 4])
