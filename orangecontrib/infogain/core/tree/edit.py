"""Manual editing of a fitted tree, one node at a time."""

from typing import Protocol

import numpy as np

from ..data.dataset import Dataset, Features
from ..runtime.parallel import ProgressCallback
from .methods import TreeMethod
from .predict import compute_node_fractions
from .structure import EXPANDABLE_STATUSES, ManualSplit, NodeStatus, Tree, concatenate_splits


class TreeGrower(Protocol):
    """The interface that editing a tree requires of the algorithm that grew it."""

    dataset: Dataset
    features: Features
    is_excluded: np.ndarray  # shape (n_columns,): the columns that are never split on
    method: TreeMethod

    def fit(self, node_dataset: Dataset, depth: int, progress: ProgressCallback) -> Tree:
        """Grow the subtree of a node at `depth` that holds the rows of `node_dataset`."""

    def fit_stump(self, node_dataset: Dataset, split: ManualSplit) -> Tree:
        """Return the stump that applies `split`, or one leaf if `split` separates no rows."""


def get_node_dataset(tree: Tree, dataset: Dataset, node: int) -> Dataset:
    """Return `dataset` with each weight scaled by the fraction of the row that reaches `node`."""
    fractions = compute_node_fractions(tree, dataset.features, node)
    return dataset.replace_weights(dataset.weights * fractions)


def get_preorder_splits(tree: Tree) -> np.ndarray:
    """Return the internal nodes in preorder, the order in which recursive ID3 splits them."""
    return tree.preorder[~tree.is_leaf[tree.preorder]]


def keep_first_splits(tree: Tree, n_splits: int) -> Tree:
    """Return `tree` with only its first `n_splits` splits in preorder."""
    later_nodes = get_preorder_splits(tree)[n_splits:]
    return tree.prune_nodes(later_nodes, NodeStatus.UNEXPANDED) if len(later_nodes) else tree


def apply_manual_split(
    tree: Tree, grower: TreeGrower, node: int, split: ManualSplit
) -> Tree | None:
    """Return `tree` with `split` at `node`, or None if it does not separate the node's rows."""
    stump = grower.fit_stump(get_node_dataset(tree, grower.dataset, node), split)
    return _replace_subtree(tree, node, stump) if len(stump) > 1 else None


def find_expandable_leaves(tree: Tree, node: int) -> np.ndarray:
    """Return the leaves in the subtree of `node` that have an expandable status, ascending."""
    nodes = tree.get_subtree_nodes(node)
    return np.sort(nodes[np.isin(tree.status[nodes], EXPANDABLE_STATUSES)])


def expand_leaves(
    tree: Tree,
    grower: TreeGrower,
    node: int,
    progress: ProgressCallback,
    root_dataset: Dataset | None = None,
    root_depth: int = 0,
) -> Tree:
    """Grow a subtree from every expandable leaf at or below `node`, keeping the existing splits.

    Parameters
    ----------
    tree : Tree
        The tree to expand. It may be a subtree of a larger tree.
    grower : TreeGrower
        Grows each new subtree.
    node : int
        The root of the part of `tree` to expand.
    progress : ProgressCallback
        Passed to `grower.fit` for each leaf.
    root_dataset : Dataset, optional
        The rows at the root of `tree`, if it is a subtree. The default is `grower.dataset`.
    root_depth : int, default=0
        The depth of the root of `tree`, if it is a subtree.

    Returns
    -------
    Tree
        The expanded tree, renumbered.
    """
    leaves = find_expandable_leaves(tree, node)
    # Replacing a leaf renumbers only nodes with a higher index, so iterate in descending order.
    for leaf in leaves[::-1].tolist():
        leaf_dataset = get_node_dataset(tree, root_dataset or grower.dataset, leaf)
        subtree = grower.fit(leaf_dataset, root_depth + int(tree.depth[leaf]), progress)
        tree = _replace_subtree(tree, leaf, subtree)
    return tree


def _replace_subtree(tree: Tree, node: int, subtree: Tree) -> Tree:
    subtree_root = len(tree)
    splits = concatenate_splits([tree.splits, subtree.splits], [0, subtree_root])
    status = np.append(tree.status, subtree.status)
    pruned_subtree_errors = np.append(tree.pruned_subtree_errors, subtree.pruned_subtree_errors)
    for array in (*splits.get_node_arrays().values(), status, pruned_subtree_errors):
        array[node] = array[subtree_root]
    return Tree(
        splits=splits,
        statistics=tree.statistics.concatenate_nodes(subtree.statistics),  # type: ignore[arg-type]
        status=status,
        pruned_subtree_errors=pruned_subtree_errors,
        missing_limit_reached=tree.missing_limit_reached or subtree.missing_limit_reached,
    ).renumber_nodes()
