"""Creates small databases, and reads results from sources."""

import sqlite3
from collections import Counter
from contextlib import closing

import duckdb

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.sources.scoring import write_scores


def run_duckdb_script(path, script):
    with duckdb.connect(path) as connection:
        connection.execute(script)
    return path


def run_sqlite_script(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def count_labels(source, name):
    """Return the row count of each value of the column `name`, as Orange displays it."""
    table = source.table()
    return Counter(map(table.domain[name].str_val, table.get_column(name)))


def export_rows(source, path, **options):
    """Write all rows of `source` to `path`, scored by a tree of depth 1."""
    model = ID3Learner(max_depth=1)(source.get_training_sample().table)
    write_scores(source, model.tree, model.domain, path, **options)
    return path


def export_as_text(source, path, name):
    """Export `source` to the Parquet file `path`, and return the column `name` as text."""
    rows = duckdb.read_parquet(str(export_rows(source, path))).select(f'CAST("{name}" AS TEXT)')
    return [value for (value,) in rows.fetchall()]
