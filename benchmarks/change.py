"""The accuracy and speed of `explain_change`, against wise-pizza if that is installed.

Run `python -m benchmarks.change`. Times are of process CPU. wise-pizza gets the rows summed by
combination of values, with the numeric columns cut at the planted threshold, and that is not timed.
It uses its default solver, the lasso.
"""

import argparse
import contextlib
import io
import json
import time
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

from orangecontrib.infogain import ID3Learner, explain_change

from .change_simulations import (
    CATEGORY_COUNTS,
    NULL_SCENARIOS,
    NUMERIC_NAMES,
    PLANTED_SCENARIOS,
    Scenario,
    convert_to_table,
    draw_frames,
    is_answer_right,
)
from .timing import print_table_header, print_table_row

_LARGE_ROW_COUNT = 1_000_000


def measure_cpu_time[T](workload: Callable[[], T]) -> tuple[T, float]:
    """Return the result of `workload`, and its CPU seconds in all threads."""
    start_time = time.process_time()
    result = workload()
    return result, time.process_time() - start_time


def run_ours(scenario: Scenario, seed: int) -> tuple[bool, float]:
    """Return whether `explain_change` is right on one pair of tables, and its time."""
    frames = draw_frames(scenario, seed)
    tables = [*map(convert_to_table, frames)]
    change, seconds = measure_cpu_time(lambda: explain_change(*tables))
    top_rows = change.segments[0].row_indices if change.segments else None
    return is_answer_right(frames, scenario, top_rows), seconds


def run_peer(scenario: Scenario, seed: int) -> tuple[bool, float]:
    """Return whether wise-pizza is right on one pair of tables, and its time.

    It has no test against chance, so it is run only on planted changes. Of its segments that hold
    under half the rows, the one with the largest impact counts.
    """
    from wise_pizza import explain_changes_in_average

    frames = draw_frames(scenario, seed)
    dimensions = [*CATEGORY_COUNTS, *NUMERIC_NAMES]
    binned_frames = [
        frame.assign(
            age=np.digitize(frame["age"], [30, 45, 60], right=True),
            income=np.digitize(frame["income"], [15_000, 25_000], right=True),
        ).astype(dict.fromkeys(dimensions, str))
        for frame in frames
    ]
    sums = [
        frame.groupby(dimensions)["y"].agg(total="sum", rows="size").astype(float).reset_index()
        for frame in binned_frames
    ]
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            result, seconds = measure_cpu_time(
                lambda: explain_changes_in_average(
                    *sums, dimensions, "total", "rows", max_segments=4, max_depth=2
                )
            )
    except np.linalg.LinAlgError:  # Its solver does not always converge.
        return False, np.nan
    rows = pd.concat(binned_frames)
    for segment in sorted(result.segments, key=lambda item: -abs(item["impact"])):
        masks = [(rows[key] == value).to_numpy() for key, value in segment["segment"].items()]
        is_inside = np.all(masks, axis=0)
        if is_inside.mean() < 0.5:
            return is_answer_right(frames, scenario, np.flatnonzero(is_inside)), seconds
    return False, seconds


def _summarize_runs(runs: list[tuple[bool, float]]) -> str:
    if not runs:
        return "–"
    right_count = sum(is_right for is_right, _ in runs)
    return f"{right_count} of {len(runs)}, {np.nanmedian([seconds for _, seconds in runs]):.2f} s"


def print_simulations(seeds: range, peer_count: int, cache_path: Path | None) -> None:
    """Print how often each tool is right. The peer's results are kept in `cache_path`."""
    cache = json.loads(cache_path.read_text()) if cache_path and cache_path.exists() else {}
    has_peer = find_spec("wise_pizza") is not None
    title = "Right answers, and median time"
    print_table_header(title, "Simulation", "explain_change", "On the peer's tables", "wise-pizza")
    run_ours(Scenario("rate"), seed=0)  # Loads the kernels.
    for name, scenario in (PLANTED_SCENARIOS | NULL_SCENARIOS).items():
        runs = [run_ours(scenario, seed) for seed in seeds]
        keys = {f"{scenario} {seed}": seed for seed in seeds[:peer_count]}
        for key, seed in keys.items():
            if has_peer and name in PLANTED_SCENARIOS and key not in cache:
                cache[key] = run_peer(scenario, seed)
        if cache_path:
            cache_path.write_text(json.dumps(cache))
        peer_runs = [cache[key] for key in keys if key in cache]
        print_table_row(name, *map(_summarize_runs, (runs, runs[: len(peer_runs)], peer_runs)))


def print_large_table_times() -> None:
    """Print the times of `explain_change` and of the default tree on the same million rows."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(_LARGE_ROW_COUNT, 20))
    is_after = np.arange(_LARGE_ROW_COUNT) >= _LARGE_ROW_COUNT // 2
    log_odds = x[:, 0] + x[:, 1] * x[:, 2] - 1 + 0.5 * (is_after & (x[:, 3] > 1))
    y = (rng.logistic(size=_LARGE_ROW_COUNT) < log_odds).astype(float)
    features = [ContinuousVariable(f"x{index}") for index in range(x.shape[1])]
    data = Table.from_numpy(Domain(features, DiscreteVariable("y", ("No", "Yes"))), x, y)
    learner = ID3Learner(preset="auto")
    learner(data[:50_000])  # Loads the kernels.
    explain_change(data[:50_000], data[-50_000:])
    before = data[~is_after]
    after = data[is_after]
    print_table_header(
        "A million rows, 20 columns", "explain_change", "Default tree", "Top segment"
    )
    change, change_seconds = measure_cpu_time(lambda: explain_change(before, after))
    _, tree_seconds = measure_cpu_time(lambda: learner(data))
    print_table_row(change_seconds, tree_seconds, change.segments[0].rule)


def main() -> None:
    """Run the parts that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="pairs of tables per simulation")
    parser.add_argument("--peer-seeds", type=int, default=1, help="the same for wise-pizza")
    parser.add_argument("--first-seed", type=int, default=1_000)
    parser.add_argument("--cache", type=Path, help="a JSON file for wise-pizza's results")
    parser.add_argument("--part", choices=("simulations", "large"), help="by default both")
    arguments = parser.parse_args()
    if arguments.part != "large":
        first_seed = arguments.first_seed
        print_simulations(
            range(first_seed, first_seed + arguments.seeds),
            arguments.peer_seeds,
            arguments.cache,
        )
    if arguments.part != "simulations":
        print_large_table_times()


if __name__ == "__main__":
    main()
