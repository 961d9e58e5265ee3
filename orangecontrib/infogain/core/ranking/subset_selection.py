"""Selects a subset of relevant, non-redundant columns with CFS, mRMR or JMI."""

from typing import NamedTuple

import numpy as np

from ..binning.counts import ContingencyTables
from ..errors import DataError, validate_choice
from ..runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..stats.measures import TIE_TOLERANCE, WEKA_EPSILON
from .column_pairs import score_against_column
from .scoring import FeatureScores, argsort_descending

SUBSET_METHODS = ("cfs", "mrmr", "jmi")
#: Weka's BestFirst stops after this many consecutive expansions without improvement. It is also
#: the capacity of the queue.
_MAX_STALE_EXPANSIONS = 5


class FeatureSubset(NamedTuple):
    """The result of subset selection.

    Attributes
    ----------
    column_indices : ndarray of int
        The selected columns: ascending for CFS, otherwise in order of selection.
    redundant_with : ndarray of int of shape (n_columns,)
        For each column, the selected column that makes it redundant, or -1.
    merit : float or None
        CFS only: the merit of `best_first_indices`.
    best_first_indices : ndarray of int or None
        CFS only: the result of the search, before locally predictive columns are added.
    """

    column_indices: np.ndarray
    redundant_with: np.ndarray
    merit: float | None = None
    best_first_indices: np.ndarray | None = None


def validate_subset_size(k: int) -> None:
    """Raise `DataError` if `k` is less than 1."""
    if k < 1:
        raise DataError("k must be at least 1.")


def select_feature_subset(
    scores: FeatureScores, method: str, k: int = 5, progress: ProgressCallback = ignore_progress
) -> FeatureSubset:
    """Select up to `k` columns with `method`, one of `SUBSET_METHODS`. CFS ignores `k`."""
    validate_choice("method", method, SUBSET_METHODS)
    if method == "cfs":
        return _CfsSelector(scores, progress).select_subset()
    validate_subset_size(k)
    return _select_greedy_subset(scores, method, k, progress)


def _select_greedy_subset(
    scores: FeatureScores, method: str, k: int, progress: ProgressCallback
) -> FeatureSubset:
    """Run forward selection by mRMR (Peng, Long and Ding, 2005) or JMI (Yang and Moody, 1999)."""
    has_multiple_bins = scores.measures.split_entropy > 0
    n_columns = len(has_multiple_bins)
    candidates = np.flatnonzero(~scores.is_excluded & has_multiple_bins)
    relevance = scores.measures.info_gain
    # Both are accumulated over the selected columns.
    pair_term_sums, max_redundancy = np.zeros((2, n_columns))
    redundant_with = np.full(n_columns, -1)

    def compute_gains(tables: ContingencyTables) -> np.ndarray:
        return scores.options.handle_missing(tables).compute_measures().info_gain

    selected_columns: list[int] = []
    for step in range(min(k, len(candidates))):
        step_progress = scale_progress(progress, step / k, (step + 1) / k)
        if step and method == "jmi":
            merits = pair_term_sums[candidates]
        else:
            merits = (relevance + pair_term_sums / max(step, 1))[candidates]
        column = int(candidates[np.argmax(merits >= merits.max() - TIE_TOLERANCE)])
        selected_columns.append(column)
        candidates = candidates[candidates != column]
        redundancy = score_against_column(scores, column, candidates, compute_gains, step_progress)
        pair_term_sums[candidates] -= redundancy
        if method == "jmi":
            # I(f, s; Y) = I(s; Y) + I(f; s, Y) − I(f; s), and the first term is the same for all f.
            pair_term_sums[candidates] += score_against_column(
                scores, column, candidates, compute_gains, step_progress, joint_with_class=True
            )
        thresholds = np.maximum(max_redundancy, relevance)[candidates] + TIE_TOLERANCE
        is_redundant = (redundancy > thresholds) & (relevance[candidates] > 0)
        redundant_with[candidates[is_redundant]] = column
        max_redundancy[candidates] = np.maximum(max_redundancy[candidates], redundancy)
    # Columns with a single bin are uninformative, and only pad the subset to `k` columns.
    padding_columns = np.flatnonzero(~scores.is_excluded & ~has_multiple_bins & ~scores.is_constant)
    column_indices = np.append(np.array(selected_columns, int), padding_columns)[:k]
    redundant_with[column_indices] = -1
    return FeatureSubset(column_indices=column_indices, redundant_with=redundant_with)


class _QueueEntry(NamedTuple):
    """A subset that best-first search has yet to expand."""

    merit: float
    columns: tuple[int, ...]


class _CfsSelector:
    """Hall's correlation-based feature selection with best-first search, as Weka implements it."""

    def __init__(self, scores: FeatureScores, progress: ProgressCallback) -> None:
        self._scores = scores
        self._progress = progress
        self._is_candidate = ~scores.is_excluded
        self._class_correlations = _compute_correlations(
            scores.tables.distribute_missing(), zero_replacement=0.0
        )
        self._correlation_cache: dict[int, np.ndarray] = {}

    def select_subset(self) -> FeatureSubset:
        """Run the search, then add the locally predictive columns."""
        best_first_columns, merit = self._run_best_first_search()
        selected_columns = list(best_first_columns)
        max_correlations = np.full(len(self._is_candidate), -np.inf)
        redundant_with = np.full(len(self._is_candidate), -1)

        def update_redundancy(column: int) -> None:
            correlations = self._get_correlations(column)
            is_higher = correlations > max_correlations
            redundant_with[is_higher] = column
            max_correlations[is_higher] = correlations[is_higher]

        for column in best_first_columns:
            update_redundancy(column)
        # Add each column that correlates with the class at least as much as with any selected one.
        for column in argsort_descending(self._class_correlations).tolist():
            is_available = self._is_candidate[column] and column not in best_first_columns
            if is_available and max_correlations[column] <= self._class_correlations[column]:
                selected_columns.append(column)
                update_redundancy(column)
        redundant_with[selected_columns] = -1
        redundant_with[~self._is_candidate | (self._class_correlations == 0)] = -1
        return FeatureSubset(
            column_indices=np.sort(np.array(selected_columns, int)),
            redundant_with=redundant_with,
            merit=merit,
            best_first_indices=np.array(best_first_columns, int),
        )

    def _get_correlations(self, column: int) -> np.ndarray:
        """Return the correlation of `column` with each column. As in Weka, 0 is replaced by 1."""
        if column not in self._correlation_cache:
            fraction = self._estimate_progress()
            self._progress(fraction)
            is_compared = self._is_candidate & (self._scores.bins.n_bins > 1)
            correlations = np.ones(len(is_compared))
            if is_compared[column]:
                is_compared[column] = False
                correlations[is_compared] = score_against_column(
                    self._scores,
                    column,
                    np.flatnonzero(is_compared),
                    lambda tables: _compute_correlations(
                        _distribute_joint_missing(tables), zero_replacement=1.0
                    ),
                    scale_progress(self._progress, fraction, fraction),
                )
            self._correlation_cache[column] = correlations.astype(np.float32)
        return self._correlation_cache[column]

    def _estimate_progress(self) -> float:
        return 1 - 0.95 ** len(self._correlation_cache)

    def _run_best_first_search(self) -> tuple[tuple[int, ...], float]:
        """Return the best subset, in ascending order, and its merit."""
        best_subset: tuple[int, ...] = ()
        best_merit = 0.0
        n_stale = 0
        queue = [_QueueEntry(merit=0.0, columns=())]
        while queue and n_stale < _MAX_STALE_EXPANSIONS:
            subset = queue.pop(0).columns
            candidates = np.setdiff1d(
                np.flatnonzero(self._is_candidate), subset, assume_unique=True
            )
            merits = self._compute_extension_merits(list(subset))[candidates]
            n_stale += 1
            for index in np.flatnonzero(merits > best_merit + 1e-5).tolist():
                if merits[index] > best_merit + 1e-5:
                    best_subset = tuple(sorted((*subset, int(candidates[index]))))
                    best_merit = float(merits[index])
                    n_stale = 0
            for index in np.argsort(-merits, kind="stable")[:_MAX_STALE_EXPANSIONS]:
                extended_subset = tuple(sorted((*subset, int(candidates[index]))))
                queue.append(_QueueEntry(merit=merits[index], columns=extended_subset))
            queue = sorted(queue, key=lambda entry: -entry.merit)[:_MAX_STALE_EXPANSIONS]
        return best_subset, best_merit

    def _compute_extension_merits(self, subset: list[int]) -> np.ndarray:
        """Return, for each column, the merit of `subset` with that column added."""
        self._progress(self._estimate_progress())
        correlation_sums = np.zeros(len(self._is_candidate))
        within_subset_sum = 0.0
        for column in subset:
            within_subset_sum += correlation_sums[column]
            correlation_sums += self._get_correlations(column)
        relevance = self._class_correlations[subset].sum() + self._class_correlations
        return relevance / np.sqrt(len(subset) + 1 + 2 * (within_subset_sum + correlation_sums))


def _compute_correlations(tables: ContingencyTables, zero_replacement: float) -> np.ndarray:
    """Return each table's symmetrical uncertainty, or `zero_replacement` where it is about 0."""
    uncertainty = tables.compute_measures().symmetrical_uncertainty
    # Weka stores correlations as float32, and the rounding is visible in its merits.
    rounded = uncertainty.astype(np.float32).astype(float)
    return np.where(uncertainty < WEKA_EPSILON, zero_replacement, rounded)


def _divide_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.inf)


def _distribute_joint_missing(tables: ContingencyTables) -> ContingencyTables:
    """Distribute the missing values of both variables of each table, as Weka's CFS does.

    Variable `a` indexes the rows of a table and variable `b` its columns. The last row and the
    last column count their missing values.
    """
    missing_rows = tables.missing_row_indices
    a_missing = tables.counts[missing_rows, :-1]
    b_missing = tables.counts[:, -1].copy()
    if not (a_missing.any() or b_missing.any()):
        return tables
    both_missing = b_missing[missing_rows]
    b_missing[missing_rows] = 0
    complete_counts = tables.drop_missing().counts[:, :-1]

    a_marginals = complete_counts.sum(axis=1) + b_missing
    b_marginals = tables.sum_per_table(complete_counts) + a_missing
    complete_totals = tables.sum_per_table(complete_counts.sum(axis=1))
    a_totals = tables.sum_per_table(a_marginals)
    b_totals = b_marginals.sum(axis=1)
    a_fractions = _divide_or_zero(a_marginals, tables.repeat_per_row(a_totals))
    b_fractions = _divide_or_zero(b_marginals, b_totals[:, None])
    complete_scale = 1 + _divide_or_zero(both_missing, complete_totals)
    counts = np.zeros_like(tables.counts)
    counts[:, :-1] = (
        complete_counts * tables.repeat_per_row(complete_scale)[:, None]
        + a_fractions[:, None] * tables.repeat_per_row(a_missing)
        + b_missing[:, None] * tables.repeat_per_row(b_fractions)
    )
    counts[missing_rows, -1] = np.where(complete_totals > 0, 0, both_missing)
    # A table in which either variable is always missing stays unchanged.
    is_all_missing = tables.repeat_per_row((a_totals == 0) | (b_totals == 0))
    counts[is_all_missing] = tables.counts[is_all_missing]
    return ContingencyTables(counts=counts, offsets=tables.offsets)
