"""The node arrays of a subtree under construction, and the stack of its pending nodes."""

from typing import NamedTuple

import numpy as np

from ...runtime.kernels import jitable_inline, unsigned
from ...stats.measures import WEKA_EPSILON
from ..structure import LEAF, NO_BRANCH, NodeStatus, Splits
from .partition import NodeSamples, slice_samples
from .regression import RegressionTarget, compute_target_moments

#: Indices into `NodeArrays.counters`: the node count, the used length of `splits.categories`, and
#: a flag that is set once a node does not distribute its missing values.
N_NODES, N_CATEGORIES, MISSING_LIMIT_REACHED = range(3)
#: The status of a node whose classes have not been counted yet.
UNCOUNTED = -1
SPLITTABLE = int(NodeStatus.SPLIT)
_PURE = int(NodeStatus.PURE)
_EMPTY = int(NodeStatus.EMPTY)
_MIN_SAMPLES = int(NodeStatus.MIN_SAMPLES)
_MAX_DEPTH = int(NodeStatus.MAX_DEPTH)


class NodeArrays(NamedTuple):
    """The nodes of a subtree in creation order, in arrays with spare capacity."""

    splits: Splits
    status: np.ndarray  # int8: a NodeStatus, or UNCOUNTED
    weight: np.ndarray
    mean: np.ndarray  # regression only: of the target divided by `RegressionTarget.scale`
    sum_squares: np.ndarray  # regression only: of the deviations from `mean`
    class_start: np.ndarray  # int64: the CSR offsets into `classes` and `counts`
    classes: np.ndarray  # int32: the classes present at each node, ascending
    counts: np.ndarray
    counters: np.ndarray  # int64, shape (3,)


#: The columns of `NodeStack.records`. A node's children are written to the other buffer, starting
#: at FREE_SAMPLE_OFFSET and FREE_STREAM_OFFSET. Missing values are distributed only if the
#: children then have at most MAX_SAMPLES samples in total.
NODE, DEPTH, BUFFER_INDEX, SAMPLE_START, SAMPLE_STOP, STREAM_START, STREAM_STOP = range(7)
FREE_SAMPLE_OFFSET, FREE_STREAM_OFFSET, MAX_SAMPLES, N_FIELDS = range(7, 11)


class NodeStack(NamedTuple):
    """The nodes that remain to be split. Their data is in two buffers that alternate by depth."""

    records: np.ndarray  # int64, shape (capacity, N_FIELDS)
    size: np.ndarray  # int64, shape (1,)
    samples: NodeSamples  # each array has shape (2, sample_capacity)
    streams: np.ndarray  # int32, shape (2, stream_capacity)


@jitable_inline
def get_sample_buffer(stack: NodeStack, buffer_index: int) -> NodeSamples:
    """Return a view of sample buffer 0 or 1."""
    return NodeSamples(
        row_indices=stack.samples.row_indices[buffer_index],
        weights=stack.samples.weights[buffer_index],
        labels=stack.samples.labels[buffer_index],
    )


@jitable_inline
def get_samples_and_stream(stack: NodeStack, record: np.ndarray) -> tuple[NodeSamples, np.ndarray]:
    """Return views of the samples and the sorted stream of the node that `record` describes."""
    sample_buffer = get_sample_buffer(stack, record[BUFFER_INDEX])
    samples = slice_samples(sample_buffer, record[SAMPLE_START], record[SAMPLE_STOP])
    stream = stack.streams[record[BUFFER_INDEX]][record[STREAM_START] : record[STREAM_STOP]]
    return samples, stream


@jitable_inline
def make_leaf(splits: Splits, node: int) -> None:
    """Initialize the entries of `node` in `splits` as a leaf."""
    splits.feature[node] = LEAF
    splits.threshold[node] = np.nan
    splits.first_child[node] = splits.n_children[node] = 0
    splits.category_start[node] = splits.n_categories[node] = 0
    splits.missing_branch[node] = NO_BRANCH


@jitable_inline
def count_classes(
    nodes: NodeArrays,
    node: int,
    samples: NodeSamples,
    parent_classes: np.ndarray,
    class_buffers: tuple[np.ndarray, np.ndarray],
) -> None:
    """Write the classes present at `node` and their counts to `nodes`.

    `samples.labels` index `parent_classes` on entry, and the node's class list on return.
    `class_buffers` is a float64 and an int32 scratch array, each of shape (n_classes,).
    """
    weights = samples.weights
    labels = samples.labels
    totals, new_labels = class_buffers
    start = nodes.class_start[node]
    n_present = 0
    n_parent_classes = len(parent_classes) if len(labels) else 0
    for label in range(n_parent_classes):
        totals[label] = 0.0
    for i in range(len(labels)):
        totals[unsigned(labels[i])] += weights[i]
    for label in range(n_parent_classes):
        if totals[label] > 0:
            nodes.classes[start + n_present] = parent_classes[label]
            nodes.counts[start + n_present] = totals[label]
            new_labels[label] = n_present
            n_present += 1
    nodes.class_start[node + 1] = start + n_present
    for i in range(len(labels) if n_present < len(parent_classes) else 0):
        labels[i] = new_labels[unsigned(labels[i])]


@jitable_inline
def update_node_status(
    nodes: NodeArrays,
    node: int,
    samples: NodeSamples,
    regression_target: RegressionTarget,
    min_split_weight: float,
    is_at_max_depth: bool,
) -> None:
    """Set the weight, moments and status of `node`. Requires `count_classes` to have run.

    The status is `SPLITTABLE` unless a stopping condition holds.
    """
    if len(regression_target.values):
        weight, mean, sum_squares, is_pure = compute_target_moments(regression_target, samples)
        nodes.mean[node] = mean
        nodes.sum_squares[node] = sum_squares
    else:
        weight = max_count = 0.0
        for i in range(nodes.class_start[node], nodes.class_start[node + 1]):
            weight += nodes.counts[i]
            max_count = max(max_count, nodes.counts[i])
        is_pure = weight - max_count < WEKA_EPSILON
    status = _MAX_DEPTH if is_at_max_depth else SPLITTABLE
    if weight == 0 or is_pure:
        status = _EMPTY if weight == 0 else _PURE
    elif weight < min_split_weight - WEKA_EPSILON:
        status = _MIN_SAMPLES
    nodes.weight[node] = weight
    nodes.status[node] = status
