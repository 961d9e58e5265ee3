"""Division of a node's rows between the sides of a split.

The histograms locate a threshold only to a few adjacent bins. The rows of those bins are set aside
and sorted, which gives the exact threshold.
"""

import math
from typing import NamedTuple

import numpy as np

from ...data.dataset import get_matrix_value, subtract_with_tolerance
from ...runtime.kernels import Kernel, compiled_as, jitable, jitable_inline, prefetch, unsigned
from .columns import BinnedColumns
from .description_length import (
    SUM,
    SUM_SQUARES,
    TIE_TOLERANCE_BITS,
    WEIGHT,
    add_row,
    compute_children_bits,
)
from .nodes import PREFETCH_DISTANCE, EncodedSplits, Nodes, compute_row_key
from .sorting import sort_by_key
from .targets import EncodedTarget

#: The side of the rows whose value decides their side.
_UNDECIDED = 2
#: A node of up to `_MAX_EXTRA_BIN_ROWS` rows also sorts this many further bins on each side, since
#: its gain varies much from row to row.
_EXTRA_BINS = 2
_MAX_EXTRA_BIN_ROWS = 1_000


class PartitionWorkspace(NamedTuple):
    """Preallocated buffers of `partition_rows`.

    Attributes
    ----------
    code_sides : ndarray of shape (max_codes,), dtype uint8
        0, 1 or `_UNDECIDED`.
    right_rows : ndarray of shape (max_rows,), dtype int32
    undecided_rows, undecided_values : ndarray of shape (2 * max_rows,), dtypes int32 and float64
    """

    code_sides: np.ndarray
    right_rows: np.ndarray
    undecided_rows: np.ndarray
    undecided_values: np.ndarray


@Kernel
def partition_rows(
    binned: BinnedColumns,
    target: EncodedTarget,
    nodes: Nodes,
    splits: EncodedSplits,
    workspace: PartitionWorkspace,
    children: Nodes,
) -> None:
    """Write the sides of split `i` to nodes `2 * i` and `2 * i + 1` of `children`.

    `children.start` must give the start of each left child. A threshold is searched for unless
    `splits.max_left_value` gives it; the values next to it are written to `splits`.
    """
    code_sides = workspace.code_sides
    for i in range(len(splits.node)):
        node = splits.node[i]
        column = splits.column[i]
        rows = nodes.row_indices[nodes.start[node] : nodes.stop[node]]
        margin = _EXTRA_BINS if len(rows) <= _MAX_EXTRA_BIN_ROWS else 0
        low, high = _resolve_code_sides(binned, splits, i, margin, code_sides)
        out = children.row_indices[children.start[2 * i] :][: len(rows)]
        n_left, n_undecided = _distribute_rows(binned.codes[:, column], rows, workspace, out)

        for j in range(n_undecided):
            row = workspace.undecided_rows[j]
            value = get_matrix_value(binned.matrix, row, binned.columns[column])
            workspace.undecided_values[j] = value
        start = sort_by_key(workspace.undecided_values, workspace.undecided_rows, n_undecided)
        values = workspace.undecided_values[start : start + n_undecided]
        undecided_rows = out[n_left : n_left + n_undecided]
        for j in range(n_undecided):
            undecided_rows[j] = workspace.undecided_rows[start + j]

        # Only the smaller side is summed, with the undecided rows on the right for now.
        total_sums = nodes.sums[node]
        left_sums = children.sums[2 * i]
        right_sums = children.sums[2 * i + 1]
        is_left_smaller = 2 * n_left < len(rows)
        for j in range(len(total_sums)):
            left_sums[j] = right_sums[j] = 0.0
        left_key = sum_rows(
            target,
            out[:n_left] if is_left_smaller else out[n_left:],
            left_sums if is_left_smaller else right_sums,
        )
        if not is_left_smaller:
            left_key ^= nodes.keys[node]
            _subtract_sums(target, total_sums, right_sums, left_sums)

        n_moved = 0
        if math.isnan(splits.max_left_value[i]):
            for j in range(len(total_sums)):
                right_sums[j] = left_sums[j]  # Used as a buffer.
            n_moved = _find_best_cut(
                target, undecided_rows, values, low, high, total_sums, right_sums
            )
        else:
            while n_moved < n_undecided and values[n_moved] <= splits.max_left_value[i]:
                n_moved += 1
        splits.max_left_value[i] = values[n_moved - 1] if n_moved else low
        splits.min_right_value[i] = values[n_moved] if n_moved < n_undecided else high
        left_key ^= sum_rows(target, undecided_rows[:n_moved], left_sums)
        _subtract_sums(target, total_sums, left_sums, right_sums)
        children.stop[2 * i] = children.start[2 * i + 1] = children.start[2 * i] + n_left + n_moved
        children.keys[2 * i] = left_key
        children.keys[2 * i + 1] = left_key ^ nodes.keys[node]


@jitable
def _distribute_rows_in_loop(
    codes: np.ndarray, rows: np.ndarray, workspace: PartitionWorkspace, out: np.ndarray
) -> tuple[int, int]:
    code_sides = workspace.code_sides
    right_rows = workspace.right_rows
    last_index = len(rows) - 1
    n_left = 0
    n_right = 0
    n_undecided = 0
    for i in range(len(rows)):
        prefetch(codes, rows[unsigned(min(i + 2 * PREFETCH_DISTANCE, last_index))])
        row = rows[i]
        side = int(code_sides[unsigned(codes[unsigned(row)])])
        if side == _UNDECIDED:
            workspace.undecided_rows[unsigned(n_undecided)] = row
            n_undecided += 1
        else:  # Branchless: write the row to both sides, and advance only one.
            out[unsigned(n_left)] = row
            right_rows[unsigned(n_right)] = row
            n_left += 1 - side
            n_right += side
    right_out = out[n_left + n_undecided :]
    for i in range(n_right):
        right_out[i] = right_rows[i]
    return n_left, n_undecided


@compiled_as(_distribute_rows_in_loop)
def _distribute_rows(
    codes: np.ndarray, rows: np.ndarray, workspace: PartitionWorkspace, out: np.ndarray
) -> tuple[int, int]:
    """Write the left `rows` to the start of `out`, and the right ones to its end.

    The others go to `workspace.undecided_rows`. Returns the left and the undecided count.
    """
    sides = workspace.code_sides[codes[rows]]
    left_rows, right_rows, undecided_rows = (rows[sides == side] for side in (0, 1, _UNDECIDED))
    out[:] = np.concatenate([left_rows, undecided_rows, right_rows])
    workspace.undecided_rows[: len(undecided_rows)] = undecided_rows
    return len(left_rows), len(undecided_rows)


@jitable
def _sum_rows_in_loop(target: EncodedTarget, rows: np.ndarray, sums: np.ndarray) -> int:
    key = 0
    for row in rows:
        add_row(target, row, sums)
        key ^= compute_row_key(int(row))
    return key


@compiled_as(_sum_rows_in_loop)
def sum_rows(target: EncodedTarget, rows: np.ndarray, sums: np.ndarray) -> int:
    """Add `rows` to `sums`, and return the XOR of their keys."""
    weights = target.weights[rows]
    sums[WEIGHT] += weights.sum()
    if len(target.target_values):
        values = target.target_values[rows]
        sums[SUM] += (weights * values).sum()
        sums[SUM_SQUARES] += (weights * values * values).sum()
    else:
        sums[1:] += np.bincount(target.labels[rows], weights, target.n_classes)
    return int(np.bitwise_xor.reduce(compute_row_key(rows.astype(np.int64))))


@jitable
def _subtract_sums(
    target: EncodedTarget, total_sums: np.ndarray, part_sums: np.ndarray, out: np.ndarray
) -> None:
    """Subtract so that the weight of a class that no row has is exactly 0."""
    for j in range(len(out)):
        if j == WEIGHT or not len(target.target_values):
            out[j] = subtract_with_tolerance(total_sums[j], part_sums[j])
        else:
            out[j] = total_sums[j] - part_sums[j]


@jitable_inline
def _resolve_code_sides(
    binned: BinnedColumns,
    splits: EncodedSplits,
    split_index: int,
    margin: int,
    code_sides: np.ndarray,
) -> tuple[float, float]:
    """Fill `code_sides`, and return the `bin_values` of the two bins next to the threshold.

    Those bins are undecided unless they hold one value, and so are up to `margin` more on each
    side, as far as the next bin of one value. Without a threshold, the result is NaN.
    """
    column = splits.column[split_index]
    offset = binned.bin_offsets[column]
    missing_code = binned.bin_offsets[column + 1] - offset - 1
    left_code = -1
    right_code = missing_code
    for code in range(missing_code, -1, -1):
        side = splits.code_sides[split_index, code]
        code_sides[code] = side != 0
        if code < missing_code and side == 1:
            right_code = code
        if code < missing_code and side == 0:
            left_code = max(left_code, code)
    if not binned.is_numeric[column] or splits.is_coarse[split_index]:
        return math.nan, math.nan
    for code in range(right_code):
        code_sides[code] = 0
    if right_code == missing_code:
        return math.nan, math.nan
    low = binned.bin_values[offset + left_code]
    high = binned.bin_values[offset + right_code]
    for _ in range(margin):
        if math.isnan(low) and left_code > 0:
            left_code -= int(math.isnan(binned.bin_values[offset + left_code - 1]))
        if math.isnan(high) and right_code + 1 < missing_code:
            right_code += int(math.isnan(binned.bin_values[offset + right_code + 1]))
    for code in range(left_code + int(not math.isnan(low)), right_code + int(math.isnan(high))):
        code_sides[code] = _UNDECIDED
    return low, high


@jitable
def _find_best_cut(
    target: EncodedTarget,
    rows: np.ndarray,
    values: np.ndarray,
    low: float,
    high: float,
    total_sums: np.ndarray,
    left_sums: np.ndarray,
) -> int:
    """Return how many of the sorted undecided `rows` go left. `low` and `high` bound `values`.

    `left_sums` starts as the sums of the rows below `rows`, and is overwritten.
    """
    best_data_bits = math.inf
    best_index = 0
    previous_value = low
    for i in range(len(rows) + 1):
        value = values[i] if i < len(rows) else high
        if previous_value < value:  # False at a bound that is NaN.
            data_bits = compute_children_bits(target, total_sums, left_sums, len(left_sums))
            if data_bits < best_data_bits - TIE_TOLERANCE_BITS or best_data_bits == math.inf:
                best_data_bits = data_bits
                best_index = i
        if i < len(rows):
            add_row(target, rows[i], left_sums)
        previous_value = value
    return best_index
