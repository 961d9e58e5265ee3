"""Every feature through its widget, a script and the command line, on a business CSV file.

python benchmarks/interfaces.py [ROW_COUNT ...]
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import widget_latency
from AnyQt.QtWidgets import QApplication
from Orange.data import Table
from timing import measure_min_time, print_table_header, print_table_row, time_once

from orangecontrib.infogain import (
    DriverLearner,
    ID3Learner,
    explain_change,
    mutual_information,
    open_source,
    plan_contacts,
    rank,
)
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from orangecontrib.infogain.widgets.owkeydrivers import OWKeyDrivers
from orangecontrib.infogain.widgets.owmutualinformation import OWMutualInformation
from orangecontrib.infogain.widgets.owwhatchanged import OWWhatChanged

DEFAULT_ROW_COUNTS = (2_000, 80_000, 800_000)
TARGET_NAME = "returned"


class Feature(NamedTuple):
    """The three ways to one result. An interface that the feature lacks is None."""

    widget_class: Any
    run_script: Callable[[Table], object]
    command: list[str] | None


def _plan_contacts(data: Table) -> object:
    return plan_contacts(DriverLearner()(data), data, max_rows=300, cost=5, value=100)


FEATURES = {
    "Ranking": Feature(OWInfoGainRanker, rank, ["rank"]),
    "Key drivers": Feature(OWKeyDrivers, DriverLearner(), ["drivers"]),
    "Contacts": Feature(None, _plan_contacts, None),
    "Tree": Feature(OWID3Tree, ID3Learner("compact"), ["tree", "--method", "compact"]),
    "What changed": Feature(OWWhatChanged, explain_change, ["change"]),
    "Mutual information": Feature(OWMutualInformation, mutual_information, None),
}


def write_orders(path: Path, row_count: int) -> None:
    """Write orders of 12 columns, with repeated customers, day-first dates and money as text."""
    rng = np.random.default_rng(1)
    customers = rng.integers(row_count // 3, size=row_count)
    days = np.sort(rng.integers(730, size=row_count))
    price = rng.lognormal(4, 1, row_count)
    channel = rng.integers(4, size=row_count)
    discount = rng.integers(5, size=row_count) / 10
    logit = -2.5 + 2 * discount + 0.3 * np.log(price) + (channel == 0) * (0.4 + (days > 600))
    dates = pd.date_range("2025-01-01", periods=730).strftime("%d/%m/%Y")
    columns = {
        "customer_id": pd.Series(customers).map("C{:07}".format),
        "ordered": dates[days],
        "channel": np.array(["web", "shop", "phone", "partner"])[channel],
        "region": pd.Series(customers % 40).map("Region {}".format),
        "product": pd.Series(rng.zipf(1.3, row_count) % 300).map("Product {}".format),
        "age": 18 + customers % 61,
        "price": pd.Series(price).map("${:,.2f}".format),
        "discount": pd.Series(discount).map("{:.0%}".format),
        "items": 1 + rng.poisson(1.5, row_count),
        "distance": rng.exponential(30, row_count).round(1),
        "rating": np.where(rng.random(row_count) < 0.3, "n/a", rng.integers(1, 6, row_count)),
        TARGET_NAME: np.where(rng.logistic(size=row_count) < logit, "yes", "no"),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def _time_command(arguments: list[str]) -> float:
    command = [sys.executable, "-m", "orangecontrib.infogain", *arguments]
    return time_once(partial(subprocess.run, command, check=True, capture_output=True))


def _benchmark_file(path: Path) -> None:
    def load_table() -> Table:
        return open_source(path, TARGET_NAME).table()

    print_table_row("Opening the file", "", "", measure_min_time(load_table), "")
    data = load_table()
    for name, feature in FEATURES.items():
        script_seconds = measure_min_time(partial(feature.run_script, data))
        widget_cells: tuple[object, object] = "", ""
        if feature.widget_class is not None:
            widget = widget_latency.open_widget(feature.widget_class)
            timing = widget_latency.time_display(widget, data)
            widget_cells = timing.first_result_seconds, timing.total_seconds
            widget.close()
        command_seconds = _time_command([*feature.command, str(path)]) if feature.command else ""
        print_table_row(name, *widget_cells, script_seconds, command_seconds)


if __name__ == "__main__":
    application = QApplication(["benchmark"])
    with tempfile.TemporaryDirectory() as directory:
        for row_count in [*map(int, sys.argv[1:])] or DEFAULT_ROW_COUNTS:
            titles = "Feature", "On screen", "All filled in", "Script", "Command"
            print_table_header(f"{row_count:,} rows", *titles)
            csv_path = Path(directory, "orders.csv")
            write_orders(csv_path, row_count)
            _benchmark_file(csv_path)
