"""Every engine gives the same results as the equivalent in-memory table."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from orangecontrib.infogain import ID3Learner, open_source, rank
from orangecontrib.infogain.core.binning.bins import encode_column
from orangecontrib.infogain.core.binning.counts import build_contingency_tables
from orangecontrib.infogain.core.data.dataset import Dataset
from orangecontrib.infogain.core.tree.predict import (
    compute_node_fractions,
    find_leaf_indices,
    predict,
)
from orangecontrib.infogain.data.tables import build_features
from orangecontrib.infogain.data.targets import assign_target
from orangecontrib.infogain.sources.counts import compute_exact_counts
from orangecontrib.infogain.sources.scoring import write_scores
from orangecontrib.infogain.sources.tree_statistics import compute_tree_counts
from tests.sources.backends import N_ROWS, TARGET_COLUMN, build_customers_frame

pytestmark = pytest.mark.slow


def set_target(data, name):
    """Return `data` with the target `name`, preserving the order of the other columns."""
    return assign_target(data, data.domain[name])


def assert_same_table(actual, expected):
    def describe_variable(variable):
        values = getattr(variable, "values", 0)
        return variable.name, type(variable), values, getattr(variable, "have_time", 0)

    def describe_domain(domain):
        return [
            list(map(describe_variable, variables))
            for variables in (domain.attributes, domain.class_vars, domain.metas)
        ]

    assert describe_domain(actual.domain) == describe_domain(expected.domain)
    for array_name in ("X", "Y", "metas", "W"):
        assert_array_equal(getattr(actual, array_name), getattr(expected, array_name))


def fit_compact_tree(sample):
    tree = ID3Learner("compact").fit_tree(sample).tree
    assert len(tree) > 5
    return tree


def compute_row_fractions(tree, data):
    """Return the fraction of each row that reaches each node, shape (n_nodes, n_rows)."""
    features = build_features(data.X, data.domain.attributes)
    return np.array([compute_node_fractions(tree, features, node) for node in range(len(tree))])


def compute_class_counts(tree, data):
    return compute_row_fractions(tree, data) @ (data.Y[:, None] == np.arange(3))


def test_small_source_equals_file_widget_table(backend, in_memory_table):
    source = open_source(**backend, target=TARGET_COLUMN)
    assert source.fits and source.n_rows == N_ROWS
    assert_same_table(source.table(), set_target(in_memory_table, TARGET_COLUMN))
    assert source.get_training_sample().has_all_rows


def test_large_source_gives_labeled_reproducible_sample(large_source):
    table = large_source.table()
    assert not large_source.fits and 1350 < len(table) < 1650 and not table.has_weights()
    assert f"sample of {len(table):,} from 6,000 rows" in table.name
    assert "Sample" in table.attributes
    row_indices = [int(code[1:]) for code in table.get_column("code") if code]
    assert np.bincount(np.array(row_indices) // 1000).min() > 190
    unpickled_source = pickle.loads(pickle.dumps(large_source))
    assert_same_table(unpickled_source.table(), table)
    reseeded_table = pickle.loads(pickle.dumps(replace(large_source, seed=1))).table()
    assert 250 < len(set(reseeded_table.get_column("code")) & set(table.get_column("code"))) < 470


def test_training_sample_oversamples_rare_classes_with_inverse_weights(large_source):
    with ThreadPoolExecutor(2) as executor:
        first, second = executor.map(lambda _: large_source.get_training_sample(), range(2))
    assert first is second and not first.has_all_rows
    sample = first.table
    expected = build_customers_frame()[TARGET_COLUMN].value_counts()
    assert sample.domain.class_var.values == ("no", "rare", "yes")
    assert (sample.Y == 1).sum() == expected["rare"] and len(sample) < 1700
    assert_allclose(np.bincount(sample.Y.astype(int), sample.W), expected[["no", "rare", "yes"]])


@pytest.mark.parametrize(
    ("target", "numeric"),
    [(TARGET_COLUMN, "mdl"), ("amount", "equal_frequency"), ("flag", "binarize")],
)
def test_exact_counts_equal_in_memory_counts(large_source, in_memory_table, target, numeric):
    source = large_source.with_target(target)
    data = set_target(in_memory_table, target)
    ranking = rank(source.get_training_sample().table, numeric=numeric)
    bins = ranking.feature_scores.bins
    class_var = ranking.prepared.class_var
    actual = compute_exact_counts(source, source.domain.attributes, bins, class_var)

    labels = np.nan_to_num(data.get_column(class_var), nan=-1).astype(np.int32)
    features = build_features(data.X, data.domain.attributes)
    dataset = Dataset(
        features=features, labels=labels, weights=np.ones(N_ROWS), n_classes=len(class_var.values)
    )
    expected = build_contingency_tables(dataset, bins)
    assert_array_equal(actual.tables.counts, expected.counts)
    assert_array_equal(actual.tables.offsets, expected.offsets)
    assert (actual.target_sums is not None) == (target == "amount")
    if actual.target_sums is not None:
        groups = pd.Series(data.Y).groupby(encode_column(features, bins, 1))
        weight, total, squares = actual.target_sums.get_table(1).T
        assert_allclose(actual.center + total / weight, groups.mean(), rtol=1e-13)
        assert_allclose(squares / weight - (total / weight) ** 2, groups.var(ddof=0), rtol=1e-6)


def test_compact_tree_counts_cover_full_and_held_out_rows(large_source, in_memory_table):
    sample = large_source.get_training_sample().table
    tree = fit_compact_tree(sample)
    actual = compute_tree_counts(large_source, tree, sample.domain)
    expected = compute_class_counts(tree, set_target(in_memory_table, TARGET_COLUMN))
    assert_array_equal(actual.full_statistics.sums.toarray(), expected)
    assert_array_equal(
        actual.held_out_statistics.sums.toarray(), expected - compute_class_counts(tree, sample)
    )
    no_count, _, yes_count = actual.reweighted_held_out_statistics.sums[0].toarray()[0]
    assert no_count / yes_count == pytest.approx(expected[0, 0] / expected[0, 2])


def test_regression_tree_statistics_equal_in_memory_statistics(large_source, in_memory_table):
    source = large_source.with_target("amount")
    data = set_target(in_memory_table, "amount")
    sample = source.get_training_sample().table
    data = data[~np.isnan(data.Y)]
    tree = fit_compact_tree(sample)
    actual = compute_tree_counts(source, tree, sample.domain)
    sampled_rows = {row.tobytes() for row in np.nan_to_num(sample.X)}
    held_out = data[[row.tobytes() not in sampled_rows for row in np.nan_to_num(data.X)]]
    for statistics, rows in (
        (actual.full_statistics, data),
        (actual.held_out_statistics, held_out),
    ):
        groups = [rows.Y[fractions > 0] for fractions in compute_row_fractions(tree, rows)]
        assert_array_equal(statistics.weight, list(map(len, groups)))
        groups = [group if len(group) else np.zeros(1) for group in groups]
        assert_allclose(statistics.mean, list(map(np.mean, groups)), rtol=1e-13)
        assert_allclose(
            statistics.impurity_sums, [group.var() * len(group) for group in groups], rtol=1e-6
        )
    features = build_features(held_out.X, held_out.domain.attributes)
    predicted = predict(tree, features).probabilities[:, 0]
    assert_allclose(
        actual.absolute_errors, compute_row_fractions(tree, held_out) @ abs(held_out.Y - predicted)
    )


@pytest.mark.parametrize("preset", ["id3", "c45", "cart"])
def test_distributed_missing_values_are_counted_as_in_memory(large_source, in_memory_table, preset):
    model = ID3Learner(preset=preset, max_depth=4)(set_target(in_memory_table, TARGET_COLUMN))
    actual = compute_tree_counts(large_source, model.tree, large_source.domain)
    expected_counts = model.tree.fitted.counts.toarray()
    assert_allclose(actual.full_statistics.sums.toarray(), expected_counts, atol=1e-7)
    sample_counts = compute_class_counts(model.tree, large_source.get_training_sample().table)
    expected_held_out = expected_counts - sample_counts
    assert_allclose(actual.held_out_statistics.sums.toarray(), expected_held_out, atol=1e-5)


@pytest.mark.parametrize("method", ["compact", "c45", "regression"])
def test_written_scores_equal_in_memory_predictions(
    large_source, in_memory_table, tmp_path, method
):
    target = "amount" if method == "regression" else TARGET_COLUMN
    source = large_source.with_target(target)
    data = set_target(in_memory_table, target)
    sample = source.get_training_sample().table
    if method == "c45":
        tree = ID3Learner("c45", max_depth=3)(sample).tree
    else:
        tree = fit_compact_tree(sample)
    leaves = np.flatnonzero(tree.is_leaf)
    segments = {leaf: index + 1 for index, leaf in enumerate(leaves)}
    assert write_scores(source, tree, sample.domain, tmp_path / "all.parquet", segments) == N_ROWS

    written = duckdb.read_parquet(str(tmp_path / "all.parquet")).df()
    features = build_features(data.X, data.domain.attributes)
    prediction = predict(tree, features)
    nodes = find_leaf_indices(tree, features)
    assert list(written)[:12] == list(build_customers_frame())
    expected_codes = build_customers_frame()["code"].fillna("").tolist()
    assert written["code"].fillna("").tolist() == expected_codes
    assert written["Segment"].tolist() == [segments[node] for node in nodes]
    if method == "regression":
        assert_allclose(written["Predicted amount"], prediction.probabilities[:, 0], rtol=1e-14)
    else:
        assert_allclose(written.filter(like="Probability of"), prediction.probabilities, atol=1e-12)
        names = np.take(data.domain.class_var.values, prediction.labels.astype(int))
        assert_array_equal(written[f"Predicted {TARGET_COLUMN}"], names)

    write_scores(source, tree, sample.domain, tmp_path / "some.csv", leaves=leaves[:2])
    subset = pd.read_csv(tmp_path / "some.csv")
    expected = build_customers_frame()[np.isin(nodes, leaves[:2])]
    assert len(subset)
    assert subset["joined"].fillna("").tolist() == expected["joined"].fillna("").tolist()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["all.parquet", "some.csv"]
    assert write_scores(source, tree, sample.domain, tmp_path / "any.csv", leaves=leaves) == N_ROWS


def test_numbers_and_times_are_parsed_from_text_query_columns(backend):
    if str(backend["location"]).endswith((".csv", ".parquet")):
        pytest.skip("Files take no query")
    query = (
        "SELECT '1.234,5' AS n, '1970-01-02T02:00:00.5+02:00' AS t, '01:30' AS clock "
        "UNION ALL SELECT ' -2,25 ', '1970-01-03', 'NA'; -- done"
    )
    table = open_source(backend["location"], query=query).table()
    assert_array_equal(table.X, [[1234.5, 86400.5, 5400], [-2.25, 172800, np.nan]])
