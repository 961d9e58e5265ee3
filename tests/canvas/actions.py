"""Helpers that simulate user input in Orange's windows and read widget outputs."""

import threading
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

from AnyQt.QtCore import Qt
from AnyQt.QtTest import QTest
from AnyQt.QtWidgets import QAbstractButton, QFileDialog
from orangewidget.utils.signals import LazyValue

from tools.canvas_driver import run_event_loop, wait_until

RANKER_WIDGET = "Info Gain Ranker"
TREE_WIDGET = "ID3 Tree"
MUTUAL_INFORMATION_WIDGET = "Mutual Information"
DATA_SOURCE_WIDGET = "Data Source"
ANALYSIS_WIDGETS = (RANKER_WIDGET, TREE_WIDGET, MUTUAL_INFORMATION_WIDGET)
DRIVERS_WIDGET = "Key Drivers"
WHAT_CHANGED_WIDGET = "What Changed"
ADDON_WIDGETS = (*ANALYSIS_WIDGETS, DRIVERS_WIDGET, WHAT_CHANGED_WIDGET, DATA_SOURCE_WIDGET)


def get_output(canvas, title, name):
    """Return the value of the output `name` of the widget `title`, evaluated if it is lazy."""
    node = canvas.get_node(title)
    link = SimpleNamespace(source_node=node, source_channel=node.output_channel(name))
    value = next(iter(canvas.scheme.signal_manager.link_contents(link).values()), None)
    return value.get_value() if LazyValue.is_lazy(value) else value


def get_messages(canvas, *severities):
    """Return all widgets' active messages of `severities`, such as "Error" and "Warning"."""
    return [
        f"{widget.captionTitle}: {message}"
        for widget in canvas.get_widgets()
        for severity in severities
        for message in getattr(widget, severity).active
    ]


def get_accuracies(canvas, title):
    """Return the CA column of the Test and Score widget `title`, as text by learner name."""
    results = get_output(canvas, title, "Evaluation Results")
    accuracies = (results.predicted == results.actual).mean(axis=1)
    return {
        name: f"{accuracy:.3f}"
        for name, accuracy in zip(results.learner_names, accuracies, strict=True)
    }


def click_button(canvas, widget, caption):
    """Click the visible button of `widget` with the text `caption`, and wait until idle."""
    (button,) = (
        candidate
        for candidate in widget.findChildren(QAbstractButton)
        if candidate.text() == caption and candidate.isVisible()
    )
    assert button.isEnabled(), f"{caption} is disabled"
    # Click near the left edge, where a check box has its indicator.
    position = button.rect().center()
    position.setX(8)
    QTest.mouseClick(button, Qt.LeftButton, pos=position)
    canvas.wait_until_idle()


def select_combo_item(canvas, combo, text):
    """Select the item `text` of `combo` with the arrow keys, and wait until idle."""
    assert combo.findText(text) >= 0, f"{text} is not in the list"
    while (steps := combo.findText(text) - combo.currentIndex()) != 0:
        QTest.keyClick(combo, Qt.Key_Down if steps > 0 else Qt.Key_Up)
    canvas.wait_until_idle()


def click_tree_node(canvas, tree_widget, node):
    """Click the tree node with the index `node`, and wait until idle."""
    view = tree_widget.tree_view
    center = view.mapFromScene(view.graphics.node_items[node].sceneBoundingRect().center())
    QTest.mouseClick(view.viewport(), Qt.LeftButton, pos=center)
    canvas.wait_until_idle()


def split_on_feature(canvas, tree_widget, feature):
    """Split the selected node on `feature` with the manual edit controls."""
    select_combo_item(canvas, tree_widget.edit_controls.feature_combo, feature)
    click_button(canvas, tree_widget, "Split")


@contextmanager
def delay_results(canvas, table_path):
    """Load `table_path`, and delay the analysis widgets' results until the context exits.

    The tasks run to completion first, which simulates tasks that miss a cancellation request.
    """
    release_event = threading.Event()
    blocked_jobs = []
    finished_jobs = []

    def delay_next_task(job):
        def start_delayed_task(task, *args, **kwargs):
            def run_task_and_block(task_state):
                result = task(task_state)
                blocked_jobs.append(job)
                release_event.wait()
                finished_jobs.append(job)
                return result

            del job.start_task  # Restore the original method.
            job.start_task(run_task_and_block, *args, **kwargs)

        job.start_task = start_delayed_task

    for title in ANALYSIS_WIDGETS:
        delay_next_task(canvas.get_widget(title).primary_job)
    try:
        canvas.load_table(table_path)
        wait_until(lambda: len(blocked_jobs) == len(ANALYSIS_WIDGETS))
        yield
    finally:
        release_event.set()
    wait_until(lambda: len(finished_jobs) == len(ANALYSIS_WIDGETS))
    run_event_loop(100)
    canvas.wait_until_idle()


def select_table_row(canvas, view, text):
    """Click the row of `view` whose first cell is `text`, and wait until idle."""
    model = view.table_model
    indices = (model.index(row, 0) for row in range(model.rowCount()))
    (index,) = (index for index in indices if index.data() == text)
    QTest.mouseClick(view.viewport(), Qt.LeftButton, pos=view.visualRect(index).center())
    canvas.wait_until_idle()


def type_value(canvas, spin_box, value):
    """Replace the value of `spin_box` by typing, press Enter, and wait until idle."""
    spin_box.selectAll()
    QTest.keyClicks(spin_box, str(value))
    QTest.keyClick(spin_box, Qt.Key_Return)
    canvas.wait_until_idle()


def export_file(widget, caption, path):
    """Trigger the Export menu's action `caption`, save to `path`, and wait for the export."""
    menu = widget.export_button.menu()
    menu.aboutToShow.emit()
    (action,) = (action for action in menu.actions() if action.text() == caption)
    with patch.object(QFileDialog, "getSaveFileName", return_value=(str(path), "")):
        action.trigger()
    wait_until(lambda: not widget.export_job.is_running)
