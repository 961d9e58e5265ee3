"""Speedups over the baselines on real datasets of 900 rows or more, from table to result."""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from Orange.data import Domain, Table
from Orange.preprocess.score import InfoGain
from real_tables import BUSINESS_TABLES, CLASSIFICATION_TABLES, REGRESSION_TABLES, load_tables
from scipy.stats import gmean
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from timing import measure_min_time, print_table_header, print_table_row

from orangecontrib.infogain import ID3Learner, rank

WEKA_JAR = Path("/usr/share/java/weka.jar")
MIN_ROWS = 900


def time_j48(classification_tables: list[Table]) -> list[float]:
    """Return J48's fit seconds for each table, in one warmed-up JVM. NaN if Weka is missing."""
    if not (WEKA_JAR.exists() and shutil.which("java")):
        return [np.nan] * len(classification_tables)
    with tempfile.TemporaryDirectory() as directory:
        paths = [f"{directory}/{index}.arff" for index in range(len(classification_tables))]
        for data, path in zip(classification_tables, paths, strict=True):
            data.transform(Domain(data.domain.attributes, data.domain.class_var)).save(path)
        java_source_path = Path(__file__).with_name("TimeJ48.java")
        output = subprocess.check_output(
            ["java", "-Xmx8g", "-cp", WEKA_JAR, java_source_path, *paths], text=True
        )
    return [*map(float, output.split())]


def time_sklearn_tree(data: Table) -> float:
    """Return scikit-learn's fit seconds on `data.X` as is, which is faster than one-hot encoded."""
    if data.domain.has_discrete_class:
        tree = DecisionTreeClassifier(criterion="entropy")
    else:
        tree = DecisionTreeRegressor()
    return measure_min_time(partial(tree.fit, data.X, data.Y))


def _measure_speedups(data: Table, j48_seconds: float) -> list[float]:
    """Return the speedups of ranking, ID3, CART and C4.5, with NaN where inapplicable."""

    def time_preset(preset: str) -> float:
        return measure_min_time(partial(ID3Learner(preset), data))

    sklearn_seconds = time_sklearn_tree(data)
    tree_speedups = [sklearn_seconds / time_preset("id3"), sklearn_seconds / time_preset("cart")]
    if not data.domain.has_discrete_class:
        return [np.nan, *tree_speedups, np.nan]
    orange_seconds = measure_min_time(partial(InfoGain(), data))
    ranking_speedup = orange_seconds / measure_min_time(lambda: rank(data).order)
    return [ranking_speedup, *tree_speedups, j48_seconds / time_preset("c45")]


def _format_speedups(speedups: list[float]) -> list[str]:
    return ["" if np.isnan(speedup) else f"{speedup:.1f}x" for speedup in speedups]


def run_benchmarks(_rng: np.random.Generator) -> None:
    """Print the speedups for each dataset, and their geometric means."""
    paths = [*BUSINESS_TABLES, *CLASSIFICATION_TABLES, *REGRESSION_TABLES]
    large_tables = [data for data in load_tables(*paths) if len(data) >= MIN_ROWS]
    classification_tables = [data for data in large_tables if data.domain.has_discrete_class]
    table_names = [data.name for data in classification_tables]
    j48_seconds = dict(zip(table_names, time_j48(classification_tables), strict=True))
    titles = "Ranking, to Orange", "ID3, to scikit-learn", "Binary, to scikit-learn", "C4.5, to J48"
    print_table_header("Real tables", "Table", "Size", *titles)
    speedups_by_table = [
        _measure_speedups(data, j48_seconds.get(data.name, np.nan)) for data in large_tables
    ]
    for data, speedups in zip(large_tables, speedups_by_table, strict=True):
        print_table_row(
            data.name, f"{len(data):,} x {data.X.shape[1]}", *_format_speedups(speedups)
        )
    mean_speedups = gmean(speedups_by_table, nan_policy="omit")
    print_table_row("Geometric mean", "", *_format_speedups(mean_speedups))
