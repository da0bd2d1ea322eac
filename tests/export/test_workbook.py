"""The workbook, as LibreOffice calculates it."""

import re
import zipfile
from datetime import datetime, time

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.formula.translate import Translator
from Orange.data import ContinuousVariable, Domain, Table, TimeVariable

from orangecontrib.cliff import CaseLearner, NewDataWarning
from orangecontrib.cliff.estimators import CaseRegressor
from tests.export.models import CLASSES, NAMES, TEXTS, asked, example, fit, loans, with_traits
from tests.export.programs import convert

pytestmark = pytest.mark.filterwarnings("ignore::orangecontrib.cliff.NewDataWarning")

#: All of these are in Excel 2007 and in LibreOffice.
FUNCTIONS = {"IF", "IFERROR", "ISLOGICAL", "ISNUMBER", "OR", "EXACT", "LOWER", "TRIM"}
FUNCTIONS |= {"VALUE", "INT", "EXP", "MAX", "SUM", "SUMPRODUCT", "INDEX", "MATCH"}
FUNCTIONS |= {"MEDIAN", "COUNTIF", "MMULT", "ROUND", "MID", "SUBSTITUTE", "NA", "SQRT", "POWER"}
#: What a user types, beside what it means.
TYPED = [
    ([0, 7, True, datetime(1970, 1, 1, 6)], [0, "007", "True", 21600]),
    ([None, None, None, None], [None, None, None, None]),
    ([" 2 ", "007", "TRUE", time(12, 30)], [2, "007", "True", 45000]),
    (["n/a", 12.0, 0, "1970-01-02"], [None, "12", "False", 86400]),
    (["=1/0", "=1/0", "=1/0", "soon"], [None, None, None, None]),
    (['=""', "1*", False, None], [None, None, "False", None]),
    (["3/4", "7", None, "03/04/2024"], [None, None, None, None]),
    (["Mar-24", None, None, None], [None, None, None, None]),
    (["50%", None, None, None], [None, None, None, None]),
    (["1.50", None, None, None], [1.5, None, None, None]),
]


def typed_example():
    def framed(rows):
        frame = pd.DataFrame(rows, columns=["amount", "zip", "member", "when"])
        return frame.assign(when=pd.to_datetime(frame["when"], unit="s")).astype({"amount": float})

    train = framed([[n - 1, ["007", "12"][n % 2], str(n > 2), n * 20_000] for n in range(6)])
    model = with_traits(fit(CaseRegressor(2), train, np.arange(6.0)), 4)
    return asked(model, framed([meant for _, meant in TYPED]))


def paste_and_fill_down(model, path):
    model.export(path)
    book = openpyxl.load_workbook(path)
    sheet = book["Score"]
    for row, (cells, _) in enumerate(TYPED, 2):
        for column, value in enumerate(cells, 1):
            sheet.cell(row, column, value)
        for first in sheet[2][len(cells) :]:
            cell = sheet.cell(row, first.column)
            cell.value = Translator(first.value, first.coordinate).translate_formula(
                cell.coordinate
            )
    book.save(path)


def dated():
    domain = Domain([ContinuousVariable("x")], TimeVariable("due", have_date=1))
    data = Table.from_numpy(domain, np.arange(40.0)[:, None] % 8, 1.7e9 + np.arange(40) % 8 * 86400)
    return CaseLearner(3)(data), data[:8]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Hold the workbooks as they were exported, and in "done" as they were calculated."""
    folder = tmp_path_factory.mktemp("workbooks")
    for name in NAMES:
        example(name).model.export(folder / f"{name}.xlsx", rows=example(name).rows)
    paste_and_fill_down(typed_example().model, folder / "typed.xlsx")
    row = pd.DataFrame({"Owner": [0], "Records": ["yes"], "Income": [110]})
    loans().export(folder / "loans.xlsx", rows=row)
    model, rows = dated()
    model.export(folder / "dated.xlsx", rows=rows)
    convert(sorted(folder.glob("*.xlsx")), folder / "done")
    return folder


def score_sheet(path):
    head, *rows = openpyxl.load_workbook(path, data_only=True)["Score"].values
    return pd.DataFrame(rows, columns=head, dtype=object)


def test_it_predicts_as_the_model_does(folder):
    # One test for all workbooks, so that LibreOffice starts once however the tests are spread.
    for name in NAMES:
        found, case = score_sheet(folder / "done" / f"{name}.xlsx"), example(name)
        assert list(found)[: case.frame.shape[1] + 2] == [*case.frame, "prediction", "case"], name
        case.check(found)
    typed_example().check(score_sheet(folder / "done" / "typed.xlsx"))
    found = score_sheet(folder / "done" / "typed.xlsx")
    assert found["unread"].tolist() == [0, 0, 0, 1, 4, 1, 3, 1, 1, 0]
    found = score_sheet(folder / "done" / "loans.xlsx")
    points = found[["Owner, points", "Records, points", "Income, points", "total, points"]]
    assert points.to_numpy().tolist() == [[8, 25, 20, 53]]
    model, rows = dated()
    found = pd.to_datetime(score_sheet(folder / "done" / "dated.xlsx")["prediction"])
    np.testing.assert_allclose([each.timestamp() for each in found], model(rows), rtol=0, atol=1)


@pytest.mark.parametrize("name", ["awkward classes", "1,400 traits", "130 cases"])
def test_the_formulas_are_within_what_excel_2016_can_do(name, tmp_path):
    example(name).model.export(tmp_path / "model.xlsx")
    book = openpyxl.load_workbook(tmp_path / "model.xlsx")
    cells = [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    assert {cell.parent.title for cell in cells} == {"Score"}
    assert {name for cell in cells for name in re.findall(r"([\w.]+)\(", cell.value)} <= FUNCTIONS
    assert max(len(cell.value) for cell in cells) < 8192
    assert not [
        name for name in zipfile.ZipFile(tmp_path / "model.xlsx").namelist() if "vba" in name
    ]


def test_text_stays_text(tmp_path):
    case = example("awkward classes")
    keys = pd.Index([2**60 + n for n in range(len(case.frame))], name="key")
    case.model.export(tmp_path / "model.xlsx", rows=case.frame.set_index(keys).assign(Case="x"))
    book = openpyxl.load_workbook(tmp_path / "model.xlsx")
    texts = {cell.value for sheet in book for row in sheet for cell in row if cell.data_type == "s"}
    assert {*(f"Text {text}" for text in TEXTS), *CLASSES, *case.frame} <= texts
    found = score_sheet(tmp_path / "model.xlsx")
    assert found["key"].tolist() == list(map(str, keys))
    assert list(found)[10:13] == ["Case", "prediction", "case (1)"]
    assert found["</script>"].fillna("?").tolist() == case.frame["</script>"].fillna("?").tolist()


def test_rows_keep_their_metas_and_get_a_column_that_they_lack(tmp_path):
    zoo = Table("zoo")
    model = CaseLearner()(zoo)
    lacking = zoo.domain.attributes[model.description.mixture.used[0]]
    kept = [var for var in zoo.domain.attributes if var != lacking]
    rows = zoo[:3].transform(Domain(kept, None, zoo.domain.metas))
    with pytest.warns(NewDataWarning, match=lacking.name):
        model.export(tmp_path / "model.xlsx", rows=rows)
    found = score_sheet(tmp_path / "model.xlsx")
    assert found["name"].tolist() == ["aardvark", "antelope", "bass"]
    assert found[lacking.name].isna().all()


@pytest.mark.parametrize("extra", [{"note": "x" * 40_000}, dict.fromkeys(map(str, range(16_380)))])
def test_what_a_sheet_cannot_hold_is_refused(extra, tmp_path):
    case = example("130 cases")
    rows = pd.concat([case.frame[:1], pd.DataFrame([extra])], axis=1)
    with pytest.raises(ValueError, match=r"at most.*as SQL"):
        case.model.export(tmp_path / "model.xlsx", rows=rows)
    assert not list(tmp_path.iterdir())
