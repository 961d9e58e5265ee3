"""The training rows at one tree node, and the calculation steps for any split of them."""

from functools import cached_property
from typing import cast

import numpy as np

from ..core.data.dataset import Dataset
from ..core.tree.compact.grower import CompactGrower
from ..core.tree.edit import get_node_dataset
from ..core.tree.greedy.grower import GreedyGrower
from ..core.tree.greedy.prune import compute_normal_quantile, estimate_errors
from ..core.tree.statistics import RegressionStatistics
from ..core.tree.structure import NO_BRANCH, ManualSplit, NodeStatus, Tree
from ..formatting.values import format_score, quote_name
from ..tree.fit_result import FitResult
from ..tree.model import ID3Model
from ..tree.rules import RuleExtractor
from ..tree.training_metadata import TrainingMetadata
from .impurity_steps import ImpuritySteps
from .variance_steps import VarianceSteps, format_variance


class NodeContext:
    """One node of a fitted tree, with the data and parameters needed to explain it."""

    def __init__(self, fit_result: FitResult, model: ID3Model, node: int) -> None:
        self.model = model
        #: Has the statistics on which the arithmetic rests; `model.tree` describes the rows.
        self.tree = model.tree.fitted
        self.structure = fit_result.prepared.structure
        self.node = node
        self.tree_params = fit_result.tree_params
        # Each growth algorithm has its own explainer.
        self.grower = cast(GreedyGrower | CompactGrower, fit_result.grower)
        self.method = fit_result.grower.method
        self.attributes = fit_result.prepared.attributes
        self.is_regression = model.rule_extractor.is_regression
        #: The column that the node splits on, or LEAF.
        self.split_column = int(self.tree.splits.feature[node])
        self.status = NodeStatus(self.tree.status[node])
        self.is_manual_split = self.status == NodeStatus.MANUAL_SPLIT
        self.format_gain = format_variance if self.is_regression else format_score

    @cached_property
    def dataset(self) -> Dataset:
        """The training data, weighted by how much of each row reaches the node."""
        return get_node_dataset(self.tree, self.grower.dataset, self.node)

    @cached_property
    def has_fractional_rows(self) -> bool:
        """Whether a missing value at an ancestor's split sends only part of a row to the node."""
        is_weight_changed = self.dataset.weights != self.grower.dataset.weights
        return bool(is_weight_changed[self.dataset.row_indices].any())

    @property
    def variance(self) -> float:
        """The variance of a numeric target at the node, as the fit counts its rows."""
        return float(cast(RegressionStatistics, self.tree.statistics).variance[self.node])

    def quote_column_name(self, column: int) -> str:
        """Return the name of feature `column` in quotation marks."""
        return quote_name(self.attributes[column].name)

    def estimate_leaf_errors(self, tree: Tree, node: int) -> float:
        """Return C4.5's pessimistic error count for `node` as a leaf.

        `tree` is the model's tree, or a reconstruction of a pruned subtree.
        """
        confidence = self.tree_params.confidence
        quantile = compute_normal_quantile(confidence)
        return estimate_errors(tree.weight[node], tree.errors[node], confidence, quantile)

    @property
    def current_split(self) -> ManualSplit:
        """The split that the node has in the model's tree."""
        splits = self.tree.splits
        return ManualSplit(
            column=self.split_column,
            threshold=splits.threshold.item(self.node),
            categories=tuple(splits.get_categories(self.node).tolist()),
        )

    def build_stump(self, split: ManualSplit) -> tuple[Tree, int]:
        """Apply `split` to the rows that contribute to its gain.

        Returns
        -------
        tree : Tree
            A new stump, or the model's tree if it already has the required statistics.
        node : int
            Index of the node of `tree` that holds the split.
        """
        can_reuse_node = (
            self.split_column == split.column
            and self.tree.splits.missing_branch[self.node] != NO_BRANCH
        )
        # Splits are compared as text because a NaN threshold is not equal to itself.
        if can_reuse_node and str(split) == str(self.current_split):
            return self.tree, self.node
        dataset = self.dataset
        if self.method.distributes_missing:
            is_non_missing = ~np.isnan(dataset.features.get_column(split.column))
            dataset = dataset.replace_weights(dataset.weights * is_non_missing)
        if not len(dataset.row_indices):
            dataset = self.dataset
        return self.grower.fit_stump(dataset, split), 0

    def compute_split_steps(self, tree: Tree, node: int) -> ImpuritySteps | VarianceSteps | None:
        """Return the calculation steps for a result of `build_stump`, or None for a leaf."""
        if tree.is_leaf[node]:
            return None
        children = np.array(tree.get_children(node))
        rule_extractor = self.model.rule_extractor.literal
        if tree is not self.tree:
            metadata = TrainingMetadata.from_features(tree, self.dataset.features)
            rule_extractor = RuleExtractor(tree, rule_extractor.domain, metadata)
        group_names = [
            rule_extractor.get_edge_condition(child).format_edge_label()
            for child in children.tolist()
        ]
        feature_name = self.attributes[tree.splits.feature[node]].name
        if self.is_regression:
            nodes = np.append(node, children)
            statistics = cast(RegressionStatistics, tree.statistics).take_nodes(nodes)
            return VarianceSteps(statistics, group_names, feature_name)
        counts = tree.counts[children].toarray()
        class_names = self.model.target.values
        return ImpuritySteps(counts, group_names, class_names, feature_name, self.method.criterion)
