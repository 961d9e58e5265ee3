"""Score tests of contrasts between the means of cells.

A variance is the larger of two estimates under the null hypothesis. The sandwich estimate allows
for units, and keeps a few extreme values from being significant. The pooled estimate keeps a small
cell without any case from being significant.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from .moments import CellMoments

#: A group's variance is shrunk towards that of all groups, which counts as this much weight.
_VARIANCE_PRIOR_WEIGHT = 5.0
#: A smaller contrast, in units of `ComparedRows.scale`, is rounding error.
_ZERO_TOLERANCE = 1e-10
_SIDE_SIGNS = np.array([-1.0, 1.0])


class Contrast(NamedTuple):
    """A linear combination of means, and its standard error if its expected value is 0."""

    estimate: float
    standard_error: float

    @property
    def z_score(self) -> float:
        """The absolute value of the test statistic."""
        return abs(self.estimate) / max(self.standard_error, _ZERO_TOLERANCE)

    @property
    def p_value(self) -> float:
        return math.exp(-convert_to_neg_log_p(self.z_score))


def convert_to_neg_log_p(z_score: float) -> float:
    """Return −ln(p) of the two-sided normal test."""
    return max(-math.log(2) - float(special.log_ndtr(-z_score)), 0.0)


def _divide_or_zero(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    return numerators / np.where(denominators > 0, denominators, np.inf)


def _compute_precisions(weights: np.ndarray, axis: int) -> np.ndarray:
    """Return the relative precision of the difference between the two cells along `axis`."""
    return _divide_or_zero(weights.prod(axis=axis), weights.sum(axis=axis))


def _compute_contrast(
    moments: CellMoments, coefficients: np.ndarray, null_means: np.ndarray, pooled_axis: int
) -> Contrast:
    """Test `coefficients` times the means. The arrays broadcast to shape (n_groups, 2).

    The cells along `pooled_axis` have one variance under the null hypothesis.
    """
    weights = moments.weights.reshape(-1, 2)
    totals = moments.totals.reshape(-1, 2)
    residual_squares = moments.squares.reshape(-1, 2) - null_means * (
        2 * totals - null_means * weights
    )
    residual_squares = np.maximum(residual_squares, 0)
    prior_squares = _VARIANCE_PRIOR_WEIGHT * residual_squares.sum() / weights.sum()
    variances = (residual_squares.sum(axis=pooled_axis, keepdims=True) + prior_squares) / (
        weights.sum(axis=pooled_axis, keepdims=True) + _VARIANCE_PRIOR_WEIGHT
    )
    cell_factors = _divide_or_zero(coefficients, weights)
    total_factors = cell_factors.ravel()
    weight_factors = (cell_factors * null_means).ravel()
    null_factors = (cell_factors * np.sqrt(variances)).ravel()
    sandwich_variance = (
        total_factors @ moments.total_products @ total_factors
        - 2 * weight_factors @ moments.cross_products @ total_factors
        + weight_factors @ moments.weight_products @ weight_factors
    )
    pooled_variance = null_factors @ moments.null_products @ null_factors
    return Contrast(
        estimate=float(total_factors @ moments.totals),
        standard_error=math.sqrt(max(sandwich_variance, pooled_variance, 0.0)),
    )


def compute_change_contrast(moments: CellMoments) -> Contrast:
    """Test the sum of the groups' rate effects. For one group, that is the change in its mean."""
    weights = moments.weights.reshape(-1, 2)
    shares = _divide_or_zero(weights, weights.sum(axis=0)).mean(axis=1) * (weights > 0).all(axis=1)
    group_means = _divide_or_zero(moments.totals.reshape(-1, 2).sum(axis=1), weights.sum(axis=1))
    return _compute_contrast(
        moments, np.outer(shares, _SIDE_SIGNS), group_means[:, None], pooled_axis=1
    )


def compute_interaction_contrast(moments: CellMoments) -> Contrast:
    """Test whether the means of two groups changed by different amounts."""
    weights = moments.weights.reshape(2, 2)
    if not weights.all():
        return Contrast(estimate=0.0, standard_error=math.inf)
    totals = moments.totals.reshape(2, 2)
    changes = totals / weights @ _SIDE_SIGNS
    common_change = np.average(changes, weights=_compute_precisions(weights, axis=1))
    before_means = (totals.sum(axis=1) - common_change * weights[:, 1]) / weights.sum(axis=1)
    null_means = before_means[:, None] + [0, common_change]
    return _compute_contrast(moments, np.outer(_SIDE_SIGNS, _SIDE_SIGNS), null_means, pooled_axis=1)


def compute_level_contrast(moments: CellMoments) -> Contrast:
    """Test whether two groups have different means within the sides."""
    weights = moments.weights.reshape(2, 2)
    precisions = _compute_precisions(weights, axis=0)
    side_means = _divide_or_zero(moments.totals.reshape(2, 2).sum(axis=0), weights.sum(axis=0))
    coefficients = np.outer(_SIDE_SIGNS, _divide_or_zero(precisions, precisions.sum()))
    return _compute_contrast(moments, coefficients, side_means[None, :], pooled_axis=0)


class SplitEvidence(NamedTuple):
    """The z-scores of the ways in which two groups can differ in their part of a change."""

    interaction: float
    share: float
    level: float

    @classmethod
    def from_moments(cls, moments: CellMoments) -> "SplitEvidence":
        """Test the two groups of `moments`."""
        return cls(
            interaction=compute_interaction_contrast(moments).z_score,
            share=compute_change_contrast(moments.to_group_indicator()).z_score,
            level=compute_level_contrast(moments).z_score,
        )

    @property
    def z_score(self) -> float:
        """That of the stronger effect. A mix effect needs both `share` and `level`."""
        return max(self.interaction, min(self.share, self.level))

    @property
    def chi_squared(self) -> float:
        """The joint statistic of both effects, with Sobel's statistic for the mix effect."""
        mix_z_score = self.share * self.level / (math.hypot(self.share, self.level) or 1)
        return self.interaction**2 + mix_z_score**2
