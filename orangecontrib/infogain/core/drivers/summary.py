"""Describes a fitted additive model: each driver's gain and levels, and the columns left over."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..data.dataset import Dataset
from ..data.units import Units, compute_variance_weights
from ..runtime.blas import limit_blas_threads
from ..runtime.parallel import ProgressCallback
from ..stats.confidence_intervals import GroupEstimates
from ..stats.significance import ALPHA
from .design import Design
from .fitting import DriverFit
from .model import AdditiveModel
from .newton import Likelihood, Optimum, build_basis, maximize_posterior
from .selection import compute_marginal_evidence

#: The number of rows on which the model is fitted again without each driver.
MAX_GAIN_ROWS = 50_000
#: The number of quantiles of the other drivers' score over which a level's rate is averaged.
_N_AVERAGED_SCORES = 400
_CRITICAL_Z = -ndtri(ALPHA / 2)
#: Two drivers act together if their cells' residuals exceed chance by this many deviations.
_MIN_INTERACTION_Z = 6
#: A driver nearly repeats a column if it explains this fraction of the column's effect.
_MIN_REPEATED_FRACTION = 0.9


class DriverSummary(NamedTuple):
    """The figures of one driver. Each array has one element per level.

    Attributes
    ----------
    gain : float
        The conditional information gain in bits: `entropy_without` minus `ModelSummary.entropy`.
    entropy_without : float
        The bits per row that remain if the model is fitted without the driver.
    low, high : ndarray
        The 95% range of each effect.
    observed : GroupEstimates
        Each level's rate or mean, as in a pivot table. Its `weight` is the row count.
    adjusted : GroupEstimates
        The mean prediction if every row were in the level, and otherwise unchanged.
    """

    gain: float
    entropy_without: float
    low: np.ndarray
    high: np.ndarray
    observed: GroupEstimates
    adjusted: GroupEstimates


class ModelSummary(NamedTuple):
    """The figures of a model's training rows.

    Attributes
    ----------
    drivers : tuple of DriverSummary
        One for each function of the model.
    entropy : float
        The bits per row that remain. For a numeric target they are those of a normal error,
        measured in standard deviations of the target, less a constant.
    mean : float
        The overall rate or mean.
    deviation : float
        The standard deviation of a numeric target, and otherwise 1.
    row_count : float
    """

    drivers: tuple[DriverSummary, ...]
    entropy: float
    mean: float
    deviation: float
    row_count: float


@limit_blas_threads()
def summarize_fit(
    fit: DriverFit, dataset: Dataset, units: Units | None, progress: ProgressCallback
) -> tuple[AdditiveModel, ModelSummary]:
    """Return the model with its drivers in descending order of gain, and their figures."""
    model = fit.model
    design = fit.design
    likelihood = fit.likelihood
    weights = dataset.select_active_rows(dataset.weights)
    row_weights = weights if dataset.weights_are_counts else np.ones(len(weights))
    row_counts = design.sum_by_level(row_weights)
    level_weights = design.sum_by_level(weights)
    means = design.sum_by_level(weights * likelihood.outcomes) / level_weights
    variance_weights = dataset.select_active_rows(compute_variance_weights(dataset, units))
    sizes = level_weights**2 / design.sum_by_level(variance_weights)
    if likelihood.is_logistic:
        observed = GroupEstimates.from_rates(means * sizes, sizes)
    else:
        squares = design.sum_by_level(weights * likelihood.outcomes**2) / level_weights
        standardized = GroupEstimates.from_means(sizes, means, np.maximum(squares - means**2, 0))
        observed = GroupEstimates(sizes, *(fit.origin + fit.scale * x for x in standardized[1:]))
    observed = observed._replace(weight=row_counts)

    covariance = _compute_covariance(fit)
    all_shares = level_weights / level_weights[0]
    entropy, entropies_without = _compute_entropies(fit, progress)
    drivers = []
    for position, function in enumerate(model.functions, 1):
        levels = design.get_slice(position)
        shares = all_shares[levels]
        # Row i of `contrasts` gives the effect of level i less the driver's mean effect.
        contrasts = np.zeros((len(shares), design.n_levels))
        contrasts[:, levels] = np.eye(len(shares)) - shares
        margin, total_margin = (
            _CRITICAL_Z * fit.scale * np.sqrt(((rows @ covariance) * rows).sum(axis=1).clip(0))
            for rows in (contrasts, contrasts + all_shares)
        )
        other_scores = _find_other_scores(fit, position, weights)
        adjusted = [
            model.convert_scores(other_scores + (function.effects + shift)[:, None]).mean(axis=1)
            for shift in (0, -total_margin, total_margin)
        ]
        drivers.append(
            DriverSummary(
                gain=max(entropies_without[position - 1] - entropy, 0.0),
                entropy_without=entropies_without[position - 1],
                low=function.effects - margin,
                high=function.effects + margin,
                observed=observed.take(np.r_[levels]),
                adjusted=GroupEstimates(row_counts[levels], *adjusted),
            )
        )
    order = sorted(range(len(drivers)), key=lambda index: -drivers[index].gain)
    summary = ModelSummary(
        drivers=tuple(drivers[index] for index in order),
        entropy=entropy,
        mean=float(observed.estimate[0]),
        deviation=fit.scale,
        row_count=float(row_counts[0]),
    )
    return model._replace(functions=tuple(model.functions[index] for index in order)), summary


def _compute_covariance(fit: DriverFit) -> np.ndarray:
    """Return the covariance of the effects: a sandwich estimate that includes the prior's bias."""
    optimum = fit.optimum
    basis = optimum.basis
    identity = np.eye(basis.shape[1])
    variances = optimum.fit.curvatures if fit.likelihood.is_logistic else optimum.fit.residuals**2
    score_covariance = fit.design.sum_by_level_pair(fit.variance_weights * variances)
    sensitivity = basis @ np.linalg.inv(basis.T @ optimum.information @ basis + identity)
    return sensitivity @ (basis.T @ score_covariance @ basis + identity) @ sensitivity.T


def _find_other_scores(fit: DriverFit, position: int, weights: np.ndarray) -> np.ndarray:
    """Return equally likely scores of the training rows without the driver at `position`."""
    model = fit.model
    if model.target_class is None:
        return np.array([model.intercept])
    rows = slice(None, None, max(len(weights) // MAX_GAIN_ROWS, 1))
    effects = model.functions[position - 1].effects
    scores = fit.optimum.fit.scores[rows] - effects[fit.design.codes[rows, position]]
    order = np.argsort(scores)
    cumulative_weights = np.cumsum(weights[rows][order])
    fractions = (np.arange(_N_AVERAGED_SCORES) + 0.5) / _N_AVERAGED_SCORES
    return scores[order[np.searchsorted(cumulative_weights, fractions * cumulative_weights[-1])]]


def _compute_entropies(fit: DriverFit, progress: ProgressCallback) -> tuple[float, list[float]]:
    """Return the bits per row of the model, and of its refit without each driver."""
    design = fit.design
    likelihood = fit.likelihood
    optimum = fit.optimum
    if len(design.codes) > MAX_GAIN_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(len(design.codes), MAX_GAIN_ROWS, False))
        design = design.take_rows(rows)
        likelihood = likelihood._replace(
            outcomes=likelihood.outcomes[rows], weights=likelihood.weights[rows]
        )
        optimum = maximize_posterior(likelihood, design, optimum.basis, optimum.fit.effects, 0.01)
    entropies = []
    for position in range(1, len(fit.factors)):
        progress(position / len(fit.factors))
        factors = list(fit.factors)
        factors[position] = factors[position][:, :0]
        effects = optimum.fit.effects
        reduced = maximize_posterior(
            likelihood, design, build_basis(factors), effects, 0.05, optimum.information
        )
        entropies.append(_compute_entropy(likelihood, reduced))
    return _compute_entropy(likelihood, optimum), entropies


def _compute_entropy(likelihood: Likelihood, optimum: Optimum) -> float:
    mean_loss = optimum.fit.loss / likelihood.weights.sum()
    if likelihood.is_logistic:
        return float(mean_loss / math.log(2))
    return math.log2(max(2 * mean_loss, 1e-12)) / 2


class ProxyColumn(NamedTuple):
    """A column that is associated with the target, but only through the drivers.

    Attributes
    ----------
    column : int
    driver_columns : list of int
        The one or two drivers that account for most of that association.
    """

    column: int
    driver_columns: list[int]


@limit_blas_threads()
def find_proxy_columns(fit: DriverFit) -> list[ProxyColumn]:
    """Return the searched columns that are significant alone but not drivers, strongest first."""
    problem = fit.null_problem
    functions = fit.model.functions
    driver_columns = [function.column for function in functions]
    indices = [
        index
        for index, candidate in enumerate(fit.candidates, 1)
        if candidate.column not in driver_columns
    ]
    if not functions:
        return []
    evidence = dict(zip(indices, compute_marginal_evidence(problem, indices), strict=True))
    weights = fit.likelihood.weights
    driver_weights = fit.design.sum_by_level(weights)
    slices = [*map(fit.design.get_slice, range(1, len(functions) + 1))]
    proxies = []
    for index in sorted(indices, key=lambda index: -evidence[index].log_bayes_factor):
        if evidence[index].log_bayes_factor <= problem.get_threshold(0):
            break
        codes = problem.design.codes[:, index]
        level_weights = np.bincount(codes, weights)
        means = np.bincount(codes, weights * fit.likelihood.outcomes) / level_weights.clip(1e-300)
        deviations = means - np.average(means, weights=level_weights)
        # The covariance of the column's own effect with the score is a sum over the drivers.
        sums = fit.design.sum_by_level(weights * deviations[codes])
        pairs = zip(slices, functions, strict=True)
        shares = np.array([sums[levels] @ function.effects for levels, function in pairs])
        # A driver that nearly repeats the column is the reason, however small its own effect.
        explained = sums**2 / driver_weights.clip(1e-300)
        overlaps = np.array([explained[levels].sum() for levels in slices])
        if overlaps.max() >= _MIN_REPEATED_FRACTION * (level_weights @ deviations**2):
            shares = (overlaps == overlaps.max()).astype(float)
        order = np.argsort(-shares)
        count = 1 if shares[order[0]] >= shares.clip(0).sum() / 2 else 2
        columns = [driver_columns[position] for position in order[:count]]
        proxies.append(ProxyColumn(fit.candidates[index - 1].column, columns))
    return proxies


def find_interacting_pair(fit: DriverFit) -> tuple[int, int] | None:
    """Return the columns of the two drivers whose combinations the model misses most, if any."""
    design: Design = fit.design
    row_fit = fit.optimum.fit
    variances = row_fit.curvatures if fit.likelihood.is_logistic else np.mean(row_fit.residuals**2)
    sums = design.sum_by_level_pair(fit.likelihood.weights * row_fit.residuals)
    null_variances = design.sum_by_level_pair(fit.variance_weights * variances)
    terms = sums**2 / null_variances.clip(1e-300)
    z_scores = {}
    for (first, one), (second, other) in combinations(enumerate(fit.model.functions, 1), 2):
        cells = design.get_slice(first), design.get_slice(second)
        degrees_of_freedom = max(int(np.count_nonzero(null_variances[cells])), 1)
        excess = terms[cells].sum() - degrees_of_freedom
        z_scores[one.column, other.column] = excess / math.sqrt(2 * degrees_of_freedom)
    pair = max(z_scores, key=z_scores.__getitem__, default=None)
    return pair if pair is not None and z_scores[pair] > _MIN_INTERACTION_Z else None
