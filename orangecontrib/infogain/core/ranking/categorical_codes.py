"""Finds integer columns whose information gain is much higher when treated as categorical."""

import numpy as np

from ..binning.bins import Bins
from ..binning.counts import build_contingency_tables
from .scoring import FeatureScores

_MAX_CODES = 12
#: The number of candidates that are scored as categorical. Each costs a pass over the rows.
MAX_CODE_CANDIDATES = 200
#: The increase in gain, net of the null mean, must exceed this fraction of the target's entropy.
_MIN_ENTROPY_FRACTION = 0.1


def find_code_candidates(scores: FeatureScores, n_values: np.ndarray) -> np.ndarray:
    """Return the numeric columns whose number of distinct values, `n_values`, suits codes."""
    is_numeric = scores.dataset.features.is_numeric
    return np.flatnonzero(is_numeric & (n_values > 2) & (n_values <= _MAX_CODES))


def compute_categorical_gains(scores: FeatureScores, n_values: np.ndarray) -> dict[int, float]:
    """Map each column that appears to hold category codes to its gain as a categorical column.

    `n_values` is the number of distinct values of each column. The result is ordered by
    descending gain.
    """
    dataset = scores.dataset
    gains = {}
    for column in find_code_candidates(scores, n_values)[:MAX_CODE_CANDIDATES].tolist():
        values, _, _ = dataset.get_non_missing_samples(column)
        if values.min() not in (0, 1) or values.max() > _MAX_CODES or (values % 1).any():
            continue
        bins = Bins.from_column_cuts(dataset.features, column, np.arange(values.max()))
        tables = build_contingency_tables(dataset, bins, np.array([column]))
        measures = scores.options.handle_missing(tables).compute_measures()
        excess_gain = measures.info_gain - measures.null_gain - scores.gains[column]
        if excess_gain > _MIN_ENTROPY_FRACTION * measures.class_entropy:
            gains[column] = measures.info_gain.item()
    return dict(sorted(gains.items(), key=lambda item: -item[1]))
