"""Fetches the rows of a source in which `data/row_repairs.py` looks for totals and notes."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.runtime.parallel import ProgressCallback, ignore_progress
from ..data.parsing.cells import TextCells, read_plain_numbers
from ..data.parsing.rows import Column, may_have_non_data_rows
from ..data.repair_log import Repair
from ..data.row_repairs import MAX_REPORT_COLUMNS, select_data_rows
from ..sql.queries import build_select
from .columns import SourceColumn, to_float_array
from .condensed_rows import fetch_condensed_rows, fetch_end_rows, find_row_labels
from .engines.base import Engine, RowKey
from .schema import MAX_CELLS

#: The number of rows at each end that are searched before all rows are.
_N_PROBED_ROWS = 100


class ExcludedRows(NamedTuple):
    """The rows of a source that are not data."""

    row_keys: list[RowKey]
    header: list[str]  # The column names, completed from a second header.
    repairs: list[Repair]


def find_excluded_rows(
    engine: Engine,
    columns: Sequence[SourceColumn],
    header: Sequence[str],
    row_count: int,
    kept_row_types: Collection[str],
    progress: ProgressCallback,
) -> ExcludedRows | None:
    """Return the rows of `engine` that are not data, or None if there are none.

    Of a long table, only the two ends are read unless they or the counted keys are suspect.
    """
    if len(columns) > MAX_REPORT_COLUMNS:
        return None
    cells = [column.build_cell_expression(engine) for column in columns]
    if row_count > 2 * _N_PROBED_ROWS and not any(map(find_row_labels, columns, header)):
        query = build_select(cells, engine.relation)
        frame = pd.concat(fetch_end_rows(engine, query, _N_PROBED_ROWS, row_count, progress))
        if not may_have_non_data_rows(header, _encode_cells(frame, columns)):
            return None
    if row_count * len(columns) > MAX_CELLS:
        frame = fetch_condensed_rows(engine, columns, header, row_count, progress)
    else:
        row_key = engine.build_row_key(engine.build_row_position())
        frame = engine.fetch_frame(build_select([*cells, row_key], engine.relation), progress)
    cell_columns = _encode_cells(frame, columns, progress)
    selection = select_data_rows(header, cell_columns, kept_row_types)
    row_keys = frame.iloc[~selection.is_data, -1].dropna().tolist()
    if not row_keys:
        return None
    return ExcludedRows(row_keys=row_keys, header=selection.names, repairs=selection.repairs)


def _encode_cells(
    frame: pd.DataFrame,
    columns: Sequence[SourceColumn],
    progress: ProgressCallback = ignore_progress,
) -> list[Column]:
    encoded_columns: list[Column] = []
    for column, alias in zip(columns, frame, strict=False):
        progress(0)
        if not column.is_stored_as_text:
            encoded_columns.append(to_float_array(frame[alias]))
            continue
        cells = TextCells.from_strings(frame[alias])
        numbers = read_plain_numbers(cells.texts)
        if numbers is None:
            _ = cells.values  # The slowest step is done here, where it can be canceled.
        encoded_columns.append(cells if numbers is None else cells.expand_values(numbers, np.nan))
    return encoded_columns
