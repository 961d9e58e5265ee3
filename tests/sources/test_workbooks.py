"""A sheet gives the table of the clean CSV file, and its cells keep their types."""

from datetime import date, datetime, time
from itertools import zip_longest

import numpy as np
import openpyxl
import pytest
import xlsxwriter
from Orange.data import Table

from orangecontrib.infogain import DataError, open_source
from tests.sources.reports import HEADER, build_orders, format_rows, to_csv, write_file
from tests.sources.test_engines import assert_same_table
from tests.support import TEST_FILES_DIRECTORY

ORDERS = build_orders()
#: Saved by LibreOffice as Excel 97. `test_xls_workbook_is_read` states its content.
XLS_PATH = TEST_FILES_DIRECTORY / "cases" / "cover-and-orders.xls"


def write_workbook(path, merged_ranges=(), **rows_by_sheet):
    """Write a workbook. `merged_ranges` apply to its last sheet."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cell_range in merged_ranges:
        sheet.merge_cells(cell_range)
    workbook.save(path)
    return path


@pytest.mark.parametrize(
    ("rows", "merged_ranges"),
    [
        ([HEADER, *ORDERS], ()),
        ([["Orders"], [], HEADER, *ORDERS, [], ["Source: the ledger"]], ["A1:G1"]),
        ([[], [None, *HEADER], *([None, *row] for row in ORDERS)], ()),
        ([HEADER, *ORDERS, ["Total", None, None, sum(row[3] or 0 for row in ORDERS)]], ()),
        ([HEADER, *(["#N/A" if cell is None else cell for cell in row] for row in ORDERS)], ()),
        ([HEADER, *ORDERS[:300], *format_rows(ORDERS[300:], "%d/%m/%Y", "${}".format)], ()),
    ],
    ids=["clean", "titled", "margins", "total", "errors", "partly text"],
)
def test_sheet_gives_the_clean_table(tmp_path, rows, merged_ranges):
    expected = Table(str(write_file(tmp_path, to_csv([HEADER, *format_rows(ORDERS)]))))
    path = write_workbook(tmp_path / "a.xlsx", merged_ranges, Orders=rows)
    assert_same_table(open_source(path).table(), expected)


def test_sheet_is_chosen_by_name_and_the_others_are_named(tmp_path):
    path = write_workbook(
        tmp_path / "a.xlsx",
        Cover=[["Our orders"]],
        Orders=[HEADER, *ORDERS],
        Old=[HEADER, *ORDERS[:99]],
    )
    source = open_source(path)
    assert source.n_rows == 600
    assert source.info_messages == (
        "This is the sheet “Orders”. The workbook also has “Cover” and “Old”.",
    )
    assert open_source(path, table="Old").n_rows == 99
    with pytest.raises(DataError, match=r"no sheet “New”. Choose “Cover”, “Orders” or “Old”"):
        open_source(path, table="New")
    with pytest.raises(DataError, match="“Cover” has no rows"):
        open_source(path, table="Cover")


@pytest.mark.parametrize("row", [[1, "Returned"], ["Share", *[None] * 30, 0.5]])
def test_lookup_sheet_or_dashboard_is_passed_over(tmp_path, row):
    path = write_workbook(tmp_path / "a.xlsx", First=[row] * 120, Orders=[HEADER, *ORDERS])
    assert open_source(path).n_rows == 600


@pytest.mark.parametrize(("side_row_count", "is_used"), [(4, False), (300, True)])
def test_small_table_beside_the_data_is_not_used(tmp_path, side_row_count, is_used):
    side_rows = [["Region", "Weight"], *(["NS"[i % 2], i + 0.5] for i in range(side_row_count))]
    pairs = zip_longest([HEADER, *ORDERS], side_rows, fillvalue=[])
    path = write_workbook(tmp_path / "a.xlsx", Orders=[[*row, None, *side] for row, side in pairs])
    source = open_source(path)
    assert source.domain["Weight"].is_continuous == is_used
    assert ("beside the table" in source.repairs) != is_used
    assert open_source(path, read_as={"Weight": "as_is"}).domain["Weight"].is_continuous


def test_xls_workbook_is_read():
    source = open_source(XLS_PATH)
    table = source.table()
    assert source.info_messages == ("This is the sheet “Orders”. The workbook also has “Cover”.",)
    assert source.repairs == "Left out: 1 row of totals (“Total”)."
    assert [str(row["Ordered"]) for row in table] == [f"2024-01-{day:02}" for day in range(1, 21)]
    assert [str(row["Town"]) for row in table] == ["Zürich", "Łódź"] * 10
    assert table.get_column("Price").tolist() == [1.25 * day for day in range(1, 21)]


def test_merged_cells_name_groups_of_columns_and_fill_their_rows(tmp_path):
    rows = [
        ["Region", "Q1", None, "Q2", None],
        [None, "Units", "Profit", "Units", "Profit"],
        *([region, 3, 4, 5, 6] for region in ("East", None, None, "West", None, None)),
    ]
    merged_ranges = ["A1:A2", "B1:C1", "D1:E1", "A3:A5", "A6:A8"]
    table = open_source(write_workbook(tmp_path / "a.xlsx", merged_ranges, Sales=rows)).table()
    names = [variable.name for variable in table.domain.attributes]
    assert names == ["Region", "Q1 Units", "Q1 Profit", "Q2 Units", "Q2 Profit"]
    assert [str(row["Region"]) for row in table] == ["East"] * 3 + ["West"] * 3


def test_cells_keep_their_types(tmp_path):
    rows = [
        ["rate", "weight", "text", "seen", "start", "paid", "hired"],
        [1.234, 2.375, "1,5", datetime(2024, 1, 2, 3, 4), time(9, 30), True, date(2024, 1, 2)],
        [2.345, "n/a", "2,25", datetime(2024, 2, 1), time(10), False, 45294],
    ]
    source = open_source(write_workbook(tmp_path / "a.xlsx", Sheet=rows + rows[1:] * 3))
    table = source.table()
    np.testing.assert_array_equal(table.X[:2, :3], [[1.234, 2.375, 1.5], [2.345, np.nan, 2.25]])
    assert [str(table[0][name]) for name in ("seen", "start", "paid")] == [
        "2024-01-02 03:04:00",
        "09:30:00",
        "True",
    ]
    assert str(table[1]["hired"]) == "2024-01-03"
    assert "45294 is read as 2024-01-03" in source.info_messages[0]


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls"])
@pytest.mark.parametrize("size", [0, 2000])
def test_damaged_workbook_is_rejected(tmp_path, name, size):
    content = write_workbook(tmp_path / "whole.xlsx", Orders=[HEADER, *ORDERS]).read_bytes()
    with pytest.raises(DataError, match="is damaged, protected, or not an Excel workbook"):
        open_source(write_file(tmp_path, content[:size], name))


def test_rounding_errors_of_formulas_do_not_separate_values(tmp_path):
    path = tmp_path / "a.xlsx"
    with xlsxwriter.Workbook(path) as workbook:
        margins = [0.25, 0.2499999999999999, 0.2500000000000001, 0.123456789012345]
        workbook.add_worksheet().write_column(0, 0, ["Margin", *margins])
    values = open_source(path).table().get_column("Margin")
    assert values.tolist() == [0.25, 0.25, 0.25, 0.123456789012345]
