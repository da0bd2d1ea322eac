"""Files as people save them give the clean file's result, or a message that names the cause."""

import csv
import gzip
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from Orange.data import Table

from orangecontrib.cliff.estimators import CLIFFSampler
from orangecontrib.cliff.large import csv_files

from .frames import mixed

FRAME = mixed(150).rename(columns={"size": "größe"})
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CLEAN.splitlines(keepends=True)
OPTIONS = "--output out.tab --target label --count 12 --block-size 3kB"
KEPT = CLIFFSampler(count=12).fit(FRAME.drop(columns="label"), FRAME["label"]).sample_indices_


def text(frame=FRAME, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def with_last(column, cell):
    frame = FRAME.astype({column: str})
    frame.loc[149, column] = cell
    return text(frame)


def assert_clean_result(outcome):
    assert outcome.errors == []
    data = Table("out.tab")
    assert [var.name for var in data.domain.variables] == list(FRAME)
    assert (data.get_column("source row") - 1).tolist() == KEPT.tolist()
    np.testing.assert_array_equal(data.X[:, :3], FRAME.iloc[KEPT, :3])
    assert data.get_column("day").tolist() == [day.timestamp() for day in FRAME["day"][KEPT]]


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": text(sep=";", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "tabs": text(sep="\t"),
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "line ends of old Macs": CLEAN.replace("\n", "\r"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "spaces before quotes": text(quoting=csv.QUOTE_ALL).replace('","', '",  "'),
    "a separator after each row but the first": HEADER + "".join(LINES).replace("\n", ",\n"),
    "a header longer than a block": "A title\n" * 9 + "Süß " * 900 + "\n" + CLEAN,
    "spaces": CLEAN.replace(",", " , "),
    "a title": "Survey of 2024,,,,,\n\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + text(sep=";"),
    "empty rows": "".join([HEADER, *LINES[:99], "\n,,,,,\n", *LINES[99:], "\n\n"]),
    "an empty last column": CLEAN.replace("\n", ",\n"),
    "row numbers": FRAME.to_csv(),
    "other gaps": text(na_rep="#N/A"),
    "the day first": text(date_format="%d.%m.%Y"),
    "the month first": text(date_format="%m/%d/%Y %I:%M %p"),
    "months' names": text(date_format="%d %b %Y"),
    "joined files": "".join([HEADER, *LINES[:70], HEADER, *LINES[70:], HEADER.title()]),
    "joined files with byte order marks": "".join(
        "\ufeff" + text(part, quoting=csv.QUOTE_ALL) for part in (FRAME[:70], FRAME[70:])
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_forms_that_give_the_clean_result(form, command):
    Path("in.csv").write_bytes(SAME[form].encode())
    assert_clean_result(command(f"in.csv {OPTIONS}"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding, command):
    Path("in.csv").write_bytes(CLEAN.encode(encoding))
    assert "--encoding" in command(f"in.csv {OPTIONS}").errors[0]
    assert_clean_result(command(f"in.csv {OPTIONS} --encoding {encoding}"))


@pytest.mark.parametrize(
    ("kind", "name"),
    [("csv", "data"), ("csv.gz", "da*"), ("parquet", "data/*"), ("parquet", "data/part*")],
)
def test_files_are_joined_by_their_numbers_and_their_columns_names(kind, name, command):
    Path("data").mkdir()
    Path("data/_SUCCESS").touch()
    Path("data/.part [2].parquet.crc").touch()
    parts = {2: FRAME[:60], 9: FRAME[:0], 10: FRAME.iloc[60:, ::-1].astype({"visits": float})}
    for number, part in parts.items():
        save = part.to_parquet if kind == "parquet" else part.to_csv
        save(f"data/part [{number}].{kind}", index=False)
    assert_clean_result(outcome := command(f"{name} {OPTIONS}"))
    assert "Skipped" not in outcome.out


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("csv", "{0}"),
        ("parquet", "{0}/*/*"),
        ("parquet", "{0}/label=low {0}/label=mid {0}/label=top"),
    ],
)
def test_folders_below_the_named_one_can_hold_a_column(kind, name, command):
    for label, rows in FRAME.groupby("label"):
        (folder := Path(f"run=3/data/label={label}")).mkdir(parents=True)
        getattr(rows.drop(columns="label"), f"to_{kind}")(folder / f"0.{kind}", index=False)
    assert_clean_result(command(f"{name.format('run=3/data')} {OPTIONS}"))


def test_the_cells_in_folders_names_are_read_like_those_of_a_csv_file(command):
    cells = {"zip": ["01234", "90210", None], "year": [2023, 2024, 999], "shop": ["a/b", "ü", "1"]}
    pd.DataFrame(cells).assign(label=1).to_parquet("data", partition_cols=list(cells))
    assert command(f"data {OPTIONS}").status == 0
    rows = [[row[name].value for name in ("year", "shop", "zip")] for row in Table("out.tab")]
    assert rows[:2] == [[2023, "a/b", "01234"], [2024, "ü", "90210"]]
    assert np.isnan(Table("out.tab")[2]["zip"])


SAID = {
    "fewer cells than the header, such as '1', '2'.": CLEAN + "1,2",
    "spans 11 lines": "".join(
        [
            HEADER,
            *LINES[:9],
            '1,2,3,"red,2024-01-01,low\n',
            *LINES[9:18],
            '1,2,3,5",2024-01-01,low\n',
        ]
    ),
    "'Survey of 2024'": SAME["a title"],
    "rows that repeat the header": SAME["joined files"],
    "1 cell of 'day', such as '2024-02-30'": with_last("day", "2024-02-30"),
    "'Red' and 'red'": with_last("colour", "Red"),
}


@pytest.mark.parametrize("note", SAID)
def test_what_may_have_been_lost_is_pointed_out(note, command):
    Path("in.csv").write_bytes(SAID[note].encode())
    assert note in command(f"in.csv {OPTIONS} --count 150").out
    assert Table("out.tab").domain.class_var.name == "label"


@pytest.mark.parametrize("folder", ["data", "da*"])
def test_skipped_files_are_named(folder, command):
    Path("data/_old").mkdir(parents=True)
    for name in "a.csv", "b.txt", "_old/c.csv":
        Path("data", name).write_bytes(CLEAN.encode())
    assert_clean_result(outcome := command(f"{folder} {OPTIONS}"))
    assert "'b.txt', 'c.csv'" in outcome.out


@pytest.mark.parametrize("name", ["data", "data/*.parquet", "."])
def test_a_table_whose_log_says_which_files_count_is_refused(name, command):
    Path("data/_delta_log").mkdir(parents=True)
    FRAME.to_parquet("data/0.parquet")
    assert "Delta Lake" in command(f"{name} {OPTIONS}").errors[0]


def test_a_zip_must_hold_one_file(command):
    for name in "a.csv", "__MACOSX/._a.csv", "b.csv":
        with zipfile.ZipFile("in.zip", "a") as archive:
            archive.writestr(name, CLEAN)
        if name != "b.csv":
            assert_clean_result(command(f"in.zip {OPTIONS}"))
    assert "several files" in command(f"in.zip {OPTIONS}").errors[0]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_the_cells_that_a_declared_type_made_missing_are_counted(kind, command):
    prices = ["1,035.19", "1,5", "free"] * 10 + ["n/a", None] * 10 + ["2.5"] * 100
    getattr(FRAME.assign(price=prices), f"to_{kind}")(f"in.{kind}", index=False)
    assert "30 cells of 'price'" in command(f"in.{kind} {OPTIONS} --type price=numeric").out


def test_dates_that_parquet_holds_as_text_give_the_clean_result(command):
    FRAME.assign(day=FRAME["day"].dt.strftime("%d.%m.%Y")).to_parquet("in.parquet")
    assert_clean_result(command(f"in.parquet {OPTIONS}"))


def test_a_column_may_be_empty_in_one_file(command):
    FRAME[:50].assign(plan=pd.Categorical([None] * 50)).to_parquet("0.parquet")
    FRAME[50:].assign(plan=pd.Categorical(["gold", "basic"] * 50)).to_parquet("1.parquet")
    assert command(f"*.parquet {OPTIONS}").status == 0
    assert Table("out.tab").domain["plan"].values == ("basic", "gold")


@pytest.mark.parametrize("first", [0, 60])
def test_quoted_line_breaks_are_read_or_named_with_a_cure_that_works(first, command, monkeypatch):
    monkeypatch.setattr(csv_files, "_PIECE_CHARACTERS", 3000)
    notes = [f"note {row}:" + '\n"so",\nand so' * (row >= first) for row in range(150)]
    Path("in.csv").write_bytes(text(FRAME.assign(note=notes)).encode())
    outcome = command(f"in.csv {OPTIONS}")
    if first:
        assert "line breaks" in outcome.errors[0]
        outcome = command(f"in.csv {OPTIONS} --block-size 1MB")
    assert_clean_result(outcome)
    assert "quoted" not in outcome.out
    assert Table("out.tab").get_column("note").tolist() == [notes[row] for row in KEPT]


def test_a_column_that_turns_to_text_late_is_named_with_a_cure_that_works(command):
    Path("in.csv").write_bytes(with_last("noise", "see note").encode())
    (message,) = command(f"in.csv {OPTIONS}").errors
    assert "'noise' looks numeric, but holds 'see note'" in message
    assert "--type noise=numeric" in message
    assert command(f"in.csv {OPTIONS} --type noise=numeric --count 150").status == 0
    expected = [*FRAME["noise"][:-1], np.nan]
    np.testing.assert_array_equal(Table("out.tab").get_column("noise"), expected)


REFUSED = {
    "is empty": "",
    "has no rows": HEADER,
    "Add a header line": "".join(LINES),
    "several columns named 'noise'": CLEAN.replace("visits", "noise"),
    "more cells than the header: '1', '2'": CLEAN + "1,2,3,red,2024-01-01,low,7\n",
    "more cells than the header: '0'": CLEAN + "0,2,3,red,2024-01-01,low,,,9\n",
    "decimal mark is unclear": with_last("visits", "1,234"),
    "holds '1.234,5'": with_last("noise", "1.234,5"),
    "day and month cannot be told apart": text(FRAME.assign(day=["01/02/2024", "3/4/2024"] * 75)),
    "several formats, such as '01/13/2024' and '13/01/2024'": text(
        FRAME.assign(day=["13/01/2024"] * 149 + ["01/13/2024"])
    ),
    "holds '01/01/24'": text(date_format="%d/%m/%y"),
    "repeated, with the names in another order": CLEAN + text(FRAME.iloc[:, ::-1]),
    "seems to have no end": CLEAN + '1,2,3,"red',
}


@pytest.mark.parametrize("cause", REFUSED)
def test_forms_that_could_be_misread_are_refused(cause, command):
    Path("in.csv").write_bytes(REFUSED[cause].encode())
    status, _, (message,) = command(f"in.csv {OPTIONS}")
    assert status == 1
    assert cause in message
    assert not Path("out.tab").exists()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.csv", CLEAN.replace("visits", "calls").encode(), "do not share 'visits', 'calls'"),
        ("b.parquet", FRAME.to_parquet(), "both CSV and Parquet"),
        ("b.csv.gz", gzip.compress(CLEAN.encode())[:-99], "Cannot read"),
        ("b.xlsx", b"PK", "Save it as CSV"),
    ],
    ids=["other columns", "other format", "cut short", "spreadsheet"],
)
def test_a_second_file_that_does_not_fit_is_refused(name, content, cause, command):
    Path("a.csv").write_bytes(CLEAN.encode())
    Path(name).write_bytes(content)
    assert cause in command(f"a.csv {name} {OPTIONS}").errors[0]


def test_parquet_files_that_disagree_on_a_type_are_refused(command):
    FRAME.to_parquet("a.parquet")
    FRAME.assign(visits="many").to_parquet("b.parquet")
    (message,) = command(f"*.parquet {OPTIONS}").errors
    assert "'visits' is categorical in some partitions and numeric in others" in message


def test_a_row_that_equals_a_header_of_numbers_is_kept(command):
    Path("in.csv").write_text("0,1,2\n0,1,2\n2,1,0\n")
    assert "Kept 2 of 2 rows" in command("in.csv -o out.tab --count 2").out


def test_a_nan_in_parquet_is_no_category(command):
    pq.write_table(pa.table({"zone": [1.0, np.nan, 2.0], "label": [0, 1, 1]}), "in.parquet")
    assert command(f"in.parquet {OPTIONS} --type zone=categorical").status == 0
    assert Table("out.tab").domain["zone"].values == ("1", "2")


def test_codes_keep_their_zeros_and_numbered_classes_ignore_their_spelling(command):
    frame = pd.DataFrame({"zip": ["01234", "90210"] * 3, "label": ["1", "1.0", "2"] * 2})
    Path("in.csv").write_text(text(frame))
    assert command(f"in.csv {OPTIONS}").status == 0
    data = Table("out.tab")
    assert [var.values for var in data.domain.variables] == [("01234", "90210"), ("1", "2")]
    assert data.Y.tolist() == [0, 0, 1] * 2
