"""`predict` reads the columns that the model uses, or fails. It leaves no rows behind."""

import os
import pickle
import signal
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from Orange.data import Domain, table_from_frame

from orangecontrib.cliff import CaseLearner
from orangecontrib.cliff.large import predicting

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "pay": RANDOM.integers(100, 1100, 200),
        # The first partitions cannot tell the day from the month.
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(200) // 9, "D"),
        "plan": pd.Categorical(RANDOM.choice(["gold", "basic"], 200)),
        "unused": 1.0,
    }
)
LINE = "m.pkcls in.{} -o out.csv --block-size 3kB"
posix = pytest.mark.skipif(os.name != "posix", reason="It needs permissions and hang-ups")


@pytest.fixture(scope="module")
def fitted():
    y = FRAME["pay"] / 50 + FRAME["day"].dt.day + 9 * (FRAME["plan"] == "gold")
    data = table_from_frame(FRAME.assign(y=y))
    data = data.transform(Domain(data.domain.attributes[:-1], data.domain["y"]))
    model = CaseLearner(4)(data)
    return pickle.dumps(model), model(data)


@pytest.fixture
def expected(fitted, command):
    Path("m.pkcls").write_bytes(fitted[0])
    return fitted[1]


def predict(command, frame, kind="csv", options=""):
    getattr(frame, f"to_{kind}")(f"in.{kind}", index=False)
    return command(f"{LINE.format(kind)} {options}", "predict")


def with_cells(name, *cells):
    column = FRAME[name].astype(str).tolist()
    return FRAME.assign(**{name: [*column[: -len(cells)], *cells]})


def days(form):
    return FRAME.assign(day=FRAME["day"].dt.strftime(form))


def in_both_formats(forms, *places):
    """Text in Parquet is read like a CSV file, so only some forms are tried in both."""
    return [(form, "csv") for form in forms] + [(list(forms)[at], "parquet") for at in places]


READ = {
    "the day first": days("%d/%m/%Y"),
    "the month first": days("%m/%d/%Y"),
    "months' names": days("%d %b %Y"),
    "decimal commas": FRAME.assign(pay=FRAME["pay"].map("{},00".format)),
    "an unreadable column that is not used": FRAME.assign(unused="$1,200"),
    "no column that is not used": FRAME.drop(columns="unused"),
}


@pytest.mark.parametrize(("form", "kind"), in_both_formats(READ, 0, 3))
def test_forms_that_give_the_clean_result(form, kind, expected, command):
    assert predict(command, READ[form], kind).out.startswith("Predicted 200 rows")
    np.testing.assert_allclose(pd.read_csv("out.csv")["prediction"], expected)


REFUSED = {
    "'1,001', so its decimal mark is unclear": with_cells("pay", "1,001"),
    "'1.001', so its decimal mark is unclear": with_cells("pay", "1.001"),
    "holds '1,001.5'": with_cells("pay", "1,001.5"),
    "holds '1 001'": with_cells("pay", "1 001"),
    "holds '1.1k'": with_cells("pay", "1.1k"),
    "holds 'high'": with_cells("pay", *["high"] * 21),
    "holds '2024-01-01": FRAME.assign(pay=FRAME["day"]),
    "day and month cannot be told apart": days("%d/%m/%Y")[:100],
    "several formats": with_cells("day", "13/01/2024"),
    "holds '01/01/24'": days("%d/%m/%y"),
    "holds '45300'": FRAME.assign(day=45300),
    "holds 'B', 'G'": FRAME.assign(plan=FRAME["plan"].str[0].str.upper()),
    "lacks 'pay' (nearest: 'pays')": FRAME.rename(columns={"pay": "pays"}),
}


@pytest.mark.parametrize(("cause", "kind"), in_both_formats(REFUSED, 0, 6, 7, 10, 11))
def test_a_column_in_use_that_cannot_be_read_is_refused(cause, kind, expected, command):
    status, _, (message,) = predict(command, REFUSED[cause], kind)
    assert status == 1
    assert cause in message
    assert sorted(os.listdir()) == [f"in.{kind}", "m.pkcls"]


@pytest.mark.parametrize(
    ("name", "cells", "option"),
    [
        ("pay", ["unknown"] * 20, ""),
        ("day", ["2024-02-30", "soon"], ""),
        ("plan", ["silver"] * 100, ""),
        ("plan", ["silver"] * 200, "--type plan=categorical"),
        ("pay", ["$5"] * 50, "--type pay=numeric"),
        ("day", ["01/02/2024"] * 200, "--type day=text"),
    ],
)
def test_stray_or_declared_cells_count_as_missing(name, cells, option, expected, command):
    assert predict(command, with_cells(name, *[""] * len(cells))).status == 0
    blank = pd.read_csv("out.csv")["prediction"]
    outcome = predict(command, with_cells(name, *cells), options=option)
    assert f"does not match the training data in '{name}'" in outcome.out
    assert pd.read_csv("out.csv")["prediction"].equals(blank)


def test_only_a_column_in_use_is_said_to_lie_beyond_its_range(expected, command):
    pay = FRAME["pay"]
    lines = predict(command, FRAME.assign(pay=pay * -2, unused=50)).out.splitlines()
    assert lines[:2] == [
        "The new data does not match the training data in 'pay'.",
        f"Most of 'pay' lies beyond what the model knows: it runs from {-2 * pay.max()} to "
        f"{-2 * pay.min()}, and in training it ran from {pay.min()} to {pay.max()}.",
    ]
    # These rows fill the first partition, but are the lesser part of the file.
    assert predict(command, FRAME.assign(pay=pay.mask(pay.index < 95, 1e6))).out.startswith("Pred")


def test_bare_separators_and_repeated_headers_get_no_prediction(expected, command):
    parts = [part.to_csv(index=False) + ",,,\n , ,,\n" for part in (FRAME[:90], FRAME[90:])]
    Path("in.csv").write_bytes("".join(parts).encode())
    assert "Predicted 200 rows" in command(LINE.format("csv"), "predict").out
    np.testing.assert_allclose(pd.read_csv("out.csv")["prediction"], expected)


def test_durations_are_written_as_seconds(expected, command):
    table = pa.table(FRAME[:2])
    for unit, count in ("s", 838), ("ms", 838_500), ("ns", 838 * 10**9):
        table = table.append_column(unit, pa.array([count, None], pa.duration(unit)))
    pq.write_table(table, "in.parquet")
    assert command(LINE.format("parquet"), "predict").status == 0
    written = pd.read_csv("out.csv", dtype=str, keep_default_na=False)[["s", "ms", "ns"]]
    assert written.to_numpy().tolist() == [["838", "838.5", "838"], ["", "", ""]]


@pytest.fixture
def before_joining(monkeypatch):
    """Return a list of functions to call when the parts are written and the draft is open."""
    calls = []
    join = predicting._join_csv

    def watched(*arguments):
        for call in calls:
            call()
        join(*arguments)

    monkeypatch.setattr(predicting, "_join_csv", watched)
    return calls


@posix
def test_the_parts_and_the_draft_are_as_private_as_the_output(expected, before_joining, command):
    modes = []
    before_joining.append(lambda: modes.extend(each.stat().st_mode for each in Path().glob(".*")))
    Path("out.csv").touch(0o600)
    assert predict(command, FRAME).status == 0
    assert sorted(map(stat.filemode, modes)) == ["-rw-------", "drwx------"]
    assert stat.filemode(Path("out.csv").stat().st_mode) == "-rw-------"


@posix
@pytest.mark.parametrize(
    ("handler", "status"), [(signal.SIG_DFL, 130), (signal.SIG_IGN, 0)], ids=["terminal", "nohup"]
)
def test_a_hang_up_leaves_no_rows(handler, status, expected, before_joining, command):
    def hang_up_twice():
        assert signal.getsignal(signal.SIGHUP) != signal.SIG_DFL
        try:
            signal.raise_signal(signal.SIGHUP)
        finally:
            signal.raise_signal(signal.SIGHUP)
            cleaned.append(True)

    cleaned = []
    before_joining.append(hang_up_twice)
    before = signal.signal(signal.SIGHUP, handler)
    try:
        assert predict(command, FRAME).status == status
    finally:
        signal.signal(signal.SIGHUP, before)
    assert cleaned
    assert set(os.listdir()) == {"in.csv", "m.pkcls", *["out.csv"] * (status == 0)}


def test_the_next_run_names_what_a_kill_left_behind(expected, before_joining, command):
    left = []
    before_joining.append(lambda: left.extend(each.name for each in Path().glob(".*")))
    assert predict(command, FRAME).errors == []
    for name in left:
        Path(name).touch()
    status, _, notes = command("in.csv -o out.tab")
    assert (status, len(notes)) == (0, 2)
    assert all(name in note for name, note in zip(sorted(left), notes, strict=True))
