"""The Excel engine. It copies one sheet, which python-calamine reads, into DuckDB."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import batched
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ...core.errors import DataError
from ...core.runtime.parallel import ProgressCallback, scale_progress
from ...data.parsing.dates import MAX_SERIAL_DATE, MIN_SERIAL_DATE
from ...formatting.values import format_list, format_number, quote_name
from .address import TableNotSelectedError
from .base import BATCH_ROWS, RowBatch, StorageType, summarize_error
from .duckdb_engine import DuckDBEngine
from .headers import HEAD_ROWS, Header, find_header

#: The first and the last cell, each as (row, column).
type CellRange = tuple[tuple[int, int], tuple[int, int]]

#: A sheet with less than this fraction of the largest one's filled cells is a cover, a summary or
#: a lookup table.
_MIN_DATA_SHEET_FRACTION = 0.25
#: Excel stores a date as the days since this one.
_SERIAL_EPOCH = datetime(1899, 12, 30)
#: With more numbers than this, it is the dates that have the wrong format.
_MAX_SERIALS_PER_DATE = 4
#: Excel shows and compares this many significant digits. Further ones are a formula's rounding
#: error, which would separate 0.24999999999999997 from 0.25.
_EXCEL_DIGITS = 15
_STORAGE_TYPES = {
    frozenset({float}): StorageType.FLOAT,
    frozenset({int}): StorageType.FLOAT,
    frozenset({int, float}): StorageType.FLOAT,
    frozenset({date}): StorageType.DATE,
    frozenset({datetime}): StorageType.TIMESTAMP,
    frozenset({date, datetime}): StorageType.TIMESTAMP,
}


class WorkbookEngine(DuckDBEngine):
    """Copies a sheet to a table. A column of only numbers or only dates keeps that type.

    Without a `sheet_name`, the first visible sheet that is not a cover or a summary is read.
    """

    is_report = True

    def __init__(
        self, path: Path, sheet_name: str | None, skips_title: bool, progress: ProgressCallback
    ) -> None:
        super().__init__([path])
        sheet = self._load_sheet(path, sheet_name, scale_progress(progress, 0, 0.4))
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        merged_ranges = sheet.merged_cell_ranges
        _fill_merged_rows(rows, merged_ranges)
        first_index = next((index for index, row in enumerate(rows) if _has_value(row)), None)
        if first_index is None:
            raise self._create_empty_sheet_error(sheet.name)
        head = [[*map(_format_cell, row)] for row in rows[: first_index + HEAD_ROWS]]
        header = find_header(head, path.name, skips_title)
        if skips_title:
            header = _join_group_names(header, head, merged_ranges)
        self.repairs = header.repairs
        data_rows = [*filter(_has_value, rows[header.row_count :])]
        if not data_rows:
            raise self._create_empty_sheet_error(sheet.name)
        messages = _convert_serial_dates(data_rows, header.names)
        self._copy_rows(data_rows, header.names, progress)
        self.sheet_name = sheet.name
        if other_names := [quote_name(name) for (name,) in self.tables if name != sheet.name]:
            messages.append(
                f"This is the sheet {quote_name(sheet.name)}. "
                f"The workbook also has {format_list(other_names)}."
            )
        self.info_messages = messages

    def _create_empty_sheet_error(self, sheet_name: str) -> TableNotSelectedError:
        return TableNotSelectedError(
            f"The sheet {quote_name(sheet_name)} has no rows. Choose another sheet or file.",
            [name for (name,) in self.tables],
        )

    def _load_sheet(
        self, path: Path, sheet_name: str | None, progress: ProgressCallback
    ) -> CalamineSheet:
        try:
            with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
                is_visible_by_name = {
                    sheet.name: sheet.visible == SheetVisibleEnum.Visible
                    for sheet in workbook.sheets_metadata
                    if sheet.typ == SheetTypeEnum.WorkSheet
                }
                self.tables = [(name,) for name in is_visible_by_name]
                names = _select_sheet_names(is_visible_by_name, sheet_name, path.name)
                sheets = []
                for index, name in enumerate(names):
                    progress(index / len(names))
                    sheets.append(workbook.get_sheet_by_name(name, load_merged_cells=True))
        except PasswordError:
            raise DataError(
                f"{quote_name(path.name)} is protected by a password. Save a copy without one."
            ) from None
        except CalamineError as error:
            raise DataError(
                f"{quote_name(path.name)} is damaged, protected, or not an Excel workbook. Open it "
                f"in Excel and save it anew. The reader said: {summarize_error(error)}"
            ) from None
        sizes = [*map(_estimate_filled_cells, sheets)]
        min_size = _MIN_DATA_SHEET_FRACTION * max(sizes)
        return next(sheet for sheet, size in zip(sheets, sizes, strict=True) if size >= min_size)

    def _copy_rows(
        self, rows: list[list[Any]], names: list[str], progress: ProgressCallback
    ) -> None:
        storage_types = [
            _STORAGE_TYPES.get(
                frozenset({type(row[index]) for row in rows if row[index] != ""}), StorageType.TEXT
            )
            for index in range(len(names))
        ]
        formatters = [
            _format_mixed_cell if storage_type is StorageType.TEXT else _format_typed_cell
            for storage_type in storage_types
        ]

        def iter_batches() -> Iterator[RowBatch]:
            for index, batch in enumerate(batched(rows, BATCH_ROWS)):
                progress(0.4 + 0.5 * index * BATCH_ROWS / len(rows))
                yield [
                    [
                        format_cell(cell) or None
                        for format_cell, cell in zip(formatters, row, strict=True)
                    ]
                    for row in batch
                ]

        self.import_text(len(names), iter_batches())
        type_names = [storage_type.value for storage_type in storage_types]
        self.convert_imported_text(type_names, scale_progress(progress, 0.9, 1))
        self.column_names = names


def _estimate_filled_cells(sheet: CalamineSheet) -> float:
    rows = sheet.to_python(nrows=HEAD_ROWS)
    return sum(cell != "" for row in rows for cell in row) * sheet.height / max(len(rows), 1)


def _select_sheet_names(
    is_visible_by_name: dict[str, bool], sheet_name: str | None, file_name: str
) -> list[str]:
    """Return the names of the sheets among which the data is sought."""
    names = list(is_visible_by_name)
    if not names:
        raise DataError(f"{quote_name(file_name)} has no sheet with cells. Choose another file.")
    if sheet_name is None:
        return [name for name in names if is_visible_by_name[name]] or names
    if sheet_name not in names:
        choices = format_list([*map(quote_name, names)], 8, "or")
        message = (
            f"{quote_name(file_name)} has no sheet {quote_name(sheet_name)}. Choose {choices}."
        )
        raise TableNotSelectedError(message, names)
    return [sheet_name]


def _has_value(row: Sequence[Any]) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in row)


def _format_cell(cell: Any) -> str:
    if isinstance(cell, float):
        return format_number(cell)
    if isinstance(cell, timedelta):  # Excel stores a duration as a number of days.
        return format_number(cell / timedelta(days=1))
    return str(cell)


def _format_typed_cell(cell: Any) -> str:
    """Return the text of a cell in a column of numbers or dates, with Excel's precision."""
    is_fraction = isinstance(cell, float) and not cell.is_integer()
    return f"{cell:.{_EXCEL_DIGITS}g}" if is_fraction else str(cell)


def _format_mixed_cell(cell: Any) -> str:
    """Return the text of a cell among other types, in which no number looks like "1.200"."""
    text = _format_cell(cell)
    is_ambiguous = isinstance(cell, float | timedelta) and text[-4:-3] == "." and "e" not in text
    return f"{text}0" if is_ambiguous else text


def _convert_serial_dates(rows: list[list[Any]], names: Sequence[str]) -> list[str]:
    """Convert the cells that lack their column's date format, and return messages on that."""
    messages = []
    for index, name in enumerate(names):
        date_count = sum(isinstance(row[index], date) for row in rows)
        number_rows = (
            [row for row in rows if type(row[index]) in (int, float)] if date_count else []
        )
        is_serial = all(MIN_SERIAL_DATE <= row[index] <= MAX_SERIAL_DATE for row in number_rows)
        if not (is_serial and 0 < len(number_rows) <= _MAX_SERIALS_PER_DATE * date_count):
            continue
        example = number_rows[0][index]
        for row in number_rows:
            moment = _SERIAL_EPOCH + timedelta(days=row[index])
            row[index] = moment if row[index] % 1 else moment.date()
        messages.append(
            f"{quote_name(name)} has dates that Excel shows as numbers: "
            f"{format_number(example)} is read as {number_rows[0][index]}."
        )
    return messages


def _fill_merged_rows(rows: list[list[Any]], merged_ranges: Sequence[CellRange]) -> None:
    """Repeat the value of a cell that spans several rows in each of them."""
    for (first_row, column), (last_row, _) in merged_ranges:
        for row in rows[first_row + 1 : last_row + 1]:
            if column < len(row):
                row[column] = rows[first_row][column]


def _join_group_names(
    header: Header, rows: list[list[str]], merged_ranges: Sequence[CellRange]
) -> Header:
    """Return `header` with names such as "Q1 Units" if a merged cell stands above its columns."""

    def get_group_names(row_index: int) -> dict[int, str]:
        return {
            column: rows[row_index][first_column].strip()
            for (first_row, first_column), (last_row, last_column) in merged_ranges
            if first_row == last_row == row_index and first_column < len(header.names)
            for column in range(first_column, min(last_column + 1, len(header.names)))
        }

    names = header.names
    row_count = header.row_count
    group_names = get_group_names(row_count - 1)
    next_row = rows[row_count] if row_count < len(rows) else [""] * len(names)
    if group_names and all(next_row[column].strip() for column in group_names):
        names = [
            text.strip() or ("" if column in group_names else name)
            for column, (name, text) in enumerate(zip(names, next_row, strict=True))
        ]
        row_count += 1
    else:
        group_names = get_group_names(row_count - 2)
        if len(set(group_names.values())) < 2:  # A single merged cell is a title.
            return header
    names = [f"{group_names.get(column, '')} {name}".strip() for column, name in enumerate(names)]
    return header._replace(names=names, row_count=row_count)
