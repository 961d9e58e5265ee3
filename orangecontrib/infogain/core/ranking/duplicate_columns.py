"""Finds exact and near duplicates among the columns.

Exact duplicates partition the rows into the same groups. If both are numeric, they also sort the
rows in the same or the reverse order.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..binning.bins import Bins
from ..binning.counts import ContingencyTables, build_contingency_tables
from ..data.column_buffer import ColumnBuffer, Samples, allocate_column_buffer, read_column
from ..data.dataset import Dataset
from ..data.presort import build_sorted_stream, split_column_blocks
from ..runtime.kernels import Kernel, unsigned
from ..runtime.parallel import ProgressCallback, ignore_progress, map_parallel, scale_progress
from .column_pairs import score_against_column
from .scoring import FeatureScores

#: The minimum symmetrical uncertainty between the bins of near-duplicate columns.
NEAR_DUPLICATE_THRESHOLD = 0.9
#: The near-duplicate search reads about this many elements, which determines how many of the top
#: columns it compares, within the two bounds.
_ELEMENT_BUDGET = 30_000_000
_MIN_NEAR_DUPLICATE_CANDIDATES = 20
_MAX_NEAR_DUPLICATE_CANDIDATES = 300
#: A pair whose symmetrical uncertainty is below `_SCREENING_THRESHOLD` in a sample of
#: `_SCREENING_ROWS` rows is not evaluated on the full data.
_SCREENING_ROWS = 2_000
_SCREENING_THRESHOLD = 0.5
_HASH_PRIMES = 1_000_000_007, 998_244_353, 2_147_483_647


class DuplicateColumns(NamedTuple):
    """The result of `find_duplicate_columns`. Each array has shape (n_columns,)."""

    original_indices: np.ndarray  # The column that this column duplicates, or -1.
    is_exact: np.ndarray
    n_values: np.ndarray  # The number of distinct non-missing values.
    candidate_limit: int | None  # The number of top columns compared, if that is not all.


def find_duplicate_columns(
    scores: FeatureScores, is_low_priority: np.ndarray, progress: ProgressCallback = ignore_progress
) -> DuplicateColumns:
    """Find the exact duplicates among all columns, and near duplicates among the top-ranked ones.

    The original of a set of exact duplicates is its first column, but columns in the mask
    `is_low_priority` come after all others. The original of a near duplicate is the higher-ranked
    column.
    """
    dataset = scores.dataset
    hashes, n_values = _hash_columns(dataset, scale_progress(progress, 0, 0.6))
    original_indices = np.full(len(hashes), -1)
    columns = np.flatnonzero((n_values > 1) & ~dataset.is_identifier)
    columns = columns[np.argsort(is_low_priority[columns], kind="stable")]
    _, first_indices, inverse_indices = np.unique(
        hashes[columns], return_index=True, return_inverse=True
    )
    first_columns = columns[first_indices[inverse_indices]]
    original_indices[columns] = np.where(first_columns == columns, -1, first_columns)
    for column in np.flatnonzero(original_indices >= 0).tolist():
        if not _is_exact_duplicate(dataset, column, original_indices[column]):
            original_indices[column] = -1
    is_exact = original_indices >= 0

    order = scores.order
    is_eligible = (scores.measures.info_gain > 0) & ~is_exact & ~dataset.is_identifier
    sample = _draw_screening_sample(scores)
    n_scanned_rows = (sample or scores).dataset.features.n_rows
    max_candidates = int(
        np.clip(
            np.sqrt(2 * _ELEMENT_BUDGET / n_scanned_rows),
            _MIN_NEAR_DUPLICATE_CANDIDATES,
            _MAX_NEAR_DUPLICATE_CANDIDATES,
        )
    )
    top_columns = order[is_eligible[order]][:max_candidates]
    # Columns with about one bin per row have a high symmetrical uncertainty even if unrelated.
    max_bins = min(len(dataset.row_indices) / 5, 1000)
    top_columns = top_columns[scores.bins.n_bins[top_columns] <= max_bins]
    entropies = scores.tables.compute_measures().split_entropy
    for index, column in enumerate(top_columns.tolist()):
        if original_indices[column] >= 0:
            continue
        candidates = top_columns[index + 1 :]
        # Mutual information is at most the smaller entropy, so the entropies must be similar.
        min_entropies = np.minimum(entropies[candidates], entropies[column])
        entropy_sums = entropies[candidates] + entropies[column]
        has_similar_entropy = 2 * min_entropies >= NEAR_DUPLICATE_THRESHOLD * entropy_sums
        candidates = candidates[has_similar_entropy & (original_indices[candidates] < 0)]
        if len(candidates) and sample is not None:
            passes_screening = score_against_column(
                sample, column, candidates, _screen_pairs, ignore_progress
            )
            candidates = candidates[passes_screening > 0]
        if len(candidates):
            column_progress = scale_progress(
                progress,
                0.6 + 0.4 * index / len(top_columns),
                0.6 + 0.4 * (index + 1) / len(top_columns),
            )
            uncertainties = score_against_column(
                scores, column, candidates, _compute_uncertainties, column_progress
            )
            original_indices[candidates[uncertainties >= NEAR_DUPLICATE_THRESHOLD]] = column
    return DuplicateColumns(
        original_indices=original_indices,
        is_exact=is_exact,
        n_values=n_values,
        candidate_limit=max_candidates if is_eligible.sum() > max_candidates else None,
    )


def _draw_screening_sample(scores: FeatureScores) -> FeatureScores | None:
    """Return `scores` with a sample of the rows, or None if the dataset is short or weighted.

    Only the `dataset` and `bins` of the result are valid.
    """
    dataset = scores.dataset
    if len(dataset.row_indices) < 4 * _SCREENING_ROWS or dataset.is_weighted:
        return None
    rows = np.random.default_rng(0).choice(dataset.row_indices, _SCREENING_ROWS, replace=False)
    return replace(scores, dataset=dataset.take_rows(np.sort(rows), np.ones(len(rows))))


def _is_exact_duplicate(dataset: Dataset, column_a: int, column_b: int) -> bool:
    """Compare two columns whose hashes are equal, to rule out a collision."""
    features = dataset.features
    rows = dataset.row_indices
    if features.is_sparse:  # One row represents all rows in which both columns are 0.
        rows_a, _ = features.get_nonzero_entries(column_a)
        rows_b, _ = features.get_nonzero_entries(column_b)
        nonzero_rows = np.union1d(rows_a, rows_b)
        zero_rows = np.setdiff1d(rows[: len(nonzero_rows) + 1], nonzero_rows, assume_unique=True)
        rows = np.append(nonzero_rows[dataset.labels[nonzero_rows] >= 0], zero_rows[:1])
    a = features.get_column(column_a)[rows]
    b = features.get_column(column_b)[rows]
    is_non_missing = ~np.isnan(a)
    if (is_non_missing == np.isnan(b)).any():
        return False
    order = np.argsort(a[is_non_missing])
    a = a[is_non_missing][order]
    b = b[is_non_missing][order]
    has_same_ties = ((a[1:] == a[:-1]) == (b[1:] == b[:-1])).all()
    if not features.is_numeric[[column_a, column_b]].all():
        return bool(has_same_ties and len(np.unique(a)) == len(np.unique(b)))
    return bool(has_same_ties and ((b[1:] >= b[:-1]).all() or (b[1:] <= b[:-1]).all()))


def _compute_uncertainties(tables: ContingencyTables) -> np.ndarray:
    return tables.compute_measures().symmetrical_uncertainty


def _screen_pairs(tables: ContingencyTables) -> np.ndarray:
    """Return a mask of the sampled pairs that may be near duplicates.

    Low-entropy pairs always pass, because the sample may contain too few of their rare values.
    """
    measures = tables.compute_measures()
    total_bits = measures.total_weight * (measures.class_entropy + measures.split_entropy)
    is_inconclusive = total_bits < _SCREENING_ROWS / 5
    return (measures.symmetrical_uncertainty >= _SCREENING_THRESHOLD) | is_inconclusive


def _hash_columns(dataset: Dataset, progress: ProgressCallback) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's hash, equal for exact duplicates, and its number of distinct values.

    Each row gets a random integer key. The exact sum of the keys of the rows with one value
    identifies that group of rows, independently of the value.
    """
    features = dataset.features
    key_bound = (1 << 42) // features.n_rows
    row_keys = np.random.default_rng(0).integers(1, key_bound, features.n_rows).astype(float)
    keyed_dataset = Dataset.from_features(features, row_keys * (dataset.labels >= 0))
    hashes, n_values = np.zeros((2, features.n_columns), np.int64)

    categorical_columns = np.flatnonzero(~features.is_numeric)
    tables = build_contingency_tables(
        keyed_dataset,
        Bins.from_features(features),
        categorical_columns,
        scale_progress(progress, 0, 0.1),
    )
    key_sums = tables.drop_missing().counts[:, 0].astype(np.int64)
    hashes[categorical_columns] = tables.sum_per_table(key_sums * key_sums)
    n_values[categorical_columns] = tables.sum_per_table((key_sums > 0).astype(int))

    samples = Samples.from_dataset(keyed_dataset)

    def hash_block(columns: np.ndarray) -> None:
        stream = build_sorted_stream(features, columns, keyed_dataset.row_indices)
        buffer = allocate_column_buffer(len(keyed_dataset.row_indices), n_classes=1)
        _hash_sorted_columns(
            stream, samples, buffer, hashes, n_values, job_size=features.n_elements
        )

    blocks = split_column_blocks(features, np.flatnonzero(features.is_numeric))
    map_parallel(hash_block, blocks, scale_progress(progress, 0.1, 1))
    return hashes, n_values


@Kernel
def _hash_sorted_columns(
    stream: np.ndarray,
    samples: Samples,
    buffer: ColumnBuffer,
    hashes: np.ndarray,
    n_values: np.ndarray,
) -> None:
    """Hash each column as the sum of products of adjacent group hashes (reversal-invariant)."""
    offset = 0
    while offset < len(stream):
        column, n_items, offset = read_column(stream, offset, samples, buffer)
        previous_hash = 0
        key_sum = 0
        for item in range(n_items):
            key_sum += int(buffer.weights[unsigned(item)])
            if item + 1 == n_items or buffer.can_cut[unsigned(item + 1)]:
                # Without nonlinear mixing, three groups would hash to ab + bc = b(a + c), which
                # does not depend on how the rows are divided between a and c.
                residue_product = (key_sum % _HASH_PRIMES[0]) * (key_sum % _HASH_PRIMES[1])
                group_hash = residue_product % _HASH_PRIMES[2] + 1
                column_hash = int(hashes[column]) + previous_hash * group_hash
                hashes[column] = column_hash & ((1 << 62) - 1)
                n_values[column] += 1
                previous_hash = group_hash
                key_sum = 0
