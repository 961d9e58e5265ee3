"""Copies rows from a server into a temporary DuckDB database."""

from collections.abc import Iterator, Sequence
from threading import Event
from typing import Any

from ...core.runtime.parallel import ProgressCallback, scale_progress
from ...sql.nodes import SqlExpression
from ...sql.queries import build_column_ref, build_select, substitute_template
from .base import Engine, RowBatch, StorageType
from .duckdb_engine import DuckDBEngine


def copy_query_result(
    engine: Engine,
    query: SqlExpression,
    types: Sequence[str],
    n_rows: int | None,
    progress: ProgressCallback,
) -> DuckDBEngine:
    """Stream the result of `query` into a new engine, as the columns c0, c1, ...

    Parameters
    ----------
    engine : Engine
        The server that runs `query`.
    query : SqlExpression
        The rows to copy.
    types : sequence of str
        The DuckDB type of each column. A column with a value that its type lacks stays text.
    n_rows : int or None
        The expected row count, for progress, or None if it is unknown.
    progress : callable
        Receives the completed fraction, and may raise to cancel.

    Returns
    -------
    DuckDBEngine
    """
    text_expressions = [
        substitute_template("CAST(x AS TEXT)", x=build_column_ref(name))
        for name in query.named_selects
    ]
    text_query = build_select(text_expressions, query)
    local_engine = DuckDBEngine(on_disk=True)
    n_copied = 0
    cancel_event = Event()

    def iter_batches(connection: Any) -> Iterator[RowBatch]:
        nonlocal n_copied
        for rows in engine.iter_batches(connection, text_query):
            if cancel_event.is_set():
                return
            n_copied += len(rows)
            yield rows

    def report_progress(_query_fraction: float) -> None:
        try:
            progress(0.9 * min(n_copied / n_rows, 1) if n_rows else 0)
        except BaseException:
            # Interrupting is not enough: the query may have finished with rows still in transit.
            cancel_event.set()
            raise

    engine.run_cancelable(
        lambda connection: local_engine.import_text(len(types), iter_batches(connection)),
        report_progress,
    )
    local_engine.convert_imported_text(types, scale_progress(progress, 0.9, 1))
    return local_engine


def copy_relation(engine: Engine, progress: ProgressCallback) -> DuckDBEngine:
    """Read the relation of `engine` once, and return an equivalent engine for the copy."""
    query = build_select([field.column_ref for field in engine.fields], engine.relation)
    types = [field.duckdb_type for field in engine.fields]
    local_engine = copy_query_result(engine, query, types, None, progress)
    # A decimal without a DuckDB type is stored as text, but still denotes a number.
    local_engine.fields = [
        local_field._replace(storage_type=StorageType.DECIMAL)
        if field.storage_type is StorageType.DECIMAL
        else local_field
        for field, local_field in zip(engine.fields, local_engine.fields, strict=True)
    ]
    local_engine.display_name = f"{engine.display_name} and DuckDB"
    local_engine.column_names = engine.column_names or [field.name for field in engine.fields]
    local_engine.tables = engine.tables
    local_engine.info_messages = [
        *engine.info_messages,
        "The query may give other rows each time, so it ran once and its rows were copied.",
    ]
    return local_engine
