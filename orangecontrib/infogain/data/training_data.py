"""The in-memory rows of a fit or a ranking, and exact counts over the data that they sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from Orange.data import Domain, Table, Variable

from ..core.binning.bins import Bins
from ..core.binning.counts import ContingencyTables
from ..core.ranking.variance import TargetMoments
from ..core.runtime.parallel import ProgressCallback
from ..core.tree.statistics import ClassCounts, NodeStatistics
from ..core.tree.structure import Tree
from .date_features import add_date_features
from .options import DataOptions
from .outliers import blank_reversing_outliers
from .provenance import has_provenance
from .repair_log import OUTLIERS
from .repairs import repair_table_once
from .target_restatements import exclude_target_restatements


class BinCounts(NamedTuple):
    """Counts per bin of every feature."""

    tables: ContingencyTables
    #: For a numeric target, the weight and the sum of the target per bin. None if they can be
    #: computed from the rows in memory.
    sums: ContingencyTables | None = None
    #: The sums for the shares of variance. None where `sums` is.
    moments: TargetMoments | None = None


class TreeCounts(NamedTuple):
    """The node statistics of a tree, computed over the full data."""

    full_statistics: NodeStatistics
    #: The statistics of the rows outside the training sample; None if there are none.
    held_out_statistics: NodeStatistics | None = None
    #: Per node, the absolute errors of the held-out rows against the input tree's predictions.
    #: None for classification, and if rows are distributed over several branches.
    absolute_errors: np.ndarray | None = None

    @property
    def reweighted_held_out_statistics(self) -> NodeStatistics | None:
        """`held_out_statistics`, rescaled to the class distribution of the full data.

        The training sample oversamples rare classes, which would bias the metrics.
        """
        if not isinstance(self.held_out_statistics, ClassCounts):
            return self.held_out_statistics
        full_totals = self.full_statistics.root_value
        held_out_totals = self.held_out_statistics.root_value
        inverse_fractions = full_totals / np.maximum(held_out_totals, 1)
        factors = inverse_fractions * held_out_totals.sum() / full_totals.sum()
        return ClassCounts.from_dense(self.held_out_statistics.to_dense() * factors)


class TrainingData(Protocol):
    """A table in memory that is either the full data or a sample of it."""

    @property
    def table(self) -> Table:
        """The rows in which cuts and models are searched."""

    @property
    def options(self) -> DataOptions:
        """How the rows and columns of `table` are to be interpreted."""

    @property
    def row_count(self) -> int:
        """The number of rows in the full data."""

    @property
    def is_sample(self) -> bool:
        """Whether the full data has rows that `table` lacks."""

    def count_bins(
        self,
        features: Sequence[Variable],
        class_var: Variable,
        bins: Bins,
        table_counts: ContingencyTables,
        progress: ProgressCallback,
    ) -> BinCounts:
        """Count the classes per bin in the full data; `table_counts` are those of `table`."""

    def count_tree(
        self, features: Sequence[Variable], target: Variable, tree: Tree, progress: ProgressCallback
    ) -> TreeCounts:
        """Compute the node statistics, in the full data, of a tree fitted to `table`."""


class TrainingDataProvider(Protocol):
    """Data that is not in memory, such as a file or a database table."""

    @property
    def domain(self) -> Domain:
        """The columns and their roles."""

    def load_training_data(self, options: DataOptions, progress: ProgressCallback) -> TrainingData:
        """Load all rows if they fit in memory, and otherwise a sample."""


@dataclass(frozen=True, eq=False)
class InMemoryData:
    """`TrainingData` whose table is the full data, so that nothing is counted again."""

    table: Table
    options: DataOptions
    is_sample = False

    @property
    def row_count(self) -> int:
        return len(self.table)

    def count_bins(
        self,
        features: Sequence[Variable],
        class_var: Variable,
        bins: Bins,
        table_counts: ContingencyTables,
        progress: ProgressCallback,
    ) -> BinCounts:
        return BinCounts(table_counts)

    def count_tree(
        self, features: Sequence[Variable], target: Variable, tree: Tree, progress: ProgressCallback
    ) -> TreeCounts:
        return TreeCounts(tree.statistics)


def adapt_features_to_target(data: Table, options: DataOptions) -> Table:
    """Return `data` without the restatements of its target, and with features of its dates."""
    return add_date_features(exclude_target_restatements(data, options), options)


def load_training_data(
    data: Table | TrainingDataProvider, options: DataOptions, progress: ProgressCallback
) -> TrainingData:
    """Repair and wrap a table, or load the training data of a provider."""
    if not isinstance(data, Table):
        return data.load_training_data(options, progress)
    table = repair_table_once(data, options)
    # A ranking has already done the rest, and further features would undo its selection.
    if options.repair and table.domain.class_var is not None and not has_provenance(table):
        if OUTLIERS not in options.keep_rows:
            table = blank_reversing_outliers(table)
        table = adapt_features_to_target(table, options)
    return InMemoryData(table, options)
