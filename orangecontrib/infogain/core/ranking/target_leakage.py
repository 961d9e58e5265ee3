"""Detects target leakage: columns that determine the target of many rows without error."""

import numpy as np

from ..binning.bins import encode_column
from ..binning.counts import ContingencyTables
from ..data.dataset import Dataset
from .scoring import FeatureScores

#: A column is suspect if its gain is at least this fraction of the target's entropy.
_MIN_ENTROPY_FRACTION = 0.95
#: Neither a dataset nor a set of pure bins with a lower total weight is evidence of leakage.
_MIN_TOTAL_WEIGHT = 30
#: A bin is pure if the other classes have at most this fraction of their expected weight in it.
_MAX_ERROR_FRACTION = 0.005
#: The minimum −ln(p) of a bin being pure by chance. It discards the bins of a few rows.
_MIN_PURITY_NEG_LOG_P = 7
#: Pure bins of a class with a higher prior are ordinary: they are groups at low risk.
_MAX_CLASS_PRIOR = 2 / 3
#: The fraction of a class that a suspect column has in pure bins.
_MIN_BIN_COVERAGE = 0.5
#: The same, for a column that is missing in all rows of the other classes.
_MIN_NON_MISSING_COVERAGE = 1 / 3
#: The same, for a column that is missing in no row of the other classes.
_MIN_MISSING_COVERAGE = 0.9


def detect_target_leakage(scores: FeatureScores) -> np.ndarray:
    """Return a mask of the suspect columns, shape (n_columns,).

    A column is suspect if it nearly determines the target, if it is non-missing for much of one
    class and no other, if it is missing for nearly all of one class and no other, or if it has most
    of one of two classes in pure bins. With more classes, legitimate columns often isolate one, as
    petal length does in iris. Flags that together have most of one of two classes in pure bins,
    such as one for each cause of a failure, are suspect too.

    The weights of `scores` must count independent units. Missing values count as a separate bin
    regardless of `scores.options.missing`.
    """
    tables = scores.tables
    class_totals = scores.class_totals
    measures = tables.compute_measures()
    min_gain = _MIN_ENTROPY_FRACTION * measures.class_entropy
    is_leak = (measures.info_gain >= min_gain) & (measures.null_gain < min_gain / 3)

    non_missing_counts = tables.sum_per_table(tables.drop_missing().counts)
    non_missing_tables = ContingencyTables(non_missing_counts, np.arange(len(is_leak) + 1))
    is_leak |= _has_pure_coverage(non_missing_tables, class_totals, _MIN_NON_MISSING_COVERAGE)
    missing_tables = non_missing_tables._replace(counts=tables.counts[tables.missing_row_indices])
    is_leak |= _has_pure_coverage(missing_tables, class_totals, _MIN_MISSING_COVERAGE)
    if np.count_nonzero(class_totals) == 2:
        is_leak |= _has_pure_coverage(tables, class_totals, _MIN_BIN_COVERAGE)
        is_leak |= _detect_leaking_flags(scores)
    return is_leak & (class_totals.sum() >= _MIN_TOTAL_WEIGHT) & ~scores.dataset.is_identifier


def _detect_leaking_flags(scores: FeatureScores) -> np.ndarray:
    """Return a mask of the two-valued columns whose pure bins jointly cover most of a class."""
    tables = scores.tables
    dataset = scores.dataset
    pure_counts = _compute_pure_counts(tables, scores.class_totals)
    has_pure_bin = tables.sum_per_table(pure_counts) >= _MIN_TOTAL_WEIGHT
    has_two_bins = tables.sum_per_table(np.sign(tables.counts.sum(axis=1))) == 2
    is_leak = np.zeros(len(has_two_bins), bool)
    for label in range(has_pure_bin.shape[1]):
        columns = np.flatnonzero(has_pure_bin[:, label] & has_two_bins).tolist()
        flags = [column for column in columns if _has_two_values(dataset, column)]
        if len(flags) < 2:
            continue
        is_covered = np.zeros(len(dataset.labels), bool)
        for column in flags:
            codes = encode_column(dataset.features, scores.bins, column)
            is_covered |= pure_counts[tables.offsets[column] + codes, label] > 0
        class_weights = dataset.weights * (dataset.labels == label)
        is_leak[flags] |= class_weights[is_covered].sum() >= _MIN_BIN_COVERAGE * class_weights.sum()
    return is_leak


def _has_two_values(dataset: Dataset, column: int) -> bool:
    return len(np.unique(dataset.select_active_rows(dataset.features.get_column(column)))) == 2


def _compute_pure_counts(tables: ContingencyTables, class_totals: np.ndarray) -> np.ndarray:
    """Return `tables.counts` with zeros in the bins that are not pure."""
    priors = class_totals / class_totals.sum()
    bin_weights = tables.counts.sum(axis=1)
    bin_priors = priors[tables.counts.argmax(axis=1)]
    error_weights = bin_weights - tables.counts.max(axis=1)
    is_pure = (
        (error_weights <= _MAX_ERROR_FRACTION * bin_weights * (1 - bin_priors))
        & (bin_priors**bin_weights <= np.exp(-_MIN_PURITY_NEG_LOG_P))
        & (bin_priors <= _MAX_CLASS_PRIOR)
    )
    return tables.counts * is_pure[:, None]


def _has_pure_coverage(
    tables: ContingencyTables, class_totals: np.ndarray, min_coverage: float
) -> np.ndarray:
    """Return a mask of the tables whose pure bins contain `min_coverage` of some class."""
    pure_totals = tables.sum_per_table(_compute_pure_counts(tables, class_totals))
    return (pure_totals >= np.maximum(min_coverage * class_totals, _MIN_TOTAL_WEIGHT)).any(axis=1)
