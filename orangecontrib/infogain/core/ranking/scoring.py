"""Scores and ranks the columns of a dataset."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..binning.bins import Bins
from ..binning.counts import ContingencyTables, build_contingency_tables
from ..binning.discretization import DISCRETIZATION_METHODS, compute_default_bin_count, find_bins
from ..data.dataset import Dataset
from ..data.folds import Folds
from ..data.units import Units, weight_by_evidence
from ..errors import DataError, validate_choice
from ..runtime.parallel import ProgressCallback, ignore_progress, map_parallel, scale_progress
from ..stats.measures import (
    MEASURES,
    TIE_TOLERANCE,
    ContingencyMeasures,
    compute_contingency_measures,
    get_impurity_type,
)
from . import knn_estimator
from .variance import TargetMoments, VarianceShares

#: "variance" needs the values of a numeric target, where the others need only counts.
SCORE_MEASURES = (*MEASURES, "variance")
#: The measure that stands for "variance" if the target is a quantity, and else for "info_gain".
AUTO_MEASURE = "auto"
NUMERIC_METHODS = (*DISCRETIZATION_METHODS, "binarize", "knn")
MISSING_METHODS = ("spread", "separate")
MAX_BINS = 1000


def validate_bin_count(n_bins: int) -> None:
    """Raise `DataError` unless `n_bins` is an integer from 2 to `MAX_BINS`."""
    if n_bins not in range(2, MAX_BINS + 1):
        raise DataError(f"bins must be a whole number from 2 to {MAX_BINS}.")


@dataclass(frozen=True)
class ScoringOptions:
    """The parameters of feature scoring.

    Attributes
    ----------
    measure : str
        One of `SCORE_MEASURES`, or `AUTO_MEASURE`.
    numeric : str
        The treatment of numeric columns: one of `NUMERIC_METHODS`.
    missing : str
        "spread" distributes missing values over the bins. "separate" treats them as a bin.
    bins : int
        The number of bins for "equal_frequency" and "equal_width".
    """

    measure: str = "info_gain"
    numeric: str = "mdl"
    missing: str = "spread"
    bins: int = 10

    def __post_init__(self) -> None:
        validate_choice("measure", self.measure, (*SCORE_MEASURES, AUTO_MEASURE))
        validate_choice("numeric", self.numeric, NUMERIC_METHODS)
        validate_choice("missing", self.missing, MISSING_METHODS)
        validate_bin_count(self.bins)
        if self.numeric == "knn" and self.measure not in ("info_gain", AUTO_MEASURE):
            raise DataError(
                "Nearest neighbours can estimate only information gain. "
                "Choose that score, or another way to handle numbers."
            )

    def resolve_for_target(self, is_quantity: bool, sample_size: float) -> "ScoringOptions":
        """Return the options that `score_features` takes for a target of `sample_size` rows.

        The adjustment of a share of variance is valid only for cuts that ignore the target, so
        equal-frequency bins take the place of MDL.
        """
        measure = self.measure
        if measure == AUTO_MEASURE:
            measure = "variance" if is_quantity and self.numeric != "knn" else "info_gain"
        if measure == "variance" and self.numeric == "mdl":
            bin_count = compute_default_bin_count(sample_size)
            return replace(self, measure=measure, numeric="equal_frequency", bins=bin_count)
        return replace(self, measure=measure)

    @property
    def discretization_method(self) -> str:
        """The `method` for `find_bins`. "knn" produces no bins, so it falls back to "mdl"."""
        return "mdl" if self.numeric == "knn" else self.numeric

    @property
    def impurity_type(self) -> int:
        return get_impurity_type(self.measure)

    def handle_missing(self, tables: ContingencyTables) -> ContingencyTables:
        """Apply the `missing` option to `tables`."""
        return tables.distribute_missing() if self.missing == "spread" else tables


Options = ScoringOptions  # Pickles written by version 0.2 refer to this name.


@dataclass(frozen=True, eq=False)
class FeatureScores:
    """The score of every column, with the intermediate results.

    Attributes
    ----------
    dataset : Dataset
    options : ScoringOptions
    bins : Bins
    tables : ContingencyTables
        The raw counts, with missing values in a separate row.
    measures : ContingencyMeasures
        The measures of `tables` after `options.handle_missing`.
    gains : ndarray of shape (n_columns,)
        The information gain, in bits.
    values : ndarray of shape (n_columns,)
        The value of `options.measure`.
    variance_shares : VarianceShares or None
        The analysis behind `values` if the measure is "variance".
    """

    dataset: Dataset
    options: ScoringOptions
    bins: Bins
    tables: ContingencyTables
    measures: ContingencyMeasures
    gains: np.ndarray
    values: np.ndarray
    variance_shares: VarianceShares | None = None

    @property
    def class_totals(self) -> np.ndarray:
        """The class weights in `tables`, which may count more rows than `dataset` contains."""
        if len(self.values):
            return self.tables.get_table(0).sum(axis=0)
        return self.dataset.class_totals

    def replace_tables(
        self, tables: ContingencyTables, moments: TargetMoments | None = None
    ) -> "FeatureScores":
        """Recompute the scores from `tables` and `moments`, of other rows in the same bins.

        Without `moments`, shares of variance stay as they are.
        """
        measures = self.options.handle_missing(tables).compute_measures(self.options.impurity_type)
        scores = replace(self, tables=tables, measures=measures, gains=measures.info_gain)
        shares = self.variance_shares
        if shares is None:
            return replace(scores, values=measures.get_measure(self.options.measure))
        if moments is None:
            return scores
        sample_size = shares.sample_size * scores.class_totals.sum() / self.class_totals.sum()
        shares = VarianceShares.from_moments(
            moments, self.options.missing == "separate", sample_size
        )
        return replace(scores, values=shares.adjusted, variance_shares=shares)

    @property
    def is_excluded(self) -> np.ndarray:
        return self.dataset.is_excluded

    @property
    def is_constant(self) -> np.ndarray:
        """Mask of the columns that are missing in every row, or have one value in every row."""
        return (self.tables.compute_measures().split_entropy == 0) & (self.bins.n_candidates == 0)

    @property
    def order(self) -> np.ndarray:
        """The column indices by descending score, with the excluded columns last."""
        return argsort_descending(self.values, self.is_excluded)


def score_features(
    dataset: Dataset,
    options: ScoringOptions,
    progress: ProgressCallback = ignore_progress,
    target_values: np.ndarray | None = None,
    groups: Units | None = None,
) -> FeatureScores:
    """Discretize, count and score every column of `dataset`.

    Parameters
    ----------
    dataset : Dataset
    options : ScoringOptions
        With one of `SCORE_MEASURES`.
    progress : ProgressCallback
    target_values : ndarray of shape (n_rows,), optional
        The numbers that the labels discretize. The measure "variance" requires them.
    groups : Units, optional
        The entities with several rows. The search for cuts and the adjustment of a share of
        variance count entities, whereas the tables count every row.
    """
    evidence = weight_by_evidence(dataset, groups)
    uses_knn = options.numeric == "knn"
    # The progress fractions at which each stage ends.
    counting_end = 0.1 if uses_knn else 1.0
    binning_end = 0.8 * counting_end if dataset.features.is_numeric.any() else 0.0
    bins = find_bins(
        evidence,
        options.discretization_method,
        options.bins,
        scale_progress(progress, 0, binning_end),
        options.impurity_type,
    )
    tables = build_contingency_tables(
        dataset, bins, progress=scale_progress(progress, binning_end, counting_end)
    )
    measures = options.handle_missing(tables).compute_measures(options.impurity_type)
    gains = measures.info_gain
    variance_shares = None
    if options.measure == "variance":
        if target_values is None:
            raise DataError(
                "The share of variance needs a numeric target, and this one has classes. "
                "Choose information gain, or another target."
            )
        variance_shares = VarianceShares.from_moments(
            TargetMoments.from_rows(dataset, target_values, bins),
            scores_missing=options.missing == "separate",
            sample_size=evidence.total_weight,
        )
        values = variance_shares.adjusted
    else:
        values = measures.get_measure(options.measure)
    if uses_knn:
        numeric_columns = np.flatnonzero(dataset.features.is_numeric)
        knn_progress = scale_progress(progress, counting_end, 1)
        gains[numeric_columns] = [
            estimate.clipped_gain * estimate.non_missing_weight / dataset.total_weight
            for estimate in estimate_knn_gains(dataset, numeric_columns, knn_progress)
        ]
        if options.missing == "separate":
            gains[numeric_columns] += score_missingness(tables).info_gain[numeric_columns]
        values = gains
    return FeatureScores(
        dataset=dataset,
        options=options,
        bins=bins,
        tables=tables,
        measures=measures,
        gains=gains,
        values=values,
        variance_shares=variance_shares,
    )


def estimate_knn_gains(
    dataset: Dataset, columns: np.ndarray, progress: ProgressCallback
) -> list[knn_estimator.KnnEstimate]:
    """Run `estimate_knn_gain` on each of `columns` in parallel."""
    return map_parallel(
        lambda column: knn_estimator.estimate_knn_gain(dataset, column), columns.tolist(), progress
    )


def score_missingness(tables: ContingencyTables) -> ContingencyMeasures:
    """Compute the measures of each column's missing-value indicator."""
    missing_counts = tables.counts[tables.missing_row_indices]
    non_missing_counts = tables.sum_per_table(tables.drop_missing().counts)
    n_tables, n_classes = missing_counts.shape
    counts = np.stack([non_missing_counts, missing_counts], axis=1).reshape(-1, n_classes)
    return compute_contingency_measures(counts, 2 * np.arange(n_tables + 1))


def argsort_descending(values: np.ndarray, is_sorted_last: np.ndarray | None = None) -> np.ndarray:
    """Return the indices that sort `values` in descending order.

    Values within `TIE_TOLERANCE` (relative, for values above 1) are ordered by index. Indices
    where the mask `is_sorted_last` is true follow all others.
    """
    order = (-values).argsort(kind="stable")
    sorted_values = values[order]
    previous_values = np.concatenate([sorted_values[:1], sorted_values[:-1]])
    is_new_rank = previous_values - sorted_values > TIE_TOLERANCE * np.maximum(sorted_values, 1)
    is_last = np.zeros(len(order), bool) if is_sorted_last is None else is_sorted_last[order]
    return order[np.lexsort((order, is_new_rank.cumsum(), is_last))]


class RankingCvResult(NamedTuple):
    """The result of a cross-validated ranking.

    Attributes
    ----------
    merit_mean, merit_sd : ndarray of shape (n_columns,)
        The mean and population standard deviation of each column's score over the folds.
    rank_mean, rank_sd : ndarray of shape (n_columns,)
        The mean and population standard deviation of each column's rank, where 1 is best.
    n_folds : int
        The number of folds that were used.
    """

    merit_mean: np.ndarray
    merit_sd: np.ndarray
    rank_mean: np.ndarray
    rank_sd: np.ndarray
    n_folds: int


def cross_validate_scores(
    dataset: Dataset,
    options: ScoringOptions,
    folds: Folds,
    progress: ProgressCallback = ignore_progress,
    target_values: np.ndarray | None = None,
    groups: Units | None = None,
) -> RankingCvResult:
    """Run `score_features` and rank the columns independently on each fold's training rows."""
    usable_folds = folds.usable_folds
    if not usable_folds:
        raise DataError("Cross-validation needs at least two rows. Give more data.")
    n_folds = len(usable_folds)
    n_columns = dataset.features.n_columns
    merits, ranks = np.empty((2, n_folds, n_columns))
    for index, fold in enumerate(usable_folds):
        fold_progress = scale_progress(progress, index / n_folds, (index + 1) / n_folds)
        training_dataset = dataset.replace_weights(folds.get_training_weights(fold))
        scores = score_features(training_dataset, options, fold_progress, target_values, groups)
        merits[index] = scores.values
        ranks[index, scores.order] = np.arange(1, n_columns + 1)
    return RankingCvResult(
        merit_mean=merits.mean(axis=0),
        merit_sd=merits.std(axis=0),
        rank_mean=ranks.mean(axis=0),
        rank_sd=ranks.std(axis=0),
        n_folds=n_folds,
    )
