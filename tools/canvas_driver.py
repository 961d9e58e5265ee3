"""Automation of Orange's main window from inside its event loop. Start it through `sandbox`.

This module does not import the add-on, so that tests can check that Orange's widget discovery
registers the ARFF reader.
"""

import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from AnyQt.QtCore import QEventLoop, QTimer
from AnyQt.QtWidgets import QApplication, QMessageBox
from Orange.canvas.__main__ import OMain
from orangecanvas.scheme import SchemeLink

#: Long, because a wait may include compiling kernels on a busy machine.
_TIMEOUT_SECONDS = 150


def run_event_loop(milliseconds: int) -> None:
    """Process Qt events for `milliseconds`."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait_until(condition: Callable[[], object]) -> None:
    """Process Qt events until `condition()` is true, or raise TimeoutError."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"The condition was not met within {_TIMEOUT_SECONDS} seconds.")
        run_event_loop(5)


def is_busy(widget: Any) -> bool:
    """Return whether `widget` is invalidated or has a running background job."""
    jobs = (
        getattr(widget, name, None) for name in ("primary_job", "secondary_job", "explanation_job")
    )
    return widget.isInvalidated() or any(getattr(job, "is_running", False) for job in jobs)


class CanvasDriver:
    """Scripted access to Orange's main `window`. Modal dialogs are dismissed automatically."""

    def __init__(self, window: Any) -> None:
        self.window = window
        #: The text of each modal dialog that was dismissed, except "Save changes?".
        self.dialog_messages: list[str] = []
        self._dialog_timer = QTimer(window, interval=50, timeout=self._dismiss_dialog)
        self._dialog_timer.start()

    @property
    def document(self) -> Any:
        return self.window.current_document()

    @property
    def scheme(self) -> Any:
        return self.document.scheme()

    def open_workflow(self, path: Path) -> None:
        """Load a workflow as Help > Example Workflows does, but in this window. Wait until idle."""
        self.window.set_scheme(self.window.new_scheme_from(str(path)))
        self.wait_until_idle()

    def save_workflow(self, path: Path) -> None:
        """Save the current workflow to `path`."""
        self.window.save_scheme_to(self.scheme, str(path))

    def get_node(self, title: str) -> Any:
        """Return the only workflow node with `title`."""
        (node,) = (node for node in self.scheme.nodes if node.title == title)
        return node

    def get_widget(self, title: str) -> Any:
        """Return the widget of the node with `title`."""
        return self.scheme.widget_for_node(self.get_node(title))

    def get_widgets(self) -> list[Any]:
        """Return the widgets of all nodes."""
        return [self.scheme.widget_for_node(node) for node in self.scheme.nodes]

    def add_widget(self, name: str, title: str = "", position: tuple[int, int] = (0, 0)) -> Any:
        """Add and return the toolbox widget `name`. `title` defaults to `name`."""
        descriptions = self.window.widget_registry.widgets()
        description = next(candidate for candidate in descriptions if candidate.name == name)
        node = self.document.createNewNode(description, title or name, position)
        return self.scheme.widget_for_node(node)

    def connect_widgets(self, source: str, sink: str) -> tuple[str, str]:
        """Add Orange's default link between two node titles. Return its two channel names."""
        source_node = self.get_node(source)
        sink_node = self.get_node(sink)
        source_channel, sink_channel, _weight = self.scheme.propose_links(source_node, sink_node)[0]
        self.document.addLink(SchemeLink(source_node, source_channel, sink_node, sink_channel))
        self.wait_until_idle()
        return source_channel.name, sink_channel.name

    def clear_workflow(self) -> None:
        """Remove all nodes and annotations."""
        for node in list(self.scheme.nodes):
            self.document.removeNode(node)
        for annotation in list(self.scheme.annotations):
            self.document.removeAnnotation(annotation)

    def show_widget(self, title: str) -> Any:
        """Show and return the widget with `title`, once its window is exposed."""
        widget = self.get_widget(title)
        self.scheme.widget_manager.activate_widget_for_node(self.get_node(title), widget)
        wait_until(lambda: widget.windowHandle().isExposed())
        return widget

    def load_table(self, path: Path, title: str = "File") -> None:
        """Load `path` in the File widget `title`, without waiting for downstream widgets."""
        file_widget = self.get_widget(title)
        file_widget.add_path(str(path))
        file_widget.load_data()

    def wait_until_idle(self) -> None:
        """Wait until no widget is busy and no signal is pending."""

        def is_idle() -> bool:
            signal_manager = self.scheme.signal_manager
            is_propagating = signal_manager.has_pending() or signal_manager.active_nodes()
            return not (is_propagating or any(map(is_busy, self.get_widgets())))

        def is_stably_idle() -> bool:
            # Orange's own widgets start some of their work from a timer.
            for _ in range(3):
                if not is_idle():
                    return False
                run_event_loop(10)
            return is_idle()

        wait_until(is_stably_idle)

    def _dismiss_dialog(self) -> None:
        dialog = QApplication.activeModalWidget()
        if dialog is None:
            return
        if isinstance(dialog, QMessageBox) and (discard := dialog.button(QMessageBox.Discard)):
            discard.click()
        else:
            message = dialog.text() if isinstance(dialog, QMessageBox) else dialog.windowTitle()
            self.dialog_messages.append(message)
            dialog.reject()


def run_canvas_script(script: Callable[[CanvasDriver], None]) -> None:
    """Start Orange, call `script` with a driver, and close the main window.

    If `script` raises an exception, the process exits with its traceback.
    """
    tracebacks = []

    def run_script_and_close(window: Any) -> None:
        canvas = CanvasDriver(window)
        try:
            script(canvas)
        except Exception:
            tracebacks.append(traceback.format_exc())
        window.close()

    class ScriptedMain(OMain):
        def show_welcome_screen(self, parent: Any) -> None:
            QTimer.singleShot(0, lambda: run_script_and_close(parent))

    ScriptedMain().run([sys.argv[0], "--no-splash"])
    if tracebacks:
        sys.exit(tracebacks[0])
