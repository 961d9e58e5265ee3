"""Partitioning of a node's samples among its children, used by both growing and pruning.

A sample is the occurrence of a row in a node. A row whose split value is missing becomes one
sample in each child, with a fraction of its weight. Within a child, the samples with a non-missing
split value precede those with a missing one.
"""

from typing import NamedTuple

import numpy as np

from ...data.dataset import Dataset
from ...runtime.kernels import jitable_inline, unsigned
from ..structure import NO_BRANCH, Splits, compute_missing_fraction, select_branch
from .encoded_table import EncodedTable, read_table_value


class NodeSamples(NamedTuple):
    """Parallel arrays with one entry per sample."""

    row_indices: np.ndarray  # int32
    weights: np.ndarray  # float64
    labels: np.ndarray  # int32

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> "NodeSamples":
        """Return one sample per active row. The arrays may share memory with `dataset`."""
        return cls(
            row_indices=dataset.row_indices,
            weights=dataset.select_active_rows(dataset.weights),
            labels=dataset.select_active_rows(dataset.labels),
        )

    @classmethod
    def allocate_arrays(cls, shape: int | tuple[int, int]) -> "NodeSamples":
        """Return uninitialized arrays of the given shape."""
        return cls(
            row_indices=np.empty(shape, np.int32),
            weights=np.empty(shape),
            labels=np.empty(shape, np.int32),
        )

    def copy_from(self, source: "NodeSamples") -> None:
        """Copy each array of `source` to the start of the corresponding flattened array."""
        for target_array, source_array in zip(self, source, strict=True):
            target_array.reshape(-1)[: len(source_array)] = source_array


@jitable_inline
def slice_samples(samples: NodeSamples, start: int, stop: int) -> NodeSamples:
    """Return a view of the samples in the range [start, stop)."""
    return NodeSamples(
        row_indices=samples.row_indices[start:stop],
        weights=samples.weights[start:stop],
        labels=samples.labels[start:stop],
    )


class Partition(NamedTuple):
    """The assignment of a node's samples to its children.

    Attributes
    ----------
    branch : ndarray of shape (n_samples,), dtype int32
        The branch of each sample, or `NO_BRANCH` if it is distributed.
    position : ndarray of shape (n_samples,), dtype int32
        The index of each sample within its branch, or among the distributed samples.
    n_non_missing : ndarray of shape (n_children,), dtype int64
        The number of samples that are assigned to only this child.
    non_missing_weight : ndarray of shape (n_children,), dtype float64
        The weight of the child's non-missing samples. Computed only if any value is missing.
    missing_fraction : ndarray of shape (n_children,), dtype float64
        The fraction of each distributed sample that the child receives, if there are any.
    n_samples : ndarray of shape (n_children,), dtype int64
        The child's total sample count.
    branch_by_code : ndarray of shape (256,), dtype int32
        A lookup table from the codes of an encoded column to branches.
    """

    branch: np.ndarray
    position: np.ndarray
    n_non_missing: np.ndarray
    non_missing_weight: np.ndarray
    missing_fraction: np.ndarray
    n_samples: np.ndarray
    branch_by_code: np.ndarray

    @classmethod
    def allocate_arrays(cls, max_samples: int, max_children: int) -> "Partition":
        """Return uninitialized arrays with the given capacities."""
        branch, position = np.empty((2, max_samples), np.int32)
        n_non_missing, n_samples = np.empty((2, max_children), np.int64)
        return cls(
            branch=branch,
            position=position,
            n_non_missing=n_non_missing,
            non_missing_weight=np.empty(max_children),
            missing_fraction=np.empty(max_children),
            n_samples=n_samples,
            branch_by_code=np.empty(256, np.int32),
        )


@jitable_inline
def slice_partition(partition: Partition, n_branches: int) -> Partition:
    """Return a view of `partition` whose per-child arrays have length `n_branches`."""
    return Partition(
        branch=partition.branch,
        position=partition.position,
        n_non_missing=partition.n_non_missing[:n_branches],
        non_missing_weight=partition.non_missing_weight[:n_branches],
        missing_fraction=partition.missing_fraction[:n_branches],
        n_samples=partition.n_samples[:n_branches],
        branch_by_code=partition.branch_by_code,
    )


@jitable_inline
def compute_partition(
    splits: Splits,
    node: int,
    table: EncodedTable,
    samples: NodeSamples,
    partition: Partition,
    distribute_missing: bool,
) -> None:
    """Fill `partition` by applying the split of `node` to `samples`.

    If `distribute_missing` is False, samples with a missing value go to the heaviest branch.
    """
    branch = partition.branch
    position = partition.position
    n_non_missing = partition.n_non_missing
    non_missing_weight = partition.non_missing_weight
    n_samples = len(samples.row_indices)
    n_branches = len(partition.n_samples)
    _assign_branches(splits, node, table, samples.row_indices, partition)
    for child in range(n_branches):
        n_non_missing[child] = 0
        non_missing_weight[child] = 0.0
    n_missing = 0
    for i in range(n_samples):
        if branch[i] == NO_BRANCH:
            position[i] = n_missing
            n_missing += 1
        else:
            sample_branch = unsigned(branch[i])
            position[i] = n_non_missing[sample_branch]
            n_non_missing[sample_branch] += 1
    for i in range(n_samples if n_missing else 0):
        if branch[i] != NO_BRANCH:
            non_missing_weight[unsigned(branch[i])] += samples.weights[i]
    total_weight = 0.0
    heaviest_child = 0
    for child in range(n_branches):
        total_weight += non_missing_weight[child]
        if non_missing_weight[child] > non_missing_weight[heaviest_child] * (1 + 1e-9):
            heaviest_child = child
    if n_missing and not distribute_missing:
        for i in range(n_samples):
            if branch[i] == NO_BRANCH:
                branch[i] = heaviest_child
                position[i] += n_non_missing[heaviest_child]
        n_non_missing[heaviest_child] += n_missing
        n_missing = 0
    for child in range(n_branches):
        fraction = compute_missing_fraction(non_missing_weight[child], total_weight, n_branches)
        partition.missing_fraction[child] = fraction
        partition.n_samples[child] = n_non_missing[child] + (n_missing if fraction > 0 else 0)


@jitable_inline
def _assign_branches(
    splits: Splits, node: int, table: EncodedTable, row_indices: np.ndarray, partition: Partition
) -> None:
    """Fill `partition.branch`, in dedicated loops so that the random memory reads overlap."""
    column = splits.feature[node]
    branch = partition.branch
    branch_by_code = partition.branch_by_code
    bin_offsets = table.bin_offsets
    encoded_index = table.encoded_index[column]
    if (
        encoded_index < 0
        or len(row_indices) < bin_offsets[encoded_index + 1] - bin_offsets[encoded_index]
    ):
        for i in range(len(row_indices)):
            branch[i] = select_branch(splits, node, read_table_value(table, row_indices[i], column))
        return
    values = table.bin_values.values[bin_offsets[encoded_index] : bin_offsets[encoded_index + 1]]
    for code, value in enumerate(values):
        branch_by_code[code] = select_branch(splits, node, value)
    for i in range(len(row_indices)):
        branch[i] = branch_by_code[table.codes[unsigned(row_indices[i]), unsigned(encoded_index)]]


@jitable_inline
def scatter_samples(
    source: NodeSamples, partition: Partition, target: NodeSamples, child_offsets: np.ndarray
) -> None:
    """Copy `source` to `target` as `partition` assigns it, with child i at `child_offsets[i]`."""
    # Distributed samples are staged in the last child that receives any, and scaled there last.
    staging_offset = -1
    for child in range(len(partition.n_samples)):
        if partition.missing_fraction[child] > 0:
            staging_offset = child_offsets[child] + partition.n_non_missing[child]
    for i in range(len(source.row_indices)):
        branch = partition.branch[i]
        offset = staging_offset if branch == NO_BRANCH else child_offsets[unsigned(branch)]
        copy_sample(source, i, target, offset + partition.position[i], 1.0)
    for child in range(len(partition.n_samples)):
        offset = child_offsets[child] + partition.n_non_missing[child]
        fraction = partition.missing_fraction[child]
        for i in range(partition.n_samples[child] - partition.n_non_missing[child]):
            copy_sample(target, staging_offset + i, target, offset + i, fraction)


@jitable_inline
def copy_sample(
    source: NodeSamples, source_index: int, target: NodeSamples, target_index: int, fraction: float
) -> None:
    """Copy one sample, multiplying its weight by `fraction`."""
    target.row_indices[unsigned(target_index)] = source.row_indices[unsigned(source_index)]
    target.labels[unsigned(target_index)] = source.labels[unsigned(source_index)]
    weight = source.weights[unsigned(source_index)] * fraction
    # The lower bound prevents underflow to 0, which would remove the sample's class from the node.
    target.weights[unsigned(target_index)] = max(weight, 1e-200)
