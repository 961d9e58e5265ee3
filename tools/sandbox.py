"""Runs a module that drives Orange, isolated from the user's settings, display and network."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from orangecontrib.infogain.cli.launch import allow_web_engine_as_root
from orangecontrib.infogain.core.runtime import kernel_cache

PROJECT_ROOT = Path(__file__).resolve().parents[1]
_OFFLINE_SETTINGS = """
[startup]
check-updates=false
[notifications]
check-notifications=false
[reporting]
send-statistics=false
permission-requested=true
"""
#: Long, because the first run after an install compiles every kernel.
_TIMEOUT_SECONDS = 900


def has_xvfb() -> bool:
    """Return whether xvfb-run and xauth are installed."""
    return all(map(shutil.which, ("xvfb-run", "xauth")))


def create_isolated_environment(home: Path) -> dict[str, str]:
    """Return environment variables with which Orange stays offline and stores its state in `home`.

    Linux only: on other platforms Orange ignores the XDG variables.
    """
    settings_path = home / "biolab.si" / "Orange.ini"
    if not settings_path.exists():
        settings_path.parent.mkdir(parents=True)
        settings_path.write_text(_OFFLINE_SETTINGS)
    xdg_variables = {f"XDG_{category}_HOME": str(home) for category in ("CONFIG", "DATA", "CACHE")}
    return os.environ | xdg_variables | {"NUMBA_CACHE_DIR": str(kernel_cache.get_cache_root())}


def run_module(module: str, home: Path, *arguments: object) -> subprocess.CompletedProcess[str]:
    """Run `python -m module arguments` in the isolated environment, under Xvfb if available.

    Calls with the same `home` share Orange's settings and caches. The result's `stdout` includes
    stderr.
    """
    allow_web_engine_as_root()
    environment = create_isolated_environment(home)
    environment["QT_QPA_PLATFORM"] = "xcb" if has_xvfb() else "offscreen"
    xvfb_command = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1800x1060x24"]
    command_prefix = xvfb_command if has_xvfb() else []
    command = [*command_prefix, sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(
        command,
        cwd=PROJECT_ROOT,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=_TIMEOUT_SECONDS)
        except BaseException:
            # The child leads a new process group, which includes Xvfb and Orange.
            os.killpg(process.pid, signal.SIGTERM)
            raise
    return subprocess.CompletedProcess(command, process.returncode, output)
