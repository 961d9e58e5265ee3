"""The entry point of greedy tree induction, for classification and regression."""

from typing import Any, NamedTuple

import numpy as np

from ...binning.bins import Bins
from ...binning.counts import build_contingency_tables, check_table_size
from ...data.dataset import Dataset
from ...runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ...runtime.ragged import compute_lengths
from ...stats.criteria import GINI, Criterion
from ..methods import CategoricalSplit, PruningStep, SplitScore, ThresholdRule, TreeParams
from ..size_path import BestFirstPath
from ..statistics import compute_scale
from ..structure import ManualSplit, NodeStatus, Tree
from . import j48
from .build_loop import BuildConfig
from .encoded_table import EncodedTable
from .parallel_builder import ParallelTreeBuilder, SubtreeBuilder, SubtreeRoot
from .partition import NodeSamples
from .prune import collapse_subtrees, prune_by_estimated_error
from .regression import RegressionTarget, build_rank_run
from .sorted_columns import StreamWidth, presort_columns
from .split_selection import CandidateScores, SelectionConfig, requires_significance
from .splitting import CandidateArrays, SplitConfig

#: Bounds on the elements that a thread reads before it reports progress, checks for cancellation
#: and submits subtrees to idle threads.
_MIN_BATCH_ELEMENTS = 1 << 17
_MAX_BATCH_ELEMENTS = 1 << 20
#: The budget for fractional rows allows at least this many samples per row, at any dataset size.
_MIN_SAMPLE_BUDGET_PER_ROW = 4


class SplitEvaluation(NamedTuple):
    """The best split of every column at one node, their scores, and the selection."""

    candidates: CandidateArrays
    candidate_scores: CandidateScores
    best_column: int  # a column index, or LEAF
    status: int  # a NodeStatus


class GreedyGrower:
    """Preprocesses a dataset once, and grows trees from all its rows or from those of one node.

    A `node_dataset` argument is `dataset` with the row weights of a node, as returned by
    `edit.get_node_dataset`.
    """

    def __init__(self, dataset: Dataset, params: TreeParams) -> None:
        method = params.method
        features = dataset.features
        self.dataset = dataset
        self.params = params
        self.method = method
        self.features = features
        # A tree makes many passes over the data, so it reaches the compilation threshold with
        # less data than a ranking does.
        self.job_size = (2 if dataset.is_small_dataset else 8) * features.n_elements
        n_categories = np.maximum(features.n_values, 0)
        check_table_size(features, np.arange(features.n_columns), n_categories, dataset.n_classes)
        self._table = EncodedTable.from_dataset(dataset)
        self._unencoded_columns = (self._table.encoded_index < 0).nonzero()[0]
        categorical_columns = self._unencoded_columns[~features.is_numeric[self._unencoded_columns]]
        if len(categorical_columns):
            # Called only for validation: it raises on an invalid category code.
            build_contingency_tables(dataset, Bins.from_features(features), categorical_columns)

        self.is_excluded = dataset.is_excluded
        self._selection_config = SelectionConfig.from_method(method, params.min_gain, dataset)
        max_count = min(dataset.total_weight, features.n_elements)
        min_row_weight = dataset.select_active_rows(dataset.weights).min()
        j48_thresholds = method.threshold_rule is ThresholdRule.J48
        min_gaps = j48.compute_min_gaps(dataset) if j48_thresholds else np.zeros(features.n_columns)
        compute_significance = requires_significance(method)
        self.split_config = SplitConfig(
            criterion=Criterion.from_max_count(max_count, method.criterion),
            min_weights=params.compute_min_branch_weights(min_row_weight),
            binary_categorical=method.categorical_split is CategoricalSplit.BINARY,
            j48_thresholds=j48_thresholds,
            compute_significance=compute_significance,
            skip_dominated=method.split_score is SplitScore.GAIN and not compute_significance,
            n_classes=dataset.n_classes,
            min_gaps=min_gaps,
            is_excluded=self.is_excluded,
        )
        self._regression_target = RegressionTarget(values=np.empty(0), scale=1.0)
        if dataset.target_values is not None:
            values = np.array(dataset.target_values, float)
            scale = compute_scale(values[dataset.row_indices])
            self._regression_target = RegressionTarget(values=values, scale=scale)
            self.split_config = self.split_config._replace(
                criterion=Criterion.from_max_count(0, GINI), n_classes=2
            )

    @property
    def min_leaf(self) -> float:
        """The minimum weight of each side of a binary split."""
        return self.split_config.min_weights.binary_branch

    def fit_size_path(self, progress: ProgressCallback = ignore_progress) -> BestFirstPath:
        """Fit a tree to all rows and return its best-first size path."""
        return BestFirstPath(self.fit(progress=progress), self.method.criterion)

    def fit(
        self,
        node_dataset: Dataset | None = None,
        depth: int = 0,
        progress: ProgressCallback = ignore_progress,
        prune: bool = True,
    ) -> Tree:
        """Grow the subtree of a node at `depth` that holds `node_dataset` (default: all rows).

        If `prune` is False, the method's `pruning_steps` are skipped.
        """
        node_dataset = node_dataset or self.dataset
        pruning_steps = self.method.pruning_steps if prune else ()
        growth_fraction = 0.8 if PruningStep.PESSIMISTIC in pruning_steps else 1.0
        growth_progress = scale_progress(progress, 0, growth_fraction)
        tree = self._grow_tree(node_dataset, self.params.depth_limit - depth, growth_progress)
        if PruningStep.COLLAPSE in pruning_steps:
            tree = collapse_subtrees(tree)
        if self.split_config.j48_thresholds:
            tree = j48.snap_thresholds_to_data(tree, self.dataset)
        if PruningStep.PESSIMISTIC in pruning_steps:
            pruning_progress = scale_progress(progress, growth_fraction, 1)
            tree = prune_by_estimated_error(
                tree, node_dataset, self._table, self.params.confidence, pruning_progress
            )
        return tree.renumber_nodes()

    def fit_stump(self, node_dataset: Dataset, split: ManualSplit) -> Tree:
        """Return the stump that applies `split`, or one leaf if `split` separates no rows."""
        values, _, _ = node_dataset.get_non_missing_samples(split.column)
        branches = values
        if self.features.is_numeric[split.column]:
            branches = values > split.threshold
        elif split.categories:
            branches = np.isin(values, split.categories)
        if not len(branches) or (branches == branches[0]).all():
            return self._grow_tree(node_dataset, 0, ignore_progress).renumber_nodes()
        no_columns = self._unencoded_columns[:0]
        builder = self._create_root_builder(node_dataset, no_columns, ignore_progress, max_depth=1)
        splits = builder.nodes.splits
        categories = np.unique(split.categories)
        splits.feature[0] = split.column
        splits.n_categories[0] = len(categories)
        splits.categories[: len(categories)] = categories
        if self.features.is_numeric[split.column]:
            splits.threshold[0] = split.threshold
        stump = ParallelTreeBuilder(builder, self.job_size).build_tree(ignore_progress)
        stump = stump.renumber_nodes()
        stump.status[stump.status == NodeStatus.MAX_DEPTH] = NodeStatus.UNEXPANDED
        return stump

    def evaluate_splits(
        self, node_dataset: Dataset, progress: ProgressCallback = ignore_progress
    ) -> SplitEvaluation:
        """Score the best split of every column on `node_dataset`, without growing a tree."""
        builder = self._create_root_builder(
            node_dataset,
            self._unencoded_columns,
            progress,
            split_config=self.split_config._replace(skip_dominated=False),
            evaluate_only=True,
        )
        builder.run_batch(self.job_size)
        return SplitEvaluation(
            candidates=builder.workspace.candidates,
            candidate_scores=builder.workspace.candidate_scores,
            best_column=builder.nodes.splits.feature.item(0),
            status=builder.nodes.status.item(0),
        )

    def _grow_tree(self, node_dataset: Dataset, max_depth: int, progress: ProgressCallback) -> Tree:
        sorted_columns = self._unencoded_columns[~self.is_excluded[self._unencoded_columns]]
        root_builder = self._create_root_builder(
            node_dataset, sorted_columns, scale_progress(progress, 0, 0.1), max_depth=max_depth
        )
        tree_builder = ParallelTreeBuilder(root_builder, self.job_size)
        return tree_builder.build_tree(scale_progress(progress, 0.1, 1))

    def _create_root_builder(
        self,
        node_dataset: Dataset,
        sorted_columns: np.ndarray,
        progress: ProgressCallback,
        **config_overrides: Any,
    ) -> SubtreeBuilder:
        """Presort `sorted_columns` and return a builder whose root holds `node_dataset`.

        `config_overrides` replace fields of the builder's `BuildConfig`.
        """
        features = self.features
        row_indices = node_dataset.row_indices
        samples = NodeSamples.from_dataset(node_dataset)
        is_regression = node_dataset.target_values is not None
        if is_regression:
            row_indices = row_indices.repeat(2)
            samples = NodeSamples(
                row_indices=row_indices,
                weights=node_dataset.weights[row_indices] / 2,
                labels=np.arange(len(row_indices)) % 2,
            )
        stream = presort_columns(features, sorted_columns, row_indices, progress)
        n_stream_columns = len(sorted_columns)
        if is_regression and self.split_config.compute_significance:
            target_values = self._regression_target.values[row_indices]
            stream.insert(0, build_rank_run(target_values, features.n_columns))
            n_stream_columns += 1
        # One extra entry per row, for the run of target ranks.
        entries_per_row = compute_lengths(features.matrix.row_offsets) + 1
        batch_elements = min(max(2 * features.n_elements, _MIN_BATCH_ELEMENTS), _MAX_BATCH_ELEMENTS)
        config = BuildConfig(
            table=self._table,
            regression_target=self._regression_target,
            stream_width=StreamWidth(n_columns=n_stream_columns, entries_per_row=entries_per_row),
            split_config=self.split_config,
            selection_config=self._selection_config,
            max_depth=0,
            evaluate_only=False,
            max_batch_elements=batch_elements,
        )
        elements_per_row = max(len(features.matrix.values) // features.n_rows, 4)
        max_samples = max(
            _MIN_SAMPLE_BUDGET_PER_ROW * len(row_indices),
            self.method.max_fractional_elements // elements_per_row,
        )
        root = SubtreeRoot(
            samples=samples,
            stream=stream,
            classes=np.arange(self.split_config.n_classes),
            depth=0,
            max_samples=max_samples,
        )
        return SubtreeBuilder(config._replace(**config_overrides), root)
