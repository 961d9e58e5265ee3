"""The share of a numeric target's variance that the groups of each column explain."""

from typing import NamedTuple

import numpy as np

from ..binning.bins import Bins
from ..binning.counts import ContingencyTables, build_regression_tables
from ..data.dataset import Dataset
from ..stats.measures import WEKA_EPSILON, flush_to_zero
from ..stats.outliers import find_inlier_range


def find_target_limits(values: np.ndarray) -> tuple[float, float]:
    """Return the range to which the target `values` are clipped for the shares of variance.

    Otherwise one mistyped amount holds nearly all of the variance, and the ranking is by the size
    of the group that it happens to be in.
    """
    finite_values = values[np.isfinite(values)]
    return find_inlier_range(finite_values) if len(finite_values) else (0.0, 0.0)


class TargetMoments(NamedTuple):
    """The sums of `z = (target - origin) / scale` from which the shares of variance follow.

    Attributes
    ----------
    sums : ContingencyTables
        Two columns: the weight of each group, and its weighted sum of `z`.
    total_squares : float
        The weighted sum of squared deviations of `z` from its mean.
    origin, scale : float
    outlier_count : int
        The number of rows whose target was clipped to `find_target_limits`.
    """

    sums: ContingencyTables
    total_squares: float
    origin: float
    scale: float
    outlier_count: int

    @classmethod
    def from_rows(cls, dataset: Dataset, target_values: np.ndarray, bins: Bins) -> "TargetMoments":
        """Sum `target_values`, of shape (n_rows,), over the active rows in each of `bins`."""
        original_values = dataset.select_active_rows(target_values)
        values = np.clip(target_values, *find_target_limits(original_values))
        tables, min_value, max_value = build_regression_tables(dataset, values, bins)
        active_values = dataset.select_active_rows(values)
        weights = dataset.select_active_rows(dataset.weights)
        half_range = max_value / 2 - min_value / 2
        z = (active_values / 2 - min_value / 2) / (half_range or 1)
        sums = np.column_stack([tables.counts.sum(axis=1), tables.counts[:, 1]])
        return cls(
            sums=tables._replace(counts=sums),
            total_squares=float(weights @ (z - np.average(z, weights=weights)) ** 2),
            origin=min_value,
            scale=2 * half_range,
            outlier_count=int(np.count_nonzero(active_values != original_values)),
        )


class VarianceShares(NamedTuple):
    """A one-way analysis of variance of every column, in the unit of `TargetMoments`.

    Attributes
    ----------
    moments : TargetMoments
    group_weights, group_means, group_squares : ndarray of shape (n_groups,)
        The weight of each scored group, its mean, and its weight times the squared deviation of
        that mean from `column_means`.
    column_means : ndarray of shape (n_columns,)
        The mean over a column's scored groups.
    group_counts : ndarray of shape (n_columns,)
        The number of non-empty scored groups.
    sample_size : float
        The number of independent observations.
    """

    moments: TargetMoments
    group_weights: np.ndarray
    group_means: np.ndarray
    group_squares: np.ndarray
    column_means: np.ndarray
    group_counts: np.ndarray
    sample_size: float

    @classmethod
    def from_moments(
        cls, moments: TargetMoments, scores_missing: bool, sample_size: float
    ) -> "VarianceShares":
        """Analyze `moments`. Unless `scores_missing`, rows with a missing value explain nothing."""
        tables = moments.sums if scores_missing else moments.sums.drop_missing()
        weights, sums = tables.counts.T
        means = sums / np.where(weights > 0, weights, 1)
        column_weights = tables.sum_per_table(weights)
        column_means = tables.sum_per_table(sums) / np.where(column_weights > 0, column_weights, 1)
        return cls(
            moments=moments,
            group_weights=weights,
            group_means=means,
            group_squares=weights * (means - tables.repeat_per_row(column_means)) ** 2,
            column_means=column_means,
            group_counts=tables.sum_per_table((weights > 0).astype(np.int64)),
            sample_size=sample_size,
        )

    @property
    def between_squares(self) -> np.ndarray:
        """The sum of squares between the groups of each column."""
        return self.moments.sums.sum_per_table(self.group_squares)

    @property
    def unadjusted(self) -> np.ndarray:
        """R² of each column; 0 if the target is constant."""
        return np.minimum(self.between_squares / (self.moments.total_squares or np.inf), 1)

    @property
    def is_testable(self) -> np.ndarray:
        """Mask of the columns with at least two groups, and fewer groups than observations."""
        return (self.group_counts > 1) & (self.sample_size - self.group_counts > WEKA_EPSILON)

    @property
    def adjusted(self) -> np.ndarray:
        """Adjusted R² of each column, and 0 where that is negative or undefined."""
        is_testable = self.is_testable
        residual_freedom = np.where(is_testable, self.sample_size - self.group_counts, 1)
        adjusted = 1 - (1 - self.unadjusted) * (self.sample_size - 1) / residual_freedom
        return flush_to_zero(np.maximum(adjusted, 0) * is_testable)
