"""Compare the CPU time of a report with that of a plain XlsxWriter dump of its rows.

Run it with `python benchmarks/report.py [ROW_COUNT]`. The report's time includes ranking the
features, scoring the rows and drawing the charts. The dump's rows are converted beforehand.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import xlsxwriter
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.contacts.messages import ContactTerms
from orangecontrib.infogain.evaluation.modes import EvaluationOptions
from orangecontrib.infogain.export.rows import get_row_variables, iter_row_chunks
from orangecontrib.infogain.export.workbook import write_workbook
from orangecontrib.infogain.widgets.common.input_data import InputData
from orangecontrib.infogain.widgets.common.jobs import TaskState
from orangecontrib.infogain.widgets.tree import tasks
from orangecontrib.infogain.widgets.tree.checks import TreeChecks
from orangecontrib.infogain.widgets.tree.report import build_tree_report
from orangecontrib.infogain.widgets.tree.result import TreeRequest, TreeResult

TERMS = ContactTerms(max_rows=300, cost=5, value=100)
MAX_RATIO = 1.5
REPEAT_COUNT = 2


def create_customers(row_count: int) -> Table:
    """Return a table with an ID, five numbers, five categories and a binary target."""
    generator = np.random.default_rng(0)
    numbers = generator.normal(50, 20, (row_count, 5)).round(2)
    codes = generator.integers(0, 3, (row_count, 5))
    has_left = generator.random(row_count) < 0.1 + 0.3 * (numbers[:, 0] < 40) + 0.1 * codes[:, 0]
    features = [
        *(ContinuousVariable(f"amount {index}") for index in range(5)),
        *(DiscreteVariable(f"plan {index}", ("basic", "plus", "full")) for index in range(5)),
    ]
    domain = Domain(features, DiscreteVariable("left", ("no", "yes")), [StringVariable("id")])
    ids = np.array([[f"C{index:07}"] for index in range(row_count)], object)
    return Table.from_numpy(domain, np.hstack([numbers, codes]), has_left.astype(float), ids)


def fit_tree(data: Table) -> TreeResult:
    """Return the result that the tree widget computes for `data`, before its checks."""
    request = TreeRequest(
        input_data=InputData(table=data, target=data.domain.class_var, source=None),
        learner=ID3Learner(preset="compact"),
        target_class_name="yes",
        cut_off=[],
        edits=[],
        selection=[],
        confusion_cell=[],
        test_data=None,
        evaluation_mode="",
        evaluation_options=EvaluationOptions(),
        checks=TreeChecks(),
        is_text_tab_active=False,
    )
    return tasks.compute_tree_result(request, tasks.StageCache(), TaskState())


def dump_rows(rows: list[tuple[object, ...]], path: Path, constant_memory: bool) -> None:
    """Write `rows` with no formatting."""
    with xlsxwriter.Workbook(path, {"constant_memory": constant_memory}) as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)


def measure_cpu_time(workload: Callable[[], object]) -> float:
    """Return the process CPU seconds of one call of `workload`."""
    start_time = time.process_time()
    workload()
    return time.process_time() - start_time


def main() -> int:
    """Print the timings, and return 1 if the report is too slow."""
    row_count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    result = fit_tree(create_customers(row_count))
    table = build_tree_report(result, TERMS).rows  # This also loads the kernels.
    variables = get_row_variables(table)
    rows = [
        row
        for columns in iter_row_chunks(table, variables, row_count, TaskState())
        for row in zip(*(column.values for column in columns), strict=True)
    ]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "report.xlsx")
        workloads = {
            "Plain dump": partial(dump_rows, rows, path, constant_memory=False),
            "Plain dump, streamed": partial(dump_rows, rows, path, constant_memory=True),
            "Report": lambda: write_workbook(build_tree_report(result, TERMS), path),
        }
        seconds = dict.fromkeys(workloads, np.inf)
        for _ in range(REPEAT_COUNT):
            for name, workload in workloads.items():
                seconds[name] = min(seconds[name], measure_cpu_time(workload))
    print(f"{row_count:,} rows of {len(variables)} columns, in CPU seconds")
    for name, value in seconds.items():
        print(f"{name}: {value:.2f}")
    ratio = seconds.pop("Report") / min(seconds.values())
    print(f"Report / faster dump: {ratio:.2f} (at most {MAX_RATIO})")
    return int(ratio > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
