"""No copy path lets a spreadsheet run users' text, and negative numbers paste as numbers."""

import numpy as np
import pytest
from AnyQt.QtCore import Qt, QUrl
from AnyQt.QtGui import QTextDocument
from AnyQt.QtWidgets import QApplication
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

from orangecontrib.infogain.formatting.values import escape_formula
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from orangecontrib.infogain.widgets.owlargedata import OWLargeData
from orangecontrib.infogain.widgets.tree.text_tab import TextTab

pytestmark = pytest.mark.slow
CLASSES = DiscreteVariable("y", ["=7+7", "b"])


def build_table(target=CLASSES, y_values=(0, 1)):
    codes = np.arange(40) % 2
    feature = DiscreteVariable("=1+1", ["=2+2", "a\t=3+3"])
    return Table.from_numpy(Domain([feature], target), codes[:, None], np.take(y_values, codes))


def copy_from(driver, view):
    QApplication.clipboard().clear()
    driver.qtbot.keyClick(view, Qt.Key_C, Qt.ControlModifier)
    return QApplication.clipboard().text()


def split_cells(text):
    return [cell.strip() for line in text.splitlines() for cell in line.split("\t")]


def assert_no_formula(text):
    assert "=" in text.replace("===", "")
    cells = split_cells(text.replace("\u2060", ""))
    assert not [cell for cell in cells if cell.startswith("=") and not cell.endswith(" ===")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("−0.25", "-0.25"),
        ("-1,234.5", "-1,234.5"),
        ("-3e-07", "-3e-07"),
        ("-12%", "-12%"),
        ("-1+1", "'-1+1"),
        ("\xa0=1", "'\xa0=1"),
        ('"open', "'\"open"),
        ("a\u2028=1", "a =1"),
        ("=== Summary ===", "=== Summary ==="),
    ],
)
def test_escape_formula(text, expected):
    assert escape_formula(text) == expected


def test_text_tab_selection_is_escaped(create_driver):
    driver = create_driver(OWID3Tree).send_input(build_table())
    text_tab = driver.widget.findChild(TextTab)
    driver.widget.tabs.setCurrentWidget(text_tab)
    driver.wait_until_idle()
    text_edit = text_tab.text_edit
    text_edit.selectAll()
    text = copy_from(driver, text_edit)
    assert_no_formula(text)
    assert text.replace("'=", "=") == text_edit.toPlainText()


def test_weka_text_of_subset_is_escaped(create_driver):
    driver = create_driver(OWInfoGainRanker).send_input(build_table())
    driver.set_selection_mode("subset").trigger_export("Copy as Weka text")
    assert_no_formula(QApplication.clipboard().text())


def test_explanation_is_escaped_as_text_html_and_latex(create_driver):
    driver = create_driver(OWInfoGainRanker).send_input(build_table())
    panel = driver.widget.explanation_panel
    panel.browser.anchorClicked.emit(
        QUrl("unfold" if panel.is_calculation_expanded else "arithmetic")
    )
    panel.browser.selectAll()
    assert_no_formula(copy_from(driver, panel.browser))
    document = QTextDocument()
    document.setHtml(QApplication.clipboard().mimeData().html())
    assert "<table" in document.toHtml()
    assert_no_formula(document.toPlainText())
    for button in (panel.copy_text_button, panel.copy_latex_button):
        QApplication.clipboard().clear()
        driver.click_control(button)
        assert_no_formula(QApplication.clipboard().text())


def test_negative_means_paste_as_numbers(create_driver):
    data = build_table(ContinuousVariable("y"), (-2.25, -7.5))
    driver = create_driver(OWID3Tree).send_input(data)
    driver.widget.tabs.setCurrentWidget(driver.widget.tabs.segments_tab)
    view = driver.widget.tabs.segments_tab.table_view
    assert {"-2.25", "-7.5"} <= set(split_cells(copy_from(driver, view)))


def test_data_source_cell_is_escaped(create_driver, qtbot, tmp_path):
    (tmp_path / "data.csv").write_text("=1+1,y\n1,a\n2,b\n")
    driver = create_driver(OWLargeData, location=str(tmp_path / "data.csv"))
    qtbot.waitUntil(lambda: driver.get_output("Data") is not None, timeout=60_000)
    view = driver.widget.column_view
    view.setCurrentIndex(view.model().index(0, 0))
    assert copy_from(driver, view) == "'=1+1"
