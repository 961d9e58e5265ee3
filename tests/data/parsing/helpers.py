"""Builds tables as Orange's File widget reads them."""

import csv
import warnings

from Orange.data import Table

from orangecontrib.infogain.data.repair_log import get_repair_log
from orangecontrib.infogain.data.repairs import repair_table


def read_rows(directory, rows):
    """Save `rows`, the header included, as CSV, and return Orange's reading of that file."""
    path = directory / "table.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return Table(str(path))


def repair_columns(directory, *options, **columns):
    """Return the repaired table of `columns`, with a first column of groups, and its log."""
    rows = [
        ("ab"[index % 2], *row) for index, row in enumerate(zip(*columns.values(), strict=True))
    ]
    table = repair_table(read_rows(directory, [("group", *columns), *rows]), *options)
    return table, get_repair_log(table)
