"""Tests the significance of each column's score by permuting the target.

Each permutation repeats the entire scoring, including discretization. A column is significant if
its −ln(p) exceeds the maximum over all columns in nearly every permutation (Westfall and Young's
method). That corrects for the number of columns and for the fitted cut points, without
distributional assumptions. If rows form groups, the random targets keep their intraclass
correlation.
"""

from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, log_ndtr

from ..binning.bins import Bins
from ..binning.counts import ContingencyTables, build_contingency_tables
from ..binning.discretization import find_bins_per_target
from ..data.column_buffer import Samples
from ..data.dataset import Dataset, Features
from ..data.units import (
    Units,
    compute_design_effects,
    estimate_intraclass_correlation,
    weight_by_evidence,
)
from ..runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..stats.significance import ALPHA, compute_bonferroni_p, compute_neg_log_p_values
from .scoring import FeatureScores, ScoringOptions, estimate_knn_gains, score_features

MIN_PERMUTATIONS = 39
MAX_PERMUTATIONS = 399
#: The number of elements to read over all permutations. `MIN_PERMUTATIONS` takes precedence.
_ELEMENT_BUDGET = 20_000_000
#: The expected size of the subsample of a long table, and the minimum for each class in it.
_SUBSAMPLE_ROWS = 30_000
_MIN_SUBSAMPLE_ROWS_PER_CLASS = 500
#: The minimum expected number of units in the subsample.
_MIN_SUBSAMPLE_UNITS = 2_000
#: A column is scored on all rows if units raise its null chi-squared by at most this fraction.
_MAX_ROW_LEVEL_INFLATION = 0.25
#: Classes with fewer rows are tested as one class, if together they have at most this fraction.
_MIN_CLASS_ROWS = 10
_MAX_RARE_FRACTION = 0.25


class SignificanceResult(NamedTuple):
    """The result of a significance test of every column.

    Attributes
    ----------
    p_values : ndarray of float of shape (n_columns,)
        Corrected for the number of columns.
    significant : ndarray of bool of shape (n_columns,)
        Whether the p-value is at most `ALPHA` and the column is not excluded.
    shuffled_scores : ndarray of float of shape (n_columns,)
        The mean score with the target permuted. NaN if it is not available.
    n_permutations : int
        0 if the test was analytic.
    n_sampled_rows : int
        The size of the subsample that was permuted, or 0 if all rows were.
    """

    p_values: np.ndarray
    significant: np.ndarray
    shuffled_scores: np.ndarray
    n_permutations: int
    n_sampled_rows: int = 0

    def take_columns(self, columns: list[int]) -> "SignificanceResult":
        """Return the result for the column indices `columns`."""
        return self._replace(
            p_values=self.p_values[columns],
            significant=self.significant[columns],
            shuffled_scores=self.shuffled_scores[columns],
        )


class _PermutationStatistics(NamedTuple):
    """The statistics of some columns. The last axis of each array is the column."""

    observed_scores: np.ndarray
    null_scores: np.ndarray  # The mean over the permutations.
    neg_log_ps: np.ndarray  # Row 0 is for the unpermuted data, and then one per permutation.


def run_permutation_test(
    scores: FeatureScores, seed: int = 0, progress: ProgressCallback = ignore_progress
) -> SignificanceResult:
    """Test every column of `scores`, whose rows are independent, against permuted targets."""
    rng = np.random.default_rng(seed)
    expanded, _ = _expand_frequency_weights(scores.dataset, None, rng)
    dataset, _ = _subsample_rows(expanded, None, rng)
    n_permutations = _compute_permutation_count(dataset, len(scores.tables.counts))
    null_labels = _draw_null_labels(
        dataset, None, n_permutations, rng, scale_progress(progress, 0, 0.1)
    )
    statistics = _compute_statistics(scores, dataset, null_labels, scale_progress(progress, 0.1, 1))
    return _build_result(statistics, scores.is_excluded, _count_sampled_rows(dataset, expanded))


def run_grouped_permutation_test(
    dataset: Dataset,
    units: Units,
    options: ScoringOptions,
    seed: int = 0,
    progress: ProgressCallback = ignore_progress,
) -> SignificanceResult:
    """Test every column against random targets that have the intraclass correlation of `units`.

    The random targets make the test valid for any row weights. The weights determine its power:
    a column that varies independently within units is scored on all rows, and any other on the
    effective number of rows, so that all columns have comparable null distributions.
    """
    rng = np.random.default_rng(seed)
    expanded, expanded_units = _expand_frequency_weights(dataset, units, rng)
    sample, sample_units = _subsample_rows(expanded, expanded_units, rng)
    n_permutations = _compute_permutation_count(sample, np.abs(dataset.features.n_values).sum())
    null_labels = _draw_null_labels(
        sample, sample_units, n_permutations, rng, scale_progress(progress, 0, 0.1)
    )
    is_row_level = _find_row_level_columns(sample, sample_units)
    n_columns = len(is_row_level)
    statistics = _PermutationStatistics(
        observed_scores=np.zeros(n_columns),
        null_scores=np.zeros(n_columns),
        neg_log_ps=np.zeros((n_permutations + 1, n_columns)),
    )
    subsets = [
        (is_row_level, dataset, sample, scale_progress(progress, 0.1, 0.55)),
        (
            ~is_row_level,
            weight_by_evidence(dataset, units),
            weight_by_evidence(sample, sample_units),
            scale_progress(progress, 0.55, 1),
        ),
    ]
    for mask, observed_dataset, null_dataset, subset_progress in subsets:
        if not mask.any():
            continue
        scores = score_features(
            _select_columns(observed_dataset, mask), options, scale_progress(subset_progress, 0, 0)
        )
        subset_statistics = _compute_statistics(
            scores, _select_columns(null_dataset, mask), null_labels, subset_progress
        )
        for values, subset_values in zip(statistics, subset_statistics, strict=True):
            values[..., mask] = subset_values
    return _build_result(statistics, dataset.is_excluded, _count_sampled_rows(sample, expanded))


def _count_sampled_rows(sample: Dataset, dataset: Dataset) -> int:
    """Return the row count of `sample`, or 0 if it has all active rows of `dataset`."""
    row_count = len(sample.row_indices)
    return row_count if row_count < len(dataset.row_indices) else 0


def _find_row_level_columns(dataset: Dataset, units: Units | None) -> np.ndarray:
    """Return a mask of the dense columns whose null distribution barely depends on `units`."""
    features = dataset.features
    is_row_level = np.zeros(features.n_columns, bool)
    if units is None or features.is_sparse:
        return is_row_level
    rows = dataset.row_indices
    max_inflation = compute_design_effects(dataset, units)[rows].mean() - 1
    for column, is_numeric in enumerate(features.is_numeric):
        values = features.get_column(column)[rows]
        values = np.where(np.isnan(values), -np.inf if is_numeric else -1, values) + 1
        correlation = estimate_intraclass_correlation(values, units.indices[rows], is_numeric)
        is_row_level[column] = correlation * max_inflation <= _MAX_ROW_LEVEL_INFLATION
    return is_row_level


def _select_columns(dataset: Dataset, mask: np.ndarray) -> Dataset:
    """Return `dataset` with only the columns in `mask`, and without its column masks."""
    features = dataset.features
    if mask.all():
        return dataset
    names = list(compress(features.names, mask))
    return Dataset(
        features=Features(features.x[:, mask], features.n_values[mask], names),
        labels=dataset.labels,
        weights=dataset.weights,
        n_classes=dataset.n_classes,
        weights_are_counts=dataset.weights_are_counts,
    )


def _compute_permutation_count(dataset: Dataset, n_table_rows: int) -> int:
    features = dataset.features
    cost = features.estimate_column_costs(np.arange(features.n_columns)).sum() + n_table_rows
    return int(np.clip(_ELEMENT_BUDGET // max(cost, 1), MIN_PERMUTATIONS, MAX_PERMUTATIONS))


def _compute_statistics(
    scores: FeatureScores,
    dataset: Dataset,
    null_labels: list[np.ndarray],
    progress: ProgressCallback,
) -> _PermutationStatistics:
    """Score `dataset`, which may be a subsample of that of `scores`, with each of `null_labels`."""
    options = scores.options
    features = dataset.features
    all_columns = np.arange(features.n_columns)
    n_permutations = len(null_labels)
    permutations = _TargetPermutations(dataset, null_labels)
    uses_knn = features.is_numeric & (options.numeric == "knn")
    has_supervised_bins = options.numeric in ("mdl", "best_split") and features.is_numeric.any()
    binning_end = 0.7 if has_supervised_bins else 0.0
    bins_per_permutation = [scores.bins] * n_permutations
    if has_supervised_bins:
        bins_per_permutation = find_bins_per_target(
            dataset,
            [partial(permutations.get_samples, index) for index in range(n_permutations)],
            options.numeric,
            options.bins,
            scale_progress(progress, 0, binning_end),
            options.impurity_type,
        )

    # Row 0 of `neg_log_ps` and of `knn_gains` is for the unpermuted data.
    neg_log_ps = np.zeros((n_permutations + 1, features.n_columns))
    neg_log_ps[0] = _compute_table_neg_log_ps(scores.tables, scores.bins, all_columns, scores)
    score_sums = np.zeros(features.n_columns)
    knn_columns = np.flatnonzero(uses_knn)
    estimates = estimate_knn_gains(
        scores.dataset, knn_columns, scale_progress(progress, binning_end, binning_end)
    )
    knn_gains = [[estimate.raw_gain for estimate in estimates]]
    scoring_progress = scale_progress(progress, binning_end, 1)
    for index, bins in enumerate(bins_per_permutation):
        permutation_progress = scale_progress(
            scoring_progress, index / n_permutations, (index + 1) / n_permutations
        )
        permuted = permutations.get_dataset(index)
        has_multiple_bins = bins.n_bins + (options.missing == "separate") > 1
        columns = np.flatnonzero(has_multiple_bins & ~uses_knn)
        tables = build_contingency_tables(permuted, bins, columns, permutation_progress)
        neg_log_ps[index + 1, columns] = _compute_table_neg_log_ps(tables, bins, columns, scores)
        measures = options.handle_missing(tables).compute_measures(options.impurity_type)
        score_sums[columns] += measures.get_measure(options.measure)
        estimates = estimate_knn_gains(permuted, knn_columns, permutation_progress)
        knn_gains.append([estimate.raw_gain for estimate in estimates])
        score_sums[knn_columns] += [
            estimate.clipped_gain * estimate.non_missing_weight / dataset.total_weight
            for estimate in estimates
        ]
    neg_log_ps[:, knn_columns] = _compute_normal_neg_log_ps(np.array(knn_gains))

    # The null mean is inversely proportional to the row count, except for chi-squared.
    if options.measure == "chi_squared":
        scale = 1.0
    else:
        scale = dataset.total_weight / scores.dataset.total_weight
    return _PermutationStatistics(
        observed_scores=scores.values,
        null_scores=score_sums / n_permutations * scale,
        neg_log_ps=neg_log_ps,
    )


def _build_result(
    statistics: _PermutationStatistics, is_excluded: np.ndarray, n_sampled_rows: int
) -> SignificanceResult:
    """Compare each column's −ln(p) with the maximum over the columns in each permutation."""
    neg_log_ps = statistics.neg_log_ps
    n_permutations = len(neg_log_ps) - 1
    null_maxima = np.sort(neg_log_ps[1:, ~is_excluded].max(axis=1, initial=0))
    n_as_extreme = n_permutations - np.searchsorted(null_maxima, neg_log_ps[0] * (1 - 1e-9))
    p_values = np.where(
        statistics.observed_scores > 0, (n_as_extreme + 1) / (n_permutations + 1), 1.0
    )
    return SignificanceResult(
        p_values=p_values,
        significant=(p_values <= ALPHA) & ~is_excluded,
        shuffled_scores=statistics.null_scores,
        n_permutations=n_permutations,
        n_sampled_rows=n_sampled_rows,
    )


def run_chi_squared_test(scores: FeatureScores) -> SignificanceResult:
    """Test every column analytically from its contingency table, with Bonferroni correction.

    This is for sources whose rows are not in memory, and are numerous enough for the approximation.
    """
    columns = np.arange(len(scores.values))
    neg_log_ps = _compute_table_neg_log_ps(scores.tables, scores.bins, columns, scores)
    n_tests = int((~scores.is_excluded).sum())
    p_values = np.where(scores.values > 0, compute_bonferroni_p(neg_log_ps, n_tests), 1.0)
    null_means = {"info_gain": scores.measures.null_gain, "chi_squared": scores.measures.null_mean}
    return SignificanceResult(
        p_values=p_values,
        significant=(p_values <= ALPHA) & ~scores.is_excluded,
        shuffled_scores=null_means.get(scores.options.measure, np.full(len(columns), np.nan)),
        n_permutations=0,
    )


def _compute_table_neg_log_ps(
    tables: ContingencyTables, bins: Bins, columns: np.ndarray, scores: FeatureScores
) -> np.ndarray:
    """Return −ln(p) of the table of each of `columns`, with the options and classes of `scores`."""
    options = scores.options
    if options.missing == "spread":  # Distributed missing values are not observations.
        tables = tables.drop_missing()
    measures = _merge_rare_classes(tables, scores.class_totals).compute_measures()
    return compute_neg_log_p_values(
        measures.chi_squared,
        measures.null_mean,
        measures.null_variance,
        bins.n_candidates[columns],
        np.diff(bins.cut_offsets)[columns],
    )


def _merge_rare_classes(tables: ContingencyTables, class_totals: np.ndarray) -> ContingencyTables:
    """Return `tables` with the rare classes as one, if they are a small part of the rows.

    A rare class that meets a rare value by chance adds so much to Pearson's statistic that it
    hides any relation among the frequent ones.
    """
    is_rare = (class_totals > 0) & (class_totals < _MIN_CLASS_ROWS)
    if is_rare.sum() < 2 or class_totals[is_rare].sum() > _MAX_RARE_FRACTION * class_totals.sum():
        return tables
    merged_counts = tables.counts[:, is_rare].sum(axis=1)
    counts = np.column_stack([tables.counts[:, ~is_rare], merged_counts])
    return tables._replace(counts=np.ascontiguousarray(counts))


def _compute_normal_neg_log_ps(estimates: np.ndarray) -> np.ndarray:
    """Return −ln(p) of each estimate, under a normal distribution fitted to the other rows."""
    n_others = len(estimates) - 1
    centered = estimates - estimates.mean(axis=0)
    deviations = centered * (n_others + 1) / n_others
    variances = ((centered**2).sum(axis=0) - centered * deviations) / (n_others - 1)
    return -log_ndtr(-deviations / np.sqrt(np.maximum(variances, 1e-18)))


class _TargetPermutations:
    """Random permutations of the labels of a dataset.

    Each weight is the product of a class factor and a row factor. The class factor, as from
    upweighting a rare class, moves with the label. The row factor, such as a survey's regional
    weight, stays with the row.
    """

    def __init__(self, dataset: Dataset, null_labels: list[np.ndarray]) -> None:
        self._dataset = dataset
        self._samples = Samples.from_dataset(dataset)
        labels = self._samples.labels
        weights = self._samples.weights
        self._class_weights = np.ones(dataset.n_classes)
        if dataset.is_weighted:
            self._class_weights = _estimate_class_weights(labels, weights, dataset.n_classes)
        self._row_weights = weights / self._class_weights[labels]
        self._permuted_labels = null_labels

    def get_samples(self, index: int) -> Samples:
        """Return permutation `index` as `Samples`."""
        labels = self._permuted_labels[index].astype(np.int32)
        weights = self._row_weights
        if self._dataset.is_weighted:
            weights = weights * self._class_weights[labels]
        # Labels that are drawn by unit do not keep the class totals.
        class_totals = np.bincount(labels, weights, self._dataset.n_classes)
        return self._samples._replace(labels=labels, weights=weights, class_totals=class_totals)

    def get_dataset(self, index: int) -> Dataset:
        """Return permutation `index` as a `Dataset`."""
        samples = self.get_samples(index)
        if len(samples.row_indices) == len(self._dataset.labels):
            return replace(self._dataset, labels=samples.labels, weights=samples.weights)
        labels = self._dataset.labels.copy()
        labels[samples.row_indices] = samples.labels
        weights = self._dataset.weights.copy()
        weights[samples.row_indices] = samples.weights
        return replace(self._dataset, labels=labels, weights=weights)


def _draw_null_labels(
    dataset: Dataset,
    units: Units | None,
    n_permutations: int,
    rng: np.random.Generator,
    progress: ProgressCallback,
) -> list[np.ndarray]:
    """Return `n_permutations` arrays of labels for the active rows, independent of the features.

    With `units`, each unit draws a label from another unit, and each of its rows takes that label
    with probability √correlation. Two rows of a unit then have the observed correlation, whatever
    its size. A correlation of 1 permutes whole units, and one of 0 permutes rows.
    """
    labels = dataset.labels[dataset.row_indices].astype(np.min_scalar_type(dataset.n_classes))
    if units is not None:
        unit_codes = np.unique(units.indices[dataset.row_indices], return_inverse=True)[1]
        unit_sizes = np.bincount(unit_codes)
        unit_offsets = np.cumsum(unit_sizes) - unit_sizes
        sorted_labels = labels[np.argsort(unit_codes, kind="stable")]
    null_labels = []
    for index in range(n_permutations):
        progress(index / n_permutations)
        permuted = rng.permutation(labels)
        if units is not None:
            unit_labels = rng.permutation(sorted_labels[unit_offsets + rng.integers(unit_sizes)])
            takes_unit_label = rng.random(len(labels)) < np.sqrt(units.correlation)
            permuted = np.where(takes_unit_label, unit_labels[unit_codes], permuted)
        null_labels.append(permuted)
    return null_labels


def _estimate_class_weights(labels: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
    """Return each class's geometric mean weight if an F test finds a difference, otherwise ones."""
    log_weights = np.log(weights)
    class_sizes = np.bincount(labels, minlength=n_classes)
    class_means = np.bincount(labels, log_weights, n_classes) / np.maximum(class_sizes, 1)
    between_sum_of_squares = class_sizes @ (class_means - log_weights.mean()) ** 2
    within_sum_of_squares = ((log_weights - class_means[labels]) ** 2).sum()
    between_df = np.count_nonzero(class_sizes) - 1
    within_df = len(labels) - np.count_nonzero(class_sizes)
    f_ratio = between_sum_of_squares * within_df / max(within_sum_of_squares * between_df, 1e-12)
    p_value = fdtrc(between_df, within_df, f_ratio)
    return np.exp(class_means) if p_value < 1e-3 else np.ones(n_classes)


def _expand_frequency_weights(
    dataset: Dataset, units: Units | None, rng: np.random.Generator
) -> tuple[Dataset, Units | None]:
    """Repeat each row by its frequency weight, so that instances are permuted individually.

    Large weights are scaled down first: the null distribution of −ln(p) barely depends on the
    number of rows.
    """
    if not (dataset.is_weighted and dataset.weights_are_counts):
        return dataset, units
    row_budget = min(100_000, 4_000_000 // max(dataset.features.n_columns, 1))
    max_rows = max(len(dataset.row_indices), row_budget)
    weights = dataset.weights[dataset.row_indices] * min(1.0, max_rows / dataset.total_weight)
    repeats = np.diff(np.floor(np.cumsum(weights) + rng.random()), prepend=0).astype(int)
    rows = np.repeat(dataset.row_indices, repeats)
    return dataset.take_rows(rows, np.ones(len(rows))), units and units.take_rows(rows)


def _subsample_rows(
    dataset: Dataset, units: Units | None, rng: np.random.Generator
) -> tuple[Dataset, Units | None]:
    """Subsample a long dense dataset, keeping the rows of rare classes and whole units.

    A subsample suffices to estimate the null distribution.
    """
    if dataset.features.is_sparse or len(dataset.row_indices) < 2 * _SUBSAMPLE_ROWS:
        return dataset, units
    labels = dataset.select_active_rows(dataset.labels)
    class_sizes = np.maximum(np.bincount(labels), 1)
    rates = np.maximum(_SUBSAMPLE_ROWS / len(labels), _MIN_SUBSAMPLE_ROWS_PER_CLASS / class_sizes)
    if units is None:
        is_sampled = rng.random(len(labels)) < rates[labels]
    else:
        unit_indices = dataset.select_active_rows(units.indices)
        min_rate = _MIN_SUBSAMPLE_UNITS / len(np.unique(unit_indices))
        unit_rates = np.full(len(units.indices), min_rate)
        np.maximum.at(unit_rates, unit_indices, rates[labels])
        is_sampled = (rng.random(len(unit_rates)) < unit_rates)[unit_indices]
    rows = dataset.row_indices[is_sampled]
    return dataset.take_rows(rows, dataset.weights[rows]), units and units.take_rows(rows)
