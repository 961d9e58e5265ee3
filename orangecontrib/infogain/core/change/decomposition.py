"""The exact division of a difference in means into each group's mix effect and rate effect."""

from typing import NamedTuple

import numpy as np


class Decomposition(NamedTuple):
    """The part of each group of a partition in the difference between the sides.

    The effects are Kitagawa's (1955): each change is multiplied by the other factor's midpoint, so
    there is no interaction term, and exchanging the sides only changes the signs.

    Attributes
    ----------
    shares : ndarray of shape (n_groups, 2)
        The group's fraction of the weight of each side.
    means : ndarray of shape (n_groups, 2)
        NaN where the group has no rows.
    overall_means : ndarray of shape (2,)
    mix_effects : ndarray of shape (n_groups,)
        The change in share, times the distance of the group's mean from the overall mean.
    rate_effects : ndarray of shape (n_groups,)
        The share, times the change in the group's mean. 0 for a group with rows on one side only.
    """

    shares: np.ndarray
    means: np.ndarray
    overall_means: np.ndarray
    mix_effects: np.ndarray
    rate_effects: np.ndarray

    @property
    def contributions(self) -> np.ndarray:
        return self.mix_effects + self.rate_effects

    @property
    def difference(self) -> float:
        return float(self.overall_means[1] - self.overall_means[0])


def decompose_difference(weights: np.ndarray, totals: np.ndarray) -> Decomposition:
    """Decompose the difference, given the weights and the target's sums, shape (n_groups, 2)."""
    side_weights = weights.sum(axis=0)
    shares = weights / side_weights
    overall_means = totals.sum(axis=0) / side_weights
    means = totals / np.where(weights > 0, weights, np.nan)
    filled_means = np.nan_to_num(np.where(weights > 0, means, means[:, ::-1]))
    levels = filled_means.mean(axis=1) - overall_means.mean()
    return Decomposition(
        shares=shares,
        means=means,
        overall_means=overall_means,
        mix_effects=(shares[:, 1] - shares[:, 0]) * levels + 0.0,
        rate_effects=shares.mean(axis=1) * (filled_means[:, 1] - filled_means[:, 0]),
    )


def compute_midpoint(before: float, after: float) -> float:
    """Return the average of a group's two values, or the only one if the other is NaN."""
    return float(np.nanmean([before, after]))
