"""Examines the table of an engine: names its columns, finds its data rows, and reads its types."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

from Orange.data.util import get_unique_names_duplicates

from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..data.options import READINGS, DataOptions
from ..data.repair_log import Repair
from .column_readings import ColumnReader
from .columns import SourceColumn
from .engines.base import Engine, RowKey
from .key_counts import HEAD_ROWS, count_keys, count_rows, fetch_head
from .report_rows import find_excluded_rows
from .side_tables import convert_to_unused_text, find_side_table_names


class Examination(NamedTuple):
    """The result of `examine_table`."""

    columns: list[SourceColumn]
    row_count: int  # Without the excluded rows.
    excluded_row_keys: list[RowKey]
    row_repairs: list[Repair]
    info_messages: list[str]


def examine_table(
    engine: Engine, types: Mapping[str, str], options: DataOptions, progress: ProgressCallback
) -> Examination:
    """Examine all cells of `engine.relation`. `types` has the user's overrides by column name."""
    header = engine.column_names or [field.name for field in engine.fields]
    columns, row_count = _create_columns(engine, header, types, scale_progress(progress, 0, 0.5))
    row_repairs = list(engine.repairs)
    excluded_row_keys = []
    if options.repair:
        row_progress = scale_progress(progress, 0.5, 0.5)
        excluded = find_excluded_rows(
            engine, columns, header, row_count, options.keep_rows, row_progress
        )
        if excluded is not None:
            excluded_row_keys = excluded.row_keys
            row_repairs += excluded.repairs
            header = excluded.header
            engine = engine.exclude_rows(excluded_row_keys)
            columns, row_count = _create_columns(engine, header, types, row_progress)
    side_names: set[str] = set()
    if engine.is_report:  # Spare separators and a sheet's margins give such columns.
        is_gap = [not name and _is_empty(item) for item, name in zip(columns, header, strict=True)]
        if options.repair:
            side_names = find_side_table_names(columns, is_gap, row_count)
            side_names -= {*types, *dict(options.read_as)}
        columns = [column for index, column in enumerate(columns) if not is_gap[index]] or columns
    reader = ColumnReader(
        engine, columns, types, options, row_count, scale_progress(progress, 0.5, 1)
    )
    columns = [
        convert_to_unused_text(column) if column.name in side_names else column
        for column in reader.read_columns()
    ]
    return Examination(
        columns=columns,
        row_count=row_count,
        excluded_row_keys=excluded_row_keys,
        row_repairs=row_repairs,
        info_messages=list(engine.info_messages),
    )


def parse_column(
    engine: Engine, column: SourceColumn, column_type: str, convention: str, row_count: int
) -> SourceColumn:
    """Return `column` read anew as `column_type`, by `convention` if that is one of `READINGS`."""
    untyped = SourceColumn(
        name=column.name,
        engine_field=column.engine_field,
        head_keys=column.head_keys,
        key_counts=column.key_counts,
    )
    options = DataOptions(read_as=((column.name, convention),) if convention in READINGS else ())
    types = {column.name: column_type}
    (parsed,) = ColumnReader(
        engine, [untyped], types, options, row_count, ignore_progress
    ).read_columns()
    return parsed


def _create_columns(
    engine: Engine, header: Sequence[str], types: Mapping[str, str], progress: ProgressCallback
) -> tuple[list[SourceColumn], int]:
    """Return the untyped columns, named as by Orange's File widget, and the row count."""
    counter = count(1)
    names = get_unique_names_duplicates([name or f"Feature {next(counter)}" for name in header])
    columns = [
        SourceColumn(name=name, engine_field=field)
        for name, field in zip(names, engine.fields, strict=True)
    ]
    initial_progress = scale_progress(progress, 0, 0)
    head = fetch_head(engine, columns, initial_progress)
    row_count = len(head) if len(head) < HEAD_ROWS else count_rows(engine, initial_progress)
    return count_keys(engine, columns, head, types, row_count, progress), row_count


def _is_empty(column: SourceColumn) -> bool:
    return column.key_counts is not None and not any(str(key).strip() for key in column.key_counts)
