"""The in-process DuckDB engine, which reads every local file and holds temporary copies."""

import copy
import glob
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, override
from uuid import uuid4

import duckdb
import pandas as pd
from sqlglot import exp

from ...core.errors import DataError
from ...core.runtime.parallel import ProgressCallback, ignore_progress
from ...data.parsing.formats import TextFormat
from ...sql.nodes import SqlExpression, build_string_literal
from ...sql.queries import build_column_ref, build_literal, build_select, substitute_template
from .base import (
    Engine,
    EngineField,
    RowBatch,
    RowKey,
    create_data_changed_error,
    summarize_error,
)

_DATABASE_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": "1GB",  # Anything larger spills to the temporary directory.
}
_SESSION_SETUP_SQL = (
    "SET TimeZone = 'UTC'; SET enable_progress_bar = true; SET enable_progress_bar_print = false;"
    "SET progress_bar_time = 0"
)
#: The message may be embedded in JSON, where its quotation marks are escaped.
_WRITE_ERROR_PATTERN = re.compile(
    r'Could not (?:write|fsync|truncate) file \\?"(?P<path>.*?)\\?"[^:]*: (?P<cause>[^"\r\n]+)'
)
#: Converts text from a server. PostgreSQL writes the era after the time, and DuckDB before it.
_PARSE_TIME_TEMPLATE = r"REGEXP_REPLACE({}, '^(\S+)(.*) BC$', '\1 (BC)\2')"
#: Matches a string literal, or else the placeholder `x`.
_PLACEHOLDER_PATTERN = re.compile(r"('[^']*')|\bx\b")
_MAX_LINEAR_KEYS = 4


class DuckDBEngine(Engine):
    """An engine backed by a private DuckDB database.

    `close()` closes the database and deletes the temporary directory. It also runs when the engine
    is garbage-collected.

    Parameters
    ----------
    paths : sequence of Path
        The input files. Queries fail if the size or modification time of one has changed.
    on_disk : bool
        Whether to store the database in the temporary directory instead of in memory.
    """

    dialect = "duckdb"
    display_name = "DuckDB"
    seconds_to_month_template = "MONTH(MAKE_TIMESTAMP(x * 1000000))"
    # EPOCH_US overflows on extreme dates. The other branch is removed when the query is planned.
    time_to_seconds_template = (
        "CASE WHEN TYPEOF(x) = 'DATE' THEN EPOCH(x) ELSE EPOCH_US(x) / 1e6 END"
    )
    #: SQL for a unique row identifier. The default works on any relation, but is single-threaded.
    row_id_expression = "ROW_NUMBER() OVER ()"
    #: Whether `row_id_expression` increases in the order of the rows.
    is_row_id_ordered = True
    _owner: Engine | None = None

    def __init__(self, paths: Sequence[Path] = (), on_disk: bool = False) -> None:
        self.paths = paths
        self._file_signatures = read_file_signatures(paths)
        self.temporary_directory = Path(tempfile.mkdtemp(prefix="infogain-"))
        # The name is random, so that it differs from that of any attached database.
        database_name = str(self.temporary_directory / uuid4().hex) if on_disk else ":memory:"
        self._database = self.create_database(database_name)
        self.close = weakref.finalize(
            self, _release_resources, self._database, self.temporary_directory
        )

    def create_database(self, name: str = ":memory:") -> Any:
        """Connect to a new DuckDB database with a separate spill directory."""
        spill_directory = tempfile.mkdtemp(dir=self.temporary_directory)
        return duckdb.connect(name, config={**_DATABASE_CONFIG, "temp_directory": spill_directory})

    def create_connection(self) -> Any:
        """Return a new connection, which `open_connection` configures and closes."""
        return self._database.cursor()

    @override
    @contextmanager
    def open_connection(self) -> Iterator[Any]:
        self._check_files_unchanged()
        try:
            with self.create_connection() as connection:
                connection.execute(_SESSION_SETUP_SQL)
                yield connection
        except duckdb.Error as error:
            self._check_files_unchanged()
            raise self._translate_error(error) from None
        self._check_files_unchanged()

    def _translate_error(self, error: Exception) -> Exception:
        """Return a `DataError`, or an `OSError` if an output file could not be written."""
        if write_match := _WRITE_ERROR_PATTERN.search(str(error)):
            cause = write_match["cause"].removesuffix("\\r\\n").rstrip(".")
            if self.temporary_directory.name not in write_match["path"]:
                return OSError(cause)
            return DataError(
                f"The temporary folder {self.temporary_directory.parent} cannot hold the rows: "
                f"{cause}. Free some space there."
            )
        if isinstance(error, duckdb.OutOfMemoryException):
            return DataError(
                "DuckDB ran out of memory, or of space in the temporary folder. Skip some columns, "
                f"or free some space. {summarize_error(error)}"
            )
        return self.create_read_error(error)

    def _check_files_unchanged(self) -> None:
        if read_file_signatures(self.paths) != self._file_signatures:
            raise create_data_changed_error()

    def create_read_error(self, error: Exception) -> DataError:
        """Return the user-facing error for a DuckDB exception."""
        return DataError(f"DuckDB could not go on. {summarize_error(error)}")

    @override
    def interrupt_query(self, connection: Any) -> None:
        connection.interrupt()

    @override
    def encode_for_transfer(self, key: SqlExpression, keys: Collection[Any]) -> SqlExpression:
        if not keys or not all(isinstance(value, str) for value in keys):
            return key
        members = list(map(build_string_literal, keys))
        return exp.Cast(this=key, to=exp.DataType(this=exp.DataType.Type.ENUM, expressions=members))

    @override
    def get_query_progress(self, connection: Any) -> float:
        return min(max(connection.query_progress() / 100, 0), 1)

    @override
    def execute_query(self, connection: Any, query: SqlExpression) -> pd.DataFrame:
        return connection.execute(query.sql(self.dialect)).df()

    @override
    def build_random_expression(self, seed: int) -> SqlExpression:
        # The inner hash only combines the row identifier with the seed; the outer one mixes bits.
        template = f"(HASH(HASH({self.row_id_expression}, x)) >> 11) * {2.0**-53}"
        return substitute_template(template, self.dialect, x=build_literal(seed))

    @override
    def parse_text(self, text_format: TextFormat, text: SqlExpression) -> SqlExpression:
        # The SQL stays verbatim, so that it is the same as for a table in memory.
        text_sql = f"({text.sql(self.dialect)})"
        sql = _PLACEHOLDER_PATTERN.sub(lambda match: match[1] or text_sql, text_format.build_sql())
        return exp.Var(this=sql)

    @override
    def build_row_position(self) -> SqlExpression:
        if self.is_row_id_ordered:
            return substitute_template(self.row_id_expression, self.dialect)
        return super().build_row_position()

    @override
    def build_row_key(self, position: SqlExpression) -> SqlExpression:
        return position

    @override
    def exclude_rows(self, row_keys: Collection[RowKey]) -> Self:
        if not row_keys:
            return self
        names = [field.name for field in self.fields]
        id_name = f"row_{uuid4().hex}"
        key_name = f"{id_name}_key"
        row_id = substitute_template(self.row_id_expression, self.dialect)
        numbered_rows = build_select(
            [*map(build_column_ref, names), row_id, self.build_row_position()],
            self.relation,
            [*names, id_name, key_name],
        )
        is_kept = exp.Var(this=_build_exclusion_sql(key_name, sorted(map(int, row_keys))))
        engine = copy.copy(self)
        engine._owner = self  # The database is closed when its first engine is collected.
        engine.relation = build_select([], numbered_rows).select("*").where(is_kept)
        engine.row_id_expression = id_name
        return engine

    def describe_relation(
        self, relation: SqlExpression, progress: ProgressCallback = ignore_progress
    ) -> dict[str, str]:
        """Return the DuckDB type of each column of `relation`, by column name."""
        select_all_sql = build_select([], relation).select("*").sql(self.dialect)
        description = self.run_cancelable(
            lambda connection: connection.execute(f"DESCRIBE {select_all_sql}").fetchall(), progress
        )
        return {name: type_name for name, type_name, *_ in description}

    def set_relation(self, relation: SqlExpression, column_names: list[str] | None = None) -> None:
        """Set `relation`, and read `fields` from its schema.

        `column_names` are the displayed names of the leading columns. Any others are internal.
        """
        self.relation = relation
        self.fields = [
            EngineField.from_type_name(name, type_name, self.dialect)
            for name, type_name in self.describe_relation(relation).items()
        ]
        if column_names is not None:
            self.column_names = column_names
            self.fields = self.fields[: len(column_names)]

    def build_file_scan(
        self, function_name: str, paths: Sequence[Path], **options: SqlExpression
    ) -> SqlExpression:
        """Return a call of a DuckDB table function, such as `read_csv`, on `paths`."""
        patterns = [build_string_literal(self._build_glob_pattern(path)) for path in paths]
        named_arguments = [
            exp.EQ(this=exp.Var(this=name), expression=value)
            for name, value in {**options, "hive_partitioning": build_literal(False)}.items()
        ]
        arguments = [exp.Array(expressions=patterns), *named_arguments]
        return exp.Table(this=exp.Anonymous(this=function_name, expressions=arguments))

    def _build_glob_pattern(self, path: Path) -> str:
        """Return a pattern that matches only `path`, because DuckDB expands every path."""
        # DuckDB splits a pattern at backslashes on every platform, and accepts only UTF-8.
        unsupported_pattern = r"[\\\ud800-\udfff]"
        if os.name == "posix" and re.search(unsupported_pattern, str(path)):
            link_directory = tempfile.mkdtemp(dir=self.temporary_directory)
            link_path = Path(link_directory, re.sub(unsupported_pattern, "_", path.name))
            link_path.symlink_to(path)
            path = link_path
        return glob.escape(str(path))

    def import_text(self, n_columns: int, batches: Iterable[RowBatch]) -> None:
        """Store the values of `batches` as text, for `convert_imported_text`."""
        columns = ", ".join(f"c{index} VARCHAR" for index in range(n_columns))
        with self.open_connection() as connection:
            # Disable type inference, so that every value is passed as text.
            connection.execute("SET pandas_analyze_sample = 0")
            connection.execute(f"CREATE TABLE imported ({columns})")
            for rows in batches:
                connection.from_df(pd.DataFrame(rows, dtype=object)).insert_into("imported")

    def convert_imported_text(self, types: Sequence[str], progress: ProgressCallback) -> None:
        """Set `relation` to the imported rows, whose columns c0, c1, ... get the DuckDB `types`.

        A column stays text if its type lacks one of its values, as DECIMAL lacks NaN.
        """
        casts = {}
        for index, type_name in enumerate(types):
            name = f"c{index}"
            is_time = type_name.startswith(("DATE", "TIMESTAMP"))
            text = _PARSE_TIME_TEMPLATE.format(name) if is_time else name
            casts[name] = f"TRY_CAST({text} AS {type_name})"

        def convert_columns(connection: Any) -> None:
            checks = ", ".join(f"COUNT({name}) = COUNT({cast})" for name, cast in casts.items())
            is_convertible = connection.execute(f"SELECT {checks} FROM imported").fetchone()
            columns = ", ".join(
                f"{cast} AS {name}" if can_convert else name
                for (name, cast), can_convert in zip(casts.items(), is_convertible, strict=True)
            )
            connection.execute(f"CREATE TABLE copied AS SELECT {columns} FROM imported")
            connection.execute("DROP TABLE imported")

        self.run_cancelable(convert_columns, progress)
        self.row_id_expression = "rowid"
        self.set_relation(exp.table_("copied"))


def _build_exclusion_sql(name: str, sorted_keys: Sequence[int]) -> str:
    """Return a binary search that is true unless the column `name` is in `sorted_keys`.

    DuckDB runs NOT IN as a linear search, or as a join that reorders the rows.
    """
    if len(sorted_keys) <= _MAX_LINEAR_KEYS:
        return " AND ".join(f"{name} <> {key}" for key in sorted_keys)
    middle = len(sorted_keys) // 2
    lower_sql = _build_exclusion_sql(name, sorted_keys[:middle])
    upper_sql = _build_exclusion_sql(name, sorted_keys[middle:])
    return f"CASE WHEN {name} < {sorted_keys[middle]} THEN {lower_sql} ELSE {upper_sql} END"


def read_file_signatures(paths: Sequence[Path]) -> list[tuple[int, int] | None]:
    """Return the size and modification time of each file, or None if it does not exist."""
    stats = (path.stat() if path.exists() else None for path in paths)
    return [stat and (stat.st_size, stat.st_mtime_ns) for stat in stats]


def _release_resources(database: Any, temporary_directory: Path) -> None:
    database.close()
    shutil.rmtree(temporary_directory, ignore_errors=True)
