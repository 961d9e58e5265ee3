"""Resolves an address to the table or the user's query that an engine reads."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokens import Token, TokenType

from ...core.errors import DataError
from ...formatting.values import format_list, quote_name
from ...sql.nodes import SqlExpression
from ...sql.queries import build_verbatim_subquery
from .address import Address, TableNotSelectedError

_FIRST_KEYWORDS = ("(", "SELECT", "WITH", "FROM", "VALUES", "TABLE", "PIVOT", "UNPIVOT")
_MUTATING_NODE_TYPES = (exp.DML, exp.DDL, exp.Into, exp.Lock)
_DEPTH_CHANGES = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
#: Spark's functions that call any Java method.
_REFLECTION_FUNCTIONS = ("reflect", "try_reflect", "java_method")


def resolve_relation(
    address: Address, tables: Sequence[tuple[str, ...]], dialect: str
) -> SqlExpression:
    """Return the query of `address` as a verbatim subquery, or a reference to its table.

    `tables` lists the available tables as (schema, name) or (name,). The schema may be omitted
    from `address.table` if the name is unique, and the table if there is only one.
    """
    if address.query:
        return build_verbatim_subquery(validate_query(address.query, dialect))
    tables_by_name = {".".join(parts): parts for parts in tables}
    requested_name = address.table
    matches = [parts for parts in tables if requested_name in (None, parts[-1])]
    if requested_name in tables_by_name:
        matches = [tables_by_name[requested_name]]
    if len(matches) == 1:
        return build_table_ref(matches[0])
    if not tables:
        raise DataError("The database has no tables that you may read. Check its address.")
    cause = ""
    if requested_name and not matches:
        cause = f"There is no table {quote_name(requested_name)}. "
    names = sorted(tables_by_name)
    choices = format_list([quote_name(name) for name in names], conjunction="or")
    raise TableNotSelectedError(f"{cause}Choose a table: {choices}.", names)


def build_table_ref(parts: Sequence[str]) -> SqlExpression:
    """Return a quoted table reference; `parts` is a suffix of (catalog, schema, name)."""
    arguments = zip(("this", "db", "catalog"), reversed(parts), strict=False)
    return exp.Table(**{key: exp.to_identifier(name, quoted=True) for key, name in arguments})


def validate_query(query: str, dialect: str) -> str:
    """Return `query` without trailing semicolons and comments, so that it can be a subquery.

    Raises
    ------
    DataError
        Unless `query` is a single SELECT without writes, locks or external programs.
    """
    try:
        tokens = Dialect.get_or_raise(dialect).tokenize(query)
    except TokenError:
        raise DataError("The query has a quotation mark or comment that is never closed.") from None
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    if (
        not tokens
        or tokens[0].text.upper() not in _FIRST_KEYWORDS
        or any(token.token_type is TokenType.SEMICOLON for token in tokens)
        or _has_mutating_clause(tokens, query, dialect)
    ):
        raise DataError("The query must be a single SELECT that changes nothing.")
    depths = list(accumulate(_DEPTH_CHANGES.get(token.token_type, 0) for token in tokens))
    if min(depths) < 0 or depths[-1]:
        raise DataError("The query has unbalanced parentheses.")
    if dialect == "spark" and _runs_external_code(tokens):
        raise DataError("The query must not run a script (TRANSFORM … USING) or a Java method.")
    return query[: tokens[-1].end + 1]


def _has_mutating_clause(tokens: list[Token], query: str, dialect: str) -> bool:
    try:
        (statement,) = Dialect.get_or_raise(dialect).parser().parse(tokens, query)
    except ParseError:
        # sqlglot lacks some valid syntax. The engine itself rejects a write in a subquery.
        return False
    return bool(statement and statement.find(*_MUTATING_NODE_TYPES))


def _runs_external_code(tokens: list[Token]) -> bool:
    return any(
        (token.token_type is TokenType.USING and next_token.token_type is TokenType.STRING)
        or (token.text.lower() in _REFLECTION_FUNCTIONS and next_token.text == "(")
        for token, next_token in pairwise(tokens)
    )


def rename_columns_by_position(subquery: SqlExpression, n_columns: int) -> SqlExpression:
    """Return `subquery` with the column names c0, c1, ..., because its own may be ambiguous."""
    aliased_subquery = subquery.copy()
    column_names = [exp.to_identifier(f"c{index}") for index in range(n_columns)]
    aliased_subquery.set("alias", exp.TableAlias(this=exp.to_identifier("t"), columns=column_names))
    return exp.select("*").from_(aliased_subquery, copy=False)
