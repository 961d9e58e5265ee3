"""The Parquet engine."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, override

from sqlglot import exp

from ...core.errors import DataError
from ...core.runtime.parallel import ProgressCallback
from ...sql.nodes import SqlExpression
from ...sql.queries import build_column_ref, build_literal, build_select, substitute_template
from .base import summarize_error
from .directories import Partitions, build_partition_expression
from .duckdb_engine import DuckDBEngine

_ROW_ID_TEMPLATE = "CAST(file_index AS BIGINT) * 1099511627776 + file_row_number"


class ParquetEngine(DuckDBEngine):
    """Reads Parquet files as one table, whose columns are matched by name.

    Each key of `partitions` adds a column, except in the files that store a column of that name.
    """

    row_id_expression = "row_id"

    def __init__(
        self, paths: Sequence[Path], partitions: Partitions, progress: ProgressCallback
    ) -> None:
        super().__init__(paths)
        scan = self._build_scan(paths)
        names = list(self.describe_relation(scan, progress))
        stored_aliases = [f"c{index}" for index in range(len(names))]
        expressions = list(map(build_column_ref, stored_aliases))
        indices_by_name = {name.lower(): index for index, name in enumerate(names)}
        for key, values in partitions.items():
            index = indices_by_name.get(key.lower())
            if index is None:
                names.append(key)
                expressions.append(build_partition_expression(values))
            else:
                expressions[index] = self._fill_column(expressions[index], key, values, progress)
        aliases = [f"c{index}" for index in range(len(names))]
        row_id = substitute_template(_ROW_ID_TEMPLATE, self.dialect)
        relation = build_select([*expressions, row_id], scan, [*aliases, "row_id"])
        # Rename the stored columns, so that none shadows a virtual column such as `file_index`.
        scan_alias = relation.find(exp.TableAlias)
        assert scan_alias is not None
        scan_alias.set("columns", list(map(exp.to_identifier, stored_aliases)))
        self.set_relation(relation, names)

    def _build_scan(self, paths: Sequence[Path]) -> SqlExpression:
        return self.build_file_scan(
            "read_parquet", paths, union_by_name=build_literal(len(paths) > 1)
        )

    def _fill_column(
        self,
        column: SqlExpression,
        name: str,
        values: Sequence[str | None],
        progress: ProgressCallback,
    ) -> SqlExpression:
        """Return `column`, with the partition `values` for the files that do not store it."""

        def has_column(connection: Any, path: Path) -> bool:
            query = build_select([], self._build_scan([path])).select("*")
            return name.lower() in map(str.lower, connection.sql(query.sql(self.dialect)).columns)

        is_stored = self.run_cancelable(
            lambda connection: [has_column(connection, path) for path in self.paths], progress
        )
        if all(is_stored):
            return column
        fill_values = [
            None if is_in_file else value
            for is_in_file, value in zip(is_stored, values, strict=True)
        ]
        return substitute_template(
            "COALESCE(x, CAST_TO_TYPE(fill_value, x))",
            self.dialect,
            x=column,
            fill_value=build_partition_expression(fill_values),
        )

    @override
    def create_read_error(self, error: Exception) -> DataError:
        return DataError(
            "The Parquet data cannot be read; it may be cut short or damaged. "
            f"{summarize_error(error)}"
        )
