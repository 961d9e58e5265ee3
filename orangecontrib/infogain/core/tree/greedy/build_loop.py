"""The main loop of greedy growth: pop a node, select its split and create its children."""

from typing import NamedTuple

import numpy as np

from ...data.column_buffer import ColumnBuffer
from ...data.dataset import NUMERIC
from ...runtime.kernels import LargeKernel, jitable_inline
from ...stats.criteria import compute_group_impurity
from ..structure import LEAF, NodeStatus
from .encoded_table import EncodedTable
from .grouping import CountBuffer
from .nodes import (
    BUFFER_INDEX,
    DEPTH,
    FREE_SAMPLE_OFFSET,
    FREE_STREAM_OFFSET,
    MAX_SAMPLES,
    MISSING_LIMIT_REACHED,
    N_CATEGORIES,
    N_NODES,
    NODE,
    SAMPLE_START,
    SAMPLE_STOP,
    SPLITTABLE,
    STREAM_START,
    STREAM_STOP,
    UNCOUNTED,
    NodeArrays,
    NodeStack,
    count_classes,
    get_sample_buffer,
    get_samples_and_stream,
    make_leaf,
    update_node_status,
)
from .partition import Partition, compute_partition, scatter_samples, slice_partition, slice_samples
from .regression import (
    RegressionTarget,
    assign_soft_labels,
    gather_target_ranks,
    gather_target_values,
)
from .sorted_columns import StreamWidth, StreamWriter, compute_stream_capacity, partition_stream
from .split_selection import CandidateScores, SelectionConfig, select_best_split
from .splitting import (
    CandidateArrays,
    NodeData,
    SplitConfig,
    find_candidates,
    write_split_categories,
)

#: The return codes of `run_build_loop`. The last five name the buffer that must be enlarged.
(
    DONE,
    PAUSED,
    NODE_BUFFER_FULL,
    CLASS_BUFFER_FULL,
    CATEGORY_BUFFER_FULL,
    SAMPLE_BUFFER_FULL,
    STREAM_BUFFER_FULL,
) = range(7)
#: The rows of `Workspace.branch_buffer`: each child's first sample, and the arrays of a
#: `StreamWriter`.
_SAMPLE_OFFSETS, _STREAM_CURSOR, _LAST_GROUP, _ACTIVE_BRANCHES, N_BRANCH_FIELDS = range(5)
_MANUAL_SPLIT = int(NodeStatus.MANUAL_SPLIT)


class BuildConfig(NamedTuple):
    """The read-only inputs of `run_build_loop`."""

    table: EncodedTable
    regression_target: RegressionTarget
    stream_width: StreamWidth
    split_config: SplitConfig
    selection_config: SelectionConfig
    max_depth: int
    evaluate_only: bool  # stop after scoring the root's candidates, even if it is not splittable
    max_batch_elements: int  # the number of elements to read before returning PAUSED


class Workspace(NamedTuple):
    """Preallocated buffers for processing one node."""

    column_buffer: ColumnBuffer
    count_buffer: CountBuffer
    candidates: CandidateArrays
    candidate_scores: CandidateScores
    partition: Partition
    class_buffers: tuple[np.ndarray, np.ndarray]  # for `count_classes`
    branch_buffer: np.ndarray  # int64, shape (N_BRANCH_FIELDS, max_branches + 1)
    target_buffer: np.ndarray  # regression only: a target value or rank per row
    rank_statistics: np.ndarray  # regression only: the Kruskal-Wallis statistic per column


@LargeKernel
def run_build_loop(
    config: BuildConfig, nodes: NodeArrays, stack: NodeStack, workspace: Workspace
) -> int:
    """Process nodes until `stack` is empty, the batch ends or a buffer is full.

    Returns `DONE`, `PAUSED` or a `*_BUFFER_FULL` code. A node that filled a buffer stays on the
    stack, and the next call resumes with the split that was already selected for it.
    """
    splits = nodes.splits
    table = config.table
    n_elements_read = 0
    while stack.size[0]:
        if n_elements_read > config.max_batch_elements:
            return PAUSED
        max_new_categories = len(workspace.count_buffer.order)
        if nodes.counters[N_CATEGORIES] + max_new_categories > len(splits.categories):
            return CATEGORY_BUFFER_FULL
        record = stack.records[stack.size[0] - 1]
        node = record[NODE]
        samples, stream = get_samples_and_stream(stack, record)
        n_samples = len(samples.row_indices)
        n_elements_read += len(stream) + n_samples * (len(table.encoded_columns) + 4)
        n_elements_read += 4 * len(table.n_values) + table.bin_offsets[-1]
        if nodes.status[node] == UNCOUNTED:
            classes, _ = _get_class_counts(nodes, node)
            count_classes(nodes, node, samples, classes, workspace.class_buffers)
            min_split_weight = 2 * config.split_config.min_weights.binary_branch
            is_at_max_depth = record[DEPTH] >= config.max_depth
            update_node_status(
                nodes, node, samples, config.regression_target, min_split_weight, is_at_max_depth
            )
        _, class_totals = _get_class_counts(nodes, node)
        node_data = NodeData(
            samples=samples, stream=stream, class_totals=class_totals, weight=nodes.weight[node]
        )
        has_manual_split = splits.feature[node] != LEAF
        if not splits.n_children[node] and (
            nodes.status[node] == SPLITTABLE or has_manual_split or config.evaluate_only
        ):
            _select_node_split(config, nodes, node, node_data, workspace)
        if splits.feature[node] == LEAF or config.evaluate_only:
            stack.size[0] -= 1
            continue
        return_code = _create_children(config, nodes, stack, node_data, workspace)
        if return_code != DONE:
            return return_code
    return DONE


@jitable_inline
def _get_class_counts(nodes: NodeArrays, node: int) -> tuple[np.ndarray, np.ndarray]:
    """Return views of the classes present at `node` and of their counts."""
    entries = slice(nodes.class_start[node], nodes.class_start[node + 1])
    return nodes.classes[entries], nodes.counts[entries]


@jitable_inline
def _select_node_split(
    config: BuildConfig, nodes: NodeArrays, node: int, node_data: NodeData, workspace: Workspace
) -> None:
    """Select a split unless `node` has a manual one, and set its status, arity and categories."""
    splits = nodes.splits
    split_config = config.split_config
    _evaluate_candidates(config, node_data, workspace, splits.feature[node] == LEAF)
    if splits.feature[node] != LEAF:
        nodes.status[node] = _MANUAL_SPLIT
    else:
        best_column, status = select_best_split(
            workspace.candidates,
            node_data.weight,
            split_config,
            config.selection_config,
            workspace.candidate_scores,
        )
        splits.feature[node] = best_column
        nodes.status[node] = status
        if best_column == LEAF:
            return
        splits.threshold[node] = workspace.candidates.threshold[best_column]
    n_values = config.table.n_values[splits.feature[node]]
    is_binary = n_values == NUMERIC or split_config.binary_categorical
    splits.n_children[node] = 2 if is_binary else n_values
    if n_values != NUMERIC and split_config.binary_categorical:
        splits.category_start[node] = nodes.counters[N_CATEGORIES]
        if not splits.n_categories[node]:
            write_split_categories(
                config.table, node_data, split_config, workspace.count_buffer, splits, node
            )
        nodes.counters[N_CATEGORIES] += splits.n_categories[node]


@jitable_inline
def _evaluate_candidates(
    config: BuildConfig, node_data: NodeData, workspace: Workspace, needs_candidates: bool
) -> None:
    """Fill `workspace.candidates`, or only assign soft labels if `needs_candidates` is False.

    For regression, the gain is the fraction of the node's variance that the split removes.
    Significance is computed on the target's ranks, because a few large values of a skewed target
    would give false positives.
    """
    split_config = config.split_config
    candidates = workspace.candidates
    is_regression = len(config.regression_target.values) > 0
    uses_ranks = is_regression and split_config.compute_significance and needs_candidates
    rank_run_length = len(node_data.samples.row_indices) + 1 if uses_ranks else 0
    rank_run = node_data.stream[:rank_run_length]
    node_data = NodeData(
        samples=node_data.samples,
        stream=node_data.stream[len(rank_run) :],
        class_totals=node_data.class_totals,
        weight=node_data.weight,
    )
    _, impurity_sum = compute_group_impurity(split_config.criterion, node_data.class_totals)
    max_gain = impurity_sum / node_data.weight
    mean = 0.0
    variance = 0.0
    for is_rank_pass in range(int(uses_ranks), -1, -1):
        if is_rank_pass:
            gather_target_ranks(rank_run[1:], workspace.target_buffer)
        elif is_regression:
            gather_target_values(
                config.regression_target, node_data.samples, workspace.target_buffer
            )
        if is_regression:
            mean, variance = assign_soft_labels(workspace.target_buffer, node_data)
            max_gain = 2 * variance
        if needs_candidates:
            find_candidates(
                config.table,
                node_data,
                max_gain,
                split_config,
                workspace.column_buffer,
                workspace.count_buffer,
                candidates,
            )
        for column in range(len(candidates.gain) if is_regression else 0):
            candidates.gain[column] /= max_gain
            if is_rank_pass:
                # Convert Pearson's statistic, which assumes a Bernoulli variance, to the
                # Kruskal-Wallis statistic.
                workspace.rank_statistics[column] = (
                    candidates.chi_squared[column] * mean * (1 - mean) / variance
                )
            elif uses_ranks:
                candidates.chi_squared[column] = workspace.rank_statistics[column]
                candidates.null_variance[column] = 2 * candidates.null_mean[column]


@jitable_inline
def _create_children(
    config: BuildConfig,
    nodes: NodeArrays,
    stack: NodeStack,
    node_data: NodeData,
    workspace: Workspace,
) -> int:
    """Split the node on top of `stack`, and replace it there with its splittable children.

    Returns `DONE`, or a `*_BUFFER_FULL` code with `stack` unchanged.
    """
    record = stack.records[stack.size[0] - 1]
    splits = nodes.splits
    first_child = nodes.counters[N_NODES]
    node = record[NODE]
    child_buffer_index = 1 - record[BUFFER_INDEX]
    n_children = int(splits.n_children[node])
    if first_child + n_children > len(nodes.status):
        return NODE_BUFFER_FULL
    partition = slice_partition(workspace.partition, n_children)
    classes, _ = _get_class_counts(nodes, node)
    sample_offsets = workspace.branch_buffer[_SAMPLE_OFFSETS]
    cursor = workspace.branch_buffer[_STREAM_CURSOR]
    sample_offsets[0] = record[FREE_SAMPLE_OFFSET]
    max_class_entries = 0
    for distribute_missing in (True, False):
        compute_partition(
            splits, node, config.table, node_data.samples, partition, distribute_missing
        )
        for branch in range(n_children):
            sample_offsets[branch + 1] = sample_offsets[branch] + partition.n_samples[branch]
            max_class_entries += min(partition.n_samples[branch], len(classes))
        if sample_offsets[n_children] - sample_offsets[0] <= record[MAX_SAMPLES]:
            break
        nodes.counters[MISSING_LIMIT_REACHED] = 1
    if sample_offsets[n_children] > stack.samples.row_indices.shape[1]:
        return SAMPLE_BUFFER_FULL
    if nodes.class_start[first_child] + max_class_entries > len(nodes.classes):
        return CLASS_BUFFER_FULL

    sample_buffer = get_sample_buffer(stack, child_buffer_index)
    stream_stop = record[FREE_STREAM_OFFSET]
    n_splittable_samples = 0
    scatter_samples(node_data.samples, partition, sample_buffer, sample_offsets)
    min_split_weight = 2 * config.split_config.min_weights.binary_branch
    is_at_max_depth = record[DEPTH] + 1 >= config.max_depth
    for branch in range(n_children):
        child = first_child + branch
        samples = slice_samples(sample_buffer, sample_offsets[branch], sample_offsets[branch + 1])
        make_leaf(splits, child)
        count_classes(nodes, child, samples, classes, workspace.class_buffers)
        update_node_status(
            nodes, child, samples, config.regression_target, min_split_weight, is_at_max_depth
        )
        cursor[branch] = -1
        if nodes.status[child] == SPLITTABLE:
            cursor[branch] = stream_stop
            stream_stop += compute_stream_capacity(config.stream_width, samples.row_indices)
            n_splittable_samples += len(samples.row_indices)
    if stream_stop >= stack.streams.shape[1]:
        return STREAM_BUFFER_FULL

    splits.first_child[node] = first_child
    nodes.counters[N_NODES] = first_child + n_children
    first_record_index = _push_children(
        stack, first_child, n_children, sample_offsets, cursor, n_splittable_samples
    )
    writer = StreamWriter(
        stream=stack.streams[child_buffer_index],
        cursor=cursor,
        last_group=workspace.branch_buffer[_LAST_GROUP],
        active_branches=workspace.branch_buffer[_ACTIVE_BRANCHES],
    )
    partition_stream(node_data.stream, partition, writer, stream_stop)
    for i in range(first_record_index, stack.size[0]):
        stack.records[i, STREAM_STOP] = cursor[stack.records[i, NODE] - first_child]
    return DONE


@jitable_inline
def _push_children(
    stack: NodeStack,
    first_child: int,
    n_children: int,
    sample_offsets: np.ndarray,
    stream_offsets: np.ndarray,
    n_splittable_samples: int,
) -> int:
    """Pop the parent, push its splittable children and return the stack index of the first.

    `stream_offsets` is negative for a child that is not splittable.
    """
    stack.size[0] -= 1
    parent_index = stack.size[0]
    # Read the parent's record first, because the first child overwrites it.
    parent = stack.records[parent_index]
    depth = parent[DEPTH] + 1
    buffer_index = 1 - parent[BUFFER_INDEX]
    max_samples = parent[MAX_SAMPLES]
    free_sample_offset = parent[SAMPLE_START]
    free_stream_offset = parent[STREAM_START]
    for branch in range(n_children):
        if stream_offsets[branch] >= 0:
            record = stack.records[stack.size[0]]
            record[NODE] = first_child + branch
            record[DEPTH] = depth
            record[BUFFER_INDEX] = buffer_index
            record[SAMPLE_START] = sample_offsets[branch]
            record[SAMPLE_STOP] = sample_offsets[branch + 1]
            record[STREAM_START] = stream_offsets[branch]
            record[FREE_SAMPLE_OFFSET] = free_sample_offset
            record[FREE_STREAM_OFFSET] = free_stream_offset
            n_samples = record[SAMPLE_STOP] - record[SAMPLE_START]
            record[MAX_SAMPLES] = max_samples * n_samples // n_splittable_samples
            stack.size[0] += 1
    return parent_index
