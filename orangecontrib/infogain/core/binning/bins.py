"""Encodes feature values as bin indices. Every category code is validated here before use."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..data.dataset import (
    NUMERIC,
    Features,
    Matrix,
    find_lower_bound,
    get_dense_value,
    get_matrix_value,
)
from ..errors import DataError
from ..runtime.kernels import Kernel, LargeKernel, compiled_as, jitable, jitable_inline, unsigned
from ..runtime.parallel import N_THREADS, map_parallel, split_range
from ..runtime.ragged import compute_lengths, compute_offsets

INVALID_CODE = -1
#: Up to this many cut points, linear search is faster than binary search.
_MAX_LINEAR_SEARCH_CUTS = 24


class Bins(NamedTuple):
    """The bins of every column. Missing values have an extra bin, with index `n_bins[column]`.

    Attributes
    ----------
    n_values : ndarray of int64 of shape (n_columns,)
        As in `Features`.
    cut_offsets : ndarray of int64 of shape (n_columns + 1,)
        Where each column starts in `cut_points`.
    cut_points : ndarray of float64
        Ascending within a column. A value equal to a cut point belongs to the lower bin.
    n_candidates : ndarray of int64 of shape (n_columns,)
        The number of candidate thresholds that were evaluated against the target.
    is_binarized : bool
        Whether numeric columns are binned as zero versus nonzero.
    """

    n_values: np.ndarray
    cut_offsets: np.ndarray
    cut_points: np.ndarray
    n_candidates: np.ndarray
    is_binarized: bool = False

    @classmethod
    def from_features(cls, features: Features) -> "Bins":
        """Create one bin per category, and a single bin for each numeric column."""
        zeros = np.zeros(features.n_columns, np.int64)
        return cls(
            n_values=features.n_values,
            cut_offsets=compute_offsets(zeros),
            cut_points=np.empty(0),
            n_candidates=zeros,
        )

    @classmethod
    def from_column_cuts(cls, features: Features, column: int, cut_points: np.ndarray) -> "Bins":
        """Create bins as `from_features` does, but with `cut_points` in `column`."""
        return cls.from_cuts_by_column(features, {column: cut_points})

    @classmethod
    def from_cuts_by_column(cls, features: Features, cuts: Mapping[int, np.ndarray]) -> "Bins":
        """Create bins as `from_features` does, but with the cut points `cuts`, by column index."""
        n_cuts = np.zeros(features.n_columns, np.int64)
        n_cuts[list(cuts)] = [len(cut_points) for cut_points in cuts.values()]
        cut_points = np.concatenate([np.empty(0), *(cuts[column] for column in sorted(cuts))])
        return cls.from_features(features)._replace(
            cut_offsets=compute_offsets(n_cuts), cut_points=cut_points
        )

    @property
    def n_bins(self) -> np.ndarray:
        """The number of bins of each column, excluding the missing-value bin."""
        n_intervals = compute_lengths(self.cut_offsets) + 1
        return np.where(self.n_values == NUMERIC, n_intervals, self.n_values)

    def get_cut_points(self, column: int) -> np.ndarray:
        """Return the cut points of `column`, in ascending order."""
        return self.cut_points[self.cut_offsets[column] : self.cut_offsets[column + 1]]


@jitable_inline
def get_categorical_bin(value: float, n_values: float) -> Any:
    """Return `value` as an int32 code: `n_values` if NaN, `INVALID_CODE` if not a category."""
    is_in_range = (value >= 0) & (value < n_values)
    code = np.int32(value if is_in_range else n_values)
    return code if (is_in_range & (code == value)) | (value != value) else np.int32(INVALID_CODE)


@jitable_inline
def get_numeric_bin(value: float, column: int, bins: Bins) -> int:
    """Return the bin index of `value` in a numeric column."""
    start = bins.cut_offsets[unsigned(column)]
    stop = bins.cut_offsets[unsigned(column + 1)]
    if value != value:
        return stop - start + 1
    if bins.is_binarized:
        return int(value != 0)
    return find_lower_bound(bins.cut_points, start, stop, value) - start


@jitable_inline
def get_bin_index(value: float, column: int, bins: Bins) -> int:
    """Return the bin index of `value` in a column of either type, or `INVALID_CODE`."""
    n_values = bins.n_values[unsigned(column)]
    if n_values == NUMERIC:
        return get_numeric_bin(value, column, bins)
    return get_categorical_bin(value, n_values)


class EncodingBatch(NamedTuple):
    """Workspace for encoding a block of rows and columns that fits in the CPU cache."""

    row_indices: np.ndarray
    values: np.ndarray  # The values of the current column.
    codes: np.ndarray  # The bin indices, indexed by [column, row] within the batch.

    @classmethod
    def allocate_buffers(cls) -> "EncodingBatch":
        """Allocate a batch of 128 rows and 32 columns."""
        return cls(
            row_indices=np.empty(128, np.int64),
            values=np.empty(128),
            # Padded, because with a power-of-two stride all columns would share a few cache sets.
            codes=np.empty((32, 144), np.int32),
        )


@jitable
def encode_batch(
    matrix: Matrix, columns: np.ndarray, bins: Bins, batch: EncodingBatch, n_rows: int
) -> int:
    """Write the bin indices of `columns` in `batch.row_indices[:n_rows]` to `batch.codes`.

    Returns the index of a column with an invalid category code, or -1.
    """
    row_indices = batch.row_indices
    values = batch.values[:n_rows]
    for index in range(len(columns)):
        column = columns[index]
        if len(matrix.row_offsets):
            for i in range(n_rows):
                values[i] = get_matrix_value(matrix, row_indices[i], column)
        else:
            for i in range(n_rows):
                values[i] = get_dense_value(matrix, row_indices[i], column)
        if not _encode_values(values, column, bins, batch.codes[index]):
            return column
    return -1


@jitable_inline
def _encode_values(values: np.ndarray, column: int, bins: Bins, codes: np.ndarray) -> bool:
    """Write the bin indices of `values` to `codes`, and return whether all are valid.

    The loops are kept simple so that they vectorize.
    """
    n_values = bins.n_values[column]
    min_code = 0
    if n_values != NUMERIC:
        for i in range(len(values)):
            codes[i] = get_categorical_bin(values[i], float(n_values))
            min_code = min(min_code, codes[i])
    elif bins.is_binarized:
        for i in range(len(values)):
            codes[i] = get_numeric_bin(values[i], column, bins)
    else:
        cut_points = bins.cut_points[bins.cut_offsets[column] : bins.cut_offsets[column + 1]]
        _digitize_values(cut_points, values, codes)
    return min_code != INVALID_CODE


@jitable_inline
def _digitize_in_loop(cut_points: np.ndarray, values: np.ndarray, codes: np.ndarray) -> None:
    # NaN is not greater than any cut point, so it keeps its initial code.
    for i in range(len(values)):
        codes[i] = 0 if values[i] == values[i] else len(cut_points) + 1
    if len(cut_points) <= _MAX_LINEAR_SEARCH_CUTS:
        for cut_point in cut_points:
            for i in range(len(values)):
                codes[i] += values[i] > cut_point
        return
    n_bins = len(cut_points) + 1
    while n_bins > 1:  # Branchless binary search, for all values in lockstep.
        half = n_bins >> 1
        for i in range(len(values)):
            cut_point = cut_points[unsigned(min(codes[i] + half, len(cut_points)) - 1)]
            codes[i] += half * int(values[i] > cut_point)
        n_bins -= half


@compiled_as(_digitize_in_loop)
def _digitize_values(cut_points: np.ndarray, values: np.ndarray, codes: np.ndarray) -> None:
    """Set `codes` to the number of cut points below each value, or to the missing-value bin."""
    codes[: len(values)] = cut_points.searchsorted(values) + np.isnan(values)


def raise_if_invalid_codes(features: Features, invalid_column: int) -> None:
    """Raise `DataError` unless `invalid_column`, as returned by `encode_batch`, is -1."""
    if invalid_column >= 0:
        raise build_invalid_code_error(features.names[invalid_column])


def build_invalid_code_error(name: str) -> DataError:
    """Return the error for an invalid category code in the column `name`."""
    return DataError(
        f"“{name}” is categorical but holds a number that stands for none of its values. "
        "Correct what made it, or remove the column."
    )


def encode_columns(
    features: Features, bins: Bins, columns: np.ndarray, column_major: bool = False
) -> np.ndarray:
    """Return the bin index of each value in `columns`.

    Returns
    -------
    codes : ndarray of shape (n_rows, len(columns)), or its transpose if `column_major`
        The dtype is uint8 if every index fits, otherwise int32.
    """
    dtype = np.uint8 if bins.n_bins[columns].max(initial=0) < 256 else np.int32
    shape = features.n_rows, len(columns)
    codes = np.empty(shape[::-1] if column_major else shape, dtype)

    def encode_chunk(row_range: tuple[int, int]) -> None:
        start, stop = row_range
        if column_major:
            chunk_codes = np.empty((stop - start, len(columns)), dtype)
        else:
            chunk_codes = codes[start:stop]
        batch = EncodingBatch.allocate_buffers()
        invalid_column = _encode_rows(
            features.matrix, columns, bins, batch, start, chunk_codes, job_size=features.n_elements
        )
        raise_if_invalid_codes(features, invalid_column)
        if column_major:
            codes[:, start:stop] = chunk_codes.T

    chunk_size = min(max(codes.size // (2 * N_THREADS) + 64, 1 << 17), 1 << 20)
    map_parallel(encode_chunk, split_range(features.n_rows, chunk_size // max(len(columns), 1)))
    return codes


def encode_column(features: Features, bins: Bins, column: int) -> np.ndarray:
    """Return the int32 bin index of each value in `column`."""
    return encode_columns(features, bins, np.array([column]))[:, 0].astype(np.int32)


def build_binned_matrix(features: Features, bins: Bins, columns: np.ndarray) -> Any:
    """Return the bin indices of `columns` as floats, with NaN for missing values.

    The result is sparse if `features` is sparse.
    """
    if not features.is_sparse:
        codes = encode_columns(features, bins, columns)
        return np.where(codes == bins.n_bins[columns], np.nan, codes)
    binned = features.csc_matrix[:, columns]
    zero_bins = np.empty(len(columns))
    offsets = binned.indptr.astype(np.int64)
    _encode_sparse_values(
        binned.data, offsets, columns, bins, zero_bins, job_size=features.n_elements
    )
    # In a column where 0 is not in bin 0, the implicit zeros must be stored explicitly.
    densified_columns = np.flatnonzero(zero_bins != 0)
    is_stored = features.csc_matrix[:, columns[densified_columns]].astype(bool).toarray()
    zero_rows, positions = np.nonzero(~is_stored)
    zero_columns = densified_columns[positions]
    binned_zeros = sp.csr_matrix(
        (zero_bins[zero_columns], (zero_rows, zero_columns)), shape=binned.shape
    )
    return binned.tocsr() + binned_zeros


@Kernel
def _encode_sparse_values(
    values: np.ndarray, offsets: np.ndarray, columns: np.ndarray, bins: Bins, zero_bins: np.ndarray
) -> None:
    """Replace the non-missing CSC `values` with bin indices; write the bins of 0 to `zero_bins`."""
    for index in range(len(columns)):
        zero_bins[index] = max(get_bin_index(0.0, columns[index], bins), 0)
        for i in range(offsets[index], offsets[index + 1]):
            if values[i] == values[i]:
                values[i] = get_bin_index(values[i], columns[index], bins)


@LargeKernel
def _encode_rows(
    matrix: Matrix,
    columns: np.ndarray,
    bins: Bins,
    batch: EncodingBatch,
    row_start: int,
    codes: np.ndarray,
) -> int:
    """Encode `len(codes)` rows from `row_start`. Return a column with an invalid code, or -1."""
    for row_offset in range(0, len(codes), len(batch.row_indices)):
        n_rows = min(len(batch.row_indices), len(codes) - row_offset)
        for i in range(n_rows):
            batch.row_indices[i] = row_start + row_offset + i
        for column_offset in range(0, len(columns), len(batch.codes)):
            batch_columns = columns[column_offset : column_offset + len(batch.codes)]
            invalid_column = encode_batch(matrix, batch_columns, bins, batch, n_rows)
            if invalid_column >= 0:
                return invalid_column
            for j in range(len(batch_columns)):
                for i in range(n_rows):
                    codes[unsigned(row_offset + i), unsigned(column_offset + j)] = batch.codes[j, i]
    return -1
