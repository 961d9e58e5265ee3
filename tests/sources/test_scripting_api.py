"""Rankings, trees and scores of a source, through the public API."""

from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mutual_info_score

from orangecontrib.infogain import DataError, ID3Learner, open_source, rank
from orangecontrib.infogain.cli import commands, input_files
from orangecontrib.infogain.data.targets import assign_target
from orangecontrib.infogain.ranking.chance import run_significance_test
from tests.sources import backends
from tests.sources.backends import N_ROWS, TARGET_COLUMN

pytestmark = pytest.mark.slow


class CommandResult(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture(scope="module")
def labeled_table(in_memory_table):
    """The in-memory customer table, without the rows that have no target value."""
    data = assign_target(in_memory_table, in_memory_table.domain[TARGET_COLUMN])
    return data[~np.isnan(data.Y)]


def test_small_source_matches_in_memory_ranking_and_tree(backend, labeled_table):
    source = open_source(**backend, target=TARGET_COLUMN)
    learner = ID3Learner("compact")
    assert rank(source).to_text() == rank(labeled_table).to_text()
    assert learner(source).to_text() == learner(labeled_table).to_text()


def test_gains_are_computed_over_all_rows(large_source, labeled_table):
    ranking = rank(large_source, missing="separate")
    assert ranking.n_cases == len(labeled_table) > 3 * len(ranking.prepared.data)
    for values, cuts, gain in zip(
        labeled_table.X.T, ranking.cut_points, ranking.scores, strict=True
    ):
        bins = values if cuts is None else np.searchsorted(cuts, values)
        bins = np.where(np.isnan(values), -1, bins)
        assert gain == pytest.approx(
            mutual_info_score(bins, labeled_table.Y) / np.log(2), abs=1e-12
        )
    assert run_significance_test(ranking).significant[ranking.order[0]]


def test_non_finite_numbers_are_missing(tmp_path):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=6000)
    x = rng.normal(size=(6000, 2))
    x[:, 0] += 2 * y  # Only the first column gets cut points.
    is_non_finite = rng.random(x.shape) < 0.1 + 0.1 * y[:, None]
    x[is_non_finite] = rng.choice([np.inf, -np.inf, np.nan], is_non_finite.sum())
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": np.where(y, "yes", "no")})
    duckdb.from_df(frame).write_parquet(str(tmp_path / "odd.parquet"))
    ranking = rank(open_source(tmp_path / "odd.parquet", "y", most_cells=3000), missing="separate")
    assert [len(cuts) > 0 for cuts in ranking.cut_points] == [True, False]
    for index, cuts in enumerate(ranking.cut_points):
        bins = np.where(is_non_finite[:, index], -1, np.searchsorted(cuts, x[:, index]))
        assert ranking.scores[index] == pytest.approx(mutual_info_score(bins, y) / np.log(2))


def test_segments_are_computed_over_all_rows(large_source, labeled_table):
    model = ID3Learner("compact")(large_source)
    is_yes = pd.Series(labeled_table.domain.class_var.values.index("yes") == labeled_table.Y)
    expected = is_yes.groupby(model.leaves(labeled_table)).agg(["size", "mean"])
    segments = model.segments(of="yes")
    assert len(segments) == len(expected) > 3
    actual = [(segment.rows, segment.rate) for segment in segments]
    assert_allclose(actual, expected.loc[[segment.leaf for segment in segments]])


def test_metrics_are_computed_on_held_out_rows(large_source, labeled_table):
    learner = ID3Learner("compact")
    sample = large_source.get_training_sample().table
    result = learner.cross_validate(large_source)
    model = learner(sample)
    is_correct = model(labeled_table) == labeled_table.Y
    n_correct_held_out = is_correct.sum() - (model(sample) == sample.Y).sum()
    held_out_accuracy = n_correct_held_out / (len(labeled_table) - len(sample))
    # Approximate, because all rows of the rare class are in the sample.
    assert result.accuracy == pytest.approx(held_out_accuracy, abs=0.006)
    assert "Correctly Classified" in result.to_text()


@pytest.mark.parametrize(
    ("method_name", "arguments"),
    [
        ("cross_validate", {"folds": 1}),
        ("cross_validate", {"folds": 5}),
        ("cross_validate", {"seed": 2}),
        ("percentage_split", {"percent": 10}),
        ("percentage_split", {"percent": 500}),
        ("evaluate", {}),
    ],
)
def test_unsupported_evaluation_options_raise_for_sampled_source(
    large_source, method_name, arguments
):
    with pytest.raises(DataError, match="tested on all the rows outside its sample"):
        getattr(ID3Learner("compact"), method_name)(large_source, **arguments)


def test_written_scores_include_segment_numbers(large_source, in_memory_table, tmp_path):
    model = ID3Learner("compact")(large_source)
    with pytest.raises(DataError, match="write_scores"):
        model(large_source)
    assert model.write_scores(large_source, tmp_path / "all.parquet", of="yes") == N_ROWS
    number_by_leaf = {
        segment.leaf: number for number, segment in enumerate(model.segments("yes"), 1)
    }
    written = duckdb.read_parquet(str(tmp_path / "all.parquet")).df()
    assert_array_equal(
        written["Segment"], [number_by_leaf[leaf] for leaf in model.leaves(in_memory_table)]
    )


@pytest.mark.parametrize("command", ["rank", "tree"])
def test_commands_accept_parquet(command, tmp_path, capsys, monkeypatch):
    def run_command(path, *options):
        status = commands.main([command, str(path), *options])
        captured = capsys.readouterr()
        return CommandResult(status=status, stdout=captured.out, stderr=captured.err)

    path = backends.create_parquet_backend(tmp_path)["location"].rename(tmp_path / "SHOP.PARQUET")
    parquet_result = run_command(path)
    csv_result = run_command(backends.create_csv_backend(tmp_path)["location"])
    assert parquet_result.status == csv_result.status
    assert parquet_result.stdout == csv_result.stdout

    monkeypatch.setattr(input_files, "MAX_CELLS", 18_000)
    result = run_command(path)
    assert result.status == 0
    assert "All 6,000 rows are counted" in result.stderr and "weights" not in result.stderr
    if command == "tree":
        assert "Confusion Matrix" in result.stdout and "outside the sample" in result.stderr
        assert run_command(path, "--folds", "5").status == 1


@pytest.mark.parametrize(
    ("max_cells", "has_detectable_duplicates"), [(60_000, True), (2_400, False)]
)
def test_duplicate_rows_do_not_inflate_significance(tmp_path, max_cells, has_detectable_duplicates):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(4000, 2)).round(6), columns=["a", "b"])
    noise[["c", "d", "e"]] = rng.choice(list("pqrstu"), (4000, 3))
    noise["y"] = rng.choice(["no", "yes"], 4000)
    duckdb.from_df(pd.concat([noise] * 12)).write_parquet(str(tmp_path / "n.parquet"))
    source = open_source(tmp_path / "n.parquet", "y", most_cells=max_cells)
    assert not run_significance_test(rank(source)).significant.any()
    assert run_significance_test(rank(source, copies="separate")).significant.any()
    if has_detectable_duplicates:
        with pytest.warns(UserWarning, match="copied rows"):
            assert not ID3Learner("cart", max_depth=9).cross_validate(source).is_fair
        assert ID3Learner("compact")(source).leaf_count() == 1


def test_cross_validate_returns_none_without_held_out_rows(tmp_path):
    path = tmp_path / "few.csv"
    pd.DataFrame({"x": np.arange(60) / 7, "y": np.repeat(list("abcd"), 15)}).to_csv(
        path, index=False
    )
    source = open_source(path, "y", most_cells=50)
    assert ID3Learner()(source).leaf_count() == 4 and ID3Learner().cross_validate(source) is None
