"""Computes the contingency tables of a ranking over all rows of a source."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from Orange.data import Variable

from ..core.binning.bins import Bins
from ..core.binning.counts import MAX_COUNTS, ContingencyTables
from ..core.errors import DataError
from ..core.ranking.variance import TargetMoments, find_target_limits
from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress, split_range
from ..core.runtime.ragged import compute_offsets
from ..core.stats.outliers import OUTLIER_GAP_FACTOR
from ..sql.nodes import SqlExpression
from ..sql.queries import build_column_ref, build_literal, build_select, substitute_template
from .columns import to_float_array
from .engines.base import create_data_changed_error
from .grouping import MAX_KEYS_PER_QUERY, aggregate_by_each_key, pack_grouping_sets
from .samples import load_training_sample
from .schema import SourceSchema
from .variable_expressions import (
    VariableExpression,
    build_binned_expression,
    build_variable_expression,
    check_code_range,
)

_MAX_GROUPS_PER_SET = 10_000


class ExactCounts(NamedTuple):
    """Statistics per bin over all rows that have a target value.

    Attributes
    ----------
    tables : ContingencyTables
        The class counts.
    target_sums : ContingencyTables or None
        For a numeric target `y`, three columns per bin: the row count, the sum of `y - center`
        and the sum of its squares.
    center : float
        The offset subtracted from the target, which avoids cancellation in the sum of squares.
    moments : TargetMoments or None
        For a numeric target, the sums for the shares of variance, with the outlier limits of the
        sample.
    """

    tables: ContingencyTables
    target_sums: ContingencyTables | None = None
    center: float = 0.0
    moments: TargetMoments | None = None


def compute_exact_counts(
    source: SourceSchema,
    variables: Sequence[Variable],
    bins: Bins,
    class_var: Variable,
    progress: ProgressCallback = ignore_progress,
) -> ExactCounts:
    """Compute the equivalent of `build_contingency_tables` in the engine.

    Parameters
    ----------
    source : SourceSchema
        The source to aggregate.
    variables : sequence of Variable
        The features, from the source's training sample.
    bins : Bins
        The bins of `variables`, fitted to that sample.
    class_var : Variable
        The categorical target, or the discretized form of a numeric one.
    progress : callable
        Receives the completed fraction, and may raise to cancel.

    Returns
    -------
    ExactCounts
    """
    offsets = compute_offsets(bins.n_bins + 1)
    n_classes = len(class_var.values)
    if offsets[-1] * n_classes > MAX_COUNTS:
        raise DataError("There are too many values and classes to count. Skip some columns.")
    target = build_variable_expression(source, class_var)
    summands, center = _build_target_summands(source, class_var, progress)
    n_features = len(variables)
    results: list[tuple[VariableExpression, pd.DataFrame]] = []
    for start, stop in split_range(n_features, MAX_KEYS_PER_QUERY):
        features = {
            # `build_binned_expression` checks finiteness later.
            index: build_variable_expression(source, variables[index], allows_non_finite=True)
            for index in range(start, stop)
        }
        batch_progress = scale_progress(progress, start / n_features, stop / n_features)
        results += _aggregate_features(source, features, bins, target, summands, batch_progress)

    counts = np.zeros((offsets[-1], n_classes))
    sums = np.zeros((offsets[-1], 1 + len(summands)))
    sum_names = ["rows", *(f"sum{index}" for index in range(len(summands)))]
    for index, (feature, groups) in enumerate(results):
        labels = target.map_to_codes(groups["shared"])
        codes = feature.map_to_codes(groups["key"])
        check_source_unchanged(source, groups, class_var, labels)
        check_source_unchanged(source, groups, variables[index], codes)
        check_code_range(class_var, labels)
        if variables[index].is_discrete:
            check_code_range(variables[index], codes)
        has_label = ~np.isnan(labels)
        bin_indices = np.nan_to_num(codes[has_label], nan=bins.n_bins[index]).astype(int)
        table_rows = offsets[index] + bin_indices
        row_counts = to_float_array(groups["rows"])[has_label]
        np.add.at(counts, (table_rows, labels[has_label].astype(int)), row_counts)
        if summands:
            group_sums = np.column_stack([to_float_array(groups[name]) for name in sum_names])
            np.add.at(sums, table_rows, group_sums[has_label])
    progress(1)
    tables = ContingencyTables(counts=counts, offsets=offsets)
    if not summands:
        return ExactCounts(tables=tables)
    return ExactCounts(
        tables=tables,
        target_sums=ContingencyTables(counts=sums[:, :3], offsets=offsets),
        center=center,
        moments=_build_moments(ContingencyTables(counts=sums, offsets=offsets), center),
    )


def _build_moments(sums: ContingencyTables, center: float) -> TargetMoments:
    """Convert `sums`, the row count and the sums of `_build_target_summands` in each bin."""
    row_counts, _, _, capped_sums, _, _ = sums.counts.T
    row_count, _, _, total, squares, outlier_count = sums.get_table(0).sum(axis=0)
    return TargetMoments(
        sums=sums._replace(counts=np.column_stack([row_counts, capped_sums])),
        total_squares=max(float(squares - total * total / max(row_count, 1)), 0.0),
        origin=center,
        scale=1.0,
        outlier_count=round(outlier_count),
    )


def _aggregate_features(
    source: SourceSchema,
    features: dict[int, VariableExpression],
    bins: Bins,
    target: VariableExpression,
    summands: list[SqlExpression],
    progress: ProgressCallback,
) -> list[tuple[VariableExpression, pd.DataFrame]]:
    """Return the binned expression and the groups of each of `features`, keyed by their index."""
    # The subquery evaluates each value once instead of once per cut point.
    subquery = build_select(
        [*(feature.expression for feature in features.values()), target.expression, *summands],
        source.engine.relation,
    )
    column_refs = list(map(build_column_ref, subquery.named_selects))
    binned_features = []
    for (index, feature), column_ref in zip(features.items(), column_refs, strict=False):
        if feature.key_codes is None:
            cut_points = bins.get_cut_points(index).tolist()
            binned_feature = build_binned_expression(column_ref, cut_points, bins.is_binarized)
        else:
            binned_feature = feature._replace(expression=column_ref)
        binned_features.append(binned_feature)
    target_ref, *summand_refs = column_refs[len(features) :]
    grouping_sets = pack_grouping_sets(
        [feature.expression for feature in binned_features],
        [len(feature.key_codes or ()) + 1 for feature in binned_features],
        _MAX_GROUPS_PER_SET // max(len(target.key_codes or ()), 1),
    )
    groups = aggregate_by_each_key(
        source.engine,
        source.engine.prevent_inlining(subquery),
        grouping_sets,
        progress,
        shared_key=target_ref,
        summands=summand_refs,
    )
    return list(zip(binned_features, groups, strict=True))


def check_source_unchanged(
    source: SourceSchema, groups: pd.DataFrame, variable: Variable, codes: np.ndarray | None
) -> None:
    """Raise `DataError` if the row counts differ from those when `source` was opened.

    The total of `groups["rows"]` is always checked. If `variable` is a categorical source column
    and `codes` gives its value for each group, the count of each category is checked too.
    """
    row_counts = to_float_array(groups["rows"])
    if row_counts.sum() != source.n_rows:
        raise create_data_changed_error()
    if codes is None or not variable.is_discrete or variable.compute_value is not None:
        return
    expected_counts = np.zeros(len(variable.values))
    key_counts = source.get_column(variable.name).key_counts or {}
    for key, code in (build_variable_expression(source, variable).key_codes or {}).items():
        if not np.isnan(code):
            expected_counts[int(code)] += key_counts[key]
    has_code = ~np.isnan(codes)
    actual_counts = np.bincount(
        codes[has_code].astype(int), row_counts[has_code], len(expected_counts)
    )
    if (actual_counts != expected_counts).any():
        raise create_data_changed_error()


def build_centered_terms(number: SqlExpression, center: float) -> list[SqlExpression]:
    """Return the expressions `number - center` and its square."""
    deviation = substitute_template("x - center", x=number, center=build_literal(center))
    return [deviation, substitute_template("x * x", x=deviation)]


def _build_target_summands(
    source: SourceSchema, class_var: Variable, progress: ProgressCallback
) -> tuple[list[SqlExpression], float]:
    """Return the terms to sum for a numeric target, and their center: the sample median.

    They are the centered terms, the same with outliers capped, and an indicator of the outliers.
    """
    if class_var.compute_value is None:
        return [], 0.0
    target = class_var.compute_value.variable
    sample = load_training_sample(source.with_target(target.name), lambda _: progress(0)).table
    center = float(np.nanmedian(sample.Y))
    target_expression = build_variable_expression(source, target).expression
    low, high = find_target_limits(sample.Y)
    # Ordinary values outside the sample can exceed its range, so only those far beyond are capped.
    distance = min(OUTLIER_GAP_FACTOR * max(high - center, center - low), 1e300)
    limits = {
        "low": low,
        "high": high,
        "lower_fence": center - distance,
        "upper_fence": center + distance,
    }
    operands = {name: build_literal(value) for name, value in limits.items()}
    capped_expression, is_outlier = (
        substitute_template(template, dialect=None, x=target_expression, **operands)
        for template in (
            "CASE WHEN x < lower_fence THEN low WHEN x > upper_fence THEN high ELSE x END",
            "CASE WHEN x < lower_fence OR x > upper_fence THEN 1 ELSE 0 END",
        )
    )
    summands = [
        *build_centered_terms(target_expression, center),
        *build_centered_terms(capped_expression, center),
        is_outlier,
    ]
    return summands, center
