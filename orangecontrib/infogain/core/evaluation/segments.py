"""Segments: the non-empty leaves of a tree, ordered by class rate or target mean."""

from typing import NamedTuple

import numpy as np

from ..stats.confidence_intervals import compute_mean_interval, compute_wilson_interval
from ..tree.statistics import RegressionStatistics
from ..tree.structure import Tree
from ..tree.summary import compute_predictive_deviations
from .level_drift import widen_intervals

#: A search favors the rows whose figures noise has moved, so the error of an expected value is this
#: many times that of a random sample. Set by simulation; see benchmarks/calibration.py.
SELECTION_ERROR_FACTOR = 1.4


class NodeEstimates(NamedTuple):
    """A class rate or target mean for each of some nodes. NaN at an empty node.

    Attributes
    ----------
    weight, row_count : ndarray
        The total weight of the training rows, and their number.
    estimate, total : ndarray
        The rate or mean of those rows, and their cases of the class or their sum of the target.
    expected : ndarray
        The rate or mean that the tree predicts for new rows.
    lower_bound, upper_bound : ndarray
        The 95% interval of the rate or mean of new rows.
    """

    weight: np.ndarray
    row_count: np.ndarray
    estimate: np.ndarray
    total: np.ndarray
    expected: np.ndarray
    lower_bound: np.ndarray
    upper_bound: np.ndarray

    def take(self, indices: np.ndarray) -> "NodeEstimates":
        """Return the estimates of the nodes at `indices`."""
        return NodeEstimates._make(values[indices] for values in self)


class SegmentStatistics(NamedTuple):
    """The statistics of a tree's segments. Each array has shape (n_segments,).

    Attributes
    ----------
    leaf_indices : ndarray of int
        The node index of each segment.
    estimates : NodeEstimates
    overall_mean : ndarray
        The rate or mean over all rows.
    cumulative_row_fraction, cumulative_target_fraction : ndarray
        The fraction of the total weight, and of the positives or the target sum, in this segment
        and the preceding ones. NaN where it is undefined. If the segments' sums have both signs,
        only the sign of the first counts: the fraction is that of all gains, or of all losses.
    is_ascending : bool
        Whether the lowest mean is first.
    """

    leaf_indices: np.ndarray
    estimates: NodeEstimates
    overall_mean: np.ndarray
    cumulative_row_fraction: np.ndarray
    cumulative_target_fraction: np.ndarray
    is_ascending: bool = False

    @property
    def lift(self) -> np.ndarray:
        """Each estimate divided by a positive `overall_mean`. All NaN if any is negative."""
        is_defined = (self.overall_mean > 0) & ~(self.estimates.estimate < 0).any()
        return self.estimates.estimate / np.where(is_defined, self.overall_mean, np.nan)

    def get_node_ranks(self, n_nodes: int) -> np.ndarray:
        """Return the 1-based segment rank of each node, or 0 for a node that is not a segment."""
        ranks = np.zeros(n_nodes, int)
        ranks[self.leaf_indices] = np.arange(1, len(self.leaf_indices) + 1)
        return ranks


def compute_node_estimates(tree: Tree, target_class: int | None) -> NodeEstimates:
    """Estimate each node's target mean, or its rate of `target_class`.

    If `target_class` is None, the rate is that of the node's predicted class.
    """
    statistics = tree.statistics
    summary = tree.node_summary
    has_rows = tree.weight > 0
    is_regression = isinstance(statistics, RegressionStatistics)
    if isinstance(statistics, RegressionStatistics):
        sums = statistics.weight * statistics.mean
        observed = np.where(has_rows, statistics.mean, np.nan)
    else:
        sums = tree.n_correct if target_class is None else tree.get_counts_for_class(target_class)
        observed = np.minimum(sums / np.where(has_rows, tree.weight, np.nan), 1)
    columns = np.full(len(tree), target_class or 0)
    if target_class is None and not is_regression:
        columns = tree.predicted_class
    expected = np.asarray(tree.node_values[np.arange(len(tree)), columns]).ravel()
    expected = np.where(has_rows, expected, np.nan)

    sizes = np.where(has_rows, summary.effective_sizes, np.nan)
    variance_factors = np.ones(len(tree))
    if summary.expected_values is not None:
        variance_factors[1:] += SELECTION_ERROR_FACTOR**2 - 1
    if isinstance(statistics, RegressionStatistics):
        variance = statistics.variance
        if summary.expected_values is not None:
            with np.errstate(over="ignore"):
                variance = compute_predictive_deviations(tree) ** 2
        lower_bound, upper_bound = compute_mean_interval(
            expected,
            variance * variance_factors,
            sizes,
            is_skewed=summary.is_non_negative and summary.expected_values is not None,
        )
        if summary.is_non_negative:
            lower_bound = np.maximum(lower_bound, 0)
    else:
        lower_bound, upper_bound = compute_wilson_interval(expected, sizes / variance_factors)
    if summary.level_forecast is not None:
        lower_bound, upper_bound = widen_intervals(
            tree, summary.level_forecast, columns, lower_bound, upper_bound
        )
    return NodeEstimates(
        weight=tree.weight,
        row_count=summary.row_counts,
        estimate=observed,
        total=sums * summary.weight_scale,
        expected=expected,
        # The observed figure is never ruled out.
        lower_bound=np.minimum(lower_bound, observed),
        upper_bound=np.maximum(upper_bound, observed),
    )


def compute_segment_statistics(
    tree: Tree, target_class: int | None, is_ascending: bool = False
) -> SegmentStatistics:
    """Return the non-empty leaves by descending rate or mean. All segment numbering uses this.

    Ties are ordered by descending weight. In a classification tree with `target_class` None, a
    leaf's rate is that of its predicted class, and ties stay in preorder. `is_ascending` puts the
    lowest mean first.
    """
    leaves = tree.preorder[(tree.is_leaf & (tree.weight > 0))[tree.preorder]]
    node_estimates = compute_node_estimates(tree, target_class)
    is_regression = isinstance(tree.statistics, RegressionStatistics)
    total_weight = tree.weight[0]
    sort_keys = node_estimates.estimate[leaves]
    if not is_regression:
        sort_keys = sort_keys.round(12)
    if target_class is None and not is_regression:
        leaves = leaves[np.argsort(-sort_keys, kind="stable")]
        return SegmentStatistics(
            leaf_indices=leaves,
            estimates=node_estimates.take(leaves),
            overall_mean=tree.get_class_counts(0)[tree.predicted_class[leaves]] / total_weight,
            cumulative_row_fraction=np.full(len(leaves), np.nan),
            cumulative_target_fraction=np.full(len(leaves), np.nan),
        )
    leaves = leaves[np.lexsort((-tree.weight[leaves], sort_keys if is_ascending else -sort_keys))]
    estimates = node_estimates.take(leaves)
    amounts = estimates.weight / total_weight * estimates.estimate
    leading_sign = np.sign(amounts[np.argmax(amounts != 0)])
    cumulative_target = np.cumsum(np.maximum(leading_sign * amounts, 0))
    total_target = cumulative_target[-1] or np.nan
    return SegmentStatistics(
        leaf_indices=leaves,
        estimates=estimates,
        overall_mean=np.full(len(leaves), node_estimates.estimate[0]),
        cumulative_row_fraction=np.cumsum(estimates.weight) / total_weight,
        cumulative_target_fraction=cumulative_target / total_target,
        is_ascending=is_ascending,
    )
