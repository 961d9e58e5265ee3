"""The SQLite engine. It copies the rows into DuckDB, whose SQLite extension needs a download."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path, PurePath
from urllib.parse import quote

from ...core.errors import DataError
from ...core.runtime.parallel import ProgressCallback, scale_progress
from ...formatting.values import format_count, quote_name
from ...sql.queries import build_count_star, build_select
from .address import Address
from .base import (
    BATCH_ROWS,
    RowBatch,
    StorageType,
    create_data_changed_error,
    summarize_error,
)
from .duckdb_engine import DuckDBEngine, read_file_signatures
from .relations import resolve_relation

_LIST_TABLES_SQL = """
SELECT name, type = 'view' FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'
"""
#: The offset of the file format's read version in the header. The version is 2 in WAL mode.
_READ_VERSION_OFFSET = 19


class SQLiteEngine(DuckDBEngine):
    """Copies a table or query result from an SQLite file into a temporary DuckDB database.

    The rows are read once, so later changes to the file do not affect the engine.
    """

    display_name = "SQLite and DuckDB"

    def __init__(self, address: Address, progress: ProgressCallback) -> None:
        super().__init__(on_disk=True)
        path = Path(address.location).resolve()
        self._progress = scale_progress(progress, 0, 0.9)
        self._completed_fraction = 0.0
        self._progress_error: BaseException | None = None
        self._n_invalid_texts = 0
        signatures = read_file_signatures([path])
        # A read-only connection would create the -wal and -shm files, and cannot delete them.
        is_immutable = _is_closed_wal_database(path)
        try:
            with closing(sqlite3.connect(build_uri(path, is_immutable), uri=True)) as connection:
                connection.text_factory = self._decode_text
                connection.set_progress_handler(self._on_sqlite_progress, 100_000)
                connection.execute("BEGIN")  # All queries read the same snapshot.
                types = self._copy_rows(connection, address)
        except sqlite3.Error as error:
            read_error = DataError(
                f"{quote_name(path.name)} could not be read. SQLite: {summarize_error(error)}"
            )
            raise self._progress_error or read_error from None
        # An immutable database is read without locks, so a writer may have interfered.
        if is_immutable and read_file_signatures([path]) != signatures:
            raise create_data_changed_error()
        self.convert_imported_text(types, scale_progress(progress, 0.9, 1))
        if self._n_invalid_texts:
            self.info_messages = [
                f"Not valid UTF-8: {format_count(self._n_invalid_texts, 'cell')}. "
                r"Their unknown letters appear as codes, such as \xfc."
            ]

    def _decode_text(self, data: bytes) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError:
            self._n_invalid_texts += 1
            return data.decode(errors="backslashreplace")  # Different values stay different.

    def _on_sqlite_progress(self) -> bool:
        """Call the progress callback, and return True to abort the query if it has raised."""
        try:
            self._progress(self._completed_fraction)
        except BaseException as error:  # sqlite3 discards exceptions from a progress handler.
            self._progress_error = error
        return self._progress_error is not None

    def _copy_rows(self, connection: sqlite3.Connection, address: Address) -> list[str]:
        """Import the rows as text, and return the DuckDB type of each column."""
        is_view_by_name = dict(connection.execute(_LIST_TABLES_SQL))
        self.tables = [(name,) for name in is_view_by_name]
        relation = resolve_relation(address, self.tables, "sqlite")
        n_rows = 0  # Unknown for a view or a query, which must run only once.
        if not address.query and not is_view_by_name[relation.name]:
            count_sql = build_select([build_count_star()], relation).sql("sqlite")
            (n_rows,) = connection.execute(count_sql).fetchone()
        cursor = connection.execute(build_select([], relation).select("*").sql("sqlite"))
        self.column_names = [name for name, *_ in cursor.description]
        value_types: list[set[type]] = [set() for _ in self.column_names]

        def iter_batches() -> Iterator[RowBatch]:
            while rows := cursor.fetchmany(BATCH_ROWS):
                for column_types, values in zip(value_types, zip(*rows, strict=True), strict=True):
                    column_types.update(map(type, values))
                self._completed_fraction += len(rows) / n_rows if n_rows else 0
                self._progress(self._completed_fraction)
                yield rows

        self.import_text(len(self.column_names), iter_batches())
        return [_get_widest_type(column_types).value for column_types in value_types]


def _get_widest_type(value_types: set[type]) -> StorageType:
    """Return the type of a column with `value_types`. SQLite allows any type in any column."""
    if value_types & {str, bytes}:
        return StorageType.TEXT
    return StorageType.FLOAT if float in value_types else StorageType.INTEGER


def _is_closed_wal_database(path: Path) -> bool:
    """Return whether the database is in WAL mode, and all its content is in the main file."""
    with path.open("rb") as file:
        file.seek(_READ_VERSION_OFFSET)
        return file.read(1) == b"\x02" and not os.path.exists(f"{path}-wal")


def build_uri(path: PurePath, is_immutable: bool = False) -> str:
    """Return the read-only SQLite URI of the absolute `path`.

    `Path.as_uri` makes the server of a UNC path the URI's authority, which SQLite rejects.
    """
    uri_path = quote(os.fsencode(path.as_posix()), safe="/:")
    separator = "" if uri_path.startswith("/") else "/"  # Before a drive letter.
    return f"file://{separator}{uri_path}?mode=ro&immutable={int(is_immutable)}"
