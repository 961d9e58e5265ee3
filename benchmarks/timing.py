"""Timing, memory measurement and Markdown output shared by the benchmarks."""

import time
import tracemalloc
from collections.abc import Callable

import scipy.sparse as sp
from Orange.data import Table

type Workload = Callable[[], object]


def time_once(workload: Workload) -> float:
    """Return the wall-clock seconds of one call of `workload`."""
    start_time = time.perf_counter()
    workload()
    return time.perf_counter() - start_time


def measure_min_time(workload: Workload) -> float:
    """Return the minimum seconds of repeated calls, after a warm-up call that loads the kernels.

    `workload` is repeated until there are 5 timings or they total 2 s, and for at least 0.1 s.
    """
    workload()
    durations = [time_once(workload)]
    while (len(durations) < 5 and sum(durations) < 2) or sum(durations) < 0.1:
        durations.append(time_once(workload))
    return min(durations)


def time_baseline(workload: Workload) -> float:
    """Return the minimum seconds of `workload`. It runs only once if that takes over 2.5 s."""
    first_duration = time_once(workload)
    return (
        first_duration if first_duration > 2.5 else min(first_duration, measure_min_time(workload))
    )


def measure_peak_memory_ratio(workload: Workload, data: Table) -> str:
    """Return the peak allocation of `workload` divided by the size of `data.X`, as text."""
    tracemalloc.start()
    workload()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    x = data.X
    data_bytes = x.data.nbytes + x.indices.nbytes if sp.issparse(x) else x.nbytes
    return f"{peak_bytes / data_bytes:.2f}"


def print_table_header(title: str, *columns: str) -> None:
    """Print a Markdown heading with `title`, and a table header with `columns`."""
    print(f"\n## {title}\n")
    print_table_row(*columns)
    print_table_row(*["---"] * len(columns))


def print_table_row(*values: object) -> None:
    """Print a Markdown table row. Floats are formatted as durations in seconds."""
    texts = (f"{value:.3g} s" if isinstance(value, float) else str(value) for value in values)
    print(f"| {' | '.join(texts)} |", flush=True)
