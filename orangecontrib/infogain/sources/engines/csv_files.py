"""The CSV engine. It reads all values as text, so no type depends on the first rows alone."""

import csv
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import override

from sqlglot import exp

from ...core.errors import DataError
from ...core.runtime.parallel import ProgressCallback
from ...data.parsing.inference import SEMICOLONS
from ...formatting.values import quote_name
from ...sql.nodes import SqlExpression, build_string_literal
from ...sql.queries import build_column_ref, build_literal, build_select, substitute_template
from .base import summarize_error
from .csv_layout import CsvLayout, detect_layout, estimate_text_size
from .csv_rows import iter_regular_rows
from .directories import Partitions, build_partition_expression
from .duckdb_engine import DuckDBEngine

#: Files up to this total size are copied to memory, and larger ones to the temporary directory.
_MAX_CACHED_BYTES = 100_000_000


class _IrregularCsvError(DataError):
    """DuckDB's strict reader has rejected a file."""


class CsvEngine(DuckDBEngine):
    """Copies CSV files with the same columns to one table of text columns c0, c1 and so on.

    Each key of `partitions` adds a column, unless the files have a column of that name.
    """

    is_report = True
    row_id_expression = "rowid"

    def __init__(
        self,
        paths: Sequence[Path],
        partitions: Partitions,
        skips_title: bool,
        progress: ProgressCallback,
    ) -> None:
        super().__init__(paths, on_disk=sum(map(estimate_text_size, paths)) > _MAX_CACHED_BYTES)
        layouts = [detect_layout(path, skips_title) for path in paths]
        header = layouts[0].header
        for path, layout in zip(paths, layouts, strict=True):
            if layout.header.names != header.names:
                raise DataError(
                    f"{quote_name(path.name)} has other columns than {quote_name(paths[0].name)}. "
                    "Move it out of the folder, or open one file."
                )
        stored_names = {name.lower() for name in header.names}
        added_keys = [key for key in partitions if key.lower() not in stored_names]
        added_columns = [build_partition_expression(partitions[key]) for key in added_keys]
        self.repairs = header.repairs
        self.file_traits = [SEMICOLONS] if layouts[0].delimiter == ";" else []
        self._copy_files(layouts, added_columns, progress)
        self.set_relation(exp.table_("kept"), [*header.names, *added_keys])

    def _copy_files(
        self,
        layouts: Sequence[CsvLayout],
        added_columns: Sequence[SqlExpression],
        progress: ProgressCallback,
    ) -> None:
        """Copy the files directly if DuckDB can read them, and otherwise rewrite them first."""
        layout = layouts[0]
        width = len(layout.header.names)

        def create_table(paths: Sequence[Path], delimiter: str, skipped_count: int) -> None:
            query = self._build_query(paths, width, delimiter, skipped_count, added_columns)
            statement = f"CREATE TABLE kept AS {query.sql(self.dialect)}"
            self.run_cancelable(lambda connection: connection.execute(statement), progress)

        if layout.is_regular and all(other == layout for other in layouts):
            with suppress(_IrregularCsvError):
                create_table(self.paths, layout.delimiter, layout.leading_row_count)
                return
        copy_paths = [self.temporary_directory / f"{index}.csv" for index in range(len(layouts))]
        for path, copy_path, file_layout in zip(self.paths, copy_paths, layouts, strict=True):
            with copy_path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(iter_regular_rows(path, file_layout, progress))
        create_table(copy_paths, ",", 0)
        for copy_path in copy_paths:
            copy_path.unlink()

    def _build_query(
        self,
        paths: Sequence[Path],
        width: int,
        delimiter: str,
        skipped_count: int,
        added_columns: Sequence[SqlExpression],
    ) -> SqlExpression:
        """Return a query for the non-empty rows: `width` text columns, then `added_columns`."""
        names = [f"c{index}" for index in range(width)]
        text_type = build_string_literal("VARCHAR")
        column_types = [
            exp.PropertyEQ(this=build_string_literal(name), expression=text_type.copy())
            for name in names
        ]
        scan = self.build_file_scan(
            "read_csv",
            paths,
            columns=exp.Struct(expressions=column_types),
            delim=build_string_literal(delimiter),
            skip=build_literal(skipped_count),
            header=build_literal(False),
            quote=build_string_literal('"'),
            escape=build_string_literal('"'),
            auto_detect=build_literal(False),
        )
        # Spreadsheets write an empty row as a line of delimiters.
        first_non_null = exp.Coalesce(
            this=build_column_ref(names[0]), expressions=list(map(build_column_ref, names[1:]))
        )
        is_non_empty = substitute_template("x IS NOT NULL", x=first_non_null)
        query = build_select([*map(build_column_ref, names), *added_columns], scan)
        return query.where(is_non_empty)

    @override
    def create_read_error(self, error: Exception) -> DataError:
        return _IrregularCsvError(
            f"{quote_name(self.paths[0].name)} cannot be read as CSV. {summarize_error(error)}"
        )
