"""Finds entities, such as customers, that have several rows in a table without an ID column.

Their rows agree on several many-valued columns far more often than the columns' variety explains.
"""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from .dataset import Dataset
from .units import compute_rank_scores, estimate_intraclass_correlation

#: A column is many-valued if two random rows agree on it with at most this probability.
_MAX_MATCH_PROBABILITY = 0.07
#: A sample of this many times the root of the row count holds over 100 pairs of related rows.
_SAMPLE_FACTOR = 16
#: The number of sampled rows from which correlations are estimated.
_CORRELATION_ROWS = 200
#: The columns that are compared, so that a set of them fits the bits of an int64.
_MAX_CANDIDATES = 62
#: Numeric columns with a higher rank correlation measure one thing, as age and birth date do.
_MAX_RANK_CORRELATION = 0.95
#: Pairs of rows are drawn from this many columns, those with the rarest matches.
_MAX_SEEDS = 16
_MAX_COLUMN_SETS = 3
MIN_ENTITIES = 30
#: Larger groups are places or products, which new rows share with the training rows.
_MAX_MEAN_SIZE = 100
#: With fewer rows each, they are variants of one thing, as a car's trim levels are.
_MIN_MEAN_SIZE = 1.8
#: The exception is a fraction of the rows whose entities typically have this many.
_MIN_OVERSAMPLED_SIZE = 4
_MIN_OVERSAMPLED_FRACTION = 0.05
#: An entity is told by two numeric columns with at most this rank correlation. Columns that are
#: more closely related, as a fare and a total are, agree together without any entity.
_MAX_KEY_CORRELATION = 0.7
#: How far the targets within an entity must be more alike than those of two similar entities.
_MIN_EXCESS_CORRELATION = 0.2
_MAX_NEIGHBOR_QUERIES = 2_000


class Entities(NamedTuple):
    """The entities that were found.

    Attributes
    ----------
    codes : ndarray of shape (n_rows,)
        The entity of each row of the table.
    column_indices : ndarray
        The columns on which the rows of an entity agree.
    """

    codes: np.ndarray
    column_indices: np.ndarray


def find_entities(dataset: Dataset, target: np.ndarray, is_regression: bool) -> Entities | None:
    """Return the entities among the rows of `dataset`, or None if the rows are independent.

    `target` holds the class or number of each row of the table. `dataset` must be free of
    duplicate rows, or the duplicates would be taken for entities.
    """
    features = dataset.features
    rows = dataset.row_indices
    if features.is_sparse or len(rows) < 2 * MIN_ENTITIES:
        return None
    for column_indices in _propose_column_sets(dataset):
        codes = np.zeros(features.n_rows, np.int64)
        for column_index in column_indices.tolist():
            column_codes = pd.factorize(features.get_column(column_index))[0] + 1
            codes = pd.factorize(codes * (column_codes.max() + 1) + column_codes)[0]
        sizes = np.bincount(codes[rows])
        repeated_sizes = sizes[sizes > 1]
        mean_size = len(rows) / np.count_nonzero(sizes)
        if (
            len(repeated_sizes) >= MIN_ENTITIES
            and (mean_size >= _MIN_MEAN_SIZE or _is_oversampled(repeated_sizes, len(rows)))
            and mean_size <= _MAX_MEAN_SIZE
            and _has_shared_target(dataset, column_indices, codes, target, is_regression)
        ):
            return Entities(codes, column_indices)
    return None


def _is_oversampled(repeated_sizes: np.ndarray, row_count: int) -> bool:
    """Return whether a minority of entities have many rows each, as oversampled cases have."""
    return bool(
        np.median(repeated_sizes) >= _MIN_OVERSAMPLED_SIZE
        and repeated_sizes.sum() >= _MIN_OVERSAMPLED_FRACTION * row_count
    )


def _propose_column_sets(dataset: Dataset) -> Iterator[np.ndarray]:
    """Yield the sets of columns on which pairs of rows agree most surprisingly often."""
    features = dataset.features
    rows = dataset.row_indices
    is_usable = ~dataset.is_excluded
    if np.count_nonzero(is_usable & features.is_numeric) < 2:
        return
    sample_size = min(len(rows), round(_SAMPLE_FACTOR * math.sqrt(len(rows))))
    sample = features.x[np.random.default_rng(0).choice(rows, sample_size, replace=False)]
    columns, probabilities = _select_candidates(sample, is_usable, features.is_numeric)
    is_numeric = features.is_numeric[columns]
    if np.count_nonzero(is_numeric) < 2:
        return

    values = sample[:, columns]
    bits = 1 << np.arange(len(columns))
    pattern_scores: Counter[int] = Counter()
    for seed in range(min(len(columns), _MAX_SEEDS)):
        # Consecutive rows in the order of the seed column are random pairs that agree on it.
        order = np.argsort(values[:, seed])
        starts = np.flatnonzero(values[order[1:], seed] == values[order[:-1], seed])
        matches = values[order[starts]] == values[order[starts + 1]]
        patterns, counts = np.unique(matches @ bits, return_counts=True)
        is_member = (patterns[:, None] & bits) > 0
        expected = len(matches) * np.exp(is_member @ np.log(probabilities)) / probabilities[seed]
        is_excess = (
            (counts >= 5) & (counts > 3 * expected) & (is_member @ is_numeric.astype(int) > 1)
        )
        log_ratios = counts * np.log(counts / np.maximum(expected, 1e-300))
        pattern_scores.update(
            dict(zip(patterns[is_excess].tolist(), log_ratios[is_excess], strict=True))
        )
    for pattern, _ in pattern_scores.most_common(_MAX_COLUMN_SETS):
        is_member = (pattern & bits) > 0
        ranks = _compute_column_ranks(values[:_CORRELATION_ROWS, is_member & is_numeric])
        if np.abs(ranks.T @ ranks).min() <= _MAX_KEY_CORRELATION * len(ranks):
            yield np.sort(columns[is_member])


def _select_candidates(
    sample: np.ndarray, is_usable: np.ndarray, is_numeric: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the many-valued columns with repeats, and the match probability of each."""
    sample_size = len(sample)
    ordered = np.sort(sample.T, axis=1)
    is_repeat = ordered[:, 1:] == ordered[:, :-1]
    # A row matches as many earlier rows as its position in its run of equal values.
    positions = np.arange(1, sample_size, dtype=np.int32)
    run_starts = np.maximum.accumulate(np.where(is_repeat, 0, positions), axis=1)
    pair_counts = (positions - run_starts).sum(axis=1)
    known_counts = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1), 2)
    probabilities = pair_counts / (known_counts * (known_counts - 1) / 2)
    is_candidate = (
        is_usable
        & (known_counts >= sample_size / 2)
        & (pair_counts >= MIN_ENTITIES)
        & (probabilities <= _MAX_MATCH_PROBABILITY)
    )
    columns = np.flatnonzero(is_candidate)
    columns = columns[np.argsort(probabilities[columns], kind="stable")[:_MAX_CANDIDATES]]
    numeric_columns = columns[is_numeric[columns]]
    if len(numeric_columns) > 1:
        ranks = _compute_column_ranks(sample[:_CORRELATION_ROWS, numeric_columns])
        correlations = np.abs(ranks.T @ ranks) / len(ranks)
        is_redundant = np.tril(correlations > _MAX_RANK_CORRELATION, -1).any(axis=1)
        columns = columns[~np.isin(columns, numeric_columns[is_redundant])]
    return columns, probabilities[columns]


def _compute_column_ranks(values: np.ndarray) -> np.ndarray:
    """Return the standardized ranks in each column; a missing value gets the mean, 0."""
    ranks = np.zeros(values.shape)
    for column, column_values in enumerate(values.T):
        is_known = ~np.isnan(column_values)
        known_values = column_values[is_known]
        ordered = np.sort(known_values)
        # The sum of both insertion points is linear in the mid-rank.
        sums = ordered.searchsorted(known_values) + ordered.searchsorted(known_values, "right")
        ranks[is_known, column] = sums - len(ordered)
    known_counts = np.maximum(np.count_nonzero(~np.isnan(values), axis=0), 1)
    deviations = np.sqrt((ranks**2).sum(axis=0) / known_counts)
    return ranks / np.where(deviations > 0, deviations, 1)


def _has_shared_target(
    dataset: Dataset,
    column_indices: np.ndarray,
    codes: np.ndarray,
    target: np.ndarray,
    is_regression: bool,
) -> bool:
    """Return whether an entity's rows have more alike targets than similar entities have.

    Otherwise the columns are ordinary drivers with repeated values, such as a price and a total,
    and a model gains nothing by recognizing the entities.
    """
    from scipy.spatial import KDTree  # Slow to import, and seldom needed.

    rows = dataset.row_indices
    row_codes = codes[rows]
    y = target[rows]
    if estimate_intraclass_correlation(y, row_codes, is_regression) < _MIN_EXCESS_CORRELATION:
        return False
    _, first_rows, row_codes, sizes = np.unique(
        row_codes, return_index=True, return_inverse=True, return_counts=True
    )
    repeated = np.flatnonzero(sizes > 1)
    repeated = repeated[:: math.ceil(len(repeated) / _MAX_NEIGHBOR_QUERIES)]

    values = dataset.features.x[np.ix_(rows[first_rows], column_indices)]
    # Ranks span less than 4, so a neighbor has the same categories if any entity has.
    is_numeric = dataset.features.is_numeric[column_indices]
    points = np.where(
        is_numeric, _compute_column_ranks(values), 100 * np.nan_to_num(values, nan=-1)
    )
    nearest = KDTree(points).query(points[repeated], k=2)[1]
    neighbors = np.where(nearest[:, 0] == repeated, nearest[:, 1], nearest[:, 0])
    # A row is a vector: its rank score, or its one-hot class. All pairs of rows are compared.
    scores = compute_rank_scores(y) if is_regression else np.ones(len(y))
    columns = np.zeros(len(y), int) if is_regression else y
    means = sp.csr_array((scores / sizes[row_codes], (row_codes, columns)))
    variances = np.bincount(row_codes, scores**2) / sizes - means.power(2).sum(axis=1)
    within = 2 * variances[repeated] * sizes[repeated] / (sizes[repeated] - 1)
    distances = (means[repeated] - means[neighbors]).power(2).sum(axis=1)
    between = distances + variances[repeated] + variances[neighbors]
    weights = np.sqrt(np.minimum(sizes[repeated] - 1, sizes[neighbors]))
    excess = weights * (between - within)
    standard_error = excess.std() / math.sqrt(len(excess))
    min_excess = _MIN_EXCESS_CORRELATION * np.mean(weights * between)
    return bool(excess.mean() > max(2.5 * standard_error, min_excess))
