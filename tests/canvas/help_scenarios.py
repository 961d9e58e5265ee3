"""Canvas scenarios for the widgets' F1 help pages."""

from pathlib import Path
from unittest.mock import patch

from AnyQt.QtCore import Qt
from AnyQt.QtTest import QTest

from tests.canvas.actions import ADDON_WIDGETS, ANALYSIS_WIDGETS
from tests.support import EXAMPLES_DIRECTORY
from tools.canvas_driver import wait_until


def check_f1_opens_help_page(canvas, output_directory):
    canvas.open_workflow(EXAMPLES_DIRECTORY / "06-redundancy-and-xor.ows")
    for title in ADDON_WIDGETS:
        if title not in ANALYSIS_WIDGETS:
            canvas.add_widget(title)
        widget = canvas.show_widget(title)
        widget.activateWindow()
        wait_until(widget.isActiveWindow)
        with patch.object(canvas.window, "show_help") as show_help:
            QTest.keyClick(widget, Qt.Key_F1)
            wait_until(lambda: show_help.called or canvas.dialog_messages)
        page = Path(show_help.call_args.args[0].toLocalFile())
        assert f"<title>{title}</title>" in page.read_text(encoding="utf-8")
        widget.hide()
