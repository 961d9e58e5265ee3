"""Regenerates every image in doc/images: `python -m tools.screenshots`.

Requires Linux with Xvfb and Openbox, fonts-symbola for the symbols in Orange's status bars, and
the public tables of doc/jobs.md in ../shared.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from AnyQt.QtCore import QRect

from tools.build_lessons import (
    DRIVERS_WIDGET,
    EXAMPLES_DIRECTORY,
    MUTUAL_INFORMATION_WIDGET,
    RANKER_WIDGET,
    TREE_WIDGET,
)
from tools.canvas_driver import CanvasDriver, run_canvas_script, run_event_loop
from tools.images import IMAGES_DIRECTORY, Callout, capture_with_callouts, render_scene, save_image
from tools.sandbox import PROJECT_ROOT, has_xvfb, run_module

DATASETS_DIRECTORY = PROJECT_ROOT.parent / "shared" / "tables" / "business"
_INSIDE_SANDBOX_FLAG = "--inside-sandbox"
_PAINT_DELAY_MS = 900
_DEFAULT_SIZE = (1280, 660)
_HOTEL_PATH = DATASETS_DIRECTORY.parents[1] / "analyst-tables" / "hotel.csv.gz"
_SHORT_SIZE = (1280, 500)
_RULES_TAB_INDEX = 1
_EVALUATION_TAB_INDEX = 3


def _show_only_widget(
    canvas: CanvasDriver, title: str, size: tuple[int, int] = _DEFAULT_SIZE
) -> Any:
    for other_widget in canvas.get_widgets():
        other_widget.hide()
    widget = canvas.show_widget(title)
    widget.resize(*size)
    _wait_for_paint(canvas)
    return widget


def _wait_for_paint(canvas: CanvasDriver) -> None:
    canvas.wait_until_idle()
    run_event_loop(_PAINT_DELAY_MS)


def _save_screenshot(
    canvas: CanvasDriver, window: Any, name: str, callouts: Sequence[Callout] = ()
) -> None:
    _wait_for_paint(canvas)
    save_image(capture_with_callouts(window, callouts), name)


def _build_workflow(canvas: CanvasDriver, table_path: Path, *widget_names: str) -> None:
    """Replace the workflow with a File widget linked to new `widget_names` with defaults."""
    canvas.clear_workflow()
    canvas.add_widget("File")
    canvas.load_table(table_path)
    for name in widget_names:
        canvas.add_widget(name)
        canvas.connect_widgets("File", name)


def _select_segments(tree_widget: Any, segment_count: int) -> None:
    """Select the top `segment_count` segments that are not flagged as having few rows."""
    tree_widget.tabs.setCurrentIndex(_RULES_TAB_INDEX)
    tree_widget.tree_view.select_nodes(
        tree_widget.state.segments.leaf_indices[:segment_count].tolist()
    )


def _capture_churn(canvas: CanvasDriver) -> None:
    _build_workflow(
        canvas,
        DATASETS_DIRECTORY / "telco.csv",
        RANKER_WIDGET,
        TREE_WIDGET,
        MUTUAL_INFORMATION_WIDGET,
    )
    ranker = _show_only_widget(canvas, RANKER_WIDGET)
    save_image(render_scene(ranker.export_scene, 900), "job-drivers")
    callouts = [
        (ranker.target_combo, 0.7, 0.5),
        (ranker.target_class_combo, 0.7, 0.5),
        (ranker.measure_combo, 0.8, 0.5),
        (ranker.selection_mode_combo, 0.7, 0.5),
        (ranker.more_options_section.header_button, 1.15, 0.5),
        (ranker.summary_label, 0.9, 0.9),
        (ranker.feature_view, 0.9, 0.4),
        (ranker.explanation_panel, 0.5, 0.35),
    ]
    _save_screenshot(canvas, ranker, "info-gain-ranker", callouts)

    pairs_widget = _show_only_widget(canvas, MUTUAL_INFORMATION_WIDGET)
    callouts = [
        (pairs_widget.target_combo, 0.7, 0.5),
        (pairs_widget.unit_combo, 0.7, 0.5),
        (pairs_widget.more_options_section.header_button, 1.15, 0.5),
        (pairs_widget.tabs.tabBar(), 1.07, 0.5),
        (pairs_widget.explanation_panel, 0.5, 0.45),
    ]
    _save_screenshot(canvas, pairs_widget, "mutual-information", callouts)

    tree_widget = _show_only_widget(canvas, TREE_WIDGET)
    controls = tree_widget.method_controls
    evaluation_tab = tree_widget.tabs.evaluation_tab
    controls.leaf_count_control.spin_box.setValue(8)
    _wait_for_paint(canvas)
    callouts = [
        (tree_widget.target_combo, 0.7, 0.5),
        (tree_widget.target_class_combo, 0.7, 0.5),
        (controls.method_combo, 0.76, 0.5),
        (controls.leaf_count_control.curve_plot, 0.7, 0.45),
        (tree_widget.more_options_section.header_button, 1.15, 0.5),
        (tree_widget.summary_label, 0.98, 0.8),
        (tree_widget.tabs.tabBar(), 1.07, 0.5),
        (tree_widget.explanation_panel, 0.5, 0.45),
    ]
    _save_screenshot(canvas, tree_widget, "id3-tree", callouts)
    tree_widget.tabs.setCurrentIndex(_EVALUATION_TAB_INDEX)
    callouts = [
        (evaluation_tab.evaluation_mode_combo, 1.12, 0.5),
        (evaluation_tab.cut_off_spin, -0.3, 1.2),
        (evaluation_tab.confusion_table, 0.15, 0.15),
        (evaluation_tab.plot_view, 0.75, 0.65),
    ]
    _save_screenshot(
        canvas, _show_only_widget(canvas, TREE_WIDGET, _SHORT_SIZE), "id3-tree-quality", callouts
    )


def _capture_key_drivers(canvas: CanvasDriver) -> None:
    _build_workflow(canvas, DATASETS_DIRECTORY / "telco.csv", "Key Drivers")
    widget = _show_only_widget(canvas, "Key Drivers", _SHORT_SIZE)
    callouts = [
        (widget.count_slider, 0.85, 0.5),
        (widget.drivers_tab.table_view, 0.85, 0.3),
        (widget.drivers_tab.edges_edit, 0.8, 0.5),
        (widget.explanation_panel, 0.5, 0.85),
    ]
    _save_screenshot(canvas, widget, "readme")
    _save_screenshot(canvas, widget, "key-drivers", callouts)
    widget.tabs.setCurrentWidget(widget.rows_tab)
    widget.rows_tab.max_rows_spin.setValue(300)
    widget.rows_tab.cost_spin.setValue(10)
    widget.rows_tab.value_spin.setValue(50)
    _save_screenshot(canvas, widget, "contacts")


def _capture_segments(canvas: CanvasDriver) -> None:
    _build_workflow(canvas, DATASETS_DIRECTORY / "bank.csv.gz", TREE_WIDGET)
    tree_widget = _show_only_widget(canvas, TREE_WIDGET, _SHORT_SIZE)
    _select_segments(tree_widget, 3)
    _save_screenshot(canvas, tree_widget, "job-segments")


def _capture_what_changed(canvas: CanvasDriver) -> None:
    _build_workflow(canvas, _HOTEL_PATH, "What Changed")
    widget = _show_only_widget(canvas, "What Changed", _SHORT_SIZE)
    _save_screenshot(canvas, widget, "what-changed")


def _capture_large_data(canvas: CanvasDriver) -> None:
    duckdb.sql("""
        COPY (
            SELECT i AS order_id, ['web', 'shop', 'catalogue'][1 + i % 3] AS channel,
                (500 + hash(i) % 9500) / 100 AS price, DATE '2026-01-01' + (i % 365)::INT AS day,
                IF(hash(-i) % 12 = 0, 'yes', 'no') AS returned
            FROM range(3000000) AS orders(i)
        ) TO 'orders.parquet'
    """)
    canvas.clear_workflow()
    canvas.add_widget("Data Source")
    data_source_widget = _show_only_widget(canvas, "Data Source", (800, 300))
    data_source_widget.target_name = "returned"
    data_source_widget.address_form.location_edit.setText("orders.parquet")
    data_source_widget.open_address()
    callouts = [
        (data_source_widget.address_form.location_edit, 0.9, 0.5),
        (data_source_widget.summary_label, 0.97, 0.8),
        (data_source_widget.column_view, 0.9, 0.2),
    ]
    _save_screenshot(canvas, data_source_widget, "data-source", callouts)


def _capture_getting_started(canvas: CanvasDriver) -> None:
    canvas.open_workflow(EXAMPLES_DIRECTORY / "10-who-leaves.ows")
    _save_screenshot(
        canvas, _show_only_widget(canvas, DRIVERS_WIDGET, (1280, 380)), "start-drivers"
    )
    tree_widget = _show_only_widget(canvas, TREE_WIDGET, _SHORT_SIZE)
    _select_segments(tree_widget, 3)
    _save_screenshot(canvas, tree_widget, "start-segments")
    for annotation in list(canvas.scheme.annotations):
        canvas.document.removeAnnotation(annotation)
    canvas.document.scene().clearSelection()
    _wait_for_paint(canvas)
    save_image(render_scene(canvas.document.scene(), 560), "canvas")


def _open_lesson(canvas: CanvasDriver, number: int, title: str, size: tuple[int, int]) -> Any:
    (workflow,) = EXAMPLES_DIRECTORY.glob(f"{number:02}-*.ows")
    canvas.open_workflow(workflow)
    return _show_only_widget(canvas, title, size)


def _capture_lessons(canvas: CanvasDriver) -> None:
    ranker = _open_lesson(canvas, 1, RANKER_WIDGET, _DEFAULT_SIZE)
    _save_screenshot(canvas, ranker, "lesson-1")
    browser = ranker.explanation_panel.browser
    browser.find("The arithmetic")  # The image is cropped above this heading.
    crop_rect = QRect(0, 0, browser.viewport().width(), browser.cursorRect().top())
    save_image(browser.viewport().grab(crop_rect), "concept-gain")

    tree_widget = _open_lesson(canvas, 2, TREE_WIDGET, _DEFAULT_SIZE)
    edit_controls = tree_widget.edit_controls
    edit_controls.impurity_edit.setText("0.940")
    edit_controls.feature_combo.setCurrentIndex(0)
    edit_controls.gain_edit.setText("0.171")  # A common mistake: natural logarithms.
    edit_controls.split_button.click()
    callouts = [
        (edit_controls.progress_label, 0.85, 0.5),
        (edit_controls.split_button, -0.02, 0.5),
        (edit_controls.undo_button, -0.02, 0.5),
        (tree_widget.explanation_panel, 0.9, 0.04),
    ]
    _save_screenshot(canvas, tree_widget, "id3-tree-steps", callouts)
    edit_controls.full_tree_button.click()
    _wait_for_paint(canvas)
    save_image(render_scene(tree_widget.export_scene, 560), "concept-tree")

    _save_screenshot(canvas, _open_lesson(canvas, 3, TREE_WIDGET, _SHORT_SIZE), "lesson-3")
    tree_widget = _open_lesson(canvas, 4, "Full tree", _SHORT_SIZE)
    tree_widget.tabs.setCurrentIndex(_EVALUATION_TAB_INDEX)
    _save_screenshot(canvas, tree_widget, "lesson-4")
    _save_screenshot(canvas, _open_lesson(canvas, 5, RANKER_WIDGET, (1280, 380)), "lesson-5")
    _save_screenshot(
        canvas, _open_lesson(canvas, 6, MUTUAL_INFORMATION_WIDGET, _DEFAULT_SIZE), "lesson-6"
    )
    tree_widget = _open_lesson(canvas, 7, "Pruned", _SHORT_SIZE)
    last_leaf = int(np.flatnonzero(tree_widget.state.model.tree.is_leaf)[-1])
    tree_widget.tree_view.select_nodes([last_leaf])
    _save_screenshot(canvas, tree_widget, "lesson-7")


def _capture_all_screenshots(canvas: CanvasDriver) -> None:
    # The lessons are last: new widgets would inherit their expanded and collapsed sections.
    for capture_images in (
        _capture_churn,
        _capture_key_drivers,
        _capture_segments,
        _capture_what_changed,
        _capture_large_data,
        _capture_getting_started,
        _capture_lessons,
    ):
        capture_images(canvas)


def main() -> int:
    """Rerun this module in the sandbox, where it captures the images. Return the exit code."""
    if _INSIDE_SANDBOX_FLAG in sys.argv:
        os.chdir(sys.argv[-1])  # Temporary data files go here, so their paths are relative.
        subprocess.Popen(["openbox"], stderr=subprocess.DEVNULL)  # Exits when Xvfb does.
        run_canvas_script(_capture_all_screenshots)
        return 0
    if not (has_xvfb() and shutil.which("openbox")):
        sys.exit("Screenshots need: sudo apt-get install xvfb xauth openbox fonts-symbola")
    if not DATASETS_DIRECTORY.exists():
        sys.exit(f"Screenshots need telco.csv and bank.csv.gz in {DATASETS_DIRECTORY}.")
    IMAGES_DIRECTORY.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        result = run_module("tools.screenshots", Path(home), _INSIDE_SANDBOX_FLAG, home)
    print(result.stdout, end="")
    return result.returncode


if __name__ == "__main__":
    sys.exit(main())
