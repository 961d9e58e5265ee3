"""The columns, roles and engine of a table in a file or a database.

Orange imports this module at start-up, so sqlglot and the engines are imported lazily.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

from Orange.data import Domain, Variable

from ..core.errors import DataError, validate_choice
from ..core.runtime.parallel import ProgressCallback, ignore_progress
from ..data.options import DataOptions
from ..data.repair_log import TITLE, Repair, RepairLog
from ..formatting.values import format_list, quote_name
from .column_types import COLUMN_ROLES, FEATURE, META, SKIP, TARGET, TEXT
from .engines.address import FILES, Address

if TYPE_CHECKING:
    from .columns import SourceColumn
    from .engines.base import Engine, RowKey

#: The maximum product of rows and used columns that is loaded without sampling: 80 MB as float64.
MAX_CELLS = 10_000_000


class ResultCache:
    """A thread-safe FIFO cache that computes each result once. Pickling drops its entries."""

    _MAX_ENTRIES = 4

    def __init__(self, results: dict[Hashable, Any] | None = None) -> None:
        self._results = results or {}
        self._lock = Lock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return ResultCache, ()

    def get_or_compute[T](
        self, key: Hashable, compute: Callable[[], T], progress: ProgressCallback
    ) -> T:
        """Return the result for `key`, calling `compute` on a cache miss.

        `progress` is polled while another thread holds the lock, so that it can cancel the wait.
        """
        while not self._lock.acquire(timeout=0.05):
            progress(0)
        try:
            if key not in self._results:
                recent_entries = list(self._results.items())[1 - self._MAX_ENTRIES :]
                self._results = dict([*recent_entries, (key, compute())])
            return self._results[key]
        finally:
            self._lock.release()


def is_title_skipped(address: Address, options: DataOptions) -> bool:
    """Return whether the lines above a header are left out. A database has none."""
    return address.source_type != FILES or (options.repair and TITLE not in options.keep_rows)


@dataclass(frozen=True, eq=False, repr=False)
class SourceSchema:
    """The part of a `Source` that queries need. Immutable and thread-safe.

    Attributes
    ----------
    address : Address
        The location of the table.
    columns : tuple of SourceColumn
        All columns, including the skipped ones.
    n_rows : int
        The number of rows when the column types were inferred.
    target : str or None
        The name of the target column.
    roles : mapping of str to str
        One of `COLUMN_ROLES` by column name. The default is `FEATURE`.
    seed : int
        The random seed for sampling.
    max_cells : int
        The maximum product of rows and used columns that is loaded without sampling.
    info_messages : tuple of str
        Messages for the user about how the data was parsed.
    options : DataOptions
        The repairs to make. Only `repair`, `read_as` and `keep_rows` apply.
    row_repairs : tuple of Repair
        The record of the rows that are left out.
    excluded_row_keys : tuple of int or str
        The engine's keys of the rows that are left out.
    """

    address: Address
    columns: tuple[SourceColumn, ...]
    n_rows: int
    target: str | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    seed: int = 0
    max_cells: int = MAX_CELLS
    info_messages: tuple[str, ...] = ()
    options: DataOptions = field(default_factory=DataOptions)
    row_repairs: tuple[Repair, ...] = ()
    excluded_row_keys: tuple[RowKey, ...] = ()
    _engine: ResultCache = field(default_factory=ResultCache)
    _tables: ResultCache = field(default_factory=ResultCache)

    def __repr__(self) -> str:
        return f"<Source {self.name!r}: {self.n_rows:,} rows, {len(self.columns)} columns>"

    @property
    def name(self) -> str:
        return self.address.name

    @property
    def engine(self) -> Engine:
        """The query engine for the rows that are data."""
        return self.get_unfiltered_engine().exclude_rows(self.excluded_row_keys)

    def get_unfiltered_engine(self, progress: ProgressCallback = ignore_progress) -> Engine:
        """Return the engine for all rows. After unpickling, it is reopened without a password."""
        from .engines.factory import create_engine

        skips_title = is_title_skipped(self.address, self.options)
        return self._engine.get_or_compute(
            skips_title, lambda: create_engine(self.address, None, progress, skips_title), progress
        )

    @property
    def repair_log(self) -> RepairLog:
        """The repairs and the open questions of the rows and of the used columns."""
        columns = self.used_columns
        return RepairLog(
            [*self.row_repairs, *(repair for column in columns for repair in column.repairs)],
            [column.question for column in columns if column.question],
        )

    @property
    def repairs(self) -> str:
        """The description of the repairs; empty if the data needed none."""
        return str(self.repair_log)

    def get_column(self, name: str) -> SourceColumn:
        """Return the column called `name`, or raise `DataError`."""
        for column in self.columns:
            if column.name == name:
                return column
        names = format_list([quote_name(column.name) for column in self.columns], 8)
        raise DataError(f"The data has no column {quote_name(name)}. It has {names}.")

    def get_role(self, column: SourceColumn) -> str:
        """Return `TARGET` or one of `COLUMN_ROLES`. A text column is never a feature."""
        if column.name == self.target:
            return TARGET
        role = self.roles.get(column.name, FEATURE)
        return META if role == FEATURE and column.type == TEXT else role

    @cached_property
    def domain(self) -> Domain:
        """The Orange domain of the used columns."""

        def get_variables(role: str) -> list[Variable]:
            return [column.variable for column in self.columns if self.get_role(column) == role]

        return Domain(get_variables(FEATURE), get_variables(TARGET), get_variables(META))

    @property
    def used_columns(self) -> list[SourceColumn]:
        """The columns that are not skipped."""
        return [column for column in self.columns if self.get_role(column) != SKIP]

    @property
    def fits(self) -> bool:
        """Whether the used columns have at most `max_cells` values, so that all rows are loaded."""
        return self.n_rows * len(self.used_columns) <= self.max_cells

    def with_target(self, name: str | None) -> Self:
        """Return a source with the target `name`. The previous target reverts to its role."""
        if name is not None and self.get_column(name).type == TEXT:
            reason = self.get_column(name).type_note or "It is text."
            raise DataError(
                f"{quote_name(name)} cannot be the target. {reason} "
                "Choose another, or change its type."
            )
        return self if name == self.target else replace(self, target=name)

    def with_roles(self, roles: Mapping[str, str]) -> Self:
        """Return a copy with `roles`, by column name, replacing all previous roles."""
        for name, role in roles.items():
            validate_choice(
                f"The role of {quote_name(self.get_column(name).name)}", role, COLUMN_ROLES
            )
        return replace(self, roles=dict(roles))

    def get_cached_rows[T](
        self, key: Hashable, load: Callable[[], T], progress: ProgressCallback
    ) -> T:
        """Return the result of `load`, which runs once per `key`, column set and seed."""
        column_names = tuple(column.name for column in self.used_columns)
        cache_key = (key, column_names, self.seed, self.max_cells)
        return self._tables.get_or_compute(cache_key, load, progress)
