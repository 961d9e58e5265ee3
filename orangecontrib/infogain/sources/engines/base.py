"""The `Engine` base class, which describes one table and runs cancelable queries on it."""

import copy
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from enum import Enum
from importlib import import_module
from typing import Any, NamedTuple, Self

import pandas as pd
from sqlglot import exp
from sqlglot.errors import SqlglotError

from ...core.errors import DataError
from ...core.runtime.parallel import ProgressCallback
from ...data.parsing.formats import TextFormat
from ...data.repair_log import Repair
from ...sql.nodes import SqlExpression
from ...sql.queries import build_column_ref, build_in_predicate, build_select, substitute_template
from .format_translation import translate_format

type RowBatch = Sequence[Sequence[Any]]
#: A value of `Engine.build_row_key`.
type RowKey = int | str

BATCH_ROWS = 20_000
_POLL_SECONDS = 0.05
_MD5_LENGTH = 32
_MAX_DUCKDB_DECIMAL_PRECISION = 38
#: DuckDB's integer types that numpy and Parquet lack.
WIDE_INTEGER_TYPES = ("HUGEINT", "UHUGEINT")
#: Under another collation, GROUP BY and IN may treat different strings as equal.
BINARY_COLLATION_TEMPLATE = 'x COLLATE "C"'


class StorageType(Enum):
    """The type of a column in the engine. The values are the corresponding DuckDB types."""

    TEXT = "VARCHAR"
    INTEGER = "BIGINT"
    FLOAT = "DOUBLE"
    DECIMAL = "DECIMAL"
    BOOLEAN = "BOOLEAN"
    DATE = "DATE"
    TIMESTAMP = "TIMESTAMP"
    TIMESTAMP_TZ = "TIMESTAMPTZ"
    OTHER = "OTHER"  # Cast to text when read.


class EngineField(NamedTuple):
    """A column as the engine stores it.

    Attributes
    ----------
    name : str
        The column name in the engine, which may differ from the displayed name.
    storage_type : StorageType
        The family of the column's SQL type.
    duckdb_type : str
        A DuckDB type that represents the values losslessly.
    read_expression : SqlExpression or None
        The expression that reads the column, if a plain reference is not enough.
    """

    name: str
    storage_type: StorageType
    duckdb_type: str
    read_expression: SqlExpression | None = None

    @classmethod
    def from_type_name(cls, name: str, type_name: str, dialect: str) -> Self:
        """Create the field of a column whose SQL type in `dialect` is `type_name`."""
        try:
            data_type = exp.DataType.build(type_name, dialect=dialect, udt=True)
        except SqlglotError:
            data_type = exp.DataType.build("unknown")
        storage_type = _get_storage_type(data_type)
        duckdb_type = _get_duckdb_type(data_type, storage_type)
        return cls(name=name, storage_type=storage_type, duckdb_type=duckdb_type)

    @property
    def column_ref(self) -> SqlExpression:
        """A new SQL expression that reads the column."""
        if self.read_expression is None:
            return build_column_ref(self.name)
        return self.read_expression.copy()

    def with_template(self, template: str, dialect: str) -> Self:
        """Return a field that is read as `template`, with the current expression for `x`."""
        expression = substitute_template(template, dialect, x=self.column_ref)
        return self._replace(read_expression=expression)


def _get_duckdb_type(data_type: exp.DataType, storage_type: StorageType) -> str:
    if storage_type is StorageType.DECIMAL and data_type.expressions:
        precision, scale, *_ = [*(int(part.name) for part in data_type.expressions), 0]
        # PostgreSQL also allows a scale that is negative or exceeds the precision.
        if 0 <= scale <= precision <= _MAX_DUCKDB_DECIMAL_PRECISION:
            return f"DECIMAL({precision}, {scale})"
    if storage_type in (StorageType.DECIMAL, StorageType.OTHER):
        return StorageType.TEXT.value
    if data_type.is_type(exp.DataType.Type.FLOAT):
        return "FLOAT"
    if data_type.is_type(exp.DataType.Type.INT128, exp.DataType.Type.UINT128):
        return "HUGEINT" if data_type.is_type(exp.DataType.Type.INT128) else "UHUGEINT"
    return storage_type.value


def _get_storage_type(data_type: exp.DataType) -> StorageType:
    sql_types_by_storage_type = {
        StorageType.TEXT: ("text", "varchar"),
        StorageType.INTEGER: exp.DataType.INTEGER_TYPES
        - {exp.DataType.Type.BIT, exp.DataType.Type.BIGNUM},
        StorageType.FLOAT: exp.DataType.FLOAT_TYPES,
        StorageType.DECIMAL: ("decimal",),
        StorageType.BOOLEAN: ("boolean",),
        StorageType.DATE: ("date",),
        StorageType.TIMESTAMP: (
            "timestamp",
            "timestampntz",
            "timestamp_s",
            "timestamp_ms",
            "timestamp_ns",
        ),
        StorageType.TIMESTAMP_TZ: ("timestamptz", "timestampltz"),
    }
    for storage_type, sql_types in sql_types_by_storage_type.items():
        if data_type.is_type(*sql_types):
            return storage_type
    return StorageType.OTHER


class Engine:
    """Runs queries on one table. Thread-safe, because each query opens a separate connection.

    Attributes
    ----------
    dialect : str
        The sqlglot dialect of the queries.
    display_name : str
        The name of the engine in messages.
    text_to_number_template, text_to_time_template, time_to_seconds_template : str
        SQL templates that convert the value `x`. Unparsable text yields NULL.
    seconds_to_month_template : str
        The month, from 1, of the whole number `x` of seconds since the epoch.
    decimal_to_number_template : str
        Converts a decimal, which may be outside the range of a double.
    row_position_expression : str
        SQL for an integer that increases in the order in which `relation` is scanned.
    relation : SqlExpression
        The table or subquery to read.
    is_deterministic : bool
        Whether `relation` has the same rows in every query, as long as the data is unchanged.
    fields : list of EngineField
        The columns of `relation`.
    column_names : list of str or None
        The displayed column names, if they differ from those of `fields`.
    file_traits : collection of str
        The traits of the file that bear on the reading of its numbers, for `infer_readings`.
    is_report : bool
        Whether the rows are the lines of a CSV file or a sheet, which often has more than data.
    repairs : sequence of Repair
        The rows above the header that were left out.
    sheet_name : str or None
        The sheet that was read, if the file is a workbook.
    info_messages : sequence of str
        Messages for the user about how the data was parsed.
    tables : sequence of tuple of str
        The tables of the database, each as (schema, name) or (name,), or the sheets.
    """

    dialect: str
    display_name: str
    text_to_number_template = "TRY_CAST(x AS DOUBLE)"
    text_to_time_template: str
    time_to_seconds_template: str
    seconds_to_month_template: str
    decimal_to_number_template = "CAST(x AS DOUBLE)"
    row_position_expression = "ROW_NUMBER() OVER ()"

    relation: SqlExpression
    is_deterministic = True
    fields: list[EngineField]
    column_names: list[str] | None = None
    file_traits: Collection[str] = ()
    is_report = False
    repairs: Sequence[Repair] = ()
    sheet_name: str | None = None
    info_messages: Sequence[str] = ()
    tables: Sequence[tuple[str, ...]] = ()

    def open_connection(self) -> AbstractContextManager[Any]:
        """Return a context manager that yields a connection and maps its errors to `DataError`."""
        raise NotImplementedError

    def interrupt_query(self, connection: Any) -> None:
        """Cancel the query that another thread is running on `connection`."""
        raise NotImplementedError

    def iter_batches(self, connection: Any, query: SqlExpression) -> Iterator[RowBatch]:
        """Yield the result of `query` in batches of at most `BATCH_ROWS` rows."""
        raise NotImplementedError

    def build_random_expression(self, seed: int) -> SqlExpression:
        """Return a pseudorandom number in [0, 1) per row of `relation`, determined by `seed`."""
        raise NotImplementedError

    def encode_for_transfer(self, key: SqlExpression, keys: Collection[Any]) -> SqlExpression:
        """Cast `key`, whose values are all in `keys`, to the type that is fastest to fetch."""
        return key

    def prevent_inlining(self, query: exp.Select) -> exp.Select:
        """Return a subquery whose expressions are evaluated once per row, not once per use."""
        return query

    def get_query_progress(self, connection: Any) -> float:
        """Return the completed fraction of the running query, or 0 if it is unknown."""
        return 0.0

    def execute_query(self, connection: Any, query: SqlExpression) -> pd.DataFrame:
        """Run `query` on `connection` in the calling thread and return all its rows."""
        rows = [row for batch in self.iter_batches(connection, query) for row in batch]
        return pd.DataFrame(rows, columns=query.named_selects, dtype=object)

    def execute_tail_query(
        self, connection: Any, query: exp.Select, offset: int, limit: int
    ) -> pd.DataFrame:
        """Return the last `limit` rows of a `build_select` query, which follow `offset` others."""
        # The offset is in a subquery, so that the skipped rows are not converted.
        rows = build_select([], query.args["from_"].this).select("*").limit(limit).offset(offset)
        return self.execute_query(connection, build_select([], rows).select(*query.expressions))

    def fetch_frame(self, query: SqlExpression, progress: ProgressCallback) -> pd.DataFrame:
        """Run `query` on a new connection and return all its rows. `progress` can cancel it."""
        return self.run_cancelable(
            lambda connection: self.execute_query(connection, query), progress
        )

    def run_cancelable[T](self, task: Callable[[Any], T], progress: ProgressCallback) -> T:
        """Call `task` with a new connection in a worker thread and return its result.

        `progress` is polled in the calling thread. If it raises, the query is interrupted.
        """
        progress(0)
        with (
            self.open_connection() as connection,
            ThreadPoolExecutor(1, "infogain-query") as executor,
        ):
            future = executor.submit(task, connection)
            try:
                while wait([future], _POLL_SECONDS).not_done:
                    progress(self.get_query_progress(connection))
            finally:
                # Retry, because an interrupt has no effect before the query has started.
                while not future.done():
                    self.interrupt_query(connection)
                    wait([future], _POLL_SECONDS)
            return future.result()

    def parse_text(self, text_format: TextFormat, text: SqlExpression) -> SqlExpression | None:
        """Return the value of `text` in `text_format`; None if the engine has no exact SQL."""
        return translate_format(
            text_format,
            text,
            lambda number: self.apply_template(self.text_to_number_template, number),
            lambda time: self.apply_template(
                self.time_to_seconds_template, self.apply_template(self.text_to_time_template, time)
            ),
        )

    def build_row_position(self) -> SqlExpression:
        """Return `row_position_expression` as a syntax tree."""
        return substitute_template(self.row_position_expression, self.dialect)

    def build_row_key(self, position: SqlExpression) -> SqlExpression:
        """Return the value by which `exclude_rows` identifies the row at `position`.

        A server's parallel scans have no fixed order, so the default depends only on the cells: it
        is their digest, followed by the first cell.
        """
        texts = self._build_cell_texts()
        template = "MD5(CAST(cells AS TEXT)) || x"
        return substitute_template(template, cells=exp.Array(expressions=texts), x=texts[0])

    def exclude_rows(self, row_keys: Collection[RowKey]) -> Self:
        """Return an engine whose relation lacks the rows whose `build_row_key` is in `row_keys`."""
        if not row_keys:
            return self
        keys = sorted(set(map(str, row_keys)))
        first_cells = sorted({key[_MD5_LENGTH:] for key in keys})
        # The test of the first cell avoids computing the digest of every row.
        is_kept = substitute_template(
            "CASE WHEN is_candidate THEN NOT is_excluded ELSE TRUE END",
            is_candidate=build_in_predicate(self._build_cell_texts()[0], first_cells),
            is_excluded=build_in_predicate(exp.paren(self.build_row_key(exp.null())), keys),
        )
        engine = copy.copy(self)
        engine.relation = build_select([], self.relation).select("*").where(is_kept)
        return engine

    def _build_cell_texts(self) -> list[SqlExpression]:
        template = "COALESCE(CAST(x AS TEXT), '')"
        return [substitute_template(template, x=field.column_ref) for field in self.fields]

    def apply_template(self, template: str, expression: SqlExpression) -> SqlExpression:
        """Parse `template` in the engine's dialect and substitute `expression` for `x`."""
        return substitute_template(template, self.dialect, x=expression)


def import_driver(module_name: str, display_name: str, requirement: str) -> Any:
    """Import an optional driver, or raise a `DataError` with the pip command for `requirement`."""
    try:
        return import_module(module_name)
    except ImportError:
        raise DataError(
            f'{display_name} needs a driver. Install it with: python -m pip install "{requirement}"'
        ) from None


def summarize_error(error: BaseException) -> str:
    """Return the first line of the error message, truncated and ending with a period."""
    first_line = str(error).strip().partition("\n")[0]
    return first_line[:300].rstrip(".") + "."


def create_data_changed_error() -> DataError:
    """Return the error for data that was modified after the source was opened."""
    return DataError(
        "The data has changed since it was opened, so the counts would not add up. Open it again. "
        "If it changes all the time, use a copy, or a query for a period that is over."
    )
