"""Times of secondary operations and of atypical tables, relative to a reference case."""

import pickle
from functools import partial

import numpy as np
import synthetic_tables
from Orange.data import Table
from timing import Workload, measure_min_time, print_table_header, print_table_row

from orangecontrib.infogain import ID3Learner, mutual_information, rank
from orangecontrib.infogain.core.ranking.subset_selection import select_feature_subset
from orangecontrib.infogain.ranking.chance import run_significance_test
from orangecontrib.infogain.ranking.column_diagnostics import ColumnDiagnostics

TABLE_FACTORIES = {
    "categorical": synthetic_tables.make_categorical_table,
    "numeric": synthetic_tables.make_numeric_table,
}


def _print_relative_times(
    name: str, workloads: list[Workload], reference_seconds: list[float]
) -> None:
    durations = [measure_min_time(workload) for workload in workloads]
    texts = [
        f"{seconds:.2g} s ({seconds / reference:.2g}x)"
        for seconds, reference in zip(durations, reference_seconds, strict=True)
    ]
    print_table_row(name, *texts)


def _benchmark_ranking_operations(rng: np.random.Generator) -> None:
    tables = {
        "300,000 x 30 categorical": synthetic_tables.make_categorical_table(rng, 300_000, 30),
        "100,000 x 20 numeric": synthetic_tables.make_numeric_table(rng, 100_000, 20),
        "200 x 20,000 numeric": synthetic_tables.make_numeric_table(rng, 200, 20_000),
        "20,000 x 30,000 sparse": synthetic_tables.make_word_count_table(rng, 20_000, 30_000),
    }
    print_table_header("After the ranking, as multiples of it", "Work", *tables)
    reference_seconds = [measure_min_time(partial(rank, data)) for data in tables.values()]
    print_table_row("Ranking", *reference_seconds)
    rankings = [rank(data) for data in tables.values()]
    for name, operation in {
        "Notes": lambda ranking: ColumnDiagnostics(ranking, []),
        "Chance test": lambda ranking: run_significance_test(ranking),
        "Cross-validation": lambda ranking: ranking.cross_validate(),
        "CFS": lambda ranking: select_feature_subset(ranking.feature_scores, "cfs"),
        "mRMR, 10": lambda ranking: select_feature_subset(ranking.feature_scores, "mrmr", 10),
        "JMI, 10": lambda ranking: select_feature_subset(ranking.feature_scores, "jmi", 10),
    }.items():
        _print_relative_times(
            name, [partial(operation, ranking) for ranking in rankings], reference_seconds
        )


def _benchmark_tree_operations(rng: np.random.Generator) -> None:
    tables = [make_table(rng, 100_000, 20) for make_table in TABLE_FACTORIES.values()]
    print_table_header(
        "After growing ID3 on 100,000 x 20, as multiples of it", "Work", *TABLE_FACTORIES
    )
    learner = ID3Learner()
    reference_seconds = [measure_min_time(partial(learner, data)) for data in tables]
    print_table_row("Growing", *reference_seconds)
    _print_relative_times(
        "Growing pruned",
        [partial(ID3Learner(prune=True), data) for data in tables],
        reference_seconds,
    )
    _print_relative_times(
        "Cross-validation",
        [partial(learner.cross_validate, data) for data in tables],
        reference_seconds,
    )
    models = [learner(data) for data in tables]
    for name, operation in {
        "Rules": lambda model: model.rules(),
        "Saving and loading": lambda model: pickle.loads(pickle.dumps(model)),
    }.items():
        _print_relative_times(
            name, [partial(operation, model) for model in models], reference_seconds
        )


def _benchmark_table_variants(rng: np.random.Generator) -> None:
    operations = {
        "Rank": rank,
        "ID3": ID3Learner(),
        "C4.5": ID3Learner("c45"),
        "Pairs": mutual_information,
    }
    for feature_type, make_table in TABLE_FACTORIES.items():
        print_table_header(
            f"Other {feature_type} tables, as multiples of 100,000 x 20", "Table", *operations
        )
        data = make_table(rng, 100_000, 20)
        reference_seconds = [
            measure_min_time(partial(operation, data)) for operation in operations.values()
        ]
        print_table_row("Plain", *reference_seconds)
        variants: dict[str, Table] = {
            "Fractional weights": synthetic_tables.add_random_weights(rng, data),
            "30% blanks": synthetic_tables.add_missing_values(rng, data, 0.3),
            "60% blanks": synthetic_tables.add_missing_values(rng, data, 0.6),
            "Fortran order": Table.from_numpy(data.domain, np.asfortranarray(data.X), data.Y),
            "100 classes": make_table(rng, 100_000, 20, 100),
            "10 times the rows": make_table(rng, 1_000_000, 20),
            "10 times the columns": make_table(rng, 100_000, 200),
        }
        for name, table in variants.items():
            _print_relative_times(
                name,
                [partial(operation, table) for operation in operations.values()],
                reference_seconds,
            )


def run_benchmarks(rng: np.random.Generator) -> None:
    """Print the relative times of ranking operations, tree operations and table variants."""
    _benchmark_ranking_operations(rng)
    _benchmark_tree_operations(rng)
    _benchmark_table_variants(rng)
