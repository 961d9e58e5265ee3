"""Freezing a tree, and counting a table in it."""

import ast

import numpy as np
import pytest
from Orange.data import DiscreteVariable, Domain, Table

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.core.runtime.parallel import ignore_progress
from orangecontrib.infogain.tree.frozen import freeze_tree, restore_tree
from orangecontrib.infogain.tree.node_paths import find_node, get_node_path
from tests.support import load_weather, make_random_table, set_numeric_target

PRESETS = ["id3", "c45", "cart", "compact"]


def restore_on(data, frozen):
    fit_result = ID3Learner(frozen["preset"]).fit_tree(data)
    restored = restore_tree(fit_result, ast.literal_eval(repr(frozen)), ignore_progress)
    return fit_result.build_model("", restored.tree), restored


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("preset", "is_regression"),
    [*((preset, False) for preset in PRESETS), ("id3", True), ("compact", True)],
)
def test_restored_tree_equals_the_fitted_tree(preset, is_regression, seed):
    data = make_random_table(seed, with_weights=seed % 3 == 0, n_rows=150)
    if is_regression:
        data = set_numeric_target(data, data.Y + np.random.default_rng(seed).normal(0, 0.2, 150))
    fit_result = ID3Learner(preset).fit_tree(data)
    tree = fit_result.tree
    model, restored = restore_on(data, freeze_tree(fit_result, tree))
    assert restored.is_same_table and not restored.empty_segment_count
    np.testing.assert_array_equal(restored.tree.splits.feature, tree.splits.feature)
    np.testing.assert_allclose(restored.tree.weight, tree.weight, atol=1e-9)
    np.testing.assert_allclose(model.leaves(data), fit_result.build_model("").leaves(data))
    np.testing.assert_allclose(
        restored.tree.statistics.sums.toarray(), tree.statistics.sums.toarray(), atol=1e-9
    )
    nodes = list(range(len(tree)))
    paths = [ast.literal_eval(repr(get_node_path(fit_result, tree, node))) for node in nodes]
    assert [find_node(fit_result, restored.tree, path) for path in paths] == nodes


def test_reordered_rows_are_the_same_table():
    data = Table("heart_disease")
    fit_result = ID3Learner("compact").fit_tree(data)
    frozen = freeze_tree(fit_result, fit_result.tree)
    assert restore_on(data[::-1], frozen)[1].is_same_table
    assert not restore_on(data[1:], frozen)[1].is_same_table


def test_multiway_branches_are_matched_by_name():
    data = load_weather()
    fit_result = ID3Learner().fit_tree(data)
    outlook = data.domain["outlook"]
    assert outlook.values == ("sunny", "overcast", "rainy")
    reordered = DiscreteVariable("outlook", ("rainy", "foggy", "sunny"))
    x = data.X.copy()
    x[:, 0] = 2 - x[:, 0]
    domain = Domain([reordered, *data.domain.attributes[1:]], data.domain.class_var)
    model, restored = restore_on(
        Table.from_numpy(domain, x, data.Y), freeze_tree(fit_result, fit_result.tree)
    )
    expected = {rule.replace("overcast", "foggy") for rule in ID3Learner()(data).rules()}
    assert set(model.rules()) == expected
    assert restored.new_categories == {"outlook": ["foggy"]}
    assert restored.empty_segment_count == 1
