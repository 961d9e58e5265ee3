"""Prediction with a fitted tree.

At a split without a `missing_branch`, a row with a missing value is distributed over all branches
in proportion to their training weights.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.dataset import Features, Matrix, get_matrix_value
from ..runtime.kernels import Kernel, jitable_inline, unsigned
from ..runtime.parallel import ProgressCallback, ignore_progress, map_parallel, split_range
from ..stats.measures import WEKA_EPSILON
from .structure import (
    LEAF,
    MAX_BITSET_CATEGORIES,
    NO_BRANCH,
    Splits,
    Tree,
    compute_missing_fraction,
    select_branch,
)

#: The number of rows whose traversals are interleaved, which hides memory latency.
_BATCH_SIZE = 64
#: The columns of the `batch` array in `_traverse_rows`.
_ROW, _NODE, _FEATURE, _PREFETCH_SINK, _N_BATCH_FIELDS = range(5)


class Prediction(NamedTuple):
    """A tree's output for each row.

    Attributes
    ----------
    labels : ndarray of shape (n_rows,), dtype float64
        The index of the predicted class.
    probabilities : ndarray of shape (n_rows, n_classes), dtype float64
        The class probabilities. For regression, one column with the predicted values.
    node_indices : ndarray of shape (n_rows,), dtype int32
        The row's leaf, or the first node that distributes it over all branches.
    """

    labels: np.ndarray
    probabilities: np.ndarray
    node_indices: np.ndarray


def find_terminal_nodes(
    tree: Tree, features: Features, progress: ProgressCallback = ignore_progress
) -> np.ndarray:
    """Return each row's leaf, or the first node at which `select_branch` gives `NO_BRANCH`."""
    node_indices = np.zeros(features.n_rows, np.int32)
    bitsets = tree.category_bitsets
    job_size = features.n_rows * 3

    def traverse_chunk(row_range: tuple[int, int]) -> None:
        batch = np.empty((_BATCH_SIZE, _N_BATCH_FIELDS), np.int64)
        _traverse_rows(
            tree.splits, bitsets, features.matrix, row_range, batch, node_indices, job_size=job_size
        )

    map_parallel(traverse_chunk, split_range(features.n_rows, 1 << 13), progress)
    return node_indices


def find_leaf_indices(
    tree: Tree, features: Features, progress: ProgressCallback = ignore_progress
) -> np.ndarray:
    """Return one leaf per row. A row that would be distributed takes the heaviest branch."""
    return find_terminal_nodes(route_missing_to_heaviest(tree), features, progress)


def route_missing_to_heaviest(tree: Tree) -> Tree:
    """Return `tree` with each distributed missing value sent to the heaviest branch instead."""
    splits = tree.splits
    parents = tree.parent[1:]
    weight = tree.fitted.weight
    # Rounding makes equal branches tie, in whatever order their fractional rows were summed.
    fractions = np.round(weight[1:] / np.where(weight > 0, weight, 1)[parents], 11)
    nodes_by_weight = np.lexsort((-np.arange(len(parents)), fractions, parents)) + 1
    heaviest_child = np.zeros(len(tree), np.int32)
    # For a repeated index, the last assignment takes effect.
    heaviest_child[parents[nodes_by_weight - 1]] = nodes_by_weight
    branch = np.where(splits.missing_branch == NO_BRANCH, heaviest_child - splits.first_child, 0)
    branch = (branch + np.maximum(splits.missing_branch, 0)).astype(np.int32)
    return replace(tree, splits=splits._replace(missing_branch=branch))


def predict(
    tree: Tree, features: Features, progress: ProgressCallback = ignore_progress
) -> Prediction:
    """Return the label, the probabilities and the terminal node of each row of `features`."""
    node_indices = find_terminal_nodes(tree, features, progress)
    row_indices = np.arange(len(node_indices))
    labels, probabilities = _predict_from_nodes(tree, features, node_indices, row_indices, progress)
    return Prediction(labels=labels, probabilities=probabilities, node_indices=node_indices)


def predict_labels(
    tree: Tree, features: Features, progress: ProgressCallback = ignore_progress
) -> np.ndarray:
    """Return only the labels, without computing probabilities for rows that reach a leaf."""
    node_indices = find_terminal_nodes(tree, features, progress)
    labels = tree.predicted_class[node_indices].astype(float)
    distributed_rows = np.flatnonzero(~tree.is_leaf[node_indices])
    if len(distributed_rows):
        labels[distributed_rows], _ = _predict_from_nodes(
            tree, features, node_indices, distributed_rows, progress
        )
    return labels


def _predict_from_nodes(
    tree: Tree,
    features: Features,
    node_indices: np.ndarray,
    row_indices: np.ndarray,
    progress: ProgressCallback,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels and probabilities of `row_indices`, given every row's terminal node."""
    node_values = tree.node_values
    n_rows = len(row_indices)
    labels = np.empty(n_rows)
    probabilities = np.zeros((n_rows, node_values.shape[1]))
    leaf_values = _LeafValues(
        weight=tree.fitted.weight,
        prediction_node=tree.prediction_node,
        predicted_class=tree.predicted_class,
        indptr=node_values.indptr.astype(np.int64),
        classes=node_values.indices.astype(np.int64),
        values=node_values.data,
    )
    has_missing = not tree.is_leaf[node_indices].all()
    max_stack_size = len(tree.level_start) * max(int(tree.splits.n_children.max()), 1)
    stack_capacity = min(max_stack_size, len(tree)) if has_missing else 1
    job_size = n_rows * (3 + (len(tree) // 20 if has_missing else 0))

    def predict_chunk(row_range: tuple[int, int]) -> None:
        chunk = slice(*row_range)
        chunk_rows = row_indices[chunk]
        stack = _TraversalStack(
            nodes=np.empty(stack_capacity, np.int64), fractions=np.empty(stack_capacity)
        )
        out = Prediction(
            labels=labels[chunk],
            probabilities=probabilities[chunk],
            node_indices=node_indices[chunk_rows],
        )
        _accumulate_leaf_values(
            tree.splits, leaf_values, features.matrix, chunk_rows, stack, out, job_size=job_size
        )

    chunk_size = 1 << 9 if has_missing else 1 << 15
    map_parallel(predict_chunk, split_range(n_rows, chunk_size), progress)
    if tree.probability_threshold is not None:
        labels = tree.probability_threshold.predict_labels(probabilities).astype(float)
    return labels, probabilities


class _LeafValues(NamedTuple):
    """The per-node arrays of `Tree` that `_accumulate_leaf_values` reads."""

    weight: np.ndarray
    prediction_node: np.ndarray
    predicted_class: np.ndarray
    # The CSR arrays of `Tree.node_values`:
    indptr: np.ndarray
    classes: np.ndarray
    values: np.ndarray


class _TraversalStack(NamedTuple):
    """The pending nodes of one row, and the fraction of the row at each."""

    nodes: np.ndarray
    fractions: np.ndarray


@jitable_inline
def _prefetch_rows(matrix: Matrix, row_start: int, n_rows: int) -> int:
    """Load short rows into the cache sequentially, which is faster than a tree's random access."""
    n_positive = 0
    if matrix.column_stride == 1 and matrix.row_stride <= 64:
        start = row_start * matrix.row_stride
        stop = (row_start + n_rows) * matrix.row_stride
        for value in matrix.values[start:stop:8]:
            n_positive += int(value > 0)
    return n_positive


@Kernel
def _traverse_rows(
    splits: Splits,
    category_bitsets: np.ndarray,
    matrix: Matrix,
    row_range: tuple[int, int],
    batch: np.ndarray,
    node_indices: np.ndarray,
) -> None:
    """Write the terminal node of each row in `row_range` to `node_indices`.

    `batch` is a buffer for the row index, current node and split feature of each active row.
    """
    if splits.feature[0] == LEAF:
        return
    row_start, row_stop = row_range
    for batch_start in range(row_start, row_stop, len(batch)):
        n_active = min(len(batch), row_stop - batch_start)
        # The result is stored so that the compiler does not eliminate the loads.
        batch[0, _PREFETCH_SINK] = _prefetch_rows(matrix, batch_start, n_active)
        for i in range(n_active):
            batch[i, _ROW] = batch_start + i
            batch[i, _NODE] = 0
            batch[i, _FEATURE] = splits.feature[0]
        while n_active:
            n_remaining = 0
            for i in range(n_active):
                row = batch[i, _ROW]
                node = batch[i, _NODE]
                value = get_matrix_value(matrix, row, batch[i, _FEATURE])
                bitset = category_bitsets[unsigned(node)]
                # A bit test is much faster than a binary search of `splits.categories`.
                if bitset and 0 <= value < MAX_BITSET_CATEGORIES:
                    branch = 1 - ((int(bitset) >> int(value)) & 1)
                else:
                    branch = select_branch(splits, node, value)
                if branch != NO_BRANCH:
                    node = splits.first_child[unsigned(node)] + branch
                    feature = splits.feature[unsigned(node)]
                    write_index = unsigned(n_remaining)
                    node_indices[unsigned(row)] = node
                    batch[write_index, _ROW] = row
                    batch[write_index, _NODE] = node
                    batch[write_index, _FEATURE] = feature
                    n_remaining += int(feature != LEAF)
            n_active = n_remaining


@Kernel
def _accumulate_leaf_values(
    splits: Splits,
    leaf_values: _LeafValues,
    matrix: Matrix,
    row_indices: np.ndarray,
    stack: _TraversalStack,
    out: Prediction,
) -> None:
    """Sum the weighted values of the leaves that each row reaches from `out.node_indices`."""
    for i in range(len(row_indices)):
        row = row_indices[i]
        probabilities = out.probabilities[i]
        stack.nodes[0] = out.node_indices[i]
        stack.fractions[0] = 1.0
        stack_size = 1
        while stack_size:
            stack_size -= 1
            node = stack.nodes[stack_size]
            fraction = stack.fractions[stack_size]
            if splits.feature[node] == LEAF:
                node = leaf_values.prediction_node[node]
                for entry in range(leaf_values.indptr[node], leaf_values.indptr[node + 1]):
                    label = leaf_values.classes[entry]
                    probabilities[label] += fraction * leaf_values.values[entry]
                continue
            value = get_matrix_value(matrix, row, splits.feature[node])
            branch = select_branch(splits, node, value)
            first_child = splits.first_child[node]
            n_children = splits.n_children[node]
            if branch != NO_BRANCH:
                stack.nodes[stack_size] = first_child + branch
                stack_size += 1
                continue
            for child in range(first_child, first_child + n_children):
                if leaf_values.weight[child] > 0:
                    stack.nodes[stack_size] = child
                    stack.fractions[stack_size] = fraction * compute_missing_fraction(
                        leaf_values.weight[child], leaf_values.weight[node], n_children
                    )
                    stack_size += 1
        best_label = int(leaf_values.predicted_class[out.node_indices[i]])
        if splits.feature[out.node_indices[i]] != LEAF:
            best_label = 0
            max_probability = 0.0
            for label in range(len(probabilities)):
                max_probability = max(max_probability, probabilities[label])
            while probabilities[best_label] + WEKA_EPSILON < max_probability:
                best_label += 1
        out.labels[i] = best_label


def compute_node_fractions(tree: Tree, features: Features, node: int) -> np.ndarray:
    """Return the fraction of each row that reaches `node`, shape (n_rows,).

    The fraction is 0 or 1 unless an ancestor of `node` distributes the row over its branches.
    """
    weight = tree.fitted.weight
    n_rows = features.n_rows
    row_indices = np.arange(n_rows)
    fractions = np.ones(n_rows)
    for child in tree.get_path(node)[1:]:
        parent = int(tree.parent[child])
        branches = np.empty(len(row_indices), np.int64)
        _select_branches(
            tree.splits, parent, features.matrix, row_indices, branches, job_size=n_rows
        )
        missing_fraction = compute_missing_fraction(
            weight[child], weight[parent], len(tree.get_children(parent))
        )
        takes_branch = branches == tree.get_branch_index(child)
        fractions *= np.where(branches == NO_BRANCH, missing_fraction, takes_branch)
        reaches_child = fractions > 0
        row_indices = row_indices[reaches_child]
        fractions = fractions[reaches_child]
    all_fractions = np.zeros(n_rows)
    all_fractions[row_indices] = fractions
    return all_fractions


@Kernel
def _select_branches(
    splits: Splits, node: int, matrix: Matrix, row_indices: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(row_indices)):
        value = get_matrix_value(matrix, row_indices[i], splits.feature[node])
        out[i] = select_branch(splits, node, value)
