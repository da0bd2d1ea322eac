"""The printed cards are the whole model, and their figures can be checked by counting."""

import pickle
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from Orange.data import Table
from scipy.special import expit, softmax

from orangecontrib.cliff import CaseLearner
from orangecontrib.cliff.core.cases import description, lengths
from tests import reader, tables

pytestmark = pytest.mark.filterwarnings(
    "ignore::orangecontrib.cliff.TrainingDataWarning", "ignore::orangecontrib.cliff.NewDataWarning"
)
CLASSES = ["heart_disease", "zoo", "titanic", "kinds"]
NUMBERS = ["prices", "factors", "two markets"]


def made(name):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(0, 4, 900), rng.uniform(0, 100, (900, 3)).round(1)])
    x[:, 3] = x[:, 3] > 50
    noise = rng.normal(size=900)
    if name == "kinds":
        return tables.table(x, np.where(x[:, 3] > 0, x[:, 2] < 30, x[:, 1] > 80), [4])
    y = {
        "prices": 2000 + 30 * x[:, 1] + 500 * x[:, 3] + 300 * (x[:, 0] == 2) + 100 * noise,
        "factors": np.exp(x[:, 1] / 20 + x[:, 3] + noise / 5),
        "two markets": np.where(x[:, 3] > 0, 20 * x[:, 1], -10 * x[:, 1]) + 40 * noise,
    }
    return tables.with_number(tables.table(x, 0 * noise, [4]), y[name])


@cache
def fitted(name):
    data = Table(name) if name in CLASSES[:3] else made(name)
    return data, CaseLearner()(data)


def with_blanks(data):
    """Return some rows, with blanks and with numbers far beyond the known ones."""
    rng = np.random.default_rng(1)
    x = data.X[:: len(data) // 60].copy()
    is_number = [len(np.unique(values)) > 10 for values in data.X.T]
    x[:, is_number] *= rng.choice([1, 1, 1.03, -2, 5], x[:, is_number].shape)
    x[rng.random(x.shape) < 0.2] = np.nan
    return Table.from_numpy(data.domain, x, np.full(len(x), np.nan), data.metas[: len(x)])


def check_reading(model, new):
    text = str(model)
    for row, expected in zip(reader.rows_of(new), model(new, model.Probs), strict=True):
        for name, chance in reader.predict(text, row).items():
            assert chance == pytest.approx(expected[new.domain.class_var.values.index(name)])


def test_the_tables_give_every_form_of_model():
    assert "scorecard" in str(fitted("heart_disease")[1])
    assert list(fitted("kinds")[1].cases.Y).count(1) == 2
    assert [fitted(name)[1].link for name in NUMBERS] == ["identity", "log", "identity"]
    assert [len(fitted(name)[1].cases) for name in NUMBERS] == [1, 1, 2]


@pytest.mark.parametrize("name", CLASSES)
def test_the_printed_text_gives_the_probabilities(name):
    data, model = fitted(name)
    check_reading(model, data[::7])
    check_reading(model, with_blanks(data))


def test_the_text_also_gives_unseen_categories_their_points():
    data, model = fitted("heart_disease")
    [row] = reader.rows_of(data[:1])
    x = np.where([var.name == "chest pain" for var in data.domain.attributes], np.nan, data.X[:1])
    found = reader.predict(str(model), {**row, "chest pain": "never seen"})
    assert found["1"] == pytest.approx(model(x, model.Probs)[0, 1])


def test_the_teacher_is_printed_in_the_same_way(monkeypatch):
    monkeypatch.setattr(lengths, "_LONG_LOSS", -1)
    data = made("kinds")
    model = CaseLearner()(data)
    assert len(model.description.mixture.traits) > len(
        fitted("kinds")[1].description.mixture.traits
    )
    assert (model(data) == data.Y).mean() > 0.97
    check_reading(model, with_blanks(data))


@pytest.mark.parametrize("name", NUMBERS)
def test_the_printed_text_gives_the_number_and_its_range(name):
    data, model = fitted(name)
    new = with_blanks(data)
    text = str(model)
    rows = list(reader.rows_of(new))
    np.testing.assert_allclose([reader.predict(text, row) for row in rows], model(new), atol=1e-6)
    ranges = [reader.interval(text, row) for row in rows]
    np.testing.assert_allclose(ranges, model.interval(new), atol=1e-6)


@pytest.mark.parametrize("name", CLASSES + NUMBERS)
def test_the_manuals_formulas_hold_for_rows_with_blanks(name):
    data, model = fitted(name)
    new = with_blanks(data)
    memberships = softmax(model.biases - model.costs(new).sum(axis=2), axis=1)
    np.testing.assert_allclose(model.memberships(new), memberships, atol=1e-12)
    expected = memberships @ model.outcomes
    if name in CLASSES:
        np.testing.assert_allclose(model(new, model.Probs), expected, atol=1e-12)
    else:
        expected += model.adjustments(new).sum(axis=1)
        np.testing.assert_allclose(model(new), np.exp(expected) if name == "factors" else expected)


@pytest.mark.parametrize("name", CLASSES + NUMBERS)
def test_tables_are_short_with_whole_points_and_round_values(name):
    mixture = fitted(name)[1].description.mixture
    assert not (mixture.starts % 1).any()
    for trait in mixture.traits:
        assert len(np.unique(trait.amounts)) <= 7
        assert trait.kind == "categories" or len(trait.values) <= 7
        assert all(float(f"{value:.3g}") == value for value in trait.values)
        if not trait.is_adjustment:
            assert not (trait.every_amount % 1).any()
            assert trait.every_amount.min() == 0


@pytest.mark.parametrize("name", CLASSES + NUMBERS)
def test_each_case_is_a_real_row_that_stands_for_rows_of_its_class(name):
    data, model = fitted(name)
    rows = np.array(model.row_numbers) - 1
    for part in "ids", "X", "Y", "metas":
        np.testing.assert_array_equal(getattr(model.cases, part), getattr(data[rows], part))
    memberships = model.memberships(data)
    is_eligible = (data.Y[:, None] == model.cases.Y) | (name in NUMBERS)
    groups = np.where(is_eligible, memberships, -1).argmax(axis=1)
    assert groups[rows].tolist() == list(range(len(rows)))
    sizes = [card.stands_for for card in model.cards]
    assert sizes == np.bincount(groups).tolist() == sorted(sizes, reverse=True)
    for case, card in enumerate(model.cards):
        outcome = data.Y if name in NUMBERS else card.value == data.Y
        matches = outcome[memberships.argmax(axis=1) == case]
        expected = len(matches), matches.mean(), outcome.mean()
        assert (card.matches, card.rate, card.overall) == pytest.approx(expected)


def test_a_scorecards_table_and_pass_mark_can_be_checked_by_counting():
    data = Table("heart_disease")
    model = CaseLearner(cutoff={"0": 0.8})(data)
    text = str(model)
    totals = np.array([sum(reader.sums(text, row).values()) for row in reader.rows_of(data)])
    bands = re.findall(r"^  (\d+) to under (\d+) +(.+?) to (.+? %) +(\d+) +(.+)$", text, re.M)
    even = float(re.search(r"total of (\d+)", text)[1])
    assert len(bands) > 2
    for low, high, *chances, count, rate in (map(reader.number, band) for band in bands):
        inside = data.Y[(totals.round(6) >= low) & (totals.round(6) < high)]
        assert count == len(inside)
        assert rate == pytest.approx(inside.mean(), abs=0.0051)
        odds = (np.array([low, high]) - even) * np.log(2) / 10
        assert chances == pytest.approx(expit(odds), abs=0.0051)
    # A probability of 80 % for the other class is odds of 1 to 4, which is 20 points less.
    assert f"The pass mark is {even - 20:.0f}: above that total" in text
    np.testing.assert_array_equal(model(data), totals.round(6) > even - 20)


def test_the_worked_examples_add_up():
    text = str(fitted("kinds")[1])
    for block in re.findall(r"^Case .*?Total +\S+", text, re.M | re.S):
        start = float(re.search(r"Start +(\S+)", block)[1])
        points = [float(each) for each in re.findall(r"→ (\S+)", block)]
        assert start + sum(points) == pytest.approx(float(block.split()[-1]), abs=0.3)


def test_zeros_and_ones_read_as_no_and_yes():
    assert re.search(r"milk +no: 0 \| yes: \d+ \| blank: \d+ +yes →", str(fitted("zoo")[1]))
    assert re.search(r"x3 +no: -?\d+ \| yes: \+?\d+", str(fitted("prices")[1]))


def test_a_long_model_shows_its_largest_traits_and_says_so(monkeypatch):
    model = fitted("heart_disease")[1]
    whole = re.findall(r"^  (\S.*?)   .*\|", str(model), re.M)
    assert "not the whole model" not in str(model)
    monkeypatch.setattr(description, "_MOST_TRAITS", 3)
    assert re.findall(r"^  (\S.*?)   .*\|", str(model), re.M) == whole[:3]
    assert "This is not the whole model" in str(model)


@pytest.mark.parametrize("name", CLASSES + NUMBERS)
def test_a_pickle_holds_the_whole_model_and_no_internal_class(name):
    data, model = fitted(name)
    saved = pickle.dumps(model)
    assert b"cliff.core" not in saved
    assert str(pickle.loads(saved)) == str(model)
    np.testing.assert_array_equal(pickle.loads(saved)(data), model(data))


@pytest.mark.parametrize("name", ["cases", "cases-of-a-number"])
def test_a_model_of_0_3_0_still_prints(name):
    model = pickle.loads(
        (Path(__file__).parents[1] / f"saved/0.3.0/objects/{name}.pkl").read_bytes()
    )
    assert all(f"Case {at + 1}:" in str(model) for at in range(len(model.cases)))
    assert "saved by release 0.3.0" in model._repr_html_()
    assert model.quality is None
    if name != "cases":
        assert not model.adjustments(model.cases).any()
        with pytest.raises(ValueError, match="Fit it again"):
            model.interval(model.cases)
