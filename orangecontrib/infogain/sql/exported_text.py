"""Normalizes a database value to text, as Orange does when it names a category."""

import json
import math
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
from sqlglot import exp

from ..data.value_aliases import parse_number
from ..formatting.values import LABEL_TOLERANCE_ULPS, format_number
from .nodes import SqlExpression, build_case, build_number_literal, build_string_literal

#: The characters that `str.strip` removes. SQL's TRIM removes only spaces by default.
_WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
#: A decimal is truncated to the first of these lengths that keeps the categories distinct. The
#: first one drops floating-point error, as `format_number` does.
_DECIMAL_LENGTHS = (15, 400)


def cast_to_text(value: SqlExpression) -> SqlExpression:
    """Return `CAST(value AS TEXT)`."""
    return exp.Cast(this=value, to=exp.DataType(this=exp.DataType.Type.TEXT))


def build_like(text: SqlExpression, pattern: str) -> SqlExpression:
    """Return `text LIKE pattern`."""
    return exp.Like(this=text, expression=build_string_literal(pattern))


def build_call(name: str, *arguments: SqlExpression) -> SqlExpression:
    """Return a function call that sqlglot does not translate for the output dialect."""
    return exp.Anonymous(this=name, expressions=list(arguments))


def strip_whitespace(text: SqlExpression, dialect: str | None) -> SqlExpression:
    """Return the equivalent of `str.strip`; in an untested `dialect`, only spaces are removed."""
    if dialect == "postgres":  # Regular expression escapes are valid in every server encoding.
        characters = "".join(f"\\u{ord(character):04x}" for character in _WHITESPACE)
        arguments = (f"^[{characters}]+|[{characters}]+$", "", "g")
        return build_call("REGEXP_REPLACE", text, *map(build_string_literal, arguments))
    if dialect in (None, "duckdb", "sqlite"):
        # JSON has the only escapes that all three databases share. Editors and terminals would
        # alter raw control characters.
        return build_call("TRIM", text, exp.Var(this=f"JSON('{json.dumps([_WHITESPACE])}') ->> 0"))
    if dialect == "spark":
        return exp.Trim(this=text, expression=build_string_literal(_WHITESPACE))
    return exp.Trim(this=text)


class NumberSpellings:
    """The texts to which databases cast categories that come from a numeric column.

    Attributes
    ----------
    by_code : list of list of str
        For each category, the possible results of `normalize_decimal`.
    """

    def __init__(self, by_code: list[list[str]], max_length: int) -> None:
        self.by_code = by_code
        self._max_length = max_length

    def normalize_decimal(
        self, column: SqlExpression, default: SqlExpression, dialect: str | None
    ) -> SqlExpression:
        """Return a decimal's text without trailing zeros, and `default` for any other value."""
        text = exp.Trim(this=cast_to_text(column))
        prefix: SqlExpression = exp.Substring(
            this=text.copy(),
            start=build_number_literal(1),
            length=build_number_literal(self._max_length),
        )
        if dialect is None:  # SQLite lacks the standard syntax of SUBSTRING and TRIM.
            prefix = build_call("SUBSTR", *prefix.args.values())
        result: SqlExpression = prefix.copy()
        for character in map(build_string_literal, "0."):
            if dialect is None:
                result = build_call("RTRIM", result, character)
            else:
                result = exp.Trim(this=result, expression=character, position="TRAILING")
        has_exponent = build_like(exp.Lower(this=text), "%e%")
        is_decimal = exp.And(this=build_like(prefix, "%.%"), expression=exp.Not(this=has_exponent))
        return build_case([(is_decimal, result)], default)


def find_number_spellings(categories: Sequence[str]) -> NumberSpellings | None:
    """Return the spellings of `categories`, or None unless all are labels of distinct numbers."""
    numbers = [parse_number(category) for category in categories]
    if not numbers or any(
        math.isnan(number)
        or category not in (format_number(number), str(int(number)), repr(number))
        for category, number in zip(categories, numbers, strict=True)
    ):
        return None
    for max_length in _DECIMAL_LENGTHS:
        by_code = [_list_spellings(number, max_length) for number in numbers]
        if len(set().union(*by_code)) == sum(map(len, by_code)):
            return NumberSpellings(by_code, max_length)
    return None


def _list_spellings(number: float, max_length: int) -> list[str]:
    """Return the normalized texts of `number` as a DECIMAL, a DOUBLE and a REAL."""
    texts = [f"{Decimal(repr(number)):f}", repr(number), f"{number:.15g}", f"{number:.17g}"]
    if number == 0:
        texts.append("-0")
    elif max_length == _DECIMAL_LENGTHS[0]:
        error = LABEL_TOLERANCE_ULPS * math.ulp(number)
        # Longer integer parts are not truncated.
        texts += [f"{number + offset:.30f}" for offset in (-error, error) if abs(number) < 1e12]
    if abs(number) < 1e38 and float(np.float32(number)) == number:
        texts.append(str(np.float32(number)))
    if number and not 1e-4 <= abs(number) < 1e6:
        for text in (np.format_float_scientific(number, trim="-"), f"{number:.14e}"):
            mantissa, _, exponent = text.partition("e")
            mantissa = _strip_zeros(mantissa)
            pointed_mantissa = mantissa if "." in mantissa else f"{mantissa}.0"
            texts += [
                f"{mantissa}e{exponent}",  # PostgreSQL and DuckDB
                f"{pointed_mantissa}e{exponent}",  # SQLite
                f"{pointed_mantissa}e{int(exponent)}",  # Spark
            ]
    return list(
        dict.fromkeys(
            _strip_zeros(text[:max_length])
            if "." in text[:max_length] and "e" not in text
            else text
            for text in texts
        )
    )


def _strip_zeros(decimal: str) -> str:
    return decimal.rstrip("0").rstrip(".") if "." in decimal else decimal
