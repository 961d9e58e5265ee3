"""Tests of partitioning one node's rows, against boolean masks and a new sort."""

from typing import NamedTuple

import numpy as np
import pytest
import scipy.sparse as sp

from orangecontrib.infogain.core.data.dataset import NUMERIC, Dataset, Features
from orangecontrib.infogain.core.data.presort import build_sorted_stream
from orangecontrib.infogain.core.runtime.parallel import ignore_progress
from orangecontrib.infogain.core.tree.greedy import nodes
from orangecontrib.infogain.core.tree.greedy.grower import GreedyGrower
from orangecontrib.infogain.core.tree.greedy.partition import NodeSamples
from orangecontrib.infogain.core.tree.methods import TreeParams
from tests.core.data.test_presort import decode_runs

pytestmark = pytest.mark.usefixtures("kernel_mode")


class SplitCase(NamedTuple):
    column: int
    threshold: float
    n_branches: int


class PartitionResult(NamedTuple):
    dataset: Dataset
    row_branches: np.ndarray  # the expected branch of each row; NaN for a missing value
    child_samples: dict[int, NodeSamples]  # by branch index, for the non-empty children
    child_streams: dict[int, np.ndarray]
    node_arrays: nodes.NodeArrays


SPLITS = [
    SplitCase(column=0, threshold=0.5, n_branches=2),
    SplitCase(column=1, threshold=np.nan, n_branches=4),  # No row has the fourth category.
]
SORTED_COLUMNS = np.array([0, 2])


def split_root(split, storage=np.array, max_samples=10**6):
    """Apply `split` to the root of a random dataset with missing values."""
    rng = np.random.default_rng(split.column)
    x = np.c_[rng.integers(-2, 4, 200), rng.integers(3, size=200), rng.integers(-9, 9, 200)]
    x = np.where(rng.random(x.shape) < 0.2, np.nan, x)
    dataset = Dataset(
        features=Features(storage(x), [NUMERIC, 4, NUMERIC], "abc"),
        labels=rng.integers(3, size=200, dtype=np.int32),
        weights=rng.random(200) + 1,
        n_classes=3,
    )
    builder = GreedyGrower(dataset, TreeParams())._create_root_builder(
        dataset, SORTED_COLUMNS, ignore_progress, max_depth=9, max_batch_elements=0
    )
    builder.nodes.splits.feature[0] = split.column
    builder.nodes.splits.threshold[0] = split.threshold
    builder.stack.records[0, nodes.MAX_SAMPLES] = max_samples
    while builder.n_nodes == 1:
        builder.run_batch(1)

    child_samples = {}
    child_streams = {}
    for record in builder.stack.records[: builder.stack.size[0]]:
        branch = record[nodes.NODE] - 1
        samples, stream = nodes.get_samples_and_stream(builder.stack, record)
        child_samples[branch] = samples
        child_streams[branch] = stream
    if np.isnan(split.threshold):
        row_branches = x[:, split.column]
    else:
        row_branches = np.clip(np.ceil(x[:, 0] - split.threshold), 0, 1)
    return PartitionResult(
        dataset=dataset,
        row_branches=row_branches,
        child_samples=child_samples,
        child_streams=child_streams,
        node_arrays=builder.nodes,
    )


@pytest.mark.parametrize("split", SPLITS)
def test_rows_take_their_branch_and_missing_values_are_distributed_proportionally(split):
    result = split_root(split)
    dataset = result.dataset
    node_arrays = result.node_arrays
    is_missing = np.isnan(result.row_branches)
    assert node_arrays.counters[nodes.N_NODES] == 1 + split.n_branches
    assert len(result.child_samples) == min(split.n_branches, 3)
    for branch, samples in result.child_samples.items():
        takes_branch = result.row_branches == branch
        fraction = dataset.weights[takes_branch].sum() / dataset.weights[~is_missing].sum()
        expected_weights = dataset.weights * np.where(is_missing, fraction, takes_branch)
        row_weights = np.bincount(samples.row_indices, samples.weights, 200)
        assert row_weights == pytest.approx(expected_weights)

        child = branch + 1
        entries = slice(node_arrays.class_start[child], node_arrays.class_start[child + 1])
        expected_labels = dataset.labels[samples.row_indices]
        expected_counts = np.bincount(expected_labels, samples.weights)
        assert node_arrays.classes[entries][samples.labels].tolist() == expected_labels.tolist()
        assert node_arrays.counts[entries] == pytest.approx(expected_counts)


@pytest.mark.parametrize("split", SPLITS)
def test_missing_values_take_heaviest_branch_when_sample_limit_is_reached(split):
    result = split_root(split, max_samples=200)
    row_branches = result.row_branches
    is_missing = np.isnan(row_branches)
    weights = result.dataset.weights
    heaviest = np.bincount(row_branches[~is_missing].astype(int), weights[~is_missing]).argmax()
    expected_rows = np.flatnonzero(is_missing | (row_branches == heaviest))
    assert result.node_arrays.counters[nodes.MISSING_LIMIT_REACHED]
    assert sum(len(samples.row_indices) for samples in result.child_samples.values()) == 200
    assert sorted(result.child_samples[heaviest].row_indices) == expected_rows.tolist()


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("storage", [np.array, sp.csr_matrix])
def test_child_streams_match_a_new_sort(split, storage):
    result = split_root(split, storage)
    features = result.dataset.features
    for branch, stream in result.child_streams.items():
        row_indices = result.child_samples[branch].row_indices
        sorted_rows = np.sort(row_indices)
        actual_runs = decode_runs(stream)
        expected_runs = decode_runs(build_sorted_stream(features, SORTED_COLUMNS, sorted_rows))
        assert actual_runs.keys() == expected_runs.keys()
        for (column, run_type), (expected_indices, expected_is_new) in expected_runs.items():
            actual_indices, actual_is_new = actual_runs[column, run_type]
            assert row_indices[actual_indices].tolist() == sorted_rows[expected_indices].tolist()
            values = features.get_column(column)[row_indices[actual_indices]]
            assert np.isnan(values).all() or (actual_is_new == expected_is_new).all()
