"""Split search and row partitioning for many nodes at once, on all threads."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...runtime.parallel import (
    N_THREADS,
    ProgressCallback,
    ignore_progress,
    map_parallel,
    split_range_by_cost,
)
from ...runtime.ragged import compute_lengths, compute_offsets
from .columns import BinnedColumns
from .description_length import (
    EXTRA_CLASS_BITS,
    ROOT_SPLIT_PENALTY_BITS,
    SUM_SQUARES,
    SplitCost,
    compute_excess_variance,
    compute_null_penalty,
)
from .histogram import NO_INDEX, ScanPlan, ScanWorkspace, scan_nodes
from .nodes import ABSENT_SIDE, ColumnSplits, EncodedSplits, Nodes
from .partition import PartitionWorkspace, partition_rows, sum_rows
from .splitting import ColumnHistogram
from .targets import EncodedTarget

#: Work is measured in elements added to a histogram. Partitioning a row costs this many,
PARTITION_COST = 6
#: and searching one sum of one bin this many.
SEARCH_COST = 5
#: The work of one task: enough to repay starting a thread, and little enough to cancel soon.
_MIN_CHUNK_COST = 1 << 18
_MAX_CHUNK_COST = 1 << 23
#: A node's histogram is kept for subtraction if it has this many elements per entry. That bounds
#: the memory of the histograms by the size of the data.
_MIN_ELEMENTS_PER_KEPT_ENTRY = 4


class Scan(NamedTuple):
    """The result of `SplitScanner.scan_nodes`. `ScanPlan` describes the histograms."""

    splits: ColumnSplits
    histograms: np.ndarray
    histogram_indices: np.ndarray


@dataclass(frozen=True, eq=False)
class SplitScanner:
    """A binned dataset and the cost parameters of its splits."""

    binned: BinnedColumns
    target: EncodedTarget
    column_bits: np.ndarray
    leaf_bits: float = 0.0
    applies_null_penalty: bool = False  # True until the dataset is shown to have significant splits
    weight_penalty: float = 0.0  # part of the null penalty; see `compute_weight_penalty`

    @property
    def is_regression(self) -> bool:
        """Whether the target is numeric and not discretized."""
        return len(self.target.target_values) > 0

    @property
    def job_size(self) -> int:
        return self.binned.codes.size

    @cached_property
    def n_codes(self) -> np.ndarray:
        """The number of bins of each column."""
        return compute_lengths(self.binned.bin_offsets)

    def create_nodes(self, node_rows: list[np.ndarray]) -> Nodes:
        """Return one node for each array of row indices."""
        offsets = compute_offsets([len(rows) for rows in node_rows])
        n_sums = SUM_SQUARES + 1 if self.is_regression else self.target.n_classes + 1
        sums = np.zeros((len(node_rows), n_sums))
        keys = [sum_rows(self.target, rows, sums[i]) for i, rows in enumerate(node_rows)]
        return Nodes(
            row_indices=np.concatenate(node_rows, dtype=np.int32),
            start=offsets[:-1],
            stop=offsets[1:],
            sums=sums,
            keys=np.array(keys, np.int64),
        )

    def compute_split_costs(
        self, splits: EncodedSplits, children: Nodes, is_root: np.ndarray | bool
    ) -> SplitCost:
        """Return the cost of each of `splits`, whose sides are `children`."""
        sums = children.sums[::2] + children.sums[1::2]
        column_bits = self.column_bits[splits.column]
        extra_class_bits = np.zeros(len(sums))
        null_penalty = np.zeros(len(sums))
        if self.is_regression:
            excess_variance = compute_excess_variance(self.target, children.sums)
            null_penalty = excess_variance * (column_bits + splits.condition_bits)
        elif self.target.n_classes > 2:
            n_classes = np.count_nonzero(sums[:, 1:], axis=1)
            extra_class_bits = EXTRA_CLASS_BITS * np.maximum(n_classes - 2, 0)
        if self.applies_null_penalty:
            null_penalty = np.maximum(compute_null_penalty(sums) - extra_class_bits, 0)
            null_penalty += np.where(is_root, ROOT_SPLIT_PENALTY_BITS, 0) + self.weight_penalty
        return SplitCost(
            column_bits=column_bits,
            condition_bits=splits.condition_bits,
            leaf_bits=self.leaf_bits + extra_class_bits,
            null_penalty=null_penalty,
        )

    def compute_net_gains(self, scan: Scan) -> np.ndarray:
        """Return each split's gain less its condition and column bits, rounded to 6 decimals."""
        column_bits = self.column_bits[: len(self.n_codes)]
        return (scan.splits.gain_bits - scan.splits.condition_bits - column_bits).round(6)

    def estimate_scan_costs(self, n_rows: np.ndarray) -> np.ndarray:
        """Return the work of scanning nodes that have `n_rows` rows."""
        n_sums, n_bins = self._histogram_shape
        n_elements = n_rows * len(self.n_codes)
        n_entries = np.minimum(n_rows + 1, n_sums) * np.minimum(n_elements, n_bins)
        return n_elements + SEARCH_COST * n_entries

    def estimate_split_costs(self, n_rows: np.ndarray) -> np.ndarray:
        """Return the work of splitting nodes that have `n_rows` rows, and scanning the children."""
        return PARTITION_COST * n_rows + 2 * self.estimate_scan_costs(n_rows // 6 + 1)

    def scan_nodes(
        self,
        nodes: Nodes,
        is_scanned: np.ndarray | None = None,
        parents: tuple[Scan, np.ndarray] | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> Scan:
        """Find the best split between the bins of every column, for each of `nodes`.

        Parameters
        ----------
        nodes : Nodes
        is_scanned : ndarray of shape (n_nodes,), dtype bool, optional
            The nodes to search; by default all. None of them may be empty.
        parents : tuple of (Scan, ndarray of shape (n_nodes / 2,)), optional
            If `nodes` are pairs of siblings, the scan that holds their parents, and each parent's
            index in it. The larger sibling's histogram is then found by subtraction.
        progress : callable, optional
        """
        n_nodes = len(nodes.start)
        if is_scanned is None:
            is_scanned = np.ones(n_nodes, bool)
        shape = n_nodes, len(self.n_codes)
        out = ColumnSplits(
            gain_bits=np.full(shape, -np.inf),
            condition_bits=np.zeros(shape),
            bin_sides=np.full((n_nodes, self._histogram_shape[1]), ABSENT_SIDE, np.int8),
        )
        n_rows = nodes.stop - nodes.start
        plan = self._plan_scan(n_rows, is_scanned, parents)

        def scan_chunk(index_range: tuple[int, int]) -> None:
            chunk = slice(*index_range)
            chunk_plan = plan._replace(
                node_pairs=plan.node_pairs[chunk], parent_indices=plan.parent_indices[chunk]
            )
            workspace = self._allocate_scan_workspace()
            scan_nodes(
                self.binned, self.target, nodes, chunk_plan, workspace, out, job_size=self.job_size
            )

        costs = self.estimate_scan_costs(n_rows[plan.node_pairs[:, 0]])
        map_parallel(scan_chunk, _split_work(costs), progress)
        return Scan(
            splits=out, histograms=plan.histograms, histogram_indices=plan.histogram_indices
        )

    def select_splits(self, scan: Scan, nodes: np.ndarray, columns: np.ndarray) -> EncodedSplits:
        """Return the split that `scan` found for each `(nodes[i], columns[i])`."""
        bin_sides = scan.splits.bin_sides
        starts = nodes * bin_sides.shape[1] + self.binned.bin_offsets[columns]
        max_left_value, min_right_value = np.full((2, len(nodes)), np.nan)
        return EncodedSplits(
            node=nodes.astype(np.int64),
            column=columns.astype(np.int64),
            condition_bits=scan.splits.condition_bits[nodes, columns],
            code_sides=bin_sides.take(starts[:, None] + np.arange(self._max_codes), mode="clip"),
            is_coarse=np.zeros(len(nodes), bool),
            max_left_value=max_left_value,
            min_right_value=min_right_value,
        )

    def partition_nodes(
        self, nodes: Nodes, splits: EncodedSplits, progress: ProgressCallback = ignore_progress
    ) -> Nodes:
        """Return the sides of `splits`, as nodes `2 * i` and `2 * i + 1`, and set thresholds."""
        n_rows = (nodes.stop - nodes.start)[splits.node]
        bounds = compute_offsets(n_rows).repeat(2)
        n_sums = nodes.sums.shape[1]
        children = Nodes(
            row_indices=np.empty(bounds[-1], np.int32),
            start=bounds[:-2].copy(),
            stop=bounds[2:].copy(),
            sums=np.empty((2 * len(n_rows), n_sums)),
            keys=np.empty(2 * len(n_rows), np.int64),
        )

        def partition_chunk(index_range: tuple[int, int]) -> None:
            start, stop = index_range
            max_rows = n_rows[start:stop].max()
            workspace = PartitionWorkspace(
                code_sides=np.empty(self._max_codes, np.uint8),
                right_rows=np.empty(max_rows, np.int32),
                undecided_rows=np.empty(2 * max_rows, np.int32),
                undecided_values=np.empty(2 * max_rows),
            )
            partition_rows(
                self.binned,
                self.target,
                nodes,
                splits.take_splits(slice(start, stop)),
                workspace,
                children.take_nodes(slice(2 * start, 2 * stop)),
                job_size=self.job_size,
            )

        map_parallel(partition_chunk, _split_work(PARTITION_COST * n_rows), progress)
        return children

    @cached_property
    def _max_codes(self) -> int:
        return int(self.n_codes.max(initial=1))

    @cached_property
    def _histogram_shape(self) -> tuple[int, int]:
        n_sums = 2 if self.is_regression else self.target.n_classes + 1
        return n_sums, len(self.binned.bin_values)

    def _plan_scan(
        self, n_rows: np.ndarray, is_scanned: np.ndarray, parents: tuple[Scan, np.ndarray] | None
    ) -> ScanPlan:
        n_sums, n_bins = self._histogram_shape
        min_elements = _MIN_ELEMENTS_PER_KEPT_ENTRY * n_sums * n_bins
        kept_nodes = np.flatnonzero(is_scanned & (n_rows * len(self.n_codes) > min_elements))
        histogram_indices = np.full(len(n_rows), NO_INDEX)
        histogram_indices[kept_nodes] = np.arange(len(kept_nodes))
        histograms = np.empty((len(kept_nodes), n_sums, n_bins))

        # Row i is the pair whose first node is node i.
        node_pairs = np.full((len(n_rows), 2), NO_INDEX)
        node_pairs[:, 0] = np.arange(len(n_rows))
        is_built = is_scanned.copy()
        parent_indices = node_pairs[:, 1]
        parent_histograms = histograms
        if parents is not None:
            parent_scan, parent_nodes = parents
            parent_histograms = parent_scan.histograms
            parent_indices = parent_scan.histogram_indices[parent_nodes].repeat(2)
            larger = node_pairs[::2, 0] + (n_rows[1::2] > n_rows[::2])
            larger = larger[is_scanned[larger] & (parent_indices[::2] != NO_INDEX)]
            node_pairs[larger ^ 1, 1] = larger
            is_built[larger ^ 1] = True
            is_built[larger] = False
        return ScanPlan(
            node_pairs=node_pairs[is_built],
            parent_indices=parent_indices[is_built],
            parent_histograms=parent_histograms,
            histograms=histograms,
            histogram_indices=histogram_indices,
            is_scanned=is_scanned,
        )

    def _allocate_scan_workspace(self) -> ScanWorkspace:
        n_sums, n_bins = self._histogram_shape
        return ScanWorkspace(
            histograms=np.empty((2, n_sums, n_bins)),
            sum_indices=np.empty(n_sums, np.int64),
            column_histogram=ColumnHistogram(
                bin_sums=np.empty((self._max_codes, n_sums)),
                codes=np.empty(self._max_codes, np.int64),
                total_sums=np.empty(n_sums),
                left_sums=np.empty(n_sums),
                sort_keys=np.empty(2 * self._max_codes),
                sort_items=np.empty(2 * self._max_codes, np.int32),
            ),
        )


def _split_work(costs: np.ndarray) -> list[tuple[int, int]]:
    """Split items of these `costs` into about two ranges per thread."""
    chunk_cost = min(max(costs.sum() / (2 * N_THREADS) + 1, _MIN_CHUNK_COST), _MAX_CHUNK_COST)
    return split_range_by_cost(costs, chunk_cost)
