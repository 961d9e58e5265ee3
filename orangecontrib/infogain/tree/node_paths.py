"""References to a tree's nodes, as plain values that a workflow can store.

A path lists a [feature name, branch] pair for each split from the root. The branch of a multiway
split is the name of its value. That of a binary split is its condition, a dict with:

- "max" or "min": the threshold that a number is at most, or exceeds; or
- "values" and "other_values": the categories that take the branch, and those that take its
  sibling; or
- neither, if the split only separates the missing values;
- "missing": whether missing values take the branch, or None if they are distributed.

Settings versions 1 and 2 stored the index of a binary branch instead. An index is meaningful only
for the table that it was stored with, so it is replaced once that table's tree is known.
"""

import math
from typing import Any

import numpy as np

from ..core.tree.predict import find_leaf_indices
from ..core.tree.structure import NO_BRANCH, Tree
from .fit_result import FitResult

type NodePath = list[list[Any]]
type _BranchCondition = dict[str, Any]


def get_index_path(fit_result: FitResult, tree: Tree, node: int) -> NodePath:
    """Return the path to `node` with indices for binary branches, which ignores thresholds."""
    path = []
    for child in tree.get_path(node)[1:]:
        parent = tree.parent[child]
        branch = tree.get_branch_index(child)
        variable = fit_result.prepared.attributes[tree.splits.feature[parent]]
        branch_label = variable.values[branch] if tree.splits.is_multiway(parent) else branch
        path.append([variable.name, branch_label])
    return path


def get_node_path(fit_result: FitResult, tree: Tree, node: int) -> NodePath:
    """Return the conditions from the root of `tree` to `node`, in the stored format."""
    steps = zip(get_index_path(fit_result, tree, node), tree.get_path(node)[1:], strict=True)
    return [
        [name, _get_condition(fit_result, tree, child) if isinstance(branch, int) else branch]
        for (name, branch), child in steps
    ]


def has_branch_indices(path: NodePath) -> bool:
    """Return whether `path` identifies any branch by its index instead of its condition."""
    return any(isinstance(branch, int) for _, branch in path)


def _get_condition(fit_result: FitResult, tree: Tree, child: int) -> _BranchCondition:
    """Return the condition of the binary branch into `child`."""
    splits = tree.splits
    parent = int(tree.parent[child])
    branch = tree.get_branch_index(child)
    missing_branch = splits.missing_branch.item(parent)
    condition: _BranchCondition = {
        "missing": None if missing_branch == NO_BRANCH else missing_branch == branch
    }
    threshold = splits.threshold.item(parent)
    if math.isfinite(threshold):
        condition["min" if branch else "max"] = threshold
    elif math.isnan(threshold):
        values = fit_result.prepared.attributes[splits.feature[parent]].values
        sibling = tree.get_children(parent)[1 - branch]
        for key, node in (("values", child), ("other_values", sibling)):
            condition[key] = [values[code] for code in _get_codes(tree, node, len(values))]
    return condition


def _get_codes(tree: Tree, node: int, n_values: int) -> list[int]:
    """Return the categories of the parent's split feature that can reach `node`."""
    splits = tree.splits
    column = splits.feature[tree.parent[node]]
    is_allowed = np.ones(n_values, bool)
    for child in tree.get_path(node)[1:]:
        parent = int(tree.parent[child])
        if splits.feature[parent] == column and splits.n_categories[parent]:
            is_right = bool(tree.get_branch_index(child))
            is_allowed &= np.isin(range(n_values), splits.get_categories(parent), invert=is_right)
    return [int(code) for code in np.flatnonzero(is_allowed)]


def find_node(fit_result: FitResult, tree: Tree, path: NodePath) -> int | None:
    """Return the node of `tree` that has the conditions of `path`, or None if there is none."""
    node = 0
    for feature_name, branch in path:
        child = _find_child(fit_result, tree, node, feature_name, branch)
        if child is not None:
            node = child
        elif not _is_always_true(fit_result, feature_name, branch):
            return None
    return node


def _find_child(
    fit_result: FitResult, tree: Tree, node: int, feature_name: str, branch: Any
) -> int | None:
    if tree.is_leaf[node]:
        return None
    variable = fit_result.prepared.attributes[tree.splits.feature[node]]
    if variable.name != feature_name:
        return None
    children = tree.get_children(node)
    is_multiway = tree.splits.is_multiway(node)
    if isinstance(branch, dict) and not is_multiway:
        matches = (child for child in children if _has_condition(fit_result, tree, child, branch))
        return next(matches, None)
    branch_labels = variable.values if is_multiway else (0, 1)
    return children[branch_labels.index(branch)] if branch in branch_labels else None


def _has_condition(fit_result: FitResult, tree: Tree, child: int, stored: _BranchCondition) -> bool:
    """Return whether the branch into `child` selects the rows that `stored` does.

    Categories that are not in `stored` are ignored.
    """
    current = _get_condition(fit_result, tree, child)
    if current == stored:
        return True
    column = tree.splits.feature.item(tree.parent.item(child))
    values = fit_result.prepared.dataset.features.get_column(column)
    is_missing_moved = {current["missing"], stored["missing"]} == {True, False}
    if current.keys() != stored.keys() or (is_missing_moved and np.isnan(values).any()):
        return False
    if "values" in stored:
        inside = set(current["values"])
        return (
            not inside.isdisjoint(stored["values"])
            and inside.isdisjoint(stored["other_values"])
            and set(current["other_values"]).isdisjoint(stored["values"])
        )
    for key in stored.keys() & {"min", "max"}:
        is_moved = (values > current[key]) != (values > stored[key])
        moved_rows = fit_result.prepared.dataset.features.take_rows(np.flatnonzero(is_moved))
        # A rounded threshold differs from the fitted one only for rows that miss the node.
        subtree_nodes = tree.get_subtree_nodes(tree.parent.item(child))
        return not np.isin(find_leaf_indices(tree, moved_rows), subtree_nodes).any()
    return False


def _is_always_true(fit_result: FitResult, feature_name: str, branch: Any) -> bool:
    """Return whether `branch` excludes only categories that the table does not have."""
    features = fit_result.prepared.dataset.features
    if not (isinstance(branch, dict) and "values" in branch and feature_name in features.names):
        return False
    column = features.names.index(feature_name)
    variable = fit_result.prepared.attributes[column]
    return (
        variable.is_discrete
        and set(variable.values).isdisjoint(branch["other_values"])
        and not (branch["missing"] is False and np.isnan(features.get_column(column)).any())
    )
