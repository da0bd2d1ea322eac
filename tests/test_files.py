"""CSV and Excel files as people save them, through Orange's own reader."""

import numpy as np
import openpyxl
import pytest
from Orange.data import Domain, Table

from orangecontrib.cliff import (
    CLIFF,
    FSS,
    SBBR,
    CLIFFLearner,
    NewDataWarning,
    ProjectFastMap,
    sweep,
)

HEADER = ["größe", "day", "colour", "label"]
ROWS = [[n / 4, f"2024-01-{n + 1:02}", "rgb"[n % 3], "ab"[n >= 12]] for n in range(24)]


def text(rows, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


def with_target(data):
    """Do what the refusal advises."""
    others = [var for var in data.domain.attributes if var.name != "label"]
    return data.transform(Domain(others, data.domain["label"], data.domain.metas))


SAME = {
    "plain": text([HEADER, *ROWS]).encode(),
    "byte order mark": text([HEADER, *ROWS], end="\r\n").encode("utf-8-sig"),
    "semicolons": text([HEADER, *ROWS], ";").encode(),
    "UTF-16 with tabs": text([HEADER, *ROWS], "\t", "\r\n").encode("utf-16"),
    "quoted": text([[f'"{cell}"' for cell in row] for row in [HEADER, *ROWS]]).encode(),
    "empty rows": text([HEADER, *ROWS, [""] * 4, []]).encode(),
    "a row without a label": text([HEADER, *ROWS, [99, "", "", ""]]).encode(),
}


@pytest.mark.parametrize("form", [*SAME, "Excel"])
def test_every_form_gives_the_same_scores(form, tmp_path):
    if form == "Excel":
        path, book = tmp_path / "data.xlsx", openpyxl.Workbook()
        for row in [HEADER, *ROWS]:
            book.active.append(row)
        book.save(path)
    else:
        (path := tmp_path / "data.csv").write_bytes(SAME[form])
    data = Table(str(path))
    assert ProjectFastMap()(data).X.shape == (len(data), 2)
    with pytest.raises(ValueError, match=r"no target.*Select Columns"):
        CLIFF()(data)
    # Two bins split the labels, 12² / (24·12); each colour has four rows of both, 4² / (24·8).
    np.testing.assert_allclose(SBBR(bins=2)(with_target(data)), [1 / 2, 1 / 2, 1 / 12])


ODD = {
    "a title above": text([["Survey"], [], HEADER, *ROWS]),
    "decimal commas": text([HEADER, *ROWS], ";").replace(".", ","),
    "only text": text([["name"], *([f"person {n}"] for n in range(200))]),
    "only a header": text([HEADER]),
    "one row": text([HEADER, ROWS[0]]),
    "spreadsheet errors": text([HEADER, *ROWS, ["#DIV/0!", "n/a", "-", "a"]]),
    "infinity": text([HEADER, *ROWS, ["inf", "", "", "a"]]),
    "empty and repeated columns": text([[*HEADER, "", "day"], *([*row, "", 1] for row in ROWS)]),
}


#: The start of each form's refusal, or else the columns that stay features.
OUTCOMES = {
    "a title above": "The data has no features",
    "only text": "The data has no features",
    "only a header": "The data has no rows",
    "decimal commas": ["day", "colour"],
    "one row": ["größe", "day", "colour"],
    "spreadsheet errors": ["colour"],
    "infinity": ["größe", "day", "colour"],
    "empty and repeated columns": ["größe", "day (1)", "colour", "Feature 1", "day (2)"],
}


@pytest.mark.parametrize("form", ODD)
@pytest.mark.filterwarnings("ignore:Array contains infinity", "ignore:Numbers or dates")
def test_whatever_comes_out_works_or_gets_a_cure(form, tmp_path):
    (path := tmp_path / "data.csv").write_text(ODD[form], encoding="utf-8")
    data, expected = Table(str(path)), OUTCOMES[form]
    if isinstance(expected, str):
        for step in FSS(), CLIFF(), ProjectFastMap(), CLIFFLearner(), sweep:
            with pytest.raises(ValueError, match=f"^{expected}.*Select "):
                step(data)
        return
    data = with_target(data)
    assert {var.name for var in FSS(9)(data).domain.attributes} == set(expected)
    assert set(CLIFF()(data).Y) == set(data.Y)
    if form != "spreadsheet errors":
        # The day alone gives the label, so only the two rows at the border may go wrong.
        assert (CLIFFLearner(keep=0.5)(data)(data) != data.Y).sum() <= 2
    if form != "one row":
        assert ProjectFastMap()(data).X.shape == (len(data), 2)
        assert sweep(data, features=1).get_column("features").tolist() == [1]


def test_next_months_file_gets_the_same_predictions(tmp_path):
    (old := tmp_path / "old.csv").write_bytes(SAME["plain"])
    train = with_target(Table(str(old)))
    model = CLIFFLearner(keep=0.5)(train)
    # One note in a column makes text of it, and the row itself has no label.
    rows = [[label.upper(), colour.upper(), day, size] for size, day, colour, label in ROWS]
    rows = [["label", "Colour", "DAY", "Größe"], *rows, ["", "r", "2024-01-01", "see note"]]
    (new := tmp_path / "new.csv").write_text(text(rows, ";"), encoding="utf-8")
    test = with_target(Table(str(new)))
    with pytest.warns(NewDataWarning, match="Not numbers in 'größe'.*: 'see note'.\n"):
        found = model(test, model.Probs)
    np.testing.assert_allclose(found[:24], model(train, model.Probs))
