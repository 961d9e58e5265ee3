"""The estimator that tests an edited or frozen tree on unseen rows.

Each fold keeps the user's splits and cuts, and the splits above them. It chooses every other
split anew from its own training rows, so that held-out rows have no part in those choices.
"""

import math
from dataclasses import dataclass, field
from typing import cast, override

import numpy as np

from ..core.data.dataset import Dataset, Features
from ..core.data.units import Units
from ..core.evaluation.metrics import get_auc_or_r2
from ..core.runtime.parallel import ProgressCallback, scale_progress
from ..core.tree.compact.grower import CompactGrower
from ..core.tree.edit import TreeGrower, expand_leaves
from ..core.tree.recount import count_in_splits, prune_empty_nodes
from ..core.tree.size_path import BestFirstPath, SizePath
from ..core.tree.structure import NodeStatus, Tree
from ..data.training_data import TrainingData
from ..evaluation.modes import EvaluationMode, EvaluationOptions
from ..evaluation.refitting import RefittedModels, refit_models
from .estimator import FoldTrees, TreeEstimator
from .fit_result import FitResult


class _SingleTreePath:
    """A `SizePath` that has only `tree`."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.best_size = self.max_size = int(tree.is_leaf.sum())

    def build_tree(self, n_leaves: int) -> Tree:
        return self._tree


class _SizedGrower:
    """A `TreeGrower` that grows subtrees of at most `leaf_count` leaves."""

    def __init__(self, grower: TreeGrower, leaf_count: int) -> None:
        self._grower = grower
        self._leaf_count = leaf_count
        self.dataset = grower.dataset

    def fit(self, node_dataset: Dataset, depth: int, progress: ProgressCallback) -> Tree:
        grower = self._grower
        size_path: SizePath
        if isinstance(grower, CompactGrower):
            size_path = grower.fit_size_path(node_dataset, depth, progress)
        else:
            subtree = grower.fit(node_dataset, depth, progress)
            size_path = BestFirstPath(subtree, grower.method.criterion)
        return size_path.build_tree(min(self._leaf_count, size_path.max_size))


def find_manual_nodes(tree: Tree) -> np.ndarray:
    """Return whether each node is a manual split or a manual cut."""
    return np.isin(tree.status, (NodeStatus.MANUAL_SPLIT, NodeStatus.MANUALLY_PRUNED))


@dataclass(frozen=True)
class EditedTreeEstimator(TreeEstimator):
    """Fits folds like `tree`, whose splits refer to the columns of `features`."""

    tree: Tree = field(kw_only=True)
    features: Features = field(kw_only=True)

    @override
    def fit_size_path(
        self,
        dataset: Dataset,
        units: Units | None,
        calendar_names: frozenset[str],
        progress: ProgressCallback,
    ) -> FoldTrees:
        grower, _ = self._grow_trees(dataset, units, calendar_names, progress)
        progress = scale_progress(progress, 1, 1)
        columns = self._map_split_columns(dataset.features)
        is_fixed = (self.tree.sum_subtrees(find_manual_nodes(self.tree)) > 0) & (columns >= 0)
        splits = self.tree.splits._replace(
            feature=columns, n_children=self.tree.splits.n_children * is_fixed
        )
        nodes = splits.compute_level_order()
        leaf_counts = self.tree.sum_subtrees(self.tree.is_leaf)[nodes].astype(int)
        status = np.where(is_fixed[nodes], NodeStatus.MANUAL_SPLIT, NodeStatus.UNEXPANDED)
        tree = count_in_splits(
            splits.take_nodes(nodes), status, np.zeros(len(nodes)), grower.dataset, progress
        )
        # Expanding a leaf renumbers only nodes with a higher index.
        is_grown = tree.is_leaf & (tree.weight > 0) & (leaf_counts > 1)
        for leaf in np.flatnonzero(is_grown)[::-1].tolist():
            sized_grower = cast(TreeGrower, _SizedGrower(grower, int(leaf_counts[leaf])))
            tree = expand_leaves(tree, sized_grower, leaf, progress)
        size_path = _SingleTreePath(prune_empty_nodes(tree))
        return FoldTrees(size_path=size_path, dataset=dataset, units=units)

    def _map_split_columns(self, fold_features: Features) -> np.ndarray:
        """Return each node's split column in `fold_features`; -1 if a preprocessor changed it."""
        fold_keys = zip(fold_features.names, fold_features.n_values, strict=True)
        column_by_key = {key: column for column, key in enumerate(fold_keys)}
        keys = zip(self.features.names, self.features.n_values, strict=True)
        # A leaf has the feature index -1, which selects the appended entry.
        columns = np.array([*(column_by_key.get(key, -1) for key in keys), -1], np.int32)
        return np.asarray(columns[self.tree.splits.feature])


def adapt_estimator(estimator: TreeEstimator, fit_result: FitResult, tree: Tree) -> TreeEstimator:
    """Return the estimator that tests `tree`, an edited or frozen tree of `fit_result`."""
    if len(tree) == len(fit_result.tree) and not find_manual_nodes(tree).any():
        return estimator  # The tree was only frozen, which must not change its metrics.
    return EditedTreeEstimator(
        tree_params=estimator.tree_params,
        preprocessors=estimator.preprocessors,
        threshold=estimator.threshold,
        tree=tree,
        features=fit_result.prepared.dataset.features,
    )


def refit_trees(
    mode: EvaluationMode,
    training_data: TrainingData,
    estimator: TreeEstimator,
    options: EvaluationOptions,
    progress: ProgressCallback,
    may_overlap: bool = False,
) -> RefittedModels:
    """Fit the trees of every fold of `mode`.

    With `may_overlap`, held-out rows may have helped to choose the frozen splits of `estimator`,
    which would bias the metrics. Refitted trees are then returned if they score lower.
    """
    candidates = [estimator]
    if may_overlap:
        candidates.append(TreeEstimator(estimator.tree_params, estimator.preprocessors))
    fold_models = [
        refit_models(mode, training_data, candidate, options, progress).materialize_folds()
        for candidate in candidates
    ]

    def compute_score(models: RefittedModels) -> float:
        metrics = models.compute_metrics(estimator)
        return math.nan if metrics is None else get_auc_or_r2(metrics)

    return min(fold_models, key=compute_score) if may_overlap else fold_models[0]
