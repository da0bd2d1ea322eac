"""The command's output file, summary and errors."""

import os
import signal
import sys
from contextlib import nullcontext, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from Orange.data import Table

from orangecontrib.cliff.large import cluster, errors

from .frames import mixed

FRAME = mixed(200)


@pytest.fixture(autouse=True)
def source(command):
    FRAME.to_parquet("in.parquet")


@pytest.mark.parametrize("output", ["out.tab", "out.csv"])
def test_orange_opens_the_output_with_its_types_and_target(output, command):
    frame = FRAME.assign(
        day=pd.to_datetime("2024-03-01 12:30:05+01:00") + pd.to_timedelta(FRAME.index, "h"),
        flag=pd.array([True, False, None, True] * 50),
        land=pd.Categorical(["NA", "a\\b", "Köln, 'x'", "NA"] * 50),
        name=[f'"{row}"\tsaid' for row in FRAME.index],
        label=pd.Categorical(FRAME["label"], ["top", "mid", "low"]),
    )
    frame.to_parquet("in.parquet")
    assert command(f"in.parquet -o {output} --target label --count 30").status == 0
    data = Table(output)
    assert {var.name: type(var).__name__[:4] for var in data.domain.attributes} == {
        **dict.fromkeys(["noise", "size", "visits"], "Cont"),
        **dict.fromkeys(["colour", "flag", "land"], "Disc"),
        "day": "Time",
    }
    assert (data.domain.class_var.name, data.domain.class_var.values) == (
        "label",
        ("top", "mid", "low"),
    )
    assert [var.name for var in data.domain.metas] == ["name", "source row", "stands for"]
    assert (len(data), data.get_column("stands for").sum()) == (30, 200)

    rows = frame.iloc[data.get_column("source row").astype(int) - 1]
    np.testing.assert_array_equal(data.X[:, :3], rows.iloc[:, :3])
    assert data.get_column("day").tolist() == [day.timestamp() for day in rows["day"]]
    for name in "colour", "flag", "land", "label", "name":
        cells = [str(row[name].value).rstrip("\N{ZERO WIDTH SPACE}") for row in data]
        assert cells == ["nan" if pd.isna(cell) else str(cell) for cell in rows[name]]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_cells_are_copied_and_never_rounded(kind, command):
    cells = {
        "user": ["100000000000000001", "", "100000000000000003"],
        "sum": ["12345678901234567.89", "0.10", ""],
        "day": ["9999-12-31", "", "0001-01-01"],
        "end": ["9999-12-31 23:59:59.999999", "2024-01-31 10:00:00.000001", ""],
    }
    if kind == "csv":
        pd.DataFrame(cells).to_csv("in.csv", index=False)
    else:
        types = pa.int64(), pa.decimal128(19, 2), pa.date32(), pa.timestamp("us")
        table = pa.table({name: [cell or None for cell in cells[name]] for name in cells})
        table = table.cast(pa.schema(zip(cells, types, strict=True)))
        pq.write_table(table, "in.parquet", use_deprecated_int96_timestamps=True)
    assert command(f"in.{kind} -o out.csv --count 3").status == 0
    written = pd.read_csv("out.csv", skiprows=[1, 2], dtype=str, keep_default_na=False)
    assert written[list(cells)].to_dict("list") == cells
    assert Table("out.csv").get_column("day")[0] == 253402214400


@pytest.mark.parametrize("output", ["out.tab", "out.csv"])
@pytest.mark.parametrize(
    "cell", [list("abcdefghijklmnopq"), ' "a";"b";' * 40, "\t'a'\t" * 40, "\0"]
)
def test_no_cell_keeps_orange_from_opening_the_output(cell, output, command):
    FRAME[["size", "label"]].assign(note=[cell] * 200, other=[cell] * 200).to_parquet("in.parquet")
    assert command(f"in.parquet -o {output} --target label --type note=text").status == 0
    data = Table(output)
    assert (data.domain.class_var.name, data.get_column("stands for").sum()) == ("label", 200)


@pytest.mark.parametrize(
    ("system", "column", "typed"),
    [("nt", "net pay", '"net pay=text"'), ("nt", "$a", '"$a=text"'), ("posix", "$a", "'$a=text'")],
)
def test_an_example_can_be_typed_in_the_systems_shell(system, column, typed, monkeypatch):
    monkeypatch.setattr(errors, "os", SimpleNamespace(name=system))
    assert errors.InputError("", "{as_text}", column).worded(True) == f"--type {typed}"


def test_a_numeric_target_is_set_and_none_is_invented(command):
    command("in.parquet -o numeric.tab --target size")
    command("in.parquet -o none.tab --keep 5%")
    target, without = Table("numeric.tab").domain.class_var, Table("none.tab")
    assert (target.name, target.is_continuous) == ("size", True)
    assert (without.domain.class_var, len(without)) == (None, 10)


def test_the_summary_has_the_rows_in_and_kept_for_each_class(command):
    lines = command("in.parquet -o out.tab --target Label --count 30 --shares equal").out
    cells = [line.split() for line in lines.splitlines()]
    expected = [[name, str(size), "10"] for name, size in FRAME.groupby("label").size().items()]
    assert cells[:4] == [["class", "rows", "kept"], *expected]
    assert "Kept 30 of 200 rows in " in lines


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("in.parquet -o out.tab --target lable", 1, "Did you mean 'label'?"),
        ("in.parquet -o out.tab --type sise=text", 1, "Did you mean 'size'?"),
        ("in.parquet -o out.tab --method power", 1, "Name the --target"),
        ("in.parquet -o out.tab --target size --features 2", 1, "--type size=categorical"),
        ("absent*.csv -o out.tab", 1, "no CSV or Parquet file at 'absent*.csv'"),
        ("broken.parquet -o out.tab", 1, "Cannot read"),
        ("in.parquet -o out.xlsx", 1, "ends in .tab or .csv"),
        ("in.parquet -o absent/out.tab", 1, "does not exist"),
        ("in.parquet -o out.tab --keep 15", 2, "such as 0.01 or 1%"),
        ("in.parquet -o out.tab --keep 0.1 --count 3", 2, "not allowed with"),
        ("in.parquet -o out.tab --memory-limit 600", 2, "at least 300MB, with its unit"),
        ("in.parquet -o out.tab --workers 2 --scheduler unused", 2, "for local workers"),
    ],
)
def test_a_mistake_gets_one_line(line, status, message, command):
    Path("broken.parquet").write_bytes(FRAME.to_parquet()[:500])
    outcome = command(line)
    assert (outcome.status, outcome.out, len(outcome.errors)) == (status, "", 1)
    assert message in outcome.errors[0]
    assert sorted(os.listdir()) == ["broken.parquet", "in.parquet"]


def test_a_missing_extra_is_named(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    status, _, (message,) = command("in.parquet -o out.tab")
    assert status == 1
    assert 'pip install "Orange3-CLIFF[dask]"' in message


def test_an_input_is_never_overwritten(command):
    Path("data").mkdir()
    FRAME.to_csv("data/in.csv")
    before = Path("data/in.csv").read_bytes()
    assert "is one of the inputs" in command("data -o data/../data/in.csv").errors[0]
    assert Path("data/in.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("error", "status"), [(OSError(28, "No space left"), 1), (KeyboardInterrupt(), 130)]
)
def test_a_failed_write_leaves_the_older_output_alone(error, status, command, monkeypatch):
    def fail(_):
        raise error

    Path("out.tab").write_text("older")
    monkeypatch.setattr(os, "fsync", fail)
    assert command("in.parquet -o out.tab").status == status
    assert Path("out.tab").read_text() == "older"
    assert sorted(os.listdir()) == ["in.parquet", "out.tab"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_that_is_swallowed_still_stops_the_run(number, command, monkeypatch):
    def connect(*_):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(number)
        return nullcontext()

    monkeypatch.setattr(cluster, "connect", connect)
    assert command("in.parquet -o out.tab").status == 130
    assert os.listdir() == ["in.parquet"]
