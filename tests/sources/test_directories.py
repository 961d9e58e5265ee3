"""A directory gives exactly the rows and columns of its files and partitions."""

import gzip
import os

import duckdb
import pytest

from orangecontrib.infogain import DataError, open_source
from tests.sources.helpers import count_labels, export_rows

ROWS_SQL = "SELECT i, ['US', 'JP', 'DE'][i % 3 + 1] AS region FROM range(30) t(i)"
REGION_COUNTS = {"US": 10, "JP": 10, "DE": 10}
for_each_format = pytest.mark.parametrize("suffix", ["parquet", "csv"])


def write_rows(path, query=ROWS_SQL):
    path.parent.mkdir(parents=True, exist_ok=True)
    duckdb.execute(f"COPY ({query}) TO '{path}'")
    return path


@for_each_format
def test_parent_directories_add_and_overwrite_no_column(tmp_path, suffix):
    path = write_rows(tmp_path / "year=2020" / "region=EU" / "sales" / f"a.{suffix}")
    source = open_source(path.parent)
    assert [column.name for column in source.columns] == ["i", "region"]
    assert count_labels(source, "region") == REGION_COUNTS


@for_each_format
def test_stored_column_takes_precedence_over_partition_value(tmp_path, suffix):
    write_rows(tmp_path / "Region=EU" / f"a.{suffix}")
    source = open_source(tmp_path)
    assert len(source.columns) == 2
    assert count_labels(source, "region") == REGION_COUNTS


def test_partition_value_fills_only_files_without_the_column(tmp_path):
    query = "SELECT i, if(i < 20, 'US', NULL) AS region FROM range(30) t(i)"
    write_rows(tmp_path / "region=EU" / "a.parquet", query)
    write_rows(tmp_path / "region=JP" / "a.parquet", "SELECT i FROM range(5) t(i)")
    assert count_labels(open_source(tmp_path), "region") == {"US": 20, "?": 10, "JP": 5}


@for_each_format
def test_partition_values_become_columns(tmp_path, suffix):
    query = (
        "SELECT i AS file_index, i AS file_row_number, ['a/b', 'Łódź =', NULL][i % 3 + 1] AS town, "
        "2020 + i % 2 AS _year, ['007', '7'][i % 2 + 1] AS code FROM range(30) t(i)"
    )
    duckdb.execute(
        f"COPY ({query}) TO '{tmp_path / 'in'}' (FORMAT {suffix}, PARTITION_BY (town, _year, code))"
    )
    source = open_source(tmp_path / "in", "town", types={"code": "categorical"})
    assert count_labels(source, "town") == {"a/b": 10, "Łódź =": 10, "?": 10}
    assert count_labels(source, "code") == {"007": 15, "7": 15}
    written = duckdb.read_parquet(str(export_rows(source, tmp_path / "out.parquet")))
    expected = [(index, 2020 + index % 2) for index in range(30)]
    assert sorted(written.select("CAST(file_index AS INT), _year").fetchall()) == expected


@for_each_format
def test_file_outside_the_partitions_is_named(tmp_path, suffix):
    write_rows(tmp_path / "year=2020" / f"a.{suffix}")
    write_rows(tmp_path / f"stray.{suffix}")
    with pytest.raises(DataError, match=f"“stray.{suffix}” is outside the partition .*year="):
        open_source(tmp_path)


@pytest.mark.parametrize("opened_directory", [".", "sales", "sales/data"])
@pytest.mark.parametrize(
    ("table_format", "metadata_path"),
    [
        ("Delta Lake", "_delta_log/00000000000000000000.json"),
        ("Iceberg", "metadata/v1.metadata.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
        ("Paimon", "snapshot/snapshot-1"),
        ("Spark streaming", "_spark_metadata/0"),
    ],
)
def test_versioned_table_is_rejected(tmp_path, opened_directory, table_format, metadata_path):
    data_path = write_rows(tmp_path / "sales" / "data" / "a.parquet")
    (tmp_path / "sales" / metadata_path).parent.mkdir()
    (tmp_path / "sales" / metadata_path).write_text("{}")
    with pytest.raises(DataError, match=f"“sales” is a table in the {table_format} format"):
        open_source(tmp_path / opened_directory)
    assert open_source(data_path).n_rows == 30


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_gzip_suffix_is_case_insensitive(tmp_path, encoding):
    content = "town,n\n" + "Zürich,5\n" * 9
    (tmp_path / "x.CSV.GZ").write_bytes(gzip.compress(content.encode(encoding)))
    assert count_labels(open_source(tmp_path / "x.CSV.GZ"), "town") == {"Zürich": 9}


@pytest.mark.skipif(os.name == "nt", reason="A backslash is a separator on Windows")
@for_each_format
def test_file_name_with_backslash_and_bracket_opens(tmp_path, suffix):
    path = write_rows(tmp_path / f"a.{suffix}").rename(tmp_path / f"a\\b[1].{suffix}")
    assert count_labels(open_source(path), "region") == REGION_COUNTS
