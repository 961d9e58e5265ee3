"""Hashes of the contents of rows, which do not depend on the rows' order or storage format."""

from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ..runtime.kernels import Kernel, compiled_as
from ..runtime.parallel import map_parallel, split_range
from ..runtime.ragged import reduce_segments
from .dataset import Dataset, Features, Matrix, get_dense_value

#: The number of elements that one task hashes.
_CHUNK_ELEMENTS = 1 << 18
_FOLD_SHIFT = np.uint64(36)
_MAGNITUDE_MASK = np.uint64((1 << 63) - 1)
_INFINITY_BITS, _NAN_BITS = np.array([np.inf, np.nan]).view(np.uint64)
#: The last result of `get_half_hashes` for each table, with the mask of its excluded columns.
_cached_hashes: WeakKeyDictionary[Features, tuple[bytes, np.ndarray]] = WeakKeyDictionary()


class _HashChunk(NamedTuple):
    """The rows that one task hashes, and the destination of their hashes."""

    rows: np.ndarray
    columns: np.ndarray
    salts: np.ndarray  # Shape (n_groups, len(columns)); 0 for a column outside the group.
    bits: np.ndarray  # Workspace for the mixed bits of one row.
    hashes: np.ndarray  # Shape (n_groups, n_rows), for all tasks.
    start: int  # The index of this task's first row in `hashes`.


@lru_cache(maxsize=8)
def create_salts(n_columns: int) -> np.ndarray:
    """Return an odd uint64 multiplier for each column, followed by one for the target."""
    return pd.util.hash_array(np.arange(2, n_columns + 3)) | np.uint64(1)


def mix_bits(values: np.ndarray) -> np.ndarray:
    """Map floats one-to-one to uint64, folding the high bits onto the low. Zero maps to 0.

    The hash of a value is this times its column's salt, and that of a row is the sum of those.
    """
    canonical = values + 0.0  # Gives 0.0 and -0.0 one bit pattern.
    np.copyto(canonical, np.nan, where=np.isnan(canonical))
    bits = canonical.view(np.uint64)
    bits ^= bits >> _FOLD_SHIFT
    return bits


def hash_rows(features: Features, rows: np.ndarray, column_groups: list[np.ndarray]) -> np.ndarray:
    """Hash each group of ascending columns, in each of the ascending `rows`.

    Returns
    -------
    ndarray of shape (len(column_groups), len(rows)), dtype uint64
    """
    salts = np.zeros((len(column_groups), features.n_columns), np.uint64)
    for group_salts, columns in zip(salts, column_groups, strict=True):
        group_salts[columns] = create_salts(features.n_columns)[columns]
    if features.is_sparse:
        x = features.x[rows]
        bits = mix_bits(x.data)
        return np.array([reduce_segments(np.add, bits * row[x.indices], x.indptr) for row in salts])
    hashes = np.zeros((len(salts), len(rows)), np.uint64)
    (used_columns,) = salts.any(axis=0).nonzero()
    salts = np.ascontiguousarray(salts[:, used_columns])
    rows = rows.astype(np.int64, copy=False)
    matrix = features.matrix
    bit_matrix = matrix._replace(values=matrix.values.view(np.uint64))

    def hash_chunk(row_range: tuple[int, int]) -> None:
        start, stop = row_range
        bits = np.empty(len(used_columns), np.uint64)
        chunk = _HashChunk(
            rows=rows[start:stop],
            columns=used_columns,
            salts=salts,
            bits=bits,
            hashes=hashes,
            start=start,
        )
        _hash_dense_rows(bit_matrix, chunk, job_size=features.n_elements)

    map_parallel(hash_chunk, split_range(len(rows), _CHUNK_ELEMENTS // max(len(used_columns), 1)))
    return hashes


def _hash_rows_in_loop(bit_matrix: Matrix, chunk: _HashChunk) -> None:
    bits = chunk.bits
    for index in range(len(chunk.rows)):
        for position in range(len(bits)):
            value_bits = get_dense_value(bit_matrix, chunk.rows[index], chunk.columns[position])
            magnitude = value_bits & _MAGNITUDE_MASK
            value_bits = _NAN_BITS if magnitude > _INFINITY_BITS else value_bits
            value_bits = value_bits if magnitude else magnitude
            bits[position] = value_bits ^ (value_bits >> _FOLD_SHIFT)
        for group in range(len(chunk.salts)):
            total = np.uint64(0)
            for position in range(len(bits)):
                total += bits[position] * chunk.salts[group, position]
            chunk.hashes[group, chunk.start + index] = total


@compiled_as(_hash_rows_in_loop)
def _hash_row_chunk(bit_matrix: Matrix, chunk: _HashChunk) -> None:
    indices = chunk.rows[:, None] * bit_matrix.row_stride + chunk.columns * bit_matrix.column_stride
    bits = mix_bits(bit_matrix.values[indices].view(float))
    chunk.hashes[:, chunk.start : chunk.start + len(bits)] = chunk.salts @ bits.T


@Kernel
def _hash_dense_rows(bit_matrix: Matrix, chunk: _HashChunk) -> None:
    """Fill in the hashes of `chunk`. The values of `bit_matrix` are floats viewed as uint64."""
    _hash_row_chunk(bit_matrix, chunk)


def get_half_hashes(dataset: Dataset) -> np.ndarray:
    """Return the hashes of the even and the odd usable columns, shape (2, n_active_rows).

    They are computed once for a table, and shared by its folds. Do not modify them.
    """
    features = dataset.features
    key = dataset.is_excluded.tobytes()
    cached_key, hashes = _cached_hashes.get(features, (None, np.empty(0)))
    if cached_key != key:
        columns = np.flatnonzero(~dataset.is_excluded)
        hashes = hash_rows(features, np.arange(features.n_rows), [columns[::2], columns[1::2]])
        _cached_hashes[features] = key, hashes
    rows = dataset.row_indices
    return hashes if len(rows) == features.n_rows else hashes.take(rows, axis=1)


def select_sample(hashes: np.ndarray, sample_size: int) -> np.ndarray:
    """Return the indices of about `sample_size` rows, selected by their `hashes`.

    Equal rows are selected together, so all rows are returned if too few of them are distinct.
    """
    if len(hashes) > sample_size:
        indices = np.flatnonzero(hashes < np.uint64((sample_size << 64) // len(hashes)))
        sorted_hashes = np.sort(hashes[indices])
        if np.count_nonzero(sorted_hashes[1:] != sorted_hashes[:-1]) >= sample_size / 4:
            return indices
    return np.arange(len(hashes))
