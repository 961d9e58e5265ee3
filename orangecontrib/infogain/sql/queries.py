"""Builds queries as sqlglot syntax trees, so names and values are never interpolated into SQL."""

from collections.abc import Iterable, Sequence
from functools import cache

from sqlglot import exp, parse_one

from .nodes import SqlExpression, build_case, build_number_literal, build_string_literal

_parse_template = cache(parse_one)


def substitute_template(
    template: str, dialect: str | None = None, **substitutions: SqlExpression
) -> SqlExpression:
    """Parse the trusted SQL `template`, and replace each column named in `substitutions`.

    The substituted expressions are copied, and parenthesized if they are operators.
    """

    def substitute_node(node: SqlExpression) -> SqlExpression:
        if not (isinstance(node, exp.Column) and node.name in substitutions):
            return node
        replacement = substitutions[node.name].copy()
        is_compound = isinstance(replacement, exp.Binary | exp.Predicate | exp.Not)
        return exp.Paren(this=replacement) if is_compound else replacement

    return _parse_template(template, read=dialect).transform(substitute_node)


def build_literal(value: object) -> SqlExpression:
    """Return the SQL literal for a Python value. A float is always a DOUBLE."""
    if isinstance(value, str):
        return build_string_literal(value)
    if isinstance(value, float):
        return build_number_literal(value, as_float=True)
    return exp.convert(value)


def build_column_ref(name: str) -> SqlExpression:
    """Return a reference to the column `name` of the relation in a `build_select` query."""
    return exp.column(name, "t", quoted=True)


def build_select(
    expressions: Iterable[SqlExpression],
    relation: SqlExpression,
    names: Sequence[str] | None = None,
) -> exp.Select:
    """Return `SELECT expressions FROM relation AS t`, with the aliases `names` or c0, c1, ..."""
    aliased_expressions = [
        exp.alias_(expression, names[index] if names else f"c{index}", quoted=True)
        for index, expression in enumerate(expressions)
    ]
    is_aliasable = isinstance(relation, exp.Table | exp.Subquery)
    table = relation.copy() if is_aliasable else exp.Subquery(this=relation.copy())
    table.set("alias", exp.TableAlias(this=exp.to_identifier("t", quoted=True)))
    return exp.Select(expressions=aliased_expressions).from_(table, copy=False)


def build_verbatim_subquery(query_sql: str) -> SqlExpression:
    """Return a subquery with exactly the text `query_sql`, which sqlglot does not rewrite."""
    return exp.Subquery(this=exp.Var(this=query_sql))


def build_in_predicate(expression: SqlExpression, values: Iterable[object]) -> SqlExpression:
    """Return `expression IN (values)`, or FALSE if `values` is empty."""
    literals = [build_literal(value) for value in values]
    return exp.In(this=expression.copy(), expressions=literals) if literals else exp.false()


def build_bin_index_expression(
    number: SqlExpression, cut_points: Sequence[float], offset: int = 0
) -> SqlExpression:
    """Return a binary search for `offset` plus the count of sorted `cut_points` below `number`.

    NULL yields `offset`.
    """
    if not len(cut_points):
        return build_literal(offset)
    middle = len(cut_points) // 2
    is_above = exp.GT(this=number.copy(), expression=build_literal(float(cut_points[middle])))
    upper_index = build_bin_index_expression(number, cut_points[middle + 1 :], offset + middle + 1)
    lower_index = build_bin_index_expression(number, cut_points[:middle], offset)
    return build_case([(is_above, upper_index)], lower_index)


def build_count_star() -> SqlExpression:
    """Return `COUNT(*)`."""
    return exp.Count(this=exp.Star())
