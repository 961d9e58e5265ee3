"""Forecasts how far the target's overall rate or mean will be from its past in the next period."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri, softmax

from ..data.dataset import Dataset
from ..data.folds import Folds
from ..data.units import Units, compute_variance_weights
from ..stats.significance import ALPHA
from ..tree.node_summary import LevelForecast
from ..tree.statistics import RegressionStatistics, compute_scale
from ..tree.structure import Tree
from ..tree.summary import get_target_moments

_PERIOD_QUANTILES = np.arange(1, 20) / 20
#: The forecast is the mean of this many further periods.
_N_FORECAST_PERIODS = 2
#: The candidate sizes of a step from one period to the next, in standard deviations of the target.
_STEP_SIZES = np.geomspace(0.005, 0.4, 12)
#: The probability that the level is constant, before any row is seen.
_CONSTANT_PRIOR = 0.5
_MIN_LIKELY_PROBABILITY = 0.8
#: The standard deviation of a node's shift, as a fraction of the overall shift.
_RELATIVE_NODE_DEVIATION = 0.25
#: A leaf's own drift is part of its variance. So an overall shift that would need a larger factor
#: than this on the leaves comes from a change in their sizes.
_MAX_SHIFT_FACTOR = 1.5
#: A bound of 0 or 1 counts as these log-odds in the width of its interval.
_MAX_LOG_ODDS = 9


class LevelDrift(NamedTuple):
    """The probability that the level moves with time, and its forecast."""

    probability: float
    forecast: LevelForecast

    @property
    def is_likely(self) -> bool:
        return self.probability > _MIN_LIKELY_PROBABILITY


def _compute_period_levels(
    dataset: Dataset, times: np.ndarray, units: Units | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the level, sampling variance and weight fraction of each non-empty period.

    The levels have shape (n_periods, n_classes) or (n_periods, 1). They are distances from the
    overall rate or mean, in standard deviations of the target.
    """
    rows = dataset.row_indices
    rows = rows[~np.isnan(times[rows])]
    periods = Folds.from_times(dataset, times, _PERIOD_QUANTILES, None).fold_indices[rows] + 1
    n_periods = periods.max() + 1
    weights = dataset.weights[rows]
    period_weights = np.bincount(periods, weights)
    if dataset.target_values is None:
        cells = periods * dataset.n_classes + dataset.labels[rows]
        sums = np.bincount(cells, weights, n_periods * dataset.n_classes).reshape(n_periods, -1)
        means = sums.sum(axis=0) / weights.sum()
        variances = means * (1 - means).clip(0)
    else:
        y = dataset.target_values[rows] / compute_scale(dataset.target_values[rows])
        sums = np.bincount(periods, weights * y)[:, None]
        means = sums.sum(axis=0) / weights.sum()
        variances = np.average((y - means) ** 2, weights=weights, keepdims=True)
    is_used = period_weights > 0
    period_weights = period_weights[is_used]
    deviations = np.sqrt(np.where(variances > 1e-24, variances, np.inf))
    levels = (sums[is_used] / period_weights[:, None] - means) / deviations
    noise = np.bincount(periods, compute_variance_weights(dataset, units)[rows])[is_used]
    return levels, noise / period_weights**2, period_weights / weights.sum()


def _build_candidate_covariances(n_periods: int) -> np.ndarray:
    """Return the covariance of the true levels under each candidate; the first is a constant.

    The others are a random walk, a smooth curve, a straight trend and unrelated periods, with each
    of `_STEP_SIZES`. The shape is (n_candidates, n_periods, n_periods).
    """
    periods = np.arange(n_periods)
    ramps = np.subtract.outer(periods, periods).clip(0)
    shapes = [
        np.minimum.outer(periods, periods),
        ramps @ ramps.T / 4,
        np.outer(periods, periods),
        np.eye(n_periods),
    ]
    scaled = [step**2 * shape for shape in shapes for step in _STEP_SIZES]
    return np.array([np.zeros((n_periods, n_periods)), *scaled])


def estimate_level_drift(
    dataset: Dataset, times: np.ndarray, units: Units | None
) -> LevelDrift | None:
    """Forecast the next tenth of the rows; return None if `times` has fewer than two periods.

    Each candidate of `_build_candidate_covariances` gives a Gaussian forecast. They are averaged
    by how well they explain the past levels, so a constant level gives a forecast near 0.
    """
    if np.isnan(times[dataset.row_indices]).all():
        return None
    levels, noise, fractions = _compute_period_levels(dataset, times, units)
    n_periods = len(levels)
    if n_periods < 2:
        return None
    covariances = _build_candidate_covariances(n_periods + _N_FORECAST_PERIODS)
    # Differences between consecutive periods do not depend on the unknown overall level.
    differencing = np.diff(np.eye(n_periods, n_periods + _N_FORECAST_PERIODS), axis=0)
    # The true level of the further periods, less the observed level of all past rows.
    contrast = np.append(-fractions, np.full(_N_FORECAST_PERIODS, 1 / _N_FORECAST_PERIODS))
    covariances += np.diag(np.pad(noise, (0, _N_FORECAST_PERIODS)))
    past = differencing @ covariances @ differencing.T
    cross = covariances @ contrast @ differencing.T
    differences = np.diff(levels, axis=0)
    precisions = np.linalg.inv(past)
    solved = precisions @ differences

    priors = np.full(len(past), (1 - _CONSTANT_PRIOR) / (len(past) - 1))
    priors[0] = _CONSTANT_PRIOR
    log_likelihoods = -(np.linalg.slogdet(past)[1][:, None] + (solved * differences).sum(1)) / 2
    posteriors = softmax(np.log(priors)[:, None] + log_likelihoods, axis=0)
    means = np.einsum("cp,cpo->co", cross, solved)
    variances = covariances @ contrast @ contrast
    variances -= np.einsum("cp,cpq,cq->c", cross, precisions, cross)
    variances -= variances[0]  # A segment's own interval already has the sampling error.
    shift = (posteriors * means).sum(axis=0)
    variance = (posteriors * (variances[:, None] + (means - shift) ** 2)).sum(axis=0)
    output = 0 if dataset.target_values is not None else dataset.class_totals.argmax()
    return LevelDrift(
        probability=float(1 - posteriors[0, output]),
        forecast=LevelForecast(shift=shift, deviation=np.sqrt(variance.clip(0))),
    )


def _convert_to_log_odds(tree: Tree, forecast: LevelForecast, classes: np.ndarray) -> LevelForecast:
    """Return the change in log-odds that gives `forecast`; `classes` has each node's class."""
    rates = (tree.get_class_counts(0) / tree.weight[0]).clip(1e-9, 1 - 1e-9)
    deviations = np.sqrt(rates * (1 - rates))
    next_rates = (rates + forecast.shift * deviations).clip(rates / 4, 1 - (1 - rates) / 4)
    # Leaves with rates near 0 or 1 barely move, so the log-odds change more than the overall ones.
    is_counted = tree.is_leaf & (tree.weight > 0)
    counts = tree.statistics.sums[is_counted]
    squares = counts.power(2).T @ (1 / tree.weight[is_counted]) / tree.weight[0]
    factors = deviations**2 / np.maximum(rates - squares, deviations**2 / 2)
    node_factors = np.append(1, factors[classes[1:]])  # The root has the overall rate.
    shift = logit(next_rates) - logit(rates)
    deviation = forecast.deviation / deviations
    return LevelForecast(
        shift=node_factors * shift[classes], deviation=node_factors * deviation[classes]
    )


def _compute_margins(
    forecast: LevelForecast, half_widths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return how far `forecast` extends intervals of `half_widths` downwards and upwards."""
    deviation = np.hypot(forecast.deviation, _RELATIVE_NODE_DEVIATION * forecast.shift)
    margin = np.hypot(half_widths, ndtri(ALPHA / 2) * deviation) - half_widths
    return np.maximum(margin - forecast.shift, 0), np.maximum(margin + forecast.shift, 0)


def widen_intervals(
    tree: Tree,
    forecast: LevelForecast,
    classes: np.ndarray,
    lower_bound: np.ndarray,
    upper_bound: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Extend each node's interval to hold its mean, or its rate of `classes`, in the next period.

    The interval is not moved, because new rows may be from any time, and the outcomes of the latest
    rows may be incomplete. A rate drifts in log-odds, and a number in proportion to its node's
    standard deviation. The arrays have shape (n_nodes,).
    """
    if isinstance(tree.statistics, RegressionStatistics):
        deviations = get_target_moments(tree).deviation
        # The leaves vary less than the table, yet their shifts must average to its shift.
        mean_deviation = np.average(deviations, weights=tree.weight * tree.is_leaf)
        scales = deviations * min(deviations[0] / (mean_deviation or np.inf), _MAX_SHIFT_FACTOR)
        forecast = LevelForecast._make(values * scales for values in forecast)
        below, above = _compute_margins(forecast, (upper_bound - lower_bound) / 2)
        floor = 0 if tree.node_summary.is_non_negative else -np.inf
        return np.maximum(lower_bound - below, floor), upper_bound + above
    lower_logit, upper_logit = logit(lower_bound), logit(upper_bound)
    half_widths = (upper_logit.clip(max=_MAX_LOG_ODDS) - lower_logit.clip(min=-_MAX_LOG_ODDS)) / 2
    below, above = _compute_margins(_convert_to_log_odds(tree, forecast, classes), abs(half_widths))
    return expit(lower_logit - below), expit(upper_logit + above)
