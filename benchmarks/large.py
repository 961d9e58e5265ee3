"""Operations on a `Source` against one full scan: `python benchmarks/large.py [ROWS ...]`.

Each row count runs in a separate process, so that its peak memory is measured independently.
Fifty million rows take about 1.5 GB in the temporary directory. With the argument `report`, only
the opening of a CSV file of formatted numbers and dates is measured.
"""

import multiprocessing
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import duckdb
import psutil
from timing import print_table_header, print_table_row, time_once

from orangecontrib.infogain import ID3Learner, open_source, rank
from orangecontrib.infogain.sources.source import Source

NUMERIC_COLUMNS = [f"n{index}" for index in range(12)]
CATEGORICAL_CARDINALITIES = {
    f"c{index}": cardinality for index, cardinality in enumerate((2, 3, 5, 8, 12, 30, 50))
}
CSV_ROW_COUNT = 300_000
REPORT_ROW_COUNT = 1_000_000
DISABLE_PROGRESS_BAR_SQL = "SET enable_progress_bar = false"


def write_table(path: Path, n_rows: int) -> None:
    """Write `n_rows` synthetic rows to `path`, as CSV or Parquet according to its suffix.

    The target depends on six numeric and two categorical columns. Column n1 is 5% missing.
    """
    random_expressions = (f"hash(hash(i * 32 + {index}))" for index in range(32))
    expressions = [
        f"({next(random_expressions)} % 10000) / 100 AS {name}" for name in NUMERIC_COLUMNS
    ]
    expressions += [
        f"'v' || {next(random_expressions)} % {cardinality} AS {name}"
        for name, cardinality in CATEGORICAL_CARDINALITIES.items()
    ]
    log_odds = (
        "-4 + n0 / 40 + n1 / 80 - n2 / 100 + (n3 > 70)::INT + (n4 < 20 AND c1 = 'v1')::INT * 2"
        " + abs(n5 - 50) / 50 + (c3 = 'v2')::INT"
    )
    target = (
        f"if({next(random_expressions)} % 10000 < 10000 / (1 + exp(-({log_odds}))), 'yes', 'no')"
    )
    query = f"SELECT {', '.join(expressions)}, {target} AS y FROM range({n_rows}) t(i)"
    duckdb.execute(DISABLE_PROGRESS_BAR_SQL)
    relation = duckdb.sql(f"SELECT * REPLACE (if(n11 < 5, NULL, n1) AS n1) FROM ({query})")
    if path.suffix == ".csv":
        relation.write_csv(str(path))
    else:
        relation.write_parquet(str(path))


def scan_table(path: Path) -> None:
    """Read every value. Uses SUM, since MAX and COUNT can be answered from Parquet metadata."""
    sums = [f"sum({name})" for name in NUMERIC_COLUMNS]
    sums += [f"sum(length({name}))" for name in (*CATEGORICAL_CARDINALITIES, "y")]
    with duckdb.connect() as connection:
        connection.execute(DISABLE_PROGRESS_BAR_SQL)
        connection.read_parquet(str(path)).aggregate(", ".join(sums)).fetchall()


def write_report(path: Path, n_rows: int) -> None:
    """Write a CSV file of orders with money, a percentage and a day-first date as text."""
    duckdb.execute(DISABLE_PROGRESS_BAR_SQL)
    duckdb.sql(f"""
        SELECT
            strftime(DATE '2023-01-01' + (hash(i, 1) % 1100)::INT, '%d/%m/%Y') AS ordered,
            ['North', 'South', 'East', 'West'][1 + (hash(i, 2) % 4)::INT] AS region,
            format('${{:,.2f}}', hash(i, 3) % 2000000 / 100) AS price,
            format('{{:.1f}}%', hash(i, 4) % 500 / 10) AS discount,
            1 + hash(i, 5) % 40 AS units,
            if(hash(i, 6) % 10 = 0, 'yes', 'no') AS returned
        FROM range({n_rows}) t(i)
    """).write_csv(str(path))


def read_csv_plainly(path: Path) -> None:
    """Read the file into a DuckDB table with the default options, which leave money as text."""
    with duckdb.connect() as connection:
        connection.execute(DISABLE_PROGRESS_BAR_SQL)
        connection.read_csv(str(path)).create("orders")


def measure_cpu_seconds(workload: Callable[[], object]) -> float:
    """Return the least CPU time of five runs, summed over all threads."""
    durations = []
    for _ in range(5):
        start = time.process_time()
        workload()
        durations.append(time.process_time() - start)
    return min(durations)


def benchmark_report(directory: Path) -> None:
    """Print the CPU time of opening a CSV file of formatted columns, against a plain read."""
    path = directory / "report.csv"
    write_report(path, REPORT_ROW_COUNT)
    types = [column.type for column in open_source(path).columns]
    assert types == ["time", "categorical", "numeric", "numeric", "numeric", "categorical"], types
    print_table_header(
        f"CSV of {REPORT_ROW_COUNT:,} rows with money, percentages and dates, in CPU time",
        "One plain read",
        "Opening",
        "Opening and loading",
    )
    read_seconds = measure_cpu_seconds(lambda: read_csv_plainly(path))
    workloads = (lambda: open_source(path), lambda: open_source(path).table())
    durations = map(measure_cpu_seconds, workloads)
    ratios = (f"{seconds:.2f} s ({seconds / read_seconds:.1f}×)" for seconds in durations)
    print_table_row(read_seconds, *ratios)


def rank_source(source: Source) -> None:
    """Rank the features of `source`."""
    rank(source)


def fit_tree_with_exact_counts(source: Source) -> None:
    """Fit a Compact tree, and compute its segments from all rows of `source`."""
    ID3Learner("compact")(source).segments()


def benchmark_source(path: Path) -> None:
    """Print a row with the timings and the peak memory for the Parquet file `path`."""
    for workload in (rank_source, fit_tree_with_exact_counts):  # Loads or compiles the kernels.
        workload(open_source(path.with_name("small.parquet"), "y", most_cells=1_000_000))
    process = psutil.Process()
    rss_samples = [0]
    stop_event = threading.Event()

    def sample_memory() -> None:
        while not stop_event.wait(0.02):
            rss_samples.append(process.memory_info().rss)

    threading.Thread(target=sample_memory, daemon=True).start()
    scan_seconds = min(time_once(lambda: scan_table(path)) for _ in range(3))
    durations = [time_once(lambda: open_source(path, "y"))]
    durations.append(time_once(open_source(path, "y").get_training_sample))
    for workload in (rank_source, fit_tree_with_exact_counts):
        source = open_source(path, "y")
        durations.append(time_once(partial(workload, source)))
    stop_event.set()
    ratios = (f"{seconds:.2f} s ({seconds / scan_seconds:.1f}×)" for seconds in durations)
    print_table_row(f"{source.n_rows:,}", scan_seconds, *ratios, f"{max(rss_samples) / 1e9:.2f} GB")


def main(row_counts: list[int], directory: Path) -> None:
    """Run the benchmarks for each of `row_counts`, with the data files in `directory`."""
    print_table_header(
        "Parquet, 20 columns",
        "Rows",
        "One scan",
        "Opening",
        "Sample",
        "Ranking",
        "Tree",
        "Peak memory",
    )
    write_table(directory / "small.parquet", 100_000)
    for n_rows in row_counts:
        write_table(directory / "large.parquet", n_rows)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            executor.submit(benchmark_source, directory / "large.parquet").result()

    benchmark_report(directory)
    print_table_header(
        f"From a CSV file of {CSV_ROW_COUNT:,} rows to the screen", "File", "Data Source", "Ratio"
    )
    path = directory / "table.csv"
    write_table(path, CSV_ROW_COUNT)
    # Imported late, so that Qt is not included in the workers' peak memory.
    from widget_latency import time_csv_to_ranking

    file_seconds, data_source_seconds = time_csv_to_ranking(path, "y")
    print_table_row(file_seconds, data_source_seconds, f"{file_seconds / data_source_seconds:.1f}×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        if sys.argv[1:] == ["report"]:
            benchmark_report(Path(temporary_directory))
        else:
            requested_row_counts = [int(argument) for argument in sys.argv[1:]]
            main(requested_row_counts or [5_000_000, 50_000_000], Path(temporary_directory))
