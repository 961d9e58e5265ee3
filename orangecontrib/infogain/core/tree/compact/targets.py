"""Encoding of the target for the kernels."""

from typing import NamedTuple

import numpy as np

from ...data.dataset import Dataset
from ...runtime.kernels import jitable_inline, unsigned
from ...stats.criteria import Criterion
from ..statistics import compute_scale

#: The quantiles at which a numeric target is discretized: the median and both tails.
TARGET_BIN_QUANTILES = (1 / 16, 1 / 2, 15 / 16)
#: The minimum fraction of the total weight that makes one target value a point mass.
MIN_POINT_MASS_FRACTION = 1 / 2
#: The quantiles at which the values other than a point mass are discretized.
REMAINDER_BIN_QUANTILES = (1 / 3, 2 / 3)
#: Each tail is winsorized by this fraction of `min_leaf`: too little weight to form a leaf.
WINSORIZED_LEAF_FRACTION = 1 / 4
#: A target with a higher kurtosis is compressed towards it. A normal distribution has 3.
MAX_KURTOSIS = 6.0
#: The widths that `_compress_tails` tries, in units of the median nonzero absolute deviation.
WIDTH_FACTORS = (16, 8, 4, 2, 1, 0.5)


class EncodedTarget(NamedTuple):
    """The target and the weight of every row.

    Attributes
    ----------
    labels : ndarray of shape (n_rows,), dtype int32
        The class indices, or the bin indices of a numeric target.
    n_classes : int
        The number of those classes or bins.
    target_values : ndarray of shape (n_rows,) or (0,), dtype float64
        A numeric target in units of the residual standard deviation. Empty if the search is to
        predict `labels`.
    weights : ndarray of shape (n_rows,), dtype float64
        The row weights.
    is_weighted : bool
        False if every active row has weight 1, which spares the kernels reading `weights`.
    n_log_n_table : ndarray
        As in `Criterion`.
    min_leaf : float
        The minimum weight of each side of a split.
    """

    labels: np.ndarray
    n_classes: int
    target_values: np.ndarray
    weights: np.ndarray
    is_weighted: bool
    n_log_n_table: np.ndarray
    min_leaf: float


@jitable_inline
def get_weight(target: EncodedTarget, row: int) -> float:
    """Return the weight of an active row."""
    return target.weights[unsigned(row)] if target.is_weighted else 1.0


def sort_rows_by_target(dataset: Dataset) -> np.ndarray:
    """Return the indices of the active rows, sorted by target."""
    return dataset.row_indices[np.argsort(dataset.select_active_rows(dataset.target))]


def encode_target(dataset: Dataset, min_leaf: float) -> EncodedTarget:
    """Encode the target as labels, discretizing a numeric one."""
    labels = dataset.labels
    n_classes = dataset.n_classes
    if dataset.target_values is not None and len(dataset.row_indices):
        rows = sort_rows_by_target(dataset)
        labels = labels.copy()
        labels[rows] = _discretize_target(dataset.target_values[rows], dataset.weights[rows])
        n_classes = int(labels.max()) + 1
    return EncodedTarget(
        labels=labels,
        n_classes=n_classes,
        target_values=np.empty(0),
        weights=dataset.weights,
        is_weighted=dataset.is_weighted,
        n_log_n_table=Criterion.from_max_count(dataset.total_weight).n_log_n_table,
        min_leaf=float(min_leaf),
    )


def standardize_target(
    values: np.ndarray, weights: np.ndarray, min_leaf: float, max_kurtosis: float
) -> np.ndarray:
    """Reduce the tails of `values`, center them on their median and scale them to unit variance.

    The transform is monotonic. `values` must be sorted in ascending order and not all equal.
    """
    values = values / compute_scale(values)
    total_weight = weights.sum()
    tail_weight = min(WINSORIZED_LEAF_FRACTION * min_leaf, total_weight / 100)
    cumulative_weights = np.array([tail_weight, total_weight / 2, total_weight - tail_weight])
    low, median, high = _compute_quantiles(values, weights, cumulative_weights)
    if high > low:
        values = np.clip(values, low, high)
    values = (values - median) / compute_scale(values - median)
    values = _compress_tails(values, weights, max_kurtosis)
    mean = np.average(values, weights=weights)
    return values / np.sqrt(np.average((values - mean) ** 2, weights=weights))


def compute_kurtosis(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the fourth standardized moment of `values`, or 0 if they are all equal."""
    squares = (values - np.average(values, weights=weights)) ** 2
    squared_variance = np.average(squares, weights=weights) ** 2
    return float(np.average(squares**2, weights=weights) / (squared_variance or np.inf))


def _compress_tails(deviations: np.ndarray, weights: np.ndarray, max_kurtosis: float) -> np.ndarray:
    """Return `arcsinh(deviations / width)`, which is linear up to `width` and logarithmic beyond.

    `width` is the largest that brings the kurtosis down to `max_kurtosis`, or else the smallest.
    `deviations` with light tails are returned unchanged.
    """
    if compute_kurtosis(deviations, weights) <= max_kurtosis:
        return deviations
    order = np.argsort(np.abs(deviations), kind="stable")
    order = order[deviations[order] != 0]
    median_weight = np.array([weights[order].sum() / 2])
    (median,) = _compute_quantiles(np.abs(deviations[order]), weights[order], median_weight)
    for factor in WIDTH_FACTORS:
        compressed = np.arcsinh(deviations / max(factor * median, 1e-100))
        if compute_kurtosis(compressed, weights) <= max_kurtosis:
            break
    return compressed


def _discretize_target(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the ascending int32 bin index of each of the sorted `values`.

    A point mass, such as the zeros of an amount, has a bin of its own.
    """
    total_weight = weights.sum()
    bin_edges = _compute_quantiles(values, weights, np.multiply(TARGET_BIN_QUANTILES, total_weight))
    (median,) = _compute_quantiles(values, weights, np.array([total_weight / 2]))
    is_remainder = values != median
    remainder_weight = weights[is_remainder].sum()
    if 0 < remainder_weight <= (1 - MIN_POINT_MASS_FRACTION) * total_weight:
        cumulative_weights = np.multiply(REMAINDER_BIN_QUANTILES, remainder_weight)
        edges = _compute_quantiles(values[is_remainder], weights[is_remainder], cumulative_weights)
        bin_edges = np.sort([*edges, np.nextafter(median, -np.inf), median])
    return np.searchsorted(bin_edges, values).astype(np.int32)


def _compute_quantiles(
    sorted_values: np.ndarray, weights: np.ndarray, cumulative_weights: np.ndarray
) -> np.ndarray:
    """Return the values at which the running sum of `weights` reaches `cumulative_weights`."""
    return sorted_values[np.searchsorted(np.cumsum(weights)[:-1], cumulative_weights)]
