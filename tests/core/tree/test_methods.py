"""Tests of tree method options, and of the gain computed from node statistics."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from orangecontrib.infogain import ID3Learner, information_gain
from orangecontrib.infogain.core.data.dataset import NUMERIC, Features
from orangecontrib.infogain.core.tree.methods import PRESETS, Preset, StoppingRule
from orangecontrib.infogain.core.tree.predict import predict
from orangecontrib.infogain.core.tree.statistics import RegressionStatistics
from orangecontrib.infogain.core.tree.structure import Splits, Tree
from tests import reference_implementation
from tests.edge_case_tables import EDGE_CASE_TABLES
from tests.support import load_weather, make_table


def test_new_method_requires_only_a_preset_entry(monkeypatch):
    method = replace(PRESETS["cart"].unpruned, stopping_rules=(StoppingRule.NO_GAIN,))
    monkeypatch.setitem(PRESETS, "custom", Preset(unpruned=method, pruned=method))
    leaf_counts = [
        ID3Learner(preset)(EDGE_CASE_TABLES["xor"]()).leaf_count() for preset in ("cart", "custom")
    ]
    assert leaf_counts == [4, 1]


def test_cart_with_gini_matches_scikit_learn():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 5)).astype(np.float32).astype(float)
    y = np.digitize(x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(0, 0.4, 900), [-0.5, 0.6])
    data = make_table(x, y, [0] * 5, 3)
    expected = DecisionTreeClassifier(max_depth=3, random_state=0).fit(x, y).predict_proba(x)
    gini_model = ID3Learner("cart", criterion="gini", max_depth=3)(data)
    entropy_model = ID3Learner("cart", criterion="entropy", max_depth=3)(data)
    assert gini_model(data, gini_model.Probs) == pytest.approx(expected)
    assert entropy_model(data, entropy_model.Probs) != pytest.approx(expected)


def test_node_gain_equals_information_gain_of_its_split():
    tree = ID3Learner()(load_weather()).tree
    assert tree.gain.round(3).tolist() == [0.247, 0.971, 0, 0.971, 0, 0, 0, 0]


def test_regression_tree_predicts_means_and_gain_is_variance_reduction():
    splits = Splits.create_leaves(3)
    splits.feature[0] = 0
    splits.threshold[0] = 0
    splits.first_child[0] = 1
    splits.n_children[0] = 2
    node_targets = [np.array(y, float) for y in ([1, 3, 10, 11, 15], [1, 3], [10, 11, 15])]
    statistics = RegressionStatistics(
        weight=np.array([len(y) for y in node_targets], float),
        mean=np.array([y.mean() for y in node_targets]),
        impurity_sums=np.array([y.var() * len(y) for y in node_targets]),
    )
    tree = Tree(
        splits=splits,
        statistics=statistics,
        status=np.zeros(3, np.int8),
        pruned_subtree_errors=np.full(3, np.nan),
    )
    features = Features(np.array([[-1], [1], [np.nan]]), [NUMERIC], "x")
    assert predict(tree, features).probabilities[:, 0] == pytest.approx([2, 12, 8])
    assert tree.gain[0] == pytest.approx(node_targets[0].var() - (2 + 14) / 5)


@pytest.mark.usefixtures("kernel_mode")
def test_high_cardinality_grouping_is_best_prefix_by_class_proportion():
    rng = np.random.default_rng(0)
    x = rng.integers(200, size=3000)
    y = rng.random(3000) < rng.random(200)[x]
    counts = np.array([np.bincount(y[x == value], minlength=2) for value in range(200)])
    order = np.argsort(counts[:, 0] / counts.sum(axis=1))
    cumulative_counts = np.cumsum(counts[order], axis=0)
    expected_gain = max(
        reference_implementation.compute_gain([left_counts, cumulative_counts[-1] - left_counts])
        for left_counts in cumulative_counts[:-1]
    )
    tree = ID3Learner("cart", max_depth=1)(make_table(x[:, None], y, [200])).tree
    assert information_gain(tree.counts[1:].toarray()) == pytest.approx(expected_gain)
