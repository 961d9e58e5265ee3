"""Writes a DuckDB relation to a Parquet or CSV file."""

import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path

from ..core.runtime.parallel import ProgressCallback
from ..sql.nodes import SqlExpression, build_string_literal
from ..sql.queries import build_column_ref, build_select, substitute_template
from .engines.base import WIDE_INTEGER_TYPES, EngineField, StorageType
from .engines.duckdb_engine import DuckDBEngine

#: The start of a formula. A spreadsheet that expects another delimiter ignores the quotation marks,
#: so a cell may also start after a semicolon, a tab or a line break.
_FORMULA_PATTERN = r'(^|[;\t\r\n])([ \f\v"]*[-+=@])'
_SIGNED_NUMBER_PATTERN = r"^\s*[-+][0-9.,]*([eE][-+]?[0-9]+)?\s*$"
#: Types that DuckDB's Parquet writer rounds or rejects, also inside a list or a struct.
_INEXACT_PARQUET_TYPE_PATTERN = re.compile(
    r"\b(U?HUGEINT|INTERVAL|TIME WITH TIME ZONE|STRUCT(?!\())\b"  # Only an empty STRUCT.
)


def write_file(
    engine: DuckDBEngine,
    relation: SqlExpression,
    names: list[str],
    path: Path,
    progress: ProgressCallback,
) -> int:
    """Write the columns of `relation` under `names`, and return the row count.

    The suffix of `path` selects CSV or Parquet. A failed write raises `OSError`.
    """
    types = engine.describe_relation(relation)
    if path.suffix.lower() == ".csv":
        query, options = _build_csv_query(relation, types, names)
    else:
        expressions = [
            _build_parquet_expression(engine, relation, name, type_name, progress)
            for name, type_name in types.items()
        ]
        query = build_select(expressions, relation, names)
        options = "FORMAT parquet"
    path_sql = build_string_literal(str(path)).sql(engine.dialect)
    statement = f"COPY ({query.sql(engine.dialect)}) TO {path_sql} ({options})"
    n_rows = engine.run_cancelable(
        lambda connection: connection.execute(statement).fetchone()[0], progress
    )
    if not n_rows and path.suffix.lower() == ".csv":  # DuckDB has written an empty line.
        path.write_text(_format_csv_header(names), encoding="utf-8", newline="")
    return n_rows


def _build_parquet_expression(
    engine: DuckDBEngine,
    relation: SqlExpression,
    name: str,
    type_name: str,
    progress: ProgressCallback,
) -> SqlExpression:
    """Return the column `name`, cast if necessary to a type that Parquet stores exactly."""
    column = build_column_ref(name)
    if type_name in WIDE_INTEGER_TYPES:
        decimal = substitute_template("TRY_CAST(x AS DECIMAL(38, 0))", x=column)
        is_exact = substitute_template("COUNT(x) = COUNT(y)", x=column, y=decimal)
        query = build_select([is_exact], relation)
        if engine.fetch_frame(query, lambda _: progress(0)).iloc[0, 0]:
            return decimal
    if _INEXACT_PARQUET_TYPE_PATTERN.search(type_name):
        return substitute_template("CAST(x AS TEXT)", x=column)
    return column


def _build_csv_query(
    relation: SqlExpression, types: Mapping[str, str], names: list[str]
) -> tuple[SqlExpression, str]:
    """Return the query, in which all text is escaped, and the options of its COPY statement."""
    text_columns = [
        name
        for name, type_name in types.items()
        if EngineField.from_type_name(name, type_name, "duckdb").storage_type
        in (StorageType.TEXT, StorageType.OTHER)
    ]
    expressions = {name: build_column_ref(name) for name in types}
    expressions |= {name: _escape_formulas(expressions[name]) for name in text_columns}
    # DuckDB has no option for a byte order mark, so the header is passed as a prefix.
    header_sql = build_string_literal(_format_csv_header(names)).sql("duckdb")
    options = f"FORMAT csv, HEADER false, PREFIX {header_sql}, SUFFIX '\n'"
    if text_columns:  # Otherwise, text with a semicolon would be unquoted.
        options += f", FORCE_QUOTE ({', '.join(text_columns)})"
    return build_select(expressions.values(), relation, list(expressions)), options


def _format_csv_header(names: list[str]) -> str:
    """Return the header line, after the byte order mark that Excel needs to detect UTF-8."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(re.sub(_FORMULA_PATTERN, r"\1'\2", name) for name in names)
    return f"\N{BYTE ORDER MARK}{buffer.getvalue()}"


def _escape_formulas(expression: SqlExpression) -> SqlExpression:
    """Insert an apostrophe before text that a spreadsheet would evaluate (CSV injection)."""
    return substitute_template(
        r"CASE WHEN REGEXP_MATCHES(x, signed) THEN x "
        r"ELSE REGEXP_REPLACE(x, formula, '\1''\2', 'g') END",
        "duckdb",
        x=substitute_template("CAST(x AS TEXT)", x=expression),
        formula=build_string_literal(_FORMULA_PATTERN),
        signed=build_string_literal(_SIGNED_NUMBER_PATTERN),
    )
