"""A model that is trained on a database table predicts in SQL what it predicts in Orange.

Each case is one column. Every distinct value decides the target, so the tree must test them all.
"""

import sqlite3
from contextlib import closing
from itertools import product
from typing import NamedTuple

import duckdb
import numpy as np
import psycopg
import pytest

from orangecontrib.infogain import DataError, ID3Learner, open_source
from tests.servers import run_postgres_server
from tests.tree.conftest import Database

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.* is (categorical|text)")]

ALL_ENGINES = ("sqlite", "duckdb", "postgres")
WHITESPACE = [character for character in map(chr, range(0x3001)) if character.isspace()]


class ColumnCase(NamedTuple):
    """A column's SQL type, its distinct values, its type in Orange and the engines to test."""

    sql_type: str
    values: list
    column_type: str
    engines: tuple = ALL_ENGINES


def create_case(sql_type, values, column_type="categorical", engines=ALL_ENGINES):
    return ColumnCase(sql_type=sql_type, values=values, column_type=column_type, engines=engines)


def create_sqlite_case(sql_type, values, column_type):
    return create_case(sql_type, values, column_type, engines=("sqlite",))


NUMBERS = np.random.default_rng(0).normal(0, 30, 8).round(2).tolist()
ODD_FLOATS = [0.1, 0.7, -2.5, 0.0, 10.0, 1e-5, 1.5e-7, 3e6, 1e15, 1e20]
NON_FINITE = [float("nan"), float("inf"), float("-inf")]
BLANKS = ["", " ", "NA", "?", ".", "~", "nan"]
DATES = ["2024-01-01", "2024-01-02", "2024-02-29", "1999-12-31"]
TIMESTAMPS = ["2024-01-01 09:30:00", "2024-01-01 09:30:01", "2024-01-02 00:00:00"]
CASES = {
    "decimal flag": create_case("DECIMAL(3, 2)", [0, 1]),
    "decimal codes": create_case("DECIMAL(30, 18)", ["0.5", "10", "100", "-1.25", "0", "0.00001"]),
    "close decimals": create_case("DECIMAL(18, 15)", ["0.1234567890123", "0.12345678901234"]),
    "float codes": create_case("REAL", ODD_FLOATS + NON_FINITE),
    "double codes": create_case("DOUBLE PRECISION", ODD_FLOATS + NON_FINITE),
    "computed codes": create_case(
        "DOUBLE PRECISION", [0.1 * 3, 0.1 + 0.7, 1 / 3, 0.1 * 30, 3.0, 1 - 1e-16, -0.0, 1e-5 / 3]
    ),
    "integer codes": create_case("BIGINT", [0, -1, 10, 100, 2**53, 2**53 + 1]),
    "boolean": create_case("BOOLEAN", [True, False]),
    "padded text": create_case(
        "TEXT", [f"{space}v{index % 5}{space}" for index, space in enumerate(WHITESPACE)]
    ),
    "padded flag": create_case("TEXT", ["0\r", "1\t", " 1", "\xa00"]),
    "fixed width": create_case("CHAR(6)", ["a", "b c", "Łódź"]),
    "letter case": create_case("TEXT", ["Yes", "yes", "YES\t", "no", "É", "é", "Ł", "ß"]),
    "collation": create_case("TEXT COLLATE NOCASE", ["Yes", "yes", "no"], engines=ALL_ENGINES[:2]),
    "blank tokens": create_case("TEXT", [*BLANKS, "na", "Nan", "NaN", "null"]),
    "number-like text": create_case("TEXT", ["1", "1.0", "1.00", "01", "1.10", "1.1", "1e3"]),
    "punctuation": create_case("TEXT", ["it's", 'a"b', "a\\", "50%", "a\nb", "--", "/*", "$1"]),
    "date codes": create_case("DATE", DATES),
    "integers": create_case("BIGINT", [-5, 0, 9, 10, 100, 2**60], "numeric"),
    "decimals": create_case("DECIMAL(8, 2)", NUMBERS, "numeric"),
    "floats": create_case("REAL", NUMBERS + ODD_FLOATS + NON_FINITE, "numeric"),
    "doubles": create_case("DOUBLE PRECISION", ODD_FLOATS + NON_FINITE, "numeric"),
    "blanks in numbers": create_sqlite_case("REAL", NUMBERS + BLANKS + ["twelve"], "numeric"),
    "numbers as text": create_sqlite_case("TEXT", [*NUMBERS, " 7 ", "1e2", *BLANKS], "numeric"),
    "untyped numbers": create_sqlite_case("", [1, "2", 2.5, "10", ""], "numeric"),
    "dates": create_case("DATE", [*DATES, "infinity", "-infinity"], "time"),
    "timestamps": create_case("TIMESTAMP", TIMESTAMPS, "time"),
    "zoned timestamps": create_case("TIMESTAMPTZ", [f"{t}+00:00" for t in TIMESTAMPS], "time"),
    "dates as text": create_case("TEXT", [*DATES, " 2024-03-01 ", *BLANKS], "time"),
    "UTC text": create_case("TEXT", [f"{timestamp}Z" for timestamp in TIMESTAMPS], "time"),
    "months": create_case("TEXT", ["2023-12", "2024-01", "2024-02", ""], "time"),
    "times of day": create_case("TEXT", ["09:30", "09:30:01", " 23:00", ""], "time"),
    "Unix times": create_sqlite_case("INTEGER", [9, 1_700_000_000, 1_700_086_400], "time"),
}


@pytest.fixture(scope="module")
def postgres_location():
    with run_postgres_server() as socket_directory:
        yield f"postgresql://tester@/postgres?host={socket_directory}&port=5432"


@pytest.fixture
def location(request, engine, tmp_path):
    if engine == "postgres":
        return request.getfixturevalue("postgres_location")
    return str(tmp_path / "data.db")


def open_connection(engine, location):
    if engine == "postgres":
        return psycopg.connect(location, autocommit=True)
    if engine == "sqlite":
        return closing(sqlite3.connect(location, isolation_level=None))
    return duckdb.connect(location)


def train_models(engine, location, case):
    """Store shuffled rows of `case`. Return the rows as Orange reads them, and the models."""
    rng = np.random.default_rng(0)
    values = [*case.values, None]
    targets = rng.permutation(len(values)) * 10.0
    indices = rng.permutation(np.repeat(np.arange(len(values)), 6))
    with open_connection(engine, location) as connection:
        connection.execute("BEGIN")
        Database(engine, connection).load_rows(
            {"x": case.sql_type, "y": "DOUBLE PRECISION"},
            [[values[index], targets.item(index)] for index in indices],
        )
        connection.execute("COMMIT")
    data = open_source(
        location,
        "y",
        query="SELECT x, y FROM t ORDER BY row_order",
        types={"x": case.column_type, "y": "categorical"},
    ).table()
    return data, [ID3Learner(method, prune=False)(data) for method in ("c45", "cart")]


def assert_sql_equals_models(engine, location, case, dialects):
    data, models = train_models(engine, location, case)
    assert all(model.get_used_features() for model in models)
    with open_connection(engine, location) as connection:
        database = Database(engine, connection)
        values = database.evaluate_expression("CAST(x AS TEXT)")
        for model, dialect in product(models, dialects):
            expected = [data.domain.class_var.values[int(label)] for label in model(data)]
            predictions = database.evaluate_expression(model.to_sql(dialect))
            rows = zip(values, predictions, expected, strict=True)
            assert not {value for value, actual, label in rows if actual != label}, dialect


@pytest.mark.parametrize(
    ("engine", "name"), [(engine, name) for name, case in CASES.items() for engine in case.engines]
)
def test_sql_equals_model_on_its_training_table(engine, location, name):
    assert_sql_equals_models(engine, location, CASES[name], dialects=(None, engine))


@pytest.mark.parametrize("engine", ALL_ENGINES)
def test_numbers_with_decimal_commas_are_rejected_or_a_database_error(engine, location):
    _, models = train_models(engine, location, create_case("TEXT", ["1,2", "1,7"], "numeric"))
    with open_connection(engine, location) as connection:
        for dialect in (None, engine):
            with pytest.raises(DataError, match="as text"):
                models[1].to_sql(dialect)
            sql = models[1].to_sql(dialect, clean_columns=True)
            with pytest.raises((sqlite3.Error, duckdb.Error, psycopg.Error)):
                Database(engine, connection).evaluate_expression(sql)


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_postgres_dialect_runs_in_legacy_encodings(postgres_location, encoding):
    with psycopg.connect(postgres_location, autocommit=True) as connection:
        connection.execute(
            f"CREATE DATABASE \"{encoding}\" ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0"
        )
    location = f"{postgres_location}&dbname={encoding}&client_encoding=UTF8"
    case = create_case("TEXT", ["città", "a\t", "a", "b\r"])
    assert_sql_equals_models("postgres", location, case, dialects=["postgres"])


def test_postgres_dialect_ignores_case_insensitive_collation(postgres_location):
    with psycopg.connect(postgres_location, autocommit=True) as connection:
        connection.execute(
            "CREATE COLLATION nocase "
            "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
    assert_sql_equals_models("postgres", postgres_location, CASES["collation"], ["postgres"])
