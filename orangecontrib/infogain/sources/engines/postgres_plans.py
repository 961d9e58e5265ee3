"""Inspects a PostgreSQL query plan, in which views are expanded, without running the query."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import sqlglot
from sqlglot.tokens import TokenType

from ...core.errors import DataError

#: Plan nodes whose result depends on chance or on the order of their input.
_NONDETERMINISTIC_NODE_TYPES = {"Sample Scan", "Limit", "WindowAgg", "Unique"}
#: Functions that are not volatile, but depend on the clock or on the order of their input.
_NONDETERMINISTIC_FUNCTION_PATTERN = re.compile(
    r"now|(current|statement|transaction)_timestamp|localtimestamp|any_value|\w+_agg"
)
#: PostgreSQL declares every function with side effects volatile. These are volatile without any.
_HARMLESS_FUNCTION_PATTERN = re.compile(
    r"random\w*|setseed|\w*uuid\w*|array_sample|array_shuffle|clock_timestamp|timeofday"
    r"|pg_sleep\w*|pg_\w+_size|pg_partition_\w+|current_query|ts_stat"
)
_VOLATILE_FUNCTIONS_SQL = """
SELECT proname, bool_and(provolatile = 'v' AND pronamespace = 'pg_catalog'::regnamespace)
FROM pg_proc WHERE proname = ANY(%s) AND prorettype <> 'tsm_handler'::regtype
GROUP BY proname HAVING bool_or(provolatile = 'v') ORDER BY proname
"""
#: Matches a string literal, to skip it, or captures the name of a function.
_PLAN_CALL_PATTERN = re.compile(
    r"""'[^']*'|"([^"]*)"\(|"[^"]*"|(\w+)\(|\b(CURRENT_TIMESTAMP|LOCALTIMESTAMP)\b"""
)


def check_query_plan(connection: Any, query_sql: str) -> bool:
    """Return whether `query_sql` gives the same rows on every run while the data is unchanged.

    Raises
    ------
    DataError
        If it calls a built-in function with side effects. A read-only transaction allows some,
        such as `pg_terminate_backend`.
    """
    ((root,),) = connection.execute(f"EXPLAIN (VERBOSE, FORMAT JSON) {query_sql}").fetchone()
    properties = list(_iter_properties("", root))
    # The plan omits some expressions, such as those of VALUES, so the query is searched too.
    function_names = {
        token.text.lower()
        for token, next_token in pairwise(sqlglot.tokenize(query_sql, "postgres"))
        if next_token.token_type is TokenType.L_PAREN
    }
    for _, text in properties:
        function_names.update("".join(names).lower() for names in _PLAN_CALL_PATTERN.findall(text))
    volatile_functions = connection.execute(
        _VOLATILE_FUNCTIONS_SQL, [list(function_names)]
    ).fetchall()
    for name, is_built_in in volatile_functions:
        if is_built_in and not _HARMLESS_FUNCTION_PATTERN.fullmatch(name):
            raise DataError(
                f"The query or view calls {name}(), which may change the server. Remove that call."
            )
    node_types = {text for key, text in properties if key == "Node Type"}
    return not (
        volatile_functions
        or node_types & _NONDETERMINISTIC_NODE_TYPES
        or any(map(_NONDETERMINISTIC_FUNCTION_PATTERN.fullmatch, function_names))
    )


def _iter_properties(key: str, value: object) -> Iterator[tuple[str, str]]:
    """Yield every string in the JSON `value`, with the key of its innermost object."""
    if isinstance(value, dict):
        for child_key, child in value.items():
            yield from _iter_properties(child_key, child)
    elif isinstance(value, list):
        for child in value:
            yield from _iter_properties(key, child)
    elif isinstance(value, str):
        yield key, value
