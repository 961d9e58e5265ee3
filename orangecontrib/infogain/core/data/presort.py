"""Sorts columns once into a compact stream, which discretization and tree growing both read.

A stream is an int32 array of runs. A run starts with the negative marker
`~(3 * column + run_type)`. Each following entry is `2 * sample_index + is_new_value`, where
`sample_index` indexes the array of rows that was sorted, and `is_new_value` is 1 if the value
differs from the previous one.

A column has up to three runs, in this order: `MISSING_RUN`, `LOWER_RUN`, `UPPER_RUN`. The zeros of
a sparse column are implicit, and lie between its lower and upper runs. A dense column has all its
non-missing values in the lower run.
"""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.kernels import Kernel, jitable_inline, unsigned
from ..runtime.parallel import N_THREADS, split_range_by_cost
from ..runtime.ragged import compute_lengths, compute_offsets, concatenate_ranges
from .dataset import Features, Matrix, get_dense_value

MISSING_RUN, LOWER_RUN, UPPER_RUN = range(3)


class _ColumnBlock(NamedTuple):
    """The concatenated values of several columns, and keys that approximately sort each column."""

    columns: np.ndarray
    offsets: np.ndarray  # Where each column starts in the three arrays below.
    values: np.ndarray
    sample_indices: np.ndarray  # Empty if dense, where the position is the sample index.
    keys: np.ndarray
    position_bits: int  # The number of low bits of a key that hold the position in the column.


def split_column_blocks(features: Features, columns: np.ndarray) -> list[np.ndarray]:
    """Split `columns` into blocks that fit in the CPU cache and spread over the threads."""
    costs = features.estimate_column_costs(columns)
    budget = min(max(costs.sum() // N_THREADS + 1, 1 << 15), 1 << 16)
    return [columns[start:stop] for start, stop in split_range_by_cost(costs, budget)]


def build_sorted_stream(features: Features, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the stream of `columns` for the row indices `rows`, which ascend and may repeat."""
    job_size = features.n_elements
    if features.is_sparse:
        values, sample_indices, offsets = _gather_sparse_columns(features, columns, rows)
    else:
        values = np.empty(len(columns) * len(rows))
        sample_indices = np.empty(0, np.int32)
        offsets = np.arange(len(columns) + 1, dtype=np.int64) * len(rows)
        _gather_dense_columns(features.matrix, columns, rows, values, job_size=job_size)

    # NumPy's sort is three times as fast as its argsort. So a key packs a value's leading bits with
    # its position, and the few values whose leading bits tie are reordered afterwards.
    column_bits = len(columns).bit_length()
    position_bits = int(compute_lengths(offsets).max()).bit_length()
    keys = np.empty(len(values), np.int64)
    value_bits = values.view(np.int64)
    _pack_sort_keys(value_bits, offsets, column_bits, position_bits, keys, job_size=job_size)
    if features.is_sparse:
        keys.sort()
    else:
        keys.reshape(len(columns), -1).sort()

    stream = np.empty(len(values) + 3 * len(columns), np.int32)
    block = _ColumnBlock(
        columns=columns,
        offsets=offsets,
        values=values,
        sample_indices=sample_indices,
        keys=keys,
        position_bits=position_bits,
    )
    n_written = 0
    length = 0
    while True:
        n_written, length = _write_runs(block, n_written, stream, length, job_size=job_size)
        if n_written == len(columns):
            return stream[:length]
        # The next column has too many tied keys for insertion sort.
        span = slice(offsets[n_written], offsets[n_written + 1])
        keys[span] = np.argsort(values[span])


def _gather_sparse_columns(
    features: Features, columns: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the nonzero values of `columns` in `rows`, their sample indices and column offsets."""
    csc = features.csc_matrix
    lengths = csc.indptr[columns + 1] - csc.indptr[columns]
    entry_indices = concatenate_ranges(csc.indptr[columns], lengths)
    offsets = compute_offsets(lengths)
    entry_rows = csc.indices[entry_indices].astype(np.int32, copy=False)
    samples_per_row = np.bincount(rows, minlength=features.n_rows)
    if (samples_per_row == 1).all():
        return csc.data[entry_indices], entry_rows, offsets
    repeats = samples_per_row[entry_rows]
    sample_starts = compute_offsets(samples_per_row)[entry_rows]
    sample_indices = concatenate_ranges(sample_starts, repeats).astype(np.int32)
    values = np.repeat(csc.data[entry_indices], repeats)
    return values, sample_indices, compute_offsets(repeats)[offsets]


@Kernel
def _gather_dense_columns(
    matrix: Matrix, columns: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    for index in range(len(columns)):
        column = columns[index]
        column_values = out[index * len(rows) :]
        for sample_index in range(len(rows)):
            column_values[sample_index] = get_dense_value(matrix, rows[sample_index], column)


@Kernel
def _pack_sort_keys(
    value_bits: np.ndarray,
    offsets: np.ndarray,
    column_bits: int,
    position_bits: int,
    keys: np.ndarray,
) -> None:
    """Write `keys` that sort by column, then by truncated value with NaN last, then by position."""
    magnitude_mask = 0x7FFFFFFFFFFFFFFF
    infinity_bits = 0x7FF0000000000000
    n_dropped_bits = column_bits + position_bits + 1
    for index in range(len(offsets) - 1):
        start = int(offsets[index])
        base = (index << (63 - column_bits)) + (1 << (62 - column_bits))
        for position in range(int(offsets[index + 1]) - start):
            bits = int(value_bits[unsigned(start + position)])
            magnitude = bits & magnitude_mask
            signed_magnitude = -magnitude if bits < 0 else magnitude
            value_key = magnitude_mask if magnitude > infinity_bits else signed_magnitude
            key = base + ((value_key >> n_dropped_bits) << position_bits) + position
            keys[unsigned(start + position)] = key


@Kernel
def _write_runs(
    block: _ColumnBlock, n_written: int, stream: np.ndarray, length: int
) -> tuple[int, int]:
    """Append the runs of `block.columns[n_written:]` to `stream[:length]`.

    Stops early at a column that insertion sort cannot finish. Returns the updated `n_written` and
    `length`.
    """
    columns = block.columns
    offsets = block.offsets
    sample_indices = block.sample_indices
    is_sparse = len(sample_indices) > 0
    position_mask = (1 << block.position_bits) - 1
    for index in range(n_written, len(columns)):
        start = offsets[index]
        n_values = offsets[index + 1] - offsets[index]
        values = block.values[start:]
        keys = block.keys[start:]
        initial_length = length
        n_non_missing = n_values
        while n_non_missing > 0 and math.isnan(values[keys[n_non_missing - 1] & position_mask]):
            n_non_missing -= 1
        while True:
            length = initial_length
            upper_start = n_non_missing
            is_sorted = True
            while (
                is_sparse and upper_start > 0 and values[keys[upper_start - 1] & position_mask] > 0
            ):
                upper_start -= 1
            for run_type in range(3):
                if run_type == MISSING_RUN:
                    run = keys[n_non_missing:n_values]
                elif run_type == LOWER_RUN:
                    run = keys[0:upper_start]
                else:
                    run = keys[upper_start:n_non_missing]
                if len(run):
                    stream[length] = ~(3 * columns[index] + run_type)
                    is_sorted &= _write_run(run, position_mask, values, stream[length + 1 :])
                    length += 1 + len(run)
                # In a sparse column, replace the positions with sample indices.
                for i in range(length - len(run), length if is_sparse else 0):
                    stream[i] = 2 * sample_indices[start + (stream[i] >> 1)] + (stream[i] & 1)
            if is_sorted:
                break
            if not _insertion_sort_ties(values, keys[:n_non_missing], position_mask):
                return index, initial_length
    return len(columns), length


@jitable_inline
def _write_run(
    keys: np.ndarray, position_mask: int, values: np.ndarray, entries: np.ndarray
) -> bool:
    """Write `entries` with positions as sample indices. Return whether the values were sorted."""
    previous_key = -1
    is_sorted = True
    for i in range(len(keys)):
        key = int(keys[i])
        # The values are needed only if the leading bits tie. Otherwise the mask is 0, so that
        # `values[0]` is read twice, which avoids a branch.
        lookup_mask = position_mask & -int((key ^ previous_key) & ~position_mask == 0)
        value = values[unsigned(key & lookup_mask)]
        previous_value = values[unsigned(previous_key & lookup_mask)]
        is_new_value = int((lookup_mask == 0) | (value != previous_value))
        entries[i] = 2 * (key & position_mask) + is_new_value
        is_sorted &= not value < previous_value
        previous_key = key
    return is_sorted


@jitable_inline
def _insertion_sort_ties(values: np.ndarray, keys: np.ndarray, position_mask: int) -> bool:
    """Sort the keys with equal leading bits by value. Return False if that takes too many moves."""
    remaining_moves = 8 * len(keys) + 64
    for i in range(1, len(keys)):
        key = keys[i]
        j = i
        while j > 0 and (key ^ keys[unsigned(j - 1)]) & ~position_mask == 0:
            previous_value = values[unsigned(keys[j - 1] & position_mask)]
            if previous_value <= values[unsigned(key & position_mask)]:
                break
            keys[j] = keys[j - 1]
            j -= 1
            keys[j] = key
            remaining_moves -= 1
        if remaining_moves < 0:
            return False
    return True
