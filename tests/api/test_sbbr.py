from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import Table
from Orange.preprocess import SelectBestFeatures

from orangecontrib.cliff import FSS, SBBR, KeepFeatures
from tests import naive, tables


def names(data):
    return [var.name for var in data.domain.attributes]


def test_weather_ranks():
    ranks = {(str(row["range"]), str(row["class"])): row for row in SBBR().ranks(tables.weather())}
    yes = {
        "sunny": F(2, 35),
        "normal": F(18, 49),
        "FALSE": F(9, 28),
        "overcast": F(2, 7),
        "mild": F(4, 21),
    }
    no = {"high": F(8, 49), "sunny": F(9, 70), "TRUE": F(3, 28), "hot": F(1, 14), "overcast": 0}
    for label, expected in ("yes", yes), ("no", no):
        for value, rank in expected.items():
            assert float(ranks[value, label]["rank"]) == pytest.approx(float(rank))
    sunny = ranks["sunny", "yes"]
    assert (str(sunny["feature"]), sunny["best"], sunny["rest"]) == ("forecast", 2, 3)


@given(
    tables.generated(weights=(0, 0.5, 1, 3)), st.sampled_from(["max", "gain"]), st.integers(2, 10)
)
def test_scores_and_fss_match_the_formulas(data, score, bins):
    expected = naive.Ranks(data, bins).scores(score)
    np.testing.assert_allclose(SBBR(bins, score)(data), np.array(expected, dtype=float), atol=1e-12)
    best = sorted(range(len(expected)), key=lambda feature: -expected[feature])[:3]
    assert names(FSS(3, bins, score)(data)) == [f"x{feature}" for feature in best]


def test_gain_gives_an_id_column_nothing():
    y = np.arange(40) % 2
    data = tables.table(np.column_stack([np.arange(40), y]), y, [40, 2])
    assert list(SBBR(score="gain")(data)) == [0, pytest.approx(0.5 - 0.5 / 39)]


@pytest.mark.parametrize("score", ["max", "gain"])
@pytest.mark.parametrize("scale", [1e-200, 0.1, 1e300])
def test_the_scale_of_weights_does_not_matter(score, scale):
    weights, scorer = 1.0 + np.arange(60) % 4, SBBR(score=score)
    expected = scorer(tables.mixed(weights=weights))
    np.testing.assert_allclose(scorer(tables.mixed(weights=weights * scale)), expected, atol=1e-12)


def test_useless_features_rank_last():
    assert names(FSS(6)(tables.accepted()["gaps"]))[-2:] == ["x0", "x1"]


def test_suits_orange():
    data = tables.weather()
    assert SBBR()(data, "humidity") == pytest.approx(18 / 49)
    assert SBBR().score_data(data).shape == (1, 4)
    assert names(SelectBestFeatures(SBBR(), k=1)(data)) == ["humidity"]
    with pytest.raises(ValueError, match="not a feature"):
        SBBR()(data, "play")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1.5, 1.6], ["< 1.55", "≥ 1.55"]),
        ([1, 2, 4], ["< 1.5", "1.5 - 3", "≥ 3"]),
        ([1e9, 1e9 + 1], ["< 1000000000.5", "≥ 1000000000.5"]),
        ([1, 1 + 2**-52], ["< 1.0000000000000002", "≥ 1.0000000000000002"]),
        ([-1.7e308, 1.7e308], ["< 0", "≥ 0"]),
        ([3, 3], ["any value"]),
    ],
)
def test_boundaries_are_shown_between_the_values(values, expected):
    data = tables.table(np.array(values)[:, None], [0] * len(values))
    assert list(SBBR().ranks(data).get_column("range")) == expected


def test_dates_are_shown_as_dates():
    ranks = SBBR(bins=2).ranks(tables.accepted()["time, metas, weights"])
    assert ranks.get_column("range")[0] == "< 2020-01-21"


def test_keep_features():
    assert names(KeepFeatures(["petal width", "sepal width"])(Table("iris"))) == [
        "petal width",
        "sepal width",
    ]
    with pytest.raises(ValueError, match="no feature 'colour'"):
        KeepFeatures(["colour"])(Table("iris"))
