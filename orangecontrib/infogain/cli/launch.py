"""Detect a display, start Qt, and open a workflow in Orange's canvas."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import DataError

if TYPE_CHECKING:
    from ..explain.solution import Document

_WIDGETS_PACKAGE = "orangecontrib.infogain.widgets"
_PROBE_TIMEOUT_SECONDS = 60
_HEADLESS_PLATFORMS = {"offscreen", "minimal"}

# Qt aborts the process when it cannot open a display, so the check runs in a subprocess.
_PROBE_SCRIPT = """
import os, sys
from AnyQt.QtCore import QtMsgType, qInstallMessageHandler
from AnyQt.QtGui import QGuiApplication

def exit_on_fatal_message(message_type, _context, message):
    if message_type == QtMsgType.QtFatalMsg:
        os._exit(1)
    print(message, file=sys.stderr, flush=True)

qInstallMessageHandler(exit_on_fatal_message)
application = QGuiApplication(["probe"])
print(application.platformName())
"""


def has_display() -> bool:
    """Return whether Qt can show a window. Fixable causes of failure are printed to stderr."""
    error_message = _describe_missing_qt("Orange's window")
    if error_message:
        _print_warning(error_message)
        return False
    if sys.platform == "linux" and not any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    ):
        return False
    return _can_open_display()


def _describe_missing_qt(feature_name: str) -> str:
    """Return an error message that `feature_name` needs PyQt, or "" if PyQt is installed."""
    if find_spec("PyQt6") or find_spec("PyQt5"):
        return ""
    return (
        f"{feature_name} needs Qt, which is not installed. Install it with:\n"
        f'    "{sys.executable}" -m pip install PyQt6 PyQt6-WebEngine'
    )


def create_pdf_renderer() -> Callable[["Document"], bytes]:
    """Start Qt and return the function that renders a `Document` as PDF. No display is needed.

    Raise `DataError` if PyQt is not installed.
    """
    error_message = _describe_missing_qt("Writing a PDF")
    if error_message:
        raise DataError(error_message)
    from ..widgets.common.pdf import render_pdf

    _ensure_application()
    return render_pdf


@cache
def _ensure_application() -> Any:
    """Return the `QApplication`, without which Qt has no fonts. The cache keeps it alive."""
    from AnyQt.QtWidgets import QApplication

    # The offscreen platform finds fonts only on Linux.
    platform_arguments = ["-platform", "offscreen"] if sys.platform == "linux" else []
    return QApplication.instance() or QApplication(["infogain", *platform_arguments])


def open_canvas(workflow: Path) -> int:
    """Run Orange on `workflow` until its window is closed, and return the exit status.

    The workflow opens like those under Help > Example Workflows: data paths are resolved against
    its directory, but Save asks for a new file name.
    """
    allow_web_engine_as_root()
    # Imported lazily, so that this module can be imported without Qt.
    from AnyQt.QtCore import QTimer
    from Orange.canvas import __main__ as orange_main

    class ExampleWorkflowMain(orange_main.OMain):
        """Orange's entry point, changed to open files as example workflows."""

        def open_files(self, paths: list[str]) -> None:
            for path in paths:
                self.window.open_example_scheme(path)
            QTimer.singleShot(0, lambda: _show_addon_widgets(self.window))

    # To restart, for example after installing an add-on, Orange runs sys.argv[0] as a script.
    sys.argv[0] = orange_main.__file__
    return ExampleWorkflowMain().run([sys.argv[0], "--no-welcome", str(workflow.resolve())]) or 0


def _show_addon_widgets(canvas: Any) -> None:
    """Open the windows of this add-on's widgets in the current workflow, cascaded."""
    scheme = canvas.current_document().scheme()
    origin = canvas.screen().availableGeometry().topLeft()
    addon_nodes = [
        node
        for node in scheme.nodes
        if node.description.qualified_name.startswith(_WIDGETS_PACKAGE)
    ]
    for index, node in enumerate(addon_nodes):
        widget = scheme.widget_for_node(node)
        scheme.widget_manager.activate_widget_for_node(node, widget)
        widget.move(origin.x() + 10 + 40 * index, origin.y() + 30 + 40 * index)


def allow_web_engine_as_root() -> None:
    """Disable WebEngine's sandbox for root, where opening a report would end the process."""
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags = os.environ.get("QTWEBENGINE_CHROMIUM_FLAGS", "")
        os.environ["QTWEBENGINE_CHROMIUM_FLAGS"] = f"{flags} --no-sandbox".strip()


def _can_open_display() -> bool:
    """Return whether Qt starts in a subprocess on a platform that is not headless."""
    try:
        probe = subprocess.run(
            [sys.executable, "-c", _PROBE_SCRIPT],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PROBE_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        _print_warning(f"The display did not answer in {_PROBE_TIMEOUT_SECONDS} seconds.")
        return False
    if probe.returncode != 0:
        _print_warning(f"Qt could not open the display:\n{probe.stderr.strip()}")
        return False
    return _HEADLESS_PLATFORMS.isdisjoint(probe.stdout.split())


def _print_warning(message: str) -> None:
    print(message, file=sys.stderr)
