"""Finds the bins of each column with the highest and the lowest class rate or target mean."""

from typing import NamedTuple

import numpy as np

from ..binning.counts import ContingencyTables
from ..data.dataset import Dataset
from ..stats.confidence_intervals import compute_min_group_size

#: A group matters if it has this fraction of the rows, or that of the cases or the target's sum.
_MIN_ROW_FRACTION = 0.01
_MIN_TARGET_FRACTION = 0.05


class GroupExtremes(NamedTuple):
    """The mean of every group, and the extreme groups of every column.

    A group is a row of `ContingencyTables.counts`: a bin, or the missing values of a column.
    Groups that are too small to be reliable or to matter are never selected as extremes.

    Attributes
    ----------
    group_weights, group_means : ndarray of shape (n_groups,)
    offsets : ndarray of shape (n_columns + 1,)
        The first group of each column.
    overall_mean : float
    highest_indices, lowest_indices : ndarray of int of shape (n_columns,)
        The group index, or -1 if no eligible group is above (or below) `overall_mean`.
    """

    group_weights: np.ndarray
    group_means: np.ndarray
    offsets: np.ndarray
    overall_mean: float
    highest_indices: np.ndarray
    lowest_indices: np.ndarray

    @classmethod
    def from_counts(
        cls,
        tables: ContingencyTables,
        target_class: int,
        low: float = 0,
        high: float = 1,
        design_effects: np.ndarray | float = 1.0,
    ) -> "GroupExtremes":
        """Use the rate of `target_class` as the mean, rescaled from [0, 1] to [`low`, `high`]."""
        weights = tables.counts.sum(axis=1)
        sums = tables.counts[:, target_class]
        sum_tables = tables._replace(counts=np.column_stack([weights, sums]))
        return cls.from_sums(sum_tables, design_effects).rescale_means(low, high)

    def rescale_means(self, low: float, high: float) -> "GroupExtremes":
        """Return a copy whose means are mapped from [0, 1] to [`low`, `high`]."""
        return self._replace(
            group_means=low * (1 - self.group_means) + high * self.group_means,
            overall_mean=low * (1 - self.overall_mean) + high * self.overall_mean,
        )

    @classmethod
    def from_sums(
        cls, tables: ContingencyTables, design_effects: np.ndarray | float = 1.0
    ) -> "GroupExtremes":
        """Use `tables` whose two columns are each group's weight and weighted target sum.

        A group's weight divided by its entry in `design_effects` is its effective size.
        """
        weights, sums = tables.counts.T
        means = sums / np.where(weights > 0, weights, np.nan)
        first_table = slice(tables.offsets[1])
        total_weight = weights[first_table].sum()
        overall_mean = sums[first_table].sum() / total_weight if total_weight else np.nan
        sizes = weights / design_effects
        is_reliable = sizes >= compute_min_group_size(sizes[first_table].sum()) - 1e-9
        is_eligible = is_reliable & _find_material_groups(tables, total_weight)
        column_indices = tables.repeat_per_row(np.arange(len(tables.offsets) - 1))

        def find_extreme_groups(sign: int) -> np.ndarray:
            deviations = np.where(is_eligible, np.round(sign * (means - overall_mean), 12), -np.inf)
            # Ties go to the larger group.
            best_groups = np.lexsort((-weights, -deviations, column_indices))[tables.offsets[:-1]]
            return np.where(deviations[best_groups] > 0, best_groups, -1)

        return cls(
            group_weights=weights,
            group_means=means,
            offsets=tables.offsets,
            overall_mean=float(overall_mean),
            highest_indices=find_extreme_groups(sign=1),
            lowest_indices=find_extreme_groups(sign=-1),
        )


def _find_material_groups(tables: ContingencyTables, total_weight: float) -> np.ndarray:
    """Return a mask of the groups that hold a noticeable part of the rows or of the target.

    In a column of small groups only, such as stores, those of a typical size count too.
    """
    weights, sums = tables.counts.T
    fractions = weights / (total_weight or 1)
    typical_fractions = tables.sum_per_table(fractions**2)  # Of the group of a random row.
    min_fractions = np.minimum(_MIN_ROW_FRACTION, typical_fractions / 2)
    min_sums = tables.sum_per_table(_MIN_TARGET_FRACTION * np.abs(sums))
    has_many_rows = fractions >= tables.repeat_per_row(min_fractions) - 1e-12
    return has_many_rows | (np.abs(sums) > tables.repeat_per_row(min_sums))


def compute_group_quartiles(
    dataset: Dataset, values: np.ndarray, group_indices: np.ndarray, n_groups: int
) -> np.ndarray:
    """Return the weighted first and third quartiles of `values` per group, shape (n_groups, 2).

    `values` and `group_indices` have shape (n_rows,). The quartiles of an empty group are NaN.
    """
    rows = dataset.row_indices[np.isfinite(values[dataset.row_indices])]
    rows = rows[np.lexsort((values[rows], group_indices[rows]))]
    group_weights = np.bincount(group_indices[rows], dataset.weights[rows], n_groups)
    preceding_weights = np.cumsum(group_weights) - group_weights
    quartile_weights = preceding_weights[:, None] + group_weights[:, None] * [0.25, 0.75]
    positions = np.searchsorted(np.cumsum(dataset.weights[rows]), quartile_weights * (1 - 1e-12))
    quartiles = np.append(values[rows], np.nan)[positions]
    return np.where(group_weights[:, None] > 0, quartiles, np.nan)
