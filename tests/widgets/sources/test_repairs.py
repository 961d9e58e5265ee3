"""Data Source makes, lists, undoes and stores its repairs, and offers a choice of sheet."""

import pytest
from AnyQt.QtCore import Qt

from orangecontrib.infogain.widgets.owlargedata import OWLargeData
from orangecontrib.infogain.widgets.sources.column_table import ROLE_COLUMN, TYPE_COLUMN
from tests.sources.reports import HEADER, build_orders, format_report_rows, to_csv, write_file
from tests.sources.test_workbooks import write_workbook
from tests.widgets.sources.test_data_source import (  # noqa: F401
    _primary_job_wait,
    open_location,
    select_option,
)
from tests.widgets.test_repairs import select_notice_action

pytestmark = pytest.mark.slow
ORDERS = build_orders()
REPORT = to_csv([["Our orders"], HEADER, *format_report_rows(ORDERS)])


def restore_widget(create_driver, driver):
    return create_driver(OWLargeData, **driver.get_saved_settings()).wait_until_idle()


def test_repairs_share_one_notice_and_an_undo_is_stored(create_driver, tmp_path):
    driver = open_location(create_driver(OWLargeData), write_file(tmp_path, REPORT))
    (notice,) = driver.widget.notice_bar.notices
    for text in ("“Our orders”", "Read as dates: “Ordered”", "“Discount” (", "n/a in “Price”"):
        assert text in notice.text
    select_option(driver, "Price", TYPE_COLUMN, "text")
    select_option(driver, "Price", TYPE_COLUMN, "numeric")
    select_notice_action(driver, "Read as numbers", "Undo “Price”")
    driver = restore_widget(create_driver, driver)
    domain = driver.get_output("Data").domain
    assert domain["Price"].is_string and domain["Discount"].is_continuous
    select_notice_action(driver, "Not repaired")
    assert driver.get_output("Data").domain["Price"].is_continuous
    select_notice_action(driver, "Read as numbers", "Undo all")
    assert "Our orders" in driver.get_output("Data").domain


def test_both_readings_are_offered_and_the_choice_is_stored(create_driver, tmp_path):
    rows = [(f"{index % 11 + 2:02}/{index % 12 + 1:02}/2024", index) for index in range(132)]
    content = to_csv([("due", "amount"), *rows])
    driver = open_location(create_driver(OWLargeData), write_file(tmp_path, content))
    assert "Choose how to read “due”" in driver.message_text
    select_notice_action(driver, "may be 2 Jan 2024 or 1 Feb 2024", "It is 1 Feb 2024")
    assert not driver.message_text
    driver = restore_widget(create_driver, driver)
    assert str(driver.get_output("Data")[0]["due"]) == "2024-02-01"
    open_location(driver, write_file(tmp_path, content, "from another country.csv"))
    assert "Choose how to read “due”" in driver.message_text


def test_sheet_roles_and_types_survive_a_move(create_driver, tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", New=[HEADER, *ORDERS], Old=[HEADER, *ORDERS[:99]])
    driver = open_location(create_driver(OWLargeData), path)
    sheet_combo = driver.widget.address_form.sheet_combo
    assert sheet_combo.isVisible() and sheet_combo.currentText() == "New"
    assert "also has “Old”" in driver.widget.notice_bar.combined_text
    driver.press_keys(sheet_combo, Qt.Key_Down)
    select_option(driver, "Shipped", ROLE_COLUMN, "skip")
    select_option(driver, "Discount", TYPE_COLUMN, "categorical")
    select_option(driver, "Returned", ROLE_COLUMN, "target")
    new_path = path.rename(tmp_path / "moved.xlsx")
    driver = restore_widget(create_driver, driver)
    assert "No such file" in driver.message_text and driver.get_output("Data") is None
    data = open_location(driver, new_path).get_output("Data")
    assert (len(data), data.domain.class_var.name) == (99, "Returned")
    assert "Shipped" not in data.domain and data.domain["Discount"].is_discrete


def test_absent_sheet_lists_the_others(create_driver, tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", New=[HEADER, *ORDERS])
    driver = create_driver(OWLargeData, location=str(path), table="Old").wait_until_idle()
    assert "Choose a sheet" in driver.message_text and driver.get_output("Data") is None
    driver.press_keys(driver.widget.address_form.sheet_combo, Qt.Key_Down)
    assert len(driver.get_output("Data")) == 600
