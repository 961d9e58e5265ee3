"""Detects the encoding, the delimiter and the header of a CSV file."""

import codecs
import csv
import gzip
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from Orange.data.io_util import detect_encoding

from ...core.errors import DataError
from ...formatting.values import quote_name
from .headers import HEAD_ROWS, Header, find_header

UTF8 = "utf-8-sig"
#: The size of the file prefix from which the layout is detected.
CHUNK_BYTES = 1 << 19
_ESTIMATED_GZIP_RATIO = 8
_CONTROL_PATTERN = re.compile(r"[\x00-\x08\x0e-\x19]")
#: What other code pages look like in Windows-1252: a rare character, a long run of non-ASCII
#: characters, or a symbol at the start of a word or within it.
_NON_WESTERN_PATTERN = re.compile(
    r"[^\x00-\x7fà-ëí-ïñó-öø-üÀ-ËÍ-ÏÑÓ-ÖØ-Üßœ£€¥°²³µ½§©®™ºª«»‘’“”–—…•\xa0]|[à-üÀ-Üß]{4}|[£¥²³µ½][a-z]{2}"
)
_N_SCREENED_CHARACTERS = 10_000
_MAX_CONTROL_FRACTION = 0.03
_DELIMITERS = "\t;,|"
#: The first line by which Excel lets a file declare its delimiter.
_DECLARATION_PATTERN = re.compile(r'"?sep=([^\w\r\n"])"?[;,\t]*(?:\r\n?|\n)', re.IGNORECASE)


class CsvLayout(NamedTuple):
    """The detected structure of a CSV file.

    Attributes
    ----------
    encoding : str
        The encoding of the file's prefix.
    delimiter : str
    header : Header
    leading_row_count : int
        The number of rows before the data.
    is_regular : bool
        Whether DuckDB can read the file's prefix as it is.
    """

    encoding: str
    delimiter: str
    header: Header
    leading_row_count: int
    is_regular: bool


def _is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def estimate_text_size(path: Path) -> int:
    """Return the approximate number of bytes in the file after decompression."""
    return path.stat().st_size * (_ESTIMATED_GZIP_RATIO if _is_gzipped(path) else 1)


def open_binary(path: Path) -> Any:
    """Open the file for reading its decompressed bytes."""
    return gzip.open(path) if _is_gzipped(path) else path.open("rb")


def _is_binary(text: str) -> bool:
    prefix = text[:_N_SCREENED_CHARACTERS]
    return len(_CONTROL_PATTERN.findall(prefix)) > _MAX_CONTROL_FRACTION * len(prefix)


def find_encoding(chunk: bytes) -> str:
    """Return the encoding of `chunk`, which starts at the start of a line."""
    start = 0
    try:
        codecs.getincrementaldecoder("utf-8")().decode(chunk)
        if not _is_binary(chunk.decode("latin-1")):  # UTF-16 may be valid UTF-8 too.
            return UTF8
    except UnicodeDecodeError as error:
        start = max(error.start - 1000, 0) // 4 * 4
        if not _is_binary(chunk.decode("latin-1")) and _is_western(chunk):
            return "cp1252"
    encoding = detect_encoding(chunk[start:]) or "utf-8"
    # Excel's default is the likeliest if detection fails, and includes all letters of Latin-1.
    return "cp1252" if codecs.lookup(encoding).name in ("utf-8", "iso8859-1") else encoding


def _is_western(chunk: bytes) -> bool:
    """Return whether `chunk` reads well as Windows-1252.

    A table has too few words for chardet, which takes "£12" for Thai and "Coruña" for Polish.
    """
    return not _NON_WESTERN_PATTERN.search(chunk.decode("cp1252", "replace"))


def detect_layout(path: Path, skips_title: bool) -> CsvLayout:
    """Return the layout of the file. Unless `skips_title`, its first row is the header."""
    with open_binary(path) as file:
        chunk = file.read(CHUNK_BYTES)
    encoding = find_encoding(chunk)
    head = chunk.decode(encoding, "ignore").removeprefix("\N{BYTE ORDER MARK}")
    quoted_name = quote_name(path.name)
    if _is_binary(head):
        raise DataError(f"{quoted_name} is not text. It may be damaged, or of another type.")
    delimiters = _DELIMITERS
    if declaration := _DECLARATION_PATTERN.match(head):
        delimiters = declaration[1]
        head = head[declaration.end() :]
    if not head.strip(f'{delimiters}" \r\n'):
        raise DataError(f"{quoted_name} is empty. Choose another file.")
    try:
        rows_by_delimiter = {delimiter: _parse_rows(head, delimiter) for delimiter in delimiters}
    except csv.Error:
        raise DataError(
            f"{quoted_name} is not CSV, or an early quotation mark is never closed."
        ) from None
    delimiter = max(delimiters, key=lambda item: _score_consistency(rows_by_delimiter[item]))
    rows = rows_by_delimiter[delimiter]
    header = find_header(rows, path.name, skips_title)
    has_multiline_title = any("\n" in text for row in rows[: header.row_count] for text in row)
    leading_row_count = header.row_count + bool(declaration)
    # DuckDB skips lines up to the first line's kind of end, so it could skip data too.
    line_ends = islice(re.finditer(rb"\r\n?|\n", chunk), leading_row_count + 1)
    has_mixed_line_ends = len({match[0] for match in line_ends}) > 1
    return CsvLayout(
        encoding=encoding,
        delimiter=delimiter,
        header=header,
        leading_row_count=leading_row_count,
        is_regular=encoding == UTF8 and not (has_multiline_title or has_mixed_line_ends),
    )


def _parse_rows(head: str, delimiter: str) -> list[list[str]]:
    lines = io.StringIO(head, newline=None)
    return list(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), HEAD_ROWS))


def _score_consistency(rows: list[list[str]]) -> tuple[bool, int]:
    """Return a sort key: whether the modal width exceeds 1, then the number of rows with it."""
    width_counts = Counter(len(row) for row in rows if any(map(str.strip, row)))
    width = max(width_counts, key=lambda width: (width_counts[width], width), default=0)
    return width > 1, width_counts[width]
