"""Finds the header among the leading rows of a CSV file or a sheet."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from Orange.data.io import CSVReader

from ...core.errors import DataError
from ...data.parsing.rows import MAX_TITLE_LINES, find_header_index
from ...data.repair_log import Repair
from ...data.row_repairs import create_title_repair
from ...formatting.values import quote_name

#: The number of leading rows from which a file's layout is detected.
HEAD_ROWS = 4 * MAX_TITLE_LINES
#: A column name with Orange's type and role flags, such as "cD#name".
_ORANGE_FLAGS_PATTERN = re.compile(r"([cimw][CNDST]?|[CNDST][cimw]?)#.")


class OrangeHeaderError(DataError):
    """The file has types and roles in its header, which only Orange's own readers apply."""


class Header(NamedTuple):
    """The column names of a file.

    Attributes
    ----------
    names : list of str
        An unnamed column has the name "".
    row_count : int
        The number of rows before the data, titles included.
    repairs : list of Repair
        The record of the titles, if there are any.
    """

    names: list[str]
    row_count: int
    repairs: list[Repair]


def find_header(rows: Sequence[Sequence[str]], file_name: str, skips_title: bool) -> Header:
    """Return the header among the leading `rows`, of which at least one must have a value.

    Raises
    ------
    OrangeHeaderError
    """
    first_index = next(index for index, row in enumerate(rows) if any(map(str.strip, row)))
    header_index = max(find_header_index(rows), first_index)
    index = header_index if skips_title else first_index
    header_rows, _ = CSVReader.parse_headers(rows[index:])
    has_flags = any(_ORANGE_FLAGS_PATTERN.match(name) for name in rows[index])
    types = header_rows[1] if len(header_rows) > 1 else []
    if has_flags or (any(types) and len(types) == len(rows[index])):
        raise OrangeHeaderError(
            f"{quote_name(file_name)} has Orange's types in its header. Open it with the File "
            "widget, or save it without type annotations."
        )
    names = [" ".join(name.strip().splitlines()) if header_rows else "" for name in rows[index]]
    names += [""] * (len(rows[header_index]) - len(names))
    repairs = [create_title_repair(rows[:index])] if index > first_index else []
    return Header(names=names, row_count=index + bool(header_rows), repairs=repairs)
