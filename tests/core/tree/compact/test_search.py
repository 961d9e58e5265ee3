"""The stages of the Compact search, against slow and obvious computations."""

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.metrics import roc_auc_score

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.core.data.dataset import NUMERIC, Dataset, Features
from orangecontrib.infogain.core.runtime import kernels
from orangecontrib.infogain.core.tree.compact import histogram, partition, ranking_loss
from orangecontrib.infogain.core.tree.compact.columns import N_QUANTILES, bin_columns
from orangecontrib.infogain.core.tree.compact.scanner import SplitScanner
from orangecontrib.infogain.core.tree.compact.sorting import sort_by_key
from orangecontrib.infogain.core.tree.compact.targets import encode_target
from tests.support import make_random_table, make_table, set_numeric_target


def create_scanner(row_count, is_regression=False, is_weighted=False):
    """Return a scanner of a continuous, a rounded and a categorical column, with missing values."""
    rng = np.random.default_rng(0)
    x = np.column_stack(
        [
            rng.normal(size=row_count),
            rng.normal(size=row_count).round(),
            rng.integers(6, size=row_count),
        ]
    )
    signal = x[:, 0] + x[:, 1] + x[:, 2] % 2 + rng.normal(size=row_count)
    x[rng.random(x.shape) < 0.1] = np.nan
    dataset = Dataset(
        features=Features(x, [NUMERIC, NUMERIC, 6], "abc"),
        labels=np.digitize(signal, [0, 2]).astype(np.int32),
        weights=rng.uniform(0.5, 2, row_count) if is_weighted else np.ones(row_count),
        n_classes=3,
    )
    target = encode_target(dataset, min_leaf=1)
    if is_regression:
        target = target._replace(target_values=signal)
    binned = bin_columns(dataset, np.arange(3), dataset.row_indices)
    return SplitScanner(binned=binned, target=target, column_bits=np.zeros(4))


def split_root_by_each_column(scanner):
    root = scanner.create_nodes([np.arange(len(scanner.binned.codes))])
    scan = scanner.scan_nodes(root)
    splits = scanner.select_splits(scan, np.zeros(3, int), np.arange(3))
    return scan, splits, scanner.partition_nodes(root, splits)


@pytest.mark.usefixtures("kernel_mode")
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("is_regression", [False, True])
def test_subtracting_equals_recounting(is_regression, is_weighted):
    scanner = create_scanner(1_500, is_regression, is_weighted)
    root_scan, splits, children = split_root_by_each_column(scanner)
    assert len(root_scan.histograms) == 1
    recounted = scanner.create_nodes([children.get_rows(child) for child in range(6)])
    np.testing.assert_allclose(children.sums, recounted.sums, atol=1e-9)
    assert children.keys.tolist() == recounted.keys.tolist()
    actual = scanner.scan_nodes(children, parents=(root_scan, splits.node)).splits
    expected = scanner.scan_nodes(recounted).splits
    np.testing.assert_allclose(actual.gain_bits, expected.gain_bits, atol=1e-7)
    assert actual.bin_sides.tolist() == expected.bin_sides.tolist()


@pytest.mark.parametrize("is_regression", [False, True])
def test_compiled_loops_equal_their_numpy_forms(is_regression):
    """The loops run as plain Python here, so their indices are checked too."""
    scanner = create_scanner(200, is_regression, is_weighted=True)
    rows = np.arange(0, 200, 3, dtype=np.int32)
    actual, expected = np.zeros((2, 4, len(scanner.binned.bin_values)))
    histogram._add_rows_in_loop(scanner.binned, scanner.target, rows, actual)
    histogram._add_rows(scanner.binned, scanner.target, rows, expected)
    assert expected.any()
    np.testing.assert_allclose(actual, expected)

    actual, expected = np.zeros((2, 4))
    key = partition._sum_rows_in_loop(scanner.target, rows, actual)
    assert key == partition.sum_rows(scanner.target, rows, expected)
    np.testing.assert_allclose(actual, expected)

    def distribute_rows(function):
        workspace = partition.PartitionWorkspace(
            code_sides=np.arange(7, dtype=np.uint8) % 3,
            right_rows=np.zeros_like(rows),
            undecided_rows=np.zeros_like(rows),
            undecided_values=np.empty(0),
        )
        out = np.zeros_like(rows)
        left_count, undecided_count = function(scanner.binned.codes[:, 2], rows, workspace, out)
        out[left_count:][:undecided_count] = workspace.undecided_rows[:undecided_count]
        return left_count, undecided_count, out.tolist()

    expected = distribute_rows(partition._distribute_rows)
    assert distribute_rows(partition._distribute_rows_in_loop) == expected


@pytest.mark.parametrize("length", [0, 1, 2, 7, 64, 100])
def test_sort_is_stable(length):
    keys = np.random.default_rng(length).integers(9, size=2 * length).astype(float)
    expected = np.argsort(keys[:length], kind="stable").tolist()
    items = np.arange(2 * length)
    start = sort_by_key(keys, items, length)
    assert items[start : start + length].tolist() == expected


def test_frequent_value_has_one_bin_and_leaves_the_quantiles_to_the_others():
    values = np.append(np.zeros(9_000), np.arange(1, 1_001.0))
    dataset = Dataset.from_features(Features(values[:, None], [NUMERIC], "a"), np.ones(10_000))
    binned = bin_columns(dataset, np.arange(1), dataset.row_indices)
    codes = binned.codes[:, 0]
    assert binned.bin_values[codes[0]] == 0
    assert len(np.unique(codes[9_000:])) > 0.8 * N_QUANTILES


@pytest.mark.parametrize("row_count", [700, 30_000])
@pytest.mark.parametrize("boundary", [-2.5, 0.123, 1.7])
def test_threshold_within_a_bin_is_exact(row_count, boundary):
    x = np.random.default_rng(0).normal(size=(row_count, 2))
    x[:2, 0] = -9, 9
    data = make_table(x, x[:, 0] > boundary, [0, 0])
    with data.unlocked():
        data.X[:2, 0] = -np.inf, np.inf
    model = ID3Learner("compact")(data)
    assert model.leaf_count() == 2
    assert (model(data) == data.Y).all()


@pytest.mark.parametrize("is_regression", [False, True])
def test_row_order_is_irrelevant_when_bins_come_from_a_sample(is_regression):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 4))
    signal = x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(size=len(x))
    data = make_table(x, signal > 0, [0] * 4)
    if is_regression:
        data = set_numeric_target(data, signal)
    learner = ID3Learner("compact")
    assert learner(data[rng.permutation(len(data))]).to_text() == learner(data).to_text()


def test_xor_is_found_on_a_sample_of_a_large_table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30_000, 12))
    is_xor = (x[:, 3] > 0) ^ (x[:, 8] > 0)
    model = ID3Learner("compact")(make_table(x, is_xor ^ (rng.random(len(x)) < 0.3), [0] * 12))
    assert {variable.name for variable in model.get_used_features()} == {"x3", "x8"}
    assert (model(x) == is_xor).mean() > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_interpreted_and_compiled_trees_are_equal(seed, monkeypatch):
    data = make_random_table(seed, with_weights=seed % 2, n_rows=200)
    learner = ID3Learner("compact", leaves=8)
    monkeypatch.setattr(kernels, "MAX_INTERPRETED_JOB_SIZE", -1)
    expected = learner(data).to_text()
    monkeypatch.setattr(
        kernels.Kernel, "__call__", lambda self, *args, job_size: self._run_interpreted(args)
    )
    assert learner(data).to_text() == expected


def test_misordered_pairs_give_the_auc():
    rng = np.random.default_rng(0)
    leaves = rng.integers(5, size=300)
    y = rng.random(300) < leaves / 5
    positives = np.bincount(leaves, y)
    negatives = np.bincount(leaves, ~y)
    losses = ranking_loss._count_misordered_pairs(
        positives / positives.sum(), negatives / negatives.sum(), np.arange(5)
    )
    rates = positives / (positives + negatives)
    assert 1 - losses.sum() / 2 == pytest.approx(roc_auc_score(y, rates[leaves]))


def test_small_tree_prefers_a_higher_auc_to_slightly_fewer_bits():
    """x0 marks a small pure group, and x1 divides all the rows."""
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.random(4_000) < 0.07, rng.random(4_000) < 0.5])
    y = x[:, 0] | (rng.random(4_000) < np.where(x[:, 1], 0.5, 0.15))

    def compute_bits(side):
        return sum(part.size * entropy(np.bincount(part), base=2) for part in (y[side], y[~side]))

    assert compute_bits(x[:, 0]) < compute_bits(x[:, 1])
    assert roc_auc_score(y, x[:, 0]) < roc_auc_score(y, x[:, 1])
    model = ID3Learner("compact", leaves=2)(make_table(x, y, [2, 2]))
    assert [variable.name for variable in model.get_used_features()] == ["x1"]
