"""Creates a `Source` from a path or a server URL."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..core.errors import DataError, validate_choice
from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..data.options import DataOptions
from ..data.repair_log import format_question_warning
from ..formatting.values import quote_name
from .column_types import COLUMN_TYPES, FEATURE
from .engines.address import Address
from .engines.factory import create_engine
from .engines.locations import split_password
from .schema import MAX_CELLS, ResultCache, is_title_skipped
from .source import Source


def open_source(
    location: str | os.PathLike[str],
    target: str | None = None,
    table: str | None = None,
    query: str | None = None,
    *,
    types: Mapping[str, str] | None = None,
    roles: Mapping[str, str] | None = None,
    repair: bool = True,
    read_as: Mapping[str, str] | None = None,
    keep_rows: Sequence[str] = (),
    password: str | None = None,
    seed: int = 0,
    most_cells: int = MAX_CELLS,
    progress: ProgressCallback = ignore_progress,
) -> Source:
    """Open a file, a directory or a database table without loading it into memory.

    Parameters
    ----------
    location : str or path-like
        A CSV or Parquet file, a directory of them, an Excel, DuckDB or SQLite file, or a server
        URL such as ``postgresql://user@host/database`` or ``spark://host:7077``.
    target : str, optional
        The name of the target column.
    table : str, optional
        The database table or the workbook's sheet to read. Mutually exclusive with `query`.
    query : str, optional
        A SELECT statement to read instead of a table.
    types : mapping of str to str, optional
        By column name: "categorical", "numeric", "time" or "text". The other columns' types are
        inferred from all their cells.
    roles : mapping of str to str, optional
        By column name: "feature" (the default), "meta" or "skip".
    repair : bool, default=True
        Whether to read formatted numbers, dates and blanks, and leave out rows that are not data.
    read_as : mapping of str to str, optional
        By column name: "decimal_point", "decimal_comma", "day_first", "month_first", "year_first",
        or "as_is" for no repair.
    keep_rows : sequence of str, optional
        The types of rows that are not left out: "title", "headers", "totals" or "notes".
    password : str, optional
        The server password. It takes precedence over a password in `location`.
    seed : int, default=0
        The random seed for sampling.
    most_cells : int, default=10_000_000
        The maximum product of rows and used columns for which all rows are loaded. A larger table
        is sampled.
    progress : callable, optional
        Receives the completed fraction, and may raise to cancel.

    Returns
    -------
    Source
        A handle that `rank` and `ID3Learner` accept in place of a table.

    Raises
    ------
    DataError
        If the data cannot be read, or a column cannot have the requested type or role.

    Warns
    -----
    UserWarning
        For each feature column of numbers or dates that cannot be parsed as such.
    """
    public_location, url_password = split_password(os.fspath(location).strip())
    types = types or {}
    roles = roles or {}
    for name, requested_type in types.items():
        validate_choice(f"The type of {quote_name(name)}", requested_type, COLUMN_TYPES)
    if table and query:
        raise DataError("Give a table or a query, not both.")
    address = Address(location=public_location, table=table or None, query=query or None)
    options = DataOptions.from_keywords(repair=repair, read_as=read_as or {}, keep_rows=keep_rows)
    source = open_address(address, password or url_password, types, progress, options)
    for name, _ in options.read_as:
        source.get_column(name)  # Raises if the name is unknown.
    for name, requested_type in types.items():
        column = source.get_column(name)
        if column.type != requested_type:
            raise DataError(
                f"{quote_name(name)} cannot be {requested_type}. {column.type_note} "
                "Give it another type."
            )
    for column in source.columns:
        message = format_question_warning(column.question) if column.question else column.warning
        if message and roles.get(column.name, FEATURE) == FEATURE:
            warnings.warn(message, stacklevel=2)
    source = replace(source, seed=seed, max_cells=most_cells)
    return source.with_roles(roles).with_target(target)


def open_address(
    address: Address,
    password: str | None,
    types: Mapping[str, str],
    progress: ProgressCallback,
    options: DataOptions,
) -> Source:
    """Open `address` and infer the column types that `types` does not specify.

    Unknown column names in `types` are ignored, because a saved workflow may predate the table.
    """
    if not address.is_server:
        address = replace(address, location=str(Path(address.location).expanduser().absolute()))
    skips_title = is_title_skipped(address, options)
    engine = create_engine(address, password, scale_progress(progress, 0, 0.4), skips_title)
    untyped_source = Source(
        address=replace(address, table=engine.sheet_name or address.table),
        columns=(),
        n_rows=0,
        options=options,
        _engine=ResultCache({skips_title: engine}),
    )
    return untyped_source.with_types(types, scale_progress(progress, 0.4, 1))
