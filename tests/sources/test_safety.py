"""Sources are read-only and cancelable, store no password, and never return partial results."""

import pickle
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from orangecontrib.infogain import DataError, ID3Learner, open_source, rank
from orangecontrib.infogain.sources.counts import compute_exact_counts
from orangecontrib.infogain.sources.scoring import write_scores
from orangecontrib.infogain.sources.tree_statistics import compute_tree_counts
from tests.sources import backends

slow = pytest.mark.slow
SLEEPING_QUERIES_SQL = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"


class CancelError(Exception):
    """Raised by a progress callback to cancel the operation."""


def create_canceling_callback(should_cancel):
    """Return a progress callback that raises `CancelError` once `should_cancel()` is true."""

    def check_cancellation(_fraction):
        if should_cancel():
            raise CancelError

    return check_cancellation


def wait_until(condition):
    """Poll `condition` for up to 20 seconds, and return its last result."""
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def count_source(source):
    ranking = rank(source.get_training_sample().table)
    return compute_exact_counts(
        source, source.domain.attributes, ranking.feature_scores.bins, source.domain.class_var
    )


@slow
def test_password_is_used_but_never_displayed_or_pickled(postgres):
    location = backends.require_password("s3cret", *postgres)
    source = open_source(location.replace("@", ":s3cret@"), table=backends.TABLE_NAME)
    assert source.n_rows == backends.N_ROWS
    assert b"s3cret" not in pickle.dumps((source, source.table(), repr(source)))
    with pytest.raises(DataError, match="password authentication failed") as error_info:
        open_source(location.replace("@", ":mistyped@"), table=backends.TABLE_NAME)
    assert "mistyped" not in str(error_info.getrepr(showlocals=False, style="value"))


@slow
def test_mutating_queries_are_rejected(postgres):
    arguments, connection = postgres
    connection.execute("CREATE SEQUENCE tickets")
    for query in (
        "DROP SEQUENCE tickets",
        "SELECT 1; SELECT 2",
        "SELECT 1 INTO made",
        "WITH gone AS (DELETE FROM made RETURNING *) SELECT * FROM gone",
    ):
        with pytest.raises(DataError, match="single SELECT"):
            open_source(arguments["location"], query=query)
    connection.execute(
        "CREATE FUNCTION take_ticket() RETURNS bigint LANGUAGE plpgsql "
        "AS $$BEGIN RETURN nextval('tickets'); END$$"
    )
    with pytest.raises(DataError, match="read-only transaction"):
        open_source(arguments["location"], query="SELECT take_ticket() AS n")
    assert connection.execute("SELECT is_called FROM tickets").fetchone() == (False,)


@slow
@pytest.mark.parametrize(
    "create_backend", [backends.create_duckdb_backend, backends.create_sqlite_backend]
)
def test_database_files_are_not_modified(tmp_path, create_backend):
    arguments = create_backend(tmp_path)
    original_bytes = arguments["location"].read_bytes()
    count_source(open_source(**arguments, target=backends.TARGET_COLUMN))
    assert list(tmp_path.iterdir()) == [arguments["location"]]
    assert arguments["location"].read_bytes() == original_bytes
    with pytest.raises(DataError, match="no table “other”"):
        open_source(arguments["location"], table="other")


@slow
@pytest.mark.parametrize(
    "create_backend", [backends.create_duckdb_backend, backends.create_sqlite_backend]
)
def test_cancel_interrupts_query_on_database_file(tmp_path, create_backend):
    location = create_backend(tmp_path)["location"]
    endless_query = (
        "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT 1 - i FROM r) SELECT MAX(i) AS m FROM r"
    )
    deadline = time.monotonic() + 0.3
    with pytest.raises(CancelError):
        open_source(
            location,
            query=endless_query,
            progress=create_canceling_callback(lambda: time.monotonic() > deadline),
        )


@slow
def test_cancel_interrupts_postgres_query(postgres):
    arguments, connection = postgres
    progress = create_canceling_callback(
        lambda: connection.execute(SLEEPING_QUERIES_SQL).fetchall()
    )
    with pytest.raises(CancelError):
        open_source(
            arguments["location"], query="SELECT 1 AS x FROM pg_sleep(600)", progress=progress
        )
    assert not connection.execute(SLEEPING_QUERIES_SQL).fetchall()


def test_cancel_interrupts_spark_job(spark):
    arguments, session = spark
    get_active_job_ids = session.sparkContext.statusTracker().getActiveJobsIds
    query = "SELECT MAX(HASH(id)) AS x FROM RANGE(1000000000000)"
    with pytest.raises(CancelError):
        open_source(
            arguments["location"],
            query=query,
            progress=create_canceling_callback(get_active_job_ids),
        )
    assert wait_until(lambda: not get_active_job_ids())
    # The two executors and the driver are still alive.
    assert session.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3
    with pytest.raises(DataError, match="cannot be found"):
        open_source(arguments["location"], table="absent")


@slow
def test_lost_connection_raises_data_error(postgres):
    arguments, connection = postgres

    def terminate_connection(_fraction):
        connection.execute(f"SELECT pg_terminate_backend(pid) FROM ({SLEEPING_QUERIES_SQL}) own")

    with pytest.raises(DataError, match="connection to PostgreSQL was lost"):
        open_source(
            arguments["location"],
            query="SELECT 1 AS x FROM pg_sleep(600)",
            progress=terminate_connection,
        )


@slow
@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO live VALUES (1, 'a')",
        "UPDATE live SET y = 'new' WHERE x = 7",
        "UPDATE live SET y = 'a' WHERE x = 1999",
    ],
)
def test_table_modification_is_detected(postgres, tmp_path, statement):
    arguments, connection = postgres
    connection.execute(
        "DROP TABLE IF EXISTS live; CREATE TABLE live AS SELECT x, "
        "CASE WHEN x < 900 THEN 'a' ELSE 'b' END AS y FROM generate_series(1, 2000) x"
    )
    source = open_source(arguments["location"], "y", "live", most_cells=400)
    model = ID3Learner()(source.get_training_sample().table)
    connection.execute(statement)
    with pytest.raises(DataError, match="has changed"):
        count_source(source)
    with pytest.raises(DataError, match="has changed"):
        compute_tree_counts(source, model.tree, model.domain)


def test_missing_driver_error_includes_pip_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(DataError, match=r'pip install "psycopg\[binary\]"'):
        open_source(f"postgresql:///shop?host={tmp_path}")


@pytest.fixture
def score_writer(tmp_path):
    """A function that writes the scores of a small CSV source to a file in `tmp_path`."""
    rows = "=1+1,a,-2\n@SUM(A1),b,-3e-2\n-cmd|x,a,4\n+44 20 7946,b,007\n" * 5
    (tmp_path / "in.csv").write_text(f"=note,y,segment\n{rows}")
    source = open_source(tmp_path / "in.csv", "y")
    model = ID3Learner()(source.table())
    return lambda name, **options: write_scores(
        source, model.tree, model.domain, tmp_path / name, **options
    )


def test_csv_output_escapes_only_formulas(score_writer, tmp_path):
    score_writer("out.csv", segments={1: 1})
    written = pd.read_csv(tmp_path / "out.csv", dtype=str)[:4]
    assert written["'=note"].tolist() == ["'=1+1", "'@SUM(A1)", "'-cmd|x", "'+44 20 7946"]
    assert written["segment"].tolist() == ["-2", "-3e-2", "4", "007"] and "Segment (1)" in written
    score_writer("out.parquet")
    assert duckdb.read_parquet(str(tmp_path / "out.parquet")).fetchall()[0][0] == "=1+1"


def test_locked_output_file_is_not_modified(score_writer, tmp_path, lock_file):
    existing_path = tmp_path / "out.csv"
    existing_path.write_text("mine")
    lock_file(existing_path)
    with pytest.raises(DataError, match="open in another program"):
        score_writer("out.csv", replace=True)
    assert existing_path.read_text() == "mine" and len(list(tmp_path.iterdir())) == 2


def test_output_is_atomic_and_overwrites_only_with_replace(score_writer, tmp_path):
    existing_path = tmp_path / "out.csv"
    existing_path.write_text("mine")
    with pytest.raises(DataError, match="exists already"):
        score_writer("out.csv")
    with pytest.raises(DataError, match="being read"):
        score_writer("in.csv", replace=True)
    with pytest.raises(DataError, match="was not saved"):
        score_writer("absent/out.csv")
    with pytest.raises(CancelError):
        score_writer(
            "out.csv",
            replace=True,
            progress=create_canceling_callback(lambda: list(tmp_path.glob(".*/*"))),
        )
    assert existing_path.read_text() == "mine" and len(list(tmp_path.iterdir())) == 2
    assert score_writer("out.csv", replace=True) == 20 and existing_path.read_text() != "mine"
    (tmp_path / "in.csv").write_text("other")
    with pytest.raises(DataError, match="has changed"):
        score_writer("new.csv")


@slow
def test_widget_import_does_not_import_engines():
    script = (
        "import sys, orangecontrib.infogain.widgets.owlargedata;"
        "print({'duckdb', 'sqlglot', 'psycopg', 'pyspark', 'numba'} & set(sys.modules))"
    )
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root).strip() == b"set()"
