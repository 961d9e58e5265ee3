"""Class rates and means of groups of rows, with confidence intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from .significance import ALPHA


class GroupEstimates(NamedTuple):
    """A rate or mean per group, with its 95% confidence interval.

    Each array has shape (n_groups,). The estimate and bounds of an empty group are NaN.
    """

    weight: np.ndarray
    estimate: np.ndarray
    lower_bound: np.ndarray
    upper_bound: np.ndarray

    @classmethod
    def from_rates(cls, positive_weight: np.ndarray, weight: np.ndarray) -> "GroupEstimates":
        """Estimate the rates `positive_weight / weight`, with Wilson score intervals."""
        n_rows = np.where(weight > 0, weight, np.nan)
        rate = np.minimum(positive_weight / n_rows, 1)
        lower_bound, upper_bound = compute_wilson_interval(rate, n_rows)
        return cls(weight=weight, estimate=rate, lower_bound=lower_bound, upper_bound=upper_bound)

    @classmethod
    def from_means(
        cls, weight: np.ndarray, mean: np.ndarray, variance: np.ndarray
    ) -> "GroupEstimates":
        """Estimate means with Student's t intervals, which are NaN for a group of one row.

        `variance` is the population variance (ddof=0).
        """
        mean = np.where(weight > 0, mean, np.nan)
        lower_bound, upper_bound = compute_mean_interval(mean, variance, weight)
        return cls(weight=weight, estimate=mean, lower_bound=lower_bound, upper_bound=upper_bound)

    def take(self, indices: np.ndarray) -> "GroupEstimates":
        """Return the estimates of the groups at `indices`."""
        return GroupEstimates(
            weight=self.weight[indices],
            estimate=self.estimate[indices],
            lower_bound=self.lower_bound[indices],
            upper_bound=self.upper_bound[indices],
        )


def compute_wilson_interval(rate: ArrayLike, n_rows: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the bounds of the 95% Wilson score interval of `rate`, observed in `n_rows` rows."""
    rate = np.asarray(rate)
    correction = ndtri(ALPHA / 2) ** 2 / np.asarray(n_rows)  # z² / n
    center = rate + correction / 2
    half_width = np.sqrt(correction * rate * (1 - rate) + correction**2 / 4)
    lower_bound = (center - half_width) / (1 + correction)
    upper_bound = (center + half_width) / (1 + correction)
    return np.maximum(lower_bound, 0), np.minimum(upper_bound, 1)


def compute_mean_interval(
    mean: np.ndarray, variance: np.ndarray, n_rows: np.ndarray, is_skewed: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the bounds of Student's 95% interval of each `mean`; NaN for one row.

    `variance` is the population variance. If `is_skewed`, the values are non-negative and the
    interval is symmetric on the log scale: it reaches further up than down, and stays above 0.
    """
    degrees_of_freedom = np.where(n_rows > 1 + 1e-9, n_rows - 1, np.nan)
    half_width = stdtrit(degrees_of_freedom, 1 - ALPHA / 2) * np.sqrt(variance / degrees_of_freedom)
    if not is_skewed:
        return mean - half_width, mean + half_width
    factor = np.exp(np.arcsinh(half_width / np.where(mean > 0, mean, np.inf)))
    return mean / factor, mean * factor


def compute_min_group_size(total_weight: float) -> float:
    """Return the minimum weight of a group whose rate or mean may be highlighted in a summary."""
    return float(np.clip(total_weight / 20, 10, 30))
