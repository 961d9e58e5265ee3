"""Builders of the Orange tables that the widgets output."""

from collections.abc import Sequence

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table
from Orange.data.util import get_unique_names

from .tables import append_metas, build_table

_BOOLEAN_LABELS = ("No", "Yes")


def build_table_from_columns(
    name: str, feature_columns: dict[str, np.ndarray], text_columns: dict[str, Sequence[str]]
) -> Table:
    """Build a table with numeric or boolean `feature_columns`, and `text_columns` as metas."""
    features = [
        DiscreteVariable(title, _BOOLEAN_LABELS)
        if column.dtype == bool
        else ContinuousVariable(title)
        for title, column in feature_columns.items()
    ]
    domain = Domain(features, None, [StringVariable(title) for title in text_columns])
    metas = np.column_stack([np.asarray(column, object) for column in text_columns.values()])
    table = Table.from_numpy(domain, np.column_stack(list(feature_columns.values())), metas=metas)
    table.name = name
    return table


def build_annotated_table(data: Table, row_indices: np.ndarray) -> Table:
    """Return `data` with Orange's "Selected" column, which is "Yes" at `row_indices`.

    Orange's `create_annotated_table` would convert sparse data to dense.
    """
    domain = data.domain
    is_selected = np.zeros(len(data))
    is_selected[row_indices] = 1
    selected_variable = DiscreteVariable(get_unique_names(domain, "Selected"), _BOOLEAN_LABELS)
    if domain.class_vars:
        return append_metas(data, [selected_variable], [is_selected])
    new_domain = Domain(domain.attributes, selected_variable, domain.metas)
    return build_table(data, new_domain, data.X.copy(), is_selected, data.metas.copy())
