"""Where Orange's File widget misreads a workbook, the message gives the cause."""

from datetime import date

import numpy as np
import pytest
from Orange.data import Table
from Orange.data.io import FileFormat

from orangecontrib.infogain.data.import_checks import find_import_issues
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from tests.sources.reports import HEADER, to_csv, write_file
from tests.sources.test_workbooks import ORDERS, XLS_PATH, write_workbook

COVERS = {
    "Cover": [["Our orders"], ["Made by Ann"], ["2024"]],
    "Acme": [["Our orders"]],
    "Fields": [["Field", "Meaning"], *([name, f"The {name}"] for name in HEADER)],
    "Sheet1": [["Prepared by", "Ann"], ["Date", date(2024, 1, 1)], ["Version", 2]],
    "Summary": [["Region", "Sales", "Units"], ["N", 5.5, 7], ["S", 6.5, 9], ["E", 1.5, 3]],
}


def read_as_file_widget(path, sheet_name=None):
    """Unlike `Table(path)`, the widget puts the name of the active sheet in the table's name."""
    reader = FileFormat.get_reader(str(path))
    if sheet_name is not None:
        reader.select_sheet(sheet_name)
    return reader.read()


@pytest.mark.parametrize("widget_class", [OWInfoGainRanker, OWID3Tree])
@pytest.mark.parametrize("name", COVERS)
def test_cover_sheet_is_named_as_the_cause(create_driver, tmp_path, widget_class, name):
    path = write_workbook(tmp_path / "a.xlsx", **{name: COVERS[name]}, Orders=[HEADER, *ORDERS[:9]])
    driver = create_driver(widget_class).send_input(read_as_file_widget(path))
    text = driver.message_text + driver.widget.notice_bar.combined_text
    assert f"“a-{name}” has" in text and "open the workbook with Data Source" in text
    assert not find_import_issues(read_as_file_widget(path, "Orders"))


def test_small_file_with_a_hyphen_in_its_name_is_no_cover(tmp_path):
    path = write_file(tmp_path, to_csv([HEADER, *ORDERS[:4]]), "sales-summary.csv")
    assert not find_import_issues(Table(str(path)))


def test_lost_dates_of_an_xls_workbook_are_named(create_driver):
    driver = create_driver(OWInfoGainRanker).send_input(read_as_file_widget(XLS_PATH, "Orders"))
    assert (
        "“Ordered” seems to hold dates as Excel's day numbers, such as 45292. File reads the dates "
        "of an .xls workbook so. Open the file with Data Source"
    ) in driver.widget.notice_bar.combined_text


@pytest.mark.parametrize(("name", "number_type"), [("Salary", float), ("Mileage", int)])
def test_amounts_in_the_range_of_day_numbers_are_not_dates(tmp_path, name, number_type):
    rows = [[number_type(value), value % 7 + 0.5] for value in np.arange(40_000, 40_030)]
    assert not find_import_issues(Table(str(write_file(tmp_path, to_csv([[name, "y"], *rows])))))
