"""Export a report, or a table of segments, as an Excel workbook."""

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from Orange.data import Table

from ..core.errors import DataError
from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..formatting.values import format_count
from .cells import LONG_TEXTS_SHEET_NAME, CellWriter
from .report import Report, ReportTable, Section, ValueType
from .rows import build_variable_column, get_row_variables, iter_row_chunks
from .style import build_closing_sections
from .text import sanitize_text
from .workbook_charts import WorkbookChartFactory
from .worksheet import MAX_COLUMNS, MAX_ROWS, SheetWriter, TextRole

#: Columns of a table of segments whose names have one of these prefixes are percentages.
_PERCENT_COLUMN_PREFIXES = ("Confidence", "Expected ", "Rate ", "Running share")
_SUMMARY_SHEET_NAME = "Summary"
_ROWS_SHEET_NAME = "Rows"
_PARTIAL_ROWS_SHEET_NAME = "Rows (not all)"
_CHART_SHEET_NAME = "Chart data"
#: Excel reserves "History".
_RESERVED_SHEET_NAMES = (
    _SUMMARY_SHEET_NAME,
    _ROWS_SHEET_NAME,
    _PARTIAL_ROWS_SHEET_NAME,
    _CHART_SHEET_NAME,
    LONG_TEXTS_SHEET_NAME,
    "History",
)
_MAX_SHEET_NAME_LENGTH = 31  # in UTF-16 code units
#: A section's charts precede a table with more rows than this, and follow a shorter one.
_MAX_ROWS_ABOVE_CHARTS = 30


def describe_overflow(rows: Table) -> str:
    """Return a sentence on the part of `rows` that a sheet cannot hold, or "" if it holds all."""
    sizes = [
        (len(rows), MAX_ROWS - 1, "row"),
        (len(get_row_variables(rows)), MAX_COLUMNS, "column"),
    ]
    parts = [
        f"the first {limit:,} of the {format_count(size, noun)}"
        for size, limit, noun in sizes
        if size > limit
    ]
    return f"The workbook has only {' and '.join(parts)}: Excel holds no more." if parts else ""


def write_workbook(
    report: Report, path: Path, progress: ProgressCallback = ignore_progress
) -> None:
    """Write `report` to `path` as an .xlsx file: a summary, a sheet per section, and the rows.

    Rows past Excel's limits are omitted, which the summary states as `describe_overflow` does.
    """
    with _open_workbook(path) as cell_writer:
        workbook = cell_writer.workbook
        _write_summary(SheetWriter(cell_writer, _SUMMARY_SHEET_NAME), report)
        used_names = {name.casefold() for name in _RESERVED_SHEET_NAMES}
        section_sheets = [
            SheetWriter(cell_writer, _create_sheet_name(section.title, used_names))
            for section in report.sections
        ]
        rows_sheet = None
        if report.rows is not None:
            name = _PARTIAL_ROWS_SHEET_NAME if describe_overflow(report.rows) else _ROWS_SHEET_NAME
            rows_sheet = SheetWriter(cell_writer, name)
        chart_factory = None
        if any(section.charts for section in report.sections):
            data_sheet = workbook.add_worksheet(_CHART_SHEET_NAME)
            chart_factory = WorkbookChartFactory(cell_writer, data_sheet)
        for sheet, section in zip(section_sheets, report.sections, strict=True):
            progress(0)
            _write_section(sheet, section, chart_factory)
        if rows_sheet is not None and report.rows is not None:
            variables = get_row_variables(report.rows)[:MAX_COLUMNS]
            row_count = min(len(report.rows), MAX_ROWS - 1)
            # Compressing the file takes the rest of the time.
            chunks = iter_row_chunks(
                report.rows, variables, row_count, scale_progress(progress, 0, 0.9)
            )
            rows_sheet.write_list(variables, chunks)


def to_xlsx(segments: Table) -> bytes:
    """Return `segments` as an .xlsx file with one table.

    The last attribute, the segment number, becomes the first column. The metas and the other
    attributes follow.
    """
    if len(segments) >= MAX_ROWS:
        raise DataError(
            f"The tree has {len(segments):,} segments, and a sheet holds {MAX_ROWS - 1:,}. "
            "Prune it, or save its Rules output as CSV."
        )
    *metric_variables, number_variable = segments.domain.attributes
    columns = []
    for variable in (number_variable, *segments.domain.metas, *metric_variables):
        is_percent = variable.name.startswith(_PERCENT_COLUMN_PREFIXES)
        number_type = ValueType.PERCENT if is_percent else ValueType.NUMBER
        values = segments.get_column(variable)
        columns.append(build_variable_column(variable.name, variable, values, number_type))
    table = ReportTable(columns=tuple(columns))
    buffer = io.BytesIO()
    with _open_workbook(buffer) as cell_writer:
        sheet = SheetWriter(cell_writer, "Segments")
        sheet.fit_columns([table])
        sheet.write_table(table)
    return buffer.getvalue()


@contextmanager
def _open_workbook(file: Path | io.BytesIO) -> Iterator[CellWriter]:
    """Yield the writer of a workbook that streams its rows, so each sheet is written top down."""
    import xlsxwriter  # Imported lazily: it is slow to import and rarely needed.
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        options = {"constant_memory": True, "tmpdir": directory, "use_zip64": True}
        workbook = xlsxwriter.Workbook(file, options)
        try:
            cell_writer = CellWriter(workbook)
            yield cell_writer
            cell_writer.write_long_texts()
            workbook.close()  # Skipped after an error, since it compresses all rows.
        except FileCreateError as error:
            raise error.args[0] from None  # The `OSError` that it wraps.
        finally:
            # XlsxWriter closes its temporary files only on success.
            for sheet in workbook.worksheets():
                with suppress(OSError):
                    sheet.row_data_fh.close()


def _create_sheet_name(title: str, used_names: set[str]) -> str:
    """Return a valid sheet name that is not in `used_names`, and add it to them casefolded."""
    stem = re.sub(r"[\[\]:*?/\\\n]", " ", sanitize_text(title)).strip(" '") or "Section"
    stem = stem[: _MAX_SHEET_NAME_LENGTH + 1]
    suffix = ""
    number = 1
    while True:
        name = stem + suffix
        if len(name.encode("utf-16-le")) > 2 * _MAX_SHEET_NAME_LENGTH:
            stem = f"{stem[:-2]}…"
        elif name.casefold() in used_names:
            number += 1
            suffix = f" ({number})"
        else:
            used_names.add(name.casefold())
            return name


def _write_summary(sheet: SheetWriter, report: Report) -> None:
    sheet.fit_columns([])
    sheet.write_paragraph(report.title, TextRole.TITLE)
    sheet.write_paragraph(report.subtitle, TextRole.NOTE)
    sheet.skip_row()
    for index, line in enumerate(report.finding.splitlines()):
        sheet.write_paragraph(line, TextRole.BODY if index else TextRole.HEADING)
    sections = build_closing_sections(report)
    if report.rows is not None:
        overflow_text = describe_overflow(report.rows)
        if overflow_text:
            overflow_text += " A CSV file can hold them all."
        if report.rows_note or overflow_text:
            paragraphs = (report.rows_note, overflow_text)
            sections.append(Section(title="The sheet of rows", paragraphs=paragraphs))
    for section in sections:
        sheet.skip_row()
        sheet.write_paragraph(section.title, TextRole.HEADING)
        for paragraph in section.paragraphs:
            sheet.write_paragraph(paragraph, TextRole.BODY)


def _write_section(
    sheet: SheetWriter, section: Section, chart_factory: WorkbookChartFactory | None
) -> None:
    sheet.fit_columns(section.tables)
    sheet.write_paragraph(section.title, TextRole.TITLE)
    for paragraph in section.paragraphs:
        sheet.write_paragraph(paragraph, TextRole.BODY)
    items = [*section.tables, *section.charts]
    if sum(table.row_count for table in section.tables) > _MAX_ROWS_ABOVE_CHARTS:
        items = [*section.charts, *section.tables]
    for item in items:
        sheet.skip_row()
        if isinstance(item, ReportTable):
            sheet.write_table(item, repeats_header=item is items[-1])
        else:
            assert chart_factory is not None
            sheet.write_chart(item, chart_factory)
