"""Writing of typed values to the cells of an XlsxWriter workbook."""

from collections.abc import Sequence
from typing import Any

from ..formatting.values import truncate_middle
from .number_formats import NumberFormat
from .report import Column
from .text import replace_invalid_characters

LONG_TEXTS_SHEET_NAME = "Long texts"
#: Excel's limit for a cell, in UTF-16 code units.
_MAX_CELL_LENGTH = 32_767
#: A character takes at most two code units.
_CHUNK_LENGTH = 16_000


class CellWriter:
    """Writes cells of `workbook`. Text is never interpreted as a formula, a link or markup."""

    def __init__(self, workbook: Any) -> None:
        self.workbook = workbook
        self._long_texts: list[str] = []

    def write_text(
        self, sheet: Any, row: int, column: int, text: str, cell_format: Any = None
    ) -> None:
        """Write `text`. If it is too long, it loses its middle and goes to `write_long_texts`."""
        if not text.isascii():
            text = replace_invalid_characters(text)
        if len(text) > _CHUNK_LENGTH and len(text.encode("utf-16-le")) > 2 * _MAX_CELL_LENGTH:
            self._long_texts.append(text)
            location = f"row {len(self._long_texts)} of the sheet {LONG_TEXTS_SHEET_NAME}"
            text = f"[Shortened. See {location}.] {truncate_middle(text, _CHUNK_LENGTH)}"
        if text.startswith("<r>") and text.endswith("</r>"):
            # `write_string` would store this as XML. A rich string needs three fragments.
            formats = [] if cell_format is None else [cell_format]
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], *formats)
        else:
            sheet.write_string(row, column, text, cell_format)

    def write_rows(
        self, sheet: Any, first_row: int, columns: Sequence[Column], cell_formats: Sequence[Any]
    ) -> None:
        """Write the values of `columns` row by row, with one of `cell_formats` for each column."""
        cell_values = [
            map(NumberFormat(value_type=column.value_type).to_cell_value, column.values)
            for column in columns
        ]
        for row, values in enumerate(zip(*cell_values, strict=True), first_row):
            for index, value in enumerate(values):
                if isinstance(value, float):
                    sheet.write_number(row, index, value, cell_formats[index])
                elif value is None:
                    sheet.write_blank(row, index, None, cell_formats[index])
                else:
                    self.write_text(sheet, row, index, value, cell_formats[index])

    def write_chart_data(self, sheet: Any, first_row: int, columns: Sequence[Column]) -> None:
        """Write the titles of `columns` to `first_row`, and their values below."""
        for index, column in enumerate(columns):
            self.write_text(sheet, first_row, index, column.title)
        cell_formats = [
            self.workbook.add_format({"num_format": NumberFormat.from_column(column).code})
            for column in columns
        ]
        self.write_rows(sheet, first_row + 1, columns, cell_formats)

    def write_long_texts(self) -> None:
        """Add a sheet with one row for each shortened text, which continues from cell to cell."""
        if not self._long_texts:
            return
        sheet = self.workbook.add_worksheet(LONG_TEXTS_SHEET_NAME)
        for row, text in enumerate(self._long_texts):
            for column, start in enumerate(range(0, len(text), _CHUNK_LENGTH)):
                self.write_text(sheet, row, column, text[start : start + _CHUNK_LENGTH])
