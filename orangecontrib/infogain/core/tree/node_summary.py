"""The per-node figures that describe a tree's rows beyond the statistics of its fit."""

from typing import NamedTuple

import numpy as np

from .statistics import NodeStatistics


class TargetMoments(NamedTuple):
    """The total weight, mean and standard deviation of a numeric target at each node."""

    weight: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray


class LevelForecast(NamedTuple):
    """The next period's overall rate or mean, less that of the training rows.

    Both arrays have shape (n_classes,) or (1,), and are in standard deviations of the target.
    """

    shift: np.ndarray
    deviation: np.ndarray


class NodeSummary(NamedTuple):
    """What `Tree.statistics` does not say about the rows of each node.

    Attributes
    ----------
    row_counts : ndarray of shape (n_nodes,)
        The number of rows, or of cases if the weights are counts.
    effective_sizes : ndarray of shape (n_nodes,)
        The number of independent observations that the rows are worth.
    weight_scale : float
        The factor that converts the statistics' weights to those of the user's table.
    is_non_negative : bool
        Whether the target is a number that is never below 0.
    level_forecast : LevelForecast or None
        None if the rows have no order in time.
    fitted_statistics : NodeStatistics or None
        The statistics that the fit used, if they differ: they count duplicate rows once, or
        distribute rows with missing values over several branches.
    expected_values : ndarray of shape (n_nodes, n_classes) or (n_nodes, 1), or None
        The class rates or the mean to expect on new rows. If set, they are the predictions.
    robust_moments : TargetMoments or None
        The moments of a numeric target with its isolated outliers clipped. None if they follow
        from `Tree.statistics`.
    """

    row_counts: np.ndarray
    effective_sizes: np.ndarray
    weight_scale: float = 1.0
    is_non_negative: bool = False
    level_forecast: LevelForecast | None = None
    fitted_statistics: NodeStatistics | None = None
    expected_values: np.ndarray | None = None
    robust_moments: TargetMoments | None = None
