"""What makes the rows of a table dependent: duplicates, entities with several rows, and time."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

import numpy as np
from Orange.data import Table

from ..core.data.dataset import Dataset
from ..core.data.duplicate_rows import find_duplicate_rows
from ..core.data.entities import find_entities
from ..core.data.units import Units, build_unit_indices, estimate_intraclass_correlation
from ..core.evaluation.chronology import TimeComparison, compare_later_rows
from ..core.evaluation.level_drift import LevelDrift, estimate_level_drift
from ..core.runtime.parallel import ProgressCallback, ignore_progress
from .group_columns import (
    GroupColumn,
    find_equivalent_columns,
    is_calendar_part_name,
    is_driver_name,
)
from .options import AUTOMATIC, DataOptions
from .time_columns import TimeColumn, find_time_column


class RowGroups(NamedTuple):
    """The customers, or other entities, that have several rows.

    Attributes
    ----------
    units : Units
    group_count : int
        The number of entities.
    column_names : tuple of str
        The ID column or, if `is_inferred`, the columns on which an entity's rows agree.
    is_inferred : bool
    """

    units: Units
    group_count: int
    column_names: tuple[str, ...]
    is_inferred: bool


@dataclass(frozen=True, eq=False)
class RowStructure:
    """The dependence among the rows of `data`. Each part is computed once, on first use.

    Attributes
    ----------
    data : Table
    options : DataOptions
    dataset : Dataset
        The encoded `data`.
    target_values : ndarray of shape (n_rows,), or None
        The values of a quantitative target, even if `dataset` has it discretized.
    group_column : GroupColumn or None
    """

    data: Table
    options: DataOptions
    dataset: Dataset
    target_values: np.ndarray | None
    group_column: GroupColumn | None
    _cache: dict[str, Any] = field(default_factory=dict)

    def get_cached[T](self, key: str, compute: Callable[[], T]) -> T:
        """Return the result of `compute`, which is called only on the first use of `key`."""
        if key not in self._cache:
            self._cache[key] = compute()
        return cast(T, self._cache[key])

    def get_duplicate_rows(self, progress: ProgressCallback = ignore_progress) -> np.ndarray | None:
        """Return the result of `find_duplicate_rows`, whatever the options say."""
        dataset = self.dataset
        if self.target_values is not None and dataset.target_values is None:
            # Rows whose targets only share a bin are not duplicates.
            dataset = replace(dataset, target_values=self.target_values)
        return self.get_cached("duplicates", lambda: find_duplicate_rows(dataset, progress))

    def get_groups(self, progress: ProgressCallback = ignore_progress) -> RowGroups | None:
        """Return the entities that have several rows, or None if there are none."""
        return self.get_cached("groups", lambda: self._find_groups(progress))

    def get_units(self, progress: ProgressCallback = ignore_progress) -> Units | None:
        """Return the units that inference counts, or None if the rows are independent."""
        return self.get_cached("units", lambda: self._select_units(progress))

    def set_units(self, units: Units | None) -> None:
        """Use `units`, which were found before `data` lost the columns that revealed them."""
        self._cache["units"] = units

    def get_time_column(self) -> TimeColumn | None:
        """Return the column that orders the rows in time, if there is one."""
        return self.get_cached(
            "time",
            lambda: find_time_column(self.data, self.dataset, self.options, self.group_column),
        )

    def get_time_comparison(
        self, progress: ProgressCallback = ignore_progress
    ) -> TimeComparison | None:
        """Return the test on later rows, which fits several trees; None without a time column."""
        column = self.get_time_column()
        if column is None:
            return None
        units = self.get_units()
        return self.get_cached(
            "comparison", lambda: compare_later_rows(self.dataset, column.values, units, progress)
        )

    def get_drifting_column(
        self, progress: ProgressCallback = ignore_progress
    ) -> TimeColumn | None:
        """Return the time column if trees do clearly worse on later rows, and otherwise None."""
        comparison = self.get_time_comparison(progress)
        return self.get_time_column() if comparison and comparison.is_clearly_worse else None

    def get_level_drift(self) -> LevelDrift | None:
        """Return the result of `estimate_level_drift`, or None without a time column."""
        column = self.get_time_column()
        if column is None:
            return None
        units = self.get_units()
        return self.get_cached(
            "drift", lambda: estimate_level_drift(self.dataset, column.values, units)
        )

    def _select_units(self, progress: ProgressCallback) -> Units | None:
        groups = self.get_groups(progress)
        duplicates = None
        if self.options.duplicates == "once":
            duplicates = self.get_duplicate_rows(progress)
        if duplicates is None:
            return groups and groups.units
        # If all rows of each entity are identical, the duplicates are the coarser units.
        if groups is None or (duplicates == duplicates[groups.units.indices]).all():
            return Units(duplicates)
        return groups.units

    def _find_groups(self, progress: ProgressCallback) -> RowGroups | None:
        dataset = self.dataset
        is_regression = self.target_values is not None
        target = dataset.labels if self.target_values is None else self.target_values
        if self.group_column is not None:
            codes = self.group_column.codes
            names: tuple[str, ...] = (self.group_column.name,)
        elif self.options.group_column == AUTOMATIC:
            distinct_rows = dataset.drop_duplicate_rows(self.get_duplicate_rows(progress))
            is_calendar_part = [*map(is_calendar_part_name, dataset.features.names)]
            distinct_rows = replace(distinct_rows, ignored_columns=np.array(is_calendar_part, bool))
            entities = find_entities(distinct_rows, target, is_regression)
            if entities is None:
                return None
            codes = entities.codes
            equivalent_columns = find_equivalent_columns(self.data, codes)
            if any(is_driver_name(variable.name) for variable in equivalent_columns):
                return None  # The entities are stores or products, which new rows share.
            names = tuple(dataset.features.names[index] for index in entities.column_indices)
        else:
            return None
        indices = build_unit_indices(codes, dataset)
        rows = dataset.row_indices
        group_count = int(np.count_nonzero(indices[rows] == rows))
        if group_count == len(rows):
            return None
        correlation = estimate_intraclass_correlation(target[rows], indices[rows], is_regression)
        return RowGroups(
            units=Units(indices, correlation, are_duplicates=False),
            group_count=group_count,
            column_names=names,
            is_inferred=self.group_column is None,
        )
