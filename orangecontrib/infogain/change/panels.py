"""Detects a panel: a table with one row per date for each store, product or other entity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from Orange.data import Variable

from ..core.change.moments import ComparedRows
from ..core.data.units import Units, build_unit_indices, estimate_intraclass_correlation

#: Fewer entities do not give a usable cluster-robust variance.
_MIN_ENTITIES = 10
#: The fraction of the pairs of an entity and a date that have a row.
_MIN_FILLED_FRACTION = 0.7


class Panel(NamedTuple):
    """The entities of a panel.

    Attributes
    ----------
    units : Units
        One for each entity.
    is_constant : ndarray of bool of shape (n_columns,)
        Whether a column has one value for each entity.
    """

    units: Units
    is_constant: np.ndarray


def find_panel(
    rows: ComparedRows, variables: Sequence[Variable], times: np.ndarray
) -> Panel | None:
    """Return the panel of the first categorical column that forms one with `times`, or None."""
    dataset = rows.dataset
    time_codes, distinct_times = pd.factorize(dataset.select_active_rows(times))
    min_count = len(time_codes) / len(distinct_times)
    if rows.units is not None or min_count < _MIN_ENTITIES:
        return None
    for column, variable in enumerate(variables):
        if not variable.is_discrete or len(variable.values) < min_count:
            continue
        codes = pd.factorize(dataset.features.get_column(column))[0]
        active_codes = dataset.select_active_rows(codes)
        if min_count < _MIN_FILLED_FRACTION * len(pd.unique(active_codes)):
            continue
        if len(pd.unique(active_codes * len(distinct_times) + time_codes)) == len(time_codes):
            return _build_panel(rows, build_unit_indices(codes, dataset))
    return None


def _build_panel(rows: ComparedRows, unit_indices: np.ndarray) -> Panel:
    dataset = rows.dataset
    correlation = estimate_intraclass_correlation(
        dataset.select_active_rows(rows.values),
        dataset.select_active_rows(unit_indices),
        is_regression=True,
    )
    columns = map(dataset.features.get_column, range(dataset.features.n_columns))
    is_constant = [
        np.array_equal(values, values[unit_indices], equal_nan=True) for values in columns
    ]
    return Panel(
        units=Units(unit_indices, correlation, are_duplicates=False),
        is_constant=np.array(is_constant, bool),
    )
