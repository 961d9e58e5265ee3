"""The reduction of regression to two-class classification with soft labels.

A node's target values are rescaled to probabilities, and each row's weight is divided between two
classes by its probability. The Gini gain of any split then equals twice its reduction in the
variance of the probabilities, and sorting categories by class proportion sorts them by mean. Each
row therefore has two adjacent samples, one per class.
"""

from typing import NamedTuple

import numpy as np

from ...data.presort import LOWER_RUN
from ...runtime.kernels import jitable, jitable_inline, unsigned
from .partition import NodeSamples
from .splitting import NodeData


class RegressionTarget(NamedTuple):
    """The values of a numeric target."""

    values: np.ndarray  # shape (n_rows,); empty for classification
    scale: float  # from `compute_scale`


def build_rank_run(target_values: np.ndarray, n_columns: int) -> np.ndarray:
    """Return the samples' `target_values` as a sorted run, to be prepended to their stream."""
    order = np.argsort(target_values, kind="stable")
    sorted_values = target_values[order]
    is_new_value = np.append(True, sorted_values[1:] != sorted_values[:-1])
    marker = ~(3 * n_columns + LOWER_RUN)
    return np.append(marker, 2 * order + is_new_value).astype(np.int32)


@jitable_inline
def _get_row_weight(samples: NodeSamples, sample_index: int) -> float:
    """Return the total weight of the pair of samples that starts at `sample_index`."""
    return samples.weights[unsigned(sample_index)] + samples.weights[unsigned(sample_index + 1)]


@jitable
def compute_target_moments(
    target: RegressionTarget, samples: NodeSamples
) -> tuple[float, float, float, bool]:
    """Compute the weighted moments of `target.values / target.scale` over `samples`.

    Returns the weight, the mean, the sum of squared deviations, and whether all values are equal.
    """
    weight = weighted_sum = sum_squares = 0.0
    is_constant = True
    for i in range(0, len(samples.row_indices), 2):
        value = target.values[unsigned(samples.row_indices[i])]
        weight += _get_row_weight(samples, i)
        weighted_sum += _get_row_weight(samples, i) * (value / target.scale)
        is_constant &= value == target.values[unsigned(samples.row_indices[0])]
    mean = weighted_sum / weight if weight > 0 else 0.0
    for i in range(0, 0 if is_constant else len(samples.row_indices), 2):
        deviation = target.values[unsigned(samples.row_indices[i])] / target.scale - mean
        sum_squares += _get_row_weight(samples, i) * deviation * deviation
    return weight, mean, sum_squares, is_constant


@jitable
def gather_target_values(target: RegressionTarget, samples: NodeSamples, out: np.ndarray) -> None:
    """Write half of each row's target value to `out`, so that their range cannot overflow."""
    for i in range(0, len(samples.row_indices), 2):
        out[i >> 1] = target.values[unsigned(samples.row_indices[i])] / 2


@jitable
def gather_target_ranks(run: np.ndarray, out: np.ndarray) -> None:
    """Write each row's rank, up to an affine transformation, to `out`. Ties get their mean rank.

    `run` holds the entries of a run from `build_rank_run`, without its marker.
    """
    start = 0
    for stop in range(1, len(run) + 1):
        if stop == len(run) or run[stop] & 1:
            for i in range(start, stop):
                out[run[i] >> 2] = start + stop
            start = stop


@jitable
def assign_soft_labels(values: np.ndarray, node_data: NodeData) -> tuple[float, float]:
    """Rescale `values` in place to probabilities in [1/4, 3/4], and reweight the samples by them.

    Also updates `node_data.class_totals`. Returns the mean and the variance of the probabilities.
    The variance is infinite if they are all equal, so that every normalized gain is 0.
    """
    samples = node_data.samples
    n_rows = len(samples.row_indices) // 2
    min_value = max_value = values[0]
    for row in range(n_rows):
        min_value = min(min_value, values[row])
        max_value = max(max_value, values[row])
    value_range = max_value - min_value if max_value > min_value else 1.0
    negative_total = positive_total = sum_squares = 0.0
    for row in range(n_rows):
        weight = _get_row_weight(samples, 2 * row)
        probability = 0.25 + 0.5 * (values[row] - min_value) / value_range
        negative_weight = weight * (1 - probability)
        positive_weight = weight * probability
        samples.weights[2 * row] = negative_weight
        samples.weights[2 * row + 1] = positive_weight
        negative_total += negative_weight
        positive_total += positive_weight
        values[row] = probability
    node_data.class_totals[0] = negative_total
    node_data.class_totals[1] = positive_total
    total_weight = negative_total + positive_total
    mean = positive_total / total_weight
    for row in range(n_rows):
        deviation = values[row] - mean
        sum_squares += _get_row_weight(samples, 2 * row) * deviation * deviation
    variance = sum_squares / total_weight
    return mean, variance if variance > 1e-20 else np.inf
