"""The layout of one sheet: paragraphs, tables and charts, from the top down."""

from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import batched, chain
from typing import Any, NamedTuple

from Orange.data import Variable

from . import style
from .cells import CellWriter
from .chart_layout import ChartType, lay_out_chart
from .number_formats import NumberFormat
from .report import Chart, Column, ReportTable, ValueType
from .text import estimate_width, sanitize_text, wrap_text
from .workbook_charts import WorkbookChartFactory

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
# Lengths are in points.
_PIXELS_PER_POINT = 4 / 3
_PAGE_WIDTH = 720
_MAX_CHART_HEIGHT = 390  # A chart has one row, so no page break divides it.
_MAX_ROW_HEIGHT = 409
_DEFAULT_COLUMN_COUNT = 8
_MAX_TEXT_WIDTH = 330
_MAX_LONG_TEXT_WIDTH = 560
_LONG_TEXT_LENGTH = 300
_MAX_LIST_COLUMN_WIDTH = 200
_CELL_PADDING = 12
_FILTER_BUTTON_WIDTH = 14
_FONT_SIZE = 11
_LINE_SPACING = 1.35
_MAX_LINES_PER_ROW = 15
#: A number with more decimals than this was computed, and is displayed rounded.
_MAX_ENTERED_DECIMALS = 9
_MEASURED_ROW_COUNT = 200
_MEASURED_TEXT_LENGTH = 3_000
#: The rows that stay free below a table that fills a sheet, for its notes and further tables.
_RESERVED_ROW_COUNT = 100


class _Font(NamedTuple):
    size: int
    color: str
    is_bold: bool = False


class TextRole(Enum):
    """The roles of a paragraph, each with its font."""

    TITLE = _Font(size=18, color=style.DARK_COLOR, is_bold=True)
    HEADING = _Font(size=13, color=style.DARK_COLOR, is_bold=True)
    BODY = _Font(size=_FONT_SIZE, color=style.TEXT_COLOR)
    NOTE = _Font(size=10, color=style.NOTE_COLOR)


def _measure_values(column: Column) -> float:
    number_format = NumberFormat.from_column(column)
    texts = map(number_format.format_value, column.values[:_MEASURED_ROW_COUNT])
    return max((estimate_width(text[:200], _FONT_SIZE) for text in texts), default=0)


def _measure_column(column: Column) -> float:
    """Return the width for the values of `column`, and for its title on about two lines."""
    widths = [estimate_width(word, _FONT_SIZE) for word in column.title.split()]
    title_width = max([sum(widths) * 0.6, *widths])
    width = max(title_width, _measure_values(column), 36)
    # Long texts get a wider column, rather than rows as high as the window.
    is_long = column.value_type is ValueType.TEXT and any(
        len(text) > _LONG_TEXT_LENGTH for text in column.values[:_MEASURED_ROW_COUNT]
    )
    return min(width, _MAX_LONG_TEXT_WIDTH if is_long else _MAX_TEXT_WIDTH) + _CELL_PADDING


def _get_list_format_code(variable: Variable, column: Column) -> str:
    """Return the number format code of `variable`, given its first values in `column`."""
    if column.value_type is not ValueType.RAW_NUMBER:
        return NumberFormat(value_type=column.value_type).code
    if not variable.adjust_decimals:  # The decimals were specified, and not inferred from a file.
        return f"0.{'0' * min(variable.number_of_decimals, 15)}".removesuffix(".")
    if any(1e11 <= abs(value) < 1e15 and value.is_integer() for value in column.values):
        return "0"  # General would display a long ID with an exponent.
    if any(abs(round(value, _MAX_ENTERED_DECIMALS) - value) > 0 for value in column.values):
        return NumberFormat.from_column(Column("", column.values, ValueType.NUMBER)).code
    return "General"


class SheetWriter:
    """Adds the sheet `name` to the workbook of `cell_writer`, and appends content to it."""

    def __init__(self, cell_writer: CellWriter, name: str) -> None:
        self._cell_writer = cell_writer
        self._workbook = cell_writer.workbook
        self._sheet = self._workbook.add_worksheet(name)
        self._sheet.set_landscape()
        self._row = 0
        self._widths: list[float] = []

    def fit_columns(self, tables: Sequence[ReportTable]) -> None:
        """Size the columns for `tables`, and fill the width of a page. Call this first."""
        widths: dict[int, float] = {}
        for table in tables:
            for index, column in enumerate(table.columns):
                widths[index] = max(widths.get(index, 0), _measure_column(column))
        self._widths = (
            list(widths.values()) or [_PAGE_WIDTH / _DEFAULT_COLUMN_COUNT] * _DEFAULT_COLUMN_COUNT
        )
        scale = max(1, _PAGE_WIDTH / sum(self._widths))
        self._widths = [width * scale for width in self._widths]
        for index, width in enumerate(self._widths):
            self._sheet.set_column_pixels(index, index, round(width * _PIXELS_PER_POINT))
        self._sheet.hide_gridlines(2)
        self._sheet.fit_to_pages(1, 0)

    def skip_row(self) -> None:
        """Leave one row empty."""
        self._row += 1

    def write_paragraph(self, text: str, role: TextRole) -> None:
        """Append `text`, unless it is empty, across all columns."""
        if not text:
            return
        font = role.value
        properties = {"font_size": font.size, "font_color": f"#{font.color}", "bold": font.is_bold}
        cell_format = self._workbook.add_format({**properties, "text_wrap": True, "valign": "top"})
        lines = wrap_text(sanitize_text(text), sum(self._widths) - _CELL_PADDING, font.size)
        for row_lines in batched(lines, _MAX_LINES_PER_ROW):
            # Excel does not fit the height of merged cells.
            self._sheet.set_row(self._row, len(row_lines) * font.size * _LINE_SPACING + 6)
            if len(self._widths) > 1:
                last_column = len(self._widths) - 1
                self._sheet.merge_range(self._row, 0, self._row, last_column, "", cell_format)
            self._cell_writer.write_text(self._sheet, self._row, 0, "".join(row_lines), cell_format)
            self._row += 1

    def write_table(self, table: ReportTable, repeats_header: bool = False) -> None:
        """Append `table` and its note. Rows past the sheet's limit are counted in another note.

        With `repeats_header`, the header is printed on every later page of the sheet.
        """
        columns: Sequence[Column] = table.columns
        free_row_count = MAX_ROWS - self._row - 1
        if self._row:
            free_row_count = max(0, free_row_count - _RESERVED_ROW_COUNT)
        else:
            self._sheet.freeze_panes(1, 0)
        row_count = min(table.row_count, free_row_count)
        if row_count < table.row_count:
            text = f"Only the first {row_count:,} of {table.row_count:,} rows: Excel holds no more."
            self.write_paragraph(text, TextRole.HEADING)
            columns = [
                Column(column.title, column.values[:row_count], column.value_type)
                for column in columns
            ]
        is_text = [column.value_type is ValueType.TEXT for column in columns]
        alignments = [
            {"align": "left", "indent": 1} if is_text_column else {"align": "right"}
            for is_text_column in is_text
        ]
        if repeats_header:
            self._sheet.repeat_rows(self._row)
        self._write_header([column.title for column in columns], alignments)
        border = {"bottom": 1, "bottom_color": f"#{style.RULE_COLOR}", "valign": "vcenter"}
        cell_formats = [
            self._workbook.add_format(
                {
                    **border,
                    **alignments[index],
                    "text_wrap": is_text[index],
                    "num_format": NumberFormat.from_column(column).code,
                }
            )
            for index, column in enumerate(columns)
        ]
        for index in range(row_count):
            self._fit_row_height(
                self._row + index,
                [
                    column.values[index] if is_text[key] else ""
                    for key, column in enumerate(columns)
                ],
            )
        self._cell_writer.write_rows(self._sheet, self._row, columns, cell_formats)
        self._row += row_count
        if table.note:
            self.skip_row()
            self.write_paragraph(table.note, TextRole.NOTE)

    def write_chart(self, chart: Chart, factory: WorkbookChartFactory) -> None:
        """Append `chart` and its caption."""
        for layout in lay_out_chart(chart):
            height = 320
            if layout.chart_type is not ChartType.LINES:
                bar_height = 36 if layout.has_legend else 22
                height = min(90 + bar_height * len(layout.categories.values), _MAX_CHART_HEIGHT)
            native_chart = factory.create_chart(layout)
            native_chart.set_size(
                {
                    "width": round((_PAGE_WIDTH - _CELL_PADDING) * _PIXELS_PER_POINT),
                    "height": round(height * _PIXELS_PER_POINT),
                }
            )
            self._sheet.set_row(self._row, height + 6)
            # A streamed sheet omits a row that has no cell.
            self._sheet.write_blank(self._row, 0, None, self._workbook.add_format())
            self._sheet.insert_chart(self._row, 0, native_chart, {"description": layout.title})
            self._row += 1
        self.write_paragraph(chart.caption, TextRole.NOTE)

    def write_list(self, variables: Sequence[Variable], chunks: Iterator[list[Column]]) -> None:
        """Fill the sheet with a header and the rows of `chunks`, ready to filter and to pivot."""
        first_chunk = next(chunks, None) or [Column(variable.name, ()) for variable in variables]
        cell_formats = []
        for index, (variable, column) in enumerate(zip(variables, first_chunk, strict=True)):
            code = _get_list_format_code(variable, column)
            values_width = _measure_values(column)
            is_general = code == "General"
            cell_formats.append(
                None if is_general else self._workbook.add_format({"num_format": code})
            )
            title_width = estimate_width(column.title, _FONT_SIZE) + _FILTER_BUTTON_WIDTH
            width = min(max(title_width, values_width), _MAX_LIST_COLUMN_WIDTH) + _CELL_PADDING
            self._widths.append(width)
            self._sheet.set_column_pixels(index, index, round(width * _PIXELS_PER_POINT))
        # The indent leaves room for the filter button.
        alignments: list[dict[str, Any]] = [
            {} if column.value_type is ValueType.TEXT else {"align": "right", "indent": 2}
            for column in first_chunk
        ]
        self._write_header([column.title for column in first_chunk], alignments)
        self._sheet.freeze_panes(1, 0)
        self._sheet.repeat_rows(0)
        if not variables:
            return
        for columns in chain([first_chunk], chunks):
            self._cell_writer.write_rows(self._sheet, self._row, columns, cell_formats)
            self._row += len(columns[0].values)
        self._sheet.autofilter(0, 0, self._row - 1, len(variables) - 1)

    def _fit_row_height(self, row: int, texts: list[str]) -> None:
        """Set the height of `row` for its cells' `texts`, which LibreOffice does not do itself."""
        line_count = max(
            (
                len(wrap_text(text[:_MEASURED_TEXT_LENGTH], width - _CELL_PADDING + 1, _FONT_SIZE))
                for text, width in zip(texts, self._widths, strict=False)
                if text
            ),
            default=1,
        )
        self._sheet.set_row(row, min(line_count * _FONT_SIZE * _LINE_SPACING + 4, _MAX_ROW_HEIGHT))

    def _write_header(self, titles: list[str], alignments: list[dict[str, Any]]) -> None:
        properties = {
            "bold": True,
            "font_color": f"#{style.WHITE}",
            "bg_color": f"#{style.DARK_COLOR}",
            "text_wrap": True,
            "valign": "vcenter",
        }
        self._fit_row_height(self._row, titles)
        for index, (title, alignment) in enumerate(zip(titles, alignments, strict=True)):
            cell_format = self._workbook.add_format(properties | alignment)
            self._cell_writer.write_text(self._sheet, self._row, index, title, cell_format)
        self._row += 1
