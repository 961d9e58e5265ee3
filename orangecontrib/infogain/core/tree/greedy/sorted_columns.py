"""Presorted columns, whose order is preserved by a stable partition at every split.

`data.presort` defines the stream format.
"""

from typing import NamedTuple

import numpy as np

from ...data.dataset import Features
from ...data.presort import build_sorted_stream, split_column_blocks
from ...runtime.kernels import jitable, jitable_inline, unsigned
from ...runtime.parallel import ProgressCallback, map_parallel
from ..structure import NO_BRANCH
from .partition import Partition


class StreamWidth(NamedTuple):
    """The number of stream entries per row."""

    n_columns: int
    entries_per_row: np.ndarray  # shape (n_rows,) for a sparse matrix; empty for a dense one


def presort_columns(
    features: Features, columns: np.ndarray, row_indices: np.ndarray, progress: ProgressCallback
) -> list[np.ndarray]:
    """Return the sorted stream of `columns` for `row_indices`, one chunk per block of columns."""
    blocks = split_column_blocks(features, columns) if len(columns) else []
    return map_parallel(
        lambda block: build_sorted_stream(features, block, row_indices), blocks, progress
    )


@jitable_inline
def compute_stream_capacity(width: StreamWidth, row_indices: np.ndarray) -> int:
    """Return the maximum stream length for `row_indices`, plus padding for branchless writes."""
    n_entries = len(row_indices) * width.n_columns
    if len(width.entries_per_row):
        n_entries = 0
        for row in row_indices:
            n_entries += width.entries_per_row[unsigned(row)]
    max_markers = min(n_entries, 3 * width.n_columns)
    return n_entries + max_markers + 2


class StreamWriter(NamedTuple):
    """The output buffer for the streams of a node's children, and each branch's write state."""

    stream: np.ndarray
    cursor: np.ndarray  # per branch: the next write offset, or -1 if the child is not splittable
    last_group: np.ndarray  # per branch: the group of equal values that was written last
    active_branches: np.ndarray  # the branches with a non-negative cursor


@jitable_inline
def partition_stream(
    source: np.ndarray, partition: Partition, writer: StreamWriter, scratch_offset: int
) -> None:
    """Write the stream of each splittable child. The order is preserved, so no sort is needed.

    `scratch_offset` is an unused index in `writer.stream` that receives discarded writes.
    """
    n_active = 0
    for branch in range(len(partition.n_samples)):
        writer.last_group[branch] = -1
        writer.active_branches[n_active] = branch
        n_active += int(writer.cursor[branch] >= 0)
    if n_active and len(partition.n_samples) == 2:
        left_stop, right_stop = _partition_binary(source, partition, writer, scratch_offset)
        writer.cursor[0] = left_stop
        writer.cursor[1] = right_stop
    elif n_active:
        _partition_multiway(source, partition, writer, n_active)


@jitable_inline
def _partition_multiway(
    source: np.ndarray, partition: Partition, writer: StreamWriter, n_active: int
) -> None:
    # Groups of equal values are numbered consecutively across all runs.
    marker = group = run_first_group = 0
    for entry in source:
        if entry < 0:
            marker = int(entry)
            run_first_group = group + 1
            continue
        group += int(entry & 1)
        branch = partition.branch[unsigned(entry >> 1)]
        position = partition.position[unsigned(entry >> 1)]
        if branch == NO_BRANCH:
            for active_branch in writer.active_branches[:n_active]:
                sample_index = partition.n_non_missing[active_branch] + position
                _append_entry(writer, active_branch, sample_index, group, marker, run_first_group)
        elif writer.cursor[unsigned(branch)] >= 0:
            _append_entry(writer, branch, position, group, marker, run_first_group)


@jitable
def _partition_binary(
    source: np.ndarray, partition: Partition, writer: StreamWriter, scratch_offset: int
) -> tuple[int, int]:
    """Partition a stream between two children, and return the end offsets of their streams.

    This fast path is branchless: it writes each entry to both children, and advances only the
    cursor of a child that receives the sample.
    """
    branches = partition.branch
    positions = partition.position
    stream = writer.stream
    left_missing_offset = partition.n_non_missing[0]
    right_missing_offset = partition.n_non_missing[1]
    is_left_active = int(writer.cursor[0] >= 0)
    is_right_active = int(writer.cursor[1] >= 0)
    left_cursor = int(writer.cursor[0]) if is_left_active else scratch_offset
    right_cursor = int(writer.cursor[1]) if is_right_active else scratch_offset
    left_run_start = right_run_start = -1
    is_left_new = is_right_new = 0
    for entry in source:
        if entry < 0:  # A marker overwrites the previous marker if that run is empty.
            left_cursor -= int(left_cursor == left_run_start)
            right_cursor -= int(right_cursor == right_run_start)
            stream[left_cursor] = stream[right_cursor] = entry
            left_cursor += is_left_active
            right_cursor += is_right_active
            left_run_start = left_cursor if is_left_active else -1
            right_run_start = right_cursor if is_right_active else -1
            continue
        branch = branches[unsigned(entry >> 1)]
        position = int(positions[unsigned(entry >> 1)])
        is_left_new |= int(entry & 1)
        is_right_new |= int(entry & 1)
        is_missing = int(branch == NO_BRANCH)
        left_sample_index = position + is_missing * left_missing_offset
        right_sample_index = position + is_missing * right_missing_offset
        stream[unsigned(left_cursor)] = 2 * left_sample_index + is_left_new
        stream[unsigned(right_cursor)] = 2 * right_sample_index + is_right_new
        goes_left = is_left_active & int(branch != 1)
        goes_right = is_right_active & int(branch != 0)
        left_cursor += goes_left
        right_cursor += goes_right
        is_left_new &= ~goes_left
        is_right_new &= ~goes_right
    left_cursor -= int(left_cursor == left_run_start)
    right_cursor -= int(right_cursor == right_run_start)
    return left_cursor, right_cursor


@jitable_inline
def _append_entry(
    writer: StreamWriter,
    branch: int,
    sample_index: int,
    group: int,
    marker: int,
    run_first_group: int,
) -> None:
    """Append an entry to the stream of `branch`, preceded by `marker` if it starts a run."""
    branch_index = unsigned(branch)
    offset = writer.cursor[branch_index]
    if writer.last_group[branch_index] < run_first_group:
        writer.stream[unsigned(offset)] = marker
        offset += 1
    is_new_value = int(writer.last_group[branch_index] != group)
    writer.stream[unsigned(offset)] = 2 * sample_index + is_new_value
    writer.cursor[branch_index] = offset + 1
    writer.last_group[branch_index] = group
