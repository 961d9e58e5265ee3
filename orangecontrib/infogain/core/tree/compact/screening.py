"""Preselection of the columns to search in a wide dataset, without densifying it."""

import numpy as np

from ...binning.bins import Bins
from ...binning.counts import build_contingency_tables
from ...data.dataset import Dataset
from ...runtime.parallel import ProgressCallback, split_range
from ...runtime.ragged import compute_offsets

#: The maximum number of columns that are searched.
MAX_COLUMNS = 256
#: With many rows, the column count is reduced to fit this size, down to `MAX_COLUMNS // 4`.
MAX_ELEMENTS = 1 << 26
#: Classes are pooled into at most this many, which bounds the size of the contingency tables.
MAX_CLASSES = 16


def screen_columns(dataset: Dataset, columns: np.ndarray, progress: ProgressCallback) -> np.ndarray:
    """Return those of `columns` with the highest bias-corrected gain on quartile bins."""
    column_budget = MAX_ELEMENTS / max(dataset.total_weight, 1)
    n_selected = int(np.clip(column_budget, MAX_COLUMNS // 4, MAX_COLUMNS))
    if len(columns) <= n_selected or not len(dataset.row_indices):
        return columns[:n_selected]
    n_classes = min(dataset.n_classes, MAX_CLASSES)
    pooled_dataset = dataset.replace_labels(dataset.labels % n_classes, n_classes)
    bins = _compute_quartile_bins(dataset)
    tables = build_contingency_tables(pooled_dataset, bins, columns, progress)
    # Gain is biased towards columns with many values, by about one bit per degree of freedom.
    n_free_counts = tables.sum_per_table(np.maximum((tables.counts > 0).sum(axis=1) - 1, 0))
    n_non_empty_bins = tables.sum_per_table(tables.counts.any(axis=1).astype(int))
    bias_bits = np.maximum(n_free_counts, n_non_empty_bins)
    gain_bits = tables.compute_measures().info_gain * dataset.total_weight
    net_gains = np.where(n_non_empty_bins > 1, gain_bits - bias_bits, -np.inf)
    order = np.argsort(-net_gains.round(6), kind="stable")
    return np.sort(columns[order[:n_selected]])


def _compute_quartile_bins(dataset: Dataset) -> Bins:
    """Cut each numeric column at its quartiles, with a separate bin for the median.

    A column that is mostly 0 is thus cut on both sides of 0.
    """
    features = dataset.features
    row_indices = dataset.row_indices
    numeric_columns = np.flatnonzero(features.is_numeric)
    cut_points = np.zeros((len(numeric_columns), 4))
    indices_to_sort = np.arange(len(numeric_columns))
    if features.is_sparse:  # The quartiles of a very sparse column are all 0.
        n_stored = np.diff(features.csc_matrix.indptr)[numeric_columns]
        indices_to_sort = np.flatnonzero(n_stored >= len(row_indices) // 4)
    for start, stop in split_range(len(indices_to_sort), (1 << 20) // features.n_rows):
        block_indices = indices_to_sort[start:stop]
        columns = numeric_columns[block_indices]
        if features.is_sparse:
            block = features.csc_matrix[:, columns].toarray()
        else:
            block = features.x[:, columns]
        block = np.sort(block[row_indices], axis=0)
        n_non_missing = (~np.isnan(block)).sum(axis=0)
        quartile_ranks = np.array([[1], [2], [2], [3]]) * n_non_missing // 4
        cut_points[block_indices] = np.take_along_axis(block, quartile_ranks, axis=0).T
    cut_points[:, 1] = np.nextafter(cut_points[:, 1], -np.inf)
    return Bins.from_features(features)._replace(
        cut_offsets=compute_offsets(4 * features.is_numeric),
        cut_points=np.sort(np.nan_to_num(cut_points), axis=1).ravel(),
    )
