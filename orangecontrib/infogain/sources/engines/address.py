"""The address of a table. It never contains a password, so it is safe to save and display."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from urllib.parse import urlsplit

from ...core.errors import DataError

# The values of `Address.source_type`.
POSTGRES = "postgres"
SPARK = "spark"
DATABASE_FILE = "database file"
FILES = "files"

DATABASE_SUFFIXES = (".duckdb", ".ddb", ".db", ".sqlite", ".sqlite3")
CSV_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz")
PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls")

_SOURCE_TYPE_BY_SCHEME = {"postgresql": POSTGRES, "postgres": POSTGRES, "spark": SPARK}
_SCHEME_PATTERN = re.compile(r"[a-z][a-z0-9+:]+(?=://)|spark(?=:$)", re.IGNORECASE)
URL_EXAMPLES = "postgresql://user@host/database or spark://host:7077"


class TableNotSelectedError(DataError):
    """The address does not identify exactly one table; `tables` lists the available names."""

    def __init__(self, message: str, tables: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.tables = list(tables)


@dataclass(frozen=True)
class Address:
    """A file, a directory, or a table or query in a database.

    Attributes
    ----------
    location : str
        A path, or a server URL without a password.
    table : str or None
        The table name, optionally qualified by its schema, or the name of a workbook's sheet.
    query : str or None
        A SELECT statement to read instead of a table.
    """

    location: str
    table: str | None = None
    query: str | None = None

    @property
    def source_type(self) -> str:
        """`POSTGRES`, `SPARK`, `DATABASE_FILE` or `FILES`. An unknown scheme raises `DataError`."""
        match = _SCHEME_PATTERN.match(self.location)
        if not match:
            return DATABASE_FILE if self.location.lower().endswith(DATABASE_SUFFIXES) else FILES
        scheme = match[0]
        if scheme.lower() not in _SOURCE_TYPE_BY_SCHEME:
            raise DataError(
                f"Addresses that begin with {scheme}:// cannot be opened. Choose a file or a "
                f"folder, or write {URL_EXAMPLES}."
            )
        return _SOURCE_TYPE_BY_SCHEME[scheme.lower()]

    @property
    def is_server(self) -> bool:
        """Whether `location` is a URL rather than a path."""
        return bool(_SCHEME_PATTERN.match(self.location))

    @property
    def is_workbook(self) -> bool:
        """Whether `location` is the path of an Excel file."""
        return not self.is_server and self.location.lower().endswith(WORKBOOK_SUFFIXES)

    @property
    def requires_consent(self) -> bool:
        """Whether opening the address may contact a server or run a query, such as a view."""
        is_unc_path = PureWindowsPath(self.location).drive.startswith("\\\\")
        return self.is_server or is_unc_path or self.source_type != FILES or bool(self.query)

    @property
    def name(self) -> str:
        """The display name: that of the database table, the database or the file."""
        if self.table and not self.is_workbook:
            return self.table
        if self.is_server:
            return urlsplit(self.location).path.strip("/") or "query"
        return Path(self.location.removesuffix(".gz")).stem
