"""Scores the binary splits of one column: numeric thresholds, or partitions of the categories."""

from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..stats.criteria import GINI
from ..stats.measures import compute_contingency_measures
from .bins import Bins
from .counts import build_contingency_tables, build_regression_tables
from .thresholds import compute_midpoint

_MAX_THRESHOLDS = 300
#: With more categories than this, only partitions of the categories in sorted order are scored.
_MAX_EXHAUSTIVE_CATEGORIES = 8


class BinarySplitScores(NamedTuple):
    """The scores of binary splits, on the rows where the column is not missing.

    Each array has shape (n_splits,). For regression, the impurity is the variance.
    """

    left_weight: np.ndarray
    impurity_after: np.ndarray  # The weighted mean impurity of the two sides.
    gain: np.ndarray


def compute_gain_curve(
    dataset: Dataset, column: int, cut_points: list[float], impurity_type: int
) -> tuple[np.ndarray, BinarySplitScores, int]:
    """Score the thresholds of a numeric column.

    Returns
    -------
    thresholds : ndarray of shape (n_splits,)
        Ascending. If there are many, an evenly spaced sample that also includes `cut_points`.
    scores : BinarySplitScores
    n_candidates : int
        The number of thresholds before sampling.
    """
    values, _, _ = dataset.get_non_missing_samples(column)
    values = np.unique(values)
    if len(values) < 2:
        no_scores = BinarySplitScores(
            left_weight=np.empty(0), impurity_after=np.empty(0), gain=np.empty(0)
        )
        return np.empty(0), no_scores, 0
    required_thresholds = np.array(
        [cut for cut in cut_points[:_MAX_THRESHOLDS] if values[0] <= cut < values[-1]]
    )
    # Interval `i` lies between `values[i]` and `values[i + 1]`.
    intervals = np.linspace(0, len(values) - 2, _MAX_THRESHOLDS).round().astype(int)
    intervals = np.setdiff1d(intervals, np.searchsorted(values, required_thresholds, "right") - 1)
    midpoints = [compute_midpoint(values.item(i), values.item(i + 1)) for i in intervals]
    thresholds = np.unique([*midpoints, *required_thresholds])
    bins = Bins.from_column_cuts(dataset.features, column, thresholds)
    counts = _NonMissingCounts(dataset, bins, column, impurity_type)
    left_counts = np.cumsum(counts.table, axis=0)[:-1]
    return thresholds, counts.score_splits(left_counts), len(values) - 1


def score_category_partitions(
    dataset: Dataset, column: int, impurity_type: int
) -> tuple[np.ndarray, BinarySplitScores, bool]:
    """Score the two-way partitions of a column's categories.

    Returns
    -------
    left_masks : ndarray of bool of shape (n_splits, n_categories)
        The categories on the left, which is never the side with more categories.
    scores : BinarySplitScores
    is_exhaustive : bool
        Whether every partition was scored.
    """
    counts = _NonMissingCounts(dataset, Bins.from_features(dataset.features), column, impurity_type)
    category_weights = counts.table.sum(axis=1)
    observed_categories = np.flatnonzero(category_weights)
    n_observed = len(observed_categories)
    is_exhaustive = n_observed <= _MAX_EXHAUSTIVE_CATEGORIES
    if is_exhaustive:
        bitmasks = np.arange(1, 1 << max(n_observed - 1, 0))
        subsets = (bitmasks[:, None] >> np.arange(n_observed) & 1).astype(bool)
    else:
        majority_class = counts.table.sum(axis=0).argmax()
        majority_counts = counts.table[observed_categories, majority_class]
        majority_fractions = majority_counts / category_weights[observed_categories]
        ranks = np.argsort(np.argsort(majority_fractions, kind="stable"))
        subset_sizes = np.unique(np.linspace(1, n_observed - 1, 30).round())
        subsets = ranks < subset_sizes[:, None]
    is_larger_side = 2 * subsets.sum(axis=1, keepdims=True) > n_observed
    left_masks = np.zeros((len(subsets), len(category_weights)), bool)
    left_masks[:, observed_categories] = subsets ^ is_larger_side
    return left_masks, counts.score_splits(left_masks @ counts.table), is_exhaustive


class _NonMissingCounts:
    """The contingency table of one column, without its missing-value row."""

    def __init__(self, dataset: Dataset, bins: Bins, column: int, impurity_type: int) -> None:
        self._impurity_type = impurity_type
        self._gain_scale = 1.0
        self._variance = None
        columns = np.array([column])
        if dataset.target_values is None:
            self.table = build_contingency_tables(dataset, bins, columns).counts[:-1]
            return
        # The Gini gain of a regression table is proportional to the reduction in variance.
        tables, low, high = build_regression_tables(dataset, dataset.target_values, bins, columns)
        self.table = tables.counts[:-1]
        self._impurity_type = GINI
        self._gain_scale = (high - low) * (high - low) / 2
        is_missing = np.isnan(dataset.features.get_column(column)[dataset.row_indices])
        rows = dataset.row_indices[~is_missing]
        if len(rows):
            with np.errstate(all="ignore"):
                weights = dataset.weights[rows]
                self._variance = np.cov(dataset.target_values[rows], aweights=weights, ddof=0)

    def score_splits(self, left_counts: np.ndarray) -> BinarySplitScores:
        """Score splits from their left class counts, shape (n_splits, n_classes)."""
        right_counts = np.maximum(self.table.sum(axis=0) - left_counts, 0)
        counts = np.stack([left_counts, right_counts], axis=1).reshape(-1, self.table.shape[1])
        offsets = 2 * np.arange(len(left_counts) + 1)
        measures = compute_contingency_measures(counts, offsets, self._impurity_type)
        with np.errstate(all="ignore"):
            gain = np.nan_to_num(measures.impurity_gain * self._gain_scale)
        if self._variance is None:
            impurity_after = measures.impurity_after
        else:
            impurity_after = self._variance - gain
        return BinarySplitScores(
            left_weight=left_counts.sum(axis=1),
            impurity_after=np.maximum(impurity_after, 0),
            gain=gain,
        )
