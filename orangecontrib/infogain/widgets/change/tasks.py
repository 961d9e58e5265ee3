"""Background tasks of the What Changed widget."""

from typing import NamedTuple

from Orange.data import Table

from ...change.analysis import compare_sides
from ...change.comparison import (
    Comparison,
    ComparisonOptions,
    compare_joined_tables,
    resolve_comparison,
)
from ...change.result import ChangeResult
from ...change.sentences import build_change_notices
from ...change.two_tables import join_tables
from ...data.diagnostics import DataDiagnostics, build_integer_target_notices
from ...data.notices import Notice
from ...data.options import DataOptions
from ...data.targets import assign_target
from ...data.training_data import InMemoryData
from ...sources.source import Source
from ..common.input_data import InputData
from ..common.jobs import TaskState


class SelectedSides(NamedTuple):
    """The input with the selected target, and what is compared in it."""

    data: Table | Source
    comparison: Comparison


class ChangeState(NamedTuple):
    """A comparison's result, with what the widget says about its data."""

    change: ChangeResult
    diagnostics: DataDiagnostics
    notices: list[Notice]


def load_two_tables(
    before: Table | Source, after: Table, options: DataOptions, task_state: TaskState
) -> Table:
    """Return the repaired rows of both inputs in one table."""
    task_state.start_stage("Reading the columns")
    if isinstance(before, Source):
        before = before.load_full_table("Disconnect Later Data, and compare by a column.")
    return join_tables(before, after, options)


def select_sides(
    input_data: InputData, options: ComparisonOptions | None, task_state: TaskState
) -> SelectedSides:
    """Apply `options`, which is None if the table was joined from two."""
    task_state.start_stage("Finding the periods")
    table = assign_target(input_data.table, input_data.target)
    return SelectedSides(
        data=table if input_data.source is None else input_data.apply_target(),
        comparison=resolve_comparison(table, options) if options else compare_joined_tables(table),
    )


def compute_change_state(
    sides: SelectedSides, class_name: str | None, options: DataOptions, task_state: TaskState
) -> ChangeState:
    """Compare `sides`, and check their rows."""
    task_state.start_stage("Searching for segments")
    change = compare_sides(sides.data, sides.comparison, class_name, options, task_state)
    prepared = change.prepared
    _ = change.columns  # Evaluated here instead of on the GUI thread, since it calls kernels.
    diagnostics = DataDiagnostics.from_prepared(prepared, InMemoryData(prepared.data, options))
    diagnostics = diagnostics._replace(has_exact_counts=change.is_sample)
    diagnostics = diagnostics.with_structure(prepared.structure, task_state)
    notices = [
        *build_change_notices(change),
        *diagnostics.build_notices(),
        *build_integer_target_notices(prepared),
    ]
    return ChangeState(change=change, diagnostics=diagnostics, notices=notices)
