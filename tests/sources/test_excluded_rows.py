"""Totals and notes are left out in every engine, whether or not the table fits in memory."""

import pickle
import sqlite3
from contextlib import closing
from uuid import uuid4

import duckdb
import numpy as np
import pandas as pd
import pytest

from orangecontrib.infogain import ID3Learner, open_source
from orangecontrib.infogain.sources import condensed_rows, report_rows
from orangecontrib.infogain.sources.scoring import write_scores

pytestmark = pytest.mark.slow
ROW_COUNT = 4_000
SQL_TYPES = {
    "invoice": "TEXT",
    "segment": "TEXT",
    "units": "INTEGER",
    "profit": "DOUBLE PRECISION",
    "price": "TEXT",
}
ENGINES = ["parquet", "duckdb", "sorted query", "sqlite", "postgres", "spark"]


def build_rows():
    rng = np.random.default_rng(0)
    return [
        [
            f"it's {index}",
            str(rng.choice(["Consumer", "Corporate"])),
            int(rng.integers(1, 30)),
            round(rng.normal(40, 90), 2),
            f"${rng.uniform(1, 3000):,.2f}",
        ]
        for index in range(ROW_COUNT)
    ]


def build_total(rows, invoice=None, segment=None):
    return [invoice, segment, sum(row[2] for row in rows), sum(row[3] for row in rows), None]


def add_subtotals(rows, **labels):
    blocks = [rows[start : start + 500] for start in range(0, len(rows), 500)]
    return [row for block in blocks for row in (*block, build_total(block, **labels))]


ROWS = build_rows()
REPORTS = {
    "total and note": [*ROWS, build_total(ROWS, "Total"), ["Ann's a\\b ledger", *[None] * 4]],
    "unlabeled total": [*ROWS, build_total(ROWS)],
    "total amid the rows": [*ROWS[:2000], build_total(ROWS, segment="Total"), *ROWS[2000:]],
    "subtotals": [*add_subtotals(ROWS, invoice="Subtotal"), build_total(ROWS, "Grand Total")],
    "subtotals among categories": add_subtotals(ROWS, segment="Total"),
}


@pytest.fixture(params=ENGINES)
def store_rows(request, tmp_path):
    """A function that stores rows in order, and returns the keywords of `open_source`."""
    columns_sql = ", ".join(f"{name} {sql_type}" for name, sql_type in SQL_TYPES.items())

    def store_in_postgres(rows):
        arguments, connection = request.getfixturevalue("postgres")
        table = f"report_{uuid4().hex}"
        connection.execute(f"CREATE TABLE {table} ({columns_sql}, position SERIAL UNIQUE)")
        request.addfinalizer(lambda: connection.execute(f"DROP TABLE {table}"))
        with connection.cursor().copy(f"COPY {table} ({', '.join(SQL_TYPES)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        # COPY puts short rows into free space on earlier pages.
        connection.execute(f"CLUSTER {table} USING {table}_position_key")
        connection.execute(f"ALTER TABLE {table} DROP position")
        return {"location": arguments["location"], "table": table}

    def store_in_sqlite(rows):
        with closing(sqlite3.connect(tmp_path / "a.db")) as connection, connection:
            connection.execute(f"CREATE TABLE report ({columns_sql})")
            connection.executemany("INSERT INTO report VALUES (?, ?, ?, ?, ?)", rows)
        return {"location": tmp_path / "a.db"}

    def store_in_duckdb(rows):
        frame = pd.DataFrame(rows, columns=list(SQL_TYPES), dtype=object)
        with duckdb.connect(tmp_path / "a.duckdb") as connection:
            connection.execute(f"CREATE TABLE report ({columns_sql})")
            connection.from_df(frame).insert_into("report")
            (tmp_path / "parts").mkdir()
            for index in range(2):
                part = connection.table("report").limit(2_200, 2_200 * index)
                part.write_parquet(str(tmp_path / "parts" / f"{index}.parquet"))
            connection.table("report").write_parquet(str(tmp_path / "a.parquet"))
        if request.param == "spark":
            location = request.getfixturevalue("spark")[0]["location"]
            return {"location": location, "query": f"SELECT * FROM parquet.`{tmp_path}/a.parquet`"}
        if request.param == "parquet":
            return {"location": tmp_path / "parts"}
        query = "SELECT * FROM report ORDER BY rowid" if request.param == "sorted query" else None
        return {"location": tmp_path / "a.duckdb", "query": query}

    functions = {"postgres": store_in_postgres, "sqlite": store_in_sqlite}
    return functions.get(request.param, store_in_duckdb)


@pytest.fixture(params=["small", "large"])
def size_limit(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(report_rows, "MAX_CELLS", 1_000)
        monkeypatch.setattr(condensed_rows, "_MAX_LABELED_ROWS", 500)  # Fewer than the consumers.


@pytest.mark.usefixtures("size_limit")
@pytest.mark.parametrize("name", REPORTS)
def test_report_equals_its_data_rows(store_rows, name):
    source = open_source(**store_rows(REPORTS[name]))
    table = source.table()
    assert "of totals" in source.repairs
    assert table.get_column("invoice").tolist() == [row[0] for row in ROWS]
    assert table.get_column("profit").tolist() == [row[3] for row in ROWS]
    assert table.domain["segment"].values == ("Consumer", "Corporate")


@pytest.mark.usefixtures("size_limit")
def test_ordinary_value_with_the_word_total_is_kept(store_rows):
    rows = [
        [row[0], "Total loss", *row[2:]] if index % 40 == 39 else row
        for index, row in enumerate(ROWS)
    ]
    assert open_source(**store_rows(rows)).n_rows == ROW_COUNT


def test_clean_table_is_read_only_at_its_ends(store_rows, monkeypatch):
    monkeypatch.setattr(report_rows, "MAX_CELLS", 1_000)
    monkeypatch.delattr(report_rows, "fetch_condensed_rows")
    assert open_source(**store_rows(ROWS)).n_rows == ROW_COUNT


def test_counts_and_scored_rows_lack_the_totals_unless_they_are_kept(store_rows, tmp_path):
    keywords = store_rows(REPORTS["subtotals"]) | {"target": "profit", "most_cells": 5_000}
    source = pickle.loads(pickle.dumps(open_source(**keywords)))
    model = ID3Learner("compact")(source)
    total = sum(segment.total for segment in model.segments())
    assert total == pytest.approx(sum(row[3] for row in ROWS))
    write_scores(source, model.tree, model.domain, tmp_path / "scored.parquet")
    assert duckdb.read_parquet(str(tmp_path / "scored.parquet")).shape[0] == ROW_COUNT
    assert open_source(**keywords, keep_rows=["totals"]).n_rows == len(REPORTS["subtotals"])
