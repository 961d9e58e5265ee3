"""Binning of the columns that the search can split on. It is done once, for all nodes."""

from typing import NamedTuple

import numpy as np

from ...binning.bins import Bins, encode_columns
from ...data.dataset import Dataset, Matrix
from ...runtime.parallel import ProgressCallback, ignore_progress, map_parallel, split_range
from ...runtime.ragged import compute_offsets

#: A numeric column is cut at about this many quantiles.
N_QUANTILES = 64
#: Each tail is also cut at these fractions of the weight, so that a few extreme rows are noticed.
TAIL_FRACTIONS = 1 / (N_QUANTILES * 4.0 ** np.arange(1, 4))
#: The quantiles are those of a sample of about this many rows.
QUANTILE_SAMPLE_SIZE = 8_192


class BinnedColumns(NamedTuple):
    """The bin of each value. A column's last bin holds its missing values.

    Attributes
    ----------
    codes : ndarray of shape (n_rows, n_columns), dtype uint8 or int32
        The index of the bin within its column. For a categorical column, that is the category.
    columns : ndarray of shape (n_columns,), dtype int64
        The index of each column in `matrix`.
    is_numeric : ndarray of shape (n_columns,), dtype bool
    bin_offsets : ndarray of shape (n_columns + 1,), dtype int64
        The index of each column's first bin among the bins of all columns.
    bin_values : ndarray of shape (n_bins,), dtype float64
        The only number that a bin can hold, or NaN if it can hold several.
    matrix : Matrix
        The original values, from which a threshold within a bin is found.
    is_screened : bool
        Whether `columns` lacks any column that may be split on.
    has_merged_values : bool
        Whether any bin is known to hold several numbers.
    """

    codes: np.ndarray
    columns: np.ndarray
    is_numeric: np.ndarray
    bin_offsets: np.ndarray
    bin_values: np.ndarray
    matrix: Matrix
    is_screened: bool
    has_merged_values: bool


def bin_columns(
    dataset: Dataset,
    columns: np.ndarray,
    sample_rows: np.ndarray,
    progress: ProgressCallback = ignore_progress,
) -> BinnedColumns:
    """Bin the ascending `columns` of `dataset`, at the quantiles of the rows `sample_rows`."""
    features = dataset.features
    is_numeric = features.is_numeric[columns]
    numeric_columns = columns[is_numeric]
    weights = dataset.weights[sample_rows] if dataset.is_weighted else None

    def find_chunk_cuts(index_range: tuple[int, int]) -> list[np.ndarray]:
        return [
            _find_cut_points(features.get_column(column)[sample_rows], weights)
            for column in numeric_columns[slice(*index_range)].tolist()
        ]

    chunks = split_range(len(numeric_columns), (1 << 17) // max(len(sample_rows), 1))
    cut_points = [
        cuts for chunk in map_parallel(find_chunk_cuts, chunks, progress) for cuts in chunk
    ]
    n_cuts = np.zeros(features.n_columns, np.int64)
    n_cuts[numeric_columns] = [len(cuts) for cuts in cut_points]
    bins = Bins.from_features(features)._replace(
        cut_offsets=compute_offsets(n_cuts), cut_points=np.concatenate([[], *cut_points])
    )
    bin_offsets = compute_offsets(bins.n_bins[columns] + 1)
    bin_values = np.full(bin_offsets[-1], np.nan)
    has_merged_values = False
    for offset, cuts in zip(bin_offsets[:-1][is_numeric].tolist(), cut_points, strict=True):
        has_one_value = cuts[:-1] == _get_previous_floats(cuts[1:])
        bin_values[offset + 1 : offset + len(cuts)][has_one_value] = cuts[1:][has_one_value]
        has_merged_values |= 2 * int(has_one_value.sum()) < len(cuts)
    return BinnedColumns(
        codes=encode_columns(features, bins, columns),
        columns=columns.astype(np.int64),
        is_numeric=is_numeric,
        bin_offsets=bin_offsets,
        bin_values=bin_values,
        matrix=features.matrix,
        has_merged_values=has_merged_values,
        is_screened=bool(len(columns) < np.count_nonzero(~dataset.is_excluded)),
    )


def _get_previous_floats(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", under="ignore"):
        return np.nextafter(values, -np.inf)


def _find_cut_points(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return the ascending upper bounds of bins of about equal weight. None means unit `weights`.

    A value that is alone in its bin is also cut off from below, so that no other can join it.
    """
    if weights is None:
        values = np.sort(values)
    else:
        order = np.argsort(values)
        values = values[order]
        weights = weights[order]
    values = values[: values.searchsorted(np.nan)]
    if not len(values):
        return values
    bounds = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [True]]))
    starts = bounds[:-1]
    distinct_values = values[starts]
    last_indices = np.arange(len(starts))
    if len(starts) > N_QUANTILES:
        if weights is None:
            value_weights = bounds[1:] - starts
        else:
            value_weights = np.add.reduceat(weights[: len(values)], starts)
        last_indices = _group_values(value_weights)
    upper_bounds = distinct_values[last_indices]
    is_alone = last_indices - np.append(-1, last_indices[:-1]) == 1
    return np.sort(np.append(upper_bounds, _get_previous_floats(upper_bounds[is_alone])))


def _group_values(value_weights: np.ndarray) -> np.ndarray:
    """Return the index of the last distinct value in each bin."""
    # A frequent value fills one bin, and must not use up the quantiles of the others.
    capped_weights = value_weights
    for _ in range(3):
        bin_weight = capped_weights.sum() / N_QUANTILES
        capped_weights = np.minimum(value_weights, bin_weight)
    cumulative_weights = capped_weights.cumsum()
    central_fractions = np.arange(1, N_QUANTILES + 1) / N_QUANTILES
    fractions = np.concatenate([central_fractions, TAIL_FRACTIONS, 1 - TAIL_FRACTIONS])
    # The factor keeps a rounding error from moving a quantile to the next value.
    quantiles = cumulative_weights.searchsorted(fractions * (cumulative_weights[-1] * (1 - 1e-9)))
    is_last = value_weights > bin_weight
    is_last[:-1] |= value_weights[1:] > bin_weight
    is_last[quantiles] = True
    return np.flatnonzero(is_last)
