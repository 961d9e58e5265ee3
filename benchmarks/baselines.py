"""The scripting API against baseline libraries on synthetic data, from table to result."""

import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from Orange.data import Table
from Orange.preprocess.score import InfoGain
from real_data import time_j48
from scipy.io import arff
from sklearn.feature_selection import mutual_info_classif
from sklearn.tree import DecisionTreeClassifier
from synthetic_tables import (
    make_categorical_table,
    make_numeric_table,
    make_word_count_table,
    round_features,
)
from timing import (
    Workload,
    measure_min_time,
    measure_peak_memory_ratio,
    print_table_header,
    print_table_row,
    time_baseline,
)

from orangecontrib.infogain import ID3Learner, mutual_information, rank


def compare_with_baseline(
    name: str,
    data: Table,
    workload: Workload,
    baseline_name: str,
    get_baseline_seconds: Callable[[], float],
) -> None:
    """Print a row with the time and memory of `workload`, and its speedup over the baseline.

    `get_baseline_seconds` returns NaN if the baseline is not installed.
    """
    seconds = measure_min_time(workload)
    baseline_seconds = get_baseline_seconds()
    memory_ratio = measure_peak_memory_ratio(workload, data)
    if np.isnan(baseline_seconds):
        print_table_row(name, seconds, baseline_name, "not installed", "", memory_ratio)
    else:
        speedup = f"{baseline_seconds / seconds:.3g}x"
        print_table_row(name, seconds, baseline_name, baseline_seconds, speedup, memory_ratio)


def time_fast_select(data: Table) -> float:
    """Return fast-select's seconds for all-pairs mutual information, or NaN if not installed."""
    if not find_spec("fast_select"):
        return np.nan
    from fast_select import calculate_mi_matrices

    def compute_matrices(table: Table) -> object:
        return calculate_mi_matrices(
            table.X.astype(np.int32), table.Y.astype(np.int32), backend="cpu"
        )

    compute_matrices(data[:100])  # Warm-up.
    return time_baseline(lambda: compute_matrices(data))


def _benchmark_rankings(rng: np.random.Generator) -> None:
    def compare_ranking(name: str, data: Table) -> None:
        compare_with_baseline(
            name,
            data,
            lambda: rank(data).order,
            "Orange",
            lambda: time_baseline(lambda: InfoGain()(data)),
        )

    compare_ranking(
        "Rank 1,000,000 x 50 categorical",
        make_categorical_table(rng, 1_000_000, 50),
    )
    compare_ranking("Rank 300,000 x 40 numeric", make_numeric_table(rng, 300_000, 40))
    compare_ranking(
        "The same, rounded, 5 classes",
        round_features(make_numeric_table(rng, 300_000, 40, 5)),
    )
    compare_ranking("Rank 200 x 20,000 numeric", make_numeric_table(rng, 200, 20_000))
    compare_ranking("Rank 500 x 10 numeric", make_numeric_table(rng, 500, 10))
    sparse_data = make_word_count_table(rng, 20_000, 30_000)
    knn_data = make_numeric_table(rng, 300_000, 5)
    name = "Rank 20,000 x 30,000 sparse"
    compare_with_baseline(
        name,
        sparse_data,
        lambda: rank(sparse_data).order,
        "`X.tocsc()`",
        lambda: time_baseline(sparse_data.X.tocsc),
    )
    compare_with_baseline(
        "Nearest neighbours, 300,000 x 5",
        knn_data,
        lambda: rank(knn_data, numeric="knn"),
        "scikit-learn",
        lambda: time_baseline(lambda: mutual_info_classif(knn_data.X, knn_data.Y)),
    )


def _benchmark_trees(name: str, data: Table) -> None:
    sklearn_tree = DecisionTreeClassifier(criterion="entropy")
    model = ID3Learner("cart")(data)

    def make_fit_workload(preset: str) -> Workload:
        return lambda: ID3Learner(preset)(data)

    fit_seconds = time_baseline(lambda: sklearn_tree.fit(data.X, data.Y))
    compare_with_baseline(
        f"ID3, {name}", data, make_fit_workload("id3"), "scikit-learn", lambda: fit_seconds
    )
    compare_with_baseline(
        f"Binary, {name}", data, make_fit_workload("cart"), "scikit-learn", lambda: fit_seconds
    )
    predict_seconds = time_baseline(lambda: sklearn_tree.predict(data.X))
    compare_with_baseline(
        f"Predict, {name}", data, lambda: model(data), "scikit-learn", lambda: predict_seconds
    )


def _benchmark_c45(name: str, data: Table) -> None:
    learner = ID3Learner("c45")
    compare_with_baseline(
        f"C4.5, {name}", data, lambda: learner(data), "J48", lambda: time_j48([data])[0]
    )


def _benchmark_arff_reader(rng: np.random.Generator) -> None:
    data = make_numeric_table(rng, 330_000, 20)
    data = Table.from_numpy(data.domain, data.X.round(4), data.Y)
    with tempfile.TemporaryDirectory() as directory:
        path = f"{directory}/data.arff"
        data.save(path)
        name = f"Read a {Path(path).stat().st_size / 1e6:.0f} MB ARFF file"
        compare_with_baseline(
            name,
            data,
            lambda: Table(path),
            "scipy",
            lambda: time_baseline(lambda: arff.loadarff(path)),
        )


def run_benchmarks(rng: np.random.Generator) -> None:
    """Print the comparisons of ranking, trees, pairwise mutual information and ARFF reading."""
    print_table_header(
        "Beside the peers", "Work", "Ours", "Peer", "Its time", "Ratio", "Extra memory"
    )
    _benchmark_rankings(rng)
    for name, data in {
        "400,000 x 30 categorical": make_categorical_table(rng, 400_000, 30),
        "100,000 x 20 numeric": make_numeric_table(rng, 100_000, 20),
    }.items():
        _benchmark_trees(name, data)
        _benchmark_c45(name, data)
    _benchmark_trees(
        "400,000 x 30 categorical, 5 classes",
        make_categorical_table(rng, 400_000, 30, 5),
    )
    _benchmark_trees("100,000 x 20 numeric, 5 classes", make_numeric_table(rng, 100_000, 20, 5))
    _benchmark_trees(
        "100,000 x 20 rounded",
        round_features(make_numeric_table(rng, 100_000, 20)),
    )
    _benchmark_trees("500 x 10 numeric", make_numeric_table(rng, 500, 10))
    wide_data = make_categorical_table(rng, 100_000, 200)
    name = "All pairs, 100,000 x 200 categorical"
    compare_with_baseline(
        name,
        wide_data,
        lambda: mutual_information(wide_data),
        "fast-select",
        lambda: time_fast_select(wide_data),
    )
    _benchmark_arff_reader(rng)
