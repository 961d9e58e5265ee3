"""What the exported SQL of every model shares: its refusals, its run-time checks and its text."""

from collections.abc import Iterable, Sequence

import numpy as np
from Orange.data import Variable
from sqlglot import Dialects, exp

from ..core.errors import DataError
from ..data.conversion import ReadAs, get_convention
from ..data.date_variables import is_date_feature
from ..formatting.values import format_list, is_date, quote_name
from .exported_columns import SqlColumn
from .nodes import SqlExpression, build_case, build_number_literal, build_string_literal

_DERIVED_COLUMNS_COMMENT = (
    "-- Some columns were changed in Orange. This fits the changed table only.\n"
)


def check_exportable(features: Sequence[Variable], dialect: str | None, are_clean: bool) -> None:
    """Raise `DataError` unless SQL in `dialect` can read `features` as the model does.

    `are_clean` states that the database holds numbers and dates where the file had text.
    """
    dialect_names = sorted(member.value for member in Dialects if member.value)
    if dialect is not None and dialect not in dialect_names:
        raise DataError(
            f"There is no SQL dialect {dialect!r}. Choose one of: {', '.join(dialect_names)}."
        )
    if names := [quote_name(feature.name) for feature in features if is_date_feature(feature)]:
        raise DataError(
            f"The SQL cannot work out {format_list(names)} from the dates. Undo that on the "
            "notice of repairs, or export the scored rows."
        )
    names = [quote_name(feature.name) for feature in features if get_convention(feature)]
    if names and not are_clean:
        raise DataError(
            f"The file had {format_list(names)} as text, which the SQL would not read alike. If "
            "your database holds real numbers and dates, export the SQL for clean columns."
        )


def render_sql(expression: SqlExpression, features: Sequence[Variable], dialect: str | None) -> str:
    """Return the text of `expression`, which reads `features`."""
    # Indentation would alter a multi-line name, which is written as a literal for SQLite.
    can_indent = not any("\n" in variable.name for variable in features)
    # What sqlglot generates here for PostgreSQL also runs in DuckDB and SQLite.
    sql = expression.sql(dialect or "postgres", pretty=can_indent, copy=False)
    comment = _DERIVED_COLUMNS_COMMENT if any(map(_is_derived, features)) else ""
    return f"{comment}{sql}\n"


def _is_derived(variable: Variable) -> bool:
    """Return whether `variable` differs from the file's column by more than a repair."""
    compute_value = variable.compute_value
    if isinstance(compute_value, ReadAs):
        return _is_derived(compute_value.variable)
    return compute_value is not None


def build_sqlite_check(
    columns: Iterable[SqlColumn], dialect: str | None
) -> list[tuple[SqlExpression, SqlExpression]]:
    """Return a WHEN clause that fails in SQLite where the other databases fail by themselves.

    SQLite reads an unknown "name" as a string, and shares no other identifier quotes with
    PostgreSQL and DuckDB. It also accepts text such as "1,5" in a numeric comparison.

    SQLite is detected by its case-insensitive LIKE. An integer overflow is the only error that
    all three can express.
    """
    if dialect not in (None, "sqlite"):
        return []
    error_conditions = []
    for column in columns:
        variable = column.variable
        if dialect is None and variable.name not in getattr(variable, "values", ()):
            error_conditions.append(column.build_missing_column_predicate())
        if variable.is_continuous and not is_date(variable):
            error_conditions.append(column.build_comma_number_predicate())
    if not error_conditions:
        return []
    is_sqlite = exp.Like(
        this=build_string_literal("sqlite"), expression=build_string_literal("SQLite")
    )
    min_integer = str(np.iinfo(np.int64).min)
    whens: list[tuple[SqlExpression, SqlExpression]] = [
        (exp.Not(this=is_sqlite), build_number_literal(0))
    ]
    for condition in error_conditions:
        overflowing_value = exp.Literal(this=min_integer, is_string=False)
        whens.append((condition, overflowing_value))
    check = exp.LT(this=exp.Abs(this=build_case(whens)), expression=build_number_literal(0))
    check.this.add_comments(
        ["In SQLite, 'integer overflow' means a missing column or a comma in a number."]
    )
    return [(check, exp.Null())]
