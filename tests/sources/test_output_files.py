"""Exported rows stay text in a spreadsheet, and a failed export states its own cause."""

import codecs
import csv
import io
from contextlib import contextmanager

import duckdb
import pandas as pd
import pytest

from orangecontrib.infogain import DataError, ID3Learner, open_source
from orangecontrib.infogain.sources.scoring import write_scores
from tests.sources.helpers import export_rows, run_sqlite_script

NOTES = ["a;=1+1;", "a\t@SUM(A1)", "a\n=1+1", 'a;"=1+1', " =1+1", "Łódź; Kraków", "-2.5", "a-b"]


@pytest.fixture
def notes_source(tmp_path):
    frame = pd.DataFrame({"x;=note": NOTES * 5, "y": ["=a", "b"] * 20}, dtype=object)
    duckdb.from_df(frame).write_parquet(str(tmp_path / "in.parquet"))
    return open_source(tmp_path / "in.parquet", "y")


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_csv_cell_is_a_formula_under_any_delimiter(notes_source, tmp_path, delimiter):
    text = export_rows(notes_source, tmp_path / "out.csv").read_text("utf-8-sig")
    rows = csv.reader(io.StringIO(text), delimiter=delimiter)
    cells = [cell.lstrip(' "') for row in rows for cell in row]
    assert len(cells) > 40
    assert [cell for cell in cells if cell.startswith(("=", "@", "+"))] == []


def test_csv_has_a_byte_order_mark_and_keeps_other_text(notes_source, tmp_path):
    path = export_rows(notes_source, tmp_path / "out.csv")
    assert path.read_bytes().startswith(codecs.BOM_UTF8)
    written = pd.read_csv(path)
    assert written["x;'=note"].tolist()[5:8] == NOTES[5:]
    assert [note.replace("'", "") for note in written["x;'=note"]] == NOTES * 5


def test_csv_without_rows_has_only_a_header(notes_source, tmp_path):
    path = export_rows(notes_source, tmp_path / "out.csv", leaves=[])
    assert len(path.read_text("utf-8-sig").splitlines()) == 1


@contextmanager
def limit_file_size(max_bytes):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_failed_write_names_the_output_file(tmp_path, name):
    rows = duckdb.sql("SELECT hash(i) AS x, 'k' || i % 2 AS y FROM range(500000) t(i)")
    rows.write_parquet(str(tmp_path / "in.parquet"))
    source = open_source(tmp_path / "in.parquet", "y", most_cells=1000)
    model = ID3Learner(max_depth=1)(source.get_training_sample().table)
    with (
        limit_file_size(2_000_000),
        pytest.raises(DataError, match=rf"{name}” was not saved\. File too large\. Choose"),
    ):
        write_scores(source, model.tree, model.domain, tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["in.parquet"]


@pytest.mark.slow
def test_failed_copy_names_the_temporary_directory(tmp_path):
    path = run_sqlite_script(tmp_path / "a.db", "CREATE TABLE t (x)")
    query = (
        "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 100000) "
        "SELECT hex(randomblob(50)) AS x FROM r"
    )
    with (
        limit_file_size(2_000_000),
        pytest.raises(DataError, match=r"temporary folder .* File too large"),
    ):
        open_source(path, query=query)
