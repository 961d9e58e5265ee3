"""Describes a fitted tree by all the training rows, and estimates its nodes on new rows."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import cast

import numpy as np
import scipy.sparse as sp

from ..data.dataset import Dataset
from ..data.units import Units, compute_variance_weights
from ..stats.outliers import find_inlier_range
from .node_summary import NodeSummary, TargetMoments
from .predict import find_leaf_indices
from .statistics import ClassCounts, NodeStatistics, RegressionStatistics, compute_scale
from .structure import Tree

#: The chi-squared that the best of many splits gains by chance. A split with a statistic of z²
#: keeps z² / (z² + this) of the difference that it shows. Set with benchmarks/calibration.py.
SELECTION_CHI_SQUARED = 10.0
#: Even a weak split keeps this much, so that it still orders the rows on its two sides.
MIN_KEPT_FRACTION = 0.4
#: A split's statistic pools the variances of its sides, so it can blur a side that varies little.
#: So a split moves no child's mean by more than this many of the child's own standard errors.
MAX_CORRECTION_ERRORS = 1.5
#: The variance of numbers beyond this magnitude, or below its inverse, may not fit in a float.
MAX_TARGET_SCALE = 1e100


def summarize_tree(
    tree: Tree, dataset: Dataset, units: Units | None, is_fitted_to_evidence: bool
) -> Tree:
    """Return `tree` with the figures that a pivot table of `dataset` by leaf gives.

    Each row counts whole, in the leaf that `find_leaf_indices` gives it. The result still predicts
    from the statistics that it was fitted with.

    Parameters
    ----------
    tree : Tree
    dataset : Dataset
        Every training row.
    units : Units or None
        None if the rows are independent.
    is_fitted_to_evidence : bool
        Whether `tree` was fitted to the result of `weight_by_evidence`, rather than to `dataset`.
    """
    rows = dataset.row_indices
    needs_recount = (units is not None and is_fitted_to_evidence) or has_fractional_rows(
        tree, dataset
    )
    summary = NodeSummary(
        row_counts=tree.weight,
        effective_sizes=tree.weight,
        weight_scale=dataset.weight_scale,
        is_non_negative=dataset.target_values is not None and dataset.target[rows].min() >= 0,
        robust_moments=_compute_robust_moments(tree, dataset),
    )
    if units is None and not (dataset.has_importance_weights or needs_recount):
        return replace(tree, summary=summary)

    leaves = find_leaf_indices(tree, dataset.features)[rows]
    statistics = tree.statistics
    if needs_recount:
        statistics = compute_node_statistics(tree, dataset, rows, leaves)
        summary = summary._replace(fitted_statistics=tree.statistics)
    row_counts = statistics.weight
    if dataset.has_importance_weights:
        row_counts = tree.sum_subtrees(np.bincount(leaves, minlength=len(tree)))
    variance_weights = compute_variance_weights(dataset, units)[rows]
    variances = tree.sum_subtrees(np.bincount(leaves, variance_weights, len(tree)))
    effective_sizes = statistics.weight**2 / np.where(variances > 0, variances, 1)
    summary = summary._replace(row_counts=row_counts, effective_sizes=effective_sizes)
    return replace(tree, statistics=statistics, summary=summary)


def _compute_robust_moments(tree: Tree, dataset: Dataset) -> TargetMoments | None:
    """Return `NodeSummary.robust_moments`."""
    if dataset.target_values is None:
        return None
    rows = dataset.row_indices
    values = dataset.target_values[rows]
    clipped_values = values.clip(*find_inlier_range(values))
    scale = compute_scale(clipped_values)
    if np.array_equal(clipped_values, values) and 1 / MAX_TARGET_SCALE < scale < MAX_TARGET_SCALE:
        return None
    leaves = find_leaf_indices(tree, dataset.features)[rows]
    statistics = _compute_moments(tree, leaves, clipped_values / scale, dataset.weights[rows])
    return TargetMoments(
        weight=statistics.weight,
        mean=statistics.mean * scale,
        deviation=np.sqrt(statistics.variance) * scale,
    )


def get_target_moments(tree: Tree) -> TargetMoments:
    """Return the moments from which a regression tree estimates new rows."""
    moments = tree.node_summary.robust_moments
    # A source's tree has the summary of a sample, and the statistics of all rows.
    if moments is not None and np.allclose(moments.weight, tree.weight):
        return moments
    statistics = cast(RegressionStatistics, tree.statistics)
    return TargetMoments(
        weight=statistics.weight, mean=statistics.mean, deviation=np.sqrt(statistics.variance)
    )


def compute_predictive_deviations(tree: Tree) -> np.ndarray:
    """Return each node's standard deviation, as if one of its rows were any row of its parent.

    It is therefore positive for a constant node, whose new rows may yet vary.
    """
    moments = get_target_moments(tree)
    sizes = np.maximum(tree.node_summary.effective_sizes, 1)
    parents = tree.parent[1:]
    distances = np.hypot(moments.mean[1:] - moments.mean[parents], moments.deviation[parents])
    return np.hypot(moments.deviation, np.append(0, distances) / np.sqrt(sizes))


def has_fractional_rows(tree: Tree, dataset: Dataset) -> bool:
    """Return whether `tree` may distribute any row of `dataset` over several branches."""
    if not tree.distributes_missing:
        return False
    columns = np.unique(tree.splits.feature[~tree.is_leaf]).tolist()
    return any(np.isnan(dataset.features.get_column(column)).any() for column in columns)


def compute_node_statistics(
    tree: Tree, dataset: Dataset, row_indices: np.ndarray, leaves: np.ndarray
) -> NodeStatistics:
    """Return the statistics of every node, given the leaf of each of `row_indices`."""
    weights = dataset.weights[row_indices]
    if dataset.target_values is None:
        return _count_classes(tree, leaves, dataset.labels[row_indices], weights, dataset.n_classes)
    return _compute_moments(tree, leaves, dataset.target_values[row_indices], weights)


def _compute_moments(
    tree: Tree, leaves: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> RegressionStatistics:
    n_nodes = len(tree)
    scale = compute_scale(values)
    values = values / scale
    weight = tree.sum_subtrees(np.bincount(leaves, weights, n_nodes))
    mean = tree.sum_subtrees(np.bincount(leaves, weights * values, n_nodes))
    mean /= np.where(weight > 0, weight, 1)
    within = np.bincount(leaves, weights * (values - mean[leaves]) ** 2, n_nodes)
    between = (weight * (mean - mean[tree.parent]) ** 2)[1:]
    squares = tree.sum_subtrees(within + np.bincount(tree.parent[1:], between, n_nodes))
    with np.errstate(over="ignore"):
        return RegressionStatistics(
            weight=weight, mean=mean * scale, impurity_sums=squares * scale * scale
        )


def _count_classes(
    tree: Tree, leaves: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_classes: int
) -> ClassCounts:
    n_nodes = len(tree)
    if n_nodes * n_classes <= max(len(leaves), 1 << 20):
        indices = labels.astype(np.int64) * n_nodes + leaves
        by_class = np.bincount(indices, weights, n_nodes * n_classes).reshape(n_classes, n_nodes)
        return ClassCounts.from_dense(np.column_stack([*map(tree.sum_subtrees, by_class)]))
    # A large tree with many classes has few of them at most nodes.
    at_leaves = sp.csr_matrix((weights, (labels, leaves)), shape=(n_classes, n_nodes))
    class_rows = [sp.csr_matrix(tree.sum_subtrees(row.toarray()[0])) for row in at_leaves]
    counts = sp.vstack(class_rows).T.tocsr()
    return ClassCounts(
        counts=counts.data, classes=counts.indices, indptr=counts.indptr, n_classes=n_classes
    )


def compute_shrinkage(tree: Tree) -> np.ndarray:
    """Return, per node, the fraction of the difference between its children that is noise."""
    sizes = tree.node_summary.effective_sizes
    limits = np.full(len(tree), 1 - MIN_KEPT_FRACTION)
    if isinstance(tree.statistics, RegressionStatistics):
        moments = get_target_moments(tree)
        parents = tree.parent[1:]
        # A constant target has a deviation of 0, and nothing to correct.
        with np.errstate(all="ignore"):
            differences = moments.mean[1:] - moments.mean[parents]
            distances = differences / moments.deviation[parents]
            fractions = moments.weight[1:] / moments.weight[parents]
            chi_squared = sizes * np.bincount(parents, fractions * distances**2, len(tree))
            # A child's standard error, as a fraction of its difference, if one of its rows had
            # the parent's mean.
            errors = np.sqrt(
                ((moments.deviation[1:] / differences) ** 2 + 1 / sizes[1:]) / sizes[1:]
            )
        np.fmin.at(limits, parents, MAX_CORRECTION_ERRORS * errors)
    else:
        chi_squared = 2 * math.log(2) * sizes * tree.gain
    shrinkage = np.nan_to_num(SELECTION_CHI_SQUARED / (chi_squared + SELECTION_CHI_SQUARED))
    return np.minimum(shrinkage, limits)


def estimate_expected_values(tree: Tree) -> Tree:
    """Return a summarized `tree` that predicts the rates or means to expect on new rows.

    A search picks the splits that look best, so observed differences overstate the true ones. Each
    node is drawn towards its parent by the shrinkage of the parent's split. It also inherits
    the parent's own correction, in proportion to its standard deviation, so a pure node does not.
    Isolated outliers of a numeric target count as its most extreme other value.
    """
    statistics = tree.statistics
    has_rows = tree.weight[:, None] > 0
    if isinstance(statistics, RegressionStatistics):
        moments = get_target_moments(tree)
        observed = moments.mean[:, None]
        deviations = moments.deviation[:, None]
    else:
        observed = statistics.to_dense() / np.where(has_rows, tree.weight[:, None], 1)
        deviations = np.sqrt(observed * (1 - observed).clip(0))
    is_class = isinstance(statistics, ClassCounts)
    with np.errstate(all="ignore"):
        inheritance = np.nan_to_num(deviations / deviations[tree.parent], posinf=1.0)
    shrinkage = np.where(has_rows, compute_shrinkage(tree)[tree.parent, None], 1.0)

    expected = observed.copy()
    for start, stop in pairwise(tree.level_start[1:]):
        nodes = slice(start, stop)
        parents = tree.parent[nodes]
        corrected = observed[nodes] + inheritance[nodes] * (expected[parents] - observed[parents])
        if is_class or tree.node_summary.is_non_negative:
            corrected = corrected.clip(0)
        if is_class:
            corrected /= np.where(has_rows[nodes], corrected.sum(axis=1, keepdims=True), 1)
        expected[nodes] = (1 - shrinkage[nodes]) * corrected + shrinkage[nodes] * expected[parents]
    summary = tree.node_summary._replace(expected_values=expected)
    return replace(tree, summary=summary)
