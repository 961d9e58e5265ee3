"""CSV and Parquet files are parsed correctly, or the error message states the cause."""

import gzip

import duckdb
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from Orange.data import Domain, Table

from orangecontrib.infogain import DataError, open_source, rank
from orangecontrib.infogain.data.repairs import repair_table
from orangecontrib.infogain.sources.counts import compute_exact_counts
from orangecontrib.infogain.sources.engines import csv_files
from tests.sources.reports import write_file
from tests.sources.test_engines import assert_same_table
from tests.support import DATASETS_DIRECTORY, TEST_FILES_DIRECTORY, requires_datasets

PLAIN_CSV = (
    "town,price,sold\nZürich,1.5,yes\nGenève,1234.25,no\nZürich,,yes\nGenève,7,no\nZürich,8,no\n"
)
GERMAN_CSV = PLAIN_CSV.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "content",
    [
        GERMAN_CSV,
        GERMAN_CSV.replace("1234", "1.234"),
        PLAIN_CSV.replace("1234.25", '"1,234.25"'),
        PLAIN_CSV.replace(",", "\t").encode("utf-16"),
        GERMAN_CSV.replace("\n", "\r\n").encode("cp1252"),
        PLAIN_CSV.encode("utf-8-sig"),
        PLAIN_CSV.replace(",", ", "),
        f"Sales, first quarter\n\n{PLAIN_CSV}",
        f"Sales;;\n;;\n{GERMAN_CSV};;\n\n",
        f"sep=;\n{GERMAN_CSV}",
    ],
    ids=range(10),
)
def test_csv_dialects_and_encodings_give_the_same_table(tmp_path, content):
    expected = Table(str(write_file(tmp_path, PLAIN_CSV, "plain.csv")))
    assert_same_table(open_source(write_file(tmp_path, content)).table(), expected)


@pytest.mark.parametrize(
    "path",
    [
        TEST_FILES_DIRECTORY / "cases" / "coded-categories.csv",
        pytest.param(
            DATASETS_DIRECTORY / "business" / "telco.csv",
            marks=[requires_datasets, pytest.mark.slow],
        ),
    ],
    ids=lambda path: path.name,
)
def test_source_equals_file_widget_table(path):
    assert_same_table(open_source(path).table(), Table(str(path)))


def test_range_labels_equal_file_widget_table():
    path = TEST_FILES_DIRECTORY / "cases" / "range-labels.csv"
    assert_same_table(open_source(path).table(), Table(str(path)))


def test_source_has_the_columns_of_the_repaired_file_widget_table():
    actual = open_source(TEST_FILES_DIRECTORY / "churn.csv").table()
    expected = repair_table(Table(str(TEST_FILES_DIRECTORY / "churn.csv")))
    assert actual.get_column("total")[1] == 1494.78 and actual.domain["last_contact"].is_time
    features = [expected.domain[variable.name] for variable in actual.domain.attributes]
    assert_same_table(actual, expected.transform(Domain(features, None, expected.domain.metas)))


@pytest.mark.parametrize("content", ["1,5\n2,6\n3,7\n", "a,a,A,\n3,4,5,6\n7,8,9,10\n"])
def test_column_names_match_file_widget(tmp_path, content):
    path = write_file(tmp_path, content)
    assert_same_table(open_source(path).table(), Table(str(path)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLAIN_CSV + "Bern,1,yes,extra\n" + PLAIN_CSV, "Line 7 .* more cells than the 3"),
        (PLAIN_CSV + "Bern,1\n", "Line 7 .* fewer cells"),
        (PLAIN_CSV + '"Bern,1,yes\n', "quotation mark"),
        ("", "is empty"),
        ("town,price\n", "no rows"),
        ("a,b\ncontinuous,discrete\n,class\n1,x\n", "types in its header"),
        ("a,cD#b\n1,x\n", "types in its header"),
    ],
    ids=range(7),
)
def test_malformed_csv_error_states_the_cause(tmp_path, content, cause):
    with pytest.raises(DataError, match=cause):
        open_source(write_file(tmp_path, content))


def test_invalid_location_error_states_the_cause(tmp_path):
    for location, cause in (
        (tmp_path / "absent.csv", "No such file"),
        (tmp_path, "no CSV or Parquet"),
        ("mysql://", "cannot be opened"),
    ):
        with pytest.raises(DataError, match=cause):
            open_source(location)
    with pytest.raises(DataError, match="cut short"):
        open_source(write_file(tmp_path, b"PAR1 and no more", "cut.parquet"))


@pytest.mark.slow
@pytest.mark.parametrize("max_cached_bytes", [0, 10**8], ids=["on disk", "in memory"])
def test_type_inference_uses_rows_beyond_the_head(tmp_path, monkeypatch, max_cached_bytes):
    monkeypatch.setattr(csv_files, "_MAX_CACHED_BYTES", max_cached_bytes)
    head_rows = "".join(f"{index};{index};{index % 2};a;\n" for index in range(5000))
    tail_rows = "".join(f"many;0,5;7;b;{np.datetime64(index, 'D')}\n" for index in range(500))
    path = write_file(tmp_path, f"word;comma;flag;group;day\n{head_rows}{tail_rows}")
    with pytest.warns(UserWarning, match="“word” holds numbers"):
        source = open_source(path, most_cells=5000)
    types = [column.type for column in source.columns]
    assert types == ["text", "numeric", "numeric", "categorical", "time"]
    assert "“many”" in source.get_column("word").type_note
    assert source.domain["group"].values == ("a", "b") and 900 < len(source.table()) < 1100

    numeric_source = open_source(path, types={"word": "numeric"})
    assert np.isnan(numeric_source.table().get_column("word")).sum() == 500
    assert "count as blank" in numeric_source.get_column("word").type_note
    assert numeric_source.table().get_column("comma")[-1] == 0.5


def test_dates_are_found_below_many_blank_rows(tmp_path):
    times = np.datetime64("2024-01-01T00:00") + np.arange(5000)
    rows = [*["a,"] * 2500, *(f"b,{time}" for time in times)]
    assert (
        open_source(write_file(tmp_path, "\n".join(["group,seen", *rows]))).domain["seen"].is_time
    )


def test_ambiguous_comma_is_not_parsed_as_number(tmp_path):
    with pytest.warns(UserWarning, match="may be 1234 or 1.234"):
        column = open_source(write_file(tmp_path, 'a,b\n"1,234",x\n"2,500",y\n')).get_column("a")
    assert column.type != "numeric" and "may be 1234" in column.type_note


def test_directory_is_read_as_one_table(tmp_path):
    (tmp_path / "csv").mkdir()
    write_file(tmp_path / "csv", PLAIN_CSV)
    write_file(tmp_path / "csv", gzip.compress(PLAIN_CSV.encode()), "more.csv.gz")
    assert open_source(tmp_path / "csv").n_rows == 10
    write_file(tmp_path / "csv", "other,names\n1,2\n", "other.csv")
    with pytest.raises(DataError, match=r"other\.csv.* other columns"):
        open_source(tmp_path / "csv")

    rows = duckdb.sql("SELECT i, 'p' || i % 3 AS part FROM range(3000) t(i)")
    rows.write_parquet(str(tmp_path / "parts"), partition_by=["part"])
    write_file(tmp_path / "parts", "", "_SUCCESS")
    source = open_source(tmp_path / "parts", "part", most_cells=600)
    assert source.domain.class_var.values == ("p0", "p1", "p2")
    # The same positions are not drawn from every file.
    assert len(np.unique(source.table().X // 3)) > 0.8 * len(source.table())


@pytest.mark.slow
def test_high_cardinality_column_is_never_partially_counted(tmp_path):
    path = tmp_path / "ids.parquet"
    duckdb.sql(
        "SELECT if(i < 5000, 'a', 'id' || i) AS id, i FROM range(1000000) t(i)"
    ).write_parquet(str(path))
    source = open_source(path)
    assert source.domain.metas[0].name == "id" and "too many" in source.get_column("id").type_note
    with pytest.raises(DataError, match="more than 10,000 different values"):
        open_source(path, types={"id": "categorical"})
    with pytest.raises(DataError, match="cannot be the target"):
        source.with_target("id")


@pytest.mark.slow
def test_counts_are_exact_beyond_the_key_limit_per_query(tmp_path):
    expressions = ", ".join(
        f"hash(i, {index}) % {2 + index % 20} AS x{index}" for index in range(130)
    )
    duckdb.sql(f"SELECT {expressions} FROM range(500) t(i)").write_parquet(
        str(tmp_path / "wide.parquet")
    )
    source = open_source(tmp_path / "wide.parquet", "x0")
    feature_scores = rank(source.table(), numeric="equal_width").feature_scores
    actual = compute_exact_counts(
        source, source.domain.attributes, feature_scores.bins, source.domain.class_var
    )
    assert_array_equal(actual.tables.counts, feature_scores.tables.counts)


def test_duplicate_rows_are_sampled_uniformly_and_counted_exactly(tmp_path):
    path = tmp_path / "few.parquet"
    duckdb.sql(
        "SELECT if(i = 77777, 'once', 'v' || i % 2) AS x, if(i = 5, 9, i % 4 // 3 * 3) AS y "
        "FROM range(100000) t(i)"
    ).write_parquet(str(path))
    source = open_source(path, "y", most_cells=4000)
    assert np.mean(source.table().Y == 3) == pytest.approx(0.25, abs=0.03)
    ranking = rank(source.get_training_sample().table)
    assert ranking.feature_scores.tables.get_table(0)[0].sum() == 0
    actual = compute_exact_counts(
        source, source.domain.attributes, ranking.feature_scores.bins, ranking.prepared.class_var
    )
    assert_array_equal(
        actual.tables.counts, [[1, 0, 0], [50000, 0, 0], [24998, 25000, 1], [0, 0, 0]]
    )
