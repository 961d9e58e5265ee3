"""Search for the best split of each column at one node."""

import math
from typing import NamedTuple

import numpy as np

from ...binning.thresholds import compute_threshold, count_split_classes, find_best_cut
from ...data.column_buffer import ColumnBuffer, Samples, get_item_value, read_column
from ...data.dataset import NUMERIC, subtract_with_tolerance
from ...runtime.kernels import jitable, jitable_inline, unsigned
from ...stats.criteria import (
    Criterion,
    compute_class_term,
    compute_split_impurities,
    compute_weighted_impurity,
)
from ...stats.measures import TIE_TOLERANCE, WEKA_EPSILON, compute_chi_squared
from ..methods import MinBranchWeights
from ..structure import Splits
from .encoded_table import EncodedTable, read_table_value
from .grouping import CountBuffer, find_best_grouping, sum_row
from .partition import NodeSamples

#: A gain that is this far below another cannot tie with it.
_DOMINANCE_MARGIN = 1e-9
#: The number of samples whose codes are prefetched together.
_PREFETCH_BATCH_SIZE = 64
#: A node is small if the histogram has this many counts for each of the node's encoded values.
_MIN_BINS_PER_ELEMENT = 2


class CandidateArrays(NamedTuple):
    """The best split of each column. Every array is float64 with shape (n_columns,).

    Attributes
    ----------
    gain : ndarray
        The impurity decrease; NaN if the column has no valid split.
    split_entropy : ndarray
        The entropy of the branch weights, with missing values as one more branch.
    threshold : ndarray
        The threshold of a numeric column.
    n_thresholds : ndarray
        The number of thresholds that were evaluated.
    chi_squared, null_mean, null_variance : ndarray
        The test statistic and its moments under independence. Set only if
        `SplitConfig.compute_significance` is True.
    """

    gain: np.ndarray
    split_entropy: np.ndarray
    threshold: np.ndarray
    n_thresholds: np.ndarray
    chi_squared: np.ndarray
    null_mean: np.ndarray
    null_variance: np.ndarray

    @classmethod
    def allocate_arrays(cls, n_columns: int) -> "CandidateArrays":
        """Return zeroed arrays, with `threshold` set to NaN."""
        candidates = cls._make(np.zeros((len(cls._fields), n_columns)))
        candidates.threshold[:] = np.nan
        return candidates


class SplitConfig(NamedTuple):
    """The method's split search options, in a form that kernels accept."""

    criterion: Criterion
    min_weights: MinBranchWeights
    binary_categorical: bool
    j48_thresholds: bool
    compute_significance: bool
    #: Only the maximum gain is needed, so a column that cannot reach it is not fully evaluated.
    skip_dominated: bool
    n_classes: int  # declared, including those that are absent from a node
    min_gaps: np.ndarray  # per column: the minimum gap between the values around a threshold
    is_excluded: np.ndarray  # per column: whether it is never selected


class NodeData(NamedTuple):
    """The training data of one node."""

    samples: NodeSamples  # labels index the node's class list, which keeps count tables small
    stream: np.ndarray  # the presorted columns
    class_totals: np.ndarray  # the weight of each class in that list
    weight: float


class _SplitContext(NamedTuple):
    """The column and the node that are being evaluated."""

    column: int
    n_classes: int
    node_weight: float
    gain_bound: float  # a lower gain is dominated by an earlier column


@jitable_inline
def find_candidates(
    table: EncodedTable,
    node_data: NodeData,
    max_gain: float,
    config: SplitConfig,
    column_buffer: ColumnBuffer,
    count_buffer: CountBuffer,
    out: CandidateArrays,
) -> None:
    """Write the best split of each column to `out`: first the encoded columns, then the sorted.

    `max_gain` is the gain of a perfect split. With `config.skip_dominated`, the columns after one
    that reaches it are skipped, because they cannot be selected.
    """
    samples = node_data.samples
    stream = node_data.stream
    class_totals = node_data.class_totals
    n_samples = len(samples.row_indices)
    n_classes = len(class_totals)
    n_encoded = len(table.encoded_columns)
    for column in range(len(out.gain)):
        out.gain[column] = np.nan
    # In a small node most bins are empty, so each column clears and counts only its range of codes.
    is_small = _MIN_BINS_PER_ELEMENT * n_samples * n_encoded < table.bin_offsets[-1] * n_classes
    if not is_small:
        _clear_bins(count_buffer.value_counts, 0, table.bin_offsets[-1], n_classes)
    for batch_start in range(
        0, 0 if is_small or not n_encoded else n_samples, _PREFETCH_BATCH_SIZE
    ):
        batch_stop = min(batch_start + _PREFETCH_BATCH_SIZE, n_samples)
        _count_codes(table, samples, batch_start, batch_stop, count_buffer)

    stream_samples = Samples(
        matrix=table.matrix,
        row_indices=samples.row_indices,
        labels=samples.labels,
        weights=samples.weights,
        class_totals=class_totals,
    )
    bin_samples = Samples(
        matrix=table.bin_values,
        row_indices=table.bin_indices,
        labels=samples.labels,
        weights=samples.weights,
        class_totals=class_totals,
    )
    encoded_index = 0
    stream_offset = 0
    gain_bound = -np.inf
    max_column = len(out.gain)
    while encoded_index < n_encoded or stream_offset < len(stream):
        # A categorical column is read into value_counts[bin_start:bin_stop], and a numeric column
        # into the first `n_items` items of `column_buffer`.
        bin_start = bin_stop = n_items = 0
        item_samples = bin_samples if encoded_index < n_encoded else stream_samples
        if encoded_index < n_encoded:
            column = table.encoded_columns[encoded_index]
            bin_start = table.bin_offsets[encoded_index]
            bin_stop = missing_bin = table.bin_offsets[encoded_index + 1] - 1
            if is_small:
                bin_start, bin_stop = _count_code_range(
                    table, samples, encoded_index, n_classes, count_buffer.value_counts
                )
            encoded_index += 1
            if bin_stop - bin_start < 2:
                continue
            if table.n_values[column] == NUMERIC:
                n_items = _read_histogram(
                    count_buffer, bin_start, bin_stop, missing_bin, class_totals, column_buffer
                )
                bin_stop = bin_start
        else:
            column, n_items, stream_offset = read_column(
                stream, stream_offset, item_samples, column_buffer
            )
            if column > max_column:
                break
            if table.n_values[column] != NUMERIC:
                bin_stop = _count_values(
                    column_buffer, n_items, n_classes, count_buffer.value_counts
                )
        context = _SplitContext(
            column=column, n_classes=n_classes, node_weight=node_data.weight, gain_bound=gain_bound
        )
        if bin_stop > bin_start:
            _find_categorical_split(count_buffer, bin_start, bin_stop, context, config, out)
        elif n_items > 1:
            _find_threshold_split(
                column_buffer, n_items, item_samples, count_buffer, context, config, out
            )
        gain = out.gain[column]
        if config.skip_dominated and gain > gain_bound and not config.is_excluded[column]:
            gain_bound = max(gain_bound, gain - _DOMINANCE_MARGIN)
            if gain >= max_gain - TIE_TOLERANCE / 10:
                encoded_index = n_encoded
                max_column = column


@jitable_inline
def _clear_bins(value_counts: np.ndarray, start: int, stop: int, n_classes: int) -> None:
    for label in range(n_classes):
        for bin_index in range(start, stop):
            value_counts[unsigned(bin_index), label] = 0.0


@jitable_inline
def _count_code_range(
    table: EncodedTable,
    samples: NodeSamples,
    encoded_index: int,
    n_classes: int,
    value_counts: np.ndarray,
) -> tuple[int, int]:
    """Return the range of one column's bins that holds the non-missing `samples`.

    If it has several bins, they and the missing value bin are counted. The others are undefined.
    """
    codes = table.codes[:, encoded_index]
    offset = table.bin_offsets[encoded_index]
    missing_bin = table.bin_offsets[encoded_index + 1] - 1
    start = missing_bin
    stop = 0
    for row in samples.row_indices:
        bin_index = offset + codes[unsigned(row)]
        start = min(start, bin_index)
        stop = max(stop, bin_index + 1 if bin_index != missing_bin else 0)
    if stop - start >= 2:
        _clear_bins(value_counts, start, stop, n_classes)
        _clear_bins(value_counts, missing_bin, missing_bin + 1, n_classes)
        for i in range(len(samples.row_indices)):
            bin_index = offset + codes[unsigned(samples.row_indices[i])]
            value_counts[unsigned(bin_index), unsigned(samples.labels[i])] += samples.weights[i]
    return start, stop


@jitable_inline
def _count_codes(
    table: EncodedTable, samples: NodeSamples, start: int, stop: int, count_buffer: CountBuffer
) -> None:
    """Add the samples in [start, stop) to the histograms of all encoded columns."""
    # A separate prefetch loop overlaps the cache misses instead of serializing them.
    checksum = 0
    bin_offsets = table.bin_offsets
    for i in range(start, stop):
        codes = table.codes[unsigned(samples.row_indices[unsigned(i)])]
        checksum += int(codes[0]) + int(codes[-1])
    count_buffer.prefetch_sink[0] = checksum
    for i in range(start, stop):
        codes = table.codes[unsigned(samples.row_indices[unsigned(i)])]
        label = samples.labels[unsigned(i)]
        weight = samples.weights[unsigned(i)]
        for encoded_index in range(len(codes)):
            bin_index = unsigned(bin_offsets[encoded_index] + codes[encoded_index])
            count_buffer.value_counts[bin_index, unsigned(label)] += weight


@jitable_inline
def _read_histogram(
    count_buffer: CountBuffer,
    bin_start: int,
    bin_stop: int,
    missing_bin: int,
    class_totals: np.ndarray,
    column_buffer: ColumnBuffer,
) -> int:
    """Fill `column_buffer` from an encoded column's histogram, in the format of `read_column`.

    Returns the number of items.
    """
    value_counts = count_buffer.value_counts
    n_classes = len(class_totals)
    n_present = 0
    n_items = 0
    for bin_index in range(bin_start, bin_stop):
        count_buffer.order[unsigned(n_present)] = bin_index
        n_present += int(sum_row(value_counts, unsigned(bin_index), n_classes) > 0)
    for bin_index in count_buffer.order[:n_present]:
        first_item = n_items
        for label in range(n_classes):
            weight = value_counts[unsigned(bin_index), label]
            item = unsigned(n_items)
            column_buffer.sample_indices[item] = bin_index
            column_buffer.labels[item] = label
            column_buffer.weights[item] = weight
            column_buffer.can_cut[item] = n_items == first_item
            n_items += int(weight > 0)
    for label in range(n_classes):
        column_buffer.class_totals[label] = subtract_with_tolerance(
            class_totals[label], value_counts[missing_bin, label]
        )
    return n_items


@jitable_inline
def _count_values(
    column_buffer: ColumnBuffer, n_items: int, n_classes: int, value_counts: np.ndarray
) -> int:
    """Fill one row of `value_counts` per distinct value, and return the number of values."""
    value_index = -1
    for item in range(n_items):
        if column_buffer.can_cut[item]:
            value_index += 1
            for label in range(n_classes):
                value_counts[value_index, label] = 0.0
        value_counts[value_index, column_buffer.labels[item]] += column_buffer.weights[item]
    return value_index + 1


@jitable_inline
def _forbid_narrow_cuts(
    column_buffer: ColumnBuffer, n_items: int, samples: Samples, column: int, min_gap: float
) -> None:
    """Clear `can_cut` between adjacent values that differ by at most `min_gap`."""
    previous_value = get_item_value(column_buffer, 0, samples, column)
    for item in range(1, n_items):
        if column_buffer.can_cut[item]:
            value = get_item_value(column_buffer, item, samples, column)
            column_buffer.can_cut[item] = previous_value + min_gap < value
            previous_value = value


@jitable_inline
def _find_threshold_split(
    column_buffer: ColumnBuffer,
    n_items: int,
    samples: Samples,
    count_buffer: CountBuffer,
    context: _SplitContext,
    config: SplitConfig,
    out: CandidateArrays,
) -> None:
    column = context.column
    n_classes = context.n_classes
    if config.min_gaps[column] > 0:
        _forbid_narrow_cuts(column_buffer, n_items, samples, column, config.min_gaps[column])
    min_weight = config.min_weights.binary_branch
    tolerance = TIE_TOLERANCE
    if config.j48_thresholds:
        non_missing_weight = 0.0
        for label in range(n_classes):
            non_missing_weight += column_buffer.class_totals[label]
        j48_min_weight = 0.1 * non_missing_weight / config.n_classes
        min_weight = min_weight if j48_min_weight <= min_weight else min(j48_min_weight, 25.0)
        tolerance = WEKA_EPSILON * context.node_weight / non_missing_weight
    cut_item, n_thresholds = find_best_cut(
        column_buffer, 0, n_items, n_classes, min_weight - WEKA_EPSILON, tolerance, config.criterion
    )
    if cut_item < 0:
        return
    branch_counts = count_buffer.branch_counts
    count_split_classes(column_buffer, 0, cut_item, n_items, branch_counts, n_classes)
    _score_split(
        branch_counts, count_buffer, context, config.criterion, config.compute_significance, out
    )
    out.n_thresholds[column] = n_thresholds
    if config.j48_thresholds:
        out.gain[column] -= math.log2(n_thresholds) / context.node_weight
    if out.gain[column] >= context.gain_bound:
        out.threshold[column] = compute_threshold(column_buffer, cut_item, samples, column)


@jitable_inline
def _find_categorical_split(
    count_buffer: CountBuffer,
    bin_start: int,
    bin_stop: int,
    context: _SplitContext,
    config: SplitConfig,
    out: CandidateArrays,
) -> None:
    min_weights = config.min_weights
    criterion = config.criterion
    n_present = n_large_enough = n_below_min = n_below_binary_min = 0
    for bin_index in range(bin_start, bin_stop):
        weight = sum_row(count_buffer.value_counts, unsigned(bin_index), context.n_classes)
        is_present = int(weight > 0)
        n_present += is_present
        n_large_enough += is_present & int(weight > min_weights.two_branches - WEKA_EPSILON)
        n_below_min += is_present & int(weight < min_weights.every_branch - WEKA_EPSILON)
        n_below_binary_min += is_present & int(weight < min_weights.binary_branch - WEKA_EPSILON)
    if n_present < 2 or (not config.binary_categorical and (n_large_enough < 2 or n_below_min > 0)):
        return
    # A binary split keeps the significance of the multiway split, which accounts for the search
    # over all groupings.
    value_counts = count_buffer.value_counts[bin_start:bin_stop]
    _score_split(value_counts, count_buffer, context, criterion, config.compute_significance, out)
    if not config.binary_categorical or (n_present == 2 and n_below_binary_min == 0):
        return
    # The multiway gain is an upper bound on the gain of any grouping.
    can_be_best = out.gain[context.column] >= context.gain_bound
    out.gain[context.column] = np.nan
    min_weight = min_weights.binary_branch - WEKA_EPSILON
    if can_be_best and find_best_grouping(
        count_buffer, bin_start, bin_stop, context.n_classes, min_weight, criterion
    ):
        _score_split(count_buffer.branch_counts, count_buffer, context, criterion, False, out)


@jitable_inline
def _score_split(
    branch_counts: np.ndarray,
    count_buffer: CountBuffer,
    context: _SplitContext,
    criterion: Criterion,
    compute_significance: bool,
    out: CandidateArrays,
) -> None:
    """Write the scores of the split with the class counts `branch_counts` to `out`.

    The gain is computed on the non-missing rows and scaled by their fraction of the weight. In
    the split entropy, the missing values count as one more branch.
    """
    column = context.column
    weight = context.node_weight
    class_totals = count_buffer.class_totals[0][: context.n_classes]
    non_missing_weight, impurity_before, impurity_after, branch_terms = compute_split_impurities(
        criterion, branch_counts, class_totals
    )
    missing_weight = subtract_with_tolerance(weight, non_missing_weight)
    branch_terms += compute_class_term(criterion, missing_weight)
    out.gain[column] = non_missing_weight / weight * (impurity_before - impurity_after)
    out.split_entropy[column] = compute_weighted_impurity(criterion, weight, branch_terms) / weight
    if compute_significance:
        chi_squared, null_mean, null_variance = compute_chi_squared(
            branch_counts, class_totals, non_missing_weight
        )
        out.chi_squared[column] = chi_squared
        out.null_mean[column] = null_mean
        out.null_variance[column] = null_variance


@jitable
def write_split_categories(
    table: EncodedTable,
    node_data: NodeData,
    config: SplitConfig,
    count_buffer: CountBuffer,
    splits: Splits,
    node: int,
) -> None:
    """Find the best grouping of the split column of `node`, and write it to `splits.categories`.

    The group with the lower weight is stored, so values absent from the node take the heavier
    branch.
    """
    column = splits.feature[node]
    n_classes = len(node_data.class_totals)
    n_values = table.n_values[column]
    samples = node_data.samples
    value_counts = count_buffer.value_counts
    for value in range(n_values):
        for label in range(n_classes):
            value_counts[value, label] = 0.0
    for i in range(len(samples.row_indices)):
        code = read_table_value(table, samples.row_indices[i], column)
        if code == code:
            value_counts[unsigned(int(code)), unsigned(samples.labels[i])] += samples.weights[i]
    # A manual split may have no grouping that satisfies the minimum weight; retry without it.
    for min_weight in (config.min_weights.binary_branch - WEKA_EPSILON, 0.0):
        if find_best_grouping(count_buffer, 0, n_values, n_classes, min_weight, config.criterion):
            break
    left_weight = sum_row(count_buffer.branch_counts, 0, n_classes)
    right_weight = sum_row(count_buffer.branch_counts, 1, n_classes)
    is_left_lighter = left_weight <= right_weight * (1 + 1e-9)
    for value in range(n_values):
        is_present = sum_row(value_counts, value, n_classes) > 0
        if is_present and count_buffer.is_left[value] == is_left_lighter:
            splits.categories[splits.category_start[node] + splits.n_categories[node]] = value
            splits.n_categories[node] += 1
