"""Precompilation of the kernels in a low-priority subprocess when Orange first starts."""

import os
import subprocess
import sys

from AnyQt.QtCore import QCoreApplication, QTimer

from ..core.runtime import kernel_cache

_START_DELAY_MS = 2_000
#: A child process exits when its stdout pipe is closed, so a reference to each is retained.
_child_processes: list[subprocess.Popen[bytes]] = []


def schedule_precompilation() -> None:
    """Schedule `start_precompilation` if the process is Orange's canvas.

    A script or a test that imports a widget starts no subprocess.
    """
    if QCoreApplication.instance() is not None and "Orange.canvas.config" in sys.modules:
        QTimer.singleShot(_START_DELAY_MS, start_precompilation)


def start_precompilation() -> None:
    """Start the precompilation subprocess, unless the kernel cache is already complete."""
    if kernel_cache.is_complete():
        return
    # -P prevents a file in the working directory from shadowing a module.
    command = [sys.executable, "-P", "-m", "orangecontrib.infogain.cli.precompile"]
    creation_flags = 0
    if sys.platform == "win32":
        creation_flags = subprocess.IDLE_PRIORITY_CLASS | subprocess.CREATE_NO_WINDOW
    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=creation_flags,
    )
    if sys.platform != "win32":
        os.setpriority(os.PRIO_PROCESS, process.pid, 19)
    _child_processes.append(process)
    QCoreApplication.instance().aboutToQuit.connect(process.kill)
