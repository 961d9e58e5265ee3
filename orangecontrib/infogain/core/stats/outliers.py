"""Isolated extreme values, as distinct from the long tail of a skewed distribution."""

import numpy as np

#: An outlier is this many times as far from the median as the most extreme other value.
OUTLIER_GAP_FACTOR = 10
#: More values than this in one tail are a subpopulation, not outliers.
MAX_OUTLIER_COUNT = 5
#: A tail has at most one outlier per this many values that differ from the median.
VALUES_PER_OUTLIER = 50


def find_inlier_range(values: np.ndarray) -> tuple[float, float]:
    """Return the minimum and maximum of the non-empty `values`, without the isolated outliers."""
    halves = np.sort(values) / 2  # Differences of halves cannot overflow.
    deviations = halves - halves[len(halves) // 2]
    max_count = min(int(np.count_nonzero(deviations)) // VALUES_PER_OUTLIER, MAX_OUTLIER_COUNT)
    low_distances = -deviations[: max_count + 1]
    high_distances = deviations[::-1][: max_count + 1]
    # The opposite tail sets the scale where a tail has no spread, as at a floor or a ceiling.
    min_distance = max(low_distances[-1], high_distances[-1])
    low_count = _count_outliers(low_distances, min_distance)
    high_count = _count_outliers(high_distances, min_distance)
    return 2 * float(halves[low_count]), 2 * float(halves[-1 - high_count])


def _count_outliers(distances: np.ndarray, min_distance: float) -> int:
    """Return how many of the descending `distances` precede the last gap between them."""
    is_gap = distances[:-1] / OUTLIER_GAP_FACTOR > np.maximum(distances[1:], min_distance)
    return int(np.flatnonzero(is_gap).max(initial=-1)) + 1
