"""Counts the cross-validation trees in which each segment of a tree recurs."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..data.dataset import Features
from ..runtime.ragged import compute_offsets
from ..tree.predict import find_leaf_indices
from ..tree.structure import Tree


@dataclass(frozen=True, eq=False)
class Recurrence:
    """How often the leaves of a tree recur in the trees of the folds.

    Attributes
    ----------
    fold_counts : ndarray of int, shape (n_nodes,)
        At a leaf, the number of folds whose tree has a matching node. 0 at other nodes.
    n_folds : int
    """

    fold_counts: np.ndarray
    n_folds: int


def compute_recurrence(
    tree: Tree, fold_trees: Iterable[Tree], features: Features, row_indices: np.ndarray
) -> Recurrence:
    """Count, for each leaf of `tree`, the `fold_trees` with a node of mostly the same rows.

    A node other than the root matches a leaf if the Jaccard index of their rows exceeds 0.5.

    Parameters
    ----------
    tree : Tree
    fold_trees : iterable of Tree
        Trees with the same columns as `tree`.
    features : Features
    row_indices : ndarray of int
        The rows of `features` to compare.

    Returns
    -------
    Recurrence
    """
    leaves = find_leaf_indices(tree, features)[row_indices].astype(np.int64)
    fold_counts = np.zeros(len(tree), int)
    n_folds = 0
    for fold_tree in fold_trees:
        fold_leaves = find_leaf_indices(fold_tree, features)[row_indices]
        fold_counts[_find_matched_leaves(leaves, fold_tree, fold_leaves)] += 1
        n_folds += 1
    return Recurrence(fold_counts=fold_counts, n_folds=n_folds)


def _find_matched_leaves(
    leaves: np.ndarray, fold_tree: Tree, fold_leaves: np.ndarray
) -> np.ndarray:
    """Return the values of `leaves` that a node of `fold_tree` matches, given each row's leaves.

    A subtree is a range in preorder, and a match holds over half of a leaf's rows. It is therefore
    an ancestor of the leaf's median row, and only that path is searched.
    """
    n_nodes = len(fold_tree)
    node_sizes = fold_tree.sum_subtrees(np.bincount(fold_leaves, minlength=n_nodes))
    sorted_keys = np.sort(leaves * n_nodes + fold_tree.preorder_index[fold_leaves])
    leaf_sizes = np.bincount(leaves)
    candidates = np.flatnonzero(leaf_sizes)
    median_indices = (compute_offsets(leaf_sizes)[:-1] + leaf_sizes // 2)[candidates]
    nodes = fold_tree.preorder[sorted_keys[median_indices] % n_nodes]
    is_matched = np.zeros(len(leaf_sizes), bool)
    while len(candidates):
        starts = candidates * n_nodes + fold_tree.preorder_index[nodes]
        stops = starts + fold_tree.subtree_sizes[nodes]
        intersections = sorted_keys.searchsorted(stops) - sorted_keys.searchsorted(starts)
        unions = leaf_sizes[candidates] + node_sizes[nodes] - intersections
        is_matched[candidates] |= (nodes > 0) & (2 * intersections > unions)
        can_match_parent = (nodes > 0) & (node_sizes[nodes] < 2 * leaf_sizes[candidates])
        candidates = candidates[can_match_parent]
        nodes = fold_tree.parent[nodes[can_match_parent]]
    return np.flatnonzero(is_matched)
