"""Constructors for elementary sqlglot nodes."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

from sqlglot import exp

#: Any sqlglot node. Their common base class differs between sqlglot versions.
type SqlExpression = Any

#: Sums are nested in groups of this many terms, since parsers limit the depth of an expression.
MAX_SUM_LENGTH = 20


def build_string_literal(value: str) -> SqlExpression:
    """Return a string literal, which sqlglot escapes for the output dialect."""
    return exp.Literal.string(value)


def build_number_literal(value: float, as_float: bool = False) -> SqlExpression:
    """Return a numeric literal. It has an exponent if it is long or `as_float` is true.

    DuckDB and Spark parse a literal without an exponent as DECIMAL, which can overflow or round.
    """
    digits = repr(float(value) + 0.0).removesuffix(".0")  # Adding 0.0 turns -0.0 into 0.0.
    needs_exponent = (as_float or len(digits) > 15) and "e" not in digits
    return exp.Literal(this=f"{digits}e0" if needs_exponent else digits, is_string=False)


def build_case(
    whens: Iterable[tuple[SqlExpression, SqlExpression]], default: SqlExpression | None = None
) -> exp.Case:
    """Return a CASE from (condition, result) pairs and an optional ELSE result."""
    branches = [exp.If(this=condition, true=result) for condition, result in whens]
    return exp.Case(ifs=branches, default=default)


def build_is_null(expression: SqlExpression) -> SqlExpression:
    """Return `expression IS NULL`, without copying `expression`."""
    return exp.Is(this=expression, expression=exp.Null())


def chain_operands(operator: type[exp.Binary], operands: Iterable[SqlExpression]) -> SqlExpression:
    """Join `operands` with the left-associative `operator`, without copying them."""
    return reduce(lambda left, right: operator(this=left, expression=right), operands)
