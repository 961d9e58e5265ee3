"""Search for the binary partition of a column's categories with the minimum impurity."""

from typing import NamedTuple

import numpy as np

from ...runtime.kernels import jitable, jitable_inline
from ...stats.criteria import Criterion, compute_group_impurity, compute_split_impurities
from ...stats.measures import TIE_TOLERANCE

#: With more than two classes, the search is exhaustive for up to this many values.
MAX_EXHAUSTIVE_VALUES = 8
#: Above that, the values are sorted by the proportion of each of this many most frequent classes.
_MAX_ORDERINGS = 8


class CountBuffer(NamedTuple):
    """Preallocated buffers for the class counts of one node.

    Attributes
    ----------
    value_counts : ndarray of shape (n_values, n_classes)
        The class counts of each value.
    branch_counts : ndarray of shape (2, n_classes)
        The class counts of each side of a binary split.
    class_totals : ndarray of shape (2, n_classes)
        Scratch space: row 0 for `splitting`, row 1 for `find_best_grouping`.
    order : ndarray of shape (n_values,), dtype int64
        The indices of the non-empty rows of `value_counts`.
    sort_keys : ndarray of shape (n_values,)
        The sort key of each value.
    is_left : ndarray of shape (n_values,), dtype bool
        Whether each value is in the left group.
    prefetch_sink : ndarray of shape (1,), dtype int64
        Stores the result of a prefetch loop, so that the compiler does not eliminate the loop.
    """

    value_counts: np.ndarray
    branch_counts: np.ndarray
    class_totals: np.ndarray
    order: np.ndarray
    sort_keys: np.ndarray
    is_left: np.ndarray
    prefetch_sink: np.ndarray


def allocate_count_buffer(n_values: int, n_classes: int) -> CountBuffer:
    """Return an uninitialized `CountBuffer`."""
    return CountBuffer(
        value_counts=np.empty((n_values, n_classes)),
        branch_counts=np.empty((2, n_classes)),
        class_totals=np.empty((2, n_classes)),
        order=np.empty(n_values, np.int64),
        sort_keys=np.empty(n_values),
        is_left=np.empty(n_values, np.bool_),
        prefetch_sink=np.empty(1, np.int64),
    )


@jitable_inline
def sum_row(counts: np.ndarray, row: int, n_classes: int) -> float:
    """Return the sum of `counts[row, :n_classes]`."""
    total = 0.0
    for label in range(n_classes):
        total += counts[row, label]
    return total


@jitable
def find_best_grouping(
    buffer: CountBuffer,
    start: int,
    stop: int,
    n_classes: int,
    min_branch_weight: float,
    criterion: Criterion,
) -> bool:
    """Find the best binary partition of the values in `buffer.value_counts[start:stop]`.

    Writes the partition to `buffer.is_left` and its class counts to `buffer.branch_counts`.
    Returns False if no partition gives both sides `min_branch_weight`. For two classes, sorting
    the values by the proportion of one class finds the optimum (Breiman et al., 1984).
    """
    value_counts = buffer.value_counts
    branch_counts = buffer.branch_counts
    order = buffer.order
    remaining_totals = buffer.class_totals[1]
    n_present = 0
    for value in range(start, stop):
        buffer.is_left[value] = False
        if sum_row(value_counts, value, n_classes) > 0:
            order[n_present] = value
            n_present += 1
    if n_present < 2:
        return False
    order = order[:n_present]
    min_impurity = np.inf
    is_exhaustive = n_classes > 2 and n_present <= MAX_EXHAUSTIVE_VALUES
    # Called only to fill in the class totals.
    compute_split_impurities(criterion, value_counts[start:stop], remaining_totals[:n_classes])
    n_orderings = 1 if is_exhaustive or n_classes <= 2 else min(n_classes, _MAX_ORDERINGS)
    for _ in range(n_orderings):
        if not is_exhaustive:
            _sort_by_class_proportion(buffer, order, n_classes, remaining_totals)
        _count_branches(buffer, order, n_classes, False)
        best_step = 0
        for step in range(1, 1 << (n_present - 1) if is_exhaustive else n_present):
            moved_index = step - 1
            sign = 1.0
            if is_exhaustive:
                # A Gray code visits every partition by moving one value at a time.
                moved_index = 0
                while not (step >> moved_index) & 1:
                    moved_index += 1
                gray_code = step ^ (step >> 1)
                sign = 1.0 if (gray_code >> moved_index) & 1 else -1.0
            for label in range(n_classes):
                branch_counts[0, label] += sign * value_counts[order[moved_index], label]
                branch_counts[1, label] -= sign * value_counts[order[moved_index], label]
            left_weight, left_sum = compute_group_impurity(criterion, branch_counts[0][:n_classes])
            right_weight, right_sum = compute_group_impurity(
                criterion, branch_counts[1][:n_classes]
            )
            impurity = (left_sum + right_sum) / (left_weight + right_weight)
            if (
                min(left_weight, right_weight) >= min_branch_weight
                and impurity < min_impurity - TIE_TOLERANCE
            ):
                min_impurity = impurity
                best_step = step
        best_gray_code = best_step ^ (best_step >> 1)
        for i in range(n_present if best_step else 0):
            if is_exhaustive:
                buffer.is_left[order[i]] = ((best_gray_code >> i) & 1) == 1
            else:
                buffer.is_left[order[i]] = i < best_step
    _count_branches(buffer, order, n_classes, True)
    return min_impurity < np.inf


@jitable_inline
def _count_branches(
    buffer: CountBuffer, order: np.ndarray, n_classes: int, use_is_left: bool
) -> None:
    """Fill `buffer.branch_counts`. If `use_is_left` is False, every value goes to the right."""
    for label in range(n_classes):
        buffer.branch_counts[0, label] = buffer.branch_counts[1, label] = 0.0
    for value in order:
        branch = 0 if use_is_left and buffer.is_left[value] else 1
        for label in range(n_classes):
            buffer.branch_counts[branch, label] += buffer.value_counts[value, label]


@jitable_inline
def _sort_by_class_proportion(
    buffer: CountBuffer, order: np.ndarray, n_classes: int, remaining_totals: np.ndarray
) -> None:
    """Shell-sort `order` by the proportion of the largest class in `remaining_totals`.

    That class's total is set to 0, so the next call uses the next largest class.
    """
    sort_label = 0
    for label in range(n_classes):
        if remaining_totals[label] > remaining_totals[sort_label] * (1 + 1e-9):
            sort_label = label
    remaining_totals[sort_label] = 0.0
    keys = buffer.sort_keys
    for value in order:
        value_weight = sum_row(buffer.value_counts, value, n_classes)
        # Rounded, so that equal proportions stay tied regardless of the summation order.
        keys[value] = np.rint(buffer.value_counts[value, sort_label] / value_weight * 1e11)
    gap = len(order)
    while gap > 1:
        gap = max(gap * 4 // 9, 1)
        for i in range(gap, len(order)):
            value = order[i]
            position = i
            while position >= gap:
                previous = order[position - gap]
                if keys[previous] < keys[value] or (
                    keys[previous] == keys[value] and previous < value
                ):
                    break
                order[position] = previous
                position -= gap
            order[position] = value
