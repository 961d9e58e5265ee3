"""Counting of a dataset in given splits, as a grower would have counted it."""

import math
from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset
from ..runtime.parallel import ProgressCallback
from .predict import find_terminal_nodes
from .statistics import NodeStatistics, RegressionStatistics
from .structure import (
    EXPANDABLE_STATUSES,
    NO_BRANCH,
    NodeStatus,
    Splits,
    Tree,
    compute_missing_fraction,
)
from .summary import compute_node_statistics


def count_in_splits(
    splits: Splits,
    status: np.ndarray,
    pruned_subtree_errors: np.ndarray,
    dataset: Dataset,
    progress: ProgressCallback,
) -> Tree:
    """Return the tree of `splits`, which are in level order, with the statistics of `dataset`.

    The result keeps the node numbering, so it must be passed to `prune_empty_nodes` before use.
    """
    zeros = np.zeros(len(status))
    tree = Tree(
        splits=splits,
        statistics=RegressionStatistics(weight=zeros, mean=zeros, impurity_sums=zeros),
        status=status.astype(np.int8),
        pruned_subtree_errors=pruned_subtree_errors,
    )
    rows = dataset.row_indices
    nodes = find_terminal_nodes(tree, dataset.features)[rows]
    if tree.is_leaf[nodes].all():
        return replace(tree, statistics=compute_node_statistics(tree, dataset, rows, nodes))
    return replace(tree, statistics=_count_fractional_rows(tree, dataset, progress))


def prune_empty_nodes(tree: Tree) -> Tree:
    """Make each node without rows a leaf, which then predicts as its parent does."""
    return tree.prune_nodes(np.flatnonzero(tree.weight == 0), NodeStatus.EMPTY)


def reset_leaf_statuses(tree: Tree, nodes: np.ndarray) -> Tree:
    """Replace the stop reasons among `nodes`, which held for other rows, with `MAX_LEAVES`."""
    is_stale = tree.is_leaf[nodes] & ~np.isin(tree.status[nodes], EXPANDABLE_STATUSES)
    status = tree.status.copy()
    status[nodes[is_stale]] = NodeStatus.MAX_LEAVES
    return replace(tree, status=status)


def _count_fractional_rows(
    tree: Tree, dataset: Dataset, progress: ProgressCallback
) -> NodeStatistics:
    """Count `dataset`, distributing a missing value that has no branch over all branches."""
    splits = tree.splits
    leaf_entries = []
    columns: dict[int, np.ndarray] = {}
    stack = [(0, dataset.row_indices, dataset.weights[dataset.row_indices])]
    while stack:
        progress(0)
        node, rows, weights = stack.pop()
        if tree.is_leaf[node] or not len(rows):
            leaf_entries.append((np.full(len(rows), node), rows, weights))
            continue
        column = splits.feature.item(node)
        if column not in columns:
            columns[column] = dataset.features.get_column(column)
        branches = _select_branches(splits, node, columns[column][rows])
        is_distributed = branches == NO_BRANCH
        known_weight = weights[~is_distributed].sum()
        children = tree.get_children(node)
        for branch, child in enumerate(children):
            is_taken = branches == branch
            fraction = compute_missing_fraction(
                weights[is_taken].sum(), known_weight, len(children)
            )
            child_weights = weights * np.where(is_distributed, fraction, is_taken)
            stack.append((child, rows[child_weights > 0], child_weights[child_weights > 0]))
    leaves, rows, weights = map(np.concatenate, zip(*leaf_entries, strict=True))
    # The statistics read only the target and the weights, here one for each part of a row.
    parts = replace(
        dataset,
        weights=weights,
        labels=dataset.labels[rows],
        target_values=None if dataset.target_values is None else dataset.target_values[rows],
    )
    return compute_node_statistics(tree, parts, np.arange(len(rows)), leaves)


def _select_branches(splits: Splits, node: int, values: np.ndarray) -> np.ndarray:
    """Return the result of `select_branch` for each of `values`."""
    branches = values
    if not math.isnan(splits.threshold[node]):
        branches = values > splits.threshold[node]
    elif splits.n_categories[node]:
        branches = np.isin(values, splits.get_categories(node), invert=True)
    return np.where(np.isnan(values), splits.missing_branch[node], branches).astype(int)
