"""Seeded random tables checked against the reference code, scikit-learn, SQLite and invariants."""

import pickle
import sqlite3
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from Orange.data import Table
from sklearn.tree import DecisionTreeClassifier

from orangecontrib.infogain import (
    ID3Learner,
    chance_test,
    information_gain,
    mutual_information,
    rank,
    select_subset,
)
from orangecontrib.infogain.core.ranking.scoring import NUMERIC_METHODS
from tests import reference_implementation

from .support import make_random_table, make_table

SEEDS = range(25)
PRESET_PRUNE_COMBINATIONS = [
    (preset, prune) for preset in ("id3", "c45", "cart") for prune in (False, True)
]
parametrize_methods = pytest.mark.parametrize(("preset", "prune"), PRESET_PRUNE_COMBINATIONS)


def to_sparse(data):
    weights = data.W if data.has_weights() else None
    return Table.from_numpy(data.domain, sp.csr_matrix(data.X), data.Y, W=weights)


def repeat_rows_by_weight(data):
    row_indices = np.repeat(np.arange(len(data)), data.W.astype(int))
    return Table.from_numpy(data.domain, data.X[row_indices], data.Y[row_indices])


def assert_same_tree(model, other_model):
    tree = model.tree
    other_tree = other_model.tree
    assert tree.splits.feature.tolist() == other_tree.splits.feature.tolist()
    np.testing.assert_array_equal(tree.splits.threshold, other_tree.splits.threshold)
    np.testing.assert_allclose(tree.counts.toarray(), other_tree.counts.toarray(), atol=1e-9)


@pytest.mark.usefixtures("kernel_mode")
@pytest.mark.parametrize("missing", ["spread", "separate"])
def test_ranking_equals_the_reference_implementation(missing):
    for seed in SEEDS:
        data = make_random_table(seed, with_weights=seed % 2)
        gains, cuts = reference_implementation.score_features(data, missing)
        for table in (data, to_sparse(data)):
            ranking = rank(table, missing=missing, weights="counts")
            assert ranking.scores == pytest.approx(gains, abs=1e-9), seed
            assert ranking.cut_points == cuts, seed


@pytest.mark.usefixtures("kernel_mode")
def test_id3_equals_the_reference_implementation():
    for seed in SEEDS:
        data = make_random_table(seed, with_weights=seed % 2, n_rows=12 + seed)
        expected = reference_implementation.fit_id3(data)
        for table in (data, to_sparse(data)):
            tree = ID3Learner(skip_identifiers=False, weights="counts")(table).tree.fitted
            assert len(tree) == len(expected), seed
            for node, (node_type, *fields) in zip(tree.preorder, expected, strict=True):
                if node_type == "leaf":
                    assert tree.get_class_counts(node) == pytest.approx(fields[0], abs=1e-9), seed
                else:
                    threshold = tree.splits.threshold[node]
                    actual = [tree.splits.feature[node], None if np.isnan(threshold) else threshold]
                    assert actual == fields, seed


@pytest.mark.usefixtures("kernel_mode")
@parametrize_methods
def test_leaf_counts_sum_to_class_totals_and_sparse_equals_dense(preset, prune):
    for seed in range(12):
        data = make_random_table(seed, with_weights=seed % 2, n_rows=20 + 3 * seed)
        learner = ID3Learner(preset, prune, weights="counts", copies="separate")
        model = learner(data)
        _, y, weights = reference_implementation.get_arrays(data)
        leaf_counts = model.tree.counts[model.tree.is_leaf].sum(axis=0).A1
        assert leaf_counts == pytest.approx(
            reference_implementation.count_classes(y, weights, len(leaf_counts))
        )
        assert_same_tree(model, learner(to_sparse(data)))
        probabilities = model(data, model.Probs)
        assert probabilities.sum(axis=1) == pytest.approx(1)
        assert model(to_sparse(data), model.Probs) == pytest.approx(probabilities)


@parametrize_methods
def test_count_weights_equal_repeated_rows_and_row_order_is_irrelevant(preset, prune):
    learner = ID3Learner(preset, prune, skip_identifiers=False, weights="counts", copies="separate")
    for seed in range(60):
        data = make_random_table(seed, with_weights=True)
        model = learner(data)
        assert_same_tree(model, learner(repeat_rows_by_weight(data)))
        assert_same_tree(model, learner(data[np.random.default_rng(seed).permutation(len(data))]))


@pytest.mark.usefixtures("kernel_mode")
@pytest.mark.parametrize("numeric", NUMERIC_METHODS)
def test_numeric_methods_are_invariant_to_storage_and_row_order(numeric):
    rank_features = partial(rank, numeric=numeric, weights="counts", copies="separate")
    for seed in range(12):
        data = make_random_table(seed, with_weights=True, n_rows=40)
        shuffled = data[np.random.default_rng(seed).permutation(len(data))]
        ranking = rank_features(data)
        column_indices = np.arange(len(ranking.scores))
        for other in (repeat_rows_by_weight(data), shuffled, to_sparse(data)):
            assert rank_features(other).scores == pytest.approx(ranking.scores, abs=1e-9)
        binned = ranking.build_discretized_table(column_indices)
        np.testing.assert_array_equal(binned.X, data.transform(binned.domain).X)
        from_sparse = rank_features(to_sparse(data)).build_discretized_table(column_indices)
        np.testing.assert_array_equal(binned.X, from_sparse.X.toarray())
        if numeric != "knn":
            assert rank(binned, weights="counts").scores == pytest.approx(ranking.scores, abs=1e-12)


@pytest.mark.usefixtures("kernel_mode")
def test_subsets_and_pairs_are_equal_for_sparse_and_dense():
    for seed in range(8):
        data = make_random_table(seed, n_rows=50)
        for method in ("cfs", "mrmr", "jmi"):
            assert select_subset(data, method, 3) == select_subset(to_sparse(data), method, 3)
        assert mutual_information(data) == pytest.approx(mutual_information(to_sparse(data)))


@parametrize_methods
def test_rules_model_sql_and_saved_model_agree(preset, prune):
    for seed in range(20):
        train = make_random_table(seed)
        model = ID3Learner(preset, prune)(train)
        rng = np.random.default_rng(seed)
        columns = []
        for variable in train.domain.attributes:
            if variable.is_discrete:
                columns.append(rng.integers(len(variable.values), size=200))
            else:
                columns.append(rng.normal(0, 3, 200).round(1))
        x = np.column_stack(columns).astype(float)
        expected = [train.domain.class_var.values[int(label)] for label in model(x)]
        assert predict_with_sql(model, x) == expected
        rule_predictions = [predict_with_rules(model.rules(), model.domain, row) for row in x[:40]]
        assert rule_predictions == expected[:40]
        loaded = pickle.loads(pickle.dumps(model))
        assert loaded.to_text() == model.to_text()
        np.testing.assert_array_equal(loaded(train, model.Probs), model(train, model.Probs))


def to_sql_value(variable, value):
    """Convert an element of X to a database value: None, a category label or a float."""
    if np.isnan(value):
        return None
    return variable.values[int(value)] if variable.is_discrete else value


def predict_with_sql(model, x):
    """Evaluate the model's exported SQL on the rows of `x` in SQLite."""
    attributes = model.domain.attributes
    names = ", ".join('"{}"'.format(variable.name.replace('"', '""')) for variable in attributes)
    rows = [
        [to_sql_value(variable, value) for variable, value in zip(attributes, row, strict=True)]
        for row in x.tolist()
    ]
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE t ({names})")
    database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(attributes))})", rows)
    predictions = [label for (label,) in database.execute(f"SELECT {model.to_sql()} FROM t")]
    database.close()
    return predictions


def predict_with_rules(rules, domain, row):
    def is_satisfied(condition):
        value = row[domain.index(condition.variable)]
        if condition.variable.is_discrete:
            return (value in condition.codes) != condition.is_negated
        return condition.lower_bound < value <= condition.upper_bound

    (rule,) = [rule for rule in rules if all(map(is_satisfied, rule.conditions))]
    return rule.prediction


def test_cart_equals_scikit_learn():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(600, 5)).astype(np.float32).astype(float)
        y = np.digitize(x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(0, 0.4, 600), [-0.5, 0.6])
        weights = rng.integers(1000, 2000, 600).astype(float)  # Unequal, so that few splits tie.
        data = make_table(x, y, [0] * 5, 3, weights)
        tree = ID3Learner("cart", max_depth=4, weights="counts")(data).tree
        reference = DecisionTreeClassifier(criterion="entropy", max_depth=4, random_state=0)
        expected = reference.fit(x, y, weights).tree_
        assert sorted(tree.weight) == pytest.approx(sorted(expected.weighted_n_node_samples))
        is_large_split = (expected.n_node_samples > 40) & (expected.feature >= 0)
        nodes = np.asarray(tree.preorder)[is_large_split]
        assert tree.splits.feature[nodes].tolist() == expected.feature[is_large_split].tolist()
        assert tree.splits.threshold[nodes] == pytest.approx(expected.threshold[is_large_split])


@pytest.mark.usefixtures("kernel_mode")
@pytest.mark.parametrize(("n_values", "n_classes"), [(7, 4), (8, 3), (11, 2)])
def test_cart_finds_the_best_category_grouping(n_values, n_classes):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x = rng.integers(n_values, size=(150, 1))
        y = rng.integers(n_classes, size=150)
        tree = ID3Learner("cart", max_depth=1)(make_table(x, y, [n_values], n_classes)).tree
        table = [np.bincount(y[x[:, 0] == code], minlength=n_classes) for code in range(n_values)]
        best_gain = reference_implementation.compute_best_grouping_gain(table)
        assert information_gain(tree.counts[1:].toarray()) == pytest.approx(best_gain)


def test_values_with_equal_sort_keys_are_sorted_exactly():
    rng = np.random.default_rng(0)
    steps = rng.permutation(5000)
    x = np.column_stack([1e9 + steps * 2.0**-23, np.where(steps % 2, -1e-300, 1.0) * steps])
    data = make_table(x, steps >= 1234, [0, 0])
    assert rank(data).entropy_fractions == pytest.approx(1)
    assert ID3Learner()(data).leaf_count() == 2


@pytest.mark.parametrize("code", [7, 2, 0.5, -1, 1e300])
@pytest.mark.parametrize("n_values", [2, 40])
@pytest.mark.parametrize("storage", [np.array, sp.csr_matrix])
def test_invalid_category_codes_are_rejected(code, n_values, storage):
    x = np.array([[0.0], [1.0], [code * n_values / 2 if code >= 2 else code], [1.0]])
    data = make_table(storage(x), [0, 1, 0, 1], [n_values])
    for function in (rank, chance_test, mutual_information, ID3Learner(), ID3Learner("cart")):
        with pytest.raises(ValueError, match="“x0” is categorical but holds a number"):
            function(data)
    model = ID3Learner()(data[[0, 1]])
    assert model(data, model.Probs).sum(axis=1) == pytest.approx(1)


def test_invalid_class_codes_are_rejected():
    with pytest.raises(ValueError, match="“y” is categorical but holds a number"):
        rank(make_table(np.zeros((3, 1)), [0, 1, 5], [0]))
