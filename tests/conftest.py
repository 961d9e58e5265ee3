"""Qt and Hypothesis configuration, and fixtures shared by all tests."""

import errno
import os
from contextlib import ExitStack

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if os.name == "nt":  # On Windows, Qt's offscreen platform has no default font directory.
    os.environ.setdefault("QT_QPA_FONTDIR", os.path.expandvars("%WINDIR%/Fonts"))

# Imported before there is a QApplication; otherwise Orange silently disables reports.
import orangewidget.report  # noqa: F401
import pytest
from hypothesis import settings

from orangecontrib.infogain.cli import launch
from orangecontrib.infogain.core.runtime import kernels

launch.allow_web_engine_as_root()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=["interpreted", "compiled"])
def kernel_mode(request, monkeypatch):
    """Force every kernel to run interpreted (with array bounds checks) or compiled."""
    if request.param == "interpreted":
        monkeypatch.setattr(
            kernels.Kernel, "__call__", lambda self, *args, job_size: self._run_interpreted(args)
        )
    else:
        monkeypatch.setattr(kernels, "MAX_INTERPRETED_JOB_SIZE", -1)


@pytest.fixture
def lock_file(monkeypatch):
    """A function that keeps a file open. Outside Windows, sharing violations are simulated."""

    def deny_access(function, path):
        def call_unless_locked(*paths, **kwargs):
            if str(path) in map(str, paths):
                raise PermissionError(errno.EACCES, "Access is denied")
            return function(*paths, **kwargs)

        return call_unless_locked

    def lock_path(path):
        open_files.enter_context(path.open("rb"))
        if os.name != "nt":
            for name in ("rename", "replace", "unlink"):
                monkeypatch.setattr(os, name, deny_access(getattr(os, name), path))

    with ExitStack() as open_files:
        yield lock_path
