"""Aggregates rows by each of many keys with GROUPING SETS, to minimize the number of scans."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sqlglot import exp

from ..core.runtime.parallel import ProgressCallback, scale_progress, split_range
from ..sql.nodes import SqlExpression, build_case
from ..sql.queries import (
    build_column_ref,
    build_count_star,
    build_literal,
    build_select,
    substitute_template,
)
from .engines.base import Engine

#: Spark supports at most 64 grouping columns per query.
MAX_KEYS_PER_QUERY = 60
_MAX_KEYS_PER_SET = 10


def pack_grouping_sets[T](
    keys: Sequence[T], cardinalities: Sequence[int], max_groups: int
) -> list[list[T]]:
    """Pack consecutive `keys` into sets whose `cardinalities` multiply to at most `max_groups`."""
    grouping_sets: list[list[T]] = []
    group_count = 0
    for key, cardinality in zip(keys, cardinalities, strict=True):
        if (
            not grouping_sets
            or group_count * cardinality > max_groups
            or len(grouping_sets[-1]) == _MAX_KEYS_PER_SET
        ):
            grouping_sets.append([])
            group_count = 1
        grouping_sets[-1].append(key)
        group_count *= cardinality
    return grouping_sets


def aggregate_by_each_key(
    engine: Engine,
    relation: SqlExpression,
    grouping_sets: Sequence[Sequence[SqlExpression]],
    progress: ProgressCallback,
    shared_key: SqlExpression | None = None,
    summands: Sequence[SqlExpression] = (),
    max_groups: int | None = None,
) -> list[pd.DataFrame]:
    """Count the rows of `relation` and sum `summands` for each value of each key.

    Parameters
    ----------
    engine : Engine
        The engine that runs the queries.
    relation : SqlExpression
        The table or subquery to aggregate.
    grouping_sets : sequence of sequence of SqlExpression
        The keys. Those in one set are grouped jointly, which is faster if they have few value
        combinations; a value of one key then occurs in several result rows.
    progress : callable
        Receives the completed fraction, and may raise to cancel.
    shared_key : SqlExpression or None
        A key that is added to every set.
    summands : sequence of SqlExpression
        The expressions to sum in each group.
    max_groups : int or None
        The maximum number of groups to fetch per set.

    Returns
    -------
    list of DataFrame
        One frame per key, in order, with the columns `key`, `shared` (if `shared_key` is set),
        `rows`, `sum0`, `sum1` and so on.
    """
    n_sets = len(grouping_sets)
    set_sizes = list(map(len, grouping_sets))
    if sum(set_sizes) <= MAX_KEYS_PER_QUERY:
        sets_per_query = n_sets
    else:
        sets_per_query = MAX_KEYS_PER_QUERY // max(set_sizes)
    frames = []
    for start, stop in split_range(n_sets, max(sets_per_query, 1)):
        aliased_sets = [
            {f"key{set_index}_{key_index}": key for key_index, key in enumerate(keys)}
            for set_index, keys in enumerate(grouping_sets[start:stop])
        ]
        query = _build_grouping_query(relation, aliased_sets, shared_key, summands, max_groups)
        result = engine.fetch_frame(query, scale_progress(progress, start / n_sets, stop / n_sets))
        common_names = [name for name in result if not name.startswith("key")]
        for set_index, aliases in enumerate(aliased_sets):
            set_rows = result[np.asarray(result["set_index"] == set_index)]
            frames += [
                set_rows[[alias, *common_names]].rename(columns={alias: "key"}) for alias in aliases
            ]
    return frames


def _build_grouping_query(
    relation: SqlExpression,
    aliased_sets: list[dict[str, SqlExpression]],
    shared_key: SqlExpression | None,
    summands: Sequence[SqlExpression],
    max_groups: int | None,
) -> SqlExpression:
    """Return a GROUPING SETS query, whose column `set_index` is the index of each group's set."""
    shared_keys = {} if shared_key is None else {"shared": shared_key}
    keys = {
        alias: key for key_set in (*aliased_sets, shared_keys) for alias, key in key_set.items()
    }
    sum_aliases = [f"sum{index}" for index in range(len(summands))]
    subquery = build_select([*keys.values(), *summands], relation, [*keys, *sum_aliases])
    whens = []
    for index, key_set in enumerate(aliased_sets):
        is_in_set = substitute_template("GROUPING(x) = 0", x=build_column_ref(min(key_set)))
        whens.append((is_in_set, build_literal(index)))
    outputs = {
        "set_index": build_case(whens),
        **{alias: build_column_ref(alias) for alias in keys},
        "rows": build_count_star(),
        **{alias: exp.Sum(this=build_column_ref(alias)) for alias in sum_aliases},
    }
    set_tuples = [
        exp.Tuple(expressions=list(map(build_column_ref, (*key_set, *shared_keys))))
        for key_set in aliased_sets
    ]
    query = build_select(outputs.values(), subquery, list(outputs))
    query.set("group", exp.Group(expressions=[exp.GroupingSets(expressions=set_tuples)]))
    if max_groups is None:
        return query

    row_number = substitute_template(
        "ROW_NUMBER() OVER (PARTITION BY x ORDER BY x)", x=build_column_ref("set_index")
    )
    numbered_query = build_select(
        [*map(build_column_ref, outputs), row_number], query, [*outputs, "group_rank"]
    )
    is_within_limit = substitute_template(
        "x <= max_groups", x=build_column_ref("group_rank"), max_groups=build_literal(max_groups)
    )
    outer_query = build_select(map(build_column_ref, outputs), numbered_query, list(outputs))
    return outer_query.where(is_within_limit)
