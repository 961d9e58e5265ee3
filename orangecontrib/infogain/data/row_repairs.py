"""Leaves out the rows that are not data, for tables in memory and for sources alike."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..formatting.values import format_number
from .parsing.blanks import is_blank
from .parsing.cells import TextCells
from .parsing.inference import could_be_parsed
from .parsing.rows import (
    HEADERS,
    MAX_TITLE_LINES,
    NOTES,
    TOTAL_PATTERN,
    TOTALS,
    Column,
    find_non_data_rows,
)
from .repair_log import TITLE, Repair, create_row_repair

#: Reports have fewer columns. In a wider table, all rows are taken to be data.
MAX_REPORT_COLUMNS = 1_000


class DataRows(NamedTuple):
    """The result of `select_data_rows`.

    Attributes
    ----------
    names : list of str
        The column names, with the empty ones filled from a second header if there is one.
    is_data : ndarray of bool, shape (n_rows,)
    repairs : list of Repair
    """

    names: list[str]
    is_data: np.ndarray
    repairs: list[Repair]


def format_row(columns: Sequence[Column], row: int) -> list[str]:
    """Return the text of each cell in `row`."""
    return [
        column.get_text(row)
        if isinstance(column, TextCells)
        else format_number(column[row]).replace("nan", "")
        for column in columns
    ]


def create_title_repair(lines: Sequence[Sequence[str]]) -> Repair:
    """Return the repair that left out `lines`, the rows above the header."""
    title = next((text.strip() for line in lines for text in line if text.strip()), "")
    return create_row_repair(TITLE, len(lines), title)


def select_data_rows(
    names: Sequence[str],
    columns: Sequence[Column],
    kept_row_types: Collection[str],
    earlier_repairs: Sequence[Repair] = (),
) -> DataRows:
    """Find the data among the rows below a header, in which an unnamed column has the name ""."""
    names = list(names)
    repairs = list(earlier_repairs)
    first_column = columns[0]
    row_count = len(first_column.codes if isinstance(first_column, TextCells) else first_column)
    is_data = np.ones(row_count, bool)
    for row_type, indices in find_non_data_rows(names, columns).items():
        if row_type in kept_row_types:
            continue
        lines = [format_row(columns, row) for row in indices[:MAX_TITLE_LINES]]
        is_empty = all(is_blank(text) for line in lines for text in line)
        if row_type == NOTES and not repairs and is_empty:
            continue  # Rows without any value have no effect, and Weka counts them.
        is_data[indices] = False
        texts = [text for line in lines for text in line if text]
        labels = [x for x in texts if row_type == TOTALS and TOTAL_PATTERN.search(x.lower())]
        words = (text for text in labels or texts if not could_be_parsed(text))
        repairs.append(create_row_repair(row_type, len(indices), next(words, "")))
        if row_type == HEADERS and indices[0] == 0:  # A survey names its sub-questions there.
            names = [name or text for name, text in zip(names, lines[0], strict=True)]
    return DataRows(names=names, is_data=is_data, repairs=repairs)
