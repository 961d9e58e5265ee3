"""The description length of rows and splits, in bits.

A set of rows is summarized by a vector `sums` of length `n_sums`: the total weight, followed by
either the weight of each class, or the weighted sum and sum of squares of the target. A histogram
omits the sum of squares, which cancels out of every gain.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...data.dataset import ROUNDING_TOLERANCE
from ...runtime.kernels import jitable, jitable_inline, unsigned
from ...stats.criteria import (
    ENTROPY,
    Criterion,
    compute_class_term,
    compute_weighted_impurities,
    compute_weighted_impurity,
)
from .targets import EncodedTarget, get_weight

#: Indices into `sums`. The last two apply only to regression.
WEIGHT, SUM, SUM_SQUARES = range(3)
#: Description lengths that differ by less than this are tied.
TIE_TOLERANCE_BITS = 1e-6
#: The bits of a squared residual of 1, under a normal distribution of unit variance.
BITS_PER_SQUARED_ERROR = 1 / (2 * math.log(2))
#: Thresholds are charged as a choice among at most this many bins. Finer ones gain little more.
MAX_CHARGED_BINS = 20
#: The cost per class beyond two. A split on noise saves about one bit for each such class.
EXTRA_CLASS_BITS = 1.0
#: A leaf costs this factor times the square root of the root's data bits. With a constant cost,
#: tree size would grow with the row count. A numeric target can always be fitted a little more
#: precisely, so its factor is higher.
CLASSIFICATION_LEAF_COST_FACTOR = 0.07
REGRESSION_LEAF_COST_FACTOR = 0.15
#: Encodes whether a split on a numeric column has a threshold or only tests for a missing value.
MISSING_SPLIT_BITS = 1.0
#: Added to the null penalty of the root's split; it corresponds to a significance level of 1/20.
ROOT_SPLIT_PENALTY_BITS = math.log2(20)
#: Added to the null penalty per unit of excess weight. Set with benchmarks/calibration.py.
EXCESS_WEIGHT_BITS = 1.0


class SplitCost(NamedTuple):
    """The bits that encode a split. Each field is a float, or an array with an entry per split.

    Attributes
    ----------
    column_bits : float or ndarray
        The choice of column. Columns that are informative at the root cost less.
    condition_bits : float or ndarray
        The threshold or category subset, and the side of the missing values.
    leaf_bits : float or ndarray
        The additional leaf.
    null_penalty : float or ndarray
        The allowance for chance: `compute_null_penalty` if the dataset has no significant split,
        and otherwise 0 for classes or a multiple of `compute_excess_variance` for a number.
    """

    column_bits: Any
    condition_bits: Any
    leaf_bits: Any
    null_penalty: Any

    @property
    def total(self) -> Any:
        return self.column_bits + self.condition_bits + self.leaf_bits + self.null_penalty


@jitable_inline
def add_row(target: EncodedTarget, row: int, sums: np.ndarray) -> None:
    """Add one row to `sums`."""
    weight = get_weight(target, row)
    sums[WEIGHT] += weight
    if len(target.target_values):
        value = target.target_values[unsigned(row)]
        sums[SUM] += weight * value
        sums[SUM_SQUARES] += weight * value * value
    else:
        sums[unsigned(target.labels[unsigned(row)] + 1)] += weight


@jitable_inline
def compute_children_bits(
    target: EncodedTarget, total_sums: np.ndarray, left_sums: np.ndarray, n_sums: int
) -> float:
    """Return the bits of both sides of a split, or inf if one is empty or below `min_leaf`."""
    left_weight = left_sums[WEIGHT]
    right_weight = total_sums[WEIGHT] - left_weight
    tolerance = ROUNDING_TOLERANCE * total_sums[WEIGHT]
    if min(left_weight, right_weight) <= max(target.min_leaf - tolerance, tolerance):
        return math.inf
    if len(target.target_values):
        left_bits = _compute_mean_bits(left_sums[SUM], left_weight)
        return left_bits + _compute_mean_bits(total_sums[SUM] - left_sums[SUM], right_weight)
    criterion = _get_entropy_criterion(target)
    left_terms = 0.0
    right_terms = 0.0
    for i in range(1, n_sums):
        left_terms += compute_class_term(criterion, max(left_sums[i], 0.0))
        right_terms += compute_class_term(criterion, max(total_sums[i] - left_sums[i], 0.0))
    left_bits = compute_weighted_impurity(criterion, left_weight, left_terms)
    return left_bits + compute_weighted_impurity(criterion, right_weight, right_terms)


@jitable_inline
def compute_data_bits(target: EncodedTarget, sums: np.ndarray, n_sums: int) -> float:
    """Return the bits that encode the targets in `sums` as one leaf.

    For a numeric target, this and `compute_children_bits` omit the bits of the sum of squares.
    """
    if len(target.target_values):
        return _compute_mean_bits(sums[SUM], sums[WEIGHT])
    criterion = _get_entropy_criterion(target)
    class_terms = 0.0
    for i in range(1, n_sums):
        class_terms += compute_class_term(criterion, sums[i])
    return compute_weighted_impurity(criterion, sums[WEIGHT], class_terms)


@jitable_inline
def _compute_mean_bits(target_sum: Any, weight: Any) -> Any:
    return -BITS_PER_SQUARED_ERROR * target_sum * target_sum / weight


@jitable_inline
def _get_entropy_criterion(target: EncodedTarget) -> Criterion:
    """With a constant type, the compiler drops the other criteria from the inner loops."""
    return Criterion(ENTROPY, target.n_log_n_table)


def compute_leaf_bits(target: EncodedTarget, sums: np.ndarray) -> np.ndarray:
    """Return the data bits of each node as a leaf, from `sums` of shape (n_nodes, n_sums)."""
    if len(target.target_values):
        weight = np.where(sums[:, WEIGHT] > 0, sums[:, WEIGHT], 1)
        square_bits = BITS_PER_SQUARED_ERROR * sums[:, SUM_SQUARES]
        return np.maximum(square_bits + _compute_mean_bits(sums[:, SUM], weight), 0)
    offsets = np.arange(len(sums) + 1) * target.n_classes
    return compute_weighted_impurities(_get_entropy_criterion(target), sums[:, 1:].ravel(), offsets)


def compute_null_penalty(sums: np.ndarray) -> np.ndarray:
    """Return the bits that encode how each class is divided between two sides of known weight.

    With this penalty, splits on pure noise have no positive net gain, for any number of classes.
    It is 1 bit for a class with one row, and grows by half a bit for each doubling. `sums` has
    shape (n_nodes, n_sums).
    """
    bits = np.log2(1 + 3 * sums) / 2
    return bits[:, 1:].sum(axis=1) - bits[:, WEIGHT]


@jitable
def compute_threshold_bits(n_bins: int, has_missing: bool) -> float:
    """Return the bits that select one of the boundaries between `n_bins` non-missing bins.

    If `has_missing`, they also encode that the split has a threshold, and the missing values' side.
    """
    missing_bits = MISSING_SPLIT_BITS + 1 if has_missing and n_bins > 1 else 0
    return math.log2(max(min(n_bins, MAX_CHARGED_BINS) - 1, 1)) + missing_bits


@jitable
def compute_subset_bits(n_values: int, subset_size: int) -> float:
    """Return the bits that encode a binary partition of `n_values` values, counting missing as one.

    The encoding is the size of the smaller side, followed by its members.
    """
    if n_values < 3:
        return 0.0
    log_n_subsets = math.lgamma(n_values + 1) - math.lgamma(subset_size + 1)
    log_n_subsets -= math.lgamma(n_values - subset_size + 1)
    return log_n_subsets / math.log(2) + math.log2(n_values // 2) - int(2 * subset_size == n_values)


def compute_excess_variance(target: EncodedTarget, child_sums: np.ndarray) -> np.ndarray:
    """Return how far the noise in each split's difference of means exceeds the residual variance.

    A split on noise gains in proportion to this variance, which is Welch's. It is high if the
    smaller side owes its mean to a few extreme rows. `child_sums` has shape (2 * n_splits, n_sums).
    """
    weights = child_sums[:, WEIGHT].clip(min=ROUNDING_TOLERANCE).reshape(-1, 2)
    squares = compute_leaf_bits(target, child_sums).reshape(-1, 2) / BITS_PER_SQUARED_ERROR
    variance = (squares / weights * weights[:, ::-1]).sum(axis=1) / weights.sum(axis=1)
    return np.maximum(variance - 1, 0)


def compute_leaf_cost(target: EncodedTarget, root_sums: np.ndarray) -> float:
    """Return the bits that each additional leaf costs, from `root_sums` of shape (1, n_sums)."""
    (root_bits,) = compute_leaf_bits(target, root_sums).clip(0)
    if not len(target.target_values):
        return CLASSIFICATION_LEAF_COST_FACTOR * math.sqrt(root_bits)
    # With the geometric mean of the total and the residual bits, less noise allows more leaves.
    residual_bits = BITS_PER_SQUARED_ERROR * root_sums[0, WEIGHT]
    return REGRESSION_LEAF_COST_FACTOR * math.sqrt(math.sqrt(root_bits * residual_bits))


def compute_weight_penalty(weights: np.ndarray) -> float:
    """Return the part of the null penalty that is due to unequal importance `weights`.

    The weights sum to the effective size of all rows, but a row of weight w > 1 counts as w
    observations. That inflates the gain of a split that separates such rows.
    """
    squares = weights**2
    unit_weight = max(squares.sum() / weights.sum(), 1)
    excess = np.average(np.maximum(weights / unit_weight - 1, 0), weights=squares)
    return EXCESS_WEIGHT_BITS * float(excess)


def compute_column_bits(root_gain_bits: np.ndarray, n_columns: int) -> np.ndarray:
    """Compute the cost of selecting each column for a split.

    A column's prior probability is proportional to 1 plus its gain in excess of `log2(n_columns)`.
    That prevents spurious splits deep in the tree, where nodes have few rows.

    Parameters
    ----------
    root_gain_bits : ndarray of shape (n_searched_columns,)
        The net gain of each searched column at the root.
    n_columns : int
        The number of columns to choose from, including those that are not searched.

    Returns
    -------
    ndarray of shape (n_searched_columns + 1,)
        The cost in bits of each searched column, followed by that of any other column.
    """
    n_columns = max(n_columns, 1)
    excess_bits = np.maximum(root_gain_bits - math.log2(n_columns), 0)
    return np.log2((n_columns + excess_bits.sum()) / (1 + np.append(excess_bits, 0)))
