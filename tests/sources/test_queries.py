"""A user's query runs as written, changes nothing, and gives one fixed set of rows."""

import duckdb
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from orangecontrib.infogain import DataError, ID3Learner, open_source
from tests.sources.helpers import (
    count_labels,
    export_as_text,
    run_duckdb_script,
    run_sqlite_script,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def duckdb_path(tmp_path_factory):
    return run_duckdb_script(
        tmp_path_factory.mktemp("queries") / "shop.duckdb",
        "CREATE TABLE t AS SELECT 400000 - i AS id, 'k' || i % 3 AS y FROM range(400000) r(i);"
        "CREATE VIEW sampled AS FROM shop.t USING SAMPLE 2000 ROWS;"
        "CREATE MACRO draw() AS random();"
        'CREATE VIEW "drawn rows" AS SELECT *, draw() AS r FROM t;'
        "CREATE VIEW grouped AS SELECT id, max(y) AS y FROM t GROUP BY id",
    )


@pytest.fixture(scope="module")
def sqlite_path(tmp_path_factory):
    return run_sqlite_script(
        tmp_path_factory.mktemp("queries") / "shop.db",
        "CREATE TABLE t AS WITH RECURSIVE r(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM r "
        "WHERE id < 20000) SELECT id, 'k' || (id % 3) AS y FROM r",
    )


@pytest.fixture(scope="module")
def postgres_location(postgres):
    arguments, connection = postgres
    connection.execute(
        "CREATE TABLE orders AS SELECT id, 'k' || id % 3 AS y FROM generate_series(1, 40000) id;"
        "CREATE VIEW random_orders AS SELECT * FROM orders WHERE random() < 0.05"
    )
    return arguments["location"]


def assert_rows_are_fixed(location, tmp_path, **options):
    """Check that the sample, the exact counts and two exports all come from the same rows."""
    source = open_source(location, "y", most_cells=1000, **options)
    first, second = (export_as_text(source, tmp_path / f"{name}.parquet", "id") for name in "ab")
    assert first == second
    assert len(first) == source.n_rows > 1000
    assert set(source.table().get_column("id")) < set(map(float, first))
    assert len(ID3Learner(max_depth=2)(source).segments())


@pytest.mark.parametrize(
    "options",
    [
        {"table": "sampled"},
        {"query": "SELECT * FROM t WHERE random() < 0.005"},
        {"query": 'SELECT id, y FROM "drawn rows" WHERE r < 0.005'},
        {"query": "FROM t WHERE hash(id::TEXT || current_timestamp::TEXT) % 200 = 0"},
        {"query": "FROM t TABLESAMPLE 0.5 PERCENT (bernoulli)"},
    ],
    ids=["view", "query", "macro", "clock", "tablesample"],
)
def test_nondeterministic_duckdb_relation_runs_once(duckdb_path, tmp_path, options):
    assert_rows_are_fixed(duckdb_path, tmp_path, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"table": "random_orders"},
        {"query": "SELECT * FROM orders TABLESAMPLE BERNOULLI(5)"},
        {"query": "SELECT * FROM orders ORDER BY gen_random_uuid() LIMIT 2000"},
        {"query": "SELECT * FROM orders ORDER BY md5(id || now()::text) LIMIT 2000"},
    ],
    ids=["view", "tablesample", "uuid", "clock"],
)
def test_nondeterministic_postgres_relation_runs_once(postgres_location, tmp_path, options):
    assert_rows_are_fixed(postgres_location, tmp_path, **options)


def test_nondeterministic_spark_query_runs_once(spark, tmp_path):
    query = "SELECT id, CONCAT('k', id % 3) AS y FROM RANGE(40000) WHERE RAND() < 0.05"
    assert_rows_are_fixed(spark[0]["location"], tmp_path, query=query)


def test_nondeterministic_sqlite_query_runs_once(sqlite_path):
    # A second run would find a fraction where the first found none, in about 1 of 4 trials.
    query = "SELECT CASE WHEN random() > 0 THEN 7 ELSE 7.5 END AS x"
    values = {open_source(sqlite_path, query=query).table().X[0, 0] for _ in range(25)}
    assert values == {7, 7.5}


@pytest.mark.parametrize(
    "query", [None, "SELECT id + 1 AS year, y AS uuid FROM t WHERE y IN ('k0', 'k1')"]
)
def test_duckdb_table_scan_is_not_copied(duckdb_path, query):
    source = open_source(duckdb_path, table=None if query else "t", query=query)
    assert duckdb_path in source.engine.paths


def test_deterministic_postgres_query_stays_on_the_server(postgres_location):
    query = "SELECT id, y, 'random()' AS note FROM orders JOIN orders b USING (id, y)"
    assert open_source(postgres_location, query=query).engine.display_name == "PostgreSQL"


@pytest.mark.parametrize("table", ["grouped", None], ids=["view", "order with ties"])
def test_same_seed_gives_same_sample_of_unordered_rows(duckdb_path, table):
    query = None if table else "FROM grouped ORDER BY y, random()"
    first, second, reseeded = (
        open_source(duckdb_path, table=table, query=query, most_cells=4000, seed=seed)
        .table()
        .get_column("id")
        for seed in (0, 0, 1)
    )
    assert len(first) > 1500
    assert_array_equal(np.sort(first), np.sort(second))
    assert query or first.tolist() == second.tolist()
    assert len(set(first) & set(reseeded)) < 100


def test_same_seed_gives_same_sample_under_a_parallel_postgres_plan(postgres, postgres_location):
    _, connection = postgres
    connection.execute(
        "CREATE TABLE parallel_orders WITH (parallel_workers = 2) AS "
        "SELECT id, md5(id::text) AS code FROM generate_series(1, 300000) id; "
        "ANALYZE parallel_orders"
    )
    location = f"{postgres_location}&options=-cparallel_setup_cost%3D0%20-cparallel_tuple_cost%3D0"
    query = "SELECT id FROM parallel_orders WHERE md5(code) < '2'"
    first, second = (open_source(location, query=query, most_cells=1000).table() for _ in range(2))
    assert_array_equal(first.X, second.X)


def test_spark_sample_is_independent_of_the_shuffle_order(spark):
    queries = (
        f"SELECT /*+ REPARTITION({n_partitions}, id) */ id % 5000 AS id FROM RANGE(20000)"
        for n_partitions in (2, 3)
    )
    first, second = (
        open_source(spark[0]["location"], query=query, most_cells=1000).table().X[:, 0]
        for query in queries
    )
    assert_array_equal(np.sort(first), np.sort(second))
    assert 800 < len(set(first)) < len(first) < 1150  # Equal rows are drawn independently.


@pytest.mark.parametrize(
    "query",
    [
        "FROM t WHERE id IN (1, 2, 3, 5, 8, 13, 21, 34)",
        "FROM grouped WHERE id < 50 ORDER BY y DESC, id DESC",
        "WITH small AS (FROM t WHERE id < 50) FROM small ORDER BY id % 7, id",
    ],
)
def test_duckdb_query_keeps_its_row_order(duckdb_path, query):
    with duckdb.connect(duckdb_path, read_only=True) as connection:
        expected = connection.sql(query).df()["id"]
    assert_array_equal(open_source(duckdb_path, query=query).table().get_column("id"), expected)


def test_sqlite_query_is_not_rewritten(sqlite_path):
    query = "SELECT mod(7.5, 2) AS a, CAST(7 AS DECIMAL) / 2 AS b -- no semicolon"
    assert open_source(sqlite_path, query=query).table().X.tolist() == [[1.5, 3]]


def test_duckdb_query_may_pivot(duckdb_path):
    query = "PIVOT (SELECT y FROM t WHERE id <= 30) ON y USING count(*);"
    assert open_source(duckdb_path, query=query).table().X.tolist() == [[10, 10, 10]]


@pytest.mark.parametrize("name", ["shop", "memory", "my shop"])
def test_duckdb_query_may_name_its_catalog(tmp_path, name):
    path = run_duckdb_script(tmp_path / f"{name}.duckdb", "CREATE TABLE t AS FROM range(9)")
    assert open_source(path, query=f'SELECT * FROM "{name}".t').n_rows == 9


def test_postgres_query_reaches_the_server_verbatim(postgres_location):
    query = "select  current_query() /* 100% */ ::text as sent where 'a;' not like '%s'"
    (sent_query,) = count_labels(open_source(postgres_location, query=query), "sent")
    assert query in sent_query


def test_postgres_query_may_repeat_a_column_name(postgres_location):
    query = "SELECT * FROM orders a JOIN orders b ON a.id = b.id + 7 WHERE a.id < 40 ORDER BY a.id"
    table = open_source(postgres_location, query=query).table()
    assert_array_equal(table.get_column("id (1)"), np.arange(8, 40))
    assert_array_equal(table.get_column("id (2)"), np.arange(1, 33))


def test_spark_query_is_not_rewritten(spark):
    query = (
        "SELECT id, id, 'a' COLLATE UTF8_LCASE AS y "
        "FROM (SELECT * FROM RANGE(1000)) TABLESAMPLE (10 PERCENT) REPEATABLE (1)"
    )
    arguments, session = spark
    expected = [row[0] for row in session.sql(query).collect()]
    table = open_source(arguments["location"], query=query).table()
    assert_array_equal(table.get_column("id (2)"), expected)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT 1) AS a, (SELECT 2", "unbalanced parentheses"),
        ("SELECT 'open", "never closed"),
        ("-- nothing", "single SELECT"),
        ("COPY t TO 'out.csv'", "single SELECT"),
        ("SELECT id FROM t WHERE", "syntax error"),
        ("SELECT absent FROM t", "absent"),
    ],
)
def test_invalid_query_error_states_the_cause(duckdb_path, query, cause):
    with pytest.raises(DataError, match=cause):
        open_source(duckdb_path, query=query)


def test_postgres_functions_with_side_effects_are_rejected(postgres, postgres_location):
    _, connection = postgres
    call = "pg_create_physical_replication_slot('kept')"
    connection.execute(f"CREATE VIEW slot_view AS SELECT slot_name FROM {call}")
    for options in (
        {"table": "slot_view"},
        {"query": f"SELECT slot_name FROM {call}"},
        {"query": f"VALUES (NULL), (pg_catalog.{call.replace('slot', 'SLOT')}::text)"},
    ):
        with pytest.raises(DataError, match=r"calls pg_create_physical_replication_slot\(\)"):
            open_source(postgres_location, **options)
    assert connection.execute("SELECT * FROM pg_replication_slots").fetchall() == []


@pytest.mark.parametrize(
    "query",
    [
        "SELECT TRANSFORM(id) USING 'cat' FROM RANGE(3)",
        "SELECT reflect('java.util.UUID', 'randomUUID') AS id",
    ],
)
def test_spark_query_may_not_run_external_code(spark, query):
    with pytest.raises(DataError, match="must not run"):
        open_source(spark[0]["location"], query=query)
