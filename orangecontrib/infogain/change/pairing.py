"""Compares two sides that have the same stores or products, each one with itself."""

import math

import numpy as np
import pandas as pd
from scipy import special

from ..core.change.moments import ComparedRows
from ..core.stats.significance import ALPHA

#: Fewer pairs do not give a usable variance.
_MIN_PAIRS = 10
#: Pairing is used only if it lowers the standard error to this fraction, so that choosing the
#: smaller of two estimates does not raise the rate of false positives.
_MAX_ERROR_RATIO = 0.5


def compute_paired_error(rows: ComparedRows, standard_error: float) -> float:
    """Return the standard error of the overall change within pairs, or else `standard_error`.

    If each store has the same share of both sides, the differences between stores are not noise.
    """
    dataset = rows.dataset
    if rows.units is not None or dataset.is_weighted or dataset.features.is_sparse:
        return standard_error
    sides = dataset.select_active_rows(rows.sides)
    keys = _encode_balanced_columns(rows, sides)
    pair_count = int(keys.max()) + 1
    if pair_count < _MIN_PAIRS:
        return standard_error
    counts = _sum_cells(keys, sides, None)
    changes = np.diff(_sum_cells(keys, sides, dataset.select_active_rows(rows.values)) / counts)
    shares = counts[:, 0] / counts[:, 0].sum()
    terms = shares * (changes.ravel() - shares @ changes)
    # The caller's test is normal, so the error is widened to the t distribution's critical value.
    factor = special.stdtrit(pair_count - 1, ALPHA / 2) / special.ndtri(ALPHA / 2)
    paired_error = factor * math.sqrt(terms @ terms / (1 - shares @ shares))
    is_usable = 1 / (shares @ shares) >= _MIN_PAIRS - 1e-9
    is_better = paired_error < _MAX_ERROR_RATIO * standard_error
    return float(paired_error) if is_usable and is_better else standard_error


def _sum_cells(keys: np.ndarray, sides: np.ndarray, values: np.ndarray | None) -> np.ndarray:
    """Return the sum of `values`, or the row count, by key and side; shape (n_keys, 2)."""
    return np.bincount(2 * keys + sides, values, 2 * (keys.max() + 1)).reshape(-1, 2)


def _encode_balanced_columns(rows: ComparedRows, sides: np.ndarray) -> np.ndarray:
    """Return a key per active row, from the columns whose combinations are alike on both sides."""
    features = rows.dataset.features
    side_counts = np.bincount(sides, minlength=2)
    contrast = np.where(sides, 1 / side_counts[1], -1 / side_counts[0])
    keys = np.zeros(len(sides), np.intp)
    for column in range(features.n_columns):
        values = np.nan_to_num(rows.dataset.select_active_rows(features.get_column(column)))
        if not abs(values @ contrast) <= 1e-9 * np.abs(values).max():  # Rejects most columns.
            continue
        codes = pd.factorize(values)[0]
        new_keys = pd.factorize(keys * (codes.max() + 1) + codes)[0]
        counts = _sum_cells(new_keys, sides, None)
        if np.array_equal(counts[:, 0] * side_counts[1], counts[:, 1] * side_counts[0]):
            keys = new_keys
    return keys
