"""The Compact method against scikit-learn's tree, at equal sizes and tuned.

python benchmarks/compact_quality.py [DIRECTORY]

Each file in DIRECTORY is a table that Orange reads, with its target marked or last. Without a
directory, the business tables are used.
"""

import argparse
from pathlib import Path

import numpy as np
import real_tables
from compact import make_infogain_evaluator, make_sklearn_evaluator, run_cross_validation
from Orange.data import Table
from scipy.stats import gmean
from timing import print_table_header, print_table_row

LEAF_COUNTS = (4, 8, 16, 32)
PEER_MIN_LEAF = 20


def _compare_classes(tables: list[Table]) -> None:
    titles = [f"{count} leaves" for count in LEAF_COUNTS]
    print_table_header("AUC, and its lead over scikit-learn's", "Table", *titles, "Mean")
    all_scores = []
    all_leads = []

    def print_scores(name: str, scores: np.ndarray, leads: np.ndarray) -> None:
        cells = (f"{score:.3f}, {lead:+.3f}" for score, lead in zip(scores, leads, strict=True))
        print_table_row(name, *cells, f"{scores.mean():.3f}, {leads.mean():+.4f}")

    for data in tables:
        evaluators = [make_infogain_evaluator("compact", leaves=count) for count in LEAF_COUNTS]
        peers = [make_sklearn_evaluator(count, PEER_MIN_LEAF) for count in LEAF_COUNTS]
        scores = np.array([run_cross_validation(evaluator, data).auc for evaluator in evaluators])
        leads = scores - [run_cross_validation(peer, data).auc for peer in peers]
        print_scores(data.name, scores, leads)
        all_scores.append(scores)
        all_leads.append(leads)
    print_scores("Mean", np.mean(all_scores, axis=0), np.mean(all_leads, axis=0))


def _compare_numbers(tables: list[Table]) -> None:
    print_table_header("R² and leaves", "Table", "Compact", "scikit-learn, tuned")
    evaluators = (
        make_infogain_evaluator("compact", whole_target="numbers"),
        make_sklearn_evaluator(),
    )
    all_results = []
    for data in tables:
        results = [run_cross_validation(evaluator, data) for evaluator in evaluators]
        print_table_row(data.name, *(f"{r.r2:.3f}, {r.mean_leaf_count:.0f}" for r in results))
        all_results.append(results)
    means = (
        f"{np.mean([r.r2 for r in results]):.3f}, {gmean([r.mean_leaf_count for r in results]):.1f}"
        for results in zip(*all_results, strict=True)
    )
    print_table_row("Mean; geometric for leaves", *means)


def run_benchmarks(directory: Path | None) -> None:
    """Print the quality on each table in `directory`, and the means."""
    if directory is None:
        tables = real_tables.load_business_tables()
    else:
        tables = [real_tables.load_table(path) for path in sorted(directory.iterdir())]
    if class_tables := [data for data in tables if data.domain.has_discrete_class]:
        _compare_classes(class_tables)
    if number_tables := [data for data in tables if data.domain.has_continuous_class]:
        _compare_numbers(number_tables)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path)
    run_benchmarks(parser.parse_args().directory)
