"""The columns of the Rules tab's table."""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from ...core.evaluation.segments import NodeEstimates
from ...core.stats.confidence_intervals import compute_min_group_size
from ...formatting.values import format_lift, format_percent, format_weighted_count, round_count
from ...tree.segments import has_distinct_expected_values
from ..common.table_model import ColumnSpec, create_numeric_column
from .result import TreeResult

EXPECTED_TITLE = "Expected"
RECURRENCE_TITLE = "Recurs"
#: The number of estimates at either end from which the width of their column is taken.
_MEASURED_COUNT = 20
#: A cell counts the conditions beyond this many characters. Its tooltip and a copy have them all.
_MAX_RULE_LENGTH = 90


def build_leaf_columns(result: TreeResult) -> list[ColumnSpec]:
    """Return the columns of the ranked segments or, if they are not ranked, of the rules."""
    build_columns = _build_segment_columns if result.has_ranked_segments else _build_rule_columns
    return build_columns(result) + _build_recurrence_columns(result)


def _build_rule_columns(result: TreeResult) -> list[ColumnSpec]:
    tree = result.model.tree
    rule_extractor = result.model.rule_extractor
    leaf_indices = result.segments.leaf_indices

    @lru_cache(256)
    def format_rule(index: int) -> str:
        leaf = int(leaf_indices[index])
        return rule_extractor.prefix_name(leaf, str(rule_extractor.build_rule(leaf)))

    columns = [
        ColumnSpec(title="Rule", get_text=format_rule, width=0),
        create_numeric_column(
            "Rows",
            tree.row_counts[leaf_indices],
            format_weighted_count,
            8,
            "The training rows that it covers.",
        ),
    ]
    if not rule_extractor.has_weighted_rates:
        n_correct = tree.n_correct[leaf_indices]
        tooltip = "Those that it gets right."
        columns.append(create_numeric_column("Right", n_correct, format_weighted_count, 8, tooltip))
    estimates = result.segments.estimates
    tooltip = "The share of the rows covered that it gets right. On new rows it is often lower."
    columns.append(
        create_numeric_column("Confidence", estimates.estimate, format_percent, 11, tooltip)
    )
    if has_distinct_expected_values(estimates):
        tooltip = "The share to expect on new rows, which is the predicted probability."
        columns.append(
            create_numeric_column(EXPECTED_TITLE, estimates.expected, format_percent, 10, tooltip)
        )
    return columns


def _build_recurrence_columns(result: TreeResult) -> list[ColumnSpec]:
    """Return the column of the folds in which each segment recurs, if that is known."""
    if result.recurrence is None:
        return []
    n_folds = result.recurrence.n_folds
    column = create_numeric_column(
        RECURRENCE_TITLE,
        result.recurrence.fold_counts[result.segments.leaf_indices],
        lambda count: f"{count:,} of {n_folds:,}",
        2 * len(f"{n_folds:,}") + 4.5,
        "How many of the cross-validation's trees have a node of mostly the same rows.",
    )
    return [column]


def get_small_segment_mask(result: TreeResult) -> np.ndarray:
    """Return whether each segment has too few independent rows for a reliable estimate."""
    sizes = result.model.tree.node_summary.effective_sizes
    return sizes[result.segments.leaf_indices] < compute_min_group_size(sizes[0])


def _build_segment_columns(result: TreeResult) -> list[ColumnSpec]:
    rule_extractor = result.model.rule_extractor
    segments = result.segments
    leaf_indices = segments.leaf_indices
    row_counts = segments.estimates.row_count
    estimates = segments.estimates.estimate
    is_small_segment = get_small_segment_mask(result)
    is_rate = result.target_class is not None
    format_value = rule_extractor.format_estimate
    # The estimates are sorted, so the longest texts are near the two ends.
    extremes = np.concatenate([estimates[:_MEASURED_COUNT], estimates[-_MEASURED_COUNT:]])
    n_digits = max(len(format_value(extreme)) for extreme in extremes) + 2

    @lru_cache(256)
    def format_conditions(index: int, abbreviate: bool = False) -> str:
        leaf = int(leaf_indices[index])
        max_length = _MAX_RULE_LENGTH if abbreviate else math.inf
        conditions = rule_extractor.format_path(leaf, abbreviate, max_length) or "All rows"
        return rule_extractor.prefix_name(leaf, conditions)

    def format_estimate(index: int) -> str:
        marker = "* " if is_small_segment[index] else ""
        return f"{marker}{format_value(estimates[index])}"

    def get_rate_bar(index: int) -> tuple[float, None]:
        return estimates[index] / (estimates[0] or 1), None

    total_description = "all such cases" if is_rate else "the total"
    if estimates.min() < 0 < estimates.max():
        total_description = f"all segments' {'losses' if segments.is_ascending else 'gains'}"
    columns = [
        ColumnSpec(
            title="#",
            get_text=lambda index: f"{index + 1:,}",
            width=len(str(len(leaf_indices))) + 2.5,
            header_tooltip="The segment's number.",
            is_numeric=True,
        ),
        ColumnSpec(
            title="Segment",
            get_text=format_conditions,
            width=0,
            get_short_text=partial(format_conditions, abbreviate=True),
        ),
        create_numeric_column(
            "Rows",
            row_counts,
            _format_row_count,
            max(len(_format_row_count(row_counts.max())) + 2.5, 7),
            "The training rows in it.",
        ),
        ColumnSpec(
            title="Rate" if is_rate else "Mean",
            get_text=format_estimate,
            width=n_digits + (5 if is_rate else 2),
            header_tooltip="Among the segment's training rows.",
            is_numeric=True,
            get_sort_keys=lambda: -estimates,
            get_bar=get_rate_bar if is_rate else None,
            n_digits=n_digits + int(is_small_segment.any()),
        ),
        _build_expected_column(segments.estimates, format_value, n_digits),
    ]
    test_estimates = _compute_test_estimates(result)
    if test_estimates is not None:
        test_column = create_numeric_column(
            "In test",
            test_estimates,
            lambda value: "" if math.isnan(value) else format_value(value),
            max(n_digits + 1, 8),
            "The same figure among the test rows.",
        )
        columns.append(test_column)
    if not rule_extractor.target.is_time:
        columns.append(_build_total_column(result))
    if not np.isnan(segments.lift).all():
        tooltip = "So many times the average of all rows."
        columns.append(create_numeric_column("Lift", segments.lift, format_lift, 5.5, tooltip))
    tooltip = f"The share of {total_description} in this segment and those above it."
    cumulative_fractions = segments.cumulative_target_fraction
    columns.append(
        create_numeric_column("So far", cumulative_fractions, _format_fraction, 8, tooltip)
    )
    if result.model.tree.probability_threshold is not None:
        prediction_column = ColumnSpec(
            title="Call",
            get_text=lambda index: rule_extractor.format_prediction(int(leaf_indices[index])),
            width=6,
            header_tooltip="What the model predicts there. The Quality tab sets the cut-off.",
        )
        columns.append(prediction_column)
    return columns


def _build_expected_column(
    estimates: NodeEstimates, format_value: Callable[[float], str], n_digits: int
) -> ColumnSpec:
    """Return the column of the 95% intervals, with the expected values unless they are observed."""
    # A dash is hard to read beside a minus sign.
    separator = " to " if (estimates.lower_bound < 0).any() else "–"

    def format_interval(index: int) -> str:
        lower_bound = estimates.lower_bound[index]
        upper_bound = estimates.upper_bound[index]
        if math.isnan(lower_bound):
            return ""
        return (
            f"{format_value(lower_bound).removesuffix('%')}{separator}{format_value(upper_bound)}"
        )

    def format_expected_value(index: int) -> str:
        expected_text = format_value(estimates.expected[index])
        interval_text = format_interval(index)
        return f"{expected_text} ({interval_text})" if interval_text else expected_text

    interval_width = max(2 * n_digits - 4 + len(separator), 10)
    if not has_distinct_expected_values(estimates):
        return ColumnSpec(
            title="95% range",
            get_text=format_interval,
            width=interval_width,
            header_tooltip="Where the true figure is likely to lie.",
            is_numeric=True,
        )
    return ColumnSpec(
        title=EXPECTED_TITLE,
        get_text=format_expected_value,
        width=interval_width + n_digits - 0.5,
        header_tooltip="What to expect on new rows, with its 95% range. The model predicts this.",
        is_numeric=True,
        get_sort_keys=lambda: -estimates.expected,
    )


def _build_total_column(result: TreeResult) -> ColumnSpec:
    format_total = result.model.rule_extractor.format_total
    totals = result.segments.estimates.total
    width = max(7, *(len(format_total(total)) + 1.5 for total in (totals.min(), totals.max())))
    if result.target_class is None:
        return create_numeric_column("Total", totals, format_total, width, "The sum of its rows.")
    tooltip = "Its rows that have the class to look for, each counted by its weight."
    return create_numeric_column("Cases", totals, format_total, width, tooltip)


def _format_row_count(weight: float) -> str:
    return format_weighted_count(round_count(weight))


def _format_fraction(fraction: float) -> str:
    return "" if math.isnan(fraction) else format_percent(fraction)


def _compute_test_estimates(result: TreeResult) -> np.ndarray | None:
    """Return each segment's rate or mean on the test rows, with NaN where there are none.

    Returns None if there is no labeled test data.
    """
    test_predictions = result.test_predictions
    if test_predictions is None or test_predictions.metrics is None:
        return None
    metrics = test_predictions.metrics
    n_nodes = len(result.model.tree)
    leaf_indices = test_predictions.leaf_indices[metrics.row_indices]
    values = metrics.actual
    if result.target_class is not None:
        values = values == result.target_class
    node_weights = np.bincount(leaf_indices, metrics.weights, n_nodes)
    node_sums = np.bincount(leaf_indices, metrics.weights * values, n_nodes)
    node_means = node_sums / np.where(node_weights > 0, node_weights, np.nan)
    return node_means[result.segments.leaf_indices]
