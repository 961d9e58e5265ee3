"""Summary text and chart of a ranking, for the widget, the exported image and the report."""

import numpy as np

from ...core.ranking.group_extremes import GroupExtremes
from ...explain.document import RankingChart
from ...formatting.values import (
    MEASURE_NAMES,
    format_count,
    format_list,
    format_score,
    format_significant_count,
    quote_name,
)
from ...ranking.group_summary import GroupSummary
from ..common.input_data import format_preliminary_summary
from .tasks import RankerResult

_MAX_CHART_FEATURES = 15
_MAX_DESCRIBED_FEATURES = 5
#: A small group is ignored if it exceeds the quoted range by at most this fraction of its width.
_RANGE_TOLERANCE = 0.05


def _find_informative_columns(result: RankerResult, max_count: int) -> list[int]:
    """Return the top columns with a positive score, except excluded, insignificant or leaking."""
    ranking = result.ranking
    is_informative = (ranking.scores > 0) & ~ranking.feature_scores.is_excluded
    if result.significance is not None:
        is_informative &= result.significance.significant
    if result.column_notes is not None:
        is_informative &= ~result.column_notes.has_target_leakage
    return ranking.order[is_informative[ranking.order]][:max_count].tolist()


def _has_unquoted_extreme(extremes: GroupExtremes, column: int) -> bool:
    """Return whether a group of `column` that is too small to quote lies outside its range."""
    indices = [extremes.lowest_indices[column], extremes.highest_indices[column]]
    if min(indices) < 0:
        return False
    low, high = extremes.group_means[indices]
    means = extremes.group_means[extremes.offsets[column] : extremes.offsets[column + 1]]
    tolerance = _RANGE_TOLERANCE * (high - low)
    return bool(((means < low - tolerance) | (means > high + tolerance)).any())


def _describe_best_feature(result: RankerResult, column: int) -> list[str]:
    """Return the sentences on `column`, the first result of `_find_informative_columns`."""
    ranking = result.ranking
    summary = result.group_summary
    extremes = summary.group_extremes
    # The scores concern all classes, so with more than two the best column may not be so for one.
    has_other_classes = np.count_nonzero(ranking.prepared.dataset.class_totals) > 2
    is_one_of_classes = has_other_classes and summary.target_class is not None
    target_name = quote_name(ranking.prepared.target.name)
    outcome = target_name if is_one_of_classes else _format_outcome(summary)
    text = f"{quote_name(ranking.names[column])} tells most about {outcome}"
    if preceding := ranking.order[: ranking.order.tolist().index(column)].tolist():
        names = format_list([quote_name(ranking.names[index]) for index in preceding], 2)
        text = f"After {names}, which {'is' if len(preceding) == 1 else 'are'} in doubt, {text}"
    group_range = summary.format_group_range(column)
    if extremes is None or not group_range:
        return [f"{text}."]
    text += f": {'a mean ' if summary.is_regression else ''}"
    if is_one_of_classes:
        text += f"{quote_name(ranking.prepared.class_var.values[summary.target_class])} is "
    if summary.is_regression and not group_range.startswith("from "):
        text += "of "
    text += group_range
    if _has_unquoted_extreme(extremes, column):
        text += ", small groups apart"
    overall_text = summary.format_value(extremes.overall_mean)
    sentences = [f"{text}, against {overall_text} in all {format_count(ranking.n_cases, 'row')}."]
    shares = ranking.feature_scores.variance_shares
    capped_range = summary.format_capped_range(column)
    if shares is not None and capped_range not in ("", group_range):
        count_text = format_count(shares.moments.outlier_count, "extreme value")
        sentences.append(f"With {count_text} capped, as for the scores: {capped_range}.")
    return sentences


def _format_outcome(summary: GroupSummary) -> str:
    """Return the target class, as in Churn = Yes, or else the target's name in quotes."""
    description = summary.target_description
    return quote_name(description) if summary.target_class is None else description


def _describe_finding(result: RankerResult) -> list[str]:
    """Return the sentences on the best feature, or on there being none."""
    summary = result.group_summary
    is_small_dataset = result.ranking.prepared.dataset.is_small_dataset
    if is_small_dataset and summary.group_extremes is None:
        return [summary.overall_summary]  # The entropy, from which the arithmetic starts.
    if columns := _find_informative_columns(result, max_count=1):
        return _describe_best_feature(result, columns[0])
    significance = result.significance
    if summary.group_extremes is not None or significance is None or significance.significant.any():
        return [summary.overall_summary]
    rows_text = format_count(result.ranking.n_cases, "row")
    return [f"In these {rows_text}, no column clearly goes with {_format_outcome(summary)}."]


def format_summary(result: RankerResult, selected_columns: np.ndarray | None) -> str:
    """Format the summary above the feature list. `selected_columns` is None while pending."""
    if result.is_preliminary:
        return format_preliminary_summary(result.training_data)
    ranking = result.ranking
    significance = result.significance
    n_features = len(ranking.scores)
    sentences = _describe_finding(result)
    if significance is not None:
        n_significant = int(significance.significant.sum())
        sentences.append(format_significant_count(n_significant, n_features, "feature"))
    if selected_columns is not None and len(selected_columns) < n_features:
        sentences.append(f"{len(selected_columns):,} kept.")
    if ranking.has_sampled_bins:
        sample_size = format_count(len(ranking.prepared.data), "row")
        sampled_results = "cuts and repeats"
        if significance is not None and significance.n_permutations:
            sampled_results = "cuts, repeats and the chance test"
        sentences.append(
            f"All rows are counted; {sampled_results} come from a sample of {sample_size}."
        )
    return " ".join(sentences)


def describe_top_features(result: RankerResult) -> list[str]:
    """Return one sentence per top feature, except the first, which the summary describes."""
    group_summary = result.group_summary
    statistic = "mean" if group_summary.is_regression else "rate"
    sentences = []
    for column in _find_informative_columns(result, _MAX_DESCRIBED_FEATURES)[1:]:
        group_range = group_summary.format_group_range(column)
        if group_range:
            name = quote_name(result.ranking.names[column])
            sentences.append(f"By {name}, the {statistic} is {group_range}.")
    return sentences


def build_ranking_chart(
    result: RankerResult, selected_columns: np.ndarray
) -> tuple[RankingChart, str, str]:
    """Return the bar chart of the top `selected_columns`, its title and its subtitle."""
    ranking = result.ranking
    group_summary = result.group_summary
    included_columns = selected_columns[~ranking.feature_scores.is_excluded[selected_columns]]
    columns = included_columns[:_MAX_CHART_FEATURES].tolist()

    def format_annotation(column: int) -> str:
        if result.column_notes is not None and result.column_notes.has_target_leakage[column]:
            return "gives the answer away"
        if result.is_insignificant(column):
            return "could be chance"
        return group_summary.format_group_range(column)

    annotation_header = ""
    if group_summary.group_extremes is not None:
        annotation_header = "Mean" if group_summary.is_regression else "Rate"
    chart = RankingChart(
        bar_labels=[ranking.names[column] for column in columns],
        scores=ranking.scores[columns],
        score_labels=[format_score(score) for score in ranking.scores[columns]],
        annotations=[format_annotation(column) for column in columns],
        header=(MEASURE_NAMES[ranking.feature_scores.options.measure], annotation_header),
    )
    title = f"What tells most about {group_summary.target_description}"
    subtitle = group_summary.overall_summary
    if len(columns) < len(ranking.scores):
        subtitle += f" The best {len(columns)} of {len(ranking.scores):,} features."
    return chart, title, subtitle
