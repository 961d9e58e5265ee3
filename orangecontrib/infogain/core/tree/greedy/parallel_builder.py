"""Buffer management for `run_build_loop`, and the distribution of subtrees among threads."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...data.column_buffer import allocate_column_buffer
from ...errors import DataError
from ...runtime.parallel import ProgressCallback, WorkSharingPool
from ...runtime.ragged import compute_offsets
from ..methods import MAX_NODES
from ..statistics import ClassCounts, NodeStatistics, RegressionStatistics
from ..structure import Splits, Tree, concatenate_splits
from . import build_loop
from .build_loop import N_BRANCH_FIELDS, BuildConfig, Workspace, run_build_loop
from .grouping import allocate_count_buffer
from .nodes import (
    DEPTH,
    MAX_SAMPLES,
    MISSING_LIMIT_REACHED,
    N_CATEGORIES,
    N_FIELDS,
    N_NODES,
    NODE,
    SAMPLE_START,
    SAMPLE_STOP,
    STREAM_STOP,
    UNCOUNTED,
    NodeArrays,
    NodeStack,
    get_samples_and_stream,
    make_leaf,
)
from .partition import NodeSamples, Partition
from .split_selection import CandidateScores
from .splitting import CandidateArrays

#: For a node with fewer elements, submitting a task costs more than growing the subtree.
_MIN_TASK_ELEMENTS = 1 << 13


class SubtreeRoot(NamedTuple):
    """The data of the node from which a subtree is grown."""

    samples: NodeSamples
    stream: Sequence[np.ndarray]  # chunks to be concatenated
    classes: np.ndarray  # the class index of each value of `samples.labels`
    depth: int
    max_samples: int  # the budget for distributing missing values


class SubtreeBuilder:
    """The state of a subtree that one thread grows."""

    def __init__(self, config: BuildConfig, root: SubtreeRoot) -> None:
        node_capacity = min(2 * len(root.samples.row_indices), 1 << 15) + 8
        self.config = config
        self.workspace = _allocate_workspace(config, root)
        self.nodes = _create_node_arrays(config, root, node_capacity)
        self.stack = _create_node_stack(config, root, node_capacity)

    @property
    def n_nodes(self) -> int:
        return int(self.nodes.counters[N_NODES])

    def run_batch(self, job_size: int) -> bool:
        """Run one batch of the build loop, and return whether any nodes remain to be split."""
        return_code = run_build_loop(
            self.config, self.nodes, self.stack, self.workspace, job_size=job_size
        )
        if return_code > build_loop.PAUSED:
            self._enlarge_buffer(return_code)
        return return_code != build_loop.DONE

    def _enlarge_buffer(self, return_code: int) -> None:
        """Double the capacity of the buffer that `return_code` reports as full."""
        nodes = self.nodes
        stack = self.stack
        splits = nodes.splits
        if return_code == build_loop.NODE_BUFFER_FULL:
            split_arrays = {
                name: _double_capacity(array) for name, array in splits.get_node_arrays().items()
            }
            self.nodes = nodes._replace(
                splits=splits._replace(**split_arrays),
                status=_double_capacity(nodes.status),
                weight=_double_capacity(nodes.weight),
                mean=_double_capacity(nodes.mean),
                sum_squares=_double_capacity(nodes.sum_squares),
                class_start=_double_capacity(nodes.class_start),
            )
            records = np.empty((len(self.nodes.status), N_FIELDS), np.int64)
            records[: stack.size[0]] = stack.records[: stack.size[0]]
            self.stack = stack._replace(records=records)
        elif return_code == build_loop.CLASS_BUFFER_FULL:
            self.nodes = nodes._replace(
                classes=_double_capacity(nodes.classes), counts=_double_capacity(nodes.counts)
            )
        elif return_code == build_loop.CATEGORY_BUFFER_FULL:
            splits = splits._replace(categories=_double_capacity(splits.categories))
            self.nodes = nodes._replace(splits=splits)
        elif return_code == build_loop.SAMPLE_BUFFER_FULL:
            samples = NodeSamples._make(map(_double_capacity, stack.samples))
            self.stack = stack._replace(samples=samples)
        else:
            self.stack = stack._replace(streams=_double_capacity(stack.streams))

    def split_off_subtree(self) -> "tuple[int, SubtreeBuilder] | None":
        """Move the largest pending node to a new builder, and return the node and that builder.

        Returns None if no pending node has `_MIN_TASK_ELEMENTS` elements.
        """
        stack = self.stack
        stack_size = stack.size[0]
        movable_records = stack.records[: stack_size - 1]  # The top node may be partly processed.
        n_samples = movable_records[:, SAMPLE_STOP] - movable_records[:, SAMPLE_START]
        if n_samples.max(initial=0) * (len(self.config.table.n_values) + 4) < _MIN_TASK_ELEMENTS:
            return None
        index = n_samples.argmax()
        record = stack.records[index].copy()
        stack.records[index : stack_size - 1] = stack.records[index + 1 : stack_size]
        stack.size[0] -= 1
        node = int(record[NODE])
        samples, stream = get_samples_and_stream(stack, record)
        class_start = self.nodes.class_start
        root = SubtreeRoot(
            samples=samples,
            stream=[stream],
            classes=self.nodes.classes[class_start[node] : class_start[node + 1]],
            depth=record[DEPTH],
            max_samples=record[MAX_SAMPLES],
        )
        return node, SubtreeBuilder(self.config, root)

    def release_buffers(self) -> None:
        """Trim `nodes` to its used length, and delete the stack and the workspace."""
        nodes = self.nodes
        n_nodes = self.n_nodes
        split_arrays = {
            name: array[:n_nodes] for name, array in nodes.splits.get_node_arrays().items()
        }
        categories = nodes.splits.categories[: nodes.counters[N_CATEGORIES]]
        n_class_entries = nodes.class_start[n_nodes]
        self.nodes = NodeArrays(
            splits=Splits(**split_arrays, categories=categories),
            status=nodes.status[:n_nodes],
            weight=nodes.weight[:n_nodes],
            mean=nodes.mean[:n_nodes],
            sum_squares=nodes.sum_squares[:n_nodes],
            class_start=nodes.class_start[: n_nodes + 1],
            classes=nodes.classes[:n_class_entries],
            counts=nodes.counts[:n_class_entries],
            counters=nodes.counters,
        )
        del self.stack, self.workspace


def _allocate_workspace(config: BuildConfig, root: SubtreeRoot) -> Workspace:
    n_samples = len(root.samples.row_indices)
    n_classes = len(root.classes)
    n_columns = len(config.table.n_values)
    max_branches = config.table.max_bins
    return Workspace(
        column_buffer=allocate_column_buffer(n_samples, n_classes),
        count_buffer=allocate_count_buffer(max_branches, n_classes),
        candidates=CandidateArrays.allocate_arrays(n_columns),
        candidate_scores=CandidateScores.allocate_arrays(n_columns),
        partition=Partition.allocate_arrays(n_samples, max_branches),
        class_buffers=(np.empty(n_classes), np.empty(n_classes, np.int32)),
        branch_buffer=np.empty((N_BRANCH_FIELDS, max_branches + 1), np.int64),
        target_buffer=np.empty(n_samples if len(config.regression_target.values) else 0),
        rank_statistics=np.zeros(n_columns),
    )


def _create_node_arrays(config: BuildConfig, root: SubtreeRoot, capacity: int) -> NodeArrays:
    """Allocate arrays for `capacity` nodes, with `root` as node 0."""
    n_classes = len(root.classes)
    feature, first_child, n_children, category_start, n_categories, missing_branch = np.empty(
        (6, capacity), np.int32
    )
    weight, mean, sum_squares, threshold = np.empty((4, capacity))
    nodes = NodeArrays(
        splits=Splits(
            feature=feature,
            threshold=threshold,
            first_child=first_child,
            n_children=n_children,
            category_start=category_start,
            n_categories=n_categories,
            missing_branch=missing_branch,
            categories=np.empty(capacity + config.table.max_bins, np.int32),
        ),
        status=np.empty(capacity, np.int8),
        weight=weight,
        mean=mean,
        sum_squares=sum_squares,
        class_start=np.empty(capacity + 1, np.int64),
        classes=np.empty(2 * capacity + n_classes, np.int32),
        counts=np.empty(2 * capacity + n_classes),
        counters=np.zeros(3, np.int64),
    )
    make_leaf(nodes.splits, 0)
    nodes.counters[N_NODES] = 1
    nodes.status[0] = UNCOUNTED
    nodes.class_start[0] = 0
    nodes.class_start[1] = n_classes
    nodes.classes[:n_classes] = root.classes
    return nodes


def _create_node_stack(config: BuildConfig, root: SubtreeRoot, capacity: int) -> NodeStack:
    """Allocate a stack for `capacity` nodes, and push `root` with its data in buffer 0."""
    n_samples = len(root.samples.row_indices)
    samples = NodeSamples.allocate_arrays((2, n_samples + n_samples // 4))
    samples.copy_from(root.samples)
    stream_length = sum(map(len, root.stream))
    stream_padding = stream_length // 4 + 256 * config.stream_width.n_columns + 256
    streams = np.empty((2, stream_length + stream_padding), np.int32)
    if stream_length:
        np.concatenate(root.stream, out=streams[0, :stream_length])
    records = np.empty((capacity, N_FIELDS), np.int64)
    records[0] = 0
    records[0, DEPTH] = root.depth
    records[0, SAMPLE_STOP] = n_samples
    records[0, STREAM_STOP] = stream_length
    records[0, MAX_SAMPLES] = root.max_samples
    return NodeStack(records=records, size=np.ones(1, np.int64), samples=samples, streams=streams)


def _double_capacity(array: np.ndarray) -> np.ndarray:
    """Return a copy of `array` whose last axis is twice as long; the new half is uninitialized."""
    length = array.shape[-1]
    enlarged = np.empty((*array.shape[:-1], 2 * length), array.dtype)
    enlarged[..., :length] = array
    return enlarged


class _SubtreeTask(NamedTuple):
    """A builder that was split off from `parent_builder`, where its root is `node`."""

    builder: SubtreeBuilder
    parent_builder: SubtreeBuilder
    node: int


class ParallelTreeBuilder:
    """Grows one tree on several threads. The result does not depend on their scheduling."""

    def __init__(self, root_builder: SubtreeBuilder, job_size: int) -> None:
        self._root_builder = root_builder
        self._job_size = job_size
        self._pool = WorkSharingPool()
        self._tasks: list[_SubtreeTask] = []
        self._n_batches = 0

    def build_tree(self, progress: ProgressCallback) -> Tree:
        """Grow the tree. The caller must call `renumber_nodes` on the result."""
        root_builder = self._root_builder
        batches_per_level = max(self._job_size / root_builder.config.max_batch_elements, 1)

        def report_progress(_fraction: float) -> None:
            # The final depth is unknown, so each level counts as 20% of the remaining work.
            progress(1 - 0.8 ** (self._n_batches / batches_per_level))

        self._pool.run(partial(self._grow_subtree, root_builder), report_progress)
        nodes = self._merge_subtrees() if self._tasks else root_builder.nodes
        return Tree(
            splits=nodes.splits,
            statistics=self._build_statistics(nodes),
            status=nodes.status,
            pruned_subtree_errors=np.full(len(nodes.status), np.nan),
            missing_limit_reached=bool(nodes.counters[MISSING_LIMIT_REACHED]),
        )

    def _grow_subtree(self, builder: SubtreeBuilder, progress: ProgressCallback) -> None:
        has_pending_nodes = True
        while has_pending_nodes:
            has_pending_nodes = builder.run_batch(self._job_size)
            self._n_batches += 1
            progress(0)
            n_task_nodes = sum(task.builder.n_nodes - 1 for task in self._tasks)
            if self._root_builder.n_nodes + n_task_nodes > MAX_NODES:
                raise DataError(
                    f"The tree would pass the limit of {MAX_NODES:,} nodes. Prune it, limit its "
                    "depth, or use the binary method, which makes no empty branches."
                )
            while has_pending_nodes and self._pool.has_idle_worker:
                subtree = builder.split_off_subtree()
                if subtree is None:
                    break
                node, subtree_builder = subtree
                task = _SubtreeTask(builder=subtree_builder, parent_builder=builder, node=node)
                self._tasks.append(task)
                self._pool.submit(partial(self._grow_subtree, subtree_builder))
        builder.release_buffers()

    def _merge_subtrees(self) -> NodeArrays:
        """Concatenate all builders' nodes, and copy each task's root to the node it came from."""
        builders = [self._root_builder, *(task.builder for task in self._tasks)]
        parts = [builder.nodes for builder in builders]
        offsets = compute_offsets([builder.n_nodes for builder in builders]).tolist()
        splits = concatenate_splits([part.splits for part in parts], offsets)
        status = np.concatenate([part.status for part in parts])
        builder_offsets = dict(zip(builders, offsets, strict=False))
        source_nodes = [builder_offsets[task.builder] for task in self._tasks]
        target_nodes = [builder_offsets[task.parent_builder] + task.node for task in self._tasks]
        for array in (*splits.get_node_arrays().values(), status):
            array[target_nodes] = array[source_nodes]
        n_class_entries = np.concatenate([np.diff(part.class_start) for part in parts])
        return NodeArrays(
            splits=splits,
            status=status,
            weight=np.concatenate([part.weight for part in parts]),
            mean=np.concatenate([part.mean for part in parts]),
            sum_squares=np.concatenate([part.sum_squares for part in parts]),
            class_start=compute_offsets(n_class_entries),
            classes=np.concatenate([part.classes for part in parts]),
            counts=np.concatenate([part.counts for part in parts]),
            counters=np.sum([part.counters for part in parts], axis=0),
        )

    def _build_statistics(self, nodes: NodeArrays) -> NodeStatistics:
        config = self._root_builder.config
        if len(config.regression_target.values):
            scale = config.regression_target.scale
            with np.errstate(over="ignore"):
                sum_squares = nodes.sum_squares * scale * scale
            return RegressionStatistics(
                weight=nodes.weight, mean=nodes.mean * scale, impurity_sums=sum_squares
            )
        return ClassCounts(
            counts=nodes.counts,
            classes=nodes.classes,
            indptr=nodes.class_start,
            n_classes=config.split_config.n_classes,
        )
