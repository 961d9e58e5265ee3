"""The display check and the start of Orange's canvas."""

import os
import shutil
import subprocess
import sys

import pytest

from orangecontrib.infogain.cli import launch
from tools.sandbox import create_isolated_environment

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="relies on Linux's conventions")


@pytest.fixture
def no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)


@linux_only
def test_missing_display_prints_no_warning(no_display, capsys):
    assert not launch.has_display()
    assert capsys.readouterr().err == ""


def test_offscreen_platform_is_not_a_display(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    assert not launch.has_display()


def test_qt_platform_error_is_reported(monkeypatch, capsys):
    monkeypatch.setenv("QT_QPA_PLATFORM", "no-such-platform")
    assert not launch.has_display()
    assert "no-such-platform" in capsys.readouterr().err


def test_missing_qt_is_reported_with_the_install_command(monkeypatch, capsys):
    monkeypatch.setattr(launch, "find_spec", lambda _name: None)
    assert not launch.has_display()
    assert "pip install PyQt6" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
def test_running_x_server_is_a_display(no_display, monkeypatch):
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as server:
        try:
            monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
            assert launch.has_display()
        finally:
            server.terminate()


@pytest.mark.parametrize(
    ("user_id", "expected_flags"), [(0, "--mine --no-sandbox"), (1000, "--mine")]
)
def test_web_engine_sandbox_is_disabled_only_for_root(monkeypatch, user_id, expected_flags):
    monkeypatch.setattr(os, "geteuid", lambda: user_id, raising=False)
    monkeypatch.setenv("QTWEBENGINE_CHROMIUM_FLAGS", "--mine")
    launch.allow_web_engine_as_root()
    assert os.environ["QTWEBENGINE_CHROMIUM_FLAGS"] == expected_flags


# Prints the opened workflow instead of running the event loop, and skips the slow widget discovery.
PRINT_WORKFLOW_SCRIPT = """
import os, sys
from pathlib import Path
from Orange.canvas.config import Config
from Orange.canvas.mainwindow import MainWindow
from orangecanvas.application.application import CanvasApplication
from orangecontrib.infogain.cli.launch import open_canvas

def print_workflow(application):
    widgets = application.topLevelWidgets()
    (window,) = (widget for widget in widgets if isinstance(widget, MainWindow))
    document = window.current_document()
    scheme = document.scheme()
    print([scheme.title, document.path(), scheme.get_runtime_env("basedir")], file=sys.__stdout__)
    sys.__stdout__.flush()
    os._exit(0)

CanvasApplication.exec = print_workflow
Config.widgets_entry_points = staticmethod(lambda: iter([]))
open_canvas(Path(sys.argv[1]))
"""


@linux_only
@pytest.mark.slow
def test_workflow_opens_with_its_base_directory_and_no_save_path(tmp_path):
    workflow_path = tmp_path / "lesson.ows"
    workflow_path.write_text('<scheme version="2.0" title="Lesson"><nodes/><links/></scheme>')
    output = subprocess.check_output(
        [sys.executable, "-c", PRINT_WORKFLOW_SCRIPT, workflow_path],
        env={**create_isolated_environment(tmp_path), "QT_QPA_PLATFORM": "offscreen"},
        text=True,
        timeout=120,
    )
    assert output.strip() == str(["Lesson", "", str(tmp_path)])
