"""The roundest thresholds that route the training rows as a tree's own do."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from Orange.data import Variable

from ..core.data.dataset import Features
from ..core.runtime.parallel import map_parallel
from ..core.tree.predict import find_terminal_nodes
from ..core.tree.structure import NodeStatus, Tree
from ..formatting.thresholds import ThresholdGap, compute_threshold_gaps, round_threshold
from .node_rows import NodeRows


def find_round_thresholds(
    tree: Tree, features: Features, attributes: Sequence[Variable]
) -> np.ndarray:
    """Return each node's threshold, as round as the rows of `features` that reach it allow.

    The threshold of a manual split or of a date is unchanged.
    """
    splits = tree.splits
    thresholds = splits.threshold.copy()
    is_rounded = np.isfinite(thresholds) & (tree.status != NodeStatus.MANUAL_SPLIT)
    if not is_rounded.any():
        return thresholds
    terminal_nodes = find_terminal_nodes(tree, features)
    node_rows = NodeRows(tree, terminal_nodes)
    # A row that a missing value distributes is taken to reach every node.
    distributed_rows = np.flatnonzero(~tree.is_leaf[terminal_nodes])

    def round_column(column: int) -> None:
        values = features.get_column(column)
        nodes = np.flatnonzero(is_rounded & (splits.feature == column))
        if tree.weight[nodes].sum() > tree.weight[0]:  # A copy then has fewer cache misses.
            values = np.ascontiguousarray(values)
        outer_gaps = compute_threshold_gaps(thresholds[nodes], values[distributed_rows])
        for node, (low, high) in zip(nodes.tolist(), outer_gaps.tolist(), strict=True):
            child = splits.first_child.item(node)
            gap = ThresholdGap(
                low=float(np.fmax.reduce(values[node_rows.get_row_indices(child)], initial=low)),
                high=float(
                    np.fmin.reduce(values[node_rows.get_row_indices(child + 1)], initial=high)
                ),
            )
            thresholds[node] = round_threshold(attributes[column], thresholds.item(node), gap)

    columns = np.unique(splits.feature[is_rounded]).tolist()
    map_parallel(round_column, columns)
    return thresholds


def round_thresholds(tree: Tree, features: Features, attributes: Sequence[Variable]) -> Tree:
    """Return `tree` with the thresholds of `find_round_thresholds`."""
    thresholds = find_round_thresholds(tree, features, attributes)
    return replace(tree, splits=tree.splits._replace(threshold=thresholds))
