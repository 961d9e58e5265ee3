"""Selects columns by the code length that they save, given the columns selected before them.

The search runs on a quadratic approximation of the log-likelihood, so it reads no rows.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ..runtime.parallel import ProgressCallback
from .design import Design
from .newton import INTERCEPT_FACTOR, build_basis
from .priors import SCALES, Evidence, ShapePrior

#: The nats that the first driver must save beyond the cost of its name, and in any case. They give
#: a false positive rate of 5%.
_FIRST_MARGIN = 0.6
_FIRST_MIN_THRESHOLD = 1.4
#: Each driver makes it likelier that a weak column is one too, and lowers those two by this much.
_DISCOUNT_PER_DRIVER = 0.15
#: The scale of a column that the user asks for, which is shrunk as little as possible.
_REQUESTED_SCALE = SCALES[-1]


class SelectionProblem(NamedTuple):
    """A log-likelihood `gradient @ effects - effects @ information @ effects / 2`, and the rules.

    Columns are indices into `design`, whose column 0 is the intercept.

    Attributes
    ----------
    priors : sequence of ShapePrior
        That of column i + 1 at index i.
    searched_count : int
        The number of columns among which the design's were found.
    min_saving : float
        The nats that a column must save to matter, however certain it is.
    forced_columns : collection of int
    free_columns : collection of int
        Those of `forced_columns` whose levels are independent, since the user has set them.
    column_count : int or None
        The number of columns to select, regardless of `get_threshold`.
    """

    design: Design
    gradient: np.ndarray
    information: np.ndarray
    priors: Sequence[ShapePrior]
    searched_count: int
    min_saving: float
    forced_columns: Collection[int]
    free_columns: Collection[int]
    column_count: int | None

    def get_threshold(self, selected_count: int) -> float:
        """Return the nats that it costs to name one more column after `selected_count`."""
        naming_cost = math.log(max(self.searched_count - selected_count, 1) / (selected_count + 1))
        threshold = max(naming_cost + _FIRST_MARGIN, _FIRST_MIN_THRESHOLD)
        return max(threshold - _DISCOUNT_PER_DRIVER * selected_count, self.min_saving)


class Selection(NamedTuple):
    """The result of `select_columns`."""

    evidence: dict[int, Evidence]  # By selected column, in the order of entry.
    default_count: int  # The number of columns that are selected without a `column_count`.


class _Conditioner:
    """The log-likelihood of the remaining effects, with those of the added columns averaged out."""

    def __init__(self, problem: SelectionProblem) -> None:
        self._problem = problem
        self._gradient = problem.gradient.copy()
        #: The remaining information is the original minus `_explained @ _explained.T`.
        self._explained = np.empty((len(problem.gradient), 0))
        self.add_column(0, INTERCEPT_FACTOR)

    def add_column(self, column: int, factor: np.ndarray) -> None:
        levels = self._problem.design.get_slice(column)
        information = self._problem.information[:, levels]
        cross = (information - self._explained @ self._explained[levels].T) @ factor
        precision = factor.T @ cross[levels] + np.eye(factor.shape[1])
        inverse_root = solve_triangular(
            np.linalg.cholesky(precision), np.eye(len(precision)), lower=True, check_finite=False
        )
        explained = cross @ inverse_root.T
        self._gradient -= explained @ (inverse_root @ (factor.T @ self._gradient[levels]))
        self._explained = np.hstack([self._explained, explained])

    def compute_evidence(self, column: int) -> Evidence:
        levels = self._problem.design.get_slice(column)
        explained = self._explained[levels]
        information = self._problem.information[levels, levels] - explained @ explained.T
        return self._problem.priors[column - 1].compute_evidence(
            self._gradient[levels], information
        )


def compute_marginal_evidence(problem: SelectionProblem, columns: Sequence[int]) -> list[Evidence]:
    """Return the evidence of each of `columns` alone."""
    return [*map(_Conditioner(problem).compute_evidence, columns)]


def select_columns(
    problem: SelectionProblem, start_columns: Sequence[int], progress: ProgressCallback
) -> Selection:
    """Add columns that exceed `get_threshold`, and remove those that become redundant.

    `start_columns`, the result of an earlier approximation, are added first.
    """
    conditioner = _Conditioner(problem)
    selected: dict[int, Evidence] = {}
    for column in dict.fromkeys([*problem.forced_columns, *start_columns]):
        evidence = conditioner.compute_evidence(column)
        if column in problem.forced_columns:
            prior = problem.priors[column - 1]
            if column in problem.free_columns or prior.is_categorical:
                evidence = evidence._replace(factor=prior.free_factor * _REQUESTED_SCALE)
        selected[column] = evidence
        conditioner.add_column(column, evidence.factor)
    removed_columns: set[int] = set()
    _add_columns(problem, conditioner, selected, removed_columns, None, progress)
    while redundant_columns := _remove_redundant_columns(problem, selected):
        removed_columns.update(redundant_columns)
        conditioner = _Conditioner(problem)
        for column, evidence in selected.items():
            conditioner.add_column(column, evidence.factor)
        _add_columns(problem, conditioner, selected, removed_columns, None, progress)
    default_count = len(selected)
    if problem.column_count is not None:
        _add_columns(problem, conditioner, selected, (), problem.column_count, progress)
        while len(selected) > max(problem.column_count, len(problem.forced_columns)):
            savings = _compute_savings(problem, selected)
            del selected[min(savings, key=savings.__getitem__)]
    return Selection(evidence=selected, default_count=default_count)


def _add_columns(
    problem: SelectionProblem,
    conditioner: _Conditioner,
    selected: dict[int, Evidence],
    removed_columns: Collection[int],
    column_count: int | None,
    progress: ProgressCallback,
) -> None:
    """Extend `selected` with the best columns, up to `column_count` or else to the threshold.

    A column's evidence usually falls as others enter, so only the highest is recomputed.
    One whose evidence rises is found by the next call, which starts from this one's result.
    """
    bounds = {
        column: math.inf
        for column in range(1, len(problem.priors) + 1)
        if column not in selected and column not in removed_columns
    }
    current: dict[int, Evidence] = {}
    while bounds and (column_count is None or len(selected) < column_count):
        progress(0)
        column = max(bounds, key=bounds.__getitem__)
        threshold = problem.get_threshold(len(selected)) if column_count is None else -math.inf
        if bounds[column] <= threshold:
            return
        if column not in current:
            current[column] = conditioner.compute_evidence(column)
            # Of two copies of a column, the first is chosen.
            bounds[column] = current[column].log_bayes_factor - 1e-6 * column
            continue
        selected[column] = current[column]
        conditioner.add_column(column, current[column].factor)
        del bounds[column]
        current.clear()


def _compute_savings(problem: SelectionProblem, selected: dict[int, Evidence]) -> dict[int, float]:
    """Return the nats that each selected column saves given all others, unless it is forced."""
    factors = [INTERCEPT_FACTOR, *(evidence.factor for evidence in selected.values())]
    levels = np.r_[*map(problem.design.get_slice, [0, *selected])]
    basis = build_basis(factors)
    precision = basis.T @ problem.information[np.ix_(levels, levels)] @ basis
    covariance = np.linalg.inv(precision + np.eye(len(precision)))
    mean = covariance @ (problem.gradient[levels] @ basis)
    savings = {}
    start = 1
    for column, evidence in selected.items():
        block = slice(start, start + evidence.factor.shape[1])
        start = block.stop
        if column not in problem.forced_columns:
            # The Savage-Dickey ratio: the prior density of no effect over its posterior density.
            distance = mean[block] @ np.linalg.solve(covariance[block, block], mean[block])
            log_determinant = np.linalg.slogdet(covariance[block, block]).logabsdet
            savings[column] = (distance + log_determinant) / 2 - evidence.search_cost
    return savings


def _remove_redundant_columns(
    problem: SelectionProblem, selected: dict[int, Evidence]
) -> list[int]:
    """Remove from `selected`, one at a time, the columns below the threshold, and return them."""
    removed_columns = []
    while savings := _compute_savings(problem, selected):
        column = min(savings, key=savings.__getitem__)
        if savings[column] > problem.get_threshold(len(selected) - 1):
            break
        del selected[column]
        removed_columns.append(column)
    return removed_columns
