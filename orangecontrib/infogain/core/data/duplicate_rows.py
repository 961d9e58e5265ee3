"""Detects duplicated rows, as opposed to distinct instances that are equal by coincidence.

Where rows are equal by coincidence, as in the Titanic passenger list, they also have near
duplicates: rows that differ in exactly one column. A duplicated row has an equal row however rare
its values are.
"""

import numpy as np
import pandas as pd

from ..runtime.parallel import ProgressCallback, ignore_progress, split_range
from .dataset import Dataset, Features
from .row_hashes import create_salts, get_half_hashes, hash_rows, mix_bits, select_sample

#: Duplicates below this fraction of the rows are ignored, because they barely affect any metric.
_MIN_DUPLICATE_FRACTION = 0.05
#: Fewer duplicates than this are treated as coincidence.
_MIN_DUPLICATES = 5
#: Near duplicates are looked for, among all rows, for a sample of about this many distinct rows.
_MAX_TESTED_ROWS = 2_048
#: Up to this many columns, hashing whole rows at once is faster than looking for an early exit.
_MAX_NARROW_COLUMNS = 32


def find_duplicate_rows(
    dataset: Dataset, progress: ProgressCallback = ignore_progress
) -> np.ndarray | None:
    """Map each row to the first row that has the same features and target.

    Excluded identifier columns are not compared, because a duplicate may have a new identifier.

    Returns
    -------
    original_indices : ndarray of int of shape (n_rows,) or None
        None if equal rows are rare, or are explained by the low cardinality of the columns.
    """
    rows = dataset.row_indices
    columns = np.flatnonzero(~dataset.is_excluded)
    is_narrow = 0 < len(columns) <= _MAX_NARROW_COLUMNS
    if not (is_narrow or has_duplicate_rows(dataset, _MIN_DUPLICATE_FRACTION, progress)):
        return None
    # Two rows that differ in one column agree on one of these halves.
    half_hashes = get_half_hashes(dataset)
    feature_hashes = half_hashes[0] + half_hashes[1]
    hashes = feature_hashes + _hash_target(dataset)
    if len(_find_repeats(hashes)) < max(_MIN_DUPLICATE_FRACTION * len(rows), _MIN_DUPLICATES):
        return None
    group_indices, hashes = pd.factorize(hashes)
    group_sizes = np.bincount(group_indices)
    first_indices = np.empty(len(hashes), np.int64)
    first_indices[group_indices[::-1]] = np.arange(len(rows))[::-1]  # The last assignment stays.
    unique_rows = rows[first_indices]
    if not _has_excess_pairs(group_sizes):
        is_tested = np.zeros(len(hashes), bool)
        is_tested[select_sample(hashes, _MAX_TESTED_ROWS)] = True
        # Rows that differ only in the target are near duplicates too.
        keys = feature_hashes[first_indices]
        has_near_duplicate = _find_repeated_keys(keys[is_tested], keys)
        for half, other_half_hashes in enumerate(half_hashes[::-1]):
            keys = other_half_hashes[first_indices]
            compared = np.flatnonzero(_find_members(keys, keys[is_tested]))
            has_near_duplicate |= _find_near_duplicates(
                dataset.features,
                unique_rows[compared],
                columns[half::2],
                np.flatnonzero(is_tested[compared]),
                hashes[compared],
                progress,
            )
        if not _has_excess_duplicates(
            group_sizes[is_tested][~has_near_duplicate], has_near_duplicate.mean(), len(columns) + 1
        ):
            return None
    original_indices = np.arange(len(dataset.target))
    original_indices[rows] = unique_rows[group_indices]
    return original_indices


def has_duplicate_rows(
    dataset: Dataset, min_fraction: float, progress: ProgressCallback = ignore_progress
) -> bool:
    """Whether at least `min_fraction` of the rows, and `_MIN_DUPLICATES`, equal an earlier row.

    Columns are hashed in blocks with an early exit, because a few columns usually suffice to
    distinguish the rows.
    """
    rows = dataset.row_indices
    columns = np.flatnonzero(~dataset.is_excluded)
    hashes = _hash_target(dataset)
    min_duplicates = max(min_fraction * len(rows), _MIN_DUPLICATES)
    block_size = len(columns) if dataset.features.is_sparse else max(8, (1 << 16) // len(rows))
    for start, stop in split_range(len(columns), block_size):
        progress(0.5 * start / len(columns))
        hashes += hash_rows(dataset.features, rows, [columns[start:stop]])[0]
        repeats = _find_repeats(hashes)
        if len(repeats) < min_duplicates:
            return False
        if stop < len(columns):
            has_duplicate = _find_members(hashes, repeats)
            rows = rows[has_duplicate]
            hashes = hashes[has_duplicate]
    return len(columns) > 0


def _has_excess_pairs(group_sizes: np.ndarray) -> bool:
    """Whether more groups of equal rows have size 2 than independent sampling can explain.

    For any distribution, n_pairs² is at most about 1.5 × n_singles × n_triples.
    """
    n_singles, n_pairs, n_triples = (float((group_sizes == size).sum()) for size in (1, 2, 3))
    return n_pairs >= 30 and n_pairs**2 > 10 * (n_singles + 1) * (n_triples + 1)


def _has_excess_duplicates(
    group_sizes: np.ndarray, near_duplicate_fraction: float, n_columns: int
) -> bool:
    """Whether the rows without a near duplicate repeat more often than coincidence explains.

    `group_sizes` is the number of occurrences of each such row.
    """
    if (group_sizes > 1).sum() < _MIN_DUPLICATES:
        return False
    # By coincidence, a duplicate is about as likely as a near duplicate in any single column.
    expected_fraction = -np.log1p(-near_duplicate_fraction) / n_columns
    duplicate_fraction = (group_sizes - 1).sum() / group_sizes.sum()
    return bool(duplicate_fraction >= _MIN_DUPLICATE_FRACTION + min(expected_fraction, 0.25))


def _hash_target(dataset: Dataset) -> np.ndarray:
    """Return the hash of each active row's target."""
    salt = create_salts(dataset.features.n_columns)[-1]
    return mix_bits(dataset.select_active_rows(dataset.target)) * salt


def _find_repeats(hashes: np.ndarray) -> np.ndarray:
    """Return each of `hashes` that equals an earlier one."""
    sorted_hashes = np.sort(hashes)
    return sorted_hashes[1:][sorted_hashes[1:] == sorted_hashes[:-1]]


def _find_members(hashes: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Return a mask of the `hashes` that are among `members`, and of a few others.

    This is a Bloom filter, on the high bits.
    """
    n_bits = min(len(members).bit_length() + 5, 22)
    shift = np.uint64(64 - n_bits)
    is_member = np.zeros(1 << n_bits, bool)
    is_member[(members >> shift).view(np.int64)] = True
    return is_member[(hashes >> shift).view(np.int64)]


def _find_repeated_keys(queries: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return a mask of the `queries`, a subset of `keys`, that occur more than once in `keys`."""
    repeats = _find_repeats(keys[_find_members(keys, queries.ravel())])
    return pd.Index(queries.ravel()).isin(repeats).reshape(queries.shape)


def _find_near_duplicates(
    features: Features,
    rows: np.ndarray,
    columns: np.ndarray,
    tested_indices: np.ndarray,
    hashes: np.ndarray,
    progress: ProgressCallback,
) -> np.ndarray:
    """Return a mask of `rows[tested_indices]` that differ from one of `rows` in just one column.

    Only differences in `columns` are found. `rows` are distinct, and `hashes` are theirs.
    """
    x = features.x
    salts = create_salts(features.n_columns)
    if features.is_sparse:
        x = x[rows][:, columns]
        x.eliminate_zeros()
        entry_rows = np.repeat(np.arange(len(rows)), np.diff(x.indptr))
        keys = np.append(hashes, hashes[entry_rows] - mix_bits(x.data) * salts[columns[x.indices]])
        key_rows = np.append(np.arange(len(rows)), entry_rows)
        return np.bincount(key_rows, _find_repeated_keys(keys, keys))[tested_indices] > 0
    has_near_duplicate = np.zeros(len(tested_indices), bool)
    for start, stop in split_range(len(columns), (1 << 18) // len(rows)):
        progress(0.5 + 0.5 * start / len(columns))
        block_columns = columns[start:stop]
        value_hashes = mix_bits(x[rows[:, None], block_columns]) * salts[block_columns]
        keys = hashes[:, None] - value_hashes + block_columns.astype(np.uint64)
        has_near_duplicate |= _find_repeated_keys(keys[tested_indices], keys).any(axis=1)
    return has_near_duplicate
