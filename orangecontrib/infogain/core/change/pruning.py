"""Reduces a searched tree to the splits that are significant and large, and selects its leaves."""

import math
from typing import NamedTuple

import numpy as np

from ..stats.significance import ALPHA
from ..tree.structure import NodeStatus, Tree
from .decomposition import Decomposition, decompose_difference
from .moments import CellMoments
from .significance import SplitEvidence, compute_change_contrast, convert_to_neg_log_p

#: The significance level of a node is that of its parent divided by this.
_DEPTH_FACTOR = 3
#: The root's part of the significance level. The rest is for the deeper splits.
_ROOT_FRACTION = 0.5
#: A split is dropped if its size is below this fraction of the largest; see `_compute_split_sizes`.
_MIN_RELATIVE_SIZE = 0.25
#: A leaf is not named if both its effects are below this fraction of the largest of any leaf.
_MIN_RELATIVE_EFFECT = 0.15
#: The z-score from which one part of a significant finding is not noise either.
_MIN_PART_Z_SCORE = 3.0
#: The mix effect of a leaf with a larger share only mirrors those of the other leaves.
_MAX_MIX_SHARE = 0.6
MAX_NAMED_SEGMENTS = 5


class PrunedTree(NamedTuple):
    """A tree whose splits are significant, or lead to one that is.

    Attributes
    ----------
    tree : Tree
    score : float
        The log-likelihood ratio of its splits, minus the cost of searching for them.
    """

    tree: Tree
    score: float


def build_membership(tree: Tree, nodes: np.ndarray | range) -> np.ndarray:
    """Return whether each node of `tree` is under each of `nodes`, shape (len(nodes), n_nodes)."""
    offsets = tree.preorder_index[None, :] - tree.preorder_index[nodes, None]
    return ((offsets >= 0) & (offsets < tree.subtree_sizes[nodes, None])).astype(float)


def decompose_moments(moments: CellMoments) -> Decomposition:
    """Decompose the difference among the groups of `moments`."""
    return decompose_difference(moments.weights.reshape(-1, 2), moments.totals.reshape(-1, 2))


def _compute_split_sizes(tree: Tree, moments: CellMoments) -> np.ndarray:
    """Return how far each split's first branch is from contributing in proportion to its rows."""
    decomposition = decompose_moments(moments)
    contributions = tree.sum_subtrees(decomposition.contributions)
    shares = tree.sum_subtrees(decomposition.shares.mean(axis=1))
    children = np.where(tree.is_leaf, np.arange(len(tree)), tree.splits.first_child)
    fractions = shares[children] / np.where(shares > 0, shares, np.inf)
    return np.abs(contributions[children] - fractions * contributions)


def prune_tree(
    tree: Tree, moments: CellMoments, search_costs: np.ndarray, alpha: float = ALPHA
) -> PrunedTree:
    """Keep the splits that are significant after a Bonferroni correction for the search.

    Parameters
    ----------
    tree : Tree
        A binary tree.
    moments : CellMoments
        With a group for each node, which is empty unless the node is a leaf.
    search_costs : ndarray of shape (n_nodes,)
        The log of the number of candidates for each split. A split below one that is not
        significant is corrected for both searches.
    alpha : float
        The significance level.
    """
    split_nodes = np.flatnonzero(~tree.is_leaf).tolist()
    path_costs = np.zeros(len(tree))
    statistics = np.zeros(len(tree))
    is_significant = np.zeros(len(tree), bool)
    for node in split_nodes:
        children = tree.get_children(node)
        membership = build_membership(tree, children)
        evidence = SplitEvidence.from_moments(moments.merge_groups(membership))
        statistics[node] = evidence.chi_squared
        z_score = evidence.z_score
        if path_costs[node] and z_score >= _MIN_PART_Z_SCORE:
            # No larger segment is significant, so a branch is tested against all the other rows.
            z_score = max(
                SplitEvidence.from_moments(moments.merge_groups(np.array([row, 1 - row]))).z_score
                for row in membership
            )
        cost = path_costs[node] + search_costs[node]
        min_neg_log_p = cost + math.log(
            _DEPTH_FACTOR ** tree.depth[node] / (_ROOT_FRACTION * alpha)
        )
        is_significant[node] = convert_to_neg_log_p(z_score) > min_neg_log_p
        path_costs[children] = 0 if is_significant[node] else cost
    sizes = _compute_split_sizes(tree, moments)
    min_size = _MIN_RELATIVE_SIZE * sizes[is_significant].max(initial=0)
    is_kept = tree.sum_subtrees(is_significant & (sizes >= min_size)) > 0
    gains = statistics / 2 - search_costs
    return PrunedTree(
        tree=tree.prune_nodes(np.flatnonzero(~is_kept & ~tree.is_leaf), NodeStatus.NOT_SIGNIFICANT),
        score=float(gains[is_kept].sum()) if is_kept[0] else -math.inf,
    )


def is_reversal(moments: CellMoments) -> bool:
    """Return whether every group moved against the total, together significantly."""
    decomposition = decompose_moments(moments)
    is_opposite = decomposition.rate_effects * decomposition.difference < 0
    return bool(is_opposite.all()) and compute_change_contrast(moments).p_value <= ALPHA


def select_named_groups(moments: CellMoments) -> np.ndarray:
    """Return a mask of the groups to report one by one."""
    decomposition = decompose_moments(moments)
    group_count = len(decomposition.shares)
    sizes = np.zeros(group_count)
    is_minority = decomposition.shares.mean(axis=1) < _MAX_MIX_SHARE
    for group, indicator in enumerate(np.eye(group_count)):
        own_moments = moments.merge_groups(indicator[None, :])
        share_moments = moments.merge_groups(np.array([indicator, 1 - indicator]))
        for tested_moments, effects in (
            (own_moments, decomposition.rate_effects),
            (share_moments.to_group_indicator(), decomposition.mix_effects * is_minority),
        ):
            if compute_change_contrast(tested_moments).z_score >= _MIN_PART_Z_SCORE:
                sizes[group] = max(sizes[group], abs(effects[group]))
    is_named = sizes >= _MIN_RELATIVE_EFFECT * sizes.max()
    is_named[np.argsort(-sizes, kind="stable")[MAX_NAMED_SEGMENTS:]] = False
    return is_named
