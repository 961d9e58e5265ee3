"""The result of fitting a tree, from which models of any size are built."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from Orange.data import Domain, Table

from ..core.evaluation.cross_validation import compute_metrics_from_statistics
from ..core.evaluation.metrics import Metrics
from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..core.tree.edit import TreeGrower
from ..core.tree.methods import TreeParams
from ..core.tree.predict import route_missing_to_heaviest
from ..core.tree.size_path import SizePath
from ..core.tree.structure import ProbabilityThreshold, Tree
from ..core.tree.summary import estimate_expected_values, has_fractional_rows, summarize_tree
from ..data.preparation import PreparedData
from ..data.training_data import TrainingData
from .model import ID3Model
from .rounding import round_thresholds
from .table_predictions import FittedTree
from .training_metadata import TrainingMetadata

_DUPLICATE_LEAKAGE_REASON = (
    "The data has copied rows, so those outside the sample are not unseen. Remove the copies; in a "
    "database, a SELECT DISTINCT query does that."
)
_GROUP_LEAKAGE_REASON = (
    "Several rows belong to one customer or the like, so those outside the sample are not unseen. "
    "Give Test Data of other customers, or use a query that leaves one row for each."
)
_TIME_LEAKAGE_REASON = (
    "The tree does clearly worse on later rows, and those outside the sample are from the same "
    "times. Give Test Data from a later period."
)


class FullDataStatistics(NamedTuple):
    """The result of counting a tree over all rows of its training data."""

    tree: Tree  # With the node statistics of all rows. `build_model` completes its summary.
    held_out_metrics: Metrics | None  # Of the tree fitted to the sample, on the other rows.
    source_metadata: TrainingMetadata | None = None  # None unless the tree was fitted to a sample.


@dataclass(frozen=True, eq=False)
class FitResult:
    """A fitted tree with the data and the grower that explaining and editing it require."""

    training_data: TrainingData
    prepared: PreparedData
    grower: TreeGrower
    size_path: SizePath
    tree_params: TreeParams  # Equal to the grower's parameters, except for the requested size.
    tree: Tree

    @property
    def original_data(self) -> Table:
        """The training table before any preprocessing."""
        return self.training_data.table

    def resize_tree(self, tree_params: TreeParams) -> "FitResult":
        """Return the result with the leaf count that `tree_params` request, without refitting."""
        tree_params = replace(
            tree_params.resolve_preset(self.prepared.dataset),
            extend_size_path=self.tree_params.extend_size_path,
        )
        if tree_params == self.tree_params:
            return self
        n_leaves = tree_params.select_leaf_count(self.size_path.best_size, self.size_path.max_size)
        return replace(self, tree_params=tree_params, tree=self.size_path.build_tree(n_leaves))

    def compute_full_statistics(
        self, tree: Tree, progress: ProgressCallback = ignore_progress
    ) -> FullDataStatistics:
        """Count `tree`, the fitted tree or an edited one, over all rows of the training data."""
        prepared = self.prepared
        if not self.training_data.is_sample:
            return FullDataStatistics(tree=tree, held_out_metrics=None)
        from .source_wording import build_source_metadata  # sqlglot is slow to import.

        tree = self.summarize_tree(self._round_thresholds(tree))
        counts = self.training_data.count_tree(
            prepared.attributes, prepared.class_var, tree, scale_progress(progress, 0, 0.5)
        )
        held_out_statistics = counts.reweighted_held_out_statistics
        metrics = None
        if held_out_statistics is not None:
            y = prepared.dataset.target[prepared.dataset.row_indices]
            baseline_error = float(np.abs(y - y.mean()).mean())
            metrics = compute_metrics_from_statistics(
                tree, held_out_statistics, counts.absolute_errors, baseline_error
            )
        if metrics is not None:
            metrics = replace(metrics, leakage_reason=self._get_sample_leakage_reason())
        full_tree = replace(tree, statistics=counts.full_statistics, summary=None)
        full_tree = self._summarize_full_tree(full_tree, tree, scale_progress(progress, 0, 0.5))
        source_metadata = build_source_metadata(
            self.training_data, prepared, full_tree, scale_progress(progress, 0.5, 1)
        )
        return FullDataStatistics(
            tree=full_tree, held_out_metrics=metrics, source_metadata=source_metadata
        )

    def _round_thresholds(self, tree: Tree) -> Tree:
        return round_thresholds(tree, self.prepared.dataset.features, self.prepared.attributes)

    def summarize_tree(self, tree: Tree) -> Tree:
        """Return `tree` with the pivot table statistics and intervals of the rows in memory."""
        structure = self.prepared.structure
        method = self.tree_params.method
        tree = summarize_tree(
            tree, self.prepared.dataset, structure.get_units(), method.counts_units
        )
        if drift := structure.get_level_drift():
            tree = replace(tree, summary=tree.node_summary._replace(level_forecast=drift.forecast))
        return estimate_expected_values(tree) if method.estimates_expected_values else tree

    def _summarize_full_tree(
        self, full_tree: Tree, sample_tree: Tree, progress: ProgressCallback
    ) -> Tree:
        """Summarize a tree that has the statistics of all rows, given its sample's summary."""
        prepared = self.prepared
        fitted_statistics = None
        if has_fractional_rows(full_tree, prepared.dataset):
            fitted_statistics = full_tree.statistics
            whole_row_counts = self.training_data.count_tree(
                prepared.attributes,
                prepared.class_var,
                route_missing_to_heaviest(full_tree),
                scale_progress(progress, 1, 1),
            )
            full_tree = replace(full_tree, statistics=whole_row_counts.full_statistics)
        effective_sizes = full_tree.weight
        if prepared.structure.get_units() is not None:
            # A source does not count its units, so only those in the sample are relied on.
            effective_sizes = sample_tree.node_summary.effective_sizes
        summary = sample_tree.node_summary._replace(
            row_counts=full_tree.weight,
            effective_sizes=np.maximum(effective_sizes, full_tree.weight > 0),
            weight_scale=1.0,
            fitted_statistics=fitted_statistics,
            expected_values=None,
        )
        full_tree = replace(full_tree, summary=summary)
        if self.tree_params.method.estimates_expected_values:
            return estimate_expected_values(full_tree)
        return full_tree

    def _get_sample_leakage_reason(self) -> str:
        structure = self.prepared.structure
        if units := structure.get_units():
            return _DUPLICATE_LEAKAGE_REASON if units.are_duplicates else _GROUP_LEAKAGE_REASON
        return _TIME_LEAKAGE_REASON if structure.get_drifting_column() else ""

    def build_model(
        self,
        name: str,
        tree: Tree | None = None,
        segment_names: dict[int, str] | None = None,
        source_metadata: TrainingMetadata | None = None,
    ) -> ID3Model:
        """Build the Orange model of `tree`, by default of the fitted tree.

        A tree of a sample gets the round thresholds that it prints. Any other keeps its method's.
        """
        domain = self.prepared.data.domain
        attributes = self.prepared.attributes
        # Drop the metas: Tree Viewer 3.40 crashes on some, and predictions do not need them.
        if domain.metas or domain.class_var is not self.prepared.class_var:
            domain = Domain(attributes, self.prepared.class_var)
        excluded_columns = self.prepared.dataset.is_excluded.nonzero()[0]
        tree = self.tree if tree is None else tree
        estimates_expected_values = self.tree_params.method.estimates_expected_values
        if source_metadata is None and self.training_data.is_sample:
            tree = self._round_thresholds(tree)
        if tree.summary is None and estimates_expected_values:
            tree = self.summarize_tree(tree)
        model = ID3Model(
            tree=tree,
            tree_params=self.tree_params,
            domain=domain,
            original_domain=self.original_data.domain,
            identifier_names=[attributes[column].name for column in excluded_columns],
            segment_names=segment_names,
        )
        if tree.summary is None:
            model.defer_summary(self.summarize_tree)
        model.name = name
        model.original_data = self.original_data
        model.source_metadata = source_metadata
        model.has_literal_wording = (
            self.prepared.dataset.is_small_dataset and not estimates_expected_values
        )
        return model

    def build_fitted_tree(
        self,
        name: str,
        statistics: FullDataStatistics,
        threshold: ProbabilityThreshold | None,
        segment_names: dict[int, str] | None = None,
    ) -> FittedTree:
        """Build the model of a tree that has been counted over all rows."""
        tree = statistics.tree.with_probability_threshold(threshold)
        return FittedTree(
            model=self.build_model(name, tree, segment_names, statistics.source_metadata),
            data_options=self.prepared.options,
            outside_sample_metrics=statistics.held_out_metrics,
        )
