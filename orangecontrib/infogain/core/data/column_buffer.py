"""Decodes one column of a sorted stream (see `presort`) into a buffer of labels and weights."""

from typing import NamedTuple

import numpy as np

from ..runtime.kernels import jitable, jitable_inline, uint32, unsigned
from .dataset import Dataset, Matrix, get_matrix_value, subtract_with_tolerance
from .presort import LOWER_RUN, MISSING_RUN, UPPER_RUN

#: In `ColumnBuffer.sample_indices`: an item for all zeros of one class in a sparse column.
IMPLICIT_ZEROS = -1
_BOUNDARY_BATCH_SIZE = 512


class Samples(NamedTuple):
    """The rows that a stream was built from.

    `row_indices`, `labels` and `weights` are indexed by sample index, and `class_totals` by class.
    """

    matrix: Matrix
    row_indices: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    class_totals: np.ndarray

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> "Samples":
        """Create one sample for each active row of `dataset`."""
        return cls(
            matrix=dataset.features.matrix,
            row_indices=dataset.row_indices,
            labels=dataset.select_active_rows(dataset.labels),
            weights=dataset.select_active_rows(dataset.weights),
            class_totals=dataset.class_totals,
        )


class ColumnBuffer(NamedTuple):
    """One column's non-missing samples in ascending order, and workspace for the threshold search.

    An item is one sample, or several merged samples with the same value and class.

    Attributes
    ----------
    sample_indices, labels : ndarray of int32 of shape (capacity,)
    weights : ndarray of float64 of shape (capacity,)
    can_cut : ndarray of bool of shape (capacity,)
        Whether a threshold may lie immediately before the item.
    class_totals : ndarray of float64 of shape (n_classes,)
        The class weights of the range of items being searched.
    left_totals : ndarray of float64 of shape (n_classes,)
        The class weights to the left of the current threshold.
    left_terms, right_terms : ndarray of float64 of shape (n_classes,)
        Each class's term of the criterion, on each side of the current threshold.
    boundary_indices : ndarray of int32
        A batch of the item indices at which the search updates its sums.
    cumulative_weights : ndarray of float64
        The total weight before each of `boundary_indices`.
    last_item_indices : ndarray of int64 of shape (n_classes,)
        Each class's most recent item, used while merging equal values.
    """

    sample_indices: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    can_cut: np.ndarray
    class_totals: np.ndarray
    left_totals: np.ndarray
    left_terms: np.ndarray
    right_terms: np.ndarray
    boundary_indices: np.ndarray
    cumulative_weights: np.ndarray
    last_item_indices: np.ndarray


def allocate_column_buffer(n_rows: int, n_classes: int) -> ColumnBuffer:
    """Allocate a buffer for a column of up to `n_rows` samples."""
    capacity = n_rows + n_classes + 1
    class_totals, left_totals, left_terms, right_terms = np.empty((4, n_classes))
    return ColumnBuffer(
        sample_indices=np.empty(capacity, np.int32),
        labels=np.empty(capacity, np.int32),
        weights=np.empty(capacity),
        can_cut=np.zeros(capacity, bool),
        class_totals=class_totals,
        left_totals=left_totals,
        left_terms=left_terms,
        right_terms=right_terms,
        boundary_indices=np.empty(_BOUNDARY_BATCH_SIZE, np.int32),
        cumulative_weights=np.empty(_BOUNDARY_BATCH_SIZE),
        last_item_indices=np.empty(n_classes, np.int64),
    )


@jitable_inline
def read_column(
    stream: np.ndarray, offset: int, samples: Samples, buffer: ColumnBuffer
) -> tuple[int, int, int]:
    """Decode the column that starts at `stream[offset]` into `buffer`.

    `buffer.class_totals` is set to the class weights of the non-missing samples.

    Returns
    -------
    column : int
        The column index.
    n_items : int
        The number of items in `buffer`.
    offset : int
        The offset of the next column in `stream`.
    """
    column = ~int(stream[offset]) // 3
    labels = samples.labels
    weights = samples.weights
    class_totals = samples.class_totals
    n_classes = len(class_totals)
    stream_length = len(stream)
    is_sparse = len(samples.matrix.row_offsets) > 0
    # Here `left_totals` accumulates the class weights of the missing values.
    for label in range(n_classes):
        buffer.left_totals[label] = 0.0
    n_items = 0
    n_missing = 0
    zeros_index = -1
    while offset < stream_length and ~int(stream[offset]) // 3 == column:
        run_type = ~int(stream[offset]) % 3
        offset += 1
        if run_type == UPPER_RUN:
            zeros_index = n_items
            n_items += n_classes
        # A dense column lists every sample, so the length of its lower run is known in advance.
        run_length = len(labels) - n_missing if run_type == LOWER_RUN and not is_sparse else 0
        while offset + run_length < stream_length and stream[unsigned(offset + run_length)] >= 0:
            run_length += 1
        run = stream[offset : offset + run_length]
        n_distinct = run_length
        if run_type == LOWER_RUN and not is_sparse:
            n_distinct = _count_distinct_values(run)
        if 2 * n_distinct < run_length:
            n_items = _read_run_merging_ties(run, samples, buffer)
        else:
            _read_run(run, labels, weights, buffer, n_items)
            n_items += run_length
        offset += run_length
        if run_type == MISSING_RUN:
            accumulate_class_counts(buffer, 0, n_items, buffer.left_totals)
            n_missing = n_items
            n_items = 0
    for label in range(n_classes):
        buffer.class_totals[label] = subtract_with_tolerance(
            class_totals[label], buffer.left_totals[label]
        )
    if is_sparse:
        if zeros_index < 0:
            zeros_index = n_items
            n_items += n_classes
        n_non_missing = len(labels) - n_missing
        n_items = _insert_implicit_zeros(buffer, zeros_index, n_items, n_classes, n_non_missing)
    return column, n_items, offset


@jitable_inline
def _read_run(
    run: np.ndarray, labels: np.ndarray, weights: np.ndarray, buffer: ColumnBuffer, start: int
) -> None:
    """Write one item per entry of `run` to `buffer`, from index `start`."""
    sample_indices = buffer.sample_indices[start:]
    can_cut = buffer.can_cut[start:]
    for i in range(len(run)):
        entry = run[i]
        sample_indices[i] = entry >> 1
        can_cut[i] = entry & 1
    item_labels = buffer.labels[start:]
    item_weights = buffer.weights[start:]
    for i in range(len(run)):
        sample_index = uint32(sample_indices[i])
        item_labels[i] = labels[sample_index]
        item_weights[i] = weights[sample_index]


@jitable_inline
def _count_distinct_values(run: np.ndarray) -> int:
    n_distinct = 0
    for i in range(len(run)):
        n_distinct += int(run[i] & 1)
    return n_distinct


@jitable_inline
def _read_run_merging_ties(run: np.ndarray, samples: Samples, buffer: ColumnBuffer) -> int:
    """Write one item per (value, class) pair, to shorten the search. Return the item count."""
    for label in range(len(samples.class_totals)):
        buffer.last_item_indices[label] = -1
    n_items = 0
    value_start = 0  # The first item with the current value.
    for entry in run:  # Branchless, because noisy labels would cause mispredictions.
        sample_index = uint32(entry >> 1)
        label = samples.labels[sample_index]
        value_start += (n_items - value_start) * int(entry & 1)
        last_item = int(buffer.last_item_indices[unsigned(label)])
        next_item = unsigned(n_items)
        buffer.sample_indices[next_item] = sample_index
        buffer.labels[next_item] = label
        buffer.weights[next_item] = 0.0
        buffer.can_cut[next_item] = entry & 1
        is_new_item = int(last_item < value_start)
        item = last_item + (n_items - last_item) * is_new_item
        buffer.last_item_indices[unsigned(label)] = item
        buffer.weights[unsigned(item)] += samples.weights[sample_index]
        n_items += is_new_item
    return n_items


@jitable
def _insert_implicit_zeros(
    buffer: ColumnBuffer, gap_start: int, n_items: int, n_classes: int, n_non_missing: int
) -> int:
    """Write an item for each class that has zeros into the `n_classes` items at `gap_start`.

    The following items are shifted over the unused part of the gap. Returns the new item count.
    """
    for label in range(n_classes):
        buffer.left_totals[label] = 0.0
    accumulate_class_counts(buffer, 0, gap_start, buffer.left_totals)
    accumulate_class_counts(buffer, gap_start + n_classes, n_items, buffer.left_totals)
    item = gap_start
    has_zeros = n_items - n_classes < n_non_missing
    for label in range(n_classes if has_zeros else 0):
        weight = subtract_with_tolerance(buffer.class_totals[label], buffer.left_totals[label])
        if weight > 0:
            buffer.sample_indices[item] = IMPLICIT_ZEROS
            buffer.labels[item] = label
            buffer.weights[item] = weight
            buffer.can_cut[item] = item == gap_start
            item += 1
    for source in range(gap_start + n_classes, n_items):
        buffer.sample_indices[item] = buffer.sample_indices[source]
        buffer.labels[item] = buffer.labels[source]
        buffer.weights[item] = buffer.weights[source]
        buffer.can_cut[item] = buffer.can_cut[source]
        item += 1
    return item


@jitable_inline
def accumulate_class_counts(
    buffer: ColumnBuffer, start: int, stop: int, counts: np.ndarray
) -> None:
    """Add the weights of the items in [`start`, `stop`) to `counts`, shape (n_classes,)."""
    for item in range(start, stop):
        counts[unsigned(buffer.labels[unsigned(item)])] += buffer.weights[unsigned(item)]


@jitable_inline
def get_item_value(buffer: ColumnBuffer, item: int, samples: Samples, column: int) -> float:
    """Return the feature value of the buffer item at index `item`."""
    sample_index = buffer.sample_indices[item]
    if sample_index == IMPLICIT_ZEROS:
        return 0.0
    return get_matrix_value(samples.matrix, samples.row_indices[sample_index], column)
