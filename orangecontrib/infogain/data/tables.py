"""Conversion between Orange tables and the core's arrays."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.data import DiscreteVariable, Domain, Table, Variable

from ..core.data.dataset import NUMERIC, Features
from ..core.errors import DataError

#: The key in `Table.attributes` under which a sample stores the row count of its source.
SOURCE_ROW_COUNT_KEY = "Rows in the source"


def build_features(x: Any, variables: Sequence[Variable]) -> Features:
    """Wrap `x`, a dense or sparse matrix of shape (n_rows, len(variables)), as `Features`."""
    if x.shape[1] != len(variables):
        raise DataError(f"Give {len(variables)} columns, one for each feature, not {x.shape[1]}.")
    n_values = [
        len(variable.values) if isinstance(variable, DiscreteVariable) else NUMERIC
        for variable in variables
    ]
    return Features(x, n_values, [variable.name for variable in variables])


def compute_row_weights(
    data: Table, are_counts: bool, active_rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Return the number of cases that each row of `data` counts as.

    Importance weights are scaled to sum to Kish's effective sample size, so that significance
    tests, discretization and pruning do not overstate the evidence.

    Parameters
    ----------
    data : Table
    are_counts : bool
        Whether each unit of weight is one case. Counts with a mean below 1 are scaled to mean 1.
    active_rows : boolean ndarray of shape (n_rows,), or slice
        The rows from which the scale is computed.

    Returns
    -------
    ndarray of shape (n_rows,), dtype float64
    """
    if not data.has_weights():
        return np.ones(len(data))
    weights = np.array(data.W, float).ravel()
    if not ((weights >= 0) & (weights <= 1e100)).all():
        raise DataError(
            "Some row weights are negative, blank or beyond 1e100. Correct the weight column, "
            "or remove it."
        )
    active_weights = weights[active_rows]
    positive_weights = active_weights[active_weights > 0]
    if not len(positive_weights):
        raise DataError("Every row has weight 0. Give some rows a weight, or remove the weights.")
    if are_counts:
        unit_weight = positive_weights.mean()
        if unit_weight >= 1:
            return weights
    else:
        relative_weights = positive_weights / positive_weights.max()
        unit_weight = np.average(positive_weights, weights=relative_weights)
    scaled_weights = weights / unit_weight
    # Rounding makes equal weights exactly 1.
    return np.where(scaled_weights > 1e-3, np.round(scaled_weights, 13), scaled_weights)


@lru_cache(maxsize=8)
def draw_row_indices(row_count: int, sample_size: int) -> np.ndarray:
    """Return up to `sample_size` distinct row indices, sorted. They are the same on every call."""
    rng = np.random.default_rng(0)
    return np.sort(rng.choice(row_count, min(row_count, sample_size), replace=False))


def has_sampled_repeat(values: np.ndarray, sample_size: int) -> bool:
    """Return whether a sample of `sample_size` of `values` has two equal ones."""
    sample = values[draw_row_indices(len(values), sample_size)].tolist()
    return len(set(sample)) < len(sample)


def require_rows(data: Table) -> None:
    """Raise `DataError` if `data` has no rows."""
    if not len(data):
        raise DataError("The data has no rows. Check the file, or the filters that come before.")


def build_table(
    source: Table,
    domain: Domain,
    x: Any,
    y: np.ndarray,
    metas: Any,
    weights: np.ndarray | None = None,
) -> Table:
    """Build a table with new columns, and the row ids, name and attributes of `source`.

    `weights` default to those of `source`. This avoids `Table.from_numpy`, which replaces
    infinities with NaN in place, and `Table.transform`, which is slow on wide tables and can
    convert sparse ones to dense.
    """
    table = Table()
    with table.unlocked_reference():
        table.domain = domain
        table.X = x
        table.Y = y
        table.metas = metas
        table.W = source.W.copy() if weights is None else weights
    table.ids = source.ids.copy()
    table.name = source.name
    table.attributes = dict(source.attributes)
    return table


def select_features(data: Table, columns: np.ndarray) -> Table:
    """Return `data` with only the features at the indices `columns`, in that order."""
    domain = data.domain
    features = [domain.attributes[column] for column in columns.tolist()]
    new_domain = Domain(features, domain.class_vars, domain.metas)
    x = data.X.tocsr()[:, columns] if sp.issparse(data.X) else data.X.take(columns, axis=1)
    return build_table(data, new_domain, x, data.Y.copy(), data.metas.copy())


def append_columns(x: Any, columns: Sequence[np.ndarray]) -> Any:
    """Return the dense or sparse matrix `x` with the 1-D arrays `columns` appended."""
    if not len(columns):
        return x
    new_columns = np.column_stack(columns)
    if sp.issparse(x):
        return sp.hstack([x, sp.csr_matrix(new_columns)], format="csr")
    return np.hstack([x, new_columns])


def append_metas(
    data: Table, variables: Sequence[Variable], columns: Sequence[np.ndarray]
) -> Table:
    """Return a copy of `data` with the additional metas `variables`, filled from `columns`."""
    domain = data.domain
    new_domain = Domain(domain.attributes, domain.class_vars, (*domain.metas, *variables))
    metas = data.metas.toarray() if sp.issparse(data.metas) else data.metas
    metas = np.column_stack([metas.astype(object), *(column.astype(object) for column in columns)])
    return build_table(data, new_domain, data.X.copy(), data.Y.copy(), metas)
