"""A test of whether the mean of a variable differs between groups of correlated rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

#: With fewer degrees of freedom within the groups, the variance is too uncertain for a test.
_MIN_WITHIN_DF = 6


class GroupMeansTest(NamedTuple):
    """The result of `compare_group_means`."""

    p_value: float
    explained_fraction: float  # Of the variance between rows.


def compare_group_means(
    values: np.ndarray, weights: np.ndarray, groups: np.ndarray, clusters: np.ndarray
) -> GroupMeansTest:
    """Run a one-way analysis of variance whose observations are the means of clusters.

    The rows of a cluster, such as one day, may share any disturbance, so they count once.

    Parameters
    ----------
    values, weights : ndarray of shape (n_rows,)
        Finite values and positive weights.
    groups, clusters : ndarray of shape (n_rows,), integer dtype
        Consecutive codes from 0. All rows of a cluster are in one group.
    """
    cluster_means = np.bincount(clusters, weights * values) / np.bincount(clusters, weights)
    cluster_groups = np.empty(len(cluster_means), int)
    cluster_groups[clusters] = groups
    between_df = int(groups.max())
    within_df = len(cluster_means) - between_df - 1
    if between_df < 1 or within_df < _MIN_WITHIN_DF or np.ptp(cluster_means) < 1e-12:
        return GroupMeansTest(p_value=1.0, explained_fraction=0.0)
    fraction = _compute_explained_fraction(
        cluster_means, np.ones(len(cluster_means)), cluster_groups
    )
    f_ratio = fraction * within_df / max((1 - fraction) * between_df, 1e-12)
    return GroupMeansTest(
        p_value=float(fdtrc(between_df, within_df, f_ratio)),
        explained_fraction=_compute_explained_fraction(values, weights, groups),
    )


def _compute_explained_fraction(
    values: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> float:
    deviations = values - np.average(values, weights=weights)
    between = np.bincount(groups, weights * deviations) ** 2 / np.bincount(groups, weights)
    return float(between.sum() / (weights @ deviations**2))
