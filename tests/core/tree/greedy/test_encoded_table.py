"""Tests that rank-encoding low-cardinality numeric columns gives the same tree as presorting."""

import numpy as np
import pytest

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.core.data.dataset import NUMERIC, Dataset, Features
from orangecontrib.infogain.core.tree.greedy import encoded_table, j48
from orangecontrib.infogain.core.tree.greedy.encoded_table import EncodedTable, read_table_value
from tests.support import make_table, set_numeric_target


def make_dataset(columns, n_values):
    x = np.column_stack(columns)
    return Dataset.from_features(Features(x, n_values, "abcdef"), np.ones(len(x)))


def test_only_low_cardinality_columns_are_encoded_and_values_round_trip():
    rng = np.random.default_rng(0)
    row_numbers = np.arange(2000.0)
    columns = [
        rng.choice([-np.inf, -0.0, 0.0, 1e-300, 2.5, np.inf, np.nan], 2000),
        rng.choice([0, 2, np.nan], 2000),
        row_numbers % 128 / 7,
        row_numbers % 129,
        np.where(row_numbers < 1500, 0, row_numbers),
        row_numbers * np.nan,
    ]
    table = EncodedTable.from_dataset(make_dataset(columns, [NUMERIC, 3, *[NUMERIC] * 4]))
    assert table.encoded_columns.tolist() == [0, 1, 2]
    for column, expected in enumerate(columns):
        actual = [read_table_value(table, row, column) for row in range(2000)]
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.slow
@pytest.mark.usefixtures("kernel_mode")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("preset", ["id3", "cart", "c45"])
def test_encoded_and_presorted_columns_give_the_same_tree(seed, preset, monkeypatch):
    rng = np.random.default_rng(seed)
    x = np.c_[rng.normal(size=(240, 2)).round(), rng.integers(3, size=240), rng.normal(size=240)]
    signal = x.sum(axis=1) + rng.normal(size=240)
    x[rng.random(x.shape) < 0.1 * (seed % 2)] = np.nan
    weights = rng.uniform(0.5, 2, 240) if seed > 1 else None
    data = make_table(x, np.digitize(signal, [0, 2]), [0, 0, 3, 0], 3, weights)
    if seed == 1 and preset != "c45":
        data = set_numeric_target(data, signal)
    learner = ID3Learner(preset, prune=seed > 0, max_depth=5)
    encoded_fit = learner.fit_tree(data)
    monkeypatch.setattr(encoded_table, "_MAX_NUMERIC_VALUES", 0)
    presorted_fit = learner.fit_tree(data)
    assert len(encoded_fit.grower._table.encoded_columns) == 3
    assert len(presorted_fit.grower._table.encoded_columns) == 1
    assert encoded_fit.build_model("").to_text() == presorted_fit.build_model("").to_text()
    np.testing.assert_array_equal(
        encoded_fit.tree.splits.threshold, presorted_fit.tree.splits.threshold
    )


def test_j48_min_gap_applies_only_to_wide_range_columns_with_close_values():
    columns = [[0, 1, 1, 2], [0, 1, 1 + 1e-6, np.nan], [0, 1e-6, 2e-6, 3e-6], [np.nan] * 4]
    min_gaps = j48.compute_min_gaps(make_dataset(columns, [NUMERIC] * 4))
    assert min_gaps.tolist() == [0, j48.J48_MIN_GAP, 0, 0]
