"""Reads the files that are named on the command line, and prints the notes on them."""

import argparse
import sys
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from Orange.data import Table
from Orange.data.io import FileFormat

from ..core.errors import DataError
from ..core.runtime.parallel import ignore_progress
from ..data.import_checks import find_import_issues
from ..data.options import DataOptions
from ..data.repair_log import get_repair_log
from ..data.repairs import repair_table
from ..data.targets import (
    assign_target,
    get_target_candidates,
    infer_default_target,
    require_features,
)
from ..formatting.values import format_list, quote_name
from ..sources.engines.address import CSV_SUFFIXES, PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, Address
from ..sources.engines.headers import OrangeHeaderError
from ..sources.loader import open_address
from ..sources.schema import MAX_CELLS
from ..sources.source import Source


class InputFile(NamedTuple):
    """A file's repaired rows.

    Attributes
    ----------
    table : Table
        All rows or, for a Parquet file that is too large to load, a sample.
    source : Source or None
        The source, only if `table` is a sample.
    notes : list of str
        The messages on the file, apart from the description of its repairs.
    """

    table: Table
    source: Source | None
    notes: list[str]


def read_with_orange(path: str, sheet: str | None = None) -> Table:
    """Read a file by its case-insensitive extension, or else a dataset bundled with Orange."""
    try:
        with warnings.catch_warnings(record=True) as caught_warnings:
            warnings.simplefilter("always")
            if Path(path).is_file():
                reader = type(FileFormat.get_reader(path.lower()))(path)
                if sheet is not None:
                    reader.select_sheet(sheet)
                data = reader.read()
            else:
                data = Table(path)
    except Exception as error:  # Orange's readers raise many unrelated exception types.
        raise DataError(f"{path} cannot be read. {error}") from error
    if any("no headers" in str(warning.message) for warning in caught_warnings):
        raise DataError(
            f"The header of {path} is short: the rows have more values than it has names. "
            "Name every column, and look for a missing separator."
        )
    return data


def load_input_file(path: str, sheet: str | None, options: DataOptions) -> InputFile:
    """Read CSV, Excel or Parquet as a source, and any other file with Orange's readers."""
    if sheet is not None and not path.lower().endswith(WORKBOOK_SUFFIXES):
        raise DataError(f"--sheet needs an Excel workbook, which {path} is not. Leave it out.")
    source = _open_file_source(path, sheet, options)
    notes: list[str] = []
    if source is None:
        table = repair_table(read_with_orange(path, sheet), options)
        questions = get_repair_log(table).questions
    else:
        table = source.table()
        questions = source.repair_log.questions
        notes += source.info_messages
    notes += [question.text for question in questions]
    notes += [issue.message for issue in find_import_issues(table)]
    is_sample = source is not None and not source.fits
    return InputFile(table=table, source=source if is_sample else None, notes=notes)


def _open_file_source(path: str, sheet: str | None, options: DataOptions) -> Source | None:
    """Return the source of `path`, or None if the file is one for Orange's readers."""
    is_parquet = path.lower().endswith(PARQUET_SUFFIXES)
    is_report = path.lower().endswith((*CSV_SUFFIXES, *WORKBOOK_SUFFIXES)) and Path(path).is_file()
    if not (is_parquet or is_report):
        return None
    # Cross-validation needs all rows, so only Parquet is ever sampled.
    max_cells = MAX_CELLS if is_parquet else sys.maxsize
    try:
        source = open_address(
            Address(location=str(Path(path).absolute()), table=sheet),
            None,
            {},
            ignore_progress,
            options,
        )
    except OrangeHeaderError:
        return None
    # Orange also knows delimiters such as a space.
    is_unsplit = len(source.columns) == 1 and path.lower().endswith((".csv", ".tsv"))
    return None if is_unsplit else replace(source, max_cells=max_cells)


def select_target(data: Table, target_name: str | None) -> tuple[Table, list[str]]:
    """Return `data` with the named or the default target, and any note on the selection."""
    candidates = {variable.name: variable for variable in get_target_candidates(data.domain)}
    if target_name is not None and target_name not in candidates:
        valid_names = format_list([quote_name(name) for name in candidates], 12, "or")
        raise DataError(
            f"There is no categorical or numeric column {quote_name(target_name)}. "
            f"Choose {valid_names}."
        )
    if target_name:
        target = candidates[target_name]
        note = ""
    else:
        target, note = infer_default_target(data)
    data = assign_target(data, target)
    require_features(data.domain)
    return data, [note] if note else []


def get_data_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the scripting keywords that --keep-identifiers, --weights and --no-repair set."""
    return {
        "skip_identifiers": not arguments.keep_identifiers,
        "weights": arguments.weights,
        "repair": arguments.repair,
    }


def print_notes(notes: Iterable[str]) -> None:
    """Print `notes` to stderr, so that stdout has only the result."""
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)
