"""Reads the leading rows of a source, and counts the keys of the columns that have few."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import pandas as pd

from ..core.errors import DataError
from ..core.runtime.parallel import ProgressCallback, scale_progress
from ..data.code_columns import has_code_name
from ..data.parsing.categories import MAX_CATEGORIES, get_max_category_count
from ..data.parsing.cells import read_plain_numbers, sample_texts
from ..data.parsing.inference import SAMPLE_SIZE
from ..data.targets import MAX_INTEGER_CLASSES
from ..sql.queries import build_column_ref, build_count_star, build_select, substitute_template
from .column_types import CATEGORICAL, TEXT
from .columns import TEMPORAL_STORAGE_TYPES, SourceColumn
from .engines.base import Engine, create_data_changed_error
from .grouping import aggregate_by_each_key, pack_grouping_sets

HEAD_ROWS = 2_000
#: Keys that differ only in case or whitespace map to one category.
_KEYS_PER_CATEGORY = 4
#: Columns with few keys are grouped jointly, which is faster.
_MAX_JOINT_GROUPS = 4_000
#: If the leading rows have a larger fraction of distinct keys, more rows are probed first.
_MAX_DISTINCT_FRACTION = 0.8


def count_rows(engine: Engine, progress: ProgressCallback) -> int:
    """Return the number of rows of `engine.relation`."""
    query = build_select([build_count_star()], engine.relation)
    return int(engine.fetch_frame(query, progress).iloc[0, 0])


def fetch_head(
    engine: Engine, columns: Sequence[SourceColumn], progress: ProgressCallback
) -> pd.DataFrame:
    """Return the keys of `columns` in the leading rows. Raise `DataError` if there are no rows."""
    keys = [column.build_key_expression(engine) for column in columns]
    head = engine.fetch_frame(build_select(keys, engine.relation).limit(HEAD_ROWS), progress)
    if head.empty:
        raise DataError("The data has no rows. Check the file, the table or the query.")
    return head


def count_keys(
    engine: Engine,
    columns: Sequence[SourceColumn],
    head: pd.DataFrame,
    types: Mapping[str, str],
    row_count: int,
    progress: ProgressCallback,
) -> list[SourceColumn]:
    """Return `columns` with their `head_keys`, and with `key_counts` if they have few keys."""
    columns = [
        replace(column, head_keys=head[alias].dropna().unique().tolist())
        for column, alias in zip(columns, head, strict=True)
    ]
    limits = {
        index: limit
        for index, column in enumerate(columns)
        if len(column.head_keys)
        <= (limit := _get_key_limit(column, types.get(column.name), row_count))
        and limit
    }
    if row_count == len(head):
        for index in limits:
            columns[index] = replace(columns[index], key_counts=_count_values(head.iloc[:, index]))
        return columns
    limits = _drop_unique_columns(
        engine, columns, limits, row_count, scale_progress(progress, 0, 0)
    )
    frames = _group_by_keys(engine, columns, limits, row_count, progress)
    for index, limit in limits.items():
        groups = frames[index]
        key_counts = get_key_counts(groups)
        if len(key_counts) <= limit:
            if groups["rows"].sum() != row_count:
                raise create_data_changed_error()
            columns[index] = replace(columns[index], key_counts=key_counts)
        elif len(columns[index].head_keys) < SAMPLE_SIZE:  # The leading rows may be blank.
            keys = [*columns[index].head_keys, *sample_texts(list(key_counts))]
            columns[index] = replace(columns[index], head_keys=list(dict.fromkeys(keys)))
    return columns


def _group_by_keys(
    engine: Engine,
    columns: Sequence[SourceColumn],
    limits: dict[int, int],
    row_count: int,
    progress: ProgressCallback,
) -> dict[int, pd.DataFrame]:
    """Return the groups of each column in `limits`; all of them unless they exceed its limit."""

    def aggregate_keys(index_sets: list[list[int]]) -> dict[int, pd.DataFrame]:
        grouping_sets = [
            [columns[index].build_key_expression(engine) for index in indices]
            for indices in index_sets
        ]
        max_groups = max([_MAX_JOINT_GROUPS, *limits.values()]) + 2
        frames = aggregate_by_each_key(
            engine, engine.relation, grouping_sets, progress, max_groups=max_groups
        )
        return dict(zip(chain.from_iterable(index_sets), frames, strict=True))

    cardinalities = [len(columns[index].head_keys) + 1 for index in limits]
    index_sets = pack_grouping_sets(list(limits), cardinalities, _MAX_JOINT_GROUPS)
    frames = aggregate_keys(index_sets)
    # Later rows may have many more keys, and then the groups of a joint set are cut short.
    incomplete_sets = [
        indices
        for indices in index_sets
        if len(indices) > 1 and frames[indices[0]]["rows"].sum() != row_count
    ]
    return frames | aggregate_keys([[index] for index in chain.from_iterable(incomplete_sets)])


def get_key_counts(groups: pd.DataFrame) -> dict[Any, int]:
    """Return the sorted non-null keys of a frame of `aggregate_by_each_key`, with their counts."""
    key_counts: Counter[Any] = Counter()
    keys = groups["key"]
    for key, is_known, row_count in zip(
        keys.tolist(), keys.notna().tolist(), groups["rows"].tolist(), strict=True
    ):
        if is_known:
            key_counts[key] += row_count
    return dict(sorted(key_counts.items()))


def _count_values(keys: pd.Series) -> dict[Any, int]:
    return dict(sorted(Counter(keys.dropna().tolist()).items()))


def _get_key_limit(column: SourceColumn, requested_type: str | None, row_count: int) -> int:
    """Return the maximum number of distinct keys to count, or 0 to skip counting them."""
    if requested_type == CATEGORICAL:
        return MAX_CATEGORIES
    if requested_type == TEXT or column.engine_field.storage_type in TEMPORAL_STORAGE_TYPES:
        return 0
    max_count = _KEYS_PER_CATEGORY * max(get_max_category_count(row_count), MAX_INTEGER_CLASSES)
    if requested_type is None and has_code_name(column.name):
        return max_count
    if not column.is_stored_as_text:
        return MAX_INTEGER_CLASSES
    has_many_keys = len(column.head_keys) > _KEYS_PER_CATEGORY * MAX_INTEGER_CLASSES
    if has_many_keys and read_plain_numbers(column.head_keys) is not None:
        return 0
    return max_count


def _drop_unique_columns(
    engine: Engine,
    columns: Sequence[SourceColumn],
    limits: dict[int, int],
    row_count: int,
    progress: ProgressCallback,
) -> dict[int, int]:
    """Return `limits` without the columns whose leading rows suffice to exceed them.

    Grouping all rows by an identifier or an amount would be slow.
    """
    indices = [
        index
        for index in limits
        if len(columns[index].head_keys) > _MAX_DISTINCT_FRACTION * HEAD_ROWS
    ]
    probed_count = 2 * max((limits[index] for index in indices), default=row_count)
    if probed_count >= row_count:
        return limits
    keys = [columns[index].build_key_expression(engine) for index in indices]
    rows = build_select(keys, engine.relation).limit(probed_count)
    aggregates = [
        substitute_template("COUNT(DISTINCT x)", x=build_column_ref(name))
        for name in rows.named_selects
    ]
    counts = engine.fetch_frame(build_select(aggregates, rows), progress).iloc[0].tolist()
    distinct_counts = dict(zip(indices, counts, strict=True))
    return {
        index: limit for index, limit in limits.items() if distinct_counts.get(index, 0) <= limit
    }
