"""Measures of association for contingency tables, with a row per group and a column per class."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from ..errors import DataError
from ..runtime.kernels import Kernel, jitable, jitable_inline
from ..runtime.parallel import map_parallel, split_range_by_cost
from ..runtime.ragged import compute_lengths
from .criteria import (
    CRITERIA,
    ENTROPY,
    Criterion,
    compute_split_impurities,
    compute_weighted_impurity,
)

#: Scores that differ by less than this are tied, and a smaller gain is flushed to zero.
TIE_TOLERANCE = 1e-12
#: Weka's tolerance for counts and gains, used wherever Weka's results depend on it.
WEKA_EPSILON = 1e-6

MEASURES = ("info_gain", "gain_ratio", "symmetrical_uncertainty", "chi_squared", "gini", "error")


def get_impurity_type(measure: str) -> int:
    """Return the impurity type of `measure`: `GINI`, `ERROR`, or `ENTROPY` for all others."""
    return CRITERIA.get(measure, ENTROPY)


@jitable
def compute_chi_squared(
    table: np.ndarray, class_totals: np.ndarray, total: float
) -> tuple[float, float, float]:
    """Return Pearson's statistic of `table`, and its mean and variance over all permutations.

    `class_totals` and `total` are the column sums and the sum of `table`. The two moments are
    Haldane's exact ones, so they are valid for groups of any size.
    """
    statistic = 0.0
    n_groups = 0.0
    group_reciprocal_sum = 0.0
    n_classes = 0.0
    class_reciprocal_sum = 0.0
    n_labels = len(class_totals)  # Unlike `n_classes`, this includes the empty classes.
    for group in range(len(table)):
        group_weight = 0.0
        for label in range(n_labels):
            group_weight += table[group, label]
        if group_weight < WEKA_EPSILON:
            continue
        n_groups += 1
        group_reciprocal_sum += 1 / max(group_weight, 1.0)
        for label in range(n_labels):
            expected = group_weight * class_totals[label] / total
            if expected >= WEKA_EPSILON:
                difference = table[group, label] - expected
                statistic += difference * difference / expected
    for label in range(n_labels):
        if class_totals[label] >= WEKA_EPSILON:
            n_classes += 1
            class_reciprocal_sum += 1 / max(class_totals[label], 1.0)
    if total < 4 or n_groups < 2 or n_classes < 2:
        return statistic, 0.0, 0.0
    group_imbalance = (total * group_reciprocal_sum - n_groups * n_groups) / (total - 2)
    class_imbalance = (total * class_reciprocal_sum - n_classes * n_classes) / (total - 2)
    group_factor = (n_groups - 1) * (total - n_groups) / (total - 1) - group_imbalance
    class_factor = (n_classes - 1) * (total - n_classes) / (total - 1) - class_imbalance
    variance = 2 * total / (total - 3) * group_factor * class_factor
    variance += total * total / (total - 1) * group_imbalance * class_imbalance
    mean = (n_groups - 1) * (n_classes - 1) * total / (total - 1)
    return statistic, mean, variance


@jitable_inline
def flush_to_zero(values: Any) -> Any:
    """Replace values of magnitude below `TIE_TOLERANCE` with +0.0. NaN is preserved."""
    return values * (abs(values) >= TIE_TOLERANCE) + 0.0


@jitable_inline
def normalize_gain(gain: Any, entropy_bits: Any, total_weight: Any) -> Any:
    """Return `gain / entropy_bits`, or 0 where the total entropy is negligible (Weka's rule)."""
    is_defined = total_weight * entropy_bits * math.log(2) >= WEKA_EPSILON
    return gain * is_defined / (entropy_bits + (1 - is_defined))


def compute_symmetrical_uncertainty(
    gain: np.ndarray, entropy_sum: np.ndarray, total_weight: Any
) -> np.ndarray:
    """Return `2 * gain / entropy_sum`, where `entropy_sum` is H(a) + H(b) of the two columns."""
    return normalize_gain(2 * gain, entropy_sum, total_weight)


class ContingencyMeasures(NamedTuple):
    """The measures of several contingency tables. Each array has shape (n_tables,).

    Attributes
    ----------
    total_weight : ndarray
    class_entropy, conditional_entropy, split_entropy : ndarray
        H(class), H(class | group) and H(group), in bits.
    chi_squared : ndarray
        Pearson's statistic.
    null_mean, null_variance : ndarray
        The moments of `chi_squared` over all permutations of the labels.
    impurity_before, impurity_after : ndarray
        The impurity of the requested type, before and after the split into groups.
    """

    total_weight: np.ndarray
    class_entropy: np.ndarray
    conditional_entropy: np.ndarray
    split_entropy: np.ndarray
    chi_squared: np.ndarray
    null_mean: np.ndarray
    null_variance: np.ndarray
    impurity_before: np.ndarray
    impurity_after: np.ndarray

    @property
    def impurity_gain(self) -> np.ndarray:
        """The decrease in the impurity of the requested type."""
        return flush_to_zero(np.maximum(self.impurity_before - self.impurity_after, 0))

    @property
    def info_gain(self) -> np.ndarray:
        """The information gain, in bits."""
        return flush_to_zero(np.maximum(self.class_entropy - self.conditional_entropy, 0))

    @property
    def null_gain(self) -> np.ndarray:
        """The approximate mean of `info_gain` over all permutations of the labels."""
        return self.null_mean / (2 * math.log(2) * np.maximum(self.total_weight, WEKA_EPSILON))

    @property
    def gain_ratio(self) -> np.ndarray:
        """`info_gain` divided by `split_entropy`."""
        return normalize_gain(self.info_gain, self.split_entropy, self.total_weight)

    @property
    def symmetrical_uncertainty(self) -> np.ndarray:
        """`info_gain` divided by the mean of `split_entropy` and `class_entropy`."""
        entropy_sum = self.split_entropy + self.class_entropy
        return compute_symmetrical_uncertainty(self.info_gain, entropy_sum, self.total_weight)

    def get_measure(self, measure: str) -> np.ndarray:
        """Return one of `MEASURES` by name.

        For "gini" and "error", the measures must have been computed with that impurity type.
        """
        return self.impurity_gain if measure in CRITERIA else getattr(self, measure)


@Kernel
def _fill_measures(
    counts: np.ndarray,
    offsets: np.ndarray,
    class_totals: np.ndarray,
    entropy_criterion: Criterion,
    impurity_criterion: Criterion,
    out: np.ndarray,
) -> None:
    """Write the fields of `ContingencyMeasures`, in order, to one row of `out` per table.

    `class_totals` is workspace.
    """
    for index in range(len(out)):
        table = counts[offsets[index] : offsets[index + 1]]
        total, class_entropy, entropy_after, group_terms = compute_split_impurities(
            entropy_criterion, table, class_totals
        )
        split_entropy = 0.0
        if total > 0:
            split_entropy = compute_weighted_impurity(entropy_criterion, total, group_terms) / total
        chi_squared, null_mean, null_variance = compute_chi_squared(table, class_totals, total)
        impurity_before = class_entropy
        impurity_after = entropy_after
        if impurity_criterion.impurity_type != ENTROPY:
            _, impurity_before, impurity_after, _ = compute_split_impurities(
                impurity_criterion, table, class_totals
            )
        row = out[index]
        row[0] = total
        row[1] = class_entropy
        row[2] = entropy_after
        row[3] = split_entropy
        row[4] = chi_squared
        row[5] = null_mean
        row[6] = null_variance
        row[7] = impurity_before
        row[8] = impurity_after
        for field in range(1, len(row)):
            row[field] = flush_to_zero(row[field])


def compute_contingency_measures(
    counts: np.ndarray, offsets: np.ndarray | None = None, impurity_type: int = ENTROPY
) -> ContingencyMeasures:
    """Compute the measures of each table `counts[offsets[i]:offsets[i + 1]]`.

    By default `counts`, of shape (n_groups, n_classes), is a single table.
    """
    counts = np.require(counts, float, ["C", "W"])
    n_classes = counts.shape[1]
    table_offsets = np.array([0, len(counts)] if offsets is None else offsets, np.int64)
    out = np.empty((len(table_offsets) - 1, len(ContingencyMeasures._fields)))
    entropy_criterion = Criterion.from_max_count(counts.size // 8)
    impurity_criterion = Criterion(
        impurity_type=impurity_type, n_log_n_table=entropy_criterion.n_log_n_table
    )

    def measure_tables(table_range: tuple[int, int]) -> None:
        start, stop = table_range
        _fill_measures(
            counts,
            table_offsets[start : stop + 1],
            np.empty(n_classes),
            entropy_criterion,
            impurity_criterion,
            out[start:stop],
            job_size=counts.size,
        )

    table_sizes = compute_lengths(table_offsets) * n_classes
    map_parallel(measure_tables, split_range_by_cost(table_sizes, 1 << 19))
    return ContingencyMeasures._make(out.T)


def compute_expected_counts(table: np.ndarray) -> np.ndarray:
    """Return the counts expected from the marginals of `table` under independence."""
    return np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()


def compute_independence_divergence(table: np.ndarray) -> float:
    """Return the KL divergence, in bits, of `table` from the product of its marginals."""
    nats = rel_entr(table, compute_expected_counts(table)).sum() / table.sum()
    return float(flush_to_zero(nats / math.log(2)))


def compute_row_impurities(table: np.ndarray, impurity_type: int = ENTROPY) -> np.ndarray:
    """Return the impurity of each row of `table`, shape (n_groups, n_classes)."""
    offsets = np.arange(len(table) + 1)
    return compute_contingency_measures(table, offsets, impurity_type).impurity_before


def entropy(counts: ArrayLike) -> float:
    """Compute the Shannon entropy of a class distribution.

    Parameters
    ----------
    counts : array-like of shape (n_classes,)
        The count, weight or probability of each class.

    Returns
    -------
    float
        The entropy in bits, or 0 if all counts are 0.

    Raises
    ------
    DataError
        If `counts` is not one-dimensional, or has a negative or non-finite value.
    """
    table = _validate_counts(counts, ndim=1)[None]
    return float(compute_contingency_measures(table).class_entropy[0])


def conditional_entropy(table: ArrayLike) -> float:
    """Compute the conditional entropy of the class given the group.

    Parameters
    ----------
    table : array-like of shape (n_groups, n_classes)
        The count or weight of each class in each group.

    Returns
    -------
    float
        H(class | group) in bits: the mean entropy of the groups, weighted by their sizes.

    Raises
    ------
    DataError
        If `table` is not two-dimensional, or has a negative or non-finite value.
    """
    counts = _validate_counts(table, ndim=2)
    return float(compute_contingency_measures(counts).conditional_entropy[0])


def information_gain(table: ArrayLike) -> float:
    """Compute the information gain of a split into groups.

    Parameters
    ----------
    table : array-like of shape (n_groups, n_classes)
        The count or weight of each class in each group.

    Returns
    -------
    float
        H(class) − H(class | group) in bits, which is the mutual information of group and class.

    Raises
    ------
    DataError
        If `table` is not two-dimensional, or has a negative or non-finite value.
    """
    counts = _validate_counts(table, ndim=2)
    return float(compute_contingency_measures(counts).info_gain[0])


def _validate_counts(counts: ArrayLike, ndim: int) -> np.ndarray:
    """Return `counts` as a float array of `ndim` dimensions, or raise `DataError`."""
    example = "[13, 7]" if ndim == 1 else "[[7, 1], [6, 6]], a row per group"
    if np.asarray(counts, dtype=object).ndim != ndim:
        raise DataError(f"Give one count per class, as in {example}.")
    array = np.asarray(counts, dtype=float)
    if not (np.isfinite(array) & (array >= 0)).all():
        raise DataError("Counts must be finite numbers, and none may be negative.")
    return array
