"""The input of a supervised widget: a table or a source, and the selected target."""

from html import escape
from typing import NamedTuple

from Orange.data import Table, Variable
from orangewidget.utils.signals import PartialSummary, summarize

from ...core.errors import DataError
from ...data.import_checks import describe_unsplit_rows, describe_wrong_sheet
from ...data.options import DataOptions
from ...data.repairs import repair_table
from ...data.targets import assign_target
from ...data.training_data import TrainingData, load_training_data
from ...formatting.values import format_count
from ...sources.source import Source
from .jobs import TaskState


class InputData(NamedTuple):
    """A widget's input data and selected target.

    Attributes
    ----------
    table : Table
        The input table or, for a source that is too large to load, its uniform sample.
    target : Variable or None
        The target selected in the widget.
    source : Source or None
        The source, only if it is too large to load.
    """

    table: Table
    target: Variable | None
    source: Source | None

    @property
    def uses_domain_target(self) -> bool:
        """Whether `target` is the class variable of the table's domain."""
        return self.target is self.table.domain.class_var

    def apply_target(self) -> Table | Source:
        """Return the source, or the table if there is none, with `target` as its target."""
        if self.source is None:
            return assign_target(self.table, self.target)
        return self.source.with_target(getattr(self.target, "name", None))

    def load_training_data(self, options: DataOptions, task_state: TaskState) -> TrainingData:
        """Return the training data, which is a sample if the source is too large to load."""
        task_state.start_stage("Drawing a sample")
        return load_training_data(self.apply_target(), options, task_state)

    def load_output_table(self, task_state: TaskState) -> Table:
        """Return the table from which the outputs are built, with the selected target."""
        data = self.apply_target()
        return data if isinstance(data, Table) else data.table(task_state)


def load_table(data: Table | Source, options: DataOptions, task_state: TaskState) -> Table:
    """Return the repaired table or, for a source that is too large to load, its uniform sample."""
    table = data if isinstance(data, Table) else data.table(task_state)
    task_state.start_stage("Reading the columns")
    if len(table.domain.variables) < 2 and (message := describe_unsplit_rows(table)):
        raise DataError(message)
    table = repair_table(table, options)
    is_unusable = len(table.domain.variables) < 2 or not len(table)
    if is_unusable and (message := describe_wrong_sheet(table)):
        raise DataError(message)
    return table


def format_source_size(source: Source) -> str:
    """Format the row and column counts of `source`, as in "14 rows and 5 columns"."""
    return f"{format_count(source.n_rows, 'row')} and {format_count(len(source.columns), 'column')}"


@summarize.register
def _summarize_source(source: Source) -> PartialSummary:
    """Summarize a `Source` for the status bar. Orange looks this up at widget class creation."""
    return PartialSummary(source.n_rows, escape(f"{source.name}: {format_source_size(source)}"))


def format_preliminary_summary(training_data: TrainingData) -> str:
    """Format the summary that is shown until the exact counts of a source are available."""
    return (
        f"A first answer, from a sample of {len(training_data.table):,} rows. "
        f"Counting all {training_data.row_count:,}…"
    )
