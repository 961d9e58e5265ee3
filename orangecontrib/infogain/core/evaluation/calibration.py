"""Checks a model's probabilities against held-out rows, and corrects them if they do not hold."""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import isotonic_regression

from .metrics import ClassificationMetrics

#: The fractions of the highest-scoring rows in which the claimed cases are compared with the real.
_CHECKED_FRACTIONS = (0.05, 0.2, 0.5)
_MAX_Z = 2.5
#: A smaller relative error in the number of cases is not corrected, however certain it is.
_MAX_RELATIVE_ERROR = 0.03
#: The held-out rows are pooled into groups of about this many cases before rates are fitted.
_MIN_GROUP_CASES = 30
_MAX_GROUPS = 50


class Calibration(NamedTuple):
    """A rising, piecewise linear map from a model's probability to the rate on held-out rows."""

    probabilities: np.ndarray
    rates: np.ndarray

    @classmethod
    def from_metrics(cls, metrics: ClassificationMetrics, target_class: int) -> Self | None:
        """Return the map for `target_class`, or None if the model is calibrated."""
        probabilities, codes = np.unique(
            metrics.get_probabilities(target_class), return_inverse=True
        )
        weights = np.bincount(codes, metrics.weights)
        cases = np.bincount(codes, metrics.weights * (metrics.actual == target_class))
        cumulative_weights = np.cumsum(weights) / weights.sum()
        is_refuted = False
        for fraction in _CHECKED_FRACTIONS:
            top = slice(np.searchsorted(cumulative_weights, 1 - fraction, "right"), None)
            error = abs(weights[top] @ probabilities[top] - cases[top].sum())
            variance = cases[top].sum() * (1 - cases[top].sum() / weights[top].sum())
            tolerance = _MAX_Z * math.sqrt(max(variance, 1) * metrics.design_effect)
            is_refuted |= error > max(tolerance, _MAX_RELATIVE_ERROR * cases[top].sum())
        if not is_refuted:
            return None
        group_count = min(max(round(cases.sum() / _MIN_GROUP_CASES), 2), _MAX_GROUPS)
        midpoints = cumulative_weights - weights / weights.sum() / 2
        groups = np.unique((midpoints * group_count).astype(int), return_inverse=True)[1]
        group_weights = np.bincount(groups, weights)
        rates = isotonic_regression(
            np.bincount(groups, cases) / group_weights, weights=group_weights
        )
        return cls(np.bincount(groups, weights * probabilities) / group_weights, rates.x)

    def correct_probabilities(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the held-out rate of each of `probabilities`."""
        return np.interp(probabilities, self.probabilities, self.rates)
