"""Impurity criteria: the single implementation behind every split search, score and explanation.

The weighted impurity of a group (its weight times its impurity) depends only on its weight and on
one term per class. The terms are combined by summing or, for the classification error, by taking
the maximum. A search can therefore update the impurity incrementally as rows cross a threshold.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..runtime.kernels import Kernel, jitable_inline, unsigned

ENTROPY, GINI, ERROR = range(3)
CRITERIA = {"entropy": ENTROPY, "gini": GINI, "error": ERROR}


class Criterion(NamedTuple):
    """An impurity type, with a lookup table that speeds up entropy."""

    impurity_type: int  # ENTROPY, GINI or ERROR.
    n_log_n_table: np.ndarray  # n·log2(n) for n = 0, 1, 2, ...

    @classmethod
    def from_max_count(cls, max_count: float, impurity_type: int = ENTROPY) -> "Criterion":
        """Create a criterion whose table covers the integers up to `max_count`.

        The table is capped at 2**19 entries, beyond which it costs more time than it saves.
        """
        max_index = int(min(max_count + 1, (1 << 19) - 1))
        table = _build_n_log_n_table(1 << max_index.bit_length())
        return cls(impurity_type=impurity_type, n_log_n_table=table[: max_index + 1])


@cache
def _build_n_log_n_table(length: int) -> np.ndarray:
    table = np.arange(length, dtype=float)
    table[1:] *= np.log2(table[1:])
    return table


@jitable_inline
def compute_class_term(criterion: Criterion, count: float) -> float:
    """Return the term of a class of weight n: n·log2(n) for entropy, n² for Gini, n for error."""
    if criterion.impurity_type != ENTROPY:
        return count * count if criterion.impurity_type == GINI else count
    if 0 <= count < len(criterion.n_log_n_table):
        integer_count = int(count)
        if integer_count == count:
            return criterion.n_log_n_table[unsigned(integer_count)]
    return count * math.log2(count) if count > 0 else 0.0


@jitable_inline
def accumulate_class_term(criterion: Criterion, terms: float, count: float) -> float:
    """Combine the accumulated `terms` with the term of one more class, of weight `count`."""
    term = compute_class_term(criterion, count)
    return max(terms, term) if criterion.impurity_type == ERROR else terms + term


@jitable_inline
def compute_weighted_impurity(criterion: Criterion, weight: float, terms: Any) -> Any:
    """Return `weight` times the impurity, from the accumulated `terms`. Entropy is in bits."""
    if criterion.impurity_type == GINI:
        return weight - terms / weight if weight > 0 else 0.0
    return compute_class_term(criterion, weight) - terms


@jitable_inline
def compute_group_impurity(criterion: Criterion, counts: np.ndarray) -> tuple[float, float]:
    """Return the weight and the weighted impurity of a group with the class weights `counts`."""
    weight = 0.0
    terms = 0.0
    for label in range(len(counts)):
        weight += counts[label]
        terms = accumulate_class_term(criterion, terms, counts[label])
    return weight, compute_weighted_impurity(criterion, weight, terms)


@jitable_inline
def compute_split_impurities(
    criterion: Criterion, table: np.ndarray, class_totals: np.ndarray
) -> tuple[float, float, float, float]:
    """Compute the impurity before and after a split.

    Parameters
    ----------
    criterion : Criterion
    table : ndarray of shape (n_groups, n_classes)
        The class weights of each group.
    class_totals : ndarray of shape (n_classes,)
        Output: the column sums of `table`.

    Returns
    -------
    total_weight : float
    impurity_before : float
        The impurity of `class_totals`.
    impurity_after : float
        The weighted mean impurity of the groups.
    group_terms : float
        The sum of `compute_class_term` over the group weights, which gives the split entropy.
    """
    for label in range(len(class_totals)):
        class_totals[label] = 0.0
    total_weight = 0.0
    impurity_sum = 0.0
    group_terms = 0.0
    for group in range(len(table)):
        group_weight = 0.0
        terms = 0.0
        for label in range(len(class_totals)):
            count = table[group, label]
            group_weight += count
            class_totals[label] += count
            terms = accumulate_class_term(criterion, terms, count)
        total_weight += group_weight
        impurity_sum += compute_weighted_impurity(criterion, group_weight, terms)
        group_terms += compute_class_term(criterion, group_weight)
    if total_weight <= 0:
        return 0.0, 0.0, 0.0, 0.0
    terms = 0.0
    for count in class_totals:
        terms = accumulate_class_term(criterion, terms, count)
    impurity_before = compute_weighted_impurity(criterion, total_weight, terms) / total_weight
    impurity_after = impurity_sum / total_weight
    return total_weight, impurity_before, impurity_after, group_terms


def compute_weighted_impurities(
    criterion: Criterion, counts: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Return the weighted impurity of each group of class weights in the ragged array `counts`."""
    impurities = np.empty(len(offsets) - 1)
    _fill_weighted_impurities(
        criterion, counts, offsets.astype(np.int64), impurities, job_size=len(counts) // 20
    )
    return impurities


@Kernel
def _fill_weighted_impurities(
    criterion: Criterion, counts: np.ndarray, offsets: np.ndarray, out: np.ndarray
) -> None:
    for group in range(len(out)):
        _, impurity = compute_group_impurity(criterion, counts[offsets[group] : offsets[group + 1]])
        out[group] = impurity
