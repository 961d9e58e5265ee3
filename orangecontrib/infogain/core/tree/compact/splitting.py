"""Search for the best threshold or category subset in the histogram of one column."""

import math
from typing import NamedTuple

import numpy as np

from ...runtime.kernels import jitable, jitable_inline, unsigned
from .description_length import (
    MISSING_SPLIT_BITS,
    TIE_TOLERANCE_BITS,
    WEIGHT,
    compute_children_bits,
    compute_subset_bits,
    compute_threshold_bits,
)
from .sorting import sort_by_key
from .targets import EncodedTarget

#: The maximum number of category orderings that `find_best_subset` tries.
MAX_ORDERINGS = 8
#: Sort keys are rounded to this many units per 1, so that rounding errors do not break ties.
_KEY_RESOLUTION = 2.0**30


class ColumnHistogram(NamedTuple):
    """The non-empty bins of one column at one node, with the sums of only the classes present.

    Attributes
    ----------
    bin_sums : ndarray of shape (max_codes, max_sums), dtype float64
    codes : ndarray of shape (max_codes,), dtype int64
        The code of each row of `bin_sums`.
    total_sums, left_sums : ndarray of shape (max_sums,), dtype float64
        The sums of the node, and a buffer for those of side 0.
    sort_keys, sort_items : ndarray of shape (2 * max_codes,), dtypes float64 and int32
        Buffers for `sort_by_key`.
    """

    bin_sums: np.ndarray
    codes: np.ndarray
    total_sums: np.ndarray
    left_sums: np.ndarray
    sort_keys: np.ndarray
    sort_items: np.ndarray


@jitable
def find_best_threshold(
    target: EncodedTarget,
    histogram: ColumnHistogram,
    n_bins: int,
    n_sums: int,
    code_sides: np.ndarray,
) -> tuple[float, float]:
    """Find the best cut between bins, and return its data and condition bits.

    The sides are written to `code_sides`, whose last element is that of the missing values. The
    data bits are inf if there is no valid cut.
    """
    bin_sums = histogram.bin_sums
    left_sums = histogram.left_sums
    has_missing = int(histogram.codes[n_bins - 1] == len(code_sides) - 1)
    n_value_bins = n_bins - has_missing
    threshold_bits = compute_threshold_bits(n_value_bins, has_missing > 0)
    best_data_bits = math.inf
    best_condition_bits = 0.0
    best_index = -1
    best_missing_side = 1
    for missing_side in range(1, -has_missing, -1):
        for j in range(n_sums):
            left_sums[j] = bin_sums[n_value_bins, j] if missing_side == 0 else 0.0
        # With the missing values on side 1, a cut after the last bin separates only them.
        for i in range(n_value_bins - 1 + has_missing * missing_side):
            for j in range(n_sums):
                left_sums[j] += bin_sums[i, j]
            data_bits = compute_children_bits(target, histogram.total_sums, left_sums, n_sums)
            condition_bits = threshold_bits
            if i + 1 == n_value_bins:
                condition_bits = min(threshold_bits, MISSING_SPLIT_BITS)
            bits_bound = best_data_bits + best_condition_bits - TIE_TOLERANCE_BITS
            if data_bits + condition_bits < bits_bound:
                best_data_bits = data_bits
                best_condition_bits = condition_bits
                best_missing_side = missing_side
                best_index = i
    for i in range(n_bins):
        side = int(i > best_index) if i < n_value_bins else best_missing_side
        code_sides[unsigned(histogram.codes[i])] = side
    return best_data_bits, best_condition_bits


@jitable
def find_best_subset(
    target: EncodedTarget,
    histogram: ColumnHistogram,
    n_bins: int,
    n_sums: int,
    code_sides: np.ndarray,
) -> tuple[float, float]:
    """Find the best binary partition of the categories, and return its data and condition bits.

    The first pass tries each category against the rest. Each later pass sorts the categories and
    tries every prefix. The partition is written to `code_sides`.
    """
    left_sums = histogram.left_sums
    best_data_bits = math.inf
    best_condition_bits = 0.0
    if n_bins < 4:
        n_orderings = 0
    elif n_sums <= 3:
        n_orderings = 1
    else:
        n_orderings = min(n_sums, MAX_ORDERINGS)
    for ordering in range(n_orderings + 1):
        is_sorted = ordering > 0
        start = 0
        for i in range(n_bins):
            histogram.sort_items[i] = i
        if is_sorted:
            uses_mean_class = ordering == n_orderings and n_orderings > 1
            _fill_sort_keys(histogram, n_bins, n_sums, ordering, uses_mean_class)
            start = sort_by_key(histogram.sort_keys, histogram.sort_items, n_bins)
        order = histogram.sort_items[start:]
        best_index = -1
        for i in range(n_bins if not is_sorted and n_bins > 2 else n_bins - 1):
            for j in range(n_sums):
                prefix_sum = left_sums[j] if is_sorted and i else 0.0
                left_sums[j] = prefix_sum + histogram.bin_sums[unsigned(order[i]), j]
            data_bits = compute_children_bits(target, histogram.total_sums, left_sums, n_sums)
            bits_bound = best_data_bits + best_condition_bits - TIE_TOLERANCE_BITS
            if data_bits < bits_bound:
                condition_bits = compute_subset_bits(n_bins, i + 1 if is_sorted else 1)
                if data_bits + condition_bits < bits_bound:
                    best_data_bits = data_bits
                    best_condition_bits = condition_bits
                    best_index = i
        if best_index >= 0 or not is_sorted:
            for i in range(n_bins):
                side = i > best_index if is_sorted else i != best_index
                code_sides[histogram.codes[order[i]]] = side
    return best_data_bits, best_condition_bits


@jitable_inline
def _fill_sort_keys(
    histogram: ColumnHistogram, n_bins: int, n_sums: int, sum_index: int, uses_mean_class: bool
) -> None:
    """Set each bin's key to its sum at `sum_index` divided by its weight.

    That is the target mean, or the proportion of one class. If `uses_mean_class` is True, the key
    is the mean class index, which is arbitrary but groups similar categories when there are many
    classes.
    """
    bin_sums = histogram.bin_sums
    for i in range(n_bins):
        key = 0.0 if uses_mean_class else bin_sums[i, sum_index]
        if uses_mean_class:
            for class_index in range(1, n_sums):
                key += class_index * bin_sums[i, class_index]
        histogram.sort_keys[i] = int(key / bin_sums[i, WEIGHT] * _KEY_RESOLUTION + 0.25)
