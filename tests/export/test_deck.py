"""The deck of a report has native charts, and loses no text without a mark."""

import io

import numpy as np
import openpyxl
import pytest
from pptx import Presentation

from orangecontrib.infogain.export.deck import write_deck
from orangecontrib.infogain.export.report import Column, ReportTable, Section, ValueType
from tests.export.helpers import (
    AWKWARD_TEXTS,
    create_bar_section,
    create_chart_section,
    create_report,
)


@pytest.fixture
def round_trip(tmp_path):
    def write_and_load_shapes(report):
        write_deck(report, tmp_path / "report.pptx")
        deck = Presentation(tmp_path / "report.pptx")
        assert deck.slide_width * 9 == deck.slide_height * 16
        shapes = [shape for slide in deck.slides for shape in slide.shapes]
        for shape in shapes:
            assert 0 <= shape.left <= deck.slide_width - shape.width
            assert 0 <= shape.top <= deck.slide_height - shape.height
        return shapes

    return write_and_load_shapes


def get_charts(shapes):
    return [shape.chart for shape in shapes if shape.has_chart]


def get_texts(shapes):
    return [shape.text for shape in shapes if shape.has_text_frame]


def get_table_texts(shapes):
    tables = [shape.table for shape in shapes if shape.has_table]
    return [row.cells[0].text for table in tables for row in list(table.rows)[1:]]


def load_chart_sheet(chart):
    return openpyxl.load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob)).active


def create_table_section(texts):
    columns = (Column("Rule", texts), Column("Rows", range(len(texts)), ValueType.COUNT))
    return Section(title="Segments", tables=(ReportTable(columns=columns),))


def test_each_series_equals_the_cells_that_it_refers_to(round_trip):
    charts = get_charts(round_trip(create_report(create_chart_section())))
    assert [len(chart.series) for chart in charts] == [2, 2, 4]
    for chart in charts:
        sheet = load_chart_sheet(chart)
        references = chart.element.xpath("//c:val//c:f/text() | //c:yVal//c:f/text()")
        for series, reference in zip(chart.series, references, strict=True):
            cells = sheet[reference.removeprefix("Sheet1!").replace("$", "")]
            assert [cell.value for (cell,) in cells] == pytest.approx(list(series.values))


def test_waterfall_bars_span_consecutive_levels(round_trip):
    *_, chart = get_charts(round_trip(create_report(create_chart_section())))
    offsets, positive_parts, negative_parts, _ = (np.array(item.values) for item in chart.series)
    assert (offsets + negative_parts).tolist() == [0, 10, -5, -8, -8]
    assert (offsets + positive_parts).tolist() == [10, 15, 15, -5, 0]
    labels = [point.data_label.text_frame.text for point in chart.series[3].points]
    assert labels == ["10", "+5", "-20", "-3", "-8"]


def test_text_stays_text_on_slides_and_in_chart_data(round_trip):
    labels = [*AWKWARD_TEXTS, "a\x01\ud800"]
    expected = [*AWKWARD_TEXTS, "a␁\ufffd"]
    sections = create_bar_section(labels), create_table_section(labels)
    shapes = round_trip(create_report(*sections, title="<b>\x00"))
    (chart,) = get_charts(shapes)
    sheet = load_chart_sheet(chart)
    assert list(chart.plots[0].categories) == get_table_texts(shapes) == expected
    assert [cell.value for cell in sheet["A"]][1:] == expected
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}
    assert get_texts(shapes)[0] == "<b>␀"


def test_many_bars_continue_with_the_same_axis(round_trip):
    labels = [f"bar {index}" for index in range(40)]
    charts = get_charts(round_trip(create_report(create_bar_section(labels))))
    assert len(charts) == 3
    assert [label for chart in charts for label in chart.plots[0].categories] == labels
    assert len({chart.value_axis.maximum_scale for chart in charts}) == 1


@pytest.mark.parametrize("text", ["tenure > 5 and " * 400, "W" * 3000, "顧客" * 900], ids=len)
def test_long_text_continues_on_further_slides(round_trip, text):
    shapes = round_trip(create_report(create_table_section([text]), caveats=(text,), title=text))
    texts = get_texts(shapes)
    assert "".join(get_table_texts(shapes)) == text
    assert "Segments (continued)" in texts
    assert "…" in texts[0]
    caveat_parts = [part for part in texts[texts.index("Keep in mind") :] if len(part) > 30]
    assert len(caveat_parts) > 1
    assert "".join(caveat_parts) == text


def test_rows_past_the_slide_limit_are_counted(round_trip):
    rules = [f"rule {index}" for index in range(1000)]
    shapes = round_trip(create_report(create_table_section(rules)))
    displayed_rules = get_table_texts(shapes)
    assert displayed_rules == rules[: len(displayed_rules)]
    assert f"Not shown: {1000 - len(displayed_rules)} of 1,000 rows" in get_texts(shapes)[-1]
