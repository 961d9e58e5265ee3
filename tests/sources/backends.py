"""A customer table with edge-case names and values, and the backends that store it.

Each `create_*_backend` function provides the keyword arguments of `open_source` for the table.
"""

import os
import sqlite3
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest

from tests.servers import run_postgres_server

N_ROWS = 6000
TABLE_NAME = 'it\'s a "table"'
PLAN_COLUMN = 'the "plan"'
SPEND_COLUMN = "it's `spend`; 100%"
TARGET_COLUMN = "left?"
SQL_COLUMN_TYPES = {
    PLAN_COLUMN: "TEXT",
    SPEND_COLUMN: "DOUBLE PRECISION",
    "visits": "INTEGER",
    "member": "BOOLEAN",
    "flag": "INTEGER",
    "joined": "DATE",
    "seen": "TIMESTAMP",
    "price": "DECIMAL(8, 2)",
    "written": "TEXT",
    "code": "TEXT",
    "amount": "DOUBLE PRECISION",
    TARGET_COLUMN: "TEXT",
}


@cache
def build_customers_frame():
    """Return the table with every value as text, and None for missing values."""
    rng = np.random.default_rng(0)
    plan = rng.choice(["O'Neil", "a\\b", "plan 10", "plan 9", " plan 9 ", "Łódź", "NA"], N_ROWS)
    spend = rng.normal(50, 20, N_ROWS).round(2)
    member = rng.random(N_ROWS) < 0.4
    days = rng.integers(0, 900, N_ROWS)
    joined = np.datetime64("2020-01-01") + days
    has_churned = (plan == "O'Neil") | (member & (spend > 55)) | (days > 800)
    target = np.where(has_churned ^ (rng.random(N_ROWS) < 0.05), "yes", "no").astype(object)
    target[rng.choice(N_ROWS, 30, replace=False)] = "rare"
    columns = [
        plan,
        spend,
        rng.poisson(20, N_ROWS),
        np.where(member, "true", "false"),
        rng.integers(0, 2, N_ROWS),
        joined,
        np.char.replace(
            (joined + rng.integers(0, 86400, N_ROWS).astype("m8[s]")).astype(str), "T", " "
        ),
        rng.uniform(0, 99, N_ROWS).round(2),
        rng.normal(size=N_ROWS).round(3),
        [f"c{index}" for index in range(N_ROWS)],
        (1e9 + 30 * has_churned + spend / 5 + rng.normal(size=N_ROWS)).round(2),
        target,
    ]
    frame = pd.DataFrame(dict(zip(SQL_COLUMN_TYPES, columns, strict=True))).astype(str)
    frame["joined"] = joined.astype(str)
    # pandas 3's string dtype would store None as NaN, which database drivers do not send as NULL.
    frame = frame.astype(object).mask(rng.random(frame.shape) < 0.04, None)
    frame.loc[5, SPEND_COLUMN] = "nan"
    return frame


def _quote_identifier(name):
    return '"{}"'.format(name.replace('"', '""'))


_COLUMN_DEFINITIONS = ", ".join(
    f"{_quote_identifier(name)} {sql_type}" for name, sql_type in SQL_COLUMN_TYPES.items()
)
CREATE_TABLE_SQL = f"CREATE TABLE {_quote_identifier(TABLE_NAME)} ({_COLUMN_DEFINITIONS})"


def create_csv_backend(directory):
    build_customers_frame().to_csv(directory / "customers.csv", index=False)
    return {"location": directory / "customers.csv"}


def create_duckdb_backend(directory):
    with duckdb.connect(directory / "shop.duckdb") as connection:
        connection.execute(CREATE_TABLE_SQL).from_df(build_customers_frame()).query(
            "given", f"INSERT INTO {_quote_identifier(TABLE_NAME)} FROM given"
        )
    return {"location": directory / "shop.duckdb", "table": TABLE_NAME}


def create_parquet_backend(directory):
    path = directory / "it's [1].parquet"
    with duckdb.connect(create_duckdb_backend(directory)["location"]) as connection:
        connection.sql(f"FROM {_quote_identifier(TABLE_NAME)}").write_parquet(str(path))
    return {"location": path}


def create_sqlite_backend(directory):
    with closing(sqlite3.connect(directory / "shop #1.db")) as connection, connection:
        connection.execute(CREATE_TABLE_SQL)
        rows = build_customers_frame().replace("nan", None).to_numpy().tolist()
        placeholders = ", ".join("?" * len(SQL_COLUMN_TYPES))
        connection.executemany(
            f"INSERT INTO {_quote_identifier(TABLE_NAME)} VALUES ({placeholders})", rows
        )
    return {"location": directory / "shop #1.db"}


@contextmanager
def create_postgres_backend():
    """Yield the arguments of `open_source` and a writable connection."""
    with run_postgres_server() as socket_directory:
        location = f"postgresql://tester@/postgres?host={socket_directory}&port=5432"
        with psycopg.connect(location, autocommit=True) as connection:
            connection.execute("ALTER DATABASE postgres SET TimeZone = 'Asia/Tokyo'")
            connection.execute(CREATE_TABLE_SQL)
            table = _quote_identifier(TABLE_NAME)
            connection.execute(f"ALTER TABLE {table} ADD place INT CONSTRAINT placed UNIQUE")
            with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row_index, row in enumerate(build_customers_frame().to_numpy().tolist()):
                    copy.write_row([*row, row_index])
            # Restore the row order, because COPY puts short rows into free space on earlier pages.
            connection.execute(f"CLUSTER {table} USING placed; ALTER TABLE {table} DROP place")
            yield {"location": location, "table": TABLE_NAME}, connection


@contextmanager
def create_spark_backend(directory):
    """Yield the arguments of `open_source` and the session. The cluster is loopback-only."""
    if not os.environ.get("INFOGAIN_TEST_SPARK"):
        pytest.skip("Spark is slow to start; .ci/spark runs these")
    import pyspark

    spark_home = os.path.dirname(pyspark.__file__)
    environment = {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_HOME": spark_home,
        "SPARK_SCALA_VERSION": "2.13",
    }
    options = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.warehouse.dir": str(directory / "warehouse"),
    }
    with mock.patch.dict(os.environ, environment):
        session = pyspark.sql.SparkSession.builder.config(map=options).getOrCreate()
    try:
        path = create_parquet_backend(directory)["location"].rename(directory / "customers.parquet")
        session.read.parquet(str(path)).createGlobalTempView("customers")
        yield {"location": "spark:", "table": "global_temp.customers"}, session
    finally:
        session.stop()


def require_password(password, backend, connection):
    """Create a read-only role that requires `password`, and return the server URL for it."""
    connection.execute(
        f"DROP ROLE IF EXISTS reader; CREATE ROLE reader LOGIN PASSWORD '{password}' "
        "IN ROLE pg_read_all_data"
    )
    hba_path = Path(connection.execute("SHOW hba_file").fetchone()[0])
    hba_path.write_text("local all reader scram-sha-256\nlocal all tester trust\n")
    load_time_query = "SELECT pg_conf_load_time()"
    previous_load_time = connection.execute(load_time_query).fetchone()
    connection.execute("SELECT pg_reload_conf()")
    while connection.execute(load_time_query).fetchone() == previous_load_time:
        pass
    return backend["location"].replace("tester", "reader")
