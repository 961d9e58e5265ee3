"""Construction of a node's histogram, and the search of each of its columns.

A histogram has shape (n_sums, n_bins). Only the rows of the classes that the node holds are valid,
so a small node takes little time however many classes there are.
"""

from typing import NamedTuple

import numpy as np

from ...data.dataset import ROUNDING_TOLERANCE
from ...runtime.kernels import LargeKernel, compiled_as, jitable, jitable_inline, prefetch, unsigned
from .columns import BinnedColumns
from .description_length import SUM, WEIGHT, compute_data_bits
from .nodes import PREFETCH_DISTANCE, ColumnSplits, Nodes
from .splitting import ColumnHistogram, find_best_subset, find_best_threshold
from .targets import EncodedTarget, get_weight

#: As a node or a histogram index: there is none.
NO_INDEX = -1


class ScanPlan(NamedTuple):
    """The source and the destination of the histograms of some nodes.

    Attributes
    ----------
    node_pairs : ndarray of shape (n_pairs, 2), dtype int64
        The first node's histogram is built from its rows. The second node is its sibling, whose
        histogram is the parent's less the first's, or `NO_INDEX`.
    parent_indices : ndarray of shape (n_pairs,), dtype int64
        The index in `parent_histograms` of each pair's parent.
    parent_histograms, histograms : ndarray of shape (n_histograms, n_sums, n_bins)
    histogram_indices : ndarray of shape (n_nodes,), dtype int64
        The index in `histograms` at which each node's histogram is kept, or `NO_INDEX`.
    is_scanned : ndarray of shape (n_nodes,), dtype bool
        Whether the node's splits are needed, and not only its histogram.
    """

    node_pairs: np.ndarray
    parent_indices: np.ndarray
    parent_histograms: np.ndarray
    histograms: np.ndarray
    histogram_indices: np.ndarray
    is_scanned: np.ndarray


class ScanWorkspace(NamedTuple):
    """Preallocated buffers of `scan_nodes`."""

    histograms: np.ndarray  # shape (2, n_sums, n_bins), for the histograms that are not kept
    sum_indices: np.ndarray  # the indices of the sums that the current node has
    column_histogram: ColumnHistogram


@LargeKernel
def scan_nodes(
    binned: BinnedColumns,
    target: EncodedTarget,
    nodes: Nodes,
    plan: ScanPlan,
    workspace: ScanWorkspace,
    out: ColumnSplits,
) -> None:
    """Fill in the best split of every column, for the nodes of `plan`."""
    sum_indices = workspace.sum_indices
    column_histogram = workspace.column_histogram
    is_regression = len(target.target_values) > 0
    histogram = workspace.histograms[0]
    for pair in range(len(plan.node_pairs)):
        for position in range(2):
            node = plan.node_pairs[pair, position]
            if node == NO_INDEX:
                break
            sibling_histogram = histogram
            index = plan.histogram_indices[node]
            histogram = workspace.histograms[position] if index < 0 else plan.histograms[index]
            n_sums = 0
            for j in range(len(histogram)):
                if is_regression or j == WEIGHT or nodes.sums[node, j] > 0:
                    sum_indices[n_sums] = j
                    column_histogram.total_sums[n_sums] = nodes.sums[node, j]
                    n_sums += 1
            # For classes, a bin's weight is not stored, because it is the sum of theirs.
            for j in sum_indices[0 if is_regression else 1 : n_sums]:
                bins = histogram[j]
                if position == 0:
                    for i in range(len(bins)):
                        bins[i] = 0.0
                else:
                    parent_bins = plan.parent_histograms[plan.parent_indices[pair], j]
                    sibling_bins = sibling_histogram[j]
                    is_shared = is_regression or nodes.sums[plan.node_pairs[pair, 0], j] > 0
                    for i in range(len(bins)):
                        bins[i] = parent_bins[i] - (sibling_bins[i] if is_shared else 0.0)
            if position == 0:
                row_indices = nodes.row_indices[nodes.start[node] : nodes.stop[node]]
                _add_rows(binned, target, row_indices, histogram)
            if not plan.is_scanned[node]:
                continue

            node_bits = compute_data_bits(target, column_histogram.total_sums, n_sums)
            for column in range(len(binned.columns)):
                start = binned.bin_offsets[column]
                stop = binned.bin_offsets[column + 1]
                n_bins = _gather_bins(histogram, start, stop, n_sums, is_regression, workspace)
                code_sides = out.bin_sides[node, start:stop]
                if binned.is_numeric[column]:
                    data_bits, condition_bits = find_best_threshold(
                        target, column_histogram, n_bins, n_sums, code_sides
                    )
                else:
                    data_bits, condition_bits = find_best_subset(
                        target, column_histogram, n_bins, n_sums, code_sides
                    )
                out.gain_bits[node, column] = node_bits - data_bits
                out.condition_bits[node, column] = condition_bits


@jitable
def _add_rows_in_loop(
    binned: BinnedColumns, target: EncodedTarget, row_indices: np.ndarray, histogram: np.ndarray
) -> None:
    codes = binned.codes
    bin_offsets = binned.bin_offsets
    n_columns = len(binned.columns)
    last_index = len(row_indices) - 1
    for i in range(len(row_indices)):
        row = unsigned(row_indices[i])
        upcoming_row = row_indices[unsigned(min(i + PREFETCH_DISTANCE, last_index))]
        prefetch(codes, upcoming_row)
        row_codes = codes[row]
        weight = get_weight(target, row)
        if len(target.target_values):
            prefetch(target.target_values, upcoming_row)
            weighted_value = weight * target.target_values[row]
            for column in range(n_columns):
                bin_index = unsigned(bin_offsets[column] + row_codes[column])
                histogram[WEIGHT, bin_index] += weight
                histogram[SUM, bin_index] += weighted_value
        else:
            prefetch(target.labels, upcoming_row)
            bins = histogram[unsigned(target.labels[row] + 1)]
            for column in range(n_columns):
                bins[unsigned(bin_offsets[column] + row_codes[column])] += weight


@compiled_as(_add_rows_in_loop)
def _add_rows(
    binned: BinnedColumns, target: EncodedTarget, row_indices: np.ndarray, histogram: np.ndarray
) -> None:
    """Add each row to its bin of every column."""
    bin_indices = binned.codes[row_indices] + binned.bin_offsets[:-1]
    weights = target.weights[row_indices, None]
    if len(target.target_values):
        np.add.at(histogram[WEIGHT], bin_indices, weights)
        np.add.at(histogram[SUM], bin_indices, weights * target.target_values[row_indices, None])
    else:
        np.add.at(histogram, (target.labels[row_indices, None] + 1, bin_indices), weights)


@jitable_inline
def _gather_bins(
    histogram: np.ndarray,
    start: int,
    stop: int,
    n_sums: int,
    is_regression: bool,
    workspace: ScanWorkspace,
) -> int:
    """Copy the non-empty bins in [`start`, `stop`) to the column histogram; return their number."""
    bin_sums = workspace.column_histogram.bin_sums
    codes = workspace.column_histogram.codes
    # Subtraction leaves a rounding error in an empty bin.
    min_weight = ROUNDING_TOLERANCE * workspace.column_histogram.total_sums[WEIGHT]
    n_bins = 0
    for bin_index in range(start, stop):
        weight = 0.0
        for j in range(1, n_sums):
            value = histogram[unsigned(workspace.sum_indices[j]), unsigned(bin_index)]
            bin_sums[unsigned(n_bins), j] = value
            weight += value
        if is_regression:
            weight = histogram[WEIGHT, unsigned(bin_index)]
        bin_sums[unsigned(n_bins), WEIGHT] = weight
        codes[unsigned(n_bins)] = bin_index - start
        n_bins += int(weight > min_weight)
    return n_bins
