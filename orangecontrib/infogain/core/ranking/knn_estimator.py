"""The nearest-neighbor estimate of a numeric column's information gain (Ross, 2014).

Equal values are neighbors at distance 0 (after Gao and others, 2017), so no random jitter is
needed and the estimate is deterministic.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from ..data.dataset import Dataset
from ..runtime.kernels import Kernel
from ..stats.measures import entropy

N_NEIGHBORS = 3


class KnnEstimate(NamedTuple):
    """The terms of the estimate ψ(N) + ψ(k) − ψ(N_class) − ψ(m), as means over the samples.

    Attributes
    ----------
    digamma_n_samples : float
        ψ(N), for the number of samples. The four terms are in nats.
    digamma_class_neighbors : float
        ψ(k), for the number of neighbors of the same class.
    digamma_class_size : float
        ψ(N_class), for the size of the sample's class.
    digamma_all_neighbors : float
        ψ(m), for the number of neighbors of any class within the same radius.
    non_missing_weight, non_missing_entropy : float
        The weight and the class entropy, in bits, of the rows where the column is not missing.
    """

    digamma_n_samples: float = 0.0
    digamma_class_neighbors: float = 0.0
    digamma_class_size: float = 0.0
    digamma_all_neighbors: float = 0.0
    non_missing_weight: float = 0.0
    non_missing_entropy: float = 0.0

    @property
    def raw_gain(self) -> float:
        """The estimate in bits. It may be negative."""
        return (
            self.digamma_n_samples
            + self.digamma_class_neighbors
            - self.digamma_class_size
            - self.digamma_all_neighbors
        ) / math.log(2)

    @property
    def clipped_gain(self) -> float:
        """`raw_gain` clipped to [0, `non_missing_entropy`]."""
        return min(max(self.raw_gain, 0.0), self.non_missing_entropy)


def estimate_knn_gain(dataset: Dataset, column: int) -> KnnEstimate:
    """Estimate the information gain of `column` on the rows where it is not missing."""
    values, labels, weights = dataset.get_non_missing_samples(column)
    class_totals = np.bincount(labels, weights, dataset.n_classes)
    zero_estimate = KnnEstimate(
        non_missing_weight=class_totals.sum(), non_missing_entropy=entropy(class_totals)
    )
    has_relative_weights = dataset.is_weighted and not dataset.weights_are_counts
    counts = weights
    if has_relative_weights:
        unweighted_dataset = dataset.replace_weights(np.sign(dataset.weights))
        _, _, counts = unweighted_dataset.get_non_missing_samples(column)
    class_counts = np.bincount(labels, counts, dataset.n_classes)
    # The only instance of a class has no neighbor, so it is dropped.
    order = np.flatnonzero((class_counts > 1)[labels])
    order = order[np.argsort(values[order])]
    # Scaled and clipped so that distances cannot overflow.
    values = np.clip(values[order] / 4, -4.4e307, 4.4e307)
    if len(values) < 2 or values[0] == values[-1]:
        return zero_estimate
    # In an array of masses, row 0 holds instance counts and row -1 holds weights. These are the
    # same row unless the weights are relative.
    masses = np.array([counts, weights] if has_relative_weights else [counts])[:, order]
    labels = labels[order]
    cumulative_masses = _compute_prefix_sums(masses)

    # Merge samples with the same class and value into one point, so that ties add no cost.
    class_order = np.argsort(labels.astype(np.min_scalar_type(dataset.n_classes)), kind="stable")
    values_by_class = values[class_order]
    labels = labels[class_order].astype(np.int32)
    is_new_point = (values_by_class[1:] != values_by_class[:-1]) | (labels[1:] != labels[:-1])
    point_starts = np.flatnonzero(np.append(True, is_new_point))
    point_values = values_by_class[point_starts]
    point_labels = labels[point_starts]
    point_masses = np.add.reduceat(masses[:, class_order], point_starts, axis=1)

    lower_bounds, upper_bounds = np.empty((2, len(point_starts)))
    index_ranges = np.empty((2, len(point_starts)), np.int64)
    _find_neighborhoods(
        point_values,
        point_labels,
        point_masses[0].copy(),
        index_ranges,
        lower_bounds,
        upper_bounds,
        job_size=dataset.features.n_elements,
    )
    # An instance is not its own neighbor, so its mass is subtracted from each neighborhood.
    instance_masses = point_masses / np.maximum(point_masses[0], 1)
    cumulative_point_masses = _compute_prefix_sums(point_masses)
    starts, stops = index_ranges
    class_neighbors = (
        cumulative_point_masses[:, stops] - cumulative_point_masses[:, starts] - instance_masses
    )
    starts = np.searchsorted(values, lower_bounds)
    stops = np.searchsorted(values, upper_bounds, "right")
    all_neighbors = cumulative_masses[:, stops] - cumulative_masses[:, starts] - instance_masses

    def compute_mean_digamma(group_masses: np.ndarray) -> float:
        terms = digamma(np.maximum(group_masses[0], 1))
        if has_relative_weights:  # Counts give the sample size, and weights the proportions.
            terms += np.log(np.maximum(group_masses[1], 1e-12) / np.maximum(group_masses[0], 1))
        return float((terms * point_masses[-1]).sum() / cumulative_masses[-1, -1])

    class_masses = np.array([class_counts, class_totals])
    return zero_estimate._replace(
        digamma_n_samples=compute_mean_digamma(cumulative_masses[:, -1:]),
        digamma_class_neighbors=compute_mean_digamma(class_neighbors),
        digamma_class_size=compute_mean_digamma(class_masses[:, point_labels]),
        digamma_all_neighbors=compute_mean_digamma(all_neighbors),
    )


def _compute_prefix_sums(masses: np.ndarray) -> np.ndarray:
    """Return the cumulative sums along axis 1, with a leading column of zeros."""
    return np.hstack([np.zeros((len(masses), 1)), np.cumsum(masses, axis=1)])


@Kernel
def _find_neighborhoods(
    values: np.ndarray,
    labels: np.ndarray,
    counts: np.ndarray,
    index_ranges: np.ndarray,
    lower_bounds: np.ndarray,
    upper_bounds: np.ndarray,
) -> None:
    """Expand a window around each point until it holds `N_NEIGHBORS` other instances of its class.

    The points are sorted by label, then by value. Each window's (start, stop) is written to a
    column of `index_ranges`, and its range of values to `lower_bounds` and `upper_bounds`.
    """
    for point in range(len(values)):
        value = values[point]
        label = labels[point]
        left = point  # The window is inclusive at both ends.
        right = point
        n_neighbors = max(counts[point] - 1, 0.0)
        radius = 0.0
        while True:
            left_distance = np.inf
            right_distance = np.inf
            if left > 0 and labels[left - 1] == label:
                left_distance = value - values[left - 1]
            if right + 1 < len(values) and labels[right + 1] == label:
                right_distance = values[right + 1] - value
            distance = min(left_distance, right_distance)
            if distance == np.inf or (n_neighbors >= N_NEIGHBORS and distance > radius):
                break
            # The tolerance ties distances that differ only by rounding, as on a grid of step 0.1.
            radius = max(radius, distance * (1 + 1e-9))
            if left_distance <= right_distance:
                left -= 1
                n_neighbors += counts[left]
            else:
                right += 1
                n_neighbors += counts[right]
        index_ranges[0, point] = left
        index_ranges[1, point] = right + 1
        lower_bounds[point] = min(value - radius, values[left])
        upper_bounds[point] = max(value + radius, values[right])
