"""Sets of nodes and of splits, as the flat arrays that the kernels read and write."""

from typing import Any, NamedTuple

import numpy as np

from ...runtime.kernels import jitable_inline

#: In an array of sides: the node has no row in this bin.
ABSENT_SIDE = 2
#: A node's rows are scattered in memory, so a loop over them prefetches this many rows ahead.
PREFETCH_DISTANCE = 24


@jitable_inline
def compute_row_key(row: Any) -> Any:
    """Return a pseudorandom key of a row index, or of each in an int64 array, without overflow."""
    scrambled = ((row + 1) * 1_327_217_885) & 0x7FFF_FFFF
    return scrambled * (scrambled ^ (scrambled >> 13))


class Nodes(NamedTuple):
    """The rows of several nodes. Node i has `row_indices[start[i]:stop[i]]`.

    Attributes
    ----------
    row_indices : ndarray of dtype int32
    start, stop : ndarray of shape (n_nodes,), dtype int64
    sums : ndarray of shape (n_nodes, n_sums), dtype float64
        The sums of each node's rows, as `description_length` defines them.
    keys : ndarray of shape (n_nodes,), dtype int64
        The XOR of `compute_row_key` over each node's rows, which identifies that set of rows.
    """

    row_indices: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    sums: np.ndarray
    keys: np.ndarray

    def get_rows(self, node: int) -> np.ndarray:
        """Return a view of the row indices of `node`."""
        return self.row_indices[self.start[node] : self.stop[node]]

    def take_nodes(self, indices: np.ndarray | slice) -> "Nodes":
        """Return the nodes at `indices`, which share `row_indices` with these."""
        return Nodes(
            row_indices=self.row_indices,
            start=self.start[indices],
            stop=self.stop[indices],
            sums=self.sums[indices],
            keys=self.keys[indices],
        )


class ColumnSplits(NamedTuple):
    """The best split between the bins of every column, at each of several nodes.

    Attributes
    ----------
    gain_bits : ndarray of shape (n_nodes, n_columns), dtype float64
        The data bits saved; -inf if there is no valid split, or the node was not scanned.
    condition_bits : ndarray of shape (n_nodes, n_columns), dtype float64
        As in `SplitCost`.
    bin_sides : ndarray of shape (n_nodes, n_bins), dtype int8
        The side of each bin in its column's split: 0, 1 or `ABSENT_SIDE`.
    """

    gain_bits: np.ndarray
    condition_bits: np.ndarray
    bin_sides: np.ndarray


class EncodedSplits(NamedTuple):
    """Binary splits on binned columns.

    Attributes
    ----------
    node : ndarray of shape (n_splits,), dtype int64
        The index of the node in a `Nodes`.
    column : ndarray of shape (n_splits,), dtype int64
        The index of the column in the `BinnedColumns`.
    condition_bits : ndarray of shape (n_splits,), dtype float64
        As in `SplitCost`.
    code_sides : ndarray of shape (n_splits, max_codes), dtype int8
        The `ColumnSplits.bin_sides` of the column, followed by padding.
    is_coarse : ndarray of shape (n_splits,), dtype bool
        Whether `code_sides` alone decides each row's side, so that no threshold is needed.
    max_left_value, min_right_value : ndarray of shape (n_splits,), dtype float64
        The values on either side of a threshold. NaN until `partition_rows` has found them, and
        for a split without a threshold.
    """

    node: np.ndarray
    column: np.ndarray
    condition_bits: np.ndarray
    code_sides: np.ndarray
    is_coarse: np.ndarray
    max_left_value: np.ndarray
    min_right_value: np.ndarray

    def take_splits(self, indices: np.ndarray | slice) -> "EncodedSplits":
        """Index every array with `indices`: an index array, a mask, or a slice for a view."""
        return EncodedSplits._make([array[indices] for array in self])
