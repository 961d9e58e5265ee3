"""The mutual information of every pair of binned columns.

It is computed from joint entropies: I(a; b) = H(a) + H(b) − H(a, b).
"""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.kernels import Kernel, jitable_inline, unsigned
from ..runtime.parallel import ProgressCallback, ignore_progress, map_parallel
from ..runtime.ragged import compute_offsets
from ..stats.criteria import (
    Criterion,
    compute_class_term,
    compute_weighted_impurities,
    compute_weighted_impurity,
)
from ..stats.measures import flush_to_zero

#: Pairs with more value combinations than this are counted by sorting instead of in a table.
_MAX_TABLE_SIZE = 1 << 22


class _PackedColumns(NamedTuple):
    """Groups of low-cardinality columns, each packed into one mixed-radix code.

    One pass over the rows of two groups then counts many pairs of columns.
    """

    codes: np.ndarray  # Shape (n_groups, n_rows).
    group_sizes: np.ndarray  # The number of possible codes of each group.
    column_offsets: np.ndarray  # The first column of each group; shape (n_groups + 1,).
    column_sizes: np.ndarray  # The number of possible codes of each column.
    digits: np.ndarray  # Shape (n_columns, 256): a column's code for each code of its group.


def compute_information_matrix(
    codes: np.ndarray,
    n_codes: np.ndarray,
    weights: np.ndarray,
    progress: ProgressCallback = ignore_progress,
) -> np.ndarray:
    """Compute the mutual information of every pair of columns.

    Parameters
    ----------
    codes : ndarray of int of shape (n_columns, n_rows)
        The bin index of each value.
    n_codes : ndarray of int of shape (n_columns,)
        The number of possible codes of each column.
    weights : ndarray of float64 of shape (n_rows,)
    progress : ProgressCallback

    Returns
    -------
    ndarray of shape (n_columns, n_columns)
        In bits, with each column's entropy on the diagonal.
    """
    n_columns, n_rows = codes.shape
    total_weight = weights.sum()
    packed = _pack_columns(codes, n_codes.astype(np.int64), n_rows)
    criterion = Criterion.from_max_count(min(total_weight, codes.size))
    terms = np.zeros((n_columns, n_columns))
    n_groups = len(packed.group_sizes)
    chunk_size = max(1, 20_000_000 // (n_rows + 100))

    def count_chunk(chunk: tuple[int, int]) -> None:
        group, start = chunk
        other_groups = np.arange(start, min(start + chunk_size, n_groups))
        table_sizes = packed.group_sizes[group] * packed.group_sizes[other_groups]
        fits_table = table_sizes <= _MAX_TABLE_SIZE
        group_counts, pair_counts = np.zeros((2, table_sizes[fits_table].max(initial=0)))
        _count_pairs(
            packed,
            group,
            other_groups[fits_table],
            weights,
            criterion,
            group_counts,
            pair_counts,
            terms,
            job_size=codes.size,
        )
        for other_group in other_groups[~fits_table]:
            _count_pairs_by_sorting(packed, group, other_group, weights, terms)

    chunks = [
        (group, start) for group in range(n_groups) for start in range(group, n_groups, chunk_size)
    ]
    map_parallel(count_chunk, chunks, progress)
    symmetric_terms = np.triu(terms) + np.triu(terms, 1).T
    joint_entropies = (
        compute_weighted_impurity(criterion, total_weight, symmetric_terms) / total_weight
    )
    entropies = np.diag(joint_entropies)
    # With very uneven weights, rounding error exceeds `TIE_TOLERANCE`, so clip to the valid range.
    upper_bounds = np.maximum(np.minimum.outer(entropies, entropies), 0)
    return flush_to_zero(np.clip(entropies[:, None] + entropies - joint_entropies, 0, upper_bounds))


def _pack_columns(codes: np.ndarray, column_sizes: np.ndarray, n_rows: int) -> _PackedColumns:
    # The joint table of two groups must stay small relative to the number of rows.
    max_group_size = min(256, int((n_rows / 6) ** 0.5))
    n_columns = len(column_sizes)
    packed_codes = []
    group_sizes = []
    columns_per_group = []
    digits = np.zeros((n_columns, 256), np.int64)
    start = 0
    while start < n_columns:
        stop = start + 1
        group_size = int(column_sizes[start])
        group_codes = codes[start]
        while (
            stop < n_columns
            and group_size * column_sizes[stop] <= max_group_size
            and stop - start < 8
        ):
            group_codes = group_codes + codes[stop] * codes.dtype.type(group_size % 256)
            group_size *= int(column_sizes[stop])
            stop += 1
        stride = 1
        for column in range(start, stop):
            digits[column] = np.arange(256) // stride % column_sizes[column]
            stride *= column_sizes[column]
        packed_codes.append(group_codes)
        group_sizes.append(group_size)
        columns_per_group.append(stop - start)
        start = stop
    return _PackedColumns(
        codes=np.array(packed_codes),
        group_sizes=np.array(group_sizes, np.int64),
        column_offsets=compute_offsets(columns_per_group),
        column_sizes=column_sizes,
        digits=digits,
    )


def _count_pairs_by_sorting(
    packed: _PackedColumns, group_a: int, group_b: int, weights: np.ndarray, terms: np.ndarray
) -> None:
    """Fill `terms` as `_count_pairs` does, for two groups whose joint table would be too large."""

    def unpack_column(group: int, column: int) -> np.ndarray:
        return _unpack_code(packed, group, column, packed.codes[group]).astype(np.int64)

    criterion = Criterion.from_max_count(0)
    offsets = packed.column_offsets
    for a in range(offsets[group_a], offsets[group_a + 1]):
        for b in range(offsets[group_b], offsets[group_b + 1]):
            joint_codes = unpack_column(group_a, a) * packed.column_sizes[b]
            joint_codes += unpack_column(group_b, b)
            _, inverse_indices = np.unique(joint_codes, return_inverse=True)
            counts = np.bincount(inverse_indices, weights)
            (bits,) = compute_weighted_impurities(criterion, counts, np.array([0, len(counts)]))
            terms[a, b] = compute_class_term(criterion, counts.sum()) - bits


@jitable_inline
def _unpack_code(packed: _PackedColumns, group: int, column: int, code: Any) -> Any:
    """Extract the code of `column` from `code`, a packed code of `group` or an array of them."""
    is_single_column = packed.column_offsets[group + 1] - packed.column_offsets[group] == 1
    return code if is_single_column else packed.digits[column][code]


@jitable_inline
def _sum_terms_and_reset(counts: np.ndarray, size: int, criterion: Criterion) -> float:
    """Return the sum of n·log2(n) over `counts[:size]`, and zero those counts for reuse."""
    total = 0.0
    for i in range(size):
        total += compute_class_term(criterion, counts[i])
        counts[i] = 0.0
    return total


@Kernel
def _count_pairs(
    packed: _PackedColumns,
    group_a: int,
    other_groups: np.ndarray,
    weights: np.ndarray,
    criterion: Criterion,
    group_counts: np.ndarray,
    pair_counts: np.ndarray,
    terms: np.ndarray,
) -> None:
    """Set `terms[a, b]` to the sum of n·log2(n) over the joint counts of columns `a` and `b`.

    `a` ranges over the columns of `group_a`, and `b` over those of `other_groups`. `group_counts`
    and `pair_counts` are zero-filled workspace.
    """
    codes_a = packed.codes[group_a]
    size_a = packed.group_sizes[group_a]
    start_a = packed.column_offsets[group_a]
    stop_a = packed.column_offsets[group_a + 1]
    for group_b in other_groups:
        codes_b = packed.codes[group_b]
        size_b = packed.group_sizes[group_b]
        start_b = packed.column_offsets[group_b]
        stop_b = packed.column_offsets[group_b + 1]
        table_size = size_a * size_b
        for row in range(len(weights)):
            group_counts[unsigned(codes_a[row] * size_b + codes_b[row])] += weights[row]
        if stop_a - start_a == 1 and stop_b - start_b == 1:
            if table_size <= len(weights):
                terms[start_a, start_b] = _sum_terms_and_reset(group_counts, table_size, criterion)
                continue
            for row in range(len(weights)):  # Most counts are zero, so visit only the others.
                index = codes_a[row] * size_b + codes_b[row]
                terms[start_a, start_b] += _sum_terms_and_reset(group_counts[index:], 1, criterion)
            continue
        for a in range(start_a, stop_a):
            for b in range(start_b, stop_b):
                stride = packed.column_sizes[b]
                for code_a in range(size_a):
                    offset = _unpack_code(packed, group_a, a, code_a) * stride
                    for code_b in range(size_b):
                        pair_index = unsigned(offset + _unpack_code(packed, group_b, b, code_b))
                        pair_counts[pair_index] += group_counts[unsigned(code_a * size_b + code_b)]
                pair_size = packed.column_sizes[a] * stride
                terms[a, b] = _sum_terms_and_reset(pair_counts, pair_size, criterion)
        for i in range(table_size):
            group_counts[i] = 0.0
