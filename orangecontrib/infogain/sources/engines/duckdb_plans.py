"""Determines whether a DuckDB query gives the same rows, in the same order, on every run."""

import json
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any

_TABLE_SCAN_OPERATORS = {"PROJECTION", "FILTER", "SEQ_SCAN"}
#: The operators whose output has the order of their input.
_ORDER_PRESERVING_OPERATORS = {
    "PROJECTION",
    "FILTER",
    "LIMIT",
    "STREAMING_LIMIT",
    "STREAMING_SAMPLE",
    "STREAMING_WINDOW",
    "UNION",  # UNION ALL. Without ALL, the plan also has a grouping operator.
    "UNNEST",
}
_SORT_OPERATORS = {"ORDER_BY", "TOP_N"}
_LIST_DEFINITIONS_SQL = """
SELECT lower(view_name), sql FROM duckdb_views() WHERE NOT internal
UNION SELECT lower(function_name), macro_definition FROM duckdb_functions()
WHERE macro_definition IS NOT NULL
"""
_LIST_VOLATILE_FUNCTIONS_SQL = (
    "SELECT DISTINCT function_name FROM duckdb_functions() WHERE stability = 'VOLATILE'"
)
#: Matches SQL that reads the clock, or that hides a query in a string.
_UNSTABLE_SQL_PATTERN = re.compile(
    r"\b((get_)?current_(local)?|local|transaction_)(date|time)"
    r'|\b(now|today|age|query|query_table)"?\s*\('
)


class RowOrder(Enum):
    """What determines the order of a query's rows."""

    TABLE_SCAN = auto()  # The query only filters a table, and is deterministic.
    INPUT = auto()  # The order is that of the input, but the rows may differ between runs.
    SORT = auto()  # An ORDER BY, which may have ties.
    ARBITRARY = auto()  # The timing of threads, as after GROUP BY or JOIN.


def find_row_order(connection: Any, query_sql: str) -> RowOrder:
    """Classify `query_sql` by its plan, without running it."""
    # The optimizer adds joins and sorts that do not affect the order of the result.
    connection.execute("PRAGMA disable_optimizer")
    _, plan = connection.execute(f"EXPLAIN (FORMAT json) {query_sql}").fetchone()
    connection.execute("PRAGMA enable_optimizer")
    nodes = list(_iter_nodes(json.loads(plan)))
    operators = {node["name"].strip() for node in nodes}
    if operators <= _TABLE_SCAN_OPERATORS and not _calls_unstable_function(connection, query_sql):
        return RowOrder.TABLE_SCAN
    if operators & _SORT_OPERATORS:
        return RowOrder.SORT
    inner_operators = {node["name"].strip() for node in nodes if node["children"]}
    return RowOrder.INPUT if inner_operators <= _ORDER_PRESERVING_OPERATORS else RowOrder.ARBITRARY


def _iter_nodes(nodes: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for node in nodes:
        yield node
        yield from _iter_nodes(node["children"])


def _calls_unstable_function(connection: Any, query_sql: str) -> bool:
    """Return whether the query, or a view or macro that it names, calls an unstable function.

    The text is searched, because a plan shows an expression's alias instead of the expression.
    """

    def find_words(text: str) -> set[str]:
        return set(re.findall(r"\w+", text.lower()))

    definitions = [
        (find_words(name), definition)
        for name, definition in connection.execute(_LIST_DEFINITIONS_SQL).fetchall()
    ]
    text = query_sql
    words: set[str] = set()
    while (new_words := find_words(text)) != words:
        words = new_words
        used_definitions = [sql for name_words, sql in definitions if name_words <= words]
        text = " ".join([query_sql, *used_definitions]).lower()
    volatile_names = {
        name for (name,) in connection.execute(_LIST_VOLATILE_FUNCTIONS_SQL).fetchall()
    }
    called_names = set(re.findall(r'(\w+)"?\s*\(', text))
    return bool(called_names & volatile_names or _UNSTABLE_SQL_PATTERN.search(text))
