"""Widget latency: time to the first result, GUI thread stalls, cancellation and cold start."""

import gc
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import numpy as np
import orangewidget.report  # noqa: F401  (must precede QApplication, or reports are disabled)
import real_tables
from AnyQt.QtWidgets import QApplication
from Orange.data import Table
from orangewidget.utils.signals import LazyValue
from real_data import time_sklearn_tree
from synthetic_tables import make_categorical_table, make_numeric_table
from timing import measure_min_time, print_table_header, print_table_row, time_once

from orangecontrib.infogain import DriverLearner, ID3Learner, mutual_information, rank
from orangecontrib.infogain.data.targets import assign_target
from orangecontrib.infogain.widgets.common.jobs import BackgroundJob
from orangecontrib.infogain.widgets.common.table_view import LazyTableView
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from orangecontrib.infogain.widgets.owkeydrivers import OWKeyDrivers
from orangecontrib.infogain.widgets.owlargedata import OWLargeData
from orangecontrib.infogain.widgets.owmutualinformation import OWMutualInformation

TELCO_PATH = real_tables.DATASETS_DIRECTORY / "business" / "telco.csv"
#: Prints the import time of the add-on's widgets, excluding modules that Orange loads anyway.
_IMPORT_TIMING_SCRIPT = (
    "import time, Orange.canvas.__main__, Orange.widgets.data.owfile, Orange.widgets.model.owtree;"
    "import Orange.widgets.data.owrank; started = time.perf_counter();"
    "from orangecontrib.infogain.widgets import "
    "owid3tree, owinfogainranker, owkeydrivers, owlargedata, owmutualinformation;"
    "print(time.perf_counter() - started)"
)


class DisplayTiming(NamedTuple):
    """Seconds until the first result is painted and until idle, and the longest GUI stall."""

    first_result_seconds: float
    total_seconds: float
    max_stall_seconds: float


class _WidgetCase(NamedTuple):
    """A widget factory, and the scripting call that computes the same result."""

    create_widget: Callable[[], Any]
    run_script: Callable[[Table], object]


def _poll_events() -> None:
    time.sleep(0.001)
    QApplication.processEvents()


def _measure_max_stall(is_done: Callable[[], bool]) -> float:
    """Process events until `is_done()`, and return the seconds of the slowest iteration."""
    max_stall = 0.0
    while not is_done():
        max_stall = max(max_stall, time_once(_poll_events))
    return max(max_stall, time_once(QApplication.processEvents))


def _send_data(widget: Any, data: Table | None) -> None:
    widget.set_data(data)
    widget.handleNewSignals()


def _measure_stall_until_idle(widget: Any, action: Callable[[], object]) -> float:
    """Call `action`, and return the longest stall until all background jobs have finished."""
    jobs = widget.findChildren(BackgroundJob)
    action_seconds = time_once(action)
    max_stall = _measure_max_stall(lambda: not any(job.is_running for job in jobs))
    return max(action_seconds, max_stall)


def time_display(widget: Any, data: Table) -> DisplayTiming:
    start_time = time.perf_counter()
    send_seconds = time_once(partial(_send_data, widget, data))
    first_result_stall = _measure_max_stall(widget.explanation_panel.isVisible)
    first_result_seconds = time.perf_counter() - start_time
    remaining_stall = _measure_stall_until_idle(widget, lambda: None)
    return DisplayTiming(
        first_result_seconds=first_result_seconds,
        total_seconds=time.perf_counter() - start_time,
        max_stall_seconds=max(send_seconds, first_result_stall, remaining_stall),
    )


def _build_outputs(widget: Any) -> None:
    """Start evaluating all lazy outputs, as if every output were linked."""
    values = [spec.create_value() for spec in widget.build_output_specs().values()]
    lazy_values = [value for value in values if LazyValue.is_lazy(value)]
    widget.export_job.start_task(
        lambda _task_state: [value.get_value() for value in lazy_values], lambda _tables: None
    )


def _measure_copy_stall(widget: Any) -> float:
    """Return the longest stall caused by Ctrl+C, on the widget's image and on each table view."""
    targets = [widget, *widget.findChildren(LazyTableView)]
    return max(_measure_stall_until_idle(widget, target.copy_to_clipboard) for target in targets)


def open_widget(create_widget: Callable[[], Any]) -> Any:
    widget = create_widget()
    widget.show()
    QApplication.processEvents()
    return widget


def _time_cancellation(widget: Any, data: Table, delay_seconds: float) -> float:
    """Remove `data` after `delay_seconds`, and return the seconds until the job threads exit."""
    _send_data(widget, data)
    time.sleep(delay_seconds)
    start_time = time.perf_counter()
    _send_data(widget, None)
    while any(thread.name.startswith("infogain-job") for thread in threading.enumerate()):
        time.sleep(0.001)
    return time.perf_counter() - start_time


def _benchmark_widget(name: str, case: _WidgetCase, data: Table) -> None:
    widget = open_widget(case.create_widget)
    script_seconds = measure_min_time(partial(case.run_script, data))
    time_display(widget, data)  # Warm-up.
    gc.collect()  # Free the tables of earlier cases.
    timing = time_display(widget, data)
    output_stall = _measure_stall_until_idle(widget, partial(_build_outputs, widget))
    copy_stall = _measure_copy_stall(widget)
    report_seconds = time_once(widget.create_report_html)
    cancel_seconds = max(
        _time_cancellation(widget, data, fraction * script_seconds) for fraction in (0.1, 0.4, 0.7)
    )
    print_table_row(
        name,
        script_seconds,
        timing.first_result_seconds,
        timing.max_stall_seconds,
        output_stall,
        copy_stall,
        report_seconds,
        cancel_seconds,
    )
    widget.close()


def _create_id3_widget() -> OWID3Tree:
    widget = OWID3Tree.__new__(OWID3Tree, stored_settings={"method": "id3"})
    widget.__init__()
    return widget


def _benchmark_large_tables(rng: np.random.Generator) -> None:
    stall_titles = (f"Stall: {phase}" for phase in ("working", "outputs", "Ctrl+C", "report"))
    print_table_header("In the widgets", "Work", "Script", "On screen", *stall_titles, "Cancel")
    ranker = _WidgetCase(create_widget=OWInfoGainRanker, run_script=rank)
    pairs = _WidgetCase(create_widget=OWMutualInformation, run_script=mutual_information)
    compact = _WidgetCase(create_widget=OWID3Tree, run_script=ID3Learner("compact"))
    drivers = _WidgetCase(create_widget=OWKeyDrivers, run_script=DriverLearner())
    id3 = _WidgetCase(create_widget=_create_id3_widget, run_script=ID3Learner())
    for name, case, make_table, n_rows, n_columns in (
        ("Rank 1,000,000 x 50 categorical", ranker, make_categorical_table, 1_000_000, 50),
        ("Rank 300,000 x 40 numeric", ranker, make_numeric_table, 300_000, 40),
        ("Rank 200 x 50,000 numeric", ranker, make_numeric_table, 200, 50_000),
        ("Compact, 300,000 x 20 numeric", compact, make_numeric_table, 300_000, 20),
        ("Drivers, 300,000 x 20 numeric", drivers, make_numeric_table, 300_000, 20),
        ("ID3, 400,000 x 30 categorical", id3, make_categorical_table, 400_000, 30),
        ("ID3, 100,000 x 20 numeric", id3, make_numeric_table, 100_000, 20),
        ("Pairs, 100,000 x 200 categorical", pairs, make_categorical_table, 100_000, 200),
        ("Pairs, 500 x 2,000 numeric", pairs, make_numeric_table, 500, 2000),
    ):
        _benchmark_widget(name, case, make_table(rng, n_rows, n_columns))


def _benchmark_telco() -> None:
    data = real_tables.load_table(TELCO_PATH)
    print_table_header("telco.csv", "Widget", "On screen", "All filled in", "In scikit-learn trees")
    sklearn_seconds = time_sklearn_tree(data)
    for widget_class in (OWInfoGainRanker, OWID3Tree, OWKeyDrivers, OWMutualInformation):
        widget = open_widget(widget_class)
        timings = [time_display(widget, data) for _ in range(5)]
        first_result_seconds = min(timing.first_result_seconds for timing in timings)
        total_seconds = min(timing.total_seconds for timing in timings)
        ratio = f"{total_seconds / sklearn_seconds:.0f}"
        print_table_row(widget_class.name, first_result_seconds, total_seconds, ratio)
        widget.close()


def _time_script(data: Table) -> float:
    return time_once(lambda: (rank(data).order, ID3Learner()(data)(data)))


def _time_ranker_widget(data: Table) -> float:
    return time_display(open_widget(OWInfoGainRanker), data).first_result_seconds


def _time_tree_widget(data: Table) -> DisplayTiming:
    data = assign_target(data, data.domain["Churn"])
    return time_display(open_widget(OWID3Tree), data)


def _time_ranker_and_tree_widgets(data: Table) -> float:
    ranker = open_widget(OWInfoGainRanker)
    tree_widget = open_widget(OWID3Tree)
    display_seconds = sum(
        time_display(widget, data).first_result_seconds for widget in (ranker, tree_widget)
    )
    return display_seconds + time_once(partial(tree_widget.state.model, data))


#: For each row title, the timing function and the name of its input table.
COLD_START_CASES = {
    "Rank, grow and predict 303 x 13, in a script": (_time_script, "heart_disease"),
    "The same in the widgets": (_time_ranker_and_tree_widgets, "heart_disease"),
    "The Ranker on telco.csv": (_time_ranker_widget, str(TELCO_PATH)),
    "The tree on telco.csv": (
        lambda data: _time_tree_widget(data).first_result_seconds,
        str(TELCO_PATH),
    ),
    "The same, with its cross-validation and size curve": (
        lambda data: _time_tree_widget(data).total_seconds,
        str(TELCO_PATH),
    ),
}


def time_cold_start(name: str) -> None:
    """Print the seconds of `COLD_START_CASES[name]`, and exit without waiting for compilation."""
    _application = QApplication(["benchmark"])
    time_case, table_name = COLD_START_CASES[name]
    print(time_case(Table(table_name)), flush=True)
    os._exit(0)


def _time_in_subprocess(code: str, **environment: str) -> float:
    """Run `code` in a new interpreter, and return the seconds that it prints."""
    process = subprocess.run(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parent,
        env=os.environ | environment,
        capture_output=True,
    )
    return float(process.stdout)


def _benchmark_cold_start() -> None:
    print_table_header("With nothing compiled", "Work", "Time")
    import_seconds = min(_time_in_subprocess(_IMPORT_TIMING_SCRIPT) for _ in range(3))
    print_table_row("Added to Orange's start", import_seconds)
    for name in COLD_START_CASES:
        with tempfile.TemporaryDirectory() as cache_directory:
            code = f"import widget_latency; widget_latency.time_cold_start({name!r})"
            print_table_row(name, _time_in_subprocess(code, NUMBA_CACHE_DIR=cache_directory))


def run_benchmarks(rng: np.random.Generator) -> None:
    """Print the latencies for a cold start, for telco.csv and for large synthetic tables."""
    _application = QApplication(["benchmark"])
    _benchmark_cold_start()
    _benchmark_telco()
    _benchmark_large_tables(rng)


def time_csv_to_ranking(path: Path, target: str) -> tuple[float, float]:
    """Return the seconds until the Ranker shows final scores, with `Table` and with Data Source."""
    _application = QApplication.instance() or QApplication([])
    ranker = OWInfoGainRanker()
    data_source_widget = OWLargeData()
    ranker.target_name = target
    data_source_widget.target_name = target
    ranker.show()
    data_source_widget.address_form.location_edit.setText(str(path))

    def send_table() -> None:
        ranker.set_data(Table(str(path)))

    def send_source() -> None:
        _measure_stall_until_idle(data_source_widget, data_source_widget.open_address)
        ranker.set_source(data_source_widget.source)

    def wait_for_ranking(send_input: Callable[[], None]) -> None:
        send_input()
        ranker.handleNewSignals()
        _measure_max_stall(
            lambda: ranker.explanation_panel.isVisible() and not ranker.state.is_preliminary
        )

    def time_ranking(send_input: Callable[[], None]) -> float:
        seconds = time_once(partial(wait_for_ranking, send_input))
        ranker.set_source(None)
        _measure_stall_until_idle(ranker, partial(_send_data, ranker, None))
        return seconds

    file_seconds = min(time_ranking(send_table) for _ in range(4))
    data_source_seconds = min(time_ranking(send_source) for _ in range(4))
    return file_seconds, data_source_seconds
