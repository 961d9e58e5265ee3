"""Sets what the default tree and the chance test claim against a known truth.

python -m benchmarks.calibration [--seed-factor N] [FAMILY ...]
"""

import argparse
import warnings
from typing import NamedTuple

import numpy as np
from Orange.data import Table
from scipy.stats import binomtest
from sklearn.metrics import r2_score, roc_auc_score

from benchmarks.simulations import (
    TUNING_FAMILIES,
    VALIDATION_FAMILIES,
    RowSampler,
    Simulation,
    simulate_tables,
)
from orangecontrib.infogain import ID3Learner, ID3Model, chance_test, rank

FAMILIES = TUNING_FAMILIES | VALIDATION_FAMILIES
#: The number of seeds for each number of rows.
SEED_COUNTS = {300: 20, 2_000: 12, 20_000: 3}


class Outcome(NamedTuple):
    """The figures of one simulated table. Quality is AUC, or R² for a numeric target."""

    claimed_quality: float
    true_quality: float
    covered_count: int
    segment_count: int
    is_top_covered: bool
    width_ratio: float  # of the ranges, to Wilson's for the independent rows; NaN for a number


class Calibration(NamedTuple):
    """The means of some outcomes."""

    claimed_quality: float
    true_quality: float
    coverage: float
    top_coverage: float
    width_ratio: float
    segment_count: float


def get_weights(table: Table) -> np.ndarray:
    return table.W if table.has_weights() else np.ones(len(table))


def compute_true_means(model: ID3Model, simulation: Simulation) -> dict[int, float]:
    """Return the true rate or mean of the new rows in each leaf that has any."""
    leaves = model.leaves(simulation.new)
    weights = get_weights(simulation.new)
    return {
        leaf: np.average(simulation.true_means, weights=weights * (leaves == leaf))
        for leaf in np.unique(leaves).tolist()
    }


def measure_table(sampler: RowSampler, row_count: int, seed: int, signal: float = 1.0) -> Outcome:
    simulation = simulate_tables(sampler, row_count, seed, signal)
    training, new, _ = simulation
    learner = ID3Learner("auto")
    model = learner(training)
    result = learner.cross_validate(training)
    weights = get_weights(new)
    is_regression = new.domain.class_var.is_continuous
    if is_regression:
        claimed_quality = result.r2
        true_quality = r2_score(new.Y, model(new), sample_weight=weights)
    else:
        claimed_quality = result.auc
        true_quality = roc_auc_score(new.Y, model(new, model.Probs)[:, 1], sample_weight=weights)

    truths = compute_true_means(model, simulation)
    if any(variable.is_time for variable in model.get_used_features()):
        # A range of past dates has no later rows, so its truth is that of other rows of its time.
        past = simulate_tables(sampler, row_count, seed, signal, is_later=False)
        truths = compute_true_means(model, past) | truths
    is_covered = []
    width_ratios = []
    for segment in model.segments(None if is_regression else "yes"):
        is_covered.append(segment.low <= truths.get(segment.leaf, np.nan) <= segment.high)
        if not is_regression:
            trials = max(round(model.tree.node_summary.effective_sizes[segment.leaf]), 1)
            wilson = binomtest(round(segment.rate * trials), trials).proportion_ci(method="wilson")
            width_ratios.append((segment.high - segment.low) / (wilson.high - wilson.low))
    return Outcome(
        claimed_quality=claimed_quality,
        true_quality=true_quality,
        covered_count=sum(is_covered),
        segment_count=len(is_covered),
        is_top_covered=is_covered[0],
        width_ratio=np.mean(width_ratios) if width_ratios else np.nan,
    )


def summarize_outcomes(outcomes: list[Outcome]) -> Calibration:
    means = Outcome(*np.mean(outcomes, axis=0))
    return Calibration(
        claimed_quality=means.claimed_quality,
        true_quality=means.true_quality,
        coverage=means.covered_count / means.segment_count,
        top_coverage=means.is_top_covered,
        width_ratio=means.width_ratio,
        segment_count=means.segment_count,
    )


def count_false_alarms(sampler: RowSampler, row_count: int, seeds: range) -> tuple[int, int]:
    """Return how many noise tables get a split, and how many a column that beats chance."""
    tree_count = 0
    ranking_count = 0
    for seed in seeds:
        table = simulate_tables(sampler, row_count, seed, signal=0).training
        tree_count += ID3Learner("auto")(table).leaf_count() > 1
        # Where the rate drifts, the date does go with the target.
        is_noise = [not name.startswith("date") for name in rank(table).names]
        ranking_count += chance_test(table).significant[is_noise].any()
    return tree_count, ranking_count


def print_calibration(name: str, rows: str, calibration: Calibration, false_alarms: str) -> None:
    print(
        f"{name:16} {rows:>6} {calibration.claimed_quality:7.3f} {calibration.true_quality:6.3f} "
        f"{calibration.segment_count:8.1f} {calibration.coverage:8.0%} "
        f"{calibration.top_coverage:5.0%} {calibration.width_ratio:6.2f}  {false_alarms}",
        flush=True,
    )


def run_benchmarks(family_names: list[str], seed_factor: int) -> None:
    print(
        "family             rows claimed   true segments coverage   top  width  "
        "false alarms (tree, chance test)"
    )
    for name in family_names:
        all_outcomes = []
        all_alarms = np.zeros(2, int)
        for row_count, seed_count in SEED_COUNTS.items():
            seeds = range(row_count, row_count + seed_factor * seed_count)
            outcomes = [measure_table(FAMILIES[name], row_count, seed) for seed in seeds]
            alarms = count_false_alarms(FAMILIES[name], row_count, seeds)
            text = f"{alarms[0]}, {alarms[1]} of {len(seeds)}"
            print_calibration(name, f"{row_count:,}", summarize_outcomes(outcomes), text)
            all_outcomes += outcomes
            all_alarms += alarms
        text = f"{all_alarms[0]}, {all_alarms[1]} of {len(all_outcomes)}"
        print_calibration(name, "all", summarize_outcomes(all_outcomes), text)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--seed-factor", type=int, default=1, help="multiplies the seed counts")
    arguments = parser.parse_args()
    run_benchmarks(arguments.families, arguments.seed_factor)
