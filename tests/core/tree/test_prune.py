"""Tests of pruning on manually constructed trees, against the values in Quinlan (1993)."""

import numpy as np
import pytest

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.core.data.dataset import Dataset, Features
from orangecontrib.infogain.core.runtime.parallel import ignore_progress
from orangecontrib.infogain.core.tree.greedy import prune
from orangecontrib.infogain.core.tree.greedy.encoded_table import EncodedTable
from orangecontrib.infogain.core.tree.greedy.prune import (
    collapse_subtrees,
    compute_normal_quantile,
    estimate_errors,
    prune_by_estimated_error,
)
from orangecontrib.infogain.core.tree.statistics import ClassCounts
from orangecontrib.infogain.core.tree.structure import LEAF, NodeStatus, Splits, Tree
from tests.support import make_table

pytestmark = pytest.mark.usefixtures("kernel_mode")


def build_tree(features, n_children, counts):
    """Build a multiway tree from each node's feature, child count and class counts."""
    splits = Splits.create_leaves(len(features))
    splits.feature[:] = features
    splits.n_children[:] = n_children
    splits.first_child[:] = np.cumsum([1, *n_children[:-1]])
    status = np.where(np.array(features) == LEAF, NodeStatus.PURE, NodeStatus.SPLIT)
    return Tree(
        splits=splits,
        statistics=ClassCounts.from_dense(np.array(counts, float)),
        status=status.astype(np.int8),
        pruned_subtree_errors=np.full(len(features), np.nan),
    )


def prune_tree(tree, rows):
    """Prune `tree` on `rows`, each of which is two category codes, a label and a weight."""
    rows = np.array(rows, float)
    dataset = Dataset(
        features=Features(rows[:, :2], [3, 2], "ab"),
        labels=rows[:, 2].astype(np.int32),
        weights=rows[:, 3].copy(),
        n_classes=2,
    )
    table = EncodedTable.from_dataset(dataset)
    return prune_by_estimated_error(tree, dataset, table, 0.25, ignore_progress).renumber_nodes()


@pytest.mark.parametrize(("n_rows", "expected_rate"), [(6, 0.206), (9, 0.143), (1, 0.750)])
def test_error_rate_upper_bounds_match_quinlan(n_rows, expected_rate):
    estimate = estimate_errors(n_rows, 0, 0.25, compute_normal_quantile(0.25))
    assert estimate / n_rows == pytest.approx(expected_rate, abs=5e-4)


def test_quinlan_example_is_pruned_to_a_leaf():
    tree = build_tree([0, LEAF, LEAF, LEAF], [3, 0, 0, 0], [[15, 1], [6, 0], [9, 0], [0, 1]])
    rows = [[0, 0, 0, 6], [1, 0, 0, 9], [2, 0, 1, 1]]
    pruned_tree = prune_tree(tree, rows)
    assert pruned_tree.status.tolist() == [NodeStatus.PRUNED]
    assert pruned_tree.pruned_subtree_errors[0] == pytest.approx(3.273, abs=0.002)


def test_largest_subtree_is_raised_and_recounted_on_all_rows():
    counts = [[22, 21], [20, 20], [1, 1], [1, 0], [20, 0], [0, 20]]
    tree = build_tree([0, 1, LEAF, LEAF, LEAF, LEAF], [3, 2, 0, 0, 0, 0], counts)
    rows = [[0, 0, 0, 20], [0, 1, 1, 20], [1, 0, 0, 1], [1, 1, 1, 1], [2, np.nan, 0, 1]]
    pruned_tree = prune_tree(tree, rows)
    assert pruned_tree.splits.feature[0] == 1
    assert pruned_tree.status[0] == NodeStatus.RAISED
    assert pruned_tree.counts.toarray().tolist() == [[22, 21], [21.5, 0], [0.5, 21]]


def test_collapse_removes_only_subtrees_that_do_not_reduce_training_error():
    counts = [[12, 8], [10, 2], [2, 6], [7, 0], [3, 2]]
    tree = build_tree([0, 1, LEAF, LEAF, LEAF], [2, 2, 0, 0, 0], counts)
    tree = collapse_subtrees(tree).renumber_nodes()
    assert tree.status.tolist() == [NodeStatus.SPLIT, NodeStatus.COLLAPSED, NodeStatus.PURE]


@pytest.mark.parametrize("spare_capacity", [0, 1 << 14])
def test_incremental_subtree_raising_matches_full_recount(spare_capacity, monkeypatch):
    monkeypatch.setattr(prune, "_SPARE_SAMPLE_CAPACITY", spare_capacity)
    statuses = set()
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = np.c_[rng.integers(3, size=(150, 3)), rng.normal(size=150), np.zeros(150)]
        y = x[:, 0] + x[:, 3] + rng.normal(size=150) > 1
        # A missing value disables the incremental path. No split can use this constant column.
        x_with_missing = x.copy()
        x_with_missing[0, -1] = np.nan
        incremental_model = ID3Learner("c45")(make_table(x, y, [3, 3, 3, 0, 0]))
        recount_model = ID3Learner("c45")(make_table(x_with_missing, y, [3, 3, 3, 0, 0]))
        assert incremental_model.to_text() == recount_model.to_text()
        statuses.update(incremental_model.tree.status.tolist())
    assert {NodeStatus.RAISED, NodeStatus.PRUNED} <= statuses
