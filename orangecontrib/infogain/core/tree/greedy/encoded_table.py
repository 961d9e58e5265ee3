"""The feature matrix with a cache-friendly uint8 copy of its low-cardinality columns."""

from typing import NamedTuple

import numpy as np

from ...binning.bins import Bins, encode_columns
from ...data.dataset import Dataset, Features, Matrix, get_dense_value, get_matrix_value
from ...data.presort import split_column_blocks
from ...runtime.kernels import jitable_inline, unsigned
from ...runtime.parallel import map_parallel
from ...runtime.ragged import compute_lengths, compute_offsets

#: Columns with more distinct values are presorted instead, so that the cost of a node depends only
#: on the values that it contains.
_MAX_CATEGORIES = 32
_MAX_NUMERIC_VALUES = 128


class EncodedTable(NamedTuple):
    """A feature matrix and the codes of its low-cardinality columns.

    Each code of each encoded column has one bin in a concatenated histogram.

    Attributes
    ----------
    matrix : Matrix
        The original values.
    n_values : ndarray of shape (n_columns,)
        As in `Features`.
    codes : ndarray of shape (n_rows, n_encoded_columns), dtype uint8
        The code of a numeric value is its rank. A missing value has the column's last code.
    encoded_index : ndarray of shape (n_columns,)
        The index of each column in `codes`, or -1 if it is not encoded.
    encoded_columns : ndarray of shape (n_encoded_columns,)
        The inverse of `encoded_index`.
    bin_offsets : ndarray of shape (n_encoded_columns + 1,)
        The first bin of each encoded column.
    bin_values : Matrix
        The value that each bin represents, one row per bin. The column index is ignored.
    bin_indices : ndarray of shape (n_bins,), dtype int32
        `arange(n_bins)`, the row indices of `bin_values`.
    max_bins : int
        The histogram size that fits all encoded columns together, or any other single column.
    """

    matrix: Matrix
    n_values: np.ndarray
    codes: np.ndarray
    encoded_index: np.ndarray
    encoded_columns: np.ndarray
    bin_offsets: np.ndarray
    bin_values: Matrix
    bin_indices: np.ndarray
    max_bins: int

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> "EncodedTable":
        """Encode the low-cardinality columns of `dataset`. Sparse columns are never encoded."""
        features = dataset.features
        unique_values = _find_encodable_numeric_columns(dataset)
        n_values = features.n_values
        n_cuts = np.zeros(features.n_columns, np.int64)
        is_encoded = ~features.is_numeric & (n_values <= _MAX_CATEGORIES) & (not features.is_sparse)
        cut_points = [np.empty(0)]
        for column, values in unique_values.items():
            is_encoded[column] = True
            n_cuts[column] = len(values) - 1
            cut_points.append(values[:-1])
        bins = Bins(
            n_values=n_values,
            cut_offsets=compute_offsets(n_cuts),
            cut_points=np.concatenate(cut_points),
            n_candidates=n_cuts,
        )
        encoded_columns = is_encoded.nonzero()[0]
        codes = np.empty((0, 0), np.uint8)
        if len(encoded_columns):
            codes = encode_columns(features, bins, encoded_columns)
        encoded_index = np.where(is_encoded, is_encoded.cumsum() - 1, -1)

        bin_offsets = compute_offsets(bins.n_bins[encoded_columns] + 1)
        bin_indices = np.arange(bin_offsets[-1], dtype=np.int32)
        column_starts = bin_offsets[:-1].repeat(compute_lengths(bin_offsets))
        bin_values = (bin_indices - column_starts).astype(float)
        bin_values[bin_offsets[1:] - 1] = np.nan
        for column, values in unique_values.items():
            start = bin_offsets[encoded_index[column]]
            bin_values[start : start + len(values)] = values
        bin_values.flags.writeable = False
        return cls(
            matrix=features.matrix,
            n_values=n_values,
            codes=codes,
            encoded_index=encoded_index,
            encoded_columns=encoded_columns,
            bin_offsets=bin_offsets,
            bin_values=features.matrix._replace(values=bin_values, row_stride=1, column_stride=0),
            bin_indices=bin_indices,
            max_bins=max(len(bin_indices), int(n_values.max(initial=2))),
        )


def _find_encodable_numeric_columns(dataset: Dataset) -> dict[int, np.ndarray]:
    """Map each low-cardinality numeric column to its sorted distinct non-missing values."""
    features = dataset.features
    columns = features.is_numeric.nonzero()[0]
    # Regression trees have more nodes, so they get a lower limit.
    max_values = _MAX_NUMERIC_VALUES if dataset.target_values is None else _MAX_NUMERIC_VALUES // 2
    # The histogram must stay smaller than the matrix.
    max_values = min(max_values, features.n_rows // (4 * dataset.n_classes))
    if features.is_sparse or not len(columns) or max_values < 2:
        return {}
    if features.n_rows > 8 * max_values:  # A prefix of the rows eliminates most columns.
        prefix_values = _find_unique_values(features, columns, 2 * max_values, max_values)
        columns = np.array(list(prefix_values), int)
    block_results = map_parallel(
        lambda block: _find_unique_values(features, block, features.n_rows, max_values),
        split_column_blocks(features, columns),
    )
    return {column: values for result in block_results for column, values in result.items()}


def _find_unique_values(
    features: Features, columns: np.ndarray, n_rows: int, max_values: int
) -> dict[int, np.ndarray]:
    """Map each column with 1 to `max_values` distinct values in the first `n_rows` to them."""
    sorted_values = features.get_sorted_values(columns, n_rows)
    is_new_value = sorted_values == sorted_values  # False for NaN
    is_new_value[:, 1:] &= sorted_values[:, 1:] != sorted_values[:, :-1]
    return {
        columns.item(i): sorted_values[i][mask]
        for i, mask in enumerate(is_new_value)
        if 0 < np.count_nonzero(mask) <= max_values
    }


@jitable_inline
def read_table_value(table: EncodedTable, row: int, column: int) -> float:
    """Return the value at (`row`, `column`), decoded from `table.codes` if it is encoded."""
    encoded_index = table.encoded_index[column]
    if encoded_index < 0:
        return get_matrix_value(table.matrix, row, column)
    code = table.codes[unsigned(row), unsigned(encoded_index)]
    return get_dense_value(table.bin_values, table.bin_offsets[encoded_index] + code, column)
