"""The entry point of the Compact method: fitting, description lengths and manual splits."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...data.dataset import Dataset
from ...data.row_hashes import get_half_hashes, select_sample
from ...runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..methods import MAX_DEPTH, TreeParams
from ..predict import find_terminal_nodes
from ..structure import ManualSplit, NodeStatus, Tree
from .columns import QUANTILE_SAMPLE_SIZE, bin_columns
from .decoding import DecodedSplit, SplitDecoder, build_tree
from .description_length import (
    BITS_PER_SQUARED_ERROR,
    MISSING_SPLIT_BITS,
    TIE_TOLERANCE_BITS,
    WEIGHT,
    SplitCost,
    compute_column_bits,
    compute_leaf_bits,
    compute_leaf_cost,
    compute_subset_bits,
    compute_threshold_bits,
    compute_weight_penalty,
)
from .frontier import CostFrontier
from .min_leaf import compute_default_min_leaf
from .nodes import ABSENT_SIDE, Nodes
from .scanner import Scan, SplitScanner
from .screening import screen_columns
from .search import LEVEL_BUDGET, NARROW_LEVEL_BUDGET, WIDE_LEVEL_BUDGET, SearchGraph
from .size_path import CompactSizePath
from .targets import (
    MAX_KURTOSIS,
    compute_kurtosis,
    encode_target,
    sort_rows_by_target,
    standardize_target,
)

#: Pairs of splits are looked for in a sample of this many rows, or this fraction if that is more.
LOOKAHEAD_SAMPLE_SIZE = 4_096
LOOKAHEAD_SAMPLE_FRACTION = 1 / 32
#: A lower bound on the unexplained fraction of the variance, so that a noiseless fit terminates.
MIN_UNEXPLAINED_VARIANCE = 1e-4
#: A split on noise gains in proportion to the kurtosis of the residuals, by separating the largest
#: ones. Above this kurtosis, the residual variance is inflated by the same proportion.
MAX_RESIDUAL_KURTOSIS = 10.0
#: A target stays discretized if its tails cannot be compressed, and a pilot tree leaves more than
#: this fraction of its variance unexplained.
MAX_HEAVY_TAILED_VARIANCE = 0.8
#: Below this unexplained fraction, the target's kurtosis may exceed `MAX_KURTOSIS` in proportion.
LOW_NOISE_VARIANCE = 0.3
#: For classes, a pilot tree is grown only if it could lower `min_leaf` below this fraction of it.
MIN_PILOT_REDUCTION = 1 / 2


class ScoredSplit(NamedTuple):
    """A candidate split with the bits that it saves and the bits that it costs."""

    decoded_split: DecodedSplit
    gain_bits: float
    cost: SplitCost


class TreeDescriptionLength(NamedTuple):
    """The description length of a tree by node. All fields but `data_bits` are 0 at a leaf.

    Attributes
    ----------
    data_bits : ndarray of shape (n_nodes,)
        The bits that encode the node's targets if it is a leaf.
    gain_bits : ndarray of shape (n_nodes,)
        The data bits that the node's split saves.
    cost : SplitCost of arrays of shape (n_nodes,)
        The bits that encode that split.
    subtree_gain_bits, subtree_cost_bits : ndarray of shape (n_nodes,)
        The sums of `gain_bits` and of `cost.total` over the node's subtree.
    """

    data_bits: np.ndarray
    gain_bits: np.ndarray
    cost: SplitCost
    subtree_gain_bits: np.ndarray
    subtree_cost_bits: np.ndarray


class _Root(NamedTuple):
    """One node from which a search starts, with its scan."""

    scanner: SplitScanner
    nodes: Nodes
    scan: Scan


class CompactGrower:
    """Preprocesses a dataset once, and searches for trees on all its rows or those of one node.

    `has_significant_split` is True if a tree of depth 1 or 2 has a positive net gain even with
    `SplitCost.null_penalty`. If it is False, that penalty applies to every split. For this test a
    numeric target is discretized into four bins, and it stays discretized if the test fails,
    because a few large values of a skewed target would give false positives. A noisy target that
    is mostly one value also stays discretized and penalized (see `MAX_HEAVY_TAILED_VARIANCE`), as
    does one whose values give no split.

    A `node_dataset` argument is `dataset` with the row weights of a node, as returned by
    `edit.get_node_dataset`.
    """

    def __init__(self, dataset: Dataset, params: TreeParams, progress: ProgressCallback) -> None:
        self.dataset = dataset
        self.features = dataset.features
        self.is_excluded = dataset.is_excluded
        self.params = params
        self.method = params.method
        self.min_leaf = params.min_leaf or compute_default_min_leaf(dataset)
        target = encode_target(dataset, self.min_leaf)

        allowed_columns = np.flatnonzero(~self.is_excluded)
        discretized = replace(dataset, labels=target.labels, n_classes=target.n_classes)
        columns = screen_columns(discretized, allowed_columns, scale_progress(progress, 0, 0.3))
        self._select_samples()
        binned = bin_columns(
            dataset, columns, self._quantile_rows, scale_progress(progress, 0.3, 1)
        )
        self.encoded_columns = binned
        progress = scale_progress(progress, 1, 1)

        scanner = SplitScanner(binned=binned, target=target, column_bits=np.zeros(len(columns) + 1))
        root = _scan_root(scanner, dataset)
        n_constant = np.count_nonzero(_count_present_bins(scanner, root.scan)[0] < 2)
        self._n_usable_columns = len(allowed_columns) - int(n_constant)
        root = self._calibrate_costs(root)
        weight_penalty = 0.0
        if dataset.has_importance_weights:
            weight_penalty = compute_weight_penalty(dataset.select_active_rows(dataset.weights))
        self._root = root._replace(
            scanner=replace(root.scanner, applies_null_penalty=True, weight_penalty=weight_penalty)
        )
        self.has_significant_split = self._has_significant_split(self._root, progress)
        if self.has_significant_split and dataset.target_values is not None:
            self._root = self._calibrate_regression(scanner, progress) or self._root
        elif self.has_significant_split:
            self._root = self._calibrate_min_leaf(root, progress)
        self.min_leaf = self._root.scanner.target.min_leaf

    @property
    def searches_labels(self) -> bool:
        """Whether the data bits encode classes or the bins of a numeric target, not its values."""
        return not self._root.scanner.is_regression

    def fit_size_path(
        self,
        node_dataset: Dataset | None = None,
        depth: int = 0,
        progress: ProgressCallback = ignore_progress,
    ) -> CompactSizePath:
        """Search the subtrees of a node at `depth` that holds `node_dataset` (default: all)."""
        node_dataset = node_dataset or self.dataset
        root = self._root
        if node_dataset is not self.dataset:
            root = self._scan_node(root.scanner, node_dataset)
        search = partial(
            _search_root,
            root,
            depth,
            self.params.depth_limit,
            self._get_lookahead_mask(node_dataset),
        )
        has_classes = node_dataset.target_values is None
        graph = search(NARROW_LEVEL_BUDGET if has_classes else LEVEL_BUDGET, progress)
        (root_cost,) = root.scanner.estimate_split_costs(root.nodes.stop - root.nodes.start)
        can_widen = has_classes and graph.has_exceeded_budget and root_cost <= WIDE_LEVEL_BUDGET
        return CompactSizePath(
            graph,
            node_dataset,
            self.params.min_path_size,
            partial(search, WIDE_LEVEL_BUDGET) if can_widen else None,
            scale_progress(progress, 1, 1),
        )

    def fit(
        self, node_dataset: Dataset, depth: int, progress: ProgressCallback = ignore_progress
    ) -> Tree:
        """Return the best subtree of a node at `depth` that holds `node_dataset`."""
        size_path = self.fit_size_path(node_dataset, depth, progress)
        return size_path.build_tree(size_path.best_size)

    def find_best_splits(self, node_dataset: Dataset, depth: int = 0) -> list[ScoredSplit]:
        """Return the best split of each searched column that has one, by descending net gain."""
        splits = _find_root_splits(self._scan_node(self._root.scanner, node_dataset), depth)
        return sorted(splits, key=lambda split: round(split.cost.total - split.gain_bits, 6))

    def compute_description_length(self, tree: Tree) -> TreeDescriptionLength:
        """Return the gain and the cost of each split of `tree`, which may include manual ones."""
        split_nodes = np.flatnonzero(~tree.is_leaf)
        columns, binned_indices = np.unique(tree.splits.feature[split_nodes], return_inverse=True)
        scanner = self._create_column_scanner(columns)
        nodes = scanner.create_nodes(self._find_node_rows(tree))
        scan = scanner.scan_nodes(nodes, nodes.stop > nodes.start)
        left_children = tree.splits.first_child[split_nodes]
        splits = scanner.select_splits(scan, split_nodes, binned_indices)

        # `splits` has the best conditions; replace their costs with those of the tree's.
        n_bins = _count_present_bins(scanner, scan)
        for i, (node, column) in enumerate(zip(split_nodes, binned_indices, strict=True)):
            if scanner.binned.is_numeric[column]:
                has_missing = bool(splits.code_sides[i, scanner.n_codes[column] - 1] != ABSENT_SIDE)
                bits = compute_threshold_bits(n_bins[node, column] - has_missing, has_missing)
                has_threshold = np.isfinite(tree.splits.threshold[node])
                splits.condition_bits[i] = bits if has_threshold else min(bits, MISSING_SPLIT_BITS)
            else:
                subset_size = n_bins[left_children[i], column]
                splits.condition_bits[i] = compute_subset_bits(n_bins[node, column], subset_size)

        data_bits = compute_leaf_bits(scanner.target, nodes.sums)
        gain_bits = np.zeros(len(tree))
        gain_bits[split_nodes] = (
            data_bits[split_nodes] - data_bits[left_children] - data_bits[left_children + 1]
        )
        cost_terms = np.zeros((len(SplitCost._fields), len(tree)))
        # In level order, the nodes after the root are the children of `split_nodes`.
        children = nodes.take_nodes(slice(1, None))
        cost_terms[:, split_nodes] = scanner.compute_split_costs(splits, children, split_nodes == 0)
        cost = SplitCost._make(cost_terms)
        return TreeDescriptionLength(
            data_bits=data_bits,
            gain_bits=gain_bits,
            cost=cost,
            subtree_gain_bits=tree.sum_subtrees(gain_bits),
            subtree_cost_bits=tree.sum_subtrees(cost.total),
        )

    def fit_stump(self, node_dataset: Dataset, split: ManualSplit) -> Tree:
        """Return the stump that applies `split`, or one leaf if `split` separates no rows.

        The column need not be a searched one, and `min_leaf` does not apply.
        """
        scanner = self._create_column_scanner(np.array([split.column]))
        has_condition = not math.isnan(split.threshold) or bool(split.categories)
        if not has_condition:
            scanner = replace(scanner, target=scanner.target._replace(min_leaf=0.0))
        root = self._scan_node(scanner, node_dataset)
        decoded_split = next((best.decoded_split for best in _find_root_splits(root, 0)), None)
        if has_condition:
            # The search's own split keeps the side that the search gave the missing values.
            if decoded_split is None or not _has_same_condition(decoded_split, split):
                decoded_split = _resolve_manual_split(root.scanner, node_dataset, split)
        elif decoded_split is None and len(node_dataset.row_indices):
            # The node's values may all lie in one bin of the dataset's.
            binned = bin_columns(node_dataset, scanner.binned.columns, node_dataset.row_indices)
            root = self._scan_node(replace(scanner, binned=binned), node_dataset)
            decoded_split = next((best.decoded_split for best in _find_root_splits(root, 0)), None)
        if decoded_split is None:
            return build_tree(node_dataset, [None], np.array([NodeStatus.NO_VALID_SPLIT]))
        status = np.array([NodeStatus.MANUAL_SPLIT, NodeStatus.UNEXPANDED, NodeStatus.UNEXPANDED])
        return build_tree(node_dataset, [decoded_split, None, None], status)

    def _select_samples(self) -> None:
        """Select the rows that give the quantiles, and those on which pairs are looked for."""
        rows = self.dataset.row_indices
        self._quantile_rows = rows
        self._is_sampled = np.ones(self.features.n_rows, bool)
        if len(rows) > min(QUANTILE_SAMPLE_SIZE, LOOKAHEAD_SAMPLE_SIZE):
            hashes = get_half_hashes(self.dataset).sum(axis=0)
            self._quantile_rows = rows[select_sample(hashes, QUANTILE_SAMPLE_SIZE)]
            sample_size = max(LOOKAHEAD_SAMPLE_SIZE, int(LOOKAHEAD_SAMPLE_FRACTION * len(rows)))
            self._is_sampled.fill(False)
            self._is_sampled[rows[select_sample(hashes, sample_size)]] = True

    def _get_lookahead_mask(self, node_dataset: Dataset) -> np.ndarray:
        is_small = len(node_dataset.row_indices) <= LOOKAHEAD_SAMPLE_SIZE
        return self._is_sampled | is_small

    def _find_node_rows(self, tree: Tree) -> list[np.ndarray]:
        """Return the rows of every node of `tree`."""
        rows = self.dataset.row_indices
        # In preorder, the nodes of any subtree are consecutive.
        positions = tree.preorder_index[find_terminal_nodes(tree, self.features)[rows]]
        order = np.argsort(positions, kind="stable")
        sorted_positions = positions[order]
        starts = np.searchsorted(sorted_positions, tree.preorder_index)
        stops = np.searchsorted(sorted_positions, tree.preorder_index + tree.subtree_sizes)
        return [rows[order[start:stop]] for start, stop in zip(starts, stops, strict=True)]

    def _scan_node(self, scanner: SplitScanner, node_dataset: Dataset) -> _Root:
        target = scanner.target._replace(
            weights=node_dataset.weights, is_weighted=node_dataset.is_weighted
        )
        return _scan_root(replace(scanner, target=target), node_dataset)

    def _create_column_scanner(self, columns: np.ndarray) -> SplitScanner:
        """Bin `columns`, which need not be searched ones, and return a scanner for them."""
        scanner = self._root.scanner
        column_bits = np.full(self.features.n_columns, scanner.column_bits[-1])
        column_bits[scanner.binned.columns] = scanner.column_bits[:-1]
        binned = bin_columns(self.dataset, columns, self._quantile_rows)
        return replace(scanner, binned=binned, column_bits=column_bits[columns])

    def _calibrate_costs(self, root: _Root) -> _Root:
        """Return `root`, whose scanner's costs are 0, with `column_bits` and `leaf_bits` set."""
        scanner = root.scanner
        (root_gain_bits,) = scanner.compute_net_gains(root.scan)
        leaf_bits = compute_leaf_cost(scanner.target, root.nodes.sums)
        column_bits = compute_column_bits(root_gain_bits, self._n_usable_columns)
        return root._replace(scanner=replace(scanner, column_bits=column_bits, leaf_bits=leaf_bits))

    def _has_significant_split(self, root: _Root, progress: ProgressCallback) -> bool:
        """Return whether a tree of depth 1 or 2 has a positive net gain."""
        for max_depth in (1, 2):
            is_sampled = self._is_sampled if max_depth > 1 else None
            graph = _search_root(root, 0, max_depth, is_sampled, LEVEL_BUDGET, progress)
            if CostFrontier.from_edges(graph.edges, graph.data_bits).best_size > 1:
                return True
        return False

    def _get_min_leaf(self, unexplained_fraction: float) -> float:
        min_leaf = self.params.min_leaf
        return float(min_leaf or compute_default_min_leaf(self.dataset, unexplained_fraction))

    def _calibrate_min_leaf(self, root: _Root, progress: ProgressCallback) -> _Root:
        """Return `root` with a lower `min_leaf`, if a pilot tree leaves little noise."""

        def create_root(min_leaf: float) -> _Root:
            if min_leaf == self.min_leaf:
                return root
            target = root.scanner.target._replace(min_leaf=min_leaf)
            return _scan_root(replace(root.scanner, target=target), self.dataset)

        pilot_min_leaf = self._get_min_leaf(0.0)
        if pilot_min_leaf >= MIN_PILOT_REDUCTION * self.min_leaf:
            return root
        graph, leaves = _grow_pilot_tree(create_root(pilot_min_leaf), progress)
        return create_root(self._get_min_leaf(graph.data_bits[leaves].sum() / graph.data_bits[0]))

    def _calibrate_regression(
        self, base_scanner: SplitScanner, progress: ProgressCallback
    ) -> _Root | None:
        """Return the root with the standardized target, or None to search the target's bins.

        The target is rescaled to unit residual variance. That variance is estimated from a pilot
        tree, in two iterations because the pilot tree itself depends on the scale. The lower it is,
        the more likely an extreme value is signal, and the less the tails are reduced.
        """
        dataset = self.dataset
        rows = sort_rows_by_target(dataset)
        weights = dataset.weights[rows]

        def create_root(variance: float, max_kurtosis: float, inflation: float = 1.0) -> _Root:
            min_leaf = self._get_min_leaf(variance)
            values = np.zeros(self.features.n_rows)
            values[rows] = standardize_target(dataset.target[rows], weights, min_leaf, max_kurtosis)
            target = base_scanner.target._replace(
                target_values=values / math.sqrt(variance * inflation), min_leaf=min_leaf
            )
            return self._calibrate_costs(_scan_root(replace(base_scanner, target=target), dataset))

        variance = 1.0
        for _ in range(2):
            root = create_root(variance, MAX_KURTOSIS)
            graph, leaves = _grow_pilot_tree(root, progress)
            residual_squares = graph.data_bits[leaves].sum() / BITS_PER_SQUARED_ERROR
            variance *= residual_squares / max(weights.sum() - len(leaves), 1)
            variance = max(variance, MIN_UNEXPLAINED_VARIANCE)
        kurtosis = compute_kurtosis(root.scanner.target.target_values[rows], weights)
        if len(leaves) == 1 or (kurtosis > MAX_KURTOSIS and variance > MAX_HEAVY_TAILED_VARIANCE):
            return None
        inflation = 1.0
        if variance > MIN_UNEXPLAINED_VARIANCE:
            residual_kurtosis = compute_kurtosis(graph.compute_residuals(leaves)[rows], weights)
            inflation = max(residual_kurtosis / MAX_RESIDUAL_KURTOSIS, 1)
        return create_root(
            variance, MAX_KURTOSIS * max(LOW_NOISE_VARIANCE / variance, 1), inflation
        )


def _search_root(
    root: _Root,
    depth: int,
    max_depth: int,
    is_sampled: np.ndarray | None,
    level_budget: int,
    progress: ProgressCallback = ignore_progress,
) -> SearchGraph:
    graph = SearchGraph(root.scanner, root.nodes, root.scan, depth, max_depth, level_budget)
    graph.run_search(is_sampled, progress)
    return graph


def _grow_pilot_tree(root: _Root, progress: ProgressCallback) -> tuple[SearchGraph, np.ndarray]:
    """Return the graph of the greedy tree, and its leaves at the best size."""
    graph = _search_root(root, 0, MAX_DEPTH, None, LEVEL_BUDGET, progress)
    edges = graph.edges
    frontier = CostFrontier.from_edges(edges, graph.data_bits)
    return graph, edges.get_leaves(frontier.get_split_indices(edges, frontier.best_size))


def _scan_root(scanner: SplitScanner, dataset: Dataset) -> _Root:
    nodes = scanner.create_nodes([dataset.row_indices])
    return _Root(scanner=scanner, nodes=nodes, scan=scanner.scan_nodes(nodes, nodes.stop > 0))


def _count_present_bins(scanner: SplitScanner, scan: Scan) -> np.ndarray:
    """Return the number of non-empty bins, shape (n_nodes, n_columns)."""
    is_present = scan.splits.bin_sides != ABSENT_SIDE
    return np.add.reduceat(is_present, scanner.binned.bin_offsets[:-1], axis=1, dtype=np.int64)


def _find_root_splits(root: _Root, depth: int) -> list[ScoredSplit]:
    """Return the best split of `root`, a node at `depth`, for each column that has one."""
    scanner = root.scanner
    columns = np.flatnonzero(np.isfinite(root.scan.splits.gain_bits[0]))
    splits = scanner.select_splits(root.scan, np.zeros_like(columns), columns)
    children = scanner.partition_nodes(root.nodes, splits)
    side_weights = children.sums[:, WEIGHT].reshape(-1, 2)
    child_bits = compute_leaf_bits(scanner.target, children.sums).reshape(-1, 2).sum(axis=1)
    gain_bits = compute_leaf_bits(scanner.target, root.nodes.sums) - child_bits
    costs = scanner.compute_split_costs(splits, children, depth == 0)
    decoder = SplitDecoder(scanner.binned, splits)
    return [
        ScoredSplit(
            decoded_split=decoder.decode_split(i, side_weights[i]),
            gain_bits=float(gain_bits[i]),
            cost=SplitCost._make(cost_terms),
        )
        for i, cost_terms in enumerate(np.transpose(costs).tolist())
    ]


def _has_same_condition(decoded_split: DecodedSplit, split: ManualSplit) -> bool:
    if split.categories:
        return set(decoded_split.categories.tolist()) == set(split.categories)
    return decoded_split.threshold == split.threshold


def _resolve_manual_split(
    scanner: SplitScanner, node_dataset: Dataset, split: ManualSplit
) -> DecodedSplit | None:
    """Select the missing value branch of `split`, or return None if it separates no rows.

    Missing values take the side that minimizes the data bits, or the heavier side in a tie.
    """
    row_indices = node_dataset.row_indices
    categories = np.unique(split.categories).astype(np.int32)
    values = node_dataset.features.get_column(split.column)[row_indices]
    is_missing = np.isnan(values)
    if split.categories:
        is_right = ~is_missing & ~np.isin(values, categories)
    else:
        is_right = values > split.threshold
    # Each row's side with the missing values on side 0, and with them on side 1.
    assignments = [is_right, is_right | is_missing]
    children = scanner.create_nodes(
        [row_indices[row_sides == side] for row_sides in assignments for side in (0, 1)]
    )
    weight = children.sums[:, WEIGHT].reshape(2, 2)
    data_bits = compute_leaf_bits(scanner.target, children.sums).reshape(2, 2).sum(axis=1)
    data_bits[weight.min(axis=1) == 0] = math.inf
    if np.isinf(data_bits).all():
        return None
    is_tied = abs(data_bits[0] - data_bits[1]) < TIE_TOLERANCE_BITS
    missing_side = weight[0, 1] >= weight[1, 0] if is_tied else data_bits[1] < data_bits[0]
    return DecodedSplit(
        column=split.column,
        threshold=split.threshold,
        categories=categories,
        missing_branch=int(missing_side),
    )
