"""The fitted tree, stored as flat arrays with one entry per node.

Node 0 is the root. Nodes are numbered in level order, and a node's children are consecutive.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np
import scipy.sparse as sp

from ..data.dataset import find_lower_bound
from ..runtime.kernels import Kernel, jitable_inline, unsigned
from ..runtime.ragged import compute_offsets, concatenate_ranges, reduce_segments
from ..stats.measures import WEKA_EPSILON
from .node_summary import NodeSummary
from .statistics import ClassCounts, NodeStatistics

#: The value of `Splits.feature` at a leaf.
LEAF = -1
#: Returned by `select_branch` for a missing or unknown value that has no branch assigned.
NO_BRANCH = -1
#: The number of category codes that fit in an element of `Tree.category_bitsets`.
MAX_BITSET_CATEGORIES = 62


class NodeStatus(IntEnum):
    """The reason that a node is a split or a leaf. Saved models store the values: keep them."""

    SPLIT = 0
    PURE = 1
    EMPTY = 2
    MIN_SAMPLES = 3
    MAX_DEPTH = 4
    NO_VALID_SPLIT = 5
    NO_GAIN = 6
    BELOW_MIN_GAIN = 7
    NOT_SIGNIFICANT = 8
    COLLAPSED = 9
    PRUNED = 10
    MANUALLY_PRUNED = 11
    UNEXPANDED = 12
    MANUAL_SPLIT = 13
    RAISED = 14
    NO_MDL_GAIN = 15
    MAX_LEAVES = 16


#: The statuses of leaves that come from an edit rather than from the method's stopping rules.
EXPANDABLE_STATUSES = (NodeStatus.UNEXPANDED, NodeStatus.MANUALLY_PRUNED)


class Splits(NamedTuple):
    """The split and the child links of each node.

    There are three types of split. With a threshold, branch 0 is `<=` and branch 1 is `>`. With
    categories, branch 0 takes those values and branch 1 all others. With neither, the split is
    multiway and a value's code is its branch index. An infinite threshold, on a numeric or a
    categorical column, separates only the missing values.

    Attributes
    ----------
    feature : ndarray of shape (n_nodes,), dtype int32
        The column index, or `LEAF`.
    threshold : ndarray of shape (n_nodes,), dtype float64
        NaN unless the node has a threshold split.
    first_child, n_children : ndarray of shape (n_nodes,), dtype int32
        The range of the node's children.
    category_start, n_categories : ndarray of shape (n_nodes,), dtype int32
        The node's range in `categories`.
    missing_branch : ndarray of shape (n_nodes,), dtype int32
        The branch of missing values, or `NO_BRANCH` if they are distributed over all branches.
    categories : ndarray of shape (n_entries,), dtype int32
        The category codes of all nodes, ascending within a node.
    """

    feature: np.ndarray
    threshold: np.ndarray
    first_child: np.ndarray
    n_children: np.ndarray
    category_start: np.ndarray
    n_categories: np.ndarray
    missing_branch: np.ndarray
    categories: np.ndarray

    @classmethod
    def create_leaves(cls, n_nodes: int) -> "Splits":
        """Return `n_nodes` unlinked leaves."""
        first_child, n_children, category_start, n_categories = np.zeros((4, n_nodes), np.int32)
        return cls(
            feature=np.full(n_nodes, LEAF, np.int32),
            threshold=np.full(n_nodes, np.nan),
            first_child=first_child,
            n_children=n_children,
            category_start=category_start,
            n_categories=n_categories,
            missing_branch=np.full(n_nodes, NO_BRANCH, np.int32),
            categories=np.empty(0, np.int32),
        )

    def copy(self) -> "Splits":
        """Return a deep copy."""
        return Splits._make(array.copy() for array in self)

    def get_node_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that have one entry per node, by field name."""
        arrays = self._asdict()
        del arrays["categories"]
        return arrays

    def compute_level_order(self) -> np.ndarray:
        """Return the nodes that are reachable from the root, in level order."""
        order = np.zeros(len(self.feature), np.int64)
        n_nodes = _fill_level_order(self.first_child, self.n_children, order, job_size=len(order))
        return order[:n_nodes]

    def take_nodes(self, nodes: np.ndarray) -> "Splits":
        """Return `nodes`, a result of `compute_level_order`, renumbered from 0.

        A node without children becomes a leaf.
        """
        n_children = self.n_children[nodes]
        is_split = n_children > 0
        n_categories = self.n_categories[nodes] * is_split
        category_indices: np.ndarray | list[int] = []
        if len(self.categories):
            category_indices = concatenate_ranges(self.category_start[nodes], n_categories)
        return Splits(
            feature=np.where(is_split, self.feature[nodes], np.int32(LEAF)),
            threshold=np.where(is_split, self.threshold[nodes], np.nan),
            first_child=n_children.cumsum(dtype=np.int32) - n_children + 1,
            n_children=n_children,
            category_start=n_categories.cumsum(dtype=np.int32) - n_categories,
            n_categories=n_categories,
            missing_branch=self.missing_branch[nodes],
            categories=self.categories[category_indices],
        )

    def get_categories(self, node: int) -> np.ndarray:
        """Return the category codes that take branch 0 of `node`."""
        return self.categories[self.category_start[node] :][: self.n_categories[node]]

    def is_multiway(self, node: int) -> bool:
        """Return whether the split at `node` has one branch per value."""
        return bool(np.isnan(self.threshold[node]) and not self.n_categories[node])


@Kernel
def _fill_level_order(first_child: np.ndarray, n_children: np.ndarray, order: np.ndarray) -> int:
    """Traverse breadth first with `order` as the queue, and return the number of nodes visited."""
    head = 0
    length = 1
    while head < length:
        for branch in range(n_children[order[head]]):
            order[length] = first_child[order[head]] + branch
            length += 1
        head += 1
    return length


@Kernel
def _add_to_parents(first_child: np.ndarray, n_children: np.ndarray, sums: np.ndarray) -> None:
    for node in range(len(sums) - 1, -1, -1):
        children_sum = 0.0
        for branch in range(n_children[node]):
            children_sum += sums[first_child[node] + branch]
        sums[node] += children_sum


class ManualSplit(NamedTuple):
    """A split specified by the user. An omitted condition means the best one for `column`."""

    column: int
    threshold: float = np.nan
    categories: tuple[int, ...] = ()  # the codes on one side of a binary split


class ProbabilityThreshold(NamedTuple):
    """A rule that predicts `target_class` exactly when its probability is `>= probability`."""

    target_class: int
    probability: float

    def predict_labels(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the class index for each row of `probabilities`, shape (n_rows, n_classes)."""
        other_probabilities = probabilities.copy()
        other_probabilities[:, self.target_class] = -1
        max_probabilities = other_probabilities.max(axis=1, keepdims=True)
        best_other_class = (other_probabilities >= max_probabilities - WEKA_EPSILON).argmax(axis=1)
        is_target = probabilities[:, self.target_class] >= self.probability - WEKA_EPSILON
        return np.where(is_target, self.target_class, best_other_class)


@jitable_inline
def select_branch(splits: Splits, node: int, value: float) -> int:
    """Return the index of the branch that `value` takes at `node`, or `NO_BRANCH`."""
    node_index = unsigned(node)
    if value != value:
        return int(splits.missing_branch[node_index])
    if splits.threshold[node_index] == splits.threshold[node_index]:
        return int(value > splits.threshold[node_index])
    if splits.n_categories[node_index] > 0:
        start = int(splits.category_start[node_index])
        stop = start + int(splits.n_categories[node_index])
        position = find_lower_bound(splits.categories, start, stop, value)
        return int(position == stop or splits.categories[position] != value)
    return int(value) if 0 <= value < splits.n_children[node_index] else NO_BRANCH


@jitable_inline
def compute_missing_fraction(branch_weight: float, total_weight: float, n_branches: int) -> float:
    """Return the fraction of a row with a missing value that a branch receives.

    It equals the branch's fraction of the non-missing weight.
    """
    return branch_weight / total_weight if total_weight > 0 else 1 / n_branches


@dataclass(frozen=True, eq=False)
class Tree:
    """A fitted classification or regression tree.

    Attributes
    ----------
    splits : Splits
        The split and the child links of each node.
    statistics : ClassCounts or RegressionStatistics
        The training statistics of each node. With a `summary`, they equal a pivot table by leaf.
    status : ndarray of shape (n_nodes,), dtype int8
        The `NodeStatus` of each node.
    pruned_subtree_errors : ndarray of shape (n_nodes,), dtype float64
        At a pruned or collapsed leaf, the errors of the subtree that it replaced.
    missing_limit_reached : bool
        Whether any node sent its missing values to the largest branch instead of distributing
        them; see `TreeMethod.max_fractional_elements`.
    summary : NodeSummary or None
        Set by `summarize_tree`. A change of the nodes drops it.
    probability_threshold : ProbabilityThreshold or None
        The rule that converts probabilities to labels. None predicts the most probable class.
    """

    splits: Splits
    statistics: NodeStatistics
    status: np.ndarray
    pruned_subtree_errors: np.ndarray
    missing_limit_reached: bool = False
    summary: NodeSummary | None = None
    probability_threshold: ProbabilityThreshold | None = None

    def __len__(self) -> int:
        return len(self.status)

    @cached_property
    def is_leaf(self) -> np.ndarray:
        return self.splits.feature == LEAF

    @property
    def distributes_missing(self) -> bool:
        """Whether any split distributes a missing value over all its branches."""
        return bool((self.splits.missing_branch[~self.is_leaf] == NO_BRANCH).any())

    @cached_property
    def category_bitsets(self) -> np.ndarray:
        """Each node's categories as an int64 bitset, or 0 if any code is too large for it."""
        splits = self.splits
        bitsets = np.zeros(len(self), np.int64)
        entry_nodes = np.arange(len(self)).repeat(splits.n_categories)
        entry_indices = concatenate_ranges(splits.category_start, splits.n_categories)
        codes = splits.categories[entry_indices].astype(np.int64)
        np.add.at(bitsets, entry_nodes, 1 << np.minimum(codes, MAX_BITSET_CATEGORIES))
        bitsets[entry_nodes[codes >= MAX_BITSET_CATEGORIES]] = 0
        return bitsets

    @cached_property
    def parent(self) -> np.ndarray:
        """The parent of each node; -1 for the root."""
        return np.append(-1, np.repeat(np.arange(len(self)), self.splits.n_children))

    @cached_property
    def level_start(self) -> list[int]:
        """The first node of each level, followed by the node count."""
        child_offsets = compute_offsets(self.splits.n_children) + 1
        level_start = [0, 1]
        while level_start[-1] < len(self):
            level_start.append(int(child_offsets[level_start[-1]]))
        return level_start

    @cached_property
    def depth(self) -> np.ndarray:
        """The depth of each node; 0 for the root."""
        return np.repeat(np.arange(len(self.level_start) - 1), np.diff(self.level_start))

    @property
    def weight(self) -> np.ndarray:
        return self.statistics.weight

    @cached_property
    def node_summary(self) -> NodeSummary:
        """`summary` or, without one, that of independent rows."""
        return self.summary or NodeSummary(row_counts=self.weight, effective_sizes=self.weight)

    @property
    def row_counts(self) -> np.ndarray:
        return self.node_summary.row_counts

    @property
    def fitted(self) -> "Tree":
        """The tree with the statistics that the fit used, on which its arithmetic rests."""
        return self._fitted_copy or self

    @cached_property
    def _fitted_copy(self) -> "Tree | None":
        if self.summary is None or self.summary.fitted_statistics is None:
            return None
        return replace(self, statistics=self.summary.fitted_statistics, summary=None)

    @cached_property
    def gain(self) -> np.ndarray:
        """The decrease in entropy or variance from each node's split; 0 at a leaf."""
        return self.compute_gain(self.statistics.impurity_sums)

    def compute_gain(self, impurity_sums: np.ndarray) -> np.ndarray:
        """Return each node's gain for any criterion, given each node's weight times impurity."""
        children_sums = np.bincount(self.parent[1:], impurity_sums[1:], len(self))
        decrease = np.maximum(impurity_sums - children_sums, 0)
        return decrease / np.where(self.is_leaf | (self.weight == 0), np.inf, self.weight)

    @cached_property
    def prediction_node(self) -> np.ndarray:
        """The node whose statistics each node predicts from: itself, or its parent if empty."""
        return np.where(self.fitted.weight > 0, np.arange(len(self)), np.maximum(self.parent, 0))

    @cached_property
    def node_values(self) -> sp.csr_matrix:
        """The class probabilities or the mean of each non-empty node, one row per node."""
        if self.node_summary.expected_values is not None:
            return sp.csr_matrix(self.node_summary.expected_values)
        sums = self.fitted.statistics.sums
        weight = self.fitted.weight
        divisors = np.repeat(np.where(weight > 0, weight, 1), np.diff(sums.indptr))
        return sp.csr_matrix((sums.data / divisors, sums.indices, sums.indptr), shape=sums.shape)

    # Classification only

    @property
    def counts(self) -> sp.csr_matrix:
        """The class counts, shape (n_nodes, n_classes)."""
        return self.statistics.sums

    @cached_property
    def predicted_class(self) -> np.ndarray:
        """The class that each node predicts.

        It follows `probability_threshold` if that is set. Otherwise it is the most probable
        class, with ties going to the lowest index.
        """
        if self.probability_threshold is not None:
            labels = self.probability_threshold.predict_labels(self.node_values.toarray())
            return labels[self.prediction_node].astype(np.int32)
        probabilities = self.node_values
        indptr = probabilities.indptr
        tolerance = WEKA_EPSILON / np.maximum(self.fitted.weight, WEKA_EPSILON)
        max_probability = reduce_segments(np.maximum, probabilities.data, indptr)
        is_maximal = probabilities.data >= np.repeat(max_probability - tolerance, np.diff(indptr))
        labels = np.where(is_maximal, probabilities.indices, probabilities.shape[1])
        return reduce_segments(np.minimum, labels, indptr)[self.prediction_node].astype(np.int32)

    @cached_property
    def n_correct(self) -> np.ndarray:
        """The weight of the predicted class at each node."""
        counts = self.counts
        is_predicted = counts.indices == np.repeat(self.predicted_class, np.diff(counts.indptr))
        return reduce_segments(np.add, np.where(is_predicted, counts.data, 0), counts.indptr)

    @property
    def errors(self) -> np.ndarray:
        """The weight at each node that is not in its majority class."""
        return cast(ClassCounts, self.statistics).errors

    def get_counts_for_class(self, class_index: int) -> np.ndarray:
        """Return the weight of one class at each node, shape (n_nodes,)."""
        return self.counts[:, [class_index]].toarray().ravel()

    @cached_property
    def confidence(self) -> np.ndarray:
        """The training accuracy of each node's prediction; NaN at an empty node."""
        return self.n_correct / np.where(self.weight > 0, self.weight, np.nan)

    def get_class_counts(self, node: int) -> np.ndarray:
        """Return the class counts of `node`, shape (n_classes,)."""
        return cast(ClassCounts, self.statistics).get_node_counts(node)

    # Traversal

    def get_children(self, node: int) -> range:
        """Return the children of `node`, in branch order."""
        first_child = int(self.splits.first_child[node])
        return range(first_child, first_child + int(self.splits.n_children[node]))

    def get_branch_index(self, node: int) -> int:
        """Return the index of `node` among the children of its parent."""
        return node - int(self.splits.first_child[self.parent[node]])

    def get_path(self, node: int) -> list[int]:
        """Return the nodes from the root to `node`, inclusive."""
        nodes = [node]
        while nodes[-1] > 0:
            nodes.append(int(self.parent[nodes[-1]]))
        return nodes[::-1]

    def sum_subtrees(self, values: np.ndarray) -> np.ndarray:
        """Return, for each node, the sum of `values` over the node and its descendants."""
        sums = values.astype(float)
        _add_to_parents(self.splits.first_child, self.splits.n_children, sums, job_size=len(sums))
        return sums

    @cached_property
    def subtree_sizes(self) -> np.ndarray:
        """The node count of each node's subtree, including the node itself."""
        return self.sum_subtrees(np.ones(len(self))).astype(np.int64)

    @cached_property
    def preorder_index(self) -> np.ndarray:
        """The position of each node in a preorder traversal."""
        size_offsets = compute_offsets(self.subtree_sizes)
        position = np.zeros(len(self), np.int64)
        for start, stop in pairwise(self.level_start[1:]):
            level = slice(start, stop)
            parents = self.parent[level]
            first_siblings = self.splits.first_child[parents]
            left_sibling_sizes = size_offsets[level] - size_offsets[first_siblings]
            position[level] = position[parents] + 1 + left_sibling_sizes
        return position

    @cached_property
    def preorder(self) -> np.ndarray:
        """The node indices in preorder."""
        order = np.empty(len(self), np.int64)
        order[self.preorder_index] = np.arange(len(self))
        return order

    def get_subtree_nodes(self, node: int) -> np.ndarray:
        """Return `node` and its descendants in preorder."""
        return self.preorder[self.preorder_index[node] :][: self.subtree_sizes[node]]

    # Modified copies

    def with_probability_threshold(self, threshold: ProbabilityThreshold | None) -> "Tree":
        """Return the tree with `probability_threshold` set to `threshold`."""
        if threshold == self.probability_threshold:
            return self
        return replace(self, probability_threshold=threshold)

    def prune_nodes(self, nodes: np.ndarray | list[int], status: NodeStatus) -> "Tree":
        """Return the tree with `nodes` converted to leaves that have `status`."""
        return self.detach_children(nodes, status).renumber_nodes()

    def detach_children(self, nodes: np.ndarray | list[int], status: NodeStatus) -> "Tree":
        """Prune as `prune_nodes` does, but leave the call of `renumber_nodes` to the caller."""
        splits = self.splits._replace(n_children=self.splits.n_children.copy())
        splits.n_children[nodes] = 0
        statuses = self.status.copy()
        statuses[nodes] = status
        return replace(self, splits=splits, status=statuses)

    def renumber_nodes(self) -> "Tree":
        """Restore level order after child links were changed, and drop unreachable nodes."""
        nodes = self.splits.compute_level_order()
        return Tree(
            splits=self.splits.take_nodes(nodes),
            statistics=self.statistics.take_nodes(nodes),
            status=self.status[nodes],
            pruned_subtree_errors=self.pruned_subtree_errors[nodes],
            missing_limit_reached=self.missing_limit_reached,
            probability_threshold=self.probability_threshold,
        )


def concatenate_splits(parts: list[Splits], child_offsets: list[int]) -> Splits:
    """Concatenate `parts`, adding `child_offsets[i]` to the child links of `parts[i]`."""
    category_offsets = compute_offsets([len(part.categories) for part in parts]).tolist()
    shifted_parts = [
        part._replace(
            first_child=part.first_child + child_offset,
            category_start=part.category_start + category_offset,
        )
        for part, child_offset, category_offset in zip(
            parts, child_offsets, category_offsets, strict=False
        )
    ]
    return Splits._make(np.concatenate(arrays) for arrays in zip(*shifted_parts, strict=True))
