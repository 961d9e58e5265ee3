"""The background tasks of the Data Source widget. They do not use Qt."""

from collections.abc import Mapping
from typing import NamedTuple

from Orange.data import Table

from ...data.options import DataOptions
from ...sources.column_types import COLUMN_ROLES, COLUMN_TYPES, TEXT
from ...sources.engines.address import POSTGRES, Address
from ...sources.source import Source
from ..common.jobs import TaskState
from .passwords import load_password, store_password


class ColumnOverrides(NamedTuple):
    """The user's types, roles, target and choice of repairs, by column name.

    They may come from a saved workflow, and refer to columns that no longer exist.
    """

    types: Mapping[str, str]
    roles: Mapping[str, str]
    target: str
    options: DataOptions


class OpenResult(NamedTuple):
    """An opened source, its rows or a uniform sample of them, and warnings to display."""

    source: Source
    table: Table
    warnings: tuple[str, ...] = ()


def open_and_load_source(
    address: Address, password: str, overrides: ColumnOverrides, task_state: TaskState
) -> OpenResult:
    """Open `address`, apply `overrides` and load the rows.

    For PostgreSQL, an empty `password` is replaced by the stored one. A password is stored only
    after the connection has succeeded.
    """
    from ...sources.loader import open_address  # The engines are slow to import.

    task_state.start_stage("Looking through the columns…")
    uses_password = address.source_type == POSTGRES
    effective_password = (password or load_password(address.location)) if uses_password else None
    source = open_address(
        address, effective_password, _get_valid_types(overrides), task_state, overrides.options
    )
    warnings = store_password(address.location, effective_password) if effective_password else []
    return apply_roles_and_load(source, overrides, task_state)._replace(warnings=tuple(warnings))


def apply_types_and_load(
    source: Source, overrides: ColumnOverrides, task_state: TaskState
) -> OpenResult:
    """Infer the column types again with `overrides`, then apply the roles and load the rows."""
    task_state.start_stage("Looking through the columns…")
    retyped_source = source.with_types(_get_valid_types(overrides), task_state, overrides.options)
    return apply_roles_and_load(retyped_source, overrides, task_state)


def apply_roles_and_load(
    source: Source, overrides: ColumnOverrides, task_state: TaskState
) -> OpenResult:
    """Apply the roles and the target, publish the source as a partial result, and load the rows."""
    types = {column.name: column.type for column in source.columns}
    roles = {
        name: role
        for name, role in overrides.roles.items()
        if name in types and role in COLUMN_ROLES
    }
    is_valid_target = types.get(overrides.target, TEXT) != TEXT
    source = source.with_roles(roles).with_target(overrides.target if is_valid_target else None)
    task_state.publish_partial_result(source)
    task_state.start_stage("Loading the rows…" if source.fits else "Drawing a sample…")
    return OpenResult(source=source, table=source.table(task_state))


def _get_valid_types(overrides: ColumnOverrides) -> dict[str, str]:
    return {
        name: column_type
        for name, column_type in overrides.types.items()
        if column_type in COLUMN_TYPES
    }
