"""Finds the tree whose leaves account for a difference, with the Binary method's search."""

from dataclasses import replace

import numpy as np

from ..core.binning.bins import Bins
from ..core.change.encoding import EncodedColumns, encode_columns
from ..core.change.moments import CellMoments, ComparedRows, compute_cell_moments
from ..core.change.pruning import PrunedTree, prune_tree
from ..core.change.targets import SearchRows, find_related_columns
from ..core.data.dataset import Dataset
from ..core.runtime.parallel import ProgressCallback, scale_progress
from ..core.tree.methods import TreeParams
from ..core.tree.predict import find_terminal_nodes
from ..core.tree.statistics import RegressionStatistics
from ..core.tree.structure import NodeStatus, Splits, Tree
from ..tree.estimator import TreeEstimator

#: The maximum number of conditions of a segment.
_MAX_SEGMENT_DEPTH = 3
#: The depth of the tree that predicts the outcome, whose residuals show rate effects more clearly.
_BASELINE_DEPTH = 5
_MIN_LEAF_WEIGHT = 10
_MIN_LEAF_FRACTION = 0.002


def compute_node_moments(tree: Tree, rows: ComparedRows) -> CellMoments:
    """Return the moments of `rows` with a group per node, which is empty unless it is a leaf."""
    return compute_cell_moments(rows, find_terminal_nodes(tree, rows.dataset.features), len(tree))


def _create_single_leaf() -> Tree:
    return Tree(
        splits=Splits.create_leaves(1),
        statistics=RegressionStatistics(
            weight=np.ones(1), mean=np.zeros(1), impurity_sums=np.zeros(1)
        ),
        status=np.array([NodeStatus.NOT_SIGNIFICANT], np.int8),
        pruned_subtree_errors=np.zeros(1),
    )


def _fit_regression_tree(
    sample: SearchRows,
    encoded: EncodedColumns,
    target: np.ndarray,
    max_depth: int,
    progress: ProgressCallback,
    ignored_columns: np.ndarray | bool = False,
) -> tuple[Tree, EncodedColumns]:
    """Return a tree of `target`, and the encoding of the columns that its splits refer to."""
    merged = encoded.merge_categories(target, sample.weights)
    dataset = Dataset.from_features(merged.to_features(), sample.weights)
    dataset = replace(dataset, target_values=target, ignored_columns=ignored_columns)
    min_leaf = max(_MIN_LEAF_WEIGHT, _MIN_LEAF_FRACTION * dataset.total_weight)
    params = TreeParams(preset="cart", max_depth=max_depth, min_leaf=min_leaf)
    size_path = TreeEstimator(params).fit_size_path(dataset, None, frozenset(), progress).size_path
    return size_path.build_tree(size_path.max_size), merged


def _compute_residuals(
    sample: SearchRows, encoded: EncodedColumns, progress: ProgressCallback
) -> np.ndarray:
    """Return the part of the outcome that neither the side nor a tree of the columns predicts."""
    deviations = sample.compute_deviations()
    tree, merged = _fit_regression_tree(sample, encoded, deviations, _BASELINE_DEPTH, progress)
    leaves = find_terminal_nodes(tree, merged.to_features())
    return deviations - tree.node_values.toarray()[leaves, 0]


def find_segment_tree(
    rows: ComparedRows,
    sample: SearchRows,
    encoded: EncodedColumns,
    alpha: float,
    progress: ProgressCallback,
) -> PrunedTree:
    """Return the best significant tree of the original columns; one leaf if there is none.

    Three trees compete. The tree of the residuals finds rate effects, that of the side finds mix
    effects, and that of the rows' contributions finds large effects of both kinds together.
    """
    best = PrunedTree(tree=_create_single_leaf(), score=-np.inf)
    if not len(encoded.columns):
        return best
    residuals = _compute_residuals(sample, encoded, scale_progress(progress, 0, 0.25))
    is_any_column = np.ones(len(encoded.columns), bool)
    searches = [
        (sample.side_factors * residuals, is_any_column),
        (sample.compute_contributions(), is_any_column),
        (sample.side_factors, find_related_columns(sample, encoded)),
    ]
    for step, (target, is_searched) in enumerate(searches):
        if not is_searched.any():
            continue
        step_progress = scale_progress(progress, (step + 1) / 4, (step + 2) / 4)
        tree, merged = _fit_regression_tree(
            sample, encoded, target, _MAX_SEGMENT_DEPTH, step_progress, ~is_searched
        )
        search_costs = merged.compute_search_costs(tree)
        tree = merged.decode_tree(tree)
        pruned = prune_tree(tree, compute_node_moments(tree, rows), search_costs, alpha)
        if pruned.score > best.score:
            best = pruned
        if step == 0 and len(pruned.tree) == 1 and len(tree) > 1:
            # A first split on noise hides a segment whose conditions are each weak alone. Such
            # splits are mostly on the columns that have many candidates.
            is_root = encoded.columns == tree.splits.feature[0]
            is_any_column &= ~is_root
            if not encoded.has_few_values[is_root].any():
                is_any_column &= encoded.has_few_values
    return best


def search_columns(
    rows: ComparedRows,
    sample: SearchRows,
    bins: Bins,
    columns: np.ndarray,
    is_code: np.ndarray,
    alpha: float,
    progress: ProgressCallback,
) -> PrunedTree:
    """Return the better `find_segment_tree` of `columns` with and without those of `is_code`."""
    encoded = encode_columns(sample.features, bins, columns, scale_progress(progress, 0, 0.2))
    has_codes = is_code[columns].any()
    search_end = 0.6 if has_codes else 1.0
    best = find_segment_tree(
        rows, sample, encoded, alpha, scale_progress(progress, 0.2, search_end)
    )
    if not has_codes or len(best.tree) == 1:
        return best
    # In a greedy search, a code such as an agent's can displace a column that describes it and
    # scores higher. The search is repeated only after a finding, which keeps its level.
    retry_progress = scale_progress(progress, search_end, 1)
    other_encoded = encode_columns(
        sample.features, bins, columns[~is_code[columns]], scale_progress(retry_progress, 0, 0)
    )
    other = find_segment_tree(rows, sample, other_encoded, alpha, retry_progress)
    return max(best, other, key=lambda result: result.score)
