"""Independent units: the sets of rows that together are one piece of evidence.

Descriptions (rows, rates, totals) count every row. Inference (split selection, significance,
intervals, held-out metrics) counts units. Duplicate rows and the rows of one customer are both
units, and differ only in how strongly their targets are correlated.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .dataset import Dataset


class Units(NamedTuple):
    """The assignment of rows to units.

    Attributes
    ----------
    indices : ndarray of shape (n_rows,)
        For each row, the index of the first row of its unit.
    correlation : float
        The intraclass correlation of the target, from 0 to 1.
    are_duplicates : bool
        Whether the rows of a unit are identical, so that one of them can stand for all.
    """

    indices: np.ndarray
    correlation: float = 1.0
    are_duplicates: bool = True

    @property
    def is_first_row(self) -> np.ndarray:
        return self.indices == np.arange(len(self.indices))

    def take_rows(self, row_indices: np.ndarray) -> "Units":
        """Return the units of the table that consists of the rows at `row_indices`."""
        _, first_rows, codes = np.unique(
            self.indices[row_indices], return_index=True, return_inverse=True
        )
        return self._replace(indices=first_rows[codes])


def build_unit_indices(codes: np.ndarray, dataset: Dataset) -> np.ndarray:
    """Return `Units.indices` for a group code per row.

    A row with a negative code, or one that takes no part in `dataset`, is a unit of its own.
    """
    indices = np.arange(len(codes))
    rows = dataset.row_indices[codes[dataset.row_indices] >= 0]
    first_rows = np.zeros(codes.max(initial=0) + 1, np.int64)
    first_rows[codes[rows[::-1]]] = rows[::-1]  # The last assignment to an element stays.
    indices[rows] = first_rows[codes[rows]]
    return indices


def compute_design_effects(dataset: Dataset, units: Units | None) -> np.ndarray:
    """Return, per row, the factor by which its unit inflates a variance (Kish, 1965)."""
    if units is None:
        return np.ones(len(dataset.labels))
    sizes = (dataset.labels >= 0).astype(float)
    if dataset.weights_are_counts and not units.are_duplicates:
        sizes *= dataset.weights
    unit_sizes = np.bincount(units.indices, sizes, len(sizes))[units.indices]
    return 1 + np.maximum(unit_sizes - 1, 0) * units.correlation


def compute_variance_weights(dataset: Dataset, units: Units | None) -> np.ndarray:
    """Return `v` such that `sum(weights) ** 2 / sum(v)` is the effective size of any set of rows.

    It assumes that a unit lies wholly inside or outside the set, which errs towards less evidence.
    """
    variance_weights = dataset.weights * compute_design_effects(dataset, units)
    return variance_weights if dataset.weights_are_counts else variance_weights * dataset.weights


def weight_by_evidence(dataset: Dataset, units: Units | None) -> Dataset:
    """Return `dataset` with weights that add up to the number of independent observations."""
    if units is None:
        return dataset
    if units.are_duplicates:  # One row of full weight gives the same sums from fewer rows.
        return dataset.drop_duplicate_rows(units.indices)
    weights = dataset.weights / compute_design_effects(dataset, units)
    return replace(dataset.replace_weights(weights), weights_are_counts=False)


def estimate_intraclass_correlation(
    target: np.ndarray, unit_codes: np.ndarray, is_regression: bool
) -> float:
    """Return how alike the targets within a unit are, from 0 (independent) to 1 (identical).

    `target` holds the class or number of each row, and `unit_codes` its non-negative unit. Numbers
    are compared by rank, so that no outlier decides.
    """
    other_counts = np.bincount(unit_codes)[unit_codes] - 1
    has_others = other_counts > 0
    if not has_others.any() or target.min() == target.max():
        return 0.0
    if is_regression:
        scores = compute_rank_scores(target)
        others = (np.bincount(unit_codes, scores)[unit_codes] - scores)[has_others]
        correlation = np.mean(scores[has_others] * others / other_counts[has_others])
    else:
        labels = target.astype(np.int64)
        pair_codes = pd.factorize(unit_codes * (labels.max() + 1) + labels)[0]
        matches = (np.bincount(pair_codes)[pair_codes] - 1)[has_others]
        expected = np.sum((np.bincount(labels) / len(labels)) ** 2)
        # Disagreement is the rare event for a rare class, so its ratio is the stable estimate.
        correlation = 1 - np.mean(1 - matches / other_counts[has_others]) / (1 - expected)
    return float(np.clip(correlation, 0, 1))


def compute_rank_scores(values: np.ndarray) -> np.ndarray:
    """Return the mid-ranks of `values`, scaled to mean 0 and, unless all are equal, variance 1."""
    ranks = pd.Series(values).rank().to_numpy()
    return (ranks - ranks.mean()) / (ranks.std() or 1)
