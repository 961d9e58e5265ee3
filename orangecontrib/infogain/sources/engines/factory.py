"""Selects and creates the engine for an address."""

import zlib
from pathlib import Path

from ...core.errors import DataError
from ...core.runtime.parallel import ProgressCallback
from ...formatting.values import quote_name
from .address import CSV_SUFFIXES, FILES, PARQUET_SUFFIXES, POSTGRES, SPARK, Address
from .base import Engine
from .csv_files import CsvEngine
from .directories import list_data_files, read_partitions
from .duckdb_file import open_duckdb_file
from .local_copy import copy_relation
from .parquet import ParquetEngine
from .postgres import PostgresConnector, PostgresEngine
from .spark import SparkEngine
from .sqlite import SQLiteEngine
from .workbooks import WorkbookEngine


def create_engine(
    address: Address, password: str | None, progress: ProgressCallback, skips_title: bool = True
) -> Engine:
    """Open `address` with the matching engine.

    Only PostgreSQL uses `password`. Unless `skips_title`, a file's first row is its header.
    """
    connector = PostgresConnector(address.location, password)
    del password  # Orange's error report prints local variables.
    if address.source_type in (POSTGRES, SPARK):
        engine = (
            PostgresEngine(address, connector, progress)
            if address.source_type == POSTGRES
            else SparkEngine(address, progress)
        )
        return engine if engine.is_deterministic else copy_relation(engine, progress)
    try:
        return _create_local_engine(address, skips_title, progress)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        location = getattr(error, "filename", None) or address.location
        raise DataError(f"{quote_name(str(location))} cannot be opened: {cause}.") from None


def _create_local_engine(address: Address, skips_title: bool, progress: ProgressCallback) -> Engine:
    path = Path(address.location)
    if address.source_type == FILES and (
        address.query or (address.table and not address.is_workbook)
    ):
        raise DataError(
            "A table or a query can be chosen only in a database, and a sheet only in a workbook. "
            "Leave it out."
        )
    if path.is_dir():
        return _create_directory_engine(path, skips_title, progress)
    with path.open("rb") as file:
        magic_bytes = file.read(16)
    is_sqlite = magic_bytes.startswith(b"SQLite format 3")
    if is_sqlite or magic_bytes[8:12] == b"DUCK":
        # `Address.requires_consent` checks only the suffix, so a database must not bypass it.
        if address.source_type == FILES:
            raise DataError(
                f"{quote_name(path.name)} is a database. Give it a name that ends in .db."
            )
        return SQLiteEngine(address, progress) if is_sqlite else open_duckdb_file(address, progress)
    if address.is_workbook:
        return WorkbookEngine(path, address.table, skips_title, progress)
    if magic_bytes.startswith(b"PAR1") or path.name.lower().endswith(PARQUET_SUFFIXES):
        return ParquetEngine([path], {}, progress)
    if path.name.lower().endswith(CSV_SUFFIXES):
        return CsvEngine([path], {}, skips_title, progress)
    raise DataError(
        f"{quote_name(path.name)} is not a CSV, Excel, Parquet, DuckDB or SQLite file. "
        "Try the File widget."
    )


def _create_directory_engine(
    directory: Path, skips_title: bool, progress: ProgressCallback
) -> Engine:
    paths = list_data_files(directory)
    partitions = read_partitions(directory, paths)
    if paths[0].name.lower().endswith(PARQUET_SUFFIXES):
        return ParquetEngine(paths, partitions, progress)
    return CsvEngine(paths, partitions, skips_title, progress)
