"""Loads the rows of a source: all of them, a uniform sample, or a stratified sample."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from Orange.data import Table, Variable

from ..core.errors import DataError
from ..core.runtime.parallel import ProgressCallback
from ..data.repair_log import RepairLog
from ..data.tables import SOURCE_ROW_COUNT_KEY
from ..data.targets import MAX_INTEGER_CLASSES
from ..formatting.values import quote_name
from ..sql.nodes import SqlExpression, build_case
from ..sql.queries import (
    build_column_ref,
    build_in_predicate,
    build_literal,
    build_select,
    substitute_template,
)
from .column_types import CATEGORICAL
from .columns import SourceColumn, map_keys_to_codes
from .engines.base import create_data_changed_error
from .schema import SourceSchema

MAX_SAMPLE_ROWS = 100_000
#: A class with fewer rows may be sampled completely. Of a larger one, at least half is held out.
_MIN_ROWS_FOR_HOLDOUT = 100

#: The values of each used column, by column name.
type ColumnArrays = dict[str, np.ndarray]


class TrainingSample(NamedTuple):
    """The rows to which cut points and trees are fitted.

    Attributes
    ----------
    table : Table
        The rows. Unless `has_all_rows`, each has a target value, and the weights restore the class
        totals of the source.
    has_all_rows : bool
        Whether `table` is the complete source.
    """

    table: Table
    has_all_rows: bool


def _compute_sample_size(source: SourceSchema) -> int:
    return max(min(MAX_SAMPLE_ROWS, source.max_cells // len(source.used_columns)), 1)


def _fetch_rows(
    source: SourceSchema,
    rate: SqlExpression | None,
    progress: ProgressCallback,
    extra_expression: SqlExpression | None = None,
) -> tuple[ColumnArrays, pd.DataFrame]:
    """Fetch each row with probability `rate`, or all rows if it is None.

    Return the converted columns and the raw result, whose last column is `extra_expression`.
    """
    engine = source.engine
    columns = source.used_columns
    if not columns:
        raise DataError("Every column is skipped. Make some of them features.")
    expressions = [column.build_fetch_expression(engine) for column in columns]
    if extra_expression is not None:
        expressions.append(extra_expression)
    if rate is None:
        query = build_select(expressions, engine.relation).limit(source.n_rows + 1)
    else:
        names = [f"c{index}" for index in range(len(expressions))]
        is_sampled = substitute_template(
            "x < rate", x=engine.build_random_expression(source.seed), rate=rate
        )
        subquery = build_select([*expressions, is_sampled], engine.relation, [*names, "is_sampled"])
        query = build_select(map(build_column_ref, names), subquery)
        query = query.where(build_column_ref("is_sampled"))
    frame = engine.fetch_frame(query, progress)
    if rate is None and len(frame) != source.n_rows:
        raise create_data_changed_error()
    arrays = {
        column.name: column.convert_values(frame[f"c{index}"])
        for index, column in enumerate(columns)
    }
    return arrays, frame


def _build_table(
    source: SourceSchema, arrays: ColumnArrays, weights: np.ndarray | None = None
) -> Table:
    domain = source.domain
    n_rows = len(next(iter(arrays.values())))

    def stack_columns(variables: Sequence[Variable], dtype: type) -> np.ndarray:
        matrix: np.ndarray = np.empty((n_rows, len(variables)), dtype)
        for index, variable in enumerate(variables):
            matrix[:, index] = arrays[variable.name]
        return matrix

    table = Table.from_numpy(
        domain,
        X=stack_columns(domain.attributes, float),
        Y=stack_columns(domain.class_vars, float),
        metas=stack_columns(domain.metas, object),
        W=weights,
    )
    table.name = source.name
    # Only the source can undo its repairs, so the table has just their description.
    names = [column.name for column in source.columns]
    log = RepairLog(column_names=names, inherited_text=source.repairs, is_from_source=True)
    return log.attach_to(table)


def _attach_sample_metadata(table: Table, source: SourceSchema, description: str) -> Table:
    table.name = f"{source.name} (sample of {len(table):,} from {source.n_rows:,} rows)"
    table.attributes = {
        **table.attributes,
        "Sample": description,
        SOURCE_ROW_COUNT_KEY: source.n_rows,
        "Seed": source.seed,
    }
    return table


def load_uniform_table(source: SourceSchema, progress: ProgressCallback) -> Table:
    """Return all rows if they fit, and otherwise a uniform sample."""
    rate = None if source.fits else build_literal(_compute_sample_size(source) / source.n_rows)

    def fetch_arrays() -> ColumnArrays:
        arrays, _ = _fetch_rows(source, rate, progress)
        return arrays

    table = _build_table(source, source.get_cached_rows("uniform", fetch_arrays, progress))
    if source.fits:
        return table
    return _attach_sample_metadata(table, source, "Every row had the same chance.")


def load_subset_sample(
    source: SourceSchema,
    predicates: Sequence[SqlExpression],
    row_counts: Sequence[float],
    progress: ProgressCallback,
) -> Table:
    """Return equally large samples of the rows that match each of the disjoint `predicates`.

    `row_counts` estimates the number of matching rows. A small subset is loaded completely.
    """
    sample_size = _compute_sample_size(source)
    whens = [
        (predicate, build_literal(min(sample_size / max(row_count, 1), 1.0)))
        for predicate, row_count in zip(predicates, row_counts, strict=True)
    ]
    arrays, _ = _fetch_rows(source, build_case(whens), progress)
    return _build_table(source, arrays)


def load_training_sample(source: SourceSchema, progress: ProgressCallback) -> TrainingSample:
    """Return all rows if they fit, and otherwise a sample that oversamples the rare classes."""
    if source.target is None:
        raise DataError("The data has no target. Choose one in Data Source.")
    key = ("search", source.target, tuple(map(source.get_role, source.columns)))
    if source.fits:
        table = load_uniform_table(source, progress)
        return source.get_cached_rows(
            key, lambda: TrainingSample(table=table, has_all_rows=True), progress
        )
    return source.get_cached_rows(key, lambda: _draw_training_sample(source, progress), progress)


def _draw_training_sample(source: SourceSchema, progress: ProgressCallback) -> TrainingSample:
    target = source.get_column(str(source.target))
    if strata := _find_strata(target):
        arrays, weights = _draw_stratified_sample(source, target, strata, progress)
    else:
        arrays, weights = _draw_unstratified_sample(source, target, progress)
    if not len(weights):
        raise DataError(f"No row has a value of {quote_name(target.name)}. Choose another target.")
    description = (
        "Rare classes had a higher chance. A weight is the number of rows that one stands for."
    )
    table = _attach_sample_metadata(_build_table(source, arrays, weights), source, description)
    return TrainingSample(table=table, has_all_rows=False)


def _find_strata(target: SourceColumn) -> list[list[Any]]:
    """Return the keys of each class. A numeric target has strata only if it has few values."""
    keys_by_label: dict[str | None, list[Any]] = {}
    for key in target.key_counts or ():
        keys_by_label.setdefault(target.get_label(key), []).append(key)
    keys_by_label.pop(None, None)
    can_stratify = target.type == CATEGORICAL or len(keys_by_label) <= MAX_INTEGER_CLASSES
    return list(keys_by_label.values()) if can_stratify else []


def _get_max_rate(n_rows: float) -> float:
    return 0.5 if n_rows >= _MIN_ROWS_FOR_HOLDOUT else 1.0


def compute_sampling_rates(class_counts: np.ndarray, sample_size: int) -> np.ndarray:
    """Return each class's sampling rate: proportional, with a minimum row count for rare classes.

    `class_counts` and the result have shape (n_classes,).
    """
    min_class_size = max(sample_size / (5 * len(class_counts)), 20)
    rates = np.maximum(sample_size / class_counts.sum(), min_class_size / class_counts)
    return np.minimum(rates, [_get_max_rate(count) for count in class_counts])


def _draw_unstratified_sample(
    source: SourceSchema, target: SourceColumn, progress: ProgressCallback
) -> tuple[ColumnArrays, np.ndarray]:
    """Sample the rows that have a target value uniformly; return their columns and weights."""
    engine = source.engine
    target_expression = target.build_finite_number_expression(engine)
    has_target = substitute_template("x IS NOT NULL", x=target_expression)
    count_query = build_select(
        [substitute_template("COUNT(x)", x=target_expression)], engine.relation
    )
    n_labeled = int(engine.fetch_frame(count_query, lambda _: progress(0)).iloc[0, 0])
    rate = min(_compute_sample_size(source) / max(n_labeled, 1), _get_max_rate(n_labeled))
    arrays, frame = _fetch_rows(source, build_case([(has_target, build_literal(rate))]), progress)
    return arrays, np.full(len(frame), n_labeled / max(len(frame), 1))


def _draw_stratified_sample(
    source: SourceSchema, target: SourceColumn, strata: list[list[Any]], progress: ProgressCallback
) -> tuple[ColumnArrays, np.ndarray]:
    """Sample each stratum at a separate rate; return the columns and weights of the rows."""
    key_counts = target.key_counts or {}
    key_expression = target.build_key_expression(source.engine)
    stratum_sizes = np.array([sum(key_counts[key] for key in keys) for keys in strata], float)
    rates = compute_sampling_rates(stratum_sizes, _compute_sample_size(source)).tolist()
    keys_by_rate: dict[float, list[Any]] = {}
    for keys, rate in zip(strata, rates, strict=True):
        keys_by_rate.setdefault(rate, []).extend(keys)
    rate_expression = build_case(
        (build_in_predicate(key_expression, keys), build_literal(rate))
        for rate, keys in sorted(keys_by_rate.items())
    )
    encoded_key = source.engine.encode_for_transfer(key_expression, key_counts)
    arrays, frame = _fetch_rows(source, rate_expression, progress, extra_expression=encoded_key)
    stratum_by_key = {key: index for index, keys in enumerate(strata) for key in keys}
    stratum_indices = map_keys_to_codes(frame.iloc[:, -1], stratum_by_key).astype(int)
    weights = stratum_sizes[stratum_indices] / np.bincount(stratum_indices)[stratum_indices]
    return arrays, weights
