"""Responsiveness of the GUI thread during background tasks."""

import sys
import threading

import numba
import numpy as np
import pytest
from AnyQt.QtCore import Qt

from orangecontrib.infogain.core.runtime.kernels import Kernel
from orangecontrib.infogain.widgets.common.jobs import BackgroundJob
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from orangecontrib.infogain.widgets.owmutualinformation import OWMutualInformation
from tests.edge_case_tables import EDGE_CASE_TABLES
from tests.support import load_churn, make_table

ROW_INDICES = np.arange(900)
TABLE_FACTORIES = {
    "churn": load_churn,
    "sparse": EDGE_CASE_TABLES["sparse_csr"],
    "few_and_many_values": lambda: make_table(
        np.c_[ROW_INDICES % 300, ROW_INDICES], ROW_INDICES % 2, [300, 0]
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("table_name", TABLE_FACTORIES)
@pytest.mark.parametrize("widget_class", [OWInfoGainRanker, OWID3Tree, OWMutualInformation])
def test_first_kernel_call_is_not_on_gui_thread(
    create_driver, monkeypatch, widget_class, table_name
):
    """The first call with each signature may compile the kernel, which would block the GUI."""
    original_call = Kernel.__call__
    first_call_threads = {}

    def record_call(kernel, *args, **kwargs):
        signature = (kernel._function.__name__, tuple(map(numba.typeof, args)))
        first_call_threads.setdefault(signature, threading.current_thread())
        return original_call(kernel, *args, **kwargs)

    monkeypatch.setattr(Kernel, "__call__", record_call)
    driver = create_driver(widget_class, keep="best", n_best=1)
    data = TABLE_FACTORIES[table_name]()
    driver.send_input(data)
    if widget_class is OWID3Tree:
        driver.send_input(data, "test_data")
        driver.press_keys(driver.widget.tree_view, Qt.Key_Down, Qt.Key_Down)
    elif widget_class is OWInfoGainRanker:
        driver.set_selection_mode("all")
    driver.create_report()
    assert first_call_threads
    gui_thread_kernels = [
        kernel_name
        for (kernel_name, _), thread in first_call_threads.items()
        if thread is threading.main_thread()
    ]
    assert gui_thread_kernels == []


def test_switch_interval_is_lowered_only_during_task(qtbot):
    while any(thread.name.startswith("infogain-job") for thread in threading.enumerate()):
        qtbot.wait(10)
    original_interval = sys.getswitchinterval()
    task_intervals = []
    job = BackgroundJob(None, pytest.fail)
    job.start_task(lambda _task_state: sys.getswitchinterval(), task_intervals.append)
    qtbot.waitUntil(lambda: bool(task_intervals))
    assert task_intervals[0] < original_interval
    assert sys.getswitchinterval() == original_interval
