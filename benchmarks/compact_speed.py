"""The Compact method against one LightGBM tree with as many leaves, from table to model."""

from functools import partial
from importlib.util import find_spec

import numpy as np
import real_tables
from compact import create_folds, fit_lightgbm
from Orange.data import Table
from sklearn.metrics import roc_auc_score
from synthetic_tables import make_numeric_table
from timing import (
    measure_min_time,
    measure_peak_memory_ratio,
    print_table_header,
    print_table_row,
)

from orangecontrib.infogain import ID3Learner

TEST_ROW_COUNT = 100_000


def _compare_with_lightgbm(name: str, training_data: Table, test_data: Table) -> None:
    fit_compact = partial(ID3Learner("compact"), training_data)
    model = fit_compact()
    fit_peer = partial(fit_lightgbm, training_data, num_iterations=1, num_leaves=model.leaf_count())
    seconds = measure_min_time(fit_compact)
    peer_seconds = measure_min_time(fit_peer)
    print_table_row(
        name,
        f"{len(training_data):,} x {training_data.X.shape[1]}",
        model.leaf_count(),
        seconds,
        peer_seconds,
        f"{peer_seconds / seconds:.1f}x",
        f"{roc_auc_score(test_data.Y, model(test_data, model.Probs)[:, 1]):.4f}",
        f"{roc_auc_score(test_data.Y, fit_peer().predict(test_data.X)):.4f}",
        measure_peak_memory_ratio(fit_compact, training_data),
    )


def run_benchmarks(rng: np.random.Generator) -> None:
    """Print the fit times, and the AUC on held-out rows."""
    if not find_spec("lightgbm"):
        print("\nCompact is not timed against LightGBM, which is not installed.")
        return
    titles = "Size", "Leaves", "Compact", "LightGBM", "Ratio", "AUC", "Its AUC", "Extra memory"
    print_table_header("Compact against one LightGBM tree", "Table", *titles)
    for row_count in (100_000, 1_000_000):
        data = make_numeric_table(rng, row_count + TEST_ROW_COUNT, 20)
        _compare_with_lightgbm("Numbers", data[:row_count], data[row_count:])
    if real_tables.DATASETS_DIRECTORY.exists():
        for data in real_tables.load_business_tables():
            train_indices, test_indices = create_folds(data)[0]
            _compare_with_lightgbm(data.name, data[train_indices], data[test_indices])
