"""Post-pruning: collapsing subtrees that do not reduce the training error, and C4.5's pruning.

Both only change child links, so one call of `Tree.renumber_nodes` after the last pass suffices.
"""

import math
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from scipy.special import ndtri

from ...data.dataset import Dataset
from ...runtime.kernels import LargeKernel, jitable, jitable_inline, unsigned
from ...runtime.parallel import ProgressCallback
from ...stats.measures import WEKA_EPSILON
from ..statistics import ClassCounts
from ..structure import NodeStatus, Splits, Tree
from .encoded_table import EncodedTable
from .partition import (
    NodeSamples,
    Partition,
    compute_partition,
    copy_sample,
    scatter_samples,
    slice_partition,
    slice_samples,
)

# Pruning is a recursion with an explicit stack of (node, step). Three steps run top-down and
# partition the samples through a subtree:
_DESCEND = 0  # the class counts are still valid, so only make the samples available
_RECOUNT = 1  # recompute the class counts, after the subtree was raised
_SIMULATE_RAISING = 2  # estimate the subtree's errors as if it replaced its parent
# Two steps run bottom-up:
_AFTER_CHILDREN = 3  # the children are pruned; simulate raising the largest
_AFTER_SIMULATION = 4  # that simulation has finished

#: The columns of `_PruningStack.records`. `_FREE_OFFSET` is the first unused sample index.
_NODE, _STEP, _FREE_OFFSET, _N_FIELDS = range(4)
#: This many sample entries are consumed before any is reused, because reuse requires a copy.
_SPARE_SAMPLE_CAPACITY = 1 << 14
#: The number of samples that `_run_pruning_loop` processes before it returns `_PAUSED`.
_MAX_BATCH_SAMPLES = 2_000_000
_DONE, _PAUSED, _SAMPLE_BUFFER_FULL = range(3)
_PRUNED = int(NodeStatus.PRUNED)
_RAISED = int(NodeStatus.RAISED)
_EMPTY = int(NodeStatus.EMPTY)


def collapse_subtrees(tree: Tree) -> Tree:
    """Replace each subtree that does not reduce the training error with a leaf."""
    leaf_errors = tree.errors
    subtree_errors = tree.sum_subtrees(leaf_errors * tree.is_leaf)
    is_collapsed = ~tree.is_leaf & (subtree_errors >= leaf_errors - 1e-3)
    if not is_collapsed.any():
        return tree
    pruned_subtree_errors = np.where(is_collapsed, subtree_errors, tree.pruned_subtree_errors)
    tree = replace(tree, pruned_subtree_errors=pruned_subtree_errors)
    return tree.detach_children(is_collapsed.nonzero()[0], NodeStatus.COLLAPSED)


def compute_normal_quantile(confidence: float) -> float:
    """Return the standard normal quantile with an upper tail probability of `confidence`."""
    return float(ndtri(1 - confidence))


@jitable
def estimate_errors(weight: float, errors: float, confidence: float, quantile: float) -> float:
    """Return a leaf's pessimistic error estimate, an upper confidence bound (Quinlan, 1993).

    Parameters
    ----------
    weight : float
        The total weight of the leaf's training rows.
    errors : float
        The weight of those that are misclassified.
    confidence : float
        The confidence factor.
    quantile : float
        `compute_normal_quantile(confidence)`.

    Returns
    -------
    float
        The estimated misclassified weight, out of `weight`.
    """
    if weight < WEKA_EPSILON:
        return 0.0
    clamped_errors = max(errors, 1.0)
    if clamped_errors + 0.5 >= weight:
        estimate = max(weight, clamped_errors)
    else:
        # The upper Wilson score bound, with a continuity correction.
        rate = (clamped_errors + 0.5) / weight
        correction = quantile * quantile / weight
        standard_error = math.sqrt(rate * (1 - rate) / weight + correction / (4 * weight))
        estimate = weight * (rate + correction / 2 + quantile * standard_error) / (1 + correction)
    if errors >= 1:
        return estimate
    zero_error_estimate = weight * (1 - math.exp(math.log(confidence) / weight))
    return (1 - errors) * zero_error_estimate + errors * estimate


class _PruningArrays(NamedTuple):
    """The mutable state of each node during pruning."""

    sample_start: np.ndarray  # the node's range in the sample buffer
    sample_stop: np.ndarray
    counts: np.ndarray  # shape (n_nodes, n_classes)
    weight: np.ndarray
    estimated_errors: np.ndarray  # summed over the leaves of the node's subtree
    pruned_subtree_errors: np.ndarray
    status: np.ndarray


class _PruningStack(NamedTuple):
    """The pending pruning steps."""

    records: np.ndarray  # int64, shape (capacity, _N_FIELDS)
    size: np.ndarray  # shape (1,): an array, so that it persists between kernel calls


class _ErrorEstimator(NamedTuple):
    """The parameters of `estimate_errors`, and the state of the `_SIMULATE_RAISING` step."""

    confidence: float
    quantile: float
    simulated_counts: np.ndarray  # shape (n_classes,): of the current leaf
    simulated_errors: np.ndarray  # shape (1,): the sum of the estimates of the leaves so far
    #: Without missing values, raising a subtree does not change the leaves of its samples, so the
    #: simulation only adds the samples of its siblings to the existing counts.
    is_incremental: bool


def prune_by_estimated_error(
    tree: Tree, dataset: Dataset, table: EncodedTable, confidence: float, progress: ProgressCallback
) -> Tree:
    """Apply C4.5's pessimistic pruning with subtree raising, as implemented in J48."""
    n_nodes = len(tree)
    n_rows = len(dataset.row_indices)
    splits = tree.splits.copy()
    sample_start, sample_stop = np.zeros((2, n_nodes), np.int64)
    sample_stop[0] = n_rows
    nodes = _PruningArrays(
        sample_start=sample_start,
        sample_stop=sample_stop,
        counts=cast(ClassCounts, tree.statistics).to_dense(),
        weight=tree.weight.copy(),
        estimated_errors=np.zeros(n_nodes),
        pruned_subtree_errors=tree.pruned_subtree_errors.copy(),
        status=tree.status.copy(),
    )
    stack = _PruningStack(
        records=np.zeros((2 * n_nodes + 2, _N_FIELDS), np.int64), size=np.zeros(1, np.int64)
    )
    _push_step(stack, 0, _RECOUNT if tree.missing_limit_reached else _DESCEND, n_rows)
    has_missing = np.isnan(table.matrix.values.min(initial=0))
    estimator = _ErrorEstimator(
        confidence=confidence,
        quantile=compute_normal_quantile(confidence),
        simulated_counts=np.zeros(dataset.n_classes),
        simulated_errors=np.zeros(1),
        is_incremental=not has_missing,
    )
    samples = NodeSamples.allocate_arrays(2 * n_rows + _SPARE_SAMPLE_CAPACITY)
    samples.copy_from(NodeSamples.from_dataset(dataset))
    partition = Partition.allocate_arrays(n_rows, splits.n_children.max())
    job_size = 2 * dataset.features.n_elements
    return_code = _PAUSED
    n_batches = 0
    while return_code != _DONE:
        if return_code == _SAMPLE_BUFFER_FULL:
            samples = NodeSamples._make(
                np.concatenate([array, np.empty_like(array)]) for array in samples
            )
        progress(1 - 0.95**n_batches)
        n_batches += 1
        return_code = _run_pruning_loop(
            splits, table, nodes, samples, partition, stack, estimator, job_size=job_size
        )
    return Tree(
        splits=splits,
        statistics=ClassCounts.from_dense(nodes.counts),
        status=nodes.status,
        pruned_subtree_errors=nodes.pruned_subtree_errors,
        missing_limit_reached=tree.missing_limit_reached,
    )


@LargeKernel
def _run_pruning_loop(
    splits: Splits,
    table: EncodedTable,
    nodes: _PruningArrays,
    samples: NodeSamples,
    partition: Partition,
    stack: _PruningStack,
    estimator: _ErrorEstimator,
) -> int:
    """Process one batch of `stack`, and return `_DONE`, `_PAUSED` or `_SAMPLE_BUFFER_FULL`."""
    n_processed = 0
    while stack.size[0] > 0:
        if n_processed > _MAX_BATCH_SAMPLES:
            return _PAUSED
        record = stack.records[stack.size[0] - 1]
        node = record[_NODE]
        step = record[_STEP]
        free_offset = record[_FREE_OFFSET]
        n_samples = nodes.sample_stop[node] - nodes.sample_start[node]
        if step >= _AFTER_CHILDREN:
            if free_offset + n_samples > len(samples.row_indices):
                return _SAMPLE_BUFFER_FULL
            stack.size[0] -= 1
            _decide_pruning(splits, nodes, samples, stack, estimator)
            continue
        if step == _SIMULATE_RAISING and estimator.is_incremental and n_samples == 0:
            stack.size[0] -= 1
            estimator.simulated_errors[0] += nodes.estimated_errors[node]
            continue
        first_child = int(splits.first_child[node])
        children = range(first_child, first_child + int(splits.n_children[node]))
        # While the counts are valid, only a subtree that might be raised needs the samples.
        needs_samples = step != _DESCEND
        for child in children:
            needs_samples |= splits.n_children[child] > 0
        node_samples = slice_samples(samples, nodes.sample_start[node], nodes.sample_stop[node])
        n_processed += 10 + (len(node_samples.row_indices) if needs_samples else 0)
        if splits.n_children[node] and needs_samples:
            node_partition = slice_partition(partition, splits.n_children[node])
            compute_partition(splits, node, table, node_samples, node_partition, True)
            free_offset = _assign_child_samples(
                nodes, samples, node_partition, node, first_child, free_offset
            )
            if free_offset < 0:
                return _SAMPLE_BUFFER_FULL
        stack.size[0] -= 1
        is_leaf = splits.n_children[node] == 0
        _update_node_estimate(nodes, node_samples, estimator, node, step, is_leaf)
        if not is_leaf and step != _SIMULATE_RAISING:
            _push_step(stack, node, _AFTER_CHILDREN, free_offset)
        for child in children:
            _push_step(stack, child, step, free_offset)
    return _DONE


@jitable_inline
def _push_step(stack: _PruningStack, node: int, step: int, free_offset: int) -> None:
    record = stack.records[stack.size[0]]
    record[_NODE] = node
    record[_STEP] = step
    record[_FREE_OFFSET] = free_offset
    stack.size[0] += 1


@jitable_inline
def _assign_child_samples(
    nodes: _PruningArrays,
    samples: NodeSamples,
    partition: Partition,
    node: int,
    first_child: int,
    free_offset: int,
) -> int:
    """Scatter the samples of `node` to its children, and set their sample ranges.

    Returns the new free offset, or -1 if `samples` is too small.
    """
    child_starts = nodes.sample_start[first_child:]
    child_stops = nodes.sample_stop[first_child:]
    stop = free_offset
    for branch, n_child_samples in enumerate(partition.n_samples):
        child_starts[branch] = stop
        stop += n_child_samples
        child_stops[branch] = stop
    if stop > len(samples.row_indices):
        return -1
    node_samples = slice_samples(samples, nodes.sample_start[node], nodes.sample_stop[node])
    scatter_samples(node_samples, partition, samples, child_starts)
    n_samples = len(node_samples.row_indices)
    if stop - free_offset > n_samples or stop - nodes.sample_stop[0] < _SPARE_SAMPLE_CAPACITY:
        return stop
    # No sample was distributed, so the children fit in the node's range. Moving them there keeps
    # the memory use independent of the depth.
    for i in range(n_samples):
        copy_sample(samples, free_offset + i, node_samples, i, 1.0)
    shift = nodes.sample_start[node] - free_offset
    for branch in range(len(partition.n_samples)):
        child_starts[branch] += shift
        child_stops[branch] += shift
    return free_offset


@jitable_inline
def _update_node_estimate(
    nodes: _PruningArrays,
    node_samples: NodeSamples,
    estimator: _ErrorEstimator,
    node: int,
    step: int,
    is_leaf: bool,
) -> None:
    """Count the classes of `node` if `step` requires it, and estimate its errors if `is_leaf`."""
    is_simulation = step == _SIMULATE_RAISING
    counts = estimator.simulated_counts if is_simulation else nodes.counts[node]
    is_incremental = is_simulation and estimator.is_incremental
    if step == _RECOUNT or (is_simulation and is_leaf):
        for label in range(len(counts)):
            counts[label] = nodes.counts[node, label] if is_incremental else 0.0
        for i in range(len(node_samples.row_indices)):
            counts[unsigned(node_samples.labels[i])] += node_samples.weights[i]
    if step == _RECOUNT:
        nodes.weight[node] = 0.0
        for count in counts:
            nodes.weight[node] += count
    if is_leaf and is_simulation:
        estimator.simulated_errors[0] += _estimate_leaf_errors(counts, estimator)
    elif is_leaf:
        nodes.estimated_errors[node] = _estimate_leaf_errors(counts, estimator)
        if nodes.status[node] == _EMPTY and nodes.estimated_errors[node] > 0:
            nodes.status[node] = _RAISED


@jitable_inline
def _estimate_leaf_errors(counts: np.ndarray, estimator: _ErrorEstimator) -> float:
    weight = max_count = 0.0
    for count in counts:
        weight += count
        max_count = max(max_count, count)
    return estimate_errors(weight, weight - max_count, estimator.confidence, estimator.quantile)


@jitable_inline
def _decide_pruning(
    splits: Splits,
    nodes: _PruningArrays,
    samples: NodeSamples,
    stack: _PruningStack,
    estimator: _ErrorEstimator,
) -> None:
    """Keep the node that was just popped, make it a leaf, or replace it with its largest child.

    In a tie, the last child counts as the largest. If that child is not a leaf, the
    `_AFTER_CHILDREN` step only schedules the simulation, and `_AFTER_SIMULATION` decides.
    """
    record = stack.records[stack.size[0]]
    node = record[_NODE]
    step = record[_STEP]
    free_offset = record[_FREE_OFFSET]
    first_child = largest_child = int(splits.first_child[node])
    subtree_errors = 0.0
    for child in range(first_child, first_child + int(splits.n_children[node])):
        subtree_errors += nodes.estimated_errors[child]
        if nodes.weight[child] > nodes.weight[largest_child] - WEKA_EPSILON:
            largest_child = child
    if step == _AFTER_CHILDREN and splits.n_children[largest_child] > 0:
        _push_step(stack, node, _AFTER_SIMULATION, free_offset)
        start = nodes.sample_start[node]
        stop = nodes.sample_stop[node]
        if estimator.is_incremental:
            start = free_offset
            stop = _gather_sibling_samples(splits, nodes, samples, node, largest_child, free_offset)
            free_offset = stop
        nodes.sample_start[largest_child] = start
        nodes.sample_stop[largest_child] = stop
        estimator.simulated_errors[0] = 0.0
        _push_step(stack, largest_child, _SIMULATE_RAISING, free_offset)
        return
    leaf_errors = _estimate_leaf_errors(nodes.counts[node], estimator)
    raised_errors = estimator.simulated_errors[0] if step == _AFTER_SIMULATION else leaf_errors
    nodes.estimated_errors[node] = subtree_errors
    if leaf_errors < min(subtree_errors, raised_errors) + 0.1 + WEKA_EPSILON:
        splits.n_children[node] = 0
        nodes.status[node] = _PRUNED
        nodes.estimated_errors[node] = leaf_errors
        nodes.pruned_subtree_errors[node] = subtree_errors
    elif raised_errors < subtree_errors + 0.1 + WEKA_EPSILON:
        for array in (
            splits.feature,
            splits.first_child,
            splits.n_children,
            splits.category_start,
            splits.n_categories,
        ):
            array[node] = array[largest_child]
        splits.threshold[node] = splits.threshold[largest_child]
        nodes.status[node] = _RAISED
        _push_step(stack, node, _RECOUNT, free_offset)


@jitable_inline
def _gather_sibling_samples(
    splits: Splits,
    nodes: _PruningArrays,
    samples: NodeSamples,
    node: int,
    largest_child: int,
    free_offset: int,
) -> int:
    """Copy the samples of the siblings of `largest_child` to `free_offset`; return the new one."""
    first_child = int(splits.first_child[node])
    for child in range(first_child, first_child + int(splits.n_children[node])):
        stop = 0 if child == largest_child else nodes.sample_stop[child]
        for i in range(nodes.sample_start[child], stop):
            copy_sample(samples, i, samples, free_offset, 1.0)
            free_offset += 1
    return free_offset
