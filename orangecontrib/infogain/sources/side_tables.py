"""Finds a small table, such as a pivot table or a legend, to the right of a sheet's data."""

from collections.abc import Sequence

from ..data.repair_log import create_side_table_repair
from .columns import SourceColumn, format_key

#: The first column of such a table is filled in at most this fraction of the rows.
_MAX_FILLED_FRACTION = 0.1


def find_side_table_names(
    columns: Sequence[SourceColumn], is_gap: Sequence[bool], row_count: int
) -> set[str]:
    """Return the names of the mostly blank `columns` that follow the data and an empty column."""
    for index in range(1, len(columns) - 1):
        if not is_gap[index] or is_gap[index + 1] or all(is_gap[:index]):
            continue
        first, *others = columns[index + 1 :]
        height = _count_filled_cells(first)
        # A column of totals may be a little longer than that of the labels.
        is_short = all(_count_filled_cells(column) <= 2 * height for column in others)
        if first.key_counts and is_short and height <= _MAX_FILLED_FRACTION * row_count:
            return {column.name for column in (first, *others)}
    return set()


def _count_filled_cells(column: SourceColumn) -> int:
    """Return the number of filled cells or, if the keys were not counted, a lower bound of it."""
    if column.key_counts is None:
        return len(column.head_keys)
    return sum(count for key, count in column.key_counts.items() if format_key(key))


def convert_to_unused_text(column: SourceColumn) -> SourceColumn:
    """Return a `column` of a side table as text, which is not a feature."""
    return SourceColumn(
        name=column.name,
        engine_field=column.engine_field,
        examples=column.examples,
        type_note="It lies beside the table.",
        repairs=(create_side_table_repair(column.name),),
    )
