"""Reads a CSV file that DuckDB cannot: another encoding, mixed line ends or ragged rows."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import DataError
from ...core.runtime.parallel import ProgressCallback
from ...data.parsing.inference import could_be_parsed
from ...data.parsing.rows import TOTAL_PATTERN
from ...formatting.values import quote_name
from .base import BATCH_ROWS
from .csv_layout import CHUNK_BYTES, UTF8, CsvLayout, estimate_text_size, find_encoding, open_binary

#: This many short rows, and none that ends in an empty cell, show a writer that omits such cells.
_MIN_TRIMMED_ROWS = 2


def iter_regular_rows(
    path: Path, layout: CsvLayout, progress: ProgressCallback
) -> Iterator[list[str]]:
    """Yield the non-empty rows below the header, each with one cell per column.

    Raises
    ------
    DataError
        If a line is damaged, so that its cells cannot be assigned to the columns.
    """
    names = layout.header.names
    width = len(names)
    named_width = max((index + 1 for index, name in enumerate(names) if name), default=width)
    short_lines = []
    has_empty_last_cell = False
    follows_gap = False
    row_count = 0
    for line_number, row in _iter_rows(path, layout, progress):
        if not any(map(str.strip, row)):
            follows_gap = bool(row_count)
            continue
        row_count += 1
        if any(map(str.strip, row[width:])):
            if not (follows_gap and not any(map(could_be_parsed, row[1:]))):
                raise _create_long_line_error(path, line_number, width, row_count == 1)
            row = [layout.delimiter.join(row)]
        elif len(row) >= named_width:
            has_empty_last_cell = has_empty_last_cell or not row[named_width - 1]
            follows_gap = False
        elif not _is_remark(row, width, follows_gap):
            short_lines.append(line_number)
        elif not TOTAL_PATTERN.search(row[0].lower()):
            row = [layout.delimiter.join(row)]
        yield row[:width] + [""] * (width - len(row))
    if short_lines and (has_empty_last_cell or len(short_lines) < _MIN_TRIMMED_ROWS):
        cause = f"has fewer cells than the {named_width} of the header"
        raise _create_line_error(path, short_lines[0], cause)


def _is_remark(row: list[str], width: int, follows_gap: bool) -> bool:
    """Return whether the short `row` is a footnote, a heading or a total rather than data."""
    if could_be_parsed(row[0]):
        return False
    if follows_gap or TOTAL_PATTERN.search(row[0].lower()):
        return True
    is_sentence = len(row[0].split()) > 2 or row[0].startswith(("#", "*")) or ": " in row[0]
    return is_sentence or (2 * len(row) <= width and not any(map(could_be_parsed, row)))


def _iter_rows(
    path: Path, layout: CsvLayout, progress: ProgressCallback
) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of the first line and the cells of each row below the header."""
    encoding = layout.encoding if layout.encoding != UTF8 else _find_late_encoding(path, progress)
    size = estimate_text_size(path)
    with io.TextIOWrapper(open_binary(path), encoding) as file:
        reader = csv.reader(file, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
        line_number = 1
        try:
            for index, row in enumerate(reader):
                if index % BATCH_ROWS == 0:
                    progress(min(file.buffer.tell() / size, 1))
                if index >= layout.leading_row_count:
                    yield line_number, row
                line_number = reader.line_num + 1
        except csv.Error:
            cause = "has a quotation mark that is out of place or never closed"
            raise _create_line_error(path, line_number, cause) from None
        except UnicodeError:
            raise DataError(
                f"{quote_name(path.name)} has letters in an unknown encoding. "
                "Save it as “CSV UTF-8”."
            ) from None


def _find_late_encoding(path: Path, progress: ProgressCallback) -> str:
    """Return the encoding of the first part of the file that is not ASCII."""
    with open_binary(path) as file:
        while chunk := file.read(CHUNK_BYTES):
            progress(0)
            if not chunk.isascii():
                return find_encoding(chunk)
    return UTF8


def _create_long_line_error(
    path: Path, line_number: int, width: int, is_first_row: bool
) -> DataError:
    cause = f"has more cells than the {width} of the header"
    if is_first_row:
        cause += ", so the header may lack a name or a separator"
    return _create_line_error(path, line_number, cause)


def _create_line_error(path: Path, line_number: int, cause: str) -> DataError:
    return DataError(f"Line {line_number:,} of {quote_name(path.name)} {cause}. Correct the file.")
