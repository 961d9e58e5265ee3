"""Conversion of splits on codes to a `Tree` that splits on the original values."""

import math
import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...binning.round_cuts import find_roundest_number
from ...data.dataset import ROUNDING_TOLERANCE, Dataset
from ...runtime.ragged import compute_lengths, compute_offsets
from ..predict import find_terminal_nodes
from ..statistics import ClassCounts, NodeStatistics, RegressionStatistics
from ..structure import NodeStatus, Splits, Tree
from ..summary import compute_node_statistics
from .columns import BinnedColumns
from .nodes import ABSENT_SIDE, EncodedSplits

_NO_CATEGORIES: np.ndarray = np.empty(0, np.int32)


class DecodedSplit(NamedTuple):
    """One binary split in the representation of `Splits`."""

    column: int
    threshold: float
    categories: np.ndarray
    missing_branch: int
    left_side: int = 0  # the side of the encoded split that becomes branch 0


class SplitDecoder:
    """Converts encoded splits to original values, without retaining the binned data."""

    def __init__(self, binned: BinnedColumns, splits: EncodedSplits) -> None:
        self._splits = splits
        self._columns = binned.columns
        self._is_numeric = binned.is_numeric
        self._n_codes = compute_lengths(binned.bin_offsets)

    def decode_split(self, split_index: int, side_weights: np.ndarray) -> DecodedSplit:
        """Decode one split. Values absent from its node go to the heavier of `side_weights`."""
        splits = self._splits
        left_weight, right_weight = side_weights.tolist()
        heavier_side = int(right_weight >= left_weight * (1 - ROUNDING_TOLERANCE))
        binned_index = splits.column.item(split_index)
        code_sides = splits.code_sides[split_index, : self._n_codes.item(binned_index)]
        missing_side = code_sides.item(-1)
        if missing_side == ABSENT_SIDE:
            missing_side = heavier_side
        column = self._columns.item(binned_index)
        threshold = math.inf
        categories = _NO_CATEGORIES
        missing_branch = 1
        left_side = 0
        if self._is_numeric[binned_index]:
            low = splits.max_left_value.item(split_index)
            high = splits.min_right_value.item(split_index)
            if not math.isnan(high):
                threshold = find_round_threshold(low, high)
                missing_branch = missing_side
        elif (code_sides[:-1] == missing_side).any():
            threshold = math.nan
            left_side = 1 - heavier_side  # Branch 1 takes every unlisted category.
            categories = np.flatnonzero(code_sides[:-1] == left_side)
            missing_branch = missing_side ^ left_side
        else:
            left_side = 1 - missing_side
        return DecodedSplit(
            column=column,
            threshold=threshold,
            categories=categories,
            missing_branch=missing_branch,
            left_side=left_side,
        )


def find_round_threshold(low: float, high: float) -> float:
    """Return the roundest number in [`low`, `high`), either of which may be infinite."""
    max_float = sys.float_info.max
    if low == -math.inf:
        low = max(min(high - max(abs(high), 1), 0), -max_float) if high > -max_float else low
    if high == math.inf:
        high = min(max(low + max(abs(low), 1), 0), max_float)
    return find_roundest_number(low, high)


def build_splits(decoded_splits: list[DecodedSplit | None]) -> Splits:
    """Build `Splits` from each node's split, or None for a leaf, in level order."""
    splits = Splits.create_leaves(len(decoded_splits))
    categories = [np.empty(0, np.int32)]
    for node, split in enumerate(decoded_splits):
        if split is not None:
            splits.feature[node] = split.column
            splits.threshold[node] = split.threshold
            splits.n_children[node] = 2
            splits.missing_branch[node] = split.missing_branch
            splits.n_categories[node] = len(split.categories)
            categories.append(split.categories)
    splits.first_child[:] = compute_offsets(splits.n_children)[:-1] + 1
    splits.category_start[:] = compute_offsets(splits.n_categories)[:-1]
    return splits._replace(categories=np.concatenate(categories, dtype=np.int32))


def build_tree(
    dataset: Dataset,
    decoded_splits: list[DecodedSplit | None],
    status: np.ndarray,
    class_weights: np.ndarray | None = None,
) -> Tree:
    """Build a tree from each node's split (None for a leaf) and status, in level order.

    The node statistics are those of `dataset`, and they decide which leaves are `PURE`. If
    `class_weights`, of shape (n_nodes, n_classes), are known, the rows are not counted again.
    """
    zeros = np.zeros(len(status))
    # Placeholder statistics suffice for assigning the rows to leaves.
    tree = Tree(
        splits=build_splits(decoded_splits),
        statistics=RegressionStatistics(weight=zeros, mean=zeros, impurity_sums=zeros),
        status=status.astype(np.int8),
        pruned_subtree_errors=zeros,
    )
    statistics: NodeStatistics
    if class_weights is None:
        leaves = dataset.select_active_rows(find_terminal_nodes(tree, dataset.features))
        statistics = compute_node_statistics(tree, dataset, dataset.row_indices, leaves)
    else:
        statistics = ClassCounts.from_dense(class_weights)
    if isinstance(statistics, RegressionStatistics):
        values = dataset.select_active_rows(dataset.target)
        leaf_values = np.zeros(len(tree))
        leaf_values[leaves] = values
        is_pure = np.bincount(leaves, values != leaf_values[leaves], len(tree)) == 0
    else:
        is_pure = compute_lengths(statistics.indptr) == 1
    tree.status[tree.is_leaf & is_pure & (statistics.weight > 0)] = NodeStatus.PURE
    return replace(tree, statistics=statistics)
