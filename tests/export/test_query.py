"""The query in SQLite, DuckDB, PostgreSQL and MariaDB, and in Spark if PySpark is installed."""

import re
import sqlite3
import subprocess
from contextlib import closing
from importlib.util import find_spec

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest

from orangecontrib.cliff.core.cases.traits import COMMON, Trait
from orangecontrib.cliff.estimators import CaseClassifier, CaseRegressor
from tests.export.models import NAMES, asked, example, fit, loans, with_mixture, with_traits
from tests.export.programs import mariadb_server, postgres_server

TYPES = {
    "floating": "DOUBLE PRECISION",
    "integer": "INTEGER",
    "boolean": "BOOLEAN",
    "datetime": "TIMESTAMP",
}
OWN_TYPES = {
    "MariaDB": {"TIMESTAMP": "DATETIME"},
    "Spark": {"TEXT": "STRING", "DOUBLE PRECISION": "DOUBLE"},
}


@pytest.fixture(scope="module")
def server():
    with postgres_server() as address:
        yield address


@pytest.fixture(scope="module")
def client():
    with mariadb_server() as command:
        yield command


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    builder.config("spark.driver.host", "127.0.0.1").config("spark.sql.session.timeZone", "UTC")
    builder.config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("spark")))
    with builder.config("spark.sql.shuffle.partitions", "1").getOrCreate() as session:
        yield session


class Database:
    """Runs statements, and returns the names of a result's columns with its rows."""

    def __init__(self, kind, link):
        self.kind = kind
        self.link = link
        self.dialect = {"MariaDB": "mysql", "Spark": "spark"}.get(kind, "standard")

    def execute(self, text):
        if self.kind == "Spark":
            result = self.link.sql(text)
            return result.columns, list(map(tuple, result.collect()))
        if self.kind == "MariaDB":
            run = subprocess.run(self.link, input=text.encode(), capture_output=True)
            if run.returncode:
                raise RuntimeError(run.stderr.decode()[-150:])
            lines = run.stdout.decode().replace("O'Neil\n", "O'Neil\\n").splitlines()
            head, *rows = [line.split("\t") for line in lines] or [[]]
            return [name.replace("\\n", "\n") for name in head], rows
        cursor = self.link.execute(text)
        head = [each[0] for each in cursor.description or ()]
        return head, cursor.fetchall() if head else []

    def name(self, name):
        quote = '"' if self.dialect == "standard" else "`"
        return quote + name.replace(quote, 2 * quote) + quote

    def literal(self, value):
        if pd.isna(value):
            return "NULL"
        if isinstance(value, bool | np.bool_):
            return str(value)
        if self.dialect == "standard":
            return "'" + str(value).replace("'", "''") + "'"
        return "'" + re.sub(r"[\\']", r"\\\g<0>", str(value)) + "'"


KINDS = ["SQLite", "DuckDB", "PostgreSQL", "MariaDB"] + ["Spark"] * bool(find_spec("pyspark"))


@pytest.fixture(params=KINDS)
def database(request):
    if request.param == "Spark":
        yield Database("Spark", request.getfixturevalue("spark"))
        return
    if request.param == "MariaDB":
        command = request.getfixturevalue("client")
        fresh = "DROP DATABASE IF EXISTS sales; CREATE DATABASE sales CHARACTER SET utf8mb4"
        Database("MariaDB", command).execute(fresh)
        yield Database("MariaDB", [*command, "sales"])
        return
    if request.param == "PostgreSQL":
        # Nothing is committed, so each test finds the server empty.
        connection = psycopg.connect(request.getfixturevalue("server"), options="-c jit=off")
    elif request.param == "DuckDB":
        connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    else:
        connection = sqlite3.connect(":memory:")
    with closing(connection):
        yield Database(request.param, connection)


def load(database, frame, table="data", types=()):
    """Make a table of a DataFrame, with a column "key" that numbers its rows."""
    columns = {database.name("key"): "INTEGER"}
    for name, column in frame.items():
        kind = TYPES.get(pd.api.types.infer_dtype(column.astype(object).dropna()), "TEXT")
        kind = dict(types).get(name, kind)
        columns[database.name(name)] = OWN_TYPES.get(database.kind, {}).get(kind, kind)
    cells = frame.astype(object).itertuples()
    rows = ", ".join(f"({', '.join(map(database.literal, row))})" for row in cells)
    table = ".".join(map(database.name, table.split(".")))
    if database.kind == "Spark":
        casts = [f"CAST(col{at} AS {k}) AS {n}" for at, (n, k) in enumerate(columns.items(), 1)]
        view = f"CREATE OR REPLACE TEMPORARY VIEW {table}"
        database.execute(f"{view} AS SELECT {', '.join(casts)} FROM VALUES {rows}")
    else:
        database.execute(f"CREATE TABLE {table} ({', '.join(map(' '.join, columns.items()))})")
        database.execute(f"INSERT INTO {table} VALUES {rows}")


def scored(database, model, path, table="data"):
    model.export(path / "model.sql", table, dialect=database.dialect)
    head, rows = database.execute((path / "model.sql").read_bytes().decode())
    return pd.DataFrame(rows, columns=head).astype({"key": int}).sort_values("key")


def reading(database, path, values, cells, kind):
    """Return the numbers, or the categories' codes, that the query reads. An unread cell is -1."""
    frame = pd.DataFrame({"x": np.resize(values, 12)})
    model = fit(CaseRegressor(1), frame, np.arange(12.0))
    known = np.unique(model._marginals[0].values)
    trait = Trait(0, COMMON, True, "number", known, known, -1)
    if model._reader.fields[0].values:
        trait = Trait(0, COMMON, True, "categories", known, known, -1)
    load(database, pd.DataFrame({"x": pd.Series(cells, dtype=object)}), types={"x": kind})
    found = scored(database, with_mixture(model, [trait], [0], [0]), path)
    numbers = found["prediction"].astype(float).tolist()
    unread = [n == -1 and cell not in (None, "") for n, cell in zip(numbers, cells, strict=True)]
    assert found["unread"].astype(int).tolist() == unread
    return pytest.approx(numbers, rel=1e-12, abs=1e-3)


NO_NUMBERS = ["1 800", "1-2", "1.2.3", "e5", "1e", "--5", "1,5", "50%", "0x10", "NaN", "inf", "."]
DAYS = pd.to_datetime(["1900-01-01", "2100-01-01"])
TIMES = {"2000-02-29": 951782400, "1970-01-01T10:20": 37200, "1970-01-02 00:00:07.5": 86407.5}
TIMES |= {"1970-01-02T00:00:00Z": 86400, "03/04/2024": -1, "1234567": -1, "soon": -1}


@pytest.mark.parametrize(
    ("values", "cells", "kind", "read"),
    [
        ([-9, 2000], ["7", " 2.5 ", "-.5", "1e+3", "", None], "TEXT", [7, 2.5, -0.5, 1000, -1, -1]),
        ([-9, 2000], NO_NUMBERS, "TEXT", [-1] * 12),
        ([0, 1], ["True", "no", "1", "maybe"], "TEXT", [1, 0, 1, -1]),
        ([0, 1], [True, False], "BOOLEAN", [1, 0]),
        (["no", "yes"], ["true", "FALSE", " Yes", "yés"], "TEXT", [1, 0, 1, -1]),
        (["1", "2", "3"], [3, 1, 4], "DECIMAL(9, 3)", [2, 0, -1]),
        (["007", "012"], ["007", "7", "12"], "TEXT", [0, -1, 1]),
        (["A", "a", "a "], ["a ", "a", "A"], "TEXT", [2, 1, 0]),
        (DAYS, list(TIMES), "TEXT", list(TIMES.values())),
        (pd.to_datetime([0, 80_000], unit="s"), ["12:30:05", "noon"], "TEXT", [45005, -1]),
    ],
)
def test_a_cell_is_read_rightly_or_counted(values, cells, kind, read, database, tmp_path):
    assert read == reading(database, tmp_path, values, cells, kind)


@pytest.mark.parametrize("database", ["PostgreSQL"], indirect=True)
@pytest.mark.parametrize(
    ("values", "cell", "kind", "read"),
    [
        ([0, 2000], "1500", "MONEY", -1),
        (DAYS, "1970-01-02", "DATE", 86400),
        (DAYS, "1970-01-02 01:00+01", "TIMESTAMPTZ", 86400),
    ],
)
def test_the_types_and_styles_of_postgresql(values, cell, kind, read, database, tmp_path):
    # The client cannot read such times itself.
    database.link.adapters.register_loader("timestamptz", psycopg.types.string.TextLoader)
    database.execute("SET DateStyle = 'SQL, DMY'; SET TIME ZONE 'Asia/Shanghai'")
    assert [read] == reading(database, tmp_path, values, [cell], kind)


def test_a_scorecard_by_hand(database, tmp_path):
    frame = pd.DataFrame(
        {"Owner": [1, 1, 0], "Records": ["no", "yes", "x"], "Income": [60, 110, 135]}
    )
    load(database, frame)
    found = scored(database, loans(), tmp_path)
    chances = [1 / (1 + 2 ** ((40 - total) / 10)) for total in (40, 45, 18)]
    assert found["P(bad)"].astype(float).tolist() == pytest.approx(chances)
    assert found["prediction"].tolist() == ["bad", "bad", "good"]
    assert "Income | up to 60: 40 | 160 or more: 0" in (tmp_path / "model.sql").read_text()


@pytest.mark.parametrize("name", ["cut-off", "factors", "saved classes"])
@pytest.mark.parametrize("database", ["SQLite"], indirect=True)
def test_sqlite_joins_by_an_index(name, database, tmp_path):
    # Some ways to write the steps make it compare every row with every other.
    load(database, example(name).frame)
    example(name).model.export(tmp_path / "model.sql")
    plan = database.execute("EXPLAIN QUERY PLAN " + (tmp_path / "model.sql").read_text("utf-8"))
    assert "USING AUTOMATIC" in str(plan)


def test_long_class_names_stay_apart(database, tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2, 3, 4]})
    model = with_traits(fit(CaseClassifier(2), frame, ["é" * 40 + end for end in "aabb"]), 3)
    load(database, frame)
    found = scored(database, model, tmp_path)
    assert found.columns.is_unique
    np.testing.assert_allclose(found.iloc[:, 4:6].astype(float), model.predict_proba(frame))


@pytest.mark.parametrize("name", NAMES)
def test_it_predicts_as_the_model_does(name, database, tmp_path):
    case = example(name)
    load(database, case.frame)
    found = scored(database, case.model, tmp_path)
    results = ["prediction", "case", *(f"P({each})" for each in case.classes)]
    ends = ["low", "high"] * (case.ends is not None)
    assert list(found) == ["key", *case.frame, *results, *ends, "unread"]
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
    model = with_traits(fit(CaseRegressor(2), train, np.arange(12.0)), 3)
    new = train.astype({"zip": int, "rate": float, "code": float, "flag": bool})
    new["member"], new["amount"] = new["member"] == "1", np.arange(12) % 4
    load(database, new, types={"rate": "NUMERIC(5, 2)"})
    expected = asked(model, train.assign(amount=new["amount"]))
    expected.check(scored(database, model, tmp_path))


def test_copies_of_a_row_are_all_kept_and_columns_of_dates_work(database, tmp_path):
    case = example("awkward number")
    frame = pd.concat([case.frame] * 2, ignore_index=True)
    load(database, frame, types={"day": "DATE"})
    asked(case.model, frame).check(scored(database, case.model, tmp_path))


@pytest.mark.parametrize("table", ["select", 'O\'Neil "x"', "cliff_cases", "t", "temp.data"])
def test_the_name_of_the_table(table, database, tmp_path):
    case = example("heart_disease")
    if "." in table and database.kind != "SQLite":
        table = "data" if database.kind == "Spark" else "sales.data"
        database.execute("CREATE SCHEMA IF NOT EXISTS sales")
    load(database, case.frame, table)
    case.check(scored(database, case.model, tmp_path, table))


def test_the_results_give_way_to_the_columns_of_the_data(database, tmp_path):
    frame = pd.DataFrame({"Case": [1.0, 2, 3, 4], "P(a)": [0.0, 1, 0, 1]})
    y = pd.Series(list("aabb"), name="prediction")
    model = with_traits(fit(CaseClassifier(2), frame, y), 2)
    load(database, frame.assign(prediction=y))
    found = scored(database, model, tmp_path)
    assert list(found)[4:] == ["prediction (1)", "case (1)", "P(a) (1)", "P(b)", "unread"]
    assert found["prediction (1)"].tolist() == model.predict(frame).tolist()


def test_an_absent_column_is_an_error(database, tmp_path):
    case = example("130 cases")
    load(database, case.frame.drop(columns="f1"))
    with pytest.raises(Exception, match="f1"):
        scored(database, case.model, tmp_path)
