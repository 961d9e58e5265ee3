"""Translates the parser's number and date formats for PostgreSQL and Spark, where that is exact."""

import re
from collections.abc import Callable

from sqlglot import exp

from ...data.parsing.dates import COMPACT_LAYOUT, ISO_LAYOUT, DateFormat, build_layout_pattern
from ...data.parsing.formats import TextFormat
from ...data.parsing.numbers import NumberFormat
from ...sql.nodes import SqlExpression, build_case, build_string_literal
from ...sql.queries import substitute_template

#: Converts text to a double, or else to NULL.
type Conversion = Callable[[SqlExpression], SqlExpression]

#: The templates that complete the layouts that are part of ISO 8601.
_ISO_TEMPLATES = {
    ISO_LAYOUT: "x",
    COMPACT_LAYOUT: "CONCAT_WS('-', LEFT(TRIM(x), 4), SUBSTRING(TRIM(x), 5, 2), RIGHT(TRIM(x), 2))",
    "%Y-%m": "TRIM(x) || '-01'",
    **dict.fromkeys(("%H:%M", "%H:%M:%S", "%H:%M:%S.%f"), "'1970-01-01 ' || TRIM(x)"),
}
_NUMERIC_DATE_LAYOUT_PATTERN = re.compile(r"%[dmY]([-/.])%[dm]\1%[dY]")


def translate_format(
    text_format: TextFormat, text: SqlExpression, to_number: Conversion, to_seconds: Conversion
) -> SqlExpression | None:
    """Return the value of `text` in `text_format`, or None if the format has no translation.

    `to_number` and `to_seconds` are the engine's conversions of plain numbers and ISO dates.
    """
    if isinstance(text_format, DateFormat):
        return _translate_date_format(text_format, text, to_seconds)
    # The dialects differ in their back references, and in how they extract a match.
    if not isinstance(text_format, NumberFormat) or text_format.has_trailing_minus:
        return None
    expression = substitute_template(text_format.build_sql(), "duckdb", x=text)
    for cast in list(expression.find_all(exp.TryCast)):
        cast.replace(to_number(cast.this))
    return expression


def _translate_date_format(
    date_format: DateFormat, text: SqlExpression, to_seconds: Conversion
) -> SqlExpression | None:
    if date_format.fillers:
        return None
    cases = []
    for layout in date_format.layouts:
        template = _ISO_TEMPLATES.get(layout) or _build_reordering_template(layout)
        if template is None:
            return None
        pattern = build_string_literal(build_layout_pattern(layout))
        is_match = substitute_template("REGEXP_LIKE(x, pattern)", x=text, pattern=pattern)
        cases.append((is_match, to_seconds(substitute_template(template, x=text))))
    return build_case(cases)


def _build_reordering_template(layout: str) -> str | None:
    """Return SQL that rewrites a date `x` in a `layout` such as "%d/%m/%Y" as ISO, or None."""
    match = _NUMERIC_DATE_LAYOUT_PATTERN.fullmatch(layout)
    if match is None:
        return None
    separator = match[1]
    directives = layout.split(separator)
    return " || '-' || ".join(
        f"LPAD(SPLIT_PART(TRIM(x), '{separator}', {directives.index(directive) + 1}), {width}, '0')"
        for directive, width in (("%Y", 4), ("%m", 2), ("%d", 2))
    )
