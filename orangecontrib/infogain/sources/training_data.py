"""`TrainingData` for a source that is too large to load."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from Orange.data import Domain, Table, Variable

from ..core.binning.bins import Bins
from ..core.binning.counts import ContingencyTables
from ..core.runtime.parallel import ProgressCallback
from ..core.tree.structure import Tree
from ..data.options import DataOptions
from ..data.training_data import BinCounts, TreeCounts
from . import counts, tree_statistics
from .schema import SourceSchema


@dataclass(frozen=True, eq=False)
class SampledSource:
    """Training data that is fitted on an in-memory sample and counted in the source's engine."""

    source: SourceSchema
    table: Table
    options: DataOptions
    is_sample = True

    @property
    def row_count(self) -> int:
        return self.source.n_rows

    def count_bins(
        self,
        features: Sequence[Variable],
        class_var: Variable,
        bins: Bins,
        table_counts: ContingencyTables,
        progress: ProgressCallback,
    ) -> BinCounts:
        """Count the classes per bin over all rows of the source; `table_counts` is unused."""
        exact_counts = counts.compute_exact_counts(self.source, features, bins, class_var, progress)
        if exact_counts.target_sums is None:
            return BinCounts(tables=exact_counts.tables)
        weights = exact_counts.target_sums.counts[:, 0]
        totals = exact_counts.target_sums.counts[:, 1] + exact_counts.center * weights
        sums = exact_counts.target_sums._replace(counts=np.column_stack([weights, totals]))
        return BinCounts(tables=exact_counts.tables, sums=sums, moments=exact_counts.moments)

    def count_tree(
        self, features: Sequence[Variable], target: Variable, tree: Tree, progress: ProgressCallback
    ) -> TreeCounts:
        """Compute the node statistics of `tree` over all rows, and over the held-out rows."""
        return tree_statistics.compute_tree_counts(
            self.source, tree, Domain(features, target), progress
        )
