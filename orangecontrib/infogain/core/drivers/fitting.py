"""Fits an additive model: selects the columns, merges their fine levels, and refits the steps."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from ..data.dataset import Dataset
from ..data.units import Units, compute_design_effects, compute_variance_weights
from ..runtime.blas import limit_blas_threads
from ..runtime.parallel import ProgressCallback, scale_progress, split_range
from .candidates import Candidate, encode_candidates
from .design import Design
from .model import AdditiveModel, StepFunction
from .newton import INTERCEPT_FACTOR, Likelihood, Optimum, build_basis, maximize_posterior
from .priors import ShapePrior
from .selection import Selection, SelectionProblem, select_columns

#: The number of columns, and of their levels, up to which all are searched together.
MAX_SEARCHED_COLUMNS = 150
_MAX_SEARCHED_LEVELS = 2_500
#: The most steps of a numeric column, apart from missing values.
MAX_STEPS = 10
#: Two neighboring steps are merged if that loses fewer nats than this.
_MIN_STEP_SAVING = 0.5
#: A driver saves at least this many nats per row; for classes, per nat of the target's entropy.
_MIN_RELATIVE_SAVING = 2e-4
_MAX_ROUNDS = 2
#: Columns are selected with this fraction of a numeric target's values capped at each end.
_CAPPED_FRACTION = 0.01
#: The least variance of the noise, as a fraction of the target's.
_MIN_NOISE_VARIANCE = 1e-6


class DriverParams(NamedTuple):
    """The user's choices. Columns are indices into the dataset's features.

    Attributes
    ----------
    target_class : int or None
        None for a numeric target.
    driver_count : int or None
        None for the columns whose saving exceeds the selection threshold.
    forced_columns : sequence of int
    fixed_cuts : mapping of int to sequence of float
        A column that has such cut points is forced too.
    units : mapping of int to float
        The size of a round unit other than 1, such as a day in seconds.
    """

    target_class: int | None
    driver_count: int | None = None
    forced_columns: Sequence[int] = ()
    fixed_cuts: Mapping[int, Sequence[float]] = {}
    units: Mapping[int, float] = {}


class DriverFit(NamedTuple):
    """A model, and what `core.drivers.summary` needs to describe it.

    Attributes
    ----------
    design : Design
        The levels of `model.functions` in the active rows, after the intercept.
    likelihood : Likelihood
        Its outcomes are the target minus `origin`, divided by `scale`.
    factors : list of ndarray
        The prior of each column of `design`.
    variance_weights : ndarray of shape (n_active_rows,)
        The weights for the variance of a sum that is weighted by `likelihood.weights`.
    candidates : list of Candidate
        All searched columns, which are those of `null_problem.design`.
    null_problem : SelectionProblem
        The search before any column has entered.
    default_count : int
        The number of drivers without a `driver_count`.
    """

    model: AdditiveModel
    design: Design
    likelihood: Likelihood
    origin: float
    scale: float
    factors: list[np.ndarray]
    optimum: Optimum
    variance_weights: np.ndarray
    candidates: list[Candidate]
    null_problem: SelectionProblem
    default_count: int


@limit_blas_threads()
def fit_drivers(
    dataset: Dataset, units: Units | None, params: DriverParams, progress: ProgressCallback
) -> DriverFit:
    """Fit a model. The selection counts `units`, and the effects describe all rows."""
    weights = dataset.select_active_rows(dataset.weights)
    outcomes, origin, scale = _encode_target(dataset, params.target_class)
    is_logistic = params.target_class is not None
    evidence_weights = weights / dataset.select_active_rows(compute_design_effects(dataset, units))
    search = Likelihood(
        outcomes if is_logistic else _cap_tails(outcomes), evidence_weights, is_logistic
    )
    forced_columns = list(dict.fromkeys([*params.forced_columns, *params.fixed_cuts]))
    columns = sorted({*np.flatnonzero(~dataset.is_excluded).tolist(), *forced_columns})
    candidates, design = _screen_candidates(
        dataset, columns, forced_columns, params, search, scale_progress(progress, 0, 0.2)
    )
    level_weights = design.sum_by_level(weights)
    index_by_column = {candidate.column: index for index, candidate in enumerate(candidates, 1)}
    base_problem = SelectionProblem(
        design=design,
        gradient=np.empty(0),
        information=np.empty(0),
        priors=[
            ShapePrior(candidate, level_weights[design.get_slice(index)])
            for index, candidate in enumerate(candidates, 1)
        ],
        searched_count=len(columns),
        min_saving=0.0,
        forced_columns=[index_by_column[column] for column in forced_columns],
        free_columns=[index_by_column[column] for column in params.fixed_cuts],
        column_count=params.driver_count,
    )
    result = _search_columns(base_problem, search, scale_progress(progress, 0.2, 0.8))

    lookups = [np.zeros(1, int)]
    factors = [INTERCEPT_FACTOR]
    start_effects = [result.effects[:1]]
    for index, evidence in result.selection.evidence.items():
        levels = design.get_slice(index)
        is_merged = (
            candidates[index - 1].positions is not None and index not in base_problem.free_columns
        )
        lookup = _find_steps(
            result.effects[levels], result.precisions[levels], level_weights[levels] > 0, is_merged
        )
        averages = (lookup == np.arange(lookup.max() + 1)[:, None]) * level_weights[levels]
        averages /= averages.sum(axis=1, keepdims=True)
        lookups.append(lookup)
        factors.append(_reduce_factor(averages @ evidence.factor))
        start_effects.append(averages @ result.effects[levels])
    step_design = design.recode_columns([0, *result.selection.evidence], lookups)

    # The weights are scaled to the effective number of rows, which the prior is weighed against.
    variance_weights = dataset.select_active_rows(compute_variance_weights(dataset, units))
    weight_scale = weights.sum() / variance_weights.sum() / result.noise_variance
    likelihood = Likelihood(outcomes, weights * weight_scale, is_logistic)
    progress(0.8)
    optimum = maximize_posterior(
        likelihood, step_design, build_basis(factors), np.concatenate(start_effects), 1e-3
    )
    step_weights = step_design.sum_by_level(weights)
    intercept = origin + scale * optimum.fit.effects[0]
    functions = []
    for position, index in enumerate(result.selection.evidence, 1):
        steps = step_design.get_slice(position)
        effects = scale * optimum.fit.effects[steps]
        mean = float(np.average(effects, weights=step_weights[steps]))
        intercept += mean
        is_used = level_weights[design.get_slice(index)] > 0
        functions.append(
            _build_function(candidates[index - 1], lookups[position], is_used, effects - mean)
        )
    prior = dataset.class_totals if is_logistic else np.array([origin])
    return DriverFit(
        model=AdditiveModel(float(intercept), tuple(functions), params.target_class, prior),
        design=step_design,
        likelihood=likelihood,
        origin=origin,
        scale=scale,
        factors=factors,
        optimum=optimum,
        variance_weights=variance_weights * weight_scale**2,
        candidates=candidates,
        null_problem=result.null_problem,
        default_count=result.selection.default_count,
    )


def _encode_target(dataset: Dataset, target_class: int | None) -> tuple[np.ndarray, float, float]:
    """Return a class indicator or the standardized target, with its origin and its scale."""
    target = dataset.select_active_rows(dataset.target)
    if target_class is not None:
        return (target == target_class).astype(float), 0.0, 1.0
    weights = dataset.select_active_rows(dataset.weights)
    magnitude = float(np.abs(target).max()) or 1.0  # Squares of the quotients cannot overflow.
    values = target / magnitude
    mean = float(np.average(values, weights=weights))
    deviation = math.sqrt(np.average((values - mean) ** 2, weights=weights))
    if target.min() == target.max():
        return np.zeros(len(target)), float(target[0]), 1.0
    return (values - mean) / deviation, mean * magnitude, deviation * magnitude


def _cap_tails(values: np.ndarray) -> np.ndarray:
    """Cap the extremes of `values`, which would otherwise make any level that has one significant.

    The most frequent value, such as the zero of a mostly-zero amount, is not counted.
    """
    sample = np.sort(values[:: max(len(values) // 50_000, 1)])
    others = sample[sample != sample[len(sample) // 2]]
    if len(others) < 20:
        return values
    count = max(round(_CAPPED_FRACTION * len(others)), 2)
    median = sample[len(sample) // 2]
    return values.clip(min(others[count], median), max(others[-1 - count], median))


def _screen_candidates(
    dataset: Dataset,
    columns: list[int],
    forced_columns: list[int],
    params: DriverParams,
    likelihood: Likelihood,
    progress: ProgressCallback,
) -> tuple[list[Candidate], Design]:
    """Encode `columns` or, if they are too many, those with the highest marginal scores."""
    encoded = None
    if len(columns) <= MAX_SEARCHED_COLUMNS:
        encoded = encode_candidates(dataset, columns, params.fixed_cuts, params.units)
        if encoded[1].n_levels <= _MAX_SEARCHED_LEVELS:
            return encoded
    weights = likelihood.weights
    deviations = likelihood.outcomes - np.average(likelihood.outcomes, weights=weights)
    deviations /= math.sqrt(np.average(deviations**2, weights=weights)) or 1
    scores = []
    level_counts = []
    for start, stop in split_range(len(columns), MAX_SEARCHED_COLUMNS):
        progress(start / len(columns))
        _, design = encoded or encode_candidates(
            dataset, columns[start:stop], params.fixed_cuts, params.units
        )
        totals = design.sum_by_level(weights)
        terms = design.sum_by_level(weights * deviations) ** 2 / np.maximum(totals, 1e-300)
        degrees_of_freedom = np.add.reduceat(totals > 0, design.offsets[1:-1], dtype=int) - 1
        chi_squared = np.add.reduceat(terms, design.offsets[1:-1])
        excess = chi_squared - degrees_of_freedom
        scores += (excess / np.sqrt(np.maximum(degrees_of_freedom, 1))).tolist()
        level_counts += np.diff(design.offsets)[1:].tolist()
    is_forced = np.isin(columns, forced_columns)
    order = np.lexsort((-np.array(scores), ~is_forced))
    fits = np.cumsum(np.array(level_counts)[order]) <= _MAX_SEARCHED_LEVELS
    kept = order[: max(min(fits.sum(), MAX_SEARCHED_COLUMNS), is_forced.sum())]
    kept_columns = [columns[index] for index in np.sort(kept)]
    return encode_candidates(dataset, kept_columns, params.fixed_cuts, params.units)


class _SearchResult(NamedTuple):
    """The selected columns, and their fit on the fine levels of all searched columns."""

    selection: Selection
    effects: np.ndarray
    precisions: np.ndarray  # The information about each level's effect.
    noise_variance: float  # 1 for classes.
    null_problem: SelectionProblem


def _search_columns(
    base_problem: SelectionProblem, likelihood: Likelihood, progress: ProgressCallback
) -> _SearchResult:
    """Alternate between selecting columns and approximating the likelihood around their fit."""
    design = base_problem.design
    weights = likelihood.weights
    total_weight = weights.sum()
    mean = float(np.average(likelihood.outcomes, weights=weights))
    effects = np.zeros(design.n_levels)
    effects[0] = logit(np.clip(mean, 1e-9, 1 - 1e-9)) if likelihood.is_logistic else mean
    fit = likelihood.compute_fit(design, effects)
    null_loss = fit.loss if likelihood.is_logistic else total_weight / 2
    base_problem = base_problem._replace(min_saving=_MIN_RELATIVE_SAVING * null_loss)
    problems = []
    selection = Selection(evidence={}, default_count=0)
    noise_variance = 1.0
    information = None
    for round_index in range(_MAX_ROUNDS):
        round_progress = scale_progress(progress, *[round_index / _MAX_ROUNDS] * 2)
        round_progress(0)
        if information is None or likelihood.is_logistic:
            information = likelihood.compute_information(design, fit)
        if not likelihood.is_logistic:
            degrees_of_freedom = max(
                total_weight - 1 - 2 * len(selection.evidence), total_weight / 4
            )
            noise_variance = max(2 * fit.loss / degrees_of_freedom, _MIN_NOISE_VARIANCE)
        gradient = likelihood.compute_gradient(design, fit) + information @ effects
        problems.append(
            base_problem._replace(
                gradient=gradient / noise_variance, information=information / noise_variance
            )
        )
        previous_columns = list(selection.evidence)
        selection = select_columns(problems[-1], previous_columns, round_progress)

        columns = [0, *selection.evidence]
        levels = np.r_[*map(design.get_slice, columns)]
        identities = [np.arange(size) for size in np.diff(design.offsets)[columns]]
        optimum = maximize_posterior(
            likelihood._replace(weights=weights / noise_variance),
            design.recode_columns(columns, identities),
            build_basis([INTERCEPT_FACTOR, *(item.factor for item in selection.evidence.values())]),
            effects[levels],
            tolerance=0.5 + 1e-4 * null_loss,
            information=problems[-1].information[np.ix_(levels, levels)],
        )
        effects = np.zeros(design.n_levels)
        effects[levels] = optimum.fit.effects
        fit = optimum.fit._replace(loss=optimum.fit.loss * noise_variance)
        if set(previous_columns) == set(selection.evidence):
            break
    return _SearchResult(
        selection=selection,
        effects=effects,
        precisions=problems[-1].information[0],
        noise_variance=noise_variance,
        null_problem=problems[0],
    )


def _find_steps(
    effects: np.ndarray, precisions: np.ndarray, is_used: np.ndarray, is_merged: bool
) -> np.ndarray:
    """Return the step of each fine level. A level without rows joins the previous one.

    If `is_merged`, neighbors are merged, the most similar first. The last level, that of missing
    values, stays separate.
    """
    starts = np.flatnonzero(is_used[:-1]).tolist()
    means = effects[starts].tolist()
    sizes = np.maximum(precisions[starts], 1e-12).tolist()

    def compute_loss(index: int) -> float:
        size = sizes[index] * sizes[index + 1] / (sizes[index] + sizes[index + 1])
        return size * (means[index] - means[index + 1]) ** 2 / 2

    losses = [*map(compute_loss, range(len(starts) - 1))]
    while is_merged and len(starts) > 2:
        index = losses.index(min(losses))
        if len(starts) <= MAX_STEPS and losses[index] >= _MIN_STEP_SAVING:
            break
        size = sizes[index] + sizes[index + 1]
        means[index] += (means[index + 1] - means[index]) * sizes[index + 1] / size
        sizes[index] = size
        del starts[index + 1], means[index + 1], sizes[index + 1], losses[index]
        for neighbor in range(max(index - 1, 0), min(index + 1, len(losses))):
            losses[neighbor] = compute_loss(neighbor)
    is_start = np.zeros(len(effects), bool)
    is_start[starts] = True
    is_start[-1] = is_used[-1]
    return np.maximum(np.cumsum(is_start) - 1, 0)


def _reduce_factor(factor: np.ndarray) -> np.ndarray:
    """Return a factor of the same prior that has no more columns than rows."""
    return factor if factor.shape[1] <= len(factor) else np.linalg.qr(factor.T, "r").T


def _build_function(
    candidate: Candidate, steps: np.ndarray, is_used: np.ndarray, effects: np.ndarray
) -> StepFunction:
    """Return the function whose fine levels have `steps`. `is_used` marks those that have rows."""
    levels = np.where(is_used, steps, len(effects))
    if candidate.positions is None:
        return StepFunction(candidate.column, np.empty(0), levels[candidate.levels], effects)
    is_boundary = steps[1:-1] != steps[:-2]
    bin_levels = np.arange(is_boundary.sum() + 1) if is_used[:-1].any() else [len(effects)]
    return StepFunction(
        column=candidate.column,
        cut_points=candidate.cut_points[is_boundary],
        levels=np.append(bin_levels, levels[-1]),
        effects=effects,
    )
