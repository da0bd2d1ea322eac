"""The same query in SQLite, DuckDB and PostgreSQL."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest

from orangecontrib.cliff.estimators import CaseClassifier, CaseRegressor
from tests.export.models import NAMES, asked, example, fit, with_costs
from tests.export.programs import postgres_server

TYPES = {
    "floating": "DOUBLE PRECISION",
    "integer": "INTEGER",
    "boolean": "BOOLEAN",
    "datetime": "TIMESTAMP",
}


@pytest.fixture(scope="module")
def server():
    with postgres_server() as address:
        yield address


@pytest.fixture(params=["SQLite", "DuckDB", "PostgreSQL"])
def database(request):
    if request.param == "PostgreSQL":
        # Nothing is committed, so each test finds the server empty.
        connection = psycopg.connect(request.getfixturevalue("server"))
    elif request.param == "DuckDB":
        connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    else:
        connection = sqlite3.connect(":memory:")
    with closing(connection):
        yield connection


def name_of(name):
    return '"' + name.replace('"', '""') + '"'


def literal(value):
    if pd.isna(value):
        return "NULL"
    if isinstance(value, bool | np.bool_):
        return str(value)
    return "'" + str(value).replace("'", "''") + "'"


def load(database, frame, table="data", types=()):
    """Make a table of a DataFrame, with a column "key" that numbers its rows."""
    columns = ['"key" INTEGER']
    for name, column in frame.items():
        kind = TYPES.get(pd.api.types.infer_dtype(column.astype(object).dropna()), "TEXT")
        columns.append(f"{name_of(name)} {dict(types).get(name, kind)}")
    database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
    rows = (f"({', '.join(map(literal, row))})" for row in frame.astype(object).itertuples())
    database.execute(f"INSERT INTO {table} VALUES {', '.join(rows)}")


def scored(database, model, path, table="data"):
    model.export(path / "model.sql", table)
    cursor = database.execute((path / "model.sql").read_bytes().decode())
    found = pd.DataFrame(cursor.fetchall(), columns=[each[0] for each in cursor.description])
    return found.sort_values("key")


@pytest.mark.parametrize("name", NAMES)
def test_it_predicts_as_the_model_does(name, database, tmp_path):
    case = example(name)
    load(database, case.frame)
    found = scored(database, case.model, tmp_path)
    results = ["prediction", "case", *(f"P({each})" for each in case.classes)]
    assert list(found) == ["key", *case.frame, *results]
    case.check(found)


def test_a_table_of_nothing_but_text(database, tmp_path):
    case = example("awkward classes")
    texts = case.frame.astype(object).map(str).mask(case.frame.isna())
    for at, gap in enumerate(["", "?", "n/a", "-", "NaN", "1-2", "inf", " ", "e"]):
        texts.iloc[at::9] = texts.iloc[at::9].fillna(gap)
    load(database, texts)
    case.check(scored(database, case.model, tmp_path))


def test_categories_and_numbers_in_other_types(database, tmp_path):
    train = pd.DataFrame(
        {
            "zip": ["007", "12", "30"] * 4,
            "rate": ["1.5", "2", "3"] * 4,
            "code": ["1", "2", "2"] * 4,
            "member": ["0", "1"] * 6,
            "flag": [0, 1] * 6,
            "amount": np.arange(12) / 4,
            "note": pd.Categorical(["", "x"] * 6),
        }
    )
    model = with_costs(fit(CaseRegressor(2), train, np.arange(12.0)), 3)
    new = train.astype({"zip": int, "rate": float, "code": float, "flag": bool})
    new["member"], new["amount"] = new["member"] == "1", np.arange(12) % 4
    load(database, new, types={"rate": "NUMERIC(5, 2)"})
    expected = asked(model, train.assign(amount=new["amount"]))
    expected.check(scored(database, model, tmp_path))


def test_each_form_of_a_time(database, tmp_path):
    times = {
        "2000-02-29": 951782400,
        "1900-03-01 00:00:01": -2203891199,
        "2100-01-01T10:20": 4102444800 + 37200,
        "1970-01-01 02:00:00+01": 3600,
        "1970-01-01T02:00:00.25-05:30": 27000.25,
        "1970-01-02T00:00:00Z": 86400,
        "1970-01-02 00:00:07 UTC": 86407,
        "12:30:05": 45005,
        "1234567": 1234567,
    }
    train = pd.DataFrame({"when": pd.to_datetime(list(times.values()), unit="s")})
    model = with_costs(fit(CaseRegressor(2), train, np.arange(9.0)), 6)
    load(database, pd.DataFrame({"when": [*times, "soon"]}))
    asked(model, train.reindex(range(10))).check(scored(database, model, tmp_path))
    assert "like\n-- 2024-12-31" in (tmp_path / "model.sql").read_text("utf-8")[:700]


def test_copies_of_a_row_are_all_kept_and_columns_of_dates_work(database, tmp_path):
    case = example("awkward number")
    frame = pd.concat([case.frame] * 2, ignore_index=True)
    load(database, frame, types={"day": "DATE"})
    asked(case.model, frame).check(scored(database, case.model, tmp_path))


@pytest.mark.parametrize("table", ["select", 'O\'Neil "x"', "cliff_cases", "t", "temp.data"])
def test_the_name_of_the_table(table, database, tmp_path):
    case = example("heart_disease")
    if "." in table and not isinstance(database, sqlite3.Connection):
        table = "sales.data"
        database.execute("CREATE SCHEMA sales")
    load(database, case.frame, ".".join(map(name_of, table.split("."))))
    case.check(scored(database, case.model, tmp_path, table))


def test_the_results_give_way_to_the_columns_of_the_data(database, tmp_path):
    frame = pd.DataFrame({"Case": [1.0, 2, 3, 4], "P(a)": [0.0, 1, 0, 1]})
    y = pd.Series(list("aabb"), name="prediction")
    model = with_costs(fit(CaseClassifier(2), frame, y), 2)
    load(database, frame.assign(prediction=y))
    found = scored(database, model, tmp_path)
    assert list(found)[4:] == ["prediction (1)", "case (1)", "P(a) (1)", "P(b)"]
    assert found["prediction (1)"].tolist() == model.predict(frame).tolist()


def test_an_absent_column_is_an_error(database, tmp_path):
    case = example("100 cases")
    load(database, case.frame.drop(columns="f1"))
    with pytest.raises((sqlite3.Error, duckdb.Error, psycopg.Error), match="f1"):
        scored(database, case.model, tmp_path)
