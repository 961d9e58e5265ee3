"""The rows that are searched, and the targets for which a regression tree finds segments."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..data.dataset import Features
from ..data.units import compute_design_effects
from .encoding import EncodedColumns
from .moments import ComparedRows

#: The search takes a sample of a larger side. The tests and the figures count every row.
MAX_SEARCH_ROWS_PER_SIDE = 60_000
#: A wide table has a smaller sample, of this many elements per side but not below the row limit.
_MAX_SEARCH_ELEMENTS_PER_SIDE = 5_000_000
_MIN_SEARCH_ROWS_PER_SIDE = 2_000
#: The search clips this fraction of each tail of the nonzero values, so that none decides a split.
_CLIPPED_FRACTION = 0.005
#: A column is searched for a mix effect if its relation to the outcome has a lower p-value.
_MAX_RELATED_P_VALUE = 0.001


class SearchRows(NamedTuple):
    """A sample of the active rows, with weights that count independent units."""

    row_indices: np.ndarray
    features: Features
    sides: np.ndarray
    values: np.ndarray
    weights: np.ndarray

    @property
    def side_fractions(self) -> np.ndarray:
        return np.bincount(self.sides, self.weights, 2) / self.weights.sum()

    @property
    def side_means(self) -> np.ndarray:
        totals = np.bincount(self.sides, self.weights * self.values, 2)
        return totals / np.bincount(self.sides, self.weights, 2)

    @property
    def side_factors(self) -> np.ndarray:
        """Per row, the factor that turns a sum over rows into a difference between side means."""
        return (np.array([-1, 1]) / self.side_fractions)[self.sides]

    def compute_contributions(self) -> np.ndarray:
        """Return the target whose sum over a segment is proportional to its contribution."""
        return self.side_factors * (self.values - self.side_means.mean())

    def compute_deviations(self) -> np.ndarray:
        """Return each row's outcome minus the mean of its side."""
        return self.values - self.side_means[self.sides]


def draw_search_rows(rows: ComparedRows) -> SearchRows:
    """Return all active rows or, of a large side, the same sample on every call."""
    dataset = rows.dataset
    features = dataset.features
    max_rows = np.clip(
        _MAX_SEARCH_ELEMENTS_PER_SIDE // max(features.n_columns, 1),
        _MIN_SEARCH_ROWS_PER_SIDE,
        MAX_SEARCH_ROWS_PER_SIDE,
    )
    is_drawn = dataset.labels >= 0
    rng = np.random.default_rng(0)
    for side in (0, 1):
        side_rows = np.flatnonzero(is_drawn & (rows.sides == side))
        if len(side_rows) > max_rows:
            is_drawn[side_rows] = rng.random(len(side_rows)) < max_rows / len(side_rows)
    row_indices = np.flatnonzero(is_drawn)
    weights = rows.weights / compute_design_effects(dataset, rows.units)
    return SearchRows(
        row_indices=row_indices,
        features=features if is_drawn.all() else features.take_rows(row_indices),
        sides=rows.sides[row_indices],
        values=_clip_tails(rows.values[row_indices]),
        weights=weights[row_indices],
    )


def _clip_tails(values: np.ndarray) -> np.ndarray:
    """Clip `values` to quantiles of those that differ from the median, and to the median."""
    median = np.median(values)
    others = values[values != median]
    if not len(others):
        return values
    low, high = np.quantile(others, [_CLIPPED_FRACTION, 1 - _CLIPPED_FRACTION])
    return np.clip(values, min(low, median), max(high, median))


def find_related_columns(rows: SearchRows, encoded: EncodedColumns) -> np.ndarray:
    """Return a mask of the encoded columns with which the outcome varies within the sides."""
    deviations = rows.compute_deviations()
    variance = np.average(deviations**2, weights=rows.weights) or np.inf
    between_squares = [
        encoded.compute_code_scores(index, deviations, rows.weights).sum()
        for index in range(len(encoded.columns))
    ]
    p_values = special.chdtrc(encoded.value_counts - 1, np.divide(between_squares, variance))
    return p_values < _MAX_RELATED_P_VALUE
