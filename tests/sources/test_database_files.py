"""DuckDB and SQLite files give their exact values, and are left as they were."""

import os
import sqlite3
from contextlib import closing
from pathlib import PureWindowsPath

import duckdb
import pytest

from orangecontrib.infogain import DataError, ID3Learner, open_source
from orangecontrib.infogain.sources.engines import sqlite
from tests.sources.helpers import (
    count_labels,
    export_as_text,
    export_rows,
    run_duckdb_script,
    run_sqlite_script,
)

pytestmark = pytest.mark.slow
SQLITE_TABLE_SQL = "CREATE TABLE t (x, y); INSERT INTO t VALUES (5, 'a'), (6, 'a'), (7, 'b');"
for_table_and_query = pytest.mark.parametrize("query", [None, "SELECT DISTINCT * FROM t"])


@for_table_and_query
def test_duckdb_collation_does_not_merge_categories(tmp_path, query):
    path = run_duckdb_script(
        tmp_path / "a.duckdb",
        "CREATE TABLE t (i INT, y TEXT COLLATE NOCASE);"
        "INSERT INTO t SELECT i, ['yes', 'YES', 'no'][i % 3 + 1] FROM range(300) r(i)",
    )
    source = open_source(path, "y", query=query, repair=False)
    assert count_labels(source, "y") == {"yes": 100, "YES": 100, "no": 100}
    model = ID3Learner()(open_source(path, "y", query=query, most_cells=200, repair=False))
    assert model.tree.statistics.sums[0].toarray().tolist() == [[100, 100, 100]]


def test_duckdb_float_category_has_its_shortest_label(tmp_path):
    path = run_duckdb_script(
        tmp_path / "a.duckdb",
        "CREATE TABLE t AS SELECT i, ['0.1', '2.7', 'NaN'][i % 3 + 1]::FLOAT AS x "
        "FROM range(300) r(i)",
    )
    options = {"types": {"x": "categorical"}}
    assert count_labels(open_source(path, **options), "x") == {"0.1": 100, "2.7": 100, "?": 100}
    sample = open_source(path, "x", most_cells=200, **options).get_training_sample().table
    assert sample.W.sum() == pytest.approx(200)


@pytest.mark.parametrize("type_name", ["HUGEINT", "UHUGEINT", "BIGNUM"])
@pytest.mark.parametrize("base", [2**53, 10**38])
def test_wide_integers_keep_their_digits(tmp_path, type_name, base):
    labels = [str(base), str(base + 1)]
    path = run_duckdb_script(
        tmp_path / "a.duckdb",
        f"CREATE TABLE t AS SELECT {labels}[i % 2 + 1]::{type_name} AS x, 'k' || i % 2 AS y "
        "FROM range(20) r(i)",
    )
    assert set(open_source(path).table().get_column("x")) == {float(base)}
    source = open_source(path, "y", types={"x": "categorical"})
    assert count_labels(source, "x") == dict.fromkeys(labels, 10)
    assert export_as_text(source, tmp_path / "out.parquet", "x") == labels * 10


@for_table_and_query
@pytest.mark.filterwarnings("ignore:.* is (text|categorical)")
def test_every_duckdb_type_opens_and_exports(tmp_path, query):
    path = tmp_path / "a.duckdb"
    duckdb.connect().execute(
        f"ATTACH '{path}' AS a (STORAGE_VERSION 'latest');"
        "CREATE TABLE a.t AS SELECT * FROM test_all_types()"
    ).close()
    source = open_source(path, "bool", query=query, types={"bool": "categorical"})
    assert len(source.table()) == 3
    assert len(source.columns) > 50
    for name in ("out.parquet", "out.csv"):
        assert duckdb.sql(f"FROM '{export_rows(source, tmp_path / name)}'").shape[0] == 3


def test_duckdb_change_in_the_write_ahead_log_is_detected(tmp_path):
    path = run_duckdb_script(tmp_path / "a.duckdb", "CREATE TABLE t AS FROM range(30) r(x)")
    source = open_source(path)
    run_duckdb_script(path, "PRAGMA disable_checkpoint_on_shutdown; UPDATE t SET x = x + 100")
    with pytest.raises(DataError, match="has changed"):
        source.table()
    assert open_source(path).table().X.min() == 100


def test_sqlite_copy_is_unaffected_by_later_writes(tmp_path):
    path = run_sqlite_script(tmp_path / "a.db", SQLITE_TABLE_SQL)
    source = open_source(path)
    run_sqlite_script(path, "CREATE TABLE other (x); INSERT INTO other VALUES (1)")
    assert source.table().get_column("x").tolist() == [5, 6, 7]


def test_sqlite_wal_database_gets_no_companion_files(tmp_path):
    path = run_sqlite_script(tmp_path / "a.db", f"PRAGMA journal_mode = WAL; {SQLITE_TABLE_SQL}")
    assert open_source(path).n_rows == 3
    assert list(tmp_path.iterdir()) == [path]
    with closing(sqlite3.connect(path)) as writer:
        writer.executescript("INSERT INTO t VALUES (8, 'b')")
        assert open_source(path).n_rows == 4


def test_sqlite_write_during_an_unlocked_read_is_detected(tmp_path, monkeypatch):
    path = run_sqlite_script(tmp_path / "a.db", f"PRAGMA journal_mode = WAL; {SQLITE_TABLE_SQL}")
    monkeypatch.setattr(sqlite, "BATCH_ROWS", 1)
    statements = ["CREATE TABLE other (x)"]

    def write_once(_fraction):
        if statements:
            run_sqlite_script(path, statements.pop())

    with pytest.raises(DataError, match="has changed"):
        open_source(path, progress=write_once)


def test_sqlite_text_that_is_not_utf8_stays_distinct(tmp_path):
    path = run_sqlite_script(
        tmp_path / "a.db",
        f"{SQLITE_TABLE_SQL} INSERT INTO t VALUES (8, CAST(x'5afc' AS TEXT)), "
        "(9, CAST(x'5ae4' AS TEXT))",
    )
    source = open_source(path)
    assert count_labels(source, "y") == {"a": 2, "b": 1, r"Z\xfc": 1, r"Z\xe4": 1}
    assert "Not valid UTF-8: 2 cells" in source.info_messages[0]


@pytest.mark.skipif(os.name == "nt", reason="On Windows, the path would name another computer")
def test_sqlite_accepts_the_uri_of_a_unc_path(tmp_path):
    path = run_sqlite_script(tmp_path / "a #1?.db", SQLITE_TABLE_SQL)
    unc_path = PureWindowsPath(f"/{path}")  # POSIX ignores the second leading slash.
    assert unc_path.drive.startswith("\\\\")
    with closing(sqlite3.connect(sqlite.build_uri(unc_path), uri=True)) as connection:
        assert connection.execute("SELECT COUNT(*) FROM t").fetchone() == (3,)
    assert sqlite.build_uri(PureWindowsPath(r"C:\a b.db")).startswith("file:///C:/a%20b.db?")
