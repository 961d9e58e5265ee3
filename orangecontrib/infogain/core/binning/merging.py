"""Finely cut numeric columns: detects narrow bins, and merges them into ranges to quote."""

from typing import NamedTuple

import numpy as np

from ..runtime.ragged import compute_lengths, compute_offsets
from .bins import Bins
from .counts import ContingencyTables

#: The most bins that stay as they are, if their cuts were searched against the target or not.
_MAX_SUPERVISED_BINS = 10
_MAX_UNSUPERVISED_BINS = 23
#: The deciles, and a range for each tail.
_QUANTILES = (0.025, *(decile / 10 for decile in range(1, 10)), 0.975)
#: The least fraction of a column's non-missing weight in a bin between two cuts, and in a tail.
_MIN_INNER_FRACTION = 0.05
_MIN_TAIL_FRACTION = 0.01
#: A spike has less than this fraction of the total weight.
_MAX_SPIKE_FRACTION = 0.1
#: Independent rows often give a column a few spikes.
_MIN_SPIKES = 5


class MergedBins(NamedTuple):
    """Bins whose cut points are a subset of those of finer bins.

    Attributes
    ----------
    bins : Bins
    row_starts : ndarray of int
        For each row of the merged contingency tables, its first row in the finer tables.
    """

    bins: Bins
    row_starts: np.ndarray

    @classmethod
    def from_tables(cls, bins: Bins, tables: ContingencyTables) -> "MergedBins":
        """Merge to about equal weights, which `tables` give, wherever a column has many bins.

        The rates play no part, because cuts that follow them isolate slivers with extreme rates.
        """
        cut_counts = compute_lengths(bins.cut_offsets)
        max_bins = np.where(bins.n_candidates > 0, _MAX_SUPERVISED_BINS, _MAX_UNSUPERVISED_BINS)
        is_cut_kept = np.ones(len(bins.cut_points), bool)
        is_row_start = np.ones(len(tables.counts), bool)
        for column in np.flatnonzero(cut_counts >= max_bins).tolist():
            is_kept = _select_cuts(tables.get_table(column)[:-1].sum(axis=1))
            is_cut_kept[bins.cut_offsets[column] : bins.cut_offsets[column + 1]] = is_kept
            is_row_start[tables.offsets[column] + 1 : tables.offsets[column + 1] - 1] = is_kept
            cut_counts[column] = is_kept.sum()
        merged_bins = bins._replace(
            cut_offsets=compute_offsets(cut_counts), cut_points=bins.cut_points[is_cut_kept]
        )
        return cls(bins=merged_bins, row_starts=np.flatnonzero(is_row_start))

    def merge_tables(self, tables: ContingencyTables) -> ContingencyTables:
        """Sum the rows of `tables`, which have the finer bins, within each merged bin."""
        if len(self.row_starts) == len(tables.counts):
            return tables
        return ContingencyTables(
            counts=np.add.reduceat(tables.counts, self.row_starts),
            offsets=compute_offsets(self.bins.n_bins + 1),
        )


def has_narrow_bins(bins: Bins, tables: ContingencyTables) -> bool:
    """Return whether a numeric column has several narrow spikes, as if cut around customers.

    A spike's classes differ more from those of its neighbors than these do from each other, which
    does not happen along a trend.
    """
    for column in np.flatnonzero(compute_lengths(bins.cut_offsets) > _MIN_SPIKES).tolist():
        counts = tables.get_table(column)[:-1]
        weights = counts.sum(axis=1)
        fractions = counts / np.where(weights > 0, weights, 1)[:, None]
        steps = np.abs(fractions[1:] - fractions[:-1]).sum(axis=1)
        neighbor_distances = np.abs(fractions[2:] - fractions[:-2]).sum(axis=1)
        is_spike = np.minimum(steps[:-1], steps[1:]) > neighbor_distances
        is_narrow = weights[1:-1] < _MAX_SPIKE_FRACTION * weights.sum()
        if np.count_nonzero(is_spike & is_narrow) >= _MIN_SPIKES:
            return True
    return False


def _select_cuts(bin_weights: np.ndarray) -> np.ndarray:
    """Return a mask of the cuts between the bins that are nearest to `_QUANTILES`."""
    fractions = bin_weights.cumsum()[:-1] / (bin_weights.sum() or 1)
    is_kept = np.zeros(len(fractions), bool)
    previous_fraction = -np.inf
    for quantile in _QUANTILES:
        index = np.abs(fractions - quantile).argmin()
        has_large_tails = _MIN_TAIL_FRACTION <= fractions[index] <= 1 - _MIN_TAIL_FRACTION
        if has_large_tails and fractions[index] - previous_fraction >= _MIN_INNER_FRACTION:
            is_kept[index] = True
            previous_fraction = fractions[index]
    if not is_kept.any():  # Nearly all rows are in one bin; separate it from the others.
        largest_bin = int(bin_weights.argmax())
        is_kept[max(largest_bin - 1, 0) : largest_bin + 1] = True
    return is_kept
