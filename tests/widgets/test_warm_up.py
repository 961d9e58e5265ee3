"""The subprocess that precompiles the kernels when Orange first starts."""

import os
import subprocess
import sys

import psutil
import pytest

from orangecontrib.infogain.core.runtime import kernel_cache
from orangecontrib.infogain.widgets import warm_up

PARENT_SCRIPT = """
import os, sys
from AnyQt.QtCore import QCoreApplication
import Orange.canvas.config
application = QCoreApplication([])
from orangecontrib.infogain.widgets import warm_up
while not warm_up._child_processes:
    application.processEvents()
print(warm_up._child_processes[0].pid, flush=True)
sys.stdin.read()
os._exit(1)  # Simulate a crash.
"""


@pytest.mark.slow
def test_subprocess_has_low_priority_and_exits_with_parent(tmp_path, qtbot):
    with subprocess.Popen(
        [sys.executable, "-c", PARENT_SCRIPT],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        assert child.nice() == getattr(psutil, "IDLE_PRIORITY_CLASS", 19)

    def has_exited():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    qtbot.waitUntil(has_exited, timeout=240_000)
    assert not list(tmp_path.rglob("complete"))


def test_no_subprocess_starts_when_cache_is_complete(monkeypatch):
    monkeypatch.setattr(kernel_cache, "is_complete", lambda: True)
    warm_up.start_precompilation()
    assert not warm_up._child_processes
