"""Encodes each column as fine levels: round bins, or categories with the rare ones pooled."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..binning.bins import Bins, encode_column, encode_columns
from ..binning.round_cuts import find_round_quantile_cuts
from ..data.dataset import Dataset
from ..runtime.ragged import compute_offsets
from ..stats.confidence_intervals import compute_min_group_size
from .design import MAX_LEVELS, Design

_MIN_BINS = 6
_MAX_BINS = 32
#: The number of rows from which quantiles are taken.
_MAX_SAMPLE_ROWS = 20_000
#: A further bin at either end of a column has at least this many rows of the sample.
_MIN_TAIL_ROWS = 40
_MAX_TIE_FRACTION = 0.1


class Candidate(NamedTuple):
    """A column and its fine levels.

    Attributes
    ----------
    column : int
    cut_points : ndarray of float64
    levels : ndarray of int of shape (n_bins + 1,)
        The level of each bin or category, and last that of a missing value.
    positions : ndarray of float64 of shape (n_bins,), or None
        A typical value in each bin. None for a categorical column.
    """

    column: int
    cut_points: np.ndarray
    levels: np.ndarray
    positions: np.ndarray | None


def encode_candidates(
    dataset: Dataset,
    columns: Sequence[int],
    fixed_cuts: Mapping[int, Sequence[float]],
    units: Mapping[int, float],
) -> tuple[list[Candidate], Design]:
    """Return a candidate for each of `columns`, and their design over the active rows.

    By column index, `fixed_cuts` has the user's cut points, and `units` the size of a round unit
    other than 1, such as a day in seconds.
    """
    features = dataset.features
    rows = dataset.row_indices
    sample = features
    if len(rows) > _MAX_SAMPLE_ROWS:
        sample = features.take_rows(
            np.sort(np.random.default_rng(0).choice(rows, _MAX_SAMPLE_ROWS))
        )
    fractions = _get_quantile_fractions(min(len(rows), _MAX_SAMPLE_ROWS))
    cuts_by_column = {}
    positions_by_column = {}
    for column in columns:
        if features.is_numeric[column]:
            values = sample.get_column(column)
            values = dataset.select_active_rows(values) if sample is features else values
            values = np.sort(values[np.isfinite(values)])
            cuts = np.unique(np.array(fixed_cuts.get(column, ()), float))
            if column not in fixed_cuts:
                cuts = find_round_quantile_cuts(
                    _thin_ties(values), fractions, units.get(column, 1.0)
                )
            cuts_by_column[column] = cuts
            positions_by_column[column] = _find_bin_medians(values, cuts)
    bins = Bins.from_cuts_by_column(features, cuts_by_column)
    bin_counts = bins.n_bins

    # A column with too many categories for a byte is encoded separately.
    is_large = [bin_counts[column] >= MAX_LEVELS for column in columns]
    small_columns = [column for column, large in zip(columns, is_large, strict=True) if not large]
    small_codes = encode_columns(features, bins, np.array(small_columns, np.int64))
    codes = np.zeros((len(rows), len(columns) + 1), np.uint8)
    codes[:, 1 + np.flatnonzero(np.logical_not(is_large))] = dataset.select_active_rows(small_codes)
    weights = dataset.select_active_rows(dataset.weights)
    min_weight = min(compute_min_group_size(dataset.total_weight), dataset.total_weight / 20)
    candidates = []
    for index, column in enumerate(columns, 1):
        levels = np.arange(bin_counts[column] + 1)
        if column not in cuts_by_column:
            bin_codes = codes[:, index]
            if is_large[index - 1]:
                bin_codes = dataset.select_active_rows(encode_column(features, bins, column))
            levels = _pool_rare_categories(np.bincount(bin_codes, weights, len(levels)), min_weight)
            if (levels != np.arange(len(levels))).any():
                codes[:, index] = levels[bin_codes]
        candidates.append(
            Candidate(
                column=column,
                cut_points=cuts_by_column.get(column, np.empty(0)),
                levels=levels,
                positions=positions_by_column.get(column),
            )
        )
    level_counts = [1, *(candidate.levels[-1] + 1 for candidate in candidates)]
    return candidates, Design(codes=codes, offsets=compute_offsets(np.array(level_counts)))


def _get_quantile_fractions(row_count: int) -> np.ndarray:
    """Return equally spaced fractions, and finer ones in the tails, where effects are largest."""
    bin_count = min(max(round(math.sqrt(row_count) / 2.5), _MIN_BINS), _MAX_BINS)
    tails = np.array([1 / 9, 1 / 3]) / bin_count
    tails = tails[tails * row_count >= _MIN_TAIL_ROWS]
    return np.concatenate([tails, np.arange(1, bin_count) / bin_count, 1 - tails[::-1]])


def _thin_ties(sorted_values: np.ndarray) -> np.ndarray:
    """Limit the repeats of each value, so that a mostly-zero column has bins for its other rows."""
    max_repeats = max(round(len(sorted_values) * _MAX_TIE_FRACTION), 1)
    is_kept = np.ones(len(sorted_values), bool)
    is_kept[max_repeats:] = sorted_values[max_repeats:] != sorted_values[:-max_repeats]
    return sorted_values[is_kept]


def _find_bin_medians(sorted_values: np.ndarray, cut_points: np.ndarray) -> np.ndarray:
    if not len(sorted_values):
        return np.zeros(len(cut_points) + 1)
    bounds = np.r_[0, np.searchsorted(sorted_values, cut_points, "right"), len(sorted_values)]
    return sorted_values[((bounds[:-1] + bounds[1:]) // 2).clip(max=len(sorted_values) - 1)]


def _pool_rare_categories(weights: np.ndarray, min_weight: float) -> np.ndarray:
    """Return the level of each category, given its weight. The last is that of missing values."""
    is_separate = weights[:-1] >= min_weight
    is_separate[np.argsort(-weights[:-1], kind="stable")[MAX_LEVELS - 2 :]] = False
    separate_count = int(is_separate.sum())
    levels = np.where(is_separate, np.cumsum(is_separate) - 1, separate_count)
    return np.append(levels, separate_count + (not is_separate.all()))
