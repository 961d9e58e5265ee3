"""The workbook of a report keeps each value's type, and states what Excel cannot hold."""

import csv
from datetime import datetime, time

import numpy as np
import openpyxl
import pytest
import scipy.sparse as sp
from Orange.data import ContinuousVariable, Domain, StringVariable, Table, TimeVariable

from orangecontrib.infogain.export.report import Column, ReportTable, Section, ValueType
from orangecontrib.infogain.export.rows import write_csv
from orangecontrib.infogain.export.workbook import describe_overflow, write_workbook
from tests.export.helpers import (
    AWKWARD_TEXTS,
    create_bar_section,
    create_chart_section,
    create_report,
)


@pytest.fixture
def round_trip(tmp_path):
    def write_and_load(report):
        write_workbook(report, tmp_path / "report.xlsx")
        return openpyxl.load_workbook(tmp_path / "report.xlsx")

    return write_and_load


def create_text_table(texts):
    metas = np.array(texts, object)[:, None]
    domain = Domain([], None, [StringVariable("=name")])
    return Table.from_numpy(domain, np.empty((len(texts), 0)), metas=metas)


def create_number_table(row_count, column_count):
    domain = Domain([ContinuousVariable(f"x{index}") for index in range(column_count)])
    return Table.from_numpy(domain, np.ones((row_count, column_count)))


def test_text_stays_text_in_rows_tables_and_chart_data(round_trip):
    table = ReportTable(columns=(Column("=title", AWKWARD_TEXTS),))
    report = create_report(
        Section(title="Table", paragraphs=("=2+2",), tables=(table,)),
        create_bar_section(AWKWARD_TEXTS, title="Sheet1!A1"),
        title="=3+3",
        rows=create_text_table(AWKWARD_TEXTS),
    )
    workbook = round_trip(report)
    for name in ("Table", "Rows", "Chart data"):
        assert [cell.value for cell in workbook[name]["A"]][-len(AWKWARD_TEXTS) :] == AWKWARD_TEXTS
    cells = [cell for sheet in workbook for row in sheet for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)


def test_control_characters_are_escaped_and_surrogates_replaced(round_trip):
    sheet = round_trip(create_report(rows=create_text_table(["a\x01b", "c\ud800\uffff"])))["Rows"]
    assert [cell.value for cell in sheet["A"]][1:] == ["a_x0001_b", "c\ufffd\ufffd"]


def test_sheet_names_are_valid_and_distinct(round_trip):
    titles = ["a/b:[c]", "'q'", "", "summary", "History", "x" * 40, "x" * 41, "😀" * 20]
    names = round_trip(create_report(*(Section(title=title) for title in titles))).sheetnames
    assert names[:6] == ["Summary", "a b  c", "q", "Section", "summary (2)", "History (2)"]
    assert names[6:] == ["x" * 30 + "…", "x" * 26 + "… (2)", "😀" * 15 + "…"]


def test_numbers_have_fitting_formats(round_trip):
    columns = (
        Column("Rate", [0.42, 0.0005], ValueType.PERCENT),
        Column("Rows", [12_000, 3], ValueType.COUNT),
        Column("Score", [0.1234, np.nan], ValueType.NUMBER),
        Column("Total", [-1867.4, np.inf], ValueType.NUMBER),
    )
    report = create_report(Section(title="Table", tables=(ReportTable(columns=columns),)))
    *_, first_row, second_row = round_trip(report)["Table"]
    assert [cell.value for cell in first_row] == [0.42, 12_000, 0.1234, -1867.4]
    assert [cell.number_format for cell in first_row] == ["0.00%", "#,##0", "#,##0.000", "#,##0"]
    assert [cell.value for cell in second_row] == [0.0005, 3, None, "∞"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-02-29", datetime(2024, 2, 29)),
        ("2024-02-29 13:45:10+0200", datetime(2024, 2, 29, 13, 45, 10)),
        ("13:45:10", time(13, 45, 10)),
        ("1850-01-02", "1850-01-02"),
    ],
)
def test_dates_are_dates_if_excel_has_them(round_trip, text, expected):
    variable = TimeVariable("when")
    rows = Table.from_numpy(Domain([variable]), np.array([[variable.parse(text)]]))
    assert round_trip(create_report(rows=rows))["Rows"]["A2"].value == expected


def test_only_computed_row_values_are_displayed_rounded(round_trip):
    domain = create_number_table(0, 3).domain
    rows = Table.from_numpy(domain, np.array([[10_000 / 3, 51.507351, 123_456_789_012]]))
    cells = round_trip(create_report(rows=rows))["Rows"][2]
    assert [cell.number_format for cell in cells] == ["#,##0", "General", "0"]
    assert [cell.value for cell in cells] == pytest.approx(rows.X[0])


def test_sparse_and_empty_rows_are_written(round_trip):
    domain = create_number_table(0, 2).domain
    rows = Table.from_numpy(domain, sp.csc_matrix([[0.0, 2.5], [1.0, 0.0]]))
    assert list(round_trip(create_report(rows=rows))["Rows"].values)[1:] == [(0, 2.5), (1, 0)]
    assert list(round_trip(create_report(rows=rows[:0]))["Rows"].values) == [("x0", "x1")]


def test_charts_are_native_and_refer_to_cells(round_trip):
    workbook = round_trip(create_report(create_chart_section()))
    charts = workbook["Charts"]._charts
    assert [chart.tagname for chart in charts] == ["barChart", "scatterChart", "barChart"]
    cell_range = charts[0].series[1].val.numRef.f.removeprefix("'Chart data'!").replace("$", "")
    assert [cell.value for (cell,) in workbook["Chart data"][cell_range]] == [0.35, 0.12]


def test_columns_past_the_limit_are_reported(round_trip):
    workbook = round_trip(create_report(rows=create_number_table(1, 16_385)))
    assert workbook["Rows (not all)"].max_column == 16_384
    assert "first 16,384 of the 16,385 columns" in workbook["Summary"]["A"][-1].value


def test_row_limit_allows_for_the_header():
    assert describe_overflow(create_number_table(2**20 - 1, 1)) == ""
    assert "first 1,048,575 of the 1,048,576 rows" in describe_overflow(
        create_number_table(2**20, 1)
    )


def test_csv_escapes_only_formulas(tmp_path):
    write_csv(create_text_table(["=1+1", "-5", "a,\nb", "é"]), tmp_path / "rows.csv")
    with (tmp_path / "rows.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [text for (text,) in csv.reader(file)] == ["'=name", "'=1+1", "-5", "a,\nb", "é"]
