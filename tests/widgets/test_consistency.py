"""What all the windows share: the target, the header, the Export menu, the colors and the fit."""

from html import escape

import numpy as np
import pandas as pd
import pytest
from AnyQt.QtCore import QEvent, QPoint, QRectF
from AnyQt.QtGui import QColor, QHelpEvent, QImage, QPainter, QPalette
from AnyQt.QtWidgets import QLineEdit, QToolTip
from Orange.data import Table
from orangecanvas.styles import breeze_dark

from orangecontrib.infogain.explain.document import WaterfallBlock
from orangecontrib.infogain.export.style import NEGATIVE_COLOR, PRIMARY_COLOR
from orangecontrib.infogain.widgets.common.chart_rendering import render_chart_image
from orangecontrib.infogain.widgets.common.table_model import ColumnSpec, create_numeric_column
from orangecontrib.infogain.widgets.common.table_view import LazyTableView
from orangecontrib.infogain.widgets.common.theme import Theme, blend_colors
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from orangecontrib.infogain.widgets.owkeydrivers import OWKeyDrivers
from orangecontrib.infogain.widgets.owlargedata import OWLargeData
from orangecontrib.infogain.widgets.owmutualinformation import OWMutualInformation
from orangecontrib.infogain.widgets.owwhatchanged import OWWhatChanged
from tests.tree.test_simplified_rules import convert_frame
from tests.widgets.test_report_export import get_captions

SUPERVISED_WIDGETS = [OWInfoGainRanker, OWKeyDrivers, OWID3Tree, OWWhatChanged]
ANALYSIS_WIDGETS = [*SUPERVISED_WIDGETS, OWMutualInformation]
#: A 1366 x 768 screen without the task bar and the title bar.
LAPTOP_WINDOW_SIZE = (1366, 690)


@pytest.fixture
def customers():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "region": rng.choice(["North", "South"], 900),
            "plan": rng.choice(["basic", "plus", "pro"], 900),
            "number_of_calls_to_the_support_line": rng.integers(0, 40, 900),
        }
    )
    frame["left"] = np.where(
        rng.random(900) < np.where(frame.plan == "basic", 0.6, 0.1), "yes", "no"
    )
    return frame


@pytest.fixture
def dark_palette(qapp):
    original_palette = qapp.palette()
    qapp.setPalette(breeze_dark())
    yield
    qapp.setPalette(original_palette)


@pytest.mark.slow
@pytest.mark.parametrize("widget_class", ANALYSIS_WIDGETS)
def test_window_has_the_shared_header_and_defaults(create_driver, customers, widget_class, qapp):
    driver = create_driver(widget_class)
    widget = driver.widget
    widget.resize(*LAPTOP_WINDOW_SIZE)
    driver.send_input(convert_frame(customers))
    qapp.processEvents()
    assert (widget.width(), widget.height()) == LAPTOP_WINDOW_SIZE
    assert widget.target_combo.currentText() == "left"
    if widget_class in SUPERVISED_WIDGETS:
        assert widget.target_class_combo.currentText() == "yes"
    assert widget.summary_label.font().bold()
    assert widget.export_button.parent() is widget.summary_label.parent()
    captions = [text for text in get_captions(widget.export_button.menu()) if "Report" not in text]
    assert captions[:2] == ["Picture (SVG, PNG, PDF)…", "Copy the picture"]


@pytest.mark.parametrize("widget_class", SUPERVISED_WIDGETS)
@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["gold", "silver", "none"], "silver"), (["Stayed", "Joined", "Churned"], "Churned")],
)
def test_default_of_three_classes_is_shared(
    create_driver, customers, widget_class, labels, expected
):
    # The second class is the second largest overall, but the rarest in the two compared years.
    frame = customers.drop(columns="left").assign(
        year=np.repeat([2024, 2025, 2026], 300),
        tier=np.repeat(np.tile(labels, 3), [80, 210, 10, 220, 20, 60, 200, 20, 80]),
    )
    widget = create_driver(widget_class, target_name="tier").send_input(convert_frame(frame)).widget
    assert widget.target_class_combo.currentText() == expected


@pytest.mark.parametrize("widget_class", SUPERVISED_WIDGETS)
def test_textbook_table_shows_any_class_where_offered(create_driver, widget_class):
    combo = create_driver(widget_class).send_input(Table("iris")).widget.target_class_combo
    expected = "any" if widget_class in (OWInfoGainRanker, OWID3Tree) else "Iris-versicolor"
    assert combo.currentText() == expected


@pytest.mark.parametrize("widget_class", ANALYSIS_WIDGETS)
def test_long_names_are_elided_and_have_a_tooltip(create_driver, customers, widget_class, qapp):
    suffix = " <b>as recorded</b> by the regional office at the end of the financial year"
    frame = customers.assign(region=customers.region + suffix, left=customers.left + suffix)
    widget = create_driver(widget_class).send_input(convert_frame(frame.add_suffix(suffix))).widget
    combos = [widget.target_combo]
    if widget_class in SUPERVISED_WIDGETS:
        combos.append(widget.target_class_combo)
    if widget_class is OWWhatChanged:
        combos += [widget.comparison_controls.column_combo, widget.comparison_controls.after_combo]
    for combo in combos:
        assert "…" in combo.build_style_option().currentText
        qapp.sendEvent(combo, QHelpEvent(QEvent.ToolTip, QPoint(), combo.mapToGlobal(QPoint())))
        assert escape(combo.currentText()) in QToolTip.text()
    QToolTip.hideText()


@pytest.mark.parametrize("widget_class", [OWLargeData, OWInfoGainRanker, OWKeyDrivers, OWID3Tree])
def test_placeholders_are_readable_in_the_dark_theme(dark_palette, create_driver, widget_class):
    line_edits = create_driver(widget_class).widget.findChildren(QLineEdit)
    assert line_edits
    for line_edit in line_edits:
        palette = line_edit.palette()
        text_color = palette.color(QPalette.PlaceholderText)
        assert text_color.lightness() - palette.color(QPalette.Base).lightness() > 100


@pytest.mark.slow
@pytest.mark.parametrize("widget_class", ANALYSIS_WIDGETS)
def test_picture_is_light_in_the_dark_theme(dark_palette, create_driver, customers, widget_class):
    scene = create_driver(widget_class).send_input(convert_frame(customers)).widget.export_scene
    image = QImage(100, 100, QImage.Format_RGB32)
    image.fill(QColor("white"))
    with QPainter(image) as painter:
        scene.render(painter, QRectF(image.rect()))
    lightness = [image.pixelColor(x, y).lightness() for x, y in np.ndindex(100, 100)]
    assert min(lightness) < 200 < np.mean(lightness)


@pytest.mark.parametrize(
    ("levels", "color"), [([1.0, 2.0], PRIMARY_COLOR), ([2.0, 1.0], NEGATIVE_COLOR)]
)
def test_waterfall_has_the_colors_of_the_exported_report(qapp, levels, color):
    chart = WaterfallBlock(
        bar_labels=["a", "b", "c"], value_labels=["", "", ""], levels=np.array(levels)
    )
    image = render_chart_image(chart, 400, qapp.font(), Theme(), 1)
    expected = blend_colors(QColor("white"), QColor(f"#{color}"), 0.85)
    assert image.pixelColor(QPoint(200, image.height() // 2)) == expected


def show_table(qtbot, columns, digit_count):
    """Return a visible view of `columns` that is `digit_count` digits wide, and a digit's width."""
    view = LazyTableView(word_wrap=True)
    qtbot.addWidget(view)
    digit_width = view.fontMetrics().horizontalAdvance("0")
    view.set_contents(columns, np.arange(2))
    view.resize(digit_count * digit_width, 200)
    with qtbot.waitExposed(view):
        view.show()
    return view, digit_width


def test_wrapped_columns_leave_room_for_the_stretched_one(qtbot):
    wrapped_column = ColumnSpec(title="Name", get_text=str, width=30, is_wrapped=True)
    columns = [wrapped_column, wrapped_column, ColumnSpec(title="Notes", get_text=str, width=0)]
    view, digit_width = show_table(qtbot, columns, 64)
    assert view.columnWidth(2) >= 18 * digit_width


def test_wrapped_column_ends_inside_the_viewport(qtbot):
    fixed_column = ColumnSpec(title="ID", get_text=str, width=20)
    wrapped_column = ColumnSpec(title="Why", get_text=str, width=62, is_wrapped=True)
    view, _ = show_table(qtbot, [fixed_column, wrapped_column, fixed_column], 70)
    assert view.columnViewportPosition(2) <= view.viewport().width()


def test_numeric_column_grows_to_fit_its_numbers(qtbot):
    column = create_numeric_column("Sum", np.array([1, 123_456_789]), "{:,}".format, 8)
    view, _ = show_table(qtbot, [column], 60)
    assert view.columnWidth(0) > view.fontMetrics().horizontalAdvance("123,456,789") + 6
