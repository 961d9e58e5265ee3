"""Writes the rows of a source, with a tree's predictions, to a Parquet or CSV file."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from Orange.data import Domain
from sqlglot import exp

from ..core.errors import DataError
from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..core.tree.predict import route_missing_to_heaviest
from ..core.tree.structure import Tree
from ..data.files import write_atomically
from ..formatting.values import quote_name
from ..sql.nodes import SqlExpression
from ..sql.queries import (
    build_column_ref,
    build_in_predicate,
    build_literal,
    build_select,
)
from ..sql.tree_expression import TreeSqlWriter, build_predicted_class
from .engines.address import PARQUET_SUFFIXES
from .engines.base import StorageType, create_data_changed_error
from .engines.duckdb_engine import DuckDBEngine
from .engines.local_copy import copy_query_result
from .key_counts import count_rows
from .output_files import write_file
from .schema import SourceSchema
from .split_predicates import MAX_NODES, SourcePredicates, create_tree_too_large_error


class _ScoreColumn(NamedTuple):
    """A column that is appended to those of the source."""

    name: str
    expression: SqlExpression
    storage_type: StorageType


def write_scores(
    source: SourceSchema,
    tree: Tree,
    domain: Domain,
    path: str | os.PathLike[str],
    segments: Mapping[int, int] | None = None,
    leaves: Collection[int] | None = None,
    replace: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> int:
    """Write the rows of `source` with their predictions, atomically.

    A row that a missing value distributes over several branches gets their weighted prediction.
    Its leaf is the one reached by following the heaviest branches.

    Parameters
    ----------
    source : SourceSchema
        The rows to score.
    tree : Tree
        The fitted tree.
    domain : Domain
        The domain of the model.
    path : str or path-like
        The output file, with a CSV or Parquet suffix.
    segments : mapping of int to int, optional
        The segment number of each leaf index. If set, a "Segment" column is added.
    leaves : collection of int, optional
        If set, only the rows in these leaves are written.
    replace : bool, default=False
        Whether to overwrite an existing file.
    progress : callable, optional
        Receives the completed fraction, and may raise to cancel.

    Returns
    -------
    int
        The number of rows written.
    """
    path = Path(path).absolute()
    engine = source.engine
    _check_destination(source, path, replace)
    query, names, types = _build_scoring_query(source, tree, domain, segments, leaves)
    with write_atomically(path) as temporary_path:
        if isinstance(engine, DuckDBEngine):
            n_written = write_file(engine, query, names, temporary_path, progress)
        else:  # A server cannot write local files.
            copy_progress = scale_progress(progress, 0, 0.9)
            write_progress = scale_progress(progress, 0.9, 1)
            local_engine = copy_query_result(engine, query, types, source.n_rows, copy_progress)
            n_written = write_file(
                local_engine, local_engine.relation, names, temporary_path, write_progress
            )
            local_engine.close()
        n_source_rows = n_written if leaves is None else count_rows(engine, lambda _: progress(1))
        if n_source_rows != source.n_rows:
            raise create_data_changed_error()
        progress(1)
        _check_destination(source, path, replace)
    return n_written


def _check_destination(source: SourceSchema, path: Path, replace: bool) -> None:
    if path.suffix.lower() not in (".csv", *PARQUET_SUFFIXES):
        raise DataError("Give the file a name that ends in .parquet or .csv.")
    address = source.address
    if not address.is_server and path.resolve().is_relative_to(Path(address.location).resolve()):
        raise DataError("That would change the data that is being read. Save somewhere else.")
    if os.path.lexists(path) and not replace:
        raise DataError(f"{quote_name(path.name)} exists already. Choose another name.")


def _build_scoring_query(
    source: SourceSchema,
    tree: Tree,
    domain: Domain,
    segments: Mapping[int, int] | None,
    leaves: Collection[int] | None,
) -> tuple[SqlExpression, list[str], list[str]]:
    """Return the query, and the output names and DuckDB types of its columns."""
    predicates = SourcePredicates(source, tree, domain.attributes)
    target = domain.class_var
    node_outputs = tree.node_values[tree.prediction_node].toarray().T  # (n_outputs, n_nodes)
    if node_outputs.size > 10 * MAX_NODES:
        raise create_tree_too_large_error()

    writer = TreeSqlWriter(tree, predicates)

    def build_leaf_value(get_value: Callable[[int], object]) -> SqlExpression:
        """Return `get_value` of the row's leaf, or NULL if the row stops at an internal node."""
        return writer.build_case(
            lambda node: build_literal(get_value(node) if tree.is_leaf[node] else None)
        ).to_sql()

    def build_output(node_values: np.ndarray) -> SqlExpression:
        leaf_value = build_leaf_value(node_values.item)
        if not tree.distributes_missing:
            return leaf_value
        return exp.Coalesce(this=leaf_value, expressions=[writer.build_vote(node_values)])

    source_columns = {
        f"c{index}": column.engine_field.column_ref for index, column in enumerate(source.columns)
    }
    inputs = {**source_columns, **predicates.feature_expressions}
    input_query = build_select(inputs.values(), source.engine.relation, list(inputs))
    input_query = source.engine.prevent_inlining(input_query)
    outputs = {f"p{index}": build_output(values) for index, values in enumerate(node_outputs)}
    output_query = build_select(
        [*map(build_column_ref, inputs), *outputs.values()], input_query, [*inputs, *outputs]
    )

    # Each entry of `outputs` is a class probability, or the prediction of a regression tree.
    output_refs = list(map(build_column_ref, outputs))
    prediction_name = f"Predicted {target.name}"
    if target.is_discrete:
        label = build_leaf_value(lambda node: target.values[tree.predicted_class[node]])
        if tree.distributes_missing:
            voted_label = build_predicted_class(
                dict(enumerate(output_refs)), target.values, tree.probability_threshold
            )
            label = exp.Coalesce(this=label, expressions=[voted_label])
        score_columns = [
            _ScoreColumn(name=prediction_name, expression=label, storage_type=StorageType.TEXT)
        ]
        score_columns += [
            _ScoreColumn(
                name=f"Probability of {value}",
                expression=probability,
                storage_type=StorageType.FLOAT,
            )
            for value, probability in zip(target.values, output_refs, strict=True)
        ]
    else:
        score_columns = [
            _ScoreColumn(
                name=prediction_name, expression=output_refs[0], storage_type=StorageType.FLOAT
            )
        ]

    leaf_writer = TreeSqlWriter(route_missing_to_heaviest(tree), predicates)
    if segments is not None:
        number_by_leaf = {int(leaf): int(number) for leaf, number in segments.items()}
        segment_case = leaf_writer.build_case(lambda leaf: build_literal(number_by_leaf.get(leaf)))
        score_columns.append(
            _ScoreColumn(
                name="Segment", expression=segment_case.to_sql(), storage_type=StorageType.INTEGER
            )
        )
    score_expressions = [column.expression for column in score_columns]
    query = build_select([*map(build_column_ref, source_columns), *score_expressions], output_query)
    if leaves is not None:
        leaf_index = leaf_writer.build_case(build_literal).to_sql()
        selected_leaves = [int(leaf) for leaf in leaves if tree.is_leaf[leaf]]
        query = query.where(build_in_predicate(leaf_index, selected_leaves))

    names = [column.name for column in source.columns]
    names += [column.name for column in score_columns]
    types = [column.engine_field.duckdb_type for column in source.columns]
    types += [column.storage_type.value for column in score_columns]
    return query, _make_names_unique(names), types


def _make_names_unique(names: list[str]) -> list[str]:
    """Append a number to repeated names. Like DuckDB, the comparison is case-insensitive."""
    names_by_lowercase: dict[str, str] = {}
    for name in names:
        unique_name = name
        suffix = 0
        while unique_name.lower() in names_by_lowercase:
            suffix += 1
            unique_name = f"{name} ({suffix})"
        names_by_lowercase[unique_name.lower()] = unique_name
    return list(names_by_lowercase.values())
