"""Scores columns against another column instead of against the class."""

from collections.abc import Callable

import numpy as np

from ..binning.bins import encode_column
from ..binning.counts import MAX_COUNTS, ContingencyTables, build_contingency_tables
from ..errors import DataError
from ..runtime.parallel import ProgressCallback, split_range_by_cost
from .scoring import FeatureScores


def score_against_column(
    scores: FeatureScores,
    column: int,
    other_columns: np.ndarray,
    score_function: Callable[[ContingencyTables], np.ndarray],
    progress: ProgressCallback,
    joint_with_class: bool = False,
) -> np.ndarray:
    """Score each of `other_columns` with the bins of `column` as the classes.

    Parameters
    ----------
    scores : FeatureScores
        Provides the dataset and the bins.
    column : int
        The reference column. Its missing-value bin is the last class.
    other_columns : ndarray of int
    score_function : callable
        Returns one score for each of the tables that it receives.
    progress : ProgressCallback
    joint_with_class : bool
        If true, the classes are the observed (bin of `column`, original class) pairs instead.

    Returns
    -------
    ndarray of shape (len(other_columns),)
    """
    dataset = scores.dataset
    n_bins = scores.bins.n_bins
    codes = encode_column(dataset.features, scores.bins, column)
    n_codes = int(n_bins[column]) + 1
    if joint_with_class:
        joint_codes = codes.astype(np.int64) * dataset.n_classes + np.maximum(dataset.labels, 0)
        unique_codes, codes = np.unique(joint_codes, return_inverse=True)
        n_codes = len(unique_codes)
    table_sizes = (n_bins[other_columns] + 1) * n_codes
    if table_sizes.max(initial=0) > MAX_COUNTS // 4:
        names = dataset.features.names
        largest_column = other_columns[table_sizes.argmax()]
        raise DataError(
            f"“{names[column]}” and “{names[largest_column]}” have too many values to be "
            "set against each other. Remove one, or merge its values."
        )
    relabeled = dataset.replace_labels(codes, n_codes)
    chunk_scores = [
        score_function(
            build_contingency_tables(relabeled, scores.bins, other_columns[start:stop], progress)
        )
        for start, stop in split_range_by_cost(table_sizes, 1 << 21)
    ]
    return np.concatenate([np.empty(0), *chunk_scores])
