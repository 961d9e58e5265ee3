"""PostgreSQL tables give their exact values, whatever their types, encoding and privileges."""

import traceback
from datetime import UTC, datetime

import numpy as np
import psycopg
import pytest
from numpy.testing import assert_array_equal

from orangecontrib.infogain import DataError, open_source
from orangecontrib.infogain.core.runtime.parallel import ignore_progress
from orangecontrib.infogain.sources.engines.address import Address
from orangecontrib.infogain.sources.engines.factory import create_engine
from tests.sources.helpers import count_labels, export_as_text

pytestmark = pytest.mark.slow


@pytest.fixture(params=["on the server", "copied"])
def open_column(request, postgres):
    """A function that opens a table whose column `x` has `values`, cast to `type_name`."""
    arguments, connection = postgres

    def open_values(type_name, values, **options):
        connection.execute("DROP TABLE IF EXISTS cells")
        connection.execute(f"CREATE TABLE cells (x {type_name}, y TEXT)")
        with connection.cursor().copy("COPY cells FROM STDIN") as copy:
            for index, value in enumerate(values):
                copy.write_row([value, f"k{index % 2}"])
        limit = "LIMIT 100000" if request.param == "copied" else ""
        return open_source(
            arguments["location"], "y", query=f"SELECT * FROM cells {limit}", **options
        )

    return open_values


def test_invalid_date_leaves_its_column_text(open_column):
    values = [f"2021-02-{day:02}" for day in range(1, 31)]
    with pytest.warns(UserWarning, match="“x” holds dates.*2021-02-29"):
        source = open_column("TEXT", values)
    assert source.table().get_column("x").tolist() == values


def test_text_is_a_time_exactly_if_it_is_valid(open_column):
    def parse_seconds(text):
        try:
            time = datetime.fromisoformat(text)
        except ValueError:
            return np.nan
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()

    values = [
        f"{year}-{month:02}-{day:02}"
        for year in (1900, 1996, 2000, 2021, 2024)
        for month in range(14)
        for day in (0, 1, 28, 29, 30, 31, 32)
    ]
    times = ("23:59:59.5", "25:00", "10:61", "10:00:00Z", "10:00:00+05:30", "10:00:00-0800", "1x")
    values += ["0000-00-00", *(f"2021-03-04 {time}" for time in times)]
    source = open_column("TEXT", values, types={"x": "time"})
    assert_array_equal(source.table().get_column("x"), list(map(parse_seconds, values)))


@pytest.mark.parametrize(
    ("type_name", "values", "expected"),
    [
        ("MONEY", ["1.50", "-1234.56"], [1.5, -1234.56]),
        ("TEXT", ["1e-100", "2.5E+300", "7", "1e-999"], [1e-100, 2.5e300, 7, 0]),
        ("TEXT", ["7", "1e999", "9" * 400, "1e99999"], [7, np.nan, np.nan, np.nan]),
        (
            "NUMERIC",
            ["7.5", "1e400", "1e-400", "NaN", "Infinity"],
            [7.5, np.nan, 0, np.nan, np.nan],
        ),
    ],
)
def test_numbers_are_read(open_column, type_name, values, expected):
    options = {"types": {"x": "numeric"}} if "1e999" in values else {}
    assert_array_equal(open_column(type_name, values, **options).table().get_column("x"), expected)


def test_float_category_has_its_shortest_label(open_column):
    source = open_column("REAL", ["0.1", "2.7"] * 5, types={"x": "categorical"})
    assert count_labels(source, "x") == {"0.1": 5, "2.7": 5}


@pytest.mark.parametrize("type_name", ["TEXT", "CHAR(3)"])
def test_collation_does_not_merge_categories(postgres, open_column, type_name):
    postgres[1].execute(
        "CREATE COLLATION IF NOT EXISTS nocase "
        "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    )
    source = open_column(f"{type_name} COLLATE nocase", ["yes", "YES", "no"] * 10, repair=False)
    assert count_labels(source, "x") == {"yes": 10, "YES": 10, "no": 10}
    numbers = open_column(f"{type_name} COLLATE nocase", ["5", "6.5"]).table()
    assert numbers.X.tolist() == [[5], [6.5]]


@pytest.mark.parametrize(
    ("type_name", "values", "expected"),
    [
        ("NUMERIC(8, 2)", ["1.50", "NaN"], None),
        ("NUMERIC(3, 6)", ["0.000123", "0.000999"], None),
        ("NUMERIC(3, -2)", ["12300", "500"], None),
        ("NUMERIC(20)", ["9007199254740993", "5"], None),
        ("MONEY", ["1.50", "1234.00"], None),
        ("DATE", ["0044-03-15 BC", "infinity"], ["0044-03-15 (BC)", "infinity"]),
        ("TIMESTAMP", ["0044-03-15 12:00 BC", None], ["0044-03-15 (BC) 12:00:00", None]),
    ],
)
def test_export_keeps_every_value(open_column, tmp_path, type_name, values, expected):
    source = open_column(type_name, values * 5)
    assert export_as_text(source, tmp_path / "out.parquet", "x") == ((expected or values) * 5)


def create_database(postgres, encoding):
    """Create a database with `encoding`, and return its location."""
    arguments, connection = postgres
    name = f"db_{encoding.lower()}"
    connection.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING {encoding} LOCALE 'C'")
    return arguments["location"].replace("/postgres?", f"/{name}?")


def test_sql_ascii_database_gives_text(postgres):
    location = create_database(postgres, "SQL_ASCII")
    with psycopg.connect(location) as connection:
        connection.execute(
            r"CREATE TABLE t AS SELECT i, (ARRAY['k0', E'Z\xc3\xbc', E'Z\xfc'])[i % 3 + 1] AS y "
            "FROM generate_series(1, 300) i"
        )
    for query in (None, "SELECT * FROM t"):
        source = open_source(location, query=query)
        assert count_labels(source, "y") == {"k0": 100, "Zü": 100, r"Z\374": 100}
    sample = open_source(location, "y", most_cells=200).get_training_sample().table
    assert sample.W.sum() == pytest.approx(300)


def test_character_outside_the_database_encoding_is_reported(postgres):
    location = create_database(postgres, "LATIN1")
    assert count_labels(open_source(location, query="SELECT 'ü' AS y"), "y") == {"ü": 1}
    with pytest.raises(DataError, match=r"no equivalent in encoding .LATIN1"):
        open_source(location, query="SELECT '€' AS y")


def test_columns_without_privilege_are_omitted(postgres):
    arguments, connection = postgres
    connection.execute(
        "CREATE TABLE staff AS SELECT i AS age, i AS salary FROM generate_series(21, 23) i;"
        "GRANT SELECT (age) ON staff TO pg_monitor"
    )
    source = open_source(f"{arguments['location']}&options=-crole%3Dpg_monitor", table="staff")
    assert source.table().X.tolist() == [[21], [22], [23]]
    assert "“salary”" in source.info_messages[0]


@pytest.mark.parametrize(
    ("database", "query"),
    [("caf%E9", None), ("absent", None), ("postgres", "SELECT absent"), ("postgres", "DROP x")],
)
def test_no_traceback_frame_holds_the_password(postgres, database, query):
    location = postgres[0]["location"].replace("/postgres?", f"/{database}?")
    with pytest.raises(DataError) as error_info:
        create_engine(Address(location=location, query=query), "s3cret", ignore_progress)
    error = error_info.value
    while error:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            assert frame.f_code.co_filename == __file__ or "s3cret" not in repr(frame.f_locals)
        error = error.__cause__ or error.__context__
