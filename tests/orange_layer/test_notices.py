"""Training data that was probably misread gets a notice, and sound data gets none."""

import numpy as np
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table
from Orange.preprocess import Discretize

from orangecontrib.cliff import CLIFF, FSS, CLIFFLearner, FastMap, ProjectFastMap
from orangecontrib.cliff import TrainingDataWarning as Category
from orangecontrib.cliff.orange.inputs import notices_of
from orangecontrib.cliff.schema.notices import Notices

ROWS = np.arange(24)


def table(classes=("a", "b"), categories=("c", "d"), texts=("e",)):
    features = [ContinuousVariable("x"), DiscreteVariable("kind", categories)]
    domain = Domain(features, DiscreteVariable("y", classes), [StringVariable("note")])
    x = np.column_stack([ROWS / 7, ROWS % len(categories)])
    metas = np.resize(np.array(texts, dtype=object), (24, 1))
    return Table.from_numpy(domain, x, ROWS % len(classes), metas)


@pytest.mark.parametrize("twin", ["Café", "café ", " café", "café.", "cafe\u0301"])
def test_categories_that_look_alike(twin):
    values = ("café", "tea", twin)
    classes, categories, misread, *_ = notices_of(table(classes=values))
    assert f"classes of 'y' look alike, such as 'café' and '{twin}'" in classes
    assert "Edit Domain" in classes
    assert categories == misread == ""
    assert "categories of 'kind' look alike" in notices_of(table(categories=values)).categories


FORMS = [
    *["{} 200", "{}\u00a0200,50", "-{}\u202f200\u202f000", "{},200.5", "{}'200", "{},5"],
    *["{} March 2024", "{}-Mar-24", "March {}, 2024", "Mar. {} 2024", "{}. März 2024"],
    *["Monday, March {}, 2024", "{}th of May 2024", "{} Jan 2024 10:30 PM", "{}/01/2024"],
]


@pytest.mark.parametrize("form", FORMS)
def test_numbers_and_dates_as_text_or_categories(form):
    values = tuple(form.format(number) for number in range(1, 5))
    text = notices_of(table(categories=values, texts=values)).misread
    assert "2 columns were read as text or categories: 'note', 'kind'" in text
    assert "Edit Domain" in text


def test_one_bad_cell_among_many_numbers():
    assert "'kind'" in notices_of(table(categories=(*map(str, range(12)), "n/a"))).misread


@pytest.mark.parametrize(
    "values",
    [("1", "2", "3"), ("1", "2", "3", "more"), ("10-19", "20-29"), ("Jan", "May"), ("Room 12",)],
)
def test_real_categories_get_none(values):
    assert notices_of(table(categories=values)) == Notices()


@pytest.mark.parametrize("name", ["iris", "zoo", "heart_disease", "titanic", "brown-selected"])
def test_oranges_data_gets_none(name):
    assert notices_of(Table(name)) == notices_of(Discretize()(Table(name)[::4])) == Notices()


@pytest.mark.parametrize(
    "fit", [FSS(), CLIFF(), ProjectFastMap(), FastMap(), CLIFFLearner(preprocessors=[FSS()])]
)
def test_a_script_gets_one_warning(fit):
    with pytest.warns(Category, match="'>50K' and '>50K.'") as caught:
        fit(table(classes=(">50K", ">50K.", "<=50K")))
    assert len(caught) == 1
