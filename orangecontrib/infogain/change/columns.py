"""The columns that cannot explain a difference, and how each column's distribution moved."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from Orange.data import Variable

from ..core.binning.bins import Bins
from ..core.binning.counts import build_contingency_tables
from ..core.change.encoding import find_round_bins
from ..core.change.moments import ComparedRows
from ..core.change.targets import SearchRows
from ..core.data.dataset import Dataset, Features
from ..core.data.units import compute_design_effects
from ..core.evaluation.drift import ColumnDrift
from ..core.ranking.scoring import ScoringOptions, score_features
from ..core.ranking.target_leakage import detect_target_leakage
from ..core.runtime.parallel import ProgressCallback
from ..data.binned_variables import get_bin_labels
from ..data.date_variables import SECONDS_PER_DAY, has_calendar_date
from ..data.preparation import PreparedData
from ..data.tables import draw_row_indices
from ..data.time_columns import find_time_proxies
from ..formatting.ordinal import find_label_ranks
from ..formatting.values import MISSING_LABEL, is_date

#: A column restates the side if it gives this fraction of the side's entropy, beyond chance.
_MIN_RESTATING_GAIN = 0.8
#: A date restates the side if its distributions are at least this far apart.
_MIN_RESTATING_DATE_DISTANCE = 0.5
_MAX_LEAKAGE_ROWS = 5_000
#: In a column with more categories, a value on one side only must be unlikely by chance.
_MAX_FULLY_LISTED_VALUES = 12
#: The number of rows that such a value would have on the other side, at the same frequency.
_MIN_EXPECTED_ROWS = 10
#: The same, for a value of a column with few categories.
_MIN_LISTED_EXPECTED_ROWS = 2


class OneSidedValues(NamedTuple):
    """The values of a column that only one side has, in their order or by frequency."""

    column_name: str
    side: int
    labels: list[str]


def find_variable_bins(
    features: Features, variables: Sequence[Variable], quantiles: np.ndarray
) -> Bins:
    """Cut the numeric columns at round numbers, and dates at whole days."""
    units = [SECONDS_PER_DAY if has_calendar_date(item) else 1 for item in variables]
    return find_round_bins(features, quantiles, np.array(units, float))


def get_group_labels(variable: Variable, bins: Bins, column: int) -> list[str]:
    """Return the label of each row of the contingency table of `column`."""
    return [*get_bin_labels(variable, bins, column), MISSING_LABEL]


def measure_drift(rows: ComparedRows, bins: Bins, progress: ProgressCallback) -> ColumnDrift:
    """Count both sides in `bins`. The rows of a unit count as one piece of evidence."""
    dataset = replace(rows.dataset.replace_labels(rows.sides, 2), target_values=None)
    tables = build_contingency_tables(dataset, bins, progress=progress)
    if rows.units is None:
        return ColumnDrift(bins=bins, tables=tables, evidence_tables=tables)
    design_effects = compute_design_effects(dataset, rows.units._replace(correlation=1.0))
    evidence = dataset.replace_weights(dataset.weights / design_effects)
    evidence_tables = build_contingency_tables(evidence, bins, progress=progress)
    return ColumnDrift(bins=bins, tables=tables, evidence_tables=evidence_tables)


def find_restating_columns(
    sample: SearchRows, variables: Sequence[Variable], bins: Bins
) -> np.ndarray:
    """Return a mask of the columns from which the side of nearly every row can be read."""
    dataset = Dataset(
        features=sample.features, labels=sample.sides, weights=sample.weights, n_classes=2
    )
    tables = build_contingency_tables(dataset, bins)
    drift = ColumnDrift(bins=bins, tables=tables, evidence_tables=tables)
    measures = drift.measures
    is_restating = measures.info_gain - measures.null_gain >= _MIN_RESTATING_GAIN * (
        measures.class_entropy - measures.null_gain
    )
    are_dates = np.array([is_date(variable) for variable in variables], bool)
    is_restating |= are_dates & (drift.distances >= _MIN_RESTATING_DATE_DISTANCE)
    return is_restating & drift.is_significant


def find_calendar_columns(rows: ComparedRows, times: np.ndarray) -> np.ndarray:
    """Return a mask of the columns that count the time within each period, like a week number."""
    before, after = (
        find_time_proxies(times, rows.dataset.replace_weights(rows.weights * (rows.sides == side)))
        for side in (0, 1)
    )
    return before & after


def find_outcome_columns(prepared: PreparedData, sample: SearchRows) -> np.ndarray:
    """Return a mask of the columns that restate a categorical target.

    A numeric target may well follow from one column, as a price does from the product.
    """
    dataset = prepared.dataset
    if prepared.target_values is not None or not dataset.features.n_columns:
        return np.zeros(dataset.features.n_columns, bool)
    indices = draw_row_indices(len(sample.row_indices), _MAX_LEAKAGE_ROWS)
    subset = dataset.take_rows(sample.row_indices[indices], sample.weights[indices])
    return detect_target_leakage(score_features(subset, ScoringOptions()))


def find_one_sided_values(
    drift: ColumnDrift, variables: Sequence[Variable], columns: np.ndarray
) -> list[OneSidedValues]:
    """Return the categories, and the blanks, of `columns` that occur on one side only."""
    results = []
    for column in columns.tolist():
        variable = variables[column]
        fractions = drift.fractions.get_table(column)
        side_sizes = drift.evidence_tables.get_table(column).sum(axis=0)
        expected_counts = fractions * side_sizes[::-1]
        is_unlikely = expected_counts >= _MIN_EXPECTED_ROWS
        is_listed = np.zeros(len(fractions), bool)
        is_repeated = drift.tables.get_table(column).sum(axis=1) != 1
        if variable.is_discrete:
            is_expected = is_repeated & (expected_counts.max(axis=1) >= _MIN_LISTED_EXPECTED_ROWS)
            is_listed[:-1] = is_expected[:-1] & (len(variable.values) <= _MAX_FULLY_LISTED_VALUES)
        else:
            is_unlikely[:-1] = False  # A range of numbers is not a value.
        for side in (1, 0):
            is_one_sided = (fractions[:, side] > 0) & (fractions[:, 1 - side] == 0)
            indices = np.flatnonzero(is_one_sided & (is_listed | is_unlikely[:, side]))
            if len(indices):
                labels = get_group_labels(variable, drift.bins, column)
                keys = -fractions[:, side]
                if ranks := variable.is_discrete and find_label_ranks(variable.values):
                    keys = np.append(ranks, len(ranks))
                indices = indices[np.argsort(keys[indices], kind="stable")]
                results.append(
                    OneSidedValues(
                        column_name=variable.name, side=side, labels=[labels[i] for i in indices]
                    )
                )
    return results
