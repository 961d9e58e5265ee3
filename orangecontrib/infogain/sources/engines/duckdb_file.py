"""Reads a table, a view or a query from a DuckDB database file."""

from pathlib import Path
from typing import Any, override
from uuid import uuid4

from sqlglot import exp

from ...core.errors import DataError
from ...core.runtime.parallel import ProgressCallback
from ...formatting.values import quote_name
from ...sql.nodes import SqlExpression, build_string_literal
from ...sql.queries import build_select
from .address import Address
from .base import BINARY_COLLATION_TEMPLATE, StorageType, summarize_error
from .duckdb_engine import DuckDBEngine
from .duckdb_plans import RowOrder, find_row_order
from .relations import rename_columns_by_position, resolve_relation

_LIST_TABLES_SQL = (
    "SELECT table_schema, table_name FROM information_schema.tables "
    "WHERE table_catalog = current_database()"
)


class DuckDBFileEngine(DuckDBEngine):
    """Reads a DuckDB file. It is attached per query, so other processes can write in between."""

    def __init__(self, path: Path) -> None:
        # Committed changes stay in the write-ahead log until the next checkpoint.
        super().__init__([path, Path(f"{path}.wal"), Path(f"{path.resolve()}.wal")])

    @override
    def create_connection(self) -> Any:
        connection = self.create_database()
        # Replace the default catalog, whose name conflicts with that of a file memory.duckdb.
        catalog = f'"{uuid4().hex}"'
        connection.execute(f"ATTACH ':memory:' AS {catalog}; USE {catalog}; DETACH memory")
        _attach_database(connection, self.paths[0])
        return connection

    @override
    def create_read_error(self, error: Exception) -> DataError:
        name = quote_name(self.paths[0].name)
        return DataError(f"{name} could not be read. {summarize_error(error)}")


def open_duckdb_file(address: Address, progress: ProgressCallback) -> DuckDBEngine:
    """Return an engine for the table, view or query of `address`.

    Unless it only filters a table, it is run once and copied, because its rows or their order may
    differ between runs.
    """
    path = Path(address.location)
    engine: DuckDBEngine = DuckDBFileEngine(path)
    tables = engine.run_cancelable(
        lambda connection: connection.execute(_LIST_TABLES_SQL).fetchall(), progress
    )
    relation = resolve_relation(address, tables, engine.dialect)
    select_all_sql = build_select([], relation).select("*").sql(engine.dialect)
    row_order = engine.run_cancelable(
        lambda connection: find_row_order(connection, select_all_sql), progress
    )
    if row_order is RowOrder.TABLE_SCAN:
        engine.set_relation(relation)
    else:
        types = engine.describe_relation(relation, progress)
        engine.close()
        engine = _copy_relation(path, relation, types, row_order, progress)
    engine.tables = tables
    engine.fields = [
        field.with_template(BINARY_COLLATION_TEMPLATE, engine.dialect)
        if field.storage_type is StorageType.TEXT
        else field
        for field in engine.fields
    ]
    return engine


def _attach_database(connection: Any, path: Path) -> str:
    """Attach `path` read-only as the default catalog, and return the catalog's quoted name."""
    path_sql = build_string_literal(str(path)).sql("duckdb")
    # Without an alias, the catalog has the name by which queries and views refer to it.
    connection.execute(f"ATTACH {path_sql} (TYPE duckdb, READ_ONLY)")
    (name,) = connection.execute(
        "SELECT database_name FROM duckdb_databases() WHERE readonly AND NOT internal"
    ).fetchone()
    catalog = exp.to_identifier(name, quoted=True).sql("duckdb")
    connection.execute(f"USE {catalog}.main")
    return catalog


def _copy_relation(
    path: Path,
    relation: SqlExpression,
    types: dict[str, str],
    row_order: RowOrder,
    progress: ProgressCallback,
) -> DuckDBEngine:
    """Copy `relation`, whose columns have `types`, with reproducible row identifiers."""
    engine = DuckDBEngine(on_disk=True)
    engine.row_id_expression = "rowid"
    query_sql = rename_columns_by_position(relation, len(types)).sql(engine.dialect)
    sort_keys = ", ".join(
        f'c{index} COLLATE "C"' if type_name == "VARCHAR" else f"c{index}"
        for index, type_name in enumerate(types.values())
    )
    if row_order is RowOrder.ARBITRARY:
        query_sql += f" ORDER BY {sort_keys}"
    elif row_order is RowOrder.SORT:
        # Keep the requested order. It may have ties, so it cannot identify the rows.
        engine.row_id_expression = "row_id"
        engine.is_row_id_ordered = False
        query_sql = (
            f"SELECT * EXCLUDE (position), ROW_NUMBER() OVER (ORDER BY {sort_keys}) AS row_id "
            f"FROM (SELECT *, ROW_NUMBER() OVER () AS position FROM ({query_sql})) "
            "ORDER BY position"
        )

    def copy_rows(connection: Any) -> None:
        (local_catalog,) = connection.execute("SELECT current_database()").fetchone()
        catalog = _attach_database(connection, path)
        connection.execute(f'CREATE TABLE "{local_catalog}".main.copied AS {query_sql}')
        connection.execute(f'USE "{local_catalog}"; DETACH {catalog}')

    engine.run_cancelable(copy_rows, progress)
    engine.set_relation(exp.table_("copied"), list(types))
    return engine
