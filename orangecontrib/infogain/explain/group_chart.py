"""Build the chart of the class rate or target mean in each group of a feature."""

import numpy as np

from ..core.binning.bins import Bins, encode_column
from ..core.binning.counts import build_contingency_tables, build_regression_tables
from ..core.binning.discretization import find_bins
from ..core.data.dataset import Dataset, Features
from ..core.data.units import compute_variance_weights
from ..core.ranking.group_extremes import GroupExtremes, compute_group_quartiles
from ..core.stats.confidence_intervals import GroupEstimates
from ..formatting.ordinal import find_label_ranks
from ..ranking.group_summary import GroupSummary
from .document import GroupChart

_MAX_GROUPS = 24
#: The number of equal-frequency bins shown for a numeric feature that has no cut points.
_N_FALLBACK_BINS = 4


def build_feature_chart(group_summary: GroupSummary, column: int) -> GroupChart | None:
    """Build the chart for `column`, or return None if the summary has no `group_extremes`.

    Numeric bins and ordered answers are in their natural order, other categories are sorted by
    rate or mean with the leading one first, and the group of missing values is last.
    """
    extremes = group_summary.group_extremes
    if extremes is None:
        return None
    dataset = group_summary.prepared.dataset
    ranking = group_summary.ranking
    bins = ranking.merged_bins.bins
    group_start = extremes.offsets[column]
    group_stop = extremes.offsets[column + 1]
    group_labels = group_summary.get_group_labels(column)
    group_weights = extremes.group_weights[group_start:group_stop]
    group_means = extremes.group_means[group_start:group_stop]

    is_numeric = dataset.features.is_numeric[column]
    if is_numeric and not len(bins.get_cut_points(column)) and not ranking.has_sampled_bins:
        fallback_cuts = _find_equal_frequency_cuts(dataset, column)
        bins = Bins.from_column_cuts(dataset.features, column, fallback_cuts)
        group_labels = group_summary.get_group_labels(column, bins)
        group_weights, group_means = _compute_group_statistics(group_summary, bins, column)

    leading_group = group_summary.get_leading_indices(extremes)[column] - group_start
    sort_keys = group_means if group_summary.is_ascending else -group_means
    if is_numeric:
        sort_keys = np.arange(len(group_means))
    if not is_numeric and (ranks := find_label_ranks(tuple(group_labels[:-1]))):
        sort_keys = np.array(ranks)
    bar_indices = _assign_bars(group_weights, sort_keys, leading_group)
    is_non_empty = group_weights > 0
    n_bars = int(bar_indices[is_non_empty].max(initial=0)) + 1
    bar_weights = np.bincount(bar_indices, group_weights, n_bars)[:n_bars]
    denominators = np.where(is_non_empty, bar_weights[bar_indices.clip(max=n_bars - 1)], 1)
    weighted_means = group_weights / denominators * np.nan_to_num(group_means)
    bar_means = np.bincount(bar_indices, weighted_means, n_bars)[:n_bars]
    groups_by_bar = [np.flatnonzero((bar_indices == bar) & is_non_empty) for bar in range(n_bars)]
    bar_labels = [
        group_labels[groups[0]] if len(groups) == 1 else f"{len(groups):,} others"
        for groups in groups_by_bar
    ]

    overall_text = f"All rows: {group_summary.format_value(extremes.overall_mean)}."
    target_values = group_summary.prepared.target_values
    row_bars = bar_indices[encode_column(dataset.features, bins, column)]
    row_counts: np.ndarray = bar_weights
    if dataset.has_importance_weights and not ranking.has_sampled_bins:
        row_counts = np.bincount(dataset.select_active_rows(row_bars), minlength=n_bars)[:n_bars]
    if target_values is None:
        sizes = bar_weights / _compute_design_effects(group_summary, row_bars, n_bars)
        estimates = GroupEstimates.from_rates(bar_means * sizes, sizes)._replace(weight=row_counts)
        caption = f"{overall_text} Whiskers: 95% range."
    else:
        quartiles = compute_group_quartiles(dataset, target_values, row_bars, n_bars)
        estimates = GroupEstimates(
            weight=row_counts,
            estimate=bar_means,
            lower_bound=quartiles[:, 0],
            upper_bound=quartiles[:, 1],
        )
        sample_suffix = ", sampled" if ranking.has_sampled_bins else ""
        caption = f"{overall_text} Dot: mean. Bar: middle half{sample_suffix}."
    return GroupChart(
        bar_labels=bar_labels,
        estimates=estimates,
        value_labels=[group_summary.format_value(mean) for mean in bar_means.tolist()],
        overall_value=extremes.overall_mean,
        caption=caption,
        is_rate=target_values is None,
    )


def _compute_design_effects(
    group_summary: GroupSummary, row_bars: np.ndarray, n_bars: int
) -> np.ndarray:
    """Return the ratio of weight to effective size of each bar; `row_bars` has each row's bar."""
    dataset = group_summary.prepared.dataset
    units = group_summary.prepared.structure.get_units()
    rows = dataset.row_indices
    weights, variance_weights = (
        np.bincount(row_bars[rows], row_weights[rows], n_bars)[:n_bars]
        for row_weights in (dataset.weights, compute_variance_weights(dataset, units))
    )
    return np.divide(variance_weights, weights, np.ones(n_bars), where=variance_weights > 0)


def _find_equal_frequency_cuts(dataset: Dataset, column: int) -> np.ndarray:
    """Return the cut points of `_N_FALLBACK_BINS` bins over the rows that have a label."""
    features = dataset.features
    single_feature = Features(
        features.get_column(column)[:, None], features.n_values[[column]], [""]
    )
    labeled_dataset = Dataset.from_features(single_feature, dataset.weights * (dataset.labels >= 0))
    return find_bins(labeled_dataset, "equal_frequency", _N_FALLBACK_BINS).cut_points


def _compute_group_statistics(
    group_summary: GroupSummary, bins: Bins, column: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weight, and the class rate or target mean, of each of a column's `bins`."""
    dataset = group_summary.prepared.dataset
    target_values = group_summary.prepared.target_values
    columns = np.array([column])
    if target_values is None:
        tables = build_contingency_tables(dataset, bins, columns)
        extremes = GroupExtremes.from_counts(tables, group_summary.target_class or 0)
    else:
        tables, min_value, max_value = build_regression_tables(
            dataset, target_values, bins, columns
        )
        extremes = GroupExtremes.from_counts(tables, 1, min_value, max_value)
    return extremes.group_weights, extremes.group_means


def _assign_bars(
    group_weights: np.ndarray, sort_keys: np.ndarray, leading_group: int
) -> np.ndarray:
    """Return each group's bar, ordered by `sort_keys`. The last group is that of missing values.

    If there are more than `_MAX_GROUPS` non-empty groups, the smallest share one bar, although
    `leading_group` always has its own. Empty groups get the index after the separate bars.
    """
    non_empty = np.flatnonzero(group_weights[:-1] > 0)
    by_priority = non_empty[np.lexsort((-group_weights[non_empty], non_empty != leading_group))]
    n_separate = len(non_empty) if len(non_empty) <= _MAX_GROUPS else _MAX_GROUPS - 1
    separate_groups = np.sort(by_priority[:n_separate])
    separate_groups = separate_groups[np.argsort(sort_keys[separate_groups], kind="stable")]
    has_merged_bar = n_separate < len(non_empty)
    bar_indices = np.full(len(group_weights), n_separate)
    bar_indices[separate_groups] = np.arange(n_separate)
    bar_indices[-1] = n_separate + has_merged_bar
    return bar_indices
