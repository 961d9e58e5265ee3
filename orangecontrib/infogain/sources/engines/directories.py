"""Lists the data files of a directory, and reads the partition values from their paths."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from pathlib import Path
from urllib.parse import unquote

from sqlglot import exp

from ...core.errors import DataError
from ...formatting.values import format_list, quote_name
from ...sql.nodes import SqlExpression
from ...sql.queries import build_column_ref, build_literal, substitute_template
from .address import CSV_SUFFIXES, PARQUET_SUFFIXES

#: By partition key, the value of each file, or None for NULL.
type Partitions = Mapping[str, Sequence[str | None]]

#: Table formats whose metadata lists the current files, each with a glob pattern that matches in
#: the root directory of such a table.
_METADATA_PATTERNS_BY_FORMAT = {
    "Delta Lake": "_delta_log",
    "Iceberg": "metadata/*.metadata.json*",
    "Hudi": ".hoodie",
    "Paimon": "snapshot/snapshot-[0-9]*",
    "Spark streaming": "_spark_metadata",
}
#: How Hive and Spark, and how DuckDB, write a NULL partition value.
_NULL_PARTITION_VALUES = ("__HIVE_DEFAULT_PARTITION__", "NULL")


def list_data_files(directory: Path) -> list[Path]:
    """Return the sorted CSV or Parquet files under `directory`.

    Raises
    ------
    DataError
        If there are none, if there are both kinds, or if they belong to a versioned table.
    OSError
        If a subdirectory cannot be listed.
    """

    def raise_error(error: OSError) -> None:
        raise error

    for ancestor in directory.resolve().parents:
        _reject_versioned_table(ancestor)
    paths = []
    for parent, directory_names, file_names in os.walk(directory, onerror=raise_error):
        _reject_versioned_table(Path(parent))
        directory_names[:] = [name for name in directory_names if not _is_metadata(name)]
        paths += [Path(parent, name) for name in file_names if not _is_metadata(name)]
    parquet_paths = [path for path in paths if path.name.lower().endswith(PARQUET_SUFFIXES)]
    csv_paths = [
        path
        for path in paths
        if path.name.lower().endswith(CSV_SUFFIXES) and path.suffix.lower() != ".txt"
    ]
    if bool(parquet_paths) == bool(csv_paths):
        contents = "both CSV and Parquet files" if csv_paths else "no CSV or Parquet files"
        raise DataError(
            f"{quote_name(directory.name)} holds {contents}. Choose a folder with one kind."
        )
    return sorted(parquet_paths or csv_paths)


def _is_metadata(name: str) -> bool:
    """Return whether Spark and similar tools use the file or directory `name` for metadata."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _reject_versioned_table(directory: Path) -> None:
    for table_format, pattern in _METADATA_PATTERNS_BY_FORMAT.items():
        if os.path.isdir(directory / pattern.partition("/")[0]) and any(directory.glob(pattern)):
            raise DataError(
                f"{quote_name(directory.name)} is a table in the {table_format} format, whose "
                "files may include deleted or outdated rows. Export it to plain Parquet, or read "
                "it through Spark."
            )


def read_partitions(directory: Path, paths: Sequence[Path]) -> Partitions:
    """Parse the `key=value` directories between `directory` and each of `paths`.

    DuckDB's `hive_partitioning` is unsuitable: it also parses the directories above `directory`,
    and overwrites a stored column of the same name.

    Raises
    ------
    DataError
        If the files do not all have the same keys.
    """
    relative_paths = [path.relative_to(directory) for path in paths]
    values_by_file = [_parse_partition_values(path) for path in relative_paths]
    deepest_values = max(values_by_file, key=len)
    keys = list(deepest_values)
    for path, values in zip(relative_paths, values_by_file, strict=True):
        if values.keys() != set(keys):
            patterns = format_list([quote_name(f"{key}=…") for key in keys])
            raise DataError(
                f"{quote_name(str(path))} is outside the partition folders {patterns}. "
                f"Move it out of {quote_name(directory.name)}, or into its partition."
            )
    return {key: [values[key] for values in values_by_file] for key in keys}


def _parse_partition_values(relative_path: Path) -> dict[str, str | None]:
    matches = (re.fullmatch(r"([^=]+)=(.*)", name) for name in relative_path.parent.parts)
    return {
        unquote(match[1]): None if match[2] in _NULL_PARTITION_VALUES else unquote(match[2])
        for match in matches
        if match
    }


def build_partition_expression(values: Sequence[str | None]) -> SqlExpression:
    """Return the entry of `values` for each row's file in a DuckDB file scan."""
    partition_type = _infer_partition_type({value for value in values if value is not None})
    return substitute_template(
        f"LIST_EXTRACT(CAST(x AS {partition_type}[]), CAST(position AS BIGINT) + 1)",
        "duckdb",
        x=exp.Array(expressions=list(map(build_literal, values))),
        position=build_column_ref("file_index"),
    )


def _infer_partition_type(values: Collection[str]) -> str:
    """Return the DuckDB type from which all `values` convert back to the same text."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) for value in values):
        return "BIGINT"
    try:
        is_date = all(date.fromisoformat(value).isoformat() == value for value in values)
    except ValueError:
        is_date = False
    return "DATE" if is_date else "VARCHAR"
