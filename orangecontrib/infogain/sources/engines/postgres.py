"""The PostgreSQL engine, based on psycopg."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, override

from sqlglot import exp

from ...core.errors import DataError
from ...core.runtime.parallel import ProgressCallback
from ...formatting.values import format_list, quote_name
from ...sql.nodes import SqlExpression
from ...sql.queries import build_column_ref, build_select, substitute_template
from . import postgres_types
from .address import Address
from .base import BATCH_ROWS, Engine, RowBatch, import_driver, summarize_error
from .postgres_plans import check_query_plan
from .relations import rename_columns_by_position, resolve_relation

_LIST_TABLES_SQL = """
SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND has_any_column_privilege(c.oid, 'SELECT')
AND n.nspname NOT IN ('pg_catalog', 'information_schema')
"""
_LIST_COLUMNS_SQL = """
SELECT attname, has_column_privilege(attrelid, attnum, 'SELECT') FROM pg_attribute
WHERE attrelid = CAST(%s AS regclass) AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
# Without synchronized scans, every scan starts at the first row, so samples are reproducible.
_SESSION_SETUP_SQL = (
    "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL extra_float_digits = 3;"
    "SET LOCAL standard_conforming_strings = on; SET LOCAL synchronize_seqscans = off"
)


def _import_psycopg() -> Any:
    return import_driver("psycopg", "PostgreSQL", "psycopg[binary]")


class PostgresConnector:
    """Opens connections, and keeps the password out of the local variables of any traceback."""

    def __init__(self, location: str, password: str | None) -> None:
        self._location = location
        self._password = password

    def open_connection(self) -> Any:
        """Return a new psycopg connection, or raise a `DataError` without a chained exception."""
        psycopg = _import_psycopg()
        try:
            return psycopg.connect(
                self._location,
                password=self._password,
                connect_timeout=10,
                keepalives_idle=30,
                client_encoding="UTF8",
            )
        except Exception as error:  # Whatever its type, its frames in psycopg hold the password.
            cause = summarize_error(error)
        # Raised outside the handler, because `from None` would keep the error in `__context__`.
        raise DataError(
            "Could not connect to PostgreSQL. Check the address, the user and the password. "
            f"It said: {cause}"
        )


class PostgresEngine(Engine):
    """Runs every query in a read-only transaction on a new connection."""

    dialect = "postgres"
    display_name = "PostgreSQL"
    text_to_number_template = postgres_types.TEXT_TO_NUMBER_TEMPLATE
    text_to_time_template = postgres_types.TEXT_TO_TIME_TEMPLATE
    time_to_seconds_template = "CAST(EXTRACT(EPOCH FROM x) AS DOUBLE PRECISION)"
    seconds_to_month_template = "CAST(EXTRACT(MONTH FROM TO_TIMESTAMP(x)) AS INT)"
    decimal_to_number_template = postgres_types.DECIMAL_TO_NUMBER_TEMPLATE

    def __init__(
        self, address: Address, connector: PostgresConnector, progress: ProgressCallback
    ) -> None:
        self._psycopg = _import_psycopg()
        self._connector = connector
        self.run_cancelable(lambda connection: self._load_schema(connection, address), progress)

    def _load_schema(self, connection: Any, address: Address) -> None:
        self.tables = connection.execute(_LIST_TABLES_SQL).fetchall()
        self.relation = resolve_relation(address, self.tables, self.dialect)
        if not address.query:
            self._omit_forbidden_columns(connection)
        select_all = build_select([], self.relation).select("*")
        self.is_deterministic = check_query_plan(connection, select_all.sql(self.dialect))
        description = connection.execute(select_all.limit(0).sql(self.dialect)).description
        if not description:
            raise DataError("The data has no columns. Check the table or the query.")
        field_names = self.column_names = [column.name for column in description]
        if address.query:
            self.relation = rename_columns_by_position(self.relation, len(description))
            field_names = [f"c{index}" for index in range(len(description))]
        server_encoding = connection.info.parameter_status("server_encoding")
        self.fields = [
            postgres_types.create_field(name, column.type_display, server_encoding)
            for name, column in zip(field_names, description, strict=True)
        ]

    def _omit_forbidden_columns(self, connection: Any) -> None:
        """Restrict `relation`, which is a table, to the columns that the user may read."""
        rows = connection.execute(_LIST_COLUMNS_SQL, [self.relation.sql(self.dialect)]).fetchall()
        if forbidden_names := [quote_name(name) for name, is_readable in rows if not is_readable]:
            names = [name for name, is_readable in rows if is_readable]
            self.relation = build_select(map(build_column_ref, names), self.relation, names)
            self.info_messages = [
                f"Left out, since your account has no access: {format_list(forbidden_names)}."
            ]

    @override
    @contextmanager
    def open_connection(self) -> Iterator[Any]:
        message = "PostgreSQL could not run the query."
        try:
            with closing(self._connector.open_connection()) as connection:  # Never committed.
                connection.read_only = True
                try:
                    connection.execute(_SESSION_SETUP_SQL)
                    yield connection
                finally:
                    if connection.broken:
                        message = "The connection to PostgreSQL was lost. Try again."
        except self._psycopg.Error as error:
            raise DataError(f"{message} It said: {summarize_error(error)}") from None

    @override
    def interrupt_query(self, connection: Any) -> None:
        with suppress(self._psycopg.Error):  # The connection may already be lost.
            connection.cancel_safe(timeout=5)

    @override
    def iter_batches(self, connection: Any, query: SqlExpression) -> Iterator[RowBatch]:
        windows = query.find_all(exp.Window)
        has_row_positions = any(not window.args.get("partition_by") for window in windows)
        if has_row_positions or not query.find(exp.AggFunc):
            # Parallel workers deliver rows in an arbitrary order, on which the result would depend.
            connection.execute("SET LOCAL max_parallel_workers_per_gather = 0")
        # Stream the result, because a server-side cursor would disable parallel query plans.
        rows = connection.cursor().stream(query.sql(self.dialect))
        with closing(rows):
            while batch := [row for _, row in zip(range(BATCH_ROWS), rows, strict=False)]:
                yield batch

    @override
    def prevent_inlining(self, query: exp.Select) -> exp.Select:
        # That also prevents parallel aggregation, so it is faster only if text is parsed.
        parses_text = query.find(exp.RegexpLike) is not None
        return query.offset(0) if parses_text else query

    @override
    def build_random_expression(self, seed: int) -> SqlExpression:
        # The subquery is evaluated once, before the first call of RANDOM().
        template = "CASE WHEN (SELECT CAST(SETSEED(x) AS TEXT)) = '' THEN RANDOM() END"
        return substitute_template(template, self.dialect, x=exp.convert(seed % 2**31 / 2**31))
